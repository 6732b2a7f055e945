"""Turn a run into its files."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate
from math import ceil
from typing import Any, NamedTuple, SupportsBytes

import msgpack

from evalstore.errors import EvalstoreError
from evalstore.masking.scan import SEPARATOR
from evalstore.model.fresh import FreshRun
from evalstore.model.history import History, trial_count
from evalstore.model.run import Header
from evalstore.model.spool import Held, Spool
from evalstore.store import frames
from evalstore.store.run_files import PartChunk, files_of, is_text
from evalstore.store.stored import TAG_SEPARATOR, StoredRun

_BLOCK = 1 << 20
"""Bytes of text in a block before compression. Showing one case reads one block of each field."""
_LONG_TEXT = 1024
"""Bytes in a field's average cell, from which on its blocks share some text."""
_SHARED_CELLS = 16
_SYSTEM = (b'[{"role":"system"', b'[{"role":"developer"')
_NEXT_MESSAGE = b',{"role":"'


class Encoded(NamedTuple):
    """A run's content, apart from the header that says where it belongs."""

    content: dict[str, Any]
    results: Sequence[PartChunk]
    text: Sequence[PartChunk]
    local_text: Sequence[PartChunk]
    """What stays out of Git."""

    def files(self, header: Header) -> tuple[str, dict[str, SupportsBytes]]:
        """Return the run's id, and its files by name with the run file last."""
        run = {"header": header._asdict(), "content": self.content}
        return frames.digest(frames.wrap(run)), files_of([run], self.results, self.text)


class _Block(NamedTuple):
    field: str
    start: int
    stop: int


def _chunks(columns: dict[str, bytes], spool: Spool) -> list[PartChunk]:
    data = msgpack.packb(columns)
    if len(data) > frames.CHUNK * frames.MAX_CHUNKS:
        raise EvalstoreError("These results have too many scores for one run.", "Split the suite.")
    plain_forms = (frames.wrap(data[at : at + frames.CHUNK]) for at in range(0, len(data), frames.CHUNK))
    return [PartChunk(frames.digest(plain), spool.hold(plain)) for plain in plain_forms]


def _blocks(field: str, cells: Sequence[Held]) -> Iterator[_Block]:
    ends = array("Q", accumulate(len(cell) + 1 for cell in cells))
    start = 0
    while start < len(cells):
        before = ends[start - 1] if start else 0
        stop = max(start + 1, bisect_left(ends, before + _BLOCK))
        if ends[stop - 1] - before > frames.MAX_TEXT:
            raise EvalstoreError(
                f"One {field} is over {frames.MAX_TEXT >> 20} MB.", 'Shorten it, or set text = "none".'
            )
        yield _Block(field, start, stop)
        start = stop


