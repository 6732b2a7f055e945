"""Which parkings have ended, and what they have left open.

A parked approval, made with `--until`, outlives landing. It holds through its day, by the candidate's commit date in
UTC. It covers the measures and variants in which its cases were wrong, whatever those do until then. A case with
nothing wrong is parked whole.

None of that is accepted, so a critical case that is still broken after that day blocks. Fix it, park it again, or
approve it, which ends the parking at once. Deleting the file ends it as its day would. So does renaming, skipping or
removing a critical case that is not mended, or moving it out of the critical types.
"""

import time
from collections.abc import Iterable, Iterator, Sequence

from evalstore.baseline.project import Project
from evalstore.git.trees import Tree
from evalstore.model.approval import Approval, Parked
from evalstore.store.suite import SuiteStore
lazy from evalstore.store.approvals import file_name


def day_of(tree: Tree) -> str:
    """Return a commit's date in UTC; for the working directory or the index, today's, as a commit of it would have."""
    moment = tree.git.commit_time(tree.commit) if tree.commit else None
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def _order(approval: Approval) -> tuple[str, bool, str]:
    return approval.when, not approval.until, approval.until


def _settles(later: Approval, parked: Parked) -> bool:
    """Whether a later approval of a case parks one of its measures again, or accepts it for good."""
    if later.until:
        return not parked.measure or parked.is_within(later.parked)
    if parked.case in later.removals:
        return True
    variants = {variant for case, variant, _ in later.only if case == parked.case}
    if parked.variant and variants and variants.isdisjoint(("", parked.variant)):
        return False
    keys = [reading.key for reading in later.seen if reading.case == parked.case]
    # One that was given for other measures of the case says nothing about this one.
    return not (parked.measure and keys) or any(key.startswith(f"{parked.measure}:") for key in keys)


def _left_by(later: Approval, ended: Approval, *, is_own: bool) -> Approval:
    """Return a parking less what a later approval settles.

    In the suite's own store, accepting a gap settles nothing, and is noted in the parking's `only`.
    """
    gaps = tuple(entry for entry in later.only if is_own and entry[2] in ("removed", "erroring"))
    named = set(later.cases).difference(case for case, _, _ in gaps)
    still_parked = sorted(each for each in ended.parked if each.case not in named or not _settles(later, each))
    left = ended.without(named.difference(each.case for each in still_parked).union(later.findings))
    with_values = {reading.case for reading in later.seen}
    seen = tuple(reading for reading in left.seen if reading.case not in with_values)
    return left._replace(measures=tuple(still_parked), only=left.only + gaps, seen=seen)


def _less_later(
    stores: Sequence[SuiteStore], parkings: Sequence[Approval], *, only_for_good: bool = False
) -> Iterator[Approval]:
    """Yield each parking less what later approvals settle. The first store is the suite's own."""
    if not parkings:
        return
    # A file's name begins with its date.
    earliest = min(approval.when[:10] for approval in parkings)
    later = []
    for store in stores:
        later += [store.approval(path) for path in store.approval_paths() if file_name(path) >= earliest]
    if only_for_good:
        later = [other for other in later if not other.until]
    for approval in parkings:
        for other in later:
            if _order(other) > _order(approval):
                approval = _left_by(other, approval, is_own=other.path.startswith(f"{stores[0].folder}/"))
        yield approval


def _still_open(stores: Sequence[SuiteStore], ended: Sequence[Approval]) -> Iterator[Approval]:
    for approval in _less_later(stores, ended):
        # The values that a parking has are those of its findings.
        yield approval if approval.findings else approval._replace(seen=())


def not_since_approved(store: SuiteStore, parkings: Sequence[Approval]) -> list[Approval]:
    """Return parkings less what has since been approved for good. Nothing would hold that to the parking's day."""
    left = _less_later([store, *store.former], parkings, only_for_good=True) if parkings else ()
    return [approval for approval in left if approval.cases or approval.findings]


def _parkings(stores: Iterable[SuiteStore]) -> dict[str, Approval]:
    """Return the parkings by file name, which stays when a suite's folder moves."""
    found: dict[str, Approval] = {}
    for store in stores:
        found |= {file_name(approval.path): approval for approval in store.parked()}
    return found


def _ended(head: Tree, landed: dict[str, Approval], kept: dict[str, Approval]) -> list[Approval]:
    """Return the parkings whose day has passed or whose file was deleted."""
    known = landed | kept
    today = day_of(head) if known else ""
    return [approval for name, approval in known.items() if approval.until < today or name not in kept]


def _ended_here(store: SuiteStore, landed: SuiteStore | None, own: Sequence[Approval]) -> Iterator[Approval]:
    """Yield a suite's parkings that are over, also those under its former names."""
    kept = _parkings(store.former) | {file_name(approval.path): approval for approval in own}
    ended = _ended(store.tree, _parkings([landed, *landed.former] if landed else []), kept)
    return _still_open([store, *store.former], ended)


def _ended_elsewhere(project: Project, base: Tree | None, store: SuiteStore) -> Iterator[Approval]:
    """Yield the other suites' parkings that are over, for the cases that have left them."""
    head = store.tree
    for other in project.past_config(head).values():
        if other.name == store.suite:
            continue
        theirs = project.store(head, other.name)
        landed = _parkings([project.store(base, other.name)] if base else [])
        for approval in _still_open([store, theirs], _ended(head, landed, _parkings([theirs]))):
            cases = project.side(head, other).all_cases()
            yield approval.of_cases_other_than(cases.table.ids if cases else ())


def ended_parkings(project: Project, base: Tree | None, store: SuiteStore, own: Sequence[Approval]) -> list[Approval]:
    """Return what is open of the parkings that are over. `own` has all the dated approvals in the candidate's store."""
    landed = project.store(base, store.suite) if base else None
    ended = (*_ended_here(store, landed, own), *_ended_elsewhere(project, base, store))
    return [approval for approval in ended if approval.cases or approval.findings or approval.seen]
