"""Resolve what users call a version: a revision, a label, a hash prefix or WORK."""

import re
from collections.abc import Callable, Iterable, Iterator

from evalstore.baseline.assessment import Assessment, Report, assess
from evalstore.baseline.moved_cases import Moves
from evalstore.baseline.project import Project, one_suite
from evalstore.baseline.resolving import between_trees
from evalstore.baseline.side import Side, Sides
from evalstore.config import CONFIG, Config, Suite, chosen
from evalstore.errors import EvalstoreError, suggestion
from evalstore.git import WORK
from evalstore.git.client import GitError
from evalstore.git.edits import graph_of_all_refs
from evalstore.git.trees import GitTree, Tree
from evalstore.model.recorded import Recorded
from evalstore.store.kept import kept_commits
from evalstore.store.past import StoreLog, store_with_results
from evalstore.store.suite import SuiteStore

_HASH_PREFIX = re.compile(r"[0-9a-f]{4,16}")


class UnknownName(EvalstoreError):
    """Nothing in this suite goes by that name."""


class Names:
    """Looks first in the tree at hand, and only then through history, which has pruned versions too."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._trees: dict[str, dict[str, Tree]] = {}
        self._stores: dict[str, SuiteStore] = {}

    def _store(self, suite: str) -> SuiteStore | None:
        if self.project.at_hand and suite not in self._stores:
            self._stores[suite] = self.project.store(self.project.at_hand, suite)
        return self._stores.get(suite)

    def trees(self, name: str) -> dict[str, Tree]:
        """Return the trees that a name means to Git, by a description: a tag and a branch may share a name."""
        if name == WORK:
            return {WORK: self.project.work}
        if name not in self._trees:
            refs = {f"refs/{kind}/{name}": self._tree(f"refs/{kind}/{name}", name) for kind in ("tags", "heads")}
            found = {ref: tree for ref, tree in refs.items() if tree}
            tree = None if found else self._tree(name, "")
            if tree:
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
        if self.project.at_hand and not (suites and all(map(self.trees, names))):
            suites = self.project.config(self.project.at_hand) | suites
        if not suites:
            raise EvalstoreError(f"There is no {CONFIG} in {' or '.join(names)}.", "Run `evalstore init`.")
        return [suites[each] for each in chosen(suites, only)]

    def _log(self, suite: str, version: str = "") -> StoreLog:
        git = self.project.git
        return StoreLog(git, graph_of_all_refs(git, kept_commits(git, suite)), suite, version)

    def _stored(self, name: str, suite: str, *, history: bool) -> dict[str, str]:
        """Return the versions that a name means to the store, by a description."""
        store = self._store(suite)
        if store is None:
            return {}
        labels, prefix = list(store.labels), _HASH_PREFIX.fullmatch(name.lower())
        versions = list(store.versions) if prefix else []
        if history:
            log = self._log(suite)
            labels += log.labels()
            versions += log.versions()
        found = {f"the label of version {version}": version for label, version in labels if label == name}
        if prefix:
            found |= {f"version {version}": version for version in versions if version.startswith(prefix[0])}
        return found

    def _trees_with(self, version: str, suite: Suite) -> Iterator[Tree]:
        """Yield the commits on any ref that have a version's results, newest first."""
        for commit in self._log(suite.name, version).commits_with(version):
            yield GitTree.of_commit(self.project.git, commit)

    def _holder(self, version: str, suite: Suite, trees: Iterable[Tree]) -> SuiteStore | None:
        past = (self.project.store(tree, suite.name) for tree in trees)
        return store_with_results(version, self._store(suite.name), past)

    def in_history(self, version: str, suite: Suite) -> SuiteStore | None:
        """Return the store of a commit that has a version's results, if the tree at hand lacks them."""
        holder = self._holder(version, suite, self._trees_with(version, suite))
        return holder if holder and holder.tree.commit else None

    def restoring(self, version: str, suite: Suite) -> str:
        """Return the command that brings back a version's results from history, as after a prune; or nothing."""
        holder = self.in_history(version, suite)
        if holder is None:
            return ""
        return f"git restore --source={holder.tree.commit[:12]} --staged --worktree {holder.folder}/{version}"

    def of_version(self, name: str, version: str, suite: Suite) -> Side:
        """Find a version's results, and if possible a tree that has its files."""
        trees = list(self._trees_with(version, suite))
        holder = self._holder(version, suite, trees)
        if holder is None:
            remedy = "Run `git fetch`, with --unshallow in a shallow clone."
            raise UnknownName(f"The results of {name} (version {version}) are not in this clone.", remedy)
        side = Side(name, version, holder.snapshot(version), holder)
        for tree in filter(None, [*trees, self.project.at_hand]):
            if self.project.version(tree, suite) == version:
                return side._replace(tree=tree, files=self.project.files(tree, self.project.as_in(tree, suite)))
        return side

    def _require_one_meaning(self, name: str, suite: Suite, meanings: dict[str, str]) -> None:
        """`meanings` has the version that each description of the name leads to."""
        if len(set(meanings.values())) > 1:
            raise EvalstoreError(
                f"{name!r} is ambiguous. It could mean:" + "".join(f"\n  {meaning}" for meaning in meanings),
                "Use the full name of the ref, or the version's hash.",
            )
        if not meanings:
            store = self._store(suite.name)
            labels = [label for label, _ in store.labels] if store else []
            refs = self.project.git.ask("for-each-ref", "--format=%(refname:short)").split()
            raise UnknownName(
                f"{name!r} is not a revision, a label, a version's hash or a result file.",
                f"{suggestion(name, [*labels, *refs, WORK])}`evalstore log` lists the evaluated versions.",
            )

    def _with_later_results(self, name: str, side: Side, suite: Suite) -> Side:
        # History has those that were recorded later with --at, and pruned since. It is not where HEAD's would be.
        past = [] if name == "HEAD" and side.results else self._trees_with(side.version, suite)
        holder = self._holder(side.version, suite, past)
        if holder is None:
            return side
        return side._replace(results=holder.snapshot(side.version), store=holder, inherited_from=())

    def side(self, name: str, suite: Suite, borrow_unless: str = "") -> Side:
        """Resolve a name. A tree without results for its version borrows any that were recorded for it later."""
        project = self.project
        if name == WORK:
            project.require_files(project.work, suite)
            return project.side(project.work, suite, spare=project.at_hand)
        trees = self.trees(name)
        sides = {meaning: project.side(tree, suite, spare=project.at_hand) for meaning, tree in trees.items()}
        meanings = {f"{meaning} (version {side.version})": side.version for meaning, side in sides.items()}
        meanings |= self._stored(name, suite.name, history=False)
        meanings = meanings or self._stored(name, suite.name, history=True)
        self._require_one_meaning(name, suite, meanings)
        if not sides:
            return self.of_version(name, next(iter(meanings.values())), suite)
        side = next(iter(sides.values()))
        if side.evaluated or (side.results and side.version == borrow_unless):
            return side
        return self._with_later_results(name, side, suite)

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
                f"Evaluate it, or name a version whose results count for it: {earlier}."
                if earlier
                else "Evaluate it first.",
            )
        return suite, side.results

    def _compare(self, old_name: str, new_name: str, suite: Suite) -> Assessment:
        project = self.project
        new = self.side(new_name, suite)
        unborn = old_name == "HEAD" and not self.trees("HEAD")
        old = None if unborn else self.side(old_name, suite, borrow_unless=new.version)
        base = old.tree if old else None
        sides = Sides(suite=suite, old=old, new=new)
        if new.tree and suite.name in project.past_config(new.tree) | project.past_config(base):
            if base:
                old = Moves(project, base, new.tree).baseline_of(suite.name, old, new)
            sides = between_trees(
                project, suite.name, base, new.tree, old, new, approvals_in=new.tree if base else None
            )
        return assess(sides._replace(needs_baseline=not sides.retired))

    def compare(self, old: str, new: str, only: str | None = None) -> Report:
        """Compare two versions in every suite that knows both names."""
        return Report(_where_known(self.suites([old, new], only), lambda suite: self._compare(old, new, suite)))


def _where_known[T](suites: list[Suite], resolve: Callable[[Suite], T]) -> list[T]:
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
