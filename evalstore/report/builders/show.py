"""What `show` says about one version's results."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

from evalstore.baseline.side import Side
from evalstore.config import Suite
from evalstore.gate.levels import levels, metric_data, shown_metrics
from evalstore.gate.measures import Metric
from evalstore.gate.policy import matching
from evalstore.gate.scopes import Scope, scopes_by, whole_suite
from evalstore.model.history import History
from evalstore.model.snapshot import Snapshot
from evalstore.model.summary import summarize
from evalstore.model.text import safe
from evalstore.model.transcript import as_given
from evalstore.model.trial import COST_FIELDS, FAIL, JSON_FIELDS, OUTCOME_NAMES, PROSE_FIELDS, Trial
from evalstore.report import words
from evalstore.report.builders.data import side_data, table_keys
from evalstore.report.renderers.show import CaseTrials, ResultRow, VersionHeading, VersionResults
from evalstore.report.view import View

_NAMES = 12

Means = Mapping[Metric, Sequence[float]]


def _table(suite: Suite, results: Snapshot, view: View) -> list[ResultRow]:
    critical = results.table.tally(matching(results.table, suite.critical), view.by)
    rows = []
    for name, histories in sorted(results.table.tally(results.histories, view.by).items()):
        if view.has_row(name):
            rows.append(ResultRow(name, critical=True in critical[name], summary=summarize(histories)))
    return rows


def _scopes(results: Snapshot, view: View) -> list[Scope]:
    """Return the table's rows, and last the whole suite."""
    scopes = [scope for scope in scopes_by(results.table, view.by) if view.has_row(scope.name)]
    return [*scopes, whole_suite(results.table)]


def _listed_rows(results: Snapshot, view: View) -> list[int]:
    """Return the named cases; else all cases, or just those with a failure or an error."""
    if view.cases:
        return results.table.rows_of(view.cases)

    def is_listed(history: History, is_selected: bool) -> bool:
        if not (is_selected and history.ran):
            return False
        return view.all or FAIL in history.verdicts or history.errored

    selected = results.table.column(lambda group: view.has_type(group.type))
    return results.histories.zip(selected, is_listed).where(bool)


def _values(means: Means, row: int) -> dict[Metric, float]:
    return {metric: values[row] for metric, values in means.items() if not isnan(values[row])}


def _labels(side: Side) -> list[str]:
    if side.store is None:
        return []
    return [label for label, version in side.store.labels if version == side.version]


def _trial_data(trial: Trial) -> dict[str, Any]:
    fields = ("rerun", *PROSE_FIELDS, "score", "scores", *COST_FIELDS)
    data = {"outcome": OUTCOME_NAMES[trial.outcome], **{field: getattr(trial, field) for field in fields}}
    for field in JSON_FIELDS:
        if getattr(trial, field):
            data[field] = as_given(field, getattr(trial, field))
    if trial.model:
        data["model"] = trial.model
    return data


def _case_data(results: Snapshot, means: Means, row: int, view: View) -> dict[str, Any]:
    case, history = results.table[row], results.histories[row]
    data = case._asdict()
    data["tags"] = dict(case.tags)
    data["outcomes"] = [OUTCOME_NAMES[outcome] for outcome in history.scheduled]
    data["carried_from"] = history.carried or None
    if view.cases:
        data["trials"] = [_trial_data(trial) for trial in results.trials(row)]
    data["metrics"] = {metric.name: value for metric, value in _values(means, row).items()}
    return data


def version_data(suite: Suite, side: Side, results: Snapshot, view: View) -> dict[str, Any]:
    scopes = _scopes(results, view)
    *parts, whole = metric_data(suite, results, scopes)
    metrics = {scope.name: own for scope, own in zip(scopes[:-1], parts, strict=True)}
    table_key, name_key = table_keys(view.by)
    table = [
        {name_key: row.name, "critical": row.critical, **row.summary._asdict(), "metrics": metrics[row.name]}
        for row in _table(suite, results, view)
    ]
    data = {"name": suite.name, **side_data(side), "labels": _labels(side), "metrics": whole, table_key: table}
    data["carried"] = results.carried
    rows = _listed_rows(results, view) if view.all or view.cases else []
    if rows:
        means = {metric: results.means(metric.column) for metric in shown_metrics(suite, [results])}
        data["results"] = [_case_data(results, means, row, view) for row in rows]
    return data


def version_heading(suite: Suite, side: Side) -> VersionHeading:
    return VersionHeading(side.name, side.version, suite.name, _labels(side), side.inherited_from)


def named_cases(results: Snapshot, view: View) -> list[CaseTrials]:
    found = []
    for row in results.table.rows_of(view.cases):
        case = results.table[row]
        name = words.case_name(case, results.table.variants)
        found.append(CaseTrials(name, case, results.histories[row].carried, results.trials(row)))
    return found


def _case_result(results: Snapshot, means: Means, row: int) -> tuple[str, str]:
    parts = [words.tally(results.histories[row])]
    for metric, value in _values(means, row).items():
        parts.append(f"{safe(metric.name)} {metric.show(value)}")
    return words.case_name(results.table[row], results.table.variants), ", ".join(parts)


def version_results(suite: Suite, results: Snapshot, view: View) -> VersionResults:
    metrics, scopes = shown_metrics(suite, [results]), _scopes(results, view)
    columns = []
    for metric in metrics:
        columns.append((metric.label, [metric.show(level) for level in levels(results, metric, scopes, metric.stat)]))
    rows = _listed_rows(results, view)
    means = {metric: results.means(metric.column) for metric in metrics}
    return VersionResults(
        runs=len(results.runs),
        whole=results.whole,
        carried=results.carried,
        rows=[*_table(suite, results, view), ResultRow("all", critical=False, summary=results.summary)],
        has_rates=bool(results.has_verdicts or results.summary.errors or not metrics),
        metrics=columns,
        cases=[_case_result(results, means, row) for row in rows[: view.most(_NAMES)]],
        total_cases=len(rows),
    )
