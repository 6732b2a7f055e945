"""A parking puts a block off. Nothing but a fix or an approval makes it go away."""

import time
from datetime import date, timedelta

import pytest
from two_suites import SUITES, blocked, case, evaluate, land_both, others, sound

NEXT_WEEK = str(date.today() + timedelta(7))


@pytest.fixture
def two(repo):
    return land_both(repo)


def break_and_park(repo, what):
    """Return the results, and the cases that are worse in them."""
    results = sound()
    worse = results[:8] if "group" in what else results[:1]
    for row in worse:
        row["passed"] = what != "verdict"
        row["scores"]["recall"] -= {"verdict": 0, "score": 0.7}.get(what, 0.3)
    evaluate(repo, "a", results)
    assert blocked(repo)
    names = ["--finding", "recall@refund"] if what == "group by its finding" else [row["id"] for row in worse]
    repo.run("approve", *names, "--suite", "a", "--until", NEXT_WEEK, "--reason", "mend it next week")
    repo.commit()
    repo.git("push")
    return results, worse


def let_the_day_pass(monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{date.today() + timedelta(30)}T00:00:00Z")
    gmtime, later = time.gmtime, time.time() + 30 * 86400
    monkeypatch.setattr(time, "gmtime", lambda moment=None: gmtime(moment or later))


WHAT = ["verdict", "score", "group by its cases", "group by its finding"]


@pytest.mark.parametrize("what", WHAT)
@pytest.mark.parametrize("end", ["day", "deletion"])
def test_its_end_blocks_a_push_that_changes_no_results(two, monkeypatch, what, end):
    break_and_park(two, what)
    two.write("README.md", "first")
    two.commit()
    assert not blocked(two)
    if end == "day":
        let_the_day_pass(monkeypatch)
        two.write("README.md", "second")
    else:
        two.git("rm", "-r", ".evalstore/a/approvals")
    two.commit()
    assert blocked(two) == {"critical-score-drop" if "group" in what else "parking-over"}


@pytest.mark.parametrize("what", WHAT)
@pytest.mark.parametrize("change", ["type", "suite"])
def test_it_follows_its_cases(two, monkeypatch, what, change):
    results, worse = break_and_park(two, what)
    suite = "a"
    if change == "type":
        for row in results[:8]:
            row["type"] = "refunds"
    else:
        evaluate(two, "a", results[len(worse) :])
        suite, results = "b", [*others(), *worse]
    evaluate(two, suite, results)
    two.git("push")
    let_the_day_pass(monkeypatch)
    evaluate(two, suite, results)
    assert blocked(two) == {"critical-score-drop" if "group" in what else "parking-over"}

    two.run("approve", "--type", "refund*", "--suite", suite, "--reason", "it stays so")
    two.commit()
    two.git("push")
    evaluate(two, suite, results)
    assert not blocked(two)


@pytest.mark.parametrize("what", ["verdict", "score"])
@pytest.mark.parametrize("change", [{"id": "refund-new"}, {"type": "faq"}], ids=["id", "type"])
def test_a_critical_case_cannot_leave_it_unmended(two, what, change):
    results, worse = break_and_park(two, what)
    worse[0].update(change)
    evaluate(two, "a", results)
    assert "parking-over" in blocked(two)


def test_a_score_that_went_missing_under_it_is_asked_for_again(two, monkeypatch):
    results, worse = break_and_park(two, "score")
    del worse[0]["scores"]
    evaluate(two, "a", results)
    two.git("push")
    let_the_day_pass(monkeypatch)
    evaluate(two, "a", results)
    assert blocked(two) == {"score-missing"}


@pytest.mark.parametrize("what", WHAT)
def test_a_fix_ends_it(two, monkeypatch, what):
    break_and_park(two, what)
    let_the_day_pass(monkeypatch)
    for _ in range(2):
        evaluate(two, "a", sound())
        assert not blocked(two)
        two.git("push")


def test_its_end_only_warns_of_a_check_of_a_case_that_is_not_critical(two, monkeypatch):
    def checked(failing):
        return [row | {"scores": {"correctness": int(row["id"] != failing)}} for row in sound()]

    evaluate(two, "a", checked(None))
    two.git("push", "--no-verify")
    evaluate(two, "a", checked("faq-1"))
    two.run("approve", "faq-1", "--suite", "a", "--until", NEXT_WEEK, "--reason", "mend it next week")
    two.commit()
    two.git("push")
    let_the_day_pass(monkeypatch)
    evaluate(two, "a", checked("faq-1"))
    assert "correctness is still broken in 1 non-critical case whose parking is over" in two.git("push")


@pytest.mark.parametrize("for_good", [False, True])
def test_a_parked_finding_can_be_parked_again_or_accepted_before_its_day(two, monkeypatch, for_good):
    results, _ = break_and_park(two, "group by its finding")
    until = [] if for_good else ["--until", str(date.today() + timedelta(60))]
    two.run("approve", "--finding", "recall@refund", "--suite", "a", *until, "--reason", "not so soon")
    two.commit()
    two.git("push")
    let_the_day_pass(monkeypatch)
    evaluate(two, "a", results)
    assert not blocked(two)


def test_a_case_that_was_mended_is_checked_like_any_other(two, monkeypatch):
    def trials(passes):
        return [*(case("refund-0", passed=at >= 5 - passes) for at in range(5)), *sound()[1:]]

    def land(passes):
        evaluate(two, "a", trials(passes))
        two.git("push", "--no-verify")

    break_and_park(two, "verdict")
    evaluate(two, "a", trials(5))
    assert "approved" not in two.git("push").splitlines()[0]
    land(3)
    land(4)
    let_the_day_pass(monkeypatch)
    evaluate(two, "a", trials(0))
    assert blocked(two) == {"critical-regression"}
    land(4)
    land(2)
    two.write("README.md", "first")
    two.commit()
    assert not blocked(two)


def test_accepting_an_error_after_its_day_holds_until_there_is_a_verdict(two, monkeypatch):
    results, _ = break_and_park(two, "verdict")
    let_the_day_pass(monkeypatch)
    evaluate(two, "a", [{"id": "refund-0", "type": "refund", "error": "timeout"}, *results[1:]])
    assert "parking-over" in blocked(two)
    two.run("approve", "refund-0", "--suite", "a", "--reason", "an outage")
    two.commit()
    two.git("push")
    two.write("README.md", "first")
    two.commit()
    assert not blocked(two)
    evaluate(two, "a", results)
    assert blocked(two) == {"parking-over"}


def test_it_does_not_pass_to_a_suite_that_had_the_case_too(two, monkeypatch):
    results, _ = break_and_park(two, "verdict")
    evaluate(two, "b", [*others(), *results])
    two.git("push")
    evaluate(two, "a", results[1:])
    two.run("approve", "refund-0", "--suite", "a", "--reason", "only for the other model")
    two.commit()
    two.git("push")
    let_the_day_pass(monkeypatch)
    two.write("README.md", "first")
    two.commit()
    assert not blocked(two)


def test_a_limit_that_was_parked_blocks_again(two, monkeypatch):
    two.write("evalstore.toml", SUITES + '[[suites.a.rules]]\nmetric = "recall"\nmin = 0.85\n')
    two.commit()
    two.git("push")
    results = [*sound()[:8], *(row | {"scores": {"recall": 0.6}} for row in sound()[8:])]
    evaluate(two, "a", results)
    two.run("approve", "--finding", "recall:min", "--suite", "a", "--until", NEXT_WEEK, "--reason", "next week")
    two.commit()
    two.git("push")
    let_the_day_pass(monkeypatch)
    evaluate(two, "a", results)
    assert blocked(two) == {"limit"}


def test_accepting_a_fall_of_its_group_does_not_accept_a_parked_failure(two, monkeypatch):
    results, _ = break_and_park(two, "verdict")
    let_the_day_pass(monkeypatch)
    evaluate(two, "a", [row | {"scores": {"recall": 0.6}} for row in results[:8]] + results[8:])
    two.run("approve", "--finding", "recall@refund", "--suite", "a", "--reason", "a stricter judge")
    two.commit()
    assert blocked(two) == {"parking-over"}


def spoil(row, measure):
    row.update({"passed": False} if measure == "verdict" else {"scores": {"recall": 0.1}})


OTHER_MEASURE = [("verdict", "score", "score-drop"), ("score", "verdict", "critical-regression")]


@pytest.mark.parametrize(("parked", "then", "rule"), OTHER_MEASURE)
@pytest.mark.parametrize("answer", ["approve", "park"])
def test_it_covers_only_the_measure_that_was_wrong(two, monkeypatch, parked, then, rule, answer):
    results, worse = break_and_park(two, parked)
    spoil(worse[0], then)
    evaluate(two, "a", results)
    (found,) = blocked(two)
    assert found.endswith(rule)

    until = ["--until", NEXT_WEEK] if answer == "park" else []
    said = two.run("approve", "refund-0", "--suite", "a", *until, "--reason", "that too")
    assert ("only what is wrong now: the verdict, recall." in said) == (answer == "park")
    two.commit()
    two.git("push")
    evaluate(two, "a", results)
    two.git("push")

    let_the_day_pass(monkeypatch)
    evaluate(two, "a", results)
    assert blocked(two) == {"parking-over"}
    two.run("approve", "refund-0", "--suite", "a", "--reason", "it stays so")
    two.commit()
    two.git("push")
    evaluate(two, "a", results)
    assert not blocked(two)


def test_it_covers_only_the_variant_that_was_wrong(two, monkeypatch):
    def matrix(*failing):
        rows = [row | {"variant": variant} for row in sound() for variant in ("small", "large")]
        return [row | {"passed": row["id"] != "refund-0" or row["variant"] not in failing} for row in rows]

    evaluate(two, "a", matrix())
    two.git("push", "--no-verify")
    evaluate(two, "a", matrix("small"))
    two.run("approve", "refund-0", "--suite", "a", "--until", NEXT_WEEK, "--reason", "mend it next week")
    two.commit()
    two.git("push")
    evaluate(two, "a", matrix("small", "large"))
    assert blocked(two) == {"critical-regression"}
    two.run("approve", "refund-0", "--suite", "a", "--reason", "the large one stays so")
    two.commit()
    two.git("push")
    let_the_day_pass(monkeypatch)
    evaluate(two, "a", matrix("small", "large"))
    assert blocked(two) == {"parking-over"}


def test_a_case_with_nothing_wrong_is_parked_whole(two):
    two.run("approve", "refund-0", "--suite", "a", "--until", NEXT_WEEK, "--reason", "borderline")
    evaluate(two, "a", [case("refund-0", 0.1, passed=False), *sound()[1:]])
    assert not blocked(two)


@pytest.mark.parametrize("first", [[], [case("refund-0") | {"type": "faq"}]], ids=["removed", "demoted"])
def test_a_critical_case_that_leaves_cannot_be_parked(two, first):
    evaluate(two, "a", [*first, *sound()[1:]])
    said = two.run("approve", "refund-0", "--suite", "a", "--until", NEXT_WEEK, "--reason", "for now", code=2)
    assert "cannot be parked" in said and "without --until" in said
    assert not two.stored("*.toml")


@pytest.mark.parametrize("measure", ["verdict", "score"])
def test_approving_it_for_good_ends_the_parking(two, measure):
    results, _ = break_and_park(two, measure)
    two.run("approve", "refund-0", "--suite", "a", "--reason", "it stays so")
    for later in (results, results, sound()):
        evaluate(two, "a", later)
        two.git("push")
    assert "refund-0" not in two.run("status")
    evaluate(two, "a", results)
    assert blocked(two)
