"""Where the working version stands: evaluated, staged, committed, and fit to push."""

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.choice import upcoming
from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.baseline.side import Side
from evalstore.baseline.verdicts import outlook, retired_outlooks
from evalstore.config import CONFIG, STORE, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import GitTree, Tree
from evalstore.git.watch import changed_files
from evalstore.maintenance.prune_hint import prune_hint
from evalstore.model.lineage import window
from evalstore.store.stored import RUNNING


class Status(NamedTuple):
    assessment: Assessment
    unstaged: Sequence[str] = ()
    uncommitted: Sequence[str] = ()
    """The paths that the index, and the last commit, lack."""
    single_trials: bool = False
    """No version has repeats, so noise has never been measured."""
    interrupted: bool = False
    """A Python or pytest run has left results that are not yet stored."""
    restore: str = ""
    """The command that brings this version's results back from history."""
    prune_hint: str = ""


def _missing_from(project: Project, tree: Tree | None, assessment: Assessment) -> list[str]:
    """Return what must be added for a tree to have the working version, its results and its approvals."""
    name = assessment.suite.name
    new = assessment.new
    assert new.store is not None and new.files is not None
    if tree is None:
        return list(dict.fromkeys([CONFIG, STORE, *new.files]))
    theirs = project.store(tree, name)
    own = project.suite(name)
    paths = []
    if project.past_config(tree).get(name) != own:
        paths.append(CONFIG)
    has_runs = set(new.store.run_files(new.version)) <= set(theirs.run_files(new.version))
    has_approvals = set(new.store.approval_paths()) <= set(theirs.approval_paths())
    has_grades = set(new.store.grade_paths()) <= set(theirs.grade_paths())
    if not (has_runs and has_approvals and has_grades):
        paths.append(STORE)
    return paths + list(changed_files(project.files(tree, own), new.files))


def _has_only_single_trials(side: Side) -> bool:
    """Whether a version has verdicts, while neither it nor a recent one has tried any case twice."""
    if not (side.evaluated and side.results and side.results.has_verdicts):
        return False
    for results in window(side.lineage(), lambda results: results.whole):
        if any(len(history.marks) > 1 for history in results.histories.distinct()):
            return False
    return True


def _status(project: Project, suite: Suite, assessment: Assessment) -> Status:
    new = assessment.new
    return Status(
        assessment=assessment,
        unstaged=_missing_from(project, GitTree.of_index(project.git), assessment),
        uncommitted=_missing_from(project, project.tree("HEAD"), assessment),
        single_trials=_has_only_single_trials(new),
        interrupted=any((project.git.directory / RUNNING / suite.name).glob("*.jsonl")),
        restore="" if new.evaluated else Names(project).restoring(new.version, suite),
        prune_hint=prune_hint(project, suite),
    )


def statuses(project: Project, only: str | None, base: str | None, against: str | None) -> list[Status]:
    """Return the status of each suite, and of those that the next push would retire."""
    if project.git.ask("ls-files", "--unmerged"):
        raise EvalstoreError(
            "Some files have merge conflicts.", "Resolve them and `git add` them; `git status` lists them."
        )
    found = []
    baselines = []
    for suite in project.suites(only):
        baselines = upcoming(project, suite, base, against)
        found.append(_status(project, suite, outlook(project, suite, baselines)))
    if not only:
        found += [Status(assessment) for assessment in retired_outlooks(project, baselines)]
    return found
