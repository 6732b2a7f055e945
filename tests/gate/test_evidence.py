"""What counts as evidence against a case or a group, and how much of it the gate asks for."""

import json

import pytest
from support import CASES, CONFIG, changes, rows, rules


def commit_version(repo, prompt, results):
    repo.write("prompts/system.txt", prompt)
    repo.record(results)
    repo.commit(prompt)


def last_step(repo):
    return repo.json("check", "--against", "HEAD~")


def test_a_case_that_breaks_as_it_leaves_the_critical_types_breaks_as_a_critical_one(repo):
    commit_version(repo, "first", CASES)
    moved = {"id": "refund-1", "type": "visa", "passed": False}
    commit_version(repo, "second", [moved, *rows(CASES | {"refund-1": None})])
    report = last_step(repo)
    assert rules(report, "block")["critical-regression"] == ["refund-1"]
    assert "regression" not in rules(report)


def test_a_carried_case_is_compared_once_it_has_trials_of_its_own(repo):
    def list_cases(ids):
        repo.write("prompts/cases.jsonl", "".join(json.dumps({"id": case}) + "\n" for case in ids))

    repo.write("evalstore.toml", CONFIG + 'cases = ["prompts/cases.jsonl"]\n')
    list_cases(CASES)
    commit_version(repo, "first", CASES)
    list_cases([*CASES, "visa-4"])
    repo.record({"visa-4": "1"})
    assert changes(repo.json("diff")) == {"visa-4": "added"}

    repo.record({"refund-1": "000000"}, "--add")
    repo.commit()
    assert rules(last_step(repo), "block") == {"critical-regression": ["refund-1"]}


@pytest.mark.parametrize(("critical_types", "blocks"), [(1, True), (20, False)])
def test_critical_types_share_one_chance_of_a_false_alarm(repo, critical_types, blocks):
    """The same flaky cases pass less often. Among many types, one such fall is to be expected."""
    steady = {f"refund{number}-1": "1111" for number in range(1, critical_types)}
    flaky = [f"refund-{number}" for number in range(14)]
    commit_version(repo, "first", steady | dict.fromkeys(flaky, "0110"))
    commit_version(repo, "second", steady | dict.fromkeys(flaky, "0100"))
    assert list(rules(last_step(repo), "block")) == ["critical-type-drop"] * blocks


@pytest.mark.parametrize(("fall", "blocks"), [(0.03, False), (0.15, True)])
def test_a_small_fall_of_a_score_needs_more_evidence_than_a_large_one(repo, fall, blocks):
    """The cases scatter in proportion to the fall, so both falls are equally unlikely by chance."""
    shares = [-1, 0, 1, 2, 3] * 4

    def scored(scores):
        return [{"id": f"refund-{n}", "type": "refund", "score": score} for n, score in enumerate(scores)]

    commit_version(repo, "first", scored([0.7] * len(shares)))
    commit_version(repo, "second", scored([0.7 - fall * share for share in shares]))
    assert ("critical-score-drop" in rules(last_step(repo), "block")) == blocks
