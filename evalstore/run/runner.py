"""One suite's starts of its command: what they cost, and that nothing paid for is lost.

When the command goes wrong:

- It exits non-zero. The results count if every known case is there, or if pytest or promptfoo only reports failed
  tests. Otherwise they are partial, and `run` exits 2.
- It writes nothing. `run` exits 2.
- It gives only errors. They are recorded, and the next `run` starts afresh.
- Its output is unreadable, or a watched file changes meanwhile. Nothing is recorded. `run` exits 2, and says where it
  kept the output. Files are polled every 20 ms or more, up to 64 MB, so a briefer edit is not seen.
- It ignores the list. `run` says so and makes no more reruns, so suspects may keep blocking. `--repeat K` still works,
  by starting it K times.
- `run` is stopped. The command and its children get SIGINT, then SIGTERM after 5 seconds, then SIGKILL after 2 more.
  What it wrote is recorded as partial. `run` exits 130, or 143 for SIGTERM and 129 for SIGHUP.
"""

import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git
from evalstore.git.watch import changed_files
from evalstore.model.cases import shared_name
from evalstore.model.globs import path_matcher
from evalstore.model.grading import thresholds_of
from evalstore.model.recorded import Recorded
from evalstore.model.text import clip, count, listed, safe
from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, Trial
from evalstore.readers import FileReading
from evalstore.record import recording
from evalstore.record.joining import join_runs
from evalstore.record.masking import masker_for
from evalstore.record.placement import Request
from evalstore.record.settled import settled_in
from evalstore.run import markers, signals
from evalstore.run.budget import Asked, Budget, Order
from evalstore.run.command import Command, Output, written
from evalstore.run.watcher import Watcher


class Console(NamedTuple):
    tell: Callable[[str], None]
    agree: Callable[[], bool]
    """Ask whether to go on."""


def _refuse_conflicts(git: Git, suite: Suite) -> None:
    is_watched = path_matcher((*suite.watch, CONFIG))
    entries = git.text("ls-files", "-z", "--unmerged").split("\0")
    unmerged = {entry.partition("\t")[2] for entry in entries if entry}
    paths = sorted(filter(is_watched, unmerged))
    if paths:
        raise EvalstoreError(
            f"Watched files have unresolved conflicts: {listed(map(safe, paths), len(paths), 5)}",
            "Resolve them, `git add` them, and run again.",
        )


def _tally(trials: Iterable[Trial], suite: Suite) -> str:
    outcomes = Counter(trial.outcome for trial in trials)
    errors = count(outcomes[ERROR], "error")
    answered = outcomes[PASS] + outcomes[FAIL] + outcomes[SCORED]
    if not answered:
        return errors
    # The thresholds of [metrics] are applied later, and may turn any of these into a failure.
    if outcomes[SCORED] or thresholds_of(suite.metrics):
        return f"{answered:,} scored, {errors}"
    return f"{outcomes[PASS]:,} passed, {outcomes[FAIL]:,} failed, {errors}"


