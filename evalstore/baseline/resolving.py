"""The first step of every comparison: from two trees to two sides, with the policy and approvals between them.

Where results are missing or have moved:

- An unevaluated version inherits the newest results. After a merge, both sides combine case by case, so each side's
  fixes and approvals hold. What the two edits do together is unknown until someone evaluates them. After a rollback,
  the restored version counts, through up to 20 unevaluated edits. `approve --unevaluated` refuses while the newest
  results are an uncommitted try's, if the gate blocks that try or the last commit.
- A gap on the baseline's side, such as an error, a skip, a subset or a missing score, leaves the case's reference as it
  was, however long it lasts. So does a removal that was approved. Any other is remembered for 12 whole versions.
- A gap at the candidate is filled from earlier in the push, so leaving a case out does not land its break.
- A renamed case keeps its record and approvals, if its input is the same and unique.
- A case that moves to another suite with its input unchanged takes along its baseline, recent results, approvals and
  the end of its parking. It counts as removed from the first only if it is no longer critical, or has no result at the
  baseline. A new suite that shares most of another's cases, as one for another model does, takes none from it.
- A renamed suite is compared with its old self, and keeps its references, approvals and parkings. It is recognised by
  its cases, so record it under the new name. Or move its folder, which also keeps its measured noise: `git mv
  .evalstore/OLD .evalstore/NEW`.
- Variants pair by name, or with each other when each side has one.
- The same version on both sides is compared if its results differ.
- Two branches' recordings of one version both count in rates. Each case counts by its worse one.
"""

from collections.abc import Iterator

from evalstore.baseline import ancestry
from evalstore.baseline.approvals import approvals_between, approves_unevaluated, was_approved_unevaluated
from evalstore.baseline.moved_cases import Moves
from evalstore.baseline.project import Project
from evalstore.baseline.side import Approvals, Side, Sides, patterns_without_cases
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.policy import stricter, weakenings
from evalstore.git.client import split_records
from evalstore.git.trees import Tree
from evalstore.model.column import Column
from evalstore.model.history import ABSENT
from evalstore.model.snapshot import Snapshot


def _moved_out(project: Project, base: Tree, head: Tree, old: Suite, new: Suite) -> set[str]:
    """Return the files that were watched, and that Git sees moved to where they no longer are."""
    watched = project.watched(head, new)
    gone = project.watched(base, old).keys() - watched.keys()
    if not gone or not base.commit:
        return set()
    trees = [base.commit, head.commit] if head.commit else [base.commit]
    renames = project.git.run("diff", "--find-renames", "--diff-filter=R", "--name-status", "-z", *trees, "--")
    fields = split_records(renames)
    moves = zip(fields[1::3], fields[2::3], strict=True)
    return {target for source, target in moves if source in gone and target not in watched}


def _no_longer_watched(project: Project, base: Tree, head: Tree, old: Suite, new: Suite) -> Iterator[str]:
    lost = _moved_out(project, base, head, old, new)
    if old.watch != new.watch:
        lost |= project.watched(head, old).keys() - project.watched(head, new).keys()
    if lost:
        others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        yield f"{min(lost)}{others} no longer watched"


def _policy(project: Project, name: str, base: Tree | None, head: Tree, side: Side | None) -> tuple[Suite, list[str]]:
    """Return the stricter of two trees' policies for a suite, and the ways in which the newer is the weaker."""
    old, new = project.past_config(base).get(name), project.config(head).get(name)
    if new is None:
        assert old is not None
        return old, [f"the suite {name} is no longer in {CONFIG}"]
    unwatched = list(_no_longer_watched(project, base, head, old, new)) if old and base else []
    if side:
        old = old or side.renamed_from
        for source in side.sources:
            # Cases that move bring along what says whether one of them broke, and whether that blocks.
            own = old or new
            old = stricter(own._replace(unreviewed=source.unreviewed, metrics=source.metrics), own)
    if old is None:
        return new, []
    return stricter(old, new), [*weakenings(old, new), *unwatched]


def _unmatched_critical(project: Project, head: Tree, name: str, new: Side) -> list[str]:
    """Return a suite's `critical` patterns that protect nothing, in it or in any other suite that has them."""
    suites = project.config(head)
    patterns = patterns_without_cases(new, suites[name].critical)
    for other in suites.values():
        shared = [pattern for pattern in patterns if pattern in other.critical]
        if shared and other.name != name:
            in_use = set(shared).difference(patterns_without_cases(project.side(head, other), shared))
            patterns = [pattern for pattern in patterns if pattern not in in_use]
    return patterns


