"""The mean of paired differences: its tests, its interval, and the cases that would settle a question about it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from math import sqrt
from typing import NamedTuple

from evalstore.stats.distributions import Z_POWER, phi, student_above, student_quantile
from evalstore.stats.estimates import Interval

BORROWED = 2
"""The degrees of freedom that a set of cases takes from the noise of the others."""
_EXACT_RANKS = 20
_MOST_CASES = 10**7


class Spread(NamedTuple):
    """A sum of squares about the mean, and its degrees of freedom."""

    squares: float = 0.0
    df: int = 0

    @staticmethod
    def of(n: int, total: float, squares: float) -> Spread:
        if not n:
            return Spread()
        about_mean = squares - total * total / n
        # What is left of equal differences is rounding.
        return Spread(about_mean if about_mean > 1e-12 * squares else 0.0, max(0, n - 1))

    @property
    def variance(self) -> float:
        return self.squares / self.df if self.df else 0.0


def _coarse_df(df: int) -> int:
    """From 40 degrees of freedom up the quantiles barely move, so a few cached ones serve for all."""
    if df < 40:
        return df
    if df < 120:
        return 60
    if df < 1000:
        return 200
    return _MOST_CASES


class MeanChange(NamedTuple):
    """The differences of `n` cases. With no `step` and no other cases, this is Student's paired t."""

    n: int
    mean: float
    variance: float
    df: int
    step: float = 0.0
    """For values that only move in whole steps, such as verdicts and ratings, the size of one."""

    @staticmethod
    def of(n: int, total: float, squares: float, *, others: Spread, step: float = 0.0) -> MeanChange:
        """A few cases can agree by luck, so they also answer to the noise of the suite's `others`."""
        own = Spread.of(n, total, squares)
        borrowed = min(BORROWED, others.df)
        blended = Spread(own.squares + borrowed * others.variance, own.df + borrowed)
        return MeanChange(n, total / n, max(own.variance, blended.variance), blended.df, step)

    def p(self, sign: int) -> float:
        """Return the one-sided p-value of a move up (1) or down (-1)."""
        if not self.df:
            return 1.0
        if not self.variance:
            return 0.0 if sign * self.mean > 0 else 1.0
        return student_above(sign * self.mean / sqrt(self.variance / self.n), self.df)

    def _error(self, n: int) -> float:
        """Ratings that all stayed put say little about the next case, so one more is imagined a step up, one down."""
        return sqrt((self.variance + 2 * self.step**2 / (n + 2)) / n)

    def interval(self, tails: float = 0.05) -> Interval | None:
        if not self.df:
            return None
        margin = student_quantile(self.df, tails) * self._error(self.n)
        return self.mean - margin, self.mean + margin

    def with_cases(self, n: int) -> MeanChange:
        """Return what `n` cases with the same mean and spread would give."""
        df = max(1, n - self.n + self.df)
        return self._replace(n=n, df=_coarse_df(df))

    def smallest_clear(self, alpha: float) -> float:
        """Return the smallest mean that a one-sided test at `alpha` calls a change."""
        return student_quantile(self.df, 2 * alpha) * sqrt(self.variance / self.n)

    def detectable(self, threshold: float) -> float:
        """Return the true change whose mean passes a threshold 80% of the time."""
        return threshold + Z_POWER * sqrt(self.variance / self.n)

    def cases_to_show(self, gap: float, alpha: float) -> int | None:
        """Return the cases at which, 80% of the time, a one-sided limit at `alpha` lies within `gap` of the mean."""

        def enough(n: int) -> bool:
            return (student_quantile(self.with_cases(n).df, 2 * alpha) + Z_POWER) * self._error(n) <= gap

        return fewest_cases(enough)


def fewest_cases(enough: Callable[[int], bool]) -> int | None:
    """Return None if no suite could be large enough."""
    n = bisect_left(range(_MOST_CASES), True, lo=2, key=enough)
    return n if n < _MOST_CASES else None


def _exact_rank_p(ranks: list[int], observed: int) -> float:
    """Return the share of all subsets of the ranks whose sum is at least the observed one."""
    ways = Counter({0: 1})
    for rank in ranks:
        ways.update({total + rank: count for total, count in ways.items()})
    return sum(count for total, count in ways.items() if total >= observed) / (1 << len(ranks))


def signed_rank_p(differences: Iterable[float]) -> float:
    """Return the one-sided p-value of a rise by Wilcoxon's test, ranking zeros as Pratt does.

    A judge that now and then gives a wild score drowns a mean, and barely touches the ranks.
    """
    counts = Counter(float(f"{difference:.9g}") for difference in differences)
    ranks: list[int] = []
    rose = 0
    below = counts.pop(0.0, 0)
    for size in sorted({abs(difference) for difference in counts}):
        tied = counts[size] + counts[-size]
        rank = 2 * below + tied + 1  # Doubled, so that a shared rank is whole.
        ranks += [rank] * tied
        rose += rank * counts[size]
        below += tied
    if len(ranks) <= _EXACT_RANKS:
        return _exact_rank_p(ranks, rose)
    deviation = sqrt(sum(rank * rank for rank in ranks))
    return phi((sum(ranks) + ranks[0] - 2 * rose) / deviation)
