from __future__ import annotations

import click

from evalstore.baseline.project import Project
from evalstore.cli.common import json_option, say, screen, suite_option, type_option
from evalstore.gate.measures import require_metric
from evalstore.history.timeline import timelines
from evalstore.model.metrics import RATES
from evalstore.report import json
from evalstore.report.log import Log
from evalstore.report.view import check_filters

first_parent_option = click.option("--first-parent", is_flag=True, help="Count each merged branch as one step.")
drafts_option = click.option(
    "--all", "drafts", is_flag=True, help="Also versions that no commit has, such as those of a squashed branch."
)


@click.command(short_help="List the evaluated versions along history.")
@click.argument("revisions", nargs=-1)
@suite_option
@type_option
@click.option("--metric", default="", metavar="NAME", help="Follow this metric, by type.")
@click.option("-n", "--max-count", "most", type=click.IntRange(1), metavar="N", help="Only the newest N versions.")
@first_parent_option
@drafts_option
@json_option
def log(
    *,
    revisions: tuple[str, ...],
    suite: str | None,
    types: tuple[str, ...],
    metric: str,
    most: int | None,
    first_parent: bool,
    drafts: bool,
    format: str,
) -> None:
    """List the evaluated versions, newest first, with what each fixed and broke, and a trend for each type.

    REVISIONS are as for `git log`, such as main or v1..HEAD; labels and versions' hashes work in them too. The
    default is HEAD's history, and the working directory if it has results of its own.
    """
    found = timelines(Project(), revisions, suite, first_parent=first_parent, drafts=drafts, most=most)
    view = screen(types=types, metric=metric)
    if types and (tables := {point.results.table for timeline in found for point in timeline.points}):
        check_filters(list(tables), view)
    logs = {timeline.suite.name: Log(timeline, most, view) for timeline in found}
    if metric and metric not in RATES:
        require_metric(metric, dict.fromkeys(name for each in logs.values() for name in each.names))
    if format == "json":
        say([json.dumps({"suites": [each.data() for each in logs.values()]})])
    else:
        blocks = ([f"Suite {name}", *each.lines()] if len(logs) > 1 else each.lines() for name, each in logs.items())
        say(["\n\n".join(map("\n".join, blocks))])
