"""What a suite's store has held in earlier commits, and where to find results that a commit lacks."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from evalstore.config import STORE
from evalstore.git.client import Git
from evalstore.git.edits import Parents, PathEdit, commits_changing, edits_in_folder
from evalstore.store.stored import DIGEST
from evalstore.store.suite import LABELS, SuiteStore, parse_label


class StoreLog:
    """The edits that some commits made to a suite's folder. With `version`, only to that version's."""

    def __init__(self, git: Git, parents: Parents, suite: str, version: str = "") -> None:
        self.folder = f"{STORE}/{suite}"
        self._parents = parents
        if version:
            changing = commits_changing(git, parents, self.folder, version)
            self.edits = edits_in_folder(git, changing, f"{self.folder}/{version}")
        else:
            self.edits = edits_in_folder(git, parents, self.folder)

    def place_of(self, edit: PathEdit) -> tuple[str, str]:
        """Split an edit's path into an entry of the suite's folder and the rest, which is empty for the entry."""
        entry, _, rest = edit.path[len(self.folder) + 1 :].partition("/")
        return entry, rest

    def _files(self) -> Iterator[tuple[str, str, str]]:
        """Yield (commit, subfolder, name) for each edited file, newest first. That commit has the file."""
        for commit, edits in reversed(self.edits.items()):
            for edit in edits:
                subfolder, name = self.place_of(edit)
                if not name:
                    continue
                if edit.deleted:
                    yield self._parents[commit][0], subfolder, name
                else:
                    yield commit, subfolder, name

    @cached_property
    def _commits(self) -> dict[str, list[str]]:
        commits: dict[str, list[str]] = {}
        for commit, subfolder, _ in self._files():
            commits.setdefault(subfolder, []).append(commit)
        return commits

    def commits_with(self, version: str) -> list[str]:
        """Return the commits that wrote a version's files and the last ones before any were deleted, newest first."""
        return list(dict.fromkeys(self._commits.get(version, ())))

    def versions(self) -> list[str]:
        """Return the versions that have had a folder, even if it is gone."""
        return list(filter(DIGEST.fullmatch, self._commits))

    def labels(self) -> list[tuple[str, str]]:
        """Return the (label, version) pairs that have had a file, even if it is gone."""
        labels = []
        for _, subfolder, name in self._files():
            if subfolder == LABELS:
                labels.append(parse_label(name))
        return list(filter(None, labels))


def store_with_results(version: str, at_hand: SuiteStore | None, past: Iterable[SuiteStore]) -> SuiteStore | None:
    """Find the results of a version whose own commit lacks them, because they were recorded later or pruned since.

    The store at hand comes first: that of the working directory, or of HEAD in a bare repository. `past` is read only
    if that has none. It yields the stores of `StoreLog.commits_with`.
    """
    if at_hand and at_hand.snapshot(version):
        return at_hand
    for store in past:
        if store.snapshot(version):
            return store
    return None
