"""A version's stored runs, added up case by case.

A *recording* is one scheduled run together with the trials and reruns that were added to it. A version has several
when two branches each made one.
"""

from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from itertools import zip_longest
from math import inf, isnan, nan
from typing import NamedTuple

from evalstore.model.cases import CaseTable, link, union
from evalstore.model.column import Column, Index
from evalstore.model.grades import NO_GRADES, Grade, Grades, corrected_histories, corrected_trial
from evalstore.model.grading import Thresholds, graded_histories, graded_trials, that_give_verdicts
from evalstore.model.history import ABSENT, History, remembered
from evalstore.model.run import Run
from evalstore.model.snapshot import Grader, Snapshot, take_numbers
from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, TEXT_FIELDS, USAGE, Trial

_MOST_REPEATS, _MOST_DRAWS = 100, 20


class Layer(NamedTuple):
    run: Run
    histories: Column[History]
    """The run's, less the cases that a later subset replaced."""
    grades: Mapping[int, Grade] = {}
    """People's grades of its trials, by position."""

    @property
    def is_rerun(self) -> bool:
        return self.run.header.kind == "rerun"


def _not_replaced_whole(runs: Sequence[Run]) -> list[Run]:
    """Return, oldest first, the runs that no whole run has replaced."""
    gone: set[str] = set()
    for run in runs:
        if run.header.whole:
            gone.update(run.header.replaces)
    left = [run for run in runs if run.id not in gone]
    return sorted(left, key=lambda run: (run.header.clock, run.id))


def _standing(runs: Sequence[Run]) -> list[Layer]:
    layers = []
    for run in _not_replaced_whole(runs):
        histories = run.histories
        for later in runs:
            if run.id in later.header.replaces:
                covered = Column.full(True, len(later.table)).take(link(later.table, run.table), False)
                histories = histories.zip(covered, lambda history, replaced: ABSENT if replaced else history)
        # A whole run stays even if subsets replaced all of it: it is what says which cases the suite has.
        if run.header.whole or histories.distinct() != [ABSENT]:
            layers.append(Layer(run, histories))
    return layers


@remembered
def _add(first: History, second: History) -> History:
    # The order of scheduled trials means nothing, and sorting them keeps the distinct values few.
    scheduled = "".join(sorted(first.scheduled + second.scheduled))
    carried = first.carried if first.ran else second.carried
    return History(scheduled, first.reruns + second.reruns, carried=carried)


def _extends(run: Run, first: Run) -> bool:
    """Whether a run was added to the recording that `first` began."""
    if run.header.adds_to is None:  # Format 1 says only that it was added to something.
        return run.header.kind == "rerun" or bool(run.header.source)
    return first.content_id in run.header.adds_to


def _recordings(runs: Sequence[Run]) -> list[list[int]]:
    """Group the runs, by their positions, into recordings. Reruns of a recording that is gone join none."""
    if len(runs) == 1:
        return [[0]]
    # Runs that add to nothing come first, since putting a version back as the newest moves its run to the end.
    order = sorted(range(len(runs)), key=lambda at: bool(runs[at].header.adds_to or runs[at].header.source))
    firsts: list[int] = []
    for at in order:
        extends_another = any(_extends(runs[at], runs[first]) for first in firsts)
        if runs[at].header.kind == "scheduled" and not extends_another:
            firsts.append(at)
    added = [at for at in range(len(runs)) if at not in firsts]
    recordings = []
    for first in firsts:
        recordings.append([first, *(at for at in added if _extends(runs[at], runs[first]))])
    return recordings


def _share_passed(history: History) -> float:
    """A history without a verdict sorts behind all that have one."""
    if not history.verdicts:
        return inf
    return history.verdicts.count(PASS) / len(history.verdicts)


def _worst_recording(recordings: list[list[int]], histories: tuple[History, ...]) -> History:
    """Two recordings that differ are no evidence of noise, so a case counts by the one in which it did worst."""

    def total(recording: list[int]) -> History:
        return reduce(_add, (histories[at] for at in recording), ABSENT)

    began = [recording for recording in recordings if histories[recording[0]].ran]
    worst = min(began or recordings, key=lambda recording: _share_passed(total(recording)))
    others = "".join(history.scheduled for at, history in enumerate(histories) if at not in worst)
    return total(worst)._replace(others="".join(sorted(others)))


