"""A value along history, as a line of bars."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from evalstore.model.text import clip, count
from evalstore.report.renderers.terminal import paint, table
from evalstore.report.view import View

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 40
_NEW_GRADER = "│"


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
    new_graders: Sequence[int]
    """The places of the versions that have another grader than the one before. Figures start at the last of them."""


def _bars(trend: Trend, per_bar: int, new_graders: Sequence[int], *, lower_is_better: bool) -> str:
    """A bar that stands for several versions shows the worst, of those that have the last one's grader."""
    bars = ""
    for start in range(0, len(trend.heights), per_bar):
        end = start + per_bar
        changes = [place for place in new_graders if start <= place < end]
        if changes:
            bars += _NEW_GRADER
        heights = [height for height in trend.heights[max(changes, default=start) : end] if height is not None]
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
    marks = min(len(trends.new_graders), _MOST_BARS // 2)
    per_bar = ceil(versions / (_MOST_BARS - marks))
    title = f"{trends.title}, oldest to newest, over {count(versions, 'full version')}"
    if per_bar > 1:
        worst = "worst" if trends.lower_is_better else "lowest"
        title += f"; a bar is the {worst} of {per_bar}"
    grid = [[trends.heading, "first", "", "last", "lowest", "highest"]]
    for trend in trends.trends:
        bars = _bars(trend, per_bar, trends.new_graders, lower_is_better=trend.name in trends.lower_is_better)
        grid.append([clip(trend.name, 40), trend.first, bars, trend.last, trend.lowest, trend.highest])
    head, *lines = table(grid, right=[1, 3, 4, 5])
    yield ""
    yield title
    yield paint(head, "dim", view.colour)
    yield from lines


def grader_legend(tables: Sequence[TrendTable], view: View) -> Iterator[str]:
    """Explain the marks in tables that are all of the same versions."""
    marked = next((each for each in tables if each.trends and each.new_graders), None)
    if marked:
        since = len(marked.trends[0].heights) - marked.new_graders[-1]
        last = f"{since:,} versions" if since > 1 else "version"
        legend = (
            f"{_NEW_GRADER} is a change of grader: its two sides do not compare. The figures are of the last {last}."
        )
        yield paint(legend, "dim", view.colour)
