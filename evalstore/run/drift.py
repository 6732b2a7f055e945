"""Run the broken cases on the baseline's files, to see whether the model changed rather than the prompt."""

from __future__ import annotations

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.names import Names
from evalstore.baseline.project import Side
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.casestate import DRIFT_TRIALS
from evalstore.gate.compare import Comparison
from evalstore.gate.noise import UNEXPLAINED
from evalstore.git.trees import Tree
from evalstore.git.watch import changed_files
from evalstore.model.history import History
from evalstore.model.text import count, safe
from evalstore.model.trial import FAIL, PASS
from evalstore.record.placement import Request
from evalstore.run.budget import Asked, Order
from evalstore.run.command import Command, Output
from evalstore.run.runner import Runner
from evalstore.run.worktree import checked_out, untracked

CONTROLS = 3
_BY_HAND = "If you know that the model changed, accept the cases with `evalstore approve`."


def _trials_needed(history: History) -> int:
    """One pass on the baseline's files settles that a case did not drift."""
    if PASS in history.verdicts:
        return 0
    return DRIFT_TRIALS - len(history.verdicts)


def _lacking(runner: Runner, comparison: Comparison) -> dict[int, int]:
    """Return the trials on the baseline's files that each broken case still needs."""
    table, results = comparison.table, runner.results
    rows = comparison.states.where(lambda state: state.status in UNEXPLAINED and not state.approved)
    if results is None or comparison.old.version not in results.tried_against:
        return dict.fromkeys(rows, DRIFT_TRIALS)
    lacking = results.drift(comparison.old.version).aligned(table).map(_trials_needed)
    return {row: lacking[row] for row in rows if lacking[row] > 0}


def _crashed(output: Output, asked: Asked) -> bool:
    """Exit status 1 with a result for every case that was asked for only says that some failed."""
    if output.finished:
        return False
    return output.status != 1 or not set(output.ids).issuperset(asked)


def _has_pass(output: Output) -> bool:
    return any(trial.outcome == PASS for trial in output.trials)


def _require_sound(output: Output, asked: Asked) -> None:
    if output.interrupted:
        raise KeyboardInterrupt
    crashed = _crashed(output, asked)
    if crashed or not any(trial.outcome in (PASS, FAIL) for trial in output.trials):
        problem = "crashed" if crashed else "gave no verdict"
        raise EvalstoreError(
            f"On the baseline's files the command {problem}, so nothing counts as drift.",
            "See its messages above. That checkout has the tracked files, and links to virtual environments, "
            f"node_modules and .env files. {_BY_HAND}",
        )


def _require_working_checkout(runner: Runner, comparison: Comparison, command: Command) -> None:
    """A checkout that lacks something can fail every case, so some case must be seen to pass in it."""
    rows = comparison.states.where(lambda state: state.before.only_passes and state.after.only_passes)
    stride = max(1, len(rows) // CONTROLS)
    spread = rows[::stride][:CONTROLS]
    order = Order.of_rows(comparison.table, dict.fromkeys(spread, 1), runner.results)
    runner.budget.require(order.calls)
    asked = order.asked
    if asked:
        title = f"Checking that checkout with {count(len(asked), 'case')} that should pass"
        with runner.started(title, asked, command) as output:
            if _has_pass(output):
                return
    raise EvalstoreError(
        "No case passes on the baseline's files, so the command may just not work in a fresh checkout. Nothing "
        "counts as drift.",
        f"Check that it needs no untracked file but virtual environments, node_modules and .env files. {_BY_HAND}",
    )


def _run_trials(runner: Runner, comparison: Comparison, command: Command, where: str, *, once: bool) -> None:
    """Give the broken cases the trials that they lack in a checkout; with `once`, only each one's first."""
    works = False
    # A command that runs a listed case only once needs a start for each trial.
    starts = 1 if once else DRIFT_TRIALS
    for _ in range(starts):
        wanted = _lacking(runner, comparison)
        if once:
            wanted = {row: 1 for row, times in wanted.items() if times == DRIFT_TRIALS}
        order = runner.affordable(Order.of_rows(comparison.table, wanted, runner.results))
        asked = order.asked
        if not runner.selects:
            runner.note("--drift needs a command that runs only the listed cases.")
            break
        if not asked:
            break
        with runner.started(f"Looking for drift on {where}: {order}", asked, command) as output:
            _require_sound(output, asked)
            if not works and not _has_pass(output):
                _require_working_checkout(runner, comparison, command)
            works = True
            runner.record(output.only(set(asked)), Request(kind="drift", against=comparison.old.version))


def _suite_of(old: Side, runner: Runner) -> Suite:
    """Return the suite whose results are the baseline. After a rename or a split, it has another name."""
    return runner.suite._replace(name=old.store.suite) if old.store else runner.suite


def _baseline_files(runner: Runner, old: Side) -> Tree:
    """Return the commit whose files gave the baseline's results. An unevaluated baseline may hold the break itself."""
    tree, suite = old.tree, _suite_of(old, runner)
    if old.inherited_from:
        version, *others = old.inherited_from
        tree = None if others else Names(runner.project).of_version(version[:8], version, suite).tree
    if tree is None or not tree.commit:
        raise EvalstoreError(
            f"No one commit is known to have the files that gave the results of {old.name}, the baseline.",
            "Name a commit that was evaluated with --against.",
        )
    if runner.project.version(tree, suite) == runner.version:
        raise EvalstoreError("The baseline has the very same files, so trying them would show nothing.", _BY_HAND)
    return tree


def look_for_drift(runner: Runner, assessment: Assessment) -> None:
    comparison, old = assessment.comparison, assessment.old
    if comparison is None or old is None or not _lacking(runner, comparison):
        runner.note("No case with a failing verdict is left to try on the baseline's files.")
        return
    tree = _baseline_files(runner, old)
    where = f"version {comparison.old.version[:8]}" if old.inherited_from else safe(old.name)
    # The baseline's own command and settings, since the choice of model may be among them.
    suite = runner.project.as_in(tree, _suite_of(old, runner))
    suite = suite._replace(command=suite.command or runner.suite.command)
    changed = changed_files(runner.project.files(tree, suite), runner.project.files(runner.project.work, runner.suite))
    # An untracked file may be one that the broken cases need, or one that was built from the new prompt. Either can
    # make them fail there, so only failing both with such files and without them is drift.
    extras = untracked(runner.git, changed)
    if extras:
        with checked_out(runner.git, tree.commit, suite, changed, extras) as command:
            _run_trials(runner, comparison, command, f"{where}, with your untracked files", once=True)
    with checked_out(runner.git, tree.commit, suite, changed) as command:
        _run_trials(runner, comparison, command, where, once=False)
