"""Try cases on other files. `--drift`, `bisect` and the check with an accepted grader share this."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from evalstore.baseline.names import Names
from evalstore.baseline.side import Side
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.compare import Comparison
from evalstore.git.trees import Tree
from evalstore.model.text import count
from evalstore.model.trial import PASS
from evalstore.run.budget import Asked, Order
from evalstore.run.command import Command, Output
from evalstore.run.runner import Runner
from evalstore.run.worktree import checked_out_content, untracked, working_files_with

_CONTROLS = 3
_MOST_FILES, _MOST_BYTES = 5000, 500 << 20
"""Beyond these, the untracked files take too long to copy for each start."""


def baseline_files(runner: Runner, old: Side) -> tuple[Tree, Suite]:
    """Return the commit whose files gave the baseline's results, and the suite as it was there.

    An unevaluated baseline may hold the break itself. After a rename or a split, the suite had another name.
    """
    tree = old.tree
    suite = runner.suite._replace(name=old.store.suite) if old.store else runner.suite
    if old.inherited_from:
        version, *others = old.inherited_from
        tree = None if others else Names(runner.project).of_version(version[:8], version, suite).tree
    if tree is None or not tree.commit:
        raise EvalstoreError(
            f"No one commit is known to have the files that gave the results of {old.name}, the baseline.",
            "Name a commit that was evaluated with --against.",
        )
    if runner.project.version(tree, suite) == runner.version:
        raise EvalstoreError(
            "The baseline has the very same files, so trying them would show nothing.",
            "If you know that the model changed, accept the cases with `evalstore approve`.",
        )
    return tree, runner.project.as_in(tree, suite)


def ignored_files(runner: Runner, changed: Collection[str]) -> list[Path]:
    """Return the files that Git ignores, which the command may need as much as the others."""
    files = untracked(runner.git, changed)
    if len(files) > _MOST_FILES or sum(file.stat().st_size for file in files) > _MOST_BYTES:
        runner.note("The files that Git ignores are too many to copy, so the temporary worktree lacks them.")
        return []
    return files


def with_other_files(runner: Runner, blobs: Mapping[str, str]) -> AbstractContextManager[Command]:
    """Yield the command in a copy of the working files, in which some are these blobs. An empty id leaves one out."""
    contents = {path: checked_out_content(runner.git, path, blob) if blob else None for path, blob in blobs.items()}
    return working_files_with(runner.git, runner.suite, contents, ignored_files(runner, blobs))


def crashed(output: Output, asked: Asked) -> bool:
    """Exit status 1 with a result for every case that was asked for only says that some failed."""
    if output.finished:
        return False
    return output.status != 1 or not set(output.ids).issuperset(asked)


def has_pass(output: Output) -> bool:
    return any(trial.outcome == PASS for trial in output.trials)


def controls(runner: Runner, comparison: Comparison) -> Order:
    """Return a few cases that pass on both sides. A checkout that lacks something can fail every case."""
    rows = comparison.states.where(lambda state: state.before.only_passes and state.after.only_passes)
    stride = max(1, len(rows) // _CONTROLS)
    return Order.of_rows(comparison.table, dict.fromkeys(rows[::stride][:_CONTROLS], 1), runner.results)


def any_passes(runner: Runner, order: Order, command: Command) -> bool:
    """Whether one of the `controls` passes in a checkout."""
    runner.budget.require(order.calls)
    title = f"Checking that checkout with {count(len(order.asked), 'case')} that should pass"
    with runner.started(title, order.asked, command) as output:
        return has_pass(output)
