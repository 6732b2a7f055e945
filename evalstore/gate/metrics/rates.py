"""The pass rate or the error rate of every case, at the baseline and at the candidate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from math import fsum, nan

from evalstore.gate.measures import Metric
from evalstore.gate.metrics.scopes import Scope
from evalstore.gate.metrics.series import Series
from evalstore.model.column import Column
from evalstore.model.summary import Pairs
from evalstore.stats.distributions import Z_POWER, normal_quantile
from evalstore.stats.estimates import Interval, paired_centre, paired_interval
from evalstore.stats.means import Spread, fewest_cases
from evalstore.stats.significance import type_p

Tally = tuple[int, int, int, int]
"""A case's passes or errors and its trials, at the baseline and then at the candidate."""


class RateSeries(Series):
    """A share of each case's trials. The counts allow an exact test, and spare a pass over the cases."""

    def __init__(
        self, metric: Metric, suite: Scope, tallies: Column[Tally], noise: Callable[[], Spread] = Spread
    ) -> None:
        self.tallies = tallies
        super().__init__(metric, suite, self._shares, lambda: ((), ()), noise)

    def _shares(self) -> tuple[Sequence[float], Sequence[float]]:
        old = self.tallies.map(lambda tally: tally[0] / tally[1] if tally[1] else nan)
        new = self.tallies.map(lambda tally: tally[2] / tally[3] if tally[3] else nan)
        return tuple(old), tuple(new)

    def case_variance(self, row: int) -> float:
        return self.new[row] * (1 - self.new[row]) / self.tallies[row][3]

    def _counts(self, scope: Scope) -> dict[Tally, int]:
        counts: Counter[Tally] = Counter()
        for span in scope.spans:
            counts.update(self.tallies.counts(span.start, span.stop))
        return {tally: count for tally, count in counts.items() if tally[1] and tally[3]}

    def pairs(self, scope: Scope) -> Pairs:
        counts = [(b / m, s / k, count) for (b, m, s, k), count in self._counts(scope).items()]
        return Pairs(
            n=sum(count for _, _, count in counts),
            old=fsum(old * count for old, _, count in counts),
            new=fsum(new * count for _, new, count in counts),
            squares=fsum((new - old) ** 2 * count for old, new, count in counts),
        )

    def _mean_p(self, scope: Scope, sign: int, alpha: float) -> float:
        counts = self._counts(scope)
        return type_p(counts if sign < 0 else {(m - b, m, k - s, k): n for (b, m, s, k), n in counts.items()})

    def p(self, scope: Scope) -> float:
        return min(1.0, 2 * self._mean_p(scope, 1 if self.pairs(scope).moments[1] > 0 else -1, 0.0))

    def interval(self, scope: Scope, tails: float = 0.05, stat: str = "mean") -> Interval | None:
        return paired_interval(*self.pairs(scope).moments, normal_quantile(tails))

    def cases_to_show(self, scope: Scope, gap: float, alpha: float, stat: str = "mean") -> int | None:
        n, total, squares = self.pairs(scope).moments
        z = normal_quantile(2 * alpha) + Z_POWER
        return fewest_cases(lambda more: z * paired_centre(more, total * more / n, squares * more / n)[1] <= gap)
