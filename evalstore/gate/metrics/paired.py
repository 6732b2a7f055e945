"""Every metric of a comparison, as series that rules can judge and reports can show."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import repeat
from math import nan

from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.measures import ERRORS, PASSED, metrics_of
from evalstore.gate.metrics.rates import RateSeries, Tally
from evalstore.gate.metrics.repeats import repeat_noise
from evalstore.gate.metrics.scopes import Scope, mask_of, scopes_by, whole_suite
from evalstore.gate.metrics.series import Repeats, Series
from evalstore.model.run import NAMED_SCORE
from evalstore.model.snapshot import take_numbers
from evalstore.model.summary import error_fraction

_SAMPLE = 500


def _passes(state: CaseState) -> Tally:
    return state.before.fraction + state.after.fraction


def _errors(state: CaseState) -> Tally:
    baseline = state.was if state.was.ran else state.before
    return error_fraction(baseline) + error_fraction(state.after)


class Metrics:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.suite = whole_suite(comparison.table)
        self.series: dict[str, Series] = {
            "passed": RateSeries(PASSED, self.suite, comparison.states.map(_passes), partial(repeat_noise, comparison)),
            "errors": RateSeries(ERRORS, self.suite, comparison.states.map(_errors)),
        }
        for name, metric in metrics_of(comparison.suite, [comparison.known, comparison.new]).items():
            means, repeats = partial(self._means, metric.column), partial(self._repeats, metric.column)
            noise = partial(repeat_noise, comparison, metric.column)
            self.series[name] = Series(metric, self.suite, means, repeats, noise)

    def _old_rows(self, values: Sequence[float]) -> Sequence[float]:
        return take_numbers(values, self.comparison.index_of(self.comparison.known.table))

    def _new_rows(self, values: Sequence[float]) -> Sequence[float]:
        """The candidate's rows come first, in their own order."""
        gone = len(self.comparison.table) - len(values)
        return (*values, *repeat(nan, gone)) if gone else values

    def _means(self, column: str) -> tuple[Sequence[float], Sequence[float]]:
        return self._old_rows(self.comparison.known.means(column)), self._new_rows(self.comparison.new.means(column))

    def _repeats(self, column: str) -> tuple[Repeats, Repeats]:
        old, new = self.comparison.known.repeats(column), self.comparison.new.repeats(column)
        return list(map(self._old_rows, old)), list(map(self._new_rows, new))

    @cached_property
    def types(self) -> list[Scope]:
        return scopes_by(self.comparison.table)

    @cached_property
    def _variants(self) -> dict[str, bytes]:
        table = self.comparison.table
        variants = table.column(lambda group: group.variant)
        return {name: mask_of(variants.map(name.__eq__)) for name in table.variants}

    def by_variant(self, scope: Scope) -> list[Scope]:
        """Split a scope of a matrix, where one model's fall must not be averaged away by the others."""
        if len(self.comparison.table.variants) < 2:
            return [scope]
        parts = (scope.where(mask)._replace(variant=name) for name, mask in self._variants.items())
        return [part for part in parts if part.spans]

    def mask(self, test: Callable[[CaseState], bool]) -> bytes:
        return mask_of(self.comparison.states.map(test))

    @cached_property
    def critical(self) -> bytes:
        return self.mask(lambda state: state.critical)

    @cached_property
    def has_verdicts(self) -> bool:
        return any(state.before.verdicts or state.after.verdicts for state in self.comparison.states.distinct())

    @cached_property
    def has_errors(self) -> bool:
        return any(_errors(state)[0] or _errors(state)[2] for state in self.comparison.states.distinct())

    @cached_property
    def names(self) -> list[str]:
        """The metrics that a rule or an option can name."""
        return [name for name in self.series if name != "passed" or self.has_verdicts]

    def _is_graded(self, series: Series) -> bool:
        extents = (side.extents.get(series.metric.column) for side in (self.comparison.known, self.comparison.new))
        return any(extent.graded for extent in extents if extent)

    def is_listed(self, series: Series) -> bool:
        """Whether it is a number column, other than a `score` that is the verdict over again."""
        column = series.metric.column
        return bool(column) and (column != "score" or self._is_graded(series) or not self.has_verdicts)

    def _repeats_verdict(self, series: Series) -> bool:
        is_named = series.metric.column.startswith(NAMED_SCORE)
        return is_named and self.has_verdicts and not self._is_graded(series) and _alike(series, self.series["passed"])

    @cached_property
    def distinct(self) -> list[Series]:
        """The metrics that are shown and watched unasked: all but `passed`, and those that only repeat another."""
        found = [each for each in self.series.values() if self.is_listed(each) and not self._repeats_verdict(each)]
        # A harness's headline score is often one of its named scores over again.
        named = [each for each in found if each.metric.column.startswith(NAMED_SCORE)]
        headline = self.series.get("score")
        if headline in found and headline and any(_alike(headline, each) and each.metric.worse for each in named):
            found.remove(headline)
        return [*found, self.series["errors"]] if self.has_errors else found


def _alike(first: Series, second: Series) -> bool:
    def same(mine: object, theirs: object) -> bool:
        return mine == theirs or (mine != mine and theirs != theirs)

    def cases(series: Series, step: int) -> tuple[float, ...]:
        return (*series.old[::step], *series.new[::step])

    step = 1 + len(first.old) // _SAMPLE
    if not all(map(same, cases(first, step), cases(second, step))):
        return False
    return all(abs(a - b) < 1e-6 for a, b in zip(first.pairs(first.suite), second.pairs(second.suite), strict=True))
