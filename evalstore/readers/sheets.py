"""Rows under a header, as spreadsheets save them: CSV, TSV, or a sheet of a workbook.

A merged cell fills the rows that it spans.
"""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

lazy from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from evalstore.errors import EvalstoreError
from evalstore.model.spool import batches
from evalstore.readers import fields, values
from evalstore.readers.source import SourceFile
from evalstore.readers.tables import CHUNK_ROWS, EXPORT_MARKER, MAX_COLUMNS, Chunk, Table

_CHUNK_SIZE = 16 << 20
"""Characters in a chunk of long rows."""

_VERDICT_WORDS = {"pass", "correct", "error", "skip", "skipped", "ok", "success", "match"}


class _HeaderRow(NamedTuple):
    known: int = 0
    """How many of its names we know."""
    width: int = 0
    above: int = 0
    """The number of rows above it."""
    exported: bool = False


class _Sheet(NamedTuple):
    rows: Sequence[Sequence[object]]
    merges: Sequence[tuple[tuple[int, int], tuple[int, int]]]
    """The row and column of each merged area's first cell and of its last."""
    hidden: bool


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
    """Read the sheet that is named, or else the visible one whose header is most like one of cases."""
    sheets = _sheets(source)
    if not sheets:
        raise EvalstoreError(f"{source.name} is empty.", "Check that the eval ran and wrote its results.")
    if wanted is not None and wanted not in sheets:
        raise fields.unmatched(source.name, "rows", wanted, sheets)
    visible = [name for name, sheet in sheets.items() if not sheet.hidden]
    if wanted is None and not visible:
        raise EvalstoreError(
            f"{source.name} has cells only in hidden sheets: {fields.listed(sheets, 4)}.",
            "If one of them holds the results, name it with --map rows=SHEET.",
        )
    headers = {name: _find_header(map(_spelled, sheet.rows), known) for name, sheet in sheets.items()}
    chosen = wanted or max(visible, key=lambda name: (headers[name].known, len(sheets[name].rows)))
    others = [name for name in sheets if name != chosen]
    notes = []
    if wanted is None and others:
        notes.append(f"Read the sheet {chosen!r}, not {fields.listed(others, 4)}. Choose with --map rows=SHEET.")
    rows = _with_merges_filled(sheets[chosen], headers[chosen])
    return Table(source.name, "Excel", _chunks(iter(rows), headers[chosen], source.name), notes=tuple(notes))


def _sheets(source: SourceFile) -> dict[str, _Sheet]:
    """Return the sheets that have any cells, by name."""
    source.file.seek(0)
    sheets = {}
    try:
        workbook = CalamineWorkbook.from_filelike(source.file)
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
            rows = sheet.to_python(skip_empty_area=False)
            if rows:
                hidden = about.visible != SheetVisibleEnum.Visible
                sheets[about.name] = _Sheet(rows=rows, merges=sheet.merged_cell_ranges, hidden=hidden)
    except CalamineError as error:
        raise EvalstoreError(f"{source.name} is a damaged workbook ({error}).", "Save it again, or as CSV.") from None
    source.advance()
    return sheets


def _with_merges_filled(sheet: _Sheet, header: _HeaderRow) -> list[list[str]]:
    """A merged cell keeps its value in its first row only. Give it to the others, but never to other columns."""
    rows = [_spelled(row) for row in sheet.rows]
    # A case that is merely drawn two rows high must not become two trials.
    has_own_cells = [any(map(str.strip, row)) for row in rows]
    for (top, column), (bottom, last_column) in sheet.merges:
        if top >= len(rows) or column >= len(rows[top]):
            continue
        is_title = top < header.above and last_column > column
        if is_title:
            continue
        if top <= header.above:
            bottom = min(bottom, header.above)
        for row in range(top + 1, min(bottom + 1, len(rows))):
            if has_own_cells[row]:
                rows[row][column] = rows[top][column]
    return rows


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


def _row_size(row: list[str]) -> int:
    return sum(map(len, row))


def _chunks(lines: Iterator[list[str]], header: _HeaderRow, name: str) -> Iterator[Chunk]:
    # Our own export is taken to the letter. Elsewhere, line endings and padding are accidents of saving.
    clean: Callable[[str], str] = _without_escape if header.exported else str.strip
    names = next(islice(lines, header.above, None), [])
    if len(names) > MAX_COLUMNS:
        raise EvalstoreError(f"{name} has over {MAX_COLUMNS} columns.", "Write one row for each case.")
    start = header.above + 2
    for rows in batches(lines, _row_size, CHUNK_ROWS, _CHUNK_SIZE):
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
