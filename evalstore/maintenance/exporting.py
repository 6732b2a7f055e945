"""A version's trials as rows that `record` reads back. Work is by column, a batch at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import batched, compress, repeat
from math import isnan
from typing import Any

import msgspec

from evalstore.model.column import Index, gather
from evalstore.model.history import History
from evalstore.model.recorded import Layer, Recorded
from evalstore.model.run import NAMED_SCORE, Run
from evalstore.model.transcript import as_given
from evalstore.model.trial import COST_FIELDS, FAIL, JSON_FIELDS, OUTCOME_NAMES, PASS, PROSE_FIELDS, TEXT_FIELDS, Tags

Batch = dict[str, Sequence[Any]]
"""Columns of one length, by name."""
_Place = tuple[int, int, str, bool, int]
"""A trial's position in its run, its case's row, its outcome, whether it is a rerun, and its number."""

_MARKER = "evalstore_export"
"""Tells `record` that the fields have their own names, and that the apostrophes are ours."""
_DIRECTIONS = "evalstore_better"
"""Which way each named score is better, where the harness said so."""
_BATCH = 2048
_MOST_COLUMNS = 200
"""Beyond this many names, tags or scores share one CSV cell as JSON: readers of tables limit their width."""
_PASSED = {PASS: True, FAIL: False}
_FORMULA = re.compile(r"[\t\r\n']|\s*[-=+@\uff1d\uff0b\uff0d\uff20]")
"""What a spreadsheet may evaluate, and the apostrophe that guards against it."""
_encoder = msgspec.json.Encoder()


def _outcomes(history: History) -> tuple[tuple[str, bool], ...]:
    """Return each trial's outcome, and whether it is a rerun."""
    scheduled = [(outcome, False) for outcome in history.scheduled]
    reruns = [(outcome, True) for outcome in history.reruns]
    return (*scheduled, *reruns)


def _places(layer: Layer, index: Index, trials_so_far: list[int]) -> Iterator[_Place]:
    """Yield those of a run's trials that no subset has replaced.

    `index` gives the run's row for each row of the version. `trials_so_far` counts by the version's row, across runs.
    """
    outcomes = layer.histories.map(_outcomes)
    starts = layer.run.starts
    rows: Sequence[int] | Mapping[int, int] = range(len(outcomes))
    if index is not None:
        rows = {run_row: row for row, run_row in enumerate(index)}
    for run_row, trials in enumerate(outcomes):
        row = rows[run_row]
        for position, (outcome, rerun) in enumerate(trials, starts[run_row]):
            trials_so_far[row] += 1
            yield position, row, outcome, rerun, trials_so_far[row]


def _numbers(run: Run, name: str, positions: Sequence[int]) -> list[float | None]:
    if name not in run.extents:
        return [None] * len(positions)
    return [None if isnan(value) else value for value in gather(run.numbers(name), positions)]


def _number_names(results: Recorded) -> list[str]:
    standard = [name for name in ("score", *COST_FIELDS) if name in results.extents]
    named_scores = [name for name in results.extents if name.startswith(NAMED_SCORE)]
    return standard + sorted(named_scores)


def batches(results: Recorded) -> Iterator[Batch]:
    """Yield every standing trial. Each batch has the same columns; named scores have one each."""
    table = results.table
    types = list(table.column(lambda group: group.type))
    variants = list(table.column(lambda group: group.variant))
    tags = list(table.tags)
    number_names = _number_names(results)
    kept = {field for layer in results.layers for field in layer.run.text_fields}
    fields = [field for field in TEXT_FIELDS if field in PROSE_FIELDS or field in kept]
    trials_so_far = [0] * len(table)
    for layer, index in zip(results.layers, results.indexes, strict=True):
        run = layer.run
        size = min(_BATCH, run.trials_at_once)
        for places in batched(_places(layer, index, trials_so_far), size, strict=False):
            positions, rows, outcomes, reruns, trial_numbers = zip(*places, strict=True)
            batch: Batch = {"id": gather(table.ids, rows), "type": gather(types, rows)}
            if any(table.variants):
                batch["variant"] = gather(variants, rows)
            batch["trial"] = trial_numbers
            batch["rerun"] = reruns
            batch["outcome"] = list(map(OUTCOME_NAMES.get, outcomes))
            batch["passed"] = list(map(_PASSED.get, outcomes))
            for name in number_names:
                batch[name] = _numbers(run, name, positions)
            batch["tags"] = gather(tags, rows)
            for field in fields:
                batch[field] = [run.text(field, position) for position in positions]
                if field in JSON_FIELDS:
                    batch[field] = [as_given(field, text) for text in batch[field]]
            yield batch


