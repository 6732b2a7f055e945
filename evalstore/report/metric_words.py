"""Metrics and their changes, as reports word them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from evalstore.config import CONFIG, DEFAULT, Suite
from evalstore.gate.measures import Metric, short_number
from evalstore.gate.series import Values
from evalstore.stats.estimates import Interval


def label(metric: Metric, stat: str) -> str:
    return metric.name if stat == "mean" else f"{metric.name} {stat}"


def relative(values: Values) -> float | None:
    """The change as a share of the baseline; there is none from zero."""
    return values.change / abs(values.old) if values.old else None


def change_words(metric: Metric, values: Values, interval: Interval | None) -> str:
    """Such as "-0.12 (-0.2 to -0.04)". Rates are in points, and time, tokens and money in percent."""

    def signed(change: float) -> str:
        if metric.is_rate:
            size = f"{abs(100 * change):.1f}"
        elif metric.spending and values.old:
            size = f"{abs(change / values.old):,.0%}"
        elif not metric.spending and metric.scale <= 10 and max(abs(values.old), abs(values.new)) >= 0.005:
            size = f"{abs(change):.{metric.decimals}f}"
        else:
            size = short_number(abs(change))
        return size if not size.strip("0.%") else f"{'-' if change < 0 else '+'}{size}"

    estimate = f"{signed(values.change)} points" if metric.is_rate else signed(values.change)
    if interval is None or signed(interval[0]) == signed(interval[1]):
        return estimate
    return f"{estimate} ({signed(interval[0])} to {signed(interval[1])})"


def declaration(suite: Suite, metrics: list[Metric]) -> Iterator[str]:
    """Yield the lines of a config that give metrics a direction."""
    table = "metrics" if suite.name == DEFAULT else f"suites.{suite.name}.metrics"
    for metric in metrics:
        escaped = metric.name.replace("\\", "\\\\").replace('"', '\\"')
        key = metric.name if re.fullmatch(r"[\w-]+", metric.name, re.ASCII) else f'"{escaped}"'
        yield f"[{table}.{key}]"
        yield 'better = "higher"  # or "lower", or "neither" to leave it alone'


DECLARE = f"To say which way is good, add to {CONFIG}:"
