"""Choose the baseline and the strictness: for a pushed ref, for `check`, and for the branch at hand."""

import re
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.baseline.remote import HEADS, TAGS, UPSTREAM, USUAL_DEFAULTS, Remote, cuts_above_merge_base
from evalstore.baseline.side import REMOTE_TIP
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.policy import Mode, ref_matches
from evalstore.git import short
from evalstore.git.trees import GitTree, Tree

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_NOT_A_BRANCH = re.compile(r"^HEAD$|^refs/(?!heads/)|[~^:]|@\{")


class Baseline(NamedTuple):
    """What to compare with, how strictly, and why. With no tree, the first evaluated version stands in."""

    tree: Tree | None
    mode: Mode = "strict"
    reason: str = ""


class Target(NamedTuple):
    """Where a tip is going."""

    remote: Remote
    ref: str
    previous: str | None
    """What the remote has there now."""


def last_commit(project: Project, revision: str = "HEAD") -> Baseline:
    return Baseline(project.tree(revision), reason="the last commit")


def _branch(project: Project, remote: Remote | None, name: str) -> GitTree | None:
    """Return the remote's branch, or else the clone's own. `origin/main` is the remote's as last fetched."""
    if _NOT_A_BRANCH.search(name):
        return None
    ref = HEADS + name.removeprefix(HEADS)
    if remote:
        remote = remote.unless_following_another(ref)
        theirs = name.removeprefix(f"{remote.name}/")
        their_ref = HEADS + theirs.removeprefix(HEADS)
        commit = remote.find(their_ref, as_fetched=theirs != name)
        if commit:
            return project.tree(commit, remote.label(their_ref))
    return project.tree(ref, short(ref))


def named(project: Project, name: str, *, as_fetched: bool = False) -> GitTree:
    """Return the commit that an option names, and fetch it if this clone lacks it.

    Git would take a tag before a branch of the same name, and a stale local branch before the remote's.
    """
    remote = Remote.usual(project.git, as_fetched=as_fetched)
    if _COMMIT_ID.fullmatch(name):
        if remote:
            remote.have_alone(name)
        return project.require_tree(name)
    tree = _branch(project, remote, name) or project.tree(name, name.removeprefix(TAGS))
    if tree is None and remote:
        commit = remote.find(name if name.startswith("refs/") else TAGS + name)
        tree = project.tree(commit, short(name)) if commit else None
    return tree or project.require_tree(name)


def own_or_named(project: Project, name: str, *, as_fetched: bool = False) -> GitTree:
    """Like `named`, but the clone's own branch comes first, as it does for `diff`."""
    own = None if _NOT_A_BRANCH.search(name) else project.tree(HEADS + name, name)
    return own or named(project, name, as_fetched=as_fetched)


def exactly(project: Project, revision: str, *, as_fetched: bool = False) -> Baseline:
    """CI systems give an id of zeros for the commit before a first push."""
    is_zeros = len(revision) >= 40 and not revision.strip("0")
    return Baseline(None if is_zeros else own_or_named(project, revision, as_fetched=as_fetched), reason="as given")


def remote_tip(project: Project, target: Target) -> Baseline:
    commit = target.previous and target.remote.have(target.previous)
    return Baseline(project.tree(commit, target.remote.label(target.ref)) if commit else None, reason=REMOTE_TIP)


def _fork_point(project: Project, name: str, branch: str, base: str | None) -> Baseline:
    """`branch` is the commit of the branch called `name`, and `base` the merge base with it, if there is one."""
    shown = name if base in (branch, None) else f"{name}@{str(base)[:7]}"
    return Baseline(project.tree(base or branch, shown), reason="the merge base")


def _from_default(project: Project, target: Target, tip: str, head: Tree) -> Baseline:
    remote = target.remote
    if remote.default is None:
        return remote_tip(project, target)
    name, commit = remote.label(remote.default.ref), remote.have(remote.default.commit)
    base = remote.merge_base(commit, tip)
    if base:
        return _fork_point(project, name, commit, base)
    # Unrelated history, such as a branch of web pages, is checked only if it has suites of its own.
    previous = remote_tip(project, target)
    if previous.tree or not project.config(head):
        return previous
    return _fork_point(project, name, commit, None)


def _from_nearest(project: Project, suite: Suite, target: Target, tip: str, head: Tree) -> Baseline:
    """A branch answers only for what it adds to the protected branch that it was cut from."""
    remote, nearest = target.remote, _from_default(project, target, tip, head)
    if nearest.tree is None or remote.default is None:
        return nearest
    fork = nearest.tree.commit
    for name, ref, commit in remote.branches(containing=fork):
        is_protected = ref == remote.default.ref or ref_matches(ref, suite.protected, tags=False)
        if is_protected and commit != remote.default.commit:
            base = project.git.ask("merge-base", commit, tip)
            if base and base != fork and project.git.ask("merge-base", base, fork) == fork:
                nearest, fork = _fork_point(project, name, commit, base), base
    return nearest


