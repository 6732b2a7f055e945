"""How small a change in each metric the gate would catch, by its own tests and its own error budget."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from evalstore.config import Suite
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import decide
from evalstore.gate.falls import DOUBT, GroupTest
from evalstore.gate.measurements import OneTrial, has_repeats
from evalstore.gate.measures import ORDINARY_FALL, Metric
from evalstore.gate.review import MetricReview
from evalstore.gate.series import MEAN_SHARE
from evalstore.gate.situation import Situation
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
    """None for a built-in rule."""
    blocks: bool
    cases: int
    variance: float
    detectable: float
    """The change of the mean that is caught 80% of the time."""
    effect: float
    cases_needed: int | None
    """To catch `effect`; None if that is too small to be a finding at all."""


class NoiseSample(NamedTuple):
    """Where noise is measured: in an edit or, with no `old`, between the repeats of one version."""

    old: Snapshot | None
    new: Snapshot
    changed: bool = False
    """The edit really changed something, so it overstates the noise."""


def _tests_of_means(comparison: Comparison) -> Iterator[GroupTest]:
    plan = MetricReview(comparison).plan
    for test in plan.configured:
        if not test.rule.is_limit and test.rule.stat == "mean" and not test.series.metric.is_rate:
            yield test
    for built_in in plan.built_in:
        yield from (test for test in built_in.tests if test.series.metric.is_score)


def _noise(test: GroupTest, *, compares: bool) -> MeanChange | None:
    """Take the spread of the differences from the version before or, failing that, between repeats."""
    series, scope = test.series, test.scope
    samples = [series]
    if not compares:
        trials = [OneTrial(series.after, number) for number in range(len(series.after.repeats))]
        samples = [series.between(first, second) for first, second in pairwise(trials)]
    changes = [sample.mean_change(scope) for sample in samples if sample.values(scope)]
    if not changes or not changes[0].df:
        return None
    return changes[0]._replace(variance=sum(change.variance for change in changes) / len(changes))


def _threshold(test: GroupTest, noise: MeanChange) -> float:
    """Return the smallest change of the mean that a test reports."""
    tolerance = test.tolerance(test.series.level(test.scope) or 0)
    usual = max(tolerance, noise.smallest_clear(test.alpha * MEAN_SHARE))
    if not test.rule.built_in:
        return usual
    ordinary = ORDINARY_FALL * test.series.metric.scale
    doubted = max(tolerance, noise.smallest_clear(test.alpha / DOUBT * MEAN_SHARE))
    return doubted if doubted < ordinary else max(usual, ordinary)


def _is_caught(test: GroupTest, effect: float, noise: MeanChange) -> bool:
    if noise.step:
        # Ratings cannot all move a little. Some move a whole step and others none, which adds to the spread.
        part = effect % noise.step
        noise = noise._replace(variance=noise.variance + part * (noise.step - part))
    return noise.detectable(_threshold(test, noise)) <= effect


def _smallest_caught(test: GroupTest, noise: MeanChange) -> float:
    effect = noise.detectable(_threshold(test, noise))
    while not _is_caught(test, effect, noise):
        effect += noise.step / 100
    return effect


def _finds_change(suite: Suite, old: Snapshot, new: Snapshot) -> bool:
    """Whether the gate finds a score, or a metric under a margin, to be worse."""
    decision = decide(Situation(suite, Comparison(old, new, suite)))
    if decision.metrics is None:
        return False
    if any(found.outcome == "worse" and not found.rule.is_limit for found in decision.metrics.checks):
        return True
    falls = ("critical-score-drop", "score-drop", "case-score-drop")
    return any(finding.rule in falls and finding.level != "note" for finding in decision.findings)


def _has_all_of(results: Snapshot, other: Snapshot) -> bool:
    types = {group.type for group in results.table.groups}
    return results.extents.keys() >= other.extents.keys() and all(group.type in types for group in other.table.groups)


def noise_sample(suite: Suite, new: Snapshot, earlier: Iterable[Snapshot]) -> NoiseSample:
    """Take the last edit that was neither a break nor a fix; failing that, the last repeats."""
    versions = [new, *islice(earlier, _MOST_EDITS)]
    # A version that lacks some of the types or metrics would leave those without a figure.
    usable = [version for version in versions if _has_all_of(version, new)]
    for after, before in pairwise(usable):
        if not (_finds_change(suite, before, after) or _finds_change(suite, after, before)):
            return NoiseSample(before, after)
    for version in usable:
        if has_repeats(version):
            return NoiseSample(None, version)
    if len(usable) > 1:
        return NoiseSample(usable[1], new, changed=True)
    return NoiseSample(versions[1] if len(versions) > 1 else None, new)


def _sensitivity(test: GroupTest, noise: MeanChange, effect: float | None) -> Sensitivity:
    metric, rule = test.series.metric, test.rule
    if not effect:
        size = abs(test.series.level(test.scope) or 0) if metric.spending else metric.scale
        effect = USUAL_EFFECT * size
    return Sensitivity(
        metric=metric,
        scope=test.scope.title,
        rule=None if rule.built_in else rule,
        blocks=test.critical if rule.built_in else rule.level == "block",
        cases=noise.n,
        variance=noise.variance,
        detectable=_smallest_caught(test, noise),
        effect=effect,
        cases_needed=fewest_cases(lambda cases: _is_caught(test, effect, noise.with_cases(cases))),
    )


def sensitivities(suite: Suite, sample: NoiseSample, now: Snapshot, effect: float | None) -> Iterator[Sensitivity]:
    """The tests and their cases are those of `now`."""
    in_sample = _tests_of_means(Comparison(sample.old or sample.new, sample.new, suite))
    sampled = {(test.key, test.rule): test for test in in_sample}
    for test in _tests_of_means(Comparison(now, now, suite)):
        cases, measured = test.series.pairs(test.scope).n, sampled.get((test.key, test.rule))
        noise = _noise(measured, compares=sample.old is not None) if measured and cases else None
        if noise is not None:
            yield _sensitivity(test, noise if cases == noise.n else noise.with_cases(cases), effect)
