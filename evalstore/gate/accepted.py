"""What approvals accept of metrics: these cases, this metric, down to this value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isnan, sqrt

from evalstore.gate.finding import Key
from evalstore.gate.measures import HALF, Metric
from evalstore.gate.paired import Metrics
from evalstore.gate.scopes import Scope
from evalstore.gate.series import Series
from evalstore.model.approval import Approval, Reading
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL
from evalstore.stats.distributions import normal_quantile


def _reading(metric: Metric, key: Key, case: str, value: float, sign: int, noise: float) -> Reading:
    room = max(metric.smallest_move(abs(value)), noise, 1e-6 * metric.scale)
    return Reading(key=str(key), case=case, value=float(f"{value:.9g}"), limit=float(f"{value + sign * room:.9g}"))


def noise_of(series: Series, scope: Scope, stat: str) -> float:
    """Return by how much the next evaluation may differ from this one: as much as this one's change is uncertain."""
    if series.values(scope, stat) is None or series.is_exact:
        return 0.0
    interval = series.interval(scope, stat=stat)
    return (interval[1] - interval[0]) / 2 if interval else 0.0


def group_reading(key: Key, series: Series, scope: Scope, value: float, sign: int) -> Reading:
    return _reading(series.metric, key, "", value, sign, noise_of(series, scope, key.stat))


def case_reading(key: Key, series: Series, row: int, case: str, sign: int, room: float = 0.0) -> Reading:
    """`room` lets the value get that much worse, if its own noise does not allow for more."""
    noise = normal_quantile(0.05) * sqrt(2 * series.case_variance(row))
    return _reading(series.metric, key, case, series.new[row], sign, max(noise, room))


def gap_reading(key: Key, case: str) -> Reading:
    return Reading(key=str(key), case=case, value=0, limit=0)


class Accepted:
    """The approvals in force for one comparison."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics, self._comparison = metrics, metrics.comparison
        self._seen: dict[tuple[str, str], list[Reading]] = defaultdict(list)
        self._parked: set[str] = set()
        self._bounded: set[str] = set()
        """The cases that were approved with their values."""
        self.keys: set[str] = set()
        """Those that somebody has approved, at whatever value."""
        for approval in self._comparison.approvals:
            self.keys.update(approval.findings)
            if approval.until:
                self._parked.update(approval.cases)
            spent = set(self._spent(approval))
            for reading in approval.seen:
                self._bounded.add(reading.case)
                if reading not in spent:
                    self.keys.add(reading.key)
                    self._seen[reading.key, reading.case].append(reading)

    def _versions_after(self, approval: Approval) -> list[Snapshot]:
        """Return the earlier versions of this push that came after the one in which an approval was given."""
        later: list[Snapshot] = []
        if approval.seen and approval.version not in ("", self._comparison.new.version):
            for version in self._comparison.past.unlanded:
                if version.version == approval.version:
                    return later
                later.append(version)
        return []

    def _spent(self, approval: Approval) -> Iterator[Reading]:
        """Yield the accepted values of cases that have been mended since, so that this is another break."""
        later, table = self._versions_after(approval), self._comparison.table
        if not later:
            return
        rows = table.rows_of({reading.case for reading in approval.seen})
        for references in self._metrics.measures:
            metric = references.metric
            row_of = {(str(self.case_key(metric, row)), table.ids[row]): row for row in rows}
            for reading in approval.seen:
                row = row_of.get((reading.key, reading.case))
                if row is None:
                    continue
                worse = 1 if reading.limit > reading.value else -1
                values = (references.of_version(version).means[row] for version in later)
                if any(worse * (reading.value - value) > HALF * metric.scale for value in values):
                    yield reading

    def _covers(self, now: Reading) -> bool:
        return any(seen.covers(now) for seen in self._seen.get((now.key, now.case), ()))

    def covers(self, readings: Sequence[Reading]) -> bool:
        """Whether there are readings, and none is clearly worse than what was accepted."""
        return bool(readings) and all(map(self._covers, readings))

    def has_case_values(self, key: str) -> bool:
        """Whether an approval of a key also has the values of single cases."""
        approvals = (approval for approval in self._comparison.approvals if key in approval.findings)
        return any(seen.case for approval in approvals for seen in approval.seen)

    def _is_given_up(self, row: int) -> bool:
        """Whether a case is parked, or its failure was accepted with no values: its scores then only explain that."""
        state = self._comparison.states[row]
        if not state.approved:
            return False
        names = self._comparison.names_of(row)
        if not self._parked.isdisjoint(names):
            return True
        return FAIL in state.latest.verdicts and self._bounded.isdisjoint(names)

    def _covers_case(self, row: int, reading: Reading) -> bool:
        if not self._comparison.approvals:
            return False
        names = self._comparison.names_of(row)
        return self._is_given_up(row) or any(self._covers(reading._replace(case=name)) for name in names)

    def covers_gap(self, metric: Metric, row: int) -> bool:
        return self._covers_case(row, gap_reading(self.gap_key(metric, row), ""))

    def covers_value(self, series: Series, row: int, sign: int) -> bool:
        value = series.new[row]
        return self._covers_case(row, Reading(str(self.case_key(series.metric, row)), "", value, value + sign))

    def case_key(self, metric: Metric, row: int) -> Key:
        return Key(metric.name, "cases", variant=self._metrics.variant_of(row))

    def gap_key(self, metric: Metric, row: int) -> Key:
        return Key(metric.name, "missing", variant=self._metrics.variant_of(row))

    def counted(self, series: Series) -> bytes:
        """Mark the cases that count in a group's test. An approved one counts again once its score is worse."""
        states = self._comparison.states
        counted = bytearray(states.mask(lambda state: not state.excused))
        if series.metric.is_measure:
            for row in states.where(lambda state: state.approved):
                covered = (self.covers_value(series, row, sign) for sign in series.metric.watched_signs)
                counted[row] = not isnan(series.new[row]) and not all(covered)
        return bytes(counted)
