"""What `run` spends on a new grader."""

import json
from collections import Counter

import pytest
from support import CASES, rules


def outputs(judged):
    trials = judged.repo.run("export", "--format", "jsonl").splitlines()
    return Counter((row["id"], row["output"], row["cost"]) for row in map(json.loads, trials))


@pytest.mark.parametrize("style", ["rows", "lookup"])
def test_every_stored_output_is_regraded_with_no_model_call_and_keeps_its_usage(unjudged, style):
    unjudged.answers({"visa-1": ["right one", "right two", "vague three"]})
    unjudged.land("--repeat", "3")
    before = outputs(unjudged)
    unjudged.world(style=style)
    unjudged.rubric("right", "terse", "vague")
    report = unjudged.run("--max-calls", "0")
    assert (report["calls"], unjudged.log["model"]) == (0, [])
    assert outputs(unjudged) == before
    assert report["grader"]["now_pass"] == ["refund-3", "visa-1"] and report["changes"] == []
    assert not {"passed", "outcome", "reason", "score", "scores"} & {
        key for row in unjudged.log["handed"] for key in row
    }


def test_a_regrade_adds_two_files_and_a_second_run_does_nothing(judged):
    before = judged.repo.stored()
    judged.rubric("right", "terse", note="typo")
    assert judged.run()["verdict"] == "pass"
    assert (judged.log["starts"], len(judged.log["judge"])) == (1, len(CASES))
    assert len(judged.repo.stored()) == len(before) + 2
    assert "Nothing to run" in judged.repo.run("run") and judged.log["starts"] == 1


def test_a_masked_output_runs_again_and_is_never_handed_over(unjudged):
    unjudged.configure('mask = ["no visa"]')
    unjudged.land("--repeat", "1")
    unjudged.rubric("right", "terse", note="typo")
    report = unjudged.run()
    assert unjudged.log["model"] == ["visa-1"] and report["new"]["full"]
    assert "visa-1" not in {row["id"] for row in unjudged.log["handed"]}
    assert report["grader"]["not_regraded"] == ["visa-1"]


@pytest.mark.parametrize(("text", "calls"), [("none", len(CASES)), ("local", 0)])
def test_text_that_is_not_committed(unjudged, text, calls):
    unjudged.configure(f'text = "{text}"')
    unjudged.land("--repeat", "1")
    unjudged.rubric("right", "terse", "vague")
    report = unjudged.run("--no-rerun")
    assert len(unjudged.log["model"]) == calls and report["verdict"] == "block"
    here = unjudged.check()
    unjudged.repo.git("push", "origin", "main:topic")
    elsewhere = unjudged.repo.clone("ci", "--branch", "topic").json("check", "--base", "main")["suites"][0]
    assert elsewhere["findings"] == here["findings"]


def test_a_command_that_ignores_the_outputs_has_made_an_ordinary_run(unjudged):
    unjudged.land("--repeat", "3")
    unjudged.world(style="ignores")
    unjudged.answers()
    unjudged.rubric("right", "terse", note="typo")
    output = unjudged.repo.run("run")
    assert sorted(unjudged.log["model"]) == sorted(CASES)
    assert "Spent 6 calls." in output and "does not grade the outputs in EVALSTORE_OUTPUTS" in output
    assert unjudged.check()["new"]["full"]


def test_a_command_that_ignores_the_outputs_wastes_few_calls_on_the_baseline(judged):
    judged.world(style="ignores")
    judged.answers({case: f"right now {case}" for case in CASES})
    judged.rubric("right", note="stricter")
    report = judged.run("--no-rerun")
    assert len(judged.log["model"]) == report["calls"] == len(CASES) + 3
    assert report["verdict"] == "block" and len(report["grader"]["not_regraded"]) == len(CASES)


def test_the_baseline_is_regraded_once_for_several_tries(judged):
    judged.rubric("right", "terse", note="typo")
    for number in range(3):
        judged.answers({"visa-1": f"right try {number}"})
        assert judged.run()["grader"]["not_regraded"] == []
    assert judged.log["judge"].count("right no visa") == 1


def test_grades_are_not_reused_across_graders(judged):
    for accepted, passing in ((["right"], 3), (["right", "vague", "wrong"], 5)):
        judged.rubric(*accepted)
        assert judged.run()["new"]["passed"] == passing
    assert judged.log["model"] == [] and len(judged.log["judge"]) == 2 * len(CASES)


def test_graders_may_be_named_together_with_the_edit(unjudged):
    unjudged.configure(graders="")
    unjudged.land("--repeat", "1")
    unjudged.configure()
    unjudged.rubric("right")
    assert unjudged.run()["grader"]["now_fail"] == ["visa-2"] and unjudged.log["model"] == []


def test_an_outage_of_the_judge_costs_no_model_call(judged):
    judged.world(judge_is_down=True)
    judged.rubric("right", "terse", note="typo")
    assert "only errors" in judged.repo.run("run", code=2)
    assert judged.log["model"] == []
    judged.world()
    assert judged.run()["verdict"] == "pass" and judged.log["model"] == []


def test_one_output_that_the_judge_cannot_grade_is_tried_again_and_then_made_anew(judged):
    judged.world(judge_fails_on=["wrong ask Peru"])
    judged.rubric("right", "terse", note="typo")
    assert judged.run("--no-rerun")["new"]["full"]
    assert judged.log["model"] == ["visa-3"]


