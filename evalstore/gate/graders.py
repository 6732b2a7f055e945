"""All that the gate finds about the grader: what a new one does, and how it stands with people's grades.

A new grader may be laxer in a way that no stored output shows. So until a person accepts it, the new outputs of
critical cases must also pass the last grader that was accepted.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from evalstore.gate.agreement import Agreement, AgreementChange, agreement, agreement_change, grades_in_use, verdicts_of
from evalstore.gate.casestate import CaseState
from evalstore.gate.grader_effect import GraderEffect, grader_effect
from evalstore.gate.policy import matching
from evalstore.gate.situation import Situation, grader_key
from evalstore.model.combine import completed, side_by_side
from evalstore.model.graded import can_be_regraded
from evalstore.model.grades import NO_GRADES, Grade
from evalstore.model.regraded import Regraded, stored_regrades, with_same_outputs
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import ERROR, SKIP


def _rests_on_the_grader(state: CaseState) -> bool:
    """Whether a critical case had something to lose, and only the grader says that it has not lost it."""
    return state.critical and state.before.answered and state.after.answered and not state.after.only_fails


class GraderReview:
    """Cases are rows of the comparison's table."""

    def __init__(self, situation: Situation, results: Snapshot) -> None:
        """`results` are the candidate's."""
        self.graders, self.comparison, self._suite = situation.graders, situation.comparison, situation.suite
        self.results = self.comparison.new if self.comparison else results
        self.key = grader_key(self.graders.new)
        self.approvals = [each for each in situation.approvals if str(self.key) in each.findings and not each.until]
        self.is_approved = bool(self.approvals)
        self.is_evaluated = situation.new is not None and situation.new.evaluated
        old = situation.old.results if situation.old else None
        self._landed_grades = old.grades if old else NO_GRADES
        self.all_grades = results.grades.with_earlier(self._landed_grades)

    @cached_property
    def has_critical_cases(self) -> bool:
        return self.comparison is not None and any(state.critical for state in self.comparison.counts)

    @property
    def is_unaccepted(self) -> bool:
        """Whether the last accepted grader still has a say."""
        return bool(self.graders.accepted) and not self.is_approved and self.has_critical_cases

    @cached_property
    def regraded(self) -> Regraded | None:
        """The baseline's outputs by the candidate's grader, if that is another."""
        old = self.comparison.old if self.comparison else None
        return old if isinstance(old, Regraded) else None

    @cached_property
    def on_baseline(self) -> GraderEffect | None:
        if self.comparison is None or self.regraded is None:
            return None
        return grader_effect(self.regraded.original, self.regraded, self.comparison, only_laxer=False)

    @cached_property
    def not_regraded(self) -> list[int]:
        """The cases whose change may be the new grader's doing or the edit's."""
        if self.comparison is None or self.regraded is None:
            return []
        memory = self.comparison.memory
        regraded = memory.histories(self.regraded.regrades)
        both = self.comparison.states.zip(
            regraded, lambda state, own: state.was.answered and state.after.answered and not own.ran
        )
        return both.where(bool)

    @cached_property
    def _by_accepted_grader(self) -> Snapshot | None:
        regrades = (
            stored_regrades(self.results, self.results, self.graders.second_opinion) if self.graders.accepted else []
        )
        return side_by_side(regrades) if regrades else None

    @cached_property
    def on_new_outputs(self) -> GraderEffect | None:
        """Where the candidate's grader is laxer on the critical cases than the last accepted one."""
        if self.comparison is None or self._by_accepted_grader is None:
            return None
        earlier = Regraded(self.results, self._by_accepted_grader)
        return grader_effect(earlier, self.results, self.comparison, only_laxer=True)

    @cached_property
    def unchecked(self) -> list[int]:
        """The critical cases whose new outputs no accepted grader has seen."""
        comparison = self.comparison
        if comparison is None or not comparison.compares or not self.is_unaccepted:
            return []
        rows = self.unapproved(comparison.states.where(_rests_on_the_grader))
        if self._by_accepted_grader is not None:
            checked = comparison.memory.histories(self._by_accepted_grader)
            rows = [row for row in rows if not checked[row].ran]
        baseline = self.regraded.original if self.regraded else comparison.known
        return sorted(set(rows).difference(with_same_outputs(baseline, self.results, rows)))

    @cached_property
    def all_cases(self) -> Snapshot:
        return completed(self.results, self.comparison.past.landed) if self.comparison else self.results

    @cached_property
    def grades(self) -> list[Grade]:
        """Those that the grader is held to. A push cannot get round one by deleting it."""
        return grades_in_use(self.all_grades, self.all_cases) if self.all_grades else []

    @cached_property
    def lapsed(self) -> list[str]:
        """The cases that this change edits, so that their grades no longer hold."""
        if self.comparison is None or not self.all_grades:
            return []
        table, before = self.comparison.table, self.comparison.known
        edited = self.comparison.states.where(lambda state: state.edited)
        had, has = self.all_grades.by_row(before.table), set(self.grades)
        old_rows = self.comparison.memory.rows_in(before, edited)
        return [
            table.ids[row] for row, old in zip(edited, old_rows, strict=True) if not has.issuperset(had.get(old, ()))
        ]

    @cached_property
    def verdicts(self) -> dict[str, bool]:
        """The candidate's grader's, on the graded outputs."""
        if not self.grades:
            return {}
        known = verdicts_of([self.graders.new], self.all_grades, self.results)
        if self.regraded is not None:
            return verdicts_of([], self.all_grades, self.regraded.regrades) | known
        return known

    @cached_property
    def ungraded(self) -> list[Grade]:
        """The graded outputs that the candidate's grader has not been given."""
        return [grade for grade in self.grades if grade.key not in self.verdicts and can_be_regraded(grade.trial)]

    @cached_property
    def agreement(self) -> Agreement:
        return agreement(self.grades, self.verdicts)

    @cached_property
    def agreement_change(self) -> AgreementChange | None:
        if self.regraded is None or not self.grades:
            return None
        before = verdicts_of(self.graders.old, self.all_grades, self.regraded.original)
        return agreement_change(self.grades, before, self.verdicts)

    @cached_property
    def agreement_since_accepted(self) -> AgreementChange | None:
        """The same from the last accepted grader, so that small losses cannot add up unseen."""
        before = self.all_grades.by_grader.get(self.graders.accepted) if self.graders.accepted else None
        return agreement_change(self.grades, before, self.verdicts) if before and self.regraded is not None else None

    @cached_property
    def new_grades(self) -> list[Grade]:
        """The standing grades that have not landed."""
        standing = set(self.grades)
        return [grade for grade in self.results.grades.not_in(self._landed_grades) if grade in standing]

    @cached_property
    def overruled_critical(self) -> list[str]:
        """The critical cases of which a grade newly passes an output that the grader does not."""
        by_new_grades = [each for each in self.new_grades if each.passed and not self.verdicts.get(each.key)]
        return sorted({*self.critical_among(by_new_grades), *self._newly_held_by_grades()})

    def _newly_held_by_grades(self) -> Iterator[str]:
        """Yield the critical cases that the same grader passed at the baseline, and that now need an earlier grade."""
        comparison = self.comparison
        if comparison is None or self.regraded is not None or not self.all_grades:
            return
        rows = [row for row in self.all_grades.by_row(comparison.table) if comparison.states[row].critical]
        before, now = (
            comparison.memory.histories(side.corrected(NO_GRADES), rows) for side in (comparison.known, self.results)
        )
        for row, was, own in zip(rows, before, now, strict=True):
            if was.only_passes and own.only_fails and comparison.states[row].after.passes:
                yield comparison.table.ids[row]

    def critical_among(self, grades: Sequence[Grade]) -> list[str]:
        """Return the ids of the critical cases that some grades are of."""
        if not grades:
            return []
        table, wanted = self.all_cases.table, set(grades)
        critical = matching(table, self._suite.critical)
        rows = (row for row, found in self.all_grades.by_row(table).items() if wanted.intersection(found))
        return sorted({table.ids[row] for row in rows if critical[row]})

    def unapproved(self, rows: Sequence[int]) -> list[int]:
        """Leave out the cases that a person has approved for good. That does not accept the grader."""
        assert self.comparison is not None
        states, parked = self.comparison.states, set(self.comparison.parked_rows)
        return [row for row in rows if not states[row].approved or row in parked]

    @cached_property
    def can_be_checked(self) -> bool:
        """Whether any output that a grader has yet to see is kept whole in this clone."""
        if self.results.grades_more:
            return False
        cases = (self.results.trials(row, numbers=False) for row in self.unchecked if self.graders.is_at_hand)
        answers = ([trial for trial in trials if trial.outcome not in (ERROR, SKIP)] for trials in cases)
        return bool(self.ungraded) or any(all(map(can_be_regraded, trials)) for trials in answers)
