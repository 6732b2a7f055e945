"""Find the evaluated versions that differ from a tree only in its `cases` files, and what they can give it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import GitTree, Tree
from evalstore.model.globs import path_matcher
from evalstore.model.recorded import Recorded
from evalstore.model.run import AND, MAPPED
from evalstore.readers.remembered import standing
from evalstore.record.attempts import recent_trees
from evalstore.record.masking import harness_ids
from evalstore.record.options import read_options
from evalstore.record.reuse.matching import CarrySource, Reuse, match
from evalstore.record.reuse.rows import CaseFile, parse
from evalstore.record.settled import settled_by, settled_in
from evalstore.store.kept import kept_versions

ROWS_INTERACT = re.compile(r"\b_conversation\b|storeOutputAs|conversationId")
"""With these, promptfoo gives a test the answers to earlier ones."""
_MOST_SOURCES = 8
_LARGEST_SEARCHED = 1 << 20


def case_paths(project: Project, suite: Suite, tree: Tree) -> list[str]:
    """Return the watched files of a tree that `cases` names."""
    is_cases = path_matcher(suite.cases)
    paths = filter(is_cases, project.watched(tree, suite))
    return [path for path in paths if path != CONFIG]


def require_case_files(project: Project, suite: Suite) -> None:
    paths = case_paths(project, suite, project.work)
    for pattern in suite.cases:
        if not pattern.startswith("!") and not any(map(path_matcher((pattern,)), paths)):
            raise EvalstoreError(
                f"{pattern!r} in `cases` matches no watched file, so a change to those cases would go unseen.",
                f"Correct it in {CONFIG}, or add it to `watch`.",
            )


def _reading_settings(suite: Suite) -> tuple[object, ...]:
    """Return what turns a harness's output into stored trials, and is no part of a version or of its map."""
    return suite.types, suite.mask, suite.mask_personal


def _map_in(roles: Mapping[str, str]) -> dict[str, set[str]]:
    return {key: set(paths.split(AND)) for key, paths in roles.items() if key.startswith(MAPPED)}


class _Evaluated(NamedTuple):
    """A version's whole results, and a tree that has its files."""

    results: Recorded
    tree: Tree
    committed: bool


