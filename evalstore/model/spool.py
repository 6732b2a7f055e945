"""Hold more text than should be in memory, in a temporary file that has no name."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from threading import Lock
from typing import IO
lazy import pickle
lazy import tempfile

_IN_MEMORY = 16 << 20
"""Bytes of long texts that a spool keeps in memory before it turns to its file."""
_LONG = 256
"""A shorter text takes little more memory than the note of its place would."""
_BATCHES_IN_MEMORY = 16


def batches[T](
    items: Iterable[T], size_of: Callable[[T], int], most: int = 2048, room: int = 2 << 20
) -> Iterator[list[T]]:
    """Yield lists of at most `most` items. A list ends sooner once its items' sizes add up to `room`."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= room or len(batch) >= most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Spooled:
    """Bytes that are in a spool's file. `bytes` fetches them."""

    __slots__ = ("_size", "_spool", "_start")

    def __init__(self, spool: Spool, start: int, size: int) -> None:
        self._spool, self._start, self._size = spool, start, size

    def __len__(self) -> int:
        return self._size

    def __bytes__(self) -> bytes:
        return self._spool.read(self._start, self._size)

    def __reduce__(self) -> tuple[type[bytes], tuple[bytes]]:
        """Another process cannot read this one's file, so it gets the bytes."""
        return bytes, (bytes(self),)


Held = bytes | Spooled


class Spool:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._room = _IN_MEMORY
        self._file: IO[bytes] | None = None
        self._lock = Lock()

    def hold(self, data: bytes) -> Held:
        if len(data) < _LONG:
            return data
        with self._lock:
            if len(data) <= self._room:
                self._room -= len(data)
                return data
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start = self._file.seek(0, 2)
            self._file.write(data)
        return Spooled(self, start, len(data))

    def hold_all(self, cells: list[bytes]) -> list[bytes] | list[Held]:
        sizes = list(map(len, cells))
        if max(sizes, default=0) < _LONG:
            return cells
        with self._lock:
            if sum(sizes) <= self._room:
                self._room -= sum(sizes)
                return cells
        return list(map(self.hold, cells))

    def read(self, start: int, size: int) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


class SpooledList[T]:
    """Items that can be gone through many times. Only this process's own objects are ever unpickled."""

    def __init__(self, batches: Iterable[list[T]]) -> None:
        spool = Spool()
        self._batches: list[list[T] | Held] = []
        self._size = 0
        for batch in batches:
            is_early = len(self._batches) < _BATCHES_IN_MEMORY
            self._batches.append(batch if is_early else spool.hold(pickle.dumps(batch)))
            self._size += len(batch)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[T]:
        for batch in self._batches:
            yield from batch if isinstance(batch, list) else pickle.loads(bytes(batch))
