"""Where a case's scores fell, along a history."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from typing import NamedTuple

from evalstore.gate.measures import HALF, Metric
from evalstore.gate.review import MetricReview
from evalstore.gate.series import STEEP
from evalstore.history.blaming import TrackedCase
from evalstore.history.graders import graders_differ
from evalstore.history.steps import Steps
from evalstore.history.timeline import Point

Scores = Mapping[Point, Mapping[Metric, float]]


class Fall(NamedTuple):
    metric: Metric
    before: Point
    """Where the case had its reference."""
    point: Point
    old: float
    new: float
    recovered: bool
    is_break: bool
    """The gate takes it for a break: a check failed or a critical case lost half the scale, beyond its noise."""


def scores_along(points: Sequence[Point], case: TrackedCase, metrics: Sequence[Metric]) -> Scores:
    """Return the case's scores at each point, oldest first."""
    found: dict[Point, dict[Metric, float]] = {point: {} for point in points}
    for point in points:
        row = case.row(point.results.table)
        if row is not None:
            values = ((metric, point.results.means(metric.column)[row]) for metric in metrics)
            found[point] = {metric: value for metric, value in values if not isnan(value)}
    return found


def _may_have_fallen(scores: Scores, metric: Metric) -> Iterator[Point]:
    """Yield, oldest first, the points that are worth a comparison. A merge is to blame only for what no side had."""
    best = None
    for point, values in scores.items():
        if metric not in values:
            continue
        badness = metric.worse * values[metric]
        before = [metric.worse * scores[parent][metric] for parent in point.parents if metric in scores[parent]]
        if best is not None and point.parents:
            loss = badness - max(before, default=best)
            # A more generous grader can hide an edit's loss.
            may_be_hidden = any(graders_differ(parent, point) for parent in point.parents)
            if may_be_hidden or loss >= STEEP * metric.scale or (loss > 0 and badness - best >= HALF * metric.scale):
                yield point
        best = badness if best is None else min(best, badness)


def _has_recovered(scores: Scores, fell: Point, tips: Sequence[Point], metric: Metric, halfway: float) -> bool:
    """Whether the score has been back in the better half of a fall, at any point between that and the tips."""
    for point, values in scores.items():
        if metric not in values or metric.worse * (values[metric] - halfway) >= 0:
            continue
        if point.descends_from(fell) and any(tip.descends_from(point) for tip in tips):
            return True
    return False


def _fall_at(
    point: Point, metric: Metric, scores: Scores, steps: Steps, case: TrackedCase, tips: Sequence[Point]
) -> Fall | None:
    """Ask the gate what the case was held to at a point."""
    review = MetricReview(steps.comparison(point))
    row = case.row(review.comparison.table)
    if row is None or metric.name not in review.metrics.references:
        return None
    series = review.metrics.gated(metric.name)
    old, new, is_break = series.old[row], series.new[row], False
    for loss in review.losses:
        if (loss.metric.name, loss.row) == (metric.name, row):
            if not loss.state.broke:
                return None  # Noise explains it.
            old, is_break = loss.reference, True
    if not is_break and not metric.worse * (new - old) >= STEEP * metric.scale:
        return None
    earlier = (each for each in reversed(list(scores)) if each is not point and point.descends_from(each))
    before = next((each for each in earlier if scores[each].get(metric) == old), point.parents[0])
    recovered = _has_recovered(scores, point, tips, metric, (old + new) / 2)
    return Fall(metric=metric, before=before, point=point, old=old, new=new, recovered=recovered, is_break=is_break)


def steepest_fall(scores: Scores, steps: Steps, case: TrackedCase, tips: Sequence[Point]) -> Fall | None:
    """Return the steep fall that explains where a case now stands or, if it has recovered, its last one."""
    falls = []
    for metric in {metric: None for values in scores.values() for metric in values if metric.is_score}:
        for point in reversed(list(_may_have_fallen(scores, metric))):
            fall = _fall_at(point, metric, scores, steps, case, tips)
            if fall:
                falls.append(fall)
                if fall.recovered:
                    break

    def weight(fall: Fall) -> tuple[bool, bool, int, float]:
        """A case is broken by the first break that it has not recovered from. Of other falls, the last counts."""
        still_broken = fall.is_break and not fall.recovered
        order = -fall.point.ancestry if still_broken else fall.point.ancestry
        return not fall.recovered, still_broken, order, abs(fall.new - fall.old) / fall.metric.scale

    return max(falls, key=weight, default=None)
