"""The report as JUnit XML. A test fails if and only if it blocks, so the file always agrees with the exit code."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalstore.baseline.assessment import Report
from evalstore.model.text import count
from evalstore.model.trial import SCORED
from evalstore.report.document import SuiteReport, worst_first
from evalstore.report.excerpt import cut, fields
from evalstore.report.view import View
from evalstore.report.words import CHANGE_TITLES

MOST_CASES, MOST_WITH_TEXT = 10_000, 200
"""Over all suites, unless all is asked for. GitLab reads no report of 30 MB or more."""
_MOST_FINDINGS = 100
# What `safe` leaves that XML forbids, and the tag with which GitLab and Jenkins attach a file.
_UNFIT = re.compile(r"[\ufffe\uffff]|\[(?=\[ATTACHMENT\|)")


def _test(group: str, name: str, result: str = "", message: str = "", lines: Iterable[str] = ()) -> Element:
    test = Element("testcase", classname=cut(group, 200), name=cut(name, 500))
    if result:
        SubElement(test, result, message=cut(message, 600)).text = "\n".join(lines)
    elif message:
        SubElement(test, "system-out").text = "\n".join([cut(message, 600), *lines])
    return test


def _gate_test(suite: SuiteReport) -> Element:
    """Some blocks have no case, such as missing results, and a view may hide the cases of others."""
    lines = [cut(line, 600) for line in (suite.between, *suite.explanation)]
    lines += [f"{finding.level}: {cut(finding.message, 600)}" for finding in suite.findings[:_MOST_FINDINGS]]
    if len(suite.findings) > _MOST_FINDINGS:
        lines.append(f"and {count(len(suite.findings) - _MOST_FINDINGS, 'more finding')}")
    lines += [f"note: {cut(note, 600)}" for note in suite.notes]
    lines += [f"approved: {cut(approval.reason, 300)}" for approval in suite.approvals]
    for step in suite.steps:
        lines += [step.purpose, f"    {step.command}"]
    result = "failure" if suite.verdict == "block" else ""
    return _test(suite.name, "evalstore gate", result, f"{suite.title}: {suite.headline}", lines)


def _case_test(suite: SuiteReport, row: int, *, with_text: bool) -> Element:
    case, finding = suite.bare(row), suite.held.get(row)
    state, is_news = case.state, bool(finding or case.state.change)
    if with_text and is_news:
        case = suite.detail(row)
    title = CHANGE_TITLES.get(state.change, "Unchanged")
    if state.critical:
        title += ", critical"
    if finding:
        title += f" ({finding.rule})"
    message = f"{title}: {suite.story(row)}"
    if finding and finding.level == "block":
        result = "failure"
    elif (state.after.passes or SCORED in state.after.marks) and state.change != "newly_failing":
        result, message = "", message if is_news else ""
    else:
        # It did not pass, so it must not show as a pass; it does not block, so it must not show as a failure.
        result, message = "skipped", f"Does not block. {message}"
    return _test(f"{suite.name}.{case.case.type}", case.name, result, message, chain(*fields(case, 1_000).values()))


def _case_tests(suite: SuiteReport, suites: int) -> Iterator[Element]:
    comparison, view = suite.comparison, suite.view
    if comparison is None:
        return
    rest = comparison.states.where(lambda state: state.after.ran)
    if view.cases or view.types:
        rest = [row for row in rest if view.selects(comparison.table[row])]
    rows = dict.fromkeys(chain(suite.held, *suite.changed.values(), rest))
    most = len(rows) if view.all else MOST_CASES // suites
    for number, row in enumerate(islice(rows, most)):
        yield _case_test(suite, row, with_text=view.all or number < MOST_WITH_TEXT // suites)
    if len(rows) > most:
        message = f"Not listed: {count(len(rows) - most, 'case')}, none worse than those above. --all lists them."
        yield _test(suite.name, "more cases", "skipped", message)


def _counted(element: Element) -> Element:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    return element


def render(report: Report, view: View) -> str:
    root = Element("testsuites", name="evalstore")
    for suite in worst_first(report, view):
        element = SubElement(root, "testsuite", name=suite.name)
        element.extend([_gate_test(suite), *_case_tests(suite, len(report.suites))])
        _counted(element)
    indent(_counted(root))
    text = _UNFIT.sub(lambda match: f"\\u{ord(match[0]):04x}", tostring(root, "unicode"))
    # In ASCII, it is the same document whatever the encoding of standard output.
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + text.encode("ascii", "xmlcharrefreplace").decode()
