"""What there is to approve, group by group."""

from __future__ import annotations

from collections.abc import Iterator
from shlex import quote
from typing import Any, NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.model.text import count, safe, typeable
from evalstore.report import worddiff
from evalstore.report.advice import REASON, approve_command, command, steps
from evalstore.report.details import SAME_OUTPUT, Detail, bare_detail
from evalstore.report.document import SuiteReport
from evalstore.report.excerpt import labelled
from evalstore.report.terminal import paint, wrap
from evalstore.report.view import View
from evalstore.report.words import CHANGE_TITLES, story

_MOST_COMMANDS = 50
_FEW_LINES = 3


class Group(NamedTuple):
    """What one key press can approve."""

    title: str
    cases: dict[str, list[int]]
    """Rows by id. An approval names an id, so the variants of a case are decided together."""
    key: str = ""
    """For a finding that is approved as a whole."""


def groups(assessment: Assessment) -> list[Group]:
    """Return the critical cases first, then what else stands out, and the ordinary failures last."""
    found, seen = [], set[str]()
    findings = [finding for finding in assessment.findings if finding.level != "note"]
    for finding in sorted(findings, key=lambda finding: finding.rule == "regression"):
        cases: dict[str, list[int]] = {}
        for row in finding.approvable_rows:
            assert assessment.comparison is not None
            if (case := assessment.comparison.table.ids[row]) not in seen:
                cases.setdefault(case, []).append(row)
        seen.update(cases)
        title = finding.message
        if finding.rule == "regression":
            title = f"{count(len(cases), 'new failure')} that an ordinary edit explains"
        elif len(cases) < len(finding.approvable_rows) and finding.rule != "unusual":
            title = f"{title} ({len(cases):,} left to review)"
        if cases or finding.key:
            found.append(Group(title, cases, finding.key))
    return found


def summary(case: Detail) -> str:
    return safe(f"{case.name} ({case.kind}): {story(case.state)}")


def other_blocks(assessment: Assessment) -> Iterator[str]:
    """Name the blocks that no case's approval lifts."""
    findings = [finding for finding in assessment.findings if finding.level == "block" and not finding.approvable_rows]
    yield from (f"# Blocked: {safe(finding.message)}." for finding in findings)
    for step in steps(assessment.with_findings(findings)):
        if not step.needs_edit:
            yield from (f"# {step.purpose}:", step.command)


def commands(assessment: Assessment, baseline: str) -> list[str]:
    """Return a script that approves each case. `baseline` is the option, if any, that chose the baseline."""
    report = SuiteReport(assessment, View())
    cases = {case: rows for group in groups(assessment) for case, rows in group.cases.items()}
    if not cases or assessment.comparison is None:
        nothing = f"# No case needs approval ({safe(report.between)}): {safe(report.headline)}."
        return list(other_blocks(assessment)) or [nothing]
    lines = [f"# {count(len(cases), 'case')} to review. On a terminal, `evalstore approve` steps through them."]
    for case, rows in list(cases.items())[:_MOST_COMMANDS]:
        lines += [f"# {summary(bare_detail(assessment.comparison, row))}" for row in rows]
        words = [baseline, REASON, "--", quote(case)] if case.startswith("-") else [quote(case), baseline, REASON]
        lines.append(command(assessment.suite, "approve", *words) if typeable(case) else "# Its id cannot be typed.")
    if len(cases) > _MOST_COMMANDS:
        lines.append(f"# Not shown: {count(len(cases) - _MOST_COMMANDS, 'case')}.")
    if len(cases) > 1 or not all(map(typeable, cases)):
        everything = [row for rows in cases.values() for row in rows]
        lines += ["# Or all of them at once:", approve_command(assessment, everything)]
    return [*lines, *other_blocks(assessment)]


def data(assessment: Assessment) -> dict[str, Any]:
    found = [{"title": each.title, "cases": list(each.cases), "key": each.key or None} for each in groups(assessment)]
    return {"groups": found, "commands": [step.command for step in steps(assessment)]}


def case_screen(case: Detail, view: View, height: int | None) -> Iterator[str]:
    """With a height, the outputs get whatever room the other texts leave."""

    def field(label: str, found: list[worddiff.Piece], most: int | None) -> list[str]:
        lines = worddiff.lines(found, view.width - 12, view.colour) if any(text for _, text in found) else []
        if most and len(lines) > most + 1:
            lines[most:] = [f"... ({count(len(lines) - most, 'more line')})"]
        return labelled(label, lines)

    texts = {"input": case.input, "expected": case.expected, "reason": case.reason}
    inputs, expected, reason = (field(label, [("", text)], height and _FEW_LINES) for label, text in texts.items())
    changes = worddiff.pieces(case.old, case.new)
    room = height and max(_FEW_LINES, height - len(inputs + expected + reason))
    output = field("output", worddiff.folded(changes, room * view.width) if room else changes, room)
    title = f"{CHANGE_TITLES.get(case.state.change, 'Case')}: {summary(case)}"
    yield from (paint(line, "bold", view.colour) for line in wrap(title, view.width))
    yield from [*inputs, *expected, *output, *reason] or ["No text is stored for this case."]
    if case.same_output:
        yield SAME_OUTPUT
