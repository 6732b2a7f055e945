"""How much better a break explains a count of failures than chance alone does."""

from math import log, log1p
from typing import NamedTuple


class Failures(NamedTuple):
    """`failed` of `cases`, where each fails by chance at an uncertain rate."""

    failed: int
    cases: float
    rate: float
    """The mean of the rate's beta distribution."""
    shape: float
    """Its first parameter: about the number of failures that the rate was measured on."""

    def scaled(self, factor: float) -> Failures:
        failed = round(self.failed * factor)
        return self._replace(failed=failed, cases=max(failed, self.cases * factor))


def log_likelihood_ratio(seen: Failures, broken: float) -> float:
    """Compare "a share `broken` of the cases fail for a cause, and the rest by chance" with "all by chance".

    Both likelihoods are beta-binomial. The sum is over how many of the failures had the cause.
    """
    failed, held = seen.failed, seen.cases - seen.failed
    alpha = seen.shape + failed
    beta = seen.shape * (1 - seen.rate) / seen.rate + held
    term = total = 1.0
    scale = 0.0
    for caused in range(failed):
        term *= (failed - caused) / (caused + 1) * broken * (beta + caused) / (alpha - caused - 1)
        total += term
        if total > 1e100:  # Move the size into a logarithm before it overflows.
            scale += log(total)
            term /= total
            total = 1.0
    return scale + log(total) + held * log1p(-broken)
