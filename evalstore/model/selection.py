"""Some of a version's cases, as results of their own."""

from collections.abc import Callable, Sequence

from evalstore.model.column import gather
from evalstore.model.history import History
from evalstore.model.snapshot import Grader, Snapshot
from evalstore.model.trial import TEXT_FIELDS, Trial


class Selection(Snapshot):
    def __init__(self, source: Snapshot, rows: Sequence[int], *, whole: bool = True) -> None:
        """The rows must ascend. With `whole` false, a case that it lacks says nothing about the suite."""
        self._source, self._rows = source, rows
        table, histories = source.table.select(rows), source.histories.pick(rows)
        super().__init__(table, histories, source.version, whole=whole and source.whole, runs=source.runs)
        self.grades = source.grades

    def _each(self, change: Callable[[Snapshot], Snapshot]) -> Snapshot:
        source = change(self._source)
        return self if source is self._source else Selection(source, self._rows, whole=self.whole)

    def means(self, name: str) -> Sequence[float]:
        return gather(self._source.means(name), self._rows)

    def repeats(self, name: str) -> list[Sequence[float]]:
        return [gather(trials, self._rows) for trials in self._source.repeats(name)]

    def graded_case(self, row: int, name: str, grade: Grader) -> History:
        return self._source.graded_case(self._rows[row], name, grade)

    def trials(self, row: int, fields: Sequence[str] = TEXT_FIELDS, *, numbers: bool = True) -> list[Trial]:
        return self._source.trials(self._rows[row], fields, numbers=numbers)


class Variant(Selection):
    """One prompt or model of a matrix."""

    def __init__(self, matrix: Snapshot, name: str) -> None:
        self.name = name
        variants = matrix.table.column(lambda group: group.variant)
        super().__init__(matrix, variants.where(name.__eq__))
