"""Scores, cost, latency and errors: each version's figures for the trends, and each case's for the comparison."""

import sys
from array import array
from base64 import b64encode
from collections.abc import Sequence
from math import isnan, nan
from typing import Any, NamedTuple

from evalstore.config import Suite
from evalstore.gate.levels import level_of, levels, shown_metrics
from evalstore.gate.measures import ERRORS, Metric
from evalstore.gate.scopes import scopes_by, whole_suite
from evalstore.history.steps import past_at
from evalstore.history.timeline import Point
from evalstore.model.history import History
from evalstore.model.snapshot import Snapshot, take_numbers
from evalstore.model.summary import error_fraction
from evalstore.model.trial import COUNTS
from evalstore.report.builders.page.grid import Grid
from evalstore.report.builders.page.pool import Pool

MOST_SCORES = 24
MOST_NUMBERS = 1_000_000
"""Of single cases, at four bytes each. The newest two versions have theirs in any case."""


class CaseValues(NamedTuple):
    """One metric at one version. A case's errors are in its history, so they have none of this."""

    column: int | None
    """The number in the pool of each row's value."""
    gap_rows: list[int]
    """The rows that have no value, but a reference from an earlier version."""
    references: str
    """Those references, packed."""


def _references(grid: Grid, point: Point, metric: Metric, means: Sequence[float]) -> dict[int, float]:
    """Return what `diff` compares with, in the rows where a baseline has no value of a score."""
    if not (metric.column and metric.is_measure and isnan(sum(means))):
        return {}
    past = past_at(point).remembered
    if not any(metric.column in version.extents for version in past):
        return {}
    gaps = [row for row, value in enumerate(means) if isnan(value)]
    return grid.memory.newest_scores(past, gaps, metric.column, metric.usable)


def _error_share(history: History) -> float:
    errors, trials = error_fraction(history)
    return errors / trials if trials else nan


def _packed(values: Sequence[float]) -> str:
    floats = array("f", values)
    if sys.byteorder == "big":
        floats.byteswap()
    return b64encode(floats).decode()


def _rounded(level: float | None) -> float | None:
    return None if level is None else float(f"{level:.6g}")


def _trend(results: Snapshot, metric: Metric) -> dict[str, Any]:
    """Return the figures that `log` shows: overall, and by type."""
    scopes = [whole_suite(results.table), *scopes_by(results.table)]
    if metric is ERRORS:
        shares = list(results.histories.map(_error_share))
        found = [level_of([shares], scope, metric.stat) for scope in scopes]
    else:
        found = levels(results, metric, scopes, metric.stat)
    whole, *parts = map(_rounded, found)
    return {"value": whole, "types": [[scope.name, level] for scope, level in zip(scopes[1:], parts, strict=True)]}


def _described(metric: Metric) -> dict[str, Any]:
    kind = "score"
    if metric.is_rate:
        kind = "share"
    elif metric.spending:
        kind = "spending"
    has_fixed_decimals = metric.scale <= 10 and not metric.spending
    return {
        "name": metric.name,
        "label": metric.label,
        "stat": metric.stat,
        "better": metric.better if metric.worse else None,
        "kind": kind,
        "scale": metric.scale,
        "unit": "s" if metric.name == "latency" else "",
        "decimals": metric.decimals if has_fixed_decimals else None,
    }


class Numbers:
    def __init__(self, suite: Suite, points: Sequence[Point]) -> None:
        found = shown_metrics(suite, [point.results for point in reversed(points)])
        # The first score stands for a suite without verdicts, so it should be one whose direction is known.
        scores = [metric for metric in found if not metric.spending]
        scores.sort(key=lambda metric: not metric.worse)
        self.metrics = scores[:MOST_SCORES] + [each for each in found if each.spending]
        self.unlisted = len(found) - len(self.metrics)
        if any(point.results.summary.errors for point in points):
            self.metrics.append(ERRORS)
        # A count of turns or calls goes last, so that it does not stand for a suite whose cases all errored.
        self.metrics.sort(key=lambda metric: metric.column in COUNTS)
        self.pool: Pool[str] = Pool()
        self.left_out: set[Point] = set()
        self._room = MOST_NUMBERS

    def described(self) -> list[dict[str, Any]]:
        return [_described(metric) for metric in self.metrics]

    def trends(self, point: Point) -> list[dict[str, Any]]:
        return [_trend(point.results, metric) for metric in self.metrics]

    def _columns(self, grid: Grid, point: Point, metric: Metric) -> CaseValues:
        known = grid.known[point]
        means = take_numbers(known.means(metric.column), grid.index(known.table)) if metric.column else ()
        own = None
        if metric.column in known.extents:
            self._room -= len(grid.table)
            own = self.pool(_packed(means))
        references = _references(grid, point, metric, means)
        self._room -= 2 * len(references)
        rows = sorted(references)
        return CaseValues(own, rows, _packed([references[row] for row in rows]))

    def of_grid(self, grid: Grid) -> list[list[CaseValues] | None]:
        """Return each point's values by metric; None for a point that there is no room for."""
        found: list[list[CaseValues] | None] = []
        for point in reversed(grid.points):
            if self._room <= 0 and len(found) >= 2:
                self.left_out.add(point)
                found.append(None)
            else:
                found.append([self._columns(grid, point, metric) for metric in self.metrics])
        return found[::-1]
