"""Decide where a new run belongs: what it replaces, what it follows, and which versions came before it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
lazy import shlex

from evalstore.baseline import ancestry
from evalstore.baseline.graders import accepted_before, grader_of
from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.git.watch import Files, sketch_of
from evalstore.model.cases import CaseTable, link, union, unmatched
from evalstore.model.history import trial_count
from evalstore.model.recorded import Recorded
from evalstore.model.run import Header, Kind, Run
from evalstore.record.predecessor import predecessor_of
from evalstore.store.suite import SuiteStore


class Request(NamedTuple):
    at: str | None = None
    """A revision or WORK; by default the working directory."""
    kind: Kind = "scheduled"
    add: bool = False
    subset: str = ""
    label: str = ""
    against: str = ""
    """For drift: the baseline version on whose files the trials were made."""
    source: int = 0
    """When the results were written, in nanoseconds. It tells a second, identical draw from the same one."""
    dry_run: bool = False
    refuse_stale: bool = False
    """The results come from a file, and nobody has said which version they belong to."""
    from_command: bool = False
    """`run` has just had them from the command."""
    carry: bool = True
    """Take the cases that the results lack from a version that differs only in other rows of its `cases` files."""
    grader: str = ""
    """For a regrade: whose verdicts it holds."""
    outputs_of: tuple[str, ...] = ()
    """For a regrade: the recordings whose outputs were graded."""
    made_in: Mapping[tuple[str, str], str] = {}
    """By variant and id, the version that made the outputs of each case that was only graded again."""

    def as_command(self, suite: str, path: str) -> str:
        """Return the command that stores a file's results under the working version, as this request would have."""
        words = ["evalstore", "record", "--suite", suite]
        if self.kind == "rerun":
            words.append("--rerun")
        elif self.subset:
            words += ["--subset", self.subset]
        if self.add:
            words.append("--add")
        return shlex.join([*words, "--at", "WORK", path])


def _parents(project: Project, suite: Suite, store: SuiteStore, tree: Tree, version: str) -> list[str]:
    """Return the nearest earlier committed versions that have results."""
    own = project.version(tree, suite)
    if not store.has_runs(own):
        return list(project.side(tree, suite).inherited_from)
    if own == version:
        return ancestry.named_by(store.runs(version))
    return [own]


def _lineage(project: Project, suite: Suite, store: SuiteStore, at: Tree, version: str) -> tuple[str, ...]:
    def parents_in(*revisions: str) -> list[str]:
        found = []
        for revision in revisions:
            tree = project.tree(revision)
            if tree:
                found += _parents(project, suite, store, tree, version)
        return [each for each in dict.fromkeys(found) if each != version]

    if at.commit:
        parents = parents_in(at.commit) or parents_in(f"{at.commit}^")
    else:
        parents = parents_in("HEAD", "MERGE_HEAD") or parents_in("HEAD^")
    named = ancestry.nearest(parents, (ancestry.named_by(store.runs(parent)) for parent in parents))
    return tuple(each for each in named if each != version)


def _is_backfill(project: Project, suite: Suite, at: Tree, version: str) -> bool:
    """Whether the results are for a commit whose version is neither the working one nor HEAD's."""
    if not at.commit:
        return False
    current = filter(None, (project.work, project.tree("HEAD")))
    return all(project.version(tree, suite) != version for tree in current)


def _unknown_rows(table: CaseTable, known: CaseTable) -> list[int]:
    """Return the rows of the cases that `known` lacks."""
    return unmatched(link(known, table))


def _check_reruns(run: Run, standing: Recorded | None, version: str) -> None:
    if standing is None:
        cause = f"Version {version[:8]} has no results yet, so there is nothing to rerun."
        raise EvalstoreError(cause, "Record them without --rerun first.")
    unknown = _unknown_rows(run.table, standing.table)
    if unknown:
        case = run.table[unknown[0]]
        variant = f" of {case.variant!r}" if case.variant else ""
        raise EvalstoreError(
            f"The reruns include {case.id!r}{variant}, which is not among the cases of version {version[:8]}.",
            "Rerun only recorded cases, under the same ids; --add adds new ones.",
        )


