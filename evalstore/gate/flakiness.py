"""How much a suite disagrees with itself.

- Disagreement is the chance that two runs give a case different verdicts: the mean of `2s(k-s) / k(k-1)`, for `s`
  passes in `k` trials. Without repeats it comes from 12 versions, and so includes real changes.
- A flaky case has a pass and a failure in one version. Or its lone verdict differs from the versions on both sides,
  which a break and its fix can also cause.
- The grader's noise shows in cases where the very same output and calls both passed and failed.
- pass^k is the mean of `C(s, k) / C(n, k)`, over cases with `n ≥ k` trials.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, pairwise
from math import comb
from typing import Literal, NamedTuple

from evalstore.model.cases import Case, pair_unedited
from evalstore.model.column import Column, Index
from evalstore.model.graded import GRADED_FIELDS, what_was_graded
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
    for newer, own, older in zip(verdicts, verdicts[1:], verdicts[2:], strict=False):
        neighbours_agree = newer[0] == older[0]
        if len(own) == 1 and neighbours_agree and own != newer[0]:
            return "lineage"
    return ""


def _all_verdicts(past: CasePast) -> str:
    return "".join(history.verdicts for history in past)


def _is_mixed(past: CasePast) -> bool:
    """Whether the case has both passed and failed."""
    return len(set(_all_verdicts(past))) > 1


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
            changes = sum(new.batch != old.batch for new, old in pairwise(past))
            total += count * changes / (len(past) - 1)
            lineage += count
    cases = repeats + lineage
    rate = total / cases if cases else None
    return Disagreement(rate, from_repeats=repeats, from_lineage=lineage)


def pass_all(histories: Mapping[History, int]) -> Iterator[tuple[int, float, int]]:
    """Yield k, pass^k and the cases behind it, for as long as most cases have k scheduled verdicts."""
    fractions: Counter[tuple[int, int]] = Counter()
    for history, count in histories.items():
        if history.batch:
            fractions[history.fraction] += count
    for k in range(1, LARGEST_K + 1):
        chances = []
        cases = 0
        for (passes, trials), count in fractions.items():
            if trials >= k:
                chances.append(count * comb(passes, k) / comb(trials, k))
                cases += count
        if 2 * cases <= fractions.total():
            return
        yield k, sum(chances) / cases, cases


def _needs_ancestors(past: CasePast) -> bool:
    """Repeats in the newest version that has a verdict are evidence enough."""
    return not past or not _has_repeats(past[0])


def _extended(past: CasePast, older: History) -> CasePast:
    if older.batch and _needs_ancestors(past):
        return (*past, older)
    return past


def _ancestors(results: Snapshot, lineage: Iterable[Snapshot]) -> Iterator[Snapshot]:
    """Yield the versions that share no run with the results. A stand-in for an unevaluated merge has its parents'."""
    own_runs = {run.id for run in results.runs}
    for version in lineage:
        if version is not results and own_runs.isdisjoint(run.id for run in version.runs):
            yield version


class _PastTally(NamedTuple):
    passed: int
    trials: int
    evidence: Evidence


def _tally(past: CasePast) -> _PastTally:
    verdicts = _all_verdicts(past)
    return _PastTally(passed=verdicts.count(PASS), trials=len(verdicts), evidence=_evidence(past))


def _predictability(case: FlakyCase) -> tuple[bool, float]:
    """Cases whose repeats disagree sort first, and then those that pass nearest to half of the time."""
    return case.evidence != "repeats", abs(2 * case.passed / case.trials - 1)


class Flakiness:
    """`lineage` yields the version's results and then its ancestors', as `Side.lineage` does."""

    def __init__(self, results: Snapshot, lineage: Iterable[Snapshot] = ()) -> None:
        self.results = results
        self.table = results.table
        self.versions: list[tuple[Snapshot, Index]] = [(results, None)]
        self.pasts: Column[CasePast] = results.histories.map(lambda history: _extended((), history))
        if not any(map(_needs_ancestors, self.pasts.values)):
            return
        for ancestor in islice(_ancestors(results, lineage), LOOKBACK - 1):
            index = pair_unedited(ancestor.table, self.table)
            self.versions.append((ancestor, index))
            self.pasts = self.pasts.zip(ancestor.histories.take(index, ABSENT), _extended)

    def by_type(self) -> dict[str, Counter[CasePast]]:
        return dict(sorted(self.table.tally(self.pasts).items()))

    def cases(self) -> list[FlakyCase]:
        """Return the flaky cases, the least predictable first."""
        tallies = self.pasts.map(_tally)
        found = []
        for row in tallies.where(lambda tally: tally.evidence):
            found.append(FlakyCase(row, self.table[row], *tallies[row]))
        return sorted(found, key=_predictability)

    def same_output(self) -> list[int]:
        """Return the rows of the cases where one and the same output, with the same calls, both passed and failed."""
        mixed = self.pasts.where(_is_mixed)
        needs_ancestors = self.pasts.mask(_needs_ancestors)
        unrepeated = [row for row in mixed if needs_ancestors[row]]
        seen: dict[int, dict[str, set[int]]] = defaultdict(lambda: {PASS: set(), FAIL: set()})
        # A version at a time, so that each block of text is read once.
        for snapshot, index in self.versions:
            rows = mixed if snapshot is self.results else unrepeated
            for row in rows:
                own_row = row if index is None else index[row]
                if own_row < 0:
                    continue
                for trial in snapshot.trials(own_row, GRADED_FIELDS, numbers=False):
                    graded = what_was_graded(trial)
                    if graded and trial.outcome in (PASS, FAIL):
                        seen[row][trial.outcome].add(hash(graded))
        return sorted(row for row, outputs in seen.items() if outputs[PASS] & outputs[FAIL])
