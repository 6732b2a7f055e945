from collections.abc import Iterable

import click

from evalstore.baseline.project import Project
from evalstore.cli.common import (
    drafts_option,
    first_parent_option,
    json_option,
    paragraphs,
    say,
    screen,
    suite_option,
    type_option,
)
from evalstore.gate.measures import require_metric
from evalstore.history.timeline import Timeline, timelines
from evalstore.model.metrics import RATES
from evalstore.report.builders.log import Log
from evalstore.report.renderers import json
from evalstore.report.renderers.log import log_lines
from evalstore.report.view import View, check_filters


def _check_types(found: Iterable[Timeline], view: View) -> None:
    tables = set()
    for timeline in found:
        tables |= {point.results.table for point in timeline.points}
    if tables:
        check_filters(list(tables), view)


def _check_metric(metric: str, logs: Iterable[Log]) -> None:
    names: list[str] = []
    for each in logs:
        names += each.names
    require_metric(metric, dict.fromkeys(names))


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
    if types:
        _check_types(found, view)
    logs = {timeline.suite.name: Log(timeline, most, view) for timeline in found}
    if metric and metric not in RATES:
        _check_metric(metric, logs.values())
    if format == "json":
        say([json.dumps({"suites": [each.data() for each in logs.values()]})])
    elif len(logs) > 1:
        say([paragraphs([f"Suite {name}", *log_lines(each.report(), view)] for name, each in logs.items())])
    else:
        say([paragraphs(log_lines(each.report(), view) for each in logs.values())])
