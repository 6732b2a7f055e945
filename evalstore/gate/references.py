"""What a score is held to: each case's reference."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from math import isnan

from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.landmarks import Landmarks
from evalstore.gate.measurements import Measurements, Stored
from evalstore.gate.series import Series
from evalstore.model.snapshot import Snapshot


def _owes_a_value(state: CaseState) -> bool:
    """Whether a gap at the baseline has lost its excuse: the case answers again, or its parking is over."""
    return state.unparked or (state.after.answered and not state.was.answered and not state.new)


def _may_have_come_from_elsewhere(state: CaseState) -> bool:
    return state.critical and (state.new or not state.was.answered)


class References:
    """One score's values as the gate counts them, on both sides and before.

    An error, a skip, a missing or stray score and a subset are all gaps, which the newest real value fills.
    """

    def __init__(self, comparison: Comparison, recorded: Series) -> None:
        """`recorded` has just what the two sides themselves hold."""
        self._comparison, self._recorded, self.metric = comparison, recorded, recorded.metric
        self.own = self._counted(comparison.new, recorded.after)
        """The candidate's values."""
        self.at_baseline = self._counted(comparison.known, recorded.before)
        self.from_earlier = self._earlier_in_push()
        """The values that fill the candidate's gaps, by row."""
        self._latest = self.own.replacing(self.from_earlier)
        self._remembered = self._on_baselines_side()
        self._versions: dict[Snapshot, Measurements] = {}
        self.landmarks = Landmarks(comparison, self.metric, self.of_version)

    def strays(self, version: Snapshot, values: Sequence[float]) -> list[int]:
        """Return the rows in which a version's values lie outside the scale."""
        extent = version.extents.get(self.metric.column)
        if extent is None or not (self.metric.is_stray(extent.low) or self.metric.is_stray(extent.high)):
            return []
        return list(compress(range(len(values)), map(self.metric.is_stray, values)))

    def _counted(self, version: Snapshot, stored: Measurements) -> Measurements:
        """Take out the stray values, which were not really measured."""
        values = stored.means
        changes = {row: self.metric.usable(values[row]) for row in self.strays(version, values)}
        return stored.replacing(changes)

    def of_version(self, version: Snapshot) -> Measurements:
        if version not in self._versions:
            index = self._comparison.memory.index_of(version.table)
            self._versions[version] = self._counted(version, Stored(version, self.metric.column, index))
        return self._versions[version]

    def _newest(self, versions: Iterable[Snapshot], rows: Sequence[int]) -> dict[int, float]:
        return self._comparison.memory.newest_scores(versions, rows, self.metric.column, self.metric.usable)

    def _earlier_in_push(self) -> dict[int, float]:
        """A gap at the candidate must not land an earlier value of this push unseen, as the next reference."""
        comparison = self._comparison
        if not self.own.has_gaps or not comparison.past.unlanded:
            return {}
        kept = comparison.states.where(lambda state: state.critical or state.change != "removed")
        return self._newest(comparison.past.unlanded, [row for row in kept if isnan(self.own.means[row])])

    def _on_baselines_side(self) -> dict[int, float]:
        comparison, at_baseline = self._comparison, self.at_baseline.means
        rows = set(self._latest.rows_missing_from(self.at_baseline))
        rows.update(row for row in comparison.states.where(_owes_a_value) if isnan(at_baseline[row]))
        arrived = sorted(rows.intersection(comparison.states.where(_may_have_come_from_elsewhere)))
        return self._newest(comparison.past.elsewhere, arrived) | self._newest(comparison.past.remembered, sorted(rows))

    @cached_property
    def first_in_push(self) -> dict[int, float]:
        """The references of the cases that the baseline's side never measured: their first values in this push."""
        unlanded = self._comparison.past.unlanded
        if not self.at_baseline.has_gaps or not unlanded:
            return {}
        rows = []
        for row in self._comparison.states.where(lambda state: state.after.ran):
            if isnan(self.at_baseline.means[row]) and row not in self._remembered:
                rows.append(row)
        if not rows:
            return {}
        oldest_first = list(unlanded)[::-1]
        return self._newest(oldest_first, rows)

    @cached_property
    def shown(self) -> Series:
        """What a report shows: the recorded values, with the references where the baseline has none."""
        recorded = self._recorded
        gaps = {row: value for row, value in self._remembered.items() if isnan(recorded.old[row])}
        return recorded.between(recorded.before.replacing(gaps), recorded.after)

    @cached_property
    def gated(self) -> Series:
        """What the gate tests: each case's reference against its newest value."""
        before = self.at_baseline.replacing(self._remembered | self.first_in_push)
        return self._recorded.between(before, self._latest)

    @cached_property
    def has_strays(self) -> bool:
        comparison, recorded = self._comparison, self._recorded
        return bool(self.strays(comparison.new, recorded.new) or self.strays(comparison.known, recorded.old))

    def _clipped(self, values: Measurements) -> Measurements:
        low, high = self.metric.range.low - self.metric.scale, self.metric.range.high + self.metric.scale
        far = {}
        for row, value in enumerate(values.means):
            if value < low:
                far[row] = low
            elif value > high:
                far[row] = high
        return values.replacing(far)

    @cached_property
    def robust(self) -> Series:
        """The same with stray values at most one scale out, so that they cannot drown the others in noise."""
        if not self.has_strays:
            return self.gated
        return self.gated.between(self._clipped(self.gated.before), self._clipped(self.gated.after))
