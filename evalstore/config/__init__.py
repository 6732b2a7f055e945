"""`evalstore.toml`: the suites, what each watches, and its policy."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple
lazy import tomllib

from evalstore.config.values import Parser, expect, number, one_of, parse_keys, score_range, strings, table
from evalstore.errors import EvalstoreError, suggestion
from evalstore.model.globs import path_matcher
from evalstore.model.metrics import MetricRule, MetricSettings
from evalstore.model.run import AND
lazy from evalstore.config.metrics import parse_metrics, parse_rules

CONFIG = "evalstore.toml"
STORE = ".evalstore"
DEFAULT = "default"


class Suite(NamedTuple):
    """docs/configuration.md describes each key."""

    name: str = DEFAULT
    watch: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    graders: tuple[str, ...] = ()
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
    commit_records: bool = False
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


def _path_pattern(written: str) -> str:
    """Spell a glob from the repository's root: with `/`, and without a leading `./` or `/` or a trailing `/`."""
    pattern = re.sub(r"^(!?)(\.?/)+", r"\1", written.replace("\\", "/")).rstrip("/")
    expect(".." not in pattern.split("/"), "paths inside the repository")
    return "**" if pattern in ("", ".") else pattern


def _paths(value: Any) -> tuple[str, ...]:
    patterns = tuple(map(_path_pattern, strings(value)))
    try:
        path_matcher(patterns)
    except re.error as error:
        raise ValueError(f"valid globs ({error.msg})") from None
    return patterns


def _command(value: Any) -> str | tuple[str, ...]:
    return value if isinstance(value, str) else strings(value)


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
    """Flatten nested tables to dotted keys, and join a list of columns as `--map` does."""
    flat: dict[str, str] = {}
    for key, item in table(value).items():
        expect(isinstance(item, str | list | dict) and item != [], 'a table of field = "column"')
        if isinstance(item, dict):
            flat |= _map(item, f"{prefix}{key}.")
        elif isinstance(item, list):
            flat[prefix + key] = AND.join(strings(item))
        else:
            flat[prefix + key] = item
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
    """A subset is a list of patterns, or a share of the cases."""
    subsets: dict[str, tuple[str, ...] | float] = {}
    for name, item in table(value).items():
        subsets[name] = strings(item) if isinstance(item, str | list) else _share(item)
    return subsets


def _tables(value: Any) -> list[dict[str, Any]]:
    is_list = isinstance(value, list) and all(isinstance(each, dict) for each in value)
    expect(is_list, "a list of tables: start each rule with [[rules]], in double brackets")
    return list(value)


_KEYS: dict[str, Parser] = {
    "watch": _paths,
    "cases": _paths,
    "graders": _paths,
    "critical": strings,
    "unreviewed": one_of("block", "unusual", "warn"),
    "command": _command,
    "repeat": _count,
    "critical_repeat": _count,
    "pass_at": number,
    "score_range": score_range,
    "max_drop": _share,
    "text": one_of("all", "local", "none"),
    "mask": _regexes,
    "mask_personal": _flag,
    "commit_records": _flag,
    "protected": strings,
    "release": strings,
    "map": _map,
    "types": _types,
    "subsets": _subsets,
    "metrics": table,
    "rules": _tables,
}


def _refuse_misplaced_keys(given: Mapping[str, Any], where: str) -> None:
    """TOML files a key that is written below [types] under that table, where it would silently do nothing."""
    for name in ("map", "types", "subsets"):
        for key in ("watch", "graders", "critical", "unreviewed", "max_drop", "mask"):
            may_name_a_subset = name == "subsets" and key == "critical"
            if key in given.get(name, {}) and not may_name_a_subset:
                raise EvalstoreError(f"{where}: {key} stands inside [{name}].", f"Move it above [{name}].")


def _settings(given: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Check the keys of the top level, or of one suite."""
    if "suite" in given:
        raise EvalstoreError(f"{where}: unknown key 'suite'.", "Did you mean 'suites'? Write each as [suites.NAME].")
    settings = parse_keys(given, _KEYS, where)
    if "metrics" in settings or "rules" in settings:
        if "metrics" in settings:
            settings["metrics"] = parse_metrics(settings["metrics"], where, _KEYS)
        if "rules" in settings:
            settings["rules"] = parse_rules(settings["rules"], where, _KEYS)
    _refuse_misplaced_keys(given, where)
    return settings


def _suite(name: str, shared: dict[str, Any], own: dict[str, Any]) -> Suite:
    """A suite's own key replaces the top-level one, except that it keeps the metrics that it does not declare."""
    metrics = {}
    for metric in shared.get("metrics", ()):
        metrics[metric.name] = metric._replace(shared=name != DEFAULT)
    for metric in own.get("metrics", ()):
        metrics[metric.name] = metric
    settings: dict[str, Any] = shared | own | {"metrics": tuple(metrics.values())}
    return Suite(name=name, **settings)


def check_suite_name(name: str, where: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII) or is_reserved(name):
        raise EvalstoreError(
            f"{where}: {name!r} cannot name a suite.",
            "Use letters, digits, - and _, and no name that Windows reserves.",
        )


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
    inherits_watch = any("watch" not in each for each in named.values())
    if not named or ("watch" in shared and not inherits_watch):
        named = {DEFAULT: {}} | named
    config = {}
    for name, own in named.items():
        place = f"{where} [suites.{name}]" if own else where
        check_suite_name(name, where)
        config[name] = _suite(name, shared, _settings(own, place))
        if not config[name].watch:
            raise EvalstoreError(
                f"{place}: watch is missing or empty.",
                'List the files that decide the results, such as watch = ["prompts/**", "evals/**"].',
            )
    return config


def chosen(suites: Config, name: str | None) -> list[str]:
    """Return the names of all suites, or just the one that the user asked for."""
    if name is not None and name not in suites:
        remedy = f"{suggestion(name, suites)}The suites are: {', '.join(suites)}."
        raise EvalstoreError(f"There is no suite {name!r}.", remedy)
    return [name] if name else list(suites)
