"""A run read from its files. Each part is loaded, checked and decoded when it is first needed."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from math import isinf
from typing import Any, get_args

from evalstore.errors import DamageError
from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import Column
from evalstore.model.grades import Grades
from evalstore.model.grading import Thresholds
from evalstore.model.history import History, trial_count
from evalstore.model.recorded import Recorded
from evalstore.model.run import Extent, Header, Kind, Run
from evalstore.model.trial import TEXT_FIELDS, Tags
from evalstore.store import frames
from evalstore.store.run_files import ChunkPlace, OpenFiles, PartChunk, RunFile, decoding, is_text, require
lazy from evalstore.model.spool import Spool

DIGEST = re.compile(r"[0-9a-f]{16}")
TAG_SEPARATOR = "\x1f"
LOCAL_TEXT = "evalstore/text"
"""Where `text = "local"` keeps its blocks, inside the Git directory, named by digest."""
RUNNING = "evalstore/running"
"""Where a Python loop keeps its results until it ends, inside the Git directory too."""
_PART = re.compile(r"cases|outcomes|means|numbers|text-(\d{1,6}|[a-z_]{1,20})")
_HISTORY = re.compile(r"(?=[^@]{2})([10esn]*)\+([10esn]*)(?:@([0-9a-f]{16}))?")
_HISTORY_FRAME = 19
"""The most characters in a stored history that are not trials."""
_MOST_GROUPS = 200_000
_MOST_TAGS = 1000
_MOST_BLOCKS = 32
"""Blocks of text that stay in memory."""
_BLOCKS_AT_ONCE = 8
_CELL_SEPARATOR = b"\xff"
_FIRST_FIELDS = frozenset(Header._fields[: Header._fields.index("adds_to")])
"""What every header has. Format 2 added the others."""
_OPTIONAL = {"pass_at": float, "adds_to": tuple}
"""The types of the header's fields that may also be None."""


def content_id(content: dict[str, Any]) -> str:
    return frames.digest(frames.wrap(content))


def _is_int(value: object) -> bool:
    """Unlike `isinstance`, this refuses True and False."""
    return type(value) is int


def _are_digests(values: object) -> bool:
    return isinstance(values, tuple) and all(map(DIGEST.fullmatch, values))


def _header(fields: dict[str, Any]) -> Header:
    header = Header(**{name: value for name, value in fields.items() if name in Header._fields})
    require(fields.keys() >= _FIRST_FIELDS, "its header lacks a field")
    for name, value, default in zip(Header._fields, header, Header(), strict=True):
        require(type(value) in (type(default), _OPTIONAL.get(name)), "its header has the wrong shape")
    for name, way in header.better:
        require(isinstance(name, str) and way in ("higher", "lower"), "it gives a score an unknown direction")
    for name, value in (*header.reading, *header.accepted_grader):
        require(isinstance(name, str) and isinstance(value, str), "it says wrongly how its results were read")
    require(header.kind in get_args(Kind) and 0 < header.clock < 1 << 48, "its header is invalid")
    named = header.replaces + header.follows + header.lineage + header.milestones + (header.adds_to or ())
    require(_are_digests(named), "it names a run or version wrongly")
    return header


class Cache:
    """What has been decoded, shared between trees. Runs with the same cases get the same table object."""

    def __init__(self) -> None:
        self.runs: dict[tuple[str, str | None], list[StoredRun]] = {}
        """By a version's folder and its token."""
        self.snapshots: dict[tuple[tuple[StoredRun, ...], Thresholds, Grades], Recorded | None] = {}
        self.grades: dict[tuple[tuple[str, str | None], ...], Grades] = {}
        """By the paths and tokens of their files."""
        self.tables: dict[tuple[int, tuple[str, ...]], CaseTable] = {}
        """By the number of cases and the digests of their files."""
        self.checked: set[tuple[str | None, str]] = set()
        """The (token, digest) of each file of cases that is known to be sound."""
        self.blocks: dict[tuple[int, tuple[str, ...]], list[bytes]] = {}
        """The cells of text, by their number and the digests of the chunks that they are read from."""
        self.files = OpenFiles()


