"""Follow cases from one suite to another, so that renaming, splitting or joining suites hides no break."""

from __future__ import annotations

from collections.abc import Sequence

from evalstore.baseline.project import Project, Side
from evalstore.config import STORE
from evalstore.git.trees import Tree
from evalstore.model.cases import CaseTable, pair
from evalstore.model.combine import side_by_side
from evalstore.model.snapshot import Snapshot


def _found_in(results: Snapshot | None, table: CaseTable) -> set[int]:
    """Return the rows of the table whose cases are among the results."""
    index: Sequence[int] | None = pair(results.table, table) if results else ()
    return set(range(len(table))) if index is None else {row for row, own in enumerate(index) if own >= 0}


def successors(project: Project, base: Tree | None, head: Tree, before: Snapshot) -> dict[str, Side]:
    """Return the candidate's suites that may carry on a retired one: those that are new, or have gained its cases."""
    found = {}
    for name, suite in project.config(head).items():
        side = project.side(head, suite)
        if (
            base is None
            or name not in project.past_config(base)
            or _found_in(side.results, before.table) - _found_in(project.side(base, suite, head).results, before.table)
        ):
            found[name] = side
    return found


def with_moved_cases(project: Project, name: str, base: Tree, head: Tree, old: Side | None, new: Side) -> Side | None:
    """Add to a baseline the cases that came to this suite from another, with the results that they had there.

    A suite that this very change retires is left out, since it is judged against its successors.
    """
    had = old.results if old else None
    if new.results is None or (had and had.table is new.results.table):
        return old
    landed, current, moved = project.past_config(base), project.config(head), []
    for other in base.names(STORE):
        if other == name or not base.names(f"{STORE}/{other}") or (other in landed and other not in current):
            continue
        # A suite that left the config earlier still has its folder, and stands on the newest results there.
        suite = landed.get(other) or current[name]._replace(name=other)
        before = project.side(base, suite, spare=head).results
        if before and (rows := _found_in(new.results, before.table) - _found_in(had, before.table)):
            if other in current:
                rows -= _found_in(project.side(head, current[other]).results, before.table)
            if left := sorted(rows):
                moved.append(Snapshot(before.table.select(left), before.histories.pick(left), before.version))
    if not moved:
        return old
    old = old or Side(name=base.name, version=moved[0].version, results=None, tree=base)
    results = side_by_side([*moved, *filter(None, [had])])
    return old._replace(results=results)
