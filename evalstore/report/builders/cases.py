"""One case of a comparison: its name, its story and its text."""

from collections.abc import Iterable, Sequence
from itertools import chain

from evalstore.errors import DamageError
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.model.graded import what_was_graded
from evalstore.model.run import NAMED_SCORE
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import count
from evalstore.model.trial import AGENT_FIELDS, ERROR, FAIL, PASS, SCORED, SKIP, TEXT_FIELDS, Trial
from evalstore.report.document import CaseReport, CaseText, Difference
from evalstore.report.words import case_name, tally
lazy from evalstore.report.builders.differences.variation import variation_in

DAMAGED = CaseText(reason="(the stored text is damaged: run `evalstore verify`)")
_BEST_FIRST = (PASS, FAIL, ERROR, SCORED)
_WORST_FIRST = (FAIL, ERROR, PASS, SCORED)
STATUS_REMARKS = {
    "pending": "too few trials to rule out chance",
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
    """Whether all that the grader saw is one and the same throughout, and still got both verdicts."""
    graded = [trial for trial in before + after if trial.outcome in (PASS, FAIL)]
    seen = set(map(what_was_graded, graded))
    outcomes = {trial.outcome for trial in graded}
    return len(seen) == 1 and None not in seen and len(outcomes) == 2


def example(trials: list[Trial], outcomes: Sequence[str]) -> Trial | None:
    """Return the first trial with the first of these outcomes that any has."""
    for outcome in outcomes:
        for trial in trials:
            if trial.outcome == outcome:
                return trial
    return None


def _first(texts: Iterable[str]) -> str:
    return next(filter(None, texts), "")


def _differences(comparison: Comparison, trials: list[Trial], old: Trial, new: Trial) -> Sequence[Difference]:
    may_be_json = all(trial.output.lstrip().startswith(("{", "[", "```")) for trial in (old, new))
    if not may_be_json and not any(getattr(new, field) for field in AGENT_FIELDS):
        return ()
    try:
        return variation_in(comparison).most_telling_first(old, new, trials)
    except DamageError:
        return ()  # Another case's text is damaged.


def text_of(comparison: Comparison, trials: list[Trial], old: Trial | None, new: Trial | None) -> CaseText:
    """Take the outputs from two trials, and the question from the first of `trials` that has it."""
    text = CaseText(
        input=_first(trial.input for trial in trials),
        expected=_first(trial.expected for trial in trials),
        old=old.output if old else "",
    )
    if new is None:
        return text
    return text._replace(
        new=new.output,
        reason=new.reason if new.reason != new.output else "",
        differences=_differences(comparison, trials, old or Trial(new.id, SKIP), new),
    )


def _last_pass(comparison: Comparison, row: int) -> Trial | None:
    """The baseline may have only errors or failures of a case that is held to a pass in an earlier version."""
    for version in chain([comparison.known], comparison.past.landed.recent()):
        if PASS in comparison.memory.histories(version, [row])[0].verdicts:
            return example(comparison.trials_in(version, row), [PASS])
    return None


def read_text(comparison: Comparison, row: int) -> CaseText:
    """For a case that got worse, "before" is a passing trial and "now" a failing one."""
    state = comparison.states[row]
    try:
        before, after = comparison.trials(row, TEXT_FIELDS)
        if state.before.passes or state.change == "newly_failing":
            old, new = example(before, [PASS]) or _last_pass(comparison, row), example(after, _WORST_FIRST)
        elif state.change == "newly_erroring":
            old, new = example(before, _BEST_FIRST), example(after, _WORST_FIRST)
        else:
            old, new = example(before, _WORST_FIRST), example(after, _BEST_FIRST)
    except DamageError:
        return DAMAGED
    same_output = not (state.edited or comparison.new.grades_more) and grader_changed(before, after)
    return text_of(comparison, after + before, old, new)._replace(same_output=same_output)


def _number(trial: Trial, column: str) -> float | None:
    if column.startswith(NAMED_SCORE):
        return (trial.scores or {}).get(column.removeprefix(NAMED_SCORE))
    number: float | None = getattr(trial, column, None)
    return number


def _nearest_the_mean(trials: list[Trial], column: str, towards: float) -> tuple[Trial | None, int]:
    """Return the trial, and how many have the number. Of two as near, take the one in the direction of `towards`."""
    numbered = [(number, trial) for trial in trials if (number := _number(trial, column)) is not None]
    if not numbered:
        return example(trials, _WORST_FIRST), 0
    mean = sum(number for number, _ in numbered) / len(numbered)
    _, trial = min(numbered, key=lambda each: (round(abs(each[0] - mean), 9), -towards * each[0]))
    return trial, len(numbered)


def score_text(comparison: Comparison, row: int, column: str, ends: tuple[Snapshot, Snapshot], way: float) -> CaseText:
    """Show a change of a mean by each side's most typical trial. `way` has the sign of the change."""
    try:
        before, after = (comparison.trials_in(version, row, numbers=True) for version in ends)
    except DamageError:
        return DAMAGED
    (old, olds), (new, news) = _nearest_the_mean(before, column, -way), _nearest_the_mean(after, column, way)
    text = text_of(comparison, after + before, old, new)
    if max(olds, news) > 1 and (text.old or text.new):
        return text._replace(
            among=f"{count(olds, 'trial')} before and {news:,} now, of which the most typical are shown"
        )
    return text
