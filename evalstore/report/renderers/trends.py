"""A value along history, as a line of bars."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from evalstore.model.text import clip, count
from evalstore.report.renderers.terminal import paint, table
from evalstore.report.view import View

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 40


class Trend(NamedTuple):
    name: str
    heights: Sequence[float | None]
    """From 0 to 1, oldest first."""
    first: str
    last: str
    lowest: str
    highest: str


class TrendTable(NamedTuple):
    title: str
    heading: str
    trends: Sequence[Trend]
    lower_is_better: Sequence[str]
    """The names of the trends whose worst value is their highest."""


def _bars(trend: Trend, per_bar: int, *, lower_is_better: bool) -> str:
    """A bar that stands for several versions shows the worst."""
    bars = ""
    for start in range(0, len(trend.heights), per_bar):
        heights = [height for height in trend.heights[start : start + per_bar] if height is not None]
        if heights:
            worst = max(heights) if lower_is_better else min(heights)
            bars += _BARS[round(worst * (len(_BARS) - 1))]
        else:
            bars += " "
    return bars


def trend_lines(trends: TrendTable, view: View) -> Iterator[str]:
    if not trends.trends:
        return
    versions = len(trends.trends[0].heights)
    per_bar = ceil(versions / _MOST_BARS)
    title = f"{trends.title}, oldest to newest, over {count(versions, 'full version')}"
    if per_bar > 1:
        worst = "worst" if trends.lower_is_better else "lowest"
        title += f"; a bar is the {worst} of {per_bar}"
    grid = [[trends.heading, "first", "", "last", "lowest", "highest"]]
    for trend in trends.trends:
        bars = _bars(trend, per_bar, lower_is_better=trend.name in trends.lower_is_better)
        grid.append([clip(trend.name, 40), trend.first, bars, trend.last, trend.lowest, trend.highest])
    head, *lines = table(grid, right=[1, 3, 4, 5])
    yield ""
    yield title
    yield paint(head, "dim", view.colour)
    yield from lines
