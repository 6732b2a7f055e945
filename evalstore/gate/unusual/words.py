"""Cut inputs in any script into words, and find the inputs that have one."""

import string
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

from evalstore.gate.unusual.rowsets import RowSet, from_rows

_UNSPACED = frozenset({"Chinese", "Japanese", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"})
_SCRIPT_NAMES = {"CJK": "Chinese", "HIRAGANA": "Japanese", "KATAKANA": "Japanese", "HANGUL": "Korean"}
ACCENTED, EMOJI = "accented", "emoji"
_SEPARATORS = (string.punctuation + string.whitespace).encode()
_FOLD_ASCII = bytes.maketrans(
    string.ascii_uppercase.encode() + _SEPARATORS, string.ascii_lowercase.encode() + b" " * len(_SEPARATORS)
)
_CHUNK = 4096
_BETWEEN_CELLS = b"\xff"
"""No UTF-8 text has this byte."""


@cache
def script_of(character: str) -> str:
    """Name the script of a letter outside ASCII; anything else has none."""
    category = unicodedata.category(character)
    if category == "So":
        return EMOJI
    if character.isascii() or category[0] not in "LM":
        return ""
    first = unicodedata.name(character, "").replace("-", " ").partition(" ")[0]
    if first in ("LATIN", "COMBINING"):
        return ACCENTED
    if first == "VARIATION":
        return ""
    return _SCRIPT_NAMES.get(first, first.title())


def is_unspaced(word: str) -> bool:
    return len(word) == 1 and script_of(word) in _UNSPACED


class _Spacing(dict[int, str]):
    """A table for `str.translate` that makes a word of each symbol, and of each letter of a script without spaces."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        is_part_of_word = unicodedata.category(character)[0] in "LMN" and not is_unspaced(character)
        if character.isspace():
            self[code] = " "
        elif character.isascii() or is_part_of_word:
            self[code] = character
        else:
            self[code] = f" {character} "
        return self[code]


_SPACING = _Spacing()


def _fold_wide(cell: bytes) -> bytes:
    return cell.decode(errors="replace").lower().translate(_SPACING).replace("  ", " ").encode()


class Folded:
    """Inputs in lower case, with a space on each side of every word, as one text."""

    def __init__(self, cells: Sequence[bytes]) -> None:
        self._size = len(cells)
        if not b"".join(cells).isascii():
            cells = [cell if cell.isascii() else _fold_wide(cell) for cell in cells]
        joined = (b" %s " % _BETWEEN_CELLS).join(cells)
        self._text = (b" %s " % joined).translate(_FOLD_ASCII)

    def words(self) -> list[list[bytes]]:
        """Return each input's words, with an empty one where punctuation parts two of them."""
        if not self._size:
            return []
        return [cell[1:-1].split(b" ") for cell in self._text.split(_BETWEEN_CELLS)]

    def rows_with(self, needle: bytes) -> RowSet:
        text, rows = self._text, []
        row = start = 0
        while start >= 0:
            found = text.find(needle, start)
            if found < 0:
                break
            row += text.count(_BETWEEN_CELLS, start, found)
            rows.append(row)
            start = text.find(_BETWEEN_CELLS, found)
        return from_rows(rows, self._size)


class Searchable:
    """All the inputs of a suite. They are folded a chunk at a time, since most searches are given up early."""

    def __init__(self, cells: Sequence[bytes]) -> None:
        self._cells = cells
        self._chunks: dict[int, Folded] = {}
        self.searched = 0.0
        """How many times over the inputs have been searched."""

    def chunks(self) -> Iterator[tuple[int, Folded]]:
        """Yield each chunk with its first row."""
        for start in range(0, len(self._cells), _CHUNK):
            if start not in self._chunks:
                self._chunks[start] = Folded(self._cells[start : start + _CHUNK])
            yield start, self._chunks[start]

    def rows_with(self, needle: bytes, *, unwanted: RowSet, most: float) -> RowSet:
        """Return the rows that have the needle, or none if more than `most` of the unwanted rows do."""
        rows = 0
        for start, chunk in self.chunks():
            self.searched += min(1.0, _CHUNK / len(self._cells))
            rows |= chunk.rows_with(needle) << start
            if (rows & unwanted).bit_count() > most:
                return 0
        return rows
