"""Findings about the grader. Its edits are changes of policy, and never fix or break a case."""

from collections.abc import Iterator, Sequence

from evalstore.gate import table
from evalstore.gate.agreement import Agreement
from evalstore.gate.finding import Finding, Rule
from evalstore.gate.findings.wording import movement, subject
from evalstore.gate.grader_effect import GraderEffect, ScoreShift
from evalstore.gate.graders import GraderReview
from evalstore.model.approval import Reading
from evalstore.model.text import count, listed
from evalstore.stats.significance import mcnemar

_CLEAR = 0.05
_AGREEMENT = "grader:agreement"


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


def _against_people(review: GraderReview) -> Iterator[str]:
    """A person's grade keeps the verdict of one output, and the case's next output would get the grader's."""
    cases = review.critical_among(review.agreement_change.lost) if review.agreement_change else []
    if cases:
        names = listed(cases, len(cases), 3)
        yield f"it now disagrees with a person on {count(len(cases), 'critical case')}: {names}"


def _not_shown(review: GraderReview) -> Iterator[str]:
    if review.unchecked:
        cases = count(len(review.unchecked), "critical case has", "critical cases have")
        names = listed((review.results.table.ids[row] for row in review.unchecked), len(review.unchecked), 3)
        yield f"the grader changed, nobody has accepted it, and {cases} new outputs that only it has graded: {names}"
    if review.regraded is not None and review.ungraded:
        yield f"the new grader has not seen {count(len(review.ungraded), 'output')} that people graded"


def _rule_for(review: GraderReview, effect: GraderEffect) -> Rule | None:
    """Return the cell for what a new grader does to the baseline's outputs; None if it does nothing."""
    assert review.comparison is not None
    rows, moves_scores = review.unapproved(effect.rows), any(shift.needs_review for shift in effect.shifts)
    if _critical(review, rows) or (moves_scores and review.has_critical_cases):
        return table.GRADER_CHANGED.critical
    is_clear = mcnemar(len(review.unapproved(effect.now_fail)), len(review.unapproved(effect.now_pass))) < _CLEAR
    if is_clear or moves_scores or (rows and review.comparison.suite.unreviewed == "block"):
        return table.GRADER_CHANGED.other
    if rows or effect.shifts or not (review.regraded and review.regraded.regrades.has_answers):
        return table.GRADER_CHANGED.other._replace(severity="warn")
    return None


def _grader_changed(review: GraderReview) -> Iterator[Finding]:
    on_baseline, on_new_outputs = review.on_baseline, review.on_new_outputs
    laxer = []
    if on_new_outputs and (review.unapproved(on_new_outputs.rows) or on_new_outputs.shifts):
        laxer = list(_on_new_outputs(on_new_outputs))
    against_people, not_shown = list(_against_people(review)), list(_not_shown(review))
    rule = on_baseline and _rule_for(review, on_baseline)
    # That it flips nothing is worth saying only of a version that was evaluated, and if nothing else speaks against it.
    has_regraded = review.regraded is not None and review.regraded.regrades.has_answers
    has_effect = rule and (has_regraded or not not_shown)
    is_harmless = review.is_evaluated and not (laxer or not_shown)
    is_told = has_effect or against_people or review.graders.is_back or is_harmless
    clauses = [*laxer, *([_on_same_outputs(review, on_baseline)] if on_baseline and is_told else []), *against_people]
    is_back = review.graders.is_back and review.is_unaccepted
    if is_back:
        clauses.append("it is an earlier grader again, and must be accepted anew")
    if laxer or against_people or is_back:
        rule = table.GRADER_CHANGED.critical
    if not_shown:
        fixing = rule.remedies if rule and rule.severity != "warn" else ()
        rule = table.GRADER_CHANGED.critical._replace(remedies=("regrade", *fixing))
    clauses += not_shown
    if review.is_approved or not rule:
        rule = table.GRADER_HELD
    if not clauses and review.is_unaccepted:
        clauses = [
            "nobody has accepted this grader, so critical cases' new outputs must pass the last accepted one too"
        ]
    if clauses:
        rows = [row for effect in (on_new_outputs, on_baseline) if effect for row in effect.rows]
        yield Finding(rule, "; ".join(clauses), list(dict.fromkeys(rows)), subject=review.key)


def _fall_in_agreement(review: GraderReview) -> Finding | None:
    """An approval of the grader covers a fall only if the person saw it."""
    for which, change in (("earlier", review.agreement_change), ("last accepted", review.agreement_since_accepted)):
        if change and change.is_clearly_lower:
            share = change.now.agrees / change.now.outputs
            reading = Reading(_AGREEMENT, "", round(share, 4), round(change.now.interval[0], 4))
            seen = [each for approval in review.approvals for each in approval.seen if each.key == reading.key]
            if not any(share >= each.limit for each in seen):
                before = f"the {which} one agreed on {change.before.agrees:,}"
                message = f"the new grader agrees with people clearly less, {_agreeing(change.now)}; {before}"
                return Finding(table.AGREEMENT_FELL, message, subject=review.key, readings=[reading])
    return None


def grader_findings(review: GraderReview) -> Iterator[Finding]:
    fall, change = _fall_in_agreement(review), review.agreement_change
    if fall:
        yield fall
    elif review.agreement.outputs:
        message = agreement_sentence(review.agreement)
        if change and change.before.outputs:
            message += f"; the earlier grader agreed on {change.before.agrees:,} of {change.before.outputs:,}"
        yield Finding(table.AGREEMENT, message)
    yield from _grader_changed(review)
