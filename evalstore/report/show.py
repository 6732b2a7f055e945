"""One version's results, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any

from evalstore.baseline.project import Side
from evalstore.config import Suite
from evalstore.gate.levels import levels, metric_data, shown_metrics
from evalstore.gate.measures import Metric
from evalstore.gate.policy import matching
from evalstore.gate.scopes import Scope, scopes_by, whole_suite
from evalstore.model.snapshot import Snapshot
from evalstore.model.summary import Summary, summarize
from evalstore.model.text import count, listed, safe
from evalstore.model.trial import COST_FIELDS, FAIL, OUTCOME_NAMES, TEXT_FIELDS, Trial
from evalstore.report import words
from evalstore.report.builders.data import side_data
from evalstore.report.renderers.excerpt import field_lines
from evalstore.report.renderers.terminal import table
from evalstore.report.view import View


def _slices(suite: Suite, results: Snapshot, view: View) -> list[tuple[str, bool, Summary]]:
    critical = results.table.tally(matching(results.table, suite.critical), view.by)
    return [
        (name, critical[name][True] > 0, summarize(histories))
        for name, histories in sorted(results.table.tally(results.histories, view.by).items())
        if view.by != "type" or view.has_type(name)
    ]


def _rows(results: Snapshot, view: View) -> list[int]:
    """Return the named cases; else all cases, or just those with a failure or an error."""
    if view.cases:
        return results.table.rows_of(view.cases)
    wanted = results.table.column(lambda group: view.has_type(group.type))
    listed = results.histories.map(lambda each: each.ran and (view.all or FAIL in each.verdicts or each.errored))
    return listed.zip(wanted, bool.__and__).where(bool)


def _trial(trial: Trial) -> dict[str, Any]:
    fields = ("rerun", *TEXT_FIELDS, "score", "scores", *COST_FIELDS)
    return {"outcome": OUTCOME_NAMES[trial.outcome], **{field: getattr(trial, field) for field in fields}}


def _scopes(results: Snapshot, view: View) -> list[Scope]:
    """Return the table's rows, and last the whole suite."""
    scopes = [each for each in scopes_by(results.table, view.by) if view.by != "type" or view.has_type(each.name)]
    return [*scopes, whole_suite(results.table)]


def _case_data(results: Snapshot, row: int, view: View) -> dict[str, Any]:
    case, history = results.table[row], results.histories[row]
    found = case._asdict() | {"tags": dict(case.tags), "outcomes": [OUTCOME_NAMES[each] for each in history.scheduled]}
    found["carried_from"] = history.carried or None
    if view.cases:
        found["trials"] = list(map(_trial, results.trials(row)))
    return found


def data(suite: Suite, side: Side, results: Snapshot, view: View) -> dict[str, Any]:
    scopes = _scopes(results, view)
    *parts, whole = metric_data(suite, results, scopes)
    metrics = {scope.name: own for scope, own in zip(scopes, parts, strict=False)}
    key, table_key = ("type", "types") if view.by == "type" else ("value", "groups")
    slices = [
        {key: name, "critical": critical, **summary._asdict(), "metrics": metrics[name]}
        for name, critical, summary in _slices(suite, results, view)
    ]
    facts = {"name": suite.name, **side_data(side), "labels": _labels(side), "metrics": whole, table_key: slices}
    facts["carried"] = results.carried
    if rows := _rows(results, view) if view.all or view.cases else ():
        means = {metric.name: results.means(metric.column) for metric in shown_metrics(suite, [results])}
        facts["results"] = [
            _case_data(results, row, view)
            | {"metrics": {name: values[row] for name, values in means.items() if not isnan(values[row])}}
            for row in rows
        ]
    return facts


def _labels(side: Side) -> list[str]:
    return [label for label, version in side.store.labels if version == side.version] if side.store else []


