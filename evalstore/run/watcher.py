"""Notice that the watched files were, at any moment of a run, other than those of its version."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.git.trees import GitTree
from evalstore.git.watch import NEVER, changed_files
from evalstore.model.globs import path_matcher

_WRITING_SECONDS = 1
"""How long a file may stay missing or half written, while the command writes it again as it was."""
_MOST_BYTES = 64 << 20
"""What is held in memory, smallest files first. The rest is compared before and after the run, and with the reflog."""


class _Stamp(NamedTuple):
    """The part of a file's status that changes whenever it is written or replaced."""

    inode: int
    size: int
    written: int
    changed: int


def _stamp(path: Path) -> _Stamp | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return _Stamp(inode=stat.st_ino, size=stat.st_size, written=stat.st_mtime_ns, changed=stat.st_ctime_ns)


class _File:
    """One watched file, with the content that it had when the run began."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._last_stamp = _stamp(path)
        self._content = path.read_bytes()
        self._unfinished_since: float | None = None

    def _read(self) -> bytes | None:
        try:
            return self._path.read_bytes()
        except OSError:
            return None

    def differs(self) -> bool:
        """Look at it again. Whoever writes a file empties it first, so the start of its content is no difference."""
        stamp = _stamp(self._path)
        if stamp != self._last_stamp:
            self._last_stamp = stamp
            content = self._read()
            has_other_content = content is not None and not self._content.startswith(content)
            if has_other_content and _stamp(self._path) == stamp:
                return True
            # `generate > file` leaves it empty for as long as `generate` takes.
            self._unfinished_since = None if content in (b"", self._content) else time.monotonic()
        if self._unfinished_since is None:
            return False
        return time.monotonic() - self._unfinished_since > _WRITING_SECONDS


class _NewFiles:
    """Finds the files that appear beside the watched ones and stay a while, which a scratch file does not."""

    def __init__(self, root: Path, paths: Collection[str], is_watched: Callable[[str], object]) -> None:
        self._root = root
        self._is_watched = is_watched
        # Editors and harnesses leave files of other kinds.
        self._suffixes = {PurePosixPath(path).suffix for path in paths}
        folders: set[PurePosixPath] = set()
        for path in paths:
            folders.update(PurePosixPath(path).parents)
        self._folder_stamps = {folder: _stamp(root / folder) for folder in folders}
        self._known: set[PurePosixPath] = set()
        for folder in folders:
            self._known |= self._listing(folder)
        self._first_seen: dict[PurePosixPath, float] = {}

    def _listing(self, folder: PurePosixPath) -> set[PurePosixPath]:
        try:
            names = os.listdir(self._root / folder)
        except OSError:
            return set()
        return {folder / name for name in names if not name.startswith(".")}

    def _look_in(self, folder: PurePosixPath, now: float) -> None:
        for path in self._listing(folder) - self._known:
            if (self._root / path).is_dir():
                self._folder_stamps.setdefault(path, None)
            elif path.suffix in self._suffixes and self._is_watched(str(path)):
                self._first_seen.setdefault(path, now)

    def staying(self) -> list[str]:
        """Look again, and return the new files that have been there for long enough."""
        now = time.monotonic()
        for folder, last_stamp in list(self._folder_stamps.items()):
            stamp = _stamp(self._root / folder)
            if stamp != last_stamp:
                self._folder_stamps[folder] = stamp
                self._look_in(folder, now)
        staying = []
        for path, first_seen in list(self._first_seen.items()):
            if not (self._root / path).exists():
                del self._first_seen[path]
            elif now - first_seen > _WRITING_SECONDS:
                staying.append(str(path))
        return staying


def _stamps_of_files(root: Path, paths: Collection[str]) -> dict[str, _Stamp]:
    stamps = {}
    for path in paths:
        stamp = _stamp(root / path)
        if stamp and (root / path).is_file():
            stamps[path] = stamp
    return stamps


def _smallest_files(root: Path, stamps: Mapping[str, _Stamp]) -> dict[str, _File]:
    """Read as many of the files as may be held in memory."""
    files = {}
    room = _MOST_BYTES
    for path in sorted(stamps, key=lambda path: stamps[path].size):
        room -= stamps[path].size
        if room < 0:
            break
        files[path] = _File(root / path)
    return files


class Watcher:
    """Looks at the files while the command runs, and afterwards at the reflog for what was too brief to be seen."""

    def __init__(self, project: Project, suite: Suite) -> None:
        self._project = project
        self._suite = suite
        root = project.git.root
        paths = set(project.files(project.work, suite))
        if not path_matcher(suite.watch)(CONFIG):
            paths.discard(CONFIG)  # It stands for the command, which has been read already.
        self._stamps = _stamps_of_files(root, paths)
        self._files = _smallest_files(root, self._stamps)
        self._new_files = _NewFiles(root, paths, path_matcher(suite.watch + NEVER))
        self._appeared: set[str] = set()
        self._head = project.tree("HEAD")
        self._moves = self._count_moves()
        self._differed: set[str] = set()
        self._next_look = 0.0

    def _count_moves(self) -> int:
        """Return the number of entries in the reflog of HEAD."""
        return int(self._project.git.ask("rev-list", "--walk-reflogs", "--count", "HEAD") or 0)

    def look(self) -> None:
        """Call this often. However many files there are, it takes at most a twentieth of the time."""
        began = time.monotonic()
        if began < self._next_look:
            return
        self._differed.update(path for path, file in self._files.items() if file.differs())
        self._appeared.update(self._new_files.staying())
        self._next_look = began + 20 * (time.monotonic() - began)

    def _trees_checked_out(self) -> Iterator[GitTree]:
        """Yield the commits to which HEAD has moved since the run began, other than by committing."""
        project = self._project
        moves = self._count_moves() - self._moves
        if moves <= 0:
            return
        for line in project.git.ask("log", "--walk-reflogs", f"-{moves}", "--format=%H %gs", "HEAD").splitlines():
            commit, _, action = line.partition(" ")
            tree = project.tree(commit)
            if tree and not action.startswith("commit"):
                yield tree

    def _written_by_git(self) -> set[str]:
        """Return the files that Git wrote, when it moved HEAD to a commit in which they differ."""
        if self._head is None:
            return set()
        project, suite = self._project, self._suite
        found = set()
        for tree in self._trees_checked_out():
            for path, how in changed_files(project.files(self._head, suite), project.files(tree, suite)).items():
                if path in self._stamps:
                    was_written = _stamp(project.git.root / path) != self._stamps[path]
                else:
                    was_written = how == "added"
                if was_written:
                    found.add(path)
        return found

    def _is_ignored(self, path: str) -> bool:
        return bool(self._project.git.ask("--no-literal-pathspecs", "check-ignore", "--", path))

    def changed_meanwhile(self) -> list[str]:
        """Return the watched files that differed at some moment of the run."""
        appeared = {path for path in self._appeared if not self._is_ignored(path)}
        return sorted(self._differed | appeared | self._written_by_git())
