"""Start the command on a mixture, in a temporary worktree, and count what passed. Nothing is stored.

`unread` goes by the files' access times. Where the file system keeps none, such a command gives `always`.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError
from evalstore.gate.compare import Comparison
from evalstore.model.recorded import Recorded
from evalstore.model.text import clip, count, safe
from evalstore.record.assembling import assemble
from evalstore.record.masking import masker_for
from evalstore.record.placement import Request
from evalstore.run import plan
from evalstore.run.bisect.belief import Tally
from evalstore.run.bisect.journal import Tried, TryJournal
from evalstore.run.bisect.mixtures import Mixtures
from evalstore.run.bisect.next_try import Try
from evalstore.run.bisect.targets import BrokenCase
from evalstore.run.budget import Asked, Order
from evalstore.run.command import Command, Output
from evalstore.run.elsewhere import any_passes, controls, crashed, ignored_files
from evalstore.run.runner import Runner
from evalstore.run.worktree import working_files_with

_LAST_LINES = 15


class Futile(Exception):
    """No try can show anything: the command does not run in a checkout, or does not read its files."""


class Tries:
    def __init__(
        self,
        runner: Runner,
        comparison: Comparison,
        mixtures: Mixtures,
        targets: Sequence[BrokenCase],
        journal: TryJournal,
    ) -> None:
        self._runner, self._comparison, self._mixtures = runner, comparison, mixtures
        self._targets, self._journal = targets, journal
        self.trials: dict[int, dict[int, Tally]] = {}
        """By mixture and case. A mixture that could not run has no case."""
        self.replayed_calls = 0

    @cached_property
    def _extras(self) -> list[Path]:
        return ignored_files(self._runner, self._mixtures.working)

    @contextmanager
    def _checkout(self, mixture: int) -> Iterator[Command]:
        """Each start gets a new one, so that nothing built from one mixture is found by the next."""
        contents = self._mixtures.contents(mixture)
        suite = self._mixtures.suite_for(contents)
        assert suite is not None
        with working_files_with(self._runner.git, suite, contents, self._extras) as command:
            yield command

    def _counted(self, output: Output, asked: Asked) -> dict[int, Tally]:
        """Read the trials as the stored ones are read."""
        if not output.trials or (crashed(output, asked) and not output.interrupted):
            return {}
        runner, comparison = self._runner, self._comparison
        reading = output.only(set(output.ids))
        run = assemble(runner.project, runner.suite, runner.project.work, [reading], Request(carry=False), None).run
        results = comparison.as_candidate(Recorded([run]))
        tallies = {case: target.trials_in(results, comparison) for case, target in enumerate(self._targets)}
        return {case: tally for case, tally in tallies.items() if tally.trials}

    def _start(self, mixture: int, order: Order) -> None:
        runner, mixtures = self._runner, self._mixtures
        total, kept = len(mixtures.edits), mixture.bit_count()
        undone = f"{total - kept:,} of {count(total, 'change')} undone" if kept < total else "your files as they are"
        title = f"Try {runner.budget.starts + 1}, with {undone}: {order}"
        before = runner.budget.spent
        with self._checkout(mixture) as command, TemporaryFile() as log:
            files = [path for path in mixtures.working if path != CONFIG and os.path.isfile(command.root / path)]
            try:
                with runner.started(title, order.asked, command._replace(log=log, traced=files)) as output:
                    trials = self._counted(output, order.asked)
                    read = tuple(path for path in files if path not in output.unread)
                    if trials or not output.interrupted:
                        self._journal.add(Tried(mixture, trials, runner.budget.spent - before, read))
            except EvalstoreError as error:
                runner.require_same_files()
                runner.console.tell(f"  {safe(error.cause)}")
                self._journal.add(Tried(mixture, {}, runner.budget.spent - before))
            if not self._journal.tries[-1].trials:
                self._tell_of_crash(log, _LAST_LINES if kept == total else 1)

    def _tell_of_crash(self, log: IO[bytes], lines: int) -> None:
        """A mixture's traceback would look like a fault of the user's, so only the end of it is shown."""
        runner = self._runner
        log.seek(0)
        text = masker_for(runner.suite, runner.project).text(log.read().decode(errors="replace"))
        runner.console.tell("  This mixture does not run, so it is skipped.")
        for line in [line for line in text.splitlines() if line.strip()][-lines:]:
            runner.console.tell(f"    | {clip(line, 200)}")

    def _tried(self, step: Try) -> Tried | None:
        """Return None if there are no calls left for it."""
        runner, journal = self._runner, self._journal
        if self._mixtures.suite_for(self._mixtures.contents(step.mixture)) is None:
            return Tried(step.mixture, {})
        earlier = journal.replay(step.mixture)
        if earlier:
            self.replayed_calls += earlier.calls
            return earlier
        wanted = {self._targets[case].row: times for case, times in step.trials.items()}
        order = Order.of_rows(self._comparison.table, wanted, runner.results)
        if (order.calls if runner.selects else plan.pass_size(self._comparison.new)) > runner.budget.left:
            return None
        self._start(step.mixture, order)
        return journal.tries[-1]

    @property
    def unread(self) -> list[str]:
        """The changed files that the command is known never to have opened in a checkout."""
        ran = [tried for tried in self._journal.tries if tried.trials]
        read = {path for tried in ran for path in tried.read}
        files = dict.fromkeys(edit.file for edit in self._mixtures.edits if edit.kind in ("lines", "moved", "replaced"))
        # The config is read by us, and a file that was renamed may have been read under its old name.
        read |= {CONFIG, *(edit.file for edit in self._mixtures.edits if edit.kind == "renamed")}
        return [path for path in files if ran and path not in read]

    def make(self, step: Try) -> bool:
        """Add a try's results to `trials`. Return False instead if no calls are left for it."""
        tried = self._tried(step)
        if tried is None:
            return False
        made = self.trials.setdefault(step.mixture, {})
        for case, tally in tried.trials.items():
            made[case] = made.get(case, Tally()).plus(tally)
        if {edit.file for edit in self._mixtures.edits} == set(self.unread):
            raise Futile("unread")
        if any(self.trials.values()):
            return True
        if step.mixture == self._mixtures.everything:
            raise Futile("unrunnable")
        # Before anything has run, a crash may be the checkout's fault and not the mixture's.
        has_started = bool(self._journal.tries)
        return not has_started or self.make(step._replace(mixture=self._mixtures.everything))

    def checkout_works(self) -> bool:
        """Whether any case passes in a checkout, as far as that can be found out."""
        order = controls(self._runner, self._comparison)
        has_passed = any(tally.passes for trials in self.trials.values() for tally in trials.values())
        if has_passed or not order.asked or order.calls > self._runner.budget.left:
            return True
        with self._checkout(self._mixtures.everything) as command:
            return any_passes(self._runner, order, command)
