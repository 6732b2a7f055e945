"""Fill in a recording that has only the new and edited rows, with the trials of the others."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from evalstore.model.column import Column
from evalstore.model.fresh import FreshRun
from evalstore.readers import FileReading
from evalstore.record.reuse.matching import Carried, Reuse


def to_carry(reuse: Reuse, recorded: Collection[str]) -> list[Carried]:
    """Return the cases that the recorded ids lack; none if those are not all cases that the rows should give."""
    expected = {case.id for case in reuse.carried}.union(reuse.to_run)
    return [case for case in reuse.carried if case.id not in recorded] if expected.issuperset(recorded) else []


def readings_of(carried: Sequence[Carried]) -> Iterator[FileReading]:
    """Yield one for each source."""
    for source in dict.fromkeys(case.source for case in carried):
        reading = FileReading(f"version {source.version[:8]}", "carried")
        reading.trials = [
            trial._replace(id=case.id, type=case.type)
            for case in carried
            if case.source is source
            for trial in source.trials(case.row)
        ]
        reading.pass_at = source.pass_at
        directions = dict(pair for run in source.runs for pair in run.header.better)
        reading.better = {name: "lower" if way == "lower" else "higher" for name, way in directions.items()}
        yield reading


def mark(run: FreshRun, carried: Sequence[Carried], stored_ids: Sequence[str]) -> None:
    """Say where each carried case came from, and give it its fingerprint, whose text the store may not have."""
    table = run.table
    rows = {(table[row].variant, case): row for row, case in enumerate(table.ids)}
    origins = [""] * len(table)
    for case, name in zip(carried, stored_ids, strict=True):
        source = case.source
        row = rows[source.table[case.row].variant, name]
        origins[row] = source.histories[case.row].carried or source.version
        table.fingerprints[row] = source.table.fingerprints[case.row]
    run.histories = run.histories.zip(Column.of(origins), lambda history, origin: history._replace(carried=origin))
