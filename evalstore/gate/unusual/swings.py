"""How far a suite moves by itself: its swings between recordings of one version.

Swings are the flips between landed recordings of one version. They count as noise once they have gone both ways. They
add to each case's record, and if cases swing five at a time, five losses are one piece of evidence. Swings excuse no
edit that breaks over 3 cases more than ever swung at once, or far more that never swung than usually begin to. A rerun
may lose twice the largest swing. One bad spell, however often it was recorded, is taken for an outage and left out. Two
like ones are swings, so have your harness report an outage as errors.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from evalstore.gate.unusual.candidates import FEWEST_LOSSES
from evalstore.gate.unusual.edit import Flips, Swings, VersionVerdicts
from evalstore.gate.unusual.rowsets import RowSet

Recordings = Sequence[VersionVerdicts]
"""Of one version, oldest first."""

_OUTLIER_FACTOR, _OUTLIER_CASES = 2, 2


def _ever_passed(recordings: Recordings) -> RowSet:
    passed = 0
    for recording in recordings:
        passed |= recording.passed
    return passed


def _shortfalls(recordings: Recordings) -> list[int]:
    """Count, for each recording, the cases that it failed and another one passed."""
    passed = _ever_passed(recordings)
    return [(recording.failed & passed).bit_count() for recording in recordings]


def _second_largest(sizes: Iterable[int]) -> int:
    return sorted([0, 0, *sizes])[-2]


def _excesses(recordings: Recordings) -> list[int]:
    """Count how many more cases each recording lost than the version's best one."""
    sizes = _shortfalls(recordings)
    return [size - min(sizes) for size in sizes]


def _peaks(sizes: Sequence[int]) -> Iterator[int]:
    """Yield the worst size of each bad spell. A spell lasts until a recording is back to half of that."""
    peak = dip = 0
    for size in sizes:
        if size and 2 * dip <= min(size, peak):
            yield peak
            peak = 0
        if size > peak:
            peak = dip = size
        dip = min(dip, size)
    yield peak


def _without_accidents(versions: Sequence[Recordings]) -> list[Recordings]:
    """Leave out what may be an outage: recordings that lost most cases, or far more than in any other bad spell."""
    recurring = _second_largest(peak for recordings in versions for peak in _peaks(_excesses(recordings)))
    kept: list[Recordings] = []
    for recordings in versions:
        most = min(_OUTLIER_FACTOR * recurring + _OUTLIER_CASES, _ever_passed(recordings).bit_count() // 2)
        sizes = _excesses(recordings)
        kept.append([recording for recording, size in zip(recordings, sizes, strict=True) if size <= most])
    return kept


def _together(steps: Sequence[Flips]) -> float:
    """Cases that flip one by one mostly cancel out, which gives 1. Those that flip in fives give 5."""
    flips = sum((step.fell | step.rose).bit_count() for step in steps)
    return sum(step.net_loss**2 for step in steps) / max(1, flips)


def measure(versions: Iterable[Recordings], lost: RowSet, *, edited: bool) -> Swings:
    """Noise goes both ways. Recordings that only ever lose cases, or only gain them, show a change and no noise.

    Swings say nothing of the cases `lost` by an edit, if those are more than ever swung at once, or if far more of them
    never swung than usually begin to. Without an edit, the losses are one more swing, up to twice the largest.
    """
    kept = [recordings for recordings in _without_accidents(list(versions)) if len(recordings) > 1]
    steps = [Flips.between(old, new) for recordings in kept for old, new in pairwise(recordings)]
    if not (any(step.fell for step in steps) and any(step.rose for step in steps)):
        return Swings()
    moved, newcomers = 0, []
    for step in steps:
        newcomers.append(((step.fell | step.rose) & ~moved).bit_count())
        moved |= step.fell | step.rose
    largest = max(max(step.fell.bit_count(), step.rose.bit_count()) for step in steps)
    are_new = (lost & ~moved).bit_count() > _OUTLIER_FACTOR * _second_largest(newcomers) + FEWEST_LOSSES
    reach = largest if edited else _OUTLIER_FACTOR * largest
    if (edited and are_new) or lost.bit_count() > reach + FEWEST_LOSSES:
        return Swings()
    down = [step for step in steps if step.net_loss >= 0]
    up = [step for step in steps if step.net_loss <= 0]
    return Swings(
        replaced=[recording for recordings in kept for recording in recordings[:-1]],
        moved=moved,
        largest=largest,
        together=max(1.0, min(_together(down), _together(up))),
    )
