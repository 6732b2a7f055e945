"""Gather the past in which the gate finds each case's reference. Every command gets it from here."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain

from evalstore.baseline import ancestry
from evalstore.baseline.moved_cases import are_twins, lacking
from evalstore.baseline.side import Side
from evalstore.errors import EvalstoreError
from evalstore.gate.finding import GRADER
from evalstore.model.approval import Approval
from evalstore.model.cases import CaseTable, pair_unedited
from evalstore.model.lineage import Acceptance, Lineage, Loaded, Past
from evalstore.model.snapshot import Snapshot
from evalstore.store.suite import SuiteStore
lazy from evalstore.model.selection import Selection


def _unlanded(old: Side, new: Side) -> Iterator[Snapshot]:
    """Yield the earlier versions that the candidate brings along, newest first."""
    landed, own = old.store, new.store
    if own is None or (landed is None and old.tree is None):
        return

    def has_landed(version: str) -> bool:
        if landed is own:  # Two versions of one tree.
            return ancestry.first_clock(own, version) <= ancestry.first_clock(own, old.version)
        if landed and landed.folder != own.folder and landed.tree.names(f"{own.folder}/{version}"):
            return True  # The suite has had this name before.
        return version == old.version or (landed is not None and landed.has_runs(version))

    for version in ancestry.ancestors(own, new.versions, unless=has_landed):
        results = own.snapshot(version)
        if results and results is not new.results:
            yield results


def _milestones(side: Side) -> Iterator[Snapshot]:
    if side.store and side.results:
        yield from ancestry.milestones(side.store, side.results)


def _under_former_names(store: SuiteStore | None) -> Iterator[Snapshot]:
    if store is None:
        return
    graphs = {former: ancestry.Graph(former) for former in store.former}
    # A renamed suite's clock goes on from its predecessor's.
    for former in sorted(graphs, key=lambda former: -graphs[former].next_clock):
        yield from ancestry.snapshots(former, graphs[former].newest)


def _cases_in(versions: Iterable[Snapshot], table: CaseTable, rows: Collection[int]) -> Iterator[Snapshot]:
    """Yield what some versions have of these rows of a table."""
    for version in versions if rows else ():
        index = pair_unedited(version.table, table) or range(len(table))
        own = sorted(index[row] for row in rows if index[row] >= 0)
        if own:
            yield Selection(version, own, whole=False)


def _in_other_suites(side: Side, versions_of: Callable[[Side], Iterable[Snapshot]]) -> Iterator[Snapshot]:
    """Yield what the other suites measured of a side's cases, less those that they are seen to have still."""
    if side.results is None:
        return
    table = side.results.table
    for other in side.neighbours:
        cases = other.all_cases()
        if not are_twins(cases, table):
            left = lacking(cases if other.evaluated else None, table)
            yield from _cases_in(versions_of(other), table, left)


def _unlanded_elsewhere(old: Side, other: Side) -> Iterator[Snapshot]:
    """Yield another suite's versions that the baseline lacks. If it went back, its own version does not name them."""
    store = other.store
    if store is None or old.tree is None:
        return
    versions = set(store.versions).difference(old.tree.names(store.folder))
    yield from sorted(filter(None, map(store.snapshot, versions)), key=lambda each: (-each.clock, each.version))


def _readable_approvals(store: SuiteStore) -> Iterator[Approval]:
    for path in store.approval_paths():
        try:
            yield store.approval(path)
        except EvalstoreError:
            continue  # One that has landed cannot be mended.


def removals(store: SuiteStore) -> Iterator[tuple[set[str], Lineage]]:
    """Yield the cases of each approved removal, the last first, with the versions that led up to it."""
    for approval in reversed(list(_readable_approvals(store))):
        if approval.removals:
            # A suite that was removed has no results of the version in which that was approved.
            start = [approval.version] if store.has_runs(approval.version) else ancestry.Graph(store).newest
            yield approval.removals, Lineage(ancestry.snapshots(store, start))


def _before_their_removal(side: Side) -> Iterator[Snapshot]:
    """Yield the last results of the cases that have come back. Accepting a removal accepts nothing behind it."""
    if side.store is None or side.results is None:
        return
    table = side.results.table
    others = [other.store for other in side.neighbours if other.store and not are_twins(other.results, table)]
    for store in (side.store, *side.store.former, *others):
        for cases, versions in removals(store):
            yield from _cases_in(versions.recent(), table, table.rows_of(cases))


def _elsewhere(side: Side) -> Iterator[Snapshot]:
    yield from _in_other_suites(side, lambda other: other.lineage().recent())
    yield from _before_their_removal(side)


def _acceptances(store: SuiteStore) -> Iterator[Acceptance]:
    """Yield the values that a store's approvals accepted."""
    for approval in _readable_approvals(store):
        if approval.version:
            clock = ancestry.first_clock(store, approval.version)
            for seen in approval.seen:
                yield Acceptance(key=seen.key, case=seen.case, value=seen.value, clock=clock)
            if any(re.fullmatch(f"{GRADER}@[0-9a-f]{{8}}", key) for key in approval.findings):
                yield Acceptance(key=GRADER, case="", value=0, clock=clock)
            for case in approval.accepted_failures:
                yield Acceptance(key="", case=case, value=0, clock=clock)


def past_of(old: Side, new: Side | None = None) -> Past:
    """With no candidate, nothing lies between it and the baseline."""
    past = Past(
        landed=old.lineage(), milestones=Lineage(_milestones(old)), former=Lineage(_under_former_names(old.store))
    )
    if old.store and old.store.tree is old.tree:
        past = past._replace(acceptances=Loaded(_acceptances(old.store)))
    if new is None:
        return past
    unlanded = chain(_unlanded(old, new), _in_other_suites(new, partial(_unlanded_elsewhere, old)))
    return past._replace(unlanded=Lineage(unlanded), elsewhere=Lineage(_elsewhere(new)))
