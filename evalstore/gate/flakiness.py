"""How much a suite disagrees with itself. docs/methods.md gives the formulas."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from math import comb
from typing import Literal, NamedTuple

from evalstore.model.cases import Case, edited_rows, pair
from evalstore.model.column import Column, Index
from evalstore.model.history import ABSENT, History
from evalstore.model.lineage import LOOKBACK
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL, PASS

LARGEST_K = 20
CasePast = tuple[History, ...]
"""A case's history in a version and, unless it has repeats there, in earlier ones. Newest first."""
Evidence = Literal["", "repeats", "lineage"]
"""It passed and failed within one version; or a lone verdict differs from the versions on both sides of it."""


class Disagreement(NamedTuple):
    """The chance that two runs give a case different verdicts, and the cases behind the figure."""

    rate: float | None
    from_repeats: int
    from_lineage: int
    """These had no repeats, so their part comes from successive versions and includes real changes."""


class FlakyCase(NamedTuple):
    row: int
    case: Case
    passed: int
    trials: int
    evidence: Evidence


def _has_repeats(history: History) -> bool:
    return len(history.batch) > 1


def _evidence(past: CasePast) -> Evidence:
    if any(history.disagrees for history in past):
        return "repeats"
    verdicts = [history.verdicts for history in past]
    trios = zip(verdicts, verdicts[1:], verdicts[2:], strict=False)
    return "lineage" if any(len(own) == 1 and newer[0] == older[0] != own for newer, own, older in trios) else ""


def disagreement(pasts: Mapping[CasePast, int]) -> Disagreement:
    """Only scheduled trials count: reruns are asked for because of a result."""
    total, repeats, lineage = 0.0, 0, 0
    for past, count in pasts.items():
        repeated = next(filter(_has_repeats, past), None)
        if repeated:
            passes, trials = repeated.fraction
            total += count * passes * (trials - passes) / comb(trials, 2)
            repeats += count
        elif len(past) > 1:
            total += count * sum(new.batch != old.batch for new, old in pairwise(past)) / (len(past) - 1)
            lineage += count
    return Disagreement(total / (repeats + lineage) if repeats + lineage else None, repeats, lineage)


def pass_all(histories: Mapping[History, int]) -> Iterator[tuple[int, float, int]]:
    """Yield k, pass^k and the cases behind it, for as long as most cases have k scheduled verdicts."""
    fractions: Counter[tuple[int, int]] = Counter()
    for history, count in histories.items():
        if history.batch:
            fractions[history.fraction] += count
    for k in range(1, LARGEST_K + 1):
        enough = {(s, n): count for (s, n), count in fractions.items() if n >= k}
        cases = sum(enough.values())
        if 2 * cases <= fractions.total():
            return
        yield k, sum(count * comb(s, k) / comb(n, k) for (s, n), count in enough.items()) / cases, cases


def _open(past: CasePast) -> bool:
    return not (past and _has_repeats(past[0]))


class Flakiness:
    """`lineage` yields the version's results and then its ancestors', as `Side.lineage` does."""

    def __init__(self, results: Snapshot, lineage: Iterable[Snapshot] = ()) -> None:
        self.results = results
        self.table = table = results.table
        self.versions: list[tuple[Snapshot, Index]] = [(results, None)]
        self.pasts: Column[CasePast] = results.histories.map(lambda history: (history,) if history.batch else ())
        # A stand-in for an unevaluated merge is made of runs that the lineage has too.
        own = {run.id for run in results.runs}
        earlier = (each for each in lineage if each is not results and own.isdisjoint(run.id for run in each.runs))
        for ancestor in islice(earlier, LOOKBACK - 1 if any(map(_open, self.pasts.values)) else 0):
            index = pair(ancestor.table, table)
            # With another input or expected answer, it was another case.
            edited = set(edited_rows(ancestor.table, index, table))
            if edited:
                index = [-1 if row in edited else own for row, own in enumerate(index or range(len(table)))]
            self.versions.append((ancestor, index))
            self.pasts = self.pasts.zip(
                ancestor.histories.take(index, ABSENT),
                lambda past, older: (*past, older) if older.batch and _open(past) else past,
            )

    def by_type(self) -> dict[str, Counter[CasePast]]:
        return dict(sorted(self.table.tally(self.pasts).items()))

    def cases(self) -> list[FlakyCase]:
        """Return the flaky cases, the least predictable first."""

        def facts(past: CasePast) -> tuple[int, int, Evidence]:
            verdicts = "".join(history.verdicts for history in past)
            return verdicts.count(PASS), len(verdicts), _evidence(past)

        column = self.pasts.map(facts)
        found = [FlakyCase(row, self.table[row], *column[row]) for row in column.where(lambda each: each[2])]
        return sorted(found, key=lambda each: (each.evidence != "repeats", abs(2 * each.passed / each.trials - 1)))

    def same_output(self) -> list[int]:
        """Return the rows of the cases where one and the same output both passed and failed."""
        mixed = self.pasts.where(lambda past: len({mark for each in past for mark in each.verdicts}) > 1)
        unrepeated = self.pasts.map(_open)
        seen: dict[int, dict[str, set[int]]] = defaultdict(lambda: {PASS: set(), FAIL: set()})
        # A version at a time, so that each block of text is read once.
        for snapshot, index in self.versions:
            rows: Sequence[int] = mixed if snapshot is self.results else [row for row in mixed if unrepeated[row]]
            for row in rows:
                own = row if index is None else index[row]
                for trial in snapshot.trials(own, ["output"], numbers=False) if own >= 0 else ():
                    if trial.output and trial.outcome in (PASS, FAIL):
                        seen[row][trial.outcome].add(hash(trial.output))
        return sorted(row for row, outputs in seen.items() if outputs[PASS] & outputs[FAIL])
