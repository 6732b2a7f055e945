"""Match the config's `[[rules]]` and `[metrics]` to the metrics and cases of a comparison."""

from collections.abc import Iterator, Sequence
from math import isinf
lazy from difflib import get_close_matches

from evalstore.config import Suite
from evalstore.errors import suggestion
from evalstore.gate.falls import GroupTest
from evalstore.gate.paired import Metrics
from evalstore.gate.scopes import Scope, scopes_matching, tags_of
from evalstore.gate.series import Series
from evalstore.model.metrics import MetricRule, MetricSettings, find_name, plain_name
from evalstore.model.text import listed
lazy from evalstore.gate.measures import Metric, no_such_metric


def _rules_of(suite: Suite) -> list[MetricRule]:
    if suite.max_drop is None:
        return list(suite.rules)
    return [MetricRule("passed", "max_drop", suite.max_drop, unsure="block", by_case=True), *suite.rules]


def _has_values(series: Series, scope: Scope) -> bool:
    return series.level(scope) is not None or series.level(scope, old=True) is not None


def _out_of_reach(rule: MetricRule, metric: Metric) -> str:
    """Say so if no change could pass a margin, which would then only switch the built-in rule off."""
    low, high = metric.bounds
    if rule.is_limit or rule.by_case or metric.spending:
        return ""
    if rule.relative:
        if rule.sign < 0 and low >= 0 and rule.amount >= 1:
            return f"can never fail, since {metric.name} does not go below 0. Lower it."
        return ""
    end = low if rule.sign < 0 else high
    width = metric.scale if isinf(high - low) else high - low
    if isinf(end) or rule.amount < width or not width:
        return ""
    remedy = f'For a share of the baseline, write "{rule.amount:g}%"'
    if not metric.is_rate:
        remedy += f"; if the scale is wider, set range in [metrics.{metric.name}]"
    return f"can never fail, since {metric.name} runs from {low:g} to {low + width:g}. {remedy}."


def _unmatched_tables(tables: Sequence[MetricSettings], names: Sequence[str]) -> Iterator[str]:
    found = {table: find_name(table.name, names) for table in tables}
    undeclared = [plain_name(name) for name in names if name not in found.values()]
    for table in tables:
        if found[table] is not None or table.removed:
            continue
        # A table that several suites share may be for one of the others, unless it is all but a name of this one.
        if not table.shared or get_close_matches(plain_name(table.name), undeclared, cutoff=0.85):
            yield f"[metrics.{table.name}] matches no metric. {no_such_metric(table.name, names)}"


class ConfiguredRules:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics, comparison = metrics, metrics.comparison
        self._knows_all_cases = comparison.new.whole or comparison.known.whole
        """A subset alone does not show what the suite lacks."""
        self.tests: list[GroupTest] = []
        """Each rule, on each group that it matches."""
        self.unmatched: list[str] = []
        """What is wrong with each rule that matches nothing or cannot fail, and with each `[metrics]` table."""
        if self._knows_all_cases:
            self.unmatched += _unmatched_tables(comparison.suite.metrics, metrics.names)
        for rule in _rules_of(comparison.suite):
            self._apply(rule)

    def _complain(self, rule: MetricRule, problem: str) -> None:
        # Correcting a mistyped rule must not be stopped by the rule that it corrects.
        if rule.change != "removed":
            self.unmatched.append(f"the rule {rule} {problem}")

    def _matching(self, rule: MetricRule, series: Series, pattern: str) -> list[Scope]:
        table = self._metrics.comparison.table
        found = scopes_matching(table, pattern)
        measured = [scope for scope in found if _has_values(series, scope)]
        if measured or not self._knows_all_cases:
            return measured
        if found:
            self._complain(rule, f"has a pattern, {pattern!r}, whose cases have no {series.metric.name}.")
            return []
        names = tags_of(table) if "=" in pattern else [scope.name for scope in self._metrics.types]
        there = f"The results have {listed(names, len(names), 12) or 'no tags'}."
        self._complain(rule, f"has a pattern, {pattern!r}, that matches no case. {suggestion(pattern, names)}{there}")
        return []

    def _by_variant(self, rule: MetricRule, series: Series, scope: Scope) -> list[Scope]:
        parts = self._metrics.by_variant(scope)
        if rule.by_case:
            return [scope]
        if len(parts) < 2:
            return parts
        return [part for part in parts if _has_values(series, part)] or [scope]

    def _apply(self, rule: MetricRule) -> None:
        metrics = self._metrics
        name = find_name(rule.metric, metrics.names)
        if name is None:
            if self._knows_all_cases:
                self._complain(rule, f"matches no metric. {no_such_metric(rule.metric, metrics.names)}")
            return
        series = metrics.gated(name)
        problem = _out_of_reach(rule, series.metric)
        if problem:
            self._complain(rule, problem)
            return
        scopes = {} if rule.types else {"": metrics.suite}
        for pattern in rule.types:
            scopes |= {scope.name: scope for scope in self._matching(rule, series, pattern)}
        for scope in scopes.values():
            for part in self._by_variant(rule, series, scope):
                critical = bool(rule.types) and part.touches(metrics.critical)
                self.tests.append(GroupTest(rule, series, part, critical))
