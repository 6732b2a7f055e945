"""A few cases whose tool calls or turns ran away, which the mean of a suite would hide."""

from collections.abc import Iterator
from math import isnan

from evalstore.gate import table
from evalstore.gate.finding import Finding
from evalstore.gate.findings.wording import cases_with_values
from evalstore.gate.review import MetricReview
from evalstore.gate.series import Series
from evalstore.model.text import count
from evalstore.model.trial import COUNTS
from evalstore.stats.percentiles import percentile

_LEAST_RISE, _LEAST_FACTOR = 5, 3
_TIMES_USUAL = 5
"""Between two runs of one real agent, a case may go from no call to twenty. So the other cases say what is usual."""


def _runaways(series: Series) -> list[int]:
    """Return the rows, the largest rise first."""
    rises = {row: new - old for row, (old, new) in enumerate(zip(series.old, series.new, strict=True))}
    suspects = {row for row, rise in rises.items() if rise >= max(_LEAST_RISE, (_LEAST_FACTOR - 1) * series.old[row])}
    if not suspects:
        return []
    others = [abs(rise) for row, rise in rises.items() if row not in suspects and not isnan(rise)]
    usual = percentile(others, 0.9) if others else 0
    return sorted((row for row in suspects if rises[row] > _TIMES_USUAL * usual), key=lambda row: (-rises[row], row))


def loop_findings(review: MetricReview) -> Iterator[Finding]:
    """A loop raises both counts, and is told once. Where a whole group rose, that finding tells it."""
    comparison = review.comparison
    counts = [each for each in review.metrics.series.values() if each.metric.column in COUNTS and each.metric.worse > 0]
    worse = [found for found in (*review.moves, *review.checks) if found.outcome == "worse"]
    if not comparison.compares or any(found.series.metric.column in COUNTS for found in worse):
        return
    for series in counts:
        rows = [row for row in _runaways(series) if not comparison.states[row].edited]
        if rows:
            values = [(comparison.table.ids[row], series.old[row], series.new[row]) for row in rows]
            named = cases_with_values(series.metric, values)
            message = f"{series.metric.name} rose steeply in {count(len(rows), 'case')}, which may be a loop: {named}"
            yield Finding(table.COST_RISE, message, rows)
            return
