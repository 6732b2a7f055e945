"""Cases that block although they are not newly failing: a score lost half its scale, or a new or unsteady case broke.

Such a case may be held to a version other than the baseline, so its old output is read from that version.

A report points at the grader only if the output, calls, messages, contexts and model are all the same, and nothing in
them is masked.
"""

from collections.abc import Iterable
from itertools import chain

from evalstore.errors import DamageError
from evalstore.gate import table
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import Decision
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL, PASS
from evalstore.report.builders import cases
from evalstore.report.document import CaseText
from evalstore.report.words import ADDED_BROKE, SCORE_BROKE, UNSTEADY_BROKE, WORSE, tally
lazy from evalstore.gate.breaks import ScoreLoss
lazy from evalstore.gate.findings.scores import breaks_of


class OtherBreaks:
    def __init__(self, comparison: Comparison, decision: Decision) -> None:
        self._comparison = comparison
        self._losses: dict[int, list[ScoreLoss]] = {}
        self.kinds: dict[int, str] = {}
        """SCORE_BROKE, ADDED_BROKE or UNSTEADY_BROKE, by row."""
        blocks = [finding for finding in decision.findings if finding.source.severity not in ("warn", "note")]
        if decision.metrics and decision.metrics.losses:
            named: dict[str, set[int]] = {}
            for finding in blocks:
                if finding.subject:
                    named.setdefault(finding.subject.metric, set()).update(finding.rows)
            for loss in breaks_of(decision.metrics):
                if loss.row in named.get(loss.metric.name, ()) and comparison.states[loss.row].change not in WORSE:
                    self._losses.setdefault(loss.row, []).append(loss)
                    self.kinds[loss.row] = SCORE_BROKE
        for finding in blocks:
            if finding.source in table.NEW_CASE_BROKE:
                self.kinds |= {row: ADDED_BROKE for row in finding.rows if comparison.states[row].change == "added"}
            elif finding.source is table.BROKE.critical:
                self.kinds |= {
                    row: UNSTEADY_BROKE for row in finding.rows if comparison.states[row].mostly_failed_before
                }

    def _version_with(self, value: float, loss: ScoreLoss, versions: Iterable[Snapshot]) -> Snapshot | None:
        """Return the first of these versions in which a case had this value of a score."""
        metric, memory = loss.metric, self._comparison.memory
        for version in versions:
            if memory.scores(version, [loss.row], column=metric.column, usable=metric.usable).get(loss.row) == value:
                return version
        return None

    def _held_at(self, loss: ScoreLoss) -> Snapshot:
        """Return the version that a case's reference is from."""
        known, past = self._comparison.known, self._comparison.past
        return self._version_with(loss.reference, loss, chain([known], past.unlanded, past.remembered)) or known

    def _lost_at(self, loss: ScoreLoss) -> Snapshot:
        """Return the candidate or, if that lacks the score, the version of this push that lost it."""
        new, value = self._comparison.new, loss.references.gated.new[loss.row]
        return self._version_with(value, loss, chain([new], self._comparison.past.unlanded)) or new

    def _passed_at(self, row: int) -> Snapshot:
        """Return the newest version of this push in which a new case passed."""
        for version in self._comparison.past.unlanded:
            if self._comparison.memory.histories(version, [row])[0].passes:
                return version
        return self._comparison.known

    def _fall(self, loss: ScoreLoss) -> str:
        metric, held_at = loss.metric, self._held_at(loss)
        old = metric.show(loss.reference)
        if held_at is not self._comparison.known:
            old += f" (in version {held_at.version[:8]})"
        return f"{metric.name} {old} -> {metric.show(loss.references.gated.new[loss.row])}"

    def story(self, row: int) -> str:
        """Such as "recall 0.940 -> 0.000"."""
        state = self._comparison.states[row]
        if self.kinds[row] == ADDED_BROKE:
            tallies = f"passed {tally(state.earlier)} earlier in this push, {tally(state.after)} now"
            return "; ".join([tallies, *cases.remarks(state)])
        if self.kinds[row] == UNSTEADY_BROKE:
            return cases.story(state)
        losses = self._losses[row]
        parts = [", ".join(map(self._fall, losses))]
        if all(loss.state.status == "pending" for loss in losses):
            parts.append(cases.STATUS_REMARKS["pending"])
        if state.after.verdicts:
            parts.append(cases.story(state))
        else:
            parts += cases.remarks(state)
        return "; ".join(parts)

    def _text_of_added(self, row: int) -> CaseText:
        try:
            before = self._comparison.trials_in(self._passed_at(row), row)
            after = self._comparison.trials_in(self._comparison.new, row)
        except DamageError:
            return cases.DAMAGED
        old, new = cases.example(before, [PASS]), cases.example(after, [FAIL])
        return cases.text_of(self._comparison, after + before, old, new)

    def text(self, row: int) -> CaseText:
        if self.kinds[row] == ADDED_BROKE:
            return self._text_of_added(row)
        if self.kinds[row] == UNSTEADY_BROKE:
            return cases.read_text(self._comparison, row)
        loss = self._losses[row][0]
        ends = (self._held_at(loss), self._lost_at(loss))
        return cases.score_text(self._comparison, row, loss.metric.column, ends, loss.sign)
