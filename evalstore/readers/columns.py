"""The cells at a column or a dotted path, as the values of a field. Every reader's map goes through here."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, compress
from math import isfinite
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.trial import AGENT_FIELDS, ERROR, FAIL, PASS, PROSE_FIELDS, SKIP, Outcome
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.reading import UnclearError
from evalstore.readers.tables import MAX_COLUMNS, Chunk, Table
lazy from evalstore.readers import transcripts

ROW_NUMBER = "@row"
"""The path that gives each row its number in the file."""
_ENTRY_VERDICTS = ("passed", "status", "score")
_CONDITIONS = ("passed", "error", "skipped")
_AS_NUMBER: dict[Outcome, float] = {PASS: 1.0, FAIL: 0.0}


class Columns:
    """One chunk's cells at a time. JSON rows need not share their keys, so a column may appear in any chunk."""

    def __init__(self, table: Table, mapping: Mapping[str, str]) -> None:
        self.table = table
        self.roles = {field: path for field, path in mapping.items() if field != "rows"}
        """For each field (tags.NAME and scores.NAME too), its column or dotted path."""
        self.absent = {field for field, path in mapping.items() if path == fields.NOTHING}
        """The fields that the map says the file does not have."""
        for field in self.absent:
            self.roles.pop(field, None)
        self.lenient: set[str] = set()
        """The fields that were only guessed at, in which a cell that is no number counts as blank."""
        self.unreadable: dict[str, str] = {}
        """For each of their paths that had such a cell, one of them."""
        self.rows: Sequence[int] = ()
        self.has_every_row = True
        """Whether the table has no other chunk. Its reader keeps this up."""
        self.names: dict[str, str] = {}
        """Every column so far: its key, and its name as written."""
        self._unmatched: list[tuple[str, str]] = []
        """The map's fields and paths for which no chunk so far had any cells."""
        for field in self.roles:
            self._unmatched += [(field, path) for path in self.paths_of(field)]
        self._mapped = {key_of(path) for _, path in self._unmatched}
        self._known_paths: list[str] = []
        self._cells: dict[str, Sequence[Any]] = {}
        self._members: dict[str, list[dict[str, object]]] = {}

    def load(self, chunk: Chunk) -> list[str]:
        """Move on to a chunk, and return the names of the columns that are new in it."""
        self.rows = chunk.rows
        self._cells = {}
        self._members = {}
        new = {}
        for name, column in zip(chunk.names, chunk.columns, strict=True):
            key = key_of(name)
            if key not in self.names:
                new[key] = name
            if key in self._cells:
                column = self._merged(key, name, column)
            self._cells[key] = column
        self.names |= new
        if len(self.names) > MAX_COLUMNS:
            raise EvalstoreError(
                f"{self.table.name} has over {MAX_COLUMNS} different fields.", "Write one object for each case."
            )
        self._unmatched = [(field, path) for field, path in self._unmatched if self.at(path) is None]
        if new and self._unmatched:
            _, record = next(chunk.records())
            self._known_paths += fields.paths(record)
        return list(new.values())

    def paths_of(self, field: str) -> list[str]:
        """Return the paths that a field is read from."""
        if field in _CONDITIONS:
            return [path for path, _ in self.conditions(field)]
        return [self.roles[field]] if field in self.roles else []

    def conditions(self, field: str) -> list[tuple[str, str]]:
        """Return each path of a verdict, an error or a skip, with what it must equal or else ""."""
        found = []
        if field in self.roles:
            for condition in self.roles[field].split(fields.AND):
                path, _, wanted = condition.partition(fields.EQUALS)
                found.append((path, wanted))
        return found

    def has(self, path: str) -> bool:
        return key_of(path) in self.names or self.at(path) is not None

    def get(self, field: str) -> Sequence[Any] | None:
        """Return this chunk's cells for a field, or None if it has none."""
        return self.at(self.roles[field]) if field in self.roles else None

    def at(self, path: str) -> Sequence[Any] | None:
        """Return this chunk's cells at a column or a dotted path, or None if it has none."""
        if path == ROW_NUMBER:
            return self.rows
        if key_of(path) in self._cells:
            return self._cells[key_of(path)]
        # A column's own name may have dots, so try each place to split the path.
        steps = path.split(".")
        for count in range(1, len(steps)):
            key = key_of(".".join(steps[:count]))
            if key not in self._cells:
                continue
            if key not in self._members:
                self._members[key] = list(map(fields.members, self._cells[key]))
            rest = ".".join(steps[count:])
            found = [fields.dig(cell, rest) for cell in self._members[key]]
            if found.count(None) < len(found):
                return found
        return None

    def check_map(self, may_lack: Collection[str] = ()) -> None:
        """Refuse a map with a path that no chunk so far has."""
        for field, path in self._unmatched:
            if field not in may_lack:
                raise fields.unmatched(self.table.name, field, path, self._known_paths)

    def problem(self, index: int, cause: str, remedy: str, field: str = "") -> UnclearError:
        """Return the error for a row of this chunk. A slip in the map is the likelier cause, and is raised instead."""
        self.check_map()
        place = f"{self.table.name}, {self.table.unit} {self.rows[index]}"
        return UnclearError(f"{place}: {cause}.", remedy, field=field)

    def converted(self, field: str) -> Sequence[Any]:
        """Return the values of any field, as a trial holds them."""
        if field == "passed":
            return self.verdicts()
        if field in ("error", "skipped"):
            return self.flags(field)
        if field in PROSE_FIELDS:
            return self.texts(field)
        if field in AGENT_FIELDS:
            return self._agent_texts(field)
        if field in ("id", "type", "variant") or field.startswith("tags."):
            return self.each(field, values.label)
        if field in _CONVERTERS:
            return self.each(field, _CONVERTERS[field])
        return self.numbers(field)

    def each[T](self, field: str, convert: Callable[[Any], T], path: str | None = None) -> list[T]:
        """Convert a field's cells, or those at `path`. Name the first that `convert` refuses."""
        cells = self.get(field) if path is None else self.at(path)
        if cells is None:
            return [convert(None)] * len(self.rows)
        try:
            return _convert_distinct(cells, convert)
        except ValueError:
            for index, cell in enumerate(cells):
                try:
                    convert(cell)
                except ValueError as error:
                    raise self.problem(
                        index,
                        f"{values.text(cell)[:60]!r} under {path or self.roles[field]!r} {error}",
                        f"Correct it, or read another column with --map {field}=COLUMN.",
                        "passed" if field == "passed" else "",
                    ) from None
            raise

    def texts(self, field: str) -> Sequence[str]:
        cells = self.get(field)
        if cells is None:
            return [""] * len(self.rows)
        if set(map(type, cells)) == {str}:
            return cells
        return list(map(values.text, cells))

    def _agent_texts(self, field: str) -> Sequence[str]:
        if field not in self.roles:
            return [""] * len(self.rows)
        return self.each(field, transcripts.BY_FIELD[field])

    def numbers(self, field: str) -> Sequence[float | None]:
        cells = self.get(field)
        if not cells:
            return [None] * len(self.rows)
        whole = field in ("tokens", "input_tokens", "output_tokens")
        per = fields.per_second(self.roles[field]) if field == "latency" else 1
        decimal_comma = self.table.decimal_comma
        points_mark_thousands = decimal_comma and any(map(_is_thousands, cells)) and self._has_decimal_commas()
        points_mark_decimals = not points_mark_thousands and not (whole and decimal_comma)
        floats = as_floats(cells) if points_mark_decimals else None
        if floats is not None:
            return floats if per == 1 else [value / per for value in floats]

        def convert(cell: Any) -> float | None:
            is_grouped = points_mark_thousands and _is_thousands(cell)
            try:
                return values.number(values.entry_score(cell), decimal_comma, whole=whole or is_grouped, per=per)
            except ValueError:
                verdict = values.or_none(values.verdict, cell)
                if verdict and field.startswith("scores."):
                    return _AS_NUMBER.get(verdict)
                if field not in self.lenient:
                    raise
                self.unreadable.setdefault(self.roles[field], values.text(cell))
                return None

        return self.each(field, convert)

    def _has_decimal_commas(self) -> bool:
        """Semicolons alone do not settle whether 1.200 is over a thousand."""
        cells = chain.from_iterable(self._cells.values())
        return any(re.fullmatch(r"-?\d+,\d+", values.text(cell)) for cell in cells)

    def verdicts(self) -> list[Outcome | None]:
        by_check = [self.check(path, wanted) for path, wanted in self.conditions("passed")]
        if not by_check:
            return [None] * len(self.rows)
        if len(by_check) == 1:
            return by_check[0]
        by_row = zip(*by_check, strict=True)
        return list(map(values.all_hold, by_row))

    def _compared(self, path: str, wanted: str) -> list[Outcome | None]:
        """Pass the rows in which a path equals `wanted`: a column if there is one, else values."""
        if self.has(wanted):
            cells, others = self.each("passed", values.text, path), self.each("passed", values.text, wanted)
            return list(map(_is_same, cells, others, strict=True))
        return self.each("passed", partial(_equals, wanted.split("|")), path)

    def check(self, path: str, wanted: str) -> list[Outcome | None]:
        """Return the verdicts at a path, or whether it equals `wanted`."""
        if not wanted:
            return self.each("passed", verdict_of_checks if path == "checks" else verdict_of, path)
        outcomes = self._compared(path, wanted)
        is_word = wanted.isidentifier() and not self.has(wanted) and values.or_none(values.verdict, wanted) is None
        cells_here = self.at(path)
        is_in_vain = is_word and cells_here and PASS not in outcomes
        if is_in_vain and (words.TRUTH.search(fields.snake(wanted)) or _has_no_words(cells_here or ())):
            # A column that is misspelt or gone would otherwise fail every case.
            raise fields.unmatched(self.table.name, f"{path}{fields.EQUALS}", wanted, self.names.values())
        return outcomes

    def flags(self, field: str) -> list[bool]:
        """Return for each row whether any sign of an error, or of a skip, is set."""
        by_sign = []
        for path, wanted in self.conditions(field):
            if wanted:
                by_sign.append([outcome == PASS for outcome in self._compared(path, wanted)])
            else:
                by_sign.append(self.each(field, values.flag, path))
        if len(by_sign) == 1:
            return by_sign[0]
        return list(map(any, zip([False] * len(self.rows), *by_sign, strict=True)))

    def messages(self, field: str) -> list[str]:
        """Return what each row's error or skip says, if it has more to say than yes."""
        messages = [""] * len(self.rows)
        flags = self.flags(field)
        for path in self.paths_of(field):
            cells = self.at(path)
            if cells:
                for index in compress(range(len(flags)), flags):
                    messages[index] = messages[index] or values.message(cells[index])
        return messages

    def _merged(self, key: str, name: str, column: Sequence[Any]) -> list[Any]:
        """Join two spellings of one name, unless they disagree about a field that we use."""
        is_used = key in self._mapped or (key in fields.KNOWN and self.table.format != HARNESS)
        merged = []
        for row, one, other in zip(self.rows, self._cells[key], column, strict=True):
            if is_used and _disagree(one, other):
                raise EvalstoreError(
                    f"{self.table.name}, {self.table.unit} {row}: two columns are called {name!r}.",
                    "Rename or remove one of them.",
                )
            merged.append(other if one in (None, "") else one)
        return merged


