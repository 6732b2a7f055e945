"""Several candidates ranked against one baseline, as text and as Markdown."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from evalstore.model.text import clip, count, safe
from evalstore.report.renderers.markup import code, grid, prose
from evalstore.report.renderers.terminal import paint, table, wrap
from evalstore.report.view import View


class RankingRow(NamedTuple):
    rank: str
    name: str
    cells: Sequence[str]


class RankingReport(NamedTuple):
    title: str
    metric: str
    counts: Sequence[str]
    """The headings of the columns that count cases."""
    other_metrics: Sequence[str]
    hidden_metrics: int
    rows: Sequence[RankingRow]
    """Best first, and then the baseline."""
    conclusions: Sequence[str]
    remarks: Sequence[str]


def _grid(report: RankingReport, shown: Callable[[str], str]) -> list[list[str]]:
    """`shown` makes the user's names fit to print."""
    head = ["", "name", shown(report.metric), "change (95%)", *report.counts, *map(shown, report.other_metrics), "gate"]
    return [head, *([row.rank, shown(row.name), *row.cells] for row in report.rows)]


def ranking_lines(report: RankingReport, view: View) -> Iterator[str]:
    yield safe(report.title)
    head, *rows = table(_grid(report, safe if view.all else partial(clip, width=40)))
    yield paint(head, "dim", view.colour)
    yield from rows
    if report.hidden_metrics:
        yield f"{count(report.hidden_metrics, 'more metric')} with --all."
    for paragraph in (report.conclusions, report.remarks):
        if paragraph:
            yield ""
        for sentence in paragraph:
            yield from wrap(safe(sentence), view.width)


def ranking_markdown(report: RankingReport) -> str:
    head, *rows = _grid(report, code)
    sentences = [f"- {prose(sentence)}" for sentence in (*report.conclusions, *report.remarks)]
    return "\n\n".join([f"### {prose(report.title)}", grid(head, rows), "\n".join(sentences)])
