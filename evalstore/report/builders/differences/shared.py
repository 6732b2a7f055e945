"""What the broken cases do differently that the others do not. It explains a verdict, and never changes one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evalstore.gate.compare import Comparison
from evalstore.model.text import clip
from evalstore.report.builders.differences.variation import is_comparable, read_runs, variation_in
from evalstore.stats.significance import excess_p

_FEWEST_CASES = 3
_LEVEL = 0.05
_MOST_TOLD = 2
_DEEDS = {
    "call_gone": "no longer call {name}",
    "call_new": "now call {name}",
    "more_calls": "call {name} more often",
    "fewer_calls": "call {name} less often",
    "argument": "call {name} with another {detail}",
    "tool_error": "now get an error from {name}",
    "result": "get another result from {name}",
    "order": "now call {name} before {detail}",
    "context_gone": 'no longer retrieve "{name}"',
    "context_new": 'now retrieve "{name}"',
    "model": "were answered by another model, {name}",
    "output": "have another {name} in their output",
}
"""By kind of difference. Of two that are as telling, the first is told."""


class SharedDifference(NamedTuple):
    kind: str
    name: str
    rows: Sequence[int]
    """The broken cases that have it."""
    sentence: str


def _among(hits: int, read: int, total: int, noun: str) -> str:
    if read < total:
        return f"{hits:,} of {read:,} sampled {noun}"
    return f"{hits:,} of the {total:,} {noun}"


def shared_differences(comparison: Comparison, broken_rows: Sequence[int]) -> list[SharedDifference]:
    """Return the differences that chance would hardly give so many of the broken cases, the clearest first."""
    ids = comparison.table.ids
    rows = [row for row in broken_rows if is_comparable(comparison.states[row])]
    if len(rows) < _FEWEST_CASES:
        return []
    variation = variation_in(comparison)
    broken = read_runs(comparison, rows)
    having = defaultdict(list)
    for case in broken:
        for key in variation.kinds_in(*case.pair):
            if key[0] in _DEEDS:
                having[key].append(case.row)
    # One case in several variants is one case.
    common = {key: found for key, found in having.items() if len({ids[row] for row in found}) >= _FEWEST_CASES}
    if not common:
        return []

    is_broken = set(rows)
    others = [keys for row, keys in variation.kinds_by_row.items() if row not in is_broken]
    other_cases = len(set(variation.unbroken_rows) - is_broken)
    elsewhere = Counter(key for keys in others for key in keys if key[0] in _DEEDS)
    tried = sum(len(having.get(key, ())) + elsewhere[key] >= _FEWEST_CASES for key in {*having, *elsewhere})
    chances = {key: excess_p(len(found), len(broken), elsewhere[key], len(others)) for key, found in common.items()}

    told: dict[str, SharedDifference] = {}
    for key in sorted(common, key=lambda key: (chances[key], list(_DEEDS).index(key[0]), key)):
        kind, name, detail = key
        # Where nearly every case broke, there is nothing to hold them against.
        is_universal = len(others) < _FEWEST_CASES and len(common[key]) == len(broken) and not elsewhere[key]
        if name in told or not (chances[key] * tried <= _LEVEL or is_universal):
            continue
        deed = _DEEDS[kind].format(name=clip(name, 60), detail=clip(detail, 60) or "argument")
        sentence = f"{_among(len(common[key]), len(broken), len(rows), 'broken cases')} {deed}"
        if others:
            sentence += f"; {_among(elsewhere[key], len(others), other_cases, 'others')} changed so"
        told[name] = SharedDifference(kind, name, common[key], f"{sentence}.")
    return list(told.values())[:_MOST_TOLD]
