"""The rows of a `cases` file. Unlike the readers of results, it tidies nothing: a space can change an answer."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath
from statistics import median_low
from typing import Any, NamedTuple

lazy import yaml

from evalstore.errors import EvalstoreError

Row = dict[str, Any]
_SEPARATORS = ",\t;|"
_ROWS_TO_LOOK_AT = 30


class CaseFile(NamedTuple):
    rows: list[Row]
    rest: str = ""
    """What it holds beside its rows, which may bear on all of them."""


def content(value: object) -> str:
    """Return text that is the same for two values only if they are. It is compared whole, so nothing can collide."""
    return repr(value)


def _as_row(item: object) -> Row:
    return item if isinstance(item, dict) else {"input": item}


def _holds_rows(value: object) -> bool:
    return isinstance(value, list) and dict in map(type, value)


def _is_row_without_id(value: object) -> bool:
    return isinstance(value, dict) and "id" not in value


def _from_document(document: object) -> CaseFile:
    """Take a list of rows, an object that wraps one, or an object of rows by id."""
    if isinstance(document, list):
        return CaseFile(list(map(_as_row, document)))
    if isinstance(document, dict):
        lists = [key for key, value in document.items() if _holds_rows(value)]
        if len(lists) == 1:
            rows = list(map(_as_row, document[lists[0]]))
            return CaseFile(rows, rest=content(document | {lists[0]: None}))
        if all(map(_is_row_without_id, document.values())):
            return CaseFile([{"id": key} | row for key, row in document.items()], rest="by id")
    raise ValueError("it is not one list of cases")


def _json(text: str) -> CaseFile:
    return _from_document(json.loads(text))


def _json_lines(text: str) -> CaseFile:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                rows.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not valid JSON: {error.msg}") from None
    return _from_document(rows)


def _unquoted(scalar: str) -> object:
    """What YAML makes of `no` or `010` depends on its version, so only what JSON spells alike is converted."""
    try:
        return json.loads(scalar)
    except ValueError:
        return {"unquoted": scalar}


def _yaml(text: str) -> CaseFile:
    def value(node: yaml.Node) -> object:
        if isinstance(node, yaml.MappingNode):
            return {str(value(key)): value(item) for key, item in node.value}
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.tag.endswith(":str") else _unquoted(node.value)
        return list(map(value, node.value))

    try:
        documents = list(map(value, yaml.compose_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))))
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    return _from_document(documents[0] if len(documents) == 1 else documents)


def _filled_lines(text: str, separator: str) -> Iterator[list[str]]:
    for line in csv.reader(io.StringIO(text), delimiter=separator):
        if "".join(line).strip():
            yield line


def _separator_of(text: str) -> str:
    """Return the separator that gives the first lines the most cells."""

    def usual_width(separator: str) -> int:
        widths = list(map(len, islice(_filled_lines(text, separator), _ROWS_TO_LOOK_AT)))
        return median_low(widths or [0])

    return max(_SEPARATORS, key=usual_width)


def _header_position(lines: list[list[str]]) -> int:
    """A title above the table fills one cell, and a header more."""
    for position, line in enumerate(lines[:_ROWS_TO_LOOK_AT]):
        if len(line) - line.count("") > 1:
            return position
    return 0


def _table(text: str) -> CaseFile:
    csv.field_size_limit(2**31 - 1)
    lines = list(_filled_lines(text, _separator_of(text)))
    if not lines:
        return CaseFile([], rest=content([]))
    top = _header_position(lines)
    header, *body = lines[top:]
    given_names = list(filter(None, header))
    if len(set(given_names)) < len(given_names):
        raise ValueError("two columns have one name")
    names = [name or f"column {number}" for number, name in enumerate(header, 1)]
    rows = []
    for line in body:
        if any(line[len(names) :]):
            raise ValueError("a row has more cells than the header")
        rows.append(dict(zip(names, line, strict=False)))
    return CaseFile(rows, rest=content(lines[:top]))


_PARSERS = {
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".json": _json,
    ".csv": _table,
    ".tsv": _table,
    ".yaml": _yaml,
    ".yml": _yaml,
}
EXTENSIONS = tuple(_PARSERS)


def parse(path: str, data: bytes) -> CaseFile:
    parser = _PARSERS.get(PurePosixPath(path).suffix.lower())
    try:
        if parser is None:
            raise ValueError(f"its name ends in none of {', '.join(EXTENSIONS)}")
        return parser(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read())
    except (ValueError, csv.Error, RecursionError) as error:
        raise EvalstoreError(
            f"{path} cannot be read as rows of cases ({error}).",
            "Save it as UTF-8 JSON Lines, JSON, CSV or YAML with a row for each case, or take it out of `cases`.",
        ) from None
