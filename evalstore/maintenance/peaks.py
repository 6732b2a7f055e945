"""The versions from which a steady slide is measured. Without them it would be measured from further down."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import isnan
from statistics import fmean

from evalstore.baseline.side import Side
from evalstore.config import Suite
from evalstore.gate.measures import metrics_of
from evalstore.gate.policy import matching
from evalstore.gate.scopes import scopes_by
from evalstore.model.cases import CaseTable, pair
from evalstore.model.snapshot import Snapshot, take_numbers


@dataclass
class _Slope:
    """How far some cases are below each earlier version, going back in time."""

    rows: Sequence[int]
    loss: float = 0.0
    regained: float = 0.0
    greatest: float = 0.0
    peak: str = ""

    def go_back_to(self, version: str, losses: Sequence[float]) -> bool:
        """Return whether to go on, which is until they were worse than they are now."""
        measured = [losses[row] for row in self.rows if not isnan(losses[row])]
        if measured:
            loss = fmean(measured)
            self.regained += max(0.0, self.loss - loss)
            self.loss = loss
            if loss > self.greatest and loss >= self.regained:
                self.greatest, self.peak = loss, version
        return self.loss >= 0


def _groups(table: CaseTable, suite: Suite) -> list[Sequence[int]]:
    """Return the rows of the suite, of each type, of the critical cases together, and of each of those alone."""
    critical = matching(table, suite.critical).where(bool)
    types = [list(scope.rows()) for scope in scopes_by(table)]
    return [range(len(table)), *types, critical, *([row] for row in critical)]


def _peaks(now: Snapshot, past: Iterable[Snapshot], column: str, sign: int, groups: list[Sequence[int]]) -> set[str]:
    slopes = [_Slope(rows) for rows in groups]
    going, values = slopes, now.means(column)
    for version in past:
        if not going:
            break
        if column in version.extents:
            earlier = take_numbers(version.means(column), pair(version.table, now.table))
            losses = [sign * (new - old) for new, old in zip(values, earlier, strict=True)]
            going = [slope for slope in going if slope.go_back_to(version.version, losses)]
    return {slope.peak for slope in slopes if slope.peak}


def peaks_behind(side: Side, suite: Suite) -> Iterator[str]:
    """Yield the versions since which a group or a critical case has lost at least twice what it regained."""
    now, past = side.all_cases(), side.lineage()
    if now is None:
        return
    groups = _groups(now.table, suite)
    for metric in metrics_of(suite, [now]).values():
        for sign in metric.watched_signs if metric.is_measure else ():
            yield from _peaks(now, past, metric.column, sign, groups)
