"""A run read from its files. Each part is loaded, checked and decoded when it is first needed."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from math import isfinite
from typing import Any

from evalstore.errors import DamageError, EvalstoreError
from evalstore.git.trees import Tree
from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import Column
from evalstore.model.grading import Thresholds
from evalstore.model.history import History, trial_count
from evalstore.model.recorded import Recorded
from evalstore.model.run import Extent, Header, Run
from evalstore.model.trial import TEXT_FIELDS, Tags
from evalstore.store import frames

DIGEST = re.compile(r"[0-9a-f]{16}")
RUN_FILE = re.compile(r"[0-9a-f]{16}\.msgpack")
TAG_SEPARATOR = "\x1f"
LOCAL_TEXT = "evalstore/text"
"""Where `text = "local"` keeps its blocks, inside the Git directory, named by digest."""
RUNNING = "evalstore/running"
"""Where a Python loop keeps its results until it ends, inside the Git directory too."""
_PART = re.compile(r"cases|outcomes|means|numbers|text-\d{1,6}")
_HISTORY = re.compile(r"(?=[^@]{2})([10esn]*)\+([10esn]*)(?:@([0-9a-f]{16}))?")
_HISTORY_FRAME = 19
"""The most characters in a stored history that are not trials."""
_MOST_GROUPS = 200_000
_FIRST_FIELDS = frozenset(Header._fields[: Header._fields.index("adds_to")])
"""What every header has. Format 2 added the others."""
_OPTIONAL = {"pass_at": float, "adds_to": tuple}


def is_text(part: str) -> bool:
    return part.startswith("text-")


def part_file(run: str, part: str, chunk: int) -> str:
    return f"{run}.{part}.{chunk + 1}.msgpack" if chunk else f"{run}.{part}.msgpack"


def content_id(content: dict[str, Any]) -> str:
    return frames.digest(frames.wrap(content))


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


@contextmanager
def _decoding(path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise DamageError(path, str(error) if type(error) is ValueError else "it has the wrong shape") from None


def _digests(values: object) -> bool:
    return isinstance(values, tuple) and all(map(DIGEST.fullmatch, values))


def _header(fields: dict[str, Any]) -> Header:
    header = Header(**{name: value for name, value in fields.items() if name in Header._fields})
    _require(fields.keys() >= _FIRST_FIELDS, "its header lacks a field")
    for name, value, default in zip(Header._fields, header, Header(), strict=True):
        _require(type(value) in (type(default), _OPTIONAL.get(name)), "its header has the wrong shape")
    directions = (isinstance(name, str) and way in ("higher", "lower") for name, way in header.better)
    _require(all(directions), "it gives a score an unknown direction")
    _require(header.kind in ("scheduled", "rerun", "drift") and 0 < header.clock < 1 << 48, "its header is invalid")
    named = header.replaces + header.follows + header.lineage + (header.adds_to or ())
    _require(_digests(named), "it names a run or version wrongly")
    return header


class Cache:
    """What has been decoded, shared between trees. Runs with the same cases get the same table object."""

    def __init__(self) -> None:
        self.runs: dict[tuple[str, str | None], list[StoredRun]] = {}
        self.snapshots: dict[tuple[tuple[StoredRun, ...], Thresholds], Recorded | None] = {}
        self.tables: dict[tuple[object, ...], CaseTable] = {}
        self.checked: set[tuple[str, str]] = set()
        self.blocks: dict[tuple[object, ...], list[bytes]] = {}


class StoredRun(Run):
    """`spare` is another tree that may have a sound copy of a damaged file; digests make it as good."""

    def __init__(self, tree: Tree, folder: str, name: str, cache: Cache, spare: Tree | None = None) -> None:
        self.id, self.folder, self.path = name, folder, f"{folder}/{name}.msgpack"
        self._tree, self._spare, self._cache = tree, spare, cache
        self._numbers: dict[tuple[str, str], array[float]] = {}
        self._parts: dict[str, dict[str, bytes]] = {}
        self._recent: dict[str, tuple[range, list[bytes]]] = {}
        self.format = frames.FORMAT
        payload = self._payload(self.path, name)
        with _decoding(self.path):
            self.header = _header(payload["header"])
            _require(
                folder.endswith(f"/{self.header.version}"),
                f"it belongs in the folder {self.header.version[:16]}; a merge may have moved it",
            )
            self.content: dict[str, Any] = payload["content"]
            self._size, self._trials = self.content["cases"], self.content["trials"]
            self.parts: dict[str, tuple[str, ...]] = self.content["parts"]
            self.extents = {name: Extent(*extent) for name, extent in self.content["extents"].items()}
            self._check_content()

    @cached_property
    def content_id(self) -> str:
        return content_id(self.content)

    def _check_content(self) -> None:
        _require(type(self._size) is type(self._trials) is int, "its sizes are not numbers")
        sane = 0 < self._size <= min(self._trials, frames.MAX_CASES) and self._trials <= frames.MAX_TRIALS
        _require(sane, "it claims an impossible number of cases or trials")
        for part, digests in self.parts.items():
            _require(_PART.fullmatch(part) and _digests(digests), "it names a part wrongly")
            _require(0 < len(digests) <= frames.MAX_CHUNKS, "a part has too many files")
        _require("cases" in self.parts and ("means" in self.parts or not self.extents), "it lacks a part")
        for name, (low, high, _) in self.extents.items():
            _require(isinstance(name, str) and -1e100 <= low <= high <= 1e100, "a score's range is invalid")
        for number, (field, start, stop) in enumerate(self.content["text"]):
            placed = type(start) is type(stop) is int and 0 <= start < stop <= self._trials
            _require(field in TEXT_FIELDS and placed and f"text-{number}" in self.parts, "its text index is invalid")
        _require(type(self.content["local"]) is bool, "it has the wrong shape")

    def _payload(self, path: str, digest: str) -> Any:
        def from_tree(tree: Tree) -> Any:
            data = tree.read(path)
            if data is None:
                raise DamageError(path, f"it is missing from {tree.name}")
            payload = frames.unwrap(path, data, digest, self.id)
            if path == self.path:
                self.format = frames.format_of(data)
            return payload

        try:
            return from_tree(self._tree)
        except EvalstoreError:
            if self._spare is None or self._spare.token(path) is None:
                raise
            return from_tree(self._spare)

    def paths(self, part: str) -> list[str]:
        return [f"{self.folder}/{part_file(self.id, part, chunk)}" for chunk in range(len(self.parts[part]))]

    def plain_files(self, part: str) -> list[bytes]:
        """Return a part's files as a new run would have them before stamping; none if its text is local or purged."""
        found = {path: self._tree.read(path) for path in self.paths(part)}
        return [frames.plain_form(path, data, self.id) for path, data in found.items() if data]

    def _columns(self, part: str) -> dict[str, bytes]:
        paths = self.paths(part)
        return self._unpacked(paths[0], list(map(self._payload, paths, self.parts[part])))

    @staticmethod
    def _unpacked(path: str, chunks: list[Any]) -> dict[str, bytes]:
        with _decoding(path):
            return dict(frames.unpack(b"".join(chunks)))

    def _lazily(self, decode: Callable[[], Any]) -> Callable[[], Any]:
        def load() -> Any:
            with _decoding(self.paths("cases")[0]):
                return decode()

        return load

    @cached_property
    def table(self) -> CaseTable:
        key, size, paths = (self._size, *self.parts["cases"]), self._size, self.paths("cases")
        files = {(self._tree.token(path) or "", digest) for path, digest in zip(paths, key[1:], strict=True)}
        if key in self._cache.tables and files <= self._cache.checked:
            return self._cache.tables[key]
        columns = self._columns("cases")
        self._cache.checked |= {file for file in files if file[0] and self._spare is None}
        if key in self._cache.tables:
            return self._cache.tables[key]

        name_bytes = frames.room_for_names(size)

        def ids() -> list[str]:
            names = frames.unpack_names(columns["ids"], size, name_bytes)
            _require(len(names) == size, "it has too few ids")
            return names

        with _decoding(paths[0]):
            most = min(size, _MOST_GROUPS)
            variants, types = (frames.unpack_names(columns[name], most, name_bytes) for name in ("variants", "types"))
            sizes = frames.unpack_array(columns["sizes"], "I", len(types))
            _require(len(variants) == len(types) and sum(sizes) == size and all(sizes), "its types do not add up")
            tags = list(map(_tags, frames.unpack_names(columns["tags"], size, name_bytes)))
            table = CaseTable(
                list(map(Group, variants, types, sizes)),
                Column(tags, frames.unpack_codes(columns["tag_codes"], size, len(tags))),
                self._lazily(ids),
                self._lazily(lambda: frames.unpack_array(columns["fingerprints"], "Q", size)),
            )
        return self._cache.tables.setdefault(key, table)

    @cached_property
    def histories(self) -> Column[History]:
        columns = self._columns("outcomes") if "outcomes" in self.parts else None
        with _decoding(self.path):
            columns = columns or self.content["outcomes"]
            names = frames.unpack_names(columns["histories"], self._size, self._trials + _HISTORY_FRAME * self._size)
            matches = [match for match in map(_HISTORY.fullmatch, names) if match]
            _require(len(matches) == len(set(names)) == len(names), "it holds an unknown outcome")
            values = [History(match[1], match[2], carried=match[3] or "") for match in matches]
            return Column(values, frames.unpack_codes(columns["codes"], self._size, len(values)))

    def _floats(self, part: str, name: str, length: int) -> array[float]:
        if (part, name) not in self._numbers:
            if part not in self._parts:
                self._parts[part] = self._columns(part)
            with _decoding(self.paths(part)[0]):
                self._numbers[part, name] = frames.unpack_array(self._parts[part][name], "d", length)
        return self._numbers[part, name]

    def means(self, name: str) -> array[float]:
        return self._floats("means", name, self._size)

    def numbers(self, name: str) -> array[float]:
        return self._floats("numbers" if "numbers" in self.parts else "means", name, self._trials)

    @cached_property
    def starts(self) -> Sequence[int]:
        if trial_count(self.histories) != self._trials:
            raise DamageError(self.path, "its trials do not add up")
        return super().starts

    def _block(self, number: int) -> list[bytes]:
        """Return a block's cells, or none if it is absent: text may be local to another clone, or purged."""
        part = f"text-{number}"
        _, start, stop = self.content["text"][number]
        blocks, key, paths = self._cache.blocks, (stop - start, *self.parts[part]), self.paths(part)
        if key in blocks:
            return blocks[key]
        local = [self._tree.git.common_directory / LOCAL_TEXT / digest for digest in self.parts[part]]
        if all(map(self._tree.token, paths)):
            columns = self._columns(part)
        elif all(place.exists() for place in local):
            columns = self._unpacked(paths[0], [frames.unwrap(str(p), p.read_bytes(), p.name) for p in local])
        else:
            return []
        with _decoding(paths[0]):
            data = frames.decompress(columns["cells"], frames.MAX_TEXT)
            _require(data.count(0xFF) + 1 == stop - start, "it has the wrong number of cells")
        if len(blocks) >= 32:
            del blocks[next(iter(blocks))]
        return blocks.setdefault(key, data.split(b"\xff"))

    def text(self, field: str, trial: int) -> str:
        rows, cells = self._recent.get(field, (range(0), []))
        if trial not in rows:
            rows, cells = range(self._trials), []
            for number, (name, start, stop) in enumerate(self.content["text"]):
                if name == field and start <= trial < stop:
                    rows, cells = range(start, stop), self._block(number)
            self._recent[field] = rows, cells
        return cells[trial - rows.start].decode(errors="replace") if cells else ""

    def committed_text(self, field: str) -> Sequence[bytes]:
        cells = [b""] * self._trials
        for number, (name, start, stop) in enumerate(self.content["text"]):
            if name == field and all(map(self._tree.token, self.paths(f"text-{number}"))):
                cells[start:stop] = self._block(number)
        return cells

    def check_digests(self) -> None:
        """Raise if a file is altered, or missing when it is not text. Only forgery gets past this."""
        for part, digests in self.parts.items():
            for path, digest in zip(self.paths(part), digests, strict=True):
                if not is_text(part) or self._tree.token(path):
                    self._payload(path, digest)

    def check(self) -> None:
        """Decode all of it, and raise on the first damage."""
        table = self.table
        keys = {(group.variant, case) for group, start, stop in table.spans() for case in table.ids[start:stop]}
        if len(keys) != len(table.fingerprints) or not self.starts:
            raise DamageError(self.paths("cases")[0], "it lists a case twice")
        for name in self.extents:
            if not all(isfinite(value) or value != value for value in self.means(name) + self.numbers(name)):
                raise DamageError(self.paths("means")[0], "it holds an infinite number")
        self._cache.blocks.clear()
        for number in range(len(self.content["text"])):
            self._block(number)


def _tags(text: str) -> Tags:
    _require(text.count(TAG_SEPARATOR) < 1000, "a case has too many tags")
    return tuple(tag.partition("=")[::2] for tag in text.split(TAG_SEPARATOR) if tag)
