"""Metrics and their changes, as reports word them."""

import re
from collections.abc import Iterator

from evalstore.config import DEFAULT, Suite
from evalstore.gate.series import Values
from evalstore.stats.estimates import Interval
lazy from evalstore.gate.measures import Metric, short_number


def label(metric: Metric, stat: str) -> str:
    return metric.name if stat == "mean" else f"{metric.name} {stat}"


def relative(values: Values) -> float | None:
    """The change as a share of the baseline; there is none from zero."""
    return values.change / abs(values.old) if values.old else None


def _size(metric: Metric, values: Values, change: float) -> str:
    if metric.is_rate:
        return f"{abs(100 * change):.1f}"
    if metric.spending and values.old:
        return f"{abs(max(change / values.old, -1)):,.0%}"  # An interval may reach below nothing.
    if not metric.spending and metric.scale <= 10 and max(abs(values.old), abs(values.new)) >= 0.005:
        return f"{abs(change):.{metric.decimals}f}"
    return short_number(abs(change))


def _signed(metric: Metric, values: Values, change: float) -> str:
    size = _size(metric, values, change)
    rounds_to_zero = not size.strip("0.%")
    if rounds_to_zero:
        return size
    return f"-{size}" if change < 0 else f"+{size}"


def change_words(metric: Metric, values: Values, interval: Interval | None) -> str:
    """Such as "-0.12 (-0.2 to -0.04)". Rates are in points, and time, tokens and money in percent."""
    estimate = _signed(metric, values, values.change)
    if metric.is_rate:
        estimate += " points"
    if interval is None:
        return estimate
    low, high = _signed(metric, values, interval[0]), _signed(metric, values, interval[1])
    return estimate if low == high else f"{estimate} ({low} to {high})"


def _toml_key(name: str) -> str:
    if re.fullmatch(r"[\w-]+", name, re.ASCII):
        return name
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def declaration(suite: Suite, metrics: list[Metric]) -> Iterator[str]:
    """Yield the lines of a config that give metrics a direction."""
    table = "metrics" if suite.name == DEFAULT else f"suites.{suite.name}.metrics"
    for metric in metrics:
        yield f"[{table}.{_toml_key(metric.name)}]"
        yield 'better = "higher"  # or "lower", or "neither" to leave it alone'
