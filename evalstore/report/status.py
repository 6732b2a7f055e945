"""Where the working version stands and what to type next, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from shlex import quote
from typing import Any

from evalstore.git.watch import without_command
from evalstore.maintenance.status import Status
from evalstore.model.text import clip, count, listed, safe
from evalstore.report import words
from evalstore.report.builders.advice import add_repeats, evaluate
from evalstore.report.builders.data import finding_data, side_data
from evalstore.report.builders.suite import SuiteBuilder, means
from evalstore.report.document import Advice
from evalstore.report.view import View

_PUSH = {"block": "would be blocked", "warn": "would go through with a warning", "pass": "would go through"}
_MOST_PATHS = 6


class StatusReport:
    def __init__(self, status: Status) -> None:
        self._status, self._assessment = status, status.assessment
        self._report = SuiteBuilder(status.assessment, View()).outline
        self._parked = sorted((each for each in self._report.approvals if each.until), key=lambda each: each.until)

    def _notes(self) -> Iterator[str]:
        yield from self._report.notes
        if self._status.single_trials:
            yield (
                "The baseline has one trial per case, so noise cannot be told from a break. If your results vary "
                f"between runs, repeat the eval until it has five: {add_repeats(self._assessment.suite)}"
            )
        if self._status.interrupted:
            yield "A Python or pytest run is under way, or was killed. To store what it left: evalstore.recover()"
        if self._status.restore:
            yield "This version was evaluated before, and history has its results."
        if self._status.prune_hint:
            yield self._status.prune_hint

    def _next(self) -> Advice:
        """Return a command that gets somewhere if it is typed now."""
        status, assessment = self._status, self._assessment
        if status.restore:
            return Advice("", status.restore)
        for number, step in enumerate(self._report.steps):
            if not step.needs_edit:
                return Advice("fix the cause and evaluate again, or accept it:" if number else "", step.command)
        excused = any(each.unevaluated for each in assessment.approvals) or assessment.retired
        if not (assessment.new.evaluated or excused or assessment.unchanged):
            return Advice("", evaluate(assessment.suite))
        if status.unstaged:
            paths = " ".join(map(quote, dict.fromkeys(status.unstaged)))
            return Advice("", f"git add {paths if len(status.unstaged) <= _MOST_PATHS else '--all'}")
        if status.uncommitted:
            return Advice("", "git commit")
        return Advice("", "" if assessment.unchanged else "git push")

    def data(self) -> dict[str, Any]:
        assessment, new = self._assessment, self._assessment.new
        return {
            "name": assessment.suite.name,
            **side_data(new if new.evaluated else new._replace(results=None)),
            "staged": not self._status.unstaged,
            "committed": not self._status.uncommitted,
            "baseline": assessment.old.version if assessment.old else None,
            "verdict": assessment.verdict,
            "findings": list(map(finding_data, assessment.findings)),
            "parked": [
                {"cases": each.cases, "findings": each.findings, "until": each.until, "reason": each.reason}
                for each in self._parked
            ],
            "notes": list(self._notes()),
            "commands": [step.command for step in self._report.steps],
            "next": self._next().command,
        }

    def _state(self) -> Iterator[str]:
        status, new = self._status, self._assessment.new
        watched = count(len(without_command(new.files or {})), "watched file")
        yield f"Suite {self._assessment.suite.name}, version {new.version[:8]} ({watched})"
        if new.results and new.evaluated:
            part = "" if new.results.whole else " (not the whole suite)"
            yield f"  results  {words.overview(new.results.summary)}{part}"
            if found := means(self._assessment.suite, new.results):
                yield f"  metrics  {found}"
        else:
            yield "  results  none: this version is not evaluated"
        if status.uncommitted:
            yield f"  git      {'not staged' if status.unstaged else 'staged, not committed'}"
        else:
            yield "  git      committed"

    def lines(self) -> Iterator[str]:
        assessment, old = self._assessment, self._assessment.old
        yield from [f"Suite {assessment.suite.name}, no longer in the config"] if assessment.retired else self._state()
        why = f", {assessment.baseline_reason}" if old and old.tree and assessment.baseline_reason else ""
        against = f" (against {safe(old.name)}{why})" if old else ""
        yield f"  push     {_PUSH[assessment.verdict]}{against}: {safe(self._report.heading.headline)}"
        for approval in self._parked:
            names = [*approval.cases, *approval.findings]
            parked = listed(map(safe, names), len(names), 8)
            yield f'  parked   {parked}: back after {approval.until} ("{clip(approval.reason, 80)}")'
        yield from (f"  note     {safe(note)}" for note in self._notes())
        step = self._next()
        yield f"  next     {safe(f'{step.purpose} {step.command}'.strip()) or 'nothing to do'}"
