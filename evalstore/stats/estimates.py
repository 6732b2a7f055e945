"""Rates and paired differences, with their intervals. docs/methods.md gives the formulas."""

from __future__ import annotations

from collections.abc import Mapping
from math import sqrt
from typing import NamedTuple

from evalstore.stats.distributions import Z, phi, student_p, student_quantile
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


def bounded_delta(n: int, total: float, squares: float, scale: float = 1.0) -> Delta:
    """For values that can span no more than `scale`."""
    if not n:
        return Delta()
    unit = (n, total / scale, squares / scale**2)
    centre, error = paired_centre(*unit)
    low, high = paired_interval(*unit)
    return Delta(paired=n, estimate=total / n, interval=(low * scale, high * scale), p=2 * phi(-abs(centre) / error))


def rate_delta(differences: Mapping[float, int]) -> Delta:
    """For pass fractions; the test is McNemar's exact one when every case simply flipped or stayed."""
    delta = bounded_delta(*moments(differences))
    if delta.paired and set(differences) <= {-1, 0, 1}:
        return delta._replace(p=mcnemar(differences.get(-1, 0), differences.get(1, 0)))
    return delta


def student_delta(n: int, total: float, squares: float) -> Delta:
    """For values with no declared range."""
    if n < 2:
        return Delta(paired=n, estimate=total if n else None)
    mean = total / n
    error = sqrt(max(0.0, squares - total * mean) / (n - 1) / n)
    margin = student_quantile(n - 1) * error
    if error:
        p = student_p(mean / error, n - 1)
    elif mean:  # Every case moved by the same amount.
        p = 0.0
    else:
        p = 1.0
    return Delta(paired=n, estimate=mean, interval=(mean - margin, mean + margin), p=p)
