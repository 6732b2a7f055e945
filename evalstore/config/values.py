"""Checks on the values in a config. Each returns the value as it is kept, or raises ValueError with what it wants."""

from collections.abc import Callable, Mapping
from typing import Any

from evalstore.errors import EvalstoreError, suggestion

Parser = Callable[[Any], Any]


def expect(holds: object, wanted: str) -> None:
    if not holds:
        raise ValueError(wanted)


def strings(value: Any) -> tuple[str, ...]:
    """Take a list of strings, none of them empty, or one string by itself."""
    items = [value] if isinstance(value, str) else value
    expect(isinstance(items, list), "a list of strings")
    for item in items:
        expect(isinstance(item, str) and item, "a list of strings")
    return tuple(items)


def number(value: Any) -> float:
    expect(type(value) in (int, float) and abs(value) < 1e300, "a number")
    return float(value)


def score_range(value: Any) -> tuple[float, float]:
    wanted = "the lowest and the highest score, such as [1, 5]"
    expect(isinstance(value, list) and len(value) == 2, wanted)
    lowest, highest = number(value[0]), number(value[1])
    expect(lowest < highest, wanted)
    return lowest, highest


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        expect(value in choices, " or ".join(f'"{choice}"' for choice in choices))
        return str(value)

    return parse


def table(value: Any) -> dict[str, Any]:
    expect(isinstance(value, dict), "a table")
    return dict(value)


def parse_keys(given: Mapping[str, Any], parsers: Mapping[str, Parser], where: str) -> dict[str, Any]:
    """Check every key of a table. `where` names the table in errors."""
    parsed = {}
    for key, value in given.items():
        if key not in parsers:
            hint = suggestion(key, parsers)
            raise EvalstoreError(f"{where}: unknown key {key!r}.", f"{hint}The keys are {', '.join(parsers)}.")
        try:
            parsed[key] = parsers[key](value)
        except ValueError as wanted:
            raise EvalstoreError(f"{where}: {key} is {value!r}.", f"It must be {wanted}.") from None
    return parsed
