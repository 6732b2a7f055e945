"""One metric of every case, at the baseline and at the candidate."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import compress
from math import ceil, fsum, sqrt
from operator import eq, ne, sub
from typing import NamedTuple

from evalstore.gate.measures import Metric
from evalstore.gate.metrics.levels import SHARES, known, level_of, pooled
from evalstore.gate.metrics.repeats import ENOUGH_REPEATS
from evalstore.gate.metrics.scopes import Scope
from evalstore.model.summary import Pairs
from evalstore.stats.distributions import Z_ONE_SIDED, Z_POWER, normal_quantile
from evalstore.stats.estimates import Interval
from evalstore.stats.means import MeanChange, Spread, signed_rank_p
from evalstore.stats.percentiles import Percentiles, beyond, precedence_p
from evalstore.stats.significance import excess_p

STEEP = 0.25 - 1e-9
"""The share of the scale by which a case moves steeply."""
MEAN_SHARE, RANK_SHARE, STEEP_SHARE = 0.45, 0.45, 0.1
"""How the three tests of a mean divide one chance of a false alarm."""
_MOST_RANKED = 5000
"""With more cases the t test alone finds any change of a size that matters."""
_HOPELESS = 0.2
"""Where the t test's p-value is above this, the slower tests are not tried."""
_FEW_SPANS = 2000
_FAR = 5
"""In standard deviations of a single trial."""

Repeats = Sequence[Sequence[float]]
"""Each case's first scheduled trial, then each case's second, and so on. NaN stands where there is none."""


class Values(NamedTuple):
    """A statistic of the cases that have a value on both sides."""

    cases: int
    old: float
    new: float

    @property
    def change(self) -> float:
        change = self.new - self.old
        return change if abs(change) > 1e-12 * abs(self.old) else 0.0


