"""Recognise a file by its content and hand it to its reader. A folder must hold just one run."""

import gc
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from evalstore.errors import EvalstoreError
from evalstore.readers import fields, registry, remembered, table_files, tables
from evalstore.readers.reading import FileReading, ReadOptions, Settled, UnclearError
from evalstore.readers.registry import FormatReader
from evalstore.readers.source import SourceFile, explained
lazy from evalstore.readers import folders, lm_eval
lazy from evalstore.readers.choices import with_choices
lazy from evalstore.readers.lm_eval import SAMPLES_FILE
lazy from evalstore.readers.promptfoo_file import outline

_RESULT_SUFFIXES = (".eval", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xml")
_PROMPTFOO_START = rb'\{[^{[]*"results": ?\{\s*"version"'
_LARGE = 2_000_000
_INDEX_FILES = ("logs.json", "listing.json", "eval-set.json")


def read(path: str, options: ReadOptions) -> FileReading:
    readers = registry.named(options.format)
    options = remembered.without_defaults(options)
    with explained(path), _no_collection():
        if path != "-" and os.path.isdir(path):
            return _read_folder(path, readers, options)
        source = SourceFile(path, options.progress)
        try:
            reading = _read(source, readers, options)
        except BaseException:
            source.file.close()
            raise
    if isinstance(reading.trials, list):
        source.file.close()
    # A plain file cannot say that it is unfinished, so a program that streams one keeps a marker beside it.
    if os.path.exists(f"{path}.partial"):
        reading.cut_short("the program that wrote them did not finish")
    return reading


@contextmanager
def _no_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and looking for them took two thirds of the time on a large log."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _call(reader: FormatReader, function: str, *arguments: object, options: ReadOptions) -> FileReading:
    return remembered.read_as_before(reader.name, partial(getattr(reader.load(), function), *arguments), options)


def _read_folder(folder: str, readers: list[FormatReader], options: ReadOptions) -> FileReading:
    for reader in readers:
        files = folders.files_for(reader, folder)
        if files:
            return _call(reader, "read_files", folder, files, options=options)
    files = _files_of_one_run(folder)
    if len(files) > 1:
        sources = (SourceFile(str(file), options.progress) for file in files)
        return remembered.read_as_before("lm-eval", partial(lm_eval.read_tasks, folder, sources), options)
    reading = read(str(files[0]), options)
    reading.name = folder
    return reading


def _files_of_one_run(folder: str) -> list[Path]:
    """Return the folder's one result file, or the samples files of its one lm-eval run."""
    paths = [*Path(folder).glob("*"), *Path(folder).glob("*/*")]
    files = sorted(filter(_is_result_file, paths))
    samples = []
    runs = set()
    for path in files:
        match = SAMPLES_FILE.fullmatch(path.name)
        if match:
            samples.append(path)
            runs.add((path.parent, match["time"]))
    if len(runs) == 1:
        return samples
    if len(files) == 1:
        return files
    if not files:
        raise EvalstoreError(f"The folder {folder} has no result files.", "Name the file itself.")
    names = [path.relative_to(folder).as_posix() for path in reversed(samples or files)]
    raise EvalstoreError(
        f"The folder {folder} holds more than one run: {fields.listed(names, 4)}.",
        "Name the file or files of the run that you mean.",
    )


def _is_result_file(path: Path) -> bool:
    if path.name in _INDEX_FILES:
        return False
    is_named_like_one = path.suffix in _RESULT_SUFFIXES or path.name.startswith("test_run_")
    return is_named_like_one and path.is_file()


def _read(source: SourceFile, named: list[FormatReader], options: ReadOptions) -> FileReading:
    syntax = table_files.syntax(source)
    readers = [reader for reader in named if syntax in reader.syntaxes]
    if not readers:
        raise _wrong_syntax(source, syntax, named)
    if syntax in ("zip", "XML"):
        with source.file:
            return _call(readers[0], "read_archive" if syntax == "zip" else "read", source, options=options)
    if syntax == "JSON":
        with source.file:
            return _read_document(source, readers, options)
    if syntax == "JSON Lines":
        reader = _harness_reader(source.first_row(), readers)
        if reader:
            with source.file:
                return _call(reader, "read_lines", source, options=options)
    with _path_of_rows(source, options, has_several=syntax == "Excel") as rows:
        table = table_files.from_source(source, syntax, fields.KNOWN, rows)
    return _read_table(table, readers, options)


def _wrong_syntax(source: SourceFile, syntax: str, named: list[FormatReader]) -> EvalstoreError:
    usual: dict[str, None] = {}
    for reader in named:
        usual |= dict.fromkeys(reader.syntaxes)
    return EvalstoreError(
        f"{source.name} looks like {syntax}, but {named[0].name} results are {' or '.join(usual)}.",
        "Leave out --from, or check the file.",
    )


@contextmanager
def _path_of_rows(source: SourceFile, options: ReadOptions, *, has_several: bool) -> Iterator[str | None]:
    """Yield the map's `rows` or, if the file may have several sets, the last one's. Our exports need neither."""
    earlier = remembered.given_before(options) if has_several else {}
    is_export = tables.EXPORT_MARKER.encode() in source.head
    with remembered.named_in_errors(earlier):
        yield None if is_export else options.map.get("rows", earlier.get("rows"))


def _harness_reader(record: object, readers: list[FormatReader]) -> FormatReader | None:
    """Return the reader that takes the file as it is, rather than as a table."""
    for reader in readers:
        if reader.takes_tables:
            continue
        if len(readers) == 1 or reader.recognises(record):
            return reader
    return None


def _large_promptfoo_document(source: SourceFile, readers: list[FormatReader]) -> object:
    if source.file.seek(0, os.SEEK_END) < _LARGE or not re.match(_PROMPTFOO_START, source.head):
        return None
    document = source.document(outline)
    reader = _harness_reader(document, readers)
    return document if reader and reader.name == "promptfoo" else None


def _read_document(source: SourceFile, readers: list[FormatReader], options: ReadOptions) -> FileReading:
    document = _large_promptfoo_document(source, readers) or source.document()
    reader = _harness_reader(document, readers)
    if reader is None and isinstance(document, dict) and any(one.recognises(document) for one in readers):
        # JSON Lines with a single line, whose lists are that one case's own.
        return _read_table(
            tables.Table(source.name, "JSON", tables.in_chunks([document], source.name)), readers, options
        )
    if reader is None:
        try:
            with _path_of_rows(source, options, has_several=isinstance(document, dict)) as rows:
                table = table_files.from_document(document, source.name, rows)
        except UnclearError as error:
            raise with_choices(error, error.choices, source.name, options) from None
        return _read_table(table, readers, options)
    if hasattr(reader.load(), "read_document"):
        return _call(reader, "read_document", document, source.name, options=options)
    return _call(reader, "read_lines", source, options=options)  # A single line is a document too.


def _table_reader(first: tables.Chunk, readers: list[FormatReader], settled: Settled) -> FormatReader:
    for reader in readers:
        continues = getattr(reader.load(), "continues", None) if settled.roles.get("reader") == reader.name else None
        if continues and continues(first, settled):
            return reader
    return next(reader for reader in readers if reader.recognises_table(first))


def _read_table(table: tables.Table, readers: list[FormatReader], options: ReadOptions) -> FileReading:
    readers = [reader for reader in readers if reader.takes_tables]
    chosen = readers[-1]  # The plain reader, unless the user named a format.
    table, first = table.peeked()
    names = first.names if first and chosen.name == "plain" else ()
    if tables.EXPORT_MARKER in names:
        reading = remembered.read_exported(partial(chosen.load().read, table), options)
    elif tables.RECORDER_MARKER in names:
        reading = remembered.read_recorded(partial(chosen.load().read, table), options)
    else:
        if first and len(readers) > 1:
            chosen = _table_reader(first, readers, options.settled)
        columns = first.names if first and chosen.name == "plain" else ()
        reading = remembered.read_as_before(chosen.name, partial(chosen.load().read, table), options, columns)
    reading.notes[:0] = table.notes
    reading.began = reading.began or table.began
    if table.unrun:
        reading.cut_short(f"the file lists {table.unrun} more as not run")
    return reading
