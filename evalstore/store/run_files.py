"""The files that hold runs: a run file with one or more of them, and beside it those with their other chunks.

A chunk is a piece of one part of a run, and is known by its digest. The runs of a file share their equal chunks.

`run` stores each round at once, and at its end replaces those files by one pair, even if they were committed meanwhile.
Rounds that the size cut has split stay apart. A run that is in two files counts once. A whole run drops the uncommitted
text of the runs that it replaces.
"""

from __future__ import annotations  # Or the types of the fields would load the lazy imports.

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, SupportsBytes

from evalstore.errors import DamageError, EvalstoreError
from evalstore.git.trees import Tree
from evalstore.store import frames
lazy from evalstore.model.spool import Held

RUN_FILE = re.compile(r"[0-9a-f]{16}\.msgpack")
_ENDING = re.compile(r"(\.(text-)?\d{1,6})?\.msgpack")
"""What follows a run file's name in the names of its files."""
_TEXT_FILE = re.compile(r"(^|/[0-9a-f]{16}/)[0-9a-f]{16}\.text-")
_OWN = ".msgpack"
_MOST_OPEN = 16


class ChunkPlace(NamedTuple):
    path: str
    position: int
    """Among the file's pieces."""


class OpenFiles:
    """The files that were read last. Several chunks of one are often needed in a row."""

    def __init__(self) -> None:
        self._files: dict[tuple[Tree, str, str | None], frames.Envelope] = {}

    def open(self, tree: Tree, path: str) -> frames.Envelope:
        key = (tree, path, tree.token(path))
        if key not in self._files:
            data = tree.read(path)
            if data is None:
                raise DamageError(path, f"it is missing from {tree.name}")
            if len(self._files) >= _MOST_OPEN:
                del self._files[next(iter(self._files))]
            self._files[key] = frames.Envelope(path, data)
        return self._files[key]


def is_text(part: str) -> bool:
    return part.startswith("text-")


def holds_text(path: str) -> bool:
    """Whether a file holds nothing but text, and so may be purged."""
    return bool(_TEXT_FILE.search(path))


def require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


@contextmanager
def decoding(path: str) -> Iterator[None]:
    """Report whatever goes wrong with a file's payload as damage. Only a plain ValueError has words for a user."""
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        problem = str(error) if type(error) is ValueError else "it has the wrong shape"
        raise DamageError(path, problem) from None


class RunFile:
    """`spare` is another tree that may have a sound copy of a damaged file; digests make it as good."""

    def __init__(self, tree: Tree, folder: str, name: str, files: OpenFiles, spare: Tree | None = None) -> None:
        self.tree = tree
        self.folder = folder
        self.name = name
        self.path = f"{folder}/{name}{_OWN}"
        self.spare = spare
        self._files = files
        self._places: dict[str, ChunkPlace] = {}
        self.format, index = self._from(self.path, self._index)
        with decoding(self.path):
            if self.format < 3:
                self.runs: dict[str, Any] = {name: index}
            else:
                self.runs = {frames.digest(frames.wrap(run)): run for run in index["runs"]}
                require(self.runs, "it holds no run")
                self._place_chunks(index["files"])

    def _index(self, file: frames.Envelope) -> tuple[int, Any]:
        return file.format, frames.unwrap(self.path, file.chunk(0, self.name, self.name))

    def _place_chunks(self, files: Mapping[str, Sequence[str]]) -> None:
        for ending, digests in files.items():
            require(_ENDING.fullmatch(ending), "it names a file wrongly")
            first = 1 if ending == _OWN else 0  # The index comes before them.
            for position, digest in enumerate(digests, first):
                self._places[digest] = ChunkPlace(f"{self.folder}/{self.name}{ending}", position)

    def _from[T](self, path: str, take: Callable[[frames.Envelope], T]) -> T:
        try:
            return take(self._files.open(self.tree, path))
        except EvalstoreError:
            if self.spare is None or self.spare.token(path) is None:
                raise
            return take(self._files.open(self.spare, path))

    def places(self, part: str, digests: Sequence[str]) -> list[ChunkPlace]:
        """Return where the chunks of a part belong. Text that was never committed has no place."""
        if self.format < 3:  # Each had a file of its own.
            numbers = ["", *(f".{number}" for number in range(2, len(digests) + 1))]
            return [ChunkPlace(f"{self.folder}/{self.name}.{part}{number}.msgpack", 0) for number in numbers]
        if all(digest in self._places for digest in digests):
            return [self._places[digest] for digest in digests]
        if not is_text(part):
            raise DamageError(self.path, "it lacks a part")
        return []

    def chunk(self, place: ChunkPlace, digest: str) -> bytes:
        """Return a chunk in its plain form, checked against its digest."""
        return self._from(place.path, lambda file: file.chunk(place.position, digest, self.name))

    @property
    def paths(self) -> list[str]:
        """Its files that are in the tree, itself first."""
        names = [name for name in self.tree.names(self.folder) if name.startswith(f"{self.name}.")]
        return [f"{self.folder}/{name}" for name in sorted(names, key=len)]

    @property
    def is_split(self) -> bool:
        """Whether the size cut has given it more than one file of results and one of text."""
        return len(self.paths) > 2 or not all(map(holds_text, self.paths[1:]))


