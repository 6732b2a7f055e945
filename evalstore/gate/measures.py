"""The metrics that a set of results has, with all that is known about each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple, cast

from evalstore.config import Suite
from evalstore.errors import EvalstoreError, suggestion
from evalstore.model.metrics import (
    ANY_VALUE,
    RATES,
    Better,
    MetricSettings,
    find_name,
    is_spending,
    metric_name,
    standard_direction,
)
from evalstore.model.run import NAMED_SCORE
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import listed


class Metric(NamedTuple):
    name: str
    column: str = ""
    """Among a run's numbers. The rates have none."""
    better: Better | None = None
    scale: float = 1.0
    """The width of its range."""
    spending: bool = False
    """Time, tokens or money."""
    bounds: tuple[float, float] = ANY_VALUE
    """Its lowest and highest possible value, as far as those are known."""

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
    def stat(self) -> str:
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
        return f"{value:.{2 - int(f'{value:e}'.partition('e')[2])}f}".rstrip("0")
    return "0" if abs(value) < 1e-12 else f"{value:.3g}"


def _scale(low: float, high: float, declared: tuple[float, float] | None) -> float:
    if declared:
        return max(high, declared[1]) - min(low, declared[0])
    if low >= 0 and high <= 1:
        return 1.0
    if low >= 1 and high <= 5:
        return 4.0
    return max(high, 0) - min(low, 0)


def _bounds(
    low: float, high: float, declared: tuple[float, float] | None, better: Better | None
) -> tuple[float, float]:
    """A metric with no direction may be a count, which has merely stayed small so far."""
    if declared:
        return min(low, declared[0]), max(high, declared[1])
    for usual in ((0, 1), (1, 5)):
        if usual[0] <= low and high <= usual[1]:
            return usual if better in ("higher", "lower") else ANY_VALUE
    return (0, inf) if low >= 0 else ANY_VALUE


def _order(column: str) -> tuple[bool, str]:
    return column in ("latency", "tokens", "cost"), column.casefold()


def metrics_of(suite: Suite, snapshots: Sequence[Snapshot]) -> dict[str, Metric]:
    """Return the scores, then cost, latency and tokens. Where files differ on a direction, the first decides."""
    columns = {metric_name(column): column for each in snapshots for column in each.extents}
    declared = {find_name(settings.name, columns): settings for settings in suite.metrics}
    stated = {
        name: way for each in snapshots[::-1] for run in each.runs for name, way in dict(run.header.better).items()
    }
    metrics = {}
    for name, column in sorted(columns.items(), key=lambda item: _order(item[1])):
        extents = [each.extents[column] for each in snapshots if column in each.extents]
        settings = declared.get(name, MetricSettings(name))
        from_file = stated.get(column.removeprefix(NAMED_SCORE)) if column.startswith(NAMED_SCORE) else None
        better = settings.better or cast(Better | None, from_file) or standard_direction(name)
        bounds = settings.range or (suite.score_range if name == "score" else None)
        low, high = min(each.low for each in extents), max(each.high for each in extents)
        metrics[name] = Metric(
            name=name,
            column=column,
            better=better,
            scale=_scale(low, high, bounds),
            bounds=_bounds(low, high, bounds, better),
            spending=is_spending(name) and better != "higher",
        )
    return metrics


def no_such_metric(wanted: str, names: Iterable[str]) -> str:
    """Return the remedy for a name that matches no metric."""
    known = list(names)
    return f"{suggestion(wanted, known)}The results have {listed(known, len(known), 12)}."


def require_metric(wanted: str, names: Iterable[str]) -> str:
    known = list(names)
    if (name := find_name(wanted, known)) is None:
        raise EvalstoreError(f"There is no metric {wanted!r}.", no_such_metric(wanted, known))
    return name
