"""Every file that a suite's store has had along a history, read by blob id rather than through each tree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from evalstore.baseline.project import Project
from evalstore.config import STORE
from evalstore.git.edits import DELETED, Edit
from evalstore.git.trees import Entry, GitTree
from evalstore.model.recorded import Recorded
from evalstore.store.stored import DIGEST, RUN_FILE, StoredRun
from evalstore.store.suite import SuiteStore

APPROVALS = "approvals"
_BUCKETS = 256


def _is_listed(folder: str, name: str) -> bool:
    if folder == APPROVALS:
        return name.endswith(".toml")
    return bool(RUN_FILE.fullmatch(name) and DIGEST.fullmatch(folder))


class Listing:
    """The run files in each version's folder, and the files in the folder of approvals.

    Every commit has one, so they share what they can: an edit copies only the buckets that it touches. A folder that
    no edit has touched is as in `base`, the store of a commit before the stretch of history that is read.
    """

    def __init__(self, base: SuiteStore | None = None) -> None:
        self._base = base
        self._buckets: list[Mapping[str, tuple[str, ...]]] = [{}] * _BUCKETS

    def names(self, folder: str) -> tuple[str, ...]:
        found = self._buckets[hash(folder) % _BUCKETS].get(folder)
        if found is None and self._base:
            names = self._base.tree.names(f"{self._base.folder}/{folder}")
            return tuple(name for name in names if _is_listed(folder, name))
        return found or ()

    def folders(self) -> set[str]:
        edited = {folder: names for bucket in self._buckets for folder, names in bucket.items()}
        untouched = set(self._base.versions if self._base else ()).difference(edited)
        return untouched.union(folder for folder, names in edited.items() if names)

    def edited(self, changed: Mapping[str, Iterable[str]]) -> Listing:
        listing = Listing(self._base)
        buckets = listing._buckets = self._buckets.copy()
        for folder, names in changed.items():
            number = hash(folder) % _BUCKETS
            buckets[number] = {**buckets[number], folder: tuple(sorted(names))}
        return listing


class Archive(GitTree):
    """Stored files never change, so one path has one content in every commit. A repair wins over what it mends."""

    def __init__(self, project: Project, suite: str, edits: Iterable[Edit], earlier: Sequence[GitTree]) -> None:
        """`earlier` has the files from before these edits."""
        super().__init__(project.git, "history", "")
        self._earlier = earlier
        self.suite, self.folder, self.cache = suite, f"{STORE}/{suite}", project.cache
        self.runs: dict[tuple[str, str], StoredRun] = {}
        self.snapshots: dict[tuple[str, ...], Recorded | None] = {}
        inside = self.folder + "/"
        self._entries = {
            path: Entry(mode, blob) for path, _, mode, blob in edits if mode != DELETED and path.startswith(inside)
        }
        self.read_ahead(
            path
            for path in self._entries
            if path.endswith(".cases.msgpack") or RUN_FILE.fullmatch(path.rpartition("/")[2])
        )

    def entry(self, path: str) -> Entry | None:
        return self._entries.get(path) or next(filter(None, (tree.entry(path) for tree in self._earlier)), None)

    def names(self, folder: str) -> Sequence[str]:
        inside = folder + "/"
        edited = [path.removeprefix(inside) for path in self._entries if path.startswith(inside)]
        return [*edited, *(name for tree in self._earlier for name in tree.names(folder))]


class PastStore(SuiteStore):
    """The part of the archive that one commit has."""

    def __init__(self, archive: Archive, listing: Listing) -> None:
        super().__init__(archive, archive.suite, archive.cache)
        self._archive, self._listing = archive, listing

    def edited(self, edits: Iterable[Edit]) -> tuple[PastStore, list[str]]:
        """Return the store after a commit's edits, and the folders that gained a run or an approval."""
        changed: dict[str, set[str]] = {}
        gained = {}
        for edit in edits:
            place, _, name = edit.path.rpartition("/")
            suite, _, folder = place.rpartition("/")
            if suite == self.folder and _is_listed(folder, name):
                if folder not in changed:
                    changed[folder] = set(self._listing.names(folder))
                names = changed[folder]
                if edit.mode == DELETED:
                    names.discard(name)
                else:
                    names.add(name)
                    gained[folder] = True
        if not changed:
            return self, []
        return PastStore(self._archive, self._listing.edited(changed)), list(gained)

    @cached_property
    def versions(self) -> list[str]:
        return list(self._listing.folders() - {APPROVALS})

    def run_ids(self, version: str) -> list[str]:
        return [name[:16] for name in self._listing.names(version)]

    def run(self, version: str, name: str) -> StoredRun:
        key, known = (version, name), self._archive.runs
        if key not in known:
            known[key] = StoredRun(self._archive, f"{self.folder}/{version}", name, self._archive.cache)
        return known[key]

    def runs(self, version: str) -> list[StoredRun]:
        return [self.run(version, name) for name in self.run_ids(version)]

    def snapshot(self, version: str) -> Recorded | None:
        key, known = (version, *self._listing.names(version)), self._archive.snapshots
        if key not in known:
            known[key] = Recorded.of(self.runs(version))
        return known[key]

    def approval_paths(self) -> list[str]:
        return [f"{self.folder}/{APPROVALS}/{name}" for name in self._listing.names(APPROVALS)]
