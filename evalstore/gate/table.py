"""The gate's table: what happened, against whether the cases are critical. The public rule ids label its cells."""

from typing import NamedTuple

from evalstore.config import Suite
from evalstore.gate.casestate import CaseState
from evalstore.gate.finding import Level, Rule, Severity
from evalstore.gate.policy import Mode
from evalstore.model.trial import FAIL


class Row(NamedTuple):
    critical: Rule
    other: Rule

    def cell(self, *, critical: bool) -> Rule:
        return self.critical if critical else self.other


def _on_cases(id: str, severity: Severity) -> Rule:
    return Rule(id, severity, by_case=True, remedies=("fix",))


def _on_group(id: str, severity: Severity) -> Rule:
    return Rule(id, severity, remedies=("fix",))


def _on_gap(id: str, severity: Severity) -> Rule:
    return Rule(id, severity, by_case=True, remedies=("evaluate-again",))


# A case broke.
BROKE = Row(_on_cases("critical-regression", "block"), _on_cases("regression", "by-unreviewed"))
NEW_CASE_BROKE = Row(_on_cases("added-failing", "block"), BROKE.other)
BROKE_EARLIER = Row(_on_cases("unresolved", "block"), _on_cases("unresolved", "review"))
FAILS_IN_ANOTHERS_PLACE = Row(_on_cases("unpaired", "block"), _on_cases("unpaired", "review"))
SCORE_BROKE = Row(_on_cases("case-score-drop", "block"), _on_cases("case-score-drop", "by-unreviewed"))
BROKE_UNEXPLAINED = _on_cases("regression", "review")
UNUSUAL = _on_cases("unusual", "review")

# A group clearly fell, by a tenth of the scale or by less.
RATE_FELL_FAR = Row(_on_cases("critical-type-drop", "block"), _on_cases("type-drop", "review"))
RATE_FELL = Row(RATE_FELL_FAR.critical, Rule("type-drop", "warn", by_case=True))
SCORE_FELL_FAR = Row(_on_group("critical-score-drop", "block"), _on_group("score-drop", "review"))
SCORE_FELL = Row(SCORE_FELL_FAR.critical, Rule("score-drop", "warn"))

# It is no longer measured.
ERRORS = Row(_on_cases("critical-error", "block"), _on_cases("error", "review"))
GONE = Row(_on_cases("critical-removed", "block"), Rule("removed", "warn", by_case=True))
MANY_GONE = _on_cases("vanished", "review")
NOT_REACHED = _on_cases("incomplete", "review")
NOTHING_PAIRED = _on_cases("no-pairs", "block-if-strict")
SCORE_MISSING = Row(_on_gap("score-missing", "block"), Rule("score-missing", "warn"))
SCORE_MISSING_UNDER_RULE = _on_gap("score-missing", "block")
FEW_SCORES_MISSING = Rule("score-missing", "note")
SCORE_OUTSIDE = Rule("score-outside", "warn")
SCORE_JUST_OUTSIDE = Rule("score-outside", "note")

# A measure of unknown direction broke or clearly moved.
MOVED = Row(_on_group("metric-moved", "block"), Rule("metric-moved", "warn"))
CASE_MOVED = _on_cases("metric-moved", "block")

# It is not shown to hold.
LUCKY = Row(_on_gap("replaced-failure", "block"), Rule("replaced-failure", "warn", by_case=True))
LEFT_CRITICAL = _on_cases("critical-moved", "block")
VERDICT_CHANGED = Row(_on_group("verdict-changed", "block-if-strict"), Rule("verdict-changed", "warn"))
PARKING_OVER = Row(_on_cases("parking-over", "block-if-strict"), Rule("parking-over", "warn", by_case=True))

# Another grader gives the verdicts.
GRADER_CHANGED = Row(
    Rule("grader-changed", "block-if-strict", remedies=("fix-grader",)),
    Rule("grader-changed", "review", remedies=("fix-grader",)),
)
GRADER_HELD = Rule("grader-changed", "note")
AGREEMENT_FELL = Rule("grader-agreement", "block-if-strict", remedies=("fix-grader",))
AGREEMENT = Rule("grader-agreement", "note")

# The config's own rules, each of which may ask for another severity.
MAX_DROP = _on_group("max-drop", "block-if-strict")
MAX_RISE = _on_group("max-rise", "block-if-strict")
LIMIT = _on_group("limit", "block-if-strict")
RULE_UNMATCHED = Rule("rule-unmatched", "block")
WITHIN = Rule("within", "note")
RULE_UNMEASURED = Rule("rule-unmeasured", "note")