class Runner:
    """Starts one suite's command for the working version, and records what it writes."""

    def __init__(self, git: Git, suite: Suite, budget: Budget, console: Console) -> None:
        self.git = git
        self.suite = suite
        self.budget = budget
        self.console = console
        self.project = Project(git=git)
        self.command = Command(suite, git.root, git.clean_environment())
        _refuse_conflicts(git, suite)
        self._files = self.project.require_files(self.project.work, suite)
        self.version = self.project.version(self.project.work, suite)
        self._ignores_list = markers.ignores_list(git, suite, self.version)
        self._told: set[str] = set()
        self._written: list[str] = []
        if not self.selects:
            marker = safe(str(self._ignores_list.path))
            self.note(f"The command ignored EVALSTORE_CASES last time. If that is mended, delete {marker}")

    @property
    def selects(self) -> bool:
        """False once this version's command has been seen to ignore the list of cases."""
        return not self._ignores_list.is_set

    @property
    def results(self) -> Recorded | None:
        return self.project.store(self.project.work, self.suite.name).snapshot(self.version)

    @property
    def verdicts(self) -> Recorded | None:
        """The results, unless they are nothing but errors, which is what a missing key leaves behind."""
        results = self.results
        return results if results and results.has_answers else None

    def refresh(self) -> None:
        """Forget what was read of the working directory."""
        self.project = Project(git=self.git)

    def _say_once(self, line: str) -> None:
        if line not in self._told:
            self._told.add(line)
            self.console.tell(line)

    def note(self, text: str) -> None:
        self._say_once(f"note: {text}")

    def affords(self, calls: int) -> bool:
        """Whether --max-calls leaves that many. The first time that it does not, say so."""
        if calls <= self.budget.left:
            return True
        if not self.budget.reached:
            self.budget.reached = True
            self.note(
                f"The next step takes {count(calls, 'call')}, more than --max-calls {self.budget.most} leaves. "
                "`evalstore run` goes on from where this one stops."
            )
        return False

    def affordable(self, order: Order) -> Order:
        return order if self.affords(order.calls) else order.within(self.budget.left)

    def require_same_files(self, watcher: Watcher | None = None) -> None:
        self.refresh()
        changed = changed_files(self._files, self.project.files(self.project.work, self.suite))
        if watcher and not changed:
            changed = dict.fromkeys(watcher.changed_meanwhile(), "changed and put back")
        if changed:
            names = listed((f"{safe(path)} was {how}" for path, how in changed.items()), len(changed), 3)
            raise EvalstoreError(
                f"A watched file changed during the run ({names}), so these results were not recorded.",
                f"Run again. If the command writes that file, add it to .gitignore, or leave it out of watch in "
                f'{CONFIG} with "!PATH".',
            )

    def _report(self, output: Output) -> None:
        tally = _tally(output.trials, self.suite)
        self.console.tell(f"  {tally} in {output.seconds:.1f} s; {count(self.budget.spent, 'call')} so far")
        error = next((trial for trial in output.trials if trial.outcome == ERROR), None)
        if error:
            masked = masker_for(self.suite, self.project).text(f"{error.id}: {error.reason}")
            self.console.tell(f"  The first error is in {clip(masked, 200)}")

    def _notice_unlisted_cases(self, asked: Asked, output: Output) -> None:
        # Cases that share a name differ only in a suffix, and a harness may be unable to run one alone.
        names = set(map(shared_name, asked))
        others = {case for case in set(output.ids) - asked.keys() if shared_name(case) not in names}
        if others:
            self._ignores_list.set()
            self.note(
                f"The command ignores EVALSTORE_CASES: asked for {count(len(asked), 'case')}, it also ran "
                f"{count(len(others), 'other')}, so it is given no further list. Make it run only the ids in that JSON "
                "file, once each time that one is listed; for promptfoo and Inspect AI, put `evalstore drive` in "
                "front of it. Until then, `evalstore run --repeat 3` repeats the whole suite."
            )

    @contextmanager
    def _output_folder(self) -> Iterator[Path]:
        """If the block fails, what the command wrote stays on disk."""
        markers.local_folder(self.git).mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="", dir=markers.local_folder(self.git)))
        try:
            yield folder
        except BaseException:
            kept = written(folder)
            if kept:
                self.console.tell(f"The command's output is kept in {safe(str(kept[0]))}")
            else:
                shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def started(
        self,
        title: str,
        asked: Asked | None,
        command: Command | None = None,
        calls_in: Callable[[Output], int] | None = None,
    ) -> Iterator[Output]:
        """Start the command, for the block to record its output. A signal takes effect after the block.

        Each trial is a model call, unless `calls_in` counts them.
        """
        self.require_same_files()
        watcher = Watcher(self.project, self.suite)
        self.console.tell(title)
        self.budget.starts += 1
        settled = settled_in(self.project, self.suite, adds=asked is not None)
        command = (command or self.command)._replace(settled=settled)
        self.git.close()  # Ctrl-C would end Git's reader too, and the results are still to be recorded then.
        with signals.deferred() as received, self._output_folder() as folder:
            output = command.start(folder, asked, watcher.look, received)
            self.budget.spent += calls_in(output) if calls_in else len(output.trials)
            if output.trials:
                self._report(output)
            if asked is None:
                for note in output.reading.notes:
                    self.note(safe(note))
            else:
                self._notice_unlisted_cases(asked, output)
            self.require_same_files(watcher)
            yield output

    def record(self, reading: FileReading, request: Request) -> None:
        """Store a reading's trials, if it has any, and carry nothing."""
        if reading.trials:
            self.store([reading], request._replace(carry=False))

    def store(self, readings: Sequence[FileReading], request: Request) -> None:
        """Store the readings, with the cases that can be carried unless the request says otherwise."""
        request = request._replace(source=time.time_ns(), from_command=True)
        receipt = recording.record(self.project, self.suite, readings, request)
        self._written += receipt.written
        for warning in receipt.warnings:
            self._say_once(f"warning: {safe(warning)}")
        for note in receipt.notes:
            self.note(safe(note))
        self.refresh()

    def reaffirm(self) -> None:
        name = recording.reaffirm(self.project, self.suite, self.version)
        if name:
            self._written.append(name)
            self.note("This version is back after later ones were tried, so it is staged as the newest again.")

    @contextmanager
    def in_one_file(self) -> Iterator[None]:
        """Join the runs that the block stores, however it ends."""
        try:
            yield
        except BaseException:
            with suppress(EvalstoreError, OSError):  # They are safe as they are, and the first error matters more.
                self._join()
            raise
        self._join()

    def _join(self) -> None:
        if len(self._written) > 1:
            with signals.deferred():
                join_runs(self.git, self.suite, self.version, self._written)
            self.refresh()
