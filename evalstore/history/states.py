"""A suite's config, version and store at each commit of a history.

`Project` resolves them, as it does for every command. This module only passes over the commits that cannot have
changed them, and hands it trees that are quick to read.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import DamageError
from evalstore.git.client import Git
from evalstore.git.edits import Parents, PathEdit, edits_outside_store
from evalstore.git.trees import FOLDER, Tree
from evalstore.git.watch import WatchedFiles, prefixes_of, version_of
from evalstore.history.commits import Stretch
from evalstore.history.replay import ReplayedTree
from evalstore.store.past import StoreLog
from evalstore.store.run_files import RUN_FILE
from evalstore.store.stored import DIGEST
from evalstore.store.suite import APPROVALS, SuiteStore


class SuiteState(NamedTuple):
    """A suite in one tree. Commits that change nothing of the suite share their first parent's state."""

    suite: Suite
    """The tree's own, or the newest if it has none."""
    watched: WatchedFiles
    version: str
    store: SuiteStore
    gained: Sequence[str]
    """The store's folders to which the first commit with this state added a run or an approval."""


class SuiteHistory(NamedTuple):
    """One suite along a stretch of history."""

    suite: Suite
    states: dict[str, SuiteState]
    """By commit, for the stretch and its edge."""
    log: StoreLog
    at_hand: SuiteStore | None
    """The store of the working directory, or of HEAD in a bare repository."""


def suite_histories(project: Project, stretch: Stretch, suites: Sequence[Suite]) -> list[SuiteHistory]:
    file_edits = _FileEdits(project.git, stretch.parents)
    paths = [CONFIG]
    for suite in suites:
        paths += prefixes_of(suite.watch)
    file_edits.include(paths)
    return [_suite_history(project, stretch, suite, file_edits) for suite in suites]


def working_state(project: Project, suite: Suite, head: SuiteState | None) -> SuiteState:
    """Return the state of the working directory, as if it were a commit after `head`."""
    state = _resolve(project, project.work, suite, gained=())
    committed_versions = head.store.versions if head else []
    committed_approvals = head.store.approval_paths() if head else []
    gained = sorted(set(state.store.versions).difference(committed_versions))
    if state.store.approval_paths() != committed_approvals:
        gained.append(APPROVALS)
    return state._replace(gained=gained)


class _FileEdits:
    """Each commit's edits outside the store, in the parts of the repository that have been asked for."""

    def __init__(self, git: Git, parents: Parents) -> None:
        self._git = git
        self._parents = parents
        self._included: set[str] = set()
        self.by_commit: dict[str, list[PathEdit]] = {}

    def include(self, paths: Iterable[str]) -> None:
        # Whole top folders, because a link on the way to a path is not below that path.
        missing = {path.partition("/")[0] for path in paths} - self._included
        if not missing or "" in self._included:
            return
        self._included |= missing
        for commit, edits in edits_outside_store(self._git, self._parents, missing).items():
            self.by_commit.setdefault(commit, []).extend(edits)

    def could_change(self, commit: str, watched: WatchedFiles) -> bool:
        """Whether a commit edits the config, or could change its first parent's watched files."""
        for edit in self.by_commit.get(commit, ()):
            if edit.path == CONFIG or watched.could_change(edit.path, (edit.old_mode, edit.mode)):
                return True
        return False


def _suite_history(project: Project, stretch: Stretch, suite: Suite, file_edits: _FileEdits) -> SuiteHistory:
    git = project.git
    log = StoreLog(git, stretch.parents, suite.name)
    _read_ahead(git, log)
    states: dict[str, SuiteState] = {}
    trees: dict[str, ReplayedTree] = {}

    def add(tree: ReplayedTree) -> None:
        state = _resolve(project, tree, suite, _gained(log, tree.commit))
        states[tree.commit] = state
        trees[tree.commit] = tree
        # An older config or a link may watch other paths than the newest config does.
        file_edits.include(state.watched.searched)

    for commit in stretch.edge:
        add(ReplayedTree.before_log(git, commit, log))
    for commit, parents in stretch.parents.items():
        if not parents:
            add(ReplayedTree.of_root(git, commit, log))
        elif commit in log.edits or file_edits.could_change(commit, states[parents[0]].watched):
            add(trees[parents[0]].child(commit))
        else:
            states[commit] = states[parents[0]]
            trees[commit] = trees[parents[0]]
    at_hand = project.store(project.at_hand, suite.name) if project.at_hand else None
    return SuiteHistory(suite=suite, states=states, log=log, at_hand=at_hand)


def _resolve(project: Project, tree: Tree, newest: Suite, gained: Sequence[str]) -> SuiteState:
    suite = project.as_in(tree, newest)
    try:
        version = project.version(tree, newest)
    except DamageError:
        # Results of format 1 may give a version its name. A commit cannot be mended, so it goes without them.
        version = version_of(project.files(tree, suite))
    store = project.store(tree, suite.name, spare=project.at_hand)
    return SuiteState(suite, project.watched_files(tree, suite), version, store, gained)


def _gained(log: StoreLog, commit: str) -> list[str]:
    """Return the store's folders in which a commit wrote a run or an approval."""
    folders = []
    for edit in log.edits.get(commit, ()):
        folder, name = log.place_of(edit)
        is_run = DIGEST.fullmatch(folder) and RUN_FILE.fullmatch(name)
        is_approval = folder == APPROVALS and name.endswith(".toml")
        if not edit.deleted and (is_run or is_approval):
            folders.append(folder)
    return list(dict.fromkeys(folders))


def _read_ahead(git: Git, log: StoreLog) -> None:
    """Fetch in bulk what is read of every version: its commit's root, its folder, its runs and their cases."""
    wanted = []
    for commit, edits in log.edits.items():
        wanted.append(commit + "^{tree}")
        for edit in edits:
            folder, name = log.place_of(edit)
            if edit.deleted or not DIGEST.fullmatch(folder):
                continue
            if edit.mode == FOLDER or RUN_FILE.fullmatch(name) or name.endswith(".cases.msgpack"):
                wanted.append(edit.id)
    git.read_ahead(wanted)
