"""The full report for a terminal, worst first."""

from collections.abc import Iterator, Sequence

from evalstore.model.approval import Approval
from evalstore.model.text import clip, count, listed, safe
from evalstore.report import words
from evalstore.report.document import (
    Advice,
    CaseList,
    CaseReport,
    Entry,
    Heading,
    MetricReport,
    MetricRow,
    RateRow,
    Section,
    SuiteReport,
)
from evalstore.report.renderers.excerpt import brief_lines, field_lines
from evalstore.report.renderers.terminal import VERDICT_STYLES, legend, paint, painted, table, wrap
from evalstore.report.view import View
lazy from evalstore.stats.bootstrap import RESAMPLES

_RATE_ROWS, _METRIC_ROWS, _STEADY_METRICS, _FILES, _APPROVALS = 8, 10, 8, 5, 5
"""What one screen has room for."""
_COLOURS = (
    dict.fromkeys(words.WORSE, "red")
    | dict.fromkeys(words.REGRADED, "yellow")
    | {"newly_passing": "green", "recovered": "green"}
)
ALSO_BLOCKS = "Also blocks:"
THEN_COMMIT = "Then stage any file that you edited, and commit: git commit"


def title_line(heading: Heading, view: View, pushed_to: str = "") -> str:
    about = []
    if pushed_to:
        about.append(f"push to {safe(pushed_to)}")
    if heading.needs_name:
        about.append(f"suite {heading.suite}")
    style = VERDICT_STYLES["warn" if heading.loud and heading.verdict == "pass" else heading.verdict]
    title = paint(heading.title, style, view.colour)
    if about:
        title += f" {', '.join(about)}"
    return f"{title}: {safe(heading.headline)}"


def _top(suite: SuiteReport, view: View, pushed_to: str) -> Iterator[str]:
    yield title_line(suite.heading, view, pushed_to)
    for sentence in suite.explanation:
        yield from wrap(safe(sentence), view.width)
    for finding in suite.other_findings:
        if finding.level == "block":
            yield f"{paint(ALSO_BLOCKS, VERDICT_STYLES['block'], view.colour)} {safe(finding.message)}"
    yield safe(words.between(suite.sides))
    if suite.files:
        names = (words.changed_file(safe(path), how) for path, how in suite.files.items())
        yield from wrap(f"Watched files changed: {listed(names, len(suite.files), view.most(_FILES))}", view.width)
    if suite.own_summary:
        yield words.overview(suite.own_summary)
        yield from wrap(suite.own_means, view.width)


def _rate_cells(row: RateRow, view: View, flips: str) -> list[str]:
    name = safe(row.name) if view.all else clip(row.name, 28)
    if row.critical:
        name += " *"
    cases = f"{row.new.cases:,}"
    if row.old.cases != row.new.cases:
        cases = f"{cases} (was {row.old.cases:,})"
    cells = [name, cases, words.rate(row.old), words.rate(row.new), words.points(row.delta), flips]
    if view.stats:
        cells.append(words.p_value(row.adjusted_p).removeprefix("p ").removeprefix("= "))
    return cells


def _rate_table(rows: Sequence[RateRow], total: RateRow, view: View) -> Iterator[str]:
    repeats_total = len(rows) == 1 and not (view.types or view.by != "type" or rows[0].critical)
    if repeats_total:
        rows = []
    shown = rows
    if len(rows) > _RATE_ROWS + 1:
        shown = rows[: view.most(_RATE_ROWS)]
    head = [safe(view.by), "cases", "before (95%)", "after (95%)", "change in points", ""]
    if view.stats:
        head.append("p (Holm)")
    grid, styles = [head], ["dim"]
    for row in shown:
        grid.append(_rate_cells(row, view, words.flips(row.changes)))
        styles.append("red" if row.changes.get("newly_failing") else "")
    grid.append(_rate_cells(total, view, ""))
    styles.append("bold")
    yield from painted(table(grid, right=[1]), styles, view)
    sentences = legend(has_critical=any(row.critical for row in shown), hidden=len(rows) - len(shown))
    sentences += words.table_remarks(total.new, total.delta)
    yield from wrap(" ".join(sentences), view.width)


def _metric_name(row: MetricRow, view: View) -> str:
    name = safe(row.name) if view.all else clip(row.name, 32)
    if row.is_part:
        name = f"  {name}"
    if row.critical:
        name += " *"
    return name


def _metric_table(metrics: MetricReport, view: View) -> Iterator[str]:
    room = 2 * _METRIC_ROWS if view.metric else _METRIC_ROWS
    shown = metrics.rows[: view.most(room)]
    grid, styles = [list(map(safe, metrics.head(with_p=view.stats)))], ["dim"]
    for row in shown:
        grid.append([_metric_name(row, view), *words.metric_cells(row, with_p=view.stats)])
        styles.append("red" if row.flagged else "")
    yield from painted(table(grid, right=[1, 2, 3]), styles, view)
    sentences = legend(has_critical=any(row.critical for row in shown), hidden=len(metrics.rows) - len(shown))
    yield from wrap(" ".join(sentences), view.width)


def _steady_sentence(metrics: MetricReport) -> str:
    means = [f"{clip(row.name, 28)} {row.old} -> {row.new}" for row in metrics.steady]
    where = f" of {safe(metrics.scope)}" if metrics.scope else ""
    return f"No clear change in {listed(means, len(means), _STEADY_METRICS)}{where}."


def _bullet(case: CaseReport, about: str, view: View) -> str:
    return f"  - {paint(safe(case.name), 'bold', view.colour)} ({safe(case.kind)}): {safe(about)}"


