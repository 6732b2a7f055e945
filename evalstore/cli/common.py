"""Options and output that several commands share."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import Any
lazy import shutil

import click

from evalstore.report import FORMATS, render
from evalstore.report.view import View, check_filters
lazy from evalstore.baseline.assessment import Report
lazy from evalstore.gate.measures import require_metric
lazy from evalstore.gate.paired import Metrics

_NARROWEST, _WIDEST = 60, 160


def options[F: Callable[..., Any]](*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


suite_option = click.option("--suite", metavar="NAME", help="Only this suite.")
json_option = click.option("--format", type=click.Choice(["text", "json"]), default="text", help="The output format.")
type_option = click.option("--type", "types", multiple=True, metavar="GLOB", help="Only cases of these types.")
case_option = click.option("--case", "cases", multiple=True, metavar="ID", help="Show this case in full.")
by_option = click.option("--by", default="type", metavar="TAG", help="Make the table by a tag, or by `variant`.")
first_parent_option = click.option("--first-parent", is_flag=True, help="Count each merged branch as one step.")
drafts_option = click.option(
    "--all", "drafts", is_flag=True, help="Also versions that no commit has, such as those of a squashed branch."
)
baseline_options = options(
    click.option(
        "--base", metavar="REV", help="Compare with the merge base with REV, not with what a push would meet."
    ),
    click.option("--against", metavar="REV", help="Compare with REV itself."),
)
view_options = options(
    suite_option,
    type_option,
    case_option,
    by_option,
    click.option("--all", is_flag=True, help="Every type and every changed case, not just one screen."),
    click.option("--stats", is_flag=True, help="Add p-values and other statistics."),
    click.option("--bootstrap", is_flag=True, help="Add the seeded paired bootstrap interval."),
    click.option("--format", type=click.Choice(FORMATS), default="text", help="The output format."),
)


def screen(**choices: Any) -> View:
    """Return a view that suits standard output."""
    if not sys.stdout.isatty():
        return View(width=100, colour=False, **choices)
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = min(max(shutil.get_terminal_size().columns, _NARROWEST), _WIDEST)
    return View(width=width, colour=colour, **choices)


def is_at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def may_ask_unprompted() -> bool:
    """Whether a person is there for a question that they did not ask for. CI and background jobs can have terminals."""
    if not is_at_terminal() or os.environ.get("CI"):
        return False
    try:
        return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # The terminal is not this process's own.
        return False


def say(lines: Iterable[str], *, err: bool = False) -> None:
    text = "\n".join(lines)
    if text:
        click.echo(text, err=err)


def paragraphs(blocks: Iterable[Iterable[str]]) -> str:
    """Join blocks of lines, with an empty line between them."""
    return "\n\n".join("\n".join(block) for block in blocks)


def check_report(report: Report, view: View) -> None:
    """Refuse options that name a type, a case, a tag or a metric which the report does not have."""
    comparisons = [assessment.comparison for assessment in report.suites if assessment.comparison]
    if not comparisons:
        return
    check_filters([comparison.table for comparison in comparisons], view)
    if view.metric:
        names: list[str] = []
        for comparison in comparisons:
            names += Metrics(comparison).names
        require_metric(view.metric, dict.fromkeys(names))


def show_report(report: Report, view: View, format: str = "text") -> None:
    check_report(report, view)
    say([render(report, view, format)])


def exit_with(report: Report) -> None:
    click.get_current_context().exit(1 if report.verdict == "block" else 0)
