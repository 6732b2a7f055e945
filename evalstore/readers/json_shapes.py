"""The ways in which one JSON value can hold rows."""

import re
from typing import Any, NamedTuple

from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words

_LISTED = {
    "fail": "submitted|generated|completed|unresolved|unsolved|failed|failures|failing|fail|incorrect|wrong"
    "|empty_patch|no_generation",
    "pass": "resolved|solved|passed|passes|passing|pass|correct|successes|succeeded|successful",
    "error": "errors?|errored|no_logs",
    "skip": "skipped",
}
"""A case may be in several lists. The last outcome here holds, so a submitted case fails unless it is resolved."""
_JUDGES = ("judge", "judgemodel", "grader", "gradermodel")
_LIST_SUFFIX = r"(_(ids|cases|tests|tasks|instances|questions|list))*"


class RowSet(NamedTuple):
    rows: list[Any]
    own: list[Any]
    """The rows without the ids that their keys gave them."""
    keyed: bool = False
    """Whether the rows were the values of an object, each under its id."""
    unrun: int = 0
    """How many cases the value lists as not run."""

    def identities(self) -> set[str]:
        return {identity(row) for row in values.objects(self.rows)}


def identity(row: dict[str, Any]) -> str:
    """Return what tells a case from others: its input, or else its id."""
    return values.text(fields.pick("input", row)) or values.label(fields.pick("id", row))


def as_rows(node: object) -> RowSet | None:
    """Return the rows that a JSON value holds, or None if it has no shape that holds rows."""
    if isinstance(node, dict):
        for read_shape in (_split, _by_outcome, _by_column, _by_id):
            found = read_shape(node)
            if found:
                return found
        return None
    if not isinstance(node, list) or not node:
        return None
    if isinstance(node[0], list):
        is_header = fields.keys_of(tuple(map(values.text, node[0])))
        return _with_header(node[0], node[1:]) if is_header else None
    if any(isinstance(row, dict) for row in node):
        return RowSet(node, node)
    return None


def _split(node: dict[str, Any]) -> RowSet | None:
    """The names under `columns` and a list of cells for each row under `data`, as pandas can write."""
    return _with_header(node.get("columns"), node.get("data"))


def _with_header(names: object, data: object) -> RowSet | None:
    if not isinstance(names, list) or not isinstance(data, list):
        return None
    if not all(isinstance(cells, list) and len(cells) == len(names) for cells in data):
        return None
    header = list(map(values.text, names))
    rows = [dict(zip(header, cells, strict=True)) for cells in data]
    return RowSet(rows, rows)


def _by_column(node: dict[str, Any]) -> RowSet | None:
    """A list for each column, or as pandas writes by default, an object keyed by the row's index."""
    key = fields.key_of("id", node) or fields.key_of("input", node)
    first = node.get(key or "")
    if not first or not isinstance(first, list | dict) or values.objects(first):
        return None
    columns = {}
    for name, cells in node.items():
        if isinstance(first, list):
            if isinstance(cells, list) and len(cells) == len(first):
                columns[name] = cells
        elif values.obj(cells).keys() == first.keys():
            columns[name] = [cells[index] for index in first]
    if len(columns) < 2:
        return None
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return RowSet(rows, rows)


def _by_outcome(node: dict[str, Any]) -> RowSet | None:
    """A list of cases for each outcome, such as `resolved_ids` and `unresolved_ids`."""
    lists = {fields.snake(key): items for key, items in node.items() if isinstance(items, list)}
    names_by_outcome = {}
    for outcome, pattern in _LISTED.items():
        names_by_outcome[outcome] = [name for name in lists if re.fullmatch(f"({pattern}){_LIST_SUFFIX}", name)]
    # A leaderboard lists what was resolved and what had no patch, but not what failed.
    if not names_by_outcome["pass"] or names_by_outcome["fail"] in ([], ["no_generation"]):
        return None
    by_id: dict[str, dict[str, Any]] = {}
    described = []
    for outcome, names in names_by_outcome.items():
        for name in names:
            for item in lists[name]:
                if isinstance(item, dict):
                    described.append({"outcome": outcome} | item)
                else:
                    by_id[values.label(item)] = {"id": item, "outcome": outcome}
    rows = [*by_id.values(), *described]
    if not rows:
        return None
    return RowSet(rows, rows, unrun=len(lists.get("incomplete_ids", ())))


def _by_id(node: dict[str, Any]) -> RowSet | None:
    """A row, a bare verdict or a list of verdicts under each id, perhaps beside a summary."""
    if all(map(values.says_yes_or_no, node.values())):
        if len(node) < 2 or any(fields.squash(key) in fields.KNOWN for key in node):
            return None
        own = {key: {"passed": value} for key, value in node.items()}
    elif all(map(_is_list_of_verdicts, node.values())):
        own = {key: {"runs": value} for key, value in node.items()}
    else:
        own = _rows_among(node)
        if not own:
            return None
    rows = [_with_id(key, row) for key, row in own.items()]
    return RowSet(rows, list(own.values()), keyed=True)


def _with_id(key: str, row: dict[str, Any]) -> dict[str, Any]:
    """A key that holds the judge's name is a cache's, and would make new cases of the same ones under a new judge."""
    for name, value in row.items():
        is_judge = isinstance(value, str) and fields.squash(name) in _JUDGES
        if is_judge and value in key and fields.key_of("id", row):
            return row
    return {"id": key} | row


def _is_list_of_verdicts(value: object) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return all(map(values.says_yes_or_no, value))


def _rows_among(node: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the members that are objects, if they are alike and make up about half of the node or more."""
    rows = {}
    for key, value in node.items():
        if values.objects(value):  # The rows are more likely in that list.
            return {}
        if isinstance(value, dict) and not _is_summary(key, value):
            rows[key] = value
    if not rows or len(node) > 2 * len(rows) + 1:
        return {}
    first = next(iter(rows.values()))
    unlike_first = sum(first.keys().isdisjoint(row) for row in rows.values())
    return rows if 2 * unlike_first < len(rows) else {}


def _is_summary(key: str, row: dict[str, Any]) -> bool:
    """A case may well be called "summary", but then it has a result of its own."""
    if not words.SUMMARY.search(fields.snake(key)):
        return False
    return words.is_summary(row) or not fields.keys_of(tuple(row)).keys() & {"passed", "status", "score", "input"}
