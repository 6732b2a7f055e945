"""A value along history, as a line of bars."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from evalstore.gate.measures import Metric
from evalstore.model.text import clip, count
from evalstore.report.renderers.terminal import paint, table
from evalstore.report.view import View

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 40
_SMALLEST_RANGE, _SMALLEST_SPENDING_RANGE = 0.1, 0.5
"""A line's height stands for at least this share of the scale, so that a wobble does not look like a cliff."""


class Trend(NamedTuple):
    name: str
    metric: Metric
    values: Sequence[float | None]
    """Oldest first."""


def _line(trend: Trend, low: float, high: float, per_bar: int) -> str:
    metric, worst = trend.metric, max if trend.metric.worse > 0 else min
    size = max(high - low, _SMALLEST_SPENDING_RANGE * high if metric.spending else _SMALLEST_RANGE * metric.scale) or 1
    floor = (low + high - size) / 2
    if metric.is_rate:
        floor = min(max(0.0, floor), 1 - size)
    groups = (trend.values[at : at + per_bar] for at in range(0, len(trend.values), per_bar))
    bars = (worst((value for value in group if value is not None), default=None) for group in groups)
    return "".join(" " if bar is None else _BARS[round((bar - floor) / size * (len(_BARS) - 1))] for bar in bars)


def trend_lines(title: str, heading: str, trends: Sequence[Trend], view: View) -> Iterator[str]:
    versions = max((len(trend.values) for trend in trends), default=0)
    per_bar = ceil(versions / _MOST_BARS)
    grid = [[heading, "first", "", "last", "lowest", "highest"]]
    for trend in trends:
        if known := [value for value in trend.values if value is not None]:
            first, last, low, high = map(trend.metric.show, (known[0], trend.values[-1], min(known), max(known)))
            grid.append([clip(trend.name, 40), first, _line(trend, min(known), max(known), per_bar), last, low, high])
    if len(grid) > 1:
        worst = "lowest" if all(trend.metric.worse <= 0 for trend in trends) else "worst"
        grouped = f"; a bar is the {worst} of {per_bar}" if per_bar > 1 else ""
        yield f"\n{title}, oldest to newest, over {count(versions, 'full version')}{grouped}"
        head, *lines = table(grid, [1, 3, 4, 5])
        yield from (paint(head, "dim", view.colour), *lines)
