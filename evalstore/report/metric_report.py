"""What a report says about metrics. report/metrics.py lays it out."""

from __future__ import annotations

from functools import cached_property
from itertools import chain
from math import isnan
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple

from evalstore.gate.measures import Metric
from evalstore.gate.review import MetricReview
from evalstore.gate.scopes import Scope, joined, scopes_by
from evalstore.gate.series import Series, Values
from evalstore.model.metrics import find_name
from evalstore.model.text import listed
from evalstore.report.advice import command
from evalstore.report.details import Detail
from evalstore.report.metric_words import DECLARE, change_words, declaration, label
from evalstore.stats.estimates import Interval
from evalstore.stats.significance import holm

if TYPE_CHECKING:
    from evalstore.report.document import SuiteReport

_WITH_TEXT = 3
_CHANCE = 0.05
_NOTICEABLE = 0.05
"""Time, tokens and money must move by this share to get a row of their own."""


class MetricRow(NamedTuple):
    metric: Metric
    name: str
    values: Values
    interval: Interval | None
    p: float | None
    clear: bool
    flagged: bool
    """The gate has a finding about it."""
    is_part: bool = False
    critical: bool = False

    @property
    def outcome(self) -> str:
        """With no known direction, a change is never better or worse."""
        if not self.clear or not self.values.change:
            return ""
        if not self.metric.worse or self.metric.spending:
            return "higher" if self.values.change > 0 else "lower"
        return "worse" if self.metric.worse * self.values.change > 0 else "better"

    @property
    def cells(self) -> list[str]:
        cases, old, new = self.values
        change = change_words(self.metric, self.values, self.interval)
        return [f"{cases:,}", self.metric.show(old), self.metric.show(new), change, self.outcome]


def _number(value: float) -> float | None:
    return None if isnan(value) else value


