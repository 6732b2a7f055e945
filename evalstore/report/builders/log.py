"""What `log` says about the versions along history."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from evalstore.gate.levels import levels, metric_data, shown_metrics
from evalstore.gate.measures import PASSED, Metric
from evalstore.gate.scopes import Scope, joined, scopes_by
from evalstore.git import WORK
from evalstore.history.graders import graders_differ
from evalstore.history.steps import COUNTED, Changes, Steps
from evalstore.history.timeline import Point, Timeline
from evalstore.model.history import History
from evalstore.model.metrics import find_name
from evalstore.model.summary import Summary, summarize
from evalstore.model.text import safe
from evalstore.report.builders.versions import by_type, has_new_grader, identity, version_line
from evalstore.report.renderers.log import GraderChange, LogReport, LogRow
from evalstore.report.renderers.trends import Trend, TrendTable
from evalstore.report.view import View

_SMALLEST_RANGE, _SMALLEST_SPENDING_RANGE = 0.1, 0.5
"""A line's height stands for at least this share of the scale, so that a wobble does not look like a cliff."""

Levels = tuple[str, Metric, Sequence[float | None]]
"""A name, and a metric's values under it, oldest first."""


def _heights(metric: Metric, values: Sequence[float | None], low: float, high: float) -> list[float | None]:
    smallest = _SMALLEST_SPENDING_RANGE * high if metric.spending else _SMALLEST_RANGE * metric.scale
    size = max(high - low, smallest) or 1
    floor = (low + high - size) / 2
    if metric.is_rate:
        floor = min(max(0.0, floor), 1 - size)
    return [None if value is None else (value - floor) / size for value in values]


def _figures(values: Sequence[float | None]) -> Sequence[float | None]:
    """Return the first, the last, the lowest and the highest."""
    known = [value for value in values if value is not None]
    if not known:
        return [None] * 4
    return known[0], values[-1], min(known), max(known)


def _trend_table(title: str, heading: str, rows: Sequence[Levels], new_graders: Sequence[int]) -> TrendTable:
    trends = []
    for name, metric, values in rows:
        known = [value for value in values if value is not None]
        if known:
            figures = map(metric.show, _figures(values[max(new_graders, default=0) :]))
            trends.append(Trend(name, _heights(metric, values, min(known), max(known)), *figures))
    lower_is_better = [name for name, metric, _ in rows if metric.worse > 0]
    return TrendTable(title, heading, trends, lower_is_better, new_graders)


