"""What approvals accept of metrics: these cases, this metric, down to this value.

An approval records the value of each finding, and the scores for which its cases were named. Accepting a group's fall
also accepts its cases' scores as they are.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan, sqrt

from evalstore.gate.falls import GroupTest
from evalstore.gate.finding import Key
from evalstore.gate.paired import Metrics
from evalstore.gate.scopes import Scope
from evalstore.gate.series import Series
from evalstore.model.approval import Reading
from evalstore.model.trial import FAIL
from evalstore.stats.distributions import normal_quantile
lazy from evalstore.gate.measures import Metric
lazy from evalstore.gate.mended import mended_cases, mended_findings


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
        self._bounded: set[str] = set()
        """The cases that were approved with their values."""
        self.keys: set[str] = set()
        """Those that somebody has approved, at whatever value."""
        for approval in self._comparison.approvals:
            self.keys.update(approval.findings)
            spent = set(mended_cases(metrics, approval))
            for reading in approval.seen:
                self._bounded.add(reading.case)
                if reading not in spent:
                    self.keys.add(reading.key)
                    self._seen[reading.key, reading.case].append(reading)

    def spend_on(self, tests: Sequence[GroupTest]) -> None:
        """Take out the findings that have been mended. The tests that give them depend on the approved cases."""
        for approval in self._comparison.approvals:
            for reading in {each for test in tests for each in mended_findings(self._metrics, approval, test)}:
                self._seen[reading.key, reading.case].remove(reading)
                if not any(seen for (key, _), seen in self._seen.items() if key == reading.key):
                    self.keys.discard(reading.key)

    def _covers(self, now: Reading) -> bool:
        return any(seen.covers(now) for seen in self._seen.get((now.key, now.case), ()))

    def covers(self, readings: Sequence[Reading]) -> bool:
        """Whether there are readings, and none is clearly worse than what was accepted."""
        return bool(readings) and all(map(self._covers, readings))

    def has_case_values(self, key: str) -> bool:
        """Whether an approval of a key also has the values of single cases."""
        approvals = (approval for approval in self._comparison.approvals if key in approval.findings)
        return any(seen.case for approval in approvals for seen in approval.seen)

    def _is_given_up(self, metric: Metric, row: int) -> bool:
        """Whether a case's measure is parked, or only explains a failure that was accepted with no values."""
        comparison, state = self._comparison, self._comparison.states[row]
        if comparison.is_parked(row, metric.name):
            return True
        if not state.approved or FAIL not in state.latest.verdicts:
            return False
        if state.critical and comparison.is_parked(row, "passed"):
            return False
        return self._bounded.isdisjoint(comparison.names_of(row))

    def _covers_case(self, metric: Metric, row: int, reading: Reading) -> bool:
        if row in self._comparison.overruled_rows:
            return True
        if not self._comparison.approvals:
            return False
        names = self._comparison.names_of(row)
        return self._is_given_up(metric, row) or any(self._covers(reading._replace(case=name)) for name in names)

    def covers_gap(self, metric: Metric, row: int) -> bool:
        return self._covers_case(metric, row, gap_reading(self._metrics.gap_key(metric, row), ""))

    def covers_value(self, series: Series, row: int, sign: int) -> bool:
        value, key = series.new[row], self._metrics.case_key(series.metric, row)
        return self._covers_case(series.metric, row, Reading(str(key), "", value, value + sign))

    def counted(self, series: Series) -> bytes:
        """Mark the cases that count in a group's test. An approved one counts again once its score is worse."""
        states = self._comparison.states
        counted = bytearray(states.mask(lambda state: not state.excused))
        if series.metric.is_measure:
            approved = states.where(lambda state: state.approved)
            for row in {*approved, *self._comparison.parked_rows, *self._comparison.overruled_rows}:
                covered = (self.covers_value(series, row, sign) for sign in series.metric.watched_signs)
                counted[row] = not isnan(series.new[row]) and not all(covered)
        return bytes(counted)
