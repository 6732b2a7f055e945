"""The number columns of a run. Each takes room for every trial, also for those that have no value in it."""

from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import nan
from typing import Any

from evalstore.model.run import NAMED_SCORE
from evalstore.model.trial import USAGE

_MOST_CELLS = 4_000_000
_MOST_NAMES = 100
_RARE = 0.01
"""Past both limits, a score that less than this share of the trials has gets no column."""


_FIXED_NAMES = ("score", *USAGE)


def _missing(count: int) -> array[float]:
    return array("d", [nan]) * count


class _NamedScore:
    """The trials that have a score, and its value in each."""

    def __init__(self) -> None:
        self.trials = array("I")
        self.values = array("d")

    def column(self, size: int) -> array[float]:
        if len(self.values) == size:
            return self.values
        column = _missing(size)
        for trial, value in zip(self.trials, self.values, strict=True):
            column[trial] = value
        return column


class NumberColumns:
    """Collects scores and usage. Trials are numbered in the order in which they came."""

    def __init__(self) -> None:
        self._fixed: dict[str, array[float]] = {}
        self._named: dict[str, _NamedScore] = defaultdict(_NamedScore)

    def add(self, start: int, columns: Mapping[str, Sequence[Any]]) -> None:
        """Take a chunk of trials, as a column for each field. `start` is the number of its first trial."""
        for name in _FIXED_NAMES:
            values = columns[name]
            if values.count(None) == len(values):
                continue
            column = self._fixed.setdefault(name, array("d"))
            column.extend(_missing(start - len(column)))
            column.fromlist([nan if value is None else value for value in values])
        if any(columns["scores"]):
            self._add_named(start, columns["scores"])

    def _add_named(self, start: int, scores_by_trial: Sequence[Mapping[str, float | None] | None]) -> None:
        for trial, scores in enumerate(scores_by_trial, start):
            if not scores:
                continue
            for name, value in scores.items():
                if value is not None:
                    score = self._named[name]
                    score.trials.append(trial)
                    score.values.append(value)

    def take_rare(self, size: int) -> dict[int, dict[str, float]]:
        """Remove the scores that cannot have a column, such as each case's own criteria. Return them by trial."""
        if len(self._named) <= _MOST_NAMES or len(self._named) * size <= _MOST_CELLS:
            return {}
        rare: dict[int, dict[str, float]] = defaultdict(dict)
        for name in sorted(self._named):
            if len(self._named[name].trials) < _RARE * size:
                score = self._named.pop(name)
                for trial, value in zip(score.trials, score.values, strict=True):
                    rare[trial][name] = value
        return rare

    def columns(self, size: int) -> dict[str, array[float]]:
        """Return each column with a value for all `size` trials, NaN where there is none."""
        columns = {}
        for name in _FIXED_NAMES:
            if name in self._fixed:
                values = self._fixed[name]
                columns[name] = values + _missing(size - len(values))
        for name in sorted(self._named):
            columns[NAMED_SCORE + name] = self._named[name].column(size)
        return columns
