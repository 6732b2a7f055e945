"""JSON members of a zip file, within bounds."""

import copy
import io
import zipfile
import zlib
from compression import zstd
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.readers.source import SourceFile, loads

MAX_MEMBER = 512 << 20
MAX_RATIO = 200
ALWAYS_ALLOWED = 64 << 20
_ZSTANDARD = 93
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, ValueError, OSError, RuntimeError, OverflowError)


class ZipArchive:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        try:
            self._zip = zipfile.ZipFile(source.file)
        except _DAMAGE as error:
            raise self._damaged(error) from None
        # A sample that ran again is stored again under its name, and the last copy wins.
        self.names = {member.filename: member for member in self._zip.infolist()}
        sizes = [member.file_size for member in self.names.values()]
        allowed = max(ALWAYS_ALLOWED, MAX_RATIO * source.file.seek(0, io.SEEK_END))
        if max(sizes, default=0) > MAX_MEMBER or sum(sizes) > allowed:
            raise EvalstoreError(
                f"{source.name} would unpack to {sum(sizes) >> 20} MiB. The limits are "
                f"{MAX_MEMBER >> 20} MiB for one member, and {MAX_RATIO} times the file's size.",
                "If it is a real log, convert it with `inspect log convert --to json`.",
            )

    def json(self, name: str) -> Any:
        try:
            value = loads(self._bytes(self.names[name]))
        except _DAMAGE as error:
            raise self._damaged(f"{name!r}: {error}") from None
        self._source.advance()
        return value

    def _bytes(self, member: zipfile.ZipInfo) -> bytes:
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with self._zip.open(member) as stream:
                return stream.read(member.file_size)
        if member.compress_type != _ZSTANDARD:
            raise ValueError("unknown compression")
        # zipfile stops after the first Zstandard frame and sets no bound on one, so take the raw bytes.
        raw = copy.copy(member)
        raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
        del raw.CRC
        with self._zip.open(raw) as packed, zstd.ZstdFile(packed) as unpacked:
            data: bytes = unpacked.read(member.file_size)
        if zlib.crc32(data) != member.CRC:
            raise ValueError("wrong checksum")
        return data

    def _damaged(self, why: object) -> EvalstoreError:
        return EvalstoreError(
            f"{self._source.name} is a damaged zip file ({why}).", "Wait for the eval to end, or copy the log again."
        )
