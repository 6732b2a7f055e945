"""The report that hooks and `run` print: what matters most, in a fixed number of lines."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from evalstore.model.text import clip, count, listed, safe
from evalstore.report import words
from evalstore.report.document import Advice, CaseReport, Section, SuiteReport
from evalstore.report.renderers import text
from evalstore.report.renderers.excerpt import brief_lines
from evalstore.report.renderers.terminal import paint, rows_taken, wrap
from evalstore.report.view import View

PUSH_ROWS, COMMIT_ROWS = 22, 9
"""Of 24 and 10 lines, these leave room for what Git adds."""
_LONGEST_SENTENCE = 3
"""In lines."""


class Need(IntEnum):
    """Parts are given room in this order."""

    VERDICT = 0
    NEXT_COMMAND = 1
    WHY = 2
    WORST_CASE = 3
    OTHER_VERDICT = 4
    OTHER_COMMAND = 5
    BAD_CHANGE = 6
    CONTEXT = 7
    CHANGE = 8
    REMARK = 9
    HINT = 10


class Part(NamedTuple):
    """Lines that are shown together or not at all."""

    need: Need
    lines: Sequence[str]


class Brief(NamedTuple):
    """One suite, for one pushed ref."""

    suite: SuiteReport
    pushed_to: str = ""
    after: Sequence[str] = ()
    """Safe lines that go with the commands."""


class Layout(NamedTuple):
    rows: int = PUSH_ROWS
    cases: bool = True
    """Whether to say more of what changed than the verdict does."""
    worst_case: bool = True
    commands: bool = True


def _sentence(need: Need, sentence: str, view: View) -> Part:
    lines = wrap(sentence, view.width)
    if len(lines) > _LONGEST_SENTENCE:
        last = _LONGEST_SENTENCE - 1
        lines[last:] = [f"{lines[last][: view.width - 4]} ..."]
    return Part(need, lines)


def _name(name: str, width: int) -> str:
    """Long ids, such as pytest's, differ at their ends."""
    return safe(name) if len(name) <= width else f"...{safe(name[3 - width :])}"


def _title(brief: Brief, view: View) -> list[str]:
    """The line is not wrapped, so that programs and people find the verdict and its reason together."""
    heading = brief.suite.heading
    # Each clause is cut by itself, since those after the first count what was overridden.
    clauses = [clip(clause, 2 * view.width - 40) for clause in heading.headline.split("; ")]
    headline = clip("; ".join(clauses), 5 * view.width)
    return [text.title_line(heading._replace(headline=headline), view, brief.pushed_to)]


def _why(suite: SuiteReport, view: View) -> Iterator[Part]:
    """The first sentence and the first other finding come before the worst case; further ones only if they fit."""
    for number, sentence in enumerate(suite.explanation):
        yield _sentence(Need.BAD_CHANGE if number else Need.WHY, safe(sentence), view)
    # The pass rates have a line of their own.
    findings = [each for each in suite.other_findings if each.level != "note" and each.rule != "mean-drop"]
    for number, finding in enumerate(findings):
        label = text.ALSO_BLOCKS if finding.level == "block" else "warning:"
        need = Need.BAD_CHANGE if number and finding.rule != "policy-weakened" else Need.WHY
        yield _sentence(need, f"{label} {safe(finding.message)}", view)


def _context(suite: SuiteReport, view: View) -> Iterator[Part]:
    sentences = []
    if suite.total:
        old, new = suite.total.old, suite.total.new
        rates = f"Pass rate {words.percent(old.rate)} at {safe(suite.sides[0][0])}, {words.percent(new.rate)} now"
        sentences.append(f"{rates}, not counting that {words.errors(new)}" if new.errors else rates)
    if suite.own_summary:
        sentences += filter(None, [words.overview(suite.own_summary), suite.own_means])
    if suite.files:
        since = "" if suite.total else f" since {safe(suite.sides[0][0])}"
        names = (words.changed_file(safe(path), how) for path, how in suite.files.items())
        sentences.append(f"Changed{since}: {listed(names, len(suite.files), 2)}")
    if sentences:
        yield _sentence(Need.CONTEXT, ". ".join(sentences), view)
    if suite.metrics:
        rows = [row for row in suite.metrics.rows if not row.is_part and (row.outcome or not suite.total)]
        means = (f"{clip(row.name, 28)} {row.old} -> {row.new} ({row.outcome or 'no clear change'})" for row in rows)
        if rows:
            yield _sentence(Need.CHANGE, f"Over all cases: {listed(means, len(rows), 3)}", view)


