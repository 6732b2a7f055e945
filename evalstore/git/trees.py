"""A commit, the index and the working directory, behind one way of reading files."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple
lazy import tempfile

from evalstore.errors import DamageError, EvalstoreError
from evalstore.git import WORK
from evalstore.git.client import LARGEST_OBJECT, Git, GitError, as_records, split_records
from evalstore.model.globs import folder_matcher, path_matcher

SYMLINK = "120000"
SUBMODULE = "160000"
FOLDER = "40000"
LINK_MODES = frozenset({SYMLINK, SUBMODULE})
_MODES = (FOLDER, "100644", "100755", SYMLINK, SUBMODULE)
_LARGE_FOLDER = 16_000
"""A folder of that many bytes is searched for an entry rather than parsed."""
_MOST_SEARCHES = 100
"""After that many, parsing a large folder would have been quicker."""


class TreeEntry(NamedTuple):
    mode: str
    id: str


def fill_index(
    git: Git, env: Mapping[str, str], known: Mapping[str, TreeEntry], paths: Iterable[str], *flags: str
) -> None:
    """Put `known` into the scratch index that `env` names, then update `paths` there from the disk."""
    update = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "update-index", "-z")
    if known:
        seed = as_records(f"{entry.mode} {entry.id}\t{path}" for path, entry in known.items())
        git.run(*update, "--index-info", stdin=seed, env=env)
    git.run(*update, *flags, "--stdin", stdin=as_records(paths), env=env)


class Tree(ABC):
    """Paths are relative to the root, with forward slashes."""

    git: Git
    name: str
    commit: str = ""

    @abstractmethod
    def names(self, folder: str) -> Sequence[str]:
        """Return what a folder holds; nothing if there is no such folder."""

    @abstractmethod
    def read(self, path: str) -> bytes | None: ...

    @abstractmethod
    def token(self, path: str) -> str | None:
        """Return a key under which a file's content may be cached; None if there is no such file."""

    @abstractmethod
    def files(self, prefixes: Sequence[str], patterns: tuple[str, ...] = ()) -> dict[str, TreeEntry]:
        """Return the files at or below literal paths, as Git would commit them. "" is the root.

        Given `patterns`, a tree may leave out the files below those paths that do not match.
        """

    @abstractmethod
    def is_link(self, path: str) -> bool:
        """Whether a path is a symbolic link or a submodule, through which Git lists nothing."""

    @abstractmethod
    def link_target(self, path: str) -> str: ...

    @abstractmethod
    def read_ahead(self, paths: Iterable[str]) -> None:
        """Say that these files or folders are about to be read."""

    def last_change(self, path: str) -> str:
        """Return the newest commit that changed a path, from this tree's or else HEAD back; empty if none did."""
        return self.git.last_change(self.commit or "HEAD", [path])


@lru_cache(maxsize=256)
def _parse_tree(data: bytes, id_bytes: int) -> dict[str, TreeEntry]:
    entries = re.findall(rb"(\d+) ([^\0]+)\0(.{%d})" % id_bytes, data, re.DOTALL)
    return {name.decode(errors="surrogateescape"): TreeEntry(mode.decode(), raw.hex()) for mode, name, raw in entries}


def _search_tree(data: bytes, name: str, id_bytes: int) -> TreeEntry | None:
    """Find one entry without parsing the others."""
    for mode in _MODES:
        key = os.fsencode(f"{mode} {name}\0")
        at = data.find(key)
        if at >= 0:
            start = at + len(key)
            return TreeEntry(mode, data[start : start + id_bytes].hex())
    return None


def _names_in_tree(data: bytes, id_bytes: int) -> list[str]:
    """Return the names alone, decoded all at once, which is several times as fast as `_parse_tree`."""
    names = re.findall(rb"\d+ ([^\0]+\0).{%d}" % id_bytes, data, re.DOTALL)
    return b"".join(names).decode(errors="surrogateescape").split("\0")[:-1]


def _could_match(patterns: tuple[str, ...], path: str, entry: TreeEntry) -> bool:
    """Whether the patterns match a file, or could match something in a folder. Without any, everything does."""
    if not patterns:
        return True
    if entry.mode != FOLDER:
        return bool(path_matcher(patterns)(path))
    not_excluded = path_matcher(("**", *patterns))
    return bool(folder_matcher(patterns)(path) and not_excluded(path))


