"""Check that a changed verdict on a stored output is the new grader's doing.

A grader may look at more than is stored, such as what an agent's tools did to a database. A regrade could then let a
break through in two ways: by passing a failure that has not landed, or by failing a pass that the gate protects. Such a
change counts only if the earlier grader, given the same stored outputs, does not make it too.

The protected passes are those of critical cases, and of a type that would be left with none. Other changes go to review
unchecked, since every slip of a judge would otherwise cost a model call.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property

from evalstore.baseline.graders import grader_files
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


def _changes(handover: Handover, at: int) -> set[str]:
    """Return "gain", "loss", both or neither, for what a regrade may have done. A score's direction is not known."""
    stored, graded = handover.cases[at].trials(), handover.trials(at)
    before, now = _mean_scores(stored), _mean_scores(graded)
    pairs = [(before[name], now[name]) for name in before.keys() & now.keys()]
    if any(abs(old - new) >= _FAR * max(abs(old), abs(new), 1) for old, new in pairs):
        return {"gain", "loss"}
    had, has = [trial.outcome for trial in stored], [trial.outcome for trial in graded]
    if has.count(FAIL) < had.count(FAIL):
        return {"gain"}
    return {"loss"} if PASS in had and handover.only_fails(at) else set()


class Confirmation:
    """`rows` has each of the handover's cases in `source`. `unlanded` are the rows whose outputs have not landed."""

    def __init__(
        self, runner: Runner, handover: Handover, source: Snapshot, rows: Sequence[int], unlanded: Collection[int] = ()
    ) -> None:
        self._runner, self._handover = runner, handover
        self._source, self._rows, self._unlanded = source, rows, unlanded

    @cached_property
    def _in_doubt(self) -> dict[int, set[str]]:
        """By the position of a finished case, the changes that need the earlier grader's word."""
        handover, table, finished = self._handover, self._source.table, self._handover.finished
        critical = matching(table, self._runner.suite.critical)
        passing_types = {table[self._rows[at]].type for at in finished if not handover.only_fails(at)}
        found = {}
        for at in finished:
            row, risks = self._rows[at], set()
            if row in self._unlanded:
                risks.add("gain")
            if critical[row] or table[row].type not in passing_types:
                risks.add("loss")
            changes = risks and risks & _changes(handover, at)
            if changes:
                found[at] = changes
        return found

    @property
    def is_needed(self) -> bool:
        return bool(self._in_doubt)

    @property
    def trusted(self) -> list[int]:
        """The positions of the finished cases that may be stored."""
        return [at for at in self._handover.finished if at not in self._in_doubt]

    def _earlier_files(self, tree: Tree) -> dict[str, str]:
        """Return a tree's blobs of the watched files that have changed since. Its grader may need its own script."""
        project, suite = self._runner.project, self._runner.suite
        its_suite = project.as_in(tree, suite)
        theirs, ours = project.watched(tree, its_suite), project.watched(project.work, suite)
        blobs = {path: tree.token(path) or "" for path in changed_files(theirs, ours)}
        # A script from before the suite had `graders` would call the model.
        return blobs if its_suite.graders else dict(grader_files(blobs, suite.graders))

    def ask(self, tree: Tree) -> None:
        """Hand the cases in doubt to the grader that `tree` has, in a temporary worktree."""
        runner, asked = self._runner, list(self._in_doubt)
        again = Handover(runner, [self._handover.cases[at] for at in asked], is_present_script=False)
        with suppress(EvalstoreError), with_other_files(runner, self._earlier_files(tree)) as command:
            again.grade("Checking that the earlier grader gives its verdicts again", command)
        for at in again.finished:
            if self._in_doubt[asked[at]].isdisjoint(_changes(again, at)):
                del self._in_doubt[asked[at]]
        if self._in_doubt:
            how = "did not repeat its verdicts" if again.finished else "could not be run"
            runner.note(
                f"The earlier grader {how} on the stored outputs of {count(len(self._in_doubt), 'case')}, so their "
                "regrade does not count."
            )
