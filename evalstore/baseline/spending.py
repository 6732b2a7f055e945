"""An approval of a failure is spent once its case has passed. If the case fails again, nobody has seen that."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from evalstore.baseline.moved_cases import are_twins
from evalstore.baseline.project import Project
from evalstore.baseline.side import Side
from evalstore.config import STORE, Suite
from evalstore.git.trees import GitTree, Tree
from evalstore.model.approval import Approval
from evalstore.model.cases import pair
from evalstore.model.lineage import Lineage, Loaded
from evalstore.model.snapshot import Snapshot

_Pass = tuple[str, str | None]
"""A case under its approved id, and the variant in which it passes; None for all of them."""


class Given(NamedTuple):
    """An approval that has not landed."""

    approval: Approval
    seen: Snapshot | None
    """The version in which it was given. Its inputs identify the cases that have been renamed since."""
    since: Lineage
    """The versions that were evaluated after it and before the candidate."""

    def _rows(self, results: Snapshot, cases: Collection[str]) -> dict[int, str]:
        """Return the rows that some of its cases have in other results, each with the approved id."""
        rows = {row: results.table.ids[row] for row in results.table.rows_of(cases)}
        absent = set(cases).difference(rows.values())
        if absent and self.seen:
            table = self.seen.table
            index = pair(results.table, table) or range(len(table))
            rows |= {index[row]: table.ids[row] for row in table.rows_of(absent) if index[row] >= 0}
        return rows

    def passes(self, results: Snapshot | None, cases: Collection[str]) -> set[_Pass]:
        """Return where some of its cases pass every trial that has a verdict."""
        if results is None:
            return set()
        passes: set[_Pass] = set()
        failing = set()
        for row, case in self._rows(results, cases).items():
            history = results.histories[row]
            if history.only_passes:
                passes.update([(case, results.table[row].variant), (case, None)])
            elif history.verdicts:
                failing.add((case, None))
        return passes - failing

    def passes_in(self, side: Side, cases: Collection[str]) -> set[_Pass]:
        """The same in a commit, in which a failing case may have moved to another suite."""
        passes, own = self.passes(side.results, cases), side.all_cases()
        if own:
            moved = self.approval.accepted_failures.intersection(cases).difference(self._rows(own, cases).values())
            for other in side.neighbours if moved else ():
                if not are_twins(other.results, own.table):
                    passes |= self.passes(other.results, moved)
        return passes


def _commits_between(project: Project, suite: Suite, base: Tree | None, head: Tree) -> Iterator[GitTree]:
    """Yield the commits after the baseline and before the candidate that touch the suite or the store, oldest first."""
    git, span = project.git, [head.commit or "HEAD"]
    if base and base.commit:
        span += ["--not", base.commit]
    for commit in git.ask("rev-list", "--topo-order", "--reverse", *span, "--", STORE, *project.paths(suite)).split():
        if commit != head.commit:
            yield GitTree.of_commit(git, commit)


def _fixes(given: Given, cases: Collection[str], commits: Iterable[Side], landed: str) -> set[_Pass]:
    """Return the passes that came after the approved break. `landed` is the baseline's version."""
    fixes = {each for results in given.since for each in given.passes(results, cases)}
    all_along: set[_Pass] | None = None
    for side in commits:
        passes = given.passes_in(side, cases)
        all_along = passes if all_along is None else all_along & passes
        # An approval may be committed ahead of its version, beside the baseline's own passing results.
        was_seen_broken = bool(given.approval.version) and side.version != landed
        fixes |= passes if was_seen_broken else passes - all_along
    return fixes


def _less(approval: Approval, fixes: set[_Pass], variants: Sequence[str]) -> Approval:
    """Return an approval without the cases that were fixed, and without the variants in which others were."""
    left = approval.without({case for case, variant in fixes if variant is None})
    in_part = {case for case, _ in fixes}.intersection(left.cases)
    whole = [(case, "", "failing") for case in sorted(in_part.difference(case for case, _, _ in left.only))]
    only = []
    for case, named, fate in (*left.only, *whole):
        for variant in variants if case in in_part and not named else [named]:
            only.append((case, variant, "passing" if (case, variant) in fixes else fate))
    return left._replace(only=tuple(only))


def unspent(
    project: Project, suite: Suite, base: Tree | None, side: Side, approvals: Sequence[Given]
) -> list[Approval]:
    """Take out of each approval what was broken with it in place, was fixed, and does not pass now."""
    assert side.tree is not None
    commits = Loaded(_commits_between(project, suite, base, side.tree))
    landed = project.version(base, suite) if base else ""
    side_in = cache(partial(project.side, suite=suite, spare=side.tree))
    left = []
    for given in approvals:
        approval, fixes = given.approval, set()
        passing_now = given.passes(side.results, approval.cases)
        cases = [case for case in approval.cases if (case, None) not in passing_now]
        if cases:
            held = (side_in(tree) for tree in commits if tree.token(approval.path))
            fixes = _fixes(given, cases, held, landed) - passing_now
        left.append(_less(approval, fixes, side.results.table.variants if side.results else ()))
    return left
