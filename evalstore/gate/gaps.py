"""Cases that no longer have a metric that they had."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalstore.gate.accepted import Accepted
from evalstore.gate.casestate import CaseState
from evalstore.gate.paired import Metrics
from evalstore.gate.plan import Plan
from evalstore.gate.scopes import Scope
from evalstore.gate.series import Series
from evalstore.model.trial import COUNTS
from evalstore.stats.significance import mcnemar


class MissingValues(NamedTuple):
    series: Series
    rows: Sequence[int]
    critical: bool
    """Some are critical cases, and the metric is about quality."""
    under_rule: bool
    """They are many, in a group that a blocking rule is about."""
    notable: bool
    """They are more than a judge's odd failure, or leave a blocking rule with fewer values."""


class _Loss(NamedTuple):
    is_net: bool
    """Fewer cases have gained a value."""
    many: bool
    """All of them, half and at least 3, or clearly a tenth."""


def _count_in(scope: Scope, rows: set[int]) -> int:
    return len(rows.intersection(scope.rows()))


def _loss(series: Series, scope: Scope, lost_rows: set[int], gained_rows: set[int]) -> _Loss:
    lost, gained = _count_in(scope, lost_rows), _count_in(scope, gained_rows)
    if lost <= gained:
        return _Loss(is_net=False, many=False)
    # The series fills a gap with an earlier value of this push, which does not make the gap smaller.
    paired = series.pairs(scope.without(lost_rows)).n
    most = lost >= max(3, paired) or (lost >= 2 and not paired)
    a_tenth = 9 * lost >= paired and mcnemar(lost, gained) <= 0.02
    return _Loss(is_net=True, many=most or a_tenth)


def _answered_twice(state: CaseState) -> bool:
    return state.before.answered and state.after.answered


def _has_own_finding(state: CaseState) -> bool:
    """An error, a skip or a removal is a finding about the case, except for a critical one that failed before."""
    failed_before = bool(state.was.verdicts or state.earlier.only_fails) and not state.was_sound
    return not state.after.answered and not (state.critical and failed_before)


def _missing(metrics: Metrics, plan: Plan, accepted: Accepted, name: str) -> MissingValues | None:
    series, states = metrics.gated(name), metrics.comparison.states
    metric = series.metric
    own = metrics.references[name].own if metric.is_measure else series.after
    lost = [row for row in series.before.rows_missing_from(own) if not _has_own_finding(states[row])]
    rows = [row for row in lost if not accepted.covers_gap(metric, row)]
    if not metric.is_measure:
        rows = [row for row in rows if _answered_twice(states[row]) and not states[row].approved]
    if not rows:
        return None
    lost_rows = set(rows)
    gained = {row for row in own.rows_missing_from(series.before) if states[row].before.answered}
    notable = _loss(series, series.suite, lost_rows, gained).many
    under_rule = False
    for test in plan.tests:
        if test.series.metric == metric:
            loss = _loss(series, test.scope, lost_rows, gained)
            blocks = not test.rule.built_in and test.rule.level == "block"
            notable |= loss.many or (blocks and loss.is_net)
            under_rule |= blocks and loss.many
    critical = metric.is_measure and any(states[row].critical for row in rows)
    return MissingValues(series, rows, critical=critical, under_rule=under_rule, notable=notable)


def missing_values(metrics: Metrics, plan: Plan, accepted: Accepted) -> Iterator[MissingValues]:
    ruled = {test.series.metric.name for test in plan.configured}
    for name, series in metrics.series.items():
        # A trial with a single exchange may have no conversation to count in.
        is_expected = series in metrics.distinct and series.metric.column not in COUNTS
        if not series.metric.is_rate and (name in ruled or is_expected):
            found = _missing(metrics, plan, accepted, name)
            if found:
                yield found
