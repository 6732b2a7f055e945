"""Make one run of what was read from files, with a note of how they were read. This needs no repository."""

from collections.abc import Iterable, Sequence

from evalstore.config import Suite
from evalstore.masking import Masker
from evalstore.model.fresh import FreshRun
from evalstore.model.run import MAPPED, MAY_OMIT, Header, Run
from evalstore.model.snapshot import Snapshot
from evalstore.readers import FileReading, Settled, fields
from evalstore.readers.shards import join_shards, refuse_overlap, tell_namesakes_apart
from evalstore.record.build import Builder
from evalstore.record.options import TURN

CARRIED = "carried"
"""The format of the trials that a run takes over from an earlier version."""


def settled_by(newest_first: Iterable[Snapshot]) -> Settled:
    """The newest results with answers decide. Where those are a subset, so do the others back to a whole run."""
    versions = []
    for version in newest_first:
        if version.has_answers:
            versions.append(version)
            if version.whole:
                break
    if not versions:
        return Settled()
    answered = [run for version in versions for run in _newest_first(version) if _has_answers(run)]
    readings = [run.header.reading for run in answered if run.header.kind == "scheduled" and run.header.reading]
    return Settled(
        roles=dict(readings[0]) if readings else {},
        scores_only=not all(run.has_verdicts for run in answered),
        columns=set(versions[0].extents),
    )


def _newest_first(version: Snapshot) -> list[Run]:
    return sorted(version.runs, key=lambda run: run.header.clock, reverse=True)


def _has_answers(run: Run) -> bool:
    return any(history.answered for history in run.histories.distinct())


def to_remember(readings: Sequence[FileReading], suite: Suite, masker: Masker) -> tuple[tuple[str, str], ...]:
    """Return what a run's files were all read with.

    What the config says is not held on to, so that removing it there has an effect. Nor is anything like a secret.
    """
    own = [reading for reading in readings if reading.format != CARRIED] or readings
    shared = set.intersection(*(set(reading.roles.items()) for reading in own))
    configured = set(fields.checked_map(suite.map))
    if suite.pass_at is not None:
        configured.add("pass_at")
    mapped = {key.removeprefix(MAPPED) for key, _ in shared if key.startswith(MAPPED)}
    roles = dict(shared) | {"given": fields.AND.join(sorted(mapped - configured))}
    if any(MAY_OMIT in reading.roles for reading in own):  # One shard is enough.
        roles[MAY_OMIT] = "true"
    if "metric" in configured:
        configured.add("score")
    kept = [(key, path) for key, path in roles.items() if path and key not in configured and not key.startswith(TURN)]
    return tuple(sorted((key, path) for key, path in kept if masker.text(path) == path))


def take_in(builder: Builder, readings: Sequence[FileReading]) -> None:
    """Give the builder the trials of files that belong to one run."""
    refuse_overlap(readings)
    tell_namesakes_apart(readings)
    for reading in readings:
        builder.add(reading.trials, reading.name)
    join_shards(readings)
    # A harness's files are shards or repeats, and its reader has named their cases.
    tables = [reading.name for reading in readings if reading.roles.get("format") == "plain"]
    if len(tables) > 1:
        builder.tell_namesakes_apart(tables)


def finish(builder: Builder, readings: Sequence[FileReading]) -> FreshRun:
    """Return the run, with what its readings say of it."""
    run = builder.finish()
    readings[0].notes += builder.notes
    thresholds = [reading.pass_at for reading in readings if reading.pass_at is not None]
    directions: dict[str, str] = {}
    for reading in readings:
        directions.update(reading.better)
    run.header = Header(
        partial=any(reading.partial for reading in readings),
        pass_at=float(thresholds[0]) if len(thresholds) == len(readings) else None,
        better=tuple(sorted(directions.items())),
        reading=to_remember(readings, builder.suite, builder.masker),
    )
    return run
