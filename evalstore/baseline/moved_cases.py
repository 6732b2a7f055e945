"""Follow cases from one suite to another, so that renaming, splitting or joining suites hides no break."""

from __future__ import annotations

from collections.abc import Iterator

from evalstore.baseline.project import Project, Side
from evalstore.config import STORE, Suite
from evalstore.git.trees import Tree
from evalstore.model.cases import CaseTable, pair
from evalstore.model.combine import completed, side_by_side
from evalstore.model.selection import Selection
from evalstore.model.snapshot import Snapshot


def _found_in(results: Snapshot | None, table: CaseTable) -> set[int]:
    """Return the rows of the table whose cases are among the results."""
    if results is None:
        return set()
    index = pair(results.table, table)
    if index is None:
        return set(range(len(table)))
    return {row for row, own in enumerate(index) if own >= 0}


def successors(
    project: Project, retired: Suite, base: Tree | None, head: Tree, before: Snapshot
) -> dict[str, Snapshot]:
    """Return the results of the candidate's suites that have gained cases of a retired one, the most alike first."""
    suites = list(project.config(head).values())
    suites.sort(key=lambda suite: (suite.watch != retired.watch, suite.command != retired.command))
    found = {}
    for suite in suites:
        results = project.side(head, suite).results
        gained = _found_in(results, before.table)
        if base is not None and suite.name in project.past_config(base):
            gained -= _found_in(project.side(base, suite, head).results, before.table)
        if results and gained:
            found[suite.name] = results
    return found


def before_the_move(project: Project, base: Tree, head: Tree, new: Side) -> Side | None:
    """Return a suite's baseline under its old name, if this change renames the suite and moves its folder too."""
    assert new.store is not None
    for name, suite in project.past_config(base).items():
        if name not in project.config(head):
            old = project.side(base, suite, spare=head)
            if old.results and all(run.id in new.store.run_ids(run.header.version) for run in old.results.runs):
                return old
    return None


def _possible_sources(project: Project, name: str, base: Tree, head: Tree, *, has_results: bool) -> Iterator[Suite]:
    """Yield the baseline's other suites. One that this change retires is compared with its successors instead."""
    landed, current = project.past_config(base), project.config(head)
    for other in base.names(STORE):
        if other == name or not base.names(f"{STORE}/{other}"):
            continue
        if other in landed and other in current:
            yield landed[other]
        elif other not in landed and name in landed and not has_results:
            # The suite was renamed earlier, and has not been evaluated since. Its results are under the old name.
            yield current[name]._replace(name=other)


def with_moved_cases(project: Project, name: str, base: Tree, head: Tree, old: Side | None, new: Side) -> Side | None:
    """Add to a baseline the cases that came to this suite from another, with the results that they had there."""
    had = old.results if old else None
    if new.results is None or (had and had.table is new.results.table):
        return old
    current = project.config(head)
    parts: list[Snapshot] = []
    for other in _possible_sources(project, name, base, head, has_results=had is not None):
        source = project.side(base, other, spare=head)
        if source.results is None:
            continue
        before = completed(source.results, source.lineage())
        rows = _found_in(new.results, before.table) - _found_in(had, before.table)
        if rows and other.name in current:
            rows -= _found_in(project.side(head, current[other.name]).results, before.table)
        if rows:
            parts.append(Selection(before, sorted(rows)))
    if not parts:
        return old
    if old is None:
        old = Side(name=base.name, version=parts[0].version, results=None, tree=base)
    if had:
        parts.append(completed(had, old.lineage()))
    return old._replace(results=side_by_side(parts))
