"""Turn result files into trials. Only the module of the format at hand is imported."""

from collections.abc import Iterable, Mapping

from evalstore.readers.reading import FileReading, ReadOptions, Settled, case_id
lazy from evalstore.readers import detect, plain, tables

__all__ = ["FileReading", "ReadOptions", "Settled", "case_id", "read", "read_rows"]


def read(path: str, options: ReadOptions) -> FileReading:
    """Read a result file, a harness's output folder, or standard input ("-"), going by its content."""
    return detect.read(path, options)


def read_rows(rows: Iterable[Mapping[str, object]], name: str, options: ReadOptions) -> FileReading:
    """Read the plain format from Python mappings. `name` stands for them in messages."""
    return plain.read(tables.from_mappings(rows, name), options)
