"""Where a case's scores fell, along a history."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import isnan
from typing import NamedTuple

from evalstore.gate.measures import Metric
from evalstore.gate.metrics.series import STEEP
from evalstore.history.blaming import Case
from evalstore.history.timeline import Point

Scores = Mapping[Point, Mapping[Metric, float]]


class Fall(NamedTuple):
    metric: Metric
    before: Point
    point: Point
    old: float
    new: float
    recovered: bool


def scores_along(points: Sequence[Point], case: Case, metrics: Sequence[Metric]) -> Scores:
    found: dict[Point, dict[Metric, float]] = {point: {} for point in points}
    for point in points:
        if (row := case.row(point.results.table)) is not None:
            values = ((each, point.results.means(each.column)[row]) for each in metrics)
            found[point] = {metric: value for metric, value in values if not isnan(value)}
    return found


def _last_measured(points: Sequence[Point], metric: Metric, scores: Scores) -> list[Point]:
    """Return the nearest point with a value, on each line of history."""
    found, waiting = [], list(points)
    for point in waiting:
        if metric in scores.get(point, ()):
            found.append(point)
        else:
            waiting += [parent for parent in point.parents if parent not in waiting]
    return found


def steepest_fall(scores: Scores, tips: Sequence[Point]) -> Fall | None:
    """Return the steep fall that explains where a case now stands or, if it has recovered, its last one."""
    falls = []
    for point, values in scores.items():
        for metric, new in values.items():
            earlier = _last_measured(point.parents, metric, scores) if metric.is_score else []
            if not earlier:
                continue
            # A merge is to blame only for what neither side had.
            before = max(earlier, key=lambda each: metric.worse * scores[each][metric])
            old = scores[before][metric]
            if metric.worse * (new - old) >= STEEP * metric.scale:
                now = (scores[tip][metric] for tip in _last_measured(tips, metric, scores))
                recovered = all(metric.worse * (value - (old + new) / 2) < 0 for value in now)
                falls.append(Fall(metric=metric, before=before, point=point, old=old, new=new, recovered=recovered))

    def weight(fall: Fall) -> tuple[bool, int, float]:
        return not fall.recovered, fall.point.ancestry, abs(fall.new - fall.old) / fall.metric.scale

    return max(falls, key=weight, default=None)
