"""Give the working directory the watched files and the command of another version, and bring back its results.

Three rules make that safe. Only files that are watched now are written. Of the config, only the command is. And what
is overwritten or deleted has been kept first, or is in the last commit.

It writes no other setting, no ignored file and no submodule, and names any that still differ. A try's results come back
without their text if `text` is no longer "all", or more is masked now.
"""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git, GitError, as_records
from evalstore.git.trees import SUBMODULE, GitTree
from evalstore.git.watch import Files, changed_files
from evalstore.model.text import listed, safe
from evalstore.record import attempts
from evalstore.record.command_setting import with_command
from evalstore.record.recording import reaffirm
from evalstore.store import write
from evalstore.store.kept import kept_versions

_SHORTEST_PREFIX = 4


class Restored(NamedTuple):
    version: str
    """What the working directory now has."""
    evaluated: bool
    files: Mapping[str, str]
    """What became of each path: "added", "removed" or "edited"."""
    requested: str
    """The version that was asked for."""
    still_differing: list[str]
    """The paths that may not be written, and make `version` another than the requested one."""
    previous: str
    previous_was_kept: bool


def _find(project: Project, suite: Suite, name: str) -> tuple[GitTree, str]:
    """Return a tree with the files of a label, a version's hash or a revision, and Git's name for it."""
    kept = kept_versions(project.git, suite.name)
    matching = [each for each in kept.values() if each.version.startswith(name)]
    if len(matching) == 1 and len(name) >= _SHORTEST_PREFIX:
        return matching[0].tree, matching[0].id
    tree = Names(project).side(name, suite).tree
    if not isinstance(tree, GitTree):
        raise EvalstoreError(
            f"No commit has the files of {name!r}, and this clone has not kept them.",
            "`evalstore restore` lists the versions that it keeps.",
        )
    return tree, tree.commit


def _ignored(git: Git, paths: list[str]) -> set[str]:
    try:
        found = git.run("--no-literal-pathspecs", "check-ignore", "-z", "--stdin", stdin=as_records(paths))
    except GitError:
        return set()  # It fails if none is.
    return set(os.fsdecode(found).split("\0"))


def _is_submodule(git: Git, tree: GitTree, path: str) -> bool:
    entry = tree.entry(path)
    if entry and entry.mode == SUBMODULE:
        return True
    place = git.root / path
    return not place.is_symlink() and (place / ".git").exists()


def _file_changes(project: Project, suite: Suite, tree: GitTree) -> dict[str, str]:
    """Return what must happen to the files that both the working directory and the tree watch."""
    git, work = project.git, project.work
    then = project.as_in(tree, suite)
    changes = changed_files(project.watched(work, suite), project.watched(tree, suite))
    watched_then = project.watched(work, then).keys() | project.watched(tree, then).keys()
    ignored = _ignored(git, [path for path in changes if changes[path] == "added"])

    allowed = {}
    for path, how in changes.items():
        if path not in watched_then or path in ignored:
            continue
        if path == CONFIG or _is_submodule(git, tree, path):
            continue
        if how == "removed" and tree.read(path) is not None:
            continue  # The tree has this file too, but no watched link leads to it there.
        allowed[path] = how
    return allowed


def _is_file_or_link(place: Path) -> bool:
    return place.is_symlink() or place.is_file()


def _in_the_way(git: Git, path: str) -> list[str]:
    """Return the files that Git would overwrite or delete, to write a file at this path."""
    place = git.root
    for name in path.split("/"):
        place /= name
        if _is_file_or_link(place):
            return [place.relative_to(git.root).as_posix()]
    below = filter(_is_file_or_link, place.rglob("*"))
    return [file.relative_to(git.root).as_posix() for file in below]


def _refuse_to_lose_files(git: Git, tree: GitTree, changes: Mapping[str, str], saved: Files) -> None:
    unsaved = set()
    for path in changes:
        if changes[path] != "added":
            continue
        for other in _in_the_way(git, path):
            place = git.root / other
            stays_the_same = other == path and place.is_file() and place.read_bytes() == tree.read(path)
            if other not in saved and not stays_the_same:
                unsaved.add(other)
    if unsaved:
        names = listed(map(safe, sorted(unsaved)), len(unsaved), 5)
        raise EvalstoreError(
            f"That would overwrite files that are not watched, and so are not saved first: {names}",
            "Nothing was changed. Move them away, then try again.",
        )


def _config_with_command_of(project: Project, suite: Suite, tree: GitTree) -> bytes | None:
    """Return the working directory's config with the tree's command, or None if it has that command already."""
    command = project.as_in(tree, suite).command
    if command == suite.command:
        return None
    return with_command(project.work.read(CONFIG) or b"", suite.name, command, tree.read(CONFIG) or b"")


def _write_files(git: Git, revision: str, changes: Mapping[str, str]) -> None:
    written = []
    for path, how in changes.items():
        if how == "removed":
            (git.root / path).unlink(missing_ok=True)
        else:
            written.append(path)
    if written:
        options = (f"--source={revision}", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run("restore", *options, stdin=as_records(written))


def _write_config(git: Git, data: bytes) -> None:
    place = git.root / CONFIG
    write.write_file(place, data, stat.S_IMODE(place.stat().st_mode))


def restore(project: Project, suite: Suite, name: str) -> Restored:
    """Restore a label, a version's hash or a revision. If that is refused, nothing has been changed."""
    git = project.git
    tree, revision = _find(project, suite, name)
    changes = _file_changes(project, suite, tree)
    _refuse_to_lose_files(git, tree, changes, saved=project.watched(project.work, suite))
    new_config = _config_with_command_of(project, suite, tree)

    previous = project.version(project.work, suite)
    overwrites_config_edits = new_config is not None and bool(git.ask("status", "--porcelain", "--", CONFIG))
    was_kept = attempts.keep_working_version(project, suite, even_if_committed=overwrites_config_edits)
    _write_files(git, revision, changes)
    if new_config is not None:
        _write_config(git, new_config)
        changes[CONFIG] = "edited"

    restored = Project(git=git)
    suite = restored.suite(suite.name)
    version = restored.version(restored.work, suite)
    attempts.put_aside(restored, suite)
    attempts.bring_back(restored, suite, from_history=True)
    reaffirm(restored, suite, version)
    requested_files = project.files(tree, project.as_in(tree, suite))
    return Restored(
        version=version,
        evaluated=attempts.store_on_disk(git, suite).has_runs(version),
        files=dict(sorted(changes.items())),
        requested=project.version(tree, suite),
        still_differing=list(changed_files(restored.files(restored.work, suite), requested_files)),
        previous=previous,
        previous_was_kept=was_kept,
    )
