from __future__ import annotations

from typing import Any

import click

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.cli.common import by_option, case_option, json_option, paragraphs, say, suite_option, type_option
from evalstore.errors import EvalstoreError
from evalstore.git.trees import WORK
from evalstore.report import show as shown
from evalstore.report.builders.advice import evaluate
from evalstore.report.renderers import json
from evalstore.report.view import View, check_filters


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
        say([json.dumps({"suites": [shown.data(*each, view) for each in found]})])
    else:
        say([paragraphs(shown.lines(*each, view) for each in found)])
