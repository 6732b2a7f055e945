"""The evaluated versions along a history, each with the ones that it came from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from operator import and_
from typing import NamedTuple

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.git.edits import Parents, graph
from evalstore.git.trees import WORK, Tree
from evalstore.history import commits
from evalstore.history.archive import APPROVALS
from evalstore.history.commits import Commit, Span, Stretch
from evalstore.history.states import State, follow
from evalstore.history.walk import Front, Point, Walk, joined
from evalstore.store.suite import SuiteStore

__all__ = ["Point", "Timeline", "timelines"]

_WIDER = 4


class Timeline(NamedTuple):
    suite: Suite
    points: list[Point]
    """Those in the range, oldest first."""
    everything: list[Point]
    """With those before the range, and the drafts."""
    tips: Sequence[Point]
    """What the end of the range has, or stands on."""
    commits: Mapping[str, Commit]
    notes: list[str]
    shallow: bool
    complete: bool
    """False if `everything` has only the newest stretch of history."""


def _working_state(project: Project, suite: Suite, home: SuiteStore, head: State | None) -> State:
    own = project.config(project.work).get(suite.name, suite)
    files = project.watched(project.work, own)
    gained = sorted(set(home.versions).difference(head.store.versions if head else ()))
    if home.approval_paths() != (head.store.approval_paths() if head else []):
        gained.append(APPROVALS)
    return State(suite=own, files=files, version=project.version(project.work, own), store=home, gained=gained)


def _label(points: Iterable[Point], stores: Iterable[SuiteStore]) -> None:
    labels: dict[str, set[str]] = {}
    for store in stores:
        for label, version in store.labels:
            labels.setdefault(version, set()).add(label)
    for point in points:
        point.labels = sorted(labels.get(point.version, ()))


class _Request(NamedTuple):
    span: Span
    inside: Parents | None
    """The commits in the range, if it excludes any."""
    drafts: bool
    most: int | None


def _is_certain(point: Point, edge: Sequence[State]) -> bool:
    """Whether reading further back could change nothing about a point."""
    if point.at_edge or any(parent.at_edge for parent in point.parents):
        return False
    if len(point.parents) > 1 and not reduce(and_, (parent.ancestry for parent in point.parents)):
        return False
    return point.recurs or not any(state.store.run_ids(point.version) for state in edge)


def _is_news(draft: Point, edge: Sequence[State]) -> bool:
    """Whether it cannot be the version of a commit from before the stretch."""
    backfill = all(run.header.backfill for run in draft.results.runs)
    return not backfill and not any(state.store.run_ids(draft.version) for state in edge)


def _notes(walk: Walk, front: Front, hidden: int, *, shallow: bool) -> list[str]:
    notes = [
        f"Version {version[:8]} is left out where it is damaged: {cause}" for version, cause in walk.damage.items()
    ]
    if front.tips and front.unevaluated:
        newest = front.unevaluated[-1]
        where = "the working directory" if newest == WORK else f"commit {newest[:7]}"
        notes.append(f"The newest version, in {where}, has no results.")
    if shallow:
        notes.append("This clone is shallow, so its history starts late. `git fetch --unshallow` gets the rest.")
    if hidden:
        counted = "1 more version has" if hidden == 1 else f"{hidden:,} more versions have"
        notes.append(f"{counted} results but no commit in this history. `evalstore log --all` lists them.")
    return notes


def _timeline(
    project: Project, request: _Request, stretch: Stretch, suite: Suite, states: dict[str, State]
) -> Timeline | None:
    """Return None if the stretch is too short to tell."""
    git, span = project.git, request.span
    home_tree: Tree | None = project.work if git.has_worktree else project.tree("HEAD")
    home = project.store(home_tree, suite.name) if home_tree else None
    parents = dict(stretch.parents)
    if span.work and home:
        parents[WORK] = span.tips[:1]
        states[WORK] = _working_state(project, suite, home, states[span.tips[0]] if span.tips else None)
    inside = stretch.parents if request.inside is None else request.inside
    order = {commit: number for number, commit in enumerate(parents) if commit in inside or commit == WORK}

    walk = Walk(parents, states, home)
    drafts = [point for point in walk.drafts(parents) if point.commit in order]
    points = [point for point in walk.points if point.commit in order and (request.drafts or point.files is not None)]
    points.sort(key=lambda point: (order[point.commit], point.files is not None))
    for earlier, point in pairwise(points):
        if earlier.files is None and earlier.commit == point.commit and not point.parents:
            point.parents = [earlier]
    front = joined([walk.fronts[end] for end in ([WORK] if span.work else span.tips)])

    edge = [states[commit] for commit in stretch.edge]
    has_whole_range = not edge or (request.inside is not None and inside.keys() <= parents.keys())
    if request.most and len(points) >= request.most:
        points = points[-request.most :]
        drafts = [each for each in drafts if order[each.commit] >= order[points[0].commit] and _is_news(each, edge)]
    elif not has_whole_range:
        return None
    if front.at_edge or not all(_is_certain(point, edge) for point in points if edge):
        return None

    _label(walk.points, [*(states[tip].store for tip in span.tips[:1]), *filter(None, [home])])
    shallow = not commits.cut_off(git).isdisjoint(order)
    mentioned = {commit for point in walk.points for commit in (point.commit, *point.unevaluated)} - {WORK}
    return Timeline(
        suite=suite,
        points=points,
        everything=walk.points,
        tips=front.tips,
        commits=commits.described(git, mentioned),
        notes=_notes(walk, front, 0 if request.drafts else len(drafts), shallow=shallow),
        shallow=shallow,
        complete=not edge,
    )


def timelines(
    project: Project,
    revisions: Sequence[str],
    only: str | None,
    *,
    first_parent: bool = False,
    drafts: bool = False,
    most: int | None = None,
) -> list[Timeline]:
    """Walk a revision range for each suite. With no revisions, it ends at the working directory.

    With `most`, only that many of the newest points are wanted, and history is read no further than they need.
    """
    git, names = project.git, Names(project)
    span = commits.span_of(names, revisions, only)
    suites = names.suites([WORK] if span.work else [*span.tips, "HEAD"][:1], only)
    inside = graph(git, [*span.tips, *span.excluded], first_parent=first_parent) if span.excluded else None
    request = _Request(span=span, inside=inside, drafts=drafts, most=most)
    # Only the whole history shows that no commit has a version's files.
    length = 2 * (most + 2) if most and not drafts else None
    while True:
        # What lies before the range is walked too: its oldest versions are compared with something.
        stretch = commits.stretch(git, span, length, first_parent=first_parent)
        each_suite = zip(suites, follow(project, stretch, suites), strict=True)
        found = [_timeline(project, request, stretch, suite, states) for suite, states in each_suite]
        if length is None or None not in found:
            return [timeline for timeline in found if timeline]
        length *= _WIDER
