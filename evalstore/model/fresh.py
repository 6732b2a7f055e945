"""A run that is still in memory."""

from array import array
from collections.abc import Collection, Mapping, Sequence
from math import isnan, nan
from typing import Protocol

from evalstore.errors import EvalstoreError
from evalstore.model.cases import CaseTable
from evalstore.model.column import Column, gather, numbers_among
from evalstore.model.history import History, trial_count
from evalstore.model.run import Extent, Header, Run
from evalstore.model.spool import Held

_LARGEST_NUMBER = 1e100


class LateText(Protocol):
    """Text that is masked only when it is read. Trials go by their positions among the rows as they were read."""

    fields: list[str]

    def masked(self, field: str, trials: Sequence[int]) -> list[bytes]: ...


class FreshRun(Run):
    """A run in memory. It has no id until it is encoded."""

    def __init__(
        self,
        table: CaseTable,
        histories: Column[History],
        numbers: Mapping[str, array[float]],
        texts: Mapping[str, Sequence[Held]],
        source_order: Sequence[int] = (),
        late: LateText | None = None,
    ) -> None:
        self._late = late
        """`texts` lacks its fields, so nothing unmasked can be stored."""
        self.source_order = source_order
        """For each trial, its position among the rows as they were read."""
        self.id, self.header = "", Header()
        self._table = table
        self._histories = histories
        self._numbers = numbers
        self.texts = texts
        self.extents = {name: _extent(name, values) for name, values in numbers.items()}

    @property
    def table(self) -> CaseTable:
        return self._table

    @property
    def histories(self) -> Column[History]:
        return self._histories

    @histories.setter
    def histories(self, histories: Column[History]) -> None:
        """Each case must keep its number of trials."""
        self._histories = histories

    def numbers(self, name: str) -> array[float]:
        return self._numbers[name]

    def means(self, name: str) -> array[float]:
        values = self.measured(name)
        if all(len(history.scheduled) == 1 and not history.reruns for history in self._histories.values):
            return values
        sizes = self._histories.map(lambda history: len(history.scheduled))
        return array("d", [_mean(values[at : at + size]) for at, size in zip(self.starts, sizes, strict=False)])

    @property
    def text_fields(self) -> Collection[str]:
        return [*self.texts, *self._late.fields] if self._late else self.texts.keys()

    def _cells(self, field: str, trials: Sequence[int]) -> list[bytes]:
        if self._late and field in self._late.fields:
            return self._late.masked(field, gather(self.source_order, trials))
        return list(map(bytes, gather(self.texts[field], trials)))

    def committed_text(self, field: str, trials: Sequence[int] | None = None) -> Sequence[bytes]:
        cells = [b""] * trial_count(self._histories)
        if field in self.text_fields:
            wanted = range(len(cells)) if trials is None else trials
            for trial, cell in zip(wanted, self._cells(field, wanted), strict=True):
                cells[trial] = cell
        return cells

    def text(self, field: str, trial: int) -> str:
        return self._cells(field, [trial])[0].decode() if field in self.text_fields else ""


def _mean(values: Sequence[float]) -> float:
    total = sum(values)
    if isnan(total):
        values = [value for value in values if not isnan(value)]
        total = sum(values)
    return total / len(values) if values else nan


def _extent(name: str, values: array[float]) -> Extent:
    known = numbers_among(values)
    low, high = min(known, default=0.0), max(known, default=0.0)
    largest = max(-low, high)
    if largest > _LARGEST_NUMBER:
        raise EvalstoreError(f"{name} holds {largest}, too large to average.", "Correct or drop it.")
    only_zeros_and_ones = {0.0, 1.0}.issuperset(known)
    return Extent(low, high, not only_zeros_and_ones)
