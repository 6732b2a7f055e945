"""Scores, latency, tokens, cost and errors in the report of a comparison."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from evalstore.model.text import clip, listed, safe
from evalstore.report.markup import code, fenced, grid, more, prose
from evalstore.report.terminal import paint, table, wrap
from evalstore.report.words import p_value

if TYPE_CHECKING:
    from evalstore.report.document import SuiteReport
    from evalstore.report.metric_report import MetricReport, MetricRow

_ROWS, _STEADY, _CASES = 10, 8, 10
"""What one screen has room for."""
_HEAD = ["cases", "before", "after", "change (95%)", ""]


def _cells(row: MetricRow, report: MetricReport) -> list[str]:
    return [*row.cells, p_value(row.p)] if report.view.stats else row.cells


def _head(report: MetricReport) -> list[str]:
    return [report.heading, *_HEAD, ""] if report.view.stats else [report.heading, *_HEAD]


def _table(report: MetricReport, rows: list[MetricRow]) -> Iterator[str]:
    view = report.view
    shown = rows if view.all else rows[: 2 * _ROWS if view.metric else _ROWS]
    cells = [list(map(safe, _head(report)))]
    for row in shown:
        name = safe(row.name) if view.all else clip(row.name, 32)
        if row.is_part:
            name = f"  {name} *" if row.critical else f"  {name}"
        cells.append([name, *_cells(row, report)])
    styles = ["dim", *("red" if row.flagged else "" for row in shown)]
    yield from (paint(line, style, view.colour) for line, style in zip(table(cells, [1, 2, 3]), styles, strict=True))
    legend = ["* critical."] if any(row.critical for row in shown) else []
    if len(shown) < len(rows):
        legend.append(f"{len(rows) - len(shown):,} more rows with --all.")
    yield from wrap(" ".join(legend), view.width)


def _worst_cases(report: MetricReport) -> Iterator[str]:
    view, worst = report.view, report.worst_cases(None if report.view.all else _CASES)
    yield ""
    yield safe(report.worst_title)
    for case, change in worst:
        yield f"  - {paint(safe(case.name), 'bold', view.colour)} ({safe(case.kind)}): {change}"
        yield from case.brief_lines(view.width)
    if len(worst) < len(report.moved_rows):
        yield f"  {len(report.moved_rows) - len(worst):,} more with --all."


def text_lines(suite: SuiteReport) -> Iterator[str]:
    if (report := suite.metrics) is None:
        return
    view = suite.view
    rows, steady = report.table()
    if rows:
        if suite.has_rates:
            yield ""
        yield from _table(report, rows)
    if steady:
        where = f" of {safe(report.scope.name)}" if report.scope.name else ""
        means = (f"{clip(row.name, 28)} {row.cells[1]} -> {row.cells[2]}" for row in steady)
        yield from wrap(f"No clear change in {listed(means, len(steady), _STEADY)}{where}.", view.width)
    yield from wrap(safe(report.new_sentence), view.width)
    if lines := report.declaration:
        yield from (lines[0], *(f"    {safe(line)}" for line in lines[1:]))
    if report.chosen:
        yield from _worst_cases(report)
    elif report.pointer:
        yield safe(report.pointer)


def markdown_blocks(suite: SuiteReport, room: int) -> Iterator[str]:
    if (report := suite.metrics) is None:
        return
    moved, steady = report.table()
    rows, cells = [*moved, *steady], []
    for row in rows[: 2 * room]:
        name = f"&emsp;{code(row.name)}" if row.is_part else code(row.name)
        cells.append([f"{name} (critical)" if row.critical else name, *_cells(row, report)])
    if cells:
        yield grid(list(map(prose, _head(report))), cells)
    yield from more(len(rows), len(cells), "row")
    yield prose(report.new_sentence)
    if lines := report.declaration:
        yield from (prose(lines[0]), fenced("toml", [safe(line) for line in lines[1 : 2 * room + 1]]))
    if report.chosen:
        worst = report.worst_cases(room)
        yield prose(report.worst_title)
        yield "\n".join(f"- {code(case.name)} ({code(case.kind)}): {change}" for case, change in worst)
        yield from more(len(report.moved_rows), len(worst), "case")


def data(suite: SuiteReport) -> dict[str, Any]:
    if suite.metrics is None:
        return {"measures": [], "rules": []}
    from evalstore.report import metric_data

    return metric_data.data(suite.metrics)


def case_lines(suite: SuiteReport, row: int) -> Iterator[str]:
    """Yield one case's numbers on both sides."""
    if suite.metrics:
        yield from wrap(safe(suite.metrics.case_sentence(row)), suite.view.width, "    ")
