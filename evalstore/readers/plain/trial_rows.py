"""Make a table one row a trial: unfold the repeats that are nested in each case, and leave out summaries."""

from collections.abc import Iterator, Mapping
from typing import Any

from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.reading import FileReading
from evalstore.readers.tables import Chunk, Table, chunk_of

_OWN_RESULT = ("passed", "status", "score")


def unfolded(table: Table, mapping: Mapping[str, str]) -> Table:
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
        shared = {name: value for name, value in case.items() if name in mapped or _describes_case(name, value)}
        own = {name: case[name] for field in ("id", "input") if (name := fields.key_of(field, case))}
        rows = []
        for repeat in repeats:
            row = (
                repeat if isinstance(repeat, dict) else {"passed" if values.says_yes_or_no(repeat) else "score": repeat}
            )
            # A repeat's own id numbers the repeat, not the case.
            row = {name: value for name, value in row.items() if not own or fields.key_of("id", [name]) is None}
            rows.append(shared | row | own | ({key: repeat} if is_in_map else {}))
        return rows

    return table.rewritten(trials)


def _describes_case(name: str, value: object) -> bool:
    """A case's own numbers and verdicts sum up its repeats."""
    field = next(iter(fields.keys_of((name,))), None)
    if field is not None:
        return field in ("id", "type", "variant", "tags", "metadata", "input", "expected", "error", "skipped")
    return (isinstance(value, str) and not values.says_yes_or_no(value)) or bool(words.ID.search(fields.snake(name)))


def _repeats_key(chunk: Chunk, mapping: Mapping[str, str]) -> str | None:
    deciding = mapping.get("passed") or mapping.get("score") or ""
    own = fields.keys_of(tuple(chunk.names)).keys()
    has_result = bool(own & set(_OWN_RESULT))
    for name, cells in zip(chunk.names, chunk.columns, strict=True):
        is_named = deciding.startswith(f"{name}.")
        snake = fields.snake(name)
        if not (is_named or words.REPEATS.search(snake) or (words.ATTEMPTS.search(snake) and not has_result)):
            continue
        lists = [cell for cell in map(values.structure, cells[:50]) if isinstance(cell, list) and cell]
        if not lists or any(path.startswith(f"{name}.0") for path in mapping.values()):
            continue
        repeats = [repeat for cell in lists for repeat in cell]
        inner = deciding.removeprefix(f"{name}.").partition(fields.AND)[0].partition("==")[0]
        if deciding and any(fields.dig(repeat, inner) is not None for repeat in repeats):
            return name
        are_checks = bool(values.entries(lists[0])) and not words.REPEATS.search(snake)
        # A row that names no case, round entries that each do, is a whole run.
        is_run = not own & {"id", "input"} and words.CASES.search(snake) and fields.pick("id", values.obj(repeats[0]))
        if not deciding and not are_checks and not is_run and any(_has_result(repeat, snake) for repeat in repeats):
            return name
    return None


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

    def chunks() -> Iterator[Chunk]:
        for chunk in table.chunks:
            rows = chunk.objects
            ends = {place for place in (0, len(rows) - 1) if rows and words.is_summary(rows[place])}
            kept = [place for place in range(len(rows)) if place not in ends] if ends else []
            # Among rows of its own kind, one that looks like a summary is judged with the rest.
            if ends and (all(rows[at].keys() != rows[kept[0]].keys() for at in ends) if kept else chunk.rows[0] > 1):
                reading.notes += [
                    f"Left out {table.unit} {chunk.rows[at]}, which sums up the run." for at in sorted(ends)
                ]
                yield chunk_of([chunk.rows[at] for at in kept], [rows[at] for at in kept], table.name)
            else:
                yield chunk

    return table._replace(chunks=chunks())