class Series:
    """`old` and `new` hold each case's mean, or NaN. `suite` is every case, a span to a type."""

    def __init__(
        self,
        metric: Metric,
        suite: Scope,
        means: Callable[[], tuple[Sequence[float], Sequence[float]]],
        repeats: Callable[[], tuple[Repeats, Repeats]],
        noise: Callable[[], Spread] = Spread,
    ) -> None:
        self.metric, self.suite = metric, suite
        self._means, self._repeats, self._repeat_noise = cache(means), repeats, noise
        self._pairs: dict[range, Pairs] = {}
        self._sorted: dict[tuple[tuple[range, ...], str], list[Percentiles]] = {}

    @cached_property
    def old(self) -> Sequence[float]:
        return self._means()[0]

    @cached_property
    def new(self) -> Sequence[float]:
        return self._means()[1]

    @cached_property
    def repeats(self) -> tuple[Repeats, Repeats]:
        old, new = self._repeats()
        return old if len(old) > 1 else [self.old], new if len(new) > 1 else [self.new]

    @cached_property
    def repeat_noise(self) -> Spread:
        """The spread of one case's trials. Finding it may load earlier versions."""
        return self._repeat_noise()

    @property
    def is_exact(self) -> bool:
        """Whether there have been repeats enough to show noise, and they showed none."""
        return self.repeat_noise.df >= ENOUGH_REPEATS and self.repeat_noise.variance <= (1e-9 * self.metric.scale) ** 2

    def dwarfs_noise(self, sign: int, size: float) -> bool:
        """Whether a mean's move is far more than any one case moves by chance.

        The tests go by the spread of the changes, which a real collapse of a few cases widens too. Repeats show the
        noise of a trial, and moves the other way that of an edit. A provider stalls too rarely for either to show it.
        """
        if self.metric.name == "latency" or self.moved(self.suite, -sign, size):
            return False
        return self.repeat_noise.df >= ENOUGH_REPEATS and size > _FAR * sqrt(self.repeat_noise.variance)

    def case_variance(self, row: int) -> float:
        """Return the variance of one case's mean at the candidate."""
        return self.repeat_noise.variance / len(self.repeats[1])

    def _span(self, span: range) -> Pairs:
        if span not in self._pairs:
            self._pairs[span] = Pairs.of(self.old[span.start : span.stop], self.new[span.start : span.stop])
        return self._pairs[span]

    def pairs(self, scope: Scope) -> Pairs:
        if not 0 < len(scope.spans) <= _FEW_SPANS:
            return Pairs.of(scope.pick(self.old), scope.pick(self.new))
        n, old, new, squares = zip(*map(self._span, scope.spans), strict=True)
        return Pairs(sum(n), fsum(old), fsum(new), fsum(squares))

    def _percentiles(self, scope: Scope, stat: str) -> list[Percentiles]:
        """A percentile is of trials: a mean of repeats would have a shorter tail than a single one."""
        if (scope.spans, stat) not in self._sorted:
            sides = [[scope.pick(trials) for trials in side] for side in self.repeats]
            if self.pairs(scope).n < scope.size:
                differences = list(map(sub, scope.pick(self.old), scope.pick(self.new)))
                paired = bytes(map(eq, differences, differences))
                sides = [[tuple(compress(trials, paired)) for trials in side] for side in sides]
            both = (pooled(side) if len(side) > 1 else side[0] for side in sides)
            self._sorted[scope.spans, stat] = [Percentiles(trials, SHARES[stat]) for trials in both]
        return self._sorted[scope.spans, stat]

    def values(self, scope: Scope, stat: str = "mean") -> Values | None:
        n, old, new, _ = self.pairs(scope)
        if not n:
            return None
        if stat not in SHARES:
            return Values(n, old / n, new / n)
        return Values(n, *(side.at(SHARES[stat]) for side in self._percentiles(scope, stat)))

    def level(self, scope: Scope, stat: str = "mean", *, old: bool = False) -> float | None:
        """Return a statistic of all the candidate's cases, or the baseline's, paired or not."""
        if self.pairs(scope).n == scope.size and (values := self.values(scope, stat)):
            return values.old if old else values.new
        if stat in SHARES:
            return level_of(self.repeats[0 if old else 1], scope, stat)
        return level_of([self.old if old else self.new], scope, stat)

    def moved(self, scope: Scope, sign: int, by: float = 0.0) -> list[int]:
        """Return the rows that moved up (1) or down (-1) by more than an amount."""
        first, second = (self.new, self.old) if sign > 0 else (self.old, self.new)
        moves = map(sub, scope.pick(first), scope.pick(second))
        return list(compress(scope.rows(), map((by * (1 + 1e-9) + 1e-13 * self.metric.scale).__lt__, moves)))

    @cached_property
    def step(self) -> float:
        """Ratings are whole numbers on a short scale."""
        if self.metric.spending or self.metric.scale > 10:
            return 0.0
        sample = known([value for side in self.repeats for value in side[0][:: 1 + len(self.old) // 200]])
        return 1.0 if all(value % 1 == 0 for value in sample) else 0.0

    @cached_property
    def _noise(self) -> tuple[dict[range, Spread], Spread]:
        """The spread of the differences within each type, and within all of them."""
        spreads = {span: Spread.of(*self._span(span).moments) for span in self.suite.spans}
        return spreads, Spread(fsum(each.squares for each in spreads.values()), sum(s.df for s in spreads.values()))

    def mean_change(self, scope: Scope) -> MeanChange:
        spreads, total = self._noise
        own = [spreads[span] for span in scope.spans if span in spreads]
        others = Spread(max(0.0, total.squares - fsum(s.squares for s in own)), total.df - sum(s.df for s in own))
        return MeanChange.of(*self.pairs(scope).moments, others=others, step=self.step)

    def matched(self, scope: Scope, sign: int) -> Sequence[float]:
        """Return the moves in one direction, with as many trials behind each side.

        The mean of five trials and a single trial differ in shape, which tests of signs would take for a change.
        """
        old, new = self.repeats
        if len(old) == len(new):
            before, after = scope.pick(self.old), scope.pick(self.new)
        else:
            shared = min(len(old), len(new))
            before, after = (
                [total / shared for total in map(sum, zip(*map(scope.pick, side[:shared]), strict=True))]
                for side in (old, new)
            )
        return known(tuple(map(sub, after, before) if sign > 0 else map(sub, before, after)))

    @cached_property
    def _suite_moves(self) -> Sequence[float]:
        return self.matched(self.suite, 1)

    def _steep_p(self, moves: Sequence[float], sign: int) -> float:
        """A collapse of a few cases widens the spread that the t test goes by. Moves the other way show the noise."""
        steep = STEEP * self.metric.scale
        worse = beyond(moves, steep, 1)
        if self.metric.spending or worse < 3 or beyond(moves, -steep, -1):
            return 1.0
        return excess_p(worse, len(moves), beyond(self._suite_moves, -sign * steep, -sign), len(self._suite_moves))

    def _mean_p(self, scope: Scope, sign: int, alpha: float) -> float:
        p = self.mean_change(scope).p(sign) / MEAN_SHARE
        if alpha < p < _HOPELESS / MEAN_SHARE and scope.size <= _MOST_RANKED:
            moves = self.matched(scope, sign)
            p = min(p, signed_rank_p(moves) / RANK_SHARE, self._steep_p(moves, sign) / STEEP_SHARE)
        return p

    def is_clear(self, scope: Scope, sign: int, alpha: float, stat: str = "mean") -> bool:
        """Whether a move up (1) or down (-1) is beyond noise, at a chance `alpha` of saying so wrongly."""
        if stat not in SHARES:
            return self._mean_p(scope, sign, alpha) <= alpha
        # Few trials lie beyond a percentile, so a shift of them all counts too.
        if self._mean_p(scope, sign, alpha / 2) <= alpha / 2:
            return True
        old, new = self._percentiles(scope, stat)
        return precedence_p(old.values, new.values, old.at(SHARES[stat]), sign) <= alpha / 2

    def p(self, scope: Scope) -> float:
        """Return the two-sided p-value that goes with the interval of the mean."""
        change = self.mean_change(scope)
        return min(1.0, 2 * change.p(1 if change.mean > 0 else -1))

    def interval(self, scope: Scope, tails: float = 0.05, stat: str = "mean") -> Interval | None:
        """Return the interval of the change, if there are cases enough to give one."""
        if stat not in SHARES:
            interval, scale = self.mean_change(scope).interval(tails), self.metric.scale
            return (max(interval[0], -scale), min(interval[1], scale)) if interval and self.step else interval
        values, share = self.values(scope, stat), SHARES[stat]
        if values is None or values.cases < fewest_for(stat):
            return None
        # Woodruff's way: the error of the share of trials above the percentile, from the cases that cross it.
        stride = 1 + scope.size // _MOST_RANKED
        before, after = (scope.pick(side[0])[::stride] for side in self.repeats)
        crossed = stride * sum(map(ne, map(float(values.old).__lt__, before), map(float(values.new).__lt__, after)))
        reach = normal_quantile(tails) * sqrt(crossed + 1) / values.cases
        new = self._percentiles(scope, stat)[1]
        return new.at(share - reach) - values.old, new.at(share + reach) - values.old

    def cases_to_show(self, scope: Scope, gap: float, alpha: float, stat: str = "mean") -> int | None:
        """Return about how many cases like these would put a one-sided limit within `gap` of the estimate."""
        if stat not in SHARES:
            return self.mean_change(scope).cases_to_show(gap, alpha) if self.mean_change(scope).df else None
        if (interval := self.interval(scope, 0.1, stat)) is None:
            return fewest_for(stat)
        error = (interval[1] - interval[0]) / 2 / Z_ONE_SIDED
        return ceil(self.pairs(scope).n * ((normal_quantile(2 * alpha) + Z_POWER) * error / gap) ** 2) if gap else None


def fewest_for(stat: str) -> int:
    """The cases below which a percentile is just the extreme value."""
    return max(5, round(1 / (1 - SHARES[stat])))
