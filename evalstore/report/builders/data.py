"""The report for programs, as JSON has it. Fields are only ever added; docs/json.md describes them."""

from collections.abc import Iterable
from typing import Any

from evalstore.baseline.assessment import Assessment, Report
from evalstore.baseline.side import Side
from evalstore.gate.casestate import CaseState
from evalstore.gate.finding import Finding
from evalstore.model.history import History
from evalstore.model.summary import Summary
from evalstore.model.trial import FAIL, PASS
from evalstore.report.builders.suite import SuiteBuilder, gravity, suite_builders
from evalstore.report.document import CaseText
from evalstore.report.view import View
from evalstore.stats.estimates import Delta
lazy from evalstore.report.builders.grader import grader_data
lazy from evalstore.report.builders.metric_data import metrics_data

_WITH_TEXT = 200
"""Beyond this many changes, their text is left out unless all is asked for."""


def side_data(side: Side | None) -> dict[str, Any]:
    if side is None:
        return {"version": None, **Summary()._asdict(), "evaluated": False, "full": False, "stood_on": []}
    summary = side.results.summary if side.results else Summary()
    return {
        "version": side.version or None,
        **summary._asdict(),
        "evaluated": side.evaluated,
        "full": bool(side.evaluated and side.results and side.results.whole),
        "stood_on": list(side.inherited_from),
    }


def finding_data(finding: Finding) -> dict[str, Any]:
    return {"rule": finding.rule, "level": finding.level, "message": finding.message, "key": finding.key or None}


def text_data(text: CaseText) -> dict[str, Any]:
    return {
        "input": text.input,
        "expected": text.expected,
        "old_output": text.old,
        "new_output": text.new,
        "reason": text.reason,
        "same_output": text.same_output,
        "differences": [{"kind": each.kind, "name": each.name, "text": each.text} for each in text.differences],
    }


def table_keys(by: str) -> tuple[str, str]:
    """Return the key of a table by `by`, and the key that names each of its rows."""
    return ("types", "type") if by == "type" else ("groups", "value")


def _trials(history: History) -> dict[str, int]:
    return {"passed": history.verdicts.count(PASS), "failed": history.verdicts.count(FAIL)}


def _state(state: CaseState) -> dict[str, Any]:
    return {
        "change": state.change,
        "critical": state.critical,
        "status": state.status or None,
        "approved": state.approved,
        "edited": state.edited,
        "old": _trials(state.before),
        "new": _trials(state.after),
    }


def _changes(suite: SuiteBuilder) -> list[dict[str, Any]]:
    cases, edit = suite.cases, suite.assessment.decision.edit
    if cases is None:
        return []
    comparison = cases.comparison
    rows: list[int] = []
    for found in cases.by_change.values():
        rows += found
    with_text = suite.view.all or len(rows) <= _WITH_TEXT
    facts = {state: _state(state) for state in comparison.counts}
    in_stored_order = sorted(rows)  # So that each block of text is read once.
    changes = {}
    for row, record in zip(in_stored_order, comparison.records(in_stored_order), strict=True):
        case, state = comparison.table[row], comparison.states[row]
        change = {"id": case.id, "type": case.type, "variant": case.variant or None, **facts[state]}
        record = state.record or record
        change["record"] = {"passed": record.passes, "trials": record.trials}
        if state.renamed:
            change["old_id"] = comparison.old_id(row)
        if edit and state.change == "newly_failing":
            change |= {"chance": edit.chance(row), "recent": edit.recent(row)}
        if with_text:
            change |= text_data(cases.text_of_change(row))
        changes[row] = change
    return [changes[row] for row in rows]


def _table(suite: SuiteBuilder, by: str) -> list[dict[str, Any]]:
    _, name_key = table_keys(by)
    return [
        {
            name_key: row.name,
            "critical": row.critical,
            "old": row.old._asdict(),
            "new": row.new._asdict(),
            "delta": row.delta._asdict() | {"adjusted_p": row.adjusted_p},
        }
        for row in suite.rates(by)
    ]


def _ids(assessment: Assessment, rows: Iterable[int]) -> list[str]:
    if assessment.comparison is None:
        return []
    table = assessment.comparison.table
    return list(dict.fromkeys(table.ids[row] for row in rows))


def _edit(suite: SuiteBuilder) -> dict[str, Any] | None:
    assessment, edit, cases = suite.assessment, suite.assessment.decision.edit, suite.cases
    if edit is None or cases is None:
        return None
    unusual = [
        {
            "kind": group.kind,
            "value": group.value,
            "size": group.size,
            "expected": group.expected,
            "sentence": group.sentence,
            "cases": _ids(assessment, group.rows),
        }
        for group in edit.groups
    ]
    folds = cases.folded(cases.by_change.get("newly_failing", ()))
    return {
        "unusual": unusual,
        "ordinary": _ids(assessment, assessment.ordinary_rows),
        "explanation": suite.outline.explanation,
        "alike": [{"same": shared, "cases": _ids(assessment, rows)} for shared, rows in folds if len(rows) > 1],
    }


def _metrics(suite: SuiteBuilder) -> dict[str, Any]:
    if suite.metrics is None:
        return {"measures": [], "rules": []}
    return metrics_data(suite.metrics)


def _grader(assessment: Assessment) -> dict[str, Any] | None:
    if assessment.decision.grader is None:
        return None
    return grader_data(assessment.decision.grader)


def _suite(suite: SuiteBuilder) -> dict[str, Any]:
    assessment, outline, by = suite.assessment, suite.outline, suite.view.by
    delta = suite.comparison.delta if suite.comparison else Delta()
    data: dict[str, Any] = {
        "name": outline.heading.suite,
        "verdict": outline.heading.verdict,
        "headline": outline.heading.headline,
        "old": side_data(assessment.old),
        "new": side_data(assessment.new),
        "delta": delta._asdict(),
        "types": _table(suite, "type"),
    }
    if suite.bootstrap:
        data["delta"]["bootstrap"] = suite.bootstrap
    if suite.comparison and by != "type":
        data |= {"by": by, "groups": _table(suite, by)}
    data |= {"changes": _changes(suite), "edit": _edit(suite), "grader": _grader(assessment), **_metrics(suite)}
    data["shared"] = [
        {"kind": each.kind, "name": each.name, "sentence": each.sentence, "cases": _ids(assessment, each.rows)}
        for each in (suite.cases.shared if suite.cases else ())
    ]
    data["findings"] = [finding_data(each) | {"cases": _ids(assessment, each.rows)} for each in assessment.findings]
    broken, dropped, keys, _ = assessment.overrides
    data["overrides"] = {"broken": _ids(assessment, broken), "removed": _ids(assessment, dropped), "findings": keys}
    data["approvals"] = [approval._asdict() for approval in outline.approvals]
    data["files"] = [{"path": path, "change": how} for path, how in outline.files.items()]
    data["notes"] = outline.notes
    data["commands"] = [step.command for step in outline.steps]
    return data


def report_data(report: Report, view: View) -> dict[str, Any]:
    suites = suite_builders(report, view)
    worst = min(suites, key=gravity).heading().headline if suites else ""
    return {"verdict": report.verdict, "headline": worst, "suites": [_suite(suite) for suite in suites]}
