"""The three policies for new failures, `approve --ordinary`, and parked cases."""

import time

import pytest
from support import CONFIG, rules

KINDS = ("billing", "visa", "seat")
IDS = [f"{KINDS[number % 3]}-{number}" for number in range(180)]
SMALL = [f"pets-{number}" for number in range(7)]
RESTLESS = IDS[:24]


def outcomes(edit, broken=()):
    """Each edit makes six of the restless cases fail, and lets the six that failed before it pass."""
    failing = {*RESTLESS[6 * (edit % 4) :][:6], *broken}
    return {case: "0" if case in failing else "1" for case in [*IDS, *SMALL, "refund-1"]}


def record(repo, edit, broken=()):
    repo.write("prompts/system.txt", f"edit {edit} {broken}")
    repo.record(outcomes(edit, broken))
    repo.commit()


@pytest.fixture
def moving(repo, request):
    repo.write("evalstore.toml", CONFIG + f'unreviewed = "{request.param}"\n')
    for edit in range(5):
        record(repo, edit)
    repo.git("push", "-u", "origin", "main")
    return repo


@pytest.mark.parametrize(
    ("moving", "routine", "break_"),
    [("block", "block", "block"), ("unusual", "pass", "block"), ("warn", "warn", "warn")],
    indirect=["moving"],
)
def test_each_policy_on_a_routine_edit_and_on_a_break(moving, routine, break_):
    record(moving, 5)
    (suite,) = moving.json("check")["suites"]
    assert (suite["verdict"], suite["edit"]["unusual"]) == (routine, [])
    assert "routine review" in suite["edit"]["explanation"][0]
    assert ('unreviewed = "unusual"' in moving.run("check", code=None)) == (routine == "block")

    record(moving, 5, SMALL)
    report = moving.json("check")
    assert (report["verdict"], rules(report)["unusual"]) == (break_, SMALL)
    assert report["suites"][0]["headline"].startswith("likely a break: all 7 cases")
    assert [change["id"] for change in report["suites"][0]["changes"][:7]] == SMALL
    for format in ("text", "markdown", "junit", "github", "json"):
        said = moving.run("check", "--format", format, code=None)
        assert "all 7 cases" in said and "Of the new failures, 6 are routine" in said

    record(moving, 5, ["refund-1"])
    assert rules(moving.json("check"), "block")["critical-regression"] == ["refund-1"]


@pytest.mark.parametrize("moving", ["block"], indirect=True)
def test_approve_ordinary_clears_a_routine_block_and_nothing_more(moving):
    record(moving, 5)
    status = moving.json("status")["suites"][0]
    assert "approve --ordinary" in status["next"]
    assert "placeholder" in moving.run("approve", "--ordinary", "--reason", "why this is acceptable", code=2)
    moving.follow(status["next"])
    moving.commit()
    assert moving.json("check")["verdict"] == "pass"

    record(moving, 6, [*SMALL, "refund-1"])
    moving.run("approve", "--ordinary", "--reason", "looked at them")
    moving.commit()
    still_blocking = {case for cases in rules(moving.json("check"), "block").values() for case in cases}
    assert still_blocking == {*SMALL, "refund-1"}
    assert "No new failure is a routine one" in moving.run("approve", "--ordinary", "--reason", "x", code=2)


@pytest.mark.parametrize(("versions", "rule"), [(2, "regression"), (6, "unusual")])
def test_on_a_suite_that_edits_never_move_one_new_failure_blocks(repo, versions, rule):
    repo.write("evalstore.toml", CONFIG + 'unreviewed = "unusual"\n')
    for number in range(versions):
        repo.version(f"edit {number}")
    repo.git("push", "origin", "main")
    repo.version("broken", {"visa-1": "0"})
    assert rules(repo.json("check"), "block") == {rule: ["visa-1"]}


