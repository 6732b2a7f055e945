"""Make a table one row a trial: unfold the repeats that are nested in each case, and leave out summaries."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.reading import FileReading
from evalstore.readers.tables import Chunk, Table, chunk_of

_OWN_RESULT = {"passed", "status", "score"}
_CASE_FIELDS = {"id", "type", "variant", "tags", "metadata", "input", "expected", "error", "skipped"}


def unfolded(table: Table, mapping: Mapping[str, str]) -> Table:
    """Return the table with a row for each repeat, if a column has a list of each case's repeats."""
    table, first = table.peeked()
    key = _repeats_key(first, mapping) if first else None
    if key is None:
        return table
    mapped = {path.partition(".")[0] for field, path in mapping.items() if field != "passed"}
    is_in_map = any(f"{key}." in path for path in mapping.values())

    def trials(case: dict[str, Any]) -> list[dict[str, Any]]:
        repeats = values.structure(case.get(key))
        if not isinstance(repeats, list) or not repeats:
            return [case]
        shared = {}
        for name, value in case.items():
            if name in mapped or _describes_case(name, value):
                shared[name] = value
        identity = _id_and_input(case)
        rows = []
        for repeat in repeats:
            own = _as_row(repeat)
            if identity:
                # A repeat's own id numbers the repeat, not the case.
                own = {name: value for name, value in own.items() if fields.key_of("id", [name]) is None}
            row = shared | own | identity
            if is_in_map:
                row[key] = repeat
            rows.append(row)
        return rows

    return table.rewritten(trials)


def _id_and_input(case: dict[str, Any]) -> dict[str, Any]:
    keys = fields.keys_of(tuple(case))
    return {keys[field]: case[keys[field]] for field in ("id", "input") if field in keys}


def _as_row(repeat: object) -> dict[str, Any]:
    if isinstance(repeat, dict):
        return repeat
    if values.says_yes_or_no(repeat):
        return {"passed": repeat}
    return {"score": repeat}


def _describes_case(name: str, value: object) -> bool:
    """Whether a case's value holds for each repeat too. Its numbers and verdicts only sum them up."""
    known = fields.keys_of((name,))
    if known:
        return known.keys() <= _CASE_FIELDS
    if isinstance(value, str) and not values.says_yes_or_no(value):
        return True
    return bool(words.ID.search(fields.snake(name)))


def _repeats_key(chunk: Chunk, mapping: Mapping[str, str]) -> str | None:
    """Return the column whose cells are lists of repeats."""
    deciding = mapping.get("passed", "").removeprefix(fields.NOTHING) or mapping.get("score", "")
    own_fields = set(fields.keys_of(tuple(chunk.names)))
    for name, cells in zip(chunk.names, chunk.columns, strict=True):
        if not deciding.startswith(f"{name}.") and not _may_name_repeats(fields.snake(name), own_fields):
            continue
        if any(path.startswith(f"{name}.0") for path in mapping.values()):
            continue  # The map picks the first of them.
        lists = _filled_lists(cells[:50])
        if not lists:
            continue
        if deciding:
            if _have_path(lists, deciding.removeprefix(f"{name}.")):
                return name
        elif _are_repeats(lists, fields.snake(name), own_fields):
            return name
    return None


def _may_name_repeats(name: str, own_fields: set[str]) -> bool:
    if words.REPEATS.search(name):
        return True
    return bool(words.ATTEMPTS.search(name)) and not own_fields & _OWN_RESULT


def _filled_lists(cells: Sequence[object]) -> list[list[Any]]:
    lists = []
    for cell in map(values.structure, cells):
        if isinstance(cell, list) and cell:
            lists.append(cell)
    return lists


def _have_path(lists: list[list[Any]], checks: str) -> bool:
    """Whether some item has a value where the first of the map's checks looks."""
    first_check = checks.partition(fields.AND)[0]
    path = first_check.partition(fields.EQUALS)[0]
    return any(fields.dig(item, path) is not None for item in chain.from_iterable(lists))


def _are_repeats(lists: list[list[Any]], name: str, own_fields: set[str]) -> bool:
    """Whether the lists under this name hold repeats, rather than checks or whole cases."""
    are_named_checks = values.entries(lists[0]) and not words.REPEATS.search(name)
    if are_named_checks:
        return False
    # A row that names no case, round entries that each do, is a whole run.
    names_a_case = own_fields & {"id", "input"}
    if not names_a_case and words.CASES.search(name) and fields.pick("id", values.obj(lists[0][0])):
        return False
    return any(_has_result(item, name) for item in chain.from_iterable(lists))


def _has_result(repeat: object, holder: str) -> bool:
    if not isinstance(repeat, dict):
        return values.says_yes_or_no(repeat)
    for keys, value in fields.leaves(repeat, depth=2):
        name = fields.snake(keys[-1])
        if values.says_yes_or_no(value) or fields.key_of("passed", [name]):
            return True
        # Retrieved passages under `results` have scores too.
        if values.finite(value) is not None and words.is_score(name) and holder != "results":
            return True
    return False


def without_summaries(table: Table, reading: FileReading) -> Table:
    """Scripts write a line about the run before their cases, or after them."""

    def trimmed(chunk: Chunk) -> Chunk:
        summaries = _summary_indexes(chunk)
        if not summaries:
            return chunk
        numbers, rows = [], []
        for index, number in enumerate(chunk.rows):
            if index in summaries:
                reading.notes.append(f"Left out {table.unit} {number}, which sums up the run.")
            else:
                numbers.append(number)
                rows.append(chunk.objects[index])
        return chunk_of(numbers, rows, table.name)

    return table._replace(chunks=map(trimmed, table.chunks))


def _summary_indexes(chunk: Chunk) -> set[int]:
    """Return which of a chunk's first and last rows are summaries."""
    rows = chunk.objects
    if not rows:
        return set()
    ends = {index for index in (0, len(rows) - 1) if words.is_summary(rows[index])}
    first_case = 1 if 0 in ends else 0
    if len(ends) == len(rows):
        # Unless cases came before them, these rows are all that the file has.
        return ends if chunk.rows[0] > 1 else set()
    # Among rows of its own kind, one that looks like a summary is read with the rest.
    if any(rows[index].keys() == rows[first_case].keys() for index in ends):
        return set()
    return ends
