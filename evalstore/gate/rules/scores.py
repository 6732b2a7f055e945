"""Rules about metrics that need no setting."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from evalstore.config import CONFIG
from evalstore.gate.finding import Hit, Level, Rule
from evalstore.gate.metrics.readings import of_cases, of_count, of_scope
from evalstore.gate.rules.parts import blocks, sentence, warns
from evalstore.gate.situation import Situation
from evalstore.model.text import listed

if TYPE_CHECKING:
    from evalstore.gate.measures import Metric
    from evalstore.gate.metrics.moves import Move


def finding_key(metric: Metric, *parts: str, scope: str = "", variant: str = "") -> str:
    """Such as `latency:p95@billing`, or in a matrix `latency:p95@billing/gpt-4o`."""
    key = ":".join([metric.name, *(part for part in parts if part != "mean")])
    if scope:
        key += f"@{scope.removeprefix('the ').removesuffix(' cases')}"
    return f"{key}/{variant}" if variant else key


def subject(metric: Metric, stat: str, scope: str) -> str:
    """Such as "p95 latency of billing"."""
    name = {"passed": "the pass rate", "errors": "the error rate"}.get(metric.name, metric.name)
    if stat in ("p50", "p95"):
        name = f"{stat} {name}"
    return f"{name} of {scope}" if scope else name


def movement(metric: Metric, old: float, new: float) -> str:
    """Such as "rose from 0.002 to 0.006 (+200%)"."""
    if metric.show(old) == metric.show(new):
        return f"stayed at {metric.show(new)}"
    words = f"{'rose' if new > old else 'fell'} from {metric.show(old)} to {metric.show(new)}"
    return f"{words} ({(new - old) / old:+,.0%})" if metric.spending and abs(new - old) >= 0.01 * old > 0 else words


def _moves(test: Callable[[Move], object], ending: str = "") -> Callable[[Situation], Iterator[Hit]]:
    def check(situation: Situation) -> Iterator[Hit]:
        for move in filter(test, situation.metrics.moves if situation.metrics else ()):
            metric, (_, old, new) = move.series.metric, move.values
            message = f"{subject(metric, move.stat, move.scope.title)} {movement(metric, old, new)}"
            rows = [] if metric.spending or not metric.worse else move.series.moved(move.scope, metric.worse)
            key = finding_key(metric, move.stat, scope=move.scope.name, variant=move.scope.variant)
            if move.awaits_rule:
                message += "; the new rule for it takes over only once it has landed"
            else:
                message += f", {ending or 'more than noise explains'}"
            sign = 1 if new > old else -1
            yield Hit(
                message, rows, key, readings=partial(of_scope, key, move.series, move.scope, move.stat, new, sign)
            )

    return check


CRITICAL_SCORE_DROP = Rule(
    id="critical-score-drop", level=blocks, check=_moves(lambda move: move.blocks), remedies=("fix",)
)
SCORE_DROP = Rule(
    id="score-drop", level=warns, check=_moves(lambda move: move.series.metric.is_score and not move.blocks)
)
COST_RISE = Rule(id="cost-rise", level=warns, check=_moves(lambda move: move.series.metric.spending))
ERROR_RISE = Rule(id="error-rise", level=warns, check=_moves(lambda move: move.series.metric.is_rate))
METRIC_MOVED = Rule(
    id="metric-moved",
    level=warns,
    check=_moves(
        lambda move: not move.series.metric.worse, f"and [metrics] in {CONFIG} does not say which way is good"
    ),
)


def _steep_falls(situation: Situation) -> Iterator[Hit]:
    if review := situation.metrics:
        for series, rows, notable, variant in review.steep_falls:
            show, ids = series.metric.show, review.comparison.table.ids
            names = (f"{ids[row]} ({show(series.old[row])} to {show(series.new[row])})" for row in rows)
            cases = sentence(len(rows), "critical case", "critical cases")
            message = (
                f"{subject(series.metric, 'mean', variant)} got far worse in {cases}: {listed(names, len(rows), 3)}"
            )
            key = finding_key(series.metric, "cases", variant=variant)
            readings = partial(of_cases, key, series, rows, ids, series.metric.worse)
            yield Hit(message, rows, key, "warn" if notable else "note", readings)


CASE_SCORE_DROP = Rule(id="case-score-drop", level=warns, check=_steep_falls)


def _missing(situation: Situation) -> Iterator[Hit]:
    for gap in situation.metrics.gaps if situation.metrics else ():
        level: Level = "block" if gap.blocks else "warn" if gap.warns else "note"
        cases = sentence(len(gap.rows), "case that had it", "cases that had it")
        metric = gap.series.metric
        key = finding_key(metric, "missing")
        yield Hit(f"{metric.name} is missing in {cases}", gap.rows, key, level, partial(of_count, key, len(gap.rows)))


SCORE_MISSING = Rule(id="score-missing", level=warns, check=_missing, remedies=("evaluate-again",))
