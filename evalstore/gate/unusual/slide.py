"""A slow slide: a run of edits that each look ordinary, and together take the pass rate steadily down."""

from collections.abc import Sequence
from itertools import accumulate
from math import sqrt
from typing import NamedTuple

from evalstore.gate.unusual.edit import Flips
from evalstore.stats.distributions import student_p

_FEWEST_EDITS = 4
_LEAST_DROP, _FEWEST_CASES = 0.05, 4
_LEVEL = 0.006
"""Two-sided, for the trend of each stretch that ends with the candidate."""


class Slide(NamedTuple):
    edits: int
    drop: float


def _trend_p(levels: Sequence[float]) -> float:
    """Return the p-value of the least-squares slope of the levels, or 1 if they do not rise."""
    n = len(levels)
    mean = sum(levels) / n
    covariance = sum((at - (n - 1) / 2) * level for at, level in enumerate(levels))
    if covariance <= 0:
        return 1.0
    explained = covariance**2 / (n * (n * n - 1) / 12)
    residual = max(1e-12, sum((level - mean) ** 2 for level in levels) - explained)
    return student_p(sqrt(explained / residual * (n - 2)), n - 2)


def _as_slide(edits: Sequence[Flips]) -> Slide | None:
    """Return None unless these edits are a steady decline that ends at a new low."""
    drops = [flips.drop for flips in edits]
    levels = [0.0, *accumulate(drops)]
    total = levels[-1]
    if total < _LEAST_DROP - 1e-9 or total <= max(levels[:-1]):
        return None
    # One large drop is a break, which was checked when it was pushed.
    if 2 * max(drops) > total:
        return None
    lost_cases = sum(flips.net_loss for flips in edits)
    if lost_cases < _FEWEST_CASES or _trend_p(levels) > _LEVEL:
        return None
    return Slide(edits=len(edits), drop=total)


def _slide_at_end(edits: Sequence[Flips]) -> Slide | None:
    """Return the longest slide that ends with the last edit."""
    for start in range(len(edits) - _FEWEST_EDITS + 1):
        slide = _as_slide(edits[start:])
        if slide:
            return slide
    return None


def find_slide(edits: Sequence[Flips]) -> Slide | None:
    """`edits` end with this one. A slide that an earlier version showed has landed, and is not counted again."""
    earlier_moves = [flips for flips in edits[:-1] if flips.fell | flips.rose]
    edits = [*earlier_moves, edits[-1]]
    if not _slide_at_end(edits):
        return None
    start = 0
    for stop in range(1, len(edits)):
        if _slide_at_end(edits[start:stop]):
            start = stop
    return _slide_at_end(edits[start:])