class _UnwrittenFile(NamedTuple):
    """It is put together only when it is written, since all of a run's files may not fit in memory."""

    name: str
    chunks: Sequence[SupportsBytes]

    def __bytes__(self) -> bytes:
        return frames.stamped(map(bytes, self.chunks), self.name)


class PartChunk(NamedTuple):
    digest: str
    plain: Held


def _room_for(chunks: Iterable[PartChunk]) -> int:
    return sum(len(chunk.plain) + frames.PIECE_FRAME for chunk in chunks)


def _filled(chunks: Iterable[PartChunk]) -> list[list[PartChunk]]:
    """Put different chunks into as many files as the size cut asks for, in their order."""
    files: list[list[PartChunk]] = []
    room = 0
    for chunk in {chunk.digest: chunk for chunk in chunks}.values():
        size = _room_for([chunk])
        if size > room:
            files.append([])
            room = frames.CHUNK
        files[-1].append(chunk)
        room -= size
    return files


def files_of(runs: Sequence[Any], results: Iterable[PartChunk], text: Iterable[PartChunk]) -> dict[str, SupportsBytes]:
    """Return the files for some runs and their chunks, by name. The run file is the last."""
    by_ending = {f".text-{number}{_OWN}": chunks for number, chunks in enumerate(_filled(text), 1)}
    result_files = _filled(results)
    # Every version's run file is read to place a new run, so large results stay out of it altogether.
    if sum(map(_room_for, result_files)) + len(frames.wrap(runs)) <= frames.CHUNK:
        by_ending[_OWN] = result_files[0]
    else:
        by_ending |= {f".{number}{_OWN}": chunks for number, chunks in enumerate(result_files, 1)}
        by_ending[_OWN] = []
    listing = {ending: [chunk.digest for chunk in chunks] for ending, chunks in by_ending.items()}
    index = frames.wrap({"runs": runs, "files": listing})
    if len(index) + _room_for(by_ending[_OWN]) > frames.MAX_FILE * 0.98:  # Stamps take the rest.
        raise EvalstoreError("These results are too large for one run.", 'Set text = "none", or split the suite.')
    name = frames.digest(index)
    files: dict[str, SupportsBytes] = {}
    for ending, chunks in by_ending.items():
        start = [index] if ending == _OWN else []
        files[name + ending] = _UnwrittenFile(name, [*start, *(chunk.plain for chunk in chunks)])
    return files


def run_file_of(files: Iterable[str]) -> str:
    """Return the name that the files of `files_of` have in common."""
    return next(iter(files)).partition(".")[0]
