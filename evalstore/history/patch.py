"""The patch of the watched files between two versions."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
lazy import tempfile

from evalstore.baseline.graders import grader_files
from evalstore.baseline.side import Side
from evalstore.config import Suite
from evalstore.git.client import Git
from evalstore.git.trees import SUBMODULE, Tree, fill_index
from evalstore.git.watch import changed_files
from evalstore.masking import Masker

_PATHS_A_CALL = 100
"""Few enough for the shortest limit on a command line."""


def masker_of_patches(suite: Suite) -> Masker:
    """Making one searches the repository for `.env` files, so many patches should share it."""
    return Masker(suite.mask, personal=False)


def patch(old: Side | None, new: Side, masker: Masker) -> str | None:
    """Return Git's unified diff, which is users' text; None if no tree is known to have one side's files.

    Its secrets are masked, since it goes into pages and logs, and a watched file need not be one that Git has.
    """
    if old is None or old.tree is None or new.tree is None:
        return None
    if old.files is None or new.files is None:
        return None
    paths = list(changed_files(old.files, new.files))
    if not paths:
        return ""
    return masker.text(_diff_trees(old.tree, new.tree, paths))


def grader_patch(old: Side, new: Side, graders: Sequence[str], masker: Masker) -> str | None:
    """Return the part of the patch that is in the files that these patterns name."""
    if old.files is None or new.files is None:
        return None
    before, after = (grader_files(files, graders) for files in (old.files, new.files))
    return patch(old._replace(files=before), new._replace(files=after), masker)


def _diff_trees(old: Tree, new: Tree, paths: Sequence[str]) -> str:
    if old.commit and new.commit:
        return _diff_ids(new.git, old.commit, new.commit, paths)
    uncommitted = old if new.commit else new
    with _scratch_environment(new.git) as env:
        work = _write_tree(uncommitted, paths, env)
        return _diff_ids(new.git, old.commit or work, new.commit or work, paths, env)


def _diff_ids(git: Git, old: str, new: str, paths: Sequence[str], env: dict[str, str] | None = None) -> str:
    command = ("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", "--ignore-submodules=none", old, new, "--")
    output = b""
    for start in range(0, len(paths), _PATHS_A_CALL):
        output += git.run(*command, *paths[start : start + _PATHS_A_CALL], env=env)
    return output.decode(errors="replace")


@contextmanager
def _scratch_environment(git: Git) -> Iterator[dict[str, str]]:
    """Yield an environment in which Git reads the repository's objects, but writes objects and an index elsewhere."""
    with tempfile.TemporaryDirectory() as scratch:
        objects = Path(scratch, "objects")
        (objects / "info").mkdir(parents=True)
        (objects / "info" / "alternates").write_bytes(os.fsencode(git.path("objects").as_posix()) + b"\n")
        yield {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_INDEX_FILE": os.path.join(scratch, "index")}


def _write_tree(tree: Tree, paths: Sequence[str], env: dict[str, str]) -> str:
    """Make a Git tree of some uncommitted files, and return its id. Filters and line endings apply as in a commit."""
    git = tree.git
    listed = tree.files(sorted({path.partition("/")[0] for path in paths}))
    entries = {path: listed[path] for path in paths if path in listed}
    on_disk = []
    for path, entry in entries.items():
        if entry.mode != SUBMODULE and os.path.lexists(git.root / path):
            on_disk.append(path)
    fill_index(git, env, entries, on_disk)
    return git.run("write-tree", "--missing-ok", env=env).decode().strip()
