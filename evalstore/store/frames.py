"""The envelope of a stored file, and the encodings of the columns inside it.

A fetched store is untrusted: nothing here allocates more than a stated limit. Decoders raise ValueError.
"""

import sys
from array import array
from collections.abc import Iterable, Sequence
from compression import zstd
from hashlib import sha256
from typing import Any

import msgpack

from evalstore.errors import DamageError, EvalstoreError

FORMAT = 3
"""1: the first format. 2: a run's files are stamped with its id, and its header says what it adds to.
3: a file holds several chunks and several runs, and long texts refer to what they have in common."""
MAGIC = b"\x93" + msgpack.packb(b"evalstore\0")
"""An array of three begins; the NUL makes Git and whitespace fixers treat the file as binary."""

_PLAIN = MAGIC + msgpack.packb(1)
_STAMP_EVERY = 64
"""Git compares files in pieces of at most this many bytes, to find renames."""
_ID_BYTES = 8
"""Of a run file's name."""
PIECE_FRAME = 2 * _ID_BYTES + 5
"""What a chunk takes in a file besides its own bytes and their stamps."""

CHUNK = 480_000
"""Bytes of chunks in one file, which keeps it under the 500 KB that large-file hooks allow."""
MAX_FILE = 1 << 20
MAX_CHUNKS = 600
MAX_CASES = 5_000_000
MAX_TRIALS = 20_000_000
MAX_NAMES = 128 << 20
"""Bytes in one column of ids, types or tags."""
MAX_TEXT = 64 << 20
"""Bytes in one block of text, and so in one cell."""


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:16]


def wrap(payload: object) -> bytes:
    """Return a chunk in its plain form, of which digests are taken. It is the same in every run."""
    return _PLAIN + msgpack.packb(payload)


def _pieces(size: int, piece: int) -> int:
    """Return how many pieces it takes to hold `size` bytes."""
    return (size + piece - 1) // piece


def _stamps(name: bytes, size: int) -> bytes:
    """Return the bytes of a name that a stamped payload of that size holds."""
    needed = _pieces(size, _STAMP_EVERY)
    return (name * _pieces(needed, len(name)))[:needed]


def _stamped(plain: bytes, name: bytes) -> bytes:
    payload = plain[len(_PLAIN) :]
    between_stamps = _STAMP_EVERY - 1
    body = bytearray(len(payload) + _pieces(len(payload), between_stamps))
    body[::_STAMP_EVERY] = _stamps(name, len(body))
    # One slice for each place between two stamps is far quicker than one for each piece.
    for offset in range(between_stamps):
        body[offset + 1 :: _STAMP_EVERY] = payload[offset::between_stamps]
    return name + body + name


def stamped(chunks: Iterable[bytes], name: str) -> bytes:
    """Return a file as it is committed: each chunk with its run file's name around it and all through it.

    Versions have chunks in common. Git would take a deleted file for renamed to a newer one, and a merge with a side
    that changed the same folder would then conflict. No two stamped files look alike to it, yet they pack as deltas.
    """
    pieces = [_stamped(chunk, bytes.fromhex(name)) for chunk in chunks]
    return MAGIC + msgpack.packb(FORMAT) + msgpack.packb(pieces)


def _unstamped(piece: object, expected_name: str | None) -> bytes:
    if not isinstance(piece, bytes) or len(piece) < 2 * _ID_BYTES:
        raise ValueError("it has the wrong shape")
    name = piece[:_ID_BYTES]
    body = bytearray(piece[_ID_BYTES:-_ID_BYTES])
    stamps_agree = piece.endswith(name) and body[::_STAMP_EVERY] == _stamps(name, len(body))
    if not stamps_agree or expected_name not in (None, name.hex()):
        raise ValueError("its content does not match its digest")
    del body[::_STAMP_EVERY]
    return _PLAIN + body


def unpack(data: bytes) -> Any:
    try:
        return msgpack.unpackb(data, use_list=False, max_array_len=1 << 16, max_map_len=1 << 16, max_ext_len=0)
    except (ValueError, msgpack.UnpackException) as error:
        raise ValueError(f"it is not valid msgpack ({error})") from None