class StoredRun(Run):
    def __init__(self, file: RunFile, name: str, cache: Cache) -> None:
        self.id = name
        self.file = file
        self.path = file.path
        self._cache = cache
        self._numbers: dict[tuple[str, str], array[float]] = {}
        self._parts: dict[str, dict[str, bytes]] = {}
        self._recent: dict[str, tuple[range, list[bytes]]] = {}
        """By field, the trials and the cells of the block that was read last."""
        self._shared: dict[str, bytes] = {}
        payload = file.runs[name]
        with decoding(self.path):
            self.header = _header(payload["header"])
            require(
                file.folder.endswith(f"/{self.header.version}"),
                f"it belongs in the folder {self.header.version[:16]}; a merge may have moved it",
            )
            self.content: dict[str, Any] = payload["content"]
            self._size = self.content["cases"]
            self._trials = self.content["trials"]
            self.parts: dict[str, tuple[str, ...]] = self.content["parts"]
            self.extents = {name: Extent(*extent) for name, extent in self.content["extents"].items()}
            self._check_content()

    @cached_property
    def content_id(self) -> str:
        return content_id(self.content)

    def _check_content(self) -> None:
        require(_is_int(self._size) and _is_int(self._trials), "its sizes are not numbers")
        sane = 0 < self._size <= min(self._trials, frames.MAX_CASES) and self._trials <= frames.MAX_TRIALS
        require(sane, "it claims an impossible number of cases or trials")
        for part, digests in self.parts.items():
            require(_PART.fullmatch(part) and _are_digests(digests), "it names a part wrongly")
            require(0 < len(digests) <= frames.MAX_CHUNKS, "a part has too many chunks")
        require("cases" in self.parts, "it lacks a part")
        require("means" in self.parts or not self.extents, "it lacks a part")
        for name, (low, high, _) in self.extents.items():
            require(isinstance(name, str) and -1e100 <= low <= high <= 1e100, "a score's range is invalid")
        for number, (field, start, stop) in enumerate(self.content["text"]):
            placed = _is_int(start) and _is_int(stop) and 0 <= start < stop <= self._trials
            require(field in TEXT_FIELDS and placed and f"text-{number}" in self.parts, "its text index is invalid")
        require(type(self.content["local"]) is bool, "it has the wrong shape")

    def _places(self, part: str) -> list[ChunkPlace]:
        return self.file.places(part, self.parts[part])

    def _path_of(self, part: str) -> str:
        """Return the file to name if a part is damaged."""
        places = self._places(part)
        return places[0].path if places else self.path

    def is_in_tree(self, part: str) -> bool:
        """Whether the tree has all of a part's files. Text may be local to one clone, or purged."""
        places = self._places(part)
        return bool(places) and all(self.file.tree.token(place.path) for place in places)

    def _plain_chunks(self, part: str) -> Iterator[bytes]:
        return map(self.file.chunk, self._places(part), self.parts[part], strict=True)

    def chunks(self, part: str, spool: Spool) -> list[PartChunk]:
        """Return a part's chunks for another file; none if its text is local or purged."""
        if is_text(part) and not self.is_in_tree(part):
            return []
        pairs = zip(self.parts[part], self._plain_chunks(part), strict=True)
        return [PartChunk(digest, spool.hold(plain)) for digest, plain in pairs]

    def _columns(self, part: str) -> dict[str, bytes]:
        """Return a part's columns by name, still compressed."""
        return columns_in(self._path_of(part), self._plain_chunks(part))

    @cached_property
    def table(self) -> CaseTable:
        cache = self._cache
        digests = self.parts["cases"]
        key = (self._size, digests)
        tokens = [self.file.tree.token(place.path) for place in self._places("cases")]
        files = set(zip(tokens, digests, strict=True))
        if key in cache.tables and files <= cache.checked:
            return cache.tables[key]
        # Another run may have given the table already, but this run's own files must still be sound.
        columns = self._columns("cases")
        if self.file.spare is None and all(tokens):
            cache.checked |= files
        if key not in cache.tables:
            cache.tables[key] = _decode_table(self._path_of("cases"), columns, self._size)
        return cache.tables[key]

    @cached_property
    def histories(self) -> Column[History]:
        # Outcomes are in the run's own file, unless they are too large for it.
        columns = self._columns("outcomes") if "outcomes" in self.parts else None
        with decoding(self.path):
            columns = columns or self.content["outcomes"]
            names = frames.unpack_names(columns["histories"], self._size, self._trials + _HISTORY_FRAME * self._size)
            require(len(set(names)) == len(names), "it holds an unknown outcome")
            values = [_decode_history(name) for name in names]
            return Column(values, frames.unpack_codes(columns["codes"], self._size, len(values)))

    def _floats(self, part: str, name: str, length: int) -> array[float]:
        if (part, name) not in self._numbers:
            if part not in self._parts:
                self._parts[part] = self._columns(part)
            with decoding(self._path_of(part)):
                self._numbers[part, name] = frames.unpack_array(self._parts[part][name], "d", length)
        return self._numbers[part, name]

    def means(self, name: str) -> array[float]:
        return self._floats("means", name, self._size)

    def numbers(self, name: str) -> array[float]:
        # With one trial a case, the means are the numbers, and are stored once.
        part = "numbers" if "numbers" in self.parts else "means"
        return self._floats(part, name, self._trials)

    @cached_property
    def starts(self) -> Sequence[int]:
        if trial_count(self.histories) != self._trials:
            raise DamageError(self.path, "its trials do not add up")
        return super().starts

    def _local_columns(self, part: str) -> dict[str, bytes] | None:
        """Read a part of text from the Git directory; None unless it was recorded in this clone."""
        folder = self.file.tree.git.common_directory / LOCAL_TEXT
        places = [folder / digest for digest in self.parts[part]]
        if not all(place.exists() for place in places):
            return None
        chunks = [frames.Envelope(str(place), place.read_bytes()).chunk(0, place.name) for place in places]
        return columns_in(str(places[0]), chunks)

    def _text_in(self, part: str, shared: bytes = b"") -> bytes | None:
        """Return None if a part of text is absent: it may be local to another clone, or purged."""
        columns = self._columns(part) if self.is_in_tree(part) else self._local_columns(part)
        if columns is None:
            return None
        with decoding(self._path_of(part)):
            return frames.decompress(columns["cells"], frames.MAX_TEXT, shared)

    def _shared_text(self, field: str) -> bytes | None:
        """Return what the blocks of a field refer to. None if that is absent."""
        if f"text-{field}" in self.parts and field not in self._shared:
            shared = self._text_in(f"text-{field}")
            if shared is None:
                return None
            self._shared[field] = shared
        return self._shared.get(field, b"")

    def _block(self, number: int) -> list[bytes]:
        """Return a block's cells, or none if it is absent."""
        part = f"text-{number}"
        field, start, stop = self.content["text"][number]
        blocks = self._cache.blocks
        key = (stop - start, self.parts[part] + self.parts.get(f"text-{field}", ()))
        if key in blocks:
            return blocks[key]
        shared = self._shared_text(field)
        data = None if shared is None else self._text_in(part, shared)
        if data is None:
            return []
        if data.count(_CELL_SEPARATOR) + 1 != stop - start:
            raise DamageError(self._path_of(part), "it has the wrong number of cells")
        if len(blocks) >= _MOST_BLOCKS:
            oldest = next(iter(blocks))
            del blocks[oldest]
        blocks[key] = data.split(_CELL_SEPARATOR)
        return blocks[key]

    def _block_with(self, field: str, trial: int) -> tuple[range, list[bytes]]:
        """Return the trials and the cells of the block that holds a trial's text. A field without text has no cells."""
        for number, (name, start, stop) in enumerate(self.content["text"]):
            if name == field and start <= trial < stop:
                return range(start, stop), self._block(number)
        return range(self._trials), []

    @cached_property
    def text_fields(self) -> Collection[str]:
        return {field for field, _, _ in self.content["text"]}

    @cached_property
    def has_committed_text(self) -> bool:
        return all(map(self.is_in_tree, filter(is_text, self.parts)))

    @property
    def trials_at_once(self) -> int:
        blocks = max(1, len(self.content["text"]))
        return max(1, int(self._trials * _BLOCKS_AT_ONCE / blocks))

    def text(self, field: str, trial: int) -> str:
        if field not in self._recent or trial not in self._recent[field][0]:
            self._recent[field] = self._block_with(field, trial)
        trials, cells = self._recent[field]
        if not cells:
            return ""
        return cells[trial - trials.start].decode(errors="replace")

    def committed_text(self, field: str, trials: Sequence[int] | None = None) -> Sequence[bytes]:
        cells = [b""] * self._trials
        wanted = range(self._trials) if trials is None else trials
        for number, (name, start, stop) in enumerate(self.content["text"]):
            within = wanted[bisect_left(wanted, start) : bisect_left(wanted, stop)]
            if name != field or not within or not self.is_in_tree(f"text-{number}"):
                continue
            block = self._block(number)
            if len(within) == len(block):
                cells[start:stop] = block
            elif block:
                for trial in within:
                    cells[trial] = block[trial - start]
        return cells

    def check_digests(self) -> None:
        """Raise if a file is altered, or missing when it is not text. Only forgery gets past this."""
        for part, digests in self.parts.items():
            for place, digest in zip(self._places(part), digests, strict=False):
                if not is_text(part) or self.file.tree.token(place.path):
                    self.file.chunk(place, digest)

    def check(self) -> None:
        """Decode all of it, and raise on the first damage."""
        table = self.table
        keys: set[tuple[str, str]] = set()
        for group, start, stop in table.spans():
            keys.update((group.variant, case) for case in table.ids[start:stop])
        if len(keys) != len(table.fingerprints) or not self.starts:
            raise DamageError(self._path_of("cases"), "it lists a case twice")
        for name in self.extents:
            if any(map(isinf, self.means(name) + self.numbers(name))):
                raise DamageError(self._path_of("means"), "it holds an infinite number")
        self._cache.blocks.clear()
        for number in range(len(self.content["text"])):
            self._block(number)