def _section(section: Section, view: View, *, is_first: bool) -> Part:
    """Name as many cases as fit in one line."""
    cases = section.rest.first
    names = [_name(f"{case.old_id} -> {case.name}" if case.old_id else case.name, 60) for case in cases]
    start, shown = f"{section.title} ({section.total:,}): ", len(names)
    while shown > 1 and rows_taken([start + listed(names, section.total, shown)], view.width) > 1:
        shown -= 1
    need = Need.BAD_CHANGE if section.change in (*words.WORSE, "removed", "not_run") else Need.CHANGE
    return Part(Need.WHY if is_first else need, [start + listed(names, section.total, shown)])


def case_lines(case: CaseReport, view: View, label: str = "-") -> list[str]:
    about = f"{label} {_name(case.name, 80)} ({clip(case.kind, 50)}): {safe(case.story)}"
    lines = [*_sentence(Need.WORST_CASE, about, view).lines, *brief_lines(case.text, view.width)]
    return [*lines, f"    {words.SAME_OUTPUT}"] if case.text.same_output else lines


def _approvals(suite: SuiteReport, view: View) -> Iterator[Part]:
    need = Need.WHY if suite.heading.loud else Need.REMARK
    for number, approval in enumerate(suite.approvals):
        yield _sentence(Need.REMARK if number else need, text.approval_sentence(approval), view)


def _step(need: Need, step: Advice, view: View) -> Part:
    return Part(need, [*_sentence(need, text.purpose_of(step), view).lines, text.command_line(step, view)])


def _commands(brief: Brief, view: View) -> Iterator[Part]:
    suite = brief.suite
    for number, step in enumerate(suite.steps):
        need = Need.OTHER_COMMAND if step.accepts else Need.CONTEXT
        yield _step(need if number else Need.NEXT_COMMAND, step, view)
    if suite.steps:
        yield Part(Need.OTHER_COMMAND, [text.THEN_COMMIT])
    if brief.after:
        yield Part(Need.WHY, brief.after)
    if suite.steps:
        yield _sentence(Need.HINT, suite.hint, view)


def _parts(brief: Brief, view: View, layout: Layout) -> Iterator[Part]:
    suite = brief.suite
    yield Part(Need.VERDICT, _title(brief, view))
    if layout.cases:
        yield from _why(suite, view)
        yield from _context(suite, view)
        yield from (_section(section, view, is_first=not at) for at, section in enumerate(suite.sections))
        yield from _approvals(suite, view)
    for note in suite.notes:
        yield _sentence(Need.CHANGE, f"note: {safe(note)}", view)
    if suite.worst:
        yield Part(Need.WORST_CASE, ["", *case_lines(suite.worst, view, "Worst case:")])
    if layout.commands and (suite.steps or brief.after):
        yield Part(Need.OTHER_COMMAND, [""])
        yield from _commands(brief, view)
    if suite.full_report and (layout.cases or suite.steps):
        yield Part(Need.VERDICT, [f"Full report: {paint(suite.full_report, 'bold', view.colour)}"])


def _order(part: Part, place: int, *, is_title: bool) -> tuple[int, int]:
    """The worst suite is told first. The others get their verdicts, and what room that leaves."""
    if not place:
        return part.need, 0
    return (Need.OTHER_VERDICT, place) if is_title else (max(Need.CONTEXT, part.need), place)


def render(briefs: Sequence[Brief], view: View, layout: Layout) -> str:
    """`briefs` are worst first."""
    parts = [
        (_order(part, place, is_title=not number), place, number, part)
        for place, brief in enumerate(briefs)
        for number, part in enumerate(_parts(brief, view, layout))
    ]
    # A line is kept back to count the suites that there is no room for.
    left = layout.rows - (len(briefs) > 1)
    kept: dict[tuple[int, int], Part] = {}
    for _, place, number, part in sorted(parts):
        rows = rows_taken(part.lines, view.width)
        is_needed = not place and part.need <= Need.NEXT_COMMAND
        if is_needed or (rows <= left and (not number or (place, 0) in kept)):
            kept[place, number] = part
            left -= rows
    lines = [line for _, part in sorted(kept.items()) for line in part.lines]
    untold = [brief for place, brief in enumerate(briefs) if (place, 0) not in kept]
    if untold:
        blocked = sum(brief.suite.heading.verdict == "block" for brief in untold)
        lines.append(f"Not shown: {count(len(untold), 'more verdict')}, of which {blocked:,} blocking.")
    return "\n".join(lines)