def test_cases_that_fail_alike_are_folded(repo):
    said = {
        "a": ("Sorry", ""),
        "b": ("Sorry", ""),
        "c": ("One", "too long"),
        "d": ("Two", "too long"),
        "e": ("Three", ""),
    }
    repo.record([{"id": case, "passed": True, "output": "Yes"} for case in said])
    repo.commit()
    repo.write("prompts/system.txt", "second")
    repo.record([{"id": case, "passed": False, "output": text, "reason": why} for case, (text, why) in said.items()])
    text = repo.run("diff")
    assert "1 more with the same output: b" in text and "1 more with the same reason: d" in text and "Three" in text
    alike = repo.json("diff")["suites"][0]["edit"]["alike"]
    assert alike == [{"same": "output", "cases": ["a", "b"]}, {"same": "reason", "cases": ["c", "d"]}]


def day(days_ahead):
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() + 86400 * days_ahead))


@pytest.mark.parametrize("case", ["refund-1", "visa-1"])
def test_a_parked_case_is_excused_until_a_commit_is_dated_later(pushed, monkeypatch, case):
    pushed.run("approve", case, "--until", day(10), "--reason", "borderline")
    for number, mark in enumerate("0101"):
        pushed.version(f"edit {number}", {case: mark})
        pushed.git("push")
    assert f"parked   {case}: through {day(10)}" in pushed.run("status")

    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day(10)}T23:00:00Z")
    pushed.version("on the last day", {case: "0"})
    assert pushed.json("check")["verdict"] == "pass"
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day(11)}T01:00:00Z")
    pushed.commit("a day later")
    assert case in pushed.refused()

    pushed.git("push", "--no-verify")
    pushed.version("still failing", {case: "0"})
    assert rules(pushed.json("check"), "block" if "refund" in case else "warn") == {"parking-over": [case]}
    pushed.run("approve", case, "--reason", "it stays broken")
    for prompt in ("accepted for good", "the next edit"):
        pushed.version(prompt, {case: "0"})
        assert "PASS" in pushed.git("push")


def test_parking_needs_cases_and_a_day_to_come(pushed):
    assert "has passed" in pushed.run("approve", "visa-1", "--until", day(-1), "--reason", "x", code=2)
    assert "name some" in pushed.run("approve", "--until", day(1), "--reason", "x", code=2)


def test_approve_all_without_results_says_that_they_are_missing(pushed):
    pushed.write("prompts/system.txt", "second")
    assert "has no results here" in pushed.run("approve", "--all", "--reason", "x", code=2)


def test_a_topic_branch_is_told_that_its_pull_request_will_block(pushed):
    pushed.version("second", {"visa-1": "0"})
    assert "the check of its pull request will block" in " ".join(pushed.git("push", "origin", "main:topic").split())


def test_a_subset_without_the_critical_cases_is_not_told_that_the_pattern_protects_nothing(pushed):
    pushed.write("prompts/system.txt", "second")
    assert "protects nothing" not in pushed.record({"visa-1": "1"}, "--subset", "fast") + pushed.run("diff")


@pytest.mark.parametrize("how", ["renamed", "skipped", "removed"])
def test_a_broken_critical_case_cannot_leave_while_it_is_parked(repo, how):
    def evaluate(prompt, case):
        repo.write("prompts/system.txt", prompt)
        repo.record([{"id": "refund-2", "type": "refund", "passed": True}, *case])
        repo.commit()

    case = {"id": "refund-1", "type": "refund", "input": "my money back"}
    evaluate("first", [case | {"passed": True}])
    evaluate("second", [case | {"passed": False}])
    repo.run("approve", "refund-1", "--until", day(10), "--reason", "next week")
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    now = {"renamed": [case | {"id": "refund-9", "passed": False}], "skipped": [case | {"skipped": True}]}
    evaluate("third", now.get(how, []))
    report = repo.json("check")
    assert rules(report, "block") == {"parking-over": ["refund-9" if how == "renamed" else "refund-1"]}
    repo.follow(report["suites"][0]["commands"][-1] + (f" --until {day(10)}" if how == "renamed" else ""))
    repo.commit()
    assert not rules(repo.json("check"), "block")
