"""Fill in a recording that has only the new and edited rows, with the trials of the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from evalstore.model.column import Column
from evalstore.model.fresh import FreshRun
from evalstore.model.history import History
from evalstore.model.snapshot import Snapshot
from evalstore.readers import FileReading
from evalstore.record.reuse.matching import Carried, Reuse
from evalstore.record.settled import CARRIED, settled_by


def to_carry(reuse: Reuse, recorded: Collection[str]) -> list[Carried]:
    """Return the cases that the recorded ids lack; none if those are not all cases that the rows should give."""
    expected = {case.id for case in reuse.carried}.union(reuse.to_run)
    if not expected.issuperset(recorded):
        return []
    return [case for case in reuse.carried if case.id not in recorded]


def _reading_of(source: Snapshot, cases: Sequence[Carried]) -> FileReading:
    reading = FileReading(f"version {source.version[:8]}", CARRIED)
    reading.trials = (trial._replace(id=case.id) for case in cases for trial in source.trials(case.row))
    reading.pass_at = source.pass_at
    reading.roles = dict(settled_by([source]).roles)
    for run in source.runs:
        for name, direction in run.header.better:
            reading.better[name] = "lower" if direction == "lower" else "higher"
    return reading


def readings_of(carried: Sequence[Carried]) -> list[FileReading]:
    """Return the carried trials as if they had been read from files, one for each source."""
    by_source: dict[Snapshot, list[Carried]] = defaultdict(list)
    for case in carried:
        by_source[case.source].append(case)
    return [_reading_of(source, cases) for source, cases in by_source.items()]


def _carried_from(history: History, version: str) -> History:
    return history._replace(carried=version)


def mark(run: FreshRun, carried: Sequence[Carried], stored_ids: Sequence[str]) -> None:
    """Say where each carried case came from, and give it its fingerprint, whose text the store may not have."""
    table = run.table
    rows = {(table[row].variant, case): row for row, case in enumerate(table.ids)}
    origins = [""] * len(table)
    for case, stored_id in zip(carried, stored_ids, strict=True):
        source = case.source
        row = rows[case.variant, stored_id]
        origins[row] = source.histories[case.row].carried or source.version
        table.fingerprints[row] = source.table.fingerprints[case.row]
    run.histories = run.histories.zip(Column.of(origins), _carried_from)