HARNESS = "harness"
"""The format of a table of a harness's records, of which only the mapped columns are used."""
_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "rerun": values.flag,
    "trial": values.ordinal,
    "tags": values.tag_pairs,
    "scores": values.named_scores,
}


def _convert_distinct[T](cells: Sequence[Any], convert: Callable[[Any], T]) -> list[T]:
    """Convert each distinct value only once, where the cells can be the keys of a dict."""
    kinds = set(map(type, cells)) - {str, type(None)}
    if len(kinds) > 1 or kinds & {dict, list}:  # True == 1, and structures have no hash.
        return list(map(convert, cells))
    converted = {cell: convert(cell) for cell in set(cells)}
    return list(map(converted.__getitem__, cells))


def as_floats(cells: Sequence[Any]) -> list[float] | None:
    """Convert a column in one go if `float` takes every cell and all are finite. Otherwise return None."""
    with suppress(TypeError, ValueError, OverflowError):
        floats = list(map(float, cells))
        if isfinite(sum(floats)):
            return floats
    return None


def _has_no_words(cells: Sequence[Any]) -> bool:
    return as_floats(cells) is not None or all(values.text(cell).lower() in ("true", "false") for cell in cells)


def _disagree(one: object, other: object) -> bool:
    return one != other and bool(values.text(one) and values.text(other))


