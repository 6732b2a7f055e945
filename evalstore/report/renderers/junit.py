"""The report as JUnit XML. A test fails if and only if it blocks, so the file always agrees with the exit code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalstore.model.text import count
from evalstore.report.document import CaseReport, SuiteReport
from evalstore.report.renderers.excerpt import cut, fields
from evalstore.report.words import CASE_TITLES, between

MOST_CASES, MOST_WITH_TEXT = 10_000, 200
"""Over all suites, unless all is asked for. GitLab reads no report of 30 MB or more."""
_MOST_FINDINGS = 100
# What `safe` leaves that XML forbids, and the tag with which GitLab and Jenkins attach a file.
_UNFIT = re.compile(r"[\ufffe\uffff]|\[(?=\[ATTACHMENT\|)")
_COUNTED_TAGS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def _test(group: str, name: str, result: str = "", message: str = "", lines: Iterable[str] = ()) -> Element:
    test = Element("testcase", classname=cut(group, 200), name=cut(name, 500))
    if result:
        SubElement(test, result, message=cut(message, 600)).text = "\n".join(lines)
    elif message:
        SubElement(test, "system-out").text = "\n".join([cut(message, 600), *lines])
    return test


def _gate_lines(suite: SuiteReport) -> Iterator[str]:
    yield cut(between(suite.sides), 600)
    for sentence in suite.explanation:
        yield cut(sentence, 600)
    for finding in suite.findings[:_MOST_FINDINGS]:
        yield f"{finding.level}: {cut(finding.message, 600)}"
    if len(suite.findings) > _MOST_FINDINGS:
        yield f"and {count(len(suite.findings) - _MOST_FINDINGS, 'more finding')}"
    for note in suite.notes:
        yield f"note: {cut(note, 600)}"
    for approval in suite.approvals:
        yield f"approved: {cut(approval.reason, 300)}"
    for step in suite.steps:
        yield step.purpose
        yield f"    {step.command}"


def _gate_test(suite: SuiteReport) -> Element:
    """Some blocks have no case, such as missing results, and a view may hide the cases of others."""
    heading = suite.heading
    result = "failure" if heading.verdict == "block" else ""
    return _test(heading.suite, "evalstore gate", result, f"{heading.title}: {heading.headline}", _gate_lines(suite))


def _case_test(suite: str, case: CaseReport) -> Element:
    group = f"{suite}.{case.type}"
    if case.passes and not (case.change or case.finding):
        return _test(group, case.name)
    title = CASE_TITLES.get(case.change, "Unchanged")
    if case.critical:
        title += ", critical"
    if case.finding:
        title += f" ({case.finding.rule})"
    message = f"{title}: {case.story}"
    lines = []
    for field in fields(case.text, 1_000).values():
        lines += field
    if case.finding and case.finding.level == "block":
        return _test(group, case.name, "failure", message, lines)
    if case.passes and case.change != "newly_failing":
        return _test(group, case.name, "", message, lines)
    # It did not pass, so it must not show as a pass; it does not block, so it must not show as a failure.
    return _test(group, case.name, "skipped", f"Does not block. {message}", lines)


def _tests(suite: SuiteReport) -> Iterator[Element]:
    name, cases = suite.heading.suite, suite.every_case
    yield _gate_test(suite)
    for case in cases.first:
        yield _case_test(name, case)
    left_out = cases.total - len(cases.first)
    if left_out:
        message = f"Not listed: {count(left_out, 'case')}, none worse than those above. --all lists them."
        yield _test(name, "more cases", "skipped", message)


def _add_counts(element: Element) -> None:
    for attribute, tag in _COUNTED_TAGS.items():
        element.set(attribute, str(len(list(element.iter(tag)))))


def _escaped(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def render(suites: Sequence[SuiteReport]) -> str:
    root = Element("testsuites", name="evalstore")
    for suite in suites:
        element = SubElement(root, "testsuite", name=suite.heading.suite)
        element.extend(list(_tests(suite)))
        _add_counts(element)
    _add_counts(root)
    indent(root)
    text = _UNFIT.sub(_escaped, tostring(root, "unicode"))
    # In ASCII, it is the same document whatever the encoding of standard output.
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + text.encode("ascii", "xmlcharrefreplace").decode()
