"""Versions that a clone keeps beside its history, under refs/evalstore/SUITE/VERSION.

Like a stash, each is a commit on top of what HEAD was, with the version's watched files, config, results and labels.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection, Iterator
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.git.client import Git
from evalstore.git.trees import GitTree, fill_index

_RECENT_COMMITS = 50
_IDENTITY = {f"GIT_{role}_{part}": "evalstore" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class Kept(NamedTuple):
    version: str
    ref: str
    tree: GitTree

    def hide(self) -> None:
        """Point the ref at the tree alone, which keeps everything and shows in no `git log --all`."""
        self.tree.git.run("update-ref", self.ref, f"{self.ref}^{{tree}}")

    def drop(self) -> None:
        self.tree.git.run("update-ref", "-d", self.ref)


def _folder(suite: Suite) -> str:
    return f"refs/evalstore/{suite.name.replace('.', '%2E')}/"


def kept_versions(git: Git, suite: Suite) -> dict[str, Kept]:
    """Return them by version, newest first."""
    options = ("--sort=-committerdate", "--format=%(refname) %(objecttype) %(objectname)")
    found = {}
    for ref, kind, name in map(str.split, git.ask("for-each-ref", *options, _folder(suite)).splitlines()):
        version = ref.rpartition("/")[2]
        tree = GitTree(git, f"version {version[:8]}", name, name if kind == "commit" else "")
        found[version] = Kept(version=version, ref=ref, tree=tree)
    return found


def keep(git: Git, suite: Suite, version: str, *, start: str | None, paths: Collection[str]) -> None:
    """Keep the tree of the revision `start`, with these paths as they are on disk."""
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        git.run("-c", "core.splitIndex=false", "read-tree", start or "--empty", env=index)
        fill_index(git, index, {}, paths, "--add", "--remove", "--replace")
        tree = git.run("write-tree", "--missing-ok", env=index).decode().strip()
    # On top of an earlier commit of this version, history would not show that it brings the results.
    parent = git.commit("HEAD")
    message = f"evalstore: version {version[:8]} of {suite.name}, as it was tried"
    options = ("--no-gpg-sign", "-m", message, *(("-p", parent) if parent else ()))
    commit = git.run("commit-tree", *options, tree, env=_IDENTITY).decode().strip()
    git.run("update-ref", _folder(suite) + version, commit)


def recent_trees(project: Project, suite: Suite, *revisions: str) -> Iterator[GitTree]:
    """Yield the last commits of these revisions that changed the suite's files or results, newest first."""
    options = (f"--max-count={_RECENT_COMMITS}", "--ignore-missing")
    for commit in project.git.ask("rev-list", *options, *revisions, "--", *project.paths(suite)).split():
        yield GitTree.of_commit(project.git, commit)
