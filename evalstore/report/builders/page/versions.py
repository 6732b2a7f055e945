"""What the page says about each version: its name, its rates, and what it changed.

The chart's line stops at a change of grader. That step lists the cases that the grader passes or fails anew apart from
the fixed and broken ones. Versions further apart that have different graders get no counts and no change in points: the
page only lists the cases that differ.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.baseline.side import Side
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.measures import Metric
from evalstore.gate.policy import matching
from evalstore.history.steps import Steps
from evalstore.history.timeline import Point, Timeline
from evalstore.model.summary import Summary
from evalstore.report import words
from evalstore.report.builders.page.grid import Grid
from evalstore.report.builders.page.step import step
from evalstore.report.builders.versions import by_type, identity, remarks


def names(points: Sequence[Point]) -> dict[Point, str]:
    """Name each version by its commit, as `log` does; one that no commit has, by its own hash."""
    hashes = {}
    for point in points:
        hashes[point] = point.version if point.files is None else point.commit
    uses = Counter(full[:7] for full in hashes.values())
    found = {}
    for point, full in hashes.items():
        length = 7 if uses[full[:7]] == 1 else 16
        found[point] = full[:length]
    return found


def _grid_of(grids: Sequence[Grid], old: Point, new: Point) -> Grid:
    """Return the last grid that has both versions. The first has all."""
    having = [grid for grid in grids if old in grid.known and new in grid.known]
    return having[-1]


def _types(point: Point) -> list[list[Any]]:
    """Return each type's name, its summary, and whether it has critical cases."""
    table = point.results.table
    critical = table.tally(matching(table, point.suite.critical))
    return [[name, summary(each), True in critical[name]] for name, each in by_type(point).items()]


def summary(of: Summary) -> dict[str, Any]:
    """The figures come already written, so that the page rounds them as the terminal does."""
    shown = {"percent": words.percent(of.rate), "span": words.span(of.interval).strip("()")}
    return {"cases": of.cases, "rate": of.rate, "interval": of.interval, **shown}


class _Diff(Names):
    """Compares points as `diff` does, but does not search all history again for the files of each draft."""

    def __init__(self, project: Project, points: Collection[Point]) -> None:
        super().__init__(project)
        self._drafts = {point.version: point for point in points if point.files is None}

    def side(self, name: str, suite: Suite, borrow_unless: str = "") -> Side:
        draft = self._drafts.get(name)
        if draft is None:
            return super().side(name, suite, borrow_unless)
        return Side(name=draft.name, version=draft.version, results=draft.results, store=draft.store)

    def between(self, old: Point, new: Point) -> Assessment:
        (assessment,) = self.compare(old.holder or old.version, new.holder or new.version, new.suite.name).suites
        if assessment.comparison is None:
            raise EvalstoreError("`diff` finds no results to compare.", "Run `evalstore verify`.")
        return assessment


def versions(
    project: Project,
    timeline: Timeline,
    places: Mapping[Point, int],
    grids: Sequence[Grid],
    metrics: Sequence[Metric],
    quotable: Collection[Point],
    notes: list[str],
) -> list[dict[str, Any]]:
    """`places` gives each point's place on the page, and `quotable` has those whose text may be in it."""
    steps, diff, found = Steps(timeline), _Diff(project, places), []
    for point, name in names(list(places)).items():
        results = point.results
        parent = places.get(point.parents[0]) if point.parents else None
        made = None
        if parent is not None:
            grid = _grid_of(grids, point.parents[0], point)
            try:
                assessment = diff.between(point.parents[0], point)
                made = step(assessment, steps, point, grid, metrics, quotes=point in quotable)
            except EvalstoreError as error:
                notes.append(f"The gate's findings about version {name} are left out: {error.cause}")
        version = {
            **identity(timeline, point),
            "name": name,
            "holder": point.holder,
            "revision": name if point.files is None or point.holder == point.commit else point.name,
            "draft": point.files is None,
            "remarks": remarks(point),
            "parent": parent,
            "step": made,
            "total": summary(results.summary),
            "types": _types(point),
            "whole": results.whole,
            "passAt": results.pass_at,
            "critical": point.suite.critical,
            "runs": " ".join(sorted(run.id for run in results.runs)),
        }
        found.append(version)
    return found
