"""The first step of every comparison: from two trees to two sides, with the policy and approvals between them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from evalstore.baseline import lineage
from evalstore.baseline.approvals import Approvals, approvals_between
from evalstore.baseline.moves import successors, with_moved_cases
from evalstore.baseline.project import Project, Side
from evalstore.config import CONFIG, Suite
from evalstore.gate.policy import stricter, weakenings
from evalstore.git.trees import Tree
from evalstore.model.combine import first_verdicts, side_by_side


class Sides(NamedTuple):
    suite: Suite
    """The policy that applies: the stricter of both sides'."""
    old: Side | None
    new: Side
    approvals: Approvals = Approvals()
    weakenings: Sequence[str] = ()
    retired: bool = False
    """The candidate no longer has this suite in its config."""
    needs_results: bool = True
    needs_baseline: bool = False
    notes: Sequence[str] = ()
    own: Suite | None = None
    """The candidate's own settings, where the policy holds more than those."""


def policy(project: Project, name: str, base: Tree | None, head: Tree) -> tuple[Suite, list[str]]:
    """Return the stricter of two trees' policies for a suite, and the ways in which the newer is the weaker."""
    old, new = project.past_config(base).get(name), project.config(head).get(name)
    if new is None:
        assert old is not None
        return old, [f"the suite {name} is no longer in {CONFIG}"]
    if old is None:
        return new, []
    weaker = weakenings(old, new)
    if old.watch != new.watch and (lost := project.watched(head, old).keys() - project.watched(head, new).keys()):
        others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        weaker.append(f"{min(lost)}{others} no longer watched")
    return stricter(old, new), weaker


def _has_answers(side: Side | None) -> bool:
    return bool(
        side and side.results and (side.results.has_answers or any(each.has_answers for each in side.lineage()))
    )


def _first_evaluated(old: Side | None, new: Side) -> Side | None:
    """Stand in for a baseline that has no results, with the oldest evaluated version in the candidate's tree."""
    assert new.store is not None
    if old and old.version != new.version and (results := new.store.snapshot(old.version)) and results.has_answers:
        return old._replace(results=results, store=new.store, inherited_from=())
    versions = reversed(list(lineage.ancestors(new.store, new.inherited_from or (new.version,))))
    earlier = filter(None, (new.store.snapshot(version) for version in versions if version != new.version))
    if first := first_verdicts(each for each in earlier if each.has_answers):
        return Side(name="the first evaluated version", version=first.version, results=first, store=new.store)
    return old


def retire(project: Project, sides: Sides, base: Tree | None, head: Tree) -> Sides:
    """A suite that left the config is judged by what became of its cases, so that moving it hides nothing."""
    old, new = sides.old, sides.new
    if old is None or (new.evaluated and new.version != old.version):
        return sides
    heirs = successors(project, base, head, old.results) if old.results else {}
    taken_over = {path for side in heirs.values() for path in side.files or ()}
    edited = project.watched(head, sides.suite).items() - (old.files or {}).items()
    sides = sides._replace(needs_results=any(path not in taken_over for path, _ in edited))
    if results := side_by_side([side.results for side in heirs.values() if side.results]):
        note = f"The suite {sides.suite.name} is compared with what took its place: {', '.join(heirs)}."
        theirs = [approvals_between(project, project.config(head)[name], base, head).in_force for name in heirs]
        approvals = sides.approvals._replace(in_force=[*sides.approvals.in_force, *chain(*theirs)])
        return sides._replace(
            approvals=approvals, new=new._replace(results=results, inherited_from=(results.version,)), notes=[note]
        )
    return sides


def resolve(project: Project, name: str, base: Tree | None, head: Tree, new: Side | None = None) -> Sides:
    """Find both sides of a suite, which at least one of the trees has. `new` overrides what the candidate holds."""
    suite, weaker = policy(project, name, base, head)
    retired = name not in project.config(head)
    if not retired:
        project.require_files(head, suite)
    new = new or project.side(head, suite)
    old = project.side(base, suite, spare=head) if base else None
    assert new.store is not None
    approvals = approvals_between(project, suite, base, new.store.tree)
    if not _has_answers(old):
        old = _first_evaluated(old, new)
        # A baseline that never had this suite is no reason to excuse missing results.
        if old and not old.results and name not in project.past_config(base):
            old = None
    if base and not retired:
        old = with_moved_cases(project, name, base, head, old, new)
    sides = Sides(
        suite=suite,
        old=old,
        new=new,
        approvals=approvals,
        weakenings=weaker,
        retired=retired,
        own=project.config(head).get(name),
    )
    return retire(project, sides, base, head) if retired else sides
