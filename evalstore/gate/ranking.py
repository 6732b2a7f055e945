"""Rank several candidates against one baseline, allowing for having picked the best of them.

`compare` ranks by paired change. It adjusts by Holm against the baseline, and by Bonferroni between candidates. Scores
break ties. A candidate that lacks over a tenth of the cases is `partial`, and ranks last.
"""

from collections.abc import Mapping, Sequence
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
    """It lacks too many cases to be compared fairly, and ranks behind all that do not."""
    close: bool = False
    """It is the leader, or too close to the leader to call."""
    behind_in: Metric | None = None
    """The first metric in which it differs from the leader: the ranked one, or the one that broke their tie."""

    @property
    def differs(self) -> bool:
        """Whether it is clearly better or worse than the baseline."""
        return not self.partial and self.adjusted_p is not None and self.adjusted_p <= CHANCE


def _names_with_rules(candidates: Sequence[Metrics], known: Mapping[str, Metric]) -> set[str | None]:
    """Return the names of the metrics that one of the suite's rules is about."""
    return {find_name(rule.metric, known) for rule in candidates[0].comparison.suite.rules}


def ranking_metric(candidates: Sequence[Metrics], wanted: str | None) -> Metric:
    """With no choice made, go by the pass rate, or else by a score that has a direction: one with a rule first."""
    known = {}
    for candidate in candidates:
        for name in candidate.names:
            known[name] = candidate.series[name].metric
    if wanted is not None:
        metric = known[require_metric(wanted, known)]
        if not metric.worse:
            raise EvalstoreError(
                f"Nothing says whether higher or lower is better for {metric.name}.",
                f'Declare it in evalstore.toml: under [metrics."{metric.name}"], better = "higher" or "lower".',
            )
        return metric
    for name in ("passed", "score"):
        if name in known:
            return known[name]
    scores = [metric for metric in known.values() if metric.is_score]
    if not scores:
        raise EvalstoreError(
            "The results have no verdicts, and no score of known direction to rank by.",
            f"Choose one of {', '.join(known)} with --metric, and declare its direction in [metrics].",
        )
    with_rules = _names_with_rules(candidates, known)
    for metric in scores:
        if metric.name in with_rules:
            return metric
    return scores[0]


def _p_between(first: Metrics, second: Metrics, metric: Metric) -> float:
    between = Metrics(Comparison(first.comparison.new, second.comparison.new, first.comparison.suite))
    series = between.series[metric.name]
    return series.p(between.suite) if series.values(between.suite) else 1.0


def _tie_breakers(candidates: Sequence[Metrics], metric: Metric) -> list[Metric]:
    """Return the other scores, those with a rule first, and then what is spent."""
    known = {}
    for candidate in candidates:
        for series in candidate.distinct:
            known[series.metric.name] = series.metric
    with_rules = _names_with_rules(candidates, known)
    directed = [other for other in known.values() if other.worse]
    directed.sort(key=lambda other: (other.spending, other.name not in with_rules))
    return [other for other in directed if other.name != metric.name]


def _suite_values(candidate: Metrics, metric: Metric) -> Values | None:
    series = candidate.series.get(metric.name)
    return series.values(series.suite) if series else None


def _losses(candidate: Metrics, metrics: Sequence[Metric]) -> list[float]:
    """Return how much worse than the baseline a candidate is in each metric; infinitely, where it has no value."""
    losses = []
    for metric in metrics:
        values = _suite_values(candidate, metric)
        losses.append(round(metric.worse * values.change, 12) if values else inf)
    return losses


def _first_difference(metrics: Sequence[Metric], own: Sequence[float], leader: Sequence[float]) -> Metric | None:
    for metric, own_loss, leader_loss in zip(metrics, own, leader, strict=True):
        if own_loss != leader_loss:
            return metric
    return None


def _newly_errored(candidate: Metrics) -> int:
    """Count the cases that have only errors, and that ran without that at the baseline."""
    total = 0
    for state, cases in candidate.comparison.counts.items():
        if state.after.errored and state.before.ran and not state.before.errored:
            total += cases
    return total


def _against_baseline(candidates: Sequence[Metrics], metric: Metric) -> list[Place]:
    """Return a place for each candidate, in the order given, with all that does not depend on the leader."""
    measured: dict[int, Values] = {}
    p_values = []
    for at, candidate in enumerate(candidates):
        values = _suite_values(candidate, metric)
        if values:
            series = candidate.series[metric.name]
            measured[at] = values
            p_values.append(series.p(series.suite))
    most = max((values.cases for values in measured.values()), default=0)
    places = [Place(candidate=at, possible=most) for at in range(len(candidates))]
    for (at, values), adjusted_p in zip(measured.items(), holm(p_values), strict=True):
        series = candidates[at].series[metric.name]
        possible = max(most, values.cases + _newly_errored(candidates[at]))
        places[at] = Place(
            candidate=at,
            possible=possible,
            values=values,
            interval=series.interval(series.suite, CHANCE / len(measured)),
            adjusted_p=adjusted_p,
            partial=values.cases < _ENOUGH * possible,
        )
    return places


def rank(candidates: Sequence[Metrics], metric: Metric) -> list[Place]:
    """Return the best first. Each is a comparison with the same baseline."""
    metrics = [metric, *_tie_breakers(candidates, metric)]
    losses = [_losses(candidate, metrics) for candidate in candidates]
    places = _against_baseline(candidates, metric)
    measured = [place for place in places if place.values]
    unmeasured = [place for place in places if not place.values]
    measured.sort(key=lambda place: (place.partial, losses[place.candidate]))
    unmeasured.sort(key=lambda place: losses[place.candidate])
    # The leader is whichever did best by luck too, so the gap to it must hold against every pair that could have led.
    pairs = comb(len(measured), 2)
    ranked = []
    for place in measured:
        own, leader = place.candidate, measured[0].candidate
        if place.partial:
            close = False
        elif own == leader:
            close = True
        else:
            close = _p_between(candidates[own], candidates[leader], metric) * pairs > CHANCE
        behind_in = _first_difference(metrics, losses[own], losses[leader])
        ranked.append(place._replace(close=close, behind_in=behind_in))
    return ranked + unmeasured
