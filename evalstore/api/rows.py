"""The arguments of a call as a row of the plain format, which the plain reader reads once the run is over."""

import dataclasses
import json
import os
from collections import Counter, deque
from collections.abc import Iterator, Mapping, ValuesView
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec

from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError
from evalstore.model.trial import COST_FIELDS, ERROR, FAIL, JSON_FIELDS, PASS, PROSE_FIELDS, SKIP, Outcome, Trial
from evalstore.readers import ReadOptions, case_id, fields, read_rows, values
from evalstore.readers.columns import verdict_of
from evalstore.readers.reading import UnclearError
from evalstore.readers.tables import as_json

Row = dict[str, Any]

LABELS = ("id", "type", "variant")
_NUMBERS = ("score", *COST_FIELDS)
_VERDICTS: dict[Outcome | None, Row] = {
    PASS: {"passed": True},
    FAIL: {"passed": False},
    ERROR: {"error": True},
    SKIP: {"skipped": True},
}


def _trial_of(row: Row, name: str, options: ReadOptions) -> Trial:
    try:
        [trial] = read_rows([row], name, options).trials
    except UnclearError as error:
        raise EvalstoreError(error.cause, f"Correct the call. To grade by score, set pass_at in {CONFIG}.") from None
    return trial


def _unpacked(value: Any) -> object:
    """Return an object's fields or entries. This is not for inputs: their fingerprints depend on how they print."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, SimpleNamespace):
        return vars(value)
    return list(value) if isinstance(value, Iterator | ValuesView | deque) else value


def _entries(field: str, value: object) -> object:
    """A lone entry is put in a list, where the reader does not look for scores. Only checks go by name."""
    entries = values.structure(as_json(value, _unpacked))
    if not isinstance(entries, list | dict | str):
        raise ValueError("is not a list")
    is_lone = isinstance(entries, str) or (isinstance(entries, dict) and field != "checks")
    return [entries] if entries and is_lone else entries


def _scores(value: object) -> Row | None:
    """Leave out the blanks. Any other entry may hold a verdict or a reason, and is left for the reader."""
    entries = values.entries(values.structure(value))
    numbers = values.named_numbers(entries)
    kept = {name: entry for name, entry in entries.items() if name in numbers or isinstance(entry, str | dict)}
    return kept or None


def _number(field: str, value: object, name: str) -> float | None:
    """Only the reader knows where an object has the number, but it is slow to start."""
    if not isinstance(value, dict | list):
        return values.number(value, whole=field == "tokens")
    total = values.finite(fields.pick(field, values.obj(value)))
    if total is not None:
        return total
    number: float | None = getattr(_trial_of({"id": "-", "passed": True, field: value}, name, ReadOptions()), field)
    return number


def _cell(field: str, value: object, name: str) -> object:
    if field in JSON_FIELDS:
        return _entries(field, value)
    value = as_json(value)
    if field in PROSE_FIELDS:
        return values.text(value)
    if field in LABELS or field == "model":
        return values.label(value)
    if field == "passed":
        return verdict_of(value)
    if field == "scores":
        return _scores(value)
    if field in _NUMBERS:
        return _number(field, value, name)
    if field == "tags":
        return value
    return values.message(value) or values.flag(value) or None


def row_of(arguments: Mapping[str, object], name: str) -> Row:
    """Copy arguments as JSON values, leaving out those that say nothing. `name` stands for the call in messages."""
    row: Row = {}
    for field, value in arguments.items():
        if value is None:
            continue
        try:
            cell = _cell(field, value, name)
        except ValueError as error:
            raise EvalstoreError(f"{name}: {value!r:.60} under {field!r} {error}.", "Correct the call.") from None
        except RecursionError:
            raise EvalstoreError(f"{name}: {field!r} is nested too deeply.", "Check that it has no cycle.") from None
        if cell is not None and cell != "":
            row[field] = cell
    return row


class Trials:
    """Makes the rows of whole trials, and refuses those that the reader would."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._accepted: set[tuple[object, ...]] = set()

    def row(self, arguments: Mapping[str, object], name: str) -> Row:
        row = row_of(arguments, name)
        row = _VERDICTS.get(row.pop("passed", None), {}) | row
        for judged in (arguments.get("passed"), arguments.get("score")):
            if isinstance(judged, Mapping):  # A judge's whole answer.
                answer = values.obj(as_json(judged))
                more = {"reason": fields.pick("reason", answer), "score": values.finite(fields.pick("score", answer))}
                row = row_of(more, name) | row
        if "id" not in row and "input" in row:
            row["id"] = case_id(row["input"])
        # Starting the reader takes far longer than all the rest, so it sees only the first row of each shape.
        shape = _shape(row)
        if shape not in self._accepted:
            _trial_of(row, name, self._options)
            self._accepted.add(shape)
        return row


def _shape(row: Row) -> tuple[object, ...]:
    """Return what decides whether a row of valid cells is a trial: its fields, and what may stand for `passed`."""
    if "passed" in row:
        return tuple(row)
    checks = row.get("checks")
    return *row, tuple(values.obj(row.get("scores"))), tuple(values.obj(checks)), values.or_none(verdict_of, checks)


def case_list() -> Counter[str] | None:
    """Return how often EVALSTORE_CASES asks for each id, or None if it is not set."""
    path = os.environ.get("EVALSTORE_CASES")
    if not path:
        return None
    remedy = 'It must name a file that holds a JSON list of ids, such as ["refund-1", "refund-2"].'
    try:
        ids = msgspec.convert(json.loads(Path(path).read_bytes()), list[str | int])
    except msgspec.ValidationError:
        raise EvalstoreError(f"EVALSTORE_CASES names {path}, which is not a list of ids.", remedy) from None
    except (OSError, ValueError) as error:
        raise EvalstoreError(f"EVALSTORE_CASES names {path}, which could not be read: {error}.", remedy) from None
    return Counter(map(str, ids))