class _Search:
    def __init__(self, project: Project, suite: Suite, entries: Mapping[str, set[str]]) -> None:
        self._entries = entries
        self._project = project
        self._suite = suite
        self._store = project.store(project.work, suite.name)
        self._present_other_files = self._other_files(project.work)
        self._parsed: dict[tuple[str, str], CaseFile] = {}

    def _suite_in(self, tree: Tree) -> Suite:
        """Return a tree's own settings, with today's `cases`."""
        return self._project.as_in(tree, self._suite)._replace(cases=self._suite.cases)

    def _other_files(self, tree: Tree) -> Mapping[str, str]:
        """Return all that makes a tree's version, apart from its `cases` files."""
        suite = self._suite_in(tree)
        cases = set(case_paths(self._project, suite, tree))
        return {path: blob for path, blob in self._project.files(tree, suite).items() if path not in cases}

    def _read(self, tree: Tree, path: str) -> bytes:
        on_disk = tree.git.root / path
        if tree is self._project.work and on_disk.is_file():
            return on_disk.read_bytes()
        return tree.read(path) or b""

    def case_files(self, tree: Tree) -> dict[str, CaseFile]:
        suite = self._suite_in(tree)
        blobs = self._project.watched(tree, suite)
        files = {}
        for path in case_paths(self._project, suite, tree):
            key = (path, blobs[path])
            if key not in self._parsed:
                self._parsed[key] = parse(path, self._read(tree, path))
            files[path] = self._parsed[key]
        return files

    def rows_interact(self) -> bool:
        """Whether a watched file uses a feature of promptfoo that makes one test depend on another."""
        if ROWS_INTERACT.search(repr(self.case_files(self._project.work))):
            return True
        for path in self._present_other_files.keys() - {CONFIG}:
            place = self._project.git.root / path
            is_small_file = place.is_file() and place.stat().st_size < _LARGEST_SEARCHED
            if is_small_file and ROWS_INTERACT.search(place.read_text("utf-8", "replace")):
                return True
        return False

    def _results_of(self, tree: Tree) -> Recorded | None:
        """Return a tree's whole results, if it is like the working directory in all but its cases."""
        project, suite = self._project, self._suite
        if _reading_settings(project.as_in(tree, suite)) != _reading_settings(suite):
            return None
        if self._other_files(tree) != self._present_other_files:
            return None
        version = project.version(tree, suite)
        results = self._store.snapshot(version) or project.store(tree, suite.name).snapshot(version)
        if results is None or not results.whole or not results.has_answers:
            return None
        # An earlier release did not store the map.
        roles = settled_by([results]).roles or standing(read_options(project.as_in(tree, suite)))
        if _map_in(roles) != self._entries:
            return None
        # Without the thresholds of [metrics], which are applied on reading.
        return Recorded(results.all_runs)

    def _attempts_on_head(self) -> list[GitTree]:
        """Return what was tried on top of HEAD and never committed, newest first."""
        project, suite = self._project, self._suite
        head = project.git.commit("HEAD")
        parents_on_head = [head] if head else []
        commits = recent_trees(project, suite, "--branches", "--remotes")
        stores = [project.store(tree, suite.name) for tree in commits]
        attempts = []
        for kept in kept_versions(project.git, suite.name).values():
            if not kept.tree.commit or project.git.parents(kept.tree.commit) != parents_on_head:
                continue
            if not any(store.has_runs(kept.version) for store in stores):
                attempts.append(kept.tree)
        return attempts

    def _trees_elsewhere(self) -> list[GitTree]:
        """Return the other trees that may have the files of results in the store, as the reflog does after a rebase."""
        project, suite = self._project, self._suite
        trees = recent_trees(project, suite, "--all", "--reflog")
        for kept in kept_versions(project.git, suite.name).values():
            if self._store.has_runs(kept.version):
                trees.append(kept.tree)
        return trees

    def _evaluated(self) -> list[_Evaluated]:
        """Return the results of this line of work, the last recorded first. Another branch's say nothing of it."""
        project, suite = self._project, self._suite
        attempts = self._attempts_on_head()
        commits = recent_trees(project, suite, "HEAD", "MERGE_HEAD")
        own_trees = [*attempts, *commits]
        stores = [project.store(tree, suite.name) for tree in commits]

        found: dict[str, _Evaluated] = {}
        for tree in (*own_trees, *self._trees_elsewhere()):
            try:
                results = self._results_of(tree)
            except EvalstoreError:
                continue  # What is damaged, or missing from a partial clone, is no source.
            if results is None or results.version in found:
                continue
            if tree in own_trees or self._store.has_runs(results.version):
                committed = any(store.has_runs(results.version) for store in stores)
                found[results.version] = _Evaluated(results=results, tree=tree, committed=committed)
        found.pop(project.version(project.work, suite), None)

        def remoteness(source: _Evaluated) -> tuple[int, int]:
            """Attempts come first, then results that are in the store, then those that only a commit has."""
            if source.tree in attempts:
                return 0, attempts.index(source.tree)
            clock = max(run.header.clock for run in source.results.runs)
            if self._store.has_runs(source.results.version):
                return 1, -clock
            return 2, -clock

        return sorted(found.values(), key=remoteness)

    def sources(self) -> Iterator[CarrySource]:
        """Yield the nearest few, with a committed one among them if there is any."""
        evaluated = self._evaluated()
        nearest = evaluated[:_MOST_SOURCES]
        committed = [each for each in evaluated if each.committed]
        if committed and committed[0] not in nearest:
            nearest.append(committed[0])
        for each in nearest:
            try:
                files = self.case_files(each.tree)
            except EvalstoreError:
                continue
            ids = harness_ids(self._project.git.root, each.results.table.ids)
            yield CarrySource(results=each.results, ids=ids, files=files, committed=each.committed)


def _tell_nobody(reason: str) -> None:
    pass


def find_reuse(
    project: Project, suite: Suite, note: Callable[[str], None] = _tell_nobody, roles: Mapping[str, str] | None = None
) -> Reuse | None:
    """Return what the working version can carry; None if all of it has to run. `note` hears why, where that is news.

    `roles` say how its other cases were read, if they have been.
    """
    if roles is None:
        roles = standing(read_options(suite)._replace(settled=settled_in(project, suite)))
    search = _Search(project, suite, _map_in(roles))
    sources = list(search.sources())
    if not sources:
        return None
    try:
        files = search.case_files(project.work)
    except EvalstoreError as error:
        note(f"No case is carried: {error.cause} {error.remedy}")
        return None
    if search.rows_interact():
        note("No case is carried, because promptfoo gives some tests the answers to earlier ones.")
        return None
    reuse = match(files, sources, suite.map)
    if reuse is None:
        note("Only `cases` files changed, but no case is carried: no row is known to give an unchanged case.")
    return reuse
