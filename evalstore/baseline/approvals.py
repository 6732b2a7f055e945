"""Which approvals count between two trees."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.gate.window import window
from evalstore.git.trees import GitTree, Tree
from evalstore.model.approval import Approval
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import PASS


class Approvals(NamedTuple):
    in_force: Sequence[Approval] = ()
    expired: Sequence[Approval] = ()
    """Those that parked cases until a day that has passed."""
    fixed: Sequence[str] = ()
    """The cases whose approval no longer counts, because the break that it accepted has been fixed."""


def day_of(tree: Tree) -> str:
    """Return a commit's date in UTC; for the working directory or the index, today's, as a commit of it would have."""
    return time.strftime("%Y-%m-%d", time.gmtime(tree.git.commit_time(tree.commit) if tree.commit else None))


def _passing(results: Snapshot | None, cases: Sequence[str]) -> dict[str, bool]:
    """Say of each case that has a verdict whether it passes every trial, in every variant."""
    found: dict[str, bool] = {}
    for row in results.table.rows_of(cases) if results else ():
        assert results is not None
        if verdicts := results.histories[row].verdicts:
            case = results.table.ids[row]
            found[case] = found.get(case, True) and set(verdicts) == {PASS}
    return found


def _commits_between(project: Project, suite: Suite, base: Tree | None, head: Tree) -> Iterator[GitTree]:
    """Yield the commits after the baseline and before the candidate that touch the suite, oldest first."""
    git = project.git
    span = [head.commit or "HEAD", *(["--not", base.commit] if base and base.commit else [])]
    for commit in git.ask("rev-list", "--topo-order", "--reverse", *span, "--", *project.paths(suite)).split():
        if commit != head.commit:
            yield GitTree.of_commit(git, commit)


def _since(version: str, newest_first: Iterable[Snapshot]) -> list[Snapshot]:
    """Return the versions that came after one; none if it is not among the recent ones."""
    recent = list(window(newest_first, lambda results: results.whole))
    versions = [results.version for results in recent]
    return recent[: versions.index(version)] if version in versions else []


def _spent(
    project: Project, suite: Suite, base: Tree | None, head: Tree, approvals: Sequence[Approval]
) -> set[tuple[str, str]]:
    """Return (approval's path, case) where the case was broken with that approval in place, and then fixed.

    The fix shows in a commit or, where a squash has left none, in the versions that the candidate came from.
    """
    side = project.side(head, suite)
    now = _passing(side.results, [case for approval in approvals for case in approval.cases])
    needed = [(each, case) for each in approvals for case in each.cases if not now.get(case)]
    broken: set[tuple[str, str]] = set()
    spent: set[tuple[str, str]] = set()
    landed = project.version(base, suite) if base and needed else ""
    for approval in {each.path: each for each, _ in needed if each.version}.values():
        for results in _since(approval.version, side.lineage()):
            passing = _passing(results, approval.cases)
            spent.update((approval.path, case) for case in passing if passing[case] and not now.get(case))
    for tree in _commits_between(project, suite, base, head) if needed else ():
        if held := [(each, case) for each, case in needed if tree.token(each.path)]:
            earlier = project.side(tree, suite, spare=head)
            passing = _passing(earlier.results, [case for _, case in held])
            for approval, case in held:
                if not passing.get(case):
                    broken.add((approval.path, case))
                # An approval may be committed ahead of its version, beside the baseline's own passing results.
                elif (approval.path, case) in broken or (approval.version and earlier.version != landed):
                    spent.add((approval.path, case))
    return spent


def approvals_between(project: Project, suite: Suite, base: Tree | None, head: Tree) -> Approvals:
    """An approval counts until it has landed or its case is fixed. One that has a date counts until then."""
    store = project.store(head, suite.name)
    unlanded = store.approvals(project.store(base, suite.name) if base else None)
    dated = {approval.path: approval for approval in (*store.parked(), *unlanded) if approval.until}.values()
    today = day_of(head) if dated else ""
    plain = [approval for approval in unlanded if not approval.until]
    spent = _spent(project, suite, base, head, plain) if plain else set()
    left = [each._replace(cases=tuple(c for c in each.cases if (each.path, c) not in spent)) for each in plain]
    in_force = [each for each in left if each.cases or each.findings or each.unevaluated]
    in_force += [approval for approval in dated if approval.until >= today]
    return Approvals(
        in_force=in_force,
        expired=[approval for approval in dated if approval.until < today],
        fixed=sorted({case for _, case in spent}.difference(*(each.cases for each in in_force))),
    )
