"""What the gate says of a version against its parent, in the words of `diff`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.project import Project
from evalstore.baseline.verdicts import strict_outlook
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding
from evalstore.model.text import count
from evalstore.report.builders.headline import overridden
from evalstore.report.renderers.text import approval_sentence

_LABELLED = ("type", "variant", "tag", "id-prefix", "suite", "slide")
"""The kinds of unusual group that are described without a look at the cases' text."""


class Statement(NamedTuple):
    level: str
    """A finding's level, or "approved"."""
    sentence: str
    rows: Sequence[int] = ()
    metric: str = ""
    type: str = ""
    unusual: bool = False


def _without_quotes(assessment: Assessment, finding: Finding) -> str:
    """Describe an unusual group with no word of its cases' text."""
    edit = assessment.decision.edit
    labelled = [group.sentence for group in edit.groups if group.kind in _LABELLED] if edit else []
    if finding.message in labelled:
        return finding.message
    return f"a pattern shows in {count(len(finding.rows), 'case')} that broke"


def _found(assessment: Assessment, *, quotes: bool) -> Iterator[Statement]:
    for finding in assessment.findings:
        if finding.level == "note":
            continue
        unusual = finding.rule == "unusual"
        sentence = _without_quotes(assessment, finding) if unusual and not quotes else finding.message
        group = finding.subject.group if finding.subject else ""
        yield Statement(finding.level, sentence, finding.rows, finding.metric, group, unusual)


def _approved(assessment: Assessment, comparison: Comparison) -> Iterator[Statement]:
    """A parking stays in force for many versions, and is told only where one of its cases changed."""
    broken, dropped, _, moved = assessment.overrides
    let_through = "; ".join(overridden(assessment))
    if let_through:
        yield Statement("approved", let_through, [*broken, *dropped, *moved])
    for approval in assessment.approvals:
        rows = comparison.rows_named(approval.cases)
        if not approval.until or any(comparison.states[row].change for row in rows):
            metric = re.split("[:@]", approval.findings[0])[0] if approval.findings else ""
            yield Statement("approved", approval_sentence(approval), rows, metric)


def _gravest_first(statements: Iterable[Statement], comparison: Comparison | None) -> list[Statement]:
    """What blocks or was approved comes before warnings, and among each, what is about critical cases."""

    def place(statement: Statement) -> tuple[bool, bool]:
        is_critical = comparison is not None and any(comparison.states[row].critical for row in statement.rows)
        return statement.level == "warn", not is_critical

    return sorted(statements, key=place)


def approved_cases(assessment: Assessment) -> dict[int, dict[str, str]]:
    """Return the reason and the last day of the approval that covers each changed or parked case."""
    comparison = assessment.comparison
    assert comparison is not None
    found = {}
    for approval in assessment.approvals:
        for row in comparison.rows_named(approval.cases):
            state = comparison.states[row]
            if state.approved and (state.change or approval.until):
                found[row] = {"reason": approval.reason, "until": approval.until}
    return found


def present_blocks(project: Project, suite: Suite, *, quotes: bool) -> dict[str, Any] | None:
    """Return what keeps the working directory from landing, which the newest version's own step may not show."""
    try:
        assessment = strict_outlook(project, suite)
    except EvalstoreError:  # `status` explains those, and history can be shown without it.
        return None
    found = _gravest_first(_found(assessment, quotes=quotes and suite.text == "all"), assessment.comparison)
    sentences = [each.sentence for each in found if each.level == "block"]
    return {"baseline": assessment.old.name if assessment.old else "", "sentences": sentences} if sentences else None


def findings(assessment: Assessment, in_grid: Mapping[int, int], *, quotes: bool) -> list[dict[str, Any]]:
    comparison, edit = assessment.comparison, assessment.decision.edit
    assert comparison is not None
    statements = _gravest_first([*_found(assessment, quotes=quotes), *_approved(assessment, comparison)], comparison)
    if edit and edit.ordinary:
        statements.append(Statement("note", edit.routine_sentence(len(edit.ordinary)), edit.ordinary))
    return [each._asdict() | {"rows": [in_grid[row] for row in each.rows]} for each in statements]
