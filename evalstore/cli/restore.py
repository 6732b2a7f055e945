from __future__ import annotations

import click

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.cli.common import json_option, say, suite_option
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import GitTree
from evalstore.model.text import listed, safe
from evalstore.record import exploring, recording
from evalstore.record.kept import kept_versions
from evalstore.report.advice import command
from evalstore.report.json import dumps

_SHORTEST_PREFIX = 4


def _list(project: Project, suite: Suite, format: str) -> None:
    kept = kept_versions(project.git, suite)
    labels = {version: exploring.labels_of(project.store(kept[version].tree, suite.name), version) for version in kept}
    if format == "json":
        say([dumps({"suite": suite.name, "kept": [{"version": each, "labels": labels[each]} for each in kept]})])
    else:
        lines = [safe(f"{version[:8]}  {', '.join(labels[version])}".rstrip()) for version in kept]
        say(lines or ["This clone keeps no version beside its commits."])


def _find(project: Project, suite: Suite, name: str) -> tuple[GitTree, str]:
    """Return a tree with the version's files, and Git's name for it."""
    kept = [each for each in kept_versions(project.git, suite).values() if each.version.startswith(name)]
    if len(kept) == 1 and len(name) >= _SHORTEST_PREFIX:
        return kept[0].tree, kept[0].ref
    tree = Names(project).side(name, suite).tree
    if not isinstance(tree, GitTree):
        raise EvalstoreError(
            f"No commit has the files of {name!r}, and this clone has not kept them.",
            "`evalstore restore` lists the versions that it keeps.",
        )
    return tree, tree.commit


@click.command(short_help="Bring back the files and the results of a version that was tried.")
@click.argument("name", required=False)
@suite_option
@json_option
def restore(name: str | None, suite: str | None, format: str) -> None:
    """Give the watched files the content that they had in NAME: a label, a version's hash or a revision.

    What they hold now is kept first, so nothing is lost. Without NAME, list the versions that this clone keeps.
    """
    project = Project()
    chosen = project.suite(suite)
    if name is None:
        _list(project, chosen, format)
        return
    tree, revision = _find(project, chosen, name)
    earlier = project.version(project.work, chosen)
    changed = exploring.changes_to_restore(project, chosen, tree)
    unwatched = changed.keys() - project.watched(project.work, chosen).keys()
    exploring.bring_back(project, chosen)  # Or keeping it again would drop its results.
    was_kept = exploring.keep_working_version(Project(git=project.git), chosen, unwatched)
    exploring.restore_files(project.git, revision, changed)
    chosen = Project(git=project.git).suite(chosen.name)
    exploring.put_aside(Project(git=project.git), chosen)
    exploring.bring_back(Project(git=project.git), chosen)
    project = Project(git=project.git)
    version = project.version(project.work, chosen)
    evaluated = bool(project.store(project.work, chosen.name).run_ids(version))
    recording.reaffirm(project, chosen, version)
    if format == "json":
        facts = {"suite": chosen.name, "version": version, "evaluated": evaluated, "files": dict(changed)}
        say([dumps(facts | {"previous": earlier})])
        return
    files = listed(map(safe, changed), len(changed), 8) or "no file had to change"
    say([f"Restored version {version[:8]}{', with its results' if evaluated else ''}: {files}"])
    if was_kept and earlier != version:
        say([f"To go back to the files as they were: {command(chosen, 'restore', earlier[:8])}"])
