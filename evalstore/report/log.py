"""The list of versions along history, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from evalstore.gate.levels import levels, metric_data, shown_metrics
from evalstore.gate.measures import PASSED, Metric
from evalstore.gate.scopes import Scope, joined, scopes_by
from evalstore.git.trees import WORK
from evalstore.history.steps import COUNTED, Steps
from evalstore.history.timeline import Point, Timeline
from evalstore.model.history import History
from evalstore.model.metrics import find_name
from evalstore.model.summary import Summary, summarize
from evalstore.model.text import clip, safe
from evalstore.report import words
from evalstore.report.renderers.terminal import note_lines, paint, table
from evalstore.report.trends import Trend, trend_lines
from evalstore.report.view import View

_RATE = "pass rate (95%)"
_FLIPS = {"newly_passing": "fixed", "newly_failing": "broke", "newly_erroring": "error", "flaky": "flaky"}


@cache
def _summary(counts: frozenset[tuple[History, int]]) -> Summary:
    return summarize(dict(counts))


def by_type(point: Point) -> dict[str, Summary]:
    tally = point.results.table.tally(point.results.histories)
    return {name: _summary(frozenset(tally[name].items())) for name in sorted(tally)}


def remarks(point: Point) -> list[str]:
    """Say what sets a point apart from a plain new version with full results."""
    results = point.results
    subsets = ", ".join(sorted({run.header.subset for run in results.runs} - {""}))
    found = {
        "never committed here": point.files is None,
        "recorded again": point.again,
        "back to an earlier version": point.recurs and not point.again,
        "joins branches": len(point.parents) > 1,
        f"subset {subsets}" if subsets else "partial": not results.whole,
    }
    return [remark for remark, applies in found.items() if applies]


def identity(timeline: Timeline, point: Point) -> dict[str, Any]:
    commit = timeline.commits.get(point.commit)
    return {
        "commit": None if point.commit == WORK else point.commit,
        **{key: getattr(commit, key, None) for key in ("date", "author", "subject")},
        "version": point.version,
        "labels": point.labels,
    }


def title(timeline: Timeline, point: Point, width: int) -> str:
    """Return one safe line: the labels, the commit's subject and any remarks."""
    commit = timeline.commits.get(point.commit)
    labels = "".join(f"[{safe(label)}] " for label in point.labels)
    notes = "".join(f" ({safe(remark)})" for remark in remarks(point))
    subject = "" if point.files is None else commit.subject if commit else "Not committed yet"
    return (labels + clip(subject, max(width - len(labels + notes), 40))).rstrip() + notes


def day(timeline: Timeline, commit: str) -> str:
    return timeline.commits[commit].date[:10] if commit in timeline.commits else ""