class Envelope:
    """A stored file of any format, as one or more chunks."""

    def __init__(self, path: str, data: bytes) -> None:
        if data.startswith(b"version https://git-lfs"):
            raise DamageError(path, "it is a Git LFS pointer, and results must be stored in Git itself")
        if not data.startswith(MAGIC) or not len(MAGIC) < len(data) <= MAX_FILE or not data[len(MAGIC)]:
            raise DamageError(path, "it is not an evalstore file")
        self.format = data[len(MAGIC)]
        if self.format > FORMAT:
            raise EvalstoreError(
                f"{path} has format {self.format}, which is newer than this evalstore reads (format {FORMAT}).",
                "Upgrade evalstore. If nobody has a newer one, the file is damaged: restore it from Git.",
            )
        self._path = path
        self._pieces: tuple[Any, ...] = (data,)
        if self.format > 1:
            payload = unwrap(path, data)
            self._pieces = payload if self.format > 2 and isinstance(payload, tuple) else (payload,)

    def __len__(self) -> int:
        return len(self._pieces)

    def chunk(self, position: int, expected: str | None = None, name: str | None = None) -> bytes:
        """Return a chunk in its plain form. Check it against the digest `expected`, and its stamps against `name`."""
        if position >= len(self._pieces):
            raise DamageError(self._path, "it lacks a part")
        try:
            plain: bytes = self._pieces[0] if self.format == 1 else _unstamped(self._pieces[position], name)
        except ValueError as error:
            raise DamageError(self._path, str(error)) from None
        if expected is not None and digest(plain) != expected:
            raise DamageError(self._path, "its content does not match its digest")
        return plain


def unwrap(path: str, data: bytes) -> Any:
    """Return the payload of a chunk in its plain form, or of a file."""
    try:
        return unpack(data)[2]
    except ValueError as error:
        raise DamageError(path, str(error)) from None


def _as_prefix(shared: bytes) -> tuple[zstd.ZstdDict, int] | None:
    return zstd.ZstdDict(shared, is_raw=True).as_prefix if shared else None


def compress(data: bytes, total: int = 0, shared: bytes = b"") -> bytes:
    """Spend more effort where there is little to do. `total` is the size of the column that `data` is from.

    The frame may refer to `shared`, which is then needed to read it.
    """
    size = total or len(data)
    if size < 1 << 18:
        level = 15
    elif total and size < 1 << 23:
        level = 9
    else:
        level = 3
    if not shared:
        return zstd.compress(data, level)
    # Without long matches, a quick level spells each copy of a long text as many short ones.
    setting = zstd.CompressionParameter
    options: dict[int, int] = {setting.compression_level: level, setting.enable_long_distance_matching: 1}
    return zstd.compress(data, options=options, zstd_dict=_as_prefix(shared))


def decompress(frame: object, limit: int, shared: bytes = b"") -> bytes:
    if not isinstance(frame, bytes):
        raise ValueError("a column is missing")
    reader = zstd.ZstdDecompressor(_as_prefix(shared))
    try:
        if (zstd.get_frame_info(frame).decompressed_size or 0) > limit:
            raise ValueError("a column is larger than it may be")
        data = reader.decompress(frame, limit + 1)
    except zstd.ZstdError as error:
        raise ValueError(f"a column does not decompress ({error})") from None
    if len(data) > limit or not reader.eof:
        raise ValueError("a column is cut short, or larger than it may be")
    return data


def room_for_names(rows: int) -> int:
    return min(MAX_NAMES, (1 << 20) + 4096 * rows)


def pack_names(names: Sequence[str], limit: int) -> bytes:
    data = "\0".join(names).encode()
    if len(data) > limit:
        raise EvalstoreError(f"The ids or tags take over {limit >> 20} MB.", "Shorten them, or split the suite.")
    return compress(data)


def unpack_names(frame: object, most: int, limit: int) -> list[str]:
    data = decompress(frame, limit)
    if data.count(0) >= most:
        raise ValueError("a column has too many rows")
    return data.decode().split("\0")


def pack_array(values: array[Any]) -> bytes:
    if sys.byteorder == "big":
        values = values[:]
        values.byteswap()
    return compress(values.tobytes())


def unpack_array(frame: object, typecode: str, length: int) -> array[Any]:
    values = array(typecode)
    values.frombytes(decompress(frame, length * values.itemsize))
    if len(values) != length:
        raise ValueError("a column has too few rows")
    if sys.byteorder == "big":
        values.byteswap()
    return values


def pack_codes(codes: Sequence[int]) -> bytes:
    if isinstance(codes, bytes):
        return compress(codes)
    return pack_array(array("I", codes))


def unpack_codes(frame: object, length: int, distinct: int) -> Sequence[int]:
    """Return positions among `distinct` values: a byte each if that is enough, else four."""
    codes: Sequence[int]
    if distinct > 256:
        codes = unpack_array(frame, "I", length)
        valid = max(codes) < distinct
    else:
        codes = unpack_array(frame, "B", length).tobytes()
        valid = _all_below(codes, distinct)
    if not valid:
        raise ValueError("a column refers to a value that it does not have")
    return codes


def _all_below(codes: bytes, limit: int) -> bool:
    """Deleting the allowed bytes and finding none left is far quicker than `max`."""
    return not codes.translate(None, delete=bytes(range(limit)))
