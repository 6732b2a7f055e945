"""The sentence that goes with a verdict, and those that explain it."""

from collections.abc import Iterator, Sequence

from evalstore.baseline.assessment import Assessment
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding
from evalstore.gate.table import AGREEMENT, GRADER_HELD
from evalstore.model.text import count, listed
lazy from evalstore.baseline.graders import grader_files
lazy from evalstore.report.builders import grader

_OUTSIDE = "No watched file changed, so the cause is outside them: the provider's model, an unwatched file, or chance."


def lead(assessment: Assessment) -> Finding | None:
    """Return the finding that makes the headline. A note never does."""
    if assessment.verdict == "pass":
        return None
    return assessment.findings[0]


def _went_unevaluated(assessment: Assessment) -> bool:
    """Whether the candidate has no results of its own, and no finding says so."""
    is_told = any(finding.rule in ("unevaluated", "not-full") for finding in assessment.findings)
    return not (assessment.new.evaluated or assessment.retired or is_told)


def overridden(assessment: Assessment) -> Iterator[str]:
    """Yield what was let through on somebody's word, which a first line must not leave out."""
    broken, dropped, keys, moved = assessment.overrides
    if broken:
        yield f"{count(len(broken), 'critical case was', 'critical cases were')} accepted as broken"
    if dropped:
        yield f"{count(len(dropped), 'critical case was', 'critical cases were')} accepted as removed or not critical"
    if keys:
        cases = count(len(moved), "critical case") if moved else "critical cases"
        yield f"a change in {cases} was accepted ({listed(keys, len(keys), 3)})"
    review = assessment.decision.grader
    if review and review.overruled_critical:
        cases = count(len(review.overruled_critical), "critical case was", "critical cases were")
        yield f"{cases} passed by a person, against the grader"
    if review and review.is_approved:
        yield "a new grader was accepted"
    if _went_unevaluated(assessment):
        yield f"version {assessment.new.version[:8]} was not evaluated"


def is_loud(assessment: Assessment) -> bool:
    return not assessment.unchanged and any(overridden(assessment))


def overridden_elsewhere(others: Sequence[Assessment]) -> str:
    """Sum up what was let through in the suites that the first line is not about."""
    loud = list(filter(is_loud, others))
    cases = sum(len(each.overrides.broken) + len(each.overrides.dropped) + len(each.overrides.moved) for each in loud)
    unevaluated = [each.suite.name for each in loud if _went_unevaluated(each)]
    parts = []
    if any(any(each.overrides) for each in loud):
        fate = "broken or removed" if any(each.overrides.dropped for each in loud) else "broken"
        parts.append(f"in other suites, {count(cases, 'critical case was', 'critical cases were')} accepted as {fate}")
    graders = [(each.suite.name, each.decision.grader) for each in loud]
    overruled = [name for name, review in graders if review and (review.overruled_critical or review.is_approved)]
    if overruled:
        parts.append(f"a person overruled or replaced the grader: suite {listed(overruled, len(overruled), 3)}")
    if unevaluated:
        parts.append(f"not evaluated: suite {listed(unevaluated, len(unevaluated), 3)}")
    return "; ".join(parts)


def _what_was_compared(assessment: Assessment, comparison: Comparison) -> str:
    on_both_sides = approved = 0
    for state, cases in comparison.counts.items():
        if state.before.ran and state.after.ran:
            on_both_sides += cases
        if state.approved and state.change not in ("", "newly_passing", "recovered"):
            approved += cases
    scored = {reading.case for approval in assessment.approvals for reading in approval.seen if reading.case}
    if scored:  # Their verdicts held, and only their scores needed the approval.
        approved += sum(not comparison.states[row].change for row in comparison.rows_named(scored))
    parts = [f"{count(comparison.delta.paired or on_both_sides, 'case')} compared"]
    routine = len(assessment.ordinary_rows)
    if routine:
        parts.append(f"{count(routine, 'routine new failure')} let through")
    if approved:
        parts.append(f"{count(approved, 'change')} approved")
    if comparison.delta.paired and not (routine or approved or any(assessment.overrides)):
        parts.append("none newly failing")
    return ", ".join(parts)


def _why_it_passes(assessment: Assessment) -> str:
    comparison, new = assessment.comparison, assessment.new
    if _went_unevaluated(assessment) and (comparison is None or assessment.same_results):
        return "nothing was compared"
    if comparison is None and new.results:
        return f"version {new.version[:8]} is the first baseline; there is nothing to compare it with"
    if comparison is None:
        return f"version {new.version[:8]} has no results, so nothing was compared"
    if assessment.same_results:
        return "both sides have the same version and the same results"
    return _what_was_compared(assessment, comparison)


def headline(assessment: Assessment) -> str:
    """Return the one sentence that goes with the verdict."""
    first = lead(assessment)
    if first is None:
        return "; ".join([*overridden(assessment), _why_it_passes(assessment)])
    message = f"likely a break: {first.message}" if first.rule == "unusual" else first.message
    if first.level == "block":
        return "; ".join([message, *overridden(assessment)])
    return "; ".join([*overridden(assessment), message])


def _other_cause(assessment: Assessment) -> str:
    """Say where to look, given that both sides have the same files."""
    comparison = assessment.comparison
    if comparison and (comparison.old.pass_at != comparison.new.pass_at or assessment.situation.changed_map):
        return "No watched file changed, but the results are read by another threshold or map than before."
    return _OUTSIDE


def told_of_grader(assessment: Assessment) -> list[Finding]:
    """Return the notes about the grader that are news, since it has changed or people have graded."""
    review = assessment.decision.grader
    if review is None or not (review.graders.changed or review.new_grades):
        return []
    notes = [each for each in assessment.findings if each.source in (GRADER_HELD, AGREEMENT)]
    return [each for each in reversed(notes) if review.graders.changed or each.source == AGREEMENT]


def explanation(assessment: Assessment, shared: Sequence[str]) -> Iterator[str]:
    """Say what the broken cases share, and where the cause may be. `shared` tells what they do differently."""
    yield from shared
    first, edit = lead(assessment), assessment.decision.edit
    yield from (f"{each.message[0].upper()}{each.message[1:]}." for each in told_of_grader(assessment))
    if assessment.decision.grader:
        graders = grader_files(dict.fromkeys(assessment.files, ""), assessment.suite.graders)
        yield from grader.explanation(assessment.decision.grader, has_other_edits=len(assessment.files) > len(graders))
    for finding in assessment.findings:
        if finding.rule == "unusual" and finding is not first:
            yield f"Likely a break: {finding.message}."
    if first and assessment.same_files and any("fix" in each.source.remedies for each in assessment.findings):
        yield _other_cause(assessment)
    routine = set(assessment.ordinary_rows).intersection(edit.ordinary if edit else ())
    if edit and routine and not shared and not (first and first.is_about_grader):
        yield edit.routine_sentence(len(routine))
