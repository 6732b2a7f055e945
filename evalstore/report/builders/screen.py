"""The report for a person to read, in a terminal or a comment: its tables, and as many cases as there is room for."""

from collections.abc import Sequence

from evalstore.report import words
from evalstore.report.builders import advice
from evalstore.report.builders.changes import ChangedCases, Fold, unfolded
from evalstore.report.builders.suite import SuiteBuilder, means
from evalstore.report.document import Entry, RateRow, Section, SuiteReport
from evalstore.report.view import View
from evalstore.report.words import ADDED_BROKE, CASE_TITLES, SCORE_BROKE, UNSTEADY_BROKE, WORSE

_ENTRIES, _NAMES, _MOVED_CASES = 3, 12, 10
"""What one screen has room for."""
_FEW_TYPES = 4
"""A table of more types than this takes the room of one entry."""
_WITHOUT_TEXT = ("added", "removed", "not_run", "renamed")


def _with_own_results(suite: SuiteBuilder) -> SuiteReport:
    """Describe the candidate by itself, since it was compared with nothing."""
    new = suite.assessment.new
    if new.results is None or not new.evaluated:
        return suite.outline
    own_means = means(suite.assessment.suite, new.results)
    return suite.outline._replace(own_summary=new.results.summary, own_means=own_means)


def _with_tables(
    suite: SuiteBuilder, cases: ChangedCases, most_moved: int | None, *, by_part: bool = True
) -> SuiteReport:
    comparison, view = cases.comparison, suite.view
    report = suite.outline._replace(delta=comparison.delta, bootstrap=suite.bootstrap)
    old, new = comparison.old.summary, comparison.new.summary
    has_verdicts = old.rate is not None or new.rate is not None
    if has_verdicts and not view.metric:
        total = RateRow(
            name="all",
            critical=False,
            old=old,
            new=new,
            delta=comparison.delta,
            adjusted_p=None,
            changes=comparison.changes,
        )
        report = report._replace(rates=suite.rates(view.by) if by_part else (), total=total)
    if suite.metrics:
        report = report._replace(metrics=suite.metrics.report(most_moved))
    return report


def _section(cases: ChangedCases, change: str, shown: Sequence[Fold], most_names: int | None) -> Section:
    """Give the `shown` cases of one kind of change in full, and only name the rest."""
    entries = []
    told: set[int] = set()
    for shared, rows in shown:
        case = cases.case(rows[0], with_text=change not in _WITHOUT_TEXT, section=change)
        entries.append(Entry(case, cases.names(rows[1:], most_names), shared))
        told.update(rows)
    every_row = cases.by_section[change]
    rest = [row for row in every_row if row not in told]
    return Section(change, CASE_TITLES[change], len(every_row), entries, cases.names(rest, most_names))


def _named_sections(suite: SuiteBuilder, cases: ChangedCases) -> list[Section]:
    """Return a section for each case that was asked for, whether or not it changed."""
    sections = []
    for row in cases.comparison.table.rows_of(suite.view.cases):
        case = cases.case(row, with_text=True)
        if suite.metrics:
            case = case._replace(numbers=suite.metrics.case_sentence(row))
        title = "Unchanged"
        if case.change:
            title = CASE_TITLES[case.change]
        elif words.tally(cases.comparison.states[row].after) == "scored":
            title = "Scored"
        sections.append(Section(case.change, title, 1, [Entry(case)]))
    return sections


def _share_of(room: int, change: str, cases: ChangedCases) -> int:
    """Return the entries that a section may take. Each later section of critical breaks keeps one."""
    changes = list(cases.by_section)
    later = changes[changes.index(change) + 1 :]
    kept = sum(map(later.count, (SCORE_BROKE, ADDED_BROKE, UNSTEADY_BROKE)))
    return room - kept if room > kept else min(room, 1)


def _terminal_sections(cases: ChangedCases, view: View) -> list[Section]:
    room = _ENTRIES
    if len(cases.comparison.by_type) > _FEW_TYPES:
        room -= 1
    sections = []
    for change, rows in cases.by_section.items():
        shown: list[Fold] = []
        if view.all:
            shown = unfolded(rows)
        elif change in WORSE and room:
            shown = cases.folded(rows, change)[: _share_of(room, change, cases)]
            room -= len(shown)
        sections.append(_section(cases, change, shown, view.most(_NAMES)))
    return sections


def for_terminal(suite: SuiteBuilder) -> SuiteReport:
    cases, view = suite.cases, suite.view
    if cases is None:
        return _with_own_results(suite)
    report = _with_tables(suite, cases, view.most(_MOVED_CASES))
    if view.stats and report.delta.paired:
        report = report._replace(quiet=cases.comparison.quiet)
    if view.cases:
        return report._replace(sections=_named_sections(suite, cases))
    if view.metric:
        return report
    sections = _terminal_sections(cases, view)
    return report._replace(sections=sections, regraded=cases.names(cases.regraded(), view.most(_NAMES)))


def for_brief(suite: SuiteBuilder, *, with_worst: bool) -> SuiteReport:
    """Return the totals, the names of the cases that changed, and if asked the worst of them, whose text is read."""
    cases = suite.cases
    if cases is None:
        return _with_own_results(suite)
    return _with_tables(suite, cases, 0, by_part=False)._replace(
        sections=[_section(cases, change, [], _NAMES) for change in cases.by_section],
        worst=cases.worst() if with_worst else None,
        full_report=advice.diff_command(suite.assessment, named=suite.among_others),
    )


def _comment_sections(cases: ChangedCases, view: View, room: int) -> list[Section]:
    sections = []
    left = room
    for change, rows in cases.by_section.items():
        if change in _WITHOUT_TEXT:
            shown = []
        elif view.all:
            shown = unfolded(rows[:left])
        elif change in WORSE:
            shown = cases.folded(rows, change)[: _share_of(left, change, cases)]
        else:
            shown = unfolded(rows[: left // 4])
        left -= len(shown)
        sections.append(_section(cases, change, shown, 5 * room))
    return sections


def for_comment(suite: SuiteBuilder, room: int) -> SuiteReport:
    """`room` is the most cases to show in full. Five times as many are named."""
    cases, view = suite.cases, suite.view
    if cases is None:
        return _with_own_results(suite)
    report = _with_tables(suite, cases, room)
    if view.metric and not view.cases:
        return report
    return report._replace(sections=_comment_sections(cases, view, room))
