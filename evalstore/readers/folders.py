"""The output folders of harnesses that spread one run over many files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.readers.registry import FormatReader
from evalstore.readers.source import SourceFile


def document_at(path: Path) -> Any:
    source = SourceFile(str(path))
    with source.file:
        return source.document()


def optional_document(path: Path) -> Any:
    """Return None for a file that is missing or damaged."""
    try:
        return document_at(path)
    except EvalstoreError:
        return None


def files_for(reader: FormatReader, folder: str) -> list[Path]:
    """Return the folder's files in the reader's format, from the first of its usual places that has any."""
    for patterns in reader.places:
        paths: list[Path] = []
        for pattern in patterns.split():
            paths += Path(folder).glob(pattern)
        if _any_recognised(reader, paths):
            return sorted(paths)
    return []


def _any_recognised(reader: FormatReader, paths: Sequence[Path]) -> bool:
    # A damaged file may be another format under the same name. Whoever reads it reports the damage.
    return any(reader.recognises(optional_document(path)) for path in paths)
