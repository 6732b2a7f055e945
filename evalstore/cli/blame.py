from __future__ import annotations

import click

from evalstore.baseline.project import Project
from evalstore.cli.common import json_option, say, screen, suite_option
from evalstore.cli.log import first_parent_option
from evalstore.errors import EvalstoreError
from evalstore.history.blaming import Case, variants_of
from evalstore.history.steps import Steps
from evalstore.history.timeline import timelines
from evalstore.model.cases import unknown_case
from evalstore.report import json
from evalstore.report.blame import Account
from evalstore.report.log import note_lines


@click.command(short_help="Find the commit that broke a case.")
@click.argument("case")
@click.argument("revisions", nargs=-1)
@suite_option
@first_parent_option
@click.option("--all", is_flag=True, help="List every version, not just those where the result changes.")
@json_option
def blame(
    *, case: str, revisions: tuple[str, ...], suite: str | None, first_parent: bool, all: bool, format: str
) -> None:
    """Show the history of CASE, the commit where it broke, that commit's patch, and the outputs before and after.

    A failure that measured noise explains is not a break. REVISIONS are as for `evalstore log`.
    """
    project, view = Project(), screen(all=all)
    evaluated = [
        timeline for timeline in timelines(project, revisions, suite, first_parent=first_parent) if timeline.points
    ]
    if not evaluated:
        raise EvalstoreError("No version in this history has results.", "`evalstore status` says what to do next.")
    found = [
        (timeline, [Account(project, timeline, Steps(timeline), Case(case, variant, timeline)) for variant in variants])
        for timeline in evaluated
        if (variants := variants_of(timeline, case))
    ]
    if not found:
        raise unknown_case(case, evaluated[0].points[-1].results.table.ids)
    if format == "json":
        suites = [
            {"name": timeline.suite.name, "cases": [each.data() for each in accounts], "notes": timeline.notes}
            for timeline, accounts in found
        ]
        say([json.dumps({"suites": suites})])
        return
    blocks = []
    for timeline, accounts in found:
        lines = [f"Suite {timeline.suite.name}"] if len(evaluated) > 1 else []
        lines.append("\n\n".join("\n".join(each.lines(view)) for each in accounts))
        blocks.append("\n".join([*lines, *note_lines(timeline.notes, view)]))
    say(["\n\n".join(blocks)])
