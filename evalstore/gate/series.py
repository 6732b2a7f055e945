"""One metric of every case on two sides, and the tests of whether it has moved.

A push's blocking tests on metrics share a 5% chance of a false alarm. Warnings share another 5%. A metric gives two
thirds of its share to its types, and a third to their union. A mean has clearly moved if any one-sided test says so:

- Paired t (45% of the share). It borrows two degrees of freedom from other types' noise, and gives the intervals.
  Whole-number ratings add two imaginary cases of one step.
- Wilcoxon's signed ranks, with Pratt's zeros (45%).
- Fisher's test on three or more cases that lose a quarter of the scale (10%).

The last two tests use as many trials on each side. They are skipped above 5,000 cases, or if the t test's p exceeds
0.2. Without a margin, a fall under 5% of the scale needs a 20 times smaller p. `passed` and `errors` use the
Cochran-Mantel-Haenszel test.

Given 20 repeated trials, here or in recent versions, a mean other than latency has also moved if it passes five
standard deviations of a trial and every case's opposite move. If those repeats all agree, margins are exact, except on
`errors` and the top-level `max_drop`. Critical cases that lost half the scale are checked one by one, and count in
their group only if the three tests find its fall clear.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from math import ceil, fsum, sqrt
from operator import add, ne, sub
from typing import NamedTuple

from evalstore.gate.levels import SHARES, level_of, pooled
from evalstore.gate.measurements import ENOUGH_REPEATS, Measurements, RepeatNoise, Repeats, Shares
from evalstore.gate.scopes import Scope
from evalstore.model.column import Column, is_number, numbers_among
from evalstore.model.summary import Pairs
from evalstore.stats.distributions import Z_ONE_SIDED, Z_POWER, normal_quantile
from evalstore.stats.estimates import Interval, paired_centre, paired_interval
from evalstore.stats.means import MeanChange, Spread, fewest_cases, signed_rank_p
from evalstore.stats.percentiles import Percentiles, beyond, percentile, precedence_p
from evalstore.stats.significance import excess_p, type_p
lazy from evalstore.gate.measures import Metric

STEEP = 0.25 - 1e-9
"""The share of the scale by which a case moves steeply."""
MEAN_SHARE, RANK_SHARE, STEEP_SHARE = 0.45, 0.45, 0.1
"""How the three tests of a mean divide one chance of a false alarm."""
_MOST_RANKED = 5000
"""With more cases the t test alone finds any change of a size that matters."""
_HOPELESS = 0.2
"""Where the t test's p-value is above this, the slower tests are not tried."""
_FEW_SPANS = 2000
_SAMPLE = 2000
_FAR = 5
"""In standard deviations of a single trial."""


class Values(NamedTuple):
    """A statistic of the cases that have a value on both sides."""

    cases: int
    old: float
    new: float

    @property
    def change(self) -> float:
        change = self.new - self.old
        return change if abs(change) > 1e-12 * abs(self.old) else 0.0


def fewest_for(stat: str) -> int:
    """Return the cases below which a percentile is just the extreme value."""
    return max(5, round(1 / (1 - SHARES[stat])))


def _mean_of_first(repeats: Repeats, trials: int, scope: Scope) -> Sequence[float]:
    columns = [scope.pick(column) for column in repeats[:trials]]
    return [sum(values) / trials for values in zip(*columns, strict=True)]


def _is_above(values: Sequence[float], level: float) -> bytes:
    return bytes(map(float(level).__lt__, values))


