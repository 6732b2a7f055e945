"""Is a failure a break, or noise that has been measured?

It reads only passes and failures. A score is checked here too, once `breaks` has graded its trials.

A case is *steady* if it passed at the baseline, or reruns excused its failure there. It must also have passed 80% of
its record, or never have both passed and failed in one version. When a steady case fails, its trials are read in order
until one of these holds:

- Cleared: passes equal failures, or lead by two for a critical case.
- Broken: Fisher's one-sided p against its record is at most `0.0025 / suspects`, or it never passes. The test leaves
  out the failure that selected the case, and reads 30 reruns at most.
- Flaky: it has passed (three times, if critical), and further failures cannot reach that threshold.

For a record of `b` passes in `m` trials, and `s` passes in `k` trials now, that p is:

Σ(j = 0..s) C(k-1, j) · C(m, b+s-j) / C(m+k-1, b+s)

An undecided suspect is *pending*, and blocks. It gets at most 30 reruns, or 2 if nothing in the suite disagrees with
itself. With over five suspects or flaky critical cases, it gets 62. The threshold is tuned by simulation, and is no
proven bound.

Some unsteady cases must still pass once, and are rerun until they do:

- a critical case that passed at the baseline, or at least once in each version since it proved that it can;
- any case whose record would be 80% if excused failures were passes.

A critical case proves that with one pass. It needs three if over five critical cases are flaky. If it passed at the
baseline, one or two passes now count only if they outnumber the failures, or come from five trials or more. That demand
is dropped in a suite with a `command` and over five flaky critical cases.

Once a version lands in which the case never passes, it need not pass again. Nor does one new pass count, if the reruns
that were to confirm it failed. A break accepted at 1 of 5 blocks once more when it reaches 0.

Without a `command`, the trials at hand decide. One failure then blocks, and a critical case must pass half its trials.
"""

from typing import Literal, NamedTuple

from evalstore.model.history import ABSENT, ENOUGH_PASSES, History, remembered
from evalstore.model.lineage import LOOKBACK
from evalstore.model.trial import FAIL, PASS
from evalstore.stats.significance import fisher

WINDOW = 10
"""The scheduled trials that make a case's track record."""
QUIET_CAP, NOISY_CAP = 2, 30
"""The most reruns that a suspect needs, where nothing in the suite disagrees with itself and where something does."""
SILENT_CAP = 62
"""Among many suspects, a long run of failures is less telling: one with a short record gets this many to pass."""
CRITICAL_LEAD = 2
"""A critical suspect is cleared once its passes lead its failures by this many."""
PROVEN = LOOKBACK
"""The credit with which a case has shown that it can pass. A case that is made to pass once a version keeps it."""
FEW_FLAKY = 5
"""With no more flaky critical cases than this, guarding each from its first pass seldom blocks for nothing."""
ONE_IN = 400
"""A suspect is broken when luck explains it less than once in ONE_IN times the number of suspects."""

Status = Literal["", "broken", "pending", "flaky", "cleared", "unguarded", "drift"]
UNEXPLAINED: tuple[Status, ...] = ("broken", "pending")
"""The failures that noise has not explained."""


class Conditions(NamedTuple):
    """What the check of one case needs to know about the rest of the suite."""

    suspects: int = 1
    cap: int | None = None
    """The most reruns that a suspect gets. None without a command to make them: those at hand are all there will be."""
    many_flaky: bool = False
    """Whether more than FEW_FLAKY critical cases have disagreed with themselves."""


def conditions(*, suspects: int, can_rerun: bool, quiet: bool, many_flaky: bool) -> Conditions:
    """`quiet` says that no case disagrees with itself."""
    if not can_rerun:
        cap = None
    elif quiet:
        cap = QUIET_CAP
    elif suspects > FEW_FLAKY or many_flaky:
        cap = SILENT_CAP
    else:
        cap = NOISY_CAP
    return Conditions(suspects=suspects, cap=cap, many_flaky=many_flaky)


def credit(history: History) -> int:
    """Return how far one version shows that a case can pass. ENOUGH_PASSES, in versions that it passes, prove it."""
    if history.passes:
        return history.verdicts.count(PASS) * PROVEN // ENOUGH_PASSES
    return 1 if PASS in history.verdicts else 0


