"""How a suite's results were read, as its stored runs remember it. The next file is read alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.masking import Masker
from evalstore.model.run import Run
from evalstore.model.snapshot import Snapshot
from evalstore.readers import FileReading, Settled, fields
from evalstore.readers.reading import MAPPED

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


def settled_in(project: Project, suite: Suite, *, adds: bool = False) -> Settled:
    """Return what the working directory's version, or else the one before it, has settled.

    `adds` says that the file does not replace the version's results.
    """
    side = project.side(project.work, suite)
    return settled_by(side.lineage())._replace(is_same_version=adds and side.evaluated)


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
    if "metric" in configured:
        configured.add("score")
    kept = [(key, path) for key, path in roles.items() if path and key not in configured]
    return tuple(sorted((key, path) for key, path in kept if masker.text(path) == path))
