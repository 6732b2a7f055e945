"""The watched files of a tree, and the version (the prompt hash) that they make."""

import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from zlib import crc32

from evalstore.config import CONFIG, STORE, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import LINK_MODES, SUBMODULE, SYMLINK, Tree, TreeEntry, WorkTree
from evalstore.model.globs import literal_prefix, path_matcher

Files = Mapping[str, str]
"""Blob ids by path."""

NEVER = (f"!{STORE}", "!**/__pycache__", "!**/.pytest_cache", "!**/.DS_Store")
"""Recording or running an eval makes these, so they would change the version that they belong to."""
_COMMAND = "command "
_BUCKETS = 128
_DIGEST_BYTES = 4


def prefixes_of(patterns: Sequence[str]) -> list[str]:
    """Return the literal paths at or below which the patterns can match. "" is the root."""
    return sorted({literal_prefix(pattern) for pattern in patterns if not pattern.startswith("!")})


def watched(tree: Tree, patterns: tuple[str, ...]) -> Files:
    return WatchedFiles(tree, patterns).files


class WatchedFiles:
    """The files that `watch` patterns select in a tree.

    A watched symbolic link brings in what it points to, since its own blob is only the link's text.
    """

    def __init__(self, tree: Tree, patterns: tuple[str, ...]) -> None:
        self.files: dict[str, str] = {}
        self.blind_spots: list[EvalstoreError] = []
        """What could change unseen. That is an error for a candidate, but a baseline must stay readable."""
        self._tree = tree
        self._patterns = patterns + NEVER
        self._prefixes = prefixes_of(patterns)
        self._link_targets: list[str] = []
        links = self._add(_select(tree, self._prefixes, self._patterns))
        while links:
            links = self._follow(links)

    @property
    def searched(self) -> list[str]:
        """The literal paths at or below which files were looked for."""
        return self._prefixes + self._link_targets

    def could_change(self, path: str, modes: Iterable[str]) -> bool:
        """Whether an edit of one file could change these files. `modes` are the file's, before and after."""
        if path_matcher(self._patterns)(path) or not LINK_MODES.isdisjoint(modes):
            return True
        return any(_is_within(path, target) for target in self._link_targets)

    def _add(self, found: Mapping[str, TreeEntry]) -> dict[str, str]:
        """Add files. Return the symbolic links among the new ones, by their target."""
        links = {}
        for path in sorted(found.keys() - self.files.keys()):
            entry = found[path]
            self.files[path] = entry.id
            if entry.mode == SYMLINK:
                target = _target_in_repository(self._tree, path)
                if target is None:
                    self.blind_spots.append(_untracked_target(self._tree, path))
                else:
                    links[target] = path
            elif entry.mode == SUBMODULE and _is_dirty(self._tree, path):
                cause = f"The watched submodule {path} has uncommitted changes, which no version can stand for."
                self.blind_spots.append(EvalstoreError(cause, "Commit them inside the submodule first."))
        return links

    def _follow(self, links: Mapping[str, str]) -> dict[str, str]:
        """Add all that links lead to, unless a pattern excludes it. Return the links that this brings in."""
        targets = sorted(links)
        self._link_targets += targets
        exclusions = [pattern for pattern in self._patterns if pattern.startswith("!")]
        found = _select(self._tree, targets, ("**", *exclusions))
        for target, link in links.items():
            if not any(_is_within(path, target) or _is_within(target, path) for path in found):
                self.blind_spots.append(_untracked_target(self._tree, link))
        return self._add(found)


def _is_within(path: str, place: str) -> bool:
    return path == place or path.startswith(place + "/")


def _select(tree: Tree, prefixes: Sequence[str], patterns: tuple[str, ...]) -> dict[str, TreeEntry]:
    """Return the matching files below some paths, and the links and submodules that those name or pass through."""
    if not prefixes:
        return {}
    listed = tree.files(prefixes, patterns)
    matches = path_matcher(patterns)
    found = {path: entry for path, entry in listed.items() if matches(path)}
    for prefix in prefixes:
        if prefix in listed and listed[prefix].mode in LINK_MODES:
            found[prefix] = listed[prefix]
        elif not any(path.startswith(prefix) for path in listed):
            found |= _link_on_the_way(tree, prefix)
    return found


