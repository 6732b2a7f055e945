"""Masking that fits what the repository already holds, and the way back from a masked id."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.masking import Masker
from evalstore.model.run import Run
lazy from evalstore.baseline.project import Project
lazy from evalstore.git.trees import Tree

_SPELLINGS = "evalstore/masked-ids.jsonl"
"""Pairs of a stored id and the harness's. It is below the Git directory, from where nothing can be committed."""
_NO_SEPARATORS = str.maketrans("\0\x1f", "\u2400\u241f")
"""The store joins names with these two, so a name gets their printable symbols."""


@contextmanager
def _opened(folder: Path | None) -> Iterator[Project]:
    project = Project(folder)
    with closing(project.git):
        yield project


class Masking:
    """`where` is the repository, by default the current one if any. `tree` has the watched files, by default on disk.

    The repository is opened only when it is needed. What cannot be read there counts as not being there.
    """

    def __init__(self, suite: Suite, where: Project | Path | None = None, tree: Tree | None = None) -> None:
        self._suite = suite
        self._where = where
        self._tree = tree
        folder = where if where is None or isinstance(where, Path) else where.git.root
        self.masker = Masker(suite.mask, personal=suite.mask_personal, watched=self._watched, folder=folder)

    @contextmanager
    def _project(self) -> Iterator[Project]:
        if self._where is None or isinstance(self._where, Path):
            with _opened(self._where) as project:
                yield project
        else:
            yield self._where

    def _watched(self) -> Iterator[bytes]:
        """Yield the content of each watched file."""
        with suppress(EvalstoreError), self._project() as project:
            tree = self._tree or project.work
            for path in project.watched(tree, project.as_in(tree, self._suite)):
                with suppress(EvalstoreError, OSError):
                    yield tree.read(path) or b""

    @contextmanager
    def earlier_runs(self) -> Iterator[list[Run]]:
        """Open the runs that new results will be compared with, back to a whole one, oldest first."""
        runs: list[Run] = []
        if not self._suite.watch:
            yield runs
            return
        with self._project() as project:
            for results in project.side(project.work, self._suite).lineage():
                runs = [*results.runs, *runs]
                if results.whole:
                    break
            yield runs

    @cached_property
    def _stored_names(self) -> set[str]:
        names: set[str] = set()
        with suppress(EvalstoreError), self.earlier_runs() as runs:
            for run in runs:
                table = run.table
                names.update(table.ids, table.variants)
                names.update(group.type for group in table.groups)
                for tags in table.tags.values:
                    names.update(f"{key}={value}" for key, value in tags)
        return names

    def is_stored(self, name: str) -> bool:
        return name in self._stored_names

    def names(self, names: Sequence[str]) -> list[str]:
        """Return ids, types, variants or tags as the store spells them."""
        joined = "".join(names)
        if "\0" in joined or "\x1f" in joined:
            names = [name.translate(_NO_SEPARATORS) for name in names]
        return self.masker.names(names, self._stored_names)

    def times_listed(self, ids: Sequence[str], listed: Mapping[str, int]) -> list[int]:
        """Return how often a list of cases asks for each id, in the harness's spelling or in the store's."""
        times = dict(zip(self.names(list(listed)), listed.values(), strict=True))
        return [times.get(name, 0) for name in self.names(ids)]

    def remember(self, own: Sequence[str], stored: Sequence[str]) -> None:
        """Note how the harness spells the ids that the store spells otherwise, so that it can be asked for them."""
        if own == stored:
            return
        with suppress(EvalstoreError, OSError), self._project() as project:
            path = project.git.common_directory / _SPELLINGS
            known = _spellings(path)
            new = {}
            for case, name in zip(own, stored, strict=True):
                if name != case and known.get(name) != case:
                    new[name] = case
            path.parent.mkdir(exist_ok=True)
            with path.open("a", encoding="utf-8") as file:
                file.writelines(json.dumps(pair) + "\n" for pair in new.items())


def _spellings(path: Path) -> dict[str, str]:
    """Return the harness's ids by the stored ones."""
    if not path.exists():
        return {}
    spellings = {}
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):  # A writer was killed in the middle of this line.
            name, case = json.loads(line)
            spellings[name] = case
    return spellings


def masker_for(suite: Suite, where: Project | Path | None = None, tree: Tree | None = None) -> Masker:
    return Masking(suite, where, tree).masker


def stored_ids(suite: Suite, root: Path, ids: Iterable[str]) -> list[str]:
    """Return a harness's ids as the store spells them."""
    masking = Masking(suite, root)
    own = list(ids)
    stored = masking.names(own)
    masking.remember(own, stored)
    return stored


def harness_ids(root: Path, ids: Iterable[str]) -> list[str]:
    """Return stored ids as the harness spells them, as far as this clone has seen it do so."""
    with _opened(root) as project:
        spellings = _spellings(project.git.common_directory / _SPELLINGS)
    return [spellings.get(case, case) for case in ids]
