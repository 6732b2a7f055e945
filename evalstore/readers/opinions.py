"""Read a table of people's verdicts: `id` and `passed`, and perhaps `reason`, `variant` and `output`."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.grades import Opinion
from evalstore.model.trial import FAIL, PASS
from evalstore.readers import fields, table_files, values

_COLUMNS = "It needs the columns `id` and `passed`, and may have `reason`, `variant` and `output`."


def _opinion(record: dict[str, Any], keys: dict[str, str], place: str) -> Opinion | None:
    """Return None for a row that nobody has filled in."""
    cells = {field: record.get(key) for field, key in keys.items()}
    if not values.text(cells["passed"]).strip():
        return None
    verdict = values.or_none(values.verdict, cells["passed"])
    if verdict not in (PASS, FAIL):
        shown = values.text(cells["passed"])[:60]
        raise EvalstoreError(f"{place}: {shown!r} is neither a pass nor a failure.", "Write true or false.")
    case = values.or_none(values.label, cells["id"])
    if not case:
        raise EvalstoreError(f"{place} has no id.", "Name the case that the verdict is about.")
    return Opinion(
        case=case,
        passed=verdict == PASS,
        reason=values.text(cells.get("reason")),
        variant=values.text(cells.get("variant")).strip() or None,
        output=values.text(cells.get("output")) or None,
        place=place,
    )


def _opinions(path: str) -> Iterator[Opinion | None]:
    with closing(table_files.open_table(path, fields.KNOWN)) as table:
        for chunk in table.chunks:
            keys = dict(fields.keys_of(tuple(chunk.names)))
            if "status" in keys:
                keys.setdefault("passed", keys["status"])
            if chunk.rows and not keys.keys() >= {"id", "passed"}:
                raise EvalstoreError(f"{table.name} has the columns {fields.listed(chunk.names)}.", _COLUMNS)
            for row, record in chunk.records():
                yield _opinion(record, keys, f"{table.name}, {table.unit} {row}")


def read_opinions(path: str) -> tuple[list[Opinion], int]:
    """Return a file's verdicts, and how many of its rows have none."""
    rows = list(_opinions(path))
    found = [opinion for opinion in rows if opinion]
    if not found:
        raise EvalstoreError(f"{path} has no verdicts.", _COLUMNS)
    return found, len(rows) - len(found)
