"""The case check against independently computed values, and the gate's exactness."""

import json
from array import array
from itertools import product
from pathlib import Path
from unittest.mock import patch

import pytest

from evalstore.config import Suite
from evalstore.gate import noise
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import decide
from evalstore.gate.reruns import Reruns
from evalstore.gate.situation import Situation
from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import Column
from evalstore.model.history import History
from evalstore.model.lineage import Lineage, Past
from evalstore.model.snapshot import Snapshot

VECTORS = json.loads((Path(__file__).parents[1] / "data" / "statistics-vectors.json").read_text())
"""Trials are strings of 1 and 0. A lineage runs from the baseline backwards, each version as scheduled+reruns."""


def history(text):
    return History(*text.split("+"))


def compare(lineages, candidates, **suite):
    """Compare cases in memory, given each one's lineage and its history at the candidate."""
    size = len(candidates)
    ids, prints = list(map(str, range(size))), array("Q", [0] * size)
    table = CaseTable([Group("", "type", size)], Column.full((), size), lambda: ids, lambda: prints)
    versions = [
        Snapshot(table, Column.of(history(each[age] if age < len(each) else "") for each in lineages))
        for age in range(max(map(len, lineages)))
    ]
    new = Snapshot(table, Column.of(map(history, candidates)))
    return Comparison(versions[0], new, Suite(**suite), Past(Lineage(versions)))


def blocked(comparison):
    findings = decide(Situation(comparison.suite, comparison)).findings
    return {row for finding in findings if finding.level == "block" for row in finding.rows}


def record_of(lineage):
    record = noise.TrackRecord()
    for version in lineage:
        record = record.extended(history(version))
    return record


def record(lineage):
    found = record_of(lineage)
    return {"b": found.passes, "m": found.trials, "disagrees": found.disagrees, "guarded": found.guarded}


@patch.object(noise, "ONE_IN", 200)  # The values were computed for this threshold.
def suspect_verdict(b, m, scheduled, reruns, suspects, critical, cap):
    state, used = noise.check_suspect(
        noise.TrackRecord(b, m), History(scheduled, reruns), suspects=suspects, critical=critical, cap=cap
    )
    return {"state": state, "reruns_used": used}


def gate_states(cases, can_rerun):
    assert not any(case["critical"] for case in cases)
    candidates = [f"{case['scheduled']}+{case['reruns']}" for case in cases]
    comparison = compare([case["lineage"] for case in cases], candidates, command="x" * can_rerun)
    # A case that already failed at the baseline needs no status; the vectors call it unguarded.
    return [state.status or ("pass" if state.after.passes else "unguarded") for state in comparison.states]


METHODS = {
    "record": record,
    "suspect_verdict": suspect_verdict,
    "gate": gate_states,
    "confirm": lambda lineage, scheduled: noise.needs_confirming(record_of(lineage), record_of([scheduled, *lineage])),
}


@pytest.mark.parametrize("vector", [vector for vector in VECTORS if vector["function"] in METHODS])
def test_vector(vector):
    assert METHODS[vector["function"]](**vector["input"]) == vector["expected"]


@pytest.mark.parametrize(
    ("repeats", "command", "noisy", "critical"), list(product((1, 3, 5), ("", "x"), (False, True), ((), ("type",))))
)
def test_a_deterministic_case_blocks_exactly_when_it_passed_and_now_fails(repeats, command, noisy, critical):
    """Every history of 2 to 12 versions, before and after its reruns, alone and beside a flaky case."""
    for length in range(2, 13):
        stories = list(product("01", repeat=length))
        lineages = [[mark * repeats for mark in story[1:]] for story in stories] + [["01"] * (length - 1)] * noisy
        candidates = [story[0] * repeats + "+" for story in stories] + ["01+"] * noisy
        broke = {row for row, story in enumerate(stories) if story[:2] == ("0", "1")}
        while True:
            comparison = compare(lineages, candidates, command=command, critical=critical)
            assert blocked(comparison) == broke
            if not (wanted := Reruns(decide(Situation(comparison.suite, comparison))).next_round()):
                break
            for row, count in wanted.items():
                candidates[row] += stories[row][0] * count
        assert {comparison.states[row].status for row in broke} == {"broken"}


@pytest.mark.parametrize("baseline", "01")
def test_a_pass_is_confirmed_when_its_last_disagreement_leaves_the_window(baseline):
    """Otherwise a flaky case would count as stable at the next push, on one lucky trial."""
    for versions, wanted in ((8, {}), (9, {0: 2})):
        comparison = compare([[baseline, *"0" * (versions - 1), "0+1"]], ["1"], command="x")
        assert Reruns(decide(Situation(comparison.suite, comparison))).next_round() == wanted
