"""Which metric is tested over which cases, and how those tests share one chance of a false alarm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isinf
from typing import NamedTuple

from evalstore.config import Suite
from evalstore.errors import suggestion
from evalstore.gate.measures import Metric, no_such_metric
from evalstore.gate.metrics.paired import Metrics
from evalstore.gate.metrics.scopes import Scope, joined, scopes_matching, tags_of
from evalstore.gate.metrics.series import Series
from evalstore.model.metrics import MetricRule, MetricSettings, find_name, plain_name
from evalstore.model.text import listed

BUDGET = 0.05
"""The chance that noise in the metrics blocks a push. Warnings have a budget of the same size."""
ALL_CRITICAL = "the critical cases"
NOT_CRITICAL = "the non-critical cases"


class Application(NamedTuple):
    """A rule of the config, on one of the scopes that it matches."""

    rule: MetricRule
    series: Series
    scope: Scope


class Watch(NamedTuple):
    """A metric that is watched unasked: over several scopes, each by itself, and over all of them together."""

    series: Series
    parts: Sequence[Scope]
    together: Scope | None
    """None where that would repeat the only part, or where a rule is about the same cases."""
    blocks: bool
    allowed: Sequence[MetricRule]
    """The rules on the whole suite. What they allow is no finding in a type either."""


def rules_of(suite: Suite) -> list[MetricRule]:
    if suite.max_drop is None:
        return list(suite.rules)
    return [MetricRule("passed", "max_drop", suite.max_drop, unsure="block", top_level=True), *suite.rules]


def _has_values(series: Series, scope: Scope) -> bool:
    return series.level(scope) is not None or series.level(scope, old=True) is not None


def _out_of_reach(rule: MetricRule, metric: Metric) -> str:
    """Say so if no change could pass a margin, which would then only switch the default off."""
    low, high = metric.bounds
    if rule.is_limit or rule.top_level or metric.spending:
        return ""
    if rule.relative:
        unreachable = rule.sign < 0 and low >= 0 and rule.amount >= 1
        return f"can never fail, since {metric.name} does not go below 0. Lower it." if unreachable else ""
    if isinf(low if rule.sign < 0 else high) or rule.amount < metric.scale or not metric.scale:
        return ""
    remedy = f'For a share of the baseline, write "{rule.amount:g}%"'
    if not metric.is_rate:
        remedy += f"; if the scale is wider, set range in [metrics.{metric.name}]"
    return f"can never fail, since {metric.name} runs from {low:g} to {low + metric.scale:g}. {remedy}."


def _unmatched_tables(tables: Sequence[MetricSettings], names: Sequence[str]) -> Iterator[str]:
    found = {table: find_name(table.name, names) for table in tables}
    for table in (table for table in tables if found[table] is None and not table.removed):
        from difflib import get_close_matches

        # A table that several suites share may be for one of the others, unless it is all but a name of this one.
        undeclared = [plain_name(name) for name in names if name not in found.values()]
        if not table.shared or get_close_matches(plain_name(table.name), undeclared, cutoff=0.85):
            yield f"[metrics.{table.name}] matches no metric. {no_such_metric(table.name, names)}"


class Plan:
    def __init__(self, metrics: Metrics) -> None:
        self.metrics = metrics
        self.applications: list[Application] = []
        self.unmatched: list[str] = []
        """What is wrong with each rule that matches nothing or cannot fail, and with each `[metrics]` table."""
        # A subset alone does not show what the suite lacks.
        self._complete = metrics.comparison.new.whole or metrics.comparison.known.whole
        if self._complete:
            self.unmatched += _unmatched_tables(metrics.comparison.suite.metrics, metrics.names)
        self.counted = metrics.mask(lambda state: not state.approved and state.status != "drift")
        for rule in rules_of(metrics.comparison.suite):
            problems = list(self._apply(rule))
            # Correcting a mistyped rule must not be stopped by the rule that it corrects.
            if rule.change != "removed":
                self.unmatched += (f"the rule {rule} {problem}" for problem in problems)

    def _apply(self, rule: MetricRule) -> Iterator[str]:
        metrics, table = self.metrics, self.metrics.comparison.table
        name = find_name(rule.metric, metrics.names)
        if name is None:
            if self._complete:
                yield f"matches no metric. {no_such_metric(rule.metric, metrics.names)}"
            return
        series = metrics.series[name]
        if problem := _out_of_reach(rule, series.metric):
            yield problem
            return
        scopes = {} if rule.types else {"": metrics.suite}
        for pattern in rule.types:
            found = scopes_matching(table, pattern)
            measured = [scope for scope in found if _has_values(series, scope)]
            scopes |= {scope.name: scope for scope in measured}
            if self._complete and not found:
                names = tags_of(table) if "=" in pattern else [scope.name for scope in metrics.types]
                there = f"The results have {listed(names, len(names), 12) or 'no tags'}."
                yield f"has a pattern, {pattern!r}, that matches no case. {suggestion(pattern, names)}{there}"
            elif self._complete and not measured:
                yield f"has a pattern, {pattern!r}, whose cases have no {name}."
        # A limit is on what the suite now does, whoever approved the cases behind that.
        whole = rule.is_limit and rule.stat != "each"
        for scope in scopes.values():
            parts = [scope] if rule.top_level else metrics.by_variant(scope)
            if len(parts) > 1:
                parts = [part for part in parts if _has_values(series, part)] or [scope]
            self.applications += (Application(rule, series, p if whole else p.where(self.counted)) for p in parts)

    def margins(self, series: Series, *, blocks: bool) -> list[Application]:
        """Return the rules that say how much worse a metric may get, and so take over from the default.

        A margin on another statistic does not: the median can stay put while a third of the cases collapse.
        """
        return [
            each
            for each in self.applications
            if each.series is series
            and not each.rule.is_limit
            and each.rule.stat == series.metric.stat
            and series.metric.worse in (0, each.rule.sign)
            # Otherwise a push could bring along the rule that excuses it.
            and not (blocks and each.rule.change == "added")
        ]

    def _watch(self, series: Series, cases: Scope, *, blocks: bool) -> Watch:
        margins = self.margins(series, blocks=blocks)
        name, variant, free = cases.name, cases.variant, bytearray(len(self.counted))
        for span in cases.spans:
            free[span.start : span.stop] = b"\1" * len(span)
        for span in (span for each in margins if each.rule.types for span in each.scope.spans):
            free[span.start : span.stop] = bytes(len(span))
        kept = bytes(free)
        parts = [scope.where(kept)._replace(variant=variant) for scope in self.metrics.types]
        parts = [scope for scope in parts if scope.spans]
        allowed = [each.rule for each in margins if not each.rule.types]
        together: Scope | None = joined(name, parts)._replace(variant=variant)
        if len(self.metrics.types) == 1 and not name:
            parts = []
        if len(parts) == 1 or (allowed and name != ALL_CRITICAL):
            together = None
        # The number of tests must not depend on approvals, or approving a case could bring a new finding.
        parts = [scope.where(self.counted) for scope in parts]
        return Watch(series, parts, together and together.where(self.counted), blocks, allowed)

    @cached_property
    def watches(self) -> list[Watch]:
        metrics = self.metrics
        everything = metrics.by_variant(metrics.suite)
        critical = metrics.by_variant(Scope(ALL_CRITICAL, metrics.suite.spans).where(metrics.critical))
        not_critical = metrics.mask(lambda state: not state.critical)
        others = metrics.by_variant(Scope(NOT_CRITICAL, metrics.suite.spans).where(not_critical))
        watches: list[Watch] = []
        for series in self.metrics.distinct:
            metric = series.metric
            if metric.better == "neither":
                continue
            if metric.is_score and 1 in metrics.critical:
                watches += (self._watch(series, cases, blocks=True) for cases in critical)
                watches += (self._watch(series, cases, blocks=False) for cases in others)
            else:
                watches += (self._watch(series, cases, blocks=False) for cases in everything)
        return [watch for watch in watches if watch.parts or (watch.together and watch.together.spans)]

    def _alpha(self, *, blocks: bool) -> float:
        margins = [each for each in self.applications if not each.rule.is_limit]
        tests = sum((each.rule.level == "block") == blocks for each in margins)
        return BUDGET / max(1, tests + sum(watch.blocks == blocks for watch in self.watches))

    @cached_property
    def _alphas(self) -> dict[bool, float]:
        return {blocks: self._alpha(blocks=blocks) for blocks in (True, False)}

    def rule_alpha(self, rule: MetricRule) -> float:
        return self._alphas[rule.level == "block"]

    def watch_alpha(self, watch: Watch, scope: Scope) -> float:
        """A metric's share is split among its types. Their union, which is one test for many, takes a third."""
        alpha = self._alphas[watch.blocks] if watch.series.metric.worse else self._alphas[watch.blocks] / 2
        if watch.together is None or not watch.parts:
            return alpha / max(1, len(watch.parts))
        return alpha / 3 if scope is watch.together else 2 * alpha / 3 / len(watch.parts)
