"""The rules on groups of cases, built in and configured, and how their tests share one chance of a false alarm.

A margin on the mean (for latency, on p95) with `types` replaces the built-in rule on those cases. One without raises
the smallest fall that the built-in rule reports. A margin on a score's mean also bounds a slide. Only a margin with
`types` and `stat = "each"` replaces the check of single critical cases. Each variant of a matrix is tested by itself,
under keys such as `cost/gpt-4o`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from evalstore.gate.accepted import Accepted
from evalstore.gate.configured import ConfiguredRules
from evalstore.gate.falls import GroupTest
from evalstore.gate.paired import Metrics
from evalstore.gate.scopes import Scope, joined
from evalstore.gate.series import Series
from evalstore.model.metrics import MetricRule

BUDGET = 0.05
"""The chance that noise in the metrics blocks a push. Warnings have a budget of the same size."""
RATE_BUDGET = 0.04
"""The same for the pass rates of the types."""

_PASS_RATE = MetricRule("passed", "max_drop", 0, built_in=True, by_case=True)


class BuiltIn(NamedTuple):
    """A rule that needs no setting: on each type of some cases, and on all of those together."""

    parts: Sequence[GroupTest]
    together: GroupTest | None = None
    """None where that would repeat the only part, or where a configured rule is about the same cases."""

    @property
    def tests(self) -> list[GroupTest]:
        return [*self.parts, *filter(None, [self.together])]


class _Watched(NamedTuple):
    """Where a metric's built-in rule applies."""

    series: Series
    parts: Sequence[Scope]
    together: Scope | None
    critical: bool
    allowed: Sequence[MetricRule]


def _is_margin_on(test: GroupTest, series: Series) -> bool:
    """Whether a rule says how much worse a metric may get, and so takes over from the built-in one.

    A margin on another statistic does not: the median can stay put while a third of the cases collapse.
    """
    metric, rule = series.metric, test.rule
    if test.series.metric != metric or rule.is_limit:
        return False
    return rule.stat == metric.stat and metric.worse in (0, rule.sign)


