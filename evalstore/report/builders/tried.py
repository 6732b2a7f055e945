"""How the cases of `run --case` and `run --type` fared. The gate's verdict would only say that the others lack."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.model.cases import Case
from evalstore.model.text import clip, count, safe
from evalstore.model.trial import ERROR, FAIL
from evalstore.report.builders.advice import evaluate
from evalstore.report.view import View
from evalstore.report.words import case_name
from evalstore.run.bisect.targets import targets_of
from evalstore.run.subsets import chosen_rows

_MOST_SHOWN = 10


class TriedCases(NamedTuple):
    assessment: Assessment
    size: int
    wrong: Sequence[tuple[Case, str]]
    """Each case that is not fine, and why. That is users' text."""

    @staticmethod
    def of(assessment: Assessment, view: View) -> TriedCases:
        comparison = assessment.comparison
        results = comparison.new if comparison else assessment.new.results
        if results is None or not assessment.new.evaluated:
            return TriedCases(assessment, 0, [])
        rows, wrong = chosen_rows(results.table, view.cases, view.types), {}
        for row in rows:
            history = results.histories[row]
            if history.errored or (history.verdicts and not history.passes):
                *_, trial = (each for each in results.trials(row, numbers=False) if each.outcome in (FAIL, ERROR))
                why = trial.reason or trial.output
                wrong[row] = ("errors" if history.errored else "fails") + (f": {why}" if why else "")
        if comparison:
            for target in targets_of(assessment, chosen_rows(comparison.table, view.cases, view.types)):
                (row,) = comparison.memory.rows_in(results, [target.row])
                if target.metric and row >= 0:
                    was, now = map(target.metric.show, (target.before, target.after))
                    wrong.setdefault(row, f"has {target.metric.name} at {now}, and had {was}")
        return TriedCases(assessment, len(rows), [(results.table[row], what) for row, what in wrong.items()])

    def lines(self, view: View) -> Iterator[str]:
        results, fine = self.assessment.new.results, self.size - len(self.wrong)
        yield f"{fine:,} of {count(self.size, 'chosen case')} {'is' if fine == 1 else 'are'} fine."
        for case, what in self.wrong[:_MOST_SHOWN]:
            name = safe(case_name(case, results.table.variants if results else ()))
            yield f"  {name} {clip(what, max(40, view.width - len(name) - 3))}"
        if len(self.wrong) > _MOST_SHOWN:
            yield f"  and {len(self.wrong) - _MOST_SHOWN:,} more"
        yield f"For the rest of the suite, and the verdict: {evaluate(self.assessment.suite)}"
