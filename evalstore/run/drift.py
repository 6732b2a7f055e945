"""Run the broken cases on the baseline's files, to see whether the model changed rather than the prompt.

For a case that has drifted, `blame` accuses no commit. Errors excuse nothing. If all fail, another case must pass
there, to show that the checkout works.

The worktree links to your virtual environments, `node_modules` and `.env` files. Only its first trial gets other
untracked files. A linked Node workspace package with a changed file is refused. Editable Python installs are pointed at
the worktree.
"""

from evalstore.baseline.assessment import Assessment
from evalstore.errors import EvalstoreError
from evalstore.gate.casestate import DRIFT_TRIALS
from evalstore.gate.compare import Comparison
from evalstore.gate.noise import UNEXPLAINED
from evalstore.git.watch import changed_files
from evalstore.model.history import History
from evalstore.model.text import safe
from evalstore.model.trial import FAIL, PASS
from evalstore.record.placement import Request
from evalstore.run.budget import Asked, Order
from evalstore.run.command import Command, Output
from evalstore.run.elsewhere import any_passes, baseline_files, controls, crashed, has_pass
from evalstore.run.runner import Runner
from evalstore.run.worktree import checked_out, untracked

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


def _require_sound(output: Output, asked: Asked) -> None:
    if output.interrupted:
        raise KeyboardInterrupt
    has_crashed = crashed(output, asked)
    if has_crashed or not any(trial.outcome in (PASS, FAIL) for trial in output.trials):
        problem = "crashed" if has_crashed else "gave no verdict"
        raise EvalstoreError(
            f"On the baseline's files the command {problem}, so nothing counts as drift.",
            "See its messages above. That checkout has the tracked files, and links to virtual environments, "
            f"node_modules and .env files. {_BY_HAND}",
        )


def _require_working_checkout(runner: Runner, comparison: Comparison, command: Command) -> None:
    order = controls(runner, comparison)
    if order.asked and any_passes(runner, order, command):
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
            if not works and not has_pass(output):
                _require_working_checkout(runner, comparison, command)
            works = True
            runner.record(output.only(set(asked)), Request(kind="drift", against=comparison.old.version))


def look_for_drift(runner: Runner, assessment: Assessment) -> None:
    comparison, old = assessment.comparison, assessment.old
    if comparison is None or old is None or not _lacking(runner, comparison):
        runner.note("No case with a failing verdict is left to try on the baseline's files.")
        return
    tree, suite = baseline_files(runner, old)
    where = f"version {comparison.old.version[:8]}" if old.inherited_from else safe(old.name)
    # The baseline's own command and settings, since the choice of model may be among them.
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
