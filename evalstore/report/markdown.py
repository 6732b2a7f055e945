"""The report for a pull-request comment or a job summary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from textwrap import indent

from evalstore.baseline.assessment import Report
from evalstore.gate.slices import Slice
from evalstore.model.text import listed
from evalstore.report import metrics, words
from evalstore.report.details import SAME_OUTPUT, Entry
from evalstore.report.document import SuiteReport, worst_first
from evalstore.report.excerpt import cut, fields
from evalstore.report.markup import code, fenced, grid, more, prose
from evalstore.report.view import View
from evalstore.report.words import CHANGE_TITLES

COMMENT_BYTES, SUMMARY_BYTES = 60_000, 1_000_000
"""GitHub takes 65,536 characters in a comment and 1 MiB in a job summary; GitLab a million in a note."""
_ROOM, _ROOM_FOR_ALL = 20, 2_000
_LONGEST_COMMAND = 4_000
_WORSE = ("newly_failing", "newly_erroring")
_WITH_TEXT = (*_WORSE, "flaky", "edited", "newly_passing", "recovered")
_LABELS = {"block": "**Blocks:**", "warn": "**Warning:**", "note": "Note:"}


def _cells(name: str, row: Slice, view: View) -> list[str]:
    cases = f"{row.new.cases:,}" if row.old.cases == row.new.cases else f"{row.old.cases:,} to {row.new.cases:,}"
    rates = [words.rate(row.old), words.rate(row.new), words.points(row.delta)]
    test = [words.p_value(row.adjusted_p)] if view.stats else []
    return [f"{name} (critical)" if row.critical else name, cases, *rates, words.flips(row.changes), *test]


def _table(suite: SuiteReport, room: int) -> Iterator[str]:
    view, rows = suite.view, suite.rows_by(suite.view.by)
    if not suite.has_rates:
        return
    head = [prose(view.by), "cases", "before (95%)", "after (95%)", "change in points", "cases changed"]
    if view.stats:
        head.append("p (Holm)")
    yield grid(
        head, [*(_cells(code(row.name), row, view) for row in rows[:room]), _cells("**all**", suite.total, view)]
    )
    legend = [*more(len(rows), room, "row"), *suite.table_remarks]
    if suite.bootstrap:
        legend.append(f"Paired bootstrap: {words.span(suite.bootstrap, signed=True)}.")
    yield " ".join(legend)


def _names(suite: SuiteReport, rows: Sequence[int], room: int) -> str:
    return listed((code(suite.bare(row).name) for row in rows), len(rows), 5 * room)


def _entry(suite: SuiteReport, entry: Entry, room: int) -> Iterator[str]:
    case = suite.detail(entry.row)
    kind = f"{code(case.case.type)}, critical" if case.state.critical else code(case.case.type)
    sentences = [f"- {code(case.name)} ({kind}): {prose(suite.story(entry.row))}."]
    if case.same_output:
        sentences.append(SAME_OUTPUT)
    if entry.alike:
        sentences.append(f"{len(entry.alike):,} more with the same {entry.shared}: {_names(suite, entry.alike, room)}.")
    yield " ".join(sentences)
    signs = {"before": "-", "now": "+"} if case.old != case.new else {}
    shown = fields(case, 4_000 if suite.view.cases else 400)
    if lines := [f"{signs.get(label, ' ')} {line}" for label, text in shown.items() for line in text]:
        yield indent(fenced("diff", lines), "  ")


def _changes(suite: SuiteReport, room: int) -> Iterator[str]:
    view, left = suite.view, room
    for change, rows in suite.changed.items():
        entries = suite.entries(rows) if change in _WORSE and not view.all else list(map(Entry, rows[:left]))
        shown = entries[: left if change in _WORSE or view.all else left // 4] if change in _WITH_TEXT else []
        left -= len(shown)
        opened = " open" if change in (*_WORSE, "removed", "not_run") else ""
        yield f"<details{opened}><summary><b>{CHANGE_TITLES[change]} ({len(rows):,})</b></summary>"
        yield "\n".join(line for entry in shown for line in _entry(suite, entry, room))
        told = {row for entry in shown for row in (entry.row, *entry.alike)}
        if rest := [row for row in rows if row not in told]:
            yield f"{'Also' if shown else 'Cases'}: {_names(suite, rest, room)}."
        yield "</details>"


def _remarks(suite: SuiteReport, room: int) -> Iterator[str]:
    findings, approvals, notes = suite.other_findings, suite.approvals, suite.notes
    yield from map(prose, suite.explanation[:room])
    yield from (f"{_LABELS[finding.level]} {prose(finding.message)}" for finding in findings[:room])
    yield from more(len(findings), room, "finding")
    for approval in approvals[:room]:
        names = [*approval.cases, *approval.findings]
        what = listed(map(code, names), len(names), 5) or f"version {code(approval.unevaluated[:8])} without results"
        verb = f"**Parked** until {approval.until}" if approval.until else "**Approved**"
        by = f" by {code(approval.name)}" if approval.name else ""
        yield f"{verb}{by}: {what}. Reason: {code(approval.reason, 400)}"
    yield from more(len(approvals), room, "approval")
    yield from (f"Note: {prose(note)}" for note in notes[:room])
    yield from more(len(notes), room, "note")


def _resolution(suite: SuiteReport) -> Iterator[str]:
    yield "**To resolve this,** on the branch:"
    lines = []
    for step in suite.steps:
        lines.append(f"# {cut(step.purpose, 600)}")
        lines.append(step.command if len(step.command) <= _LONGEST_COMMAND else "evalstore approve")
    yield fenced("sh", [*lines, "# Then commit what that staged", "git commit"])
    yield suite.hint


def _about(suite: SuiteReport, room: int) -> str:
    ends = [
        f"{code(side.name)} ({code(side.version[:8])})" if side.version else code(side.name) for side in suite.sides
    ]
    about = f"From {' to '.join(ends)}." if ends[1:] else f"At {ends[0]}."
    if files := suite.files:
        names = (code(path) if how == "edited" else f"{code(path)} ({how})" for path, how in files.items())
        about += f" Watched files changed: {listed(names, len(files), room)}."
    return about


def _blocks(suite: SuiteReport, room: int) -> Iterator[str]:
    name = f" {code(suite.name)}" if suite.needs_name else ""
    yield f"### evalstore{name} {suite.title}: {prose(suite.headline)}"
    yield _about(suite, room)
    yield "\n".join(f"- {remark}" for remark in _remarks(suite, room))
    if suite.comparison:
        yield from _table(suite, room)
        yield from metrics.markdown_blocks(suite, room)
        if suite.view.cases or not suite.view.metric:
            yield from _changes(suite, room)
    elif summary := suite.own_summary:
        yield f"{words.overview(summary)}."
        yield prose(suite.own_means)
    if suite.steps:
        yield from _resolution(suite)


def render(report: Report, view: View) -> str:
    """Shorten every list alike until the whole fits, so that no cut can fall inside a table or a code block."""
    limit, room = (SUMMARY_BYTES, _ROOM_FOR_ALL) if view.all else (COMMENT_BYTES, _ROOM)
    suites = worst_first(report, view)
    shown = len(suites)
    while True:
        blocks = [block for suite in suites[:shown] for block in _blocks(suite, room)]
        text = "\n\n".join(filter(None, [*blocks, *more(len(suites), shown, "suite")]))
        if len(text.encode()) <= limit or room == shown == 1:
            return text
        room, shown = (room // 2, shown) if room > 1 else (1, shown // 2)