class GitTree(Tree):
    """A commit or the index, read from Git's objects."""

    def __init__(self, git: Git, name: str, treeish: str, commit: str = "") -> None:
        self.git = git
        self.name = name
        self.commit = commit
        self._treeish = treeish
        self._id_bytes = len(treeish) // 2
        self._contents: dict[str, bytes] = {}
        self._folders: dict[str, dict[str, TreeEntry]] = {}
        self._searches: dict[str, int] = {}

    @staticmethod
    def of_commit(git: Git, commit: str, name: str = "") -> GitTree:
        return GitTree(git, name or commit[:7], commit, commit)

    @staticmethod
    def of_index(git: Git) -> GitTree:
        """Take the index that a commit would use, which during `commit -a` is not the usual one."""
        try:
            return GitTree(git, "the staged files", git.text("write-tree", "--missing-ok"))
        except GitError as error:
            raise EvalstoreError(error.cause, "Finish the merge or other Git command that is under way.") from None

    def _data(self, path: str, name: str) -> bytes:
        found = self.git.read(name)
        if found is None:
            # The tree says that it exists, so this is a partial clone that cannot reach its remote.
            raise EvalstoreError(f"Git does not have {path or 'the files'} of {self.name}.", "Run `git fetch`.")
        return found.data

    @cached_property
    def _root(self) -> bytes:
        return self._data("", self._treeish + "^{tree}")

    def _content(self, folder: str) -> bytes:
        """Return a folder's tree object; nothing if there is no such folder."""
        if folder not in self._contents:
            entry = self.entry(folder)
            if entry and entry.mode == FOLDER:
                self._contents[folder] = self._data(folder, entry.id)
            else:
                self._contents[folder] = b""
        return self._contents[folder]

    def _folder(self, path: str) -> dict[str, TreeEntry]:
        if path not in self._folders:
            self._folders[path] = _parse_tree(self._content(path), self._id_bytes)
        return self._folders[path]

    def _is_worth_parsing(self, folder: str) -> bool:
        return folder in self._folders or len(self._content(folder)) < _LARGE_FOLDER

    def entry(self, path: str) -> TreeEntry | None:
        folder, _, name = path.rpartition("/")
        # The root may hold thousands of unrelated files and a suite thousands of versions, of which few are wanted.
        if not folder:
            return _search_tree(self._root, name, self._id_bytes)
        if self._is_worth_parsing(folder) or self._searches.get(folder) == _MOST_SEARCHES:
            return self._folder(folder).get(name)
        self._searches[folder] = self._searches.get(folder, 0) + 1
        return _search_tree(self._content(folder), name, self._id_bytes)

    def names(self, folder: str) -> Sequence[str]:
        if self._is_worth_parsing(folder):
            return list(self._folder(folder))
        return _names_in_tree(self._content(folder), self._id_bytes)

    def token(self, path: str) -> str | None:
        entry = self.entry(path)
        return entry.id if entry else None

    def read(self, path: str) -> bytes | None:
        entry = self.entry(path)
        if entry is None or entry.mode in (FOLDER, SUBMODULE):
            return None
        return self._data(path, entry.id)

    def read_ahead(self, paths: Iterable[str]) -> None:
        ids = [self.token(path) for path in paths if path not in self._contents]
        self.git.read_ahead(filter(None, ids))

    def files(self, prefixes: Sequence[str], patterns: tuple[str, ...] = ()) -> dict[str, TreeEntry]:
        # Walking the objects needs no process of its own, and can pass over folders in which nothing can match.
        files: dict[str, TreeEntry] = {}
        for prefix in prefixes:
            if not prefix:
                files |= self._walk("", self._root, patterns)
                continue
            entry = self.entry(prefix)
            if entry is None:
                continue
            if entry.mode == FOLDER:
                files |= self._files_in(prefix, entry.id, patterns)
            else:
                files[prefix] = entry
        return files

    def _files_in(self, folder: str, tree_id: str, patterns: tuple[str, ...]) -> Mapping[str, TreeEntry]:
        key = (folder, tree_id, patterns)
        if key not in self.git.walked:
            self.git.walked[key] = self._walk(folder + "/", self._data(folder, tree_id), patterns)
        files: Mapping[str, TreeEntry] = self.git.walked[key]
        return files

    def _walk(self, prefix: str, data: bytes, patterns: tuple[str, ...]) -> dict[str, TreeEntry]:
        """Return the matching files below a tree object, with `prefix` before their paths."""
        files = {}
        subfolders = {}
        for name, entry in _parse_tree(data, self._id_bytes).items():
            path = prefix + name
            if not _could_match(patterns, path, entry):
                continue
            if entry.mode == FOLDER:
                subfolders[path] = entry.id
            else:
                files[path] = entry
        walked = self.git.walked
        self.git.read_ahead(tree_id for path, tree_id in subfolders.items() if (path, tree_id, patterns) not in walked)
        for path, tree_id in subfolders.items():
            files |= self._files_in(path, tree_id, patterns)
        return files

    def is_link(self, path: str) -> bool:
        entry = self.entry(path)
        return entry is not None and entry.mode in LINK_MODES

    def link_target(self, path: str) -> str:
        return os.fsdecode(self.read(path) or b"")


