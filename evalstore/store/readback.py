"""Read a run back before it is stored, so that the reader's limits are the writer's too."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from evalstore.errors import DamageError, EvalstoreError
from evalstore.git.trees import Tree, TreeEntry
from evalstore.model.run import Run
from evalstore.store.stored import Cache, StoredRun


class _UnwrittenFiles(Tree):
    """One run's files by name, in whatever folder they are looked for."""

    name = "the new run"

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files

    def names(self, folder: str) -> Sequence[str]:
        return list(self._files)

    def read(self, path: str) -> bytes | None:
        return self._files.get(path.rpartition("/")[2])

    def token(self, path: str) -> str | None:
        return None if self.read(path) is None else path

    def files(self, prefixes: Sequence[str], patterns: tuple[str, ...] = ()) -> dict[str, TreeEntry]:
        return {}

    def is_link(self, path: str) -> bool:
        return False

    def link_target(self, path: str) -> str:
        return ""

    def read_ahead(self, paths: Iterable[str]) -> None:
        """They are in memory already."""


def require_readable(run: Run, files: Mapping[str, bytes]) -> None:
    """Refuse a run if its files would count as damaged. Numbers and text are left out: encoding checks their sizes."""
    try:
        stored = StoredRun(_UnwrittenFiles(files), f"new/{run.header.version}", run.id, Cache())
        _ = stored.table, stored.histories  # Each is decoded and checked on first use.
    except DamageError:
        most_tags = max(map(len, run.table.tags.values))
        raise EvalstoreError(
            f"These results are past a limit of the file format. Types times variants: {len(run.table.groups):,}. "
            f"Most tags on a case: {most_tags:,}. Names of scores: {len(run.extents):,}.",
            "Nothing was stored. Use fewer of them, or split the suite. docs/file-format.md lists the limits.",
        ) from None
