"""What the broken cases do differently that the others do not. It explains a verdict, and never changes one.

Each case gives one pair of trials: its first pass before and its first failure now, or else its first answers. Edited
and carried cases are left out, and at most 100 broken cases and 200 others are read. A difference is named if 5 broken
cases have it, or 3 that are half of them, and Fisher's one-sided test finds it rarer among the others. The test allows
for every difference that was seen, each by the p-values that it can reach: at 3% for dropped tools, and 1% for all
else. With under 3 other cases, all broken ones must have it. At most two are named.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evalstore.gate.compare import Comparison
from evalstore.model.text import clip
from evalstore.report.builders.differences.variation import is_comparable, read_runs, variation_in
from evalstore.report.document import DifferenceKey
from evalstore.stats.significance import any_excess_p, excess_p

_FEWEST_CASES, _ENOUGH_CASES = 3, 5
"""A difference that fewer than enough cases have must be in half of the broken ones."""
_LEVEL_IF_GONE, _LEVEL_OTHERWISE = 0.03, 0.01
"""The chance of a false finding: among the dropped tools, which are few and telling, and among all else."""
_MOST_TOLD = 2
_DEEDS = {
    "call_gone": "no longer call {name}",
    "call_new": "now call {name}",
    "more_calls": "call {name} more often",
    "fewer_calls": "call {name} less often",
    "argument": "call {name} with a changed {detail}",
    "tool_error": "now get an error from {name}",
    "result": "get another result from {name}",
    "order": "now call {name} before {detail}",
    "context_gone": 'no longer retrieve "{name}"',
    "context_new": 'now retrieve "{name}"',
    "context_changed": 'retrieve a changed "{name}"',
    "model": "were answered by another model, {name}",
    "output": "have a changed {name} in their output",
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
    broken = read_runs(comparison, rows, most=100)
    having = defaultdict(list)
    for case in broken:
        for key in variation.kinds_in(*case.pair, case.before + case.after):
            if key.kind in _DEEDS:
                having[key].append(case.row)
    # One case in several variants is one case.
    fewest = max(_FEWEST_CASES, min(_ENOUGH_CASES, len({ids[case.row] for case in broken}) / 2))
    common = {key: found for key, found in having.items() if len({ids[row] for row in found}) >= fewest}
    if not common:
        return []

    is_broken = set(rows)
    others = [keys for row, keys in variation.kinds_by_row.items() if row not in is_broken]
    other_cases = len(set(variation.unbroken_rows) - is_broken)
    elsewhere = Counter(key for keys in others for key in keys if key.kind in _DEEDS)
    totals = elsewhere + Counter({key: len(found) for key, found in having.items()})
    chances = {key: excess_p(len(found), len(broken), elsewhere[key], len(others)) for key, found in common.items()}

    def is_beyond_chance(key: DifferenceKey) -> bool:
        is_gone = key.kind == "call_gone"
        rivals = [cases for rival, cases in totals.items() if (rival.kind == "call_gone") == is_gone]
        level = _LEVEL_IF_GONE if is_gone else _LEVEL_OTHERWISE
        return chances[key] <= level and any_excess_p(chances[key], rivals, len(broken), len(others)) <= level

    told: dict[str, SharedDifference] = {}
    for key in sorted(common, key=lambda key: (chances[key], list(_DEEDS).index(key.kind), key)):
        kind, name, detail = key
        # Where nearly every case broke, there is nothing to hold them against.
        is_universal = len(others) < _FEWEST_CASES and len(common[key]) == len(broken) and not elsewhere[key]
        if name in told or not (is_universal or is_beyond_chance(key)):
            continue
        deed = _DEEDS[kind].format(name=clip(name, 60), detail=clip(detail, 60) or "argument")
        sentence = f"{_among(len(common[key]), len(broken), len(rows), 'broken cases')} {deed}"
        if others:
            sentence += f"; {_among(elsewhere[key], len(others), other_cases, 'others')} changed so"
        told[name] = SharedDifference(kind, name, common[key], f"{sentence}.")
    return list(told.values())[:_MOST_TOLD]
