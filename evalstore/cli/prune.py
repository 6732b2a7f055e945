import click

from evalstore.baseline.project import Project
from evalstore.cli.common import json_option, say, suite_option
from evalstore.maintenance import pruning
from evalstore.report.builders.prune import prune_data
from evalstore.report.renderers import json
from evalstore.report.renderers.prune import how_to_commit, prune_lines


@click.command(short_help="Drop old versions from the tree; history keeps them.")
@click.option("--keep", required=True, type=click.IntRange(1), metavar="N", help="Keep at least the N newest.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@suite_option
@json_option
def prune(*, keep: int, dry_run: bool, suite: str | None, format: str) -> None:
    """Delete the results of old versions and stage that, for a commit of its own.

    Whatever a verdict or an open branch needs is kept, and so is whatever has not reached the default branch.
    Run `git fetch --prune` first, so that everybody's branches are known.
    """
    project = Project()
    suites = project.suites(suite)
    pruner = pruning.Pruner(project)
    plans = [pruner.plan(each, keep) for each in suites]
    changes = not dry_run and any(plan.removed for plan in plans)
    if changes:
        pruning.remove(project.git, plans)
    if format == "json":
        say([json.dumps({"dry_run": dry_run, "suites": [prune_data(plan) for plan in plans]})])
        return
    for plan in plans:
        say(prune_lines(prune_data(plan), dry_run=dry_run))
    if changes:
        staged = project.git.text("diff-index", "--cached", "--name-status", "--no-renames", "HEAD").splitlines()
        say(how_to_commit(staged))
