"""Read graded production traffic: a row for each sample, or a row of counts for each type."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import closing
from itertools import chain
from typing import Any, NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.model.history import History
from evalstore.model.trial import FAIL, PASS
from evalstore.readers import ReadOptions, fields, plain, read, table_files, values
from evalstore.readers.reading import FileReading
from evalstore.readers.tables import Chunk, Table
from evalstore.record.build import UNTYPED

_COUNTS = {
    "total": ("total", "samples", "count", "n", "requests", "cases"),
    "passed": ("passed", "passes", "pass", "correct", "successes"),
    "failed": ("failed", "failures", "fails", "fail", "incorrect"),
    "rate": ("passrate", "rate", "accuracy", "successrate"),
}
_KNOWN = fields.KNOWN.union(*_COUNTS.values())
_SHAPES = "Give a row for each sample (type, passed), or one for each type (type, passed, total)."
_ROW = "evalstore row"


class Samples(NamedTuple):
    name: str
    by_type: Mapping[str, Counter[History]]
    notes: list[str]


def _of_reading(reading: FileReading) -> Samples:
    """Rows that share an id, such as the turns of a conversation, are one sample: they are not independent."""
    outcomes: dict[tuple[str, str], list[str]] = defaultdict(list)
    for trial in reading.trials:
        outcomes[trial.type or UNTYPED, trial.id].append(trial.outcome)
    by_type: dict[str, Counter[History]] = defaultdict(Counter)
    for (name, _), marks in outcomes.items():
        by_type[name][History("".join(sorted(marks)))] += 1
    return Samples(reading.name, dict(by_type), reading.notes)


def _of_rows(table: Table, first: Chunk, options: ReadOptions) -> Samples:
    if "id" in options.map or fields.key_of("id", first.names):
        return _of_reading(plain.read(table, options))
    # Two customers who ask the same question are two samples, so the input must not stand for an id.
    chunks = (Chunk(c.rows, [*c.names, _ROW], [*c.columns, list(map(str, c.rows))]) for c in table.chunks)
    return _of_reading(plain.read(table._replace(chunks=chunks), options._replace(map={**options.map, "id": _ROW})))


def _count_columns(chunk: Chunk, mapping: Mapping[str, str]) -> dict[str, str]:
    """Return the columns of a table of counts by their role; nothing if it is a table of samples."""
    names = {fields.squash(name): name for name in chunk.names}
    roles = {role: found for role, keys in _COUNTS.items() for key in keys[::-1] if (found := names.get(key))}
    if type_column := fields.key_of("type", chunk.names):
        roles["type"] = type_column
    roles |= {role: names.get(fields.squash(name), name) for role, name in mapping.items() if role != "rows"}
    identified = fields.keys_of(tuple(chunk.names)).keys() & {"id", "input", "output"} and "total" not in mapping
    types = chunk.columns[list(chunk.names).index(roles["type"])] if roles.get("type") in chunk.names else ()
    if identified and roles.keys() >= {"total", "passed"} and len(set(map(str, types))) == len(chunk.rows):
        raise EvalstoreError(
            f"The file has a {roles['total']!r} column like a table of counts, and ids or text like one of samples.",
            f"For counts, add --map total={roles['total']}. For samples, remove that column.",
        )
    return roles if len(roles.keys() & _COUNTS.keys()) > 1 and not identified else {}


def _whole(cell: object, decimal_comma: bool) -> int:
    number = values.number(cell, decimal_comma, whole=True)
    if number is None or not 0 <= number < 1e15 or not float(number).is_integer():
        raise ValueError("is not a count")
    return int(number)


def _split(record: Mapping[str, Any], roles: Mapping[str, str], decimal_comma: bool) -> tuple[int, int]:
    """Return a row's passes and failures."""
    cells = {role: record.get(name) for role, name in roles.items() if role in _COUNTS}
    word = values.word(cells.get("passed"))
    outcome = values.or_none(values.verdict, word) if word.isalpha() else None
    counts = {}
    for role, cell in cells.items():
        try:
            if role != "rate" and not (role == "passed" and outcome and "total" in cells):
                counts[role] = _whole(cell, decimal_comma)
        except ValueError as error:
            raise ValueError(f"{values.text(cell)[:60]!r} under {roles[role]!r} {error}") from None
    total = counts.get("total")
    if total is None:
        if counts.keys() != {"passed", "failed"}:
            raise ValueError("a rate needs the total that it is a rate of")
        return counts["passed"], counts["failed"]
    if outcome:
        # The rows of a GROUP BY type, passed.
        return (total if outcome == PASS else 0), (total if outcome == FAIL else 0)
    if len(counts) == 1:
        rate = values.or_none(lambda cell: values.number(cell, decimal_comma), cells["rate"])
        if rate is None or not 0 <= rate <= 1:
            raise ValueError(f"{values.text(cells['rate'])[:60]!r} is not a rate such as 0.85 or 85%")
        counts["passed"] = round(rate * total)
    passes = counts.get("passed", total - counts.get("failed", 0))
    failures = counts.get("failed", total - passes)
    if min(passes, failures) < 0 or passes + failures > total:
        raise ValueError(f"the counts come to more than the total of {total:,}")
    return passes, failures


def _of_counts(table: Table, first: Chunk, roles: Mapping[str, str]) -> Samples:
    for role, name in roles.items():
        if role != "type" and role not in _COUNTS:
            raise EvalstoreError(f"Cannot map {role!r} in a table of counts.", f"Map type, {', '.join(_COUNTS)}.")
        if name not in first.names:
            raise fields.unmatched(table.name, role, name, first.names)
    by_type: dict[str, Counter[History]] = defaultdict(Counter)
    spellings: dict[str, set[str]] = defaultdict(set)
    for row, record in chain.from_iterable(chunk.records() for chunk in table.chunks):
        name = values.label(record.get(roles.get("type", ""))) or UNTYPED
        try:
            passes, failures = _split(record, roles, table.decimal_comma)
        except ValueError as error:
            raise EvalstoreError(f"{table.name}, {table.unit} {row}: {error}.", _SHAPES) from None
        by_type[name].update({History(PASS): passes, History(FAIL): failures})
        spellings[name].add(values.word(record.get(roles.get("passed", ""))))
    if "failed" not in roles and set().union(*spellings.values()) == {"0", "1"} in spellings.values():
        raise EvalstoreError(
            f"{table.name}: the 0 and 1 under {roles['passed']!r} could be verdicts, or numbers of passes.",
            "Write verdicts as true and false, or give each type one row.",
        )
    return Samples(table.name, {name: +counts for name, counts in by_type.items()}, [])


def read_samples(path: str, options: ReadOptions) -> Samples:
    if options.format not in (None, "plain"):
        return _of_reading(read(path, options))
    with closing(table_files.open_table(path, _KNOWN, options.map.get("rows"))) as table:
        whole, first = table.peeked()
        if first is None:
            raise EvalstoreError(f"{table.name} has no samples.", _SHAPES)
        roles = _count_columns(first, options.map)
        return _of_counts(whole, first, roles) if roles else _of_rows(whole, first, options)
