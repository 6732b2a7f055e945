"""Tell, cheaply, when a suite's store has grown so that `prune` would help."""

from contextlib import suppress

from evalstore.baseline.ancestry import REACH
from evalstore.baseline.project import Project
from evalstore.config import DEFAULT, Suite
from evalstore.errors import DamageError

KEEP = 100
"""What the hint suggests keeping: as many versions as a report shows."""
_MANY_VERSIONS = 1000
_MANY_BYTES = 50_000_000
"""Removing either is worth a commit. A thousand versions add some tenths of a second to `record`."""
_SAMPLE = 20


def prune_hint(project: Project, suite: Suite) -> str:
    """Return advice, or nothing if pruning would gain little. Sizes are estimated from a sample of the versions."""
    store = project.store(project.work, suite.name)
    if len(store.versions) < 2 * KEEP:
        return ""
    # A version's name is a hash, so the first few are a fair sample.
    sample = sorted(store.versions)[:_SAMPLE]
    sample_bytes = 0
    ever_recorded = len(store.versions)
    for version in sample:
        with suppress(OSError, DamageError):
            folder = project.git.root / store.folder / version
            sample_bytes += sum(file.stat().st_size for file in folder.iterdir())
            for run in store.runs(version):
                ever_recorded = max(ever_recorded, run.header.clock)
    # Pruning leaves a version in every REACH to link the others, and must not be advised again for those.
    removable = len(store.versions) - KEEP - 1.5 * ever_recorded / REACH
    bytes_each = sample_bytes / len(sample)
    if removable < _MANY_VERSIONS and removable * bytes_each < _MANY_BYTES:
        return ""
    megabytes = len(store.versions) * bytes_each / 1e6
    command = f"evalstore prune --keep {KEEP}"
    if suite.name != DEFAULT:
        command += f" --suite {suite.name}"
    return (
        f"The {len(store.versions):,} stored versions take about {megabytes:,.0f} MB of every "
        f"checkout, and slow commands down. History keeps what this removes: {command}"
    )
