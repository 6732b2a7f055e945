"""A grader's edit is a change of policy."""

import random

import pytest
from support import CASES

SCORES = {"right": 0.9, "terse": 0.8, "vague": 0.4, "wrong": 0.1, "sorry": 0.1}
BREAK = {"refund-1": "sorry no idea"}
LENIENT = ("right", "terse", "sorry")


def blocks(report):
    return {each["rule"]: each["cases"] for each in report["findings"] if each["level"] == "block"}


def test_flips_on_the_same_outputs_are_neither_fixed_nor_broken_and_one_approval_accepts_them(judged):
    judged.rubric("right", "vague")
    report = judged.run()
    assert report["headline"] == "the grader changed: on the same outputs, 1 now passes and 1 now fails (1 critical)"
    assert blocks(report) == {"grader-changed": ["refund-3", "visa-2"]} and report["changes"] == []
    for format in ("text", "markdown", "github", "junit"):
        shown = judged.repo.run("diff", "--format", format)
        assert "vague perhaps" in shown and "terse no" in shown
        assert not {"fixed", "broke", "noise", "flaky", "newly"} & set(shown.lower().split())
    judged.repo.follow(report["commands"][-1])
    assert judged.check()["headline"].startswith("a new grader was accepted")


def test_the_graders_effect_and_the_edits_are_told_apart(judged):
    judged.rubric("right", "vague")
    judged.answers({"visa-2": "terse never", "visa-1": "wrong now", "refund-3": "vague still"})
    report = judged.run()
    assert (report["grader"]["now_pass"], report["grader"]["now_fail"]) == (["refund-3"], ["visa-2"])
    assert [(each["id"], each["change"]) for each in report["changes"]] == [("visa-1", "newly_failing")]
    judged.accept_grader()
    assert blocks(judged.check()) == {"regression": ["visa-1"]}


def test_an_approval_is_for_one_grader(judged):
    judged.rubric("right", "terse", "vague")
    judged.run()
    judged.accept_grader()
    judged.rubric("right", "terse", "vague", "wrong")
    assert "grader-changed" in blocks(judged.run())


def test_a_lenient_rubric_cannot_land_a_break_in_the_same_commit(judged):
    judged.rubric(*LENIENT)
    judged.answers(BREAK)
    judged.run()
    assert blocks(judged.check()) == {"grader-changed": ["refund-1"]}


def test_nor_once_the_break_was_blocked(judged):
    judged.answers(BREAK)
    assert "critical-regression" in blocks(judged.run())
    judged.rubric(*LENIENT)
    judged.run()
    assert blocks(judged.check()) == {"grader-changed": ["refund-1"]}


@pytest.mark.parametrize("declared_at_first", [True, False])
def test_nor_any_number_of_pushes_later(unjudged, declared_at_first):
    if not declared_at_first:
        unjudged.configure(graders="")
    unjudged.land("--repeat", "1")
    unjudged.configure()
    unjudged.rubric(*LENIENT)
    unjudged.land()
    unjudged.answers({"refund-2": "right reworded"})
    unjudged.land()
    unjudged.rubric(*LENIENT, note="typo")
    unjudged.land()
    unjudged.answers(BREAK)
    unjudged.run()
    assert blocks(unjudged.check()) == {"grader-changed": ["refund-1"]}
    unjudged.repo.git("push", "origin", "main:topic")
    shallow = unjudged.repo.clone("ci", "--depth", "1", "--branch", "topic")
    assert blocks(shallow.json("check", "--base", "main")["suites"][0]) == {"grader-changed": ["refund-1"]}


@pytest.mark.parametrize("graders", ["", '["prompts/*.json", "!prompts/rubric.json"]'])
def test_nor_by_taking_the_rubric_out_of_graders(judged, graders):
    judged.configure(graders=graders)
    judged.rubric(*LENIENT)
    judged.answers(BREAK)
    judged.run()
    assert judged.check()["verdict"] == "block"


