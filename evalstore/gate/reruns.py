"""Which cases to run again, and how often. Only stored trials decide, so an interrupted run resumes.

Verdicts and scores are treated alike: each case is followed in whichever of its measures is still in doubt.

Up to 3 calls go to a case that only errors, in a first version too, and one more in each later `run`. Errors that
cannot change the verdict wait while a break blocks, and stop after a round in which 10 or more all error again.
"""

from collections.abc import Mapping, Sequence

from evalstore.gate import noise, table
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import Decision
from evalstore.gate.finding import Finding
from evalstore.model.column import Column
from evalstore.model.history import History
from evalstore.model.trial import FAIL, PASS

ROUNDS = (2, 6, 14, 30, 62)
"""The reruns that a suspect has after each round of 2, 4, 8, 16 and 32."""
_ROUNDS_FOR_ONE_PASS = (1, 3, *ROUNDS[1:])
"""A case that needs only one pass will most likely have it at once."""
CONFIRMATIONS = 2
RETRIES = 3
"""A case is given up once this many more of its reruns have errored than have given a verdict."""
ROUND_CALLS = 32
"""About the most that a round spends on suspects while one of them may be enough to settle the verdict."""
ENOUGH_OF_A_GROUP = 10
"""A finding about a group stands once this many of its cases have failed a round of reruns, and one is broken."""

_CRITICAL_BREAKS = (table.BROKE.critical, table.NEW_CASE_BROKE.critical, table.SCORE_BROKE.critical, table.CASE_MOVED)

Wanted = dict[int, int]
"""Reruns, by row of the comparison's table."""


def _is_hopeless(history: History) -> bool:
    answered = len(History("", history.reruns).verdicts)
    return len(history.reruns) - answered >= answered + RETRIES


def _is_in_doubt(state: CaseState) -> bool:
    if state.status == "pending":
        return True
    return state.after.errored and (state.was_sound or not state.before.answered)


def _is_unconfirmed(state: CaseState) -> bool:
    after = state.after
    if state.approved or state.copied or not after.only_passes:
        return False
    return len(after.batch) <= CONFIRMATIONS and len(after.reruns) < CONFIRMATIONS


def _keeps_failing(state: CaseState) -> bool:
    return len(state.after.later) >= ROUNDS[0] and PASS not in state.after.verdicts


def _urgency(state: CaseState) -> tuple[bool, bool, bool, int, int]:
    """Critical cases first; then those that have not passed, have the best record, and so are soonest convicted."""
    record = state.record or noise.TrackRecord()
    failures = record.trials - record.passes
    return not state.critical, PASS in state.after.verdicts, not record.guarded, failures, -record.passes


def errors_to_retry(comparison: Comparison, *, insist: bool) -> Wanted:
    """Ask once more for each case that has only errors, whether or not it can change the verdict.

    Left as it is, such a case would give the next version nothing to be held to.
    """
    states = comparison.states
    rows = states.where(lambda state: state.after.errored and not state.approved)
    if not insist:
        if _is_outage(comparison):
            return {}
        rows = [row for row in rows if not _is_hopeless(states[row].after)]
    return dict.fromkeys(rows, 1)


def _is_outage(comparison: Comparison) -> bool:
    """Whether many cases that errored were tried again, and none of them gave an answer."""
    states = comparison.states
    retried = states.where(lambda state: state.after.reruns and History(state.after.scheduled).errored)
    return len(retried) >= ENOUGH_OF_A_GROUP and all(states[row].after.errored for row in retried)


