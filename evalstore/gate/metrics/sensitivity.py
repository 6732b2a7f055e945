"""How small a change in each metric the gate would catch, by its own tests and its own error budget."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from evalstore.config import Suite
from evalstore.gate.compare import Comparison
from evalstore.gate.measures import Metric
from evalstore.gate.metrics.margins import margin_of
from evalstore.gate.metrics.moves import DOUBT, ORDINARY_FALL, least_move
from evalstore.gate.metrics.paired import Metrics
from evalstore.gate.metrics.plan import Plan
from evalstore.gate.metrics.repeats import has_repeats
from evalstore.gate.metrics.review import MetricReview
from evalstore.gate.metrics.scopes import Scope
from evalstore.gate.metrics.series import MEAN_SHARE, Series
from evalstore.model.metrics import MetricRule
from evalstore.model.snapshot import Snapshot
from evalstore.stats.means import MeanChange, fewest_cases

USUAL_EFFECT = 0.1
"""Of a score's scale, or of the baseline for time, tokens and money."""
_MOST_EDITS = 8


class Sensitivity(NamedTuple):
    metric: Metric
    scope: str
    rule: MetricRule | None
    blocks: bool
    cases: int
    variance: float
    detectable: float
    """The change of the mean that is caught 80% of the time."""
    effect: float
    cases_needed: int | None
    """To catch `effect`; None if that is too small to be a finding at all."""


def _noise(series: Series, scope: Scope, *, compares: bool) -> MeanChange | None:
    """Take the spread of the differences from the version before or, failing that, between repeats."""
    samples = [series]
    if not compares:
        pairs = pairwise(series.repeats[1])
        samples = [Series(series.metric, series.suite, partial(_same, pair), lambda: ((), ())) for pair in pairs]
    changes = [each.mean_change(scope) for each in samples if each.values(scope)]
    if not changes or not changes[0].df:
        return None
    return changes[0]._replace(variance=sum(change.variance for change in changes) / len(changes))


def _same(pair: tuple[Sequence[float], Sequence[float]]) -> tuple[Sequence[float], Sequence[float]]:
    return pair


def _rule_threshold(alpha: float, margin: float, noise: MeanChange) -> float:
    return max(margin, noise.smallest_clear(alpha * MEAN_SHARE))


def _watch_threshold(alpha: float, least: float, ordinary: float, noise: MeanChange) -> float:
    small = _rule_threshold(alpha / DOUBT, least, noise)
    return small if small < ordinary else _rule_threshold(alpha, max(least, ordinary), noise)


Test = tuple[Series, Scope, MetricRule | None, bool, Callable[[MeanChange], float]]


def _tests(plan: Plan) -> Iterator[Test]:
    """Yield each test of a mean, with the function that gives the smallest change that it reports."""
    for rule, series, scope in plan.applications:
        if not rule.is_limit and rule.stat == "mean" and not series.metric.is_rate:
            margin = margin_of(rule, series.level(scope) or 0)
            yield series, scope, rule, rule.level == "block", partial(_rule_threshold, plan.rule_alpha(rule), margin)
    for watch in (watch for watch in plan.watches if watch.series.metric.is_score):
        ordinary = ORDINARY_FALL * watch.series.metric.scale
        for scope in filter(None, [*watch.parts, watch.together]):
            least = least_move(watch, watch.series.level(scope) or 0)
            threshold = partial(_watch_threshold, plan.watch_alpha(watch, scope), least, ordinary)
            yield watch.series, scope, None, watch.blocks, threshold


def _is_caught(effect: float, noise: MeanChange, threshold: Callable[[MeanChange], float]) -> bool:
    if noise.step:
        # Ratings cannot all move a little. Some move a whole step and others none, which adds to the spread.
        part = effect % noise.step
        noise = noise._replace(variance=noise.variance + part * (noise.step - part))
    return noise.detectable(threshold(noise)) <= effect


def _smallest(noise: MeanChange, threshold: Callable[[MeanChange], float]) -> float:
    effect = noise.detectable(threshold(noise))
    while not _is_caught(effect, noise, threshold):
        effect += noise.step / 100
    return effect


def _cases_for(effect: float, noise: MeanChange, threshold: Callable[[MeanChange], float]) -> int | None:
    return fewest_cases(lambda n: _is_caught(effect, noise.with_cases(n), threshold))


class Sample(NamedTuple):
    """Where noise is measured: in an edit or, with no `old`, between the repeats of one version."""

    old: Snapshot | None
    new: Snapshot
    changed: bool = False
    """The edit really changed something, so it overstates the noise."""


def _finds_change(suite: Suite, old: Snapshot, new: Snapshot) -> bool:
    review = MetricReview(Comparison(old, new, suite))
    worse = [each for each in review.checks if each.outcome == "worse" and not each.rule.is_limit]
    moved = [move for move in review.moves if move.series.metric.is_score]
    return bool(worse or moved or any(fall.notable for fall in review.steep_falls))


def _contents(results: Snapshot) -> set[tuple[str, str]]:
    return {*(("type", group.type) for group in results.table.groups), *(("metric", name) for name in results.extents)}


def noise_sample(suite: Suite, new: Snapshot, earlier: Iterable[Snapshot]) -> Sample:
    """Take the last edit that was neither a break nor a fix; failing that, the last repeats."""
    versions = [new, *islice(earlier, _MOST_EDITS)]
    # A version that lacks some of the types or metrics would leave those without a figure.
    usable = [each for each in versions if _contents(each) >= _contents(new)]
    for after, before in pairwise(usable):
        if not (_finds_change(suite, before, after) or _finds_change(suite, after, before)):
            return Sample(before, after)
    if repeated := next(filter(has_repeats, usable), None):
        return Sample(None, repeated)
    if len(usable) > 1:
        return Sample(usable[1], new, changed=True)
    return Sample(versions[1] if len(versions) > 1 else None, new)


def sensitivities(suite: Suite, sample: Sample, now: Snapshot, effect: float | None) -> Iterator[Sensitivity]:
    """The tests and their cases are those of `now`."""
    past = Metrics(Comparison(sample.old or sample.new, sample.new, suite))
    samples = {
        (series.metric.name, scope.title, rule): (series, scope) for series, scope, rule, _, _ in _tests(Plan(past))
    }
    for series, scope, rule, blocks, threshold in _tests(Plan(Metrics(Comparison(now, now, suite)))):
        metric, cases = series.metric, series.pairs(scope).n
        measured = samples.get((metric.name, scope.title, rule))
        if not (measured and cases) or (noise := _noise(*measured, compares=sample.old is not None)) is None:
            continue
        if cases != noise.n:
            noise = noise.with_cases(cases)
        wanted = effect or USUAL_EFFECT * (abs(series.level(scope) or 0) if metric.spending else metric.scale)
        yield Sensitivity(
            metric=metric,
            scope=scope.title,
            rule=rule,
            blocks=blocks,
            cases=noise.n,
            variance=noise.variance,
            detectable=_smallest(noise, threshold),
            effect=wanted,
            cases_needed=_cases_for(wanted, noise, threshold),
        )
