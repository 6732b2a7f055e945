"""Recognise a file by its content and hand it to its reader."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from evalstore.errors import EvalstoreError
from evalstore.readers import fields, registry, table_files, tables
from evalstore.readers.reading import FileReading, ReadOptions, UnclearError
from evalstore.readers.registry import FormatReader
from evalstore.readers.source import SourceFile, explained


def read(path: str, options: ReadOptions) -> FileReading:
    readers = registry.named(options.format)
    fields.checked_map(options.map)
    with explained(path), _no_collection():
        if path != "-" and os.path.isdir(path):
            return _read_folder(path, options)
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


def _read_folder(folder: str, options: ReadOptions) -> FileReading:
    from evalstore.readers import folders, lm_eval

    files = folders.run_files(folder)
    if len(files) > 1:
        return lm_eval.read_tasks(folder, (SourceFile(file, options.progress) for file in files), options)
    reading = read(files[0], options)
    reading.name = folder
    return reading


def _read(source: SourceFile, named: list[FormatReader], options: ReadOptions) -> FileReading:
    syntax = table_files.syntax(source)
    readers = [reader for reader in named if syntax in reader.syntaxes]
    if not readers:
        usual = dict.fromkeys(syntax for reader in named for syntax in reader.syntaxes)
        raise EvalstoreError(
            f"{source.name} looks like {syntax}, but {named[0].name} results are {' or '.join(usual)}.",
            "Leave out --from, or check the file.",
        )
    reading: FileReading
    if syntax == "zip":
        reading = readers[0].load().read_archive(source, options)
    elif syntax == "XML":
        reading = readers[0].load().read(source, options)
    elif syntax == "JSON":
        reading = _read_document(source, readers, options)
        source.file.close()
    elif syntax == "JSON Lines" and (reader := _harness(source.first_row(), readers)):
        reading = reader.load().read_lines(source, options)
    else:
        reading = _read_table(
            table_files.from_source(source, syntax, fields.KNOWN, _rows(source, options)), readers, options
        )
    return reading


def _rows(source: SourceFile, options: ReadOptions) -> str | None:
    """A suite's [map] describes its harness's files, not our exports."""
    return None if tables.EXPORT_MARKER.encode() in source.head else options.map.get("rows")


def _harness(record: object, readers: list[FormatReader]) -> FormatReader | None:
    """Return the reader that takes the file as it is, rather than as a table."""
    own = [reader for reader in readers if not reader.takes_tables]
    if len(readers) == len(own) == 1:
        return own[0]
    return next((reader for reader in own if reader.recognises(record)), None)


def _read_document(source: SourceFile, readers: list[FormatReader], options: ReadOptions) -> FileReading:
    document = source.document()
    reader = _harness(document, readers)
    if reader is None:
        try:
            table = table_files.from_document(document, source.name, _rows(source, options))
        except UnclearError as error:
            raise _with_answer(error, source.name, options) from None
        return _read_table(table, readers, options)
    module = reader.load()
    if hasattr(module, "read_document"):
        return cast(FileReading, module.read_document(document, source.name, options))
    return cast(FileReading, module.read_lines(source, options))  # A single line is a document too.


def _with_answer(error: UnclearError, name: str, options: ReadOptions) -> UnclearError:
    from evalstore.readers.record_command import answer

    if not error.proposal or not all(error.proposal.values()):
        return error
    lines = answer(name, options._replace(map={**options.map, **error.proposal}))
    return UnclearError(error.cause, "\n".join([error.remedy, *lines]))


def _read_table(table: tables.Table, readers: list[FormatReader], options: ReadOptions) -> FileReading:
    readers = [reader for reader in readers if reader.takes_tables]
    chosen = readers[-1]
    table, first = table.peeked()
    if first and len(readers) > 1:
        if tables.EXPORT_MARKER in first.names:
            options = options._replace(map={})
        else:
            _, record = next(first.records())
            chosen = next(one for one in readers if one.recognises(record) or (one.claims and one.claims(first)))
    reading: FileReading = chosen.load().read(table, options)
    reading.notes[:0] = table.notes
    reading.began = reading.began or table.began
    if table.unrun:
        reading.cut_short(f"the file lists {table.unrun} more as not run")
    return reading