def _added_up(recordings: list[list[int]], columns: Sequence[Column[History]]) -> Column[History]:
    if len(recordings) == 1:
        total = Column.full(ABSENT, len(columns[0]))
        for at in recordings[0]:
            total = columns[at].zip(total, lambda new, old: _add(old, new))
        return total
    side_by_side: Column[tuple[History, ...]] = Column.full((), len(columns[0]))
    for column in columns:
        side_by_side = side_by_side.zip(column, lambda earlier, history: (*earlier, history))
    return side_by_side.map(partial(_worst_recording, recordings))


def _held_to(run: Run, histories: Column[History], pass_at: float | None) -> Column[History]:
    """Fail the passes whose score is below a higher `pass_at` than the one that they were recorded with."""
    if pass_at is None or run.header.pass_at is None or run.header.pass_at >= pass_at:
        return histories
    return graded_histories(run, histories, (("score", pass_at, inf),))


def _repeats(layer: Layer, name: str) -> Iterator[Sequence[float]]:
    """Yield the first scheduled trial of each of a run's cases, then the second, and so on."""
    run, sizes = layer.run, layer.histories.map(lambda history: len(history.scheduled))
    values, most = run.measured(name), min(max(sizes.values), _MOST_REPEATS)
    is_regular = len(values) == most * len(sizes) and len(sizes.values) == 1
    for number in range(most):
        if is_regular:
            yield values[number::most]
        else:
            places = [start + number if number < size else -1 for start, size in zip(run.starts, sizes, strict=False)]
            yield take_numbers(values, places)


def _packed(repeats: Sequence[Sequence[float]]) -> list[Sequence[float]]:
    """Close the gaps that runs of different cases leave, so that every case has its first trial first."""
    cases = []
    for trials in zip(*repeats, strict=True):
        measured = [value for value in trials if not isnan(value)]
        cases.append(measured or [nan])
    return list(zip_longest(*cases, fillvalue=nan))


def _table_of(layers: Sequence[Layer]) -> CaseTable:
    """Return all the runs' cases. The newest scheduled run has the say on a case's type and tags."""
    newest_first = layers[::-1]
    reruns_last = sorted(newest_first, key=lambda layer: layer.is_rerun)
    table, *others = dict.fromkeys(layer.run.table for layer in reruns_last)
    for other in others:
        table, _, _ = union(table, other)
    return table


def _values_of(run: Run, row: int, name: str) -> list[float]:
    """Return a number for each of a case's trials; NaN where there is none, and for errors and skips."""
    marks = run.histories[row].marks
    if name not in run.extents:
        return [nan] * len(marks)
    values = run.numbers(name)[run.starts[row] : run.starts[row] + len(marks)]
    return [nan if mark in (ERROR, SKIP) else value for mark, value in zip(marks, values, strict=True)]


def _lucky_if_it_failed(standing: History, replaced: History) -> History:
    return standing.after_a_failure() if FAIL in replaced.batch else standing


