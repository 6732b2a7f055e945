"""Drop old versions from the tree. History still has them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import inf
from typing import NamedTuple

from evalstore.baseline.choice import for_merge
from evalstore.baseline.project import Project
from evalstore.baseline.remote import is_shallow
from evalstore.config import STORE, Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.policy import ref_matches
from evalstore.git import short
from evalstore.git.client import Git
from evalstore.git.trees import GitTree, Tree
from evalstore.maintenance import retention
from evalstore.store import write
from evalstore.store.suite import SuiteStore


class PrunePlan(NamedTuple):
    suite: Suite
    kept: dict[str, str]
    """Why each version stays."""
    removed: dict[str, list[str]]
    """The files of each version that goes. Both are in the order in which it is safe to delete them."""


class OpenBranch(NamedTuple):
    """Commits that may yet be merged."""

    name: str
    tip: Tree
    bases: list[GitTree]
    """Its merge bases with HEAD."""


class _Age(NamedTuple):
    """Clocks by which versions are ordered."""

    evaluated: int
    """Of the version's last evaluation. Results recorded later for an old commit do not count."""
    last_run: int


def _age(store: SuiteStore, version: str) -> _Age:
    evaluated = 0
    last_run = 0
    for run in store.runs(version):
        last_run = max(last_run, run.header.clock)
        if run.header.kind == "scheduled" and not run.header.backfill:
            evaluated = max(evaluated, run.header.clock)
    return _Age(evaluated, last_run)


def _deletion_order(store: SuiteStore, version: str) -> list[str]:
    """Run files go before their others, and a run before the later one that replaced it, lest it stand again."""
    clocks = {}
    for name in store.run_files(version):
        runs = store.runs_in(version, name)
        clocks[runs[0].path] = max(run.header.clock for run in runs)
    paths = store.tree.files([f"{store.folder}/{version}"])
    return sorted(paths, key=lambda path: clocks.get(path, inf))


def _require_every_branch(git: Git) -> None:
    """Raise unless this clone has all that it takes to tell what the open branches need."""
    if is_shallow(git):
        remedy = "Run `git fetch --unshallow` first."
        raise EvalstoreError("A shallow clone cannot tell which versions the open branches need.", remedy)
    fetched = git.ask("config", "--get-regexp", r"^remote\..*\.fetch$")
    if fetched and "refs/heads/*" not in fetched and "refs/*" not in fetched:
        remedy = "Run `git remote set-branches origin '*' && git fetch` first."
        raise EvalstoreError("A single-branch clone cannot tell which versions the open branches need.", remedy)


def _open_tips(git: Git, head: str) -> dict[str, str]:
    """Name the commits that HEAD lacks and a branch or a stash has, and those that another worktree has checked out."""
    names = {}
    options = (f"--no-merged={head}", "--format=%(objectname) %(refname) %(symref)")
    refs = git.text("for-each-ref", *options, "refs/heads", "refs/remotes", "refs/stash").splitlines()
    # In reverse, so that a local branch has the last word on a commit's name.
    for line in reversed(refs):
        commit, ref, *alias_of = line.split()
        if not alias_of:
            names[commit] = f"the branch {short(ref)}"
    for line in git.text("worktree", "list", "--porcelain").splitlines():
        key, _, commit = line.partition(" ")
        is_unborn = not commit.strip("0")
        if key == "HEAD" and commit != head and not is_unborn:
            names.setdefault(commit, f"the worktree at {commit[:7]}")
    return dict(reversed(names.items()))


