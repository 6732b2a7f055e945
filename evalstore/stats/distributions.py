"""The normal and Student distributions, as far as the reports need them."""

from functools import cache
from math import atan, cos, erfc, exp, log, pi, sin, sqrt

Z = 1.959963984540054
"""Two-sided 95%."""
Z_ONE_SIDED = 1.6448536269514722
Z_POWER = 0.8416212335729143
"""80% power."""


def phi(x: float) -> float:
    return erfc(-x / sqrt(2)) / 2


def _cosine_series(angle: float, df: int) -> float:
    """Sum the terms of Student's distribution function: the odd powers of the cosine for an odd `df`, else the even."""
    lowest_power = df % 2
    term = cos(angle) ** lowest_power
    total = 0.0
    for power in range(lowest_power, df - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    return total


def student_p(t: float, df: int) -> float:
    """Return the two-sided p-value of t: a finite series, or a normal approximation from 200 degrees up."""
    t = abs(t)
    if df >= 200:
        return 2 * phi(-t * (1 - 1 / (4 * df)) / sqrt(1 + t * t / (2 * df)))
    angle = atan(t / sqrt(df))
    if df % 2:
        inside = 2 / pi * (angle + sin(angle) * _cosine_series(angle, df))
    else:
        inside = sin(angle) * _cosine_series(angle, df)
    return max(0.0, 1 - inside)


def student_above(t: float, df: int) -> float:
    """Return the chance of a t at least this high."""
    tail = student_p(t, df) / 2
    return tail if t > 0 else 1 - tail


@cache
def student_quantile(df: int, tails: float = 0.05) -> float:
    """Return the t that leaves this chance in the two tails together."""

    # The secant method, on logarithms: there a tail is nearly a straight line, however heavy it is.
    def miss(log_t: float) -> float:
        return log(max(student_p(exp(log_t), df), 1e-300) / tails)

    previous = 0.5
    previous_miss = miss(previous)
    guess = 0.5 * log(-2 * log(tails))
    for _ in range(30):
        guess_miss = miss(guess)
        if abs(guess_miss) < 1e-8 or guess_miss == previous_miss:
            break
        step = guess_miss * (guess - previous) / (guess_miss - previous_miss)
        previous, previous_miss = guess, guess_miss
        guess -= step
    return exp(guess)


def normal_quantile(tails: float) -> float:
    """Return the z that leaves this chance in the two tails together."""
    return student_quantile(10**12, tails)
