"""The metrics that a set of results has, with all that is known about each."""

from collections.abc import Iterable, Sequence
from math import inf, nan
from typing import NamedTuple, cast

from evalstore.config import Suite
from evalstore.errors import EvalstoreError, suggestion
from evalstore.gate.scales import USUAL, Range, Scale, scale_of, spanning
from evalstore.model.metrics import (
    ANY_VALUE,
    RATES,
    Better,
    MetricSettings,
    Stat,
    columns_by_name,
    find_name,
    is_spending,
    metric_name,
    standard_direction,
)
from evalstore.model.run import NAMED_SCORE
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import listed
from evalstore.model.trial import COUNTS, USAGE

SMALLEST_FALL, ORDINARY_FALL, LARGE_FALL = 0.02, 0.05, 0.1
"""Shares of the scale. Harmless edits really do move a score by amounts between the first two."""
HALF = 0.5 - 1e-9
"""The share of the scale whose loss breaks a critical case."""
_LEAST_SLOWDOWN, _LEAST_RISE = 0.25, 0.1
"""For time, tokens and money, as a share of the baseline. A provider's speed varies from hour to hour."""
_LEAST_SECONDS = 0.1


class Metric(NamedTuple):
    name: str
    column: str = ""
    """Among a run's numbers. The rates have none."""
    better: Better | None = None
    range: Scale = Scale(0, 1)
    spending: bool = False
    """Time, tokens, money, tool calls or turns."""
    bounds: tuple[float, float] = ANY_VALUE
    """Its lowest and highest possible value, as far as those are known."""

    @property
    def scale(self) -> float:
        """The width of its range."""
        return self.range.width

    @property
    def is_rate(self) -> bool:
        return self.name in RATES

    @property
    def worse(self) -> int:
        """The sign of a change for the worse; 0 if there is no such thing, or nobody has said."""
        return {"higher": -1, "lower": 1}.get(self.better or "", 0)

    @property
    def is_score(self) -> bool:
        """Whether it measures quality, in a known direction."""
        return bool(self.worse) and not self.spending and not self.is_rate

    @property
    def is_measure(self) -> bool:
        """Whether it is, or may be, about quality: a score, or a number whose direction nobody has declared."""
        return self.is_score or self.better is None

    @property
    def watched_signs(self) -> tuple[int, ...]:
        """The directions in which a move needs a look."""
        if self.better is None:
            return -1, 1
        return (self.worse,) if self.worse else ()

    def smallest_move(self, old: float) -> float:
        """Return the smallest move from `old` that matters."""
        if self.name == "latency":
            return max(_LEAST_SLOWDOWN * old, _LEAST_SECONDS)
        if self.spending:
            return _LEAST_RISE * old
        if self.worse:
            return SMALLEST_FALL * self.scale
        # A length or a count has no real scale, so a fifth of its value is enough too.
        return min(LARGE_FALL * self.scale, max(2 * LARGE_FALL * abs(old), SMALLEST_FALL * self.scale))

    def is_stray(self, value: float) -> bool:
        least, most = self.range.plausible
        return self.is_score and (value < least or value > most)

    def usable(self, value: float) -> float:
        """Return a value as the gate counts it. A stray one must not pass for a gain: if far out, it is no value."""
        if not self.is_stray(value):
            return value
        nearest = min(max(value, self.range.low), self.range.high)
        if self.worse * (value - nearest) > 0:
            return value
        return nearest if abs(value - nearest) <= self.scale else nan

    @property
    def stat(self) -> Stat:
        """The statistic that is watched and shown unasked."""
        return "p95" if self.name == "latency" else "mean"

    @property
    def label(self) -> str:
        return self.name if self.stat == "mean" else f"{self.name} {self.stat}"

    @property
    def decimals(self) -> int:
        return 3 if self.scale <= 1 else 2

    def show(self, value: float | None) -> str:
        if value is None:
            return "-"
        if self.is_rate:
            return f"{100 * value:.1f}%"
        if self.name == "latency":
            return f"{short_number(value)} s"
        # Scores line up in a table if they have the same decimals.
        if not self.spending and self.scale <= 10 and (abs(value) >= 0.005 or abs(value) < 1e-12):
            return f"{value:z.{self.decimals}f}"
        return short_number(value)

    def show_size(self, change: float) -> str:
        """Word the size of a change."""
        return f"{100 * abs(change):.1f} points" if self.is_rate else self.show(abs(change))


