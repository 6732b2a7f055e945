"""The last accepted grader keeps its say until somebody accepts another, and blocks no harmless edit."""

import sys

import pytest

BREAK = {"refund-1": "sorry no idea"}
LENIENT = ("right", "terse", "sorry")


def blocks(report):
    return {each["rule"]: each["cases"] for each in report["findings"] if each["level"] == "block"}


def skip_the_eval(judged):
    judged.repo.run("approve", "--unevaluated", "--reason", "Only a typo")


def push(judged):
    assert judged.check()["verdict"] != "block"
    judged.repo.git("push")


def drop_graders(judged):
    judged.land()
    judged.configure(graders="")
    judged.land()


def rename_the_suite(judged):
    judged.land()
    judged.repo.write("evalstore.toml", "[suites.support]\n" + (judged.repo.root / "evalstore.toml").read_text())
    judged.land("--repeat", "1")


def land_without_an_eval(judged):
    skip_the_eval(judged)
    push(judged)


@pytest.mark.parametrize("detour", [drop_graders, rename_the_suite, land_without_an_eval])
def test_a_lenient_rubric_is_not_accepted_by_a_detour(judged, detour):
    judged.rubric(*LENIENT)
    detour(judged)
    judged.answers(BREAK)
    judged.run()
    report = judged.check()
    assert blocks(report) == {"grader-changed": ["refund-1"]} and report["grader"]["unchecked"] == []


def test_approving_a_case_does_not_accept_the_grader_for_others(judged):
    judged.rubric(*LENIENT)
    judged.land()
    judged.answers(BREAK)
    judged.run()
    assert "cannot be parked" in judged.repo.run(
        "approve", "refund-1", "--until", "2099-01-01", "--reason", "Bad", code=2
    )
    judged.repo.run("approve", "refund-1", "--reason", "Known to be bad")
    judged.repo.commit()
    judged.repo.git("push")
    judged.answers(BREAK | {"refund-2": "sorry never"})
    judged.run()
    assert blocks(judged.check()) == {"grader-changed": ["refund-2"]}


def test_a_later_version_without_an_eval_does_not_lift_the_block(judged):
    judged.rubric(*LENIENT)
    judged.answers(BREAK)
    judged.run()
    judged.repo.commit()
    judged.repo.write("prompts/system.txt", "a comment")
    skip_the_eval(judged)
    assert blocks(judged.check()) == {"grader-changed": ["refund-1"]}


def test_agreement_cannot_slide_in_steps_that_are_each_too_small(unjudged):
    wrong = {f"tax-{number}": f"sorry{number // 4} indeed" for number in range(12)}
    unjudged.answers(wrong)
    unjudged.land("--repeat", "1")
    labels = unjudged.outside / "labels.csv"
    labels.write_text("id,passed\n" + "".join(f"{case},false\n" for case in wrong))
    unjudged.repo.run("grade", "--file", labels)
    unjudged.land()
    unjudged.rubric("right", "terse", "sorry0")
    unjudged.land()
    unjudged.rubric("right", "terse", "sorry0", "sorry1")
    report = unjudged.run()
    assert list(blocks(report)) == ["grader-agreement"]
    assert "on 4 of 12" in report["headline"] and "the last accepted one agreed on 12" in report["headline"]


def test_a_flip_under_a_persons_grade_is_counted_and_named(judged):
    judged.repo.run("grade", "refund-3", "--fail", "--reason", "As the grader says")
    judged.land()
    judged.rubric("right", "terse", "vague")
    report = judged.run()
    assert list(blocks(report)) == ["grader-changed"]
    assert "not counting 1 changed verdict" in report["headline"]
    assert report["headline"].endswith("disagrees with a person on 1 critical case: refund-3")


@pytest.mark.parametrize(("odd", "blocked"), [([7], {}), ([7, 9], {"grader-changed": ["refund-1"]})])
def test_a_failure_by_the_accepted_grader_is_forgiven_if_it_then_passes_twice(judged, odd, blocked):
    judged.rubric("right", "terse", note="typo")
    judged.land()
    judged.answers({"refund-1": "right reworded"})
    judged.world(odd_verdicts=odd)  # The first six are the new grader's.
    assert blocks(judged.run()) == blocked
    assert judged.log["judge"][6:] == ["right reworded"] * 3


def test_a_renamed_rubric_is_the_same_grader(judged):
    judged.repo.git("mv", "prompts/rubric.json", "prompts/rubric-support.json")
    judged.configure(graders='["prompts/rubric-support.json"]')
    judged.land()
    judged.answers({"refund-1": "right reworded"})
    report = judged.run()
    assert (report["verdict"], report["grader"]) == ("pass", None)
    assert judged.log["judge"].count("right reworded") == 1


