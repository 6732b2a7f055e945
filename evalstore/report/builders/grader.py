"""What a report says of the grader: the outputs that a new one grades otherwise, and people's grades."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from evalstore.errors import DamageError
from evalstore.gate.agreement import Agreement
from evalstore.gate.grader_effect import GraderEffect
from evalstore.gate.graders import GraderReview
from evalstore.model.grades import NO_GRADES, Grade
from evalstore.model.regraded import with_same_outputs
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import clip, count, listed
from evalstore.model.trial import FAIL, PASS, Trial
from evalstore.report import words
from evalstore.report.builders import cases
from evalstore.report.document import CaseReport, CaseText

_NAMED_GRADES = 3


class _Flip(NamedTuple):
    section: str
    effect: GraderEffect


class ShownOutput(NamedTuple):
    """A trial as the grader graded it, with the results and the row that it is from."""

    results: Snapshot
    row: int
    trial: Trial


def _scores(trial: Trial) -> dict[str, float]:
    return ({} if trial.score is None else {"score": trial.score}) | dict(trial.scores or {})


def _score_moves(old: Trial, new: Trial) -> list[str]:
    before, now = _scores(old), _scores(new)
    return [f"{name} {before[name]:g} to {now[name]:g}" for name in now if before.get(name, now[name]) != now[name]]


class RegradedCases:
    """The cases whose outputs two graders grade otherwise, by their rows in the comparison."""

    def __init__(self, review: GraderReview) -> None:
        assert review.comparison is not None
        self._review, self._comparison = review, review.comparison
        self.flips: dict[int, _Flip] = {}
        if review.on_new_outputs:
            self._add(words.ONLY_NEW_GRADER, review.on_new_outputs, review.on_new_outputs.rows)
        effect = review.on_baseline
        if effect:
            self._add(words.NOW_PASS, effect, effect.now_pass)
            self._add(words.NOW_FAIL, effect, effect.now_fail)
            self._add(words.RESCORED, effect, effect.rescored)

    def _add(self, section: str, effect: GraderEffect, rows: Iterable[int]) -> None:
        for row in sorted(rows, key=lambda row: not self._comparison.states[row].critical):
            self.flips.setdefault(row, _Flip(section, effect))

    @cached_property
    def by_section(self) -> dict[str, list[int]]:
        """Those with a critical case come first."""
        found: dict[str, list[int]] = {}
        for row, flip in self.flips.items():
            found.setdefault(flip.section, []).append(row)
        return dict(sorted(found.items(), key=lambda each: not self._comparison.states[each[1][0]].critical))

    def _pair(self, row: int) -> tuple[Trial, Trial] | None:
        """Return one output as each grader graded it: the first on which they differ."""
        effect = self.flips[row].effect
        before, after = (self._comparison.trials_in(side, row, numbers=True) for side in (effect.earlier, effect.later))
        pairs = [(old, new) for new in after for old in before if old.output == new.output]
        wanted = (FAIL, PASS) if row in effect.now_pass else (PASS, FAIL)
        differing = [(old, new) for old, new in pairs if (old.outcome, new.outcome) == wanted]
        differing += [(old, new) for old, new in pairs if _score_moves(old, new)]
        return next(iter(differing + pairs), None)

    def shown_output(self, row: int) -> ShownOutput | None:
        pair, results = self._pair(row), self.flips[row].effect.later.corrected(NO_GRADES)
        (own,) = self._comparison.memory.rows_in(results, [row])
        alike = [trial for trial in results.trials(own, numbers=False) if pair and trial.output == pair[1].output]
        return ShownOutput(results, own, alike[0]) if alike else None

    def case(self, row: int, *, with_text: bool) -> CaseReport:
        section, effect = self.flips[row]
        before, after = (self._comparison.memory.histories(side, [row])[0] for side in (effect.earlier, effect.later))
        earlier = "last accepted" if section == words.ONLY_NEW_GRADER else "earlier"
        story = f"passes {words.tally(before)} by the {earlier} grader, and {words.tally(after)} by this one"
        case = cases.describe(self._comparison, row)._replace(change=section, story=story)
        try:
            pair = self._pair(row) if with_text or row in effect.rescored else None
        except DamageError:
            return case._replace(text=cases.DAMAGED)
        if pair is None:
            return case
        old, new = pair
        if row in effect.rescored:
            moves = _score_moves(old, new)
            case = case._replace(story=f"from the {earlier} grader to this one, {listed(moves, len(moves), 3)}")
        text = CaseText(
            input=new.input, expected=new.expected, new=new.output, reason=new.reason, old_reason=old.reason
        )
        return case._replace(text=text._replace(regraded=True, present=self._present(row, new))) if with_text else case

    def _present(self, row: int, shown: Trial) -> str:
        """Return the candidate's output, a failing one first, unless it has the one that is shown."""
        trials = self._comparison.trials_in(self._review.results, row)
        if any(trial.output == shown.output for trial in trials):
            return ""
        return min(trials, key=lambda trial: trial.outcome != FAIL).output if trials else ""