class Pruner:
    """Plans from HEAD, not from the disk, so that a second try finishes what an interrupted one began."""

    def __init__(self, project: Project) -> None:
        git = project.git
        _require_every_branch(git)
        if any(map(git.commit, ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"))):
            raise EvalstoreError("A merge, cherry-pick or revert is under way.", "Finish it, and then prune.")
        head = project.tree("HEAD")
        if head is None:
            raise EvalstoreError("Nothing is committed yet, so there is nothing to prune.", "Commit first.")
        self.project = project
        self.head = head
        self.index = GitTree.of_index(git)

    @cached_property
    def _branches(self) -> list[OpenBranch]:
        git = self.project.git
        branches = []
        for commit, name in _open_tips(git, self.head.commit).items():
            base_ids = git.ask("merge-base", "--all", self.head.commit, commit).split()
            if base_ids:
                bases = [GitTree.of_commit(git, base) for base in base_ids]
                branches.append(OpenBranch(name=name, tip=GitTree.of_commit(git, commit), bases=bases))
        return branches

    @cached_property
    def _landed(self) -> Tree | None:
        """The baseline that HEAD has on the default branch."""
        return for_merge(self.project, None, self.head.commit).tree

    @cached_property
    def _uncommitted_folders(self) -> set[str]:
        """The versions' folders with content that HEAD lacks. A missing file has none."""
        committed = self.head.files([STORE])
        folders = set()
        for tree in (self.project.work, self.index):
            for path, entry in tree.files([STORE]).items():
                if committed.get(path) != entry:
                    folders.add("/".join(path.split("/")[:3]))
        return folders

    def _uncommitted(self, store: SuiteStore) -> Iterator[str]:
        for version in store.versions:
            folder = f"{store.folder}/{version}"
            # Git does not list what it ignores, so the folder itself is looked at too.
            only_on_disk = set(self.project.work.names(folder)).difference(self.head.names(folder), [".DS_Store"])
            if only_on_disk or folder in self._uncommitted_folders:
                yield version

    def _not_landed(self, store: SuiteStore, landed: Tree) -> Iterator[str]:
        for version in store.versions:
            folder = f"{store.folder}/{version}"
            if landed.token(folder) != self.head.token(folder):
                yield version

    def _for_branch(self, suite: Suite, branch: OpenBranch) -> Iterator[str]:
        project = self.project
        folder = f"{STORE}/{suite.name}"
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
        if not suite.release:
            return False
        for ref in project.git.text("for-each-ref", "--sort=-creatordate", "--format=%(refname)").splitlines():
            if ref_matches(ref, suite.release, tags=True):
                release = project.tree(ref)
                if release and project.side(release, suite).results:
                    return False
        return True

    def _recent_record(self, suite: Suite, store: SuiteStore, everything: SuiteStore) -> set[str]:
        """Return the versions that a verdict on HEAD, the index or the working directory reads."""
        needed = retention.needed_by_merge(everything)
        for tree in (self.head, self.index, self.project.work):
            needed |= retention.needed_by(self.project, suite, tree)
        # The next run's clock follows the latest one's.
        by_last_run = sorted(store.versions, key=lambda version: _age(store, version).last_run)
        needed.update(by_last_run[-1:])
        return needed

    def _reasons(self, suite: Suite, store: SuiteStore, everything: SuiteStore) -> Iterator[tuple[str, Iterable[str]]]:
        """Yield each reason to keep versions, with those versions."""
        yield "not committed as they are on disk", self._uncommitted(store)
        if self._landed:
            branch_name = self._landed.name.partition("@")[0]
            yield f"not yet in {branch_name}, so a squash could lose them", self._not_landed(store, self._landed)
        recent = self._recent_record(suite, store, everything)
        yield "the recent record, by which the gate tells a break from noise", recent
        for branch in self._branches:
            yield f"needed to merge {branch.name}", self._for_branch(suite, branch)

    def _awaiting_baseline(self, suite: Suite) -> Sequence[str]:
        """Return the versions of HEAD's results if a first push or release is still to come, and else none."""
        side = self.project.side(self.head, suite)
        if not self._lacks_baseline(suite):
            return ()
        return side.inherited_from or (side.version,)

    def plan(self, suite: Suite, keep: int) -> PrunePlan:
        store = self.project.store(self.head, suite.name)
        everything = retention.Joined(self.project, suite.name, [self.head, self.index, self.project.work])
        versions = sorted(store.versions, key=lambda version: (_age(store, version), version))
        kept = dict.fromkeys(versions[-keep:], "the newest")
        for reason, needed in self._reasons(suite, store, everything):
            for version in sorted(set(needed).intersection(versions)):
                kept.setdefault(version, reason)
        start = self._awaiting_baseline(suite)
        for version in retention.first_evaluated(store, start):
            kept.setdefault(version, "the baseline of a first push or a first release")
        not_in_head = set(everything.versions).difference(versions)
        for version in retention.keeping_order(everything, start, kept.keys() | not_in_head):
            kept[version] = "links that keep the others in order"
        removed = {version: _deletion_order(store, version) for version in versions if version not in kept}
        return PrunePlan(suite=suite, kept=kept, removed=removed)


def remove(git: Git, plans: Sequence[PrunePlan]) -> None:
    """Delete and stage. The store verifies after every single deletion."""
    deleted = []
    try:
        for plan in plans:
            for paths in plan.removed.values():
                _delete_folder(git, paths)
                deleted += paths
    except OSError as error:
        raise EvalstoreError(
            f"Could not delete {error.filename}: {error.strerror}.",
            "The store is still sound. Correct the permissions, and prune again to finish.",
        ) from None
    write.stage(git, deleted)


def _delete_folder(git: Git, paths: Sequence[str]) -> None:
    for path in paths:
        (git.root / path).unlink(missing_ok=True)
    with suppress(OSError):
        (git.root / paths[0]).parent.rmdir()
