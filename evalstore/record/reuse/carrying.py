"""Fill in a recording that has only the new and edited rows, with the trials of the others."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from evalstore.model.column import Column
from evalstore.model.fresh import FreshRun
from evalstore.model.history import History
from evalstore.model.regraded import origin
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import Trial
from evalstore.readers import FileReading
from evalstore.record.readings import CARRIED, settled_by
from evalstore.record.reuse.matching import Carried, Reuse


def to_carry(reuse: Reuse, recorded: Collection[str]) -> list[Carried]:
    """Return the cases that the recorded ids lack; none if those are not all cases that the rows should give."""
    expected = {case.id for case in reuse.carried}.union(reuse.to_run)
    if not expected.issuperset(recorded):
        return []
    return [case for case in reuse.carried if case.id not in recorded]


def reading_like(source: Snapshot, trials: Iterable[Trial]) -> FileReading:
    """Return some trials that were copied from a version, as if they had been read the way its own were."""
    reading = FileReading(f"version {source.version[:8]}", CARRIED)
    reading.trials = trials
    reading.pass_at = source.pass_at
    reading.roles = dict(settled_by([source]).roles)
    for run in source.runs:
        for name, direction in run.header.better:
            reading.better[name] = "lower" if direction == "lower" else "higher"
    return reading


def _trials_of(cases: Sequence[Carried]) -> Iterator[Trial]:
    return (trial._replace(id=case.id) for case in cases for trial in case.source.trials(case.row))


def readings_of(carried: Sequence[Carried]) -> list[FileReading]:
    """Return the carried trials as if they had been read from files, one for each source."""
    by_source: dict[Snapshot, list[Carried]] = defaultdict(list)
    for case in carried:
        by_source[case.source].append(case)
    return [reading_like(source, _trials_of(cases)) for source, cases in by_source.items()]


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
        origins[row] = origin(source, source.histories[case.row])
        table.fingerprints[row] = source.table.fingerprints[case.row]
    run.histories = run.histories.zip(Column.of(origins), _carried_from)
