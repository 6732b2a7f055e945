"""What `status` says about the working version, and the next command to type."""

from collections.abc import Iterator
from shlex import quote
from typing import Any

from evalstore.baseline.assessment import Assessment
from evalstore.gate.table import AGREEMENT, GRADER_HELD
from evalstore.git.watch import without_command
from evalstore.maintenance.status import Status
from evalstore.model.approval import Approval
from evalstore.model.text import clip, count, listed, safe
from evalstore.report import words
from evalstore.report.builders import advice
from evalstore.report.builders.data import finding_data, side_data
from evalstore.report.builders.headline import headline
from evalstore.report.builders.suite import means, notes
from evalstore.report.document import Advice
from evalstore.report.renderers.status import StatusReport

_PUSH = {"block": "would be blocked", "warn": "would go through with a warning", "pass": "would go through"}
_MOST_PATHS = 6


def _parked(assessment: Assessment) -> list[Approval]:
    """Return the parkings in force, less the cases that the suite no longer has."""
    parked = [approval for approval in assessment.approvals if approval.until]
    results = assessment.new.results
    if parked and results and results.whole:
        ids = set(results.table.ids)
        parked = [approval.without(set(approval.cases) - ids) for approval in parked]
    return sorted((each for each in parked if each.cases or each.findings), key=lambda approval: approval.until)


def _notes(status: Status) -> Iterator[str]:
    yield from notes(status.assessment)
    if status.single_trials:
        yield (
            "The baseline has one trial per case, so noise cannot be told from a break. If your results vary "
            f"between runs, repeat the eval until it has five: {advice.add_repeats(status.assessment.suite)}"
        )
    if status.interrupted:
        yield "A Python or pytest run is under way, or was killed. To store what it left: evalstore.recover()"
    if status.restore:
        yield "This version was evaluated before, and history has its results."
    if status.prune_hint:
        yield status.prune_hint


def _usual_command(status: Status) -> str:
    """Return the next of evaluating, staging, committing and pushing."""
    assessment = status.assessment
    excused = assessment.retired or any(approval.unevaluated for approval in assessment.approvals)
    if not (assessment.new.evaluated or excused or assessment.unchanged):
        return advice.evaluate(assessment.suite)
    if len(status.unstaged) > _MOST_PATHS:
        return "git add --all"
    if status.unstaged:
        return f"git add {' '.join(map(quote, dict.fromkeys(status.unstaged)))}"
    if status.uncommitted:
        return "git commit"
    return "" if assessment.same_results and not assessment.files else "git push"


def _next(status: Status, steps: list[Advice]) -> Advice:
    """Return a command that gets somewhere if it is typed now."""
    if status.restore:
        return Advice("", status.restore)
    for step in steps:
        if step.accepts:
            look = advice.diff_command(status.assessment, "--patch")
            if look and status.assessment.blocks_more_than_routine:
                return Advice("see what broke, then fix or approve it:", look)
            return Advice(
                "fix the cause and evaluate again, or accept it:" if step is not steps[0] else "", step.command
            )
        if not step.needs_edit:
            return Advice("", step.command)
    return Advice("", _usual_command(status))


def status_data(status: Status) -> dict[str, Any]:
    assessment, new = status.assessment, status.assessment.new
    if not new.evaluated:
        new = new._replace(results=None)
    steps = list(advice.steps(assessment))
    return {
        "name": assessment.suite.name,
        **side_data(new),
        "staged": not status.unstaged,
        "committed": not status.uncommitted,
        "baseline": assessment.old.version if assessment.old else None,
        "verdict": assessment.verdict,
        "findings": [finding_data(finding) for finding in assessment.findings],
        "parked": [
            {"cases": each.cases, "findings": each.findings, "until": each.until, "reason": each.reason}
            for each in _parked(assessment)
        ],
        "notes": list(_notes(status)),
        "commands": [step.command for step in steps],
        "next": _next(status, steps).command,
    }


def _own_facts(status: Status) -> Iterator[tuple[str, str]]:
    new = status.assessment.new
    if new.results and new.evaluated:
        part = "" if new.results.whole else " (not the whole suite)"
        yield "results", words.overview(new.results.summary) + part
        levels = means(status.assessment.suite, new.results)
        if levels:
            yield "metrics", levels
    else:
        yield "results", "none: this version is not evaluated"
    if not status.uncommitted:
        yield "git", "committed"
    elif status.unstaged:
        yield "git", "not staged"
    else:
        yield "git", "staged, not committed"


def _push(assessment: Assessment) -> str:
    outcome, old = _PUSH[assessment.verdict], assessment.old
    if old and old.tree and assessment.baseline_reason:
        outcome += f" (against {safe(old.name)}, {assessment.baseline_reason})"
    elif old:
        outcome += f" (against {safe(old.name)})"
    return f"{outcome}: {safe(headline(assessment))}"


def _parking(approval: Approval) -> str:
    names = [*approval.cases, *approval.findings]
    return f'{listed(map(safe, names), len(names), 8)}: through {approval.until} ("{clip(approval.reason, 80)}")'


def status_report(status: Status) -> StatusReport:
    assessment, new = status.assessment, status.assessment.new
    title, facts = f"Suite {assessment.suite.name}, no longer in the config", []
    if not assessment.retired:
        watched = count(len(without_command(new.files or {})), "watched file")
        title = f"Suite {assessment.suite.name}, version {new.version[:8]} ({watched})"
        facts = list(_own_facts(status))
    facts.append(("push", _push(assessment)))
    facts += [("grader", safe(each.message)) for each in assessment.findings if each.source in (AGREEMENT, GRADER_HELD)]
    facts += [("parked", _parking(approval)) for approval in _parked(assessment)]
    facts += [("note", note) for note in _notes(status)]
    step = _next(status, list(advice.steps(assessment)))
    facts.append(("next", f"{step.purpose} {step.command}".strip() or "nothing to do"))
    return StatusReport(title, facts)
