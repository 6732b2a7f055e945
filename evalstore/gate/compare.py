"""Compare two versions case by case. One comparison feeds the gate and every report."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from evalstore.config import Suite
from evalstore.gate import noise
from evalstore.gate.casestate import CaseState, first_state, observed, shows_drift, with_record
from evalstore.gate.policy import matching
from evalstore.model.approval import Approval, Parked, coverage
from evalstore.model.cases import edited_rows, paired_union, renamed_rows
from evalstore.model.column import Column, gather
from evalstore.model.combine import completed
from evalstore.model.grades import NO_GRADES
from evalstore.model.grading import Thresholds, as_mere_scores, thresholds_of
from evalstore.model.history import History
from evalstore.model.lineage import Lineage, Past
from evalstore.model.memory import Memory
from evalstore.model.recorded import Recorded
from evalstore.model.regraded import Regraded
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL, PASS, SCORED, TEXT_FIELDS, USAGE, Trial
from evalstore.stats.estimates import Delta, rate_delta

States = Column[CaseState]


def differences(states: Mapping[CaseState, int]) -> Counter[float]:
    """Count the paired cases by their change in pass fraction."""
    counts: Counter[float] = Counter()
    for state, count in states.items():
        if state.paired:
            counts[state.difference] += count
    return counts


def changes_among(states: Mapping[CaseState, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for state, count in states.items():
        if state.change:
            counts[state.change] += count
    return counts


def _held_to(old: Snapshot, new: Snapshot) -> Snapshot:
    """Grade both sides alike: if the candidate's scores had a lower bar to pass, they get the baseline's."""
    if old.pass_at is None or new.pass_at is None or new.pass_at >= old.pass_at:
        return new
    return new.held_to(old.pass_at)


def _grading(old: Snapshot, new: Snapshot, suite: Suite) -> Thresholds:
    """Read both sides alike: what is a score on one side is no verdict on the other, though it be all 0 or 1 there."""
    thresholds = thresholds_of(suite.metrics)
    scores: set[str] = set()
    for side in (old.graded(thresholds), new.graded(thresholds)):
        if any(SCORED in history.marks for history in side.histories.distinct()):
            scores.update(name for name, extent in side.extents.items() if extent.graded or not side.has_verdicts)
    as_scores = thresholds + as_mere_scores(scores.difference(USAGE))
    if scores and not old.graded(as_scores).has_verdicts and not new.graded(as_scores).has_verdicts:
        return as_scores
    return thresholds


def _flagged(states: States, rows: Sequence[int], **flag: Any) -> States:
    return states.put(rows, states.pick(rows).map(lambda state: state._replace(**flag)))


def _filled(states: States, field: str, found: Mapping[int, Any]) -> States:
    """Set one of the states' histories, in the rows where the memory had one."""
    if not found:
        return states
    rows = list(found)
    filled = states.pick(rows).zip(Column.of(found.values()), lambda state, old: state._replace(**{field: old}))
    return states.put(rows, filled)


def _with_criticality(state: CaseState, sides: tuple[bool, bool]) -> CaseState:
    was, now = sides
    return state._replace(critical=was or now, demoted=was and not now)


def _needs_reference(state: CaseState) -> bool:
    return not state.before.is_measured and not state.settled


def _has_same_mixed_trials(state: CaseState) -> bool:
    return state.after.disagrees and state.before.marks == state.after.marks


def _has_lost_verdict(state: CaseState) -> bool:
    return not state.after.verdicts and (bool(state.before.verdicts) or not state.after.answered)


