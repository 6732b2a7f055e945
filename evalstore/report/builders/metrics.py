"""What the report of a comparison says about scores, latency, tokens, cost and errors."""

from collections.abc import Collection, Sequence
from functools import cached_property
from math import isnan
from typing import NamedTuple
lazy from shlex import quote

from evalstore.gate.review import MetricReview
from evalstore.gate.scopes import Scope, joined, scopes_by
from evalstore.gate.series import Series, Values
from evalstore.model.metrics import find_name
from evalstore.model.text import listed
from evalstore.report.builders import cases
from evalstore.report.builders.advice import command
from evalstore.report.builders.metric_words import change_words, declaration, label
from evalstore.report.document import CaseList, CaseReport, MetricReport, MetricRow
from evalstore.report.view import View
from evalstore.stats.estimates import Interval
from evalstore.stats.significance import holm
lazy from evalstore.gate.measures import Metric

_WITH_TEXT = 3
_CHANCE = 0.05
_ROUNDING = 1e-9
_NOTICEABLE = 0.05
"""Time, tokens and money must move by this share to get a row of their own."""

Question = tuple[Series, Scope, str]
"""A metric, the cases to take it over, and a statistic."""


class MetricChange(NamedTuple):
    """The answer to one question."""

    series: Series
    scope: Scope
    stat: str
    values: Values
    interval: Interval | None
    p: float | None
    clear: bool
    flagged: bool
    """The gate has a finding about it."""

    @property
    def outcome(self) -> str:
        """With no known direction, a change is never better or worse."""
        metric, change = self.series.metric, self.values.change
        if not self.clear or not change:
            return ""
        if not metric.worse or metric.spending:
            return "higher" if change > 0 else "lower"
        return "worse" if metric.worse * change > 0 else "better"


def _badness(metric: Metric, change: float) -> float:
    """Return how far a change is for the worse; with no direction, how large it is."""
    return metric.worse * change if metric.worse else abs(change)


def _is_clear(question: Question, values: Values, adjusted_p: float, tests: int) -> bool:
    series, scope, stat = question
    if series.metric.spending and abs(values.change) < _NOTICEABLE * abs(values.old):
        return False
    if stat == "mean":
        return adjusted_p < _CHANCE
    if not values.change:
        return True
    sign = 1 if values.change > 0 else -1
    return series.is_clear(scope, sign, _CHANCE / 2 / tests, stat)


def _has_moved_cases(series: Series) -> bool:
    values = series.values(series.suite)
    if values is None:
        return False
    return abs(values.change) > _ROUNDING or bool(series.moved(series.suite, -1) or series.moved(series.suite, 1))


def _shown(metric: Metric, value: float) -> str:
    return "missing" if isnan(value) else metric.show(value)


