"""The report as GitHub Actions annotations: errors for what blocks, warnings for what warns."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

from evalstore.baseline.assessment import Report
from evalstore.config import DEFAULT
from evalstore.gate.finding import Finding, Level
from evalstore.model.text import count, typeable
from evalstore.report.document import SuiteReport, worst_first
from evalstore.report.excerpt import cut, fields
from evalstore.report.view import View
from evalstore.report.words import CHANGE_TITLES

MOST = 10
"""GitHub shows this many annotations of each level for a step, and drops the rest without a word."""
_LONGEST = 4_000
_COMMANDS: dict[Level, str] = {"block": "error", "warn": "warning"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(command: str, title: str, lines: list[str], file: str = "") -> str:
    """`lines` must be safe. Those that do not fit are left out whole: half a command is worse than none."""
    kept: list[str] = []
    for line in lines:
        if sum(map(len, kept)) + len(kept) + len(line) > _LONGEST:
            kept.append(f"({count(len(lines) - len(kept), 'more line')})")
            break
        kept.append(line)
    place = f"file={file.translate(_IN_PROPERTY)},line=1," if file else ""
    message = "\n".join(kept).translate(_IN_MESSAGE)
    return f"::{command} {place}title={cut(title, 250).translate(_IN_PROPERTY)}::{message}"


def _file(suite: SuiteReport) -> str:
    """Annotations on a changed prompt show beside it in the pull request's diff."""
    return next((path for path, how in suite.files.items() if how != "removed" and typeable(path)), "")


def _name(suite: SuiteReport) -> str:
    return "evalstore" if suite.name == DEFAULT else f"evalstore {suite.name}"


def _notes(suite: SuiteReport) -> list[str]:
    notes = [*(finding.message for finding in suite.other_findings if finding.level == "note"), *suite.notes]
    return [*(cut(line, 600) for line in suite.explanation), *(f"note: {cut(note, 600)}" for note in notes)]


def _overview(suite: SuiteReport, level: Level) -> str:
    lines = [cut(finding.message, 600) for finding in suite.other_findings if finding.level == level]
    if level == suite.verdict:
        lines = [cut(suite.headline, 600), *lines, cut(suite.between, 600), *_notes(suite)]
    for step in suite.steps if level == "block" else ():
        lines += [step.purpose, f"    {step.command}"]
    title = suite.title if level == "block" else "WARNING"
    return annotation(_COMMANDS[level], f"{_name(suite)} {title}", lines or _notes(suite), _file(suite))


def _case(suite: SuiteReport, row: int, finding: Finding) -> str:
    case = suite.detail(row)
    about = f"{cut(case.name, 200)} ({cut(case.kind, 110)}): {cut(suite.story(row), 400)}"
    title = f"{CHANGE_TITLES.get(case.state.change, finding.rule)}: {case.name}"
    return annotation(_COMMANDS[finding.level], title, [about, *chain(*fields(case, 400).values())], _file(suite))


def _level(suites: list[SuiteReport], level: Level) -> Iterator[str]:
    suites = [each for each in suites if any(finding.level == level for finding in each.findings)]
    cases = [(each, row, finding) for each in suites for row, finding in each.held.items() if finding.level == level]
    total = len(suites) + len(cases)
    shown = total if total <= MOST else MOST - 1
    yield from islice(chain((_overview(each, level) for each in suites), (_case(*each) for each in cases)), shown)
    if total > shown:
        more = f"Not shown: {total - shown:,} more of these. `evalstore check --all` lists them."
        yield annotation(_COMMANDS[level], "evalstore", [more])


def render(report: Report, view: View) -> str:
    suites = worst_first(report, view)
    lines = [line for level in _COMMANDS for line in _level(suites, level)]
    passed = [each for each in suites if each.verdict == "pass"]
    if passed:
        told = [line for each in passed for line in (f"{_name(each)}: {cut(each.headline, 600)}", *_notes(each))]
        lines.append(annotation("notice", "evalstore PASS", told))
    return "\n".join(lines)
