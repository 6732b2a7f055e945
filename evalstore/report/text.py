"""The report for a terminal: one screen, worst first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from evalstore.baseline.assessment import Report
from evalstore.baseline.remote import short
from evalstore.gate.compare import Comparison
from evalstore.gate.slices import Slice
from evalstore.model.text import clip, count, listed, safe, safe_lines
from evalstore.report import metrics, words
from evalstore.report.details import SAME_OUTPUT, Entry
from evalstore.report.document import SuiteReport, worst_first
from evalstore.report.excerpt import labelled
from evalstore.report.terminal import VERDICT_STYLES, paint, table, wrap
from evalstore.report.view import View
from evalstore.report.words import CHANGE_TITLES

_DETAILS, _NAMES, _SLICES, _FILES = 3, 12, 8, 5
"""What one screen has room for."""
_WITH_TEXT = ("newly_failing", "newly_erroring")
_WITHOUT_TEXT = ("added", "removed", "not_run", "renamed")
_STYLES = {"newly_failing": "red", "newly_erroring": "red", "newly_passing": "green", "recovered": "green"}
_LABELS = {"block": "block:", "warn": "warning:"}


def _cells(row: Slice, view: View, flips: str) -> list[str]:
    name = safe(row.name) if view.all else clip(row.name, 28)
    cases = f"{row.new.cases:,}" if row.old.cases == row.new.cases else f"{row.old.cases:,}>{row.new.cases:,}"
    rates = [words.rate(row.old), words.rate(row.new), words.points(row.delta)]
    test = [words.p_value(row.adjusted_p).removeprefix("p ").removeprefix("= ")] if view.stats else []
    return [f"{name} *" if row.critical else name, cases, *rates, flips, *test]


def _table(suite: SuiteReport) -> Iterator[str]:
    view = suite.view
    if not suite.has_rates:
        return
    rows = suite.rows_by(view.by)
    if len(rows) == 1 and not (view.types or view.by != "type" or rows[0].critical):
        rows = []
    shown = rows if view.all or len(rows) <= _SLICES + 1 else rows[:_SLICES]
    head = [safe(view.by), "cases", "before (95%)", "after (95%)", "change in points", ""]
    if view.stats:
        head.append("p (Holm)")
    grid = [head, *(_cells(row, view, words.flips(row.changes)) for row in shown), _cells(suite.total, view, "")]
    styles = ["dim", *("red" if row.changes["newly_failing"] else "" for row in shown), "bold"]
    yield from (paint(line, style, view.colour) for line, style in zip(table(grid, [1]), styles, strict=True))
    legend = ["* critical."] if any(row.critical for row in shown) else []
    if len(shown) < len(rows):
        legend.append(f"{len(rows) - len(shown):,} more rows with --all.")
    yield from wrap(" ".join([*legend, *suite.table_remarks]), view.width)


def _statistics(suite: SuiteReport, comparison: Comparison) -> Iterator[str]:
    delta = comparison.delta
    if suite.view.stats and delta.paired:
        yield f"{count(delta.paired, 'pair')}, {words.p_value(delta.p)}. Intervals are not adjusted."
        yield (
            "No case has disagreed with itself lately." if comparison.quiet else "Some cases disagree with themselves."
        )
    if suite.bootstrap:
        from evalstore.stats.bootstrap import RESAMPLES

        interval = words.span(suite.bootstrap, signed=True)
        yield f"Paired bootstrap, {RESAMPLES:,} seeded resamples: 95% interval {interval} points."


def field_lines(label: str, text: str) -> list[str]:
    return [f"    {line}" for line in labelled(label, safe_lines(text) if text else [])]


def _names(suite: SuiteReport, rows: Sequence[int]) -> str:
    cases = map(suite.bare, rows)
    names = (clip(f"{case.old_id} -> {case.name}" if case.old_id else case.name, 60) for case in cases)
    return listed(names, len(rows), None if suite.view.all else _NAMES)


def _entry(suite: SuiteReport, entry: Entry) -> Iterator[str]:
    view, case = suite.view, suite.bare(entry.row)
    yield f"  - {paint(safe(case.name), 'bold', view.colour)} ({safe(case.kind)}): {safe(suite.story(entry.row))}"
    if view.cases:
        case = suite.detail(entry.row)
        yield from metrics.case_lines(suite, entry.row)
        yield from (line for label, text in case.texts.items() for line in field_lines(label, text))
    elif case.state.change not in _WITHOUT_TEXT:
        case = suite.detail(entry.row)
        yield from case.brief_lines(view.width, everything=view.all)
    if case.same_output:
        yield f"    {SAME_OUTPUT}"
    if entry.alike:
        alike = f"{len(entry.alike):,} more with the same {entry.shared}: {_names(suite, entry.alike)}"
        yield from wrap(alike, view.width, "    ")


def _changes(suite: SuiteReport, comparison: Comparison) -> Iterator[str]:
    view = suite.view
    if view.cases:
        for row in comparison.table.rows_of(view.cases):
            state = comparison.states[row]
            yield CHANGE_TITLES.get(state.change, "Scored" if words.tally(state.after) == "scored" else "Unchanged")
            yield from _entry(suite, Entry(row))
        return
    room = _DETAILS if len(comparison.by_type) <= _SLICES // 2 else _DETAILS - 1
    for change, rows in suite.changed.items():
        title, style = f"{CHANGE_TITLES[change]} ({len(rows):,})", f"bold {_STYLES.get(change, '')}"
        if view.all:
            shown = list(map(Entry, rows))
        else:
            shown = suite.entries(rows)[:room] if change in _WITH_TEXT and room else []
            room -= len(shown)
        told = {row for entry in shown for row in (entry.row, *entry.alike)}
        rest = [row for row in rows if row not in told]
        if shown:
            yield paint(title, style, view.colour)
            yield from (line for entry in shown for line in _entry(suite, entry))
            yield from wrap(f"- also {_names(suite, rest)}", view.width, "  ") if rest else ()
        else:
            first, *more = wrap(f"{title}: {_names(suite, rest)}", view.width)
            yield from [first.replace(title, paint(title, style, view.colour), 1), *more]
    if suite.regraded:
        names = _names(suite, suite.regraded)
        yield from wrap(f"Same output, another verdict (the grader's noise, not the model's): {names}", view.width)


def _remarks(suite: SuiteReport) -> Iterator[str]:
    view = suite.view
    for finding in suite.other_findings:
        if finding.level == "note":
            yield from wrap(f"note: {safe(finding.message)}", view.width)
        else:
            yield f"{paint(_LABELS[finding.level], VERDICT_STYLES[finding.level], view.colour)} {safe(finding.message)}"
    for approval in suite.approvals[: None if view.all else _FILES]:
        names = [*approval.cases, *approval.findings]
        what = listed(map(safe, names), len(names), 3) or f"version {safe(approval.unevaluated[:8])} without results"
        verb = f"parked until {approval.until}" if approval.until else "approved"
        by = f" by {safe(approval.name)}" if approval.name else ""
        yield from wrap(f'{verb}{by}: {what}: "{clip(approval.reason, 300)}"', view.width)
    if len(suite.approvals) > _FILES and not view.all:
        yield f"{len(suite.approvals) - _FILES} more approvals with --all."
    for note in suite.notes:
        yield from wrap(f"note: {safe(note)}", view.width)


def _resolution(suite: SuiteReport) -> Iterator[str]:
    view = suite.view
    for step in suite.steps:
        yield from wrap(step.purpose if ":" in step.purpose else f"{step.purpose}:", view.width)
        yield f"    {paint(step.command, 'bold', view.colour)}"
    if suite.steps:
        yield "Then commit what that staged: git commit"
        yield from wrap(suite.hint, view.width)


def title_line(suite: SuiteReport, ref: str = "") -> str:
    about = [f"push to {safe(short(ref))}"] if ref else []
    if suite.needs_name:
        about.append(f"suite {suite.name}")
    title = paint(suite.title, VERDICT_STYLES[suite.verdict], suite.view.colour)
    return f"{title} {', '.join(about)}".rstrip() + f": {safe(suite.headline)}"


def _top(suite: SuiteReport, ref: str) -> Iterator[str]:
    view = suite.view
    yield title_line(suite, ref)
    for sentence in suite.explanation:
        yield from wrap(safe(sentence), view.width)
    yield safe(suite.between)
    if files := suite.files:
        names = (safe(path) if how == "edited" else f"{safe(path)} ({how})" for path, how in files.items())
        yield from wrap(f"Watched files changed: {listed(names, len(files), None if view.all else _FILES)}", view.width)
    if summary := suite.own_summary:
        yield words.overview(summary)
        yield from wrap(suite.own_means, view.width)


def _blocks(suite: SuiteReport, ref: str) -> Iterator[list[str]]:
    yield list(_top(suite, ref))
    if comparison := suite.comparison:
        yield [*_table(suite), *metrics.text_lines(suite), *_statistics(suite, comparison)]
        if suite.view.cases or not suite.view.metric:
            yield list(_changes(suite, comparison))
    yield list(_remarks(suite))
    yield list(_resolution(suite))


def render(report: Report, view: View) -> str:
    blocks = [block for suite in worst_first(report, view) for block in _blocks(suite, report.ref) if block]
    return "\n\n".join("\n".join(block) for block in blocks)
