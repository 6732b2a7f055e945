"""The gate's case check as a look-up table, so that the page can compare any two versions without repeating it.

A case's change depends on its state at the old version, its trials at the new one, a few facts about the case and
about the pair, and how many cases are suspect at once. Few of the combinations occur, and the gate decides on each.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from evalstore.gate import noise
from evalstore.gate.casestate import CaseState, Change, observed
from evalstore.model.history import History
from evalstore.model.trial import FAIL
from evalstore.report.builders.page.pool import Pool

Ladder = tuple[tuple[int, Change], ...]
"""(the fewest suspects, the change from there on), ascending."""


class CaseFacts(NamedTuple):
    critical: bool
    edited: bool
    renamed: bool
    copied: bool


class PairFacts(NamedTuple):
    whole: bool
    command: bool
    quiet: bool
    many_flaky: bool


def _rungs(change: Callable[[int], Change], low: int, high: int) -> Ladder:
    """Find where the change differs between `low` and `high` suspects, given that it never changes back."""
    if high <= low or change(low) == change(high):
        return ()
    if high == low + 1:
        return ((high, change(high)),)
    middle = (low + high) // 2
    return _rungs(change, low, middle) + _rungs(change, middle, high)


def _ladder(state: CaseState, facts: PairFacts, most_suspects: int) -> Ladder:
    def change(suspects: int) -> Change:
        conditions = noise.conditions(
            suspects=suspects, can_rerun=facts.command, quiet=facts.quiet, many_flaky=facts.many_flaky
        )
        return observed(state, conditions, whole=facts.whole).change

    ladder: Ladder = ((0, change(1)),)
    if FAIL in state.after.batch:
        few = noise.FEW_FLAKY
        for low, high in ((1, few), (few, few + 1), (few + 1, most_suspects)):
            ladder += _rungs(change, low, high)
    return ladder


def rule_book(
    combinations: Iterable[tuple[CaseFacts, int, int]],
    baselines: Sequence[CaseState],
    histories: Sequence[History],
    pairs: Sequence[PairFacts],
    most_suspects: int,
) -> dict[str, Any]:
    """Find the change for each combination of a case's facts, a baseline and a history, in every kind of pair."""
    rules: Pool[tuple[bool, bool, float | None, tuple[Ladder, ...]]] = Pool()
    table: dict[int, dict[int, dict[int, int]]] = defaultdict(lambda: defaultdict(dict))
    for facts, baseline, history in sorted(combinations):
        state = baselines[baseline]._replace(after=histories[history], **facts._asdict())
        assert state.record is not None
        failed = FAIL in state.after.batch and not state.copied
        suspect = failed and noise.is_suspect(state.record, state.after)
        doubtful = failed and noise.is_doubtful(state.record, critical=facts.critical)
        difference = state.difference if state.paired else None
        ladders = tuple(_ladder(state, each, most_suspects) for each in pairs)
        table[_bits(facts)][baseline][history] = rules((suspect, doubtful, difference, ladders))
    return {"pairs": list(map(_bits, pairs)), "rules": rules.values, "table": table, "fewFlaky": noise.FEW_FLAKY}


def _bits(facts: Sequence[bool]) -> int:
    return sum(fact << place for place, fact in enumerate(facts))