def test_nor_with_results_that_were_recorded_by_hand(judged):
    judged.rubric(*LENIENT)
    judged.land()
    judged.answers(BREAK)
    rows = [{"id": case, "type": case[:-2], "passed": True, "output": "sorry"} for case in CASES]
    judged.repo.record(rows)
    report = judged.check()
    assert list(blocks(report)) == ["grader-changed"] and len(report["grader"]["unchecked"]) == 3


def test_accepting_a_harmless_grader_ends_the_second_grading(judged):
    judged.rubric("right", "terse", note="typo")
    assert "--finding grader-changed" in judged.run()["notes"][0]
    judged.land()
    judged.answers({"refund-1": "right reworded"})
    assert judged.run()["verdict"] == "pass" and judged.log["judge"].count("right reworded") == 2
    judged.land()
    judged.accept_grader()
    judged.land()
    judged.answers({"refund-1": "right again"})
    assert judged.run()["grader"] is None and judged.log["judge"].count("right again") == 1


def test_without_a_command_the_same_outputs_still_show_the_graders_effect(repo):
    repo.write("evalstore.toml", 'watch = ["prompts/**"]\ncritical = ["refund"]\ngraders = ["prompts/rubric"]')
    for rubric, passed in (("strict", False), ("lenient", True)):
        repo.write("prompts/rubric", rubric)
        repo.record([{"id": "a", "type": "refund", "output": "No idea", "passed": passed}], "--at", "WORK")
        repo.commit()
    report = repo.json("diff", "HEAD~", "HEAD")["suites"][0]
    assert blocks(report) == {"grader-changed": ["a"]} and report["changes"] == []


@pytest.mark.parametrize(("unreviewed", "verdict"), [("block", "block"), ("unusual", "warn"), ("warn", "warn")])
def test_a_flip_of_another_case_goes_by_unreviewed(unjudged, unreviewed, verdict):
    unjudged.configure(f'unreviewed = "{unreviewed}"')
    unjudged.land("--repeat", "1")
    unjudged.rubric("right")
    assert unjudged.run()["verdict"] == verdict


def test_scores_that_a_grader_moves_are_its_own_doing_and_start_a_new_level(unjudged):
    unjudged.rubric("right", "terse", scores=SCORES)
    unjudged.land("--repeat", "5")
    unjudged.rubric("right", "terse", scores={word: score / 3 for word, score in SCORES.items()})
    report = unjudged.run()
    assert list(blocks(report)) == ["grader-changed"] and report["grader"]["rescored"] == ["refund-1", "refund-2"]
    unjudged.accept_grader()
    unjudged.land()
    unjudged.answers({"refund-1": "right reworded"})
    assert unjudged.run()["verdict"] == "pass"


def test_a_rubric_that_is_lenient_in_a_score_cannot_hide_a_collapse(unjudged):
    unjudged.rubric(*LENIENT, scores=SCORES)
    unjudged.land("--repeat", "1")
    unjudged.rubric(*LENIENT, scores=SCORES | {"sorry": 0.9})
    unjudged.answers(BREAK)
    assert blocks(unjudged.run()) == {"grader-changed": ["refund-1"]}


@pytest.mark.parametrize("seed", range(2))
def test_no_critical_case_lands_worse_by_the_first_rubric_without_an_approval(judged, seed):
    """Edits of every kind, in one commit or in several pushes. What is blocked is given up."""
    chance, answers, words, blocked = random.Random(seed), {}, {"right", "terse"}, 0
    for step in range(6):
        new_answers, new_words = dict(answers), set(words)
        if chance.random() < 0.6:
            new_words.add(chance.choice(["sorry", "dunno"]))
        if chance.random() < 0.8:
            new_answers[f"refund-{chance.randint(1, 2)}"] = f"{chance.choice(['right', 'sorry', 'dunno'])} {step}"
        judged.answers(new_answers)
        judged.rubric(*sorted(new_words))
        is_broken = any(not answer.startswith("right") for answer in new_answers.values())
        assert (judged.run()["verdict"] == "block") == is_broken
        blocked += is_broken
        if not is_broken:
            answers, words = new_answers, new_words
            judged.land()
    assert blocked