class Recorded(Snapshot):
    """The standing runs of one version. `pass_at` holds verdicts that came from a score to a higher bar.

    `thresholds` are those of the config's `[metrics]`. People's `grades` have the last word.
    """

    def __init__(
        self, runs: Sequence[Run], pass_at: float | None = None, thresholds: Thresholds = (), grades: Grades = NO_GRADES
    ) -> None:
        self.all_runs, self._held_to, self.thresholds, self.grades = runs, pass_at, thresholds, grades
        self._readings = {(thresholds, grades): self}
        self._means: dict[str, Sequence[float]] = {}
        standing = _standing(runs)
        # A regrade by itself is read as results are.
        own = [layer for layer in standing if layer.run.header.is_own] or standing
        self._beside = [layer for layer in standing if not layer.run.header.is_own]
        self.layers = [self._read(layer) for layer in own]
        table = _table_of(self.layers)
        self.indexes = [link(layer.run.table, table) for layer in self.layers]
        columns = []
        for layer, index in zip(self.layers, self.indexes, strict=True):
            columns.append(layer.histories.take(index, ABSENT))
        kept = [layer.run for layer in self.layers]
        self._recordings = _recordings(kept)
        histories = _added_up(self._recordings, columns)
        for earlier in self.retried:
            replaced = earlier.histories.take(link(earlier.table, table), ABSENT)
            histories = histories.zip(replaced, _lucky_if_it_failed)
        whole = any(run.header.whole for run in kept)
        super().__init__(table, histories, kept[0].header.version, whole=whole, runs=kept)

    def _read(self, layer: Layer) -> Layer:
        """Give a run's trials their verdicts."""
        run = layer.run
        histories = _held_to(run, graded_histories(run, layer.histories, self.thresholds), self._held_to)
        matches = list(self.grades.matches(run))
        grades = {trial: grade for _, trial, grade in matches}
        rows = sorted({row for row, _, _ in matches})
        return Layer(run, corrected_histories(run, histories, grades, rows), grades)

    def _alone(self, run: Run) -> Recorded:
        return Recorded([run], self._held_to, self.thresholds, self.grades)

    @staticmethod
    def of(runs: Iterable[Run], thresholds: Thresholds = (), grades: Grades = NO_GRADES) -> Recorded | None:
        """Return None unless there is a scheduled run: reruns alone do not evaluate a version."""
        found = list(runs)
        if any(run.header.kind == "scheduled" for run in found):
            return Recorded(found, thresholds=thresholds, grades=grades)
        return None

    def _recorded_over(self, runs: Iterable[Run]) -> list[Recorded]:
        """Return those of the scheduled runs that another has replaced, each by itself."""
        replaced = {name for run in self.all_runs for name in run.header.replaces}
        scheduled = [run for run in runs if run.header.kind == "scheduled"]
        return [self._alone(run) for run in scheduled if run.id in replaced]

    @cached_property
    def replaced(self) -> list[Recorded]:
        """The earlier runs of this version that were recorded over, wholly or in part."""
        return self._recorded_over(self.all_runs)

    @cached_property
    def retried(self) -> list[Recorded]:
        """The earlier runs of which only some cases were run again, in a subset."""
        if len(self.all_runs) == 1:
            return []
        return self._recorded_over(_not_replaced_whole(self.all_runs))

    def graded(self, thresholds: Thresholds) -> Recorded:
        if not any(run.has_verdicts for run in self.all_runs):
            thresholds = that_give_verdicts(thresholds)
        return self._read_by(thresholds, self.grades)

    def corrected(self, grades: Grades) -> Recorded:
        return self._read_by(self.thresholds, grades)

    def _read_by(self, thresholds: Thresholds, grades: Grades) -> Recorded:
        if (thresholds, grades) not in self._readings:
            self._readings[thresholds, grades] = Recorded(self.all_runs, self._held_to, thresholds, grades)
        return self._readings[thresholds, grades]

    def held_to(self, pass_at: float) -> Recorded:
        return Recorded(self.all_runs, pass_at, self.thresholds, self.grades)

    def _scheduled_with(self, name: str) -> list[tuple[Layer, Index]]:
        """Return the scheduled runs that have a number column, each with its index."""
        layers = zip(self.layers, self.indexes, strict=True)
        return [(layer, index) for layer, index in layers if name in layer.run.extents and not layer.is_rerun]

    def _rows_of(self, row: int) -> Iterator[tuple[Layer, int]]:
        """Yield each run with the case's row in it, or -1 where the case has no standing trials."""
        for layer, index in zip(self.layers, self.indexes, strict=True):
            own = row if index is None else index[row]
            stands = own >= 0 and layer.histories[own].ran
            yield layer, own if stands else -1

    def repeats(self, name: str) -> list[Sequence[float]]:
        sources = self._scheduled_with(name)
        found: list[Sequence[float]] = []
        for layer, index in sources:
            found += (take_numbers(trials, index) for trials in _repeats(layer, name))
        if len(sources) > 1 and any(isnan(sum(trials)) for trials in found):
            return _packed(found)
        return found or [self.means(name)]

    def _scheduled_means(self, name: str) -> Sequence[float]:
        sources = self._scheduled_with(name)
        if len(sources) == 1:
            layer, index = sources[0]
            if ABSENT not in layer.histories.distinct():
                return take_numbers(layer.run.means(name), index)
        totals, weights = [0.0] * len(self.table), [0] * len(self.table)
        for layer, index in sources:
            sizes = layer.histories.map(lambda history: len(history.scheduled)).take(index, 0)
            values = take_numbers(layer.run.means(name), index)
            for row, (value, size) in enumerate(zip(values, sizes, strict=True)):
                if not isnan(value):
                    totals[row] += value * size
                    weights[row] += size
        return [total / weight if weight else nan for total, weight in zip(totals, weights, strict=True)]

    def _first_value(self, row: int, name: str) -> float:
        for layer, own in self._rows_of(row):
            if own >= 0:
                for value in _values_of(layer.run, own, name):
                    if not isnan(value):
                        return value
        return nan

    def _with_stand_ins(self, name: str, means: Sequence[float]) -> Sequence[float]:
        """Where no scheduled trial gave a score, take the first rerun's, as `History.batch` does for a verdict."""
        rerun = self.histories.where(lambda history: history.reruns)
        if name in USAGE or not rerun:
            return means
        filled = array("d", means)
        for row in rerun:
            if isnan(means[row]) or History(self.histories[row].scheduled).errored:
                filled[row] = self._first_value(row, name)
        return filled

    def _where_answered(self, name: str, means: Sequence[float]) -> Sequence[float]:
        """The score that a harness gives an error or a skip was not measured."""
        if name in USAGE or all(history.answered or not history.ran for history in self.histories.distinct()):
            return means
        measured = array("d", means)
        for row in self.histories.where(lambda history: not history.answered):
            measured[row] = nan
        return measured

    def means(self, name: str) -> Sequence[float]:
        if name not in self._means:
            means = self._with_stand_ins(name, self._scheduled_means(name))
            self._means[name] = self._where_answered(name, means)
        return self._means[name]

    def graded_case(self, row: int, name: str, grade: Grader) -> History:
        histories = []
        for layer, own in self._rows_of(row):
            if own < 0:
                histories.append(ABSENT)
                continue
            stored = layer.histories[own]
            marks = "".join(map(grade, _values_of(layer.run, own, name)))
            scheduled = len(stored.scheduled)
            histories.append(stored._replace(scheduled=marks[:scheduled], reruns=marks[scheduled:]))
        return _worst_recording(self._recordings, tuple(histories))

    def trials(self, row: int, fields: Sequence[str] = TEXT_FIELDS, *, numbers: bool = True) -> list[Trial]:
        trials: list[Trial] = []
        for layer, own in self._rows_of(row):
            if own >= 0:
                stored = layer.run.trials(own, fields, numbers=numbers)
                for at, trial in enumerate(
                    graded_trials(layer.run, own, stored, self.thresholds), layer.run.starts[own]
                ):
                    trials.append(corrected_trial(trial, layer.grades.get(at)))
        return trials

    def committed_texts(self, rows: Sequence[int], field: str) -> list[set[bytes]]:
        """Return the texts of some cases' standing trials, as far as every clone has them; the others are empty."""
        found: list[set[bytes]] = [set() for _ in rows]
        for layer, index in zip(self.layers, self.indexes, strict=True):
            places = {}
            for at, row in enumerate(rows):
                own = row if index is None else index[row]
                if own >= 0:
                    start = layer.run.starts[own]
                    places.update(dict.fromkeys(range(start, start + len(layer.histories[own].marks)), at))
            cells = layer.run.committed_text(field, sorted(places))
            for trial, at in places.items():
                found[at].add(cells[trial])
        return found

    @cached_property
    def draws(self) -> list[Recorded]:
        """Each scheduled run that was read like the newest, by itself and oldest first, recorded over or not.

        A version that was run only once has none.
        """
        runs = [run for run in self.all_runs if run.header.kind == "scheduled"]
        runs.sort(key=lambda run: (run.header.clock, run.id))
        reading = (runs[-1].header.verdict_map, runs[-1].header.pass_at)
        alike = [run for run in runs[-_MOST_DRAWS:] if (run.header.verdict_map, run.header.pass_at) == reading]
        if len(alike) == 1:
            return []
        return [self._alone(run) for run in alike]

    def regrades(self, grader: str, recordings: Collection[str]) -> list[Recorded]:
        """Return the runs in which a grader was given the outputs of these recordings, newest first."""
        runs = [layer.run for layer in self._beside[::-1] if layer.run.header.kind == "regrade"]
        wanted = (grader, set(recordings))
        return [self._alone(run) for run in runs if (run.header.grader, set(run.header.adds_to or ())) == wanted]

    @cached_property
    def _drift(self) -> list[Layer]:
        return [self._read(layer) for layer in self._beside if layer.run.header.kind == "drift"]

    @property
    def tried_against(self) -> set[str]:
        """The baselines on whose files cases were tried while this version was evaluated."""
        return {layer.run.header.against for layer in self._drift}

    def drift(self, baseline: str) -> Snapshot:
        """Return the trials that were made on the files of one of those."""
        layers = [layer for layer in self._drift if layer.run.header.against == baseline]
        table, histories = layers[0].run.table, layers[0].histories
        for layer in layers[1:]:
            table, mine, theirs = union(table, layer.run.table)
            histories = histories.take(mine, ABSENT).zip(layer.histories.take(theirs, ABSENT), _add)
        return Snapshot(table, histories, baseline, whole=False)