class Plan:
    def __init__(self, metrics: Metrics, accepted: Accepted) -> None:
        self.metrics, self._accepted = metrics, accepted
        rules = ConfiguredRules(metrics)
        self.unmatched = rules.unmatched
        self.configured = rules.tests
        watched = list(self._watched())
        # The number of tests must not depend on approvals, or approving a case could bring a new finding.
        sharing = Counter(test.rule.level == "block" for test in self.configured if not test.rule.is_limit)
        sharing.update(each.critical for each in watched)
        self.configured = [self._finished(test, sharing[test.rule.level == "block"]) for test in self.configured]
        self.built_in = list(self._on_pass_rates())
        for each in watched:
            self.built_in += self._on_metric(each, BUDGET / sharing[each.critical])

    @property
    def tests(self) -> list[GroupTest]:
        return [*self.configured, *(test for built_in in self.built_in for test in built_in.tests)]

    def _finished(self, test: GroupTest, sharing: int) -> GroupTest:
        scope = test.scope
        # A limit is on what the suite now does, whoever approved the cases behind that.
        if not test.rule.is_limit or test.rule.stat == "each":
            scope = scope.where(self._accepted.counted(test.series))
        return test._replace(scope=scope, alpha=BUDGET / max(1, sharing))

    def margins(self, series: Series, *, landed_only: bool) -> list[GroupTest]:
        """`landed_only` keeps a push from bringing along the rule that excuses it."""
        found = [test for test in self.configured if _is_margin_on(test, series)]
        return [test for test in found if not (landed_only and test.rule.change == "added")]

    def _group(self, *, critical: bool) -> Scope:
        """Return the critical cases or the others, under a name that no type has."""
        metrics = self.metrics
        name = "critical" if critical else "non-critical"
        cases = metrics.suite.where(metrics.comparison.states.mask(lambda state: state.critical == critical))
        taken = any(scope.name == name for scope in metrics.types)
        return cases._replace(name=f"({name})" if taken else name, words=f"the {name} cases")

    def _types_within(self, cases: Scope, outside: Sequence[Scope] = ()) -> list[Scope]:
        """Split some cases by type, leaving out those in other scopes."""
        metrics = self.metrics
        kept = bytearray(len(metrics.critical))
        for span in cases.spans:
            kept[span.start : span.stop] = bytes([1]) * len(span)
        for span in chain.from_iterable(scope.spans for scope in outside):
            kept[span.start : span.stop] = bytes(len(span))
        parts = []
        for whole in metrics.types:
            part = whole.where(bytes(kept))._replace(variant=cases.variant)
            if cases.name and whole.touches(metrics.critical) and not cases.touches(metrics.critical):
                # A tag makes only some of this type critical, and the two parts must not share a key.
                part = part._replace(name=f"{whole.name}:non-critical", words=f"the non-critical cases of {whole.name}")
            if part.spans:
                parts.append(part)
        return parts

    def _watch(self, series: Series, cases: Scope, *, critical: bool) -> _Watched:
        margins = self.margins(series, landed_only=critical or series.metric.is_score)
        parts = self._types_within(cases, outside=[test.scope for test in margins if test.rule.types])
        # What a rule on the whole suite allows is no finding in a type either.
        allowed = [test.rule for test in margins if not test.rule.types]
        together: Scope | None = cases._replace(spans=joined("", parts).spans)
        if len(self.metrics.types) == 1 and not cases.name:
            parts = []
        if len(parts) == 1 or (allowed and not critical):
            together = None
        return _Watched(series, parts, together, critical, allowed)

    def _watched(self) -> Iterator[_Watched]:
        metrics = self.metrics
        for shown in metrics.distinct:
            metric = shown.metric
            if not metric.watched_signs:
                continue
            series = metrics.references[metric.name].robust if metric.is_measure else shown
            groups = [(metrics.suite, False)]
            if metric.is_measure and 1 in metrics.critical:
                groups = [(self._group(critical=True), True), (self._group(critical=False), False)]
            for group, critical in groups:
                for cases in metrics.by_variant(group):
                    watched = self._watch(series, cases, critical=critical)
                    if watched.parts or (watched.together and watched.together.spans):
                        yield watched

    def _on_metric(self, watched: _Watched, alpha: float) -> Iterator[BuiltIn]:
        """A metric's share is split among its directions and types. Their union, one test for many, takes a third."""
        series, metric = watched.series, watched.series.metric
        alpha /= len(metric.watched_signs)
        for_union = alpha if not watched.parts else alpha / 3
        for_parts = alpha if watched.together is None else 2 * alpha / 3
        counted = self._accepted.counted(series)
        for sign in metric.watched_signs:
            rule = MetricRule(metric.name, "max_rise" if sign > 0 else "max_drop", 0, stat=metric.stat, built_in=True)
            test = GroupTest(rule, series, series.suite, critical=watched.critical, allowed=watched.allowed)
            parts = [
                test._replace(scope=scope.where(counted), alpha=for_parts / len(watched.parts))
                for scope in watched.parts
            ]
            together = None
            if watched.together:
                together = test._replace(scope=watched.together.where(counted), alpha=for_union)
            yield BuiltIn(parts, together)

    def _on_pass_rates(self) -> Iterator[BuiltIn]:
        """Where every loss in a type is a finding of its own already, saying it again helps nobody."""
        metrics, states = self.metrics, self.metrics.comparison.states
        explained = states.mask(lambda state: state.is_explained_loss)
        if 1 not in explained:
            return
        series = metrics.series["passed"]
        counted = self._accepted.counted(series)
        for critical in (True, False):
            types = self._types_within(self._group(critical=critical))
            for scope in types:
                if scope.touches(explained):
                    alpha = RATE_BUDGET / len(types)
                    yield BuiltIn([GroupTest(_PASS_RATE, series, scope.where(counted), critical, alpha)])
