"""The report for a pull-request comment or a job summary. `room` is the length to which its lists are cut."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from evalstore.model.approval import Approval
from evalstore.model.text import listed, safe
from evalstore.report import words
from evalstore.report.document import CaseList, CaseText, Entry, MetricReport, RateRow, Section, SuiteReport
from evalstore.report.renderers.excerpt import cut, fields
from evalstore.report.renderers.markup import code, fenced, grid, more, prose
from evalstore.report.view import View

COMMENT_BYTES, SUMMARY_BYTES = 60_000, 1_000_000
"""GitHub takes 65,536 characters in a comment and 1 MiB in a job summary; GitLab a million in a note."""
_ROOM, _ROOM_FOR_ALL = 20, 2_000
_LONGEST_COMMAND = 4_000
_OPEN = (*words.WORSE, "removed", "not_run")
"""The sections that are not folded away."""
_LABELS = {"block": "**Blocks:**", "warn": "**Warning:**", "note": "Note:"}


def sizes(view: View, suites: int) -> Iterator[tuple[int, int]]:
    """Yield the room and the number of suites to try, ever smaller."""
    room = _ROOM_FOR_ALL if view.all else _ROOM
    while room > 1:
        yield room, suites
        room //= 2
    while suites:
        yield 1, suites
        suites //= 2


def fits(text: str, view: View) -> bool:
    limit = SUMMARY_BYTES if view.all else COMMENT_BYTES
    return len(text.encode()) <= limit


def _about(suite: SuiteReport, room: int) -> str:
    ends = []
    for name, version in suite.sides:
        ends.append(f"{code(name)} ({code(version)})" if version else code(name))
    about = f"From {ends[0]} to {ends[1]}." if len(ends) > 1 else f"At {ends[0]}."
    if suite.files:
        names = (words.changed_file(code(path), how) for path, how in suite.files.items())
        about += f" Watched files changed: {listed(names, len(suite.files), room)}."
    return about


def _approval(approval: Approval) -> str:
    what = words.approved(approval, code, 5)
    done = f"**Parked** until {approval.until}" if approval.until else "**Approved**"
    if approval.name:
        done += f" by {code(approval.name)}"
    return f"{done}: {what}. Reason: {code(approval.reason, 400)}"


def _remarks(suite: SuiteReport, room: int) -> Iterator[str]:
    yield from map(prose, suite.explanation[:room])
    for finding in suite.other_findings[:room]:
        yield f"{_LABELS[finding.level]} {prose(finding.message)}"
    yield from more(len(suite.other_findings), room, "finding")
    yield from map(_approval, suite.approvals[:room])
    yield from more(len(suite.approvals), room, "approval")
    for note in suite.notes[:room]:
        yield f"Note: {prose(note)}"
    yield from more(len(suite.notes), room, "note")


def _rate_cells(name: str, row: RateRow, view: View) -> list[str]:
    if row.critical:
        name += " (critical)"
    cases = f"{row.new.cases:,}"
    if row.old.cases != row.new.cases:
        cases = f"{row.old.cases:,} to {cases}"
    cells = [name, cases, words.rate(row.old), words.rate(row.new), words.points(row.delta), words.flips(row.changes)]
    if view.stats:
        cells.append(words.p_value(row.adjusted_p))
    return cells


def _rate_table(suite: SuiteReport, total: RateRow, view: View, room: int) -> Iterator[str]:
    head = [prose(view.by), "cases", "before (95%)", "after (95%)", "change in points", "cases changed"]
    if view.stats:
        head.append("p (Holm)")
    rows = [_rate_cells(code(row.name), row, view) for row in suite.rates[:room]]
    rows.append(_rate_cells("**all**", total, view))
    yield grid(head, rows)
    legend = more(len(suite.rates), room, "row") + words.table_remarks(total.new, total.delta)
    if suite.bootstrap:
        legend.append(f"Paired bootstrap: {words.span(suite.bootstrap, signed=True)}.")
    yield " ".join(legend)


def _metrics(metrics: MetricReport, view: View, room: int) -> Iterator[str]:
    rows, cells = [*metrics.rows, *metrics.steady], []
    for row in rows[: 2 * room]:
        name = code(row.name)
        if row.is_part:
            name = f"&emsp;{name}"
        if row.critical:
            name += " (critical)"
        cells.append([name, *words.metric_cells(row, with_p=view.stats)])
    if cells:
        yield grid(list(map(prose, metrics.head(with_p=view.stats))), cells)
    yield from more(len(rows), len(cells), "row")
    yield prose(metrics.new_sentence)
    if metrics.declaration:
        yield prose(words.DECLARE)
        yield fenced("toml", map(safe, metrics.declaration[: 2 * room]))
    if metrics.moved is not None:
        yield prose(metrics.moved_title)
        yield "\n".join(f"- {code(case.name)} ({code(case.kind)}): {case.story}" for case in metrics.moved.first)
        yield from more(metrics.moved.total, len(metrics.moved.first), "case")


def _names(cases: CaseList) -> str:
    return listed((code(case.name) for case in cases.first), cases.total, None)


def _diff_lines(text: CaseText, size: int) -> Iterator[str]:
    signs = {"before": "-", "now": "+"} if text.old != text.new else {}
    for label, lines in fields(text, size).items():
        for line in lines:
            yield f"{signs.get(label, ' ')} {line}"


def _entry(entry: Entry, view: View) -> Iterator[str]:
    case = entry.case
    kind = code(case.type)
    if case.critical:
        kind += ", critical"
    sentences = [f"- {code(case.name)} ({kind}): {prose(case.story)}."]
    if case.text.same_output:
        sentences.append(words.SAME_OUTPUT)
    if entry.alike.total:
        sentences.append(f"{entry.alike.total:,} more with the same {entry.shared}: {_names(entry.alike)}.")
    yield " ".join(sentences)
    lines = list(_diff_lines(case.text, 4_000 if view.cases else 400))
    if lines:
        yield indent(fenced("diff", lines), "  ")


def _section(section: Section, view: View) -> Iterator[str]:
    tag = "<details open>" if section.change in _OPEN else "<details>"
    yield f"{tag}<summary><b>{section.title} ({section.total:,})</b></summary>"
    lines: list[str] = []
    for entry in section.entries:
        lines += _entry(entry, view)
    yield "\n".join(lines)
    if section.rest.total:
        lead = "Also" if section.entries else "Cases"
        yield f"{lead}: {_names(section.rest)}."
    yield "</details>"


def _resolution(suite: SuiteReport) -> Iterator[str]:
    yield "**To resolve this,** on the branch:"
    lines = []
    for step in suite.steps:
        lines.append(f"# {cut(step.purpose, 600)}")
        lines.append(step.command if len(step.command) <= _LONGEST_COMMAND else "evalstore approve")
    yield fenced("sh", [*lines, "# Then stage any file that you edited, and commit", "git commit"])
    yield suite.hint


def _blocks(suite: SuiteReport, view: View, room: int) -> Iterator[str]:
    heading = suite.heading
    name = f" {code(heading.suite)}" if heading.needs_name else ""
    yield f"### evalstore{name} {heading.title}: {prose(heading.headline)}"
    yield _about(suite, room)
    yield "\n".join(f"- {remark}" for remark in _remarks(suite, room))
    if suite.total:
        yield from _rate_table(suite, suite.total, view, room)
    if suite.metrics:
        yield from _metrics(suite.metrics, view, room)
    for section in suite.sections:
        yield from _section(section, view)
    if suite.own_summary:
        yield f"{words.overview(suite.own_summary)}."
        yield prose(suite.own_means)
    if suite.steps:
        yield from _resolution(suite)


def render(suites: Sequence[SuiteReport], view: View, room: int, *, total: int) -> str:
    """`total` counts the suites that are left out too."""
    blocks: list[str] = []
    for suite in suites:
        blocks += _blocks(suite, view, room)
    blocks += more(total, len(suites), "suite")
    return "\n\n".join(block for block in blocks if block)