class WorkTree(Tree):
    """The files on disk, with those that a sparse checkout leaves in the index. It writes no Git object."""

    name = WORK

    def __init__(self, git: Git) -> None:
        if not git.has_worktree:
            raise EvalstoreError(f"{git.root} has no working directory.", "Run this in a checkout.")
        self.git = git
        self._base = f"{git.root}/"
        self._listings: dict[str, dict[str, os.DirEntry[str]]] = {}

    @cached_property
    def _sparse(self) -> dict[str, dict[str, str]]:
        """The blob ids of the files that are left off the disk, by folder; a subfolder's id is empty."""
        folders: dict[str, dict[str, str]] = {}
        if not (self.git.directory / "info" / "sparse-checkout").exists():
            return folders
        for record in split_records(self.git.run("ls-files", "-z", "-s", "-t", "--", ".evalstore")):
            facts, _, path = record.partition("\t")
            mark, _, blob, _ = facts.split()
            if mark != "S":
                continue
            folder, _, name = path.rpartition("/")
            folders.setdefault(folder, {})[name] = blob
            while folder:
                folder, _, name = folder.rpartition("/")
                folders.setdefault(folder, {})[name] = ""
        return folders

    def _listing(self, folder: str) -> dict[str, os.DirEntry[str]]:
        if folder not in self._listings:
            entry = self._entry(folder)
            self._listings[folder] = {}
            if entry and entry.is_dir():
                with os.scandir(entry) as entries:
                    self._listings[folder] = {each.name: each for each in entries}
        return self._listings[folder]

    def _entry(self, path: str) -> os.DirEntry[str] | Path | None:
        folder, _, name = path.rpartition("/")
        entry: os.DirEntry[str] | Path | None = None
        if folder:
            entry = self._listing(folder).get(name)
        elif os.path.lexists(self._base + name):
            entry = self.git.root / name
        if entry and entry.is_symlink():
            raise DamageError(path, "it is a symbolic link, which could lead outside the repository")
        return entry

    def names(self, folder: str) -> Sequence[str]:
        return sorted(self._listing(folder).keys() | self._sparse.get(folder, {}).keys())

    def _left_out(self, path: str) -> str | None:
        folder, _, name = path.rpartition("/")
        return self._sparse.get(folder, {}).get(name)

    def token(self, path: str) -> str | None:
        entry = self._entry(path)
        return f"{path}:{entry.stat().st_mtime_ns}" if entry else self._left_out(path)

    def read(self, path: str) -> bytes | None:
        entry = self._entry(path)
        if entry and entry.is_file():
            if entry.stat().st_size > LARGEST_OBJECT:
                raise DamageError(path, "it is far larger than any file of evalstore")
            with open(entry, "rb") as file:
                return file.read()
        blob = self._left_out(path)
        if not blob:
            return None
        found = self.git.read(blob)
        return found.data if found else None

    def read_ahead(self, paths: Iterable[str]) -> None:
        """Files on disk gain nothing from it."""

    def files(self, prefixes: Sequence[str], patterns: tuple[str, ...] = ()) -> dict[str, TreeEntry]:
        limits = () if "" in prefixes else prefixes
        listing = self.git.run("ls-files", "-z", "-s", "-v", "-c", "-o", "--exclude-standard", "--", *limits)
        # `ls-files -m` would do, but some versions of Git look at every file in the index for it.
        changed = self.git.run("diff-files", "-z", "--name-only", "--ignore-submodules=dirty", "--", *limits)
        to_hash = set(split_records(changed))
        files = {}
        for record in split_records(listing):
            mark = record[0]
            if mark == "?":
                to_hash.add(record[2:])
                continue
            facts, _, path = record.partition("\t")
            _, mode, blob, _ = facts.split()
            files[path] = TreeEntry(mode, blob)
            if mark != "H" and self._may_hide_an_edit(mark, path):
                to_hash.add(path)
        known = {}
        for path in to_hash & files.keys():
            known[path] = files.pop(path)
        # Git lists an untracked repository as its folder, with a final slash.
        paths = sorted(path for path in to_hash if not path.endswith("/"))
        return files | self._hashed(paths, known)

    def _may_hide_an_edit(self, mark: str, path: str) -> bool:
        """Git does not look at files marked assume-unchanged or skip-worktree. The latter need not be on disk."""
        skip_worktree = mark in "Ss"
        return not skip_worktree or os.path.lexists(self._base + path)

    def _hashed(self, paths: list[str], known: dict[str, TreeEntry]) -> dict[str, TreeEntry]:
        """Hash files as `git add` would (line endings, filters, links), in a scratch index."""
        if not paths:
            return {}
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
            # Whether line endings are converted depends on the blob that is already in the index.
            fill_index(self.git, env, known, paths, "--add", "--remove", "--replace", "--info-only")
            listing = self.git.run("ls-files", "-z", "-s", env=env)
        hashed = {}
        for record in split_records(listing):
            facts, _, path = record.partition("\t")
            mode, blob, _ = facts.split()
            hashed[path] = TreeEntry(mode, blob)
        return hashed

    def is_link(self, path: str) -> bool:
        return os.path.islink(self._base + path) or os.path.exists(f"{self._base}{path}/.git")

    def link_target(self, path: str) -> str:
        place = self.git.root / path
        if place.is_symlink():
            return os.readlink(place).replace(os.sep, "/")
        # Where Git may not make links, it checks one out as a file that holds the target.
        return place.read_text("utf-8")
