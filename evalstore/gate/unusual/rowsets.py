"""Sets of rows as the bits of an integer, so that `&`, `|` and `bit_count` do the work of a loop over cases."""

from collections.abc import Callable, Hashable, Iterable

from evalstore.model.column import Column, marked

RowSet = int
"""Bit n stands for row n."""

_TO_DIGITS = bytes.maketrans(b"\0\1", b"01")
_FROM_DIGITS = bytes.maketrans(b"01", b"\0\1")


def from_flags(flags: Iterable[int]) -> RowSet:
    """Return the rows whose flag is set, given a boolean, or a 0 or a 1, for every row."""
    digits = bytes(flags).translate(_TO_DIGITS)
    return int(b"0" + digits[::-1], 2)


def from_rows(rows: Iterable[int], size: int) -> RowSet:
    bits = bytearray(size // 8 + 1)
    for row in rows:
        bits[row >> 3] |= 1 << (row & 7)
    return int.from_bytes(bits, "little")


def from_range(start: int, stop: int) -> RowSet:
    return (1 << stop) - (1 << start)


def where[U: Hashable](column: Column[U], test: Callable[[U], object]) -> RowSet:
    """Return the rows whose value passes a test, which runs once for each distinct value."""
    answers = column.map(lambda value: bool(test(value)))
    if not any(answers.values):
        return 0
    digit_by_code = bytes(answers.values).translate(_TO_DIGITS).ljust(256)
    digits = bytes(answers.codes).translate(digit_by_code)
    return int(digits[::-1], 2)


def rows_in(cases: RowSet) -> list[int]:
    digits = f"{cases:b}".encode()[::-1]
    return marked(digits.translate(_FROM_DIGITS))
