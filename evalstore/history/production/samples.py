"""Read graded production traffic: a row for each sample, or a row of counts for each type.

The file is CSV, TSV, JSON or JSON Lines, with `type` and one of:

- `passed`, or `score` with `--pass-at`, for each sample;
- two of `passed`, `failed` and `total`;
- `rate` and `total`;
- `passed` (true or false) and `count`.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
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
    numbered = table._replace(chunks=map(_with_row_numbers, table.chunks))
    return _of_reading(plain.read(numbered, options._replace(map={**options.map, "id": _ROW})))


def _with_row_numbers(chunk: Chunk) -> Chunk:
    numbers = [str(row) for row in chunk.rows]
    return Chunk(chunk.rows, [*chunk.names, _ROW], [*chunk.columns, numbers])


def _roles(column_names: Sequence[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """Return the columns that a table of counts would have, by their role."""
    names = {fields.squash(name): name for name in column_names}
    roles = {}
    for role, keys in _COUNTS.items():
        present = [names[key] for key in keys if key in names]
        if present:
            roles[role] = present[0]
    type_column = fields.key_of("type", column_names)
    if type_column:
        roles["type"] = type_column
    for role, name in mapping.items():
        if role != "rows":
            roles[role] = names.get(fields.squash(name), name)
    return roles


def _has_a_row_per_type(chunk: Chunk, type_column: str | None) -> bool:
    if type_column is None or type_column not in chunk.names:
        return False
    types = chunk.columns[list(chunk.names).index(type_column)]
    return len({str(name) for name in types}) == len(chunk.rows)


def _count_columns(chunk: Chunk, mapping: Mapping[str, str]) -> dict[str, str]:
    """Return the columns of a table of counts by their role; nothing if it is a table of samples."""
    roles = _roles(chunk.names, mapping)
    sample_fields = fields.keys_of(tuple(chunk.names)).keys() & {"id", "input", "output"}
    if sample_fields and "total" not in mapping:
        if roles.keys() >= {"total", "passed"} and _has_a_row_per_type(chunk, roles.get("type")):
            raise EvalstoreError(
                f"The file has a {roles['total']!r} column like a table of counts, "
                "and ids or text like one of samples.",
                f"For counts, add --map total={roles['total']}. For samples, remove that column.",
            )
        return {}
    if len(roles.keys() & _COUNTS.keys()) < 2:
        return {}
    return roles


def _count(cell: object, column: str, decimal_comma: bool) -> int:
    try:
        number = values.number(cell, decimal_comma, whole=True)
        if number is None or not 0 <= number < 1e15 or not float(number).is_integer():
            raise ValueError("is not a count")
    except ValueError as error:
        raise ValueError(f"{values.text(cell)[:60]!r} under {column!r} {error}") from None
    return int(number)


def _rate(cell: object, decimal_comma: bool) -> float:
    rate = values.or_none(partial(values.number, decimal_comma=decimal_comma), cell)
    if rate is None or not 0 <= rate <= 1:
        raise ValueError(f"{values.text(cell)[:60]!r} is not a rate such as 0.85 or 85%")
    return rate


def _verdict_word(cell: object) -> str | None:
    """Return the outcome that a cell spells out, such as "true"; None for a number."""
    word = values.word(cell)
    return values.or_none(values.verdict, word) if word.isalpha() else None


def _split(record: Mapping[str, Any], roles: Mapping[str, str], decimal_comma: bool) -> tuple[int, int]:
    """Return a row's passes and failures."""
    cells = {role: record.get(name) for role, name in roles.items() if role in _COUNTS}
    # The rows of a GROUP BY type, passed have a verdict in place of the number of passes.
    outcome = _verdict_word(cells.get("passed")) if "total" in cells else None
    counts = {}
    for role, cell in cells.items():
        is_verdict = role == "passed" and outcome
        if role != "rate" and not is_verdict:
            counts[role] = _count(cell, roles[role], decimal_comma)
    total = counts.get("total")
    if total is None:
        if counts.keys() != {"passed", "failed"}:
            raise ValueError("a rate needs the total that it is a rate of")
        return counts["passed"], counts["failed"]
    if outcome == PASS:
        return total, 0
    if outcome == FAIL:
        return 0, total
    if outcome:
        return 0, 0
    if counts.keys() == {"total"}:
        counts["passed"] = round(_rate(cells["rate"], decimal_comma) * total)
    passes = counts.get("passed", total - counts.get("failed", 0))
    failures = counts.get("failed", total - passes)
    if min(passes, failures) < 0 or passes + failures > total:
        raise ValueError(f"the counts come to more than the total of {total:,}")
    return passes, failures


def _could_be_verdicts(words_by_type: Mapping[str, set[str]]) -> bool:
    """Whether the column of passes holds only 0 and 1, and some type has a row for each."""
    both = {"0", "1"}
    return both in words_by_type.values() and all(words <= both for words in words_by_type.values())


def _of_counts(table: Table, first: Chunk, roles: Mapping[str, str]) -> Samples:
    for role, name in roles.items():
        if role != "type" and role not in _COUNTS:
            raise EvalstoreError(f"Cannot map {role!r} in a table of counts.", f"Map type, {', '.join(_COUNTS)}.")
        if name not in first.names:
            raise fields.unmatched(table.name, role, name, first.names)
    by_type: dict[str, Counter[History]] = defaultdict(Counter)
    words_by_type: dict[str, set[str]] = defaultdict(set)
    for chunk in table.chunks:
        for row, record in chunk.records():
            name = values.label(record.get(roles.get("type", ""))) or UNTYPED
            try:
                passes, failures = _split(record, roles, table.decimal_comma)
            except ValueError as error:
                raise EvalstoreError(f"{table.name}, {table.unit} {row}: {error}.", _SHAPES) from None
            # Adding Counters leaves out what counts zero.
            by_type[name] += Counter({History(PASS): passes, History(FAIL): failures})
            words_by_type[name].add(values.word(record.get(roles.get("passed", ""))))
    if "failed" not in roles and _could_be_verdicts(words_by_type):
        raise EvalstoreError(
            f"{table.name}: the 0 and 1 under {roles['passed']!r} could be verdicts, or numbers of passes.",
            "Write verdicts as true and false, or give each type one row.",
        )
    return Samples(table.name, dict(by_type), [])


def read_samples(path: str, options: ReadOptions) -> Samples:
    if options.format not in (None, "plain"):
        return _of_reading(read(path, options))
    with closing(table_files.open_table(path, _KNOWN, options.map.get("rows"))) as table:
        whole, first = table.peeked()
        if first is None:
            raise EvalstoreError(f"{table.name} has no samples.", _SHAPES)
        roles = _count_columns(first, options.map)
        if roles:
            return _of_counts(whole, first, roles)
        return _of_rows(whole, first, options)