class Comparison:
    """What changed, with no say on what blocks.

    `table` has the candidate's cases, then those that only the baseline has; `states` has a row for each.
    """

    def __init__(
        self,
        old: Snapshot,
        new: Snapshot,
        suite: Suite,
        past: Past | None = None,
        approvals: Sequence[Approval] = (),
        expired: Sequence[Approval] = (),
    ) -> None:
        """`approvals` are those in force. `expired` has the parkings that are over."""
        self._thresholds, self._grades = _grading(old, new, suite), new.grades.with_earlier(old.grades)
        self.old = self._read(old)
        # A change cannot make its own outputs pass by deleting a grade, as a revert does.
        own_grades = new.grades.with_earlier(old.grades, only_failing=True)
        own = new.graded(self._thresholds)
        self.new = _held_to(self.old, own if own_grades is new.grades else own.corrected(own_grades))
        self.suite, self.approvals, self.expired = suite, approvals, expired
        self.past = (past or Past(Lineage([old]))).each(self._read)
        self.known = completed(self.old, self.past.landed)
        """The baseline; if that is a subset, with the other cases from its ancestors."""
        self.table, new_index, old_index = paired_union(self.new.table, self.known.table)
        self.memory = Memory(self.table, {self.known.table: old_index, self.new.table: new_index})
        self.conditions = noise.Conditions()
        self.states = self._first_states()
        if self.compares:
            self.states = self._with_references(self.states)
            self.states = _flagged(self.states, self._drifted_rows(self.states), drifted=True)
            self.states = self._checked(self.states)
        self._parked = {each for approval in approvals for each in approval.parked}
        self.states = _flagged(self.states, self._approved_rows(), approved=True)
        self.states = _flagged(self.states, self._unparked_rows(), unparked=True)

    def _read(self, version: Snapshot) -> Snapshot:
        """A person's verdict on an output holds for the earlier versions that have that output too."""
        return version.graded(self._thresholds).corrected(self._grades)

    def as_candidate(self, trials: Snapshot) -> Snapshot:
        """Return further trials with the verdicts that they would have as the candidate's."""
        return _held_to(self.old, self._read(trials))

    def without_approvals(self) -> Comparison:
        """Return the comparison as it would be if nobody had approved or parked anything."""
        return Comparison(self.old, self.new, self.suite, self.past)

    @property
    def compares(self) -> bool:
        """False for a version that stands beside itself, so that only limits apply."""
        return self.old is not self.new

    def _first_states(self) -> States:
        memory, known = self.memory, self.known.table
        old_index, baseline = memory.index_of(known), self.old.version
        before, after = memory.histories(self.known), memory.histories(self.new)
        states = before.zip(after, lambda old, new: first_state(old, new, baseline))
        if self.known is not self.old:
            states = states.zip(memory.histories(self.old), lambda state, was: state._replace(was=was))
        if isinstance(self.old, Regraded):
            # Both sides have the very same trials there, which must not be checked for noise against each other.
            alike = states.pick(self.old.shared).where(_has_same_mixed_trials)
            states = _flagged(states, gather(self.old.shared, alike), copied=True)
        critical = was_critical = matching(self.table, self.suite.critical)
        if known is not self.table:
            was_critical = matching(known, self.suite.critical).take(old_index, False)
        states = states.zip(was_critical.beside(critical), _with_criticality)
        states = _flagged(states, edited_rows(known, old_index, self.new.table), edited=True)
        return _flagged(states, renamed_rows(known, old_index, self.new.table), renamed=True)

    def _drifted_rows(self, states: States) -> list[int]:
        """Return the failing cases that, since they last passed, were seen to fail on earlier files too."""
        rows = states.where(lambda state: FAIL in state.after.batch and PASS in state.before.verdicts)
        if not rows or not self.suite.command:
            return []
        found = self.memory.newest(chain([self.new], self.past.unlanded), rows, self._drift_or_pass)
        return sorted(row for row, has_drifted in found.items() if has_drifted)

    def _drift_or_pass(self, version: Snapshot, rows: Sequence[int]) -> dict[int, bool]:
        """Give True for the rows that a version showed to have drifted, and False for those that it passed."""
        found = dict.fromkeys(self._passes(version, rows), False)
        if isinstance(version, Recorded):
            for against in version.tried_against:
                if against == self.old.version or any(against == each.version for each in self.past.unlanded):
                    tries = self.memory.verdicts(version.drift(against), rows)
                    found |= {row: True for row, history in tries.items() if shows_drift(history)}
        return found

    def _with_references(self, states: States) -> States:
        """Fill in, from other versions, the verdicts that either side lacks."""
        memory, past, unlanded = self.memory, self.past.remembered, self.past.unlanded
        states = _filled(states, "earlier", memory.newest_verdicts(unlanded, states.where(_has_lost_verdict)))
        # A case that has errored or been skipped all along would send every comparison through the whole history.
        with_verdict = states.where(lambda state: _needs_reference(state) and state.latest.verdicts)
        without = states.where(lambda state: _needs_reference(state) and not state.latest.verdicts)
        references = memory.newest_verdicts(past, with_verdict) | memory.newest_verdicts(past.recent(), without)
        arrived = states.where(lambda state: (state.new or _needs_reference(state)) and FAIL in state.after.batch)
        states = _filled(states, "before", memory.newest_verdicts(self.past.elsewhere, arrived) | references)
        failing = states.where(lambda state: not state.before.is_measured and FAIL in state.after.batch)
        return _filled(states, "earlier", memory.newest(unlanded, failing, self._passes))

    def _passes(self, version: Snapshot, rows: Sequence[int]) -> dict[int, History]:
        return {row: history for row, history in self.memory.verdicts(version, rows).items() if history.passes}

    def _checked(self, states: States) -> States:
        """Put each case that may have changed through the check for noise."""
        rows = states.where(lambda state: not state.settled)
        unsettled = states.pick(rows).zip(self.records(rows), with_record)
        self.conditions = self._conditions(unsettled.counts())
        whole = self.new.whole
        return states.put(rows, unsettled).map(lambda state: observed(state, self.conditions, whole=whole))

    def _approved_rows(self) -> list[int]:
        """An approval follows its case through a rename. A parking does not let a critical case leave."""
        if not self.approvals:
            return []
        by_any = coverage(self.approvals)
        for_good = coverage([approval for approval in self.approvals if not approval.until])
        approved = []
        for row in self.rows_named({case for approval in self.approvals for case in approval.cases}):
            state, case = self.states[row], self.table[row]
            covers = for_good if state.critical and state.leaves else by_any
            history = state.to_approve
            parked_anew = state.renamed and by_any(case.id, case.variant, history)
            if parked_anew or any(covers(name, case.variant, history) for name in self.names_of(row)):
                approved.append(row)
        return approved

    @cached_property
    def parked_rows(self) -> list[int]:
        """The cases that a parking in force names."""
        return self.rows_named({each.case for each in self._parked}) if self._parked else []

    @cached_property
    def overruled_rows(self) -> set[int]:
        """The cases that the grader fails throughout, and that people pass. Its scores of them are overruled too."""
        if not self.new.grades:
            return set()
        by_grader = self.memory.histories(self.new.corrected(NO_GRADES))
        return set(
            self.states.zip(by_grader, lambda state, own: state.after.only_passes and own.only_fails).where(bool)
        )

    def _has_left_its_parking(self, row: int) -> bool:
        state = self.states[row]
        return state.critical and state.leaves and not state.approved

    def is_parked(self, row: int, measure: str, among: Collection[Parked] | None = None) -> bool:
        """Whether a parking in force holds back one measure of a case. `among` asks that of other parkings."""
        if among is None:
            among = () if self._has_left_its_parking(row) else self._parked
        variant = self.table[row].variant
        return any(Parked(name, variant, measure).is_within(among) for name in self.names_of(row))

    def _unparked_rows(self) -> list[int]:
        """Return the cases of the parkings that are over, and those that have left one that is not."""
        rows = set(filter(self._has_left_its_parking, self.parked_rows))
        names: set[str] = set()
        for approval in self.expired:
            names.update(approval.cases, (reading.case for reading in approval.seen))
        if names:
            rows.update(row for row in self.rows_named(names) if not self.states[row].approved)
        return sorted(rows)

    def rows_named(self, ids: Collection[str]) -> list[int]:
        """Return the cases that have one of these ids, or had one at the baseline."""
        renamed = [row for row in self.states.where(lambda state: state.renamed) if self.old_id(row) in ids]
        return sorted({*self.table.rows_of(ids), *renamed})

    def old_id(self, row: int) -> str:
        """Return the id that a renamed case had at the baseline."""
        (own,) = self.memory.rows_in(self.known, [row])
        return self.known.table.ids[own]

    def names_of(self, row: int) -> list[str]:
        """Return a case's id and, if it was renamed, its old one."""
        if self.states[row].renamed:
            return [self.table.ids[row], self.old_id(row)]
        return [self.table.ids[row]]

    def records(self, rows: Sequence[int], *, landed: bool = False) -> Column[noise.TrackRecord]:
        """Return these cases' records at the baseline, or as they will be once the candidate has landed."""
        records = Column.full(noise.TrackRecord(), len(rows))
        if not rows:
            return records
        if landed:
            records = records.zip(self.states.pick(rows), lambda record, state: record.extended(state.after))
        for ancestor in self.past.landed.recent():
            records = records.zip(self.memory.histories(ancestor, rows), noise.TrackRecord.extended)
            if all(record.complete for record in records.values):
                break
        return records

    def _behind_the_records(self) -> Iterator[Snapshot]:
        """Yield the versions in which every case has its last WINDOW trials."""
        trials = 0
        for ancestor in self.past.landed.recent():
            yield ancestor
            measured = [history for history in ancestor.histories.distinct() if history.batch]
            if ancestor.whole and not any(history.carried for history in measured):
                trials += min((len(history.batch) for history in measured), default=0)
            if trials >= noise.WINDOW:
                return

    @cached_property
    def quiet(self) -> bool:
        """Whether no case has been seen to disagree with itself, at the candidate or lately."""
        if any(map(noise.disagrees_early, self.new.histories.distinct())):
            return False
        for version in self._behind_the_records():
            if any(history.disagrees for history in version.histories.distinct()):
                return False
        return True

    def lately_flaky(self, rows: Sequence[int]) -> set[int]:
        """Return those of these cases that disagreed with themselves in a recent version."""
        flaky: set[int] = set()
        for ancestor in self.past.landed.recent():
            if any(history.disagrees for history in ancestor.histories.values):
                places = self.memory.histories(ancestor, rows).where(lambda history: history.disagrees)
                flaky.update(gather(rows, places))
        return flaky

    def _many_flaky(self) -> bool:
        return len(self.lately_flaky(self.states.where(lambda state: state.critical))) > noise.FEW_FLAKY

    def _conditions(self, unsettled: Mapping[CaseState, int]) -> noise.Conditions:
        suspects, any_failed, any_doubtful = 0, False, False
        for state, count in unsettled.items():
            if state.record is None or FAIL not in state.after.batch:
                continue
            any_failed = True
            if not state.before.is_measured:
                continue  # What lies between the two sides must not change how the other cases are checked.
            any_doubtful |= noise.is_doubtful(state.record, critical=state.critical)
            if state.record.guarded:
                suspects += count
        if not any_failed:
            return noise.Conditions()
        can_rerun = bool(self.suite.command)
        return noise.conditions(
            suspects=max(1, suspects),
            can_rerun=can_rerun,
            quiet=can_rerun and self.quiet,
            many_flaky=any_doubtful and self._many_flaky(),
        )

    @cached_property
    def by_type(self) -> dict[str, Counter[CaseState]]:
        return self.table.tally(self.states)

    @cached_property
    def counts(self) -> Counter[CaseState]:
        total: Counter[CaseState] = Counter()
        for states in self.by_type.values():
            total.update(states)
        return total

    @cached_property
    def delta(self) -> Delta:
        return rate_delta(differences(self.counts))

    @cached_property
    def changes(self) -> Counter[str]:
        return changes_among(self.counts)

    def trials_in(
        self, version: Snapshot, row: int, fields: Sequence[str] = TEXT_FIELDS, *, numbers: bool = False
    ) -> list[Trial]:
        (own,) = self.memory.rows_in(version, [row])
        return version.trials(own, fields, numbers=numbers) if own >= 0 else []

    def trials(self, row: int, fields: Sequence[str] = TEXT_FIELDS) -> tuple[list[Trial], list[Trial]]:
        """Return a row's trials at the baseline and at the candidate, without their numbers."""
        return self.trials_in(self.known, row, fields), self.trials_in(self.new, row, fields)
