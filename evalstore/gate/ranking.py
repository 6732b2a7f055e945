"""Rank several candidates against one baseline, allowing for having picked the best of them."""

from __future__ import annotations

from collections.abc import Sequence
from math import comb, inf
from typing import NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.gate.compare import Comparison
from evalstore.gate.measures import Metric, require_metric
from evalstore.gate.paired import Metrics
from evalstore.gate.series import Values
from evalstore.model.metrics import find_name
from evalstore.stats.estimates import Interval
from evalstore.stats.significance import holm

CHANCE = 0.05
_ENOUGH = 0.9
"""The share of the cases that a candidate must have a value for. Those that it lacks may be the hard ones."""


class Place(NamedTuple):
    candidate: int
    """Its position among those given."""
    possible: int
    """The cases that it could have had a value for."""
    values: Values | None = None
    interval: Interval | None = None
    """Of the change from the baseline. All the candidates' intervals hold together, 95% of the time."""
    adjusted_p: float | None = None
    partial: bool = False
    """It lacks too many cases to be judged, and ranks behind all that do not."""
    close: bool = False
    """It is the leader, or too close to the leader to call."""
    behind_in: Metric | None = None
    """The first metric in which it differs from the leader: the ranked one, or the one that broke their tie."""

    @property
    def differs(self) -> bool:
        """Whether it is clearly better or worse than the baseline."""
        return not self.partial and self.adjusted_p is not None and self.adjusted_p <= CHANCE


def ranking_metric(candidates: Sequence[Metrics], wanted: str | None) -> Metric:
    """With no choice made, go by the pass rate, or else by a score that has a direction: one with a rule first."""
    known = {name: each.series[name].metric for each in candidates for name in each.names}
    if wanted is not None:
        metric = known[require_metric(wanted, known)]
        if not metric.worse:
            raise EvalstoreError(
                f"Nothing says whether higher or lower is better for {metric.name}.",
                f'Declare it in evalstore.toml: under [metrics."{metric.name}"], better = "higher" or "lower".',
            )
        return metric
    scores = [metric for metric in known.values() if metric.is_score]
    ruled = [find_name(rule.metric, known) for rule in candidates[0].comparison.suite.rules]
    scores.sort(key=lambda metric: metric.name not in ruled)
    if default := known.get("passed") or known.get("score") or next(iter(scores), None):
        return default
    raise EvalstoreError(
        "The results have no verdicts, and no score of known direction to rank by.",
        f"Choose one of {', '.join(known)} with --metric, and declare its direction in [metrics].",
    )


def _p_between(first: Metrics, second: Metrics, metric: Metric) -> float:
    between = Metrics(Comparison(first.comparison.new, second.comparison.new, first.comparison.suite))
    series = between.series[metric.name]
    return series.p(between.suite) if series.values(between.suite) else 1.0


def _tie_breakers(candidates: Sequence[Metrics], metric: Metric) -> list[Metric]:
    """Return the other scores, those with a rule first, and then what is spent."""
    known = {series.metric.name: series.metric for each in candidates for series in each.distinct}
    ruled = [find_name(rule.metric, known) for rule in candidates[0].comparison.suite.rules]
    others = (other for other in known.values() if other.worse and other.name != metric.name)
    return sorted(others, key=lambda other: (other.spending, other.name not in ruled))


def _loss(candidate: Metrics, metric: Metric) -> float:
    series = candidate.series.get(metric.name)
    values = series.values(series.suite) if series else None
    return round(metric.worse * values.change, 12) if values else inf


def _errored(candidate: Metrics) -> int:
    counts = candidate.comparison.counts.items()
    return sum(n for state, n in counts if state.after.errored and state.before.ran and not state.before.errored)


def rank(candidates: Sequence[Metrics], metric: Metric) -> list[Place]:
    """Return the best first. Each is a comparison with the same baseline."""
    series = {at: each.series[metric.name] for at, each in enumerate(candidates) if metric.name in each.series}
    values = {at: found for at, each in series.items() if (found := each.values(each.suite))}
    adjusted = dict(zip(values, holm([series[at].p(series[at].suite) for at in values]), strict=True))
    most = max((each.cases for each in values.values()), default=0)
    possible = {at: max(most, each.cases + _errored(candidates[at])) for at, each in values.items()}
    partial = {at for at in values if values[at].cases < _ENOUGH * possible[at]}
    metrics = [metric, *_tie_breakers(candidates, metric)]
    losses = [[_loss(each, other) for other in metrics] for each in candidates]
    order = sorted(range(len(candidates)), key=lambda at: (at not in values, at in partial, losses[at]))
    leader = order[0]
    # The leader is whichever did best by luck too, so the gap to it must hold against every pair that could have led.
    pairs = comb(len(values), 2)

    def place(at: int) -> Place:
        if at not in values:
            return Place(candidate=at, possible=most)
        behind = (other for other, own, best in zip(metrics, losses[at], losses[leader], strict=True) if own != best)
        return Place(
            candidate=at,
            possible=possible[at],
            values=values[at],
            interval=series[at].interval(series[at].suite, CHANCE / len(values)),
            adjusted_p=adjusted[at],
            partial=at in partial,
            close=at not in partial
            and (at == leader or _p_between(candidates[at], candidates[leader], metric) * pairs > CHANCE),
            behind_in=next(behind, None),
        )

    return list(map(place, order))
