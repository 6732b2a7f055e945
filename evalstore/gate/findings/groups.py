"""Findings about groups of cases, from the built-in rules and the config's.

A type's pass rate gets the one-sided Cochran-Mantel-Haenszel test, at 4% shared among the critical types. It is exact
below a variance of 25, and corrected for skew above.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import isnan

from evalstore.gate import table
from evalstore.gate.accepted import case_reading, gap_reading, group_reading, noise_of
from evalstore.gate.falls import Check, is_past, past_limit
from evalstore.gate.finding import Finding, Key, Rule
from evalstore.gate.findings.sentences import built_in_sentence, rule_sentence
from evalstore.gate.review import MetricReview
from evalstore.gate.situation import Situation
from evalstore.model.approval import Reading
from evalstore.model.metrics import MetricRule
from evalstore.model.text import count, listed

_CELLS = {"max_drop": table.MAX_DROP, "max_rise": table.MAX_RISE, "min": table.LIMIT, "max": table.LIMIT}


def key_of(found: Check) -> Key | None:
    """A rule that is lifted by approving cases has no key."""
    return None if found.rule.by_case else found.test.key


def _readings(found: Check, review: MetricReview) -> list[Reading]:
    key, sign, ids = key_of(found), found.rule.sign, review.comparison.table.ids
    if key is None or found.new is None:
        return []
    if found.rule.stat == "each":
        return [case_reading(key, found.series, row, ids[row], sign) for row in found.rows]
    return [group_reading(key, found.series, found.scope, found.new, sign)]


def _built_in_cell(found: Check) -> Rule:
    metric, critical = found.series.metric, found.test.critical
    if metric.name == "errors":
        return table.ERROR_RISE
    if metric.spending:
        return table.COST_RISE
    if not metric.worse:
        return table.MOVED.cell(critical=critical)
    if metric.name == "passed":
        row = table.RATE_FELL_FAR if found.is_large else table.RATE_FELL
    else:
        row = table.SCORE_FELL_FAR if found.is_large else table.SCORE_FELL
    return row.cell(critical=critical)


def _built_in(found: Check, review: MetricReview) -> Finding:
    metric = found.series.metric
    has_cases = not metric.spending and (metric.worse or found.test.critical)
    rows = found.series.moved(found.scope, found.rule.sign) if has_cases else []
    message = built_in_sentence(found, review)
    return Finding(_built_in_cell(found), message, rows, key_of(found), _readings(found, review))


def _is_no_worse_than_baseline(found: Check) -> bool:
    """Whether the baseline breaks a limit too, and as badly, but for noise."""
    rule, series, scope = found.rule, found.series, found.scope
    if rule.stat == "each":
        worsened = set(series.moved(scope, rule.sign, series.metric.smallest_move(0)))
        return set(found.rows) <= set(past_limit(rule, scope, series.old)) - worsened
    if found.old is None or found.new is None or not is_past(rule.sign * found.old, rule.sign * rule.amount):
        return False
    # A collapse of a few cases widens the noise, and must not hide in it.
    room = min(noise_of(series, scope, rule.stat), series.metric.smallest_move(found.old))
    return not is_past(rule.sign * found.new, rule.sign * found.old + room)


def _has_landed(found: Check, situation: Situation) -> bool:
    """Whether a broken limit is not this push's doing. A release must meet it, and so must a parking's end."""
    if not found.rule.is_limit or situation.mode == "release" or found.rule.change not in ("", "removed"):
        return False
    if situation.comparison and any(str(found.test.key) in each.findings for each in situation.comparison.expired):
        return False
    return situation.same_results or (situation.has_landed and _is_no_worse_than_baseline(found))


def _configured_cell(found: Check, situation: Situation) -> Rule:
    rule, cell = found.rule, _CELLS[found.rule.bound]._replace(by_case=found.rule.by_case)
    doubt_only_warns = found.outcome == "unsure" and rule.unsure == "warn"
    if rule.level == "warn" or doubt_only_warns or _has_landed(found, situation):
        return cell._replace(severity="warn")
    if found.test.critical and found.outcome == "worse":
        return cell._replace(severity="block")
    return cell


def _named_rows(found: Check) -> Sequence[int]:
    rule, series = found.rule, found.series
    if rule.stat == "each" or rule.is_limit or series.metric.spending:
        return found.rows
    rows = series.moved(found.scope, rule.sign)
    if rule.by_case and not rows:
        # With no loss to name, it is the paired cases as a whole that are too few.
        return [row for row in found.scope.rows() if not isnan(series.old[row] + series.new[row])]
    return rows if found.outcome == "worse" or rule.unsure == "block" else ()


def _by_rule(checks: Iterable[Check]) -> dict[MetricRule, list[Check]]:
    grouped = defaultdict(list)
    for found in checks:
        grouped[found.rule].append(found)
    return grouped


def _titles(checks: Sequence[Check]) -> str:
    return listed((found.scope.title for found in checks), len(checks), 6)


def _worst_by_key(situation: Situation, review: MetricReview) -> list[tuple[Check, Rule]]:
    """A loosened rule and the one that it replaces are about the same thing, which is said once."""

    def gravity(pair: tuple[Check, Rule]) -> tuple[int, bool]:
        found, cell = pair
        return ("block", "block-if-strict", "warn").index(cell.severity), found.outcome != "worse"

    failing = [found for found in review.checks if found.outcome in ("worse", "unsure")]
    worst: dict[tuple[Key | None, str], tuple[Check, Rule]] = {}
    with_cells = [(found, _configured_cell(found, situation)) for found in failing]
    for found, cell in sorted(with_cells, key=gravity):
        worst.setdefault((key_of(found), cell.id), (found, cell))
    return list(worst.values())


def _failing(situation: Situation, review: MetricReview) -> Iterator[Finding]:
    failing = _worst_by_key(situation, review)
    doubts = _by_rule(found for found, cell in failing if (found.outcome, cell.severity) == ("unsure", "warn"))
    for found, cell in failing:
        message = rule_sentence(found, review)
        alike = doubts[found.rule]
        if len(alike) > 3 and found in alike:
            if found is not alike[0]:
                continue
            message += f"; also unsure in {_titles(alike[1:])}"
        yield Finding(cell, message, _named_rows(found), key_of(found), _readings(found, review))


def _is_limit_on_each_critical_case(found: Check) -> bool:
    if not found.rule.is_limit or found.series.metric.is_rate:
        return False
    return found.rule.stat == "each" and found.test.critical


def _never_measured(found: Check, review: MetricReview) -> Iterator[int]:
    """Yield the critical cases that answer, and have no value on either side."""
    for row in found.scope.rows():
        if isnan(found.series.new[row]) and isnan(found.series.old[row]):
            state = review.comparison.states[row]
            if state.critical and state.after.answered:
                yield row


def _without_values(situation: Situation, review: MetricReview) -> Iterator[Finding]:
    """A critical case that has never had a value is not shown to meet a limit on each case."""
    states, ids = review.comparison.states, review.comparison.table.ids
    for found in filter(_is_limit_on_each_critical_case, review.checks):
        rows = list(_never_measured(found, review))
        if not rows:
            continue
        has_new_case = any(states[row].new for row in rows)
        is_news = has_new_case or situation.mode == "release" or not situation.has_landed
        cell = table.LIMIT._replace(severity="warn")
        if is_news and found.rule.level == "block":
            cell = table.LIMIT
        key = found.test.key._replace(stat="missing")
        message = f"{count(len(rows), 'critical case has', 'critical cases have')} no {found.series.metric.name}"
        message += f" to meet {found.rule.setting} with: {listed((ids[row] for row in rows), len(rows), 3)}"
        yield Finding(cell, message, rows, key, [gap_reading(key, ids[row]) for row in rows])


def _notes(review: MetricReview, outcome: str, cell: Rule) -> Iterator[Finding]:
    having = (found for found in review.checks if found.outcome == outcome and found.rule.change != "removed")
    for checks in _by_rule(having).values():
        closest = max(checks, key=lambda found: found.worst or 0)
        message = rule_sentence(closest, review)
        if len(checks) > 1:
            message += f"; likewise in {_titles([found for found in checks if found is not closest])}"
        yield Finding(cell, message)


def group_findings(situation: Situation, review: MetricReview) -> Iterator[Finding]:
    # Results that hold nothing but errors are a finding already, and say nothing about the rules.
    if review.comparison.new.has_answers:
        for problem in review.plan.unmatched:
            yield Finding(table.RULE_UNMATCHED, problem)
    for found in review.moves:
        yield _built_in(found, review)
    yield from _failing(situation, review)
    yield from _without_values(situation, review)
    yield from _notes(review, "within", table.WITHIN)
    yield from _notes(review, "unmeasured", table.RULE_UNMEASURED)
