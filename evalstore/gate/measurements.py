"""One metric on one side of a comparison, and the noise that its repeated trials have shown."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress
from math import fsum, isnan, nan
from operator import gt, mul, sub

from evalstore.gate.compare import Comparison
from evalstore.model.column import Column, Index, is_number, numbers_among
from evalstore.model.snapshot import Snapshot, take_numbers
from evalstore.stats.means import Spread

Repeats = Sequence[Sequence[float]]
"""Each case's first scheduled trial, then each case's second, and so on. NaN stands where there is none."""

ENOUGH_REPEATS = 20
"""Fewer trials than this, beyond each case's first, can agree by luck."""


class Measurements(ABC):
    """A value for each row of a comparison, or NaN. Each is worked out when it is first needed."""

    @cached_property
    @abstractmethod
    def means(self) -> Sequence[float]: ...

    @cached_property
    def repeats(self) -> Repeats:
        return [self.means]

    @cached_property
    def has_gaps(self) -> bool:
        return isnan(sum(self.means))

    @cached_property
    def _totals(self) -> dict[range, float]:
        return {}

    def total(self, spans: Iterable[range]) -> float:
        """Return the sum of some stretches of rows; NaN if they have a gap."""
        total = 0.0
        for span in spans:
            if span not in self._totals:
                self._totals[span] = sum(self.means[span.start : span.stop])
            total += self._totals[span]
        return total

    def rows_missing_from(self, other: Measurements) -> list[int]:
        """Return the rows that have a value here, and none in the other."""
        if not other.has_gaps:
            return []
        return list(
            compress(range(len(self.means)), map(gt, is_number(self.means), is_number(other.means), strict=True))
        )

    def replacing(self, values: Mapping[int, float]) -> Measurements:
        """Return the same measurements, with other values in some rows."""
        return _Replaced(self, values) if values else self


class Stored(Measurements):
    """A number column of a version."""

    def __init__(self, results: Snapshot, column: str, index: Index) -> None:
        self._results, self._column, self._index = results, column, index

    @cached_property
    def means(self) -> Sequence[float]:
        return take_numbers(self._results.means(self._column), self._index)

    @cached_property
    def repeats(self) -> Repeats:
        if not any(len(history.scheduled + history.others) > 1 for history in self._results.histories.distinct()):
            return [self.means]
        return [take_numbers(trials, self._index) for trials in self._results.repeats(self._column)]


class Shares(Measurements):
    """Each case's passes or errors, out of its trials. Most comparisons never need it case by case."""

    def __init__(self, fractions: Column[tuple[int, int]]) -> None:
        self.fractions = fractions

    @cached_property
    def means(self) -> Sequence[float]:
        return tuple(self.fractions.map(lambda fraction: fraction[0] / fraction[1] if fraction[1] else nan))


class OneTrial(Measurements):
    """One of each case's repeats, as if it were the only one."""

    def __init__(self, original: Measurements, number: int) -> None:
        self._original, self._number = original, number

    @cached_property
    def means(self) -> Sequence[float]:
        return self._original.repeats[self._number]


class _Replaced(Measurements):
    def __init__(self, original: Measurements, values: Mapping[int, float]) -> None:
        self._original, self._values = original, values

    def _with_values(self, column: Sequence[float]) -> Sequence[float]:
        changed = array("d", column)
        for row, value in self._values.items():
            changed[row] = value
        return changed

    @cached_property
    def means(self) -> Sequence[float]:
        return self._with_values(self._original.means)

    @cached_property
    def repeats(self) -> Repeats:
        return [self._with_values(trials) for trials in self._original.repeats]


def has_repeats(results: Snapshot) -> bool:
    return any(len(history.scheduled) > 1 for history in results.histories.distinct())


def _repeated_verdicts(results: Snapshot) -> Spread:
    repeats = sum(cases * max(0, len(history.batch) - 1) for history, cases in results.histories.counts().items())
    return Spread(0.0, repeats)


def _spread_of_repeats(results: Snapshot, column: str) -> Spread:
    if column not in results.extents or not has_repeats(results):
        return Spread()
    first, *others = results.repeats(column)
    differences = [numbers_among(tuple(map(sub, first, trials, strict=True))) for trials in others]
    squares = fsum(sum(map(mul, each, each, strict=True)) for each in differences)
    return Spread(squares / 2, sum(map(len, differences)))


class RepeatNoise:
    """The spread of one case's trials: from both sides' repeats and, while those are too few, earlier versions'."""

    def __init__(self, comparison: Comparison, name: str, column: str) -> None:
        self._comparison, self._name, self._column = comparison, name, column

    def _earlier(self) -> Iterator[Snapshot]:
        sides = (self._comparison.old.version, self._comparison.new.version)
        return (version for version in self._comparison.past.landed.recent() if version.version not in sides)

    def _of(self, results: Snapshot) -> Spread:
        return _spread_of_repeats(results, self._column) if self._column else _repeated_verdicts(results)

    @cached_property
    def spread(self) -> Spread:
        """Verdicts that disagree have tests of their own, so for them this only counts repeats where none do."""
        comparison = self._comparison
        if self._name == "errors" or (self._name == "passed" and not comparison.quiet):
            return Spread()
        spreads = [self._of(side) for side in dict.fromkeys([comparison.new, comparison.old])]
        earlier = self._earlier()
        while sum(each.df for each in spreads) < ENOUGH_REPEATS:
            version = next(earlier, None)
            if version is None:
                break
            spreads.append(self._of(version))
        return Spread(fsum(each.squares for each in spreads), sum(each.df for each in spreads))
