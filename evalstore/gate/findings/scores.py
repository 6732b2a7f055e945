"""Findings about the scores of single cases: those that broke, fell steeply, went missing or left the scale."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import isnan

from evalstore.gate import table
from evalstore.gate.accepted import case_reading, gap_reading
from evalstore.gate.finding import Finding, Key, Rule
from evalstore.gate.findings.unpaired import replacing_critical_cases
from evalstore.gate.findings.wording import NO_DIRECTION, cases_with_values, subject
from evalstore.gate.gaps import MissingValues
from evalstore.gate.plan import BuiltIn
from evalstore.gate.review import MetricReview
from evalstore.gate.scopes import Scope
from evalstore.gate.series import STEEP, Series
from evalstore.model.approval import Reading
from evalstore.model.column import numbers_among
from evalstore.model.text import count, listed
from evalstore.stats.significance import excess_p
lazy from evalstore.gate.breaks import ScoreLoss
lazy from evalstore.gate.measures import HALF
lazy from evalstore.gate.unusual import review_check

_RARE = 0.1
_FEWEST_TO_WEIGH = 3
_FIRST_CASES = 2000


def _loss_reading(review: MetricReview, loss: ScoreLoss) -> Reading:
    key = review.metrics.case_key(loss.metric, loss.row)
    return case_reading(key, loss.references.gated, loss.row, review.comparison.table.ids[loss.row], loss.sign)


def _cell_of(loss: ScoreLoss) -> Rule | None:
    critical = loss.state.critical
    if loss.state.after.lucky:
        return table.LUCKY.cell(critical=critical)
    if loss.state.status in ("cleared", "flaky", "unguarded") or loss.state.after.only_passes:
        return None
    if loss.state.unparked and loss.has_landed:
        return table.PARKING_OVER.cell(critical=critical)
    return table.SCORE_BROKE.cell(critical=critical) if loss.metric.worse else table.CASE_MOVED


def breaks_of(review: MetricReview) -> list[ScoreLoss]:
    """Return the losses that are not shown to be noise, less those of cases whose verdicts say so already."""
    states = review.comparison.states
    breaks = []
    for loss in review.losses:
        verdict_says_so = states[loss.row].broke and not states[loss.row].approved
        if _cell_of(loss) and not verdict_says_so:
            breaks.append(loss)
    return breaks


def _unusual_for_a_check(review: MetricReview, key: Key, losses: Sequence[ScoreLoss]) -> Iterator[Finding]:
    by_row = {loss.row: loss for loss in losses}
    check = losses[0].metric
    for group in review_check(review.comparison, check, list(by_row)).groups:
        readings = [_loss_reading(review, by_row[row]) for row in group.rows]
        yield Finding(table.UNUSUAL, f"by the check {check.name}, {group.sentence}", group.rows, key, readings)


def break_findings(review: MetricReview, breaks: Sequence[ScoreLoss]) -> Iterator[Finding]:
    ids = review.comparison.table.ids
    grouped: dict[tuple[Rule | None, Key], list[ScoreLoss]] = defaultdict(list)
    for loss in breaks:
        grouped[_cell_of(loss), review.metrics.case_key(loss.metric, loss.row)].append(loss)
    for (cell, key), losses in grouped.items():
        assert cell is not None
        series = losses[0].references.gated
        what = subject(series.metric, "mean", key.variant)
        cases = count(len(losses), "critical case" if losses[0].state.critical else "non-critical case")
        named = cases_with_values(
            series.metric, [(ids[each.row], each.reference, series.new[each.row]) for each in losses]
        )
        if cell in table.LUCKY:
            message = (
                f"{what} broke in {cases}, and held only when run again in a subset; run the whole suite, or 3 trials"
            )
        elif cell in table.PARKING_OVER:
            message = f"{what} is still broken in {cases} whose parking is over: {named}"
        elif cell is table.SCORE_BROKE.other:
            message = f"the check {what} newly fails in {cases}: {named}"
        elif cell is table.CASE_MOVED:
            message = f"{what} moved by half its scale in {cases}, {NO_DIRECTION}: {named}"
        else:
            message = f"{what} got worse by half its scale in {cases}: {named}"
        readings = [_loss_reading(review, loss) for loss in losses]
        yield Finding(cell, message, [loss.row for loss in losses], key, readings)
        if cell is table.SCORE_BROKE.other and len(losses) >= _FEWEST_TO_WEIGH:
            yield from _unusual_for_a_check(review, key, losses)


def _steep_rows(series: Series, scopes: Sequence[Scope], among: Scope) -> list[int]:
    """Return the rows that lost a quarter of the scale, and twice as much as any case among those gained."""
    sign = series.metric.worse
    largest_gain = max(series.matched(among, -sign), default=0.0)
    least = max(STEEP * series.metric.scale, 2 * largest_gain)
    return [row for scope in scopes for row in series.moved(scope, sign, least)]


def _steep_fall(review: MetricReview, built_in: BuiltIn) -> Iterator[Finding]:
    """Name the critical cases that got far worse, though too few to move their type, and not enough to break."""
    fallen = [found.test.key for found in review.moves]
    if built_in.together and built_in.together.key in fallen:
        return
    series, ids = built_in.parts[0].series, review.comparison.table.ids
    metric, scopes = series.metric, [test.scope for test in built_in.parts if test.key not in fallen]
    # In a large suite the first cases nearly always settle it, which spares a pass over all of them.
    if not _steep_rows(series, scopes, Scope("", (range(min(_FIRST_CASES, len(series.old))),))):
        return
    checked = {loss.row for loss in review.losses if loss.metric == metric}
    rows = [row for row in _steep_rows(series, scopes, series.suite) if row not in checked]
    rows = [row for row in rows if not review.accepted.covers_value(series, row, metric.worse)]
    if not rows:
        return
    key = review.metrics.case_key(metric, rows[0])
    named = cases_with_values(metric, [(ids[row], series.old[row], series.new[row]) for row in rows])
    message = f"{subject(metric, 'mean', key.variant)} got far worse in {count(len(rows), 'critical case')}: {named}"
    # A judge gives a wild rating now and then.
    is_rare = excess_p(len(rows), sum(scope.size for scope in scopes), 0, series.pairs(series.suite).n) <= _RARE
    cell = table.STEEP_FALL if is_rare or not series.step else table.STEEP_FALL._replace(severity="note")
    yield Finding(cell, message, rows, key, [case_reading(key, series, row, ids[row], metric.worse) for row in rows])


def _far_below_the_removed(review: MetricReview, series: Series) -> dict[int, float]:
    """Return the added cases that are half a scale worse than any that they may replace, with the worst of those."""
    metric, found = series.metric, {}
    for came, went in replacing_critical_cases(review.comparison):
        olds = numbers_among([series.old[row] for row in went])
        if not olds:
            continue
        worst = max(olds) if metric.worse > 0 else min(olds)
        for row in came:
            if metric.worse * (series.new[row] - worst) > HALF * metric.scale:
                found[row] = worst
    return found


def _in_anothers_place(review: MetricReview, series: Series) -> Iterator[Finding]:
    metric, accepted = series.metric, review.accepted
    ids, states = review.comparison.table.ids, review.comparison.states
    named, readings, rows = [], [], []
    for row, old in _far_below_the_removed(review, series).items():
        # For a case that fails, its verdict says so already.
        if not states[row].after.only_fails and not accepted.covers_value(series, row, metric.worse):
            rows.append(row)
            named.append((ids[row], old, series.new[row]))
            readings.append(case_reading(review.metrics.case_key(metric, row), series, row, ids[row], metric.worse))
    if rows:
        message = (
            f"{metric.name} is worse by half its scale in {count(len(rows), 'added case')} that may have taken the "
            f"place of removed critical ones: {cases_with_values(metric, named)}"
        )
        key = review.metrics.case_key(metric, rows[0])
        yield Finding(table.FAILS_IN_ANOTHERS_PLACE.critical, message, rows, key, readings)


def _gap_cell(gap: MissingValues) -> Rule:
    if gap.critical:
        return table.SCORE_MISSING.critical
    if gap.under_rule:
        return table.SCORE_MISSING_UNDER_RULE
    return table.SCORE_MISSING.other if gap.notable else table.FEW_SCORES_MISSING


def _gap(review: MetricReview, gap: MissingValues) -> Finding:
    metric, comparison = gap.series.metric, review.comparison
    recorded = review.metrics.series[metric.name].new
    fate = "missing" if all(isnan(recorded[row]) for row in gap.rows) else "missing or far outside its scale"
    message = f"{metric.name} is {fate} in {count(len(gap.rows), 'case')} that had it"
    if gap.critical:
        message += f" ({sum(comparison.states[row].critical for row in gap.rows):,} critical)"
    readings = [gap_reading(review.metrics.gap_key(metric, row), comparison.table.ids[row]) for row in gap.rows]
    return Finding(_gap_cell(gap), message, gap.rows, Key(metric.name, "missing"), readings)


def _strays(review: MetricReview) -> Iterator[Finding]:
    ids = review.comparison.table.ids
    for references in review.metrics.measures:
        metric, values = references.metric, references.shown.new
        rows = references.strays(review.comparison.new, values)
        if rows:
            low, high, _ = metric.range
            named = listed((f"{ids[row]} ({values[row]:g})" for row in rows), len(rows), 3)
            message = (
                f"{metric.name} is outside its scale of {low:g} to {high:g} "
                f"in {count(len(rows), 'case')}: {named}; if the scale is wider, set range in [metrics.{metric.name}]"
            )
            is_far = any(not low - metric.scale <= values[row] <= high + metric.scale for row in rows)
            yield Finding(table.SCORE_OUTSIDE if is_far else table.SCORE_JUST_OUTSIDE, message, rows)


def other_score_findings(review: MetricReview) -> Iterator[Finding]:
    if not review.comparison.compares:
        return
    for built_in in review.plan.built_in:
        if built_in.parts and built_in.parts[0].critical and built_in.parts[0].series.metric.is_score:
            yield from _steep_fall(review, built_in)
    for references in review.metrics.measures:
        yield from _in_anothers_place(review, references.gated)
    for gap in review.gaps:
        yield _gap(review, gap)
    yield from _strays(review)
