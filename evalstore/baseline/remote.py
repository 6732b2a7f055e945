"""What a remote has: its default branch, its releases, and commits that this clone lacks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.gate.policy import ref_matches
from evalstore.git import short
from evalstore.git.client import Git, GitError

HEADS = "refs/heads/"
TAGS = "refs/tags/"
UPSTREAM = "upstream"
"""In a fork, the usual name of the remote that it came from."""
USUAL_DEFAULTS = ("main", "master")
_NEAREST = 100
"""So many releases fit on any command line."""


def _version_order(ref: str) -> list[tuple[int, str]]:
    """Return what sorts `v9` before `v10`."""
    order = []
    for part in re.findall(r"[0-9]+|[^0-9]+", ref):
        order.append((int(part), "") if part.isdigit() else (-1, part))
    return order


class Branch(NamedTuple):
    ref: str
    commit: str


class Remote:
    """`location` is what Git is given to reach it. Tracking refs under `name` answer first, with no network."""

    def __init__(self, git: Git, name: str, location: str = "", *, as_fetched: bool = False) -> None:
        """`as_fetched` is for advice rather than verdicts: it asks the remote last, and does without an answer."""
        self._as_fetched = as_fetched
        self.incoming: dict[str, str] = {}
        """The commits of the refs that are being pushed together."""
        self._git, self.name, self._location = git, name, location or name

    @staticmethod
    def usual(git: Git, *, as_fetched: bool = False) -> Remote | None:
        """Return the remote that the current branch goes to; else origin, or the first."""
        names = git.text("remote").split()
        if len(names) > 1:
            own = git.ask("for-each-ref", "--format=%(push:remotename)", git.branch() or "refs/none")
            names.sort(key=lambda name: (name != own, name != "origin"))
        return Remote(git, names[0], as_fetched=as_fetched) if names else None

    def unless_following_another(self, branch: str) -> Remote:
        """Return the remote that a local branch pulls from, which in a fork is not the one that is pushed to."""
        name = self._git.ask("config", f"branch.{short(branch)}.remote")
        return self if name in ("", ".", self.name) else Remote(self._git, name, as_fetched=self._as_fetched)

    def _ask(self, *arguments: str) -> list[list[str]]:
        try:
            return [line.split("\t") for line in self._git.text("ls-remote", *arguments).splitlines()]
        except GitError as error:
            remedy = "Check the connection. For `check`, --base names a baseline that this clone has."
            raise EvalstoreError(error.cause, remedy) from None

    def label(self, ref: str) -> str:
        """Name a ref for people. A URL is left out, since it may hold a password."""
        named = ref.startswith(HEADS) and re.fullmatch(r"\w[\w.-]*", self.name)
        return f"{self.name}/{short(ref)}" if named else short(ref)

    def tip(self, ref: str) -> str:
        """Ask the remote what it has at a ref; empty if nothing."""
        for value, name in self._ask("--", self._location, ref):
            if name == ref:
                return value
        return ""

    def tracked(self, ref: str) -> str | None:
        return self._git.commit(f"refs/remotes/{self.name}/{short(ref)}")

    def find(self, ref: str, *, as_fetched: bool = False) -> str:
        """Return the commit of one of its branches or tags, and fetch it if need be; empty if there is none.

        With `as_fetched`, the remote is asked only for a name that this clone does not know. If it does not answer, a
        branch is taken as last fetched.
        """
        tracked = (ref.startswith(HEADS) and self.tracked(ref)) or ""
        if (as_fetched or self._as_fetched) and (tracked or self._git.commit(short(ref))):
            return tracked
        try:
            found = self.tip(ref)
        except EvalstoreError:
            return tracked
        return self.have_alone(found) if found else tracked

    def destination(self, branch: str) -> str:
        """Return the ref to which a plain `git push` sends a branch."""
        tracking = self._git.ask("for-each-ref", "--format=%(push)", branch)
        prefix = f"refs/remotes/{self.name}/"
        if tracking.startswith(prefix):
            return HEADS + tracking.removeprefix(prefix)
        return branch

    def branches(self, containing: str) -> Iterator[tuple[str, str, str]]:
        """Yield the name, the ref and the commit of each branch that has a commit, as last fetched.

        A fork's may be behind, so those of `upstream` count too. Any other remote's could be a copy of the candidate.
        A server has only its own.
        """
        remotes = dict.fromkeys([self.name, UPSTREAM])
        prefixes = [f"refs/remotes/{name}/" for name in remotes] if self.name else [HEADS]
        listing = ("for-each-ref", f"--contains={containing}", "--format=%(objectname) %(refname)", *prefixes)
        for commit, ref in map(str.split, self._git.ask(*listing).splitlines()):
            branch = ref.removeprefix(next(filter(ref.startswith, prefixes)))
            yield short(ref).removeprefix("refs/remotes/"), HEADS + branch, commit

    def _first_tracked(self, refs: Sequence[str]) -> Branch | None:
        for ref in refs:
            commit = self.tracked(ref)
            if commit:
                return Branch(ref, commit)
        return None

    def _asked_default(self, usual: Sequence[str]) -> Branch | None:
        commits, head = {}, ""
        for value, name in self._ask("--symref", "--", self._location, "HEAD", *usual):
            if not value.startswith("ref: "):
                commits[name] = value
            elif name == "HEAD":
                head = value.removeprefix("ref: ")
        if head and "HEAD" in commits:
            return Branch(head, commits["HEAD"])
        for ref in usual:
            if ref in commits:
                return Branch(ref, commits[ref])
        return None

    @cached_property
    def default(self) -> Branch | None:
        """The default branch; else `main` or `master`. Its commit may need fetching."""
        prefix = f"refs/remotes/{self.name}/"
        name = self._git.ask("symbolic-ref", "-q", prefix + "HEAD").removeprefix(prefix)
        own = self._first_tracked([HEADS + name]) if name else None
        # With a second remote, as in a fork, a branch can start from commits that the tracking ref has not seen.
        if own and (self._as_fetched or len(self._git.text("remote").split()) == 1):
            return own
        usual = [HEADS + name for name in USUAL_DEFAULTS]
        known = own or self._first_tracked(usual)
        if known and self._as_fetched:
            return known
        try:
            return self._asked_default(usual)
        except EvalstoreError:
            if known or self._as_fetched:
                return known
            raise

    def _fetch(self, *arguments: str) -> None:
        self._git.run("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", *arguments)

    def have(self, name: str, *options: str) -> str:
        """Return the commit behind one of the remote's object ids, fetching it if this clone lacks it."""
        if not self._git.read(name):
            try:
                self._fetch(*options, "--", self._location, name)
            except GitError as error:
                cause = f"The commit {name[:7]} is not in this clone, and {error.cause}"
                raise EvalstoreError(cause, "Run `git fetch` and try again.") from None
        return self._git.commit(name) or ""

    def have_alone(self, name: str) -> str:
        """Like `have`, but a shallow clone gets none of the commit's history."""
        return self.have(name, "--depth=1") if is_shallow(self._git) else self.have(name)

    def merge_base(self, first: str, second: str) -> str | None:
        """Deepen a shallow clone as far as needed, so that it finds the merge base that a full one would."""
        cuts = cuts_above_merge_base(self._git, first, second)
        for step in ("--deepen=50", "--deepen=1000", "--unshallow"):
            if not cuts or not self._deepen(step, first, second, cuts):
                break
            cuts = cuts_above_merge_base(self._git, first, second)
        found = self._git.ask("merge-base", first, second)
        if found and cuts and not self._as_fetched:
            raise EvalstoreError(
                f"This shallow clone may not reach the merge base with {first[:7]}, and could not be deepened.",
                "Run `git fetch --unshallow`, or check out the full history.",
            )
        return found or None

    def _deepen(self, step: str, first: str, second: str, cuts: Sequence[str]) -> bool:
        # The remote need not have the candidate, nor give out the commits at which the history was cut.
        for wanted in ([first, second], [first, *cuts], [first]):
            try:
                self._fetch(step, "--", self._location, *wanted)
            except GitError:
                continue
            return True
        return False

    def deepen(self, commit: str) -> bool:
        """Fetch more of the history behind a commit of a shallow clone. Return whether that worked."""
        try:
            self._fetch("--deepen=50", "--", self._location, commit)
        except GitError:
            return False
        return True

    def releases(self, patterns: Sequence[str], ref: str, tip: str) -> Iterator[tuple[str, str]]:
        """Yield the remote's earlier releases, nearest first. A tag that was never pushed is no release."""
        listed = {name.removesuffix("^{}"): value for value, name in self._ask("--", self._location)}
        listed |= {name: commit for name, commit in self.incoming.items() if commit != tip}
        found = {name: value for name, value in listed.items() if ref_matches(name, patterns, tags=True)}
        # A release branch follows its own tip; a tag that is moved does not.
        if not ref.startswith(HEADS):
            found.pop(ref, None)
        if not found:
            return
        if is_shallow(self._git):
            try:
                self._fetch("--unshallow", "--", self._location, *found.values())
            except GitError as error:
                raise EvalstoreError(error.cause, "Run `git fetch --unshallow --tags` and try again.") from None
        yield from self._nearest_first(found, ref, tip)

    def _nearest_first(self, found: Mapping[str, str], ref: str, tip: str) -> Iterator[tuple[str, str]]:
        """Yield the name and the commit of those releases that come before `ref`, whose commit is `tip`."""
        order = self._git.text("rev-list", "--topo-order", tip).split()
        depth = {commit: number for number, commit in enumerate(order)}
        by_name = sorted(found, key=_version_order, reverse=True)
        ancestors = [name for name in by_name if found[name] in depth]
        ancestors.sort(key=lambda name: depth[found[name]])
        # A hotfix that was merged forward can be nearer than the release before, which then has the higher name.
        nearest = [found[name] for name in ancestors[:_NEAREST]]
        latest = self._git.text("merge-base", "--independent", *nearest).split() if len(nearest) > 1 else nearest
        for name in dict.fromkeys([*(name for name in by_name if found[name] in latest), *ancestors]):
            yield name, found[name]
        # Releases cut from side branches are not ancestors, and then their names give the order.
        for name in by_name:
            if found[name] not in depth and _version_order(name) <= _version_order(ref):
                yield name, self.have(found[name])


def is_shallow(git: Git) -> bool:
    return (git.common_directory / "shallow").exists()


def cuts_above_merge_base(git: Git, first: str, second: str) -> list[str]:
    """Return the commits whose missing parents could hide the true merge base; none in a full clone.

    A common ancestor is not enough: a merged side branch can lead to an old one while a newer one is cut off.
    """
    if not is_shallow(git):
        return []
    bases = git.ask("merge-base", "--all", first, second).split()
    # Of several merge bases, one may be an ancestor of another by a path that was cut.
    settled = bases if len(bases) == 1 else []
    cuts = set((git.common_directory / "shallow").read_text().split())
    return [commit for commit in git.text("rev-list", first, second, "--not", *settled).split() if commit in cuts]