class TrackRecord(NamedTuple):
    """What the baseline and its recent ancestors say about a case."""

    passes: int = 0
    trials: int = 0
    disagrees: bool = False
    last: History = ABSENT
    """The case's reference."""
    excused: int = 0
    """The failures among `trials` after which a rerun passed."""
    streak: int = 0
    """Its `credit`, up to PROVEN, since the last version in which it never passed."""
    streak_ended: bool = False
    copied: str = ""
    """The verdicts of the version just taken in, if it carried them over from the next one."""

    @remembered
    def extended(self, older: History) -> TrackRecord:
        """Take in the next older version."""
        if not older.is_measured:
            return self
        record = self._replace(copied=older.verdicts if older.carried else "")
        if not self.trials:
            record = record._replace(last=older)
        if self.copied.startswith(older.verdicts):
            return record
        if not self.streak_ended:
            streak = min(PROVEN, self.streak + credit(older))
            record = record._replace(streak=streak, streak_ended=streak in (self.streak, PROVEN))
        if self.trials >= WINDOW:
            return record
        passes, trials = older.fraction
        excused = older.batch.count(FAIL) if PASS in older.later else 0
        return record._replace(
            passes=self.passes + passes,
            trials=self.trials + trials,
            disagrees=self.disagrees or older.disagrees,
            excused=self.excused + excused,
        )

    @remembered
    def ending_in(self, reference: History) -> TrackRecord:
        """Return the record with this reference, which may lie beyond the recent versions or on one side of a merge."""
        record = self if self.trials else self.extended(reference)
        own = min(credit(reference), PROVEN)
        return record._replace(last=reference, streak=max(record.streak, own) if own else 0)

    @property
    def complete(self) -> bool:
        return self.trials >= WINDOW and self.streak_ended

    def _mostly(self, passes: int) -> bool:
        """Whether these are 80% of its trials, or it has never disagreed with itself."""
        return not self.disagrees or 5 * passes >= 4 * self.trials

    @property
    def _last_was_noise(self) -> bool:
        """Whether reruns excused its last failures. If not, somebody accepted those, or forced them through."""
        last_passes, last_trials = self.last.fraction
        trials = max(0, self.trials - last_trials)
        passes = min(trials, max(0, self.passes - last_passes))
        earlier = TrackRecord(passes=passes, trials=trials)
        status, _ = check_suspect(earlier, self.last, suspects=1, critical=True, cap=NOISY_CAP)
        return status == "flaky"

    @property
    def guarded(self) -> bool:
        """Whether it passes so steadily that a clear fall is a break, even if it still passes sometimes."""
        if not self.streak or not self._mostly(self.passes):
            return False
        return self.last.passes or self._last_was_noise

    @property
    def _passed_by_a_fluke(self) -> bool:
        """Whether all its credit is one pass, which the reruns that were to confirm it did not."""
        return self.streak == 1 and FAIL not in self.last.batch and PASS not in self.last.later

    def must_pass_once(self, *, critical: bool, many_flaky: bool) -> bool:
        """Whether it would be a break if it never passed. Failures that were excused do not lower this bar."""
        if self._passed_by_a_fluke:
            return False
        enough_credit = PROVEN if many_flaky else 1
        if critical and (self.last.passes or self.streak >= enough_credit):
            return True
        return self.streak > 0 and self._mostly(self.passes + self.excused)


def is_suspect(record: TrackRecord, history: History) -> bool:
    return FAIL in history.batch and record.guarded


def is_doubtful(record: TrackRecord, *, critical: bool) -> bool:
    """Whether the check of this case, if it fails, depends on how many critical cases are flaky."""
    return critical and record.streak > 0 and not record.guarded


def disagrees_early(history: History) -> bool:
    """Look only at the batch and the first round, so that later rounds cannot change the cap."""
    return len(set(history.batch + history.later[:QUIET_CAP])) > 1


def check_suspect(
    record: TrackRecord, history: History, *, suspects: int, critical: bool, cap: int
) -> tuple[Status, int]:
    """Read the batch, then the reruns one by one. Return the first status that they settle, and the reruns it took."""

    def unlucky(passes: int, trials: int) -> bool:
        # One failure is left out, because it is what selected the case.
        ways, total = fisher(record.passes, record.trials, passes, trials - 1)
        return ways * ONE_IN * suspects <= total

    passes, scheduled, reruns = history.batch.count(PASS), len(history.batch), history.later
    lead = CRITICAL_LEAD if critical else 0
    fewest_passes = ENOUGH_PASSES if critical else 1
    tested = min(cap, NOISY_CAP)
    for used in range(cap + 1):
        failures = scheduled + used - passes
        if passes - failures >= lead:
            return "cleared", used
        if used <= tested and unlucky(passes, scheduled + used):
            return "broken", used
        if passes < fewest_passes:
            if used == cap:
                return "broken", used
        elif used >= tested or not unlucky(passes, scheduled + tested):
            return "flaky", used
        if used == len(reruns):
            break
        passes += reruns[used] == PASS
    return "pending", len(reruns)


def _could_be_a_slip(history: History) -> bool:
    """Whether a pass or two stand beside as many failures, as when one lucky result was added to a break."""
    passes = history.verdicts.count(PASS)
    return len(history.verdicts) < 2 * ENOUGH_PASSES - 1 and 2 * passes <= len(history.verdicts)


def _must_pass_once(record: TrackRecord, history: History, given: Conditions, cap: int, *, critical: bool) -> Status:
    """Check a case that is too unsteady for the full test."""
    # In a suite with many flaky critical cases, asking each for more than one pass would cost too much.
    affordable = given.cap is None or not given.many_flaky
    mostly_passed = record.last.verdicts.count(PASS) > record.last.verdicts.count(FAIL)
    needs_more = critical and affordable and mostly_passed and _could_be_a_slip(history)
    has_passed = PASS in history.verdicts
    if has_passed and not needs_more:
        return "flaky"
    if len(history.later) < cap:
        return "pending"
    if has_passed and given.cap is not None:
        return "flaky"
    return "broken"


def status_of(record: TrackRecord, history: History, given: Conditions, *, critical: bool) -> Status:
    """Check one case. The status is empty if it did not fail, or had no passes to lose."""
    if FAIL not in history.batch:
        return ""
    cap = given.cap
    if cap is None:
        cap = min(len(history.later), SILENT_CAP)
    if record.guarded:
        status, _ = check_suspect(record, history, suspects=given.suspects, critical=critical, cap=cap)
        # Without a command nothing more can be learnt, so a critical case must pass half of its trials.
        if status == "flaky" and critical and given.cap is None and not history.passes:
            return "broken"
        return status
    if record.must_pass_once(critical=critical, many_flaky=given.many_flaky):
        return _must_pass_once(record, history, given, cap, critical=critical)
    return "unguarded" if record.last.passes else ""


def needs_confirming(before: TrackRecord, landed: TrackRecord, *, critical: bool = False) -> bool:
    """Whether a pass could be luck that the next push would rely on.

    It is the landed record that counts: the case's last disagreement may be about to leave the window.
    """
    if before.guarded:
        return False
    if critical and landed.streak < PROVEN:
        return True
    return not landed.disagrees
