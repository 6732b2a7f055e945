"""Tell a file's syntax by its content, and open it as a table."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain, filterfalse, islice
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.readers import fields, values
from evalstore.readers.source import SourceFile, not_utf8
from evalstore.readers.tables import Chunk, Table, chunk_of, in_chunks
from evalstore.readers.totals import totals_in
lazy from evalstore.readers import json_layout, sheets
lazy from evalstore.readers.zip_archive import ZipArchive

_FEWEST_FIRST_ROWS = 100
"""What the columns hold is decided by the first chunk."""
_START_KEYS = ("startedat", "starttime", "runstartedat", "startedatutc")


def syntax(source: SourceFile) -> str:
    """Return "zip", "Excel", "XML", "JSON", "JSON Lines" or "CSV"."""
    if source.head.startswith(b"PK\x03\x04"):
        return "Excel" if "xl/workbook.xml" in ZipArchive(source).names else "zip"
    if b"\0" in source.head[:64]:
        raise not_utf8(source.name)
    start = source.head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not start:
        raise EvalstoreError(f"{source.name} is empty.", "Check that the eval ran and wrote its results.")
    if start.startswith(b"```"):
        raise EvalstoreError(f"{source.name} starts with a Markdown fence.", "Remove the ``` lines.")
    if re.match(rb'(?![{[<])([^\t\n]*\n){1,20}?(\[\s*)?\{\s*"[^"]', start):
        title = start.splitlines()[0][:60].decode(errors="replace")
        raise EvalstoreError(
            f"{source.name} has text above its JSON: {title!r}.",
            "Remove it. If a program printed it, send that to standard error instead.",
        )
    if start.startswith(b"<"):
        return "XML"
    if start.startswith(b'"{\\'):  # JSON that was encoded twice.
        return "JSON"
    if not start.startswith(b"{"):
        return "JSON" if re.match(rb'\[\s*([][{"\d]|$)', start) else "CSV"
    return "JSON Lines" if _has_an_object_a_line(source) else "JSON"


def _lines_in(line: bytes) -> list[bytes]:
    """Split at carriage returns. Most files have none, and one line may be the whole file."""
    return line.splitlines(keepends=True) if b"\r" in line else [line]


def _is_one_line(source: SourceFile) -> bool:
    """Look a piece at a time, since the line may be the whole of a large file."""
    source.file.seek(0)
    for piece in iter(partial(source.file.read, 1 << 16), b""):
        if b"\n" in piece or b"\r" in piece:
            return len(piece.splitlines()) == 1 and not source.file.read(1)
    return True


def _has_an_object_a_line(source: SourceFile) -> bool:
    if _is_one_line(source):
        return False
    source.file.seek(0)
    lines = list(islice(filterfalse(bytes.isspace, chain.from_iterable(map(_lines_in, source.file))), 2))
    if len(lines) < 2:
        return False
    # An indented document's first line leaves its brace open, or its second starts with a comma.
    return lines[0].rstrip().endswith(b"}") and not lines[1].lstrip().startswith(b",")


def open_table(path: str, known: Collection[str], rows: str | None = None) -> Table:
    """Read any table. `known` has the squashed column names by which a header is told from a title."""
    source = SourceFile(path)
    kind = syntax(source)
    if kind in ("zip", "XML"):
        source.file.close()
        raise EvalstoreError(f"{source.name} is {kind}, not a table.", "Save it as CSV or JSON.")
    return from_source(source, kind, known, rows)


def from_source(source: SourceFile, kind: str, known: Collection[str], rows: str | None) -> Table:
    """`rows` is the path or the sheet that the user named."""
    if kind == "JSON":
        with source.file:
            return from_document(source.document(), source.name, rows)
    if kind == "Excel":
        with source.file:
            return sheets.from_workbook(source, known, rows)
    if rows is not None:
        raise EvalstoreError(f"{source.name} is {kind}, which has only one set of rows.", "Remove `rows` from the map.")
    return sheets.from_csv(source, known) if kind == "CSV" else from_lines(source)


def from_lines(source: SourceFile) -> Table:
    def chunks() -> Iterator[Chunk]:
        with source.file:
            lines = source.lines()
            first_numbers: list[int] = []
            first_rows: list[Any] = []
            for numbers, rows in lines:
                first_numbers += numbers
                first_rows += rows
                if len(first_rows) >= _FEWEST_FIRST_ROWS:
                    break
            place = f"{source.name}, line"
            yield chunk_of(first_numbers, first_rows, place)
            for numbers, rows in lines:
                yield chunk_of(numbers, rows, place)

    return Table(source.name, "JSON Lines", chunks(), unit="line", close=source.file.close)


def from_document(document: object, name: str, rows: str | None = None) -> Table:
    document = values.structure(document)
    found = json_layout.find_rows(document, name, rows)
    is_one_case = len(found.rows) == 1 and found.rows[0] is document
    began = None if is_one_case else _start_of_run(values.obj(document))
    table = Table(name, "JSON", in_chunks(found.rows, name), notes=found.notes, unrun=found.unrun, began=began)
    if rows is None and found.path:
        return table._replace(totals=totals_in(document, found.rows), path_of_rows=found.path)
    return table


def _start_of_run(document: dict[str, Any]) -> float | None:
    metadata = values.obj(document.get("metadata") or document.get("meta"))
    for key, value in (metadata | document).items():
        if fields.squash(key) in _START_KEYS:
            return values.moment(value)
    return None
