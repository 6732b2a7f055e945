"""Gather the past in which the gate finds each case's reference. Every command gets it from here."""

from __future__ import annotations

from collections.abc import Iterator

from evalstore.baseline import ancestry
from evalstore.baseline.moved_cases import are_twins, lacking
from evalstore.baseline.project import Side
from evalstore.errors import EvalstoreError
from evalstore.model.cases import pair_unedited
from evalstore.model.lineage import Acceptance, Lineage, Loaded, Past
from evalstore.model.selection import Selection
from evalstore.model.snapshot import Snapshot
from evalstore.store.suite import SuiteStore


def _unlanded(old: Side, new: Side) -> Iterator[Snapshot]:
    """Yield the earlier versions that the candidate brings along, newest first."""
    landed, own = old.store, new.store
    if own is None or (landed is None and old.tree is None):
        return

    def has_landed(version: str) -> bool:
        if landed is own:  # Two versions of one tree.
            return ancestry.first_clock(own, version) <= ancestry.first_clock(own, old.version)
        return version == old.version or (landed is not None and bool(landed.run_ids(version)))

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
    for former in store.former:
        yield from ancestry.snapshots(former, ancestry.Graph(former).newest)


def _in_other_suites(side: Side | None) -> Iterator[Snapshot]:
    """Yield what the other suites measured of a side's cases, less those that they are seen to have still."""
    if side is None or side.results is None:
        return
    table = side.results.table
    for other in side.neighbours:
        cases = other.all_cases()
        if are_twins(cases, table):
            continue
        left = lacking(cases if other.evaluated else None, table)
        for version in other.lineage().recent() if left else ():
            index = pair_unedited(version.table, table) or range(len(table))
            rows = sorted(index[row] for row in left if index[row] >= 0)
            if rows:
                yield Selection(version, rows)


def _acceptances(store: SuiteStore | None) -> Iterator[Acceptance]:
    """Yield the values that a store's approvals accepted."""
    if store is None:
        return
    for path in store.approval_paths():
        try:
            approval = store.approval(path)
        except EvalstoreError:
            continue  # One that has landed cannot be mended, and without it the gate is only stricter.
        if approval.version:
            clock = ancestry.first_clock(store, approval.version)
            for seen in approval.seen:
                yield Acceptance(key=seen.key, case=seen.case, value=seen.value, clock=clock)
            for case in approval.accepted_failures:
                yield Acceptance(key="", case=case, value=0, clock=clock)


def past_of(old: Side, new: Side | None = None) -> Past:
    """With no candidate, nothing lies between it and the baseline."""
    is_a_commit = old.tree is not None and old.store is not None and old.store.tree is old.tree
    return Past(
        landed=old.lineage(),
        unlanded=Lineage(_unlanded(old, new) if new else ()),
        milestones=Lineage(_milestones(old)),
        acceptances=Loaded(_acceptances(old.store if is_a_commit else None)),
        former=Lineage(_under_former_names(old.store)),
        elsewhere=Lineage(_in_other_suites(new)),
    )