def _is_thousands(cell: object) -> bool:
    return isinstance(cell, str) and bool(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell))


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """The names of tags and scores are data and keep their spelling; other names are squashed."""
    kind, dot, rest = name.partition(".")
    if dot and rest and fields.squash(kind) in ("tags", "scores"):
        return f"{fields.squash(kind)}.{rest}"
    return name if name == ROW_NUMBER else fields.squash(name)


def verdict_of(cell: object) -> Outcome | None:
    """A cell is a verdict, an entry that has one, or a collection of checks that must all hold."""
    cell = values.structure(cell)
    if isinstance(cell, dict):
        keys = fields.keys_of(tuple(cell))
        for field in _ENTRY_VERDICTS:
            if field in keys:
                return verdict_of(cell[keys[field]])
        cell = list(cell.values())
    if isinstance(cell, list):
        return values.all_hold([verdict_of(check) for check in cell])
    return values.verdict(cell)


def verdict_of_checks(cell: object) -> Outcome | None:
    """Like `verdict_of`, but in an object by name, only `passed` speaks for the others. `correct` does not."""
    cell = values.structure(cell)
    own = verdict_of(cell)
    if not isinstance(cell, dict) or "passed" in cell:
        return own
    return values.all_hold([own, *(values.or_none(verdict_of, check) for check in cell.values())])


def _is_same(cell: str, other: str) -> Outcome | None:
    """Compare two cells as numbers if both are, and otherwise as text in any letter case.

    Beside a yes or a no, a list says yes if it has anything in it.
    """
    first, second = cell.strip().casefold(), other.strip().casefold()
    if not first:
        return None
    numbers = as_floats([first, second])
    if numbers:
        is_same = numbers[0] == numbers[1]
    elif (
        len(second) > 1 and second in values.BOOLEAN_WORDS and (first in values.BOOLEAN_WORDS or first.startswith("["))
    ):
        is_same = values.flag(first) == values.flag(second)
    else:
        is_same = first == second
    return PASS if is_same else FAIL


def _equals(wanted: list[str], cell: object) -> Outcome | None:
    """Pass a cell that has one of the wanted values. "true" and "false" stand for any way to say them."""
    spelled = values.bare(values.label(cell).lower())
    usual = values.or_none(values.verdict, cell)
    for word in map(str.lower, wanted):
        if spelled == values.bare(word):
            return PASS
        if word in ("true", "false") and usual == values.verdict(word):
            return PASS
    if not values.word(cell):
        return None
    return usual if usual in (ERROR, SKIP) else FAIL
