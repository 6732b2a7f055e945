"""A repository as evalstore sees it: each tree's config, version and results."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from evalstore import config
from evalstore.baseline import ancestry
from evalstore.baseline.side import Side
from evalstore.config import CONFIG, STORE, Config, Suite, chosen
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git
from evalstore.git.trees import GitTree, Tree, WorkTree
from evalstore.git.watch import Files, WatchedFiles, prefixes_of, sketch_of, version_of, with_command, without_command
from evalstore.model.globs import path_matcher
from evalstore.model.grading import thresholds_of
from evalstore.model.lineage import Loaded
from evalstore.store.stored import Cache
from evalstore.store.suite import SuiteStore

_LONGEST_WALK = 20
"""The unevaluated edits through which a tree looks back for the last version that was evaluated."""


class Project:
    """Remembers what it has read, so make a new one after the working directory has changed."""

    def __init__(self, start: Path | None = None, git: Git | None = None) -> None:
        self.git = git or Git(start)
        self.cache = Cache()
        self.deepen: Callable[[str], bool] = lambda commit: False
        """Fetches what a shallow clone lacks behind a commit. Only commands that give a verdict may use the network."""
        self._versions: dict[tuple[Tree, str], str] = {}
        self._configs: dict[str, Config] = {}
        self._watched: dict[tuple[Tree, tuple[str, ...]], WatchedFiles] = {}

    @cached_property
    def work(self) -> WorkTree:
        return WorkTree(self.git)

    @cached_property
    def at_hand(self) -> Tree | None:
        """The working directory, or HEAD in a bare repository."""
        return self.work if self.git.has_worktree else self.tree("HEAD")

    def tree(self, revision: str, name: str = "") -> GitTree | None:
        """Return the tree of a commit, or None if the revision names none."""
        commit = self.git.commit(revision)
        shown = name or (revision[:7] if revision == commit else revision)
        return GitTree.of_commit(self.git, commit, shown) if commit else None

    def require_tree(self, revision: str) -> GitTree:
        tree = self.tree(revision)
        if tree is None:
            raise EvalstoreError(f"{revision!r} is not a revision of this repository.", "Check it, or run `git fetch`.")
        return tree

    def config(self, tree: Tree) -> Config:
        """Return the tree's own suites; none if it has no config."""
        token = tree.token(CONFIG)
        if token is None:
            return {}
        if token not in self._configs:
            where = CONFIG if isinstance(tree, WorkTree) else f"{CONFIG} in {tree.name}"
            self._configs[token] = config.parse(tree.read(CONFIG) or b"", where)
        return self._configs[token]

    def past_config(self, tree: Tree | None) -> Config:
        """Like `config`, for a baseline: a broken config that has landed must not lock out its own repair."""
        try:
            return self.config(tree) if tree else {}
        except EvalstoreError:
            return {}

    def suites(self, name: str | None = None) -> list[Suite]:
        """Return the working directory's suites, or the named one."""
        suites = self.config(self.work)
        if not suites:
            raise EvalstoreError(f"There is no {CONFIG} in {self.git.root}.", "Run `evalstore init`.")
        return [suites[each] for each in chosen(suites, name)]

    def suite(self, name: str | None = None) -> Suite:
        """Return the one suite that a command acts on."""
        suites = self.suites(name)
        return suites[one_suite([suite.name for suite in suites])]

    def store(self, tree: Tree, suite: str, spare: Tree | None = None) -> SuiteStore:
        suites = self.past_config(tree)
        thresholds = thresholds_of(suites.get(suite, Suite()).metrics)
        return SuiteStore(tree, suite, self.cache, spare, thresholds, configured=suites)

    def watched_files(self, tree: Tree, suite: Suite) -> WatchedFiles:
        key = (tree, suite.watch)
        if key not in self._watched:
            self._watched[key] = WatchedFiles(tree, suite.watch)
        return self._watched[key]

    def watched(self, tree: Tree, suite: Suite) -> Files:
        return self.watched_files(tree, suite).files

    def files(self, tree: Tree, suite: Suite) -> Files:
        """Return all that makes a version: the watched files, and an entry for the command."""
        return with_command(self.watched(tree, suite), suite)

    def require_files(self, tree: Tree, suite: Suite) -> Files:
        """Like `files`, for a version that is about to be recorded or assessed."""
        watched = self.watched_files(tree, suite)
        if watched.blind_spots:
            raise watched.blind_spots[0]
        if not watched.files:
            raise EvalstoreError(
                f"watch = {list(suite.watch)} matches no file in {tree.name}.",
                f"Correct it in {CONFIG}. Paths start at the repository root, and files that Git ignores do not count.",
            )
        for pattern in suite.graders:
            if not pattern.startswith("!") and not any(map(path_matcher((pattern,)), watched.files)):
                raise EvalstoreError(
                    f"{pattern!r} in `graders` matches no watched file in {tree.name}, so its edits would go unseen.",
                    f"Correct it in {CONFIG}, or add it to `watch`.",
                )
        return self.files(tree, suite)

    def as_in(self, tree: Tree, suite: Suite) -> Suite:
        """Return a tree's own settings for a suite, or `suite` if it has none."""
        return self.past_config(tree).get(suite.name, suite)

    def paths(self, suite: Suite) -> list[str]:
        """Return the paths outside which no commit can change a suite's version or its results."""
        return [CONFIG, f"{STORE}/{suite.name}", *(prefix or "." for prefix in prefixes_of(suite.watch))]

    def has_same_command(self, tree: Tree, suite: Suite, path: str) -> bool:
        """Whether a tree has the command with which one of its files was committed.

        Format 1 named a version after the watched files alone. What it stored counts for as long as that holds.
        """
        own, added = self.as_in(tree, suite), self.tree(tree.last_change(path))
        return added is None or self.as_in(added, own).command == own.command

    def _version(self, tree: Tree, suite: Suite) -> str:
        store, files = self.store(tree, suite.name), self.files(tree, self.as_in(tree, suite))
        version = version_of(files)
        if CONFIG not in files or store.has_runs(version):
            return version
        in_format_1 = version_of(without_command(files))
        runs = [run for run in store.runs(in_format_1) if run.file.format == 1]
        replaced = {name for run in runs if run.header.whole for name in run.header.replaces}
        standing = [run for run in runs if run.id not in replaced]
        first = min(standing, key=lambda run: run.header.clock, default=None)
        return in_format_1 if first and self.has_same_command(tree, suite, first.path) else version

    def version(self, tree: Tree, suite: Suite) -> str:
        """Hash a tree by its own config."""
        if (tree, suite.name) not in self._versions:
            self._versions[tree, suite.name] = self._version(tree, suite)
        return self._versions[tree, suite.name]

    def _parents(self, commit: str) -> list[str]:
        parents = self.git.parents(commit)
        if not all(map(self.git.read, parents)) and self.deepen(commit):
            self.git.close()
        return list(filter(self.git.read, parents))

    def last_evaluated(self, tree: Tree, suite: Suite) -> Iterator[tuple[SuiteStore, str]]:
        """Yield the store and the version of the nearest commit with results of its own, on each line of history."""
        starts = self._parents(tree.commit) if tree.commit else map(self.git.commit, ("HEAD", "MERGE_HEAD"))
        commits = [commit for commit in starts if commit]
        for walked, commit in enumerate(commits):
            if walked == _LONGEST_WALK:
                return
            earlier = GitTree.of_commit(self.git, commit)
            store, version = self.store(earlier, suite.name), self.version(earlier, suite)
            if store.has_runs(version):
                yield store, version
            elif earlier.token(store.folder):
                change = self.git.last_change(commit, self.paths(suite))
                parents = self._parents(change) if change else []
                commits += [parent for parent in parents if parent not in commits]

    def _neighbours(self, tree: Tree, suite: Suite, spare: Tree | None) -> Iterator[Side]:
        for other in self.past_config(tree).values():
            if other.name != suite.name:
                yield self.side(tree, other, spare)

    def side(self, tree: Tree, suite: Suite, spare: Tree | None = None) -> Side:
        """Return a tree's version with its results or, failing those, the newest that it has not given up."""
        files, store = self.files(tree, self.as_in(tree, suite)), self.store(tree, suite.name, spare)
        version = self.version(tree, suite)
        side = Side(
            name=tree.name,
            version=version,
            results=store.snapshot(version),
            store=store,
            tree=tree,
            files=files,
            neighbours=Loaded(self._neighbours(tree, suite, spare)),
        )
        if side.results or not store.versions:
            return side
        graph = ancestry.Graph(store)
        current = graph.current(sketch_of(files), list(self.last_evaluated(tree, suite)))
        return side._replace(results=graph.combined(current), inherited_from=tuple(graph.versions(current)))


def one_suite(names: list[str]) -> int:
    """Return the position of the suite to take when --suite has not settled it."""
    if len(names) > 1 and config.DEFAULT not in names:
        raise EvalstoreError(f"There are several suites: {', '.join(names)}.", "Choose one with --suite.")
    return names.index(config.DEFAULT) if config.DEFAULT in names else 0
