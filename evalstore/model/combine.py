"""Results made of other results: one version laid over another, and the three-way merge."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from itertools import zip_longest
from math import isnan, nan

from evalstore.model.cases import pair, paired_union
from evalstore.model.column import Column
from evalstore.model.history import ABSENT, History
from evalstore.model.snapshot import Grader, Snapshot, take_numbers
from evalstore.model.trial import TEXT_FIELDS, Trial

_Preference = Callable[[History, History, History], bool]
"""Given a case's trials in the first version, in the second and in their common base: whether to take the second."""


class Combined(Snapshot):
    """Each case comes from one of two versions."""

    def __init__(
        self, first: Snapshot, second: Snapshot, base: Snapshot | None, prefers_second: _Preference, version: str
    ) -> None:
        table, mine, theirs = paired_union(first.table, second.table)
        self._first, self._second, self._base, self._prefers_second = first, second, base, prefers_second
        self._indexes = (mine, theirs)
        self._means: dict[str, tuple[Sequence[float], Sequence[bool]]] = {}
        """By column: each case's mean, and whether that is the second version's."""
        at_base = Column.full(ABSENT, len(table)) if base is None else base.aligned(table)
        both = first.histories.take(mine, ABSENT).beside(second.histories.take(theirs, ABSENT))
        self._takes_second = both.zip(at_base, lambda two, old: prefers_second(two[0], two[1], old))
        histories = both.zip(self._takes_second, lambda two, takes_second: two[takes_second])
        super().__init__(table, histories, version, whole=first.whole or second.whole, runs=[*first.runs, *second.runs])
        self.grades = first.grades

    def _each(self, change: Callable[[Snapshot], Snapshot]) -> Snapshot:
        first, second = change(self._first), change(self._second)
        if first is self._first and second is self._second:
            return self
        return Combined(first, second, self._base and change(self._base), self._prefers_second, self.version)

    def repeats(self, name: str) -> list[Sequence[float]]:
        mine, theirs = self._indexes
        first = [take_numbers(trials, mine) for trials in self._first.repeats(name)]
        second = [take_numbers(trials, theirs) for trials in self._second.repeats(name)]
        pairs = zip_longest(first, second, fillvalue=[nan] * len(self.table))
        return [_chosen(one, other, self._takes_second) for one, other in pairs]

    def means(self, name: str) -> Sequence[float]:
        if name not in self._means:
            mine, theirs = self._indexes
            first = take_numbers(self._first.means(name), mine)
            second = take_numbers(self._second.means(name), theirs)
            takes_second: Sequence[bool] = list(self._takes_second)
            if self._base is not None:
                at_base = take_numbers(self._base.means(name), pair(self._base.table, self.table))
                takes_second = list(map(_moved_further, first, second, at_base, strict=True))
            self._means[name] = _chosen(first, second, takes_second), takes_second
        return self._means[name][0]

    def _source_of(self, row: int, *, takes_second: bool) -> tuple[Snapshot, int]:
        """Return the version that a case comes from, and its row there; -1 if the merge removed it."""
        index = self._indexes[takes_second]
        return (self._first, self._second)[takes_second], row if index is None else index[row]

    def graded_case(self, row: int, name: str, grade: Grader) -> History:
        self.means(name)
        _, takes_second = self._means[name]
        source, own = self._source_of(row, takes_second=takes_second[row])
        return source.graded_case(own, name, grade) if own >= 0 else ABSENT

    def trials(self, row: int, fields: Sequence[str] = TEXT_FIELDS, *, numbers: bool = True) -> list[Trial]:
        source, own = self._source_of(row, takes_second=self._takes_second[row])
        return source.trials(own, fields, numbers=numbers) if own >= 0 else []


def _chosen(first: Sequence[float], second: Sequence[float], takes_second: Iterable[bool]) -> list[float]:
    pairs = zip(first, second, strict=True)
    return [two[choice] for two, choice in zip(pairs, takes_second, strict=True)]


def _moved_further(first: float, second: float, base: float) -> bool:
    """Whether a merge takes the second score. A score can move while the verdict stays, so it is merged by itself."""
    return isnan(first) or abs(second - base) > abs(first - base)


def _fills_gap(own: History, other: History, base: History) -> bool:
    return not own.ran


def _laid_over(top: Snapshot, below: Snapshot) -> Snapshot:
    return Combined(top, below, None, _fills_gap, top.version)


def side_by_side(snapshots: Sequence[Snapshot]) -> Snapshot:
    """Put the cases of one or more suites together. Of a case that several have, the first counts."""
    return reduce(_laid_over, snapshots)


def completed(snapshot: Snapshot, ancestors: Iterable[Snapshot]) -> Snapshot:
    """Return all the cases that a suite has: a subset does not say, so go back to the last whole run."""
    if snapshot.whole:
        return snapshot
    # Earlier runs of the same subset add nothing, and there may be hundreds.
    seen = {snapshot.table}
    for ancestor in ancestors:
        if ancestor.whole or ancestor.table not in seen:
            seen.add(ancestor.table)
            snapshot = _laid_over(snapshot, ancestor)
        if snapshot.whole:
            break
    return snapshot


def _rank(history: History) -> int:
    """Sort a case's trials into what a merge tells apart. Where both sides changed a case, the higher rank wins."""
    if not history.ran:
        return 3
    if history.passes:
        return 2
    return 1 if history.verdicts else 0


def _prefers_theirs(
    mine: History, theirs: History, base: History, *, mine_whole: bool, theirs_whole: bool, has_base: bool
) -> bool:
    if not theirs.ran and not theirs_whole:
        return False
    if not mine.ran and not mine_whole:
        return True
    if not has_base:
        return not mine.ran
    if _rank(theirs) == _rank(base):
        return False
    return _rank(mine) == _rank(base) or _rank(theirs) > _rank(mine)


def merged(ours: Snapshot, theirs: Snapshot, base: Snapshot | None) -> Snapshot:
    """Take each case from the side that changed it. Without a common base, `ours` wins where it has one."""
    preference = partial(_prefers_theirs, mine_whole=ours.whole, theirs_whole=theirs.whole, has_base=base is not None)
    return Combined(ours, theirs, base, preference, "")
