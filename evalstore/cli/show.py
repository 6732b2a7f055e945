from collections.abc import Iterator
from typing import Any

import click

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.baseline.side import Side
from evalstore.cli.common import by_option, case_option, json_option, paragraphs, say, suite_option, type_option
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git import WORK
from evalstore.model.snapshot import Snapshot
from evalstore.report.builders.advice import evaluate
from evalstore.report.builders.show import named_cases, version_data, version_heading, version_results
from evalstore.report.renderers import json
from evalstore.report.renderers.show import case_lines, heading_lines, result_lines
from evalstore.report.view import View, check_filters


def _lines(suite: Suite, side: Side, results: Snapshot, view: View) -> Iterator[str]:
    yield from heading_lines(version_heading(suite, side))
    if view.cases:
        for case in named_cases(results, view):
            yield from case_lines(case)
    else:
        yield from result_lines(version_results(suite, results, view), view)


@click.command(short_help="Show one version's results.")
@click.argument("version", default=WORK)
@suite_option
@type_option
@case_option
@by_option
@click.option("--all", is_flag=True, help="List every case.")
@json_option
def show(version: str, suite: str | None, format: str, **choices: Any) -> None:
    """Show the results of VERSION: a revision, a label, a prefix of its hash, or WORK (the default)."""
    sides = Names(Project()).sides(version, suite)
    found = [(each, side, side.results) for each, side in sides if side.results]
    if not found:
        first_suite, first_side = sides[0]
        if version == WORK:
            remedy = f"Evaluate it: {evaluate(first_suite)}"
        else:
            remedy = f"Add them: evalstore record --at {version} FILE"
        raise EvalstoreError(f"{version} (version {first_side.version[:8]}) has no results.", remedy)
    view = View(**choices)
    check_filters([results.table for _, _, results in found], view)
    if format == "json":
        say([json.dumps({"suites": [version_data(*each, view) for each in found]})])
    else:
        say([paragraphs(_lines(*each, view) for each in found)])