class Series:
    """`suite` is every case, a span to a type. A `sign` is 1 for a move up, and -1 for a move down."""

    def __init__(
        self, metric: Metric, suite: Scope, before: Measurements, after: Measurements, noise: RepeatNoise
    ) -> None:
        self.metric, self.suite, self.before, self.after, self.noise = metric, suite, before, after, noise
        self._pairs: dict[range, Pairs] = {}
        self._sorted: dict[tuple[tuple[range, ...], str], list[Percentiles]] = {}

    def between(self, before: Measurements, after: Measurements) -> Series:
        """Return the same metric between two other sets of values."""
        if before is self.before and after is self.after:
            return self
        return type(self)(self.metric, self.suite, before, after, self.noise)

    @property
    def old(self) -> Sequence[float]:
        """Each case's mean, or NaN."""
        return self.before.means

    @property
    def new(self) -> Sequence[float]:
        return self.after.means

    @property
    def repeats(self) -> tuple[Repeats, Repeats]:
        return self.before.repeats, self.after.repeats

    @property
    def is_exact(self) -> bool:
        """Whether there have been repeats enough to show noise, and they showed none."""
        spread = self.noise.spread
        return spread.df >= ENOUGH_REPEATS and spread.variance <= (1e-9 * self.metric.scale) ** 2

    def dwarfs_noise(self, sign: int, size: float) -> bool:
        """Whether a mean's move is far more than any one case moves by chance.

        The tests go by the spread of the changes, which a real collapse of a few cases widens too. Repeats show the
        noise of a trial, and moves the other way that of an edit. A provider stalls too rarely for either to show it.
        """
        if self.metric.name == "latency" or self.moved(self.suite, -sign, size):
            return False
        spread = self.noise.spread
        return spread.df >= ENOUGH_REPEATS and size > _FAR * sqrt(spread.variance)

    def case_variance(self, row: int) -> float:
        """Return the variance of one case's mean at the candidate."""
        return self.noise.spread.variance / len(self.after.repeats)

    def _span(self, span: range) -> Pairs:
        if span not in self._pairs:
            self._pairs[span] = Pairs.of(self.old[span.start : span.stop], self.new[span.start : span.stop])
        return self._pairs[span]

    def pairs(self, scope: Scope) -> Pairs:
        if not 0 < len(scope.spans) <= _FEW_SPANS:
            return Pairs.of(scope.pick(self.old), scope.pick(self.new))
        n, old, new, squares = zip(*map(self._span, scope.spans), strict=True)
        return Pairs(sum(n), fsum(old), fsum(new), fsum(squares))

    def _paired_trials(self, repeats: Repeats, scope: Scope) -> Sequence[float]:
        """Return one side's trials, of the cases that have a value on both."""
        columns = [scope.pick(trials) for trials in repeats]
        if self.pairs(scope).n < scope.size:
            paired = is_number(list(map(sub, scope.pick(self.old), scope.pick(self.new), strict=True)))
            columns = [tuple(compress(trials, paired)) for trials in columns]
        return pooled(columns) if len(columns) > 1 else columns[0]

    def _percentiles(self, scope: Scope, stat: str) -> list[Percentiles]:
        """A percentile is of trials: a mean of repeats would have a shorter tail than a single one."""
        if (scope.spans, stat) not in self._sorted:
            sides = [Percentiles(self._paired_trials(side, scope), SHARES[stat]) for side in self.repeats]
            self._sorted[scope.spans, stat] = sides
        return self._sorted[scope.spans, stat]

    def values(self, scope: Scope, stat: str = "mean") -> Values | None:
        n, old, new, _ = self.pairs(scope)
        if not n:
            return None
        if stat not in SHARES:
            return Values(n, old / n, new / n)
        before, after = self._percentiles(scope, stat)
        return Values(n, before.at(SHARES[stat]), after.at(SHARES[stat]))

    def level(self, scope: Scope, stat: str = "mean", *, old: bool = False) -> float | None:
        """Return a statistic of all the candidate's cases, or the baseline's, paired or not."""
        values = self.values(scope, stat) if self.pairs(scope).n == scope.size else None
        if values:
            return values.old if old else values.new
        side = self.before if old else self.after
        return level_of(side.repeats if stat in SHARES else [side.means], scope, stat)

    def moved(self, scope: Scope, sign: int, by: float = 0.0) -> list[int]:
        """Return the rows that moved by more than an amount, and by more than rounding."""
        first, second = (self.new, self.old) if sign > 0 else (self.old, self.new)
        moves = map(sub, scope.pick(first), scope.pick(second), strict=True)
        least = by * (1 + 1e-9) + 1e-13 * self.metric.scale
        return list(compress(scope.rows(), map(least.__lt__, moves)))

    def outliers(self, scope: Scope) -> list[int]:
        """Return the rows that moved more than twice as far as the median case, either way.

        Only sizes decide, so leaving them out favours neither direction.
        """
        sizes = list(map(abs, map(sub, scope.pick(self.new), scope.pick(self.old), strict=True)))
        paired = numbers_among(sizes)
        if not paired:
            return []
        edge = 2 * percentile(paired, 0.5)
        return list(compress(scope.rows(), map(edge.__lt__, sizes)))

    @cached_property
    def step(self) -> float:
        """1 for ratings, which are whole numbers on a short scale; else 0."""
        if self.metric.spending or self.metric.scale > 10:
            return 0.0
        stride = 1 + len(self.old) // 200
        sample = pooled([side[0][::stride] for side in self.repeats])
        return 1.0 if all(value % 1 == 0 for value in sample) else 0.0

    @cached_property
    def _spreads(self) -> tuple[dict[range, Spread], Spread]:
        """The spread of the differences within each type, and within all of them."""
        spreads = {span: Spread.of(*self._span(span).moments) for span in self.suite.spans}
        total = Spread(fsum(each.squares for each in spreads.values()), sum(each.df for each in spreads.values()))
        return spreads, total

    def mean_change(self, scope: Scope) -> MeanChange:
        spreads, total = self._spreads
        own = [spreads[span] for span in scope.spans if span in spreads]
        squares = max(0.0, total.squares - fsum(each.squares for each in own))
        others = Spread(squares, total.df - sum(each.df for each in own))
        return MeanChange.of(*self.pairs(scope).moments, others=others, step=self.step)

    @cached_property
    def _usual_spread(self) -> Spread:
        """The spread of the suite's differences, less the largest twentieth."""
        stride = 1 + len(self.old) // _SAMPLE
        moves = sorted(numbers_among(tuple(map(sub, self.new[::stride], self.old[::stride], strict=True))), key=abs)
        usual = moves[: len(moves) * 19 // 20]
        return Spread.of(len(usual), fsum(usual), fsum(move * move for move in usual))

    def change_beside_usual_noise(self, scope: Scope) -> MeanChange:
        """Like `mean_change`, but a collapse elsewhere in the suite does not count as noise."""
        return MeanChange.of(*self.pairs(scope).moments, others=self._usual_spread, step=self.step)

    def matched(self, scope: Scope, sign: int) -> Sequence[float]:
        """Return the moves in one direction, with as many trials behind each side.

        The mean of five trials and a single trial differ in shape, which tests of signs would take for a change.
        """
        old, new = self.repeats
        if len(old) == len(new):
            before, after = scope.pick(self.old), scope.pick(self.new)
        else:
            shared = min(len(old), len(new))
            before, after = _mean_of_first(old, shared, scope), _mean_of_first(new, shared, scope)
        moves = map(sub, after, before, strict=True) if sign > 0 else map(sub, before, after, strict=True)
        return numbers_among(tuple(moves))

    @cached_property
    def _suite_moves(self) -> Sequence[float]:
        return self.matched(self.suite, 1)

    def _steep_p(self, moves: Sequence[float], sign: int) -> float:
        """A collapse of a few cases widens the spread that the t test goes by. Moves the other way show the noise."""
        steep = STEEP * self.metric.scale
        worse = beyond(moves, steep, 1)
        if self.metric.spending or worse < 3 or beyond(moves, -steep, -1):
            return 1.0
        other_way = beyond(self._suite_moves, -sign * steep, -sign)
        return excess_p(worse, len(moves), other_way, len(self._suite_moves))

    def _mean_p(self, scope: Scope, sign: int, alpha: float) -> float:
        p = self.mean_change(scope).p(sign) / MEAN_SHARE
        if alpha < p < _HOPELESS / MEAN_SHARE and scope.size <= _MOST_RANKED:
            moves = self.matched(scope, sign)
            p = min(p, signed_rank_p(moves) / RANK_SHARE, self._steep_p(moves, sign) / STEEP_SHARE)
        return p

    def is_clear(self, scope: Scope, sign: int, alpha: float, stat: str = "mean") -> bool:
        """Whether a move is beyond noise, at a chance `alpha` of saying so wrongly."""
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

    def _percentile_interval(self, scope: Scope, tails: float, stat: str) -> Interval | None:
        """Woodruff's way: the error of the share of trials above the percentile, from the cases that cross it."""
        values, share = self.values(scope, stat), SHARES[stat]
        if values is None or values.cases < fewest_for(stat):
            return None
        stride = 1 + scope.size // _MOST_RANKED
        was_above = _is_above(scope.pick(self.before.repeats[0])[::stride], values.old)
        is_above = _is_above(scope.pick(self.after.repeats[0])[::stride], values.new)
        crossed = stride * sum(map(ne, was_above, is_above, strict=True))
        reach = normal_quantile(tails) * sqrt(crossed + 1) / values.cases
        _, new = self._percentiles(scope, stat)
        return new.at(share - reach) - values.old, new.at(share + reach) - values.old

    def interval(self, scope: Scope, tails: float = 0.05, stat: str = "mean") -> Interval | None:
        """Return the interval of the change, if there are cases enough to give one."""
        if stat in SHARES:
            return self._percentile_interval(scope, tails, stat)
        change = self.mean_change(scope)
        interval = change.interval(tails)
        if interval and self.step and abs(change.mean) <= self.metric.scale:
            return max(interval[0], -self.metric.scale), min(interval[1], self.metric.scale)
        return interval

    def cases_to_show(self, scope: Scope, gap: float, alpha: float, stat: str = "mean") -> int | None:
        """Return about how many cases like these would put a one-sided limit within `gap` of the estimate."""
        if stat not in SHARES:
            change = self.mean_change(scope)
            return change.cases_to_show(gap, alpha) if change.df else None
        interval = self.interval(scope, 0.1, stat)
        if interval is None:
            return fewest_for(stat)
        if not gap:
            return None
        error = (interval[1] - interval[0]) / 2 / Z_ONE_SIDED
        return ceil(self.pairs(scope).n * ((normal_quantile(2 * alpha) + Z_POWER) * error / gap) ** 2)


Tally = tuple[int, int, int, int]
"""A case's passes or errors and its trials, at the baseline and then at the candidate."""


class RateSeries(Series):
    """A share of each case's trials. The counts allow an exact test, and spare a pass over the cases."""

    before: Shares
    after: Shares

    @cached_property
    def tallies(self) -> Column[Tally]:
        return self.before.fractions.zip(self.after.fractions, add)

    def case_variance(self, row: int) -> float:
        return self.new[row] * (1 - self.new[row]) / self.tallies[row][3]

    def _counts(self, scope: Scope) -> dict[Tally, int]:
        """Count the cases that have trials on both sides."""
        counts: Counter[Tally] = Counter()
        for span in scope.spans:
            counts.update(self.tallies.counts(span.start, span.stop))
        return {tally: count for tally, count in counts.items() if tally[1] and tally[3]}

    def pairs(self, scope: Scope) -> Pairs:
        counts = self._counts(scope)
        olds, news, squares = [], [], []
        for (before, trials_before, after, trials_after), count in counts.items():
            old, new = before / trials_before, after / trials_after
            olds.append(old * count)
            news.append(new * count)
            squares.append((new - old) ** 2 * count)
        return Pairs(sum(counts.values()), fsum(olds), fsum(news), fsum(squares))

    def _mean_p(self, scope: Scope, sign: int, alpha: float) -> float:
        counts = self._counts(scope)
        if sign > 0:  # The test is of a fall, so count the other trials.
            counts = {(m - b, m, k - s, k): cases for (b, m, s, k), cases in counts.items()}
        return type_p(counts)

    def p(self, scope: Scope) -> float:
        _, total, _ = self.pairs(scope).moments
        return min(1.0, 2 * self._mean_p(scope, 1 if total > 0 else -1, 0.0))

    def interval(self, scope: Scope, tails: float = 0.05, stat: str = "mean") -> Interval | None:
        return paired_interval(*self.pairs(scope).moments, normal_quantile(tails))

    def cases_to_show(self, scope: Scope, gap: float, alpha: float, stat: str = "mean") -> int | None:
        n, total, squares = self.pairs(scope).moments
        z = normal_quantile(2 * alpha) + Z_POWER

        def enough(cases: int) -> bool:
            _, error = paired_centre(cases, total * cases / n, squares * cases / n)
            return z * error <= gap

        return fewest_cases(enough)
