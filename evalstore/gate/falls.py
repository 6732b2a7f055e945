"""Did a group get worse? This one test serves the built-in rules and the config's, for every metric.

A few large moves widen the spread, or offset the others' fall. So a score's group of up to 100 cases gets a second t
test, at a 20 times smaller p. It leaves out the cases that moved over twice as far as the median case, either way. It
borrows its noise from the suite less the largest twentieth of its moves. Under a margin, the whole group must also be
past that.

A fall in cases that are not critical blocks only at a tenth of its share of the warnings' budget.

A margin is met when the one-sided 95% bound lies inside it. With `stat = "each"`, any case past the margin is worse,
unless measured repeats differ as much. A rise from zero is past any relative margin.
"""

from collections.abc import Collection, Iterator, Sequence
from math import inf, sqrt
from typing import Literal, NamedTuple

from evalstore.gate.finding import Key
from evalstore.gate.scopes import Scope, rows_beyond
from evalstore.gate.series import MEAN_SHARE, RateSeries, Series, Values
from evalstore.model.column import numbers_among
from evalstore.model.metrics import MetricRule
from evalstore.stats.distributions import student_above
from evalstore.stats.means import Spread
from evalstore.stats.significance import excess_p
lazy from evalstore.gate.measures import LARGE_FALL, ORDINARY_FALL

CheckOutcome = Literal["worse", "unsure", "within", "unmeasured"]
"""Worst first. Unmeasured is a group with nothing to compare, as when a metric is new."""

DOUBT = 20
"""Harmless edits do move a score a little, so a small fall must be this many times less likely by chance."""
_BLOCKING_DOUBT = 10
"""Tests of other than critical cases have the warnings' budget. To block, they get only this part of it."""
_NOISE_SAMPLE = 200
_SMALL_GROUP = 100
"""In a larger group, a few cases cannot hide what the others did."""


def margin_of(rule: MetricRule, old: float) -> float:
    """A share of nothing is nothing, so any rise from zero is past a relative margin."""
    return rule.amount * abs(old) if rule.relative else rule.amount


def is_past(value: float, edge: float) -> bool:
    """A mean that is right on the edge must not cross it by rounding."""
    return value > edge + 1e-9 * abs(edge)


class GroupTest(NamedTuple):
    """One rule on one group of cases."""

    rule: MetricRule
    series: Series
    scope: Scope
    critical: bool
    alpha: float = 0.0
    """Its share of the chance of a false alarm."""
    allowed: Sequence[MetricRule] = ()
    """For a built-in rule: the configured margins on the whole suite."""
    at_least: float = 0.0
    """A further size that a move must have."""
    outliers: Sequence[int] | None = None
    """Set by `without_outliers`: the rows that it left out of the group."""

    def without(self, rows: Collection[int]) -> GroupTest:
        return self._replace(scope=self.scope.without(rows))

    @property
    def key(self) -> Key:
        rule, scope = self.rule, self.scope
        limit = rule.bound if rule.is_limit else ""
        return Key(self.series.metric.name, rule.stat, limit, scope.name, scope.variant)

    def tolerance(self, old: float) -> float:
        """Return the largest move from `old` that the rule lets through, however clear it is."""
        if not self.rule.built_in:
            return max(margin_of(self.rule, old), _just_under(self.at_least))
        allowed = min((margin_of(rule, old) for rule in self.allowed), default=0.0)
        return _just_under(max(self.series.metric.smallest_move(old), allowed, self.at_least))

    def for_a_block(self) -> GroupTest:
        """Return the test that a fall must meet to block. For other than critical cases, a tenth of the scale."""
        metric = self.series.metric
        if self.critical:
            return self._replace(at_least=metric.smallest_move(0))
        alpha = self.alpha / _BLOCKING_DOUBT if self.rule.built_in else self.alpha
        return self._replace(alpha=alpha, at_least=LARGE_FALL * metric.scale)


def _just_under(size: float) -> float:
    return size * (1 - 1e-8)


