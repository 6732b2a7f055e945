"""Every version's cases lined up in the same rows."""

from array import array
from collections.abc import Sequence
from itertools import compress
from operator import ne

from evalstore.history.steps import all_cases
from evalstore.history.timeline import Point
from evalstore.model.cases import CaseTable, paired_union
from evalstore.model.column import Column, Index, gather
from evalstore.model.history import ABSENT, History
from evalstore.model.memory import Memory
from evalstore.model.snapshot import Snapshot


def _as_known_in(table: CaseTable, older: CaseTable, index: Index) -> CaseTable:
    """Give the rows that an older table has its ids and inputs, so that a case is followed through every rename."""
    if index is None:
        return CaseTable(table.groups, table.tags, lambda: older.ids, lambda: older.fingerprints)
    ids, prints = list(table.ids), array("Q", table.fingerprints)
    for row, own in enumerate(index):
        if own >= 0:
            ids[row], prints[row] = older.ids[own], older.fingerprints[own]
    return CaseTable(table.groups, table.tags, lambda: ids, lambda: prints)


class Grid:
    """`table` has each case once, under its newest id. `known` has each version with what a subset stands on."""

    def __init__(self, points: Sequence[Point]) -> None:
        self.points = points
        self.known = {point: all_cases(point) for point in points}
        newest_first = []
        for point in reversed(points):
            newest_first += [self.known[point].table, point.results.table]
        tables = list(dict.fromkeys(newest_first))
        # Lone variants pair whatever their names, but beside a matrix each goes by its name.
        matrix = next((table for table in tables if len(table.variants) > 1), None)
        self.has_variants = matrix is not None
        so_far = tables[0] if matrix is None else paired_union(tables[0], matrix)[0]
        ids, found = list(so_far.ids), {}
        for table in tables:
            so_far, _, found[table] = paired_union(so_far, table)
            ids += so_far.ids[len(ids) :]
            so_far = _as_known_in(so_far, table, found[table])
        self.table = CaseTable(so_far.groups, so_far.tags, lambda: ids, lambda: so_far.fingerprints)
        self._indexes = {table: self._padded(index, len(table)) for table, index in found.items()}
        self.memory = Memory(self.table, self._indexes)

    def _padded(self, index: Index, size: int) -> Index:
        rows = range(size) if index is None else index
        missing = len(self.table) - len(rows)
        if not missing:
            return index
        return list(rows) + [-1] * missing

    def index(self, table: CaseTable) -> Index:
        """For each row of the grid, its row in a version's table."""
        return self._indexes[table]

    def histories(self, results: Snapshot, like: Point) -> Column[History]:
        """Return the histories of a point's results, or of another grading of them."""
        return results.histories.take(self.index(like.results.table), ABSENT)

    def other_ids(self, table: CaseTable) -> dict[int, str]:
        """Return, by row, the ids that a version's table has in place of the grid's."""
        index = self.index(table)
        own = table.ids if index is None else gather([*table.ids, ""], index)
        differing = compress(range(len(own)), map(ne, own, self.table.ids, strict=True))
        return {row: own[row] for row in differing if own[row]}


def grids(points: Sequence[Point]) -> list[Grid]:
    """Return the grids; a pair of versions is compared in the last that has both."""
    lone = [point for point in points if len(point.results.table.variants) == 1]
    return [Grid(points), Grid(lone)] if 1 < len(lone) < len(points) else [Grid(points)]
