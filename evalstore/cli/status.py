import click

from evalstore.baseline.project import Project
from evalstore.cli.common import baseline_options, json_option, say, suite_option
from evalstore.integrations.installing import is_installed
from evalstore.maintenance.status import statuses
from evalstore.report.builders.status import status_data, status_report
from evalstore.report.renderers import json
from evalstore.report.renderers.status import status_lines


@click.command(short_help="Is the working version evaluated, staged and fit to push?")
@suite_option
@baseline_options
@json_option
def status(suite: str | None, base: str | None, against: str | None, format: str) -> None:
    """Say where the working version stands, and the next command to type."""
    project = Project()
    suites = list(statuses(project, suite, base, against))
    hooked = is_installed(project.git, "pre-push")
    if format == "json":
        say([json.dumps({"hook": hooked, "suites": [status_data(each) for each in suites]})])
        return
    for each in suites:
        say(status_lines(status_report(each)))
    if not hooked:
        say(["The pre-push script is not installed here, so some or all pushes go unchecked: evalstore install"])