class Reruns:
    """`insist` asks even for the cases that were given up, as is right some time after an outage."""

    def __init__(self, decision: Decision, *, insist: bool = False) -> None:
        assert decision.comparison is not None
        self._comparison: Comparison = decision.comparison
        self._findings, self._insist = decision.findings, insist
        self._cap = noise.QUIET_CAP
        if self._comparison.suite.command and not self._comparison.quiet:
            self._cap = noise.SILENT_CAP
        self.states = self._comparison.states
        """Each case's state in its verdict or, if that is settled, in a score that is not."""
        if decision.metrics:
            self._follow_scores(decision.metrics.cases_in_doubt())

    def _follow_scores(self, scores: Mapping[int, CaseState]) -> None:
        states = self.states
        rows = [row for row in scores if not (states[row].broke or _is_in_doubt(states[row]))]
        self.states = states.put(rows, Column.of(scores[row] for row in rows))
        if any(scores[row].status == "pending" for row in rows):
            self._cap = noise.SILENT_CAP

    def _wanted(self, state: CaseState) -> int:
        if state.approved or not _is_in_doubt(state):
            return 0
        if _is_hopeless(state.after) and not self._insist:
            return 0
        if state.status != "pending":
            return 1
        done = len(state.after.later)
        rounds = ROUNDS if state.record and state.record.guarded else _ROUNDS_FOR_ONE_PASS
        after_next_round = min(total for total in rounds if total > done)
        return min(self._cap, after_next_round) - done

    def _undecided(self) -> Wanted:
        if not self._comparison.suite.command:
            return {}
        wanted = self.states.map(self._wanted)
        return {row: wanted[row] for row in wanted.where(bool)}

    def _confirmations(self) -> Wanted:
        """A case that passed at the baseline too may need them, since passing does not make a flaky case guarded."""
        comparison = self._comparison
        if not comparison.suite.command or not comparison.compares:
            return {}
        states = comparison.states
        rows = states.where(_is_unconfirmed)
        records = comparison.records(rows).beside(comparison.records(rows, landed=True))
        needed = records.zip(
            states.pick(rows), lambda two, state: noise.needs_confirming(*two, critical=state.critical)
        )
        return {rows[at]: CONFIRMATIONS - len(states[rows[at]].after.reruns) for at in needed.where(bool)}

    def next_round(self) -> Wanted:
        """Return the reruns to ask for now; nothing once every case is decided."""
        wanted = self._undecided()
        for row, times in self._confirmations().items():
            wanted.setdefault(row, times)
        return wanted

    def _stands(self, finding: Finding, undecided: Wanted) -> bool:
        """Whether it will block however the remaining reruns turn out."""
        if undecided.keys().isdisjoint(finding.approvable_rows):
            return True
        states = [self.states[row] for row in finding.rows]
        if not any(state.status == "broken" for state in states):
            return False
        one_is_enough = finding.source in (*_CRITICAL_BREAKS, table.BROKE.other, table.SCORE_BROKE.other)
        return one_is_enough or sum(map(_keeps_failing, states)) >= ENOUGH_OF_A_GROUP

    def still_open(self) -> Wanted:
        """Return the next reruns of the cases that can still change the verdict.

        Critical suspects stay open until one is broken, since they also decide whether work in progress can be pushed.
        """
        undecided = self._undecided()
        blocks = [finding for finding in self._findings if finding.level == "block"]
        standing = [finding for finding in blocks if self._stands(finding, undecided)]
        if any(finding.source in _CRITICAL_BREAKS for finding in standing):
            return {}
        rows = undecided.keys() & {row for finding in blocks for row in finding.approvable_rows}
        return {row: undecided[row] for row in sorted(rows) if self.states[row].critical or not standing}

    def _likely_breaks(self, rows: Sequence[int]) -> Wanted:
        """Return the suspects that keep failing, with the further failures after which each is broken."""
        states, cap = self.states, self._cap
        suspects = len(states.where(lambda state: state.record and noise.is_suspect(state.record, state.after)))
        failing = [row for row in rows if _keeps_failing(states[row])]
        likely = {}
        for row in failing:
            state, needed = states[row], cap
            if state.record and state.record.guarded:
                worst = state.after._replace(reruns=state.after.reruns + FAIL * cap)
                _, needed = noise.check_suspect(
                    state.record, worst, suspects=suspects, critical=state.critical, cap=cap
                )
            # A case with a short or mixed record needs many more, and is more often noise, unless many fail with it.
            if needed <= noise.NOISY_CAP or len(failing) >= ENOUGH_OF_A_GROUP:
                likely[row] = max(1, needed - len(state.after.later))
        return likely

    def _most_telling(self, wanted: Wanted) -> Wanted:
        """Follow the likely breaks to their end, since one may settle the verdict. Else make the usual round."""
        states = self.states
        rows = sorted(wanted, key=lambda row: _urgency(states[row]))
        # Only the first round has room to spare for other cases while a critical one is open.
        if states[rows[0]].critical and any(states[row].after.reruns for row in rows):
            rows = [row for row in rows if states[row].critical]
        trials = self._likely_breaks(rows)
        # Where suspects turn out to be noise, all will need their reruns, and each start of the command takes time.
        noisy = states.where(lambda state: state.status and PASS in state.after.later)
        room = max(ROUND_CALLS, 4 * len(noisy))
        if not trials or room > ROUND_CALLS:
            for row in rows:
                trials.setdefault(row, wanted[row])
        chosen: Wanted = {}
        for row, times in trials.items():
            if chosen and times > room:
                break
            chosen[row] = times
            room -= times
        return chosen

    def until_settled(self) -> Wanted:
        """Like `next_round`, but only what can change this verdict or the next push's, the most urgent first."""
        wanted = self.still_open()
        if wanted:
            wanted = self._most_telling(wanted)
        every_case_counts = self._comparison.suite.unreviewed == "block"
        for row, times in self._confirmations().items():
            if every_case_counts or self.states[row].critical:
                wanted.setdefault(row, times)
        return wanted
