"""A slide: falls that were each let through, and together take a group clearly below a level that it held.

A group's mean score is also compared with its *levels*: the last 12 whole versions in the baseline's history, and one
older version for each doubling of age. So is a type's pass rate, when noise explains some of its losses. The group has
slid if it is clearly worse than one of those, and a case of it is worse than at the baseline. The test is the one for a
fall that blocks, at a 20 times smaller p unless a score has lost a quarter of its scale.

If the baseline is itself clearly below a level, that fall was accepted or forced through, and the levels before it no
longer count. Nor do those before the group's last approval, cases whose own falls were approved, or critical scores
whose breaks have landed.

A *steady* fall is measured from its peak, however long ago. That is a new low, after 12 versions that lost at least
twice what they regained. Every stored version then counts, back to one that was as bad. `prune` keeps such a peak. In a
noisier group the highest version is a lucky one, so the best of the levels stands in for it.
"""

from functools import cached_property
from math import isnan, nan

from evalstore.gate.falls import DOUBT, Check, GroupTest, got_worse, is_large_enough, without_outliers
from evalstore.gate.landmarks import Landmark, Landmarks
from evalstore.gate.measurements import Measurements
from evalstore.gate.series import STEEP
lazy from evalstore.gate.measures import HALF


def _loss(test: GroupTest) -> float:
    values = test.series.values(test.scope)
    return test.rule.sign * values.change if values else 0.0


class _Group:
    """One group of cases, measured from its earlier levels by the test that a fall must meet to block."""

    def __init__(self, test: GroupTest, landmarks: Landmarks) -> None:
        self._test, self._landmarks = test.for_a_block(), landmarks
        self._size = max(1, test.scope.size)

    def since(self, level: Landmark, later: Measurements) -> GroupTest:
        return self._test._replace(series=self._landmarks.between(self._test.series, level.values, later))

    def _means(self, earlier: Measurements) -> tuple[float, float]:
        """Return the group's mean in some earlier values, and now. Sums are several times as fast as pairing cases."""
        test, spans = self._test, self._test.scope.spans
        if test.series.metric.is_measure:
            old, new = earlier.total(spans) / self._size, test.series.after.total(spans) / self._size
            if not isnan(old + new):
                return old, new
        values = self._landmarks.between(test.series, earlier, test.series.after).values(test.scope)
        return (values.old, values.new) if values else (nan, nan)

    def loss_from(self, earlier: Measurements) -> float:
        old, new = self._means(earlier)
        return self._test.rule.sign * (new - old)

    def may_be_below(self, level: Landmark) -> bool:
        old, new = self._means(level.values)
        return self._test.rule.sign * (new - old) > self._test.tolerance(old)

    @cached_property
    def levels(self) -> list[Landmark]:
        return self._landmarks.of(self._test.scope.rows(), self._test.series.before, self.loss_from)

    def _settled_cases(self, level: Landmark) -> list[int]:
        """Return the cases whose own falls were accepted since a level, and the critical scores that have broken."""
        rows = self._landmarks.accepted_since(level)
        test = self.since(level, self._test.series.before)
        if test.critical and test.series.metric.is_measure:
            rows += test.series.moved(test.scope, test.rule.sign, HALF * test.series.metric.scale)
        return rows

    def fall(self, level: Landmark, later: Measurements) -> GroupTest | None:
        """Return the test by which some later values are clearly below a level, if they are."""
        test = self.since(level, later)
        if not is_large_enough(test):
            return None
        test = test.without(self._settled_cases(level))
        # The best of many earlier versions was a lucky one, so the evidence must be stronger.
        metric = test.series.metric
        is_steep = metric.is_measure and _loss(test) >= STEEP * metric.scale
        doubted = test if is_steep else test._replace(alpha=test.alpha / DOUBT)
        for each in (doubted, without_outliers(test)):
            if each and got_worse(each):
                return each
        return None

    def _still_below(self, level: Landmark, newest_first: list[Landmark]) -> list[Landmark]:
        """Return the versions in which the group has been clearly below a level ever since it fell."""
        for count, later in enumerate(newest_first):
            is_measured = self.since(level, later.values).series.values(self._test.scope)
            if is_measured and not self.fall(level, later.values):
                return newest_first[:count]
        return newest_first

    @cached_property
    def held_levels(self) -> list[Landmark]:
        """Return the levels since the last fall that landed.

        If the baseline is clearly below a level, the gate blocked that, and somebody accepted it or forced it through.
        """
        levels = self.levels
        for level in reversed(levels):
            if level in levels and self.fall(level, self._test.series.before):
                levels = self._still_below(level, levels[: levels.index(level)])
        return levels


def find_slide(test: GroupTest, landmarks: Landmarks, *, was_parked: bool) -> Check | None:
    """Return the slide, if this push takes the group clearly below one of the levels that it still holds.

    `was_parked` says that its falls landed only under a parking that no longer holds, so that it holds them all.
    """
    series, group = test.series, _Group(test, landmarks)
    if not was_parked and not series.pairs(test.scope).squares:
        return None
    levels = landmarks.with_other_suites if was_parked else group.levels
    lost = [level for level in levels if group.may_be_below(level)]
    lost.sort(key=lambda level: -group.loss_from(level.values))
    for level in lost:
        against = group.fall(level, series.after)
        if against is None:
            continue
        is_this_pushs_doing = level in group.held_levels and series.moved(test.scope, test.rule.sign)
        if not is_this_pushs_doing and not was_parked:
            continue
        values = against.series.values(against.scope)
        assert values is not None
        if not landmarks.is_superseded(level, values.old, str(test.key)):
            return Check(against, "worse", *values, is_large=True, since=level.version.version, was_parked=was_parked)
    return None