def _case(results: Snapshot, row: int) -> Iterator[str]:
    case = results.table[row]
    tags = "".join(f", {key}={value}" if value else f", {key}" for key, value in case.tags)
    carried = f", carried from {source[:8]}" if (source := results.histories[row].carried) else ""
    yield safe(f"Case {words.case_name(case, results.table.variants)} ({case.type}{tags}){carried}")
    for number, trial in enumerate(results.trials(row), 1):
        numbers = {name: getattr(trial, name) for name in ("score", *COST_FIELDS)} | dict(trial.scores or {})
        facts = "".join(f", {safe(name)} {value:g}" for name, value in numbers.items() if value is not None)
        yield f"  {'rerun' if trial.rerun else 'trial'} {number}: {OUTCOME_NAMES[trial.outcome]}{facts}"
        for field in TEXT_FIELDS if number == 1 else TEXT_FIELDS[2:]:
            yield from field_lines(field, getattr(trial, field))


def _rate_table(names: Sequence[str], summaries: Sequence[Summary], view: View) -> list[str]:
    grid = [[safe(view.by), "cases", "passed", "failed", "errors", "pass rate (95%)"]]
    for name, each in zip(names, summaries, strict=True):
        grid.append([name, *(f"{n:,}" for n in (each.cases, each.passed, each.failed, each.errors)), words.rate(each)])
    return table(grid, [1, 2, 3, 4])


def _metric_tables(
    results: Snapshot, metrics: Sequence[Metric], names: Sequence[str], summaries: Sequence[Summary], view: View
) -> Iterator[str]:
    """Start another table where one would grow too wide."""
    scopes = _scopes(results, view)
    first = [[safe(view.by), *names], ["cases", *(f"{each.cases:,}" for each in summaries)]]
    tables = [list(first)]
    for metric in metrics:
        column = [safe(metric.label), *map(metric.show, levels(results, metric, scopes, metric.stat))]
        if len(tables[-1]) > len(first) and sum(max(map(len, each)) + 2 for each in [*tables[-1], column]) > view.width:
            tables.append(list(first))
        tables[-1].append(column)
    yield "\n\n".join("\n".join(table(list(zip(*each, strict=True)), range(1, len(each)))) for each in tables)


def _case_list(results: Snapshot, metrics: Sequence[Metric], view: View) -> Iterator[str]:
    rows = _rows(results, view)
    names = (safe(words.case_name(results.table[row], results.table.variants)) for row in rows)
    if view.all:
        yield ""
        means = {metric: results.means(metric.column) for metric in metrics}
        for name, row in zip(names, rows, strict=True):
            values = (f"{safe(m.name)} {m.show(own[row])}" for m, own in means.items() if not isnan(own[row]))
            yield f"- {name}: {', '.join([words.tally(results.histories[row]), *values])}"
    elif rows:
        yield f"\nFailing or erroring ({len(rows):,}): {listed(names, len(rows), 12)}"


def lines(suite: Suite, side: Side, results: Snapshot, view: View) -> Iterator[str]:
    labels = "".join(f", labelled {safe(label)}" for label in _labels(side))
    yield f"{safe(side.name)}: version {side.version} of suite {suite.name}{labels}"
    if side.inherited_from:
        yield f"It was not evaluated, and stands on these results: {', '.join(v[:8] for v in side.inherited_from)}"
    if view.cases:
        yield from (line for row in _rows(results, view) for line in _case(results, row))
        return
    total = results.summary
    reruns = f" and {count(total.reruns, 'rerun')}" if total.reruns else ""
    part = "" if results.whole else ", not the whole suite"
    yield f"{count(total.trials, 'trial')}{reruns} in {count(len(results.runs), 'run')}{part}"
    for version, cases in results.carried.items():
        yield f"{count(cases, 'case is', 'cases are')} carried from version {version[:8]}"
    yield ""
    slices = _slices(suite, results, view)
    names = [*(f"{safe(name)} *" if critical else safe(name) for name, critical, _ in slices), "all"]
    summaries, metrics = [*(summary for _, _, summary in slices), total], shown_metrics(suite, [results])
    if results.has_verdicts or total.errors or not metrics:
        yield from _rate_table(names, summaries, view)
        yield from [""] if metrics else ()
    if metrics:
        yield from _metric_tables(results, metrics, names, summaries, view)
    if any(critical for _, critical, _ in slices):
        yield "* critical"
    yield from _case_list(results, metrics, view)