class MetricReport:
    def __init__(self, suite: SuiteReport, review: MetricReview) -> None:
        self._suite, self.review, self.metrics, self.view = suite, review, review.metrics, suite.view
        wanted = find_name(self.view.metric, self.metrics.names) if self.view.metric else None
        self.chosen: Series | None = self.metrics.series[wanted] if wanted else None
        """The metric that was asked for."""
        self.scope = self.metrics.suite
        """The cases that the view selects."""
        if self.view.types:
            types = [scope for scope in self.metrics.types if self.view.has_type(scope.name)]
            self.scope = joined(types[0].name if len(types) == 1 else ", ".join(self.view.types), types)
        self.heading = f"metric of {self.scope.name}" if self.scope.name else "metric"

    @cached_property
    def _flags(self) -> dict[tuple[str, str, str], Scope]:
        """The scopes in which the gate saw a clear move, by metric, statistic and name."""
        review = self.review
        found = [(move.series, move.rule.stat, move.scope) for move in review.moves if not move.rule.by_case]
        checks = (each for each in review.checks if each.outcome == "worse" and not each.rule.is_limit)
        found += ((each.series, each.rule.stat, each.scope) for each in checks if each.rule.stat != "each")
        return {(series.metric.name, stat, scope.title): scope for series, stat, scope in found}

    def rows(self, asked: list[tuple[Series, Scope, str]], *, parts: bool) -> list[MetricRow]:
        """Make rows whose tests allow for each other."""
        measured = [
            (series, scope, stat, values) for series, scope, stat in asked if (values := series.values(scope, stat))
        ]
        ps = [series.p(scope) if stat == "mean" else 1.0 for series, scope, stat, _ in measured]
        rows = []
        for (series, scope, stat, values), p, adjusted in zip(measured, ps, holm(ps), strict=True):
            metric, is_mean = series.metric, stat == "mean"
            flagged = (metric.name, stat, scope.title) in self._flags
            noticeable = not metric.spending or abs(values.change) >= _NOTICEABLE * abs(values.old)
            if noticeable and values.change and not is_mean:
                noticeable = series.is_clear(scope, 1 if values.change > 0 else -1, _CHANCE / 2 / len(ps), stat)
            row = MetricRow(
                metric=metric,
                name=scope.title if parts else label(metric, stat),
                values=values,
                interval=series.interval(scope) if is_mean else None,
                p=p if is_mean else None,
                clear=flagged or (noticeable and (adjusted < _CHANCE or not is_mean)),
                flagged=flagged,
                is_part=parts,
                critical=parts and scope.touches(self.metrics.critical),
            )
            rows.append(row)
        return rows

    def stats(self, series: Series) -> list[str]:
        ruled = [
            each.rule.stat
            for each in self.review.checks
            if each.series.metric == series.metric and each.rule.stat != "each"
        ]
        return sorted({"mean", series.metric.stat, *ruled})

    @cached_property
    def parts(self) -> list[Scope]:
        if self.view.by == "type":
            return [scope for scope in self.metrics.types if self.view.has_type(scope.name)]
        table = self.review.comparison.table
        selected = table.column(lambda group: self.view.has_type(group.type)).mask(bool)
        return [scope.where(selected) for scope in scopes_by(table, self.view.by)]

    def part_rows(self, series: Series, stat: str, scopes: list[Scope]) -> list[MetricRow]:
        rows = self.rows([(series, scope, stat) for scope in scopes], parts=True)
        worse = series.metric.worse
        return sorted(rows, key=lambda row: -(worse * row.values.change or abs(row.values.change) * (not worse)))

    def _shown_parts(self, series: Series, stat: str) -> list[Scope]:
        """Unasked, only the scopes that a finding names are shown."""
        view = self.view
        if view.all or self.chosen or view.by != "type":
            return self.parts if len(self.parts) > 1 else []
        named = (scope for key, scope in self._flags.items() if key[:2] == (series.metric.name, stat))
        return [scope for scope in named if scope.title not in ("", self.scope.name) and view.has_type(scope.name)]

    def table(self) -> tuple[list[MetricRow], list[MetricRow]]:
        """Return the rows of the table, findings first, and the metrics that can go without one."""
        shown = [self.chosen] if self.chosen else self.metrics.distinct
        asked = [(series, self.scope, stat) for series in shown for stat in self.stats(series)]
        asked = [each for each in asked if each[0].values(*each[1:])]
        blocks = [
            [row, *self.part_rows(series, stat, self._shown_parts(series, stat))]
            for (series, _, stat), row in zip(asked, self.rows(asked, parts=False), strict=True)
        ]
        flagged = {row.metric for block in blocks for row in block if row.flagged}
        blocks.sort(key=lambda block: block[0].metric not in flagged)
        view = self.view
        everything = view.all or view.stats or view.types or self.chosen or not self.metrics.has_verdicts
        steady = [] if everything else [block[0] for block in blocks if len(block) == 1 and not block[0].clear]
        return [row for block in blocks if block[0] not in steady for row in block], steady

    @property
    def new_sentence(self) -> str:
        """Name the metrics that the baseline lacks, and so have no row."""
        known = self.review.comparison.known.extents
        new = [each for each in self.metrics.distinct if each.metric.column and each.metric.column not in known]
        levels = (f"{each.metric.label} {each.metric.show(each.level(self.scope, each.metric.stat))}" for each in new)
        return f"New, with nothing to compare: {listed(levels, len(new), 8)}." if new else ""

    @property
    def declaration(self) -> list[str]:
        """A sentence, and then the lines to add to the config."""
        moved = self.review.undirected
        return [DECLARE, *declaration(self.review.comparison.suite, moved)] if moved else []

    @property
    def pointer(self) -> str:
        """How to see the cases behind the first finding about a score."""
        names = (name for name, _, _ in self._flags if name not in ("passed", "errors"))
        broken = (loss.metric.name for loss in self.review.losses if loss.state.broke)
        name = next(chain(names, broken), None)
        if name is None:
            return ""
        option = f"--metric {quote(name)}"
        old = self._suite.assessment.old
        if not self.view.gate or not (old and old.tree and old.tree.commit):
            return f"The cases that moved most: add {option}"
        return (
            f"The cases that moved most: {command(self.review.comparison.suite, 'diff', old.tree.commit[:12], option)}"
        )

    @cached_property
    def moved_rows(self) -> list[int]:
        """The cases in which the chosen metric changed, worst first; with no direction, the largest change first."""
        series = self.chosen
        assert series is not None
        rows, worse = sorted([*series.moved(self.scope, -1), *series.moved(self.scope, 1)]), series.metric.worse
        changes = {row: series.new[row] - series.old[row] for row in rows}
        return sorted(rows, key=lambda row: -worse * changes[row] if worse else -abs(changes[row]))

    @property
    def worst_title(self) -> str:
        assert self.chosen is not None
        metric = self.chosen.metric
        if not self.chosen.values(self.scope):
            return f"No case has {metric.name} on both sides."
        if not self.moved_rows:
            return f"No case changed in {metric.name}."
        return f"Cases by their change in {metric.name}, {'worst' if metric.worse else 'largest'} first:"

    def worst_cases(self, most: int | None) -> list[tuple[Detail, str]]:
        """Return the cases, the first few with their text, and the change of each."""
        series, cases = self.chosen, []
        assert series is not None
        for number, row in enumerate(self.moved_rows[:most]):
            values, metric = Values(1, series.old[row], series.new[row]), series.metric
            case = self._suite.detail(row) if number < _WITH_TEXT else self._suite.bare(row)
            change = f"{metric.show(values.old)} -> {metric.show(values.new)} ({change_words(metric, values, None)})"
            cases.append((case, change))
        return cases

    def case_values(self, row: int) -> dict[str, dict[str, float | None]]:
        sides = (
            (each.metric, each.old[row], each.new[row]) for each in self.metrics.series.values() if each.metric.column
        )
        return {
            metric.name: {"old": _number(old), "new": _number(new)}
            for metric, old, new in sides
            if not (isnan(old) and isnan(new))
        }

    def case_sentence(self, row: int) -> str:
        def change(name: str, sides: dict[str, float | None]) -> str:
            show = self.metrics.series[name].metric.show
            return " -> ".join("missing" if value is None else show(value) for value in sides.values())

        return ", ".join(f"{name} {change(name, sides)}" for name, sides in self.case_values(row).items())

    def case_falls(self, row: int) -> str:
        """Such as "recall 1.000 -> 0.250", for the scores in which a case got worse."""
        scores = (each for each in self.metrics.distinct if each.metric.is_score)
        return ", ".join(
            f"{each.metric.name} {each.metric.show(each.old[row])} -> {each.metric.show(each.new[row])}"
            for each in scores
            if each.metric.worse * (each.new[row] - each.old[row]) > 0
        )
