"""The percentile paired bootstrap, for teams that already quote it. The gate never uses it.

It only reshuffles the flips that it saw, so it is not the default. If 1% of possible cases break, 50 cases show none
61% of the time, and its interval is 0 to 0.
"""

from collections.abc import Mapping
from math import sqrt
from random import Random

from evalstore.stats.estimates import Interval

RESAMPLES = 4000


def _binomial(random: Random, n: int, p: float) -> int:
    """Draw a number of successes: by the normal approximation if many are expected, else by inversion."""
    if p > 0.5:
        return n - _binomial(random, n, 1 - p)
    if n * p > 60:
        return min(n, max(0, round(random.gauss(n * p, sqrt(n * p * (1 - p))))))
    left = random.random()
    k = 0
    chance = (1 - p) ** n
    while left > chance and k < n:
        left -= chance
        chance *= (n - k) / (k + 1) * p / (1 - p)
        k += 1
    return k


def bootstrap(differences: Mapping[float, int], seed: int = 0, resamples: int = RESAMPLES) -> Interval:
    """Return the 95% interval of the mean, given how many cases have each difference.

    A resample only needs how often each distinct difference was drawn, so the number of cases costs nothing.
    """
    random, n = Random(seed), sum(differences.values())
    groups = sorted(differences.items())
    means = []
    for _ in range(resamples):
        draws, cases, total = n, n, 0.0
        for difference, count in groups:
            drawn = _binomial(random, draws, count / cases)
            total += difference * drawn
            draws -= drawn
            cases -= count
        means.append(total / n)
    means.sort()
    tail = resamples // 40
    return means[tail], means[-1 - tail]