class Log:
    def __init__(self, timeline: Timeline, most: int | None, view: View) -> None:
        self._timeline, self._view, self._steps = timeline, view, Steps(timeline)
        self._points = timeline.points[-most:] if most else timeline.points
        tables = dict.fromkeys(point.results.table for point in self._points)
        names = sorted({group.type for each in tables for group in each.groups})
        self._types = [name for name in names if view.has_type(name)]
        # The newest version has the say on a metric's direction.
        self.metrics = shown_metrics(timeline.suite, [point.results for point in self._points[::-1]])
        self._chosen = [
            each for each in self.metrics if view.metric and each.name == find_name(view.metric, self.names)
        ]
        self._has_verdicts = any(point.results.has_verdicts for point in self._points) or not self.metrics
        self._level = cache(self._level_at)

    @property
    def names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    def _scope(self, point: Point) -> Scope:
        table = point.results.table
        return joined("", (scope for scope in scopes_by(table) if self._view.has_type(scope.name)))

    def _level_at(self, point: Point, metric: Metric) -> float | None:
        return levels(point.results, metric, [self._scope(point)], metric.stat)[0]

    def _total(self, point: Point) -> Summary:
        results = point.results
        if not self._view.types:
            return results.summary
        tally = results.table.tally(results.histories)
        return summarize(sum((tally.get(name, Counter()) for name in self._types), Counter()))

    def _changes(self, point: Point) -> Mapping[str, int] | None:
        step = self._steps.step(point)
        counts = step.counts(self._types if self._view.types else None) if step else None
        return None if counts is None else {change: counts[change] for change in COUNTED}

    def _version(self, point: Point) -> dict[str, Any]:
        scopes = [scope for scope in scopes_by(point.results.table) if self._view.has_type(scope.name)]
        *parts, whole = metric_data(self._timeline.suite, point.results, [*scopes, joined("", scopes)])
        metrics = {scope.name: own for scope, own in zip(scopes, parts, strict=True)}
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
            "changes": self._changes(point),
            "metrics": whole,
            "types": [
                {
                    "type": name,
                    "cases": each.cases,
                    "rate": each.rate,
                    "interval": each.interval,
                    "errors": each.errors,
                    "metrics": metrics[name],
                }
                for name, each in by_type(point).items()
                if name in metrics
            ],
        }

    def data(self) -> dict[str, Any]:
        versions = [self._version(point) for point in self._points[::-1]]
        return {"name": self._timeline.suite.name, "versions": versions, "notes": self._timeline.notes}

    def _metric_columns(self) -> list[Metric]:
        """A line has room for the first score beside a pass rate, and for more without one."""
        scores = [metric for metric in self.metrics if not metric.spending]
        spent = [metric for metric in self.metrics if metric.name in ("cost", "latency")]
        return self._chosen or (scores[:1] if self._has_verdicts else [*scores[:3], *spent][:4])

    def _columns(self, points: Sequence[Point], changes: Sequence[Mapping[str, int] | None]) -> dict[str, list[str]]:
        totals = list(map(self._total, points))
        columns = {
            "commit": [point.commit[:7] for point in points],
            "date": [day(self._timeline, point.commit) for point in points],
            "version": [point.version[:8] for point in points],
            "cases": [f"{total.cases:,}" for total in totals],
        }
        if self._has_verdicts:
            columns[_RATE] = list(map(words.rate, totals))
        # A pass rate leaves out the errors, so it must never be shown without them.
        if any(total.errors for total in totals):
            columns["errors"] = [words.percent(each.errors / each.trials) if each.errors else "-" for each in totals]
        for metric in self._metric_columns():
            columns[f" {clip(metric.label, 18)}"] = [metric.show(self._level(point, metric)) for point in points]
        for change, word in _FLIPS.items():
            is_usual = self._has_verdicts and change in ("newly_passing", "newly_failing")
            if is_usual or any(counts and counts[change] for counts in changes):
                columns[word] = [
                    "" if each is None else f"{each[change]:,}" if each[change] else "-" for each in changes
                ]
        return columns

    def _list(self) -> Iterator[str]:
        points = self._points[::-1]
        changes = [self._changes(point) for point in points]
        columns = self._columns(points, changes)
        right = [number for number, name in enumerate(columns) if number > 2 and name != _RATE]
        head, *lines = table([list(columns), *zip(*columns.values(), strict=True)], right)
        yield paint(head, "dim", self._view.colour)
        for line, point, counts in zip(lines, points, changes, strict=True):
            style = "red" if counts and counts["newly_failing"] else ""
            about = title(self._timeline, point, self._view.width - len(head) - 2)
            yield f"{paint(line.ljust(len(head)), style, self._view.colour)}  {about}"

    def _by_type(self, points: Sequence[Point]) -> Iterator[Trend]:
        if self._chosen:
            metric, found = self._chosen[0], []
            for point in points:
                scopes = scopes_by(point.results.table)
                names = (scope.name for scope in scopes)
                found.append(dict(zip(names, levels(point.results, metric, scopes, metric.stat), strict=True)))
        else:
            metric = PASSED
            found = [{name: summary.rate for name, summary in by_type(point).items()} for point in points]
        return (Trend(name, metric, [each.get(name) for each in found]) for name in self._types)

    def _trends(self) -> Iterator[str]:
        whole = [point for point in self._points if point.results.whole]
        if len(whole) < 2:
            return
        subject = safe(self._chosen[0].label) if self._chosen else "Pass rate"
        yield from trend_lines(f"{subject} by type", "type", list(self._by_type(whole)), self._view)
        if not self._chosen:
            trends = [Trend(each.label, each, [self._level(point, each) for point in whole]) for each in self.metrics]
            yield from trend_lines("Metrics", "metric", trends, self._view)

    def lines(self) -> Iterator[str]:
        if self._points:
            yield from self._list()
            yield from self._trends()
        else:
            yield "No version here has results. `evalstore status` says what to do next."
        yield from note_lines(self._timeline.notes, self._view)
