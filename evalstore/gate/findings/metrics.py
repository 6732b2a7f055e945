"""All the findings about metrics, less those that approvals cover."""

from collections.abc import Iterable, Iterator, Sequence

from evalstore.gate.accepted import Accepted, case_reading
from evalstore.gate.finding import Finding
from evalstore.gate.findings.groups import group_findings
from evalstore.gate.findings.loops import loop_findings
from evalstore.gate.findings.scores import break_findings, breaks_of, other_score_findings
from evalstore.gate.review import MetricReview
from evalstore.gate.situation import Situation
from evalstore.model.approval import Reading
from evalstore.stats.percentiles import percentile
lazy from evalstore.gate.breaks import ScoreLoss
lazy from evalstore.gate.measures import SMALLEST_FALL

_JUST_UNDER_HALF = 0.499
_DEVIATIONS_PER_MEDIAN = 1.48


def _not_accepted(findings: Iterable[Finding], accepted: Accepted) -> Iterator[Finding]:
    for finding in findings:
        if finding.key not in accepted.keys:
            yield finding
        elif not accepted.covers(finding.readings):
            yield finding._replace(message=f"{finding.message}; this goes beyond what was approved")


def _usual_deviation(moves: Sequence[float]) -> float:
    """Estimate a standard deviation from the median one, which a few collapses do not widen."""
    if not moves:
        return 0.0
    middle = percentile(moves, 0.5)
    return _DEVIATIONS_PER_MEDIAN * percentile([abs(move - middle) for move in moves], 0.5)


def _lowered_references(review: MetricReview, finding: Finding, within: Sequence[ScoreLoss]) -> Iterator[Reading]:
    """Yield what approving a critical group's fall accepts of its cases.

    Those that broke are accepted as they are, give or take the spread of the group's changes. The others that fell now
    break at half the scale from their new values.
    """
    assert finding.subject is not None
    series, comparison = review.metrics.gated(finding.subject.metric), review.comparison
    moves = {row: series.new[row] - series.old[row] for row in finding.rows if comparison.states[row].critical}
    half, least = _JUST_UNDER_HALF * series.metric.scale, SMALLEST_FALL * series.metric.scale
    room = min(half, 3 * _usual_deviation(list(moves.values())))
    broken = {loss.row: loss.sign for loss in within}
    for row, move in moves.items():
        key, case = review.metrics.case_key(series.metric, row), comparison.table.ids[row]
        if row in broken:
            yield case_reading(key, series, row, case, broken[row], room=room)
        elif abs(move) >= least / 2:
            yield case_reading(key, series, row, case, 1 if move > 0 else -1, room=half)


def _stands_for_its_cases(finding: Finding, review: MetricReview) -> bool:
    """Whether it is about a critical group's score, so that the breaks within it need no finding of their own."""
    if finding.subject is None or finding.source.severity != "block":
        return False
    return finding.subject.metric in review.metrics.references


def _split(breaks: Sequence[ScoreLoss], metric: str, rows: set[int]) -> tuple[list[ScoreLoss], list[ScoreLoss]]:
    """Return the breaks of one metric in some rows, and the others."""
    within, others = [], []
    for loss in breaks:
        if loss.metric.name == metric and loss.row in rows:
            within.append(loss)
        else:
            others.append(loss)
    return within, others


def metric_findings(situation: Situation, review: MetricReview) -> Iterator[Finding]:
    breaks, accepted = breaks_of(review), review.accepted
    for finding in group_findings(situation, review):
        left = list(_not_accepted([finding], accepted))
        # An approval that has values for single cases accepts just those. One with only the mean accepts the group.
        if _stands_for_its_cases(finding, review) and (left or not accepted.has_case_values(finding.key)):
            assert finding.subject is not None
            within, breaks = _split(breaks, finding.subject.metric, set(finding.rows))
            readings = [*finding.readings, *_lowered_references(review, finding, within)]
            left = [each._replace(readings=readings) for each in left]
        yield from left
    yield from _not_accepted(break_findings(review, breaks), accepted)
    yield from _not_accepted(other_score_findings(review), accepted)
    yield from loop_findings(review)