def _nest_scores(batch: Batch) -> None:
    """Replace the columns of named scores by one column of objects."""
    column_names = [name for name in batch if name.startswith(NAMED_SCORE)]
    if not column_names:
        return
    scores: list[dict[str, float]] = [{} for _ in batch["id"]]
    for column_name in column_names:
        name = column_name.removeprefix(NAMED_SCORE)
        for row, value in zip(scores, batch.pop(column_name), strict=True):
            if value is not None:
                row[name] = value
    batch["scores"] = scores


def _convert_tags(column: Sequence[Tags], convert: Callable[[Tags], Any]) -> list[Any]:
    """Convert each distinct set of tags once: most rows share theirs."""
    converted = {tags: convert(tags) for tags in set(column)}
    return [converted[tags] for tags in column]


def _directions(results: Recorded) -> dict[str, str]:
    directions: dict[str, str] = {}
    for layer in results.layers:
        directions.update(layer.run.header.better)
    return directions


def _rows(batch: Batch) -> Iterator[dict[str, Any]]:
    """Turn columns into rows, with no Python code run for each."""
    values_by_row = zip(*batch.values(), strict=True)
    pairs_by_row = map(zip, repeat(list(batch)), values_by_row)
    return map(dict, pairs_by_row)


def as_jsonl(results: Recorded) -> Iterator[bytes]:
    directions = _directions(results)
    for batch in batches(results):
        size = len(batch["id"])
        _nest_scores(batch)
        batch["tags"] = _convert_tags(batch["tags"], dict)
        if directions:
            batch[_DIRECTIONS] = [directions] * size
        batch[_MARKER] = [1] * size
        yield _encoder.encode_lines(_rows(batch))


def as_json(results: Recorded, about: Mapping[str, object]) -> Iterator[bytes]:
    """Yield one object: the fields of `about`, and then "trials", one a line."""
    before = _encoder.encode(about).removesuffix(b"}") + b',"trials":[\n'
    for lines in as_jsonl(results):
        yield before + lines.removesuffix(b"\n").replace(b"\n", b",\n")
        before = b",\n"
    yield b"\n]}\n"


def _guarded(cells: Sequence[Any]) -> Sequence[Any]:
    """Put an apostrophe before each text that a spreadsheet could take for a formula."""
    if not isinstance(cells[0], str):
        return cells
    guarded = list(cells)
    formula_rows = compress(range(len(cells)), map(_FORMULA.match, cells))
    for row in formula_rows:
        guarded[row] = "'" + cells[row]
    return guarded


def _as_cell(pairs: Mapping[str, object]) -> str:
    return json.dumps(pairs, ensure_ascii=False) if pairs else ""


def _tag_keys(results: Recorded) -> tuple[list[str], set[str]]:
    """Return the keys of the tags that get a column each in CSV, and of those that share one cell."""
    keys = set()
    shared = set()
    for tags in results.table.tags.distinct():
        for key, value in tags:
            keys.add(key)
            # An empty cell means "no such tag", so a tag without a value cannot have a column of its own.
            if not key or not value:
                shared.add(key)
    if len(keys - shared) > _MOST_COLUMNS:
        return [], keys
    return sorted(keys - shared), shared


def _spread_tags(batch: Batch, own_column: Sequence[str], shared: set[str]) -> None:
    """Replace the column of tags by columns of text."""

    def shared_cell(tags: Tags) -> str:
        return _as_cell({key: value for key, value in tags if key in shared})

    column = batch.pop("tags")
    by_key = _convert_tags(column, dict)
    for key in own_column:
        batch[f"tags.{key}"] = [tags.get(key, "") for tags in by_key]
    if shared:
        batch["tags"] = _convert_tags(column, shared_cell)


def as_csv(results: Recorded) -> Iterator[bytes]:
    own_column, shared = _tag_keys(results)
    directions = _directions(results)
    for number, batch in enumerate(batches(results)):
        size = len(batch["id"])
        _spread_tags(batch, own_column, shared)
        if len(results.extents) > _MOST_COLUMNS:
            _nest_scores(batch)
            batch["scores"] = [_as_cell(scores) for scores in batch["scores"]]
        for field in batch.keys() & JSON_FIELDS:
            batch[field] = ["" if entries is None else _encoder.encode(entries).decode() for entries in batch[field]]
        if directions:
            batch[_DIRECTIONS] = [_as_cell(directions)] * size
        batch[_MARKER] = [1] * size
        columns = [_guarded(cells) for cells in batch.values()]
        text = io.StringIO(newline="")
        writer = csv.writer(text)
        if number == 0:
            writer.writerow(batch.keys())
        writer.writerows(zip(*columns, strict=True))
        yield text.getvalue().encode()
