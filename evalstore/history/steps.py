"""What changed at a point since the points before it. The comparison is the very one that `diff` makes."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from evalstore.baseline.graders import grader_of
from evalstore.baseline.references import past_of
from evalstore.baseline.side import Side
from evalstore.gate.casestate import Change
from evalstore.gate.compare import Comparison
from evalstore.gate.policy import stricter
from evalstore.history.graders import graders_differ
from evalstore.history.regrading import Regrading, regrading_of
from evalstore.history.timeline import Point, Timeline
from evalstore.model.cases import CaseTable
from evalstore.model.column import Column
from evalstore.model.combine import completed, merged
from evalstore.model.grades import Grades
from evalstore.model.lineage import Past
from evalstore.model.regraded import like_for_like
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


class Changes(NamedTuple):
    """Each case's change at one point."""

    table: CaseTable
    changes: Column[Change]
    regrading: Regrading

    def counts(self, types: Sequence[str] | None = None) -> Counter[Change]:
        if types is None:
            return self.changes.counts()
        by_type = self.table.tally(self.changes)
        return sum((by_type.get(name, Counter()) for name in types), Counter())


def past_at(point: Point) -> Past:
    """Return what a comparison with this point as its baseline knows."""
    return past_of(Side(name=point.name, version=point.version, results=point.results, store=point.store))


def all_cases(point: Point) -> Snapshot:
    """Return a point's results; for a subset, with the other cases from its ancestors."""
    return completed(point.results, past_at(point).landed)


class Steps:
    def __init__(self, timeline: Timeline) -> None:
        self._points = timeline.everything

    def combined(self, points: Sequence[Point]) -> Snapshot:
        """Return what lines of history come to once merged: each case from the side that changed it."""
        result: Snapshot = points[0].results
        ancestry = points[0].ancestry
        for other in points[1:]:
            common = ancestry & other.ancestry
            base = all_cases(self._points[common.bit_length() - 1]) if common else None
            result = merged(result, other.results, base)
            ancestry |= other.ancestry
        return result

    def comparison(self, point: Point) -> Comparison:
        """Compare a point that has parents with them."""
        parents, before = point.parents, self.combined(point.parents)
        past = past_at(parents[0])
        if len(parents) > 1:
            # Like a merge that nobody evaluated, the baseline stands on all of them. Only this point's tree has all.
            versions = tuple(parent.version for parent in parents)
            past = past_of(Side(name="", version="", results=before, store=point.store, inherited_from=versions))
        if any(graders_differ(parent, point) for parent in parents):
            grader = point.results.grader if point.files is None else grader_of(point.files, point.suite)
            before, past = like_for_like(before, point.results, grader, past, can_regrade=bool(point.suite.command))
        return Comparison(before, point.results, stricter(parents[0].suite, point.suite), past)

    def step(self, point: Point) -> Changes | None:
        """Return None for a first version."""
        if not point.parents:
            return None
        comparison = self.comparison(point)
        changes = comparison.states.map(lambda state: state.change)
        earlier_grades = reduce(Grades.with_earlier, (parent.results.grades for parent in point.parents))
        return Changes(comparison.table, changes, regrading_of(comparison, earlier_grades))
