"""One stored file as text, for `git diff`. Git passes a copy under any name, so the content says what it is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice, repeat
from math import isnan
from typing import TYPE_CHECKING, Any

from evalstore.errors import EvalstoreError
from evalstore.model.text import count, safe, safe_lines
from evalstore.model.trial import OUTCOME_NAMES, PASS
from evalstore.store import frames

if TYPE_CHECKING:
    from evalstore.model.run import Run

MOST_LINES, _WIDEST = 2_000, 2_000


def _find(version: str, name: str) -> Run | None:
    """A run's ids are in another of its files: on disk, or in the last commit that added the run."""
    from evalstore.baseline.project import Project
    from evalstore.config import STORE

    project = Project()
    home = project.work if project.git.has_worktree else project.require_tree("HEAD")
    for suite in home.names(STORE):
        store = project.store(home, suite)
        if name in store.run_ids(version):
            return store.run(version, name)
    for suite in home.names(STORE):
        options = ("-1", "--all", "--full-history", "--no-renames", "--diff-filter=A", "-s", "--format=%H")
        commit = project.git.ask("log", *options, "--", f"{STORE}/{suite}/{version}/{name}.msgpack")
        tree = project.tree(commit) if commit else None
        if tree:
            return project.store(tree, suite).run(version, name)
    return None


def _names(frame: bytes) -> list[str]:
    return frames.unpack_names(frame, frames.MAX_CASES, frames.MAX_NAMES)


def _words(marks: str) -> str:
    counts = Counter(marks.replace("+", ""))
    return ", ".join(f"{counts[mark]:,} {word}" for mark, word in OUTCOME_NAMES.items() if counts[mark])


def _outcomes(columns: Mapping[str, bytes]) -> Iterator[str]:
    histories = _names(columns["histories"])
    code_bytes = 4 if len(histories) > 256 else 1
    size = len(frames.decompress(columns["codes"], 4 * frames.MAX_CASES)) // code_bytes
    yield from _cases([histories[code] for code in frames.unpack_codes(columns["codes"], size, len(histories))], None)


def _cases(marks: list[str], names: list[str] | None) -> Iterator[str]:
    yield f"trials: {_words(''.join(marks))}"
    words = {each: OUTCOME_NAMES.get(each.strip("+")) or _words(each) for each in set(marks)}
    # Whatever is cut off the end should be passes.
    for row in sorted(range(len(marks)), key=lambda row: not marks[row].strip(PASS + "+")):
        name = names[row] if names else f"case {row + 1}"
        yield f"{words[marks[row]]:<5}  {name}"


def _run(name: str, header: Mapping[str, Any], content: Mapping[str, Any]) -> Iterator[str]:
    yield f"{header['kind']} run of version {header['version']}: {count(content['cases'], 'case')}"
    for key in ("subset", "partial", "pass_at", "against"):
        if header[key]:
            yield f"{key}: {header[key]}"
    yield from (f"replaces run {other}" for other in header["replaces"])
    yield from (f"follows version {other}" for other in header["lineage"][:1])
    yield from (f"{number}: from {low:g} to {high:g}" for number, (low, high, _) in content["extents"].items())
    try:
        run = _find(header["version"], name)
        if run:
            table, marks = run.table, [each.marks for each in run.histories]
            kinds = table.column(lambda group: ", ".join(filter(None, (group.type, group.variant))))
            yield from _cases(marks, [f"{case} ({kind})" for case, kind in zip(table.ids, kinds, strict=True)])
            return
    except EvalstoreError:
        pass  # Without its other files, a run still has its outcomes.
    if content["outcomes"]:
        yield from _outcomes(content["outcomes"])


def _table(columns: Mapping[str, bytes]) -> Iterator[str]:
    ids, types, variants, tags = (_names(columns[name]) for name in ("ids", "types", "variants", "tags"))
    sizes = frames.unpack_array(columns["sizes"], "I", len(types))
    groups = chain.from_iterable(map(repeat, zip(types, variants, strict=True), sizes))
    codes = frames.unpack_codes(columns["tag_codes"], len(ids), len(tags))
    yield count(len(ids), "case")
    for case, group, code in zip(ids, groups, codes, strict=True):
        facts = [*group, *(tag.removesuffix("=") for tag in tags[code].split("\x1f"))]
        yield f"{case} ({', '.join(filter(None, facts))})"


def _texts(frame: bytes) -> Iterator[str]:
    data = frames.decompress(frame, frames.MAX_TEXT)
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


def _content(data: bytes) -> Iterator[str]:
    payload = frames.unwrap("This file", data, None)
    if isinstance(payload, dict):
        if "label" in payload:
            return iter([f"label {payload['label']} of version {payload['version']}"])
        return _run(frames.digest(frames.plain_form("This file", data)), payload["header"], payload["content"])
    try:
        columns = dict(frames.unpack(payload))
    except (ValueError, TypeError):
        return iter(["one piece of a part that fills several files, which cannot be read alone"])
    if "ids" in columns:
        return _table(columns)
    if "cells" in columns:
        return _texts(columns["cells"])
    return _outcomes(columns) if "histories" in columns else _numbers(columns)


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
