"""The list of versions along history."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evalstore.model.summary import Summary
from evalstore.model.text import clip, count, safe
from evalstore.report import words
from evalstore.report.renderers.terminal import note_lines, paint, table
from evalstore.report.renderers.trends import TrendTable, grader_legend, trend_lines
from evalstore.report.view import View

_RATE = "pass rate (95%)"
_TO_THE_LEFT = ("commit", "date", "version", _RATE)
_FLIPS = {"newly_passing": "fixed", "newly_failing": "broke", "newly_erroring": "error", "flaky": "flaky"}
_SHORTEST_SUBJECT = 40


class VersionLine(NamedTuple):
    """What names a version in a list."""

    commit: str
    day: str
    version: str
    labels: Sequence[str]
    subject: str
    remarks: Sequence[str]


class GraderChange(NamedTuple):
    """In how many cases a new grader grades the earlier outputs otherwise, or has not graded them."""

    now_pass: int
    now_fail: int
    rescored: int
    not_regraded: int


class LogRow(NamedTuple):
    version: VersionLine
    total: Summary
    metrics: Mapping[str, str]
    """Each shown metric's level, by its label."""
    changes: Mapping[str, int] | None
    """None for a first version."""
    grader: GraderChange | None


class LogReport(NamedTuple):
    rows: Sequence[LogRow]
    """Newest first."""
    has_rates: bool
    trends: Sequence[TrendTable]
    notes: Sequence[str]


def title(version: VersionLine, width: int) -> str:
    """Return one safe line: the labels, the commit's subject and any remarks."""
    labels = "".join(f"[{safe(label)}] " for label in version.labels)
    remarks = "".join(f" ({safe(remark)})" for remark in version.remarks)
    room = max(width - len(labels) - len(remarks), _SHORTEST_SUBJECT)
    return (labels + clip(version.subject, room)).rstrip() + remarks


def _error_share(total: Summary) -> str:
    return words.percent(total.errors / total.trials) if total.errors else "-"


def _count_of(change: str, row: LogRow) -> str:
    if row.changes is None:
        return ""
    return f"{row.changes[change]:,}" if row.changes[change] else "-"


def _has(change: str, row: LogRow) -> bool:
    return bool(row.changes and row.changes[change])


def _columns(report: LogReport) -> dict[str, list[str]]:
    rows = report.rows
    columns = {
        "commit": [row.version.commit for row in rows],
        "date": [row.version.day for row in rows],
        "version": [row.version.version for row in rows],
        "cases": [f"{row.total.cases:,}" for row in rows],
    }
    if report.has_rates:
        columns[_RATE] = [words.rate(row.total) for row in rows]
    # A pass rate leaves out the errors, so it must never be shown without them.
    if any(row.total.errors for row in rows):
        columns["errors"] = [_error_share(row.total) for row in rows]
    for label in rows[0].metrics:
        columns[f" {clip(label, 18)}"] = [row.metrics[label] for row in rows]
    for change, word in _FLIPS.items():
        is_usual = report.has_rates and change in ("newly_passing", "newly_failing")
        if is_usual or any(_has(change, row) for row in rows):
            columns[word] = [_count_of(change, row) for row in rows]
    return columns


def _grader_line(change: GraderChange) -> str:
    """Return nothing for a grader that grades all the earlier outputs alike."""
    parts, clauses = [], []
    if change.now_pass:
        parts.append(count(change.now_pass, "now passes", "now pass"))
    if change.now_fail:
        parts.append(count(change.now_fail, "now fails", "now fail"))
    if change.rescored:
        parts.append(count(change.rescored, "is scored very differently", "are scored very differently"))
    if parts:
        clauses.append(f"on the same outputs, {' and '.join(parts)}")
    if change.not_regraded:
        cases = count(change.not_regraded, "case was", "cases were")
        clauses.append(f"{cases} not regraded, so a change there may be its doing")
    return f"the grader changed: {'; '.join(clauses)}" if clauses else ""


def _list(report: LogReport, view: View) -> Iterator[str]:
    columns = _columns(report)
    right = [number for number, name in enumerate(columns) if name not in _TO_THE_LEFT]
    head, *lines = table([list(columns), *zip(*columns.values(), strict=True)], right)
    yield paint(head, "dim", view.colour)
    for line, row in zip(lines, report.rows, strict=True):
        style = "red" if _has("newly_failing", row) else ""
        about = title(row.version, view.width - len(head) - 2)
        yield f"{paint(line.ljust(len(head)), style, view.colour)}  {about}"
        regrading = _grader_line(row.grader) if row.grader else ""
        if regrading:
            yield paint(f"  {regrading}", "dim", view.colour)


def log_lines(report: LogReport, view: View) -> Iterator[str]:
    if report.rows:
        yield from _list(report, view)
    else:
        yield "No version here has results. `evalstore status` says what to do next."
    for trends in report.trends:
        yield from trend_lines(trends, view)
    yield from grader_legend(report.trends, view)
    yield from note_lines(report.notes, view)
