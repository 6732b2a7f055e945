"""Find the evaluated versions of this line of work, committed or only tried, with a tree that has their files."""

from collections.abc import Callable
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import GitTree, Tree
from evalstore.model.recorded import Recorded
from evalstore.record.attempts import recent_trees
from evalstore.store.kept import kept_versions
from evalstore.store.suite import SuiteStore


class Evaluated(NamedTuple):
    results: Recorded
    """As they were recorded, without the thresholds and the grades that are applied on reading."""
    tree: Tree
    committed: bool


def _attempts_on(project: Project, suite: Suite, *bases: list[str]) -> list[list[GitTree]]:
    """Return, for each list of parents, what was tried on top of those and never committed, newest first."""
    commits = recent_trees(project, suite, "--branches", "--remotes")
    stores = [project.store(tree, suite.name) for tree in commits]
    attempts: list[list[GitTree]] = [[] for _ in bases]
    for kept in kept_versions(project.git, suite.name).values():
        parents = project.git.parents(kept.tree.commit) if kept.tree.commit else None
        if parents in bases and not any(store.has_runs(kept.version) for store in stores):
            attempts[bases.index(parents)].append(kept.tree)
    return attempts


def _trees_elsewhere(project: Project, suite: Suite, at_hand: SuiteStore) -> list[GitTree]:
    """Return the other trees that may have the files of results in the store, as the reflog does after a rebase."""
    trees = recent_trees(project, suite, "--all", "--reflog")
    for kept in kept_versions(project.git, suite.name).values():
        if at_hand.has_runs(kept.version):
            trees.append(kept.tree)
    return trees


def evaluated_versions(project: Project, suite: Suite, is_wanted: Callable[[Tree], bool]) -> list[Evaluated]:
    """Return the wanted ones, the last recorded first, without the working version.

    Another branch's results say nothing of this one, and are left out.
    """
    at_hand = project.store(project.work, suite.name)
    head, commits = project.git.commit("HEAD"), recent_trees(project, suite, "HEAD", "MERGE_HEAD")
    on_head = [head] if head else []
    # The last commit may have been made from an attempt, with one more edit and no eval.
    beside_last = project.git.parents(commits[0].commit) if commits else on_head
    attempts, before_last = _attempts_on(project, suite, on_head, beside_last)
    own_trees = [*attempts, *commits, *before_last]
    stores = [project.store(tree, suite.name) for tree in commits]

    found: dict[str, Evaluated] = {}
    for tree in (*own_trees, *_trees_elsewhere(project, suite, at_hand)):
        try:
            if not is_wanted(tree):
                continue
            version = project.version(tree, suite)
            results = Recorded.of(at_hand.runs(version)) or Recorded.of(project.store(tree, suite.name).runs(version))
        except EvalstoreError:
            continue  # What is damaged, or missing from a partial clone, is no source.
        if results is None or not results.has_answers or version in found:
            continue
        if tree in own_trees or at_hand.has_runs(version):
            committed = any(store.has_runs(version) for store in stores)
            found[version] = Evaluated(results=results, tree=tree, committed=committed)
    found.pop(project.version(project.work, suite), None)

    def remoteness(source: Evaluated) -> tuple[int, int]:
        """Attempts come first, then results that are in the store, then those that only a commit has."""
        if source.tree in attempts:
            return 0, attempts.index(source.tree)
        return 1 if at_hand.has_runs(source.results.version) else 2, -source.results.clock

    return sorted(found.values(), key=remoteness)
