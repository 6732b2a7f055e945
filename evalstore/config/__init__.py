"""`evalstore.toml`: the suites, what each watches, and its policy."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from evalstore.config.values import Parser, expect, number, one_of, parse_keys, score_range, strings, table
from evalstore.errors import EvalstoreError
from evalstore.model.globs import path_matcher
from evalstore.model.metrics import MetricRule, MetricSettings

CONFIG = "evalstore.toml"
STORE = ".evalstore"
DEFAULT = "default"


class Suite(NamedTuple):
    """docs/configuration.md describes each key."""

    name: str = DEFAULT
    watch: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    critical: tuple[str, ...] = ()
    unreviewed: Literal["block", "unusual", "warn"] = "block"
    command: str | tuple[str, ...] = ""
    repeat: int = 1
    critical_repeat: int = 1
    pass_at: float | None = None
    score_range: tuple[float, float] | None = None
    max_drop: float | None = None
    text: Literal["all", "local", "none"] = "all"
    mask: tuple[str, ...] = ()
    mask_personal: bool = True
    protected: tuple[str, ...] = ("main", "master", "develop", "release/*")
    release: tuple[str, ...] = ("v*",)
    map: Mapping[str, str] = {}
    types: tuple[tuple[str, str], ...] = ()
    """(id glob, type), the first match winning."""
    subsets: Mapping[str, tuple[str, ...] | float] = {}
    metrics: tuple[MetricSettings, ...] = ()
    rules: tuple[MetricRule, ...] = ()


Config = dict[str, Suite]


def is_reserved(name: str) -> bool:
    """Whether Windows could not check out a file or folder of this name."""
    return bool(re.match(r"(con|prn|aux|nul|(com|lpt)[1-9])(\.|$)", name, re.IGNORECASE))


def _paths(value: Any) -> tuple[str, ...]:
    patterns = tuple(re.sub(r"^(!?)(\.?/)+", r"\1", item.replace("\\", "/")).rstrip("/") for item in strings(value))
    patterns = tuple("**" if pattern in ("", ".") else pattern for pattern in patterns)
    expect(not any(".." in pattern.split("/") for pattern in patterns), "paths inside the repository")
    try:
        path_matcher(patterns)
    except re.error as error:
        raise ValueError(f"valid globs ({error.msg})") from None
    return patterns


def _regexes(value: Any) -> tuple[str, ...]:
    for pattern in strings(value):
        try:
            expect(not re.match(pattern, ""), f"patterns that need some text ({pattern!r} matches none)")
        except re.error as error:
            raise ValueError(f"regular expressions ({pattern!r}: {error})") from None
    return strings(value)


def _share(value: Any) -> float:
    expect(type(value) in (int, float) and 0 < value < 1, "a share between 0 and 1, such as 0.05")
    return float(value)


def _count(value: Any) -> int:
    expect(type(value) is int and 1 <= value <= 1000, "a whole number from 1 to 1000")
    return int(value)


def _flag(value: Any) -> bool:
    expect(type(value) is bool, "true or false")
    return bool(value)


def _map(value: Any, prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, item in table(value).items():
        expect(isinstance(item, str | list | dict) and item != [], 'a table of field = "column"')
        if isinstance(item, dict):
            flat |= _map(item, f"{prefix}{key}.")
        else:
            flat[prefix + key] = item if isinstance(item, str) else " && ".join(strings(item))
    return flat


def _types(value: Any) -> tuple[tuple[str, str], ...]:
    """Take both `"refund-*" = "refund"` and `refund = ["refund-*"]`."""
    rules = []
    for key, item in table(value).items():
        if isinstance(item, str) and not re.search(r"[*?]", item):
            rules.append((key, item))
        else:
            rules += [(pattern, key) for pattern in strings(item)]
    return tuple(rules)


def _subsets(value: Any) -> dict[str, tuple[str, ...] | float]:
    return {k: strings(v) if isinstance(v, str | list) else _share(v) for k, v in table(value).items()}


def _tables(value: Any) -> list[dict[str, Any]]:
    is_list = isinstance(value, list) and all(isinstance(each, dict) for each in value)
    expect(is_list, "a list of tables: start each rule with [[rules]], in double brackets")
    return list(value)


_KEYS: dict[str, Parser] = {
    "watch": _paths,
    "cases": _paths,
    "critical": strings,
    "unreviewed": one_of("block", "unusual", "warn"),
    "command": lambda value: value if isinstance(value, str) else strings(value),
    "repeat": _count,
    "critical_repeat": _count,
    "pass_at": number,
    "score_range": score_range,
    "max_drop": _share,
    "text": one_of("all", "local", "none"),
    "mask": _regexes,
    "mask_personal": _flag,
    "protected": strings,
    "release": strings,
    "map": _map,
    "types": _types,
    "subsets": _subsets,
    "metrics": table,
    "rules": _tables,
}


def _settings(given: Mapping[str, Any], where: str) -> dict[str, Any]:
    if "suite" in given:
        raise EvalstoreError(f"{where}: unknown key 'suite'.", "Did you mean 'suites'? Write each as [suites.NAME].")
    settings = parse_keys(given, _KEYS, where)
    if "metrics" in settings or "rules" in settings:
        from evalstore.config.metrics import parse_metrics, parse_rules

        for key, parser in (("metrics", parse_metrics), ("rules", parse_rules)):
            if key in settings:
                settings[key] = parser(settings[key], where, _KEYS)
    # TOML files a key that is written below [types] under that table, where it would silently do nothing.
    for name in ("map", "types", "subsets"):
        for key in given.get(name, {}).keys() & {"watch", "critical", "unreviewed", "max_drop", "mask"}:
            if (name, key) != ("subsets", "critical"):
                raise EvalstoreError(f"{where}: {key} stands inside [{name}].", f"Move it above [{name}].")
    return settings


def _suite(name: str, shared: dict[str, Any], own: dict[str, Any]) -> Suite:
    """A suite's own key replaces the top-level one, except that it keeps the metrics that it does not declare."""
    inherited = (metric._replace(shared=name != DEFAULT) for metric in shared.get("metrics", ()))
    metrics = {metric.name: metric for metric in (*inherited, *own.get("metrics", ()))}
    return Suite(name=name, **shared | own)._replace(metrics=tuple(metrics.values()))


def parse(data: bytes, where: str = CONFIG) -> Config:
    """Top-level keys are the defaults of every [suites.NAME]."""
    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise EvalstoreError(f"{where} is not valid TOML: {error}.", "Correct it and save as UTF-8.") from None
    named = document.pop("suites", {})
    if not isinstance(named, dict) or not all(isinstance(each, dict) for each in named.values()):
        raise EvalstoreError(f"{where}: suites must be tables.", "Write each one as [suites.NAME].")
    shared = _settings(document, where)
    # A top-level `watch` that no named suite inherits belongs to a suite of its own.
    if not named or ("watch" in shared and all("watch" in each for each in named.values())):
        named = {DEFAULT: {}} | named
    config = {}
    for name, own in named.items():
        place = f"{where} [suites.{name}]" if own else where
        if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII) or is_reserved(name):
            raise EvalstoreError(
                f"{where}: {name!r} cannot name a suite.",
                "Use letters, digits, - and _, and no name that Windows reserves.",
            )
        config[name] = _suite(name, shared, _settings(own, place))
        if not config[name].watch:
            raise EvalstoreError(
                f"{place}: watch is missing or empty.",
                'List the files that decide the results, such as watch = ["prompts/**", "evals/**"].',
            )
    return config
