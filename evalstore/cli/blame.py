import click

from evalstore.baseline.project import Project
from evalstore.cli.common import first_parent_option, json_option, paragraphs, say, screen, suite_option
from evalstore.errors import EvalstoreError
from evalstore.history.blaming import TrackedCase, variants_of
from evalstore.history.steps import Steps
from evalstore.history.timeline import Timeline, timelines
from evalstore.model.cases import unknown_case
from evalstore.report.builders.blame import Account
from evalstore.report.renderers import json
from evalstore.report.renderers.blame import blame_lines
from evalstore.report.renderers.terminal import note_lines


def _accounts(project: Project, timeline: Timeline, case: str) -> list[Account]:
    """Return the case's history in each variant that has it."""
    accounts = []
    for variant in variants_of(timeline, case):
        accounts.append(Account(project, timeline, Steps(timeline), TrackedCase(case, variant, timeline)))
    return accounts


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
    every_timeline = timelines(project, revisions, suite, first_parent=first_parent)
    evaluated = [timeline for timeline in every_timeline if timeline.points]
    if not evaluated:
        raise EvalstoreError("No version in this history has results.", "`evalstore status` says what to do next.")
    found = []
    for timeline in evaluated:
        accounts = _accounts(project, timeline, case)
        if accounts:
            found.append((timeline, accounts))
    if not found:
        raise unknown_case(case, evaluated[0].points[-1].results.table.ids)
    if format == "json":
        suites = []
        for timeline, accounts in found:
            cases = [account.data() for account in accounts]
            suites.append({"name": timeline.suite.name, "cases": cases, "notes": timeline.notes})
        say([json.dumps({"suites": suites})])
        return
    blocks = []
    for timeline, accounts in found:
        lines = []
        if len(evaluated) > 1:
            lines.append(f"Suite {timeline.suite.name}")
        lines.append(paragraphs(blame_lines(account.report(view), view) for account in accounts))
        lines += note_lines(timeline.notes, view)
        blocks.append(lines)
    say([paragraphs(blocks)])
