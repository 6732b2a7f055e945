"""What a version changed since its first parent, as the gate's own comparison and rules have it.

The first parent stands for a merge's others too, since that is a pair that the page and `diff` can both show.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalstore.gate.compare import Comparison
from evalstore.gate.decision import Decision, decide
from evalstore.gate.finding import Finding
from evalstore.gate.measures import Metric
from evalstore.gate.situation import Situation
from evalstore.gate.unusual import UnusualGroup
from evalstore.history.regrading import Regrading, regrading_of
from evalstore.history.steps import COUNTED, Steps
from evalstore.history.timeline import Point
from evalstore.report.builders.page.grid import Grid

_LABELLED = ("type", "variant", "tag", "id-prefix", "suite", "slide")
"""The kinds of unusual group that are described without a look at the cases' text."""


def _counted(counts: Mapping[Any, int]) -> dict[str, int]:
    return {change: counts[change] for change in COUNTED if counts[change]}


def _grid_rows(comparison: Comparison, grid: Grid, point: Point) -> dict[int, int]:
    """Return the grid's row for each row of the comparison. Where both sides have a case, the new one says which."""
    found: dict[int, int] = {}
    for table in (grid.known[point.parents[0]].table, point.results.table):
        every = range(len(table))
        in_grid = {own: row for row, own in enumerate(grid.index(table) or every)}
        for row, own in enumerate(comparison.memory.index_of(table) or every):
            if own >= 0:
                found[row] = in_grid[own]
    return found


def _sentence(group: UnusualGroup, *, quotes: bool) -> str:
    if quotes or group.kind in _LABELLED:
        return group.sentence
    if group.kind in ("output", "reason"):
        return f"{group.lost:,} cases broke with the same new {group.kind}"
    return f"{group.lost:,} of the {group.size:,} cases whose inputs have something in common broke"


def _alerts(findings: Iterable[Finding]) -> Iterator[dict[str, Any]]:
    """Yield the findings about metrics. What the losses of a check share may quote a case, and is left out."""
    for finding in findings:
        if finding.subject and not finding.is_about_grader and finding.level != "note" and finding.rule != "unusual":
            yield {"sentence": finding.message, "metric": finding.subject.metric, "type": finding.subject.group}


def _intervals(decision: Decision, metrics: Sequence[Metric]) -> list[Any]:
    """Return the interval of the change in each metric's mean."""
    if decision.metrics is None:
        return [None] * len(metrics)
    intervals = []
    for metric in metrics:
        series = decision.metrics.metrics.series.get(metric.name)
        if series and series.values(series.suite):
            intervals.append(series.interval(series.suite))
        else:
            intervals.append(None)
    return intervals


def _groups(decision: Decision, in_grid: Mapping[int, int], *, quotes: bool) -> list[dict[str, Any]]:
    """Return the unusual groups that are findings."""
    if decision.edit is None:
        return []
    reported = [list(finding.rows) for finding in decision.findings if finding.rule == "unusual"]
    groups = []
    for group in decision.edit.groups:
        if group.rows in reported:
            groups.append({"sentence": _sentence(group, quotes=quotes), "rows": [in_grid[row] for row in group.rows]})
    return groups


def _routine_sentence(decision: Decision) -> str:
    edit = decision.edit
    return edit.routine_sentence(len(edit.ordinary)) if edit and edit.ordinary else ""


def _regraded(regrading: Regrading, comparison: Comparison, in_grid: Mapping[int, int]) -> list[list[Any]]:
    """Return the cases whose earlier outputs are graded otherwise: the row, how, and the like-for-like difference."""
    kinds: dict[int, str] = {}
    if regrading.by_grader:
        kinds |= dict.fromkeys(regrading.by_grader.now_pass, "now_pass")
        kinds |= dict.fromkeys(regrading.by_grader.now_fail, "now_fail")
        kinds |= dict.fromkeys(regrading.by_grader.rescored, "rescored")
    if regrading.by_people:
        kinds = dict.fromkeys(regrading.by_people.rows, "graded") | kinds
    found = []
    for row, kind in kinds.items():
        state = comparison.states[row]
        found.append([in_grid[row], kind, state.difference if state.paired else None])
    return found


def _run_ids(point: Point) -> list[str]:
    return [run.id for run in point.results.runs]


def step(steps: Steps, point: Point, grid: Grid, metrics: Sequence[Metric], *, quotes: bool) -> dict[str, Any]:
    """Cases go by their rows in the grid, which has both versions. `quotes` allows words of their inputs."""
    # Where only a threshold changed, both sides are the same trials under the same one.
    same = _run_ids(point.parents[0]) == _run_ids(point)
    baseline = point if same else point.parents[0]
    comparison = steps.comparison(replace(point, parents=[baseline]))
    decision = decide(Situation(comparison.suite, comparison, same_results=same))
    in_grid = _grid_rows(comparison, grid, point)
    changes = comparison.states.map(lambda state: state.change)
    changed = changes.where(bool)
    regrading = regrading_of(comparison, baseline.results.grades)
    merge = steps.step(point) if len(point.parents) > 1 else None
    return {
        "changes": _counted(comparison.changes),
        "mergeChanges": _counted(merge.counts()) if merge else None,
        "rows": [in_grid[row] for row in changed],
        "kinds": list(changes.pick(changed)),
        "regraded": _regraded(regrading, comparison, in_grid),
        "notRegraded": len(regrading.not_regraded),
        "groups": _groups(decision, in_grid, quotes=quotes),
        "ordinary": _routine_sentence(decision),
        "alerts": list(_alerts(decision.findings)),
        "intervals": _intervals(decision, metrics),
    }
