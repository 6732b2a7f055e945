"""The evaluated versions along a history, each with the ones that it came from.

- The first version after a merge is compared with both sides, so no change counts twice.
- A squash merge is one step. A revert or a new recording is a further step.
- Reruns, approvals and people's grades committed later belong to their version's step.
- Subsets stay out of the trend. Pruned versions are read from older commits.
- Results committed later, or recorded with `--at`, stand at the commit that has their files.
- Each commit is hashed by its own config, or by the newest if its own is missing or broken.
- `-n` reads only recent history, so it may not mark a return to a version that was pruned long ago.
- A shallow clone shortens the list, with a note. So does a run that was committed damaged, unless the checkout has a
  sound copy.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.git import WORK
from evalstore.git.edits import Parents, graph
from evalstore.history import commits
from evalstore.history.commits import Commit, Span, Stretch
from evalstore.history.states import SuiteHistory, SuiteState, suite_histories, working_state
from evalstore.history.walk import Front, Point, Walk, joined

__all__ = ["Point", "Timeline", "timelines"]

_WIDER = 4
"""How many times as far back to read, when a stretch of history turns out too short."""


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


class _Request(NamedTuple):
    span: Span
    inside: Parents | None
    """The commits in the range, if it excludes any."""
    drafts: bool
    most: int | None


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
    git = project.git
    names = Names(project)
    span = commits.span_of(names, revisions, only)
    suites = names.suites([_end_of(span)], only)
    inside = None
    if span.excluded:
        inside = graph(git, [*span.tips, *span.excluded], first_parent=first_parent)
    request = _Request(span=span, inside=inside, drafts=drafts, most=most)
    # Only the whole history shows that no commit has a version's files.
    length = None
    if most and not drafts:
        length = 2 * (most + 2)
    while True:
        # What lies before the range is walked too: its oldest versions are compared with something.
        stretch = commits.stretch(git, span, length, first_parent=first_parent)
        histories = suite_histories(project, stretch, suites)
        found = [_timeline(project, request, stretch, history) for history in histories]
        if length is None or None not in found:
            return [timeline for timeline in found if timeline]
        length *= _WIDER


def _end_of(span: Span) -> str:
    """Return the name of the tree whose config says which suites there are."""
    if span.work:
        return WORK
    return span.tips[0] if span.tips else "HEAD"


def _timeline(project: Project, request: _Request, stretch: Stretch, history: SuiteHistory) -> Timeline | None:
    """Return None if the stretch is too short to tell."""
    span = request.span
    parents = dict(stretch.parents)
    ends = span.tips
    if span.work:
        head = history.states[span.tips[0]] if span.tips else None
        history.states[WORK] = working_state(project, history.suite, head)
        parents[WORK] = span.tips[:1]
        ends = [WORK]
    order = _positions_in_range(parents, request)

    walk = Walk(parents, history)
    drafts = [draft for draft in walk.add_drafts() if draft.commit in order]
    points = _points_in_range(walk, order, drafts=request.drafts)
    front = joined([walk.fronts[end] for end in ends])

    edge = [history.states[commit] for commit in stretch.edge]
    if request.most and len(points) >= request.most:
        points = points[-request.most :]
        oldest = order[points[0].commit]
        recent = [draft for draft in drafts if order[draft.commit] >= oldest]
        drafts = [draft for draft in recent if _is_news(draft, edge)]
    elif not _covers_range(stretch, request):
        return None
    if front.at_edge:
        return None
    if edge and not all(_is_certain(point, edge) for point in points):
        return None

    _add_labels(walk.points, history, span)
    shallow = not commits.cut_off(project.git).isdisjoint(order)
    hidden_drafts = 0 if request.drafts else len(drafts)
    return Timeline(
        suite=history.suite,
        points=points,
        everything=walk.points,
        tips=front.tips,
        commits=commits.described(project.git, _commits_mentioned(walk.points)),
        notes=_notes(walk, front, hidden_drafts, shallow=shallow),
        shallow=shallow,
        complete=not edge,
    )


def _positions_in_range(parents: Parents, request: _Request) -> dict[str, int]:
    """Number the commits that are in the range, oldest first."""
    positions = {}
    for position, commit in enumerate(parents):
        if request.inside is None or commit in request.inside or commit == WORK:
            positions[commit] = position
    return positions


def _points_in_range(walk: Walk, order: Mapping[str, int], *, drafts: bool) -> list[Point]:
    """Return the points oldest first. A commit's drafts come before its own version."""
    points = [point for point in walk.points if point.commit in order]
    if not drafts:
        points = [point for point in points if point.files is not None]
    points.sort(key=lambda point: (order[point.commit], point.files is not None))
    # The first commit of a history, as of a shallow clone, follows the drafts that it holds.
    for earlier, point in pairwise(points):
        if earlier.files is None and earlier.commit == point.commit and not point.parents:
            point.parents = [earlier]
    return points


def _covers_range(stretch: Stretch, request: _Request) -> bool:
    if not stretch.edge:
        return True
    return request.inside is not None and request.inside.keys() <= stretch.parents.keys()


def _is_stored_at(edge: Sequence[SuiteState], version: str) -> bool:
    return any(state.store.has_runs(version) for state in edge)


def _share_an_ancestor(points: Sequence[Point]) -> bool:
    common = points[0].ancestry
    for point in points[1:]:
        common &= point.ancestry
    return bool(common)


def _is_certain(point: Point, edge: Sequence[SuiteState]) -> bool:
    """Whether reading further back could change nothing about a point."""
    if point.at_edge or any(parent.at_edge for parent in point.parents):
        return False
    if len(point.parents) > 1 and not _share_an_ancestor(point.parents):
        return False
    return point.recurs or not _is_stored_at(edge, point.version)


def _is_news(draft: Point, edge: Sequence[SuiteState]) -> bool:
    """Whether it cannot be the version of a commit from before the stretch."""
    backfill = all(run.header.backfill for run in draft.results.runs)
    return not backfill and not _is_stored_at(edge, draft.version)


def _add_labels(points: Sequence[Point], history: SuiteHistory, span: Span) -> None:
    pairs = history.log.labels()
    if span.tips:
        pairs += history.states[span.tips[0]].store.labels
    if history.at_hand:
        pairs += history.at_hand.labels
    labels: dict[str, set[str]] = {}
    for label, version in pairs:
        labels.setdefault(version, set()).add(label)
    for point in points:
        point.labels = sorted(labels.get(point.version, ()))


def _commits_mentioned(points: Sequence[Point]) -> set[str]:
    mentioned = set()
    for point in points:
        mentioned.add(point.commit)
        mentioned.update(point.unevaluated)
    return mentioned - {WORK}


def _notes(walk: Walk, front: Front, hidden_drafts: int, *, shallow: bool) -> list[str]:
    notes = []
    for version, cause in walk.damage.items():
        notes.append(f"Version {version[:8]} is left out where it is damaged: {cause}")
    if front.tips and front.unevaluated:
        newest = front.unevaluated[-1]
        where = "the working directory" if newest == WORK else f"commit {newest[:7]}"
        notes.append(f"The newest version, in {where}, has no results.")
    if shallow:
        notes.append("This clone is shallow, so its history starts late. `git fetch --unshallow` gets the rest.")
    if hidden_drafts:
        counted = "1 more version has" if hidden_drafts == 1 else f"{hidden_drafts:,} more versions have"
        notes.append(f"{counted} results but no commit in this history. `evalstore log --all` lists them.")
    return notes
