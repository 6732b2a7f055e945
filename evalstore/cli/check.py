from typing import Any

import click

from evalstore.baseline.project import Project
from evalstore.baseline.verdicts import assess_merge
from evalstore.cli.common import exit_with, screen, show_report, view_options


@click.command(short_help="Apply the strict gate, as CI should.")
@click.option("--base", metavar="REV", help="The branch to merge into. Default: the remote's default branch.")
@click.option("--against", metavar="REV", help="Compare with REV itself, not with a merge base.")
@click.option("--head", metavar="REV", default="HEAD", help="The candidate, or WORK. Default: HEAD.")
@click.option("--full", is_flag=True, help="Demand results for the whole suite, as for a release.")
@view_options
def check(
    *, base: str | None, against: str | None, head: str, full: bool, suite: str | None, format: str, **view: Any
) -> None:
    """Check --head against its merge base with --base. Exits 1 if it is blocked.

    --base means the remote's branch, before a local one. A branch comes before a tag, except with --full.
    What the clone lacks is fetched, and a shallow clone is deepened as far as the merge base.
    """
    report = assess_merge(Project(), base, head, full=full, only=suite, against=against)
    show_report(report, screen(**view), format)
    exit_with(report)
