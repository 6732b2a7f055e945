"""Sets of cases that might explain the losses, and a cheap way to pick the few that are worth weighing."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from math import log
from typing import Literal, NamedTuple

from evalstore.gate.unusual.rowsets import RowSet, from_range, rows_in

Label = Literal["type", "variant", "tag", "id-prefix"]
Slice = Literal["script", "words", "character", "length", "vocabulary"]
Kind = Literal[Label, Slice, "output", "reason", "suite", "slide"]
"""From the plainest description of a set of cases to the vaguest."""

FEWEST_LOSSES = 3
_MOST_LOST, _MOST_HELD = 1500, 1000
_SLACK = 1.5
"""Rough evidence knows nothing of history, which can multiply it by about this much."""
_SEARCH_COST = 5
"""In a large suite a closer look takes time, so a trait that could only just stand out does not get one."""


class CandidateSet(NamedTuple):
    """Cases that share a trait, such as a type or a word, which may be why they broke."""

    kind: Kind
    value: str
    phrase: str
    """Completes "the cases ...". Users' text in it is safe to print."""
    members: RowSet
    choices: float
    """The log of the number of such sets that chance had to choose from."""
    wordy: bool = False
    """Its inputs are so much longer than the others that they are bound to share words."""


def in_stretches(rows: Sequence[int], size: int = 50) -> list[int]:
    """Return up to four stretches of rows. Unlike evenly spaced cases, neighbours share their blocks of text."""
    starts = spread(range(0, len(rows), size), 4)
    return [row for start in starts for row in rows[start : start + size]]


def spread[T](items: Sequence[T], most: int) -> Sequence[T]:
    """Return at most that many items, evenly spaced."""
    if len(items) <= most:
        return items
    return [items[at * len(items) // most] for at in range(most)]


def count_traits[T, U](items: Iterable[T], traits: Callable[[T], Iterable[U]]) -> Counter[U]:
    """Count the items that have each trait, looking at each distinct item once."""
    counts: Counter[U] = Counter()
    for item, count in Counter(items).items():
        for trait in traits(item):
            counts[trait] += count
    return counts


def _every_nth(cases: RowSet, stride: int) -> RowSet:
    """Keep the rows whose number is a multiple of `stride`."""
    repeats = cases.bit_length() // stride + 1
    # As 111111 / 11 = 10101, this has one bit in every stride.
    multiples = from_range(0, stride * repeats) // from_range(0, stride)
    return cases & multiples


class SampledCases(NamedTuple):
    """Some of the cases that passed before: all of them in a small suite. The `lost` now fail, and the `held` pass."""

    lost: Sequence[int]
    held: Sequence[int]
    all_lost: int
    held_rows: RowSet
    """All the cases that still pass."""
    all_held: int

    @staticmethod
    def of(lost: RowSet, held: RowSet, steady: RowSet) -> SampledCases:
        """Where there are too many losses to read, those of steady cases come first."""
        rows = list(spread(rows_in(lost & steady), _MOST_LOST))
        rows += spread(rows_in(lost & ~steady), _MOST_LOST - len(rows))
        most = min(_MOST_HELD, max(250, len(rows)))
        odd_stride = (held.bit_count() // (2 * most)) | 1
        thinned = _every_nth(held, odd_stride) or held
        others = spread(rows_in(thinned), most)
        return SampledCases(
            lost=rows, held=others, all_lost=lost.bit_count(), held_rows=held, all_held=held.bit_count()
        )

    def thinned(self, most: int) -> SampledCases:
        return self._replace(lost=spread(self.lost, most), held=spread(self.held, most))

    @property
    def size(self) -> int:
        return self.all_lost + self.all_held

    def losses(self, sampled: int) -> float:
        """Return the number of all losses that these sampled ones stand for."""
        return sampled * self.all_lost / len(self.lost)

    def _promise(self, lost: int, held: int, *, least: float, traits_per_case: float, doubt: float) -> float:
        """Roughly weigh a trait that this many of the sample have. At 0 or less, it is not worth a closer look.

        A trait that no sampled case has may still be among the skipped ones, so `doubt` is added to their count.
        """
        skipped = max(0.0, self.all_held / max(1, len(self.held)) - 1)
        losses = self.losses(lost)
        others = held + (held + doubt) * skipped
        share = losses / (losses + others)
        usual = self.all_lost / (self.size + 1)
        if lost < FEWEST_LOSSES or share < least or share <= usual:
            return 0.0
        evidence = lost * log(share / usual)
        if others:
            evidence += others * lost / losses * log((1 - share) / (1 - usual))
        promise = _SLACK * evidence - log(traits_per_case * self.size / (losses + others))
        if self.all_held > _MOST_HELD:
            promise -= _SEARCH_COST
        return promise

    def promising[T](
        self, lost: Mapping[T, int], held: Mapping[T, int], *, least: float, traits_per_case: float
    ) -> list[T]:
        """Return the traits that are worth a closer look, best first, given how many sampled cases have each."""
        promise_of = cache(partial(self._promise, least=least, traits_per_case=traits_per_case, doubt=0.1))
        ranked = []
        for trait, count in lost.items():
            if count >= FEWEST_LOSSES:
                promise = promise_of(count, held.get(trait, 0))
                if promise > 0:
                    ranked.append((-promise, trait))
        return [trait for _, trait in sorted(ranked)]

    def best_cut(self, lost: Sequence[float], held: Sequence[float], *, least: float) -> float | None:
        """Return the value from which up the losses are densest, if that is worth a closer look."""
        lost_at, held_at = Counter(lost), Counter(held)
        best, cut = 0.0, None
        losses = others = 0
        for value in sorted(lost_at.keys() | held_at.keys(), reverse=True):
            losses += lost_at.get(value, 0)
            others += held_at.get(value, 0)
            if 2 * others > len(held):
                break
            if value in lost_at:
                promise = self._promise(losses, others, least=least, traits_per_case=4, doubt=0.7)
                if promise > best:
                    best, cut = promise, value
        return cut