class Log:
    def __init__(self, timeline: Timeline, most: int | None, view: View) -> None:
        self._timeline, self._view, self._steps = timeline, view, Steps(timeline)
        self._points = timeline.points[-most:] if most else timeline.points
        types: set[str] = set()
        for table in {point.results.table for point in self._points}:
            types.update(group.type for group in table.groups)
        self._types = [name for name in sorted(types) if view.has_type(name)]
        # The newest version has the say on a metric's direction.
        self._metrics = shown_metrics(timeline.suite, [point.results for point in reversed(self._points)])
        self.names = [metric.name for metric in self._metrics]
        self._chosen: Metric | None = None
        if view.metric:
            name = find_name(view.metric, self.names)
            if name:
                self._chosen = self._metrics[self.names.index(name)]
        self._has_rates = any(point.results.has_verdicts for point in self._points) or not self._metrics
        self._level = cache(self._level_at)

    def _scopes(self, point: Point) -> list[Scope]:
        return [scope for scope in scopes_by(point.results.table) if self._view.has_type(scope.name)]

    def _level_at(self, point: Point, metric: Metric) -> float | None:
        (level,) = levels(point.results, metric, [joined("", self._scopes(point))], metric.stat)
        return level

    def _total(self, point: Point) -> Summary:
        results = point.results
        if not self._view.types:
            return results.summary
        tally = results.table.tally(results.histories)
        selected: Counter[History] = Counter()
        for name in self._types:
            selected.update(tally.get(name, {}))
        return summarize(selected)

    def _changes(self, step: Changes | None) -> Mapping[str, int] | None:
        if step is None:
            return None
        counts = step.counts(self._types) if self._view.types else step.counts()
        return {change: counts[change] for change in COUNTED}

    def _grader_change(self, point: Point, step: Changes | None) -> GraderChange | None:
        if step is None or step.regrading.by_grader is None:
            return None
        effect = step.regrading.by_grader
        if not (has_new_grader(point) or effect.rows):
            return None

        def shown(rows: Sequence[int]) -> int:
            return sum(self._view.has_type(step.table[row].type) for row in rows)

        return GraderChange(
            now_pass=shown(effect.now_pass),
            now_fail=shown(effect.now_fail),
            rescored=shown(effect.rescored),
            not_regraded=shown(step.regrading.not_regraded),
        )

    def _version_data(self, point: Point) -> dict[str, Any]:
        scopes, step = self._scopes(point), self._steps.step(point)
        grader = self._grader_change(point, step)
        *parts, whole = metric_data(self._timeline.suite, point.results, [*scopes, joined("", scopes)])
        metrics = {scope.name: own for scope, own in zip(scopes, parts, strict=True)}
        types = []
        for name, each in by_type(point).items():
            if name in metrics:
                figures = {"cases": each.cases, "rate": each.rate, "interval": each.interval, "errors": each.errors}
                types.append({"type": name, **figures, "metrics": metrics[name]})
        return {
            **identity(self._timeline, point),
            **self._total(point)._asdict(),
            "evaluated": True,
            "full": point.results.whole,
            "stood_on": [],
            "carried": point.results.carried,
            "name": point.name,
            "committed": point.files is not None and point.commit != WORK,
            "recorded_again": point.again,
            "previous": [parent.name for parent in point.parents],
            "changes": self._changes(step),
            "new_grader": grader._asdict() if grader else None,
            "metrics": whole,
            "types": types,
        }

    def data(self) -> dict[str, Any]:
        versions = [self._version_data(point) for point in reversed(self._points)]
        return {"name": self._timeline.suite.name, "versions": versions, "notes": self._timeline.notes}

    def _metric_columns(self) -> list[Metric]:
        """A line has room for the first score beside a pass rate, and for more without one."""
        if self._chosen:
            return [self._chosen]
        scores = [metric for metric in self._metrics if not metric.spending]
        if self._has_rates:
            return scores[:1]
        spent = [metric for metric in self._metrics if metric.name in ("cost", "latency")]
        return [*scores[:3], *spent][:4]

    def _levels_by_type(self, point: Point) -> dict[str, float | None]:
        if self._chosen is None:
            return {name: summary.rate for name, summary in by_type(point).items()}
        scopes = scopes_by(point.results.table)
        found = levels(point.results, self._chosen, scopes, self._chosen.stat)
        return {scope.name: level for scope, level in zip(scopes, found, strict=True)}

    def _trends(self) -> list[TrendTable]:
        whole = [point for point in self._points if point.results.whole]
        if len(whole) < 2:
            return []
        found = [self._levels_by_type(point) for point in whole]
        new_graders = [place for place, pair in enumerate(pairwise(whole), 1) if graders_differ(*pair)]
        types: list[Levels] = []
        for name in self._types:
            types.append((name, self._chosen or PASSED, [each.get(name) for each in found]))
        if self._chosen:
            return [_trend_table(f"{safe(self._chosen.label)} by type", "type", types, new_graders)]
        metrics: list[Levels] = []
        for metric in self._metrics:
            metrics.append((metric.label, metric, [self._level(point, metric) for point in whole]))
        return [
            _trend_table("Pass rate by type", "type", types, new_graders),
            _trend_table("Metrics", "metric", metrics, new_graders),
        ]

    def report(self) -> LogReport:
        rows, columns = [], self._metric_columns()
        for point in reversed(self._points):
            metrics = {metric.label: metric.show(self._level(point, metric)) for metric in columns}
            line, step = version_line(self._timeline, point), self._steps.step(point)
            rows.append(
                LogRow(line, self._total(point), metrics, self._changes(step), self._grader_change(point, step))
            )
        return LogReport(rows, self._has_rates, self._trends(), self._timeline.notes)
