"""Cases that broke in a score: critical ones that lost half its scale, and any whose check went from pass to fail.

Each trial of such a case is graded as a pass or a failure against its reference, and from there on it is checked for
noise, rerun and approved just as a verdict is.

Once a case's mean is half the scale worse than its reference, each of its trials counts as a failure if it is that bad,
and as a pass if not. The reference is the best mean that the case has had in the versions that slides look at, leaving
out those from which a fall of half the scale has landed, and those before the case's last approval. A critical score
that is missing is tried again like an error.

While a score is a check on only one side, a case breaks in the same way if it loses half the scale, unless it ends at
0.5.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from math import isnan
from typing import NamedTuple

from evalstore.gate import noise
from evalstore.gate.accepted import Accepted
from evalstore.gate.casestate import CaseState
from evalstore.gate.landmarks import Landmark
from evalstore.gate.measures import HALF, Metric
from evalstore.gate.paired import Metrics
from evalstore.gate.references import References
from evalstore.gate.scopes import Scope, rows_beyond
from evalstore.model.history import History
from evalstore.model.recorded import Recorded
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import ERROR, FAIL, PASS


class ScoreLoss(NamedTuple):
    """A case whose score is half the scale from its reference. Its state says whether noise explains that."""

    references: References
    sign: int
    row: int
    reference: float
    state: CaseState

    @property
    def metric(self) -> Metric:
        return self.references.metric

    @property
    def has_landed(self) -> bool:
        """Whether the baseline had lost as much already."""
        return self.sign * (self.references.gated.old[self.row] - self.reference) > HALF * self.metric.scale


def _may_be_above_baseline(state: CaseState) -> bool:
    """Whether its reference may be better than its baseline, after a fall that was parked or that reruns excused."""
    return state.unparked or len(state.before.marks + state.before.others) > 1


class BreakFinder:
    """Looks at one score in one direction."""

    def __init__(self, metrics: Metrics, references: References, sign: int, accepted: Accepted) -> None:
        self._metrics, self._comparison, self._accepted = metrics, metrics.comparison, accepted
        self._references, self._series, self._sign = references, references.gated, sign
        self._half = HALF * references.metric.scale
        new = self._comparison.new
        self._retried = new.retried if isinstance(new, Recorded) else []

    def _loses_half(self, reference: float, value: float) -> bool:
        return self._sign * (value - reference) > self._half

    def _grade(self, reference: float, value: float) -> str:
        value = self._references.metric.usable(value)
        if isnan(value):
            return ERROR
        return FAIL if self._loses_half(reference, value) else PASS

    def _graded(self, version: Snapshot, row: int, reference: float) -> History:
        (own,) = self._comparison.memory.rows_in(version, [row])
        if own < 0:
            return History("")
        return version.graded_case(own, self._references.metric.column, partial(self._grade, reference))

    def _in_worse_half(self, cases: Scope) -> set[int]:
        """Return the rows whose values are half the scale from the best that there can be."""
        lowest, highest = self._series.metric.bounds
        edge = lowest + self._half if self._sign > 0 else highest - self._half
        return set(rows_beyond(cases, self._series.new, edge, self._sign))

    def _may_have_broken(self, cases: Scope) -> set[int]:
        """Return the cases that need a closer look, so that most pushes read no earlier version."""
        states, series = self._comparison.states, self._series
        if self._retried:
            return set(cases.rows())
        rows = self._in_worse_half(cases)
        if rows:
            old, new = series.old, series.new
            worse = [row for row in rows if self._sign * (new[row] - old[row]) > 0]
            rows &= {*worse, *states.where(_may_be_above_baseline), *self._references.first_in_push}
        return rows.union(cases.where(states.mask(lambda state: state.after.others)).rows())

    def _worst_now(self, row: int) -> float:
        """Return the case's mean or, if it was recorded twice or tried again, the worst of those trials."""
        comparison, values = self._comparison, [self._series.new[row]]
        if comparison.states[row].after.others:
            values += (trials[row] for trials in self._series.after.repeats)
        values += (self._references.of_version(earlier).means[row] for earlier in self._retried)
        return max((value for value in values if not isnan(value)), key=lambda value: self._sign * value)

    def _was_given_up(self, row: int, landmark: Landmark) -> bool:
        """Whether a fall from an earlier value has landed: accepted by a person, or forced through."""
        value, comparison = landmark.values.means[row], self._comparison
        if not comparison.states[row].unparked and self._loses_half(value, self._series.old[row]):
            # If a trial still passed, the fall was let through as noise.
            graded = (self._graded(version, row, value) for version in self._baselines_side())
            newest = next((history for history in graded if history.verdicts), History(FAIL))
            if newest.only_fails:
                return True
        key = str(self._metrics.case_key(self._series.metric, row))
        landmarks = self._references.landmarks
        return any(landmarks.is_superseded(landmark, value, key, name) for name in comparison.names_of(row))

    def _baselines_side(self) -> list[Snapshot]:
        return [self._comparison.known, *(landmark.version for landmark in self._references.landmarks)]

    def _broken_reference(self, row: int) -> float | None:
        """Return the best value that the case still stands for, if it has lost half the scale from that."""
        references, now = self._references, self._worst_now(row)
        held = [self._series.old[row]]
        if row in references.first_in_push:
            held += (references.of_version(version).means[row] for version in self._comparison.past.unlanded)
        landmarks, before = references.landmarks, self._series.before
        for landmark in landmarks.of([row], before, lambda values: self._sign * (now - values.means[row])):
            value = landmark.values.means[row]
            if self._loses_half(value, now) and not self._was_given_up(row, landmark):
                held.append(value)
        lost = [value for value in held if self._loses_half(value, now)]
        return min(lost, key=lambda value: self._sign * value, default=None)

    def _state(self, row: int, reference: float) -> CaseState:
        record, own = noise.TrackRecord(), self._comparison.states[row]
        for version in self._baselines_side():
            if not record.complete:
                record = record.extended(self._graded(version, row, reference))
        if PASS not in record.last.verdicts or (own.unparked and not record.last.passes):
            record = noise.TrackRecord().extended(History(PASS))
        after = self._graded(self._comparison.new, row, reference)
        state = CaseState(
            was=record.last, before=record.last, after=after, critical=own.critical, unparked=own.unparked
        )
        if not after.verdicts:  # The value is from an earlier version of this push.
            return state._replace(status="broken")
        if any(FAIL in self._graded(earlier, row, reference).batch for earlier in self._retried):
            after = after.after_a_failure()
        return state._replace(after=after, record=record)

    def _conditions(self, states: Sequence[CaseState]) -> noise.Conditions:
        records = [state.record for state in states if state.record]
        disagrees = any(record.disagrees for record in records)
        disagrees |= any(noise.disagrees_early(state.after) for state in states)
        can_rerun = bool(self._comparison.suite.command)
        return noise.conditions(
            suspects=max(1, sum(record.guarded for record in records)),
            can_rerun=can_rerun,
            quiet=can_rerun and not disagrees and self._comparison.quiet,
            many_flaky=False,
        )

    def losses(self, cases: Scope) -> Iterator[ScoreLoss]:
        """Yield the losses among some cases that no approval covers."""
        references: dict[int, float] = {}
        for row in sorted(self._may_have_broken(cases)):
            if isnan(self._series.old[row]) or isnan(self._series.new[row]):
                continue
            reference = self._broken_reference(row)
            if reference is not None and not self._accepted.covers_value(self._series, row, self._sign):
                references[row] = reference
        states = {row: self._state(row, reference) for row, reference in references.items()}
        conditions = self._conditions(list(states.values())) if states else noise.Conditions()
        for row, state in states.items():
            if state.record is not None:
                status = noise.status_of(state.record, state.after, conditions, critical=state.critical)
                state = state._replace(status=status)
            yield ScoreLoss(self._references, self._sign, row, references[row], state)
