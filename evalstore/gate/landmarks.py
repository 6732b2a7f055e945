"""The earlier versions that a measure is held to besides the baseline, and what people have accepted since each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from math import isclose
from typing import NamedTuple

from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Key
from evalstore.gate.measurements import Measurements
from evalstore.gate.measures import Metric
from evalstore.gate.series import Series
from evalstore.model.lineage import LOOKBACK, Acceptance
from evalstore.model.snapshot import Snapshot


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
            if not column or column in version.extents:
                yield Landmark(version, self._values_in(version), version.clock)

    @cached_property
    def _all(self) -> list[Landmark]:
        past = self._comparison.past
        recent = [version for version in past.remembered.recent() if version is not self._comparison.old]
        seen = {version.version for version in recent}
        distant = [version for version in past.milestones if version.version not in seen]
        return list(self._having_values([*recent, *distant]))

    @cached_property
    def with_other_suites(self) -> list[Landmark]:
        """Those, and then the versions of other suites from which cases came."""
        elsewhere = self._having_values(self._comparison.past.elsewhere)
        return [*self._all, *(landmark._replace(clock=-1) for landmark in elsewhere)]

    def of_case(self, row: int) -> list[Landmark]:
        """Other suites are read only for a case that this one has not had all along."""
        memory, versions = self._comparison.memory, [landmark.version for landmark in self._all]
        is_young = len(versions) < LOOKBACK - 1 or any(-1 in memory.rows_in(version, [row]) for version in versions)
        return self.with_other_suites if is_young else self._all

    def __iter__(self) -> Iterator[Landmark]:
        return iter(self._all)

    def between(self, series: Series, landmark: Landmark, later: Measurements) -> Series:
        """Return a series from a landmark to some later values. Groups share it, and so its sums."""
        if (landmark.values, later) not in self._series:
            self._series[landmark.values, later] = series.between(landmark.values, later)
        return self._series[landmark.values, later]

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