def _for_release(project: Project, suite: Suite, target: Target, tip: str, head: Tree) -> list[Baseline]:
    """The previous release, and the default branch too, if the release has commits that were never checked there."""
    previous = None
    for ref, commit in target.remote.releases(suite.release, target.ref, tip):
        tree = project.tree(commit, short(ref))
        if tree and project.side(tree, suite, spare=head).results:
            previous = tree
            break
        # Its cases may have been in a suite of another name.
        if previous is None and project.past_config(tree).keys() - project.config(head).keys():
            previous = tree
    baselines = [Baseline(previous, "release", "the previous release")]
    fork = _from_default(project, target._replace(previous=None), tip, head)
    if fork.tree and fork.tree.commit != head.commit:
        behind = previous and project.git.ask("merge-base", fork.tree.commit, previous.commit) == fork.tree.commit
        if not behind:
            baselines.append(fork._replace(mode="release"))
    return baselines


def for_push(project: Project, suite: Suite, target: Target, tip: str, head: Tree) -> list[Baseline]:
    """Return what one suite must pass against. `tip` is the commit that `head` is, or will follow."""
    remote = target.remote
    if ref_matches(target.ref, suite.release, tags=True):
        return _for_release(project, suite, target, tip, head)
    if ref_matches(target.ref, suite.protected, tags=False) or (remote.default and remote.default.ref == target.ref):
        previous = remote_tip(project, target)
        return [previous if previous.tree else _from_default(project, target, tip, head)]
    return [_from_nearest(project, suite, target, tip, head)._replace(mode="wip")]


def _default_branch(project: Project, remote: Remote | None) -> tuple[str, str]:
    """Return the default branch's name and commit, which are empty if there is none. A fork's may be behind."""
    git = project.git
    if remote and remote.default:
        own, upstream = remote.have(remote.default.commit), Remote(git, UPSTREAM)
        ahead = upstream.tracked(remote.default.ref)
        if ahead and ahead != own and git.ask("merge-base", ahead, own) == own:
            return upstream.label(remote.default.ref), ahead
        return remote.label(remote.default.ref), own
    branch = git.branch()
    for name in USUAL_DEFAULTS:
        commit = git.commit(HEADS + name)
        if commit and HEADS + name != branch:
            return name, commit
    return "", ""


def for_merge(project: Project, base: str | None, tip: str | None, *, as_fetched: bool = False) -> Baseline:
    """Return the baseline of `check`: the merge base of `tip` with `base`, or with the default branch."""
    git = project.git
    remote = Remote.usual(git, as_fetched=as_fetched)
    if remote and not as_fetched:
        project.deepen = remote.deepen
    if base is None:
        name, commit = _default_branch(project, remote)
    else:
        other = named(project, base, as_fetched=as_fetched)
        name, commit = other.name, other.commit
    if not commit or not tip:
        return _fork_point(project, name, commit, None) if commit else Baseline(None)
    found = remote.merge_base(commit, tip) if remote else git.ask("merge-base", commit, tip) or None
    is_trusted = found is not None and (remote is not None or as_fetched)
    if not is_trusted and cuts_above_merge_base(git, commit, tip):
        raise EvalstoreError(
            f"This shallow clone does not reach the merge base with {name}, and could not be deepened.",
            "Run `git fetch --unshallow`, or check out the full history.",
        )
    return _fork_point(project, name, commit, found)


def upcoming(project: Project, suite: Suite, base: str | None = None, against: str | None = None) -> list[Baseline]:
    """Return what pushing the current branch would meet, as last fetched.

    `base` asks for the merge base with a revision instead, and `against` for that revision itself. With no remote,
    the last commit comes first: the oldest version alone, which a first push would meet, hides what was gained since.
    """
    if against is not None:
        return [exactly(project, against, as_fetched=True)]
    git = project.git
    tip, branch = git.commit("HEAD"), git.branch()
    remote = Remote.usual(git, as_fetched=True)
    if base is None and tip and branch and remote:
        ref = remote.destination(branch)
        return for_push(project, suite, Target(remote, ref, remote.tracked(ref)), tip, project.work)
    merge, last = for_merge(project, base, tip, as_fetched=True), last_commit(project)
    is_alone = merge.tree is None and remote is None
    if is_alone and last.tree and project.side(last.tree, suite).results:
        return [last, merge]
    return [merge]
