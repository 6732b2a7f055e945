"""The metrics of a comparison, and the outcomes of its rules, as JSON has them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from evalstore.gate.falls import Check
from evalstore.gate.findings.groups import key_of
from evalstore.gate.findings.sentences import rule_sentence
from evalstore.report.metric_report import MetricReport, MetricRow
from evalstore.report.metric_words import relative


def _row(row: MetricRow) -> dict[str, Any]:
    values = row.values
    return {
        "old": values.old,
        "new": values.new,
        "delta": {"paired": values.cases, "estimate": values.change, "interval": row.interval, "p": row.p},
        "relative": relative(values),
        "outcome": row.outcome or None,
    }


def _measures(report: MetricReport) -> Iterator[dict[str, Any]]:
    key, table = ("type", "types") if report.view.by == "type" else ("value", "groups")
    for series in report.metrics.series.values():
        metric = series.metric
        if not (series in report.metrics.distinct or series is report.chosen or report.metrics.is_listed(series)):
            continue
        stats = report.stats(series)
        rows = report.rows([(series, report.scope, stat) for stat in stats], parts=False)
        if not rows:
            continue
        parts = report.part_rows(series, "mean", report.parts)
        yield {
            "name": metric.column or metric.name,
            "metric": metric.name,
            "better": metric.better,
            **_row(rows[0]),
            "bounded": metric.is_rate or bool(series.step),
            **{stat: _row(row) for stat, row in zip(stats[1:], rows[1:], strict=True)},
            table: [{key: row.name, "critical": row.critical, **_row(row)} for row in parts],
        }


def _rule(report: MetricReport, check: Check) -> dict[str, Any]:
    rule, key = check.rule, key_of(check)
    return {
        "metric": check.series.metric.name,
        "type": check.scope.name or None,
        "variant": check.scope.variant or None,
        **{name: getattr(rule, name) for name in ("stat", "bound", "amount", "relative")},
        **{name: getattr(check, name) for name in ("outcome", "cases", "old", "new", "worst", "cases_needed")},
        "key": str(key) if key else None,
        "message": rule_sentence(check, report.review),
    }


def data(report: MetricReport) -> dict[str, Any]:
    found: dict[str, Any] = {
        "measures": list(_measures(report)),
        "rules": [_rule(report, check) for check in report.review.checks],
    }
    table, view = report.review.comparison.table, report.view
    rows = table.rows_of(view.cases) if view.cases or not report.chosen else report.moved_rows
    if view.cases or report.chosen:
        found["metric_cases"] = [
            {"id": case.id, "type": case.type, "variant": case.variant or None, "metrics": report.case_values(row)}
            for row, case in zip(rows, map(table.__getitem__, rows), strict=True)
        ]
    return found
