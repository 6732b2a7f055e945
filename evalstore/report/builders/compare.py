"""What `compare` says about several candidates, ranked against one baseline."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalstore.baseline.assessment import Assessment
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding
from evalstore.gate.measures import Metric
from evalstore.gate.paired import Metrics
from evalstore.gate.ranking import Place, rank, ranking_metric
from evalstore.gate.series import Values
from evalstore.model.text import count, listed
from evalstore.report.builders.data import finding_data, side_data
from evalstore.report.builders.metric_words import change_words, relative
from evalstore.report.renderers.compare import RankingReport, RankingRow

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

    def cell(self, metric: Metric) -> str:
        """Return a metric's level; for time, tokens and money, with its change in percent."""
        values = self.values(metric)
        if values is None:
            return "-"
        share = relative(values)
        if share is None or not metric.spending:
            return metric.show(values.new)
        return f"{metric.show(values.new)} ({share:+z,.0%})"


def _names(candidates: Sequence[Candidate]) -> str:
    return ", ".join(each.name for each in candidates)


def _best_alternative(ranked: Sequence[Candidate]) -> Iterator[str]:
    """If the gate would block the leader, name the best that it would not."""
    leader = ranked[0]
    harmless = [each for each in ranked if not each.harms_critical]
    passing = [each for each in ranked if not each.blocks]
    if not harmless:
        yield "Every one harms critical cases."
    elif leader.harms_critical:
        yield f"The best that harms no critical case is {harmless[0].name}."
    elif leader.blocks and passing:
        yield f"The best that the gate would let through is {passing[0].name}."


def _block_sentence(candidate: Candidate) -> str:
    first, *others = candidate.blocks
    sentence = f"{candidate.name} would block: {first.message}"
    if candidate.critical:
        sentence += f" ({listed(candidate.critical, len(candidate.critical), _FEW)})"
    if others:
        sentence += f", and {count(len(others), 'more finding')}"
    return f"{sentence}."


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
        shown: dict[str, Metric] = {}
        if self.has_verdicts:
            shown["passed"] = metrics[0].series["passed"].metric
        for each in metrics:
            shown |= {series.metric.name: series.metric for series in each.distinct}
        self.others = [metric for name, metric in shown.items() if name != self.metric.name]

    def _few_others(self) -> list[Metric]:
        """One screen has room for the rates, the cost and the latency, and a score or two."""
        has_cost = any(metric.name == "cost" for metric in self.others)
        spent = ("latency", "cost") if has_cost else ("latency", "tokens")
        scores = [metric for metric in self.others if not metric.spending and not metric.is_rate]
        kept = scores[:1] if self.has_verdicts else scores[:2]
        kept += [metric for metric in self.others if metric.is_rate or metric.name in spent]
        return [metric for metric in self.others if metric in kept]

    def _baseline_cell(self, metric: Metric, stat: str) -> str:
        for each in self.candidates:
            series = each.metrics.series.get(metric.name)
            if series:
                level = series.level(series.suite, stat, old=True)
                if level is not None:
                    return metric.show(level)
        return "-"

    def _row(self, number: int, each: Candidate, columns: Sequence[Metric]) -> RankingRow:
        rank, values = str(number), each.place.values
        if each.place.close and sum(other.place.close for other in self.candidates) > 1:
            rank += "~"
        cells = ["-", "-"]
        if values:
            cells = [self.metric.show(values.new), change_words(self.metric, values, each.place.interval)]
        if self.has_verdicts:
            cells += [f"{each.fixed:,}", f"{each.broke:,}", f"{len(each.critical):,}"]
        cells += [each.cell(metric) for metric in columns]
        return RankingRow(rank, each.name, [*cells, each.assessment.verdict])

    def _lead(self, leader: Candidate, others: Sequence[Candidate]) -> Iterator[str]:
        rest = []
        tied: dict[Metric | None, list[Candidate]] = {}
        for each in others:
            if each.place.behind_in == self.metric:
                rest.append(each)
            else:
                tied.setdefault(each.place.behind_in, []).append(each)
        for decider, level in tied.items():
            tie = f"{leader.name} is tied with {_names(level)}"
            yield f"{tie} in {self.metric.name}, and comes first by {decider.name}." if decider else f"{tie}."
        close = [each for each in rest if each.place.close]
        if close:
            yield f"{leader.name} leads, but is too close to call (~) with {_names(close)}."
        elif rest:
            beaten = "the other candidates" if len(rest) + 1 == len(self.candidates) else _names(rest)
            yield f"{leader.name} is clearly ahead of {beaten}."

    def _against_baseline(self, ranked: Sequence[Candidate]) -> Iterator[str]:
        better, close, worse = [], [], []
        for each in ranked:
            if not each.place.differs:
                close.append(each)
            elif each.place.values and self.metric.worse * each.place.values.change > 0:
                worse.append(each)
            else:
                better.append(each)
        groups = {"Clearly better than": better, "Too close to call with": close, "Clearly worse than": worse}
        for words, group in groups.items():
            if group:
                yield f"{words} the baseline: {_names(group)}."

    def conclusions(self) -> Iterator[str]:
        if not any(each.place.values for each in self.candidates):
            yield f"No candidate shares a case that has {self.metric.name} with the baseline, so nothing was ranked."
            return
        partial = [each for each in self.candidates if each.place.partial]
        if partial:
            yield f"Too many cases are missing to tell, so ranked last: {_names(partial)}."
        ranked = [each for each in self.candidates if each.place.values and not each.place.partial]
        if not ranked:
            return
        yield from self._lead(ranked[0], ranked[1:])
        yield from self._against_baseline(ranked)
        yield from _best_alternative(ranked)
        if len(ranked) > 1:
            yield f"The intervals and these verdicts allow for comparing {len(ranked)} candidates at once."

    def remarks(self) -> Iterator[str]:
        what = "a verdict" if self.metric.name == "passed" else self.metric.name
        for each in self.candidates:
            if each.blocks:
                yield _block_sentence(each)
            cases = each.place.values.cases if each.place.values else 0
            if cases < each.place.possible:
                yield f"{each.name} has {what} for only {cases:,} of the {each.place.possible:,} cases."
        yield from self.notes

    def report(self, *, every_metric: bool) -> RankingReport:
        columns = self.others if every_metric else self._few_others()
        counts = ["fixed", "broke", "critical"] if self.has_verdicts else []
        rows = [self._row(number, each, columns) for number, each in enumerate(self.candidates, 1)]
        base = [self._baseline_cell(self.metric, "mean"), ""] + [""] * len(counts)
        base += [self._baseline_cell(metric, metric.stat) for metric in columns]
        best = "highest" if self.metric.worse < 0 else "lowest"
        return RankingReport(
            title=f"Ranked by {self.metric.name}, {best} first",
            metric=self.metric.name,
            counts=counts,
            other_metrics=[metric.label for metric in columns],
            hidden_metrics=len(self.others) - len(columns),
            rows=[*rows, RankingRow("base", self.baseline.name, [*base, ""])],
            conclusions=list(self.conclusions()),
            remarks=list(self.remarks()),
        )

    def _candidate_data(self, number: int, each: Candidate) -> dict[str, Any]:
        place, values = each.place, each.place.values
        metrics = []
        for metric in self.others:
            own = each.values(metric)
            if own:
                sides = {"old": own.old, "new": own.new, "relative": relative(own)}
                metrics.append({"name": metric.name, "stat": metric.stat, **sides})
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
            "metrics": metrics,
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
