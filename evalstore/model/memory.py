"""The last known result of each case. Verdicts and scores are both looked up here, and in the same way."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import isnan, nan
from typing import Any

from evalstore.model.cases import CaseTable, pair
from evalstore.model.column import Column, Index, gather
from evalstore.model.history import ABSENT, History
from evalstore.model.lineage import LOOKBACK
from evalstore.model.snapshot import Snapshot

type Reader[T] = Callable[[Snapshot, Sequence[int]], dict[int, T]]
"""Gives what one version measured of some rows. Rows that it did not measure are left out."""


class Memory:
    """Reads any version's results in the rows of one table. A case is found by its id or, if renamed, its input."""

    def __init__(self, table: CaseTable, known: dict[CaseTable, Index]) -> None:
        """`known` has the tables that are already paired with this one."""
        self.table = table
        self._indexes: dict[CaseTable, Index] = {table: None} | known

    def index_of(self, table: CaseTable) -> Index:
        """For each of our rows, find the same case in another version's table."""
        if table not in self._indexes:
            self._indexes[table] = pair(table, self.table)
        return self._indexes[table]

    def rows_in(self, version: Snapshot, rows: Sequence[int]) -> Sequence[int]:
        """Translate our rows into a version's own; -1 stands for a case that it lacks."""
        index = self.index_of(version.table)
        return rows if index is None else gather(index, rows)

    def histories(self, version: Snapshot, rows: Sequence[int] | None = None) -> Column[History]:
        """Return a version's trials for all of our rows, or for some."""
        if rows is None:
            return version.histories.take(self.index_of(version.table), ABSENT)
        return version.histories.take(self.rows_in(version, rows), ABSENT)

    def verdicts(self, version: Snapshot, rows: Sequence[int]) -> dict[int, History]:
        """Return the trials of those rows that got a verdict which can serve as a reference."""
        histories = self.histories(version, rows)
        return {rows[at]: histories[at] for at in histories.where(lambda history: history.is_measured)}

    def scores(
        self, version: Snapshot, rows: Sequence[int], *, column: str, usable: Callable[[float], float]
    ) -> dict[int, float]:
        """Return the mean score of those rows that got one. `usable` turns a value that does not count into NaN."""
        if column not in version.extents:
            return {}
        means, histories = version.means(column), self.histories(version, rows)
        found = {}
        for row, own, history in zip(rows, self.rows_in(version, rows), histories, strict=True):
            value = usable(means[own]) if history.answered else nan
            if not isnan(value):
                found[row] = value
        return found

    def newest[T](self, versions: Iterable[Snapshot], rows: Sequence[int], read: Reader[T]) -> dict[int, T]:
        """Return what the first of these versions to have measured each row found, however far back that is.

        Beyond the recent versions, the search for a case ends at a whole run that lacks it: there it was not yet added.
        """
        found: dict[int, T] = {}
        if not rows:
            return found
        whole = 0
        for version in versions:
            found |= read(version, rows)
            rows = [row for row in rows if row not in found]
            whole += version.whole
            if version.whole and whole >= LOOKBACK:
                present = self.histories(version, rows).where(lambda history: history.ran)
                rows = gather(rows, present)
            if not rows:
                break
        return found

    def newest_verdicts(self, versions: Iterable[Snapshot], rows: Sequence[int]) -> dict[int, History]:
        return self.newest(versions, rows, self.verdicts)

    def newest_scores(
        self, versions: Iterable[Snapshot], rows: Sequence[int], column: str, usable: Callable[[float], float]
    ) -> dict[int, float]:
        return self.newest(versions, rows, partial(self.scores, column=column, usable=usable))


def versions_with_references(results: Snapshot, past: Iterable[Snapshot]) -> set[str]:
    """Return the versions that hold the newest verdict, or the newest of some score, of one of a suite's cases."""
    memory = Memory(results.table, {})
    readers: list[Reader[Any]] = [memory.verdicts]
    columns = {column for version in past for column in version.extents}
    readers += (partial(memory.scores, column=column, usable=float) for column in columns)

    def source(read: Reader[Any], version: Snapshot, rows: Sequence[int]) -> dict[int, str]:
        return dict.fromkeys(read(version, rows), version.version)

    found: set[str] = set()
    for read in readers:
        found.update(memory.newest(past, range(len(results.table)), partial(source, read)).values())
    return found
