"""Which approvals count between two trees."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from evalstore.baseline import ancestry
from evalstore.baseline.project import Project
from evalstore.config import STORE, Suite
from evalstore.git.client import split_records
from evalstore.git.trees import GitTree, Tree
from evalstore.git.watch import version_of, without_command
from evalstore.model.approval import Approval
from evalstore.model.lineage import Lineage
from evalstore.model.snapshot import Snapshot
from evalstore.store.suite import APPROVALS, SuiteStore

_Use = tuple[str, str]
"""An approval's path, and one of its cases."""


class Approvals(NamedTuple):
    in_force: Sequence[Approval] = ()
    expired: Sequence[Approval] = ()
    """Those that parked something until a day that has passed."""
    fixed: Sequence[str] = ()
    """The cases whose approval no longer counts, because the break that it accepted has been fixed."""


def day_of(tree: Tree) -> str:
    """Return a commit's date in UTC; for the working directory or the index, today's, as a commit of it would have."""
    moment = tree.git.commit_time(tree.commit) if tree.commit else None
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def _passing(results: Snapshot | None, cases: Sequence[str]) -> set[str]:
    """Return those of the cases that pass every trial that has a verdict, in every variant."""
    if results is None:
        return set()
    passing, failing = set(), set()
    for row in results.table.rows_of(cases):
        history = results.histories[row]
        if history.only_passes:
            passing.add(results.table.ids[row])
        elif history.verdicts:
            failing.add(results.table.ids[row])
    return passing - failing


def _fixed_in_versions(lineage: Lineage, approval: Approval) -> Iterator[_Use]:
    """Find fixes in the versions since the approved one. After a squash, no commit shows them."""
    recent = list(lineage.recent())
    versions = [results.version for results in recent]
    if approval.version not in versions:
        return
    since = {approval.version}
    for results in reversed(recent[: versions.index(approval.version)]):
        # A merge also brings versions that were made beside the approved one, and never had its break.
        if since.intersection(ancestry.named_by(results.runs)):
            since.add(results.version)
            yield from ((approval.path, case) for case in _passing(results, approval.cases))


def _commits_between(project: Project, suite: Suite, base: Tree | None, head: Tree) -> Iterator[GitTree]:
    """Yield the commits after the baseline and before the candidate that touch the suite, oldest first."""
    git, span = project.git, [head.commit or "HEAD"]
    if base and base.commit:
        span += ["--not", base.commit]
    for commit in git.ask("rev-list", "--topo-order", "--reverse", *span, "--", *project.paths(suite)).split():
        if commit != head.commit:
            yield GitTree.of_commit(git, commit)


def _fixed_in_commits(
    project: Project, suite: Suite, base: Tree | None, head: Tree, approvals: Sequence[Approval]
) -> Iterator[_Use]:
    landed = project.version(base, suite) if base else ""
    broken: set[_Use] = set()
    for tree in _commits_between(project, suite, base, head):
        held = [approval for approval in approvals if tree.token(approval.path)]
        if not held:
            continue
        side = project.side(tree, suite, spare=head)
        for approval in held:
            passing = _passing(side.results, approval.cases)
            # An approval may be committed ahead of its version, beside the baseline's own passing results.
            was_seen_broken = bool(approval.version) and side.version != landed
            for case in approval.cases:
                if case not in passing:
                    broken.add((approval.path, case))
                elif was_seen_broken or (approval.path, case) in broken:
                    yield approval.path, case


def _spent(project: Project, suite: Suite, base: Tree | None, head: Tree, approvals: Sequence[Approval]) -> set[_Use]:
    """Return where a case was broken with an approval in place, was fixed, and does not pass now."""
    if not approvals:
        return set()
    side = project.side(head, suite)
    passing = _passing(side.results, [case for approval in approvals for case in approval.cases])
    needed = [_without(approval, passing) for approval in approvals if not passing.issuperset(approval.cases)]
    if not needed:
        return set()
    spent = set(_fixed_in_commits(project, suite, base, head, needed))
    lineage = side.lineage()
    for approval in needed:
        spent.update(_fixed_in_versions(lineage, approval))
    return spent


def _without(approval: Approval, names: set[str]) -> Approval:
    """Return an approval less some of its cases and findings."""
    cases = tuple(case for case in approval.cases if case not in names)
    findings = tuple(key for key in approval.findings if key not in names)
    seen = tuple(reading for reading in approval.seen if reading.case not in names)
    return approval._replace(cases=cases, findings=findings, seen=seen)


