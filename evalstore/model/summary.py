"""Counts, rates and paired changes of a set of cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from math import dist, isnan
from operator import sub
from typing import NamedTuple

from evalstore.model.column import is_number
from evalstore.model.history import History
from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, SKIP
from evalstore.stats.estimates import Interval, rate


class Summary(NamedTuple):
    """The counts are of scheduled trials. The rate is a mean over the cases that have a verdict."""

    cases: int = 0
    trials: int = 0
    passed: int = 0
    failed: int = 0
    errors: int = 0
    skipped: int = 0
    reruns: int = 0
    rate: float | None = None
    interval: Interval | None = None


def summarize(histories: Mapping[History, int]) -> Summary:
    """Summarize cases, given how many have each history."""
    marks: Counter[str] = Counter()
    fractions: Counter[float] = Counter()
    cases = reruns = 0
    for history, count in histories.items():
        cases += count * history.ran
        reruns += count * len(history.reruns)
        for mark in (PASS, FAIL, ERROR, SKIP, SCORED):
            marks[mark] += count * (history.scheduled + history.others).count(mark)
        passes, trials = history.fraction
        if trials:
            fractions[passes / trials] += count
    mean, interval = rate(fractions) if fractions else (None, None)
    return Summary(
        cases=cases,
        trials=marks.total(),
        passed=marks[PASS],
        failed=marks[FAIL],
        errors=marks[ERROR],
        skipped=marks[SKIP],
        reruns=reruns,
        rate=mean,
        interval=interval,
    )


def error_fraction(history: History) -> tuple[int, int]:
    """Return a case's errors and its attempts. Reruns are left out, so an error that they recovered still counts."""
    marks = history.scheduled + history.others
    return marks.count(ERROR), len(marks) - marks.count(SKIP)


class Pairs(NamedTuple):
    """Sums over the cases that have a number on both sides."""

    n: int
    old: float
    new: float
    squares: float
    """Of the differences."""

    @staticmethod
    def of(old: Sequence[float], new: Sequence[float]) -> Pairs:
        old, new = tuple(old), tuple(new)
        distance = dist(old, new)  # The root of the sum of squared differences, in one C loop.
        if isnan(distance):
            differences = list(map(sub, old, new, strict=True))
            both = is_number(differences)
            old, new = tuple(compress(old, both)), tuple(compress(new, both))
            distance = dist(old, new)
        return Pairs(len(old), sum(old), sum(new), distance * distance)

    @property
    def moments(self) -> tuple[int, float, float]:
        """The count, the sum and the sum of squares of the differences."""
        total = self.new - self.old if self.squares else 0.0
        return self.n, total, self.squares
