from collections.abc import Iterator

import click

from evalstore.baseline.project import Project
from evalstore.cli.common import json_option, say, suite_option
from evalstore.config import Suite
from evalstore.model.text import listed, safe
from evalstore.record import restoring
from evalstore.record.attempts import labels_of
from evalstore.record.restoring import Restored
from evalstore.report.builders.advice import command
from evalstore.report.renderers.json import dumps
from evalstore.store.kept import hide_from_pushes, kept_versions


def _list(project: Project, suite: Suite, format: str) -> None:
    labels = {}
    for version, kept in kept_versions(project.git, suite.name).items():
        labels[version] = labels_of(project.store(kept.tree, suite.name), version)
    if format == "json":
        versions = [{"version": version, "labels": names} for version, names in labels.items()]
        say([dumps({"suite": suite.name, "kept": versions})])
    elif labels:
        say(safe(f"{version[:8]}  {', '.join(names)}".rstrip()) for version, names in labels.items())
    else:
        say(["This clone keeps no version beside its commits."])


def _data(suite: Suite, restored: Restored) -> dict[str, object]:
    return {
        "suite": suite.name,
        "version": restored.version,
        "evaluated": restored.evaluated,
        "files": restored.files,
        "previous": restored.previous,
        "requested": restored.requested,
        "still_differing": restored.still_differing,
    }


def _lines(suite: Suite, restored: Restored) -> Iterator[str]:
    files = listed(map(safe, restored.files), len(restored.files), 8) or "no file had to change"
    results = ", with its results" if restored.evaluated else ""
    if restored.still_differing:
        differing = listed(map(safe, restored.still_differing), len(restored.still_differing), 8)
        yield f"Restored version {restored.requested[:8]} in part: {files}"
        yield f"These still differ, so this is version {restored.version[:8]}{results}: {differing}"
        yield "Only files that both versions watch are written: no ignored file, submodule or other setting."
    else:
        yield f"Restored version {restored.version[:8]}{results}: {files}"
    if restored.previous_was_kept and restored.previous != restored.version:
        yield f"To go back to the files as they were: {command(suite, 'restore', restored.previous[:8])}"


@click.command(short_help="Bring back the files and the results of a version that was tried.")
@click.argument("name", required=False)
@suite_option
@json_option
def restore(name: str | None, suite: str | None, format: str) -> None:
    """Give the watched files and the command what they had in NAME: a label, a version's hash or a revision.

    What they hold now is kept first, so nothing is lost. No other file or setting changes. Without NAME, list the
    versions that this clone keeps.
    """
    project = Project()
    hide_from_pushes(project.git)
    chosen = project.suite(suite)
    if name is None:
        _list(project, chosen, format)
        return
    restored = restoring.restore(project, chosen, name)
    if format == "json":
        say([dumps(_data(chosen, restored))])
    else:
        say(_lines(chosen, restored))