def _link_on_the_way(tree: Tree, path: str) -> dict[str, TreeEntry]:
    """Return the first link or submodule that stands where a path needs a folder; nothing if there is none."""
    parts = path.split("/")
    for depth in range(1, len(parts)):
        folder = "/".join(parts[:depth])
        if tree.is_link(folder):
            return {link: entry for link, entry in tree.files([folder]).items() if entry.mode in LINK_MODES}
    return {}


def _target_in_repository(tree: Tree, link: str) -> str | None:
    """Return a link's target as a path from the root; None if it is the root itself, or outside."""
    target = posixpath.normpath(posixpath.join(posixpath.dirname(link), tree.link_target(link)))
    if target.split("/")[0] in ("", ".", "..") or ":" in target:
        return None
    return target


def _is_dirty(tree: Tree, submodule: str) -> bool:
    if not isinstance(tree, WorkTree):
        return False
    status = tree.git.text("status", "--porcelain=v2", "--ignore-submodules=untracked", "--", submodule)
    # A submodule's line reads "1 XY ScmU ...", where m is M if its tracked files have changes.
    return status[5:6] == "S" and status[7] == "M"


def _untracked_target(tree: Tree, link: str) -> EvalstoreError:
    return EvalstoreError(
        f"The watched link {link} in {tree.name} leads to something that Git does not track, "
        "so a change there would go unseen.",
        f'Commit the real file, or add "!{link}" to watch in {CONFIG}.',
    )


def with_command(files: Files, suite: Suite) -> Files:
    """Add an entry for the config that stands for the suite's command, which decides the results as the files do."""
    if not suite.command or CONFIG in files:
        return files
    words = suite.command if isinstance(suite.command, str) else "\0".join(suite.command)
    return {**files, CONFIG: _COMMAND + sha256(words.encode()).hexdigest()}


def without_command(files: Files) -> Files:
    """Return the watched files alone."""
    return {path: blob for path, blob in files.items() if not blob.startswith(_COMMAND)}


def version_of(files: Files) -> str:
    pairs = sorted(os.fsencode(f"{path}\0{blob}\n") for path, blob in files.items())
    return sha256(b"".join(pairs)).hexdigest()[:16]


def changed_files(old: Files, new: Files) -> dict[str, str]:
    """Return "added", "removed" or "edited" by path."""
    changes = {}
    for path in sorted(old.keys() | new.keys()):
        if old.get(path) == new.get(path):
            continue
        # The config's entry comes and goes with the command, while the file stays.
        if path == CONFIG or (path in old and path in new):
            changes[path] = "edited"
        elif path in new:
            changes[path] = "added"
        else:
            changes[path] = "removed"
    return changes


def sketch_of(files: Files) -> bytes:
    """Digest the files in a few buckets by path: enough to tell later which of two versions' edits a tree has."""
    buckets: dict[int, int] = {}
    for path, blob in files.items():
        name = os.fsencode(path)
        bucket = crc32(name) % _BUCKETS
        digest = int.from_bytes(sha256(name + blob.encode()).digest()[:_DIGEST_BYTES])
        buckets[bucket] = buckets.get(bucket, 0) ^ digest
    return b"".join(bytes([bucket]) + digest.to_bytes(_DIGEST_BYTES) for bucket, digest in sorted(buckets.items()))


def _digests_by_bucket(sketch: bytes) -> dict[int, bytes]:
    step = 1 + _DIGEST_BYTES
    return {sketch[at]: sketch[at + 1 : at + step] for at in range(0, len(sketch), step)}


def undoes(tree: bytes, later: bytes, earlier: bytes) -> bool:
    """Given three sketches: wherever `later` differs from `earlier`, does the tree have `earlier`'s files?"""
    now = _digests_by_bucket(tree)
    new = _digests_by_bucket(later)
    old = _digests_by_bucket(earlier)
    differing = [bucket for bucket in new.keys() | old.keys() if new.get(bucket) != old.get(bucket)]
    return bool(differing) and all(now.get(bucket) == old.get(bucket) for bucket in differing)
