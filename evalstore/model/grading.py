"""Verdicts from the `pass_at` of `[metrics]`. They are given on reading, so a new threshold needs no new recording."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf, isnan

from evalstore.model.column import Column
from evalstore.model.history import History
from evalstore.model.metrics import ANY_VALUE, MetricSettings, columns_by_name, find_name
from evalstore.model.run import NAMED_SCORE, Run
from evalstore.model.trial import COST_FIELDS, FAIL, PASS, SCORED, Trial

Thresholds = tuple[tuple[str, float, float], ...]
"""For each metric that has a `pass_at`: its name, and the lowest and the highest value that passes.

`ANY_VALUE` marks a number column as a mere score. A run that passed and failed by its 0s and 1s has no verdicts then.
"""
_VERDICTS_TO_SCORED = str.maketrans({PASS: SCORED, FAIL: SCORED})
_MET, _MISSED = 1, 2
"""The bits of a trial's flags: it meets some threshold, and it misses some."""


def thresholds_of(metrics: Iterable[MetricSettings]) -> Thresholds:
    thresholds = [(metric.name, *metric.passing) for metric in metrics if metric.passing != ANY_VALUE]
    return tuple(sorted(thresholds))


def as_mere_scores(columns: Iterable[str]) -> Thresholds:
    return tuple((column, *ANY_VALUE) for column in sorted(columns))


def that_give_verdicts(thresholds: Thresholds) -> Thresholds:
    return tuple(threshold for threshold in thresholds if threshold[1:] != ANY_VALUE)


def _loses_verdicts(run: Run, thresholds: Thresholds) -> bool:
    """Whether a run's verdicts are only the 0s and 1s of a column that has turned out to be a score."""
    columns = [column for column, low, high in thresholds if (low, high) == ANY_VALUE]
    if not columns or run.header.pass_at is not None or "passed" in dict(run.header.reading):
        return False
    return any(map(run.repeats_verdicts, columns))


def _without_verdicts(history: History) -> History:
    scheduled = history.scheduled.translate(_VERDICTS_TO_SCORED)
    return history._replace(scheduled=scheduled, reruns=history.reruns.translate(_VERDICTS_TO_SCORED))


def _applying(run: Run, thresholds: Thresholds) -> Iterator[tuple[str, Sequence[float], float, float]]:
    """For each threshold whose metric the run has, yield the name, each trial's value, and the two limits."""
    columns = columns_by_name(run.extents)
    for wanted, low, high in that_give_verdicts(thresholds):
        name = find_name(wanted, columns)
        if name:
            yield name, run.numbers(columns[name]), low, high


def _outcome(own: str, flags: int) -> str:
    """A trial that lacks a metric is graded by those that it has."""
    if own not in (PASS, SCORED) or not flags:
        return own
    return FAIL if flags & _MISSED else PASS


def _regraded(history: History, flags: bytes) -> History:
    marks = "".join(map(_outcome, history.marks, flags, strict=False))
    scheduled = len(history.scheduled)
    return history._replace(scheduled=marks[:scheduled], reruns=marks[scheduled:])


def _trial_flags(run: Run, thresholds: Thresholds) -> bytes:
    """Return a byte of flags for each trial, or nothing if no trial has any. NaN neither meets nor misses."""
    # The bytes are kept as one long number, so that a single `|` combines those of every trial.
    flags = trials = 0
    for _, values, low, high in _applying(run, thresholds):
        if high == inf:
            meets, misses = low.__le__, low.__gt__
        else:
            meets, misses = high.__ge__, high.__lt__
        flags |= _MET * int.from_bytes(bytes(map(meets, values)))
        flags |= _MISSED * int.from_bytes(bytes(map(misses, values)))
        trials = len(values)
    return flags.to_bytes(trials) if flags else b""


def _flags_by_case(run: Run, flags: bytes, cases: int) -> Column[bytes]:
    """Cut the trials' flags into those of each case."""
    if len(flags) == cases:
        # With one trial a case, the flags can serve as a column's codes.
        every_value = [bytes([code]) for code in range((_MET | _MISSED) + 1)]
        return Column(every_value, flags)
    starts = list(run.starts[:cases])
    stops = [*starts[1:], len(flags)]
    spans = map(slice, starts, stops, strict=True)
    return Column.of(map(flags.__getitem__, spans))


def graded_histories(run: Run, histories: Column[History], thresholds: Thresholds) -> Column[History]:
    """`histories` are the run's, or some of them."""
    if _loses_verdicts(run, thresholds):
        histories = histories.map(_without_verdicts)
    flags = _trial_flags(run, thresholds)
    if not flags:
        return histories
    return histories.zip(_flags_by_case(run, flags, len(histories)), _regraded)


def verdict_by(trial: Trial, thresholds: Thresholds) -> str:
    """Return the outcome of a trial that is in no run."""
    numbers = {NAMED_SCORE + name: value for name, value in (trial.scores or {}).items()}
    numbers |= {name: getattr(trial, name) for name in ("score", *COST_FIELDS) if getattr(trial, name) is not None}
    columns, flags = columns_by_name(numbers), 0
    for wanted, low, high in that_give_verdicts(thresholds):
        name = find_name(wanted, columns)
        if name:
            flags |= _MET if low <= numbers[columns[name]] <= high else _MISSED
    return _outcome(trial.outcome, flags)


def graded_trials(run: Run, row: int, trials: Sequence[Trial], thresholds: Thresholds) -> Iterator[Trial]:
    """Give one case's trials their verdicts, with the thresholds that they miss as the reason."""
    applying = list(_applying(run, thresholds))
    loses_verdicts = _loses_verdicts(run, thresholds)
    for at, trial in enumerate(trials, run.starts[row]):
        if loses_verdicts and trial.outcome in (PASS, FAIL):
            trial = trial._replace(outcome=SCORED)
        has_value = False
        missed = []
        for name, values, low, high in applying:
            value = values[at]
            if isnan(value):
                continue
            has_value = True
            if value < low:
                missed.append(f"{name} is {value:g}, below pass_at {low:g}.")
            elif value > high:
                missed.append(f"{name} is {value:g}, above pass_at {high:g}.")
        if has_value and trial.outcome in (PASS, SCORED):
            reason = " ".join([*missed, trial.reason]).strip()
            trial = trial._replace(outcome=FAIL if missed else PASS, reason=reason)
        yield trial
