"""Several candidates ranked against one baseline, as text, Markdown and JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from evalstore.baseline.assessment import Assessment
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding
from evalstore.gate.measures import Metric
from evalstore.gate.paired import Metrics
from evalstore.gate.ranking import Place, rank, ranking_metric
from evalstore.gate.series import Values
from evalstore.model.text import clip, count, listed, safe
from evalstore.report.builders.data import finding_data, side_data
from evalstore.report.builders.metric_words import change_words, relative
from evalstore.report.renderers.markup import code, grid, prose
from evalstore.report.renderers.terminal import paint, table, wrap
from evalstore.report.view import View

_FEW = 3


def _metrics(assessment: Assessment) -> Metrics:
    assert assessment.comparison is not None
    review = assessment.decision.metrics
    return review.metrics if review else Metrics(assessment.comparison)


def _is_about_critical(finding: Finding, comparison: Comparison) -> bool:
    return finding.source.severity == "block" and any(comparison.states[row].critical for row in finding.rows)


class Candidate:
    def __init__(self, assessment: Assessment, metrics: Metrics, place: Place) -> None:
        self.assessment, self.metrics, self.place, self.name = assessment, metrics, place, assessment.new.name
        comparison = metrics.comparison
        broken = comparison.states.where(lambda state: state.change in ("newly_failing", "newly_erroring"))
        self.broke = len(broken)
        self.critical = [comparison.table.ids[row] for row in broken if comparison.states[row].critical]
        self.fixed = comparison.changes["newly_passing"]
        self.blocks = [finding for finding in assessment.findings if finding.level == "block"]
        self.harms_critical = any(_is_about_critical(finding, comparison) for finding in self.blocks)

    def values(self, metric: Metric) -> Values | None:
        series = self.metrics.series.get(metric.name)
        return series.values(series.suite, metric.stat) if series else None


class Ranking:
    """Each assessment is of one candidate against the same baseline."""

    def __init__(self, assessments: Sequence[Assessment], wanted: str | None, notes: Sequence[str] = ()) -> None:
        metrics = list(map(_metrics, assessments))
        self.metric, self.notes = ranking_metric(metrics, wanted), notes
        self.candidates = [
            Candidate(assessments[place.candidate], metrics[place.candidate], place)
            for place in rank(metrics, self.metric)
        ]
        assert assessments[0].old is not None
        self.baseline = assessments[0].old
        self.has_verdicts = any(each.has_verdicts for each in metrics)
        shown = {series.metric.name: series.metric for each in metrics for series in each.distinct}
        if self.has_verdicts:
            shown = {"passed": metrics[0].series["passed"].metric} | shown
        self.others = [metric for name, metric in shown.items() if name != self.metric.name]

    def _columns(self, view: View) -> list[Metric]:
        """One screen has room for the rates, the cost and the latency, and a score or two."""
        if view.all:
            return self.others
        names = {metric.name for metric in self.others}
        scores = [metric for metric in self.others if not metric.spending and not metric.is_rate]
        spent = ("latency", "cost" if "cost" in names else "tokens")
        kept = scores[: 1 if self.has_verdicts else 2]
        return [metric for metric in self.others if metric in kept or metric.is_rate or metric.name in spent]

    def _baseline_cell(self, metric: Metric, stat: str) -> str:
        for each in self.candidates:
            series = each.metrics.series.get(metric.name)
            if series and (level := series.level(series.suite, stat, old=True)) is not None:
                return metric.show(level)
        return "-"

    def _row(self, number: int, each: Candidate, columns: Sequence[Metric], name: Callable[[str], str]) -> list[str]:
        values, metric = each.place.values, self.metric
        tied = each.place.close and sum(other.place.close for other in self.candidates) > 1
        row = [f"{number}~" if tied else str(number), name(each.name)]
        row += [metric.show(values.new), change_words(metric, values, each.place.interval)] if values else ["-", "-"]
        if self.has_verdicts:
            row += [f"{each.fixed:,}", f"{each.broke:,}", f"{len(each.critical):,}"]
        for column in columns:
            found = each.values(column)
            share = relative(found) if found and column.spending else None
            shown = column.show(found.new) if found else "-"
            row.append(shown if share is None else f"{shown} ({share:+,.0%})".replace("(-0%", "(+0%"))
        return [*row, each.assessment.verdict]

    def _grid(self, view: View, name: Callable[[str], str]) -> list[list[str]]:
        columns = self._columns(view)
        flips = ["fixed", "broke", "critical"] if self.has_verdicts else []
        head = ["", "name", name(self.metric.name), "change (95%)", *flips]
        head += [*(name(metric.label) for metric in columns), "gate"]
        base = ["base", name(self.baseline.name), self._baseline_cell(self.metric, "mean"), "", *("" for _ in flips)]
        base += [*(self._baseline_cell(metric, metric.stat) for metric in columns), ""]
        return [head, *(self._row(number, each, columns, name) for number, each in enumerate(self.candidates, 1)), base]

    def _lead(self, leader: Candidate, others: Sequence[Candidate]) -> Iterator[str]:
        def names(found: Sequence[Candidate]) -> str:
            return listed((each.name for each in found), len(found), None)

        level = [each for each in others if each.place.behind_in != self.metric]
        for metric in dict.fromkeys(each.place.behind_in for each in level):
            tie = f"{leader.name} is tied with {names([each for each in level if each.place.behind_in == metric])}"
            yield f"{tie} in {self.metric.name}, and comes first by {metric.name}." if metric else f"{tie}."
        rest = [each for each in others if each not in level]
        if close := [each for each in rest if each.place.close]:
            yield f"{leader.name} leads, but is too close to call (~) with {names(close)}."
        elif rest:
            beaten = "the other candidates" if len(rest) + 1 == len(self.candidates) else names(rest)
            yield f"{leader.name} is clearly ahead of {beaten}."

    def conclusions(self) -> Iterator[str]:
        if not any(each.place.values for each in self.candidates):
            yield f"No candidate shares a case that has {self.metric.name} with the baseline, so nothing was ranked."
            return
        if partial := [each.name for each in self.candidates if each.place.partial]:
            yield f"Too many cases are missing to judge, so ranked last: {', '.join(partial)}."
        ranked = [each for each in self.candidates if each.place.values and not each.place.partial]
        if not ranked:
            return
        leader = ranked[0]
        yield from self._lead(leader, ranked[1:])
        groups: dict[str, list[str]] = {
            "Clearly better than": [],
            "Too close to call with": [],
            "Clearly worse than": [],
        }
        for each in ranked:
            worse = each.place.values is not None and self.metric.worse * each.place.values.change > 0
            side = "Clearly worse than" if worse else "Clearly better than"
            groups[side if each.place.differs else "Too close to call with"].append(each.name)
        yield from (f"{words} the baseline: {', '.join(names)}." for words, names in groups.items() if names)
        if leader.harms_critical:
            safest = next((each.name for each in ranked if not each.harms_critical), None)
            yield f"The best that harms no critical case is {safest}." if safest else "Every one harms critical cases."
        elif leader.blocks and (passing := next((each.name for each in ranked if not each.blocks), None)):
            yield f"The best that the gate would let through is {passing}."
        if len(ranked) > 1:
            yield f"The intervals and these verdicts allow for comparing {len(ranked)} candidates at once."

    def remarks(self) -> Iterator[str]:
        what = {"passed": "a verdict"}.get(self.metric.name, self.metric.name)
        for each in self.candidates:
            if each.blocks:
                ids = f" ({listed(each.critical, len(each.critical), _FEW)})" if each.critical else ""
                more = f", and {count(len(each.blocks) - 1, 'more finding')}" if each.blocks[1:] else ""
                yield f"{each.name} would block: {each.blocks[0].message}{ids}{more}."
            if (cases := each.place.values.cases if each.place.values else 0) < each.place.possible:
                yield f"{each.name} has {what} for only {cases:,} of the {each.place.possible:,} cases."
        yield from self.notes

    def _title(self) -> str:
        return f"Ranked by {self.metric.name}, {'highest' if self.metric.worse < 0 else 'lowest'} first"

    def lines(self, view: View) -> Iterator[str]:
        yield safe(self._title())
        head, *rows = table(self._grid(view, safe if view.all else lambda name: clip(name, 40)))
        yield from (paint(head, "dim", view.colour), *rows)
        if hidden := len(self.others) - len(self._columns(view)):
            yield f"{count(hidden, 'more metric')} with --all."
        for sentences in (list(self.conclusions()), list(self.remarks())):
            if sentences:
                yield ""
                yield from (line for sentence in sentences for line in wrap(safe(sentence), view.width))

    def markdown(self, view: View) -> str:
        head, *rows = self._grid(view._replace(all=True), code)
        sentences = (f"- {prose(sentence)}" for sentence in (*self.conclusions(), *self.remarks()))
        return "\n\n".join([f"### {prose(self._title())}", grid(head, rows), "\n".join(sentences)])

    def _candidate_data(self, number: int, each: Candidate) -> dict[str, Any]:
        place, values = each.place, each.place.values
        others = ((metric, each.values(metric)) for metric in self.others)
        return {
            "rank": number,
            "name": each.name,
            **side_data(each.assessment.new),
            "value": values.new if values else None,
            "delta": {
                "paired": values.cases if values else 0,
                "estimate": values.change if values else None,
                "interval": place.interval,
                "adjusted_p": place.adjusted_p,
            },
            "differs_from_baseline": place.differs,
            "partial": place.partial,
            "close_to_best": place.close,
            "fixed": each.fixed,
            "broke": each.broke,
            "critical_broken": each.critical,
            "metrics": [
                {
                    "name": metric.name,
                    "stat": metric.stat,
                    "old": own.old,
                    "new": own.new,
                    "relative": relative(own),
                }
                for metric, own in others
                if own
            ],
            "verdict": each.assessment.verdict,
            "findings": list(map(finding_data, each.assessment.findings)),
        }

    def data(self) -> dict[str, Any]:
        return {
            "metric": self.metric.name,
            "better": self.metric.better,
            "baseline": {"name": self.baseline.name, **side_data(self.baseline)},
            "candidates": [self._candidate_data(number, each) for number, each in enumerate(self.candidates, 1)],
            "conclusions": list(self.conclusions()),
            "notes": list(self.remarks()),
        }
