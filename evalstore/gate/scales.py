"""The scale of a score: from the config's `range`, or else from the bulk of its values, and never from a stray one.

Without a `range`, a score whose values all fit 0 to 1, or 1 to 5, has that scale. Otherwise the baseline's values other
than 0 decide what is stray:

- If most are within 0 to 1, or 0 to 5, and nearly all the others are over three times too large, those outside are.
- Else, a value that is five times the size of 95% of them is.

The scale runs from 0 to the extreme of the other values. A stray value, or one outside a declared `range`, is named. It
never passes for a gain: on the good side it counts as the end of the scale or, if a whole scale beyond that, as
missing. On the bad side the built-in tests count it as at most one scale out.
"""

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.model.column import numbers_among
from evalstore.model.metrics import ANY_VALUE
from evalstore.model.snapshot import Snapshot

Range = tuple[float, float]

USUAL: tuple[Range, ...] = ((0, 1), (1, 5))
_ROUNDING = 0.05
"""The share of a usual scale by which a value may overshoot it, as a cosine does, without being stray."""
_FAR = 5
"""On any other scale, a stray value is this many times the size of nearly all the others."""
_SAMPLE = 2000
_FEWEST = 4
"""Among fewer values, none can be told to be the odd one."""


class Scale(NamedTuple):
    low: float
    high: float
    plausible: Range = ANY_VALUE
    """A value outside this is stray."""

    @property
    def width(self) -> float:
        return self.high - self.low


def spanning(low: float, high: float) -> Scale:
    """Return the usual scale that holds these values, or else the one from 0 to the extremes."""
    for usual in USUAL:
        if usual[0] <= low and high <= usual[1]:
            return Scale(*usual)
    return Scale(min(low, 0), max(high, 0))


def _up_to(top: float) -> Range:
    return -_ROUNDING * top, (1 + _ROUNDING) * top


def _mostly_within(values: Sequence[float], top: float) -> bool:
    """Whether most values are on the scale from 0 to `top`, and the others are far from it, but for a very few."""
    low, high = _up_to(top)
    outside = [value for value in values if not low <= value <= high]
    near = [value for value in outside if abs(value) <= 3 * top]
    return len(outside) < len(values) / 2 and len(near) <= max(1, len(values) / 20)


def _sample(means: Sequence[float]) -> list[float]:
    """Zeros are left out, since every scale has them."""
    return list(filter(None, numbers_among(means[:: 1 + len(means) // _SAMPLE])))


def _plausible(values: Sequence[float], *, is_score: bool) -> Range:
    """Only a score is taken to be on a usual scale. A count may merely have stayed small so far."""
    if len(values) < _FEWEST:
        return ANY_VALUE
    for _, top in USUAL:
        if is_score and _mostly_within(values, top):
            return _up_to(top)
    sizes = sorted(map(abs, values))
    nearly_largest = sizes[-1 - max(1, len(sizes) // 20)]
    return -_FAR * nearly_largest, _FAR * nearly_largest


def scale_of(column: str, versions: Sequence[Snapshot], *, is_score: bool) -> Scale:
    """Infer a scale from versions that all have the column.

    The first, which in a comparison is the baseline, says what is plausible: a push must not set its own scale.
    """
    low = min(version.extents[column].low for version in versions)
    high = max(version.extents[column].high for version in versions)
    scale = spanning(low, high)
    if (scale.low, scale.high) in USUAL:
        return scale._replace(plausible=_up_to(scale.high))
    first, last = versions[0].means(column), versions[-1].means(column)
    sample = _sample(first)
    if len(sample) < _FEWEST:
        sample += _sample(last)
    least, most = _plausible(sample, is_score=is_score)
    if low < least or high > most:
        bulk = [value for value in (*first, *last) if least <= value <= most]
        scale = spanning(min(bulk), max(bulk))
    return scale._replace(plausible=(least, most))
