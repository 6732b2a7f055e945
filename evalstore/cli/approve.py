from __future__ import annotations

import sys
from datetime import datetime
from shlex import quote
from typing import Any

import click

from evalstore.baseline.approvals import day_of
from evalstore.baseline.assessment import Assessment
from evalstore.baseline.choice import upcoming
from evalstore.baseline.project import Project
from evalstore.baseline.verdicts import outlook
from evalstore.cli.common import baseline_options, json_option, say, suite_option
from evalstore.errors import EvalstoreError
from evalstore.model.approval import Approval
from evalstore.model.text import count, listed, safe
from evalstore.record import approving, choosing
from evalstore.report import json


def _judged(project: Project, name: str | None, base: str | None, against: str | None) -> Assessment:
    """Judge as the strict gate would. With --against, the suite may be one that only the baseline has."""
    earlier = project.past_config(project.require_tree(against)) if against else {}
    is_retired = name in earlier and name not in project.config(project.work)
    suite = earlier[str(name)] if is_retired else project.suite(name)
    return outlook(project, suite, [each._replace(mode="strict") for each in upcoming(project, suite, base, against)])


def _lines(approval: Approval) -> list[str]:
    lines = []
    for noun, names in (("case", approval.cases), ("finding", approval.findings)):
        if names:
            what = count(len(names), noun)
            done = f"Parked {what} until {approval.until}" if approval.until else f"Approved {what}"
            lines.append(f"{done}: {listed(map(safe, names), len(names), 12)}")
    if approval.unevaluated:
        lines.append(f"Approved version {approval.unevaluated[:8]} to stand on earlier results.")
    return [*lines, f"Staged {approval.path}; commit it with the change."]


@click.command(short_help="Accept a regression, with a reason.")
@click.argument("cases", nargs=-1)
@click.option("--reason", metavar="TEXT", help="Why this is acceptable. Reports quote it.")
@click.option("--ordinary", is_flag=True, help="The non-critical new failures that do not stand out.")
@click.option("--type", "types", multiple=True, metavar="GLOB", help="Every case of these types that regressed.")
@click.option("--all", "others", is_flag=True, help="Every non-critical case that regressed.")
@click.option("--finding", "findings", multiple=True, metavar="KEY", help="A finding about a metric, by its key.")
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Park the cases through this day.")
@click.option("--unevaluated", is_flag=True, help="Let this one version stand on its predecessor's results.")
@suite_option
@baseline_options
@json_option
def approve(
    *,
    reason: str | None,
    until: datetime | None,
    suite: str | None,
    base: str | None,
    against: str | None,
    format: str,
    **options: Any,
) -> None:
    """Write and stage an approval for CASES. It counts for this one break, until it has landed.

    With --until it outlives landing, for a case that is known to be broken or borderline. With no arguments, step
    through what regressed; without a terminal, print the commands for that.
    """
    project, choice = Project(), choosing.Choice(**options)
    assessment = _judged(project, suite, base, against)
    day = f"{until:%Y-%m-%d}" if until else ""
    if day and (choice.unevaluated or not any(choice)):
        raise click.UsageError("--until parks cases: name some, and leave out --unevaluated.")
    if day and day < day_of(project.work):
        raise EvalstoreError(f"{day} has passed, so the cases would not be parked.", "Give a later date.")
    if not any(choice):
        from evalstore.cli.review import step_through
        from evalstore.report import review

        if format == "json":
            say([json.dumps(review.data(assessment))])
        elif sys.stdin.isatty() and sys.stdout.isatty():
            step_through(project, assessment, reason or "")
        elif reason is not None:
            # A script that gives a reason means to approve something, and must not take a list for success.
            raise click.UsageError("Name some cases, or give --ordinary, --type, --all, --finding or --unevaluated.")
        else:
            baseline = f"--against {quote(against)}" if against else f"--base {quote(base)}" if base else ""
            say(review.commands(assessment, safe(baseline)))
        return
    if choice.unevaluated:
        choosing.check_unevaluated(project, assessment)
    cases, findings = choosing.chosen_cases(assessment, choice), choosing.chosen_findings(assessment, choice)
    if not (cases or findings or choice.unevaluated):
        raise choosing.nothing_to_approve(assessment, choice)
    approving.check_reason(reason or "")
    if choice.unevaluated and (head := project.tree("HEAD")):
        from evalstore.record.recording import reaffirm

        reaffirm(project, assessment.suite, project.version(head, assessment.suite))
    version = assessment.new.version if choice.unevaluated else ""
    approval = approving.approve(
        project, assessment, reason or "", cases, findings=findings, unevaluated=version, until=day
    )
    say([json.dumps({"approval": approval._asdict()})] if format == "json" else _lines(approval))
