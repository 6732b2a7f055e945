"""What a test of a group found, in one sentence."""

from evalstore.gate.falls import Check
from evalstore.gate.findings.wording import NO_DIRECTION, cases_with_values, movement, subject
from evalstore.gate.review import MetricReview
from evalstore.model.text import count


def _subject(found: Check) -> str:
    return subject(found.series.metric, found.rule.stat, found.scope.title)


def _change(found: Check) -> str:
    assert found.old is not None and found.new is not None
    metric, words = found.series.metric, _subject(found)
    if found.test.outliers:
        words += f", leaving out {count(len(found.test.outliers), 'case')} that moved far more,"
    if found.rule.built_in and metric.name == "passed":
        words += f" fell by {100 * (found.old - found.new):.1f} points"
    else:
        words += f" {movement(metric, found.old, found.new)}"
    if found.since is None:
        return words
    if found.was_parked:
        return f"{words} since version {found.since[:8]} (a parking accepted none of that)"
    return f"{words} step by step since version {found.since[:8]}"


def built_in_sentence(found: Check, review: MetricReview) -> str:
    metric = found.series.metric
    margins = review.plan.margins(found.series, landed_only=False)
    is_awaited = any(test.rule.change == "added" and test.scope.name == found.scope.name for test in margins)
    if is_awaited:
        return f"{_change(found)}; the new rule for it takes over only once it has landed"
    return f"{_change(found)}, {'more than noise explains' if metric.worse else NO_DIRECTION}"


def _each_sentence(found: Check, review: MetricReview) -> str:
    rule, series, comparison = found.rule, found.series, review.comparison
    what = subject(series.metric, rule.stat, "")
    cases = count(found.cases, "case")
    if found.scope.title:
        cases += f" of {found.scope.title}"
    if not found.rows:
        return f"{what} is within {rule.setting} in each of {cases}"
    ids = comparison.table.ids
    values = [(ids[row], None if rule.is_limit else series.old[row], series.new[row]) for row in found.rows]
    message = f"{what} is past {rule.setting} in {len(values):,} of {cases}: {cases_with_values(series.metric, values)}"
    fewest = rule.trials_to_forgive(1) or 0
    if any(comparison.states[row].after.fraction[1] < fewest for row in found.rows):
        option = f"run --repeat {fewest}" if comparison.suite.command else "record --add"
        return f"{message}; with under {fewest} trials one failure is enough, so add trials ({option})"
    if found.outcome == "unsure":
        return f"{message}; unsure, since repeats differ as much"
    return message


def _limit_sentence(found: Check, new: float) -> str:
    rule, metric = found.rule, found.series.metric
    value = metric.show(new)
    if found.outcome == "within":
        return f"{_subject(found)} is {value}, within the limit {rule.setting}"
    if value == metric.show(rule.amount):
        value = f"{new:.6g}"
    message = f"{_subject(found)} is {value}, {'over' if rule.sign > 0 else 'under'} the limit {rule.setting}"
    if found.old not in (None, new):
        message += f" (it was {metric.show(found.old)})"
    return message


def _reach(found: Check) -> str:
    """Such as "0.03 down": how bad the change could be. Empty if it cannot be for the worse, or nobody knows."""
    if found.worst is None or found.worst <= 0:
        return ""
    size = found.series.metric.show_size(found.worst)
    if found.rule.relative and found.old:
        size = f"{found.worst / abs(found.old):,.1%}"
    return f"{size} {'up' if found.rule.sign > 0 else 'down'}"


def _what_would_tell(found: Check) -> str:
    if not found.cases_needed:
        return f"{count(found.cases, 'case')} cannot tell"
    if found.worst is None:
        return f"telling takes at least {found.cases_needed:,} cases (there are {found.cases:,})"
    return f"about {found.cases_needed:,} cases would tell (there are {found.cases:,})"


def _margin_sentence(found: Check) -> str:
    change, setting, reach = _change(found), found.rule.setting, _reach(found)
    if found.outcome == "worse":
        return f"{change}, which is worse than {setting} allows"
    if found.outcome == "within":
        message = f"{change}, which is within {setting}"
        return f"{message} (at most {reach}, at 95%)" if reach else message
    message = f"{change}; unsure whether that is within {setting}"
    if reach:
        message += f": it could be {reach}"
    return f"{message}, and {_what_would_tell(found)}"


def rule_sentence(found: Check, review: MetricReview) -> str:
    """Word the outcome of a configured rule."""
    rule = found.rule
    if found.new is None:
        lacking = "no values" if rule.is_limit else "no case with a value on both sides"
        return f"{_subject(found)} has {lacking}, so {rule.setting} waits"
    if rule.stat == "each":
        return _each_sentence(found, review)
    return _limit_sentence(found, found.new) if rule.is_limit else _margin_sentence(found)
