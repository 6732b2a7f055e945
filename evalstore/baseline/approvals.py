"""Which approvals count between two trees.

An approval survives rebase and squash. It is spent once it lands, also if a revert later brings it back. It is also
spent once its case passes cleanly or regains its score, or its group recovers, in any later version whose results are
committed. Each variant counts by itself. Its cases are left out of the tests of groups for as long as it covers them.
"""

from collections.abc import Iterable, Iterator, Mapping

from evalstore.baseline import ancestry
from evalstore.baseline.parkings import day_of, ended_parkings, not_since_approved
from evalstore.baseline.project import Project
from evalstore.baseline.side import Approvals, Side
from evalstore.config import STORE, Suite
from evalstore.git.client import split_records
from evalstore.git.trees import Tree
from evalstore.git.watch import version_of, without_command
from evalstore.model.approval import Approval
from evalstore.model.lineage import Lineage
from evalstore.model.snapshot import Snapshot
from evalstore.store.suite import APPROVALS, SuiteStore
lazy from evalstore.baseline.spending import Given, unspent
lazy from evalstore.store.approvals import file_name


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
    side, given = project.side(head, suite), []
    for approval, store in plain.items():
        seen = store.snapshot(approval.version) if approval.version else None
        given.append(Given(approval, seen, Lineage(_versions_since(approval, store, side, base))))
    left = unspent(project, suite, base, side, given)
    return Approvals(
        in_force=[approval for approval in left if approval.cases or approval.findings or approval.unevaluated],
        since={each.approval.path: each.since for each in given},
    )


def _unlanded(project: Project, suite: Suite, base: Tree | None, head: Tree) -> dict[Approval, SuiteStore]:
    store = project.store(head, suite.name)
    return dict.fromkeys(store.approvals(project.store(base, suite.name) if base else None), store)


def _brought_along(project: Project, source: Suite, base: Tree | None, head: Tree) -> dict[Approval, SuiteStore]:
    """Return what another suite's approvals say of the cases that have left it."""
    unlanded, found = _unlanded(project, source, base, head), {}
    staying = project.side(head, source).all_cases() if unlanded and source.name in project.config(head) else None
    for approval, store in unlanded.items():
        left = approval.of_cases_other_than(staying.table.ids if staying else ())
        if left.cases:
            found[left] = store
    return found


def approvals_between(
    project: Project, suite: Suite, base: Tree | None, head: Tree, old: Side | None = None
) -> Approvals:
    """An approval counts until it has landed or its case is fixed. One that has a date counts until then.

    `old` is the baseline's side, which knows the suites that the cases come from.
    """
    store, unlanded = project.store(head, suite.name), _unlanded(project, suite, base, head)
    if old and old.renamed_from:
        unlanded |= _unlanded(project, old.renamed_from, base, head)
    for source in old.sources if old else ():
        unlanded |= _brought_along(project, source, base, head)
    plain = _never_landed(base, [approval for approval in unlanded if not approval.until])
    found = _unspent(project, suite, base, head, {approval: unlanded[approval] for approval in plain})
    dated = [approval for approval in dict.fromkeys([*store.parked(), *unlanded]) if approval.until]
    today = day_of(head) if dated else ""
    in_force = [*found.in_force, *not_since_approved(store, [each for each in dated if each.until >= today])]
    fixed = {case for approval in plain for case in approval.cases}.difference(
        *(approval.cases for approval in in_force)
    )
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
