"""A case that moves to another suite is held to what it was held to before."""

import pytest
from two_suites import SUITES, blocked, case, evaluate, land_both, others, sound


@pytest.fixture
def two(repo):
    return land_both(repo)


def test_it_keeps_the_best_score_that_it_stood_for(two):
    evaluate(two, "a", [case("refund-0", 0.6), *sound()[1:]])
    two.git("push")
    evaluate(two, "a", sound()[1:])
    evaluate(two, "b", [*others(), case("refund-0", 0.6)])
    two.git("push")
    evaluate(two, "b", [*others(), case("refund-0", 0.3)])
    assert blocked(two) == {"case-score-drop"}


@pytest.mark.parametrize(
    ("broken", "rule"), [({"passed": False}, "critical-regression"), ({"score": 0.1}, "case-score-drop")]
)
@pytest.mark.parametrize("source", ["is not evaluated", "had it only in this push"])
def test_its_break_shows_whatever_the_first_suite_has(two, source, broken, rule):
    if source == "is not evaluated":
        name = "refund-0"
        two.write("a.txt", "without it")
        two.run("approve", "--unevaluated", "--suite", "a", "--reason", "a case moved out")
    else:
        name = "refund-new"
        evaluate(two, "a", [*sound(), case(name)])
        evaluate(two, "a", sound())
    evaluate(two, "b", [*others(), case(name, **broken)])
    assert blocked(two) == {rule}


def test_it_meets_its_old_threshold_once_more(two):
    two.write("evalstore.toml", SUITES + "[suites.a.metrics.recall]\npass_at = 0.8\n")
    two.commit()
    two.git("push")
    evaluate(two, "a", sound()[1:])
    evaluate(two, "b", [*others(), case("refund-0", 0.6)])
    assert blocked(two) == {"critical-regression"}


def test_a_suite_that_is_split_off_is_no_laxer_until_it_has_landed(two):
    two.write("evalstore.toml", SUITES + '[suites.c]\nwatch = ["c.txt"]\nunreviewed = "warn"\n')
    evaluate(two, "a", sound()[:8])
    evaluate(two, "c", [row | {"passed": False} for row in sound()[8:]])
    assert "unusual" in blocked(two)
    assert "unreviewed goes from block to warn" in two.refused()


def test_another_input_under_the_same_id_is_another_case(two):
    evaluate(two, "a", sound()[:-1])
    evaluate(two, "b", [*others(), case("faq-7", passed=False) | {"input": "Where is my parcel?"}])
    assert "1 added case fails" in two.run("check", "--against", "origin/main")
    assert not blocked(two)


def test_a_case_that_two_suites_have_is_held_to_each_suites_own_results(two):
    evaluate(two, "b", [*others(), case("refund-0", 0.1, passed=False)])
    assert not blocked(two)


def test_suites_that_are_renamed_with_their_files_are_told_apart_by_those(two):
    failing = [case("refund-0", passed=False), *sound()[1:]]
    evaluate(two, "b", failing)
    two.git("push", "--no-verify")
    two.git("mv", "a.txt", "c.txt")
    two.git("mv", "b.txt", "d.txt")
    two.write(
        "evalstore.toml", 'critical = ["refund*"]\n[suites.c]\nwatch = ["c.txt"]\n[suites.d]\nwatch = ["d.txt"]\n'
    )
    two.record(sound(), "--suite", "c")
    two.record(failing, "--suite", "d")
    two.commit()
    assert not blocked(two)


def test_a_suite_for_another_model_takes_no_case_from_the_first(two):
    two.write("evalstore.toml", SUITES + '[suites.c]\nwatch = ["c.txt"]\n')
    evaluate(two, "a", sound()[:-1])
    evaluate(two, "c", [*sound()[:-1], case("faq-7", passed=False)])
    assert not blocked(two)


def test_the_removal_of_a_suite_can_be_approved_by_its_name(two):
    two.write("evalstore.toml", SUITES.partition("[suites.b]")[0])
    two.commit()
    assert "critical-removed" in blocked(two)
    two.run("approve", "--suite", "b", "--type", "*", "--reason", "retired")
    two.commit()
    assert not blocked(two)