def _completes(run: Run, standing: Recorded, store: SuiteStore) -> bool:
    """Whether adding a run makes a subset or a partial run the whole suite. Repeats and stray cases do not."""
    brings_cases = bool(_unknown_rows(run.table, standing.table))
    covers = not _unknown_rows(standing.table, run.table)
    if brings_cases and covers:
        return True
    if standing.partial and (brings_cases or covers):
        return True
    both, _, _ = union(standing.table, run.table)
    for earlier in ancestry.snapshots(store, [standing.version]):
        if earlier.whole:
            return not _unknown_rows(earlier.table.named_like(both), both)
    return False


def _scheduled_ids(standing: Recorded | None) -> tuple[str, ...]:
    """Return the content ids of a version's scheduled runs."""
    if not standing:
        return ()
    ids = {run.content_id for run in standing.runs if run.header.kind == "scheduled"}
    return tuple(sorted(ids))


def _may_have_unaccepted_grader(
    project: Project, suite: Suite, store: SuiteStore, lineage: Sequence[str], predecessor: SuiteStore | None
) -> bool:
    """Most suites have no `graders`, and need no look at earlier commits."""
    if suite.graders or predecessor or project.past_config(project.tree("HEAD")).get(suite.name, suite).graders:
        return True
    return any(run.header.grader for version in lineage[:2] for run in store.runs(version))


def header_for(
    project: Project, suite: Suite, store: SuiteStore, at: Tree, files: Files, run: Run, request: Request
) -> Header:
    version = project.version(at, suite)
    standing = store.snapshot(version)
    graph = ancestry.Graph(store)
    predecessor = predecessor_of(project, suite)
    clock = max(graph.next_clock, ancestry.Graph(predecessor).next_clock) if predecessor else graph.next_clock
    header = run.header._replace(version=version, kind=request.kind, clock=clock, subset=request.subset)
    own = project.as_in(at, suite)
    if own.graders:
        header = header._replace(grader=grader_of(files, own))
    if request.kind == "regrade":
        return header._replace(adds_to=request.outputs_of, grader=request.grader)
    if request.kind == "rerun":
        _check_reruns(run, standing, version)
    if request.kind != "scheduled":
        return header._replace(adds_to=_scheduled_ids(standing), against=request.against, source=request.source)

    if request.add:
        header = header._replace(adds_to=_scheduled_ids(standing), replaces=(), source=request.source)
        if standing and not standing.whole:
            stays_incomplete = header.whole and not _completes(run, standing, store)
            if stays_incomplete:
                first = standing.runs[0].header
                header = header._replace(subset=first.subset, partial=first.partial)
    else:
        header = header._replace(adds_to=(), replaces=tuple(sorted(store.run_ids(version))), source=0)

    backfill = _is_backfill(project, suite, at, version)
    # What a renamed suite's folder has from an earlier use of the name is older than its predecessor's results.
    lineage = () if predecessor else _lineage(project, suite, store, at, version)
    follows = () if backfill else graph.next_follows
    # Without repeats or reruns every new failure is a finding, so a pass rate cannot slide.
    can_slide = run.extents or suite.command or trial_count(run.histories) > len(run.table)
    milestones = ancestry.choose_milestones(store, lineage, header.clock) if can_slide else ()
    if _may_have_unaccepted_grader(project, own, store, lineage, predecessor):
        names = [suite.name, *([predecessor.suite] if predecessor else [])]
        accepted = accepted_before(project, own, at, store, names)
        if accepted:
            header = header._replace(grader=grader_of(files, own), accepted_grader=tuple(sorted(accepted.items())))
    return header._replace(
        follows=follows, lineage=lineage, milestones=milestones, sketch=sketch_of(files), backfill=backfill
    )
