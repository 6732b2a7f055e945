"""Each commit's config, version and stored runs, worked out from its first parent's and its edits."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.baseline.versions import version_in
from evalstore.config import CONFIG, STORE, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.edits import DELETED, Edit, edits_outside_store, file_edits, folder_edits
from evalstore.git.trees import SUBMODULE, SYMLINK, GitTree
from evalstore.git.watch import NEVER, Files, prefixes_of, version_of, watched, with_command
from evalstore.history.archive import Archive, Listing, PastStore
from evalstore.history.commits import Stretch
from evalstore.model.globs import path_matcher
from evalstore.store.stored import StoredRun
from evalstore.store.suite import SuiteStore

Edits = Mapping[str, Sequence[Edit]]


class State(NamedTuple):
    """Commits that change nothing of the suite share their parent's."""

    suite: Suite
    """The commit's own, or the newest if it has none."""
    files: Files
    version: str
    store: SuiteStore
    gained: Sequence[str] = ()
    """The store's folders to which the first commit with this state added."""
    linked: Collection[str] = ()
    """The top folders of the files that only a link brings in."""


def _top(path: str) -> str:
    return path.partition("/")[0]


def _listed(project: Project, commit: str, suite: Suite) -> tuple[Files, Collection[str]]:
    try:
        files = watched(GitTree.of_commit(project.git, commit), suite.watch)
    except EvalstoreError:
        # A link that led nowhere: nothing could be recorded for this commit, and any edit may mend it.
        return {}, {""}
    matches = path_matcher(suite.watch + NEVER)
    return files, {_top(path) for path in files if not matches(path)}


def _edited(state: State, edits: Iterable[Edit]) -> Files | None:
    """Return the watched files after some edits; None if links make it necessary to ask Git."""
    matches = path_matcher(state.suite.watch + NEVER)
    changed = {}
    for path, old_mode, mode, blob in edits:
        if path in state.files and old_mode == mode != SYMLINK:
            changed[path] = blob
        elif SYMLINK in (old_mode, mode) or SUBMODULE in (old_mode, mode) or "" in state.linked:
            return None
        elif matches(path):
            changed[path] = "" if mode == DELETED else blob
        elif _top(path) in state.linked:
            return None
    return {path: blob for path, blob in {**state.files, **changed}.items() if blob} if changed else state.files


class _States:
    """One suite's state at each commit of a stretch, and at its edge."""

    def __init__(self, project: Project, stretch: Stretch, newest: Suite) -> None:
        self._project, self._stretch, self._newest = project, stretch, newest
        self._stored = file_edits(project.git, folder_edits(project.git, stretch.parents, f"{STORE}/{newest.name}"))
        self._edge = [GitTree.of_commit(project.git, commit) for commit in stretch.edge]
        self._archive = Archive(project, newest.name, chain.from_iterable(self._stored.values()), self._edge)
        self._first_commands: dict[str, object] = {}
        """By run, the command with which it was first committed."""

    def _at_edge(self, tree: GitTree) -> State:
        project = self._project
        suite = project.as_in(tree, self._newest)
        files, linked = _listed(project, tree.commit, suite)
        store = PastStore(self._archive, Listing(project.store(tree, suite.name)))
        version = self._version(tree.commit, suite, files, store)
        return State(suite=suite, files=files, version=version, store=store, linked=linked)

    def _version(self, commit: str, suite: Suite, files: Files, store: SuiteStore) -> str:
        def same_command(run: StoredRun) -> bool:
            if any(tree.token(run.path) for tree in self._edge):
                return self._project.version(GitTree.of_commit(self._project.git, commit), suite) == run.header.version
            return self._first_commands.get(run.id) == suite.command

        return version_in(store, with_command(files, suite), same_command)

    def _after(self, state: State, commit: str, edits: Sequence[Edit]) -> State:
        suite, linked = state.suite, state.linked
        if any(edit.path == CONFIG for edit in edits):
            suite = self._project.as_in(GitTree.of_commit(self._project.git, commit), self._newest)
        files = _edited(state, edits) if suite.watch == state.suite.watch else None
        if files is None:
            files, linked = _listed(self._project, commit, suite)
        assert isinstance(state.store, PastStore)
        store, gained = state.store.edited(self._stored.get(commit, ()))
        if suite is state.suite and files is state.files and store is state.store:
            return state
        for folder in gained:
            for run in store.run_ids(folder):
                self._first_commands.setdefault(run, suite.command)
        version = self._version(commit, suite, files, store)
        return State(suite=suite, files=files, version=version, store=store, gained=gained, linked=linked)

    def by_commit(self, edits: Edits) -> dict[str, State]:
        """`edits` are those outside the store."""
        self._first_commands = {}
        empty = State(suite=self._newest, files={}, version=version_of({}), store=PastStore(self._archive, Listing()))
        states = {tree.commit: self._at_edge(tree) for tree in self._edge}
        for commit, older in self._stretch.parents.items():
            states[commit] = states[older[0]] if older else empty
            if commit in edits or commit in self._stored:
                states[commit] = self._after(states[commit], commit, edits.get(commit, ()))
        return states


def follow(project: Project, stretch: Stretch, suites: Sequence[Suite]) -> list[dict[str, State]]:
    """Return each suite's states by commit. If an older config or a link watched other paths, go over it again."""
    # Top folders, because a link on the way to a watched path is not below that path.
    followed = {CONFIG} | {_top(prefix) for suite in suites for prefix in prefixes_of(suite.watch)}
    each_suite = [_States(project, stretch, suite) for suite in suites]
    while True:
        edits = edits_outside_store(project.git, stretch.parents, followed)
        found = [states.by_commit(edits) for states in each_suite]
        distinct = {(state.suite.watch, frozenset(state.linked)) for states in found for state in states.values()}
        needed = {_top(path) for watch, linked in distinct for path in (*prefixes_of(watch), *linked)}
        if needed <= followed or "" in followed:
            return found
        followed |= needed
