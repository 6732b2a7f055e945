"""A case that moves to another suite takes its baseline along. Renaming, splitting and joining suites are such moves.

The suite that has the case now compares it. The suite that it left answers only for the cases that nobody took.
"""

from collections.abc import Iterator
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.baseline.side import Side
from evalstore.config import STORE, Suite
from evalstore.gate.policy import matching
from evalstore.git.trees import Tree
from evalstore.model.cases import CaseTable, pair, pair_unedited, unmatched
from evalstore.model.combine import side_by_side
from evalstore.model.snapshot import Snapshot
lazy from evalstore.model.selection import Selection


class _Move(NamedTuple):
    """The cases that one suite took from another."""

    source: Suite
    side: Side
    """The source at the baseline."""
    cases: Snapshot
    """All that the source had there."""
    rows: dict[int, int]
    """For each case that moved, by its row in the suite that took it, its row among those."""
    is_rename: bool
    """The source is gone, and the other suite takes over its history and its policy."""


def lacking(results: Snapshot | None, table: CaseTable) -> set[int]:
    """Return the rows of a table whose cases are not among some results."""
    if results is None:
        return set(range(len(table)))
    return set(unmatched(pair(results.table, table)))


def are_twins(results: Snapshot | None, table: CaseTable) -> bool:
    """Whether a suite has most of its cases in common with another, as when each model has a suite of its own."""
    if results is None:
        return False
    return 2 * len(unmatched(pair_unedited(table, results.table))) < len(results.table)


def _only(results: Snapshot, rows: set[int]) -> Snapshot:
    return results if len(rows) == len(results.table) else Selection(results, sorted(rows))


class Moves:
    def __init__(self, project: Project, base: Tree, head: Tree) -> None:
        self._project, self._base, self._head = project, base, head
        self._landed, self._current = project.past_config(base), project.config(head)

    def _at_baseline(self, suite: Suite) -> Side:
        return self._project.side(self._base, suite, spare=self._head)

    def _sources(self, suite: Suite, *, has_baseline: bool) -> list[Suite]:
        """Return the baseline's other suites, the most alike first."""
        sources = [other for other in self._landed.values() if other.name != suite.name]
        if suite.name in self._landed and not has_baseline:
            # It may have been renamed earlier, and not evaluated since. Its results are then under the old name.
            sources += [suite._replace(name=name) for name in self._base.names(STORE) if name not in self._landed]
        if len(sources) < 2:
            return sources
        contents = set(self._project.watched(self._head, suite).values())

        def unlikeness(other: Suite) -> tuple[bool, int, bool]:
            shared = contents.intersection(self._project.watched(self._base, other).values())
            return other.watch != suite.watch, -len(shared), other.command != suite.command

        return sorted(sources, key=unlikeness)

    def _cases_now(self, source: Suite) -> Snapshot | None:
        own = self._current.get(source.name)
        return self._project.side(self._head, own).all_cases() if own else None

    def _left(self, source: Suite, cases: Snapshot) -> set[int]:
        """Return the rows of those of its cases that a suite no longer has."""
        return lacking(self._cases_now(source), cases.table)

    def _arrivals(self, suite: Suite, old: Side | None, new: Side) -> Iterator[_Move]:
        """Each new case comes from the first suite that it has left."""
        had = old.all_cases() if old and suite.name in self._landed else None
        sources = self._sources(suite, has_baseline=had is not None)
        if new.results is None or not sources:
            return
        added, takes_history = lacking(had, new.results.table), had is None
        for source in sources:
            if not added:
                return
            side = self._at_baseline(source)
            cases = side.all_cases()
            if cases is None or (had is None and are_twins(self._cases_now(source), new.results.table)):
                continue
            is_rename, left = takes_history and source.name not in self._current, self._left(source, cases)
            # Two suites may well use one id for different cases.
            pairing = pair if is_rename else pair_unedited
            index = pairing(cases.table, new.results.table) or range(len(cases.table))
            if not takes_history:
                # What lies behind a gap is known only to the source, which must go on answering for the case.
                left.intersection_update(cases.histories.where(lambda history: history.answered))
            rows = {row: index[row] for row in added if index[row] in left}
            if rows:
                yield _Move(source, side, cases, rows, is_rename)
                added, takes_history = added - rows.keys(), False

    def _taken_from(self, source: Suite) -> set[int]:
        """Return the rows of the cases that other suites took, less the critical ones that nothing guards there."""
        taken: set[int] = set()
        for suite in self._current.values():
            if suite.name == source.name:
                continue
            new = self._project.side(self._head, suite)
            for move in self._arrivals(suite, self._at_baseline(suite), new):
                if move.source.name == source.name and new.results:
                    was, now = matching(move.cases.table, source.critical), matching(new.results.table, suite.critical)
                    taken.update(own for row, own in move.rows.items() if move.is_rename or now[row] or not was[own])
        return taken

    def _without_departures(self, name: str, old: Side) -> Side:
        source, cases = self._landed[name], old.all_cases()
        if cases is None or not self._current.keys() - {name} or not self._left(source, cases):
            return old
        taken = self._taken_from(source)
        if not taken:
            return old
        staying = set(range(len(cases.table))) - taken
        return old._replace(results=_only(cases, staying) if staying else None)

    def baseline_of(self, name: str, old: Side | None, new: Side) -> Side | None:
        """Return a suite's baseline with the cases that came to it, and without those that went to others.

        A suite with no baseline of its own takes over the history of the first that gave it cases.
        """
        stays = name in self._landed and name in self._current
        if stays and old and old.results and new.results and old.results.table is new.results.table:
            return old
        moves = list(self._arrivals(self._current[name], old, new)) if name in self._current else []
        own = None
        if old and old.results and name in self._landed:
            old = self._without_departures(name, old)
            own = old.all_cases()
        if not moves:
            return old
        parts = [_only(move.cases, set(move.rows.values())) for move in moves]
        sources = tuple(move.source for move in moves if not move.is_rename)
        if old and own:
            return old._replace(results=side_by_side([own, *parts]), sources=sources)
        first = moves[0]
        renamed_from = first.source if first.is_rename else None
        return first.side._replace(results=side_by_side(parts), renamed_from=renamed_from, sources=sources)
