"""Exact tests."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from math import cbrt, comb, exp, lgamma, log, sqrt

from evalstore.stats.distributions import phi


def mcnemar(lost: int, won: int) -> float:
    """Return the two-sided p-value for that many flips in each direction."""
    n, k = lost + won, min(lost, won)
    term = exp(_log_comb(n, k) - n * log(2))
    total = 0.0
    while term > total * 1e-17:
        total += term
        term *= k / (n - k + 1)
        k -= 1
    return min(1.0, 2 * total)


@cache
def fisher(b: int, m: int, s: int, n: int) -> tuple[int, int]:
    """Return, as a fraction, the chance of at most `s` passes in `n` trials beside `b` in `m`."""
    return sum(comb(n, j) * comb(m, b + s - j) for j in range(s + 1)), comb(m + n, b + s)


def _log_comb(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def excess_p(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """Return Fisher's one-sided p-value that the first of two groups has the larger share of hits."""
    both = hits + other_hits
    whole = _log_comb(size + other_size, both)
    total = 0.0
    for k in range(hits, min(size, both) + 1):
        term = exp(_log_comb(size, k) + _log_comb(other_size, both - k) - whole)
        total += term
        if term <= total * 1e-17 and k * (size + other_size) > both * size:
            break
    return min(1.0, total)


def any_excess_p(p: float, totals: Iterable[int], size: int, other_size: int) -> float:
    """Return a bound on the chance that some trait has an `excess_p` of at most `p`, if the groups are alike.

    `totals` has each trait's hits in both groups. Unlike in Bonferroni's bound, a rare trait adds what it can reach.
    """
    chance = 0.0
    for both, traits in Counter(totals).items():
        reached = 0.0
        for hits in range(min(size, both), max(0, both - other_size) - 1, -1):
            tail = excess_p(hits, size, both - hits, other_size)
            if tail > p * (1 + 1e-9):
                break
            reached = tail
        chance += traits * reached
    return min(1.0, chance)


def holm(ps: Sequence[float]) -> list[float]:
    """Adjust p-values for their number, by Holm's method. They keep their order."""
    adjusted = [0.0] * len(ps)
    highest = 0.0
    smallest_first = sorted(range(len(ps)), key=lambda at: ps[at])
    for rank, at in enumerate(smallest_first):
        highest = max(highest, min(1.0, ps[at] * (len(ps) - rank)))
        adjusted[at] = highest
    return adjusted


def _convolve(first: list[float], second: list[float]) -> list[float]:
    result = [0.0] * (len(first) + len(second) - 1)
    for shift, weight in enumerate(second):
        for at, chance in enumerate(first, shift):
            result[at] += chance * weight
    return result


def _exact_tail(shapes: Sequence[tuple[list[float], int]], observed: int) -> float:
    """Return the chance of a sum of at most `observed`, given each distribution and how many cases have it."""
    total = [1.0]
    for chances, count in shapes:
        for _ in range(count):
            total = _convolve(total, chances)[: observed + 1]
    return min(1.0, sum(total))


def type_p(groups: Mapping[tuple[int, int, int, int], int]) -> float:
    """Return the one-sided Cochran-Mantel-Haenszel p-value that a set of cases got worse.

    `groups` counts the cases that passed b of m trials before and s of k now, by (b, m, s, k).
    """
    shapes = []
    observed = 0
    mean = variance = skew = 0.0
    for (b, m, s, k), count in groups.items():
        t = b + s
        if t in (0, m + k):
            continue
        least = max(0, t - m)
        chances = [comb(k, j) * comb(m, t - j) / comb(m + k, t) for j in range(least, min(k, t) + 1)]
        centre = k * t / (m + k) - least
        shapes.append((chances, count))
        observed += (s - least) * count
        mean += centre * count
        variance += count * sum(chance * (j - centre) ** 2 for j, chance in enumerate(chances))
        skew += count * sum(chance * (j - centre) ** 3 for j, chance in enumerate(chances))
    if variance < 25:
        return _exact_tail(shapes, observed)
    z = (observed + 0.5 - mean) / sqrt(variance)
    skewness = skew / variance**1.5
    if abs(skewness) > 1e-6:  # The Wilson-Hilferty transformation.
        z = 6 / skewness * (cbrt(1 + skewness * z / 2) - 1) + skewness / 6
    return phi(z)
