"""What two graders make of the same outputs.

A case now passes or now fails if the share of its outputs that pass differs between the two graders. An output that was
graded several times counts by most of its verdicts. Scores go through the default checks of metrics, once in each
direction.
"""

from __future__ import annotations  # Or the types of the fields would load the lazy imports.

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evalstore.gate.compare import Comparison
from evalstore.model.column import Column
from evalstore.model.graded import GRADED_FIELDS, what_was_graded
from evalstore.model.history import History
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL, PASS, USAGE
lazy from evalstore.gate.measures import Metric
lazy from evalstore.gate.review import MetricReview


class ScoreShift(NamedTuple):
    """A measure that the later grader clearly scores otherwise, or no longer gives."""

    metric: Metric
    scope: str
    """The group of cases; empty for the whole suite."""
    old: float | None
    new: float | None
    needs_review: bool


class GraderEffect(NamedTuple):
    """Cases are rows of the comparison that it was found for."""

    earlier: Snapshot
    later: Snapshot
    """The same outputs, as each grader grades them."""
    now_pass: Sequence[int]
    now_fail: Sequence[int]
    rescored: Sequence[int]
    """Their verdicts are the same, but a check or half the scale of a critical score is not."""
    shifts: Sequence[ScoreShift]

    @property
    def rows(self) -> list[int]:
        return [*self.now_pass, *self.now_fail, *self.rescored]


def _direction(before: History, after: History) -> int:
    """Return 1 if more of a case's outputs pass, and -1 if fewer do."""
    if not (before.verdicts and after.verdicts):
        return 0
    old, new = before.verdicts.count(PASS) * len(after.verdicts), after.verdicts.count(PASS) * len(before.verdicts)
    return (new > old) - (new < old)


def _by_output(results: Snapshot, row: int, comparison: Comparison) -> dict[tuple[str, ...] | None, int]:
    """Return 1 for each of a case's outputs that mostly passes, -1 if it mostly fails, and 0 for a tie."""
    marks: dict[tuple[str, ...] | None, str] = defaultdict(str)
    for trial in comparison.trials_in(results, row, GRADED_FIELDS):
        if trial.outcome in (PASS, FAIL):
            marks[what_was_graded(trial)] += trial.outcome
    return {output: _direction(History(PASS + FAIL), History(own)) for output, own in marks.items()}


def _directions(earlier: Snapshot, later: Snapshot, comparison: Comparison) -> Column[int]:
    """An output that was graded several times counts by most of its verdicts, since a judge has its odd slips."""
    before, after = comparison.memory.histories(earlier), comparison.memory.histories(later)
    directions = before.zip(after, _direction)
    if not all(run.has_committed_text for run in (*earlier.runs, *later.runs)):
        return directions
    unmoved = []
    for row in directions.where(bool):
        if before[row].passes == after[row].passes:
            outputs = _by_output(earlier, row, comparison)
            if None not in outputs and outputs == _by_output(later, row, comparison):
                unmoved.append(row)
    return directions.put(unmoved, Column.full(0, len(unmoved)))


def _review(old: Snapshot, new: Snapshot, comparison: Comparison, *, with_rules: bool = False) -> MetricReview:
    """Put scores through the default checks. Nothing can be run again, and the config's rules are about outputs."""
    suite = comparison.suite._replace(command="", rules=comparison.suite.rules if with_rules else (), max_drop=None)
    return MetricReview(Comparison(old, new, suite))


def _rescored(review: MetricReview, comparison: Comparison) -> set[int]:
    own = {loss.row for loss in review.losses if loss.state.broke}
    index = comparison.memory.index_of(review.comparison.table) or range(len(comparison.table))
    return {row for row, found in enumerate(index) if found in own} if own else set()


def _shifts(review: MetricReview, *, backwards: bool) -> list[ScoreShift]:
    shifts = []
    ruled = [found for found in review.checks if found.outcome == "worse" and found.old != found.new]
    for found in (*review.moves, *ruled):
        metric = found.series.metric
        if metric.is_measure and not metric.is_rate:
            old, new = (found.new, found.old) if backwards else (found.old, found.new)
            shifts.append(ScoreShift(metric, found.scope.name, old, new, found.is_large or found.test.critical))
    for gap in () if backwards else review.gaps:
        if gap.series.metric.is_measure and (gap.critical or gap.notable):
            shifts.append(ScoreShift(gap.series.metric, "", None, None, gap.critical))
    return shifts


def grader_effect(earlier: Snapshot, later: Snapshot, comparison: Comparison, *, only_laxer: bool) -> GraderEffect:
    """`only_laxer` leaves out where the later grader is the stricter one."""
    directions = _directions(earlier, later, comparison)
    now_pass = directions.where(lambda direction: direction > 0)
    now_fail = [] if only_laxer else directions.where(lambda direction: direction < 0)
    rescored: set[int] = set()
    shifts: list[ScoreShift] = []
    if any(side.has_own_score or side.extents.keys() - {"score", *USAGE} for side in (earlier, later)):
        # The checks look for falls, so a rise is a fall from the later grader to the earlier.
        reviews = {True: _review(later, earlier, comparison, with_rules=only_laxer)}
        if not only_laxer:
            reviews[False] = _review(earlier, later, comparison)
        for backwards, review in reviews.items():
            rescored |= _rescored(review, comparison)
            shifts += _shifts(review, backwards=backwards)
    rows = sorted(row for row in rescored if not directions[row])
    return GraderEffect(earlier, later, now_pass, now_fail, rows, list(dict.fromkeys(shifts)))
