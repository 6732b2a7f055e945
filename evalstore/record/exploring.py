"""Lose nothing of the versions that are tried, and keep the results of those that are left out of the next commit."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.git.client import Git
from evalstore.git.trees import GitTree
from evalstore.git.watch import changed_files
from evalstore.model.globs import path_matcher
from evalstore.model.text import listed
from evalstore.record.kept import Kept, keep, kept_versions, recent_trees
from evalstore.store import write
from evalstore.store.suite import SuiteStore, label_file

_UNLABELLED_COMMITS = 5
"""Older attempts without a label are hidden, or they would crowd `git log --all`."""


def labels_of(store: SuiteStore, version: str) -> list[str]:
    return [label for label, labelled in store.labels if labelled == version]


def _result_files(store: SuiteStore, version: str) -> list[str]:
    """Return a version's labels and runs, with each run after its parts."""
    labels = [label_file(label, version)[0] for label in labels_of(store, version)]
    names = sorted(store.tree.names(f"{store.folder}/{version}"), key=len, reverse=True)
    return [f"{store.folder}/{path}" for path in (*labels, *(f"{version}/{name}" for name in names))]


def keep_working_version(project: Project, suite: Suite, also: Collection[str] = ()) -> bool:
    """Keep it, with the files in `also`, unless the last commit has all those. Return whether it was kept."""
    git, head, version = project.git, project.tree("HEAD"), project.version(project.work, suite)
    unsaved = bool(also) and bool(git.ask("status", "--porcelain", "--", *also))
    if head and project.version(head, suite) == version and not unsaved:
        return False
    edited = changed_files(project.watched(head, suite) if head else {}, project.watched(project.work, suite))
    paths = {CONFIG, *also, *edited, *_result_files(project.store(project.work, suite.name), version)}
    keep(git, suite, version, start=head.commit if head else None, paths=paths)
    return True


def _move_out(project: Project, suite: Suite, kept: Kept) -> None:
    git, store = project.git, project.store(project.work, suite.name)
    paths = _result_files(store, kept.version)
    keep(git, suite, kept.version, start=kept.ref, paths=paths)
    for path in reversed(paths):
        (git.root / path).unlink()
    for folder in (kept.version, "labels"):
        with suppress(OSError):
            (git.root / store.folder / folder).rmdir()
    write.stage(git, paths)


def _hide_old_attempts(project: Project, suite: Suite, kept: Sequence[Kept]) -> None:
    shown = (each for each in kept if each.tree.commit)
    unlabelled = [each for each in shown if not labels_of(project.store(each.tree, suite.name), each.version)]
    for each in unlabelled[_UNLABELLED_COMMITS:]:
        each.hide()


def put_aside(project: Project, suite: Suite) -> list[str]:
    """Move the results of kept versions that no commit will have out of the store. Return those versions' names."""
    git, kept = project.git, kept_versions(project.git, suite)
    store = project.store(project.work, suite.name)
    present = set(store.versions).intersection(kept)
    if not present or git.ask("ls-files", "--unmerged"):
        return []
    tips = filter(None, map(project.tree, ("HEAD", "MERGE_HEAD")))
    committed = {version for tip in tips for version in project.store(tip, suite.name).versions}
    recent = recent_trees(project, suite, "HEAD", "MERGE_HEAD")
    configs = {(project.version(tree, suite), tree.token(CONFIG)) for tree in recent}
    in_history = {version for version, _ in configs}
    for version in present & committed:
        if (version, kept[version].tree.token(CONFIG)) in configs:
            kept.pop(version).drop()
    current = {project.version(tree, suite) for tree in (project.work, GitTree.of_index(git))}
    left = sorted(present - committed - in_history - current)
    names = [next(iter(labels_of(store, version)), version[:8]) for version in left]
    for version in left:
        _move_out(project, suite, kept[version])
    _hide_old_attempts(project, suite, [each for each in kept.values() if each.version not in left])
    return names


def put_aside_note(names: Sequence[str]) -> str:
    return (
        f"The results of {listed(names, len(names), 5)} are put aside, since no commit has those files. "
        "This clone keeps both: see `evalstore restore`."
    )


def bring_back(project: Project, suite: Suite) -> bool:
    """Stage the working version's kept results, if the store has none. Return whether there were any."""
    version = project.version(project.work, suite)
    if project.store(project.work, suite.name).run_ids(version):
        return False
    kept = kept_versions(project.git, suite).get(version)
    if kept is None or not project.store(kept.tree, suite.name).run_ids(version):
        return False
    paths = _result_files(project.store(kept.tree, suite.name), version)
    write.add(project.git, {path: kept.tree.read(path) or b"" for path in paths})
    return True


def changes_to_restore(project: Project, suite: Suite, tree: GitTree) -> Mapping[str, str]:
    """Return what must happen to the working directory's files, for it to have a tree's version."""
    own = project.as_in(tree, suite)
    changed = changed_files(project.files(project.work, suite), project.files(tree, own))
    if own.watch == suite.watch:
        return changed
    # A file that the tree did not watch is no part of its version, and can stay.
    is_watched = path_matcher(own.watch)
    return {path: how for path, how in changed.items() if how != "removed" or is_watched(path)} | {CONFIG: "edited"}


def restore_files(git: Git, revision: str, changes: Mapping[str, str]) -> None:
    if paths := os.fsencode("\0".join(path for path, how in changes.items() if how != "removed")):
        git.run("restore", f"--source={revision}", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=paths)
    for path, how in changes.items():
        if how == "removed":
            (git.root / path).unlink()
