"""A revision range, and the commits in it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalstore.baseline.names import Names
from evalstore.errors import EvalstoreError
from evalstore.git import WORK
from evalstore.git.client import Git, as_lines
from evalstore.git.edits import Parents, graph


class Commit(NamedTuple):
    id: str
    date: str
    author: str
    subject: str


class Span(NamedTuple):
    """A revision range: the commits that `tips` reach and `excluded` do not."""

    tips: Sequence[str]
    excluded: Sequence[str]
    work: bool
    """Whether the working directory follows the last commit."""


_PARENT_SUFFIX = re.compile(r"\^[!@-]\d*$")
"""As in HEAD^!, which stands for several revisions."""
_RANGE_OPERATOR = re.compile(r"(^\^|\.\.\.?)")


def _commit_of(names: Names, name: str, suite: str | None) -> str:
    """Let WORK, a label or a version's hash stand where Git wants a revision."""
    if name == WORK:
        return "HEAD"
    if not name or _PARENT_SUFFIX.search(name) or len(names.trees(name)) == 1:
        return name
    _, side = names.sides(name, suite)[0]
    if side.tree is None:
        raise EvalstoreError(f"No commit has the files of {name}.", f"`evalstore show {name}` has its results.")
    return side.tree.commit or "HEAD"


def _ids_of_range(names: Names, revision: str, suite: str | None) -> list[str]:
    """Return the ids that Git makes of one range. An excluded one starts with "^"."""
    # Names and operators alternate.
    parts = _RANGE_OPERATOR.split(revision)
    parts[::2] = [_commit_of(names, name, suite) for name in parts[::2]]
    ids = names.project.git.ask("rev-parse", "--revs-only", "".join(parts), "--").split()
    if not ids or revision.startswith("-"):
        raise EvalstoreError(f"{revision!r} is not a revision range.", "Write one such as main, or v1..HEAD.")
    return ids


def span_of(names: Names, revisions: Sequence[str], suite: str | None) -> Span:
    """Read revisions as `git log` does. With none, the range is all of HEAD and the working directory."""
    git = names.project.git
    if list(revisions) in ([], [WORK]):
        head = git.commit("HEAD")
        return Span(tips=[head] if head else [], excluded=[], work=git.has_worktree)
    tips = []
    excluded = []
    for revision in revisions:
        for found in _ids_of_range(names, revision, suite):
            if found.startswith("^"):
                excluded.append(found)
            else:
                tips.append(git.commit(found) or found)
    ends = [revision.rpartition("..")[2] for revision in revisions]
    return Span(tips=tips, excluded=excluded, work=git.has_worktree and WORK in ends)


class Stretch(NamedTuple):
    """The newest commits of a history."""

    parents: Parents
    edge: Sequence[str]
    """The parents that lie before it. There are none if it is the whole history."""


def stretch(git: Git, span: Span, length: int | None, *, first_parent: bool) -> Stretch:
    """Go back `length` first parents from the tip, with the branches merged since; or with None, all the way."""
    revisions = list(span.tips)
    if length and len(span.tips) == 1:
        start = git.commit(f"{span.tips[0]}~{length}")
        if start:
            revisions.append(f"^{start}")
    parents = graph(git, revisions, first_parent=first_parent)
    edge = []
    for older in parents.values():
        for parent in older:
            if parent not in parents:
                edge.append(parent)
    return Stretch(parents=parents, edge=list(dict.fromkeys(edge)))


def described(git: Git, commits: Iterable[str]) -> dict[str, Commit]:
    """Return the date, the author and the subject of commits, by id."""
    wanted = as_lines(filter(None, commits))
    if not wanted:
        return {}
    options = ("--no-walk=unsorted", "--encoding=UTF-8", "--format=%x00%H%x00%cI%x00%an%x00%s%x00")
    fields = git.run("rev-list", *options, "--stdin", stdin=wanted).decode(errors="replace").split("\0")
    # Git puts a line of its own before each commit's four fields.
    return {fields[at]: Commit(*fields[at : at + 4]) for at in range(1, len(fields), 5)}


def cut_off(git: Git) -> set[str]:
    """Return the commits at which a shallow clone's history stops."""
    listing = git.common_directory / "shallow"
    if not listing.exists():
        return set()
    return set(listing.read_text("ascii").split())
