"""Hand stored outputs to the command in EVALSTORE_OUTPUTS, and take back its verdicts on them.

If the model answers exactly as before, and the file system keeps no access times, nothing shows that a command ignored
the outputs, and no call is counted.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.model.text import count, listed
from evalstore.model.transcript import as_given, calls_of, calls_text
from evalstore.model.trial import COST_FIELDS, ERROR, FAIL, SKIP, Trial
from evalstore.readers import FileReading
from evalstore.record.masking import harness_ids
from evalstore.run import markers
from evalstore.run.command import Command, Output
from evalstore.run.runner import Runner

_TRIED_FIRST = 3
"""The cases with which a command shows that it grades stored outputs, if ignoring them would be a waste."""
_TRIES = 2
_IGNORED = (
    "The command does not grade the outputs in EVALSTORE_OUTPUTS, so a new grader costs model calls, and its effect "
    "cannot be told from an edit's. Make it grade the rows of that JSON Lines file instead of calling the model, and "
    "write each output back unchanged. For promptfoo and Inspect AI, put `evalstore drive` in front of it."
)


class StoredCase(NamedTuple):
    """Some outputs of one case, under its name in the working version."""

    id: str
    variant: str
    trials: Callable[[], Sequence[Trial]]
    """They are read when needed, since all cases' text may not fit in memory."""
    size: int


class _Place(NamedTuple):
    case: int
    trial: int


def _row(trial: Trial) -> dict[str, Any]:
    """Return a trial in the plain format, with nothing of what its grader said."""
    row: dict[str, Any] = {"id": trial.id, "type": trial.type, "tags": dict(trial.tags)}
    row |= {"input": trial.input, "expected": trial.expected, "output": trial.output}
    given = {"variant": trial.variant or None, "model": trial.model or None}
    lists = {field: as_given(field, getattr(trial, field)) for field in ("messages", "tool_calls", "contexts")}
    usage = {field: getattr(trial, field) for field in COST_FIELDS}
    return row | {field: value for field, value in (given | lists | usage).items() if value is not None}


def _with_verdict(stored: Trial, graded: Trial) -> Trial:
    """Return the stored trial with what the grader made of it. Its usage and its conversation stay the model's."""
    case = {field: getattr(graded, field) or getattr(stored, field) for field in ("type", "tags", "input", "expected")}
    said = {field: getattr(graded, field) for field in ("id", "outcome", "reason", "score", "scores", "checks")}
    return stored._replace(variant=graded.variant, **case, **said)