def test_a_masked_output_is_not_answered_with_advice_to_run(unjudged):
    unjudged.configure('mask = ["7 days"]')
    unjudged.land("--repeat", "1")
    unjudged.rubric("right", "terse", note="typo")
    report = unjudged.run()
    assert list(blocks(report)) == ["grader-changed"] and report["grader"]["unchecked"] == ["refund-1"]
    [advice] = report["commands"]
    unjudged.repo.follow(advice)
    assert unjudged.check()["verdict"] == "pass"


def test_an_unevaluated_merge_with_the_remotes_rubric_has_no_change_of_grader(judged):
    repo = judged.repo
    repo.git("switch", "-c", "topic")
    judged.answers({"refund-1": "right reworded"})
    judged.run()
    repo.commit()
    repo.git("switch", "main")
    judged.rubric("right", "terse", "wrong")
    judged.run()
    judged.accept_grader()
    push(judged)
    repo.git("merge", "--no-edit", "topic")
    assert "grader" not in repo.run("status")
    assert [each["rule"] for each in judged.check()["findings"]] == ["unevaluated"]


@pytest.mark.parametrize("was_accepted", [True, False])
def test_an_earlier_grader_that_is_back_must_be_accepted_anew(judged, was_accepted):
    for words, is_accepted in ((("right", "terse", "sorry"), was_accepted), (("right", "terse", "polite"), True)):
        judged.rubric(*words)
        judged.run()
        if is_accepted:
            judged.accept_grader()
        judged.land()
    judged.rubric("right", "terse", "sorry")
    report = judged.run()
    assert list(blocks(report)) == ["grader-changed"] and "an earlier grader again" in report["headline"]
    judged.accept_grader()
    assert judged.check()["verdict"] == "pass"


def test_going_back_to_the_last_accepted_grader_needs_nothing(judged):
    judged.rubric("right", "terse", "sorry")
    judged.land()
    judged.rubric("right", "terse")
    assert judged.run()["verdict"] == "pass"


def test_the_configs_rules_hold_for_the_accepted_graders_scores(unjudged):
    scores = {"right": 0.9, "terse": 0.9, "vague": 0.9, "wrong": 0.9, "sorry": 0.5}
    unjudged.configure('[[rules]]\nmetric = "correctness"\ntypes = ["refund"]\nmin = 0.8\n')
    unjudged.rubric(*scores, scores=scores)
    unjudged.land("--repeat", "1")
    unjudged.rubric(*scores, scores=scores | {"sorry": 0.9})
    unjudged.answers({"refund-1": "sorry no"})
    assert list(blocks(unjudged.run())) == ["grader-changed"]


@pytest.mark.skipif(sys.platform != "linux", reason="It takes access times.")
def test_a_command_that_reads_the_working_rubric_cannot_stand_in_for_the_accepted_one(judged):
    judged.rubric("right", "terse", "sorry")
    judged.land()
    judged.answers({"refund-1": "sorry no"})
    judged.world(rubric_folder=str(judged.repo.root / "prompts"))
    assert "did not open prompts/rubric.json" in " ".join(judged.repo.run("run", code=1).split())
    assert "grader-changed" in blocks(judged.check())


def test_a_clone_without_the_accepted_graders_files_is_told_what_to_do(judged):
    judged.rubric("right", "terse", note="typo")
    judged.land()
    judged.repo = judged.repo.clone("ci", "--depth", "1")
    judged.answers({"refund-1": "right reworded"})
    url = judged.repo.git("remote", "get-url", "origin")
    judged.repo.git("remote", "set-url", "origin", judged.outside / "gone")
    assert "lacks the last accepted grader's files" in " ".join(judged.repo.run("run", code=1).split())
    judged.repo.git("remote", "set-url", "origin", url)
    assert judged.run()["verdict"] == "pass"


def test_a_revert_cannot_bring_back_an_output_by_deleting_the_grade_that_failed_it(judged):
    judged.repo.run("grade", "refund-1", "--fail", "--reason", "It is 14 days")
    judged.answers({"refund-1": "right 14 days"})
    judged.land()
    judged.repo.git("revert", "--no-edit", "HEAD")
    assert blocks(judged.repo.json("check")["suites"][0]) == {"critical-regression": ["refund-1"]}


def test_somebody_who_lacks_a_teammates_grader_is_told_to_pull(judged):
    judged.rubric("right", "terse", "vague")
    judged.run()
    judged.accept_grader()
    judged.land()
    judged.repo.git("reset", "--hard", "HEAD~")
    assert judged.run()["commands"][0] == "git pull"