def _sample(cells: Sequence[Held], most: int) -> list[bytes]:
    """Return some evenly spaced cells, among those that are not short."""
    filled = [cell for cell in cells if len(cell) >= _LONG_TEXT // 2]
    stride = max(1, ceil(len(filled) / most))
    return [bytes(cell)[:_BLOCK] for cell in filled[stride // 2 :: stride]]


def _shared_text(cells: Sequence[Held], total: int) -> bytes:
    """Return text for all blocks to refer to. Each block would otherwise hold a system prompt anew.

    Conversations give just their system prompts, which the other rounds of a command then share. Of any other long
    text it is a few whole cells.
    """
    if total < _LONG_TEXT * len(cells):
        return b""
    starts = {cell.partition(_NEXT_MESSAGE)[0] for cell in _sample(cells, _SHARED_CELLS) if cell.startswith(_SYSTEM)}
    shared = sorted(start for start in starts if len(start) >= _LONG_TEXT)
    if not shared and total > _BLOCK:
        room = min(_BLOCK, total // 8)
        shared = _sample(cells, min(_SHARED_CELLS, room * len(cells) // total + 1))
    return SEPARATOR.join(shared)[:_BLOCK]


class _TextParts:
    """Compression releases the interpreter lock, so a pool packs the text while the rest is packed."""

    def __init__(self, texts: Mapping[str, Sequence[Held]], pool: ThreadPoolExecutor, spool: Spool) -> None:
        self._spool = spool
        self.blocks: list[_Block] = []
        self.parts: dict[str, Future[list[PartChunk]]] = {}
        for field, cells in texts.items():
            total = sum(map(len, cells)) + len(cells)
            shared = _shared_text(cells, total)
            if shared:
                self.parts[f"text-{field}"] = pool.submit(self._part, [shared], total, b"")
            for block in _blocks(field, cells):
                own = cells[block.start : block.stop]
                self.parts[f"text-{len(self.blocks)}"] = pool.submit(self._part, own, total, shared)
                self.blocks.append(block)

    def _part(self, cells: Sequence[Held], total: int, shared: bytes) -> list[PartChunk]:
        frame = frames.compress(SEPARATOR.join(map(bytes, cells)), total, shared)
        return _chunks({"cells": frame}, self._spool)


def _spelled(history: History) -> str:
    trials = f"{history.scheduled}+{history.reruns}"
    return f"{trials}@{history.carried}" if history.carried else trials


def encode(run: FreshRun, text: str) -> Encoded:
    """`text` is the suite's setting: "all", "local" or "none"."""
    table, histories = run.table, run.histories
    trials = trial_count(histories)
    if len(table) > frames.MAX_CASES or trials > frames.MAX_TRIALS:
        limits = f"{frames.MAX_CASES:,} cases and {frames.MAX_TRIALS:,} trials"
        raise EvalstoreError(f"A run holds at most {limits}.", "Split the suite.")
    spool = Spool()
    with ThreadPoolExecutor(4) as pool:
        texts = _TextParts(run.texts if text != "none" else {}, pool, spool)
        room = frames.room_for_names(len(table))
        tags = [TAG_SEPARATOR.join(f"{key}={value}" for key, value in each) for each in table.tags.values]
        cases = {
            "variants": frames.pack_names([group.variant for group in table.groups], room),
            "types": frames.pack_names([group.type for group in table.groups], room),
            "sizes": frames.pack_array(array("I", [group.size for group in table.groups])),
            "ids": frames.pack_names(table.ids, room),
            "tags": frames.pack_names(tags, room),
            "tag_codes": frames.pack_codes(table.tags.codes),
            "fingerprints": frames.pack_array(table.fingerprints),
        }
        columns = {"cases": cases}
        if run.extents:
            columns["means"] = {name: frames.pack_array(run.means(name)) for name in run.extents}
            if trials > len(table) or any(history.reruns for history in histories.values):
                columns["numbers"] = {name: frames.pack_array(run.numbers(name)) for name in run.extents}
        parts = {part: _chunks(each, spool) for part, each in columns.items()}
        parts |= {part: packing.result() for part, packing in texts.parts.items()}
    outcomes = {
        "histories": frames.pack_names(list(map(_spelled, histories.values)), frames.MAX_NAMES),
        "codes": frames.pack_codes(histories.codes),
    }
    if sum(map(len, outcomes.values())) > frames.CHUNK // 2:
        parts["outcomes"], outcomes = _chunks(outcomes, spool), {}
    content = {
        "cases": len(table),
        "trials": trials,
        "outcomes": outcomes,
        "extents": {name: tuple(extent) for name, extent in run.extents.items()},
        "text": tuple(map(tuple, texts.blocks)),
        "local": text == "local",
        "parts": {part: tuple(chunk.digest for chunk in chunks) for part, chunks in parts.items()},
    }
    return _with_chunks(content, parts, text)


def encoded_again(run: StoredRun, text: str) -> Encoded:
    """Return a stored run for another file. Text that is local or purged stays so."""
    spool = Spool()
    return _with_chunks(run.content, {part: run.chunks(part, spool) for part in run.parts}, text)


def _with_chunks(content: dict[str, Any], parts: Mapping[str, Iterable[PartChunk]], text: str) -> Encoded:
    """Sort a run's chunks by where they go under the suite's setting `text`."""
    results = [chunk for part, chunks in parts.items() if not is_text(part) for chunk in chunks]
    texts = [chunk for part, chunks in parts.items() if is_text(part) for chunk in chunks]
    return Encoded(content, results, texts if text == "all" else (), texts if text == "local" else ())
