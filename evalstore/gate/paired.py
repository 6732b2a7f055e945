"""Every metric of a comparison, as series that rules can test and reports can show."""

from functools import cached_property, partial
from math import isnan

from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Key
from evalstore.gate.landmarks import Landmarks
from evalstore.gate.measurements import Measurements, RepeatNoise, Shares, Stored
from evalstore.gate.references import References
from evalstore.gate.scopes import Scope, scopes_by, whole_suite
from evalstore.gate.series import RateSeries, Series
from evalstore.model.column import Column
from evalstore.model.history import History
from evalstore.model.run import NAMED_SCORE
from evalstore.model.snapshot import Snapshot
from evalstore.model.summary import error_fraction
lazy from evalstore.gate.measures import ERRORS, PASSED, Metric, metrics_of

_SAMPLE = 500


def _passes(histories: Column[History]) -> Shares:
    return Shares(histories.map(lambda history: history.fraction))


def _errors_before(state: CaseState) -> tuple[int, int]:
    return error_fraction(state.was if state.was.ran else state.before)


def _is_same(first: float, second: float) -> bool:
    return first == second or (isnan(first) and isnan(second))


def _alike(first: Series, second: Series) -> bool:
    """Whether two series hold the same values: a sample settles most, and the sums the rest."""
    step = 1 + len(first.old) // _SAMPLE
    for mine, theirs in ((first.old, second.old), (first.new, second.new)):
        if not all(map(_is_same, mine[::step], theirs[::step], strict=True)):
            return False
    sums = zip(first.pairs(first.suite), second.pairs(second.suite), strict=True)
    return all(abs(mine - theirs) < 1e-6 for mine, theirs in sums)


