"""Commits' trees in which a suite's folder is worked out from edits.

That folder has an entry for every version, and changes with every version. To read it anew for each commit of a long
history would take far longer than all the rest.
"""

from collections.abc import Mapping, Sequence

from evalstore.git.client import Git
from evalstore.git.trees import GitTree, TreeEntry
from evalstore.store.past import StoreLog

_BUCKETS = 256


class EditedEntries:
    """The entries of a folder that some commits changed, by name. A deleted one is None.

    Every commit has its own, so they share what they can: an edit copies only the bucket that it falls in.
    """

    def __init__(self) -> None:
        self._buckets: list[Mapping[str, TreeEntry | None]] = [{}] * _BUCKETS

    def __contains__(self, name: str) -> bool:
        return name in self._buckets[hash(name) % _BUCKETS]

    def __getitem__(self, name: str) -> TreeEntry | None:
        return self._buckets[hash(name) % _BUCKETS][name]

    def existing(self) -> list[str]:
        names = []
        for bucket in self._buckets:
            names += [name for name, entry in bucket.items() if entry]
        return names

    def updated(self, changes: Mapping[str, TreeEntry | None]) -> EditedEntries:
        """Return a copy with further changes."""
        copy = EditedEntries()
        copy._buckets = self._buckets.copy()
        for name, entry in changes.items():
            number = hash(name) % _BUCKETS
            copy._buckets[number] = {**copy._buckets[number], name: entry}
        return copy


class ReplayedTree(GitTree):
    """Answers as the commit's `GitTree` would. Its suite's folder is that of `start`, with the edits made since.

    `start` is an ancestor by first parents, from before the log begins. It is None if the log goes back to the root.
    """

    def __init__(self, git: Git, commit: str, log: StoreLog, start: GitTree | None, edited: EditedEntries) -> None:
        super().__init__(git, commit[:7], commit, commit)
        self._log = log
        self._start = start
        self._edited = edited

    @staticmethod
    def of_root(git: Git, commit: str, log: StoreLog) -> ReplayedTree:
        """Return the tree of a commit in the log that has no parents."""
        return ReplayedTree(git, commit, log, None, EditedEntries().updated(_changed_entries(log, commit)))

    @staticmethod
    def before_log(git: Git, commit: str, log: StoreLog) -> ReplayedTree:
        """Return the tree of a commit whose own edits the log lacks."""
        return ReplayedTree(git, commit, log, GitTree.of_commit(git, commit), EditedEntries())

    def child(self, commit: str) -> ReplayedTree:
        """Return the tree of a commit whose first parent has this tree's store."""
        edited = self._edited.updated(_changed_entries(self._log, commit))
        return ReplayedTree(self.git, commit, self._log, self._start, edited)

    def entry(self, path: str) -> TreeEntry | None:
        folder, _, name = path.rpartition("/")
        if folder != self._log.folder:
            return super().entry(path)
        if name in self._edited:
            return self._edited[name]
        return self._start.entry(path) if self._start else None

    def names(self, folder: str) -> Sequence[str]:
        if folder != self._log.folder:
            return super().names(folder)
        names = self._edited.existing()
        if self._start:
            names += [name for name in self._start.names(folder) if name not in self._edited]
        return sorted(names)

    def last_change(self, path: str) -> str:
        # This saves a Git process for each version. A merge may only pass on what its other side changed.
        edited_here = any(edit.path == path for edit in self._log.edits.get(self.commit, ()))
        if edited_here and len(self.git.parents(self.commit)) < 2:
            return self.commit
        return super().last_change(path)


def _changed_entries(log: StoreLog, commit: str) -> dict[str, TreeEntry | None]:
    changes: dict[str, TreeEntry | None] = {}
    for edit in log.edits.get(commit, ()):
        name, rest = log.place_of(edit)
        if rest:
            continue
        if edit.deleted:
            # A file that takes a folder's place is one addition and one deletion, in either order.
            changes.setdefault(name, None)
        else:
            changes[name] = TreeEntry(edit.mode, edit.id)
    return changes