def _order(approval: Approval) -> tuple[str, bool, str]:
    return approval.when, not approval.until, approval.until


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _still_open(stores: Sequence[SuiteStore], ended: Sequence[Approval]) -> Iterator[Approval]:
    """Yield the parkings that have ended, less what a later approval has parked again or accepted for good.

    The first store is the suite's own. There, accepting a gap settles nothing, and is noted in the parking's `only`.
    """
    if not ended:
        return
    # A file's name begins with its date.
    earliest = min(approval.when[:10] for approval in ended)
    later = []
    for store in stores:
        later += [store.approval(path) for path in store.approval_paths() if _file_name(path) >= earliest]
    for approval in ended:
        settled: set[str] = set()
        with_values: set[str] = set()
        for other in later:
            if _order(other) > _order(approval):
                is_own = other.path.startswith(f"{stores[0].folder}/")
                gaps = tuple(entry for entry in other.only if is_own and entry[2] in ("removed", "erroring"))
                settled.update(other.findings, set(other.cases) - {case for case, _, _ in gaps})
                with_values.update(reading.case for reading in other.seen)
                approval = approval._replace(only=approval.only + gaps)
        left = _without(approval, settled)
        # The values that a parking has are those of its findings.
        seen = tuple(reading for reading in left.seen if left.findings and reading.case not in with_values)
        yield left._replace(seen=seen)


def _parkings(stores: Iterable[SuiteStore]) -> dict[str, Approval]:
    """Return the parkings by file name, which stays when a suite's folder moves."""
    found: dict[str, Approval] = {}
    for store in stores:
        found |= {_file_name(approval.path): approval for approval in store.parked()}
    return found


def _ended(head: Tree, landed: dict[str, Approval], kept: dict[str, Approval]) -> list[Approval]:
    """Return the parkings whose day has passed or whose file was deleted."""
    known = landed | kept
    today = day_of(head) if known else ""
    return [approval for name, approval in known.items() if approval.until < today or name not in kept]


def _ended_here(store: SuiteStore, landed: SuiteStore | None, own: Sequence[Approval]) -> Iterator[Approval]:
    """Yield a suite's parkings that are over, also those under its former names."""
    kept = _parkings(store.former) | {_file_name(approval.path): approval for approval in own}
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
            yield _without(approval, {"", *approval.findings, *(cases.table.ids if cases else ())})


def _never_landed(base: Tree | None, approvals: list[Approval]) -> list[Approval]:
    """Leave out those that the baseline once had in any suite, and that a revert or a moved folder brought back."""
    if base is None or not base.commit or not approvals:
        return approvals
    first_day = min(approval.when[:10] for approval in approvals)
    since = [f"--since={first_day}T00:00:00Z"] if first_day else []
    folders = {approval.path.rpartition("/")[0] for approval in approvals}
    folders.update(f"{STORE}/{suite}/{APPROVALS}" for suite in base.names(STORE))
    options = ("--root", "--no-renames", "--no-follow", "--no-show-signature", "--name-only", "--format=", "-z")
    changed = split_records(base.git.run("log", *options, *since, base.commit, "--", *folders))
    landed = set(map(_file_name, changed))
    return [approval for approval in approvals if _file_name(approval.path) not in landed]


def approvals_between(project: Project, suite: Suite, base: Tree | None, head: Tree) -> Approvals:
    """An approval counts until it has landed or its case is fixed. One that has a date counts until then."""
    store = project.store(head, suite.name)
    landed = project.store(base, suite.name) if base else None
    unlanded = store.approvals(landed)
    plain = _never_landed(base, [approval for approval in unlanded if not approval.until])
    spent = _spent(project, suite, base, head, plain)
    in_force = []
    for approval in plain:
        left = _without(approval, {case for path, case in spent if path == approval.path})
        if left.cases or left.findings or left.unevaluated:
            in_force.append(left)
    dated = [approval for approval in dict.fromkeys([*store.parked(), *unlanded]) if approval.until]
    today = day_of(head) if dated else ""
    in_force += [approval for approval in dated if approval.until >= today]
    fixed = {case for _, case in spent}.difference(*(approval.cases for approval in in_force))
    ended = (*_ended_here(store, landed, dated), *_ended_elsewhere(project, base, store))
    expired = [approval for approval in ended if approval.cases or approval.findings or approval.seen]
    return Approvals(in_force=in_force, expired=expired, fixed=sorted(fixed))


def _names_of(project: Project, tree: Tree, suite: Suite) -> tuple[str, str]:
    """Return a tree's version, and what format 1 called it: the hash of the watched files alone."""
    files = project.files(tree, project.as_in(tree, suite))
    return project.version(tree, suite), version_of(without_command(files))


def approves_unevaluated(project: Project, tree: Tree, suite: Suite, approvals: Iterable[Approval]) -> bool:
    """Whether one of these approvals lets a tree's version go without results."""
    version, in_format_1 = _names_of(project, tree, suite)
    for approval in approvals:
        if approval.unevaluated == version:
            return True
        if approval.unevaluated == in_format_1 and project.has_same_command(tree, suite, approval.path):
            return True
    return False


def was_approved_unevaluated(project: Project, tree: Tree, suite: Suite) -> bool:
    """The same of all the tree's approvals, whether or not they have landed."""
    store, names = project.store(tree, suite.name), [name.encode() for name in _names_of(project, tree, suite)]
    # The newest approvals are the likeliest, and their names begin with the date.
    for path in reversed(store.approval_paths()):
        text = tree.read(path) or b""
        if any(name in text for name in names) and approves_unevaluated(project, tree, suite, [store.approval(path)]):
            return True
    return False
