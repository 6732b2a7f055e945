"""How a suite's results were read, as its stored runs remember it. The next file is read alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.masking import Masker
from evalstore.model.snapshot import Snapshot
from evalstore.readers import FileReading, Settled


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
    runs = sorted(versions[0].runs, key=lambda run: run.header.clock, reverse=True)
    readings = [run.header.reading for run in runs if run.header.reading]
    return Settled(
        roles=dict(readings[0]) if readings else {},
        scores_only=not any(version.has_verdicts for version in versions),
        columns=set(versions[0].extents),
    )


def settled_in(project: Project, suite: Suite) -> Settled:
    """Return what the working directory's version, or else the one before it, has settled."""
    return settled_by(project.side(project.work, suite).lineage())


def to_remember(reading: FileReading, suite: Suite, masker: Masker) -> tuple[tuple[str, str], ...]:
    """Leave out what the config says, so that removing it there has an effect, and anything like a secret."""
    roles: Mapping[str, str] = reading.roles
    kept = []
    for field, path in sorted(roles.items()):
        is_configured = field in suite.map or (field == "score" and "metric" in suite.map)
        if path and not is_configured and masker.text(path) == path:
            kept.append((field, path))
    return tuple(kept)
