"""What the page says about each version: its name, its rates, and what it changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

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
    hashes = {point: point.version if point.files is None else point.commit for point in points}
    short = Counter(each[:7] for each in hashes.values())
    return {point: each[:7] if short[each[:7]] == 1 else each[:16] for point, each in hashes.items()}


def summary(of: Summary) -> dict[str, Any]:
    """The figures come already written, so that the page rounds them as the terminal does."""
    shown = {"percent": words.percent(of.rate), "span": words.span(of.interval).strip("()")}
    return {"cases": of.cases, "rate": of.rate, "interval": of.interval, **shown}


def versions(
    timeline: Timeline,
    places: Mapping[Point, int],
    grids: Sequence[Grid],
    metrics: Sequence[Metric],
    quotable: Collection[Point],
) -> list[dict[str, Any]]:
    """`places` gives each point's place on the page, and `quotable` has those whose text may be in it."""
    steps, found = Steps(timeline), []
    for point, name in names(list(places)).items():
        results = point.results
        critical = results.table.tally(matching(results.table, point.suite.critical))
        parent = places.get(point.parents[0]) if point.parents else None
        made = None
        if parent is not None:
            grid = next(each for each in reversed(grids) if {point, point.parents[0]} <= each.known.keys())
            made = step(steps, point, grid, metrics, quotes=point in quotable)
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
            "types": [[kind, summary(each), True in critical[kind]] for kind, each in by_type(point).items()],
            "whole": results.whole,
            "passAt": results.pass_at,
            "critical": point.suite.critical,
            "runs": " ".join(sorted(run.id for run in results.runs)),
        }
        found.append(version)
    return found
