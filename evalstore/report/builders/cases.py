"""One case of a comparison: its name, its story and its text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from evalstore.errors import DamageError
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, TEXT_FIELDS, Trial
from evalstore.report.document import CaseReport, CaseText
from evalstore.report.words import case_name, tally

DAMAGED = CaseText(reason="(the stored text is damaged: run `evalstore verify`)")
_BEST_FIRST = (PASS, FAIL, ERROR, SCORED)
_WORST_FIRST = (FAIL, ERROR, PASS, SCORED)
_PASS_BEFORE_ERROR = (PASS, ERROR, FAIL, SCORED)
STATUS_REMARKS = {
    "pending": "not confirmed by reruns",
    "drift": "fails on the baseline's files too (drift)",
    "cleared": "cleared as noise",
}


def describe(comparison: Comparison, row: int) -> CaseReport:
    """Return a case without its story or its text."""
    case, state = comparison.table[row], comparison.states[row]
    return CaseReport(
        name=case_name(case, comparison.table.variants),
        type=case.type,
        critical=state.critical,
        change=state.change,
        old_id=comparison.old_id(row) if state.renamed else "",
        passes=state.after.passes or SCORED in state.after.marks,
    )


def _tallies(state: CaseState) -> str:
    before, now = tally(state.before), tally(state.after)
    # The longer record is the evidence against a suspect; elsewhere the baseline alone is what changed.
    if state.record and state.status:
        before = f"{state.record.passes} of {state.record.trials}"
    if before == now == "scored":
        return "scored, with no verdict"
    if state.before.verdicts:
        before = f"passed {before}"
    elif state.after.verdicts:
        now = f"passed {now}"
    return f"{before} before, {now} now"


def remarks(state: CaseState) -> list[str]:
    parts = []
    if state.status in STATUS_REMARKS:
        parts.append(STATUS_REMARKS[state.status])
    if state.after.others and state.change == "newly_failing":
        parts.append("another recording of this version differs")
    if state.edited:
        parts.append("edited")
    if state.approved:
        parts.append("approved")
    return parts


def story(state: CaseState) -> str:
    """Such as "passed 10 of 10 before, 0 of 7 now"."""
    return "; ".join([_tallies(state), *remarks(state)])


def grader_changed(before: list[Trial], after: list[Trial]) -> bool:
    """Whether the model's output is one and the same throughout, and still got both verdicts."""
    graded = [trial for trial in before + after if trial.outcome in (PASS, FAIL)]
    outputs = {trial.output for trial in graded}
    outcomes = {trial.outcome for trial in graded}
    return len(outputs) == 1 and "" not in outputs and len(outcomes) == 2


def example(trials: list[Trial], outcomes: Sequence[str]) -> Trial | None:
    """Return the first trial with the first of these outcomes that any has."""
    for outcome in outcomes:
        for trial in trials:
            if trial.outcome == outcome:
                return trial
    return None


def _first(texts: Iterable[str]) -> str:
    return next(filter(None, texts), "")


def text_of(trials: list[Trial], old: Trial | None, new: Trial | None) -> CaseText:
    """Take the outputs from two trials, and the question from the first of `trials` that has it."""
    text = CaseText(
        input=_first(trial.input for trial in trials),
        expected=_first(trial.expected for trial in trials),
        old=old.output if old else "",
    )
    if new is None:
        return text
    return text._replace(new=new.output, reason=new.reason if new.reason != new.output else "")


def read_text(comparison: Comparison, row: int) -> CaseText:
    try:
        before, after = comparison.trials(row, TEXT_FIELDS)
    except DamageError:
        return DAMAGED
    state = comparison.states[row]
    if state.before.passes:
        old, new = example(before, _PASS_BEFORE_ERROR), example(after, _WORST_FIRST)
    else:
        old, new = example(before, _WORST_FIRST), example(after, _BEST_FIRST)
    same_output = not state.edited and grader_changed(before, after)
    return text_of(after + before, old, new)._replace(same_output=same_output)