def _grade_sentence(grade: Grade) -> str:
    did = f"{grade.name or 'A person'} {'passed' if grade.passed else 'failed'}"
    return f'{did} an output of {grade.trial.id} against the grader: "{clip(grade.trial.reason, 200)}"'


def _failing_with_new_outputs(review: GraderReview) -> list[str]:
    """Return the cases whose failure is laid on the grader, although an edit may have made them worse as well."""
    if review.on_baseline is None or review.regraded is None or review.comparison is None:
        return []
    states = review.comparison.states
    rows = {row for row in review.on_baseline.now_fail if states[row].after.only_fails}
    rows.difference_update(with_same_outputs(review.regraded.original, review.results, sorted(rows)))
    return [review.comparison.table.ids[row] for row in sorted(rows, key=lambda row: (not states[row].critical, row))]


def explanation(review: GraderReview, *, has_other_edits: bool) -> Iterator[str]:
    """Say what the figures compare after a change of grader, and what people have newly graded."""
    regraded = review.regraded
    if regraded is not None and regraded.regrades.has_answers:
        was, now = regraded.original.summary.rate, regraded.summary.rate
        rates = f" (pass rate {words.percent(was)} by its own, {words.percent(now)} by this)" if was != now else ""
        if has_other_edits and not review.not_regraded:
            yield f"The baseline is shown as the new grader grades it{rates}, so any other change is the edit's."
        elif review.on_baseline and (review.on_baseline.rows or review.on_baseline.shifts):
            yield f"The baseline is shown as the new grader grades it{rates}."
    failing = _failing_with_new_outputs(review)
    if failing:
        yield f"Look also at the new outputs of {listed(failing, len(failing), 3)}: those fail too."
    if review.not_regraded:
        cases_left = count(len(review.not_regraded), "case of the baseline was", "cases of the baseline were")
        yield f"{cases_left} not regraded, so a change there may be the grader's doing."
    if review.unchecked and not review.graders.is_at_hand:
        yield (
            "This clone lacks the last accepted grader's files. `run` asks the remote for them. If that has lost "
            "them too, accept this grader."
        )
    elif review.unchecked and review.results.grades_more:
        yield "This grader may read more than is stored, so the last accepted one cannot check its verdicts."
    elif review.unchecked and not review.can_be_checked:
        yield "An output that is masked, empty or not kept cannot be given to the last accepted grader."
    if review.lapsed:
        names = listed(review.lapsed, len(review.lapsed), 5)
        yield f"People's grades no longer hold for the cases with a new input or expected answer: {names}."
    against = [grade for grade in review.new_grades if review.verdicts.get(grade.key) != grade.passed]
    critical_first = sorted(against, key=lambda grade: grade.trial.id not in review.overruled_critical)
    yield from map(_grade_sentence, critical_first[:_NAMED_GRADES])
    others = len(review.new_grades) - len(against[:_NAMED_GRADES])
    if others:
        outputs = count(others, "more output" if against else "output")
        yield f"People graded {outputs}, {len(against[_NAMED_GRADES:]):,} of them against the grader."


def grade_data(grade: Grade) -> dict[str, Any]:
    trial = grade.trial
    return {
        "id": trial.id,
        "passed": grade.passed,
        "reason": trial.reason,
        "who": grade.who,
        "when": grade.when,
        "output": trial.output,
    }


def _agreement(found: Agreement) -> dict[str, Any] | None:
    return found._asdict() | {"agrees": found.agrees, "interval": found.interval} if found.outputs else None


def agreement_data(review: GraderReview | None) -> dict[str, Any] | None:
    return _agreement(review.agreement) if review else None


def grader_data(review: GraderReview) -> dict[str, Any]:
    def ids(rows: Iterable[int]) -> list[str]:
        return list(dict.fromkeys(review.comparison.table.ids[row] for row in rows)) if review.comparison else []

    effect, change = review.on_baseline, review.agreement_change
    return {
        "changed": review.graders.changed,
        "accepted": review.is_approved or not review.graders.accepted,
        "now_pass": ids(effect.now_pass if effect else ()),
        "now_fail": ids(effect.now_fail if effect else ()),
        "rescored": ids(effect.rescored if effect else ()),
        "not_regraded": ids(review.not_regraded),
        "only_this_grader": ids(review.on_new_outputs.rows if review.on_new_outputs else ()),
        "unchecked": ids(review.unchecked),
        "agreement": agreement_data(review),
        "old_agreement": _agreement(change.before) if change else None,
        "new_grades": list(map(grade_data, review.new_grades)),
    }
