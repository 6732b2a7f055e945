"""Read the `[metrics]` and `[[rules]]` of a config."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import inf
from typing import Any

from evalstore.config import values
from evalstore.config.values import Parser, expect, one_of, parse_keys
from evalstore.errors import EvalstoreError
from evalstore.model.metrics import ANY_VALUE, RATES, Bound, MetricRule, MetricSettings, standard_direction

_BOUNDS: tuple[Bound, ...] = ("max_drop", "max_rise", "min", "max")


def _name(value: Any) -> str:
    expect(isinstance(value, str) and value.strip(), 'the name of one metric, such as "faithfulness"')
    return str(value).strip()


def _amount(value: Any) -> tuple[float, bool]:
    """Return the number, and whether it was written as a percentage."""
    if isinstance(value, str):
        percentage = re.fullmatch(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*%\s*", value)
        if percentage is None:
            raise ValueError('a number without quotes or a unit, or a percentage such as "20%"')
        return float(percentage[1]) / 100, True
    return values.number(value), False


def _margin(value: Any) -> tuple[float, bool]:
    amount, is_percentage = _amount(value)
    expect(amount >= 0, "the size of the change, with no minus sign")
    return amount, is_percentage


_METRIC_KEYS: dict[str, Parser] = {
    "better": one_of("higher", "lower", "neither"),
    "range": values.score_range,
    "pass_at": values.number,
}
_RULE_KEYS: dict[str, Parser] = {
    "metric": _name,
    "types": values.strings,
    "stat": one_of("mean", "p50", "p95", "each"),
    "max_drop": _margin,
    "max_rise": _margin,
    "min": _amount,
    "max": _amount,
    "unsure": one_of("warn", "block"),
    "level": one_of("block", "warn"),
}


def _parse_table(
    table: Mapping[str, Any], parsers: Mapping[str, Parser], where: str, suite_keys: Collection[str]
) -> dict[str, Any]:
    for key in table:
        if key in suite_keys and key not in parsers:
            raise EvalstoreError(
                f"{where}: {key} does not belong here.",
                f"TOML files a key under the heading above it. The keys here are {', '.join(parsers)}; "
                f"if {key} is for the suite, move it above the heading.",
            )
    return parse_keys(table, parsers, where)


def _passing(name: str, keys: Mapping[str, Any], where: str) -> tuple[float, float]:
    """Return the lowest and the highest value of a metric that pass."""
    if "pass_at" not in keys:
        return ANY_VALUE
    pass_at = keys["pass_at"]
    low, high = keys.get("range", ANY_VALUE)
    if not low <= pass_at <= high:
        raise EvalstoreError(f"{where}: pass_at is {pass_at:g}.", f"It must be in the range, {low:g} to {high:g}.")
    better = keys.get("better") or standard_direction(name)
    if better not in ("higher", "lower"):
        raise EvalstoreError(
            f"{where}: pass_at does not say which side of {pass_at:g} passes.",
            'Add better = "higher" or better = "lower".',
        )
    return (pass_at, inf) if better == "higher" else (-inf, pass_at)


def _parse_metric(name: str, table: Any, where: str, suite_keys: Collection[str]) -> MetricSettings:
    place = f"{where} [metrics.{name}]"
    if not isinstance(table, dict):
        remedy = f'Give each metric a table of its own: [metrics.{name}], then such keys as better = "higher".'
        if name in suite_keys or name in _METRIC_KEYS:
            remedy = f"Move {name} above [metrics], or under the [metrics.NAME] that it is for."
        raise EvalstoreError(f"{where} [metrics]: {name} is {table!r}.", remedy)
    if name in RATES:
        raise EvalstoreError(f"{place}: {name} is built in.", f'To gate it, add [[rules]] with metric = "{name}".')
    for key, value in table.items():
        if isinstance(value, dict):
            raise EvalstoreError(f"{place}: {key} is a table.", f'Quote a name with a dot: [metrics."{name}.{key}"].')
    keys = _parse_table(table, _METRIC_KEYS, place, suite_keys)
    passing = _passing(name, keys, place)
    return MetricSettings(name=name, better=keys.get("better"), range=keys.get("range"), passing=passing)


def parse_metrics(tables: Mapping[str, Any], where: str, suite_keys: Collection[str]) -> tuple[MetricSettings, ...]:
    return tuple(_parse_metric(name, table, where, suite_keys) for name, table in tables.items())


def _check_rule(rule: MetricRule, where: str) -> None:
    if rule.is_limit and rule.relative:
        raise EvalstoreError(
            f"{where}: {rule.bound} is a percentage, and {rule.metric} is not a rate.",
            f"Write a number in the unit of {rule.metric}. For a share of the baseline, use max_drop or max_rise.",
        )
    if rule.metric in RATES and not rule.relative and not 0 <= rule.amount <= 1:
        raise EvalstoreError(
            f"{where}: {rule.bound} is {rule.amount:g}.", f"{rule.metric} runs from 0 to 1: write 0.05 for five points."
        )
    if rule.metric in RATES and rule.stat in ("p50", "p95"):
        raise EvalstoreError(f"{where}: {rule.metric} has no percentiles.", 'Use stat = "mean" or stat = "each".')


def _rules_of(keys: dict[str, Any], where: str) -> Iterator[MetricRule]:
    """Yield a rule for each bound in one `[[rules]]` table."""
    bounds = {}
    for bound in _BOUNDS:
        if bound in keys:
            bounds[bound] = keys.pop(bound)
    if "metric" not in keys:
        raise EvalstoreError(f"{where}: metric is missing.", 'Name one, such as metric = "faithfulness".')
    if not bounds:
        raise EvalstoreError(f"{where}: the rule asks nothing.", "Add max_drop, max_rise, min or max.")
    if "unsure" in keys and "max_drop" not in bounds and "max_rise" not in bounds:
        raise EvalstoreError(
            f"{where}: unsure goes with max_drop or max_rise.",
            'A limit is met or not. To only warn, set level = "warn".',
        )
    if "min" in bounds and "max" in bounds and bounds["min"][0] > bounds["max"][0]:
        raise EvalstoreError(f"{where}: min is above max.", "No value could pass; correct one of them.")
    for bound, (amount, percentage) in bounds.items():
        rule = MetricRule(bound=bound, amount=amount, relative=percentage, **keys)
        if rule.is_limit and rule.metric in RATES:
            rule = rule._replace(relative=False)
        _check_rule(rule, where)
        yield rule


def parse_rules(tables: Sequence[Mapping[str, Any]], where: str, suite_keys: Collection[str]) -> tuple[MetricRule, ...]:
    rules: list[MetricRule] = []
    for number, table in enumerate(tables, 1):
        place = f"{where} [[rules]] number {number}"
        rules += _rules_of(_parse_table(table, _RULE_KEYS, place, suite_keys), place)
    return tuple(dict.fromkeys(rules))
