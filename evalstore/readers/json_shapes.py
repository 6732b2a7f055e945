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
_LIST_SUFFIX = r"(_(ids|cases|tests|tasks|instances|questions|list))*"


class RowSet(NamedTuple):
    rows: list[Any]
    own: list[Any]
    """The rows without the ids that their keys gave them."""
    keyed: bool = False
    unrun: int = 0


def identity(row: dict[str, Any]) -> str:
    return values.text(fields.pick("input", row)) or values.label(fields.pick("id", row))


def as_rows(node: object) -> RowSet | None:
    if isinstance(node, dict):
        split = _with_header(node.get("columns"), node.get("data"))
        return split or _by_outcome(node) or _by_column(node) or _by_id(node)
    if not isinstance(node, list) or not node:
        return None
    if isinstance(node[0], list):
        is_header = fields.keys_of(tuple(map(values.text, node[0])))
        return _with_header(node[0], node[1:]) if is_header else None
    return RowSet(node, node) if any(isinstance(row, dict) for row in node) else None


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
    if len(node) < 2 or not isinstance(first, list | dict) or values.objects(first):
        return None
    if isinstance(first, list):
        columns = {name: cells for name, cells in node.items() if isinstance(cells, list) and len(cells) == len(first)}
    else:
        same = {name: cells for name, cells in node.items() if values.obj(cells).keys() == first.keys()}
        columns = {name: [cells[index] for index in first] for name, cells in same.items() if first}
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return RowSet(rows, rows) if len(columns) > 1 and rows else None


def _by_outcome(node: dict[str, Any]) -> RowSet | None:
    lists = {fields.snake(key): items for key, items in node.items() if isinstance(items, list)}
    found = {
        outcome: [items for name, items in lists.items() if re.fullmatch(f"({names}){_LIST_SUFFIX}", name)]
        for outcome, names in _LISTED.items()
    }
    # A leaderboard lists what was resolved and what had no patch, but not what failed.
    if not found["pass"] or len(found["fail"]) <= ("no_generation" in lists):
        return None
    ids: dict[str, dict[str, Any]] = {}
    described = []
    for outcome, listed in found.items():
        for item in (item for items in listed for item in items):
            if isinstance(item, dict):
                described.append({"outcome": outcome} | item)
            else:
                ids[values.label(item)] = {"id": item, "outcome": outcome}
    rows = [*ids.values(), *described]
    return RowSet(rows, rows, unrun=len(lists.get("incomplete_ids", ()))) if rows else None


def _by_id(node: dict[str, Any]) -> RowSet | None:
    """A row, a bare verdict or a list of verdicts under each id, perhaps beside a summary."""
    if all(map(values.says_yes_or_no, node.values())):
        if len(node) < 2 or any(fields.squash(key) in fields.KNOWN for key in node):
            return None
        own = {key: {"passed": value} for key, value in node.items()}
    elif all(isinstance(value, list) and value and all(map(values.says_yes_or_no, value)) for value in node.values()):
        own = {key: {"runs": value} for key, value in node.items()}
    else:
        own = {key: row for key, row in node.items() if isinstance(row, dict) and not _is_summary(key, row)}
        first = next(iter(own.values()), {})
        is_mixed = len(node) > 2 * len(own) + 1 or any(values.objects(value) for value in node.values())
        if not own or is_mixed or 2 * sum(first.keys().isdisjoint(row) for row in own.values()) >= len(own):
            return None
    rows = [{"id": key} | row for key, row in own.items()]
    return RowSet(rows, list(own.values()), keyed=True)


def _is_summary(key: str, row: dict[str, Any]) -> bool:
    """A case may well be called "summary", but then it has a result of its own."""
    if not words.SUMMARY.search(fields.snake(key)):
        return False
    return words.is_summary(row) or not fields.keys_of(tuple(row)).keys() & {"passed", "status", "score", "input"}
