"""Rates and paired differences, with their intervals.

- Pass rate: the mean `p` of `n` cases' pass fractions, with variance `v`. Wilson's interval uses the size `n(n·p(1-p) +
  1) / (n·v + 1)`.
- Paired difference: Bonett and Price's interval, which adds two imaginary cases of +1 and -1. For per-case differences
  `d` it is `c ± z·se`, with `c = Σd / (n+2)` and `se² = ((Σd² + 2)/(n+2) - c²) / (n+2)`. The p-value is McNemar's exact
  test, or `2Φ(-abs(c)/se)` with repeats. Where the two disagree, the wording follows the test. Tables adjust p-values
  by Holm, but not intervals.
"""

from collections.abc import Mapping
from math import sqrt
from typing import NamedTuple

from evalstore.stats.distributions import Z, phi
from evalstore.stats.significance import mcnemar

Interval = tuple[float, float]


def wilson(p: float, n: float) -> Interval:
    centre = p + Z * Z / (2 * n)
    spread = Z * sqrt(p * (1 - p) / n + Z * Z / (4 * n * n))
    scale = 1 + Z * Z / n
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)


def rate(fractions: Mapping[float, int]) -> tuple[float, Interval]:
    """Average over cases, given how many cases have each pass fraction.

    Repeats of a case are not independent draws, so they narrow the interval only as far as they narrow the
    spread between cases. With one trial a case this is Wilson's interval.
    """
    n = sum(fractions.values())
    p = sum(value * count for value, count in fractions.items()) / n
    variance = sum((value - p) ** 2 * count for value, count in fractions.items()) / n
    effective_size = n * (n * p * (1 - p) + 1) / (n * variance + 1)
    return p, wilson(p, effective_size)


def paired_centre(n: int, total: float, squares: float) -> tuple[float, float]:
    """Return the centre and standard error of differences in [-1, 1], with imaginary cases at +1 and -1."""
    centre = total / (n + 2)
    return centre, sqrt(((squares + 2) / (n + 2) - centre * centre) / (n + 2))


def paired_interval(n: int, total: float, squares: float, z: float = Z) -> Interval:
    centre, error = paired_centre(n, total, squares)
    return max(-1.0, centre - z * error), min(1.0, centre + z * error)


class Delta(NamedTuple):
    """A paired difference, new minus old. Without pairs there is no estimate."""

    paired: int = 0
    estimate: float | None = None
    interval: Interval | None = None
    p: float | None = None


def moments(differences: Mapping[float, int]) -> tuple[int, float, float]:
    """Return the number, sum and sum of squares of counted differences."""
    items = differences.items()
    total = round(sum(d * count for d, count in items), 9)  # Thirds that cancel are no change.
    return sum(differences.values()), total, sum(d * d * count for d, count in items)


def rate_delta(differences: Mapping[float, int]) -> Delta:
    """For pass fractions; the test is McNemar's exact one when every case simply flipped or stayed."""
    n, total, squares = moments(differences)
    if not n:
        return Delta()
    if set(differences) <= {-1, 0, 1}:
        p = mcnemar(differences.get(-1, 0), differences.get(1, 0))
    else:
        centre, error = paired_centre(n, total, squares)
        p = 2 * phi(-abs(centre) / error)
    return Delta(paired=n, estimate=total / n, interval=paired_interval(n, total, squares), p=p)
