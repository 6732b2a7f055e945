"""Find the evaluated versions that differ from a tree only in its `cases` files, and what they can give it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import GitTree, Tree
from evalstore.model.globs import name_matches, path_matcher
from evalstore.model.recorded import Recorded
from evalstore.record.kept import kept_versions, recent_trees
from evalstore.record.masking import harness_ids
from evalstore.record.reuse.matching import Reuse, Settings, Source, match
from evalstore.record.reuse.rows import CaseFile, parse

ROWS_INTERACT = re.compile(r"\b_conversation\b|storeOutputAs|conversationId")
"""With these, promptfoo gives a test the answers to earlier ones."""
_MOST_SOURCES = 8
_LARGEST_SEARCHED = 1 << 20


def case_paths(project: Project, suite: Suite, tree: Tree) -> list[str]:
    is_cases = path_matcher(suite.cases)
    return [path for path in project.watched(tree, suite) if path != CONFIG and is_cases(path)]


def require_case_files(project: Project, suite: Suite) -> None:
    paths = case_paths(project, suite, project.work)
    for pattern in suite.cases:
        if not pattern.startswith("!") and not any(map(path_matcher((pattern,)), paths)):
            raise EvalstoreError(
                f"{pattern!r} in `cases` matches no watched file, so a change to those cases would go unseen.",
                f"Correct it in {CONFIG}, or add it to `watch`.",
            )


def _reading_settings(suite: Suite) -> tuple[object, ...]:
    """Return what turns a harness's output into stored trials, and is no part of a version."""
    return suite.map, suite.pass_at, suite.types, suite.mask, suite.mask_personal


class _Evaluated(NamedTuple):
    results: Recorded
    tree: Tree
    committed: bool


