"""Findings about the grader. Its edits are changes of policy, and never fix or break a case."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from evalstore.gate import table
from evalstore.gate.agreement import Agreement
from evalstore.gate.finding import Finding, Rule
from evalstore.gate.findings.wording import movement, subject
from evalstore.gate.grader_effect import GraderEffect, ScoreShift
from evalstore.gate.graders import GraderReview
from evalstore.model.text import count, listed
from evalstore.stats.significance import mcnemar

_CLEAR = 0.05


def _agreeing(found: Agreement) -> str:
    low, high = found.interval
    share = f"{found.agrees / found.outputs:.1%}, 95% interval {100 * low:.1f} to {100 * high:.1f}"
    sentence = f"on {found.agrees:,} of {found.outputs:,} ({share})"
    errors = []
    if found.too_lenient:
        errors.append(f"passes {found.too_lenient:,} that they fail")
    if found.too_strict:
        errors.append(f"fails {found.too_strict:,} that they pass")
    return f"{sentence}; it {' and '.join(errors)}" if errors else sentence


def agreement_sentence(found: Agreement) -> str:
    return f"the grader agrees with people {_agreeing(found)}"


def _shift_words(shift: ScoreShift) -> str:
    if shift.old is None or shift.new is None:
        return f"{shift.metric.name} is no longer given"
    return f"{subject(shift.metric, 'mean', shift.scope)} {movement(shift.metric, shift.old, shift.new)}"


def _shifts(effect: GraderEffect) -> Iterator[str]:
    if effect.shifts:
        yield listed(map(_shift_words, effect.shifts), len(effect.shifts), 2)


def _critical(review: GraderReview, rows: Sequence[int]) -> int:
    assert review.comparison is not None
    return sum(review.comparison.states[row].critical for row in rows)


def _on_same_outputs(review: GraderReview, effect: GraderEffect) -> str:
    assert review.regraded is not None
    if not review.regraded.regrades.has_answers:
        return "the grader changed, and has graded none of the baseline's outputs"
    parts = []
    if effect.earlier.has_verdicts and effect.later.has_verdicts:
        passing = count(len(effect.now_pass), "now passes", "now pass")
        parts.append(f"{passing} and {count(len(effect.now_fail), 'now fails', 'now fail')}")
    if effect.rescored:
        parts.append(count(len(effect.rescored), "is scored very differently", "are scored very differently"))
    critical = _critical(review, effect.rows)
    if critical:
        parts[-1] += f" ({critical:,} critical)"
    parts += _shifts(effect)
    change = review.agreement_change
    if change and (change.lost or change.won):
        parts.append(
            f"not counting {count(len(change.lost) + change.won, 'changed verdict')} that people's grades override"
        )
    return f"the grader changed: on the same outputs, {', '.join(parts) or 'no score clearly moves'}"


def _on_new_outputs(effect: GraderEffect) -> Iterator[str]:
    if effect.now_pass:
        cases = count(len(effect.now_pass), "critical case passes", "critical cases pass")
        yield f"{cases} only by a changed grader: the last accepted one fails the new outputs"
    elif effect.rescored or effect.shifts:
        named = [count(len(effect.rescored), "critical case")] if effect.rescored else []
        yield f"the last accepted grader scores the new outputs worse: {', '.join([*named, *_shifts(effect)])}"


def _not_shown(review: GraderReview) -> Iterator[str]:
    if review.unchecked:
        cases = count(len(review.unchecked), "critical case has new outputs", "critical cases have new outputs")
        yield f"{cases} that only a changed grader has graded, which nobody has accepted"
    if review.regraded is not None and review.ungraded:
        yield f"it has not graded {count(len(review.ungraded), 'output')} that people graded"


def _rule_for(review: GraderReview, effect: GraderEffect) -> Rule | None:
    """Return the cell for what a new grader does to the baseline's outputs; None if it does nothing."""
    assert review.comparison is not None
    if _critical(review, effect.rows) or any(
        shift.needs_review for shift in effect.shifts if review.has_critical_cases
    ):
        return table.GRADER_CHANGED.critical
    is_clear = mcnemar(len(effect.now_fail), len(effect.now_pass)) < _CLEAR
    if is_clear or any(shift.needs_review for shift in effect.shifts):
        return table.GRADER_CHANGED.other
    if effect.rows and review.comparison.suite.unreviewed == "block":
        return table.GRADER_CHANGED.other
    if effect.rows or effect.shifts or not (review.regraded and review.regraded.regrades.has_answers):
        return table.GRADER_CHANGED.other._replace(severity="warn")
    return None


def _grader_changed(review: GraderReview) -> Iterator[Finding]:
    on_baseline, on_new_outputs = review.on_baseline, review.on_new_outputs
    laxer = list(_on_new_outputs(on_new_outputs)) if on_new_outputs else []
    not_shown = list(_not_shown(review))
    clauses = [*laxer, *([_on_same_outputs(review, on_baseline)] if on_baseline else []), *not_shown]
    rule = table.GRADER_CHANGED.critical if laxer else on_baseline and _rule_for(review, on_baseline)
    if not_shown:
        remedies = ("regrade", *rule.remedies) if rule and rule.severity != "warn" else ("regrade",)
        rule = table.GRADER_CHANGED.critical._replace(remedies=remedies)
    if review.is_approved or not rule:
        rule = table.GRADER_HELD
    if not clauses and review.is_unaccepted:
        clauses = [
            "nobody has accepted this grader, so critical cases' new outputs must pass the last accepted one too"
        ]
    if clauses:
        rows = [row for effect in (on_new_outputs, on_baseline) if effect for row in effect.rows]
        yield Finding(rule, "; ".join(clauses), list(dict.fromkeys(rows)), subject=review.key)


def _agreement(review: GraderReview) -> Iterator[Finding]:
    change, key = review.agreement_change, review.key._replace(stat="agreement")
    if change and change.is_clearly_lower and str(key) not in review.approved_keys:
        before = f"the earlier one agreed on {change.before.agrees:,}"
        message = f"the new grader agrees with people clearly less, {_agreeing(change.now)}; {before}"
        yield Finding(table.AGREEMENT_FELL, message, subject=key)
    elif review.agreement.outputs:
        message = agreement_sentence(review.agreement)
        if change and change.before.outputs:
            message += f"; the earlier grader agreed on {change.before.agrees:,} of {change.before.outputs:,}"
        yield Finding(table.AGREEMENT, message)


def grader_findings(review: GraderReview) -> Iterator[Finding]:
    yield from _agreement(review)
    yield from _grader_changed(review)
