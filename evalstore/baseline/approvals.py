"""Which approvals count between two trees."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from evalstore.baseline import ancestry
from evalstore.baseline.parkings import day_of, ended_parkings
from evalstore.baseline.project import Project, Side
from evalstore.config import STORE, Suite
from evalstore.git.client import split_records
from evalstore.git.trees import GitTree, Tree
from evalstore.git.watch import version_of, without_command
from evalstore.model.approval import Approval
from evalstore.model.lineage import Lineage
from evalstore.model.snapshot import Snapshot
from evalstore.store.approvals import file_name
from evalstore.store.suite import APPROVALS, SuiteStore

_Use = tuple[str, str]
"""An approval's path, and one of its cases."""


class Approvals(NamedTuple):
    in_force: Sequence[Approval] = ()
    expired: Sequence[Approval] = ()
    """Those that parked something until a day that has passed."""
    fixed: Sequence[str] = ()
    """The cases whose approval no longer counts, because the break that it accepted has been fixed."""
    since: Mapping[str, Lineage] = {}
    """By an approval's path, the versions that were evaluated after it and before the candidate."""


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


def _versions_since(approval: Approval, store: SuiteStore, side: Side, base: Tree | None) -> Iterator[Snapshot]:
    """Yield the versions that were evaluated after an approval in a store, on the way to the candidate.

    No commit shows those that were squashed, or tried and never committed.
    """
    if approval.version in ("", *side.versions) or side.results is None:
        return
    recent = list(side.lineage().recent())
    landed = set(base.names(store.folder) if base else ()).difference(results.version for results in recent)
    # A merge also brings versions that were made beside the approved one, and never had its break.
    runs = ancestry.built_on(store, approval.version, set(store.versions) - landed)
    runs = (run for run in runs if run.header.clock >= approval.clock)
    if side.store and side.store.folder == store.folder:
        runs = (run for run in runs if run.header.clock <= side.results.clock)
    else:
        yield from (results for results in recent if results.version != side.version)
    versions = dict.fromkeys(run.header.version for run in runs if run.header.version != side.version)
    yield from filter(None, map(store.snapshot, versions))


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


def _spent(
    project: Project,
    suite: Suite,
    base: Tree | None,
    side: Side,
    approvals: Sequence[Approval],
    since: Mapping[str, Lineage],
) -> set[_Use]:
    """Return where a case was broken with an approval in place, was fixed, and does not pass now."""
    passing = _passing(side.results, [case for approval in approvals for case in approval.cases])
    needed = [approval.without(passing) for approval in approvals if not passing.issuperset(approval.cases)]
    if not needed:
        return set()
    assert side.tree is not None
    spent = set(_fixed_in_commits(project, suite, base, side.tree, needed))
    for approval in needed:
        for results in since[approval.path]:
            spent.update((approval.path, case) for case in _passing(results, approval.cases))
    return spent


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
    landed = set(map(file_name, changed))
    return [approval for approval in approvals if file_name(approval.path) not in landed]


def _unspent(
    project: Project, suite: Suite, base: Tree | None, head: Tree, plain: Mapping[Approval, SuiteStore]
) -> Approvals:
    """Take the cases that have been fixed out of some approvals, which come with the stores that hold them."""
    if not plain:
        return Approvals()
    side = project.side(head, suite)
    since = {each.path: Lineage(_versions_since(each, store, side, base)) for each, store in plain.items()}
    spent = _spent(project, suite, base, side, list(plain), since)
    in_force = []
    for approval in plain:
        left = approval.without({case for path, case in spent if path == approval.path})
        if left.cases or left.findings or left.unevaluated:
            in_force.append(left)
    return Approvals(in_force=in_force, fixed=[case for _, case in spent], since=since)


def approvals_between(
    project: Project, suite: Suite, base: Tree | None, head: Tree, renamed_from: Suite | None = None
) -> Approvals:
    """An approval counts until it has landed or its case is fixed. One that has a date counts until then."""
    store = project.store(head, suite.name)
    unlanded: dict[Approval, SuiteStore] = {}
    for holder in [store, project.store(head, renamed_from.name)] if renamed_from else [store]:
        unlanded |= dict.fromkeys(holder.approvals(project.store(base, holder.suite) if base else None), holder)
    plain = _never_landed(base, [approval for approval in unlanded if not approval.until])
    found = _unspent(project, suite, base, head, {approval: unlanded[approval] for approval in plain})
    dated = [approval for approval in dict.fromkeys([*store.parked(), *unlanded]) if approval.until]
    today = day_of(head) if dated else ""
    in_force = [*found.in_force, *(approval for approval in dated if approval.until >= today)]
    fixed = set(found.fixed).difference(*(approval.cases for approval in in_force))
    return found._replace(in_force=in_force, expired=ended_parkings(project, base, store, dated), fixed=sorted(fixed))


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
