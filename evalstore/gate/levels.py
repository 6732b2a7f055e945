"""The metrics of one version by itself."""

from collections.abc import Sequence
from itertools import chain
from math import fsum
from typing import Any

from evalstore.config import Suite
from evalstore.gate.scopes import Scope, whole_suite
from evalstore.model.column import numbers_among
from evalstore.model.snapshot import Snapshot
from evalstore.stats.percentiles import percentile
lazy from evalstore.gate.measures import Metric, metrics_of

SHARES = {"p50": 0.5, "p95": 0.95}


def pooled(parts: Sequence[Sequence[float]]) -> Sequence[float]:
    """Return the values of several columns together, less the missing ones."""
    if len(parts) == 1:
        return numbers_among(parts[0])
    return numbers_among(tuple(chain.from_iterable(parts)))


def level_of(columns: Sequence[Sequence[float]], scope: Scope, stat: str) -> float | None:
    values = pooled([scope.pick(column) for column in columns])
    if not values:
        return None
    if stat in SHARES:
        return percentile(values, SHARES[stat])
    return fsum(values) / len(values)


def levels(results: Snapshot, metric: Metric, scopes: Sequence[Scope], stat: str = "mean") -> list[float | None]:
    """Return a statistic of each scope; None where no case has a value."""
    if metric.column not in results.extents:
        return [None] * len(scopes)
    columns = results.repeats(metric.column) if stat in SHARES else [results.means(metric.column)]
    return [level_of(columns, scope, stat) for scope in scopes]


def shown_metrics(suite: Suite, snapshots: Sequence[Snapshot]) -> list[Metric]:
    """Return the metrics of some versions, less a `score` that only repeats the verdict."""
    metrics = metrics_of(suite, snapshots)
    if not any(snapshot.has_own_score for snapshot in snapshots):
        metrics.pop("score", None)
    return list(metrics.values())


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
        (level,) = levels(results, metric, [whole_suite(results.table)], metric.stat)
        if level is not None:
            found[metric] = level
    return found
