"""The metrics of a comparison, and the outcomes of its rules, as JSON has them."""

from collections.abc import Iterator
from math import isnan
from typing import Any

from evalstore.gate.falls import Check
from evalstore.gate.findings.groups import key_of
from evalstore.gate.findings.sentences import rule_sentence
from evalstore.gate.series import Series
from evalstore.report.builders.metric_words import relative
from evalstore.report.builders.metrics import MetricBuilder, MetricChange


def _change(change: MetricChange) -> dict[str, Any]:
    values = change.values
    return {
        "old": values.old,
        "new": values.new,
        "delta": {"paired": values.cases, "estimate": values.change, "interval": change.interval, "p": change.p},
        "relative": relative(values),
        "outcome": change.outcome or None,
    }


def _parts(builder: MetricBuilder, series: Series, name_key: str) -> list[dict[str, Any]]:
    parts = []
    for change in builder.changes_by_part(series, "mean", builder.parts):
        critical = change.scope.touches(builder.metrics.critical)
        parts.append({name_key: change.scope.title, "critical": critical, **_change(change)})
    return parts


def _measures(builder: MetricBuilder) -> Iterator[dict[str, Any]]:
    metrics = builder.metrics
    for series in metrics.series.values():
        if not (series in metrics.distinct or series is builder.chosen or metrics.is_listed(series)):
            continue
        changes = builder.changes([(series, builder.scope, stat) for stat in builder.stats(series)])
        if not changes:
            continue
        metric = series.metric
        mean, *percentiles = changes
        measure = {
            "name": metric.column or metric.name,
            "metric": metric.name,
            "better": metric.better,
            **_change(mean),
            "bounded": metric.is_rate or bool(series.step),
        }
        for change in percentiles:
            measure[change.stat] = _change(change)
        if builder.view.by == "type":
            measure["types"] = _parts(builder, series, "type")
        else:
            measure["groups"] = _parts(builder, series, "value")
        yield measure


def _rule(builder: MetricBuilder, check: Check) -> dict[str, Any]:
    rule, key = check.rule, key_of(check)
    return {
        "metric": check.series.metric.name,
        "type": check.scope.name or None,
        "variant": check.scope.variant or None,
        "stat": rule.stat,
        "bound": rule.bound,
        "amount": rule.amount,
        "relative": rule.relative,
        "outcome": check.outcome,
        "cases": check.cases,
        "old": check.old,
        "new": check.new,
        "worst": check.worst,
        "cases_needed": check.cases_needed,
        "key": str(key) if key else None,
        "message": rule_sentence(check, builder.review),
    }


def _number(value: float) -> float | None:
    return None if isnan(value) else value


def _case(builder: MetricBuilder, row: int) -> dict[str, Any]:
    case = builder.review.comparison.table[row]
    values = {metric.name: {"old": _number(old), "new": _number(new)} for metric, old, new in builder.case_values(row)}
    return {"id": case.id, "type": case.type, "variant": case.variant or None, "metrics": values}


def metrics_data(builder: MetricBuilder) -> dict[str, Any]:
    data: dict[str, Any] = {
        "measures": list(_measures(builder)),
        "rules": [_rule(builder, check) for check in builder.review.checks],
    }
    if builder.view.cases:
        rows = builder.review.comparison.table.rows_of(builder.view.cases)
    elif builder.chosen:
        rows = builder.moved_rows(builder.chosen)
    else:
        return data
    return data | {"metric_cases": [_case(builder, row) for row in rows]}
