"""How the cases of `run --case` and `run --type` fared. The gate's verdict would only say that the others lack."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.config import DEFAULT
from evalstore.gate.measures import LARGE_FALL
from evalstore.model.cases import Case
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import clip, safe
from evalstore.model.trial import ERROR, FAIL
from evalstore.report.builders.advice import evaluate
from evalstore.report.view import View
from evalstore.report.words import case_name
from evalstore.run.bisect.targets import targets_of

_MOST_SHOWN = 10


def _failures(results: Snapshot, rows: Sequence[int]) -> Iterator[tuple[Case, str]]:
    for row in rows:
        history = results.histories[row]
        if history.errored or (history.verdicts and not history.passes):
            *_, trial = (each for each in results.trials(row, numbers=False) if each.outcome in (FAIL, ERROR))
            why = trial.reason or trial.output
            yield results.table[row], ("errors" if history.errored else "fails") + (f": {why}" if why else "")


def _falls(assessment: Assessment, ids: Sequence[str]) -> Iterator[tuple[Case, str]]:
    """A few cases are no group that the gate could find worse, so a large fall in one is enough here."""
    assert assessment.comparison is not None
    table = assessment.comparison.table
    rows = table.rows_of(ids)
    grader = assessment.decision.grader
    if grader and grader.on_new_outputs and not grader.is_approved:
        for row in set(rows).intersection(grader.unapproved(grader.on_new_outputs.rows)):
            yield table[row], "does worse by the last accepted grader"
    held_against = targets_of(assessment, rows)
    for target in targets_of(assessment, rows, rows):
        metric = target.metric
        if metric and (target in held_against or abs(target.after - target.before) >= LARGE_FALL * metric.scale):
            yield (
                table[target.row],
                f"has {metric.name} at {metric.show(target.after)}, and had {metric.show(target.before)}",
            )


class TriedCases(NamedTuple):
    assessment: Assessment
    size: int
    wrong: Sequence[tuple[Case, str]]
    """Each case that is not fine, and why. That is users' text."""

    @staticmethod
    def of(assessment: Assessment, ids: Sequence[str]) -> TriedCases:
        results = assessment.comparison.new if assessment.comparison else assessment.new.results
        rows = results.table.rows_of(ids) if results and assessment.new.evaluated else []
        ran = {results.table.ids[row] for row in rows} if results else set()
        wrong = {Case(case, "", "", ()): "was not run" for case in ids if case not in ran}
        size = len(rows) + len(wrong)
        if rows and results:
            wrong |= dict(_falls(assessment, ids) if assessment.comparison else ()) | dict(_failures(results, rows))
        return TriedCases(assessment, size, list(wrong.items()))

    def lines(self, view: View) -> Iterator[str]:
        suite, results = self.assessment.suite, self.assessment.new.results
        where = "" if suite.name == DEFAULT else f" of {suite.name}"
        yield f"Chosen cases{where}: {self.size - len(self.wrong):,} of {self.size:,} fine"
        for case, what in self.wrong[:_MOST_SHOWN]:
            name = safe(case_name(case, results.table.variants if results and case.variant else ()))
            yield f"  {name} {clip(what, max(40, view.width - len(name) - 3))}"
        if len(self.wrong) > _MOST_SHOWN:
            yield f"  and {len(self.wrong) - _MOST_SHOWN:,} more"
        yield f"For the rest of the suite, and the verdict: {evaluate(suite)}"
