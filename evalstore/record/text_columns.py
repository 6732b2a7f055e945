"""The text columns of a run: masked, with a fingerprint of each case's input and expected answer."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import repeat
from zlib import crc32

from evalstore.masking import Cell, Masker, Numbering, encoded
from evalstore.masking.scan import MASK, Found
from evalstore.model.cases import CaseTable, edited_rows, pair
from evalstore.model.run import Run
from evalstore.model.spool import Held, Spool
from evalstore.model.trial import AGENT_FIELDS, JSON_FIELDS
lazy from evalstore.masking.documents import masked_documents

_SHIFTS = {"input": 32, "expected": 0}
"""Where each field's CRC-32 is in a case's fingerprint."""
LATER_FIELDS = (*AGENT_FIELDS, "output", "reason")
"""Personal details are numbered as they come, from the input on. In this order, an address keeps its number if only
the output changes."""
_CHECKSUM_BITS = 0xFFFFFFFF


def _checksum_in(fingerprint: int, shift: int) -> int:
    return (fingerprint >> shift) & _CHECKSUM_BITS


def _with_checksum(fingerprint: int, shift: int, checksum: int) -> int:
    other_half = fingerprint & ~(_CHECKSUM_BITS << shift)
    return other_half | (checksum << shift)


def _could_be_masked_word(masked: bytes, word: bytes) -> bool:
    if MASK not in masked:
        return False
    visible = masked.split(MASK)
    return word.startswith(visible[0]) and word.endswith(visible[-1])


def _could_be_masked(masked: bytes, original: bytes) -> bool:
    """Whether masking some words of `original`, or parts of words, could have given `masked`."""
    if MASK not in masked:
        return False
    masked_words, words = masked.split(), original.split()
    if len(masked_words) != len(words):
        return False
    for masked_word, word in zip(masked_words, words, strict=True):
        if masked_word != word and not _could_be_masked_word(masked_word, word):
            return False
    return True


def masked_cells(
    masker: Masker, field: str, texts: Sequence[str], numbering_of: Callable[[int], Numbering]
) -> list[bytes]:
    """Return a field's texts, masked. `numbering_of` is given a text's position."""

    def masked(row: int, cell: Cell) -> bytes:
        return masker.masked(cell, numbering_of(row))

    if field in JSON_FIELDS:
        return masked_documents(masker, texts, masked)
    cells, holding = masker.search(texts)
    for row, cell in holding.items():
        cells[row] = masked(row, cell)
    return cells


class TextColumns:
    """Collects and masks text. A cell is one field of one trial; trials are numbered as they came."""

    def __init__(self, masker: Masker, *, masks_answers: bool = True) -> None:
        self._masker, self._masks_answers = masker, masks_answers
        self._spool = Spool()
        self.cells: dict[str, list[Held]] = {}
        self._unmasked: dict[str, dict[int, tuple[Held, list[Found]]]] = {field: {} for field in _SHIFTS}
        self._checksums = {field: array("I") for field in _SHIFTS}
        self.numberings: dict[str, Numbering] = defaultdict(dict)

    def add(self, start: int, ids: Sequence[str], columns: Mapping[str, Sequence[str]]) -> None:
        """Take a chunk of trials, as a column for each field. `start` is the number of its first trial."""
        for field in (*_SHIFTS, *LATER_FIELDS):
            if not any(columns[field]):
                continue
            if field in _SHIFTS:
                cells, holding = self._masker.search(columns[field])
                self._add_checksums(field, start, cells, holding)
                for row, cell in holding.items():
                    cells[row] = self._masker.masked(cell, self.numberings[ids[row]])
            elif self._masks_answers:
                cells = masked_cells(self._masker, field, columns[field], lambda row: self.numberings[ids[row]])
            else:
                cells = encoded(columns[field])
            self.column(field, start).extend(self._spool.hold_all(cells))

    def _add_checksums(self, field: str, start: int, cells: list[bytes], holding: Mapping[int, Cell]) -> None:
        checksums = self.checksums(field, start)
        checksums.extend(map(crc32, cells))
        for row, cell in holding.items():
            checksums[start + row] = crc32(cell.neutral())
            self._unmasked[field][start + row] = self._spool.hold(cell.original), cell.found

    def inputs_with_finds(self) -> Iterator[tuple[int, Cell]]:
        """Yield each such trial, with its input as it came."""
        for trial, (original, found) in self._unmasked["input"].items():
            yield trial, Cell(bytes(original), found)

    def append(self, field: str, lines: Mapping[int, str], ids: Sequence[str]) -> None:
        """Add lines, by trial, to a field that has no fingerprint."""
        column = self.column(field, len(ids))
        cells, holding = self._masker.search(list(lines.values()))
        for row, trial in enumerate(lines):
            line = cells[row]
            if row in holding:
                line = self._masker.masked(holding[row], self.numberings[ids[trial]])
            column[trial] = self._spool.hold(b"\n".join(filter(None, [bytes(column[trial]), line])))

    def column(self, field: str, size: int) -> list[Held]:
        """Return a field's cells, filled up to `size` with empty ones."""
        cells = self.cells.setdefault(field, [])
        cells += [b""] * (size - len(cells))
        return cells

    def checksums(self, field: str, size: int) -> array[int]:
        """Return the checksum of a field for `size` trials. It is 0 if the cell is empty."""
        checksums = self._checksums[field]
        checksums.extend(repeat(0, size - len(checksums)))
        return checksums

    def _is_same(self, field: str, trial: int, checksum: int, stored: bytes) -> bool:
        """Whether a text may be the one that was stored with that checksum, under other rules of masking."""
        new = bytes(self.cells[field][trial])
        original, found = self._unmasked[field].get(trial, (new, []))
        cell = Cell(bytes(original), found)
        spellings = cell.spellings()
        if checksum in map(crc32, spellings) or stored in spellings:
            return True
        if new != stored and (_could_be_masked(stored, new) or _could_be_masked(new, stored)):
            return True
        return _could_be_masked(stored, cell.original)

    def keep_fingerprints(self, table: CaseTable, trials_of: Mapping[str, Sequence[int]], earlier: Run) -> None:
        """Give a case its earlier fingerprint if only the masking differs, so that it does not count as edited.

        `trials_of` has, by field, the trial whose text gave each case its fingerprint.
        """
        index = pair(earlier.table, table)
        fingerprints: array[int] = table.fingerprints
        for row in edited_rows(earlier.table, index, table):
            old_row = row if index is None else index[row]
            for field, shift in _SHIFTS.items():
                old = _checksum_in(earlier.table.fingerprints[old_row], shift)
                new = _checksum_in(fingerprints[row], shift)
                if old == 0 or new in (0, old):
                    continue
                stored = earlier.text(field, earlier.starts[old_row]).encode()
                if self._is_same(field, trials_of[field][row], old, stored):
                    fingerprints[row] = _with_checksum(fingerprints[row], shift, old)
