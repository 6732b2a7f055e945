"""A result file as bytes, text and JSON, with the errors that each can give."""

import io
import json
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, BinaryIO
lazy import shutil
lazy import tempfile

lazy import msgspec

from evalstore.errors import EvalstoreError

CHUNK_CHARS = 1 << 18
_HEAD_BYTES = 1 << 18


@cache
def _fast_parser() -> Callable[[str | bytes], Any]:
    return msgspec.json.Decoder().decode


def loads(data: str | bytes) -> Any:
    try:
        return _fast_parser()(data)
    except ValueError:
        return _loads_slowly(data)


def _loads_slowly(data: str | bytes) -> Any:
    """Python writes bare NaN and JavaScript writes half an emoji. Only this parser takes those."""
    text = data if isinstance(data, str) else str(data, "utf-8")
    value = json.loads(text)
    if re.search(r"\\u[dD][89a-fA-F]", text):
        return json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    return value


def not_utf8(name: str) -> EvalstoreError:
    return EvalstoreError(
        f"{name} is not UTF-8 text: it has another encoding, or is a binary file.",
        'Save it with the UTF-8 encoding ("CSV UTF-8" in Excel, `Out-File -Encoding utf8` in PowerShell).',
    )


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Translate the failures that can come up anywhere in a file."""
    try:
        yield
    except OSError as error:
        raise EvalstoreError(f"Cannot read {name}: {error.strerror or error}.", "Check the path.") from None
    except UnicodeDecodeError:
        raise not_utf8(name) from None
    except RecursionError:
        raise EvalstoreError(f"{name} is nested too deeply.", "Check that it is a result file.") from None


class SourceFile:
    """An open, seekable file. Whoever reads it last closes it."""

    def __init__(self, path: str, progress: Callable[[int], None] | None = None) -> None:
        self.name = "standard input" if path == "-" else path
        self._progress = progress
        self._reported = 0
        with explained(self.name):
            self.file = _spool(sys.stdin.buffer) if path == "-" else _open(path)
            self.head = self.file.read(_HEAD_BYTES)
        # The fast parser takes longer to import than the slow one takes over a small file.
        self._is_small = len(self.head) < _HEAD_BYTES
        self._loads: Callable[[str | bytes], Any] = _loads_slowly if self._is_small else loads

    def advance(self) -> None:
        """Report the bytes that were read since the last report."""
        if not self._progress:
            return
        position = self.file.tell()
        if position > self._reported:
            self._progress(position - self._reported)
            self._reported = position

    @contextmanager
    def text(self, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
        with explained(self.name):
            self.file.seek(0)
            stream = io.TextIOWrapper(self.file, "utf-8-sig", newline=newline)
            try:
                yield stream
            finally:
                if not self.file.closed:
                    stream.detach()

    def document(self, outline: Callable[[bytes], Any] | None = None) -> Any:
        """`outline` is a quicker way to parse it, which gives None if it cannot."""
        with explained(self.name):
            self.file.seek(0)
            data = self.file.read().removeprefix(BOM_UTF8)
            self.advance()
            try:
                return (outline and outline(data)) or self._loads(data)
            except UnicodeDecodeError:
                raise not_utf8(self.name) from None
            except ValueError as error:
                raise self._invalid(error, getattr(error, "lineno", 1)) from None

    def lines(self, cut_short: Callable[[str], None] | None = None) -> Iterator[tuple[Sequence[int], list[Any]]]:
        """Yield JSON Lines in chunks, with their numbers. `cut_short` forgives a half-written last line."""
        parse = _loads_slowly if self._is_small else _fast_parser()
        with self.text() as stream:
            start = 1
            while True:
                lines = stream.readlines(CHUNK_CHARS)
                if not lines:
                    return
                numbers = range(start, start + len(lines))
                start = numbers.stop
                self.advance()
                try:
                    values = list(map(parse, lines))
                except ValueError:
                    yield self._one_by_one(numbers, lines, cut_short)
                else:
                    yield numbers, values

    def rows(self, cut_short: Callable[[str], None] | None = None) -> Iterator[tuple[int, Any]]:
        for numbers, values in self.lines(cut_short):
            yield from zip(numbers, values, strict=True)

    def first_row(self) -> Any:
        with self.text() as stream:
            for number, line in enumerate(stream, 1):
                if line.strip():
                    _, values = self._one_by_one([number], [line], cut_short=None)
                    return values[0] if values else None
        return None

    def _one_by_one(
        self, numbers: Sequence[int], lines: list[str], cut_short: Callable[[str], None] | None
    ) -> tuple[list[int], list[Any]]:
        """Parse lines of which some are blank or invalid. Return the numbers and the values of the others."""
        kept, values = [], []
        for number, line in zip(numbers, lines, strict=True):
            # Files that were joined end to end have a byte-order mark at each seam.
            content = line.lstrip("\ufeff").strip()
            if not content:
                continue
            try:
                values.append(self._loads(content))
                kept.append(number)
            except ValueError as error:
                if line.endswith("\n") or not cut_short:
                    raise self._invalid(error, number) from None
                cut_short(f"line {number} is half written")
        return kept, values

    def _invalid(self, error: ValueError, line: int) -> EvalstoreError:
        why = f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        return EvalstoreError(
            f"{self.name}, line {line}: not valid JSON ({why}).",
            "Fix that line, or write the file again if it was cut short. JSON Lines has one object a line.",
        )


def _open(path: str) -> BinaryIO:
    file = open(path, "rb", buffering=1 << 18)  # noqa: SIM115
    if file.seekable():
        return file
    with file:
        return _spool(file)


def _spool(pipe: BinaryIO) -> BinaryIO:
    """Recognising a format reads the start twice, and a zip file is read from its end."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    shutil.copyfileobj(pipe, copy)
    copy.seek(0)
    return copy
