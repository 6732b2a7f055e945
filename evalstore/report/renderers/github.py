"""The report as GitHub Actions annotations: errors for what blocks, warnings for what warns."""

from collections.abc import Iterator, Sequence

from evalstore.config import DEFAULT
from evalstore.model.text import count, typeable
from evalstore.report.document import CaseList, CaseReport, SuiteReport
from evalstore.report.renderers.excerpt import cut, fields
from evalstore.report.words import CASE_TITLES, between

MOST = 10
"""GitHub shows this many annotations of each level for a step, and drops the rest without a word."""
_LONGEST = 4_000
_COMMANDS = {"block": "error", "warn": "warning"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(command: str, title: str, lines: list[str], file: str = "") -> str:
    """`lines` must be safe. Those that do not fit are left out whole: half a command is worse than none."""
    kept: list[str] = []
    size = 0
    for line in lines:
        if size + len(line) > _LONGEST:
            kept.append(f"({count(len(lines) - len(kept), 'more line')})")
            break
        kept.append(line)
        size += len(line) + 1
    place = f"file={file.translate(_IN_PROPERTY)},line=1," if file else ""
    message = "\n".join(kept).translate(_IN_MESSAGE)
    return f"::{command} {place}title={cut(title, 250).translate(_IN_PROPERTY)}::{message}"


def _file(suite: SuiteReport) -> str:
    """Annotations on a changed prompt show beside it in the pull request's diff."""
    for path, how in suite.files.items():
        if how != "removed" and typeable(path):
            return path
    return ""


def _name(suite: SuiteReport) -> str:
    name = suite.heading.suite
    return "evalstore" if name == DEFAULT else f"evalstore {name}"


def _messages(suite: SuiteReport, level: str) -> list[str]:
    return [finding.message for finding in suite.other_findings if finding.level == level]


def _notes(suite: SuiteReport) -> list[str]:
    lines = [cut(sentence, 600) for sentence in suite.explanation]
    for note in (*_messages(suite, "note"), *suite.notes):
        lines.append(f"note: {cut(note, 600)}")
    return lines


def _overview(suite: SuiteReport, level: str) -> str:
    heading = suite.heading
    lines = [cut(message, 600) for message in _messages(suite, level)]
    if level == heading.verdict:
        lines = [cut(heading.headline, 600), *lines, cut(between(suite.sides), 600), *_notes(suite)]
    title = "WARNING"
    if level == "block":
        title = heading.title
        for step in suite.steps:
            lines += [step.purpose, f"    {step.command}"]
    return annotation(_COMMANDS[level], f"{_name(suite)} {title}", lines or _notes(suite), _file(suite))


def _case(case: CaseReport, file: str) -> str:
    assert case.finding is not None
    lines = [f"{cut(case.name, 200)} ({cut(case.kind, 110)}): {cut(case.story, 400)}"]
    for field in fields(case.text, 400).values():
        lines += field
    title = f"{CASE_TITLES.get(case.change, case.finding.rule)}: {case.name}"
    return annotation(_COMMANDS[case.finding.level], title, lines, file)


def _level(suites: Sequence[SuiteReport], level: str) -> list[str]:
    """Return an overview of each suite with findings of this level, then their cases."""
    overviews = list(_overrides(suites)) if level == "warn" else []
    cases, total = [], len(overviews)
    for suite in suites:
        if any(finding.level == level for finding in suite.findings):
            flagged = suite.flagged.get(level, CaseList())
            overviews.append(_overview(suite, level))
            cases += [_case(case, _file(suite)) for case in flagged.first]
            total += 1 + flagged.total
    annotations = overviews + cases
    if total <= MOST:
        return annotations
    shown = MOST - 1
    more = f"Not shown: {total - shown:,} more of these. `evalstore check --all` lists them."
    return [*annotations[:shown], annotation(_COMMANDS[level], "evalstore", [more])]


def _overrides(suites: Sequence[SuiteReport]) -> Iterator[str]:
    """A suite that passes only on somebody's word has no finding, and must not go by as a mere notice."""
    for suite in suites:
        heading = suite.heading
        if heading.loud and heading.verdict == "pass":
            reasons = [f"approved: {cut(approval.reason, 300)}" for approval in suite.approvals]
            lines = [cut(heading.headline, 600), *reasons, *_notes(suite)]
            yield annotation("warning", f"{_name(suite)} {heading.title} by approval", lines, _file(suite))


def _passed(suites: Sequence[SuiteReport]) -> Iterator[str]:
    for suite in suites:
        if suite.heading.verdict == "pass" and not suite.heading.loud:
            yield f"{_name(suite)}: {cut(suite.heading.headline, 600)}"
            yield from _notes(suite)


def render(suites: Sequence[SuiteReport]) -> str:
    lines = _level(suites, "block") + _level(suites, "warn")
    passed = list(_passed(suites))
    if passed:
        lines.append(annotation("notice", "evalstore PASS", passed))
    return "\n".join(lines)
