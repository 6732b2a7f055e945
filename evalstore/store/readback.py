"""Read a run back before it is stored, so that the reader's limits are the writer's too."""

from collections.abc import Iterable, Mapping, Sequence
from posixpath import basename
from typing import SupportsBytes

from evalstore.errors import DamageError, EvalstoreError
from evalstore.git.trees import Tree, TreeEntry
from evalstore.model.run import Run
from evalstore.store.run_files import RunFile, run_file_of
from evalstore.store.stored import Cache, StoredRun


class _UnwrittenFiles(Tree):
    """One run's files by name, in whatever folder they are looked for."""

    name = "the new run"

    def __init__(self, files: Mapping[str, SupportsBytes]) -> None:
        self._files = files

    def names(self, folder: str) -> Sequence[str]:
        return list(self._files)

    def read(self, path: str) -> bytes | None:
        return bytes(self._files[basename(path)]) if self.token(path) else None

    def token(self, path: str) -> str | None:
        return path if basename(path) in self._files else None

    def files(self, prefixes: Sequence[str], patterns: tuple[str, ...] = ()) -> dict[str, TreeEntry]:
        return {}

    def is_link(self, path: str) -> bool:
        return False

    def link_target(self, path: str) -> str:
        return ""

    def read_ahead(self, paths: Iterable[str]) -> None:
        """They are at hand already."""


def require_readable(run: Run, files: Mapping[str, SupportsBytes]) -> None:
    """Refuse a run if its files would count as damaged. Numbers and text are left out: encoding checks their sizes."""
    try:
        cache = Cache()
        file = RunFile(_UnwrittenFiles(files), f"new/{run.header.version}", run_file_of(files), cache.files)
        stored = StoredRun(file, run.id, cache)
        _ = stored.table, stored.histories  # Each is decoded and checked on first use.
    except DamageError:
        most_tags = max(map(len, run.table.tags.values))
        raise EvalstoreError(
            f"These results are past a limit of the file format. Types times variants: {len(run.table.groups):,}. "
            f"Most tags on a case: {most_tags:,}. Names of scores: {len(run.extents):,}.",
            "Nothing was stored. Use fewer of them, or split the suite. docs/file-format.md lists the limits.",
        ) from None