class Metrics:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.suite = whole_suite(comparison.table)
        self.series: dict[str, Series] = {}
        """As a report shows them."""
        self.references: dict[str, References] = {}
        """For the metrics that are about quality. Usage is only compared with the baseline itself."""
        states = comparison.states
        before, after = states.map(lambda state: state.before), states.map(lambda state: state.after)
        self._add_rate(PASSED, _passes(before), _passes(after))
        self._add_rate(ERRORS, Shares(states.map(_errors_before)), Shares(after.map(error_fraction)))
        self.landmarks = {"passed": Landmarks(comparison, PASSED, partial(self.values_in, metric=PASSED))}
        """For the measures, by name."""
        for name, metric in metrics_of(comparison.suite, [comparison.known, comparison.new]).items():
            self.series[name] = self._recorded(metric)
            if metric.is_measure:
                self.references[name] = References(comparison, self.series[name])
                self.series[name] = self.references[name].shown
                self.landmarks[name] = self.references[name].landmarks

    def _add_rate(self, rate: Metric, before: Shares, after: Shares) -> None:
        noise = RepeatNoise(self.comparison, rate.name, rate.column)
        self.series[rate.name] = RateSeries(rate, self.suite, before, after, noise)

    def values_in(self, version: Snapshot, metric: Metric) -> Measurements:
        """Return any version's values of a metric, in the comparison's rows."""
        memory = self.comparison.memory
        if metric.name in self.references:
            return self.references[metric.name].of_version(version)
        if metric is PASSED:
            return _passes(memory.histories(version))
        if metric is ERRORS:
            return Shares(memory.histories(version).map(error_fraction))
        return self._stored(version, metric)

    def _stored(self, version: Snapshot, metric: Metric) -> Stored:
        return Stored(version, metric.column, self.comparison.memory.index_of(version.table))

    def _recorded(self, metric: Metric) -> Series:
        comparison = self.comparison
        before, after = self._stored(comparison.known, metric), self._stored(comparison.new, metric)
        return Series(metric, self.suite, before, after, RepeatNoise(comparison, metric.name, metric.column))

    def gated(self, name: str) -> Series:
        """Return a metric as the gate tests it."""
        return self.references[name].gated if name in self.references else self.series[name]

    @cached_property
    def types(self) -> list[Scope]:
        return scopes_by(self.comparison.table)

    @cached_property
    def _variants(self) -> dict[str, bytes]:
        table = self.comparison.table
        variants = table.column(lambda group: group.variant)
        return {name: variants.mask(name.__eq__) for name in table.variants}

    def by_variant(self, scope: Scope) -> list[Scope]:
        """Split a scope of a matrix, where one model's fall must not be averaged away by the others."""
        if len(self.comparison.table.variants) < 2:
            return [scope]
        parts = (scope.where(mask)._replace(variant=name) for name, mask in self._variants.items())
        return [part for part in parts if part.spans]

    def variant_of(self, row: int) -> str:
        """Return a case's variant, if the suite has several."""
        table = self.comparison.table
        return table[row].variant if len(table.variants) > 1 else ""

    def case_key(self, metric: Metric, row: int) -> Key:
        return Key(metric.name, "cases", variant=self.variant_of(row))

    def gap_key(self, metric: Metric, row: int) -> Key:
        return Key(metric.name, "missing", variant=self.variant_of(row))

    @cached_property
    def critical(self) -> bytes:
        return self.comparison.states.mask(lambda state: state.critical)

    @cached_property
    def critical_cases(self) -> Scope:
        return self.suite.where(self.critical)

    @cached_property
    def has_verdicts(self) -> bool:
        return any(state.before.verdicts or state.after.verdicts for state in self.comparison.counts)

    @cached_property
    def has_errors(self) -> bool:
        return any(_errors_before(state)[0] or error_fraction(state.after)[0] for state in self.comparison.counts)

    @cached_property
    def names(self) -> list[str]:
        """The metrics that a rule or an option can name."""
        return [name for name in self.series if name != "passed" or self.has_verdicts]

    def _is_graded(self, series: Series) -> bool:
        """Whether it has values other than 0 and 1."""
        extents = (side.extents.get(series.metric.column) for side in (self.comparison.known, self.comparison.new))
        return any(extent.graded for extent in extents if extent)

    def is_check(self, series: Series) -> bool:
        """Whether a score only says pass or fail: it has a direction, and no values but 0 and 1."""
        return series.metric.is_score and not self._is_graded(series)

    def is_check_on_a_side(self, series: Series) -> bool:
        extents = (side.extents.get(series.metric.column) for side in (self.comparison.known, self.comparison.new))
        return series.metric.is_score and any(not extent.graded for extent in extents if extent)

    def is_listed(self, series: Series) -> bool:
        """Whether it is a number column, other than a `score` that is the verdict over again."""
        if series.metric.column == "score":
            return self.comparison.known.has_own_score or self.comparison.new.has_own_score
        return bool(series.metric.column)

    def _are_alike(self, first: str, second: str) -> bool:
        """They must agree in what the candidate has, and in what an earlier version of the push fills in."""
        return _alike(self.series[first], self.series[second]) and _alike(self.gated(first), self.gated(second))

    def _repeats_verdict(self, series: Series) -> bool:
        if not series.metric.column.startswith(NAMED_SCORE) or not self.has_verdicts or self._is_graded(series):
            return False
        is_the_verdict = all(run.header.deciders == {series.metric.name.lower()} for run in self.comparison.new.runs)
        return (is_the_verdict and self.comparison.new.has_verdicts) or self._are_alike(series.metric.name, "passed")

    def _repeats_named_score(self, series: Series) -> bool:
        """A harness's headline score is often one of its named scores over again."""
        if series.metric.name != "score":
            return False
        for name, other in self.series.items():
            if other.metric.column.startswith(NAMED_SCORE) and other.metric.worse and self._are_alike("score", name):
                return not self._repeats_verdict(other)
        return False

    @cached_property
    def distinct(self) -> list[Series]:
        """The metrics that are shown and watched unasked: all but `passed`, and those that only repeat another."""
        found = []
        for series in filter(self.is_listed, self.series.values()):
            if not (self._repeats_verdict(series) or self._repeats_named_score(series)):
                found.append(series)
        if self.has_errors:
            found.append(self.series["errors"])
        return found

    @cached_property
    def measures(self) -> list[References]:
        """The distinct metrics that are about quality."""
        return [self.references[each.metric.name] for each in self.distinct if each.metric.is_measure]
