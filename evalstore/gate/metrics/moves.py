"""What is found with no rule: clear moves of a size that matters, and scores that go missing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress
from operator import eq, gt
from typing import NamedTuple

from evalstore.gate.casestate import CaseState
from evalstore.gate.measures import Metric
from evalstore.gate.metrics.margins import margin_of
from evalstore.gate.metrics.plan import Plan, Watch
from evalstore.gate.metrics.scopes import Scope
from evalstore.gate.metrics.series import STEEP, Series, Values
from evalstore.model.trial import FAIL, PASS, SCORED
from evalstore.stats.significance import excess_p, mcnemar

SMALLEST_FALL, ORDINARY_FALL = 0.02, 0.05
"""Shares of the scale. Harmless edits really do move a score by amounts between the two."""
DOUBT = 20
"""So a fall between the two must be this many times less likely by chance."""
LEAST_SLOWDOWN, LEAST_RISE = 0.25, 0.1
"""For time, tokens and money, as a share of the baseline. A provider's speed varies from hour to hour."""
LEAST_SECONDS, LEAST_ERROR_RISE = 0.1, 0.02
LARGE_MOVE = 0.1
_RARE = 0.1
_FIRST_CASES = 2000


class Move(NamedTuple):
    series: Series
    scope: Scope
    stat: str
    values: Values
    blocks: bool
    awaits_rule: bool
    """The candidate adds a rule for this metric, which will take over once it has landed."""


def smallest_move(metric: Metric, old: float) -> float:
    """Return the smallest move from `old` that matters."""
    if metric.is_rate:
        return LEAST_ERROR_RISE
    if metric.name == "latency":
        return max(LEAST_SLOWDOWN * old, LEAST_SECONDS)
    if metric.spending:
        return LEAST_RISE * old
    if metric.worse:
        return SMALLEST_FALL * metric.scale
    # A length or a count has no real scale: one outlier sets it.
    return min(LARGE_MOVE * metric.scale, max(2 * LARGE_MOVE * abs(old), SMALLEST_FALL * metric.scale))


def least_move(watch: Watch, old: float) -> float:
    """Return the smallest move from `old` that is worth a finding."""
    allowed = min((margin_of(rule, old) for rule in watch.allowed), default=0.0)
    return max(smallest_move(watch.series.metric, old), allowed)


def is_ordinary(metric: Metric, size: float) -> bool:
    return metric.is_score and size < ORDINARY_FALL * metric.scale


def _move(watch: Watch, scope: Scope, plan: Plan) -> Move | None:
    series, metric = watch.series, watch.series.metric
    stat = metric.stat
    values = series.values(scope, stat)
    if values is None:
        return None
    sign = metric.worse or (1 if values.change > 0 else -1)
    size = sign * values.change * (1 + 1e-9)
    if size <= 0 or size < least_move(watch, values.old):
        return None
    alpha = plan.watch_alpha(watch, scope)
    clear = series.is_clear(scope, sign, alpha / DOUBT if is_ordinary(metric, size) else alpha, stat)
    if not (clear or series.dwarfs_noise(sign, size)):
        return None
    awaits = watch.blocks and any(each.scope.name == scope.name for each in plan.margins(series, blocks=False))
    return Move(series=series, scope=scope, stat=stat, values=values, blocks=watch.blocks, awaits_rule=awaits)


def clear_moves(plan: Plan) -> Iterator[Move]:
    """A block names the types. A warning names the one type that moved, or else all the cases at once."""
    for watch in plan.watches:
        parts = [move for scope in watch.parts if (move := _move(watch, scope, plan))]
        if watch.together and (not parts or (len(parts) > 1 and not watch.blocks)):
            together = _move(watch, watch.together, plan)
            parts = [together] if together else parts
        yield from parts


class SteepFall(NamedTuple):
    series: Series
    rows: Sequence[int]
    notable: bool
    """False for what a judge's odd wild rating would give."""
    variant: str


def steep_falls(plan: Plan, found: Sequence[Move]) -> Iterator[SteepFall]:
    """Yield the critical cases that got far worse, too few to move their type, with nothing like it the other way."""
    for watch in plan.watches:
        series, sign = watch.series, watch.series.metric.worse
        if not watch.blocks:
            continue
        named = {move.scope.title for move in found if move.series is series and move.blocks}
        if watch.together and watch.together.title in named:
            continue
        steep = STEEP * series.metric.scale
        scopes = [scope for scope in watch.parts if scope.title not in named]
        # In a large suite the first cases nearly always settle it, which spares a pass over all of them.
        first = Scope("", (range(min(_FIRST_CASES, len(series.old))),))
        opposite = max(series.matched(first, -sign), default=0.0)
        if not any(series.moved(scope, sign, max(steep, 2 * opposite)) for scope in scopes):
            continue
        opposite = max(series.matched(series.suite, -sign), default=0.0)
        if rows := [row for scope in scopes for row in series.moved(scope, sign, max(steep, 2 * opposite))]:
            critical = sum(scope.size for scope in scopes)
            rare = excess_p(len(rows), critical, 0, series.pairs(series.suite).n) <= _RARE
            yield SteepFall(series, rows, notable=rare or not series.step, variant=scopes[0].variant)


class Gap(NamedTuple):
    """Cases that had a value, answer now, and have none."""

    series: Series
    rows: Sequence[int]
    warns: bool
    """They are more than a judge's odd failure, or leave fewer values where the gate would block on a bad one."""
    blocks: bool
    """They are many, where the gate would block."""


class _Loss(NamedTuple):
    rows: list[int]
    is_net: bool = False
    """Fewer cases have gained a value."""
    many: bool = False


def _lost(series: Series, scope: Scope) -> _Loss:
    paired = series.pairs(scope).n
    if paired == scope.size:
        return _Loss([])
    had, has = (bytes(map(eq, values, values)) for values in (scope.pick(series.old), scope.pick(series.new)))
    rows = list(compress(scope.rows(), map(gt, had, has)))
    lost, gained = len(rows), has.count(1) - paired
    most = (lost >= 3 and lost >= paired) or (lost >= 2 and not paired)
    many = lost > gained and (most or (9 * lost >= paired and mcnemar(lost, gained) <= 0.02))
    return _Loss(rows, is_net=lost > gained, many=many)


def _answers_twice(state: CaseState) -> bool:
    """Errors, skips and removals have rules of their own."""
    answered = ({PASS, FAIL, SCORED}.intersection(each.scheduled) for each in (state.before, state.after))
    return all(answered) and not state.approved


def gaps(plan: Plan) -> Iterator[Gap]:
    metrics = plan.metrics
    answered = metrics.mask(_answers_twice)
    for series in metrics.series.values():
        scopes = [(each.scope, each.rule.level == "block") for each in plan.applications if each.series is series]
        if series.metric.is_rate or not (scopes or series in metrics.distinct):
            continue
        rows, _, many = _lost(series, metrics.suite.where(answered))
        if not rows:
            continue
        for watch in plan.watches:
            if watch.series is series:
                scopes += ((scope, watch.blocks) for scope in filter(None, [*watch.parts, watch.together]))
        losses = [(_lost(series, scope.where(answered)), blocks) for scope, blocks in scopes]
        warns = many or any(loss.many or (blocks and loss.is_net) for loss, blocks in losses)
        yield Gap(series, rows, warns=warns, blocks=any(blocks and loss.many for loss, blocks in losses))
