"""The report for programs. Fields are only ever added; docs/json.md describes them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from evalstore.baseline.assessment import Report
from evalstore.baseline.project import Side
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding
from evalstore.model.history import History
from evalstore.model.summary import Summary
from evalstore.model.trial import FAIL, PASS
from evalstore.report import metrics
from evalstore.report.document import SuiteReport, suite_reports
from evalstore.report.view import View
from evalstore.stats.estimates import Delta

SCHEMA = 1
_WITH_TEXT = 200
"""Beyond this many changes, their text is left out unless all is asked for."""


def dumps(data: dict[str, Any]) -> str:
    return json.dumps({"schema": SCHEMA} | data, allow_nan=False)


def side(of: Side | None) -> dict[str, Any]:
    summary = of.results.summary if of and of.results else Summary()
    return {
        "version": (of.version or None) if of else None,
        **summary._asdict(),
        "evaluated": bool(of and of.evaluated),
        "full": bool(of and of.evaluated and of.results and of.results.whole),
        "stood_on": list(of.inherited_from) if of else [],
    }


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
        "record": {"passed": state.record.passes, "trials": state.record.trials} if state.record else None,
    }


def _changes(suite: SuiteReport, comparison: Comparison) -> list[dict[str, Any]]:
    rows = [row for found in suite.changed.values() for row in found]
    facts, edit = {state: _state(state) for state in comparison.counts}, suite.edit
    changes = {}
    for row in sorted(rows):  # In stored order, so that each block of text is read once.
        case, state = comparison.table[row], comparison.states[row]
        change = {"id": case.id, "type": case.type, "variant": case.variant or None, **facts[state]}
        if state.renamed:
            change["old_id"] = comparison.old_id(row)
        if edit and state.change == "newly_failing":
            change |= {"chance": edit.chance(row), "recent": edit.recent(row)}
        if suite.view.all or len(rows) <= _WITH_TEXT:
            text = suite.detail(row)
            change |= {"input": text.input, "expected": text.expected, "old_output": text.old, "new_output": text.new}
            change |= {"reason": text.reason, "same_output": text.same_output}
        changes[row] = change
    return [changes[row] for row in rows]


def _table(suite: SuiteReport, by: str) -> list[dict[str, Any]]:
    return [
        {
            "type" if by == "type" else "value": row.name,
            "critical": row.critical,
            "old": row.old._asdict(),
            "new": row.new._asdict(),
            "delta": row.delta._asdict() | {"adjusted_p": row.adjusted_p},
        }
        for row in suite.rows_by(by)
    ]


def _ids(suite: SuiteReport, rows: Iterable[int]) -> list[str]:
    comparison = suite.assessment.comparison
    return list(dict.fromkeys(comparison.table.ids[row] for row in rows)) if comparison else []


def _edit(suite: SuiteReport) -> dict[str, Any] | None:
    if not (edit := suite.edit):
        return None
    unusual = [
        {name: getattr(group, name) for name in ("kind", "value", "size", "expected", "sentence")}
        | {"cases": _ids(suite, group.rows)}
        for group in edit.groups
    ]
    alike = [
        {"same": entry.shared, "cases": _ids(suite, [entry.row, *entry.alike])}
        for entry in suite.entries(suite.changed.get("newly_failing", ()))
        if entry.alike
    ]
    ordinary = _ids(suite, suite.assessment.ordinary_rows)
    return {"unusual": unusual, "ordinary": ordinary, "explanation": suite.explanation, "alike": alike}


def finding(each: Finding) -> dict[str, Any]:
    return {"rule": each.rule, "level": each.level, "message": each.message, "key": each.key or None}


def _suite(suite: SuiteReport) -> dict[str, Any]:
    comparison, by = suite.comparison, suite.view.by
    delta = (comparison.delta if comparison else Delta())._asdict()
    if suite.bootstrap:
        delta["bootstrap"] = suite.bootstrap
    groups = {"by": by, "groups": _table(suite, by)} if comparison and by != "type" else {}
    return {
        "name": suite.name,
        "verdict": suite.verdict,
        "headline": suite.headline,
        "old": side(suite.assessment.old),
        "new": side(suite.assessment.new),
        "delta": delta,
        "types": _table(suite, "type"),
        **groups,
        "changes": _changes(suite, comparison) if comparison else [],
        "edit": _edit(suite),
        **metrics.data(suite),
        "findings": [finding(each) | {"cases": _ids(suite, each.rows)} for each in suite.findings],
        "approvals": [approval._asdict() for approval in suite.approvals],
        "files": [{"path": path, "change": how} for path, how in suite.files.items()],
        "notes": suite.notes,
        "commands": [step.command for step in suite.steps],
    }


def data(report: Report, view: View) -> dict[str, Any]:
    return {"verdict": report.verdict, "suites": list(map(_suite, suite_reports(report, view)))}


def render(report: Report, view: View) -> str:
    return dumps(data(report, view))
