"""What changed at a point since the points before it, in the very terms of `diff`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from evalstore.baseline import lineage
from evalstore.gate import noise
from evalstore.gate.casestate import CaseState, Change, observed, with_record
from evalstore.gate.compare import Comparison
from evalstore.gate.policy import stricter
from evalstore.history.timeline import Point, Timeline
from evalstore.model.cases import CaseTable, paired_union
from evalstore.model.column import Column
from evalstore.model.combine import completed, merged
from evalstore.model.history import ABSENT, History
from evalstore.model.snapshot import Snapshot

COUNTED: Sequence[Change] = (
    "newly_failing",
    "newly_erroring",
    "flaky",
    "newly_passing",
    "recovered",
    "added",
    "removed",
)


class Step(NamedTuple):
    table: CaseTable
    changes: Column[Change]
    """Each case's change if it is among those COUNTED."""

    def counts(self, types: Sequence[str] | None = None) -> Counter[Change]:
        if types is None:
            return self.changes.counts()
        by_type = self.table.tally(self.changes)
        return sum((by_type.get(name, Counter()) for name in types), Counter())


@cache
def _plain_change(before: History, after: History) -> Change | None:
    """Name a change where no case has ever disagreed with itself; None if it takes a look at older versions."""
    if after.ran and not before.verdicts:
        return None
    state = CaseState(was=before, before=before, after=after, new=not before.ran)
    return observed(with_record(state, noise.TrackRecord().extended(before)), noise.Conditions(), whole=True).change


def ancestors_of(points: Sequence[Point]) -> Iterator[Snapshot]:
    """Yield the points' results, and then those of the versions that they name."""
    yield from (point.results for point in points)
    versions = [point.version for point in points]
    for store in dict.fromkeys(point.store for point in points):
        yield from (each for each in lineage.snapshots(store, versions) if each.version not in versions)
        versions += lineage.ancestors(store, versions[:]) if len(points) > 1 else ()


class Steps:
    def __init__(self, timeline: Timeline) -> None:
        self._points, self._complete = timeline.everything, timeline.complete

    @cached_property
    def _unsteady(self) -> set[str]:
        """The versions that make a case's record matter: the noisy, and the subsets that reach further back."""
        return {
            point.version
            for point in self._points
            if not point.results.whole
            or any(history.disagrees or history.others for history in point.results.histories.values)
        }

    def combined(self, points: Sequence[Point]) -> Snapshot:
        """Return what lines of history come to once merged: each case from the side that changed it."""
        result: Snapshot = points[0].results
        ancestry = points[0].ancestry
        for other in points[1:]:
            common = ancestry & other.ancestry
            base = self._points[common.bit_length() - 1] if common else None
            result = merged(result, other.results, completed(base.results, ancestors_of([base])) if base else None)
            ancestry |= other.ancestry
        return result

    def comparison(self, point: Point) -> Comparison:
        """Compare a point that has parents with them."""
        parents = point.parents
        suite = stricter(parents[0].suite, point.suite)
        return Comparison(self.combined(parents), point.results, suite, lambda: ancestors_of(parents))

    def _plain_step(self, point: Point) -> Step | None:
        """Skip the full comparison, which costs several times as much, where the two versions alone settle it."""
        old, new = point.parents[0].results, point.results
        if not self._complete or len(point.parents) > 1:
            return None
        if (old.pass_at, old.thresholds) != (new.pass_at, new.thresholds):
            return None
        named = lineage.named_by(old.runs)
        if self._unsteady and not self._unsteady.isdisjoint([old.version, new.version, *named]):
            return None
        table, mine, theirs = paired_union(new.table, old.table)
        before, after = old.histories.take(theirs, ABSENT), new.histories.take(mine, ABSENT)
        changes = before.zip(after, _plain_change)
        return None if None in changes.values else Step(table, changes.map(lambda change: change or ""))

    def step(self, point: Point) -> Step | None:
        """Return None for a first version."""
        if not point.parents:
            return None
        if plain := self._plain_step(point):
            return plain
        comparison = self.comparison(point)
        return Step(comparison.table, comparison.states.map(lambda state: state.change))
