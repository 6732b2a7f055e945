"""What happened to one case between a baseline and a candidate."""

from typing import Literal, NamedTuple

from evalstore.gate.noise import UNEXPLAINED, Conditions, Status, TrackRecord, status_of
from evalstore.model.history import ABSENT, ENOUGH_PASSES, History, remembered
from evalstore.model.trial import FAIL, PASS, SCORED

Change = Literal[
    "",
    "newly_failing",
    "newly_erroring",
    "removed",
    "not_run",
    "flaky",
    "edited",
    "newly_passing",
    "recovered",
    "renamed",
    "added",
]
"""Worst first."""

DRIFT_TRIALS = 3
"""The failures on the baseline's files, with no pass, that show a case to have drifted."""


class CaseState(NamedTuple):
    """What was observed of a case. Cases that fared alike share one state, so the gate looks at each state once."""

    was: History
    """At the baseline itself."""
    before: History
    """Its reference: the newest verdict on the baseline's side. Without one, its last trials there."""
    after: History
    """At the candidate itself."""
    earlier: History = ABSENT
    """From an earlier version of this push: the newest verdict, if the candidate has none; or the newest pass, if the
    baseline's side has no verdict."""
    critical: bool = False
    """On either side."""
    demoted: bool = False
    """Critical at the baseline, and no longer."""
    edited: bool = False
    renamed: bool = False
    approved: bool = False
    unparked: bool = False
    """It was parked, and no longer is. What it lost under the parking was never accepted."""
    drifted: bool = False
    new: bool = False
    """Not among the baseline's cases."""
    copied: bool = False
    """Its trials were carried over, and are the very ones that the baseline has."""
    record: TrackRecord | None = None
    """Looked up only for cases that may have changed."""
    status: Status = ""
    change: Change = ""

    @property
    def paired(self) -> bool:
        return bool(self.before.batch and self.after.batch)

    @property
    def difference(self) -> float:
        """The change in pass fraction of a paired case."""
        passed_before, trials_before = self.before.fraction
        passed, trials = self.after.fraction
        return passed / trials - passed_before / trials_before

    @property
    def was_sound(self) -> bool:
        """Whether it passed before, if only once for a critical case; or, having no verdicts at all, was scored."""
        before = self.before
        if not before.verdicts:
            return SCORED in before.marks
        return before.passes or (self.critical and PASS in before.verdicts)

    @property
    def broke(self) -> bool:
        """Whether it fails, and noise does not explain that. Drift excuses only a case that is not critical."""
        return self.status in UNEXPLAINED or (self.status == "drift" and self.critical)

    @property
    def mostly_failed_before(self) -> bool:
        """Whether it failed most of its trials at the baseline, and was not excused there as a steady case is."""
        was_steady = self.record is not None and self.record.guarded
        return self.before.is_measured and not self.before.passes and not was_steady

    @property
    def excused(self) -> bool:
        """Whether it is left out of the tests on pass rates."""
        return self.approved or (self.status == "drift" and not self.critical)

    @property
    def is_explained_loss(self) -> bool:
        """Whether it passes less often than before, by failures that are no finding of their own."""
        return self.paired and self.difference < 0 and not self.broke and not self.excused

    @property
    def leaves(self) -> bool:
        """Whether later versions may not find its results under the id that it had, or not take it for critical."""
        return self.renamed or self.demoted or self.change in ("removed", "not_run")

    @property
    def latest(self) -> History:
        """The candidate's trials or, if those give no verdict, the newest in this push that do."""
        if self.after.verdicts or not self.earlier.verdicts:
            return self.after
        return self.earlier

    @property
    def to_approve(self) -> History:
        """What an approval must accept: the candidate's trials, or a failure earlier in this push that a gap hides."""
        return self.latest if FAIL in self.latest.verdicts else self.after

    @property
    def settled(self) -> bool:
        """Whether older versions have nothing to add to what the two sides say."""
        before, after = self.before, self.after
        if self.copied:
            return True
        if not before.is_measured:
            only_scored = not after.verdicts and before.answered and after.answered
            return only_scored or not (before.ran or after.ran)
        if not after.verdicts:
            return True
        return (before.only_passes and after.only_passes) or (before.only_fails and after.only_fails)


def shows_drift(on_earlier_files: History) -> bool:
    return len(on_earlier_files.verdicts) >= DRIFT_TRIALS and on_earlier_files.only_fails


def first_state(old: History, new: History, baseline: str = "") -> CaseState:
    """Return what a case's two histories say by themselves. `baseline` is the old side's version."""
    same_source = bool(new.carried) and new.carried == (old.carried or baseline)
    return CaseState(was=old, before=old, after=new, new=not old.ran, copied=same_source and new.marks == old.marks)


@remembered
def with_record(state: CaseState, record: TrackRecord) -> CaseState:
    """Give a case its track record. One with no verdict on the baseline's side is held to its pass in this push."""
    reference = state.before
    if not reference.is_measured:
        reference = state.earlier
    return state._replace(record=record.ending_in(reference))


def _when_absent(state: CaseState, *, whole: bool) -> Change:
    if state.new:
        return ""
    if whole:
        return "removed"
    return "not_run" if state.was.ran or state.critical else ""


def _without_verdict(state: CaseState) -> Change:
    was, before, after = state.was, state.before, state.after
    if after.errored:
        return "newly_erroring" if state.was_sound else ""
    if after.answered and not before.verdicts:
        return "recovered" if was.errored else _unless_edited(state)
    # A skip that the baseline itself has is no news.
    left_out_of_baseline = before.passes and not was.ran
    return "not_run" if was.answered or left_out_of_baseline else ""


def _unless_edited(state: CaseState) -> Change:
    return "edited" if state.edited else ""


def _could_be_luck(state: CaseState) -> bool:
    """Whether a case that mostly failed before, and passes now, has too mixed a past for that to be a fix."""
    if PASS in state.before.verdicts:
        return True
    disagreed_lately = state.record is not None and state.record.disagrees
    return disagreed_lately and len(state.after.verdicts) < ENOUGH_PASSES


def _with_verdict(state: CaseState) -> Change:
    before, after = state.before, state.after
    if state.status:
        return "flaky"
    if after.disagrees:
        as_before = state.paired and not state.difference and not after.reruns
        return "" if as_before else "flaky"
    if FAIL in after.verdicts:
        return "flaky" if PASS in before.verdicts and before.is_measured else _unless_edited(state)
    if before.verdicts and not before.passes:
        return "flaky" if _could_be_luck(state) else "newly_passing"
    return "recovered" if state.was.errored else _unless_edited(state)


def _change_of(state: CaseState, *, whole: bool) -> Change:
    if state.copied:
        return _unless_edited(state)
    if not state.after.ran:
        return _when_absent(state, whole=whole)
    first_seen = state.new and not state.before.verdicts
    if state.status in (*UNEXPLAINED, "drift") and not first_seen:
        return "newly_failing"
    if state.new:
        return "added"
    if state.after.verdicts:
        return _with_verdict(state)
    return _without_verdict(state)


@remembered
def observed(state: CaseState, conditions: Conditions, *, whole: bool) -> CaseState:
    """Return the state with its status and its change. `whole` says that the candidate ran the whole suite."""
    if state.record is not None:
        status = status_of(state.record, state.after, conditions, critical=state.critical)
        if state.drifted and status in UNEXPLAINED:
            status = "drift"
        state = state._replace(status=status)
    change = _change_of(state, whole=whole)
    if state.renamed and not change:
        change = "renamed"
    return state._replace(change=change)