class _Search:
    def __init__(self, project: Project, suite: Suite) -> None:
        self._project, self._suite = project, suite
        self._store = project.store(project.work, suite.name)
        self._context = self._other_files(project.work)
        self._parsed: dict[tuple[str, str], CaseFile] = {}

    def _other_files(self, tree: Tree) -> Mapping[str, str]:
        own = self._project.as_in(tree, self._suite)._replace(cases=self._suite.cases)
        cases = set(case_paths(self._project, own, tree))
        return {path: blob for path, blob in self._project.files(tree, own).items() if path not in cases}

    def _read(self, tree: Tree, path: str) -> bytes:
        if tree is self._project.work and (place := tree.git.root / path).is_file():
            return place.read_bytes()
        return tree.read(path) or b""

    def case_files(self, tree: Tree) -> dict[str, CaseFile]:
        own = self._project.as_in(tree, self._suite)._replace(cases=self._suite.cases)
        keys = [(path, self._project.watched(tree, own)[path]) for path in case_paths(self._project, own, tree)]
        for key in keys:
            if key not in self._parsed:
                self._parsed[key] = parse(key[0], self._read(tree, key[0]))
        return {key[0]: self._parsed[key] for key in keys}

    @cached_property
    def _other_text(self) -> str:
        places = (self._project.git.root / path for path in self._context if path != CONFIG)
        small = (place for place in places if place.is_file() and place.stat().st_size < _LARGEST_SEARCHED)
        return "\n".join(place.read_text("utf-8", "replace") for place in small)

    def rows_interact(self) -> bool:
        files = self.case_files(self._project.work)
        return bool(ROWS_INTERACT.search(self._other_text) or ROWS_INTERACT.search(repr(files)))

    def is_used(self, column: str, value: str) -> bool:
        """Code quotes a name that it acts on, a template has a blank for its column, or a file is named after it."""
        name, blank = re.escape(value), re.escape(column)
        pattern = rf"""["']{name}["']|^\s*{name}:|\{{\s*(\w+\.)*{blank}\s*[}}|]"""
        named = any(value in PurePosixPath(path).with_suffix("").parts for path in self._context)
        return named or bool(re.search(pattern, self._other_text, re.MULTILINE))

    def _results(self, tree: Tree) -> Recorded | None:
        """Return a tree's whole results, if it is like the working directory in all but its cases."""
        project, suite = self._project, self._suite
        read_alike = _reading_settings(project.as_in(tree, suite)) == _reading_settings(suite)
        if not read_alike or self._other_files(tree) != self._context:
            return None
        version = project.version(tree, suite)
        results = self._store.snapshot(version) or project.store(tree, suite.name).snapshot(version)
        # Without the thresholds of [metrics], which are applied on reading.
        return Recorded(results.all_runs) if results and results.whole and results.has_answers else None

    def _attempts(self, commits: Sequence[GitTree]) -> Iterator[GitTree]:
        """Yield what was tried on top of HEAD and never committed, newest first."""
        project, suite, head = self._project, self._suite, self._project.git.commit("HEAD")
        for kept in kept_versions(project.git, suite).values():
            on_head = kept.tree.commit and project.git.parents(kept.tree.commit) == ([head] if head else [])
            if on_head and not any(project.store(tree, suite.name).run_ids(kept.version) for tree in commits):
                yield kept.tree

    def _evaluated(self) -> list[_Evaluated]:
        """Return the results of this line of work, the last recorded first. Another branch's say nothing of it."""
        project, suite = self._project, self._suite
        attempts = list(self._attempts(list(recent_trees(project, suite, "--branches", "--remotes"))))
        commits = list(recent_trees(project, suite, "HEAD", "MERGE_HEAD"))
        own, stores = [*attempts, *commits], [project.store(tree, suite.name) for tree in commits]
        found: dict[str, _Evaluated] = {}
        # Results that the store has may be of files that only the reflog has, as after a rebase.
        for tree in (*own, *recent_trees(project, suite, "--all", "--reflog")):
            with suppress(EvalstoreError):  # What is damaged, or missing from a partial clone, is no source.
                if (results := self._results(tree)) and (tree in own or self._store.run_ids(results.version)):
                    committed = any(store.run_ids(results.version) for store in stores)
                    found.setdefault(results.version, _Evaluated(results=results, tree=tree, committed=committed))
        found.pop(project.version(project.work, suite), None)

        def remoteness(source: _Evaluated) -> tuple[bool, bool, int]:
            results, tree, _ = source
            if tree in attempts:
                return False, False, attempts.index(tree)
            return True, not self._store.run_ids(results.version), -max(run.header.clock for run in results.runs)

        return sorted(found.values(), key=remoteness)

    def sources(self) -> Iterator[Source]:
        evaluated = self._evaluated()
        nearest = evaluated[:_MOST_SOURCES]
        if not any(each.committed for each in nearest):
            nearest += [each for each in evaluated if each.committed][:1]
        for results, tree, committed in nearest:
            try:
                files = self.case_files(tree)
            except EvalstoreError:
                continue
            ids = harness_ids(self._project.git.root, results.table.ids)
            yield Source(results=results, ids=ids, files=files, committed=committed)


def find_reuse(project: Project, suite: Suite, note: Callable[[str], None]) -> Reuse | None:
    """Return what the working version can carry; None if all of it has to run. `note` hears why, where that is news."""
    search = _Search(project, suite)
    if not (sources := list(search.sources())):
        return None
    try:
        files = search.case_files(project.work)
    except EvalstoreError as error:
        note(f"No case is carried: {error.cause} {error.remedy}")
        return None
    if search.rows_interact():
        note("No case is carried, because promptfoo gives some tests the answers to earlier ones.")
        return None

    def type_by_id(case: str) -> str:
        return next((name for glob, name in suite.types if name_matches(case, [glob])), "")

    reuse = match(files, sources, Settings(map=suite.map, type_by_id=type_by_id, is_used=cache(search.is_used)))
    if reuse is None:
        note(
            "Only `cases` files changed, but no case is carried, since the ids do not show which row gives which case."
        )
    return reuse
