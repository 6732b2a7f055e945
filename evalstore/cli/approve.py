from datetime import datetime
from shlex import quote
from typing import Any

import click

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.choice import upcoming
from evalstore.baseline.parkings import day_of
from evalstore.baseline.project import Project
from evalstore.baseline.verdicts import strict_outlook
from evalstore.cli.common import baseline_options, is_at_terminal, json_option, say, suite_option
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.model.approval import PLACEHOLDERS, ROUTINE_REASON, Approval
from evalstore.model.text import count, listed, safe
from evalstore.record import approving, choosing
from evalstore.report.renderers import json
lazy from evalstore.cli.review import step_through
lazy from evalstore.record.recording import reaffirm
lazy from evalstore.report.builders import review


def _suite_named(project: Project, name: str | None, base: str | None, against: str | None) -> Suite:
    """The suite may be one that only the baseline has."""
    if name is not None and name not in project.config(project.work):
        for baseline in upcoming(project, Suite(name=name), base, against):
            earlier = project.past_config(baseline.tree)
            if name in earlier:
                return earlier[name]
    return project.suite(name)


def _parking_day(project: Project, choice: choosing.Choice, until: datetime | None) -> str:
    if until is None:
        return ""
    if choice.unevaluated or not any(choice):
        raise click.UsageError("--until parks cases: name some, and leave out --unevaluated.")
    day = f"{until:%Y-%m-%d}"
    if day < day_of(project.work):
        raise EvalstoreError(f"{day} has passed, so the cases would not be parked.", "Give a later date.")
    return day


def _baseline_option(base: str | None, against: str | None) -> str:
    if against:
        return safe(f"--against {quote(against)}")
    if base:
        return safe(f"--base {quote(base)}")
    return ""


def _review(project: Project, assessment: Assessment, reason: str | None, baseline: str, format: str) -> None:
    """Show what there is to approve, since the command named nothing."""
    if format == "json":
        say([json.dumps(review.review_data(assessment))])
    elif is_at_terminal():
        step_through(project, assessment, reason or "")
    elif reason is not None:
        # A script that gives a reason means to approve something, and must not take a list for success.
        raise click.UsageError("Name some cases, or give --ordinary, --type, --all, --finding or --unevaluated.")
    else:
        say(review.commands(assessment, baseline))


def _reason(given: str, choice: choosing.Choice, day: str) -> str:
    """Our own advice has a placeholder for the reason. A person who pastes it as it is gets asked."""
    if not (given or day) and choice == choosing.Choice(ordinary=True):
        return ROUTINE_REASON
    if given in ("", *PLACEHOLDERS) and is_at_terminal():
        given = click.prompt("Reason", "", show_default=False)
    approving.check_reason(given)
    return given


def _write(project: Project, assessment: Assessment, choice: choosing.Choice, reason: str, day: str) -> Approval:
    if choice.unevaluated:
        choosing.check_unevaluated(project, assessment)
    cases, findings = choosing.chosen_cases(assessment, choice), choosing.chosen_findings(assessment, choice)
    if not (cases or findings or choice.unevaluated):
        raise choosing.nothing_to_approve(assessment, choice)
    reason = _reason(reason, choice, day)
    version = ""
    if choice.unevaluated:
        version, head = assessment.new.version, project.tree("HEAD")
        if head and not choosing.uncommitted_tries(project, assessment):
            reaffirm(project, assessment.suite, project.version(head, assessment.suite))
    return approving.approve(project, assessment, reason, cases, findings=findings, unevaluated=version, until=day)


def _lines(approval: Approval) -> list[str]:
    lines = []
    for noun, names in (("case", approval.cases), ("finding", approval.findings)):
        if names:
            what = count(len(names), noun)
            done = f"Parked {what} until {approval.until}" if approval.until else f"Approved {what}"
            lines.append(f"{done}: {listed(map(safe, names), len(names), 12)}")
    measures = sorted({each.measure for each in approval.parked})
    if measures and all(measures):
        shown = ["the verdict" if measure == "passed" else safe(measure) for measure in measures]
        lines.append(f"That covers only what is wrong now: {listed(shown, len(shown), 6)}.")
    if approval.unevaluated:
        lines.append(f"Approved version {approval.unevaluated[:8]} without an eval; earlier results count for it.")
    return [*lines, f"Staged {approval.path}; commit it with the change."]


@click.command(short_help="Accept a regression, with a reason.")
@click.argument("cases", nargs=-1)
@click.option("--reason", metavar="TEXT", help="Why this is acceptable. Reports quote it.")
@click.option("--ordinary", is_flag=True, help="The routine new failures: not critical, and not unusual.")
@click.option("--type", "types", multiple=True, metavar="GLOB", help="Every case of these types that regressed.")
@click.option("--all", "others", is_flag=True, help="Every non-critical case that regressed.")
@click.option("--finding", "findings", multiple=True, metavar="KEY", help="A finding about a metric, by its key.")
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), metavar="DATE", help="Park the cases through this day.")
@click.option("--unevaluated", is_flag=True, help="Let this one version through without an eval.")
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
    assessment = strict_outlook(project, _suite_named(project, suite, base, against), base, against)
    day = _parking_day(project, choice, until)
    if not any(choice):
        _review(project, assessment, reason, _baseline_option(base, against), format)
        return
    approval = _write(project, assessment, choice, reason or "", day)
    if format == "json":
        say([json.dumps({"approval": approval._asdict()})])
    else:
        say(_lines(approval))
