"""What a version changed since its first parent, as `diff` has it.

The first parent stands for a merge's others too, since that is a pair that the page and `diff` can both show.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from evalstore.baseline.assessment import Assessment
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import Decision
from evalstore.gate.measures import Metric
from evalstore.history.regrading import Regrading, regrading_of
from evalstore.history.steps import COUNTED, Steps
from evalstore.history.timeline import Point
from evalstore.report.builders.page.findings import approved_cases, findings
from evalstore.report.builders.page.grid import Grid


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


def step(
    assessment: Assessment, steps: Steps, point: Point, grid: Grid, metrics: Sequence[Metric], *, quotes: bool
) -> dict[str, Any]:
    """Cases go by their rows in the grid, which has both versions. `quotes` allows words of their inputs."""
    comparison = assessment.comparison
    assert comparison is not None
    in_grid = _grid_rows(comparison, grid, point)
    changes = comparison.states.map(lambda state: state.change)
    changed = changes.where(bool)
    regrading = regrading_of(comparison, point.parents[0].results.grades)
    merge = steps.step(point) if len(point.parents) > 1 else None
    # As in `blame`, a merge breaks only what none of its sides did. Both comparisons begin with the merge's own rows.
    broken = (merge.changes if merge else changes).where(lambda change: change == "newly_failing")
    return {
        "changes": _counted(comparison.changes),
        "mergeChanges": _counted(merge.counts()) if merge else None,
        "rows": [in_grid[row] for row in changed],
        "kinds": list(changes.pick(changed)),
        "broken": [in_grid[row] for row in broken],
        "regraded": _regraded(regrading, comparison, in_grid),
        "notRegraded": len(regrading.not_regraded),
        "verdict": assessment.verdict,
        "approved": [[in_grid[row], mark] for row, mark in approved_cases(assessment).items()],
        "findings": findings(assessment, in_grid, quotes=quotes),
        "intervals": _intervals(assessment.decision, metrics),
    }
