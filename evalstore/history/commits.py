"""A revision range, and the commits in it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalstore.baseline.names import Names
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git
from evalstore.git.deltas import as_lines
from evalstore.git.edits import Parents, graph
from evalstore.git.trees import WORK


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


def _commit_of(names: Names, name: str, suite: str | None) -> str:
    """Let WORK, a label or a version's hash stand where Git wants a revision."""
    if name == WORK:
        return "HEAD"
    if not name or re.search(r"\^[!@-]\d*$", name) or len(names.trees(name)) == 1:
        return name
    tree = names.sides(name, suite)[0][1].tree
    if tree is None:
        raise EvalstoreError(f"No commit has the files of {name}.", f"`evalstore show {name}` has its results.")
    return tree.commit or "HEAD"


def span_of(names: Names, revisions: Sequence[str], suite: str | None) -> Span:
    git = names.project.git
    work = git.has_worktree and (not revisions or any(each.rpartition("..")[2] == WORK for each in revisions))
    if list(revisions) in ([], [WORK]):
        return Span(tips=[head] if (head := git.commit("HEAD")) else [], excluded=[], work=work)
    lines = []
    for revision in revisions:
        parts = re.split(r"(^\^|\.\.\.?)", revision)
        parts[::2] = [_commit_of(names, part, suite) for part in parts[::2]]
        found = git.ask("rev-parse", "--revs-only", "".join(parts), "--").split()
        if not found or revision.startswith("-"):
            raise EvalstoreError(f"{revision!r} is not a revision range.", "Write one such as main, or v1..HEAD.")
        lines += found
    tips = [git.commit(line) or line for line in lines if not line.startswith("^")]
    return Span(tips=tips, excluded=[line for line in lines if line.startswith("^")], work=work)


class Stretch(NamedTuple):
    """The newest commits of a history."""

    parents: Parents
    edge: Sequence[str]
    """The parents that lie before it. There are none if it is the whole history."""


def stretch(git: Git, span: Span, length: int | None, *, first_parent: bool) -> Stretch:
    """Go back `length` first parents from the tip, with the branches merged since; or with None, all the way."""
    start = git.commit(f"{span.tips[0]}~{length}") if length and len(span.tips) == 1 else None
    parents = graph(git, [*span.tips, f"^{start}"] if start else span.tips, first_parent=first_parent)
    edge = dict.fromkeys(parent for older in parents.values() for parent in older if parent not in parents)
    return Stretch(parents=parents, edge=list(edge))


def described(git: Git, commits: Iterable[str]) -> dict[str, Commit]:
    wanted = as_lines(list(filter(None, commits)))
    options = ("--no-walk=unsorted", "--encoding=UTF-8", "--format=%x00%H%x00%cI%x00%an%x00%s%x00")
    fields = (
        git.run("rev-list", *options, "--stdin", stdin=wanted).decode(errors="replace").split("\0") if wanted else []
    )
    return {fields[at]: Commit(*fields[at : at + 4]) for at in range(1, len(fields), 5)}


def cut_off(git: Git) -> set[str]:
    """Return the commits at which a shallow clone's history stops."""
    listing = git.common_directory / "shallow"
    return set(listing.read_text("ascii").split()) if listing.exists() else set()
