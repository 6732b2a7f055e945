import click

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.baseline.side import Side
from evalstore.cli.common import json_option, paragraphs, say, suite_option
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.flakiness import Flakiness
from evalstore.git import WORK
from evalstore.history.graders import graded_alike
from evalstore.report.builders.advice import evaluate
from evalstore.report.builders.flaky import flaky_data, flaky_report
from evalstore.report.renderers import json
from evalstore.report.renderers.flaky import flaky_lines

_SHOWN = 15


def measured(version: str, only: str | None) -> list[tuple[Suite, Side, Flakiness]]:
    """Measure a version in each suite that has results for it."""
    sides = Names(Project()).sides(version, only)
    found = [(suite, side, Flakiness(side.results, graded_alike(side))) for suite, side in sides if side.results]
    if not found:
        raise EvalstoreError(f"{version} has no results to measure.", f"Evaluate it: {evaluate(sides[0][0])}")
    return found


@click.command(short_help="Measure how much the suite disagrees with itself.")
@click.argument("version", default=WORK)
@suite_option
@click.option("--all", is_flag=True, help="Every type and every flaky case, not just one screen.")
@json_option
def flaky(version: str, suite: str | None, all: bool, format: str) -> None:
    """Show the run-to-run disagreement, pass^k and flaky cases of VERSION (default WORK).

    A case that has no repeats in this version is followed along the earlier ones.
    """
    found = measured(version, suite)
    if format == "json":
        say([json.dumps({"suites": [flaky_data(*each) for each in found]})])
    else:
        most = None if all else _SHOWN
        say([paragraphs(flaky_lines(flaky_report(*each), most) for each in found)])
