"""What `log`, `blame` and the page say about any version along a history."""

from functools import cache
from typing import Any

from evalstore.git import WORK
from evalstore.history.graders import graders_differ
from evalstore.history.timeline import Point, Timeline
from evalstore.model.history import History
from evalstore.model.summary import Summary, summarize
from evalstore.report.renderers.log import VersionLine


@cache
def _summary(counts: tuple[tuple[History, int], ...]) -> Summary:
    return summarize(dict(counts))


def by_type(point: Point) -> dict[str, Summary]:
    tally = point.results.table.tally(point.results.histories)
    return {name: _summary(tuple(sorted(tally[name].items()))) for name in sorted(tally)}


def has_new_grader(point: Point) -> bool:
    """A merge that takes its grader from one of its sides brings no new one."""
    return bool(point.parents) and all(graders_differ(parent, point) for parent in point.parents)


def remarks(point: Point) -> list[str]:
    """Say what sets a point apart from a plain new version with full results."""
    found = []
    if point.files is None:
        found.append("never committed here")
    if point.again:
        found.append("recorded again")
    elif point.recurs:
        found.append("back to an earlier version")
    if has_new_grader(point):
        found.append("new grader")
    if len(point.parents) > 1:
        found.append("joins branches")
    if not point.results.whole:
        subsets = {run.header.subset for run in point.results.runs if run.header.subset}
        found.append(f"subset {', '.join(sorted(subsets))}" if subsets else "partial")
    return found


def identity(timeline: Timeline, point: Point) -> dict[str, Any]:
    about: dict[str, str | None] = {"date": None, "author": None, "subject": None}
    commit = timeline.commits.get(point.commit)
    if commit:
        about = {"date": commit.date, "author": commit.author, "subject": commit.subject}
    return {
        "commit": None if point.commit == WORK else point.commit,
        **about,
        "version": point.version,
        "labels": point.labels,
    }


def version_line(timeline: Timeline, point: Point) -> VersionLine:
    day, subject = "", "Not committed yet"
    commit = timeline.commits.get(point.commit)
    if commit:
        day, subject = commit.date[:10], commit.subject
    if point.files is None:
        subject = ""
    return VersionLine(point.commit[:7], day, point.version[:8], point.labels, subject, remarks(point))
