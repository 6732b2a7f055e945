"""The cases to explain, and what it means for a trial of each to pass.

It takes all broken cases, up to 30 and the critical ones first. Name cases or a `--type` to narrow that: routine flips
tend to have a cause each, which costs calls. Where a group's score or cost got worse, it takes the 7 cases that moved
most, and a trial passes if it is nearer to the old value than to the new. For a case that now errors, that same error
counts as a failure. A case that only a person's grade fails is left out.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from math import isnan
from typing import NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.gate.compare import Comparison
from evalstore.gate.measures import Metric
from evalstore.gate.review import MetricReview
from evalstore.gate.series import Series
from evalstore.model.grades import NO_GRADES
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import ERROR, FAIL, PASS
from evalstore.run.bisect.belief import StoredTrials, Tally

MOST_TARGETS = 30
"""Each costs a call to confirm."""
_OF_A_GROUP = 7
"""A group's fall is looked for in so many of its cases, which fell the most."""


def _gist(error: str) -> str:
    """Return what stays the same of an error from one start to the next."""
    return re.sub(r"\S*[/\\]\S*|\d+", "", error.partition("\n")[0])


def _tally(marks: str) -> Tally:
    return Tally(marks.count(PASS), marks.count(FAIL))


class BrokenCase(NamedTuple):
    row: int
    metric: Metric | None = None
    """If it is a number that got worse, and not the verdict."""
    before: float = 0
    after: float = 0
    error: str | None = None
    """If the case has only errors now: that error, which counts as a failure. No other is evidence."""

    def _grade(self, value: float) -> str:
        assert self.metric is not None
        value = self.metric.usable(value)
        if isnan(value):
            return ERROR
        return PASS if abs(value - self.before) < abs(value - self.after) else FAIL

    def trials_in(self, version: Snapshot, comparison: Comparison) -> Tally:
        """A number passes if it is nearer to the baseline's than to the candidate's."""
        (own,) = comparison.memory.rows_in(version, [self.row])
        if own < 0:
            return Tally()
        if self.metric:
            return _tally(version.graded_case(own, self.metric.column, self._grade).marks)
        if self.error is None:
            return _tally(version.histories[own].marks)
        trials = version.trials(own, ["reason"], numbers=False)
        alike = [trial for trial in trials if trial.outcome == ERROR and self.error in ("", _gist(trial.reason))]
        answers = [trial for trial in trials if trial.outcome != ERROR]
        return Tally(len(answers), len(alike))

    def stored(self, comparison: Comparison) -> StoredTrials:
        record = comparison.states[self.row].record
        if record and record.trials and not self.metric:
            # If it has never disagreed with itself, its failures in other versions were not noise.
            before = Tally(record.passes, record.trials - record.passes if record.disagrees else 0)
        else:
            before = self.trials_in(comparison.known, comparison)
        after = self.trials_in(comparison.new, comparison)
        return StoredTrials(before, after._replace(failures=max(0, after.failures - 1)))


def _by_outcome(comparison: Comparison, row: int) -> BrokenCase:
    if not comparison.states[row].after.errored:
        return BrokenCase(row)
    return BrokenCase(row, error=_gist(comparison.trials_in(comparison.new, row, ["reason"])[-1].reason))


def _moved(series: Series, rows: Sequence[int], sign: int) -> Iterator[BrokenCase]:
    """Yield the cases whose number went one way, the furthest first."""
    moved = [row for row in rows if sign * (series.new[row] - series.old[row]) > 0]
    for row in sorted(moved, key=lambda row: sign * (series.old[row] - series.new[row])):
        if series.metric.column:
            yield BrokenCase(row, series.metric, series.old[row], series.new[row])
        elif series.metric.worse < 0:
            yield BrokenCase(row)


def _held_against(comparison: Comparison, metrics: MetricReview | None, rows: Sequence[int]) -> Iterator[BrokenCase]:
    """Yield those of some cases that the gate finds broken, or part of a group that got worse."""
    for row in rows:
        state = comparison.states[row]
        if (state.broke or state.change == "newly_erroring") and not state.approved and not state.new:
            yield _by_outcome(comparison, row)
    if metrics is None:
        return
    among = set(rows)
    for loss in metrics.losses:
        if loss.row in among and loss.state.broke:
            yield BrokenCase(loss.row, loss.metric, loss.reference, loss.references.gated.new[loss.row])
    falls = [found for found in (*metrics.checks, *metrics.moves) if found.outcome == "worse"]
    # A case stands for one number only. What it says of quality comes before what it says of cost.
    for found in sorted(
        falls, key=lambda found: (found.rule.built_in and not found.is_large, found.series.metric.spending)
    ):
        group = [row for row in found.rows or found.scope.rows() if row in among]
        yield from islice(_moved(found.series, group, found.rule.sign), _OF_A_GROUP)


def _worse_at_all(comparison: Comparison, metrics: MetricReview | None, rows: Sequence[int]) -> Iterator[BrokenCase]:
    """Yield those of some cases that do worse than before, though noise or an approval may excuse it."""
    for row in rows:
        state = comparison.states[row]
        if state.was_sound and (FAIL in state.after.verdicts or state.after.errored):
            yield _by_outcome(comparison, row)
    for references in metrics.metrics.measures if metrics else ():
        yield from _moved(references.gated, rows, references.metric.worse)


def fails_only_by_a_grade(comparison: Comparison, target: BrokenCase) -> bool:
    """A person's grade is of one exact output, so it would pass any mixture that rewords the answer."""
    if target.metric or target.error is not None or not comparison.new.grades:
        return False
    return not target.trials_in(comparison.new.corrected(NO_GRADES), comparison).failures


def targets_of(assessment: Assessment, rows: Sequence[int], named: Sequence[int] = ()) -> list[BrokenCase]:
    """Return the broken cases among some rows, and those of the `named` that got worse at all.

    The gravest come first, a type at a time. A case stands once, for its verdict if that broke.
    """
    comparison, metrics = assessment.comparison, assessment.decision.metrics
    if comparison is None:
        return []
    found = [*_held_against(comparison, metrics, rows), *_worse_at_all(comparison, metrics, named)]
    by_row = {target.row: target for target in reversed(found)}
    routine, seen, turns = set(assessment.ordinary_rows), Counter[str](), {}
    for row in dict.fromkeys(target.row for target in found):
        kind = comparison.table[row].type
        turns[row] = (not comparison.states[row].critical, row in routine, seen[kind])
        seen[kind] += 1
    return [by_row[row] for row in sorted(turns, key=turns.__getitem__)]