class MetricBuilder:
    def __init__(self, review: MetricReview, view: View, baseline_commit: str | None) -> None:
        self.review, self.metrics, self.view = review, review.metrics, view
        self._baseline_commit = baseline_commit
        self.chosen: Series | None = None
        """The metric that was asked for."""
        if view.metric:
            name = find_name(view.metric, self.metrics.names)
            if name:
                self.chosen = self.metrics.series[name]
        self.scope = self.metrics.suite
        """The cases that the view selects."""
        if view.types:
            types = [scope for scope in self.metrics.types if view.has_type(scope.name)]
            title = types[0].name if len(types) == 1 else ", ".join(view.types)
            self.scope = joined(title, types)

    @cached_property
    def _flags(self) -> dict[tuple[str, str, str], Scope]:
        """The scopes in which the gate saw a clear move, by metric, statistic and title."""
        found = [move for move in self.review.moves if not move.rule.by_case]
        for check in self.review.checks:
            if check.outcome == "worse" and not check.rule.is_limit and check.rule.stat != "each":
                found.append(check)
        return {(each.series.metric.name, each.rule.stat, each.scope.title): each.scope for each in found}

    def changes(self, questions: Sequence[Question]) -> list[MetricChange]:
        """Answer the questions that have values on both sides, by tests that allow for each other."""
        measured, ps = [], []
        for question in questions:
            series, scope, stat = question
            values = series.values(scope, stat)
            if values:
                measured.append((question, values))
                ps.append(series.p(scope) if stat == "mean" else 1.0)
        changes = []
        for (question, values), p, adjusted_p in zip(measured, ps, holm(ps), strict=True):
            series, scope, stat = question
            flagged = (series.metric.name, stat, scope.title) in self._flags
            clear = flagged or _is_clear(question, values, adjusted_p, len(ps))
            change = MetricChange(series, scope, stat, values, interval=None, p=None, clear=clear, flagged=flagged)
            if stat == "mean":
                change = change._replace(interval=series.interval(scope), p=p)
            changes.append(change)
        return changes

    def changes_by_part(self, series: Series, stat: str, scopes: list[Scope]) -> list[MetricChange]:
        """Return the change in each scope, worst first."""
        changes = self.changes([(series, scope, stat) for scope in scopes])
        return sorted(changes, key=lambda change: -_badness(series.metric, change.values.change))

    def stats(self, series: Series) -> list[str]:
        """Return the mean, a metric's usual statistic, and those that rules bound."""
        stats = {"mean", series.metric.stat}
        for check in self.review.checks:
            if check.series.metric == series.metric and check.rule.stat != "each":
                stats.add(check.rule.stat)
        return sorted(stats)

    @cached_property
    def parts(self) -> list[Scope]:
        """The selected cases by type, or by what --by names."""
        if self.view.by == "type":
            return [scope for scope in self.metrics.types if self.view.has_type(scope.name)]
        table = self.review.comparison.table
        selected = table.column(lambda group: self.view.has_type(group.type)).mask(bool)
        return [scope.where(selected) for scope in scopes_by(table, self.view.by)]

    def _shown_parts(self, series: Series, stat: str) -> list[Scope]:
        """Unasked, only the scopes that a finding names are shown."""
        view = self.view
        if view.all or self.chosen or view.by != "type":
            return self.parts if len(self.parts) > 1 else []
        named = []
        for (name, flagged_stat, title), scope in self._flags.items():
            is_part = title not in ("", self.scope.name)
            if (name, flagged_stat) == (series.metric.name, stat) and is_part and view.has_type(scope.name):
                named.append(scope)
        return named

    def _row(self, change: MetricChange, *, is_part: bool) -> MetricRow:
        metric, values = change.series.metric, change.values
        return MetricRow(
            name=change.scope.title if is_part else label(metric, change.stat),
            cases=values.cases,
            old=metric.show(values.old),
            new=metric.show(values.new),
            change=change_words(metric, values, change.interval),
            outcome=change.outcome,
            p=change.p,
            flagged=change.flagged,
            is_part=is_part,
            critical=is_part and change.scope.touches(self.metrics.critical),
        )

    @cached_property
    def _table(self) -> tuple[list[MetricRow], list[MetricRow]]:
        """The rows of the table, findings first, and the metrics that can go without one."""
        view = self.view
        shown = [self.chosen] if self.chosen else self.metrics.distinct
        questions: list[Question] = []
        for series in shown:
            questions += [(series, self.scope, stat) for stat in self.stats(series)]
        blocks, flagged = [], set()
        for whole in self.changes(questions):
            parts = self.changes_by_part(whole.series, whole.stat, self._shown_parts(whole.series, whole.stat))
            blocks.append((whole, parts))
            if whole.flagged or any(part.flagged for part in parts):
                flagged.add(whole.series)
        blocks.sort(key=lambda block: block[0].series not in flagged)

        asked_for_detail = view.all or view.stats or view.types or self.chosen
        everything = asked_for_detail or not self.metrics.has_verdicts
        rows, steady = [], []
        for whole, parts in blocks:
            if everything or parts or whole.clear:
                rows.append(self._row(whole, is_part=False))
                rows += [self._row(part, is_part=True) for part in parts]
            else:
                steady.append(self._row(whole, is_part=False))
        return rows, steady

    def _new_sentence(self) -> str:
        known = self.review.comparison.known.extents
        new = [each for each in self.metrics.distinct if each.metric.column and each.metric.column not in known]
        if not new:
            return ""
        levels = (f"{each.metric.label} {each.metric.show(each.level(self.scope, each.metric.stat))}" for each in new)
        return f"New, with nothing to compare: {listed(levels, len(new), 8)}."

    def _pointer(self) -> str:
        """Say how to see the cases behind the first finding about a score."""
        names = [name for name, _, _ in self._flags if name not in ("passed", "errors")]
        names += [loss.metric.name for loss in self.review.losses if loss.state.broke]
        # A fall may lie wholly in other versions than these two, and then there are no such cases to list.
        listable = (name for name in dict.fromkeys(names) if _has_moved_cases(self.metrics.series[name]))
        name = next(listable, None)
        if name is None:
            return ""
        option = f"--metric {quote(name)}"
        how = f"add {option}"
        if self.view.gate and self._baseline_commit:
            how = command(self.review.comparison.suite, "diff", self._baseline_commit[:12], option)
        return f"The cases that moved most: {how}"

    def moved_rows(self, series: Series) -> list[int]:
        """Return the selected cases in which a metric changed, worst first."""
        rows = sorted([*series.moved(self.scope, -1), *series.moved(self.scope, 1)])
        metric, old, new = series.metric, series.old, series.new
        return sorted(rows, key=lambda row: -_badness(metric, new[row] - old[row]))

    def _moved_title(self, series: Series, moved: CaseList) -> str:
        metric = series.metric
        if not series.values(self.scope):
            return f"No case has {metric.name} on both sides."
        if not moved.total:
            return f"No case changed in {metric.name}."
        order = "worst" if metric.worse else "largest"
        return f"Cases by their change in {metric.name}, {order} first:"

    def _moved_case(self, series: Series, row: int, *, with_text: bool) -> CaseReport:
        comparison, metric = self.review.comparison, series.metric
        values = Values(1, series.old[row], series.new[row])
        change = f"{metric.show(values.old)} -> {metric.show(values.new)} ({change_words(metric, values, None)})"
        case = cases.describe(comparison, row)._replace(story=change)
        if not with_text:
            return case
        if not metric.column:
            return case.with_text(cases.read_text(comparison, row))
        ends = (comparison.known, comparison.new)
        return case.with_text(cases.score_text(comparison, row, metric.column, ends, values.change))

    def _moved_cases(self, series: Series, most: int | None) -> CaseList:
        """Return the cases with their changes, and the first few with their text."""
        rows = self.moved_rows(series)
        first = [self._moved_case(series, row, with_text=at < _WITH_TEXT) for at, row in enumerate(rows[:most])]
        return CaseList(first, len(rows))

    def worst_case(self, name: str, among: Collection[int]) -> CaseReport | None:
        """Return the one of these cases, or else of all, in which a metric changed most for the worse."""
        series = self.metrics.series.get(name)
        if series is None or not series.metric.column:
            return None
        metric, old, new = series.metric, series.old, series.new
        badness = {row: _badness(metric, new[row] - old[row]) for row in among or self.moved_rows(series)}
        worse = [row for row in sorted(badness) if badness[row] > 0]
        if not worse:
            return None
        case = self._moved_case(series, max(worse, key=badness.__getitem__), with_text=True)
        return case._replace(story=f"{metric.name} {case.story}")

    def report(self, most_moved: int | None) -> MetricReport:
        rows, steady = self._table
        report = MetricReport(
            scope=self.scope.name,
            rows=rows,
            steady=steady,
            new_sentence=self._new_sentence(),
            declaration=list(declaration(self.review.comparison.suite, self.review.undirected)),
            pointer=self._pointer(),
        )
        if self.chosen is None:
            return report
        moved = self._moved_cases(self.chosen, most_moved)
        return report._replace(moved=moved, moved_title=self._moved_title(self.chosen, moved))

    def case_values(self, row: int) -> list[tuple[Metric, float, float]]:
        """Return a case's old and new value of each metric that it has on either side; NaN stands for none."""
        found = []
        for series in self.metrics.series.values():
            if series.metric.column and not (isnan(series.old[row]) and isnan(series.new[row])):
                found.append((series.metric, series.old[row], series.new[row]))
        return found

    def case_sentence(self, row: int) -> str:
        parts = []
        for metric, old, new in self.case_values(row):
            parts.append(f"{metric.name} {_shown(metric, old)} -> {_shown(metric, new)}")
        return ", ".join(parts)

    def case_falls(self, row: int) -> str:
        """Such as "recall 1.000 -> 0.250", for the scores in which a case got worse."""
        falls = []
        for series in self.metrics.distinct:
            metric = series.metric
            if metric.is_score and _badness(metric, series.new[row] - series.old[row]) > 0:
                falls.append(f"{metric.name} {metric.show(series.old[row])} -> {metric.show(series.new[row])}")
        return ", ".join(falls)
