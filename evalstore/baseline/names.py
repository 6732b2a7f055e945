"""Resolve what users call a version: a revision, a label, a hash prefix or WORK."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from evalstore.baseline.approvals import approvals_between
from evalstore.baseline.judgement import Judgement, Report, assess
from evalstore.baseline.project import Project, Side, chosen, one_suite
from evalstore.baseline.sides import Sides, policy, retire
from evalstore.config import CONFIG, STORE, Config, Suite
from evalstore.errors import EvalstoreError, suggestion
from evalstore.git.client import GitError
from evalstore.git.trees import WORK, Tree
from evalstore.model.recorded import Recorded
from evalstore.store.kept import kept_commits
from evalstore.store.suite import LABEL_FILE, SuiteStore

T = TypeVar("T")
_HASH_PREFIX = re.compile(r"[0-9a-f]{4,16}")


class UnknownName(EvalstoreError):
    """Nothing in this suite goes by that name."""


class Names:
    """Looks first in the tree at hand, and only then through history, which has pruned versions too."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._trees: dict[str, dict[str, Tree]] = {}
        self._stores: dict[str, SuiteStore] = {}

    @cached_property
    def _home(self) -> Tree | None:
        return self.project.work if self.project.git.has_worktree else self.project.tree("HEAD")

    def _store(self, suite: str) -> SuiteStore | None:
        if self._home and suite not in self._stores:
            self._stores[suite] = self.project.store(self._home, suite)
        return self._stores.get(suite)

    def trees(self, name: str) -> dict[str, Tree]:
        """Return the trees that a name means to Git, by a description: a tag and a branch may share a name."""
        if name == WORK:
            return {WORK: self.project.work}
        if name not in self._trees:
            refs = {f"refs/{kind}/{name}": self._tree(f"refs/{kind}/{name}", name) for kind in ("tags", "heads")}
            found = {ref: tree for ref, tree in refs.items() if tree}
            if not found and (tree := self._tree(name, "")):
                found = {f"commit {tree.commit[:12]}": tree}
            self._trees[name] = found
        return self._trees[name]

    def _tree(self, revision: str, name: str) -> Tree | None:
        try:
            return self.project.tree(revision, name)
        except GitError:
            return None

    def suites(self, names: list[str], only: str | None) -> list[Suite]:
        """Return the suites of the named trees, the last one's config winning; else those of the tree at hand."""
        suites: Config = {}
        for name in names:
            for tree in self.trees(name).values():
                suites |= self.project.config(tree) if name == names[-1] else self.project.past_config(tree)
        if self._home and not (suites and all(map(self.trees, names))):
            suites = self.project.config(self._home) | suites
        if not suites:
            raise EvalstoreError(f"There is no {CONFIG} in {' or '.join(names)}.", "Run `evalstore init`.")
        return [suites[each] for each in chosen(suites, only)]

    def _touched(self, suite: str, version: str = "") -> Iterator[tuple[str, str]]:
        """Yield (revision, file) for each file added or deleted on any ref, newest first, in a suite or one version.

        The revision has the file: it is the commit that added it, or the last one before it went.
        """
        # Most commands never look through history, and start-up is most of their cost.
        from evalstore.git import edits

        git = self.project.git
        # A snapshot of uncommitted files comes last: if a real commit has them too, that is the one meant.
        real = ("--exclude=refs/evalstore/*", "--all")
        listing = git.ask("rev-list", "--parents", *real).splitlines()
        listing += git.ask("rev-list", "--parents", *kept_commits(git, suite), "--not", *real).splitlines()
        parents = {ids[0]: ids[1:] for ids in map(str.split, listing)}
        folders = edits.folder_edits(git, parents, f"{STORE}/{suite}", version)
        for commit, files in edits.file_edits(git, folders).items():
            for file in files:
                if file.mode == edits.DELETED:
                    yield f"{commit}^", file.path
                elif file.old_mode == edits.DELETED:
                    yield commit, file.path

    def _stored(self, name: str, suite: str, *, history: bool) -> dict[str, str]:
        """Return the versions that a name means to the store, by a description."""
        store = self._store(suite)
        if store is None:
            return {}
        labels, prefix = list(store.labels), _HASH_PREFIX.fullmatch(name.lower())
        versions = list(store.versions) if prefix else []
        if history:
            for _, file in self._touched(suite):
                *_, folder, base = file.split("/")
                if match := folder == "labels" and LABEL_FILE.fullmatch(base):
                    labels.append((unquote(match[1]), match[2]))
                elif prefix:
                    versions.append(folder)
        found = {f"the label of version {version}": version for label, version in labels if label == name}
        return found | {f"version {v}": v for v in versions if prefix and v.startswith(prefix[0])}

    def _trees_with(self, version: str, suite: Suite) -> list[Tree]:
        touched = self._touched(suite.name, version)
        return [tree for tree in map(self.project.tree, dict.fromkeys(revision for revision, _ in touched)) if tree]

    def _holder(self, version: str, suite: Suite, trees: Callable[[], list[Tree]]) -> SuiteStore | None:
        """Return the store at hand if it has the version's results; else the newest one in history that does."""
        store = self._store(suite.name)
        if store and store.snapshot(version):
            return store
        stores = (self.project.store(tree, suite.name) for tree in trees())
        return next((each for each in stores if each.snapshot(version)), None)

    def restoring(self, version: str, suite: Suite) -> str:
        """Return the command that brings back a version's results from history, as after a prune; or nothing."""
        holder = self._holder(version, suite, lambda: self._trees_with(version, suite))
        if holder is None or not holder.tree.commit:
            return ""
        return f"git restore --source={holder.tree.commit[:12]} --staged --worktree {holder.folder}/{version}"

    def of_version(self, name: str, version: str, suite: Suite) -> Side:
        """Find a version's results, and if possible a tree that has its files."""
        trees = self._trees_with(version, suite)
        holder = self._holder(version, suite, lambda: trees)
        if holder is None:
            remedy = "Run `git fetch`, with --unshallow in a shallow clone."
            raise UnknownName(f"The results of {name} (version {version}) are not in this clone.", remedy)
        side = Side(name, version, holder.snapshot(version), holder)
        for tree in filter(None, [*trees, self._home]):
            if self.project.version(tree, suite) == version:
                return side._replace(tree=tree, files=self.project.files(tree, self.project.as_in(tree, suite)))
        return side

    def side(self, name: str, suite: Suite, borrow_unless: str = "") -> Side:
        """Resolve a name. A tree without results for its version borrows any that were recorded for it later."""
        project = self.project
        trees = self.trees(name)
        sides = {meaning: project.side(tree, suite, spare=self._home) for meaning, tree in trees.items()}
        meanings = {f"{meaning} (version {side.version})": side.version for meaning, side in sides.items()}
        if name != WORK:
            meanings |= self._stored(name, suite.name, history=False)
            meanings = meanings or self._stored(name, suite.name, history=True)
        if len(set(meanings.values())) > 1:
            raise EvalstoreError(
                f"{name!r} is ambiguous. It could mean:" + "".join(f"\n  {meaning}" for meaning in meanings),
                "Use the full name of the ref, or the version's hash.",
            )
        store = self._store(suite.name)
        if not meanings:
            known = [label for label, _ in store.labels] if store else []
            known += project.git.ask("for-each-ref", "--format=%(refname:short)").split()
            raise UnknownName(
                f"{name!r} is not a revision, a label, a version's hash or a result file.",
                f"{suggestion(name, [*known, WORK])}`evalstore log` lists the evaluated versions.",
            )
        if not sides:
            return self.of_version(name, next(iter(meanings.values())), suite)
        side = next(iter(sides.values()))
        if name == WORK:
            project.require_files(project.work, suite)
        if not side.evaluated and not (side.results and side.version == borrow_unless) and name != WORK:
            # History has those that were recorded later with --at, and pruned since. It is not where HEAD's would be.
            holder = self._holder(
                side.version,
                suite,
                lambda: [] if name == "HEAD" and side.results else self._trees_with(side.version, suite),
            )
            if holder:
                return side._replace(results=holder.snapshot(side.version), store=holder, inherited_from=())
        return side

    def sides(self, name: str, only: str | None = None) -> list[tuple[Suite, Side]]:
        """Resolve a name in every suite that knows it."""
        return _where_known(self.suites([name], only), lambda suite: (suite, self.side(name, suite)))

    def own_results(self, name: str, only: str | None = None) -> tuple[Suite, Recorded]:
        """Return one suite's results for a version that has some of its own."""
        sides = self.sides(name, only)
        suite, side = sides[one_suite([suite.name for suite, _ in sides])]
        if not (side.evaluated and isinstance(side.results, Recorded)):
            earlier = " or ".join(each[:8] for each in side.inherited_from)
            raise EvalstoreError(
                f"{name} (version {side.version[:8]}) has no results of its own.",
                f"Evaluate it, or name a version that it stands on: {earlier}." if earlier else "Evaluate it first.",
            )
        return suite, side.results

    def _compare(self, old_name: str, new_name: str, suite: Suite) -> Judgement:
        project = self.project
        new = self.side(new_name, suite)
        unborn = old_name == "HEAD" and not self.trees("HEAD")
        old = None if unborn else self.side(old_name, suite, borrow_unless=new.version)
        base = old.tree if old else None
        sides = Sides(suite=suite, old=old, new=new, needs_baseline=True)
        if new.tree and suite.name in project.past_config(new.tree) | project.past_config(base):
            own = project.config(new.tree).get(suite.name)
            suite, weaker = policy(project, suite.name, base, new.tree)
            sides = sides._replace(suite=suite, weakenings=weaker, retired=own is None, own=own)
        if new.tree and base:
            sides = sides._replace(approvals=approvals_between(project, suite, base, new.tree))
        return assess(retire(project, sides, base, new.tree) if sides.retired and new.tree else sides)

    def compare(self, old: str, new: str, only: str | None = None) -> Report:
        """Compare two versions in every suite that knows both names."""
        return Report(_where_known(self.suites([old, new], only), lambda suite: self._compare(old, new, suite)))


def _where_known(suites: list[Suite], resolve: Callable[[Suite], T]) -> list[T]:
    """A label or a hash belongs to one suite, so the others are passed over."""
    found, unknown = [], []
    for suite in suites:
        try:
            found.append(resolve(suite))
        except UnknownName as error:
            unknown.append(error)
    if not found:
        raise unknown[0]
    return found


def is_file(name: str) -> bool:
    """Go by the disk, but take a folder only when it is written as a path: branches share names with folders."""
    path = Path(name)
    return name == "-" or (
        path.exists()
        and name not in ("HEAD", WORK)
        and (not path.is_dir() or name.endswith("/") or name.startswith((".", "/")))
    )
