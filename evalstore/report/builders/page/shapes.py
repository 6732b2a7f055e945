"""What each version's table says about its cases, whatever their results: types, tags, ids and inputs."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from evalstore.gate.policy import matching
from evalstore.history.timeline import Point
from evalstore.model.cases import CaseTable, shared_name
from evalstore.model.column import Column, gather
from evalstore.model.trial import Tags
from evalstore.report.builders.page.grid import Grid
from evalstore.report.builders.page.pool import Pool

Kind = tuple[str, Tags, tuple[str, ...]]
"""A case's type, its tags, and the critical patterns of any version that match it."""

_HALVES = {"expected": 0, "input": 32}
"""Where each lies in a case's fingerprint."""


def _kinds_of(table: CaseTable, patterns: Sequence[str]) -> Column[Kind]:
    hits: Column[tuple[str, ...]] = Column.full((), len(table))
    for pattern in patterns:
        hits = hits.zip(matching(table, [pattern]), partial(_with_hit, pattern))
    names = table.column(lambda group: group.type).beside(table.tags)
    return names.zip(hits, lambda named, matched: (*named, matched))


def _with_hit(pattern: str, hits: tuple[str, ...], matches: bool) -> tuple[str, ...]:
    return (*hits, pattern) if matches else hits


class Shapes:
    """Versions with the same cases share a shape. Its columns go by the grid's rows."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        patterns: list[str] = []
        for point in grid.points:
            patterns += point.suite.critical
        self._patterns = list(dict.fromkeys(patterns))
        self._tables = Pool(*dict.fromkeys(known.table for known in grid.known.values()))
        self._drafts: dict[tuple[str, int, int], int] = {}
        self._first_prints: dict[str, list[int]] = {half: [0] * len(grid.table) for half in _HALVES}
        self.kinds: Pool[Kind | None] = Pool(None)
        self.critical: set[int] = set()
        """The rows that are critical in some version."""
        self.edited: set[int] = set()
        self.described = list(map(self._describe, self._tables.values))
        self.renamed: set[int] = set()
        for shape in self.described:
            self.renamed.update(shape["ids"])
        for shape in self.described:
            # An id that only gained or lost the suffix that tells it from its namesakes is no new name.
            shape["names"] = {row: shared_name(shape["ids"].get(row, grid.table.ids[row])) for row in self.renamed}

    def number(self, point: Point) -> int:
        return self._tables(self._grid.known[point].table)

    def _draft(self, half: str, row: int, digest: int) -> int:
        """Number a row's input or expected answer: 0 if it is unknown, and 1 for the first that was seen."""
        first = self._first_prints[half]
        if digest == first[row] or not digest:
            return int(digest > 0)
        if not first[row]:
            first[row] = digest
            return 1
        self.edited.add(row)
        return self._drafts.setdefault((half, row, digest), len(self._drafts) + 2)

    def _describe(self, table: CaseTable) -> dict[str, Any]:
        index = self._grid.index(table)
        kinds = _kinds_of(table, self._patterns).take(index, None)
        self.critical.update(kinds.where(lambda kind: kind and kind[2]))
        shape: dict[str, Any] = {"kinds": list(kinds.map(self.kinds)), "ids": self._grid.other_ids(table)}
        prints = table.fingerprints if index is None else gather([*table.fingerprints, 0], index)
        for half, shift in _HALVES.items():
            shape[half] = [self._draft(half, row, both >> shift & 0xFFFFFFFF) for row, both in enumerate(prints)]
        return shape
