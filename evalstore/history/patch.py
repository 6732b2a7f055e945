"""The patch of the watched files between two versions."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from evalstore.baseline.project import Side
from evalstore.config import Suite
from evalstore.git.client import Git
from evalstore.git.deltas import scratch_objects
from evalstore.git.trees import SUBMODULE, Tree, fill_index
from evalstore.git.watch import changed_files
from evalstore.masking import Masker

_PATHS_A_CALL = 100
"""Few enough for the shortest limit on a command line."""


@contextmanager
def _as_git_tree(tree: Tree, paths: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield a tree that has the working directory's files, and the environment in which Git can see it.

    Git's filters and line endings apply as they would in a commit, and the repository gains no object.
    """
    git, wanted = tree.git, set(paths)
    listed = tree.files(sorted({path.partition("/")[0] for path in paths}))
    entries = {path: entry for path, entry in listed.items() if path in wanted}
    with scratch_objects(git) as (scratch, env):
        env["GIT_INDEX_FILE"] = str(scratch / "index")
        on_disk = (path for path in entries if entries[path].mode != SUBMODULE and os.path.lexists(git.root / path))
        fill_index(git, env, entries, on_disk)
        yield git.run("write-tree", "--missing-ok", env=env).decode().strip(), env


def _between(git: Git, old: str, new: str, paths: Sequence[str], env: dict[str, str] | None = None) -> str:
    command = ("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", "--ignore-submodules=none", old, new, "--")
    batches = (paths[at : at + _PATHS_A_CALL] for at in range(0, len(paths), _PATHS_A_CALL))
    return b"".join(git.run(*command, *batch, env=env) for batch in batches).decode(errors="replace")


def patch(old: Side | None, new: Side, suite: Suite) -> str | None:
    """Return Git's unified diff, which is users' text; None if no tree is known to have one side's files.

    Its secrets are masked, since it goes into pages and logs, and a watched file need not be one that Git has.
    """
    found = _patch(old, new)
    return found and Masker(suite.mask, personal=False).text(found)


def _patch(old: Side | None, new: Side) -> str | None:
    if old is None or old.tree is None or new.tree is None or old.files is None or new.files is None:
        return None
    paths = list(changed_files(old.files, new.files))
    if not paths or (old.tree.commit and new.tree.commit):
        return _between(new.tree.git, old.tree.commit, new.tree.commit, paths)
    with _as_git_tree(old.tree if new.tree.commit else new.tree, paths) as (work, env):
        return _between(new.tree.git, old.tree.commit or work, new.tree.commit or work, paths, env)
