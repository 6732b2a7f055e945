"""Which grader each side has, and which one a person last accepted. A grader is the files that `graders` names."""

from __future__ import annotations

from collections.abc import Sequence

from evalstore.baseline.project import Project, Side
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.situation import Graders, grader_key
from evalstore.git.trees import GitTree, Tree
from evalstore.git.watch import Files, version_of
from evalstore.model.globs import path_matcher
from evalstore.store.suite import SuiteStore


def grader_files(files: Files, patterns: Sequence[str]) -> Files:
    is_grader = path_matcher(tuple(patterns))
    return {path: blob for path, blob in files.items() if path != CONFIG and is_grader(path)}


def grader_of(files: Files, suite: Suite) -> str:
    """Return the digest of a version's grader. Without `graders`, any of its files may be that."""
    return version_of(grader_files(files, suite.graders) if suite.graders else files)


def _declared_graders(side: Side) -> set[str]:
    """Return the graders that a side's runs name; none unless all of them do."""
    runs = side.results.runs if side.results else ()
    named = {run.header.grader for run in runs if run.header.kind == "scheduled"}
    return set() if "" in named else named


def _graded_by(side: Side, suite: Suite) -> set[str]:
    """Return the graders behind a side's results. Those that it inherits may be of other files than it has."""
    if side.files is not None and side.evaluated:
        return {grader_of(side.files, suite)}
    if side.files is None:
        return _declared_graders(side)
    return _declared_graders(side) or {grader_of(side.files, suite)}


def _differing(old: Side, files: Files, suites: Sequence[Suite]) -> dict[str, str]:
    """Return the grader files in which a side differs from some files, with its blob ids; empty where it lacks one."""
    assert old.files is not None
    found = {}
    for path in {path for suite in suites for path in grader_files({**old.files, **files}, suite.graders)}:
        # A file may have been there before it was watched.
        blob = old.files.get(path) or (isinstance(old.tree, GitTree) and old.tree.token(path)) or ""
        if blob != files.get(path, ""):
            found[path] = blob
    return found


def is_accepted(store: SuiteStore, grader: str) -> bool:
    """Whether any approval in a store, landed or not, accepts a grader for good."""
    key = str(grader_key(grader))
    for path in reversed(store.approval_paths()):
        if key.encode() in (store.tree.read(path) or b""):
            try:
                approval = store.approval(path)
            except EvalstoreError:
                continue  # One that has landed cannot be mended.
            if key in approval.findings and not approval.until:
                return True
    return False


def _accepted_files(old: Side, files: Files, suites: Sequence[Suite], store: SuiteStore) -> dict[str, str]:
    """Return where some files differ from the grader that had last been accepted at a side."""
    found = _differing(old, files, suites)
    for run in old.results.runs if old.results else ():
        if run.header.accepted_grader and not is_accepted(store, run.header.grader):
            found.update(run.header.accepted_grader)
    return {path: blob for path, blob in found.items() if blob != files.get(path, "")}


def accepted_before(project: Project, suite: Suite, at: Tree, store: SuiteStore) -> tuple[tuple[str, str], ...]:
    """Return what a new run's header says of the last accepted grader. It is passed on from version to version."""
    if not (suite.graders or project.past_config(project.tree("HEAD")).get(suite.name, suite).graders):
        return ()
    files = project.files(at, suite)
    found: dict[str, str] = {}
    for earlier, _ in project.last_evaluated(at, suite):
        suites = (suite, project.as_in(earlier.tree, suite))
        found |= _accepted_files(project.side(earlier.tree, suite), files, suites, store)
    if found and is_accepted(store, grader_of(files, suite)):
        return ()
    return tuple(sorted(found.items()))


def has_other_grader(old: Side, new: Side, old_suite: Suite, new_suite: Suite) -> bool:
    """Whether two sides' results are by different graders. A file counts if either side's `graders` names it."""
    if not ((old_suite.graders or new_suite.graders) and old.results and new.results):
        return False
    has_both_files = old.files is not None and new.files is not None
    if not (has_both_files and old.evaluated and new.evaluated):
        before, now = _declared_graders(old), _declared_graders(new)
        if new.evaluated and new.files is not None:
            now = {grader_of(new.files, new_suite)}
        if before and now:
            return before != now
    return new.files is not None and has_both_files and bool(_differing(old, new.files, (old_suite, new_suite)))


def graders_between(old: Side | None, new: Side, old_suite: Suite, new_suite: Suite) -> Graders:
    """Each suite is as its own side's config has it."""
    has_grades = any(side and side.results and side.results.grades for side in (old, new))
    has_graders = old_suite.graders or new_suite.graders
    if not (has_graders or has_grades):
        return Graders()
    now = sorted(_graded_by(new, new_suite))
    graders = Graders(new=now[0] if now else "")
    if old is None or old.results is None:
        return graders
    graders = graders._replace(
        old=tuple(sorted(_graded_by(old, old_suite))), changed=has_other_grader(old, new, old_suite, new_suite)
    )
    if has_graders and old.files is not None and new.files is not None and new.store and new.evaluated:
        accepted = _accepted_files(old, new.files, (old_suite, new_suite), new.store)
        if accepted and not is_accepted(new.store, graders.new):
            graders = graders._replace(accepted=version_of(accepted), accepted_files=accepted)
    return graders
