"""Offer the review where results arrive, so that approvals are staged with them."""

import click

from evalstore.baseline.assessment import Assessment, Report
from evalstore.baseline.project import Project
from evalstore.cli.common import say, screen
from evalstore.cli.review import Session, read_key
from evalstore.model.text import count
from evalstore.report import render_brief
from evalstore.report.builders import review
from evalstore.report.builders.review import ReviewGroup
from evalstore.report.renderers.brief import Layout, case_lines

_NEW_FAILURES = {"critical-regression", "regression", "unusual", "case-score-drop", "added-failing", "grader-changed"}
_UNFINISHED = {"vanished", "incomplete", "critical-removed"}
"""More shards may be on their way."""
_SHOWN_CASES = 5


def is_worth_offering(assessment: Assessment) -> bool:
    rules = {finding.rule for finding in assessment.findings if finding.level == "block"}
    return bool(rules & _NEW_FAILURES) and not rules & _UNFINISHED


def _show_routine(assessment: Assessment, routine: ReviewGroup) -> None:
    view, cases = screen(), review.ReviewedCases(assessment)
    say(["", f"{routine.title}:"])
    rows = [row for rows in routine.cases.values() for row in rows]
    for row in rows[:_SHOWN_CASES]:
        case = cases.case(row, with_text=True)
        say(case_lines(case._replace(text=case.text._replace(expected="")), view))
    if len(rows) > _SHOWN_CASES:
        say([f"- and {len(rows) - _SHOWN_CASES:,} more"])


def _keys(routine: ReviewGroup | None, *, has_graver: bool) -> dict[str, str]:
    keys = {}
    if routine:
        keys["a"] = f"[a]pprove {'only ' * has_graver}the {count(len(routine.cases), 'routine case')}"
    keys["r"] = "[r]eview everything" if has_graver else "[r]eview them in full"
    return keys | {"s": "[s]kip (Enter)"}


def _ask(session: Session, assessment: Assessment, groups: list[ReviewGroup]) -> None:
    routine = groups[-1] if groups[-1].is_routine else None
    has_graver = not groups[0].is_routine
    say([render_brief([Report([assessment])], screen(gate=False), Layout(worst_case=has_graver, commands=False))])
    if routine:
        _show_routine(assessment, routine)
    click.echo()
    key = read_key(_keys(routine, has_graver=has_graver), default="s")
    if key == "r":
        session.decide(groups, "group")
    elif key == "a" and routine:
        session.approve(routine)


def offer_review(project: Project, assessment: Assessment) -> None:
    """Show the new failures of a strict assessment, and write the approvals that the person gives."""
    session, groups = Session(project, assessment, ""), review.groups(assessment)
    try:
        _ask(session, assessment, groups)
    finally:
        session.say_what_was_done(groups)
    click.echo()