def _refuse_stranded_results(base: Tree | None, new: Side) -> None:
    """A version that was evaluated while a teammate renamed its suite has results, which must not go unread."""
    if base is None or new.store is None:
        return
    for former in new.store.former:
        folder = f"{former.folder}/{new.version}"
        if former.has_runs(new.version) and base.token(folder) is None:
            raise EvalstoreError(
                f"This version has results in {folder}, but {CONFIG} no longer has the suite {former.suite}.",
                f"If that is now {new.store.suite}, move the folder into {new.store.folder}/. If not, delete it.",
            )


def _may_go_unevaluated(project: Project, head: Tree, sides: Sides) -> bool:
    old, new = sides.old, sides.new
    if new.evaluated:
        return False
    if old and old.version == new.version and not old.evaluated:
        return was_approved_unevaluated(project, head, sides.suite)
    return approves_unevaluated(project, head, sides.suite, sides.approvals.in_force)


def _retired(sides: Sides) -> Sides:
    """Removing a suite removes its cases."""
    new, before = sides.new, sides.old.all_cases() if sides.old else None
    if before:
        nothing = Snapshot(before.table, Column.full(ABSENT, len(before.table)), before.version)
        new = new._replace(results=nothing, inherited_from=(before.version,))
    return sides._replace(new=new, retired=True)


def between_trees(
    project: Project, name: str, base: Tree | None, head: Tree, old: Side | None, new: Side, approvals_in: Tree | None
) -> Sides:
    """Add to two sides what their trees say: the policy and the approvals. One of the trees must have the suite."""
    suite, weaker = _policy(project, name, base, head, old)
    renamed_from = old.renamed_from if old else None
    approvals = approvals_between(project, suite, base, approvals_in, old) if approvals_in else Approvals()
    has_landed = old is not None and old.tree is not None and bool(renamed_from or name in project.past_config(base))
    sides = Sides(suite=suite, old=old, new=new, approvals=approvals, weakenings=weaker, has_landed=has_landed)
    sides = sides._replace(landed=renamed_from or project.past_config(base).get(name, sides.landed))
    sides = sides._replace(own=project.config(head).get(name))
    if name not in project.config(head):
        return _retired(sides)
    may_go_unevaluated = _may_go_unevaluated(project, head, sides)
    if may_go_unevaluated:
        _refuse_stranded_results(base, new)
    return sides._replace(
        may_go_unevaluated=may_go_unevaluated, unmatched_critical=_unmatched_critical(project, head, name, new)
    )


def _has_answers(side: Side | None) -> bool:
    if side is None or side.results is None:
        return False
    return side.results.has_answers or any(version.has_answers for version in side.lineage())


def _first_evaluated(old: Side | None, new: Side) -> Side | None:
    """Stand in for a baseline that has no results, with the oldest evaluated version in the candidate's tree."""
    store = new.store
    assert store is not None
    if old and old.version != new.version:
        recorded_later = store.snapshot(old.version)
        if recorded_later and recorded_later.has_answers:
            return old._replace(results=recorded_later, store=store, inherited_from=())
    for version in reversed(list(ancestry.ancestors(store, new.versions))):
        results = store.snapshot(version)
        if version != new.version and results and results.has_answers:
            return Side(name="the first evaluated version", version=version, results=results, store=store)
    return old


def resolve(project: Project, name: str, base: Tree | None, head: Tree, new: Side | None = None) -> Sides:
    """Find both sides of a suite, which at least one of the trees has. `new` overrides what the candidate holds."""
    own = project.config(head).get(name)
    suite = own or project.past_config(base)[name]
    if own:
        project.require_files(head, own)
    new = new or project.side(head, suite)
    old = project.side(base, suite, spare=head) if base else None
    if base:
        old = Moves(project, base, head).baseline_of(name, old, new)
    if own and not _has_answers(old):
        old = _first_evaluated(old, new)
        # A baseline that never had this suite is no reason to excuse missing results.
        if old and not old.results and name not in project.past_config(base):
            old = None
    # Results that were recorded later for a tag come with the approvals that stand beside them.
    assert new.store is not None
    new.store.grades_in(new.store.grade_paths())  # Refuses a file that the side has passed over.
    return between_trees(project, name, base, head, old, new, approvals_in=new.store.tree)