PASSED = Metric("passed", better="higher", bounds=(0, 1))
ERRORS = Metric("errors", better="lower", bounds=(0, 1))


def short_number(value: float) -> str:
    """Three digits, with an exponent only for what nobody would read without."""
    if 100 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    if 1e-9 <= abs(value) < 1e-4:
        exponent = int(f"{value:e}".partition("e")[2])
        return f"{value:.{2 - exponent}f}".rstrip("0")
    return "0" if abs(value) < 1e-12 else f"{value:.3g}"


def _bounds(scale: Scale, declared: Range | None, better: Better | None) -> Range:
    """A metric with no direction may be a count, which has merely stayed small so far."""
    if declared:
        return declared
    if (scale.low, scale.high) in USUAL:
        return (scale.low, scale.high) if better in ("higher", "lower") else ANY_VALUE
    return (0, inf) if scale.low >= 0 else ANY_VALUE


def _order(column: str) -> tuple[bool, str]:
    return column in USAGE, column.casefold()


def _stated_directions(snapshots: Sequence[Snapshot]) -> dict[str, Better]:
    """Return, by column, the directions that the result files gave. Where they differ, the first version decides."""
    stated = {}
    for snapshot in reversed(snapshots):
        for run in snapshot.runs:
            for name, way in run.header.better:
                stated[NAMED_SCORE + name] = cast(Better, way)
    return stated


def _direction_of(settings: MetricSettings, stated: Better | None, name: str) -> Better | None:
    if stated and "better" in settings.unlanded:
        return stated
    return settings.better or stated or standard_direction(name)


def _scale(metric: Metric, settings: MetricSettings, having: Sequence[Snapshot]) -> Scale:
    declared = Scale(*settings.range, plausible=settings.range) if settings.range else None
    if declared and "range" not in settings.unlanded:
        return declared
    if metric.spending:
        extents = [snapshot.extents[metric.column] for snapshot in having]
        return declared or spanning(min(each.low for each in extents), max(each.high for each in extents))
    inferred = scale_of(metric.column, having, is_score=metric.is_score)
    if declared is None:
        return inferred
    if declared.width <= inferred.width:
        return declared
    # Until a wider range has landed, it says which values are real, and does not make a fall smaller.
    return inferred._replace(plausible=declared.plausible)


def _metric(column: str, settings: MetricSettings, stated: Better | None, having: Sequence[Snapshot]) -> Metric:
    name = metric_name(column)
    better = _direction_of(settings, stated, name)
    if column in COUNTS:
        better = settings.better or "lower"
    spending = column in COUNTS or (is_spending(name) and better != "higher")
    metric = Metric(name=name, column=column, better=better, spending=spending)
    scale = _scale(metric, settings, having)
    return metric._replace(range=scale, bounds=_bounds(scale, settings.range, better))


def metrics_of(suite: Suite, snapshots: Sequence[Snapshot]) -> dict[str, Metric]:
    """Return the scores, then the usage."""
    columns = columns_by_name(column for snapshot in snapshots for column in snapshot.extents)
    declared = {find_name(settings.name, columns): settings for settings in suite.metrics}
    stated = _stated_directions(snapshots)
    metrics = {}
    for column in sorted(columns.values(), key=_order):
        name = metric_name(column)
        settings = declared.get(name, MetricSettings(name))
        if name == "score" and not settings.range:
            settings = settings._replace(range=suite.score_range)
        having = [snapshot for snapshot in snapshots if column in snapshot.extents]
        metrics[name] = _metric(column, settings, stated.get(column), having)
    return metrics


def no_such_metric(wanted: str, names: Iterable[str]) -> str:
    """Return the remedy for a name that matches no metric."""
    known = list(names)
    return f"{suggestion(wanted, known)}The results have {listed(known, len(known), 12)}."


def require_metric(wanted: str, names: Iterable[str]) -> str:
    known = list(names)
    name = find_name(wanted, known)
    if name is None:
        raise EvalstoreError(f"There is no metric {wanted!r}.", no_such_metric(wanted, known))
    return name
