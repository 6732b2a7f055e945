"""One stored file as text, for `git diff`. Git passes a copy under any name, so the content says what it is."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice, repeat
from math import isnan
from typing import Any

from evalstore.errors import DamageError, EvalstoreError
from evalstore.model.text import count, safe, safe_lines
from evalstore.model.trial import OUTCOME_NAMES, PASS
from evalstore.store import frames
from evalstore.store.stored import columns_in

MOST_LINES, _WIDEST = 2_000, 2_000
_THIS_FILE = "This file"


def _names(frame: bytes) -> list[str]:
    return frames.unpack_names(frame, frames.MAX_CASES, frames.MAX_NAMES)


def _words(marks: str) -> str:
    counts = Counter(marks.replace("+", ""))
    return ", ".join(f"{counts[mark]:,} {word}" for mark, word in OUTCOME_NAMES.items() if counts[mark])


def _outcomes(columns: Mapping[str, bytes], names: list[str] | None = None) -> Iterator[str]:
    histories = [history.partition("@")[0] for history in _names(columns["histories"])]
    code_bytes = 4 if len(histories) > 256 else 1
    size = len(frames.decompress(columns["codes"], 4 * frames.MAX_CASES)) // code_bytes
    marks = [histories[code] for code in frames.unpack_codes(columns["codes"], size, len(histories))]
    yield f"trials: {_words(''.join(marks))}"
    words = {each: OUTCOME_NAMES.get(each.strip("+")) or _words(each) for each in set(marks)}
    # Whatever is cut off the end should be passes.
    for row in sorted(range(len(marks)), key=lambda row: not marks[row].strip(PASS + "+")):
        name = names[row] if names else f"case {row + 1}"
        yield f"{words[marks[row]]:<5}  {name}"


def _run(run: Mapping[str, Any], chunks: Mapping[str, bytes]) -> Iterator[str]:
    """`chunks` are the others in its file. Its cases are among them unless they are many, or the format is old."""
    header, content = run["header"], run["content"]
    yield f"{header['kind']} run of version {header['version']}: {count(content['cases'], 'case')}"
    for key in ("subset", "partial", "pass_at", "against"):
        if header[key]:
            yield f"{key}: {header[key]}"
    yield from (f"replaces run {other}" for other in header["replaces"])
    yield from (f"follows version {other}" for other in header["lineage"][:1])
    parts = {}
    for part, digests in content["parts"].items():
        if chunks.keys() >= set(digests):
            parts[part] = columns_in(_THIS_FILE, map(chunks.__getitem__, digests))
    yield from _numbers(parts.get("means", {}))
    if content["outcomes"]:
        yield from _outcomes(content["outcomes"], _case_names(parts["cases"]) if "cases" in parts else None)


def _case_names(columns: Mapping[str, bytes]) -> list[str]:
    ids, types, variants, tags = (_names(columns[name]) for name in ("ids", "types", "variants", "tags"))
    sizes = frames.unpack_array(columns["sizes"], "I", len(types))
    groups = chain.from_iterable(map(repeat, zip(types, variants, strict=True), sizes, strict=True))
    codes = frames.unpack_codes(columns["tag_codes"], len(ids), len(tags))
    names = []
    for case, group, code in zip(ids, groups, codes, strict=True):
        facts = [*group, *(tag.removesuffix("=") for tag in tags[code].split("\x1f"))]
        names.append(f"{case} ({', '.join(filter(None, facts))})")
    return names


def _texts(data: bytes) -> Iterator[str]:
    yield f"one text field of {count(data.count(0xFF) + 1, 'trial')}"
    for number, cell in enumerate(data.split(b"\xff", MOST_LINES)[:MOST_LINES], 1):
        if not cell:
            continue
        margin = str(number)
        for line in safe_lines(cell[: MOST_LINES * _WIDEST].decode(errors="replace")):
            yield f"{margin:>5}| {line}"
            margin = ""
    if data.count(0xFF) >= MOST_LINES:
        yield "..."


def _numbers(columns: Mapping[str, bytes]) -> Iterator[str]:
    for name, frame in columns.items():
        size = len(frames.decompress(frame, 8 * frames.MAX_TRIALS)) // 8
        known = [value for value in frames.unpack_array(frame, "d", size) if not isnan(value)]
        spread = f", mean {sum(known) / len(known):.4g}, from {min(known):g} to {max(known):g}" if known else ""
        yield f"{name}: {count(len(known), 'value')}{spread}"


def _part(chunk: bytes) -> Iterator[str]:
    try:
        columns = columns_in(_THIS_FILE, [chunk])
        text = frames.decompress(columns["cells"], frames.MAX_TEXT) if "cells" in columns else None
    except DamageError, ValueError:
        yield "a part that cannot be read without another: `evalstore export` writes all of it"
        return
    if text is not None:
        yield from _texts(text)
    elif "ids" in columns:
        yield from _case_names(columns)
    else:
        yield from _outcomes(columns) if "histories" in columns else _numbers(columns)


def _content(data: bytes) -> Iterator[str]:
    file = frames.Envelope(_THIS_FILE, data)
    chunks = [file.chunk(position) for position in range(len(file))]
    first = frames.unwrap(_THIS_FILE, chunks[0])
    if not isinstance(first, dict):
        for chunk in chunks:
            yield from _part(chunk)
    elif "label" in first:
        yield f"label {first['label']} of version {first['version']}"
    else:
        by_digest = {frames.digest(chunk): chunk for chunk in chunks}
        for run in first.get("runs", [first]):
            yield from _run(run, by_digest)


def _shortened(line: str) -> str:
    return f"{line[:_WIDEST]}..." if len(line) > _WIDEST else line


def describe(data: bytes) -> list[str]:
    """Never fails: Git would give up the whole diff. The digest makes different files differ as text too."""
    lines = [f"evalstore file {frames.digest(data)}"]
    try:
        lines.extend(islice(_content(data), MOST_LINES + 1))
    except EvalstoreError as error:
        lines.append(error.cause)
    except Exception:
        lines.append("This file is damaged: it has the wrong shape. `evalstore verify` checks the store.")
    if len(lines) > MOST_LINES + 1:
        lines[-1] = "... and more: `evalstore export` writes all of it."
    return [safe(_shortened(line)) for line in lines]