def _moved_cases(title: str, moved: CaseList, view: View) -> Iterator[str]:
    yield ""
    yield safe(title)
    for case in moved.first:
        yield _bullet(case, case.story, view)
        yield from brief_lines(case.text, view.width)
    if len(moved.first) < moved.total:
        yield f"  {moved.total - len(moved.first):,} more with --all."


def _metrics(metrics: MetricReport, view: View) -> Iterator[str]:
    if metrics.rows:
        yield from _metric_table(metrics, view)
    if metrics.steady:
        yield from wrap(_steady_sentence(metrics), view.width)
    yield from wrap(safe(metrics.new_sentence), view.width)
    if metrics.declaration:
        yield words.DECLARE
        for line in metrics.declaration:
            yield f"    {safe(line)}"
    if metrics.moved is not None:
        yield from _moved_cases(metrics.moved_title, metrics.moved, view)
    elif metrics.pointer:
        yield safe(metrics.pointer)


def _statistics(suite: SuiteReport) -> Iterator[str]:
    if suite.quiet is not None:
        yield f"{count(suite.delta.paired, 'pair')}, {words.p_value(suite.delta.p)}. Intervals are not adjusted."
        yield "No case has disagreed with itself lately." if suite.quiet else "Some cases disagree with themselves."
    if suite.bootstrap:
        interval = words.span(suite.bootstrap, signed=True)
        yield f"Paired bootstrap, {RESAMPLES:,} seeded resamples: 95% interval {interval} points."


def _tables(suite: SuiteReport, view: View) -> Iterator[str]:
    if suite.total:
        yield from _rate_table(suite.rates, suite.total, view)
    if suite.metrics:
        if suite.total and suite.metrics.rows:
            yield ""
        yield from _metrics(suite.metrics, view)
    yield from _statistics(suite)


def _names(cases: CaseList) -> str:
    names = []
    for case in cases.first:
        name = f"{case.old_id} -> {case.name}" if case.old_id else case.name
        names.append(clip(name, 60))
    return listed(names, cases.total, None)


def _entry(entry: Entry, view: View) -> Iterator[str]:
    case = entry.case
    yield _bullet(case, case.story, view)
    if view.cases:
        yield from wrap(safe(case.numbers), view.width, "    ")
        for label, text in case.text.by_label.items():
            yield from field_lines(label, text)
    else:
        yield from brief_lines(case.text, view.width, everything=view.all)
    if case.text.same_output:
        yield f"    {words.SAME_OUTPUT}"
    if entry.alike.total:
        alike = f"{entry.alike.total:,} more with the same {entry.shared}: {_names(entry.alike)}"
        yield from wrap(alike, view.width, "    ")


def _section(section: Section, view: View) -> Iterator[str]:
    title = f"{section.title} ({section.total:,})"
    coloured = paint(title, f"bold {_COLOURS.get(section.change, '')}", view.colour)
    if not section.entries:
        first, *more = wrap(f"{title}: {_names(section.rest)}", view.width)
        yield first.replace(title, coloured, 1)
        yield from more
        return
    yield section.title if view.cases else coloured
    for entry in section.entries:
        yield from _entry(entry, view)
    if section.rest.total:
        yield from wrap(f"- also {_names(section.rest)}", view.width, "  ")


def _changes(suite: SuiteReport, view: View) -> Iterator[str]:
    for section in suite.sections:
        yield from _section(section, view)
    if suite.regraded.total:
        names = _names(suite.regraded)
        yield from wrap(f"Same output, another verdict (look at the grader): {names}", view.width)


def approval_sentence(approval: Approval) -> str:
    what = words.approved(approval, safe, 3)
    done = f"parked until {approval.until}" if approval.until else "approved"
    if approval.name:
        done += f" by {safe(approval.name)}"
    return f'{done}: {what}: "{clip(approval.reason, 300)}"'


def _remarks(suite: SuiteReport, view: View) -> Iterator[str]:
    for finding in suite.other_findings:
        if finding.level == "note":
            yield from wrap(f"note: {safe(finding.message)}", view.width)
        elif finding.level == "warn":
            yield f"{paint('warning:', VERDICT_STYLES['warn'], view.colour)} {safe(finding.message)}"
    shown = suite.approvals[: view.most(_APPROVALS)]
    for approval in shown:
        yield from wrap(approval_sentence(approval), view.width)
    if len(shown) < len(suite.approvals):
        yield f"{len(suite.approvals) - len(shown)} more approvals with --all."
    for note in suite.notes:
        yield from wrap(f"note: {safe(note)}", view.width)


def purpose_of(step: Advice) -> str:
    return step.purpose if ":" in step.purpose else f"{step.purpose}:"


def command_line(step: Advice, view: View) -> str:
    return f"    {paint(step.command, 'bold', view.colour)}"


def _resolution(suite: SuiteReport, view: View) -> Iterator[str]:
    for step in suite.steps:
        yield from wrap(purpose_of(step), view.width)
        yield command_line(step, view)
    if suite.steps:
        yield THEN_COMMIT
        yield from wrap(suite.hint, view.width)


def render(suites: Sequence[SuiteReport], view: View, pushed_to: str) -> str:
    """`pushed_to` is the remote branch or tag, if the report is of a push."""
    blocks = []
    for suite in suites:
        blocks.append(list(_top(suite, view, pushed_to)))
        for part in (_tables, _changes, _remarks, _resolution):
            blocks.append(list(part(suite, view)))
    return "\n\n".join("\n".join(block) for block in blocks if block)
