"""The metrics of one version by itself."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, compress
from math import fsum, isnan
from operator import eq
from typing import Any

from evalstore.config import Suite
from evalstore.gate.measures import Metric, metrics_of
from evalstore.gate.metrics.scopes import Scope, whole_suite
from evalstore.model.snapshot import Snapshot
from evalstore.stats.percentiles import percentile

SHARES = {"p50": 0.5, "p95": 0.95}


def levels(results: Snapshot, metric: Metric, scopes: Sequence[Scope], stat: str = "mean") -> list[float | None]:
    """Return a statistic of each scope; None where no case has a value."""
    if metric.column not in results.extents:
        return [None for _ in scopes]
    columns = results.repeats(metric.column) if stat in SHARES else [results.means(metric.column)]
    return [level_of(columns, scope, stat) for scope in scopes]


def level_of(columns: Sequence[Sequence[float]], scope: Scope, stat: str) -> float | None:
    values = pooled([scope.pick(column) for column in columns])
    if not values:
        return None
    return percentile(values, SHARES[stat]) if stat in SHARES else fsum(values) / len(values)


def known(values: Sequence[float]) -> Sequence[float]:
    return tuple(compress(values, map(eq, values, values))) if isnan(sum(values)) else values


def pooled(parts: Sequence[Sequence[float]]) -> Sequence[float]:
    return known(parts[0] if len(parts) == 1 else tuple(chain.from_iterable(parts)))


def shown_metrics(suite: Suite, snapshots: Sequence[Snapshot]) -> list[Metric]:
    """Return the metrics of some versions, less a `score` that only repeats the verdict."""
    graded = any(each.extents["score"].graded or not each.has_verdicts for each in snapshots if "score" in each.extents)
    return [metric for name, metric in metrics_of(suite, snapshots).items() if name != "score" or graded]


def metric_data(suite: Suite, results: Snapshot, scopes: Sequence[Scope]) -> list[dict[str, dict[str, Any]]]:
    """Return each scope's metrics, by name."""
    found: list[dict[str, dict[str, Any]]] = [{} for _ in scopes]
    for metric in shown_metrics(suite, [results]):
        for stat in dict.fromkeys(["mean", metric.stat]):
            for own, level in zip(found, levels(results, metric, scopes, stat), strict=True):
                own.setdefault(metric.name, {"better": metric.better})[stat] = level
    return found


def whole_levels(suite: Suite, results: Snapshot) -> dict[Metric, float]:
    """Return each metric's usual statistic over the whole suite."""
    found = {}
    for metric in shown_metrics(suite, [results]):
        if (level := levels(results, metric, [whole_suite(results.table)], metric.stat)[0]) is not None:
            found[metric] = level
    return found
