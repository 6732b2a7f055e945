"""Drop old versions from the tree. History still has them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from evalstore.baseline.baseline import for_merge
from evalstore.baseline.project import Project
from evalstore.baseline.remote import is_shallow, short
from evalstore.config import STORE, Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.policy import ref_matches
from evalstore.git.client import Git
from evalstore.git.trees import GitTree, Tree
from evalstore.maintenance import retention
from evalstore.store import write
from evalstore.store.stored import RUN_FILE
from evalstore.store.suite import SuiteStore


class Plan(NamedTuple):
    suite: Suite
    kept: dict[str, str]
    """Why each version stays."""
    removed: dict[str, list[str]]
    """The files of each version that goes. Both are in the order in which it is safe to delete them."""


class Branch(NamedTuple):
    name: str
    tip: Tree
    bases: list[GitTree]


def _age(store: SuiteStore, version: str) -> tuple[int, int]:
    """Results recorded later for an old commit are not news."""
    headers = [run.header for run in store.runs(version)]
    news = (header.clock for header in headers if header.kind == "scheduled" and not header.backfill)
    return max(news, default=0), max((header.clock for header in headers), default=0)


def _deletion_order(store: SuiteStore, version: str) -> list[str]:
    """Runs go before their parts, and a run before the later one that replaced it, lest it stand again."""
    clocks = {f"{run.id}.msgpack": run.header.clock for run in store.runs(version)}
    folder = f"{store.folder}/{version}"
    inside = (path[len(folder) + 1 :] for path in store.tree.files([folder]))
    names = sorted(inside, key=lambda name: (not RUN_FILE.fullmatch(name), clocks.get(name, 0)))
    return [f"{folder}/{name}" for name in names]


class Pruner:
    """Plans from HEAD, not from the disk, so that a second try finishes what an interrupted one began."""

    def __init__(self, project: Project) -> None:
        git = project.git
        if is_shallow(git):
            remedy = "Run `git fetch --unshallow` first."
            raise EvalstoreError("A shallow clone cannot tell which versions the open branches need.", remedy)
        fetched = git.ask("config", "--get-regexp", r"^remote\..*\.fetch$")
        if fetched and "refs/heads/*" not in fetched and "refs/*" not in fetched:
            remedy = "Run `git remote set-branches origin '*' && git fetch` first."
            raise EvalstoreError("A single-branch clone cannot tell which versions the open branches need.", remedy)
        if any(map(git.commit, ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"))):
            raise EvalstoreError("A merge, cherry-pick or revert is under way.", "Finish it, and then prune.")
        head = project.tree("HEAD")
        if head is None:
            raise EvalstoreError("Nothing is committed yet, so there is nothing to prune.", "Commit first.")
        self.project, self.head, self.index = project, head, GitTree.of_index(git)

    @cached_property
    def _branches(self) -> list[Branch]:
        """Those with commits that HEAD lacks, and whatever another working directory has checked out."""
        git, head = self.project.git, self.head.commit
        listing = ("for-each-ref", f"--no-merged={head}", "--format=%(objectname) %(refname) %(symref)")
        refs = [line.split() for line in git.text(*listing, "refs/heads", "refs/remotes", "refs/stash").splitlines()]
        names = {commit: f"the branch {short(ref)}" for commit, ref, *alias in reversed(refs) if not alias}
        for line in git.text("worktree", "list", "--porcelain").splitlines():
            if line.startswith("HEAD ") and line[5:] != head and line[5:].strip("0"):
                names.setdefault(line[5:], f"the worktree at {line[5:12]}")
        branches = []
        for commit, name in reversed(names.items()):
            bases = [GitTree.of_commit(git, base) for base in git.ask("merge-base", "--all", head, commit).split()]
            if bases:
                branches.append(Branch(name=name, tip=GitTree.of_commit(git, commit), bases=bases))
        return branches

    @cached_property
    def _landed(self) -> Tree | None:
        return for_merge(self.project, None, self.head.commit).tree

    @cached_property
    def _uncommitted(self) -> set[str]:
        """The files of the store with content that HEAD lacks. A missing file has none."""
        committed = self.head.files([STORE])
        trees = (self.project.work, self.index)
        return {path for tree in trees for path, entry in tree.files([STORE]).items() if committed.get(path) != entry}

    def _dirty(self, store: SuiteStore) -> Iterator[str]:
        changed = {"/".join(path.split("/")[:3]) for path in self._uncommitted}
        for version in store.versions:
            folder = f"{store.folder}/{version}"
            # Git does not list what it ignores, so the folder itself is looked at too.
            if folder in changed or set(self.project.work.names(folder)).difference(
                self.head.names(folder), [".DS_Store"]
            ):
                yield version

    def _for_branch(self, suite: Suite, branch: Branch) -> Iterator[str]:
        project, folder = self.project, f"{STORE}/{suite.name}"
        theirs = project.store(branch.tip, suite.name)
        for base in branch.bases:
            yield from retention.needed_by(project, suite, base)
            # Runs share identical parts, so Git may take a deleted folder for a renamed one. That conflicts
            # with a branch that adds a file to the folder, or deletes one.
            for version in {*theirs.versions, *project.store(base, suite.name).versions}:
                if base.token(f"{folder}/{version}") != branch.tip.token(f"{folder}/{version}"):
                    yield version
        yield from retention.needed_by(project, suite, branch.tip)
        if any(base.token(folder) != branch.tip.token(folder) for base in branch.bases):
            yield from retention.needed_by_merge(retention.Joined(project, suite.name, [self.head, branch.tip]))

    def _lacks_baseline(self, suite: Suite) -> bool:
        """Whether a first push or a first release is still to come."""
        project = self.project
        if not (self._landed and project.side(self._landed, suite).results):
            return True
        refs = project.git.text("for-each-ref", "--sort=-creatordate", "--format=%(refname)").splitlines()
        releases = (project.tree(ref) for ref in refs if ref_matches(ref, suite.release, tags=True))
        return bool(suite.release) and not any(tree and project.side(tree, suite).results for tree in releases)

    def _reasons(self, suite: Suite, store: SuiteStore, everything: SuiteStore) -> Iterator[tuple[str, Iterable[str]]]:
        project = self.project
        yield "not committed as they are on disk", self._dirty(store)
        if landed := self._landed:
            folders = {version: f"{store.folder}/{version}" for version in store.versions}
            fresh = [version for version, folder in folders.items() if landed.token(folder) != self.head.token(folder)]
            yield f"not yet in {landed.name.partition('@')[0]}, so a squash could lose them", fresh
        needed = retention.needed_by_merge(everything)
        for tree in (self.head, self.index, project.work):
            needed |= retention.needed_by(project, suite, tree)
        # The next run's clock follows the latest one's.
        needed.update(sorted(store.versions, key=lambda version: _age(store, version)[1])[-1:])
        yield "the recent record, by which the gate tells a break from noise", needed
        for branch in self._branches:
            yield f"needed to merge {branch.name}", self._for_branch(suite, branch)

    def plan(self, suite: Suite, keep: int) -> Plan:
        store = self.project.store(self.head, suite.name)
        everything = retention.Joined(self.project, suite.name, [self.head, self.index, self.project.work])
        versions = sorted(store.versions, key=lambda version: (_age(store, version), version))
        kept = dict.fromkeys(versions[-keep:], "the newest")
        for reason, found in self._reasons(suite, store, everything):
            kept |= dict.fromkeys(set(found).intersection(versions).difference(kept), reason)
        side = self.project.side(self.head, suite)
        start = (side.inherited_from or (side.version,)) if self._lacks_baseline(suite) else ()
        for version in retention.first_evaluated(store, start):
            kept.setdefault(version, "the baseline of a first push or a first release")
        staying = kept.keys() | set(everything.versions).difference(versions)
        while more := retention.links(everything, staying) or retention.shortcuts(everything, start, staying):
            staying |= more
            kept |= dict.fromkeys(more, "links that keep the others in order")
        removed = {version: _deletion_order(store, version) for version in versions if version not in kept}
        return Plan(suite=suite, kept=kept, removed=removed)


def remove(git: Git, plans: Sequence[Plan]) -> None:
    """Delete and stage. The store verifies after every single deletion."""
    folders = [paths for plan in plans for paths in plan.removed.values()]
    try:
        for paths in folders:
            for path in paths:
                (git.root / path).unlink(missing_ok=True)
            with suppress(OSError):
                (git.root / paths[0]).parent.rmdir()
    except OSError as error:
        raise EvalstoreError(
            f"Could not delete {error.filename}: {error.strerror}.",
            "The store is still sound. Correct the permissions, and prune again to finish.",
        ) from None
    write.stage(git, [path for paths in folders for path in paths])
