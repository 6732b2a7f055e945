"""What was mended after its approval. If that is bad again, it is another break, which nobody has seen."""

from collections.abc import Iterator, Mapping
from math import isnan

from evalstore.gate.falls import GroupTest, check, is_large_enough
from evalstore.gate.finding import Key
from evalstore.gate.measures import HALF
from evalstore.gate.paired import Metrics
from evalstore.gate.series import Series
from evalstore.model.approval import Approval, Reading


def _later(metrics: Metrics, approval: Approval, series: Series) -> Iterator[Series]:
    """Yield a series again, with each version since an approval in the candidate's place."""
    for version in metrics.comparison.past.since.get(approval.path, ()):
        yield series.between(series.before, metrics.values_in(version, series.metric))


def _regained(reading: Reading, value: float) -> float:
    """Return by how much a value is better than the accepted one."""
    return reading.value - value if reading.limit > reading.value else value - reading.value


def _is_case_mended(reading: Reading, later: Series, row: int) -> bool:
    """Whether a case has regained half the scale, or is back at its reference."""
    metric, regained = later.metric, _regained(reading, later.new[row])
    if regained > HALF * metric.scale:
        return True
    least = metric.smallest_move(abs(reading.value))
    return regained > least and regained >= _regained(reading, later.old[row]) - least


def _is_group_mended(reading: Reading, later: GroupTest, now: GroupTest) -> bool:
    """Whether the whole group was measured, was clearly better than what was accepted, and met its rule."""
    if later.series.pairs(now.scope).n < now.series.pairs(now.scope).n:
        return False
    value = later.series.level(now.scope, now.rule.stat)
    if value is None or _regained(reading, value) <= abs(reading.limit - reading.value):
        return False
    return check(later).outcome == "within" if now.rule.is_limit else not is_large_enough(later)


def _by_row(metrics: Metrics, approval: Approval, keys: Mapping[int, Key]) -> list[tuple[int, Reading]]:
    """Return the readings that an approval has of some rows, each under its key."""
    names_of = metrics.comparison.names_of
    row_of = {(str(key), name): row for row, key in keys.items() for name in names_of(row)}
    return [(row_of[each.key, each.case], each) for each in approval.seen if (each.key, each.case) in row_of]


def mended_cases(metrics: Metrics, approval: Approval) -> Iterator[Reading]:
    """Yield an approval's values of single cases' scores that have been mended."""
    if not approval.seen or not metrics.comparison.past.since.get(approval.path):
        return
    rows = metrics.comparison.rows_named({reading.case for reading in approval.seen})
    for references in metrics.measures:
        own = _by_row(metrics, approval, {row: metrics.case_key(references.metric, row) for row in rows})
        for later in _later(metrics, approval, references.gated) if own else ():
            yield from (reading for row, reading in own if _is_case_mended(reading, later, row))


def mended_findings(metrics: Metrics, approval: Approval, test: GroupTest) -> Iterator[Reading]:
    """Yield an approval's values of one rule's finding that have been mended."""
    key = str(test.key)
    if key not in approval.findings:
        return
    for series in _later(metrics, approval, test.series):
        later = test._replace(series=series)
        if test.rule.stat == "each":
            met = set(test.scope.rows()).difference(check(later).rows)
            own = _by_row(metrics, approval, dict.fromkeys(met, test.key))
            yield from (reading for row, reading in own if not isnan(series.new[row]))
        else:
            of_group = (reading for reading in approval.seen if reading.key == key)
            yield from (reading for reading in of_group if _is_group_mended(reading, later, test))
