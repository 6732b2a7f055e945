"""Check that a changed verdict on a stored output is the new grader's doing.

A grader may look at more than is stored, such as what an agent's tools did to a database. A regrade could then let a
break through in two ways: by passing a failure that has not landed, or by failing a pass that the gate protects. Such a
change counts only if the earlier grader, given the same stored outputs, repeats its own verdicts.

The protected passes are those of critical cases, and of a type that would be left with none. Other changes go to review
unchecked, since every slip of a judge would otherwise cost a model call.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property

from evalstore.baseline.graders import grader_files
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.policy import matching
from evalstore.git.trees import Tree
from evalstore.git.watch import changed_files
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import count
from evalstore.model.trial import FAIL, PASS, Trial
from evalstore.run.elsewhere import with_other_files
from evalstore.run.handing import Handover
from evalstore.run.runner import Runner

_FAR = 0.4
"""A move by this share of a score, or of 1, may be half its scale."""


def _mean_scores(trials: Sequence[Trial]) -> dict[str, float]:
    values = defaultdict(list)
    for trial in trials:
        for name, value in {"": trial.score, **(trial.scores or {})}.items():
            if value is not None:
                values[name].append(value)
    return {name: sum(each) / len(each) for name, each in values.items()}


def _changes(handover: Handover, at: int) -> tuple[bool, bool]:
    """Return whether a case may have gained, and whether it may have lost. A score's direction is not known here."""
    stored, graded = handover.cases[at].trials(), handover.trials(at)
    before, now = _mean_scores(stored), _mean_scores(graded)
    pairs = [(before[name], now[name]) for name in before.keys() & now.keys()]
    if any(abs(old - new) >= _FAR * max(abs(old), abs(new), 1) for old, new in pairs):
        return True, True
    had, has = [trial.outcome for trial in stored], [trial.outcome for trial in graded]
    return has.count(FAIL) < had.count(FAIL), PASS in had and handover.only_fails(at)


class Confirmation:
    """`rows` has each of the handover's cases in `source`. `unlanded` are the rows whose outputs have not landed."""

    def __init__(
        self, runner: Runner, handover: Handover, source: Snapshot, rows: Sequence[int], unlanded: Collection[int] = ()
    ) -> None:
        self._runner, self._handover = runner, handover
        self._source, self._rows, self._unlanded = source, rows, unlanded

    @cached_property
    def _in_doubt(self) -> list[int]:
        """The positions of the finished cases whose change needs the earlier grader's word."""
        handover, table, finished = self._handover, self._source.table, self._handover.finished
        critical = matching(table, self._runner.suite.critical)
        passing_types = {table[self._rows[at]].type for at in finished if not handover.only_fails(at)}
        found = []
        for at in finished:
            row = self._rows[at]
            is_unlanded, is_protected = row in self._unlanded, critical[row] or table[row].type not in passing_types
            if is_unlanded or is_protected:
                gained, lost = _changes(handover, at)
                if (gained and is_unlanded) or (lost and is_protected):
                    found.append(at)
        return found

    @property
    def is_needed(self) -> bool:
        return bool(self._in_doubt)

    @property
    def trusted(self) -> list[int]:
        """The positions of the finished cases that may be stored."""
        in_doubt = set(self._in_doubt)
        return [at for at in self._handover.finished if at not in in_doubt]

    def ask(self, tree: Tree, its_suite: Suite) -> None:
        """Hand the cases in doubt to the grader that `tree` has, in a temporary worktree."""
        runner, asked = self._runner, self._in_doubt
        theirs = grader_files(runner.project.files(tree, its_suite), runner.suite.graders)
        ours = grader_files(runner.project.files(runner.project.work, runner.suite), runner.suite.graders)
        blobs = {path: theirs.get(path, "") for path in changed_files(theirs, ours)}
        again = Handover(runner, [self._handover.cases[at] for at in asked])
        with suppress(EvalstoreError), with_other_files(runner, blobs) as command:
            again.grade("Checking that the earlier grader gives its verdicts again", command)
        repeated = {asked[at] for at in again.finished if not any(_changes(again, at))}
        self._in_doubt = [at for at in asked if at not in repeated]
        if self._in_doubt:
            runner.note(
                f"The grader of version {self._source.version[:8]} did not repeat its verdicts on the stored outputs "
                f"of {count(len(self._in_doubt), 'case')}, so the regrade of those does not count."
            )
