"""Rows from JSON, JSON Lines, a spreadsheet or Python, in chunks that are worked on a column at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import batched, chain, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.readers import values
from evalstore.readers.source import explained
from evalstore.readers.totals import Totals

MAX_COLUMNS = 2000
CHUNK_ROWS = 1000
EXPORT_MARKER = "evalstore_export"
RECORDER_MARKER = "evalstore_recorder"
EXPORT_DIRECTIONS = "evalstore_better"
_SCALARS = frozenset([type(None), bool, int, float])


class Chunk(NamedTuple):
    rows: Sequence[int]
    """The number of each row in the file."""
    names: Sequence[str]
    """As the file spells them; `fields.squash` makes them comparable. A CSV header may repeat one."""
    columns: Sequence[Sequence[Any]]
    objects: Sequence[dict[str, Any]] = ()
    """The rows themselves, if they came as objects. Only they tell a null from a missing key."""

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for row, *cells in zip(self.rows, *self.columns, strict=True):
            yield row, dict(zip(self.names, cells, strict=True))


class Table(NamedTuple):
    name: str
    format: str
    chunks: Iterator[Chunk]
    unit: str = "row"
    decimal_comma: bool = False
    close: Callable[[], None] = lambda: None
    """Releases the file, for a reader that stops before the last chunk."""
    notes: tuple[str, ...] = ()
    unrun: int = 0
    """How many cases the file lists as not run."""
    began: float | None = None
    totals: Sequence[Totals] = ()
    path_of_rows: str = ""
    """In a JSON document."""

    def peeked(self) -> tuple[Table, Chunk | None]:
        """Return a table that still starts with the first chunk that has rows, and that chunk."""
        for chunk in self.chunks:
            if chunk.rows:
                return self._replace(chunks=chain([chunk], self.chunks)), chunk
        return self, None

    def rewritten(self, change: Callable[[dict[str, Any]], list[dict[str, Any]]]) -> Table:
        """Return the table with each row replaced by any number of others."""

        def rewrite(chunk: Chunk) -> Chunk:
            records = zip(chunk.rows, chunk.objects, strict=True) if chunk.objects else chunk.records()
            numbers, rows = [], []
            for number, record in records:
                for row in change(record):
                    numbers.append(number)
                    rows.append(row)
            return chunk_of(numbers, rows, f"{self.name}, {self.unit}")

        return self._replace(chunks=map(rewrite, self.chunks))


def from_mappings(rows: Iterable[Mapping[str, object]], name: str) -> Table:
    return Table(name, "rows", in_chunks(rows, name, as_json))


def as_json(value: object, unpack: Callable[[Any], object] | None = None) -> object:
    """Copy Python and NumPy values as what a JSON file could have held. `unpack` first gets each other object."""
    if type(value) in _SCALARS or (type(value) is str and value.isascii()):
        return value
    if unpack and type(value) not in (dict, list):
        value = unpack(value)
    if isinstance(value, str):
        return value.encode("utf-8", "replace").decode()
    if isinstance(value, list | tuple):
        return [as_json(item, unpack) for item in value]
    if isinstance(value, Mapping):
        return {values.text(as_json(key)): as_json(item, unpack) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted((as_json(item, unpack) for item in value), key=values.text)
    for method in ("tolist", "model_dump", "__float__"):
        if hasattr(value, method) and not isinstance(value, type):
            return as_json(getattr(value, method)(), unpack)
    spelled = str(getattr(value, "value", value))
    return None if spelled in ("<NA>", "NaT") else as_json(spelled)


def in_chunks(rows: Iterable[object], name: str, prepare: Callable[[object], object] | None = None) -> Iterator[Chunk]:
    """Number the rows from 1 and yield them in chunks. `prepare` converts each row first."""
    start = 1
    for batch in map(list, batched(rows, CHUNK_ROWS, strict=False)):
        if prepare:
            with explained(name):
                batch = list(map(prepare, batch))
        yield chunk_of(range(start, start + len(batch)), batch, f"{name}, row")
        start += len(batch)


def chunk_of(numbers: Sequence[int], rows: list[Any], place: str) -> Chunk:
    """Turn JSON objects into columns. In messages, a row's number follows `place`."""
    if set(map(type, rows)) - {dict}:
        number = next(n for n, row in zip(numbers, rows, strict=True) if not isinstance(row, dict))
        raise EvalstoreError(f"{place} {number}: not an object.", 'A row looks like {"id": "a", "passed": true}.')
    # Usually every row has the keys of the first and no others, which saves collecting them.
    names = list(rows[0]) if rows else []
    if sum(map(len, rows)) == len(names) * len(rows) and len(names) <= MAX_COLUMNS:
        with suppress(KeyError):
            columns = [list(map(itemgetter(name), rows)) for name in names]
            return Chunk(numbers, names, columns, rows)
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    if len(names) > MAX_COLUMNS:
        raise EvalstoreError(
            f"{place} {numbers[0]} on: over {MAX_COLUMNS} different fields.", "Write one object for each case."
        )
    columns = [list(map(dict.get, rows, repeat(name))) for name in names]
    return Chunk(numbers, names, columns, rows)
