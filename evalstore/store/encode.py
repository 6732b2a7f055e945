"""Turn a run into its files."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import Any, NamedTuple

import msgpack

from evalstore.errors import EvalstoreError
from evalstore.masking.scan import SEPARATOR
from evalstore.model.fresh import FreshRun
from evalstore.model.history import History, trial_count
from evalstore.model.run import Header
from evalstore.model.spool import Held
from evalstore.store import frames
from evalstore.store.stored import TAG_SEPARATOR, is_text, part_file

_BLOCK = 1 << 20
"""Bytes of text in a block before compression. Showing one case reads one block of each field."""


class Encoded(NamedTuple):
    """A run's content, apart from the header that says where it belongs."""

    content: dict[str, Any]
    parts: dict[str, list[bytes]]

    def files(self, header: Header) -> tuple[str, dict[str, bytes], list[bytes]]:
        """Return the run's id, its files by name with the run itself last, and the text that stays out of Git."""
        run = frames.wrap({"header": header._asdict(), "content": self.content})
        if len(run) > frames.MAX_FILE * 0.98:  # Stamps take the rest.
            raise EvalstoreError("These results are too large for one run.", 'Set text = "none", or split the suite.')
        name = frames.digest(run)
        files: dict[str, bytes] = {}
        local = []
        for part, chunks in self.parts.items():
            if self.content["local"] and is_text(part):
                local += chunks
            else:
                files |= {part_file(name, part, number): chunk for number, chunk in enumerate(chunks)}
        files[f"{name}.msgpack"] = run
        return name, {path: frames.stamp(data, name) for path, data in files.items()}, local


def _chunks(columns: dict[str, bytes]) -> list[bytes]:
    data = msgpack.packb(columns)
    if len(data) > frames.CHUNK * frames.MAX_CHUNKS:
        raise EvalstoreError("These results have too many scores for one run.", "Split the suite.")
    return [frames.wrap(data[at : at + frames.CHUNK]) for at in range(0, len(data), frames.CHUNK)]


def _blocks(field: str, cells: Sequence[Held]) -> Iterator[tuple[int, int, int]]:
    """Cut a column into blocks; give each one's first and last row, and the size of the column."""
    ends = array("Q", accumulate(len(cell) + 1 for cell in cells))
    start = 0
    while start < len(cells):
        before = ends[start - 1] if start else 0
        stop = max(start + 1, bisect_left(ends, before + _BLOCK))
        if ends[stop - 1] - before > frames.MAX_TEXT:
            raise EvalstoreError(
                f"One {field} is over {frames.MAX_TEXT >> 20} MB.", 'Shorten it, or set text = "none".'
            )
        yield start, stop, ends[-1]
        start = stop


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
    blocks = [
        (field, cells, *block)
        for field, cells in (run.texts if text != "none" else {}).items()
        for block in _blocks(field, cells)
    ]

    def text_part(block: tuple[str, Sequence[Held], int, int, int]) -> list[bytes]:
        _, cells, start, stop, total = block
        return _chunks({"cells": frames.compress(SEPARATOR.join(map(bytes, cells[start:stop])), total)})

    # Compression releases the interpreter lock, so the text is packed while the rest is.
    with ThreadPoolExecutor(4) as pool:
        texts = pool.map(text_part, blocks)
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
        parts = {"cases": _chunks(cases)}
        if run.extents:
            parts["means"] = _chunks({name: frames.pack_array(run.means(name)) for name in run.extents})
            if trials > len(table) or any(history.reruns for history in histories.values):
                parts["numbers"] = _chunks({name: frames.pack_array(run.numbers(name)) for name in run.extents})
        parts |= {f"text-{number}": chunks for number, chunks in enumerate(texts)}
    outcomes = {
        "histories": frames.pack_names(list(map(_spelled, histories.values)), frames.MAX_NAMES),
        "codes": frames.pack_codes(histories.codes),
    }
    if sum(map(len, outcomes.values())) > frames.CHUNK // 2:
        parts["outcomes"], outcomes = _chunks(outcomes), {}
    content = {
        "cases": len(table),
        "trials": trials,
        "outcomes": outcomes,
        "extents": {name: tuple(extent) for name, extent in run.extents.items()},
        "text": tuple((field, start, stop) for field, _, start, stop, _ in blocks),
        "local": text == "local",
        "parts": {part: tuple(map(frames.digest, chunks)) for part, chunks in parts.items()},
    }
    return Encoded(content, parts)
