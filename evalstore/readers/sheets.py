"""Rows under a header, as spreadsheets save them: CSV, TSV, or a sheet of a workbook."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.readers import fields, values
from evalstore.readers.source import SourceFile
from evalstore.readers.tables import CHUNK_ROWS, EXPORT_MARKER, MAX_COLUMNS, Chunk, Table

_VERDICT_WORDS = {"pass", "correct", "error", "skip", "skipped", "ok", "success", "match"}


class _HeaderRow(NamedTuple):
    known: int = 0
    """How many of its names we know."""
    width: int = 0
    above: int = 0
    """The number of rows above it."""
    exported: bool = False


def from_csv(source: SourceFile, known: Collection[str]) -> Table:
    csv.field_size_limit(2**31 - 1)
    with source.text() as stream:
        head = stream.read(1 << 16)
    headers = {mark: _find_header(csv.reader(io.StringIO(head), delimiter=mark), known) for mark in ",\t;|"}
    delimiter = max(headers, key=lambda mark: (headers[mark].known, headers[mark].width))
    return Table(
        source.name,
        "TSV" if delimiter == "\t" else "CSV",
        _csv_chunks(source, delimiter, headers[delimiter]),
        decimal_comma=delimiter == ";",
        close=source.file.close,
    )


def from_workbook(source: SourceFile, known: Collection[str], wanted: str | None) -> Table:
    """Read the sheet that is named, or else the one whose header is most like one of cases."""
    from python_calamine import CalamineError, CalamineWorkbook

    source.file.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(source.file)
        cells = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in workbook.sheet_names
        }
    except CalamineError as error:
        raise EvalstoreError(f"{source.name} is a damaged workbook ({error}).", "Save it again, or as CSV.") from None
    source.advance()
    headers = {}
    for name, rows in cells.items():
        if rows:
            headers[name] = _find_header(map(_spelled, rows), known)
    if not headers:
        raise EvalstoreError(f"{source.name} is empty.", "Check that the eval ran and wrote its results.")
    if wanted is not None and wanted not in headers:
        raise fields.unmatched(source.name, "rows", wanted, headers)
    sheet = wanted or max(headers, key=lambda name: (headers[name].known, len(cells[name])))
    others = [name for name in headers if name != sheet]
    notes = []
    if wanted is None and others:
        notes.append(f"Read the sheet {sheet!r}, not {fields.listed(others, 4)}. Choose with --map rows=SHEET.")
    chunks = _chunks(map(_spelled, cells[sheet]), headers[sheet], source.name)
    return Table(source.name, "Excel", chunks, notes=tuple(notes))


def _spelled(row: Iterable[object]) -> list[str]:
    """A workbook keeps every number as a float, so the id 7 arrives as 7.0."""
    return [values.label(cell) if isinstance(cell, float) else str(cell) for cell in row]


def _find_header(rows: Iterable[list[str]], known: Collection[str]) -> _HeaderRow:
    """Choose among the first rows, since titles and notes may stand above the header."""
    best = _HeaderRow()
    widest = 0
    for index, row in enumerate(islice(rows, 30)):
        names = [fields.squash(cell[:100]) for cell in row if cell.strip()]
        known_names = [name for name in names if name in known]
        if best.width > 1:
            # Below a header, "pass" and "error" are verdicts rather than names.
            known_names = [name for name in known_names if name not in _VERDICT_WORDS]
        header = _HeaderRow(known=len(known_names), width=len(names), above=index, exported=EXPORT_MARKER in row)
        if _is_better_header(header, best, widest):
            best = header
        width = len(names)
        if index == 0 and _starts_with_index(row, names):
            width += 1
        widest = max(widest, width)
    return best


def _is_better_header(row: _HeaderRow, best: _HeaderRow, widest_above: int) -> bool:
    """A title is narrower than the header, and no row of data may pass for a second header."""
    if best.known < 2 <= row.known:
        return True
    if row.width <= widest_above:
        return False
    is_under_title = widest_above == 1 and row.known > 0
    return row.known > best.known or best.known == 0 or is_under_title


def _starts_with_index(row: list[str], names: list[str]) -> bool:
    """pandas leaves the name of its index blank."""
    return len(names) > 1 and not row[0].strip() and bool(row[1].strip())


def _csv_chunks(source: SourceFile, delimiter: str, header: _HeaderRow) -> Iterator[Chunk]:
    newline = "" if header.exported else None
    with source.file, source.text(newline) as stream:
        reader = csv.reader(stream, delimiter=delimiter, strict=True, skipinitialspace=not header.exported)
        try:
            for chunk in _chunks(reader, header, source.name):
                source.advance()
                yield chunk
        except csv.Error as error:
            raise EvalstoreError(
                f"{source.name}, line {reader.line_num}: not valid CSV ({error}).",
                'Look at or above that line for an unclosed quote. A quote inside a cell is written "".',
            ) from None


def _chunks(lines: Iterator[list[str]], header: _HeaderRow, name: str) -> Iterator[Chunk]:
    # Our own export is taken to the letter. Elsewhere, line endings and padding are accidents of saving.
    clean: Callable[[str], str] = _without_escape if header.exported else str.strip
    names = next(islice(lines, header.above, None), [])
    if len(names) > MAX_COLUMNS:
        raise EvalstoreError(f"{name} has over {MAX_COLUMNS} columns.", "Write one row for each case.")
    start = header.above + 2
    for rows in values.batched(lines, CHUNK_ROWS):
        numbers: Sequence[int] = range(start, start + len(rows))
        start += len(rows)
        if _may_need_tidying(rows, names):
            numbers, rows = _tidy(numbers, rows, names, name)
        if not rows:
            continue
        if not header.exported and _is_total(rows[-1]):
            raise EvalstoreError(
                f"{name}, row {numbers[-1]}: this looks like a row of totals.",
                "Remove it: every row must stand for itself.",
            )
        columns = [list(map(clean, column)) for column in zip(*rows, strict=True)]
        yield Chunk(numbers, list(map(clean, names)), columns)


def _without_escape(cell: str) -> str:
    """Our exports put an apostrophe before a cell that a spreadsheet would take for a formula."""
    return cell.removeprefix("'")


def _may_need_tidying(rows: list[list[str]], header: list[str]) -> bool:
    """A quick look at the rows' widths and first cells, which spares most chunks `_tidy`."""
    if not header or set(map(len, rows)) != {len(header)}:
        return True
    first_cells = {row[0].strip().lstrip("\ufeff") for row in rows}
    return "" in first_cells or header[0].strip() in first_cells


def _is_total(row: list[str]) -> bool:
    first, *rest = filter(None, map(str.strip, row))
    named = fields.squash(first[:20]) in ("total", "totals", "grandtotal", "average", "mean", "overall")
    numeric = all(re.fullmatch(r"[-\d.,% ]+", cell) for cell in rest)
    return named and numeric and not set(rest) <= {"0", "1"}


def _tidy(
    numbers: Sequence[int], rows: list[list[str]], header: list[str], name: str
) -> tuple[list[int], list[list[str]]]:
    """Drop empty rows and the repeated headers of joined files, and give the rest the header's width."""
    width = len(header)
    kept = {}
    for number, row in zip(numbers, rows, strict=True):
        if not "".join(row).strip():
            continue
        if [row[0].lstrip("\ufeff"), *row[1:]] == header:
            continue
        if "".join(row[width:]).strip():
            raise EvalstoreError(
                f"{name}, row {number}: {len(row)} cells under a header of {width}.",
                "Put quotes round any cell that holds the separator, or a decimal comma.",
            )
        kept[number] = row[:width] + [""] * (width - len(row))
    return list(kept), list(kept.values())