class Check(NamedTuple):
    """What a test found."""

    test: GroupTest
    outcome: CheckOutcome
    cases: int = 0
    old: float | None = None
    new: float | None = None
    worst: float | None = None
    """The one-sided 95% limit of the change, in the direction that the rule guards against."""
    cases_needed: int | None = None
    rows: Sequence[int] = ()
    """With `each`, the cases that break the rule."""
    is_large: bool = False
    """For a built-in rule: the fall meets `for_a_block`."""
    since: str | None = None
    """For a slide: the version that `old` is from."""
    was_parked: bool = False
    """For a slide: it may have landed under a parking that no longer holds."""

    @property
    def rule(self) -> MetricRule:
        return self.test.rule

    @property
    def series(self) -> Series:
        return self.test.series

    @property
    def scope(self) -> Scope:
        return self.test.scope


def is_large_enough(test: GroupTest) -> bool:
    """Whether a group has moved the wrong way by more than its rule lets through."""
    values = test.series.values(test.scope, test.rule.stat)
    return values is not None and is_past(test.rule.sign * values.change, test.tolerance(values.old))


def got_worse(test: GroupTest) -> bool:
    """Whether a group has moved the wrong way by more than its rule lets through, and by more than noise."""
    rule, series = test.rule, test.series
    values = series.values(test.scope, rule.stat)
    if values is None or not is_large_enough(test):
        return False
    size, alpha = rule.sign * values.change, test.alpha
    if rule.built_in and series.metric.is_score and size < _just_under(ORDINARY_FALL * series.metric.scale):
        alpha /= DOUBT
    if test.outliers is not None:
        return series.change_beside_usual_noise(test.scope).p(rule.sign) <= alpha
    if series.is_clear(test.scope, rule.sign, alpha, rule.stat):
        return True
    return rule.stat == "mean" and not rule.by_case and series.dwarfs_noise(rule.sign, size)


def without_outliers(test: GroupTest) -> GroupTest | None:
    """Return a second test of a small group's mean score, in which a few large moves cannot drown the others.

    A second look needs stronger evidence. A margin of the config is on the whole group, which must be past it too.
    """
    rule = test.rule
    if rule.is_limit or rule.stat != "mean" or not test.series.metric.is_measure or test.scope.size > _SMALL_GROUP:
        return None
    if not rule.built_in and not is_large_enough(test):
        return None
    rows = test.series.outliers(test.scope)
    return test.without(rows)._replace(alpha=test.alpha / DOUBT, outliers=rows)


def _built_in(test: GroupTest, values: Values) -> Check:
    if not got_worse(test):
        return Check(test, "within", *values)
    return Check(test, "worse", *values, is_large=got_worse(test.for_a_block()))


def past_limit(rule: MetricRule, scope: Scope, values: Sequence[float]) -> list[int]:
    """Return the rows whose values break a limit."""
    return rows_beyond(scope, values, rule.amount + rule.sign * 1e-9 * abs(rule.amount), rule.sign)


def _limit(test: GroupTest) -> Check:
    rule, series, scope = test.rule, test.series, test.scope
    old, new = series.level(scope, rule.stat, old=True), series.level(scope, rule.stat)
    if new is None:
        return Check(test, "unmeasured")
    check = Check(test, "within", cases=len(numbers_among(scope.pick(series.new))), old=old, new=new)
    if rule.stat == "each":
        check = check._replace(rows=past_limit(rule, scope, series.new))
        is_broken = bool(check.rows)
    else:
        is_broken = is_past(rule.sign * new, rule.sign * rule.amount)
    return check._replace(outcome="worse") if is_broken else check


def _has_nothing_to_show(test: GroupTest, values: Values) -> bool:
    """No number of cases proves a margin of nothing, and a run with no error deserves no warning about errors."""
    rule, series = test.rule, test.series
    has_no_errors = series.metric.name == "errors" and not values.new
    if margin_of(rule, values.old) and not has_no_errors:
        return False
    return not series.moved(test.scope, rule.sign)


