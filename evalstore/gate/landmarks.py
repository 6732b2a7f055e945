"""The earlier versions that a measure is held to besides the baseline, and what people have accepted since each."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, pairwise
from math import isclose, isnan
from typing import NamedTuple

from evalstore.gate.compare import Comparison
from evalstore.gate.finding import GRADER, Key
from evalstore.gate.measurements import Measurements
from evalstore.gate.series import Series
from evalstore.model.cases import unmatched
from evalstore.model.lineage import LOOKBACK, Acceptance
from evalstore.model.regraded import Regraded
from evalstore.model.snapshot import Snapshot
lazy from evalstore.gate.measures import Metric

Loss = Callable[[Measurements], float]
"""Gives by how much the candidate is worse than some earlier values; NaN if they have nothing to compare."""


class Landmark(NamedTuple):
    """An earlier version on the baseline's side, with its values of one measure."""

    version: Snapshot
    values: Measurements
    clock: int
    """When it was recorded. Another suite's version comes before all of this one's."""


class Landmarks:
    """The baseline's recent ancestors and its milestones, newest first. They are read when first needed."""

    def __init__(self, comparison: Comparison, metric: Metric, values_in: Callable[[Snapshot], Measurements]) -> None:
        self._comparison, self._metric, self._values_in = comparison, metric, values_in
        self._series: dict[tuple[Measurements, Measurements], Series] = {}

    def _having_values(self, versions: Iterable[Snapshot]) -> Iterator[Landmark]:
        column = self._metric.column
        for version in versions:
            if (not column or column in version.extents) and self._has_comparable_grader(version):
                yield Landmark(version, self._values_in(version), version.clock)

    def _has_comparable_grader(self, version: Snapshot) -> bool:
        """Levels start anew with a grader that changes in this comparison, or that a person has accepted since."""
        comparison = self._comparison
        if isinstance(comparison.old, Regraded):
            return False
        if not comparison.suite.graders or version.grader == comparison.new.grader:
            return True
        return version.clock >= self._grader_accepted_at

    @cached_property
    def _grader_accepted_at(self) -> int:
        return max((each.clock for each in self._comparison.past.acceptances if each.key == GRADER), default=0)

    @cached_property
    def _recent(self) -> list[Landmark]:
        recent = self._comparison.past.remembered.recent()
        return list(self._having_values(version for version in recent if version is not self._comparison.old))

    @cached_property
    def _all(self) -> list[Landmark]:
        seen = {landmark.version.version for landmark in self._recent}
        distant = [version for version in self._comparison.past.milestones if version.version not in seen]
        return [*self._recent, *self._having_values(distant)]

    @cached_property
    def _elsewhere(self) -> list[Landmark]:
        return [landmark._replace(clock=-1) for landmark in self._having_values(self._comparison.past.elsewhere)]

    @property
    def with_other_suites(self) -> list[Landmark]:
        """The usual ones, and then the versions from which cases came."""
        return [*self._all, *self._elsewhere]

    @cached_property
    def _young_rows(self) -> set[int] | None:
        """The cases that this suite has not had all along; None for all of them."""
        if len(self._all) < LOOKBACK - 1:
            return None
        indexes = (self._comparison.memory.index_of(table) for table in {each.version.table for each in self._all})
        return {row for index in indexes if index is not None for row in unmatched(index)}

    def _has_sunk_steadily(self, baseline: Measurements, loss_from: Loss) -> bool:
        """Whether the candidate is a new low, after recent versions that lost at least twice what they regained."""
        losses = [0.0]
        for values in chain([baseline], (landmark.values for landmark in self._recent)):
            loss = loss_from(values)
            if loss <= 0:
                return False
            if not isnan(loss):
                losses.append(loss)
        regained = sum(max(0.0, newer - older) for newer, older in pairwise(losses))
        return losses[-1] > 0 and losses[-1] >= regained

    def _since_as_bad(self, loss_from: Loss) -> Iterator[Landmark]:
        """Yield the older versions, back to one that was as bad as the candidate."""
        remembered, seen = self._comparison.past.remembered, {each.version.version for each in self._all}
        for landmark in self._having_values(islice(remembered, len(list(remembered.recent())), None)):
            if loss_from(landmark.values) <= 0:
                return
            if landmark.version.version not in seen:
                yield landmark

    def of(self, rows: Iterable[int], baseline: Measurements, loss_from: Loss) -> list[Landmark]:
        """Return all that some cases are held to, newest first.

        Where values are noisy, the best of many versions is a lucky one. So the versions between the milestones count
        only after a steady fall. Other suites are read only for cases that this one has not had all along.
        """
        found = self._all
        if self._has_sunk_steadily(baseline, loss_from):
            older = [*found[len(self._recent) :], *self._since_as_bad(loss_from)]
            found = [*self._recent, *sorted(older, key=lambda landmark: -landmark.clock)]
        is_young = self._young_rows is None or (self._young_rows and not self._young_rows.isdisjoint(rows))
        return [*found, *self._elsewhere] if is_young else found

    def __iter__(self) -> Iterator[Landmark]:
        return iter(self._all)

    def between(self, series: Series, earlier: Measurements, later: Measurements) -> Series:
        """Return a series between two sets of values. Groups share it, and so its sums."""
        if (earlier, later) not in self._series:
            self._series[earlier, later] = series.between(earlier, later)
        return self._series[earlier, later]

    @cached_property
    def _last_accepted(self) -> dict[tuple[str, str], Acceptance]:
        oldest_first = sorted(self._comparison.past.acceptances, key=lambda each: each.clock)
        return {(each.key, each.case): each for each in oldest_first}

    def accepted_since(self, landmark: Landmark) -> list[int]:
        """Return the cases whose failures, or whose own values of this measure, a person has accepted since."""
        own_key, cases = str(Key(self._metric.name, "cases")), set()
        for accepted in self._last_accepted.values():
            is_about_it = not accepted.key or accepted.key.startswith(own_key)
            if is_about_it and accepted.clock > landmark.clock:
                cases.add(accepted.case)
        return self._comparison.table.rows_of(cases)

    def is_superseded(self, landmark: Landmark, value: float, key: str, case: str = "") -> bool:
        """Whether a person has since accepted another value of a group, or of one case, than it had at a landmark.

        Behind a gap, the accepted value is itself from an earlier version than the approval.
        """
        accepted = self._last_accepted.get((key, case))
        if accepted is None or accepted.clock <= landmark.clock:
            return False
        return not isclose(value, accepted.value, rel_tol=1e-6)
