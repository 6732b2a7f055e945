"""Notice that the watched files were, at any moment of a run, other than those of its version."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.git.watch import NEVER, changed_files
from evalstore.model.globs import path_matcher

_WRITING_SECONDS = 1
"""How long a file may stay missing or half written, while the command writes it again as it was."""
_MOST_BYTES = 64 << 20
"""What is held in memory, smallest files first. The rest is compared before and after the run, and with the reflog."""


class _Stamp(NamedTuple):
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
    def __init__(self, path: Path) -> None:
        self._path, self._last = path, _stamp(path)
        self._content = path.read_bytes()
        self._unfinished_since: float | None = None

    def differs(self) -> bool:
        """Look at it again. Whoever writes a file empties it first, so the start of its content is no difference."""
        if (stamp := _stamp(self._path)) != self._last:
            self._last, content = stamp, None
            with suppress(OSError):
                content = self._path.read_bytes()
            if content and not self._content.startswith(content) and _stamp(self._path) == stamp:
                return True
            # `generate > file` leaves it empty for as long as `generate` takes.
            self._unfinished_since = None if content in (b"", self._content) else time.monotonic()
        return self._unfinished_since is not None and time.monotonic() - self._unfinished_since > _WRITING_SECONDS


class _Newcomers:
    """Finds the files that appear beside the watched ones and stay a while, which a scratch file does not."""

    def __init__(self, root: Path, paths: Collection[str], is_watched: Callable[[str], object]) -> None:
        self._root, self._is_watched = root, is_watched
        # Editors and harnesses leave files of other kinds.
        self._kinds = {PurePosixPath(path).suffix for path in paths}
        folders = {parent for path in paths for parent in PurePosixPath(path).parents}
        self._stamps = {folder: _stamp(root / folder) for folder in folders}
        self._known = {path for folder in folders for path in self._listing(folder)}
        self._since: dict[PurePosixPath, float] = {}

    def _listing(self, folder: PurePosixPath) -> list[PurePosixPath]:
        with suppress(OSError):
            return [folder / name for name in os.listdir(self._root / folder) if not name.startswith(".")]
        return []

    def staying(self) -> list[str]:
        now = time.monotonic()
        for folder, last in list(self._stamps.items()):
            if (stamp := _stamp(self._root / folder)) != last:
                self._stamps[folder] = stamp
                for path in set(self._listing(folder)) - self._known:
                    if (self._root / path).is_dir():
                        self._stamps.setdefault(path, None)
                    elif path.suffix in self._kinds and self._is_watched(str(path)):
                        self._since.setdefault(path, now)
        self._since = {path: since for path, since in self._since.items() if (self._root / path).exists()}
        return [str(path) for path, since in self._since.items() if now - since > _WRITING_SECONDS]


class Watcher:
    """Looks at the files while the command runs, and afterwards at the reflog for what was too brief to be seen."""

    def __init__(self, project: Project, suite: Suite) -> None:
        self._project, self._suite, root = project, suite, project.git.root
        paths = set(project.files(project.work, suite))
        if not path_matcher(suite.watch)(CONFIG):
            paths.discard(CONFIG)  # It stands for the command, which has been read already.
        self._stamps = {path: stamp for path in paths if (root / path).is_file() and (stamp := _stamp(root / path))}
        self._files, room = {}, _MOST_BYTES
        for path, stamp in sorted(self._stamps.items(), key=lambda each: each[1].size):
            if (room := room - stamp.size) >= 0:
                self._files[path] = _File(root / path)
        self._newcomers = _Newcomers(root, paths, path_matcher(suite.watch + NEVER))
        self._came: set[str] = set()
        self._head = project.tree("HEAD")
        self._moves = self._count_moves()
        self._differed: set[str] = set()
        self._next_look = 0.0

    def _count_moves(self) -> int:
        return int(self._project.git.ask("rev-list", "--walk-reflogs", "--count", "HEAD") or 0)

    def look(self) -> None:
        """Call this often. However many files there are, it takes at most a twentieth of the time."""
        if (began := time.monotonic()) >= self._next_look:
            self._differed.update(path for path, file in self._files.items() if file.differs())
            self._came.update(self._newcomers.staying())
            self._next_look = began + 20 * (time.monotonic() - began)

    def _checked_out(self) -> set[str]:
        """Return the files that Git wrote, when it moved HEAD to a commit in which they differ."""
        project, moves = self._project, self._count_moves() - self._moves
        if moves <= 0 or self._head is None:
            return set()
        before, found = project.files(self._head, self._suite), set()
        for line in project.git.ask("log", "--walk-reflogs", f"-{moves}", "--format=%H %gs", "HEAD").splitlines():
            commit, _, action = line.partition(" ")
            if not action.startswith("commit") and (tree := project.tree(commit)):
                for path, how in changed_files(before, project.files(tree, self._suite)).items():
                    came = how == "added" and path not in self._stamps
                    rewritten = path in self._stamps and _stamp(project.git.root / path) != self._stamps[path]
                    if came or rewritten:
                        found.add(path)
        return found

    def _is_ignored(self, path: str) -> bool:
        return bool(self._project.git.ask("--no-literal-pathspecs", "check-ignore", "--", path))

    def changed_meanwhile(self) -> list[str]:
        ignored = {path for path in self._came if self._is_ignored(path)}
        return sorted(self._differed | (self._came - ignored) | self._checked_out())
