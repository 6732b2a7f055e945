"""The versions that a clone keeps beside its history, where no push can reach them.

A kept version is a commit on top of what HEAD was, with the version's watched files, config, results and labels. Those
files are not masked, and `git push --mirror` sends whatever a ref leads to. So refs/evalstore/SUITE/VERSION leads only
to a pointer: a blob that spells the commit's id. The commit itself is in that ref's reflog, as an older stash is. Git
spares it there when it collects garbage, and never sends a reflog.

Earlier releases pointed the ref at the commit or at its tree. Such a ref is read too, and `hide_from_pushes` mends it.

Kept versions hold no ignored file. Two `gc.refs/evalstore/*` settings in `.git/config` stop those reflogs from
expiring; `git reflog expire --expire=now --all` drops them all.
"""

import os
from collections.abc import Collection
from typing import NamedTuple
lazy import tempfile

from evalstore.git.client import Git, GitError
from evalstore.git.trees import GitTree, fill_index

_REFS = "refs/evalstore/"
_IDENTITY = {
    "GIT_AUTHOR_NAME": "evalstore",
    "GIT_AUTHOR_EMAIL": "evalstore",
    "GIT_COMMITTER_NAME": "evalstore",
    "GIT_COMMITTER_EMAIL": "evalstore",
}
NOT_KEPT = ("--invert-grep", "--grep=^evalstore: version .*, as it was tried$")
"""Options with which `git rev-list --reflog` passes over the kept commits."""


class KeptVersion(NamedTuple):
    version: str
    ref: str
    id: str
    """Git's name for the commit; or for a tree, which is all that earlier releases kept of old attempts."""
    tree: GitTree


class _Ref(NamedTuple):
    name: str
    is_pointer: bool
    id: str


def _folder(suite: str) -> str:
    return f"{_REFS}{suite}/"


def _refs(git: Git, folder: str) -> list[_Ref]:
    refs = []
    for line in git.ask("for-each-ref", "--format=%(refname) %(objecttype) %(objectname)", folder).splitlines():
        name, kind, object_id = line.split()
        refs.append(_Ref(name=name, is_pointer=kind == "blob", id=object_id))
    return refs


def _target(git: Git, ref: _Ref) -> str | None:
    """Return the id of what a ref keeps. None if this clone lacks it, as a mirror that got only the pointer does."""
    if not ref.is_pointer:
        return ref.id
    pointer = git.read(ref.id)
    if pointer is None:
        return None
    target = git.read(pointer.data.decode(errors="replace"))
    return target.id if target else None


def _time_kept(kept: KeptVersion) -> int:
    tree = kept.tree
    return tree.git.commit_time(tree.commit) if tree.commit else 0


def kept_versions(git: Git, suite: str) -> dict[str, KeptVersion]:
    """Return a suite's kept versions by their hash, newest first."""
    found = []
    for ref in _refs(git, _folder(suite)):
        target = _target(git, ref)
        if target is None:
            continue
        version = ref.name.rpartition("/")[2]
        tree = GitTree(git, f"version {version[:8]}", target, git.commit(target) or "")
        found.append(KeptVersion(version=version, ref=ref.name, id=target, tree=tree))
    found.sort(key=_time_kept, reverse=True)
    return {kept.version: kept for kept in found}


def kept_commits(git: Git, suite: str) -> list[str]:
    return [kept.tree.commit for kept in kept_versions(git, suite).values() if kept.tree.commit]


def _never_expire_reflogs(git: Git) -> None:
    for setting in ("reflogExpire", "reflogExpireUnreachable"):
        key = f"gc.{_REFS}*.{setting}"
        if git.ask("config", "--local", key) != "never":
            git.run("config", "--local", key, "never")


def hide_from_pushes(git: Git) -> bool:
    """Replace each ref that leads to a kept commit by a pointer, and return whether there was any.

    That moves the commit into the ref's reflog.
    """
    exposed = [ref for ref in _refs(git, _REFS) if not ref.is_pointer]
    if exposed:
        _never_expire_reflogs(git)
    for ref in exposed:
        pointer = git.run("hash-object", "-w", "--stdin", stdin=ref.id.encode()).decode().strip()
        try:
            git.run("update-ref", "--create-reflog", ref.name, pointer, ref.id)
        except GitError:
            # If the ref has moved meanwhile, another evalstore is at work on it.
            if ref in _refs(git, ref.name):
                raise
    return bool(exposed)


def _write_tree(git: Git, start: str | None, paths: Collection[str], without: Collection[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        git.run("-c", "core.splitIndex=false", "read-tree", start or "--empty", env=index)
        if without:
            fill_index(git, index, {}, without, "--force-remove")
        fill_index(git, index, {}, paths, "--add", "--remove", "--replace")
        return git.run("write-tree", "--missing-ok", env=index).decode().strip()


def keep(
    git: Git, suite: str, version: str, *, start: str | None, paths: Collection[str], without: Collection[str] = ()
) -> None:
    """Keep the tree of the revision `start`, with `paths` as they are on disk, and `without` left out."""
    tree = _write_tree(git, start, paths, without)
    options = ["--no-gpg-sign", "-m", f"evalstore: version {version[:8]} of {suite}, as it was tried"]
    # On top of an earlier commit of this version, history would not show that it brings the results.
    head = git.commit("HEAD")
    if head:
        options += ["-p", head]
    commit = git.run("commit-tree", *options, tree, env=_IDENTITY).decode().strip()
    git.run("update-ref", _folder(suite) + version, commit)
    hide_from_pushes(git)


def drop(git: Git, kept: KeptVersion) -> None:
    git.run("update-ref", "-d", kept.ref)
