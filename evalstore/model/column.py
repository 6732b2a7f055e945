"""A column with one value per case, built for few distinct values.

Logic is written once for a single value, and runs once per distinct value. What happens per case is a
C loop over small integer codes, which is why 100,000 cases cost about as much as 200.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import compress
from math import isnan
from operator import eq, itemgetter, ne
from typing import Generic, TypeVar

Index = Sequence[int] | None
"""For each row of a new order, its row in the old one, or -1 if it has none. None keeps the order."""

_BYTE_CODES = 256
"""Up to so many distinct values, a code is one byte."""
_FEW_VALUES = 48
"""Up to so many distinct values, one search of the bytes for each is faster than one pass of a Counter."""


def gather[V](items: Sequence[V], rows: Sequence[int]) -> Sequence[V]:
    """Return the items at these positions. To give -1 a value of its own, put that value after the items."""
    if len(rows) < 2:
        return [items[row] for row in rows]
    gathered: tuple[V, ...] = itemgetter(*rows)(items)
    return gathered


def differing(first: Sequence[object], second: Sequence[object]) -> list[int]:
    """Return the positions at which two sequences differ, with no Python code run for each one."""
    return list(compress(range(len(first)), map(ne, first, second, strict=False)))


def is_number(values: Sequence[float]) -> bytes:
    """Return a byte for each value: 0 for NaN, which alone differs from itself, else 1."""
    return bytes(map(eq, values, values, strict=True))


def numbers_among(values: Sequence[float]) -> Sequence[float]:
    """Return the values that are not NaN."""
    if isnan(sum(values)):
        return tuple(compress(values, is_number(values)))
    return values


def marked(mask: bytes) -> list[int]:
    """Return the positions of the bytes that are 1, in a mask of 0s and 1s."""
    if mask.count(1) * 8 > len(mask):
        return list(compress(range(len(mask)), mask))
    # With few of them, it is faster to jump from one to the next.
    rows = []
    row = mask.find(1)
    while row >= 0:
        rows.append(row)
        row = mask.find(1, row + 1)
    return rows


def _pack(codes: Iterable[int], distinct: int) -> Sequence[int]:
    # Through an iterator, since either type would copy the other's raw memory.
    if distinct <= _BYTE_CODES:
        return bytes(iter(codes))
    return array("I", iter(codes))


def _pair_codes(first: Sequence[int], second: Sequence[int], width: int) -> bytes:
    """Return `first * width + second` for every row, all of which must fit a byte.

    No byte then carries into the next, so one long multiplication and one addition do all the rows.
    """
    total = int.from_bytes(first, "little") * width + int.from_bytes(second, "little")
    return total.to_bytes(len(first), "little")


T = TypeVar("T", bound=Hashable, covariant=True)


class Column(Generic[T]):  # noqa: UP046 (a type parameter cannot be declared covariant)
    """`values` are distinct, and may include some that no row uses. `codes` are bytes where they fit."""

    __slots__ = ("codes", "values")

    def __init__(self, values: Sequence[T], codes: Sequence[int]) -> None:
        self.values = values
        self.codes = codes

    @staticmethod
    def of[U: Hashable](items: Iterable[U]) -> Column[U]:
        rows = list(items)
        code_of = {value: code for code, value in enumerate(dict.fromkeys(rows))}
        return Column(list(code_of), _pack(map(code_of.__getitem__, rows), len(code_of)))

    @staticmethod
    def full[U: Hashable](value: U, length: int) -> Column[U]:
        return Column([value], bytes(length))

    @staticmethod
    def join[U: Hashable](columns: Sequence[Column[U]]) -> Column[U]:
        """Put columns end to end."""
        code_of: dict[U, int] = {}
        tables = []
        for column in columns:
            tables.append([code_of.setdefault(value, len(code_of)) for value in column.values])
        parts = [each._recode(table, len(code_of)) for each, table in zip(columns, tables, strict=True)]
        raw = b"".join(map(bytes, parts))
        codes = raw if len(code_of) <= _BYTE_CODES else array("I", raw)
        return Column(list(code_of), codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> T:
        return self.values[self.codes[row]]

    def __iter__(self) -> Iterator[T]:
        return map(self.values.__getitem__, self.codes)

    def _recode(self, table: Sequence[int], distinct: int) -> Sequence[int]:
        """Return the codes with each replaced by its entry in `table`. There are `distinct` new codes."""
        if isinstance(self.codes, bytes) and distinct <= _BYTE_CODES:
            return self.codes.translate(bytes(table).ljust(_BYTE_CODES, b"\0"))
        return _pack(gather(table, self.codes), distinct)

    def _used(self) -> list[int]:
        """Return the codes that some row has."""
        if isinstance(self.codes, bytes):
            return [code for code in range(len(self.values)) if code in self.codes]
        return sorted(set(self.codes))

    def distinct(self) -> list[T]:
        """Return the values that some row has."""
        return [self.values[code] for code in self._used()]

    def map[U: Hashable](self, function: Callable[[T], U]) -> Column[U]:
        code_of: dict[U, int] = {}
        table = [0] * len(self.values)
        for code in self._used():
            table[code] = code_of.setdefault(function(self.values[code]), len(code_of))
        return Column(list(code_of), self._recode(table, len(code_of)))

    def zip[U: Hashable, V: Hashable](self, other: Column[U], function: Callable[[T, U], V]) -> Column[V]:
        """Combine two columns of one length row by row."""
        mine, theirs, width = self.values, other.values, len(other.values)
        if width == 1:
            return self.map(lambda value: function(value, theirs[0]))
        if len(mine) * width <= _BYTE_CODES:
            pairs = Column(range(len(mine) * width), _pair_codes(self.codes, other.codes, width))
        else:
            pairs = Column.of([a * width + b for a, b in zip(self.codes, other.codes, strict=True)])
        return pairs.map(lambda pair: function(mine[pair // width], theirs[pair % width]))

    def beside[U: Hashable](self, other: Column[U]) -> Column[tuple[T, U]]:
        """Pair up two columns of one length."""
        return self.zip(other, lambda mine, theirs: (mine, theirs))

    def counts(self, start: int = 0, stop: int | None = None) -> Counter[T]:
        part = Column(self.values, self.codes[start:stop])
        if isinstance(part.codes, bytes) and len(self.values) <= _FEW_VALUES:
            return Counter({self.values[code]: part.codes.count(code) for code in part._used()})
        return Counter({self.values[code]: count for code, count in Counter(part.codes).items()})

    def where(self, test: Callable[[T], object]) -> list[int]:
        """Return the rows whose value passes the test."""
        passes = [bool(test(value)) for value in self.values]
        if not any(passes):
            return []
        return marked(bytes(self._recode(passes, distinct=2)))

    def mask(self, test: Callable[[T], object]) -> bytes:
        """Return a byte for each row: 1 where its value passes the test, else 0."""
        passes = [bool(test(value)) for value in self.values]
        return bytes(self._recode(passes, distinct=2))

    def pick(self, rows: Sequence[int]) -> Column[T]:
        return Column(self.values, _pack(gather(self.codes, rows), len(self.values)))

    def take[U: Hashable](self, index: Index, missing: U) -> Column[T | U]:
        """Reorder by `index`, with `missing` where it has no row."""
        if index is None:
            return self
        padded: list[Column[T | U]] = [self, Column.full(missing, 1)]
        return Column.join(padded).pick(index)

    def put[U: Hashable](self, rows: Sequence[int], replacements: Column[U]) -> Column[T | U]:
        """Return a copy with `replacements` at `rows`."""
        if not rows:
            return self
        columns: list[Column[T | U]] = [self, replacements]
        both = Column.join(columns)
        head = both.codes[: len(self)]
        codes = bytearray(head) if isinstance(head, bytes) else array("I", head)
        for row, code in zip(rows, both.codes[len(self) :], strict=True):
            codes[row] = code
        if isinstance(codes, bytearray):
            return Column(both.values, bytes(codes))
        return Column(both.values, codes)
