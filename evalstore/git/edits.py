"""What each commit of a history changed, from a handful of Git processes.

Only plumbing is used, since `git log` bends to the user's settings.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from evalstore.config import STORE
from evalstore.git.client import Git, as_lines, split_records

Parents = Mapping[str, Sequence[str]]
"""The parents of each commit, oldest commit first."""
NO_MODE = ""
"""The mode of a path that does not exist."""
_SMALL_CACHE = "core.deltaBaseCacheLimit=16m"
"""Commits are read in order, so Git's larger default gains nothing and costs a quarter more time in page faults."""


class PathEdit(NamedTuple):
    """What became of a file or a folder since the commit's first parent. Modes are spelled as in a tree."""

    path: str
    old_mode: str
    mode: str
    id: str

    @property
    def deleted(self) -> bool:
        return self.mode == NO_MODE


def graph(git: Git, revisions: Sequence[str], *, first_parent: bool = False) -> Parents:
    """Return the commits of a revision range, each after its parents."""
    if not revisions:
        return {}
    options = ["--topo-order", "--reverse", "--parents"]
    if first_parent:
        options.append("--first-parent")
    listing = git.run("rev-list", *options, "--stdin", stdin=as_lines(revisions)).decode()
    parents = _parse_parents(listing)
    if first_parent:
        return {commit: older[:1] for commit, older in parents.items()}
    return parents


def graph_of_all_refs(git: Git, kept: Collection[str] = ()) -> Parents:
    """Return every commit that a ref reaches, and the `kept` commits, which count as the oldest.

    A kept commit is a snapshot of uncommitted files. If a real commit has them too, that is the one meant.
    """
    listing = ("rev-list", "--parents", "--reverse")
    real_refs = ("--exclude=refs/evalstore/*", "--all")
    snapshots = git.ask(*listing, *kept, "--not", *real_refs) if kept else ""
    real = git.ask(*listing, *real_refs)
    return _parse_parents(snapshots) | _parse_parents(real)


def _parse_parents(listing: str) -> dict[str, list[str]]:
    parents = {}
    for line in listing.splitlines():
        commit, *older = line.split()
        parents[commit] = older
    return parents


def edits_outside_store(git: Git, parents: Parents, prefixes: Collection[str]) -> dict[str, list[PathEdit]]:
    """Return the edits of files at or below literal paths, for the commits that have any. "" is the root."""
    pathspecs = [f":(exclude,literal){STORE}"]
    if "" not in prefixes:
        pathspecs += [f":(literal){prefix}" for prefix in prefixes]
    return _diff(git, parents, "--ignore-submodules=none", "--", *pathspecs)


def edits_in_folder(git: Git, parents: Parents, folder: str) -> dict[str, list[PathEdit]]:
    """Return the edits of the files and the subfolders in a folder, for the commits that change it.

    Git goes through the whole folder at each such commit, so the time for one commit grows with the folder's size.
    """
    inside = folder + "/"
    found = {}
    for commit, edits in _diff(git, parents, "-t", "--", f":(literal){folder}").items():
        found[commit] = [edit for edit in edits if edit.path.startswith(inside)]
    return found


def commits_changing(git: Git, parents: Parents, folder: str, name: str) -> Parents:
    """Return the commits that change one entry of a folder.

    In a folder of thousands of entries, looking one up is several times as fast as a diff.
    """
    commits = list(parents)
    for older in parents.values():
        commits += older[:1]
    folder_ids = _ids_at(git, commits, folder)
    entry_ids = _ids_at(git, list(folder_ids.values()), name)
    entry_at = {commit: entry_ids.get(folder_id) for commit, folder_id in folder_ids.items()}
    changing = {}
    for commit, older in parents.items():
        before = entry_at.get(older[0]) if older else None
        if entry_at.get(commit) != before:
            changing[commit] = older
    return changing


def _ids_at(git: Git, trees: Sequence[str], path: str) -> dict[str, str]:
    """Return the id of the object at a path, for each commit or tree that has one."""
    distinct = list(dict.fromkeys(trees))
    if not distinct:
        return {}
    questions = as_lines(f"{tree}:{path}" for tree in distinct)
    answers = os.fsdecode(git.run("cat-file", "--batch-check=%(objectname)", "--buffer", stdin=questions))
    ids = {}
    for tree, answer in zip(distinct, answers.splitlines(), strict=True):
        if not answer.endswith(" missing"):
            ids[tree] = answer
    return ids


def _diff(git: Git, parents: Parents, *arguments: str) -> dict[str, list[PathEdit]]:
    """Compare each commit with its first parent."""
    if not parents:
        return {}
    pairs = as_lines(" ".join([commit, *older[:1]]) for commit, older in parents.items())
    options = ("--stdin", "-r", "-z", "--root", "--raw", "--no-abbrev", "--no-renames")
    output = git.run("--no-literal-pathspecs", "-c", _SMALL_CACHE, "diff-tree", *options, *arguments, stdin=pairs)

    # A commit's id is followed by two records for each edit: ":OLD_MODE MODE OLD_ID ID STATUS", and the path.
    found: dict[str, list[PathEdit]] = {}
    edits: list[PathEdit] = []
    records = iter(split_records(output))
    for record in records:
        if record.startswith(":"):
            old_mode, mode, _, new_id, _ = record.removeprefix(":").split()
            edits.append(PathEdit(next(records), old_mode.lstrip("0"), mode.lstrip("0"), new_id))
        else:
            edits = found.setdefault(record, [])
    return found