def _margin(test: GroupTest, values: Values) -> Check:
    rule, series, scope = test.rule, test.series, test.scope
    margin, move = margin_of(rule, values.old), rule.sign * values.change
    interval = series.interval(scope, 0.1, rule.stat)
    worst = max(rule.sign * end for end in interval) if interval else inf
    check = Check(test, "unsure", *values, worst=worst if interval else None)
    if got_worse(test):
        return check._replace(outcome="worse")
    seems_worse = is_past(move, margin)
    if not seems_worse and not is_past(worst, margin):
        return check._replace(outcome="within")
    if not seems_worse and _has_nothing_to_show(test, values):
        return check._replace(outcome="within", worst=None)
    # Only noise leaves room for doubt. The suite's own `max_drop` asks about cases like these, not only about these.
    if not rule.by_case and series.is_exact:
        return check._replace(outcome="worse" if seems_worse else "within", worst=None)
    if seems_worse:
        needed = series.cases_to_show(scope, move, test.alpha * MEAN_SHARE, rule.stat)
    else:
        needed = series.cases_to_show(scope, max(0.0, margin - move), 0.05, rule.stat)
    return check._replace(cases_needed=needed and max(needed, values.cases + 1))


def _rate_ps(series: RateSeries, rows: Sequence[int], sign: int) -> Iterator[float]:
    is_noisy = any(0 < b < m or 0 < s < k for b, m, s, k in series.tallies.distinct())
    for row in rows:
        before, trials_before, after, trials_after = series.tallies[row]
        if not is_noisy:
            yield 0.0
        elif sign > 0:
            yield excess_p(after, trials_after, before, trials_before)
        else:
            yield excess_p(before, trials_before, after, trials_after)


def _trials_of(series: Series, row: int) -> list[Sequence[float]]:
    """Return a case's values at the baseline, and at the candidate."""
    return [numbers_among([trials[row] for trials in side]) for side in series.repeats]


def _pooled_spread(samples: Sequence[Sequence[float]]) -> Spread:
    squares, df = 0.0, 0
    for values in samples:
        own = Spread.of(len(values), sum(values), sum(value * value for value in values))
        squares, df = squares + own.squares, df + own.df
    return Spread(squares, df)


def _score_ps(series: Series, scope: Scope, rows: Sequence[int], sign: int) -> Iterator[float]:
    sample = list(scope.rows())[:: 1 + scope.size // _NOISE_SAMPLE]
    shared = _pooled_spread([side for row in sample for side in _trials_of(series, row)])
    for row in rows:
        old, new = _trials_of(series, row)
        variance = max(shared.variance, _pooled_spread([old, new]).variance)
        error = sqrt(variance * (1 / max(1, len(old)) + 1 / max(1, len(new))))
        move = sign * (series.new[row] - series.old[row])
        yield student_above(move / error, max(1, shared.df)) if error else 0.0


def _each(test: GroupTest, values: Values) -> Check:
    """A case past the margin is worse, unless measured repeats differ as much. With none that differ, its p is 0."""
    rule, series, scope = test.rule, test.series, test.scope
    old, new = series.old, series.new
    moved = series.moved(scope, rule.sign, 0.0 if rule.relative else rule.amount)
    rows = [row for row in moved if is_past(rule.sign * (new[row] - old[row]), margin_of(rule, old[row]))]
    if not rows:
        return Check(test, "within", *values)
    if isinstance(series, RateSeries):
        ps = _rate_ps(series, rows, rule.sign)
    else:
        ps = _score_ps(series, scope, rows, rule.sign)
    is_clear = any(p <= test.alpha / values.cases for p in ps)
    return Check(test, "worse" if is_clear else "unsure", *values, rows=rows)


def check(test: GroupTest) -> Check:
    """Test a group against the baseline."""
    if test.rule.is_limit:
        return _limit(test)
    values = test.series.values(test.scope, test.rule.stat)
    if values is None:
        return Check(test, "unmeasured")
    if test.rule.built_in:
        return _built_in(test, values)
    return _each(test, values) if test.rule.stat == "each" else _margin(test, values)
