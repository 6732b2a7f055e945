"""Percentiles, and whether one has moved.

Percentiles are over trials, at most 100 a case. They get the test of the mean, Fisher's test on trials past the old
percentile, and Woodruff's interval. To be within a margin, p95 needs 20 cases and p50 needs 5.
"""

from collections.abc import Sequence
from itertools import repeat
from math import floor
from operator import gt, lt

from evalstore.stats.significance import excess_p

_SAMPLE = 1000


class Percentiles:
    """The percentiles of some values. Of many, only those from a little below the share `near` are sorted."""

    def __init__(self, values: Sequence[float], near: float) -> None:
        self.values = top = values
        if len(values) > 4 * _SAMPLE:
            sample = sorted(values[:: len(values) // _SAMPLE])
            lowest = sample[max(0, int((near - 0.02 - 0.06 * (1 - near)) * len(sample)) - 1)]
            top = [value for value in values if value >= lowest]
        self._top = sorted(top)

    def at(self, share: float) -> float:
        """Interpolate between the two nearest values, as spreadsheets and NumPy do."""
        position = min(max(share, 0.0), 1.0) * (len(self.values) - 1)
        if len(self.values) - len(self._top) > position:
            self._top = sorted(self.values)
        top = self._top
        below = floor(position) - (len(self.values) - len(top))
        above = min(below + 1, len(top) - 1)
        return top[below] + (position % 1) * (top[above] - top[below])


def percentile(values: Sequence[float], share: float) -> float:
    return Percentiles(values, share).at(share)


def beyond(values: Sequence[float], level: float, sign: int) -> int:
    """Count the values above (1) or below (-1) a level."""
    is_beyond = gt if sign > 0 else lt
    return sum(map(is_beyond, values, repeat(level)))


def precedence_p(old: Sequence[float], new: Sequence[float], level: float, sign: int) -> float:
    """Return the chance of so many new values beyond `level`, a percentile of the old ones, if nothing changed."""
    return excess_p(beyond(new, level, sign), len(new), beyond(old, level, sign), len(old))