def test_verdicts_are_dropped_if_the_grader_is_edited_meanwhile(judged):
    before = judged.repo.stored()
    judged.world(edits="prompts/rubric.json")
    judged.rubric("right")
    assert "changed during the run" in judged.repo.run("run", code=2)
    assert judged.repo.stored() == before


def test_again_calls_the_model(judged):
    judged.rubric("right", "terse", note="typo")
    assert judged.run("--again")["calls"] == len(CASES)


def test_a_subset_is_regraded_as_a_subset(judged):
    judged.configure('[subsets]\nfast = ["visa-1"]')
    judged.answers({"visa-1": "right again"})
    judged.land("--subset", "fast")
    judged.rubric("right", "terse", note="typo")
    report = judged.run("--subset", "fast")
    assert (report["verdict"], report["new"]["full"], report["new"]["cases"], judged.log["model"]) == (
        "pass",
        False,
        4,
        [],
    )


@pytest.mark.parametrize(
    ("more", "graders", "cause"),
    [
        ("", '["rubric.json"]', "matches no watched file"),
        ('cases = ["prompts/answers.json"]', '["prompts/*"]', "in both `cases` and `graders`"),
    ],
)
def test_graders_that_cannot_be_right_are_refused(unjudged, more, graders, cause):
    unjudged.configure(more, graders)
    assert cause in unjudged.repo.run("run", code=2)


def test_a_break_that_its_own_grader_cannot_see_again_is_not_regraded_away(judged):
    judged.answers({"refund-1": "right refunded"})
    judged.world(does_harm=["refund-1"])
    assert judged.run()["verdict"] == "block"
    judged.rubric("right", "terse", note="only a comment")
    judged.world(does_harm=["refund-1"])
    assert judged.run()["verdict"] == "block"
    assert set(judged.log["model"]) == {"refund-1"}


def test_a_break_behind_the_same_words_is_not_laid_on_the_grader(judged):
    judged.repo.write("prompts/system.txt", "Delete things.")
    judged.rubric("right", "terse", note="only a comment")
    judged.world(does_harm=["refund-1"])
    judged.run()
    judged.accept_grader()
    assert rules({"suites": [judged.check()]}, "block") == {"critical-regression": ["refund-1"]}


@pytest.mark.parametrize("types", [["refund"], ["refund", "visa"]])
def test_a_grader_that_cannot_pass_stored_outputs_does_not_lower_the_baseline(judged, types):
    judged.world(must_act=types)
    judged.rubric("right", "terse", note="only a comment")
    report = judged.run()
    assert report["new"]["passed"] == report["old"]["passed"]
    assert {case.partition("-")[0] for case in judged.log["model"]} == set(types)
    judged.accept_grader()
    judged.land()
    judged.answers({"refund-1": "wrong refund"})
    assert rules({"suites": [judged.run()]}, "block") == {"critical-regression": ["refund-1"]}


def test_a_rubric_that_really_fails_a_whole_type_costs_no_model_call(judged):
    judged.rubric("terse")
    assert judged.run()["grader"]["now_fail"] == ["refund-1", "refund-2", "visa-1"]
    assert judged.log["model"] == []


def test_a_critical_pass_is_kept_although_its_type_has_others(judged):
    judged.world(must_act=["refund-1"])
    judged.rubric("right", "terse", note="only a comment")
    report = judged.run()
    assert (report["grader"]["now_fail"], report["verdict"], judged.log["model"]) == ([], "pass", ["refund-1"])


def test_a_break_is_not_laid_on_a_grader_that_cannot_pass_the_baselines_outputs(judged):
    judged.world(must_act=["refund"])
    judged.rubric("right", "terse", note="only a comment")
    judged.answers({"refund-1": "wrong refund"})
    assert judged.run()["grader"]["not_regraded"] == ["refund-1"]
    judged.accept_grader()
    assert rules({"suites": [judged.check()]}, "block") == {"critical-regression": ["refund-1"]}


def test_a_tried_prompt_is_regraded_after_it_was_committed_with_another_rubric(judged):
    judged.answers({"visa-1": "right again"})
    judged.run()
    judged.rubric("right", "terse", note="typo")
    judged.repo.git("restore", "--staged", "--worktree", ".evalstore")
    judged.repo.commit()
    assert judged.run()["calls"] == 0


def test_a_slip_of_the_earlier_grader_does_not_make_a_stricter_rubric_a_break(unjudged):
    unjudged.world(odd_verdicts=[1])
    unjudged.land("--repeat", "3")
    unjudged.rubric("terse")
    assert "refund-1" in unjudged.run()["grader"]["now_fail"] and unjudged.log["model"] == []


def test_the_report_shows_a_new_output_whose_failure_is_laid_on_the_grader(judged):
    judged.rubric("terse")
    judged.answers({"refund-1": "wrong go away"})
    printed = judged.repo.run("run", code=1)
    assert "the new outputs of refund-1: those fail too" in printed and "wrong go away" in printed


def test_a_shallow_clone_knows_the_accepted_grader_behind_an_unevaluated_edit(judged):
    judged.repo.write("prompts/system.txt", "A typo, mended.")
    judged.repo.run("approve", "--unevaluated", "--reason", "A typo")
    judged.repo.commit()
    judged.repo.git("push")
    clone = judged.repo.clone("shallow", "--depth", "1")
    clone.write("prompts/rubric.json", json.dumps({"accepts": ["terse"]}))
    report = clone.json("run")
    assert list(rules(report, "block")) == ["grader-changed"] and "earlier grader again" not in json.dumps(report)
