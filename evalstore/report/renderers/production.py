"""Production's pass rates beside the offline ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalstore.model.summary import Summary
from evalstore.model.text import clip, count, safe
from evalstore.report import words
from evalstore.report.renderers.terminal import legend, note_lines, paint, painted, table, wrap
from evalstore.report.view import View
from evalstore.stats.estimates import Delta

FLAGS = {"worse": "worse", "better": "better", "not_covered": "not covered", "not_sampled": "no samples", "": ""}
_STYLES = {"worse": "red", "not_covered": "yellow", "not_sampled": "dim"}
_ROWS = 30


class ProductionRow(NamedTuple):
    type: str
    critical: bool
    offline: Summary
    production: Summary
    difference: Delta
    flag: str


class ProductionReport(NamedTuple):
    headline: str
    source: str
    version: str
    samples: Summary
    rows: Sequence[ProductionRow]
    explanation: str
    notes: Sequence[str]


def _cells(row: ProductionRow, view: View) -> list[str]:
    name = safe(row.type) if view.all else clip(row.type, 28)
    if row.critical:
        name += " *"
    cells = [name]
    for side in (row.offline, row.production):
        cells += [f"{side.cases:,}", words.rate(side)]
    return [*cells, words.points(row.difference), FLAGS[row.flag]]


def production_lines(report: ProductionReport, view: View) -> Iterator[str]:
    yield paint(report.headline, "bold", view.colour)
    yield f"{safe(report.source)} ({count(report.samples.cases, 'sample')}) against version {report.version[:8]}"
    yield ""
    shown = report.rows[: view.most(_ROWS)]
    grid, styles = [["type", "cases", "offline (95%)", "samples", "production (95%)", "difference", ""]], ["dim"]
    for row in shown:
        grid.append(_cells(row, view))
        styles.append(_STYLES.get(row.flag, ""))
    yield from painted(table(grid, right=[1, 3]), styles, view)
    sentences = legend(has_critical=any(row.critical for row in shown), hidden=len(report.rows) - len(shown))
    if report.samples.errors:
        sentences.append(f"{count(report.samples.errors, 'sample')} errored (neither pass nor fail).")
    yield from wrap(" ".join([*sentences, report.explanation]), view.width)
    yield from note_lines(report.notes, view)
