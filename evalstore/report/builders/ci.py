"""The report for a CI system that lists cases: as annotations, or as tests."""

from collections.abc import Sequence
from itertools import chain, islice

from evalstore.report.builders.cases import describe
from evalstore.report.builders.changes import ChangedCases
from evalstore.report.builders.suite import SuiteBuilder, remark
from evalstore.report.document import CaseList, CaseReport, SuiteReport


def _case(cases: ChangedCases, row: int, *, with_text: bool) -> CaseReport:
    finding = cases.flagged.get(row)
    if finding:
        return cases.case(row, with_text=with_text)._replace(finding=remark(finding))
    if cases.comparison.states[row].change:
        return cases.case(row, with_text=with_text)
    unchanged = describe(cases.comparison, row)
    return unchanged if unchanged.passes else cases.case(row, with_text=False)


def _flagged(cases: ChangedCases, level: str, most: int) -> CaseList:
    rows = [row for row, finding in cases.flagged.items() if finding.level == level]
    return CaseList([_case(cases, row, with_text=True) for row in rows[:most]], len(rows))


def for_annotations(suites: Sequence[SuiteBuilder], most: int) -> list[SuiteReport]:
    """`most` is the number of cases of each level, over all suites."""
    reports = []
    room = {"block": most, "warn": most}
    for suite in suites:
        flagged = {}
        if suite.cases:
            for level in room:
                flagged[level] = _flagged(suite.cases, level, room[level])
                room[level] -= len(flagged[level].first)
        reports.append(suite.outline._replace(flagged=flagged))
    return reports


def _every_case(suite: SuiteBuilder, most: int, most_with_text: int) -> CaseList:
    cases = suite.cases
    if cases is None:
        return CaseList()
    ran = cases.selected(cases.comparison.states.where(lambda state: state.after.ran))
    rows = dict.fromkeys(chain(cases.flagged, *cases.by_change.values(), ran))
    if suite.view.all:
        most = most_with_text = len(rows)
    first = []
    for number, row in enumerate(islice(rows, most)):
        first.append(_case(cases, row, with_text=number < most_with_text))
    return CaseList(first, len(rows))


def for_tests(suites: Sequence[SuiteBuilder], most: int, most_with_text: int) -> list[SuiteReport]:
    """The suites share both limits evenly, unless all is asked for."""
    reports = []
    for suite in suites:
        every_case = _every_case(suite, most // len(suites), most_with_text // len(suites))
        reports.append(suite.outline._replace(every_case=every_case))
    return reports