# The version as a whole.
NO_VERDICTS = Rule("no-verdicts", "block-if-strict", remedies=("evaluate-again",))
NOT_FULL = Rule("not-full", "block", remedies=("evaluate-fully",))
UNEVALUATED = Rule("unevaluated", "block-if-strict", remedies=("evaluate", "approve-unevaluated"))
ONLY_CHOSEN = UNEVALUATED._replace(remedies=("evaluate-fully",))
STILL_UNEVALUATED = Rule("unevaluated", "warn")
POLICY_WEAKENED = Rule("policy-weakened", "warn")
NO_BASELINE = Rule("no-baseline", "warn")

# Usage, and what is only worth knowing.
COST_RISE = Rule("cost-rise", "warn")
ERROR_RISE = Rule("error-rise", "warn")
STEEP_FALL = Rule("case-score-drop", "warn")
DRIFT = Rule("drift", "warn")
TURNED_FLAKY = Rule("flaky", "warn")
FLAKY = Rule("flaky", "note")
EDITED = Rule("edited", "warn")
ADDED_FAILING = Rule("added-failing", "note")
MEAN_DROP = Rule("mean-drop", "note")

ORDER = """no-verdicts not-full unevaluated policy-weakened no-baseline rule-unmatched critical-regression
    critical-error critical-removed critical-moved verdict-changed grader-agreement grader-changed unusual regression
    error incomplete vanished removed unpaired unresolved added-failing critical-type-drop type-drop
    critical-score-drop no-pairs max-drop max-rise limit score-missing case-score-drop score-drop error-rise cost-rise
    metric-moved score-outside drift flaky edited replaced-failure
    parking-over mean-drop within rule-unmeasured""".split()  # noqa: SIM905
"""Every rule id. Findings of one level are reported in this order."""


def level_of(severity: Severity, mode: Mode, suite: Suite) -> Level:
    if severity in ("block", "warn", "note"):
        return severity
    if severity == "by-unreviewed" and suite.unreviewed == "unusual":
        return "note"  # The failures that stand out have a finding of their own.
    if mode == "wip":
        return "warn"
    if severity != "block-if-strict" and suite.unreviewed == "warn":
        return "warn"
    return "block"


def _stopped_working_in_push(state: CaseState) -> bool:
    return state.new and state.critical and state.earlier.passes and state.after.errored


def _had_nothing_to_lose(state: CaseState) -> bool:
    """It had no pass and no score to be held to, or it is not among the baseline's cases and has no verdict now."""
    if state.broke or _stopped_working_in_push(state):
        return False
    return not state.was_sound or (state.new and not state.latest.verdicts)


def _held(state: CaseState) -> bool:
    if state.copied:
        return True
    if not state.before.verdicts:
        return state.after.answered and not state.broke
    return state.after.is_measured and FAIL not in state.after.batch


def _is_explained(state: CaseState) -> bool:
    """Whether it failed, and the check against its own track record did not find it broken."""
    return FAIL in state.after.batch and state.record is not None and not state.broke


def _broke_earlier(state: CaseState) -> bool:
    """Whether a gap at the candidate would land a failure from earlier in this push as the case's reference."""
    return not state.after.verdicts and state.latest.only_fails and state.before.passes


def _is_left_out_by_choice(state: CaseState) -> bool:
    """Whether its gap is one that has landed already, or a subset leaves out a case that is not critical."""
    if state.after.verdicts or state.after.errored or _broke_earlier(state):
        return False
    return state.change not in ("removed", "not_run")


REASONS_TO_PASS = (_had_nothing_to_lose, _held, _is_explained, _is_left_out_by_choice)


def row_of(state: CaseState) -> Row | None:
    """Return the row that a case's verdict falls under. It passes only if it is approved or has a reason to."""
    if state.approved or any(reason(state) for reason in REASONS_TO_PASS):
        return None
    if state.after.lucky:
        return LUCKY
    # Deleting a case that is not critical ends its story, whatever became of it first.
    if _broke_earlier(state) and (state.critical or state.change != "removed"):
        return BROKE_EARLIER
    if state.after.errored:
        return ERRORS
    if not state.after.verdicts:
        return GONE
    if state.change == "added":
        return NEW_CASE_BROKE
    return BROKE