def columns_in(path: str, chunks: Iterable[bytes]) -> dict[str, bytes]:
    """Return the columns of a part, given its chunks in their plain form."""
    with decoding(path):
        return dict(frames.unpack(b"".join(frames.unwrap(path, chunk) for chunk in chunks)))


def _decode_table(path: str, columns: dict[str, bytes], size: int) -> CaseTable:
    """Ids and fingerprints are decoded only when they are asked for: most comparisons need neither."""
    name_bytes = frames.room_for_names(size)

    def ids() -> list[str]:
        with decoding(path):
            names = frames.unpack_names(columns["ids"], size, name_bytes)
            require(len(names) == size, "it has too few ids")
            return names

    def fingerprints() -> array[int]:
        with decoding(path):
            return frames.unpack_array(columns["fingerprints"], "Q", size)

    with decoding(path):
        most_groups = min(size, _MOST_GROUPS)
        variants = frames.unpack_names(columns["variants"], most_groups, name_bytes)
        types = frames.unpack_names(columns["types"], most_groups, name_bytes)
        sizes = frames.unpack_array(columns["sizes"], "I", len(types))
        require(len(variants) == len(types) and sum(sizes) == size and all(sizes), "its types do not add up")
        groups = list(map(Group, variants, types, sizes, strict=True))
        tags = [_decode_tags(text) for text in frames.unpack_names(columns["tags"], size, name_bytes)]
        tag_codes = frames.unpack_codes(columns["tag_codes"], size, len(tags))
        return CaseTable(groups, Column(tags, tag_codes), ids, fingerprints)


def _decode_history(text: str) -> History:
    match = _HISTORY.fullmatch(text)
    if match is None:
        raise ValueError("it holds an unknown outcome")
    scheduled, reruns, carried = match.groups(default="")
    return History(scheduled, reruns, carried=carried)


def _decode_tags(text: str) -> Tags:
    require(text.count(TAG_SEPARATOR) < _MOST_TAGS, "a case has too many tags")
    tags = []
    for tag in text.split(TAG_SEPARATOR):
        if tag:
            key, _, value = tag.partition("=")
            tags.append((key, value))
    return tuple(tags)