class Handover:
    """The outputs that wait for a verdict, and the verdicts so far. A case counts once all its outputs have one."""

    def __init__(self, runner: Runner, cases: Sequence[StoredCase], *, is_present_script: bool = True) -> None:
        self._runner, self.cases, self._is_present_script = runner, cases, is_present_script
        self._tries = [0] * len(cases)
        """By case, the starts that gave it no verdict."""
        self._errors = self._calls = 0
        """In the last start: the cases that errored, and the trials that the model made."""
        self._graded: dict[_Place, Trial] = {}
        self._arrived: dict[_Place, Trial] = {}
        """The last start's, until it is known that no watched file changed meanwhile."""
        self._handed: dict[tuple[str, str, int], list[tuple[_Place, int]]] = defaultdict(list)
        """By variant, id and a hash of the output: the places of this start, each with a hash of its calls."""
        self.first: Output | None = None
        self.fresh: list[bool] = []
        """For each trial of the first start, whether the model made it."""
        self.ignored = False

    def _waiting(self, most_a_case: int | None, most_cases: int | None = None) -> dict[int, list[int]]:
        """Return the numbers of the outputs to hand over next, by the position of their case."""
        waiting = {}
        for at, case in enumerate(self.cases):
            numbers = [number for number in range(case.size) if _Place(at, number) not in self._graded]
            if numbers and self._tries[at] < _TRIES:
                waiting[at] = numbers[:most_a_case]
        return dict(islice(waiting.items(), most_cases))

    def _rows(self, wanted: dict[int, list[int]]) -> Iterator[dict[str, Any]]:
        self._handed.clear()
        names = harness_ids(self._runner.git.root, (self.cases[at].id for at in wanted))
        for (at, numbers), name in zip(wanted.items(), names, strict=True):
            case = self.cases[at]
            trials = case.trials()
            for number in numbers:
                trial = trials[number]
                self._handed[case.variant, case.id, hash(trial.output)].append(
                    (_Place(at, number), hash(calls_text(trial)))
                )
                yield _row(trial._replace(id=name, variant=case.variant))

    def _place_of(self, trial: Trial, case: str) -> _Place | None:
        """Return a handed output that a trial is the verdict on, and take it off the list."""
        alike = self._handed.get((trial.variant, case, hash(trial.output)), [])
        calls = None if calls_of(trial) is None else hash(calls_text(trial))
        for at, (place, handed_calls) in enumerate(alike):
            if calls in (None, handed_calls):
                del alike[at]
                return place
        return None

    def _take(self, output: Output, wanted: dict[int, list[int]]) -> int:
        """Keep a start's verdicts. Return how many of its trials the model made."""
        cases = {(self.cases[at].variant, self.cases[at].id): at for at in wanted}
        verdicts: dict[_Place, Trial] = {}
        fresh, other_outputs, errored = [], 0, set()
        for trial, case in zip(output.trials, output.ids, strict=True):
            at = cases.get((trial.variant, case))
            if at is not None and trial.outcome in (ERROR, SKIP):
                errored.add(at)
                fresh.append(False)
                continue
            place = self._place_of(trial, case)
            if place:
                verdicts[place] = trial._replace(output="", messages="", tool_calls="", contexts="")
            fresh.append(trial.outcome != SKIP and (trial.variant, case, hash(trial.output)) not in self._handed)
            other_outputs += fresh[-1] and at is not None
        self.ignored = bool(output.trials) and (output.left_outputs_unread or other_outputs > len(verdicts))
        if self.ignored:
            fresh, verdicts = [True] * len(fresh), {}
        self._arrived = verdicts
        # A command may grade only one output of a case in each start, which is no failed try at the others.
        for at in wanted.keys() - {place.case for place in verdicts}:
            self._tries[at] += 1 if at in errored else _TRIES
        if self.first is None:
            self.fresh = fresh
        self._errors, self._calls = len(errored), sum(fresh)
        return self._calls

    def _start(self, title: str, wanted: dict[int, list[int]], command: Command, *, by_list: bool) -> None:
        asked: Counter[str] = Counter()
        for at, numbers in wanted.items():
            asked[self.cases[at].id] = max(len(numbers), asked[self.cases[at].id])
        title += f": {count(sum(map(len, wanted.values())), 'stored output')}"
        command = command._replace(outputs=self._rows(wanted))
        with self._runner.started(
            title, asked if by_list else None, command, partial(self._take, wanted=wanted)
        ) as output:
            has_other_grader = bool(command.traced) and len(output.unread) == len(command.traced)
            if not has_other_grader:
                self._graded |= self._arrived
            self._runner.budget.regraded += len(self._arrived)
            self.first = self.first or output
        if has_other_grader and output.trials:
            names = listed(command.traced, len(command.traced), 3)
            raise EvalstoreError(f"The command did not open {names} in the temporary worktree.")
        if output.status and not output.trials:
            raise EvalstoreError(
                f"Given stored outputs to grade, the command exited with status {output.status} and wrote no results.",
                "See its messages above. `evalstore run --again` calls the model instead.",
            )
        if not self.ignored and not self._graded and self._errors:
            raise EvalstoreError(
                "The grader gave no verdict on any stored output, only errors.",
                "Mend that, and run again. `evalstore run --again` calls the model instead.",
            )

    def grade(self, title: str, command: Command | None = None, *, as_a_run: bool = False, whole: bool = False) -> None:
        """Start the command until no output is left that it will grade.

        With `as_a_run`, the first start is one that will do as an ordinary run if the outputs are ignored: one trial
        of each case. `whole` says that those are all the suite's, so that it needs no list.
        """
        runner = self._runner
        grades = markers.grades_outputs(runner.git, runner.suite)
        ignores = markers.ignores_outputs(runner.git, runner.suite, runner.version)
        if self.cases and ignores.is_set:
            runner.note(_IGNORED)
            return
        wanted = self._waiting(1 if as_a_run else None)
        if not as_a_run and not grades.is_set:
            wanted = self._waiting(1, _TRIED_FIRST)
        most_a_case = None
        while wanted:
            self._start(title, wanted, command or runner.command, by_list=not (whole and self.first is None))
            if self.ignored and self._is_present_script:
                ignores.set()
                grades.clear()
                runner.note(_IGNORED)
            elif self._graded:
                grades.set()
            if self.ignored or (self._calls and not runner.selects):
                return
            if self._waiting(None).keys() & {at for at, numbers in wanted.items() if len(numbers) > 1}:
                most_a_case = 1
            wanted = self._waiting(most_a_case)

    @property
    def finished(self) -> list[int]:
        """The positions of the cases that count."""
        graded = Counter(place.case for place in self._graded)
        return [at for at, case in enumerate(self.cases) if graded[at] == case.size]

    @property
    def met_an_outage(self) -> bool:
        """Whether the grader's errors have left most of the last start's cases without a verdict."""
        return self._errors > len(self.finished)

    def only_fails(self, at: int) -> bool:
        """Whether the grader fails every output of a finished case."""
        return all(self._graded[_Place(at, number)].outcome == FAIL for number in range(self.cases[at].size))

    def trials(self, at: int) -> list[Trial]:
        """Return a finished case's trials with their new verdicts."""
        return [
            _with_verdict(trial, self._graded[_Place(at, number)])
            for number, trial in enumerate(self.cases[at].trials())
        ]

    def reading(self, trials: Iterable[Trial]) -> FileReading:
        """Return some trials as if they had been read from the command's file."""
        assert self.first is not None
        self._runner.require_same_files()
        reading = self.first.only(set())
        reading.trials = trials
        return reading
