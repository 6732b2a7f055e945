from math import isnan
from pathlib import Path

import click

from evalstore.baseline.project import Project, one_suite
from evalstore.cli.common import drafts_option, first_parent_option, json_option, say, suite_option
from evalstore.cli.production import measure, variant_option
from evalstore.cli.reading import reading_options
from evalstore.errors import EvalstoreError
from evalstore.history.timeline import timelines
from evalstore.model.text import count, safe
from evalstore.readers import ReadOptions
from evalstore.report.builders.page.content import Limits, content
from evalstore.report.builders.page.findings import present_blocks
from evalstore.report.renderers import json
from evalstore.report.renderers.html import page
from evalstore.store.write import save


@click.command(short_help="Write the history as one self-contained HTML page.")
@click.argument("revisions", nargs=-1)
@click.option(
    "--output",
    "-o",
    default="evalstore-report.html",
    show_default=True,
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Where to write the page; - is standard output.",
)
@suite_option
@click.option(
    "-n",
    "--max-count",
    "most",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    metavar="N",
    help="The most versions.",
)
@click.option(
    "--max-text",
    type=click.FloatRange(0, 400),
    default=16,
    show_default=True,
    metavar="MB",
    help="The most text of cases and patches, before compression; 0 leaves it all out.",
)
@click.option("--local-text", is_flag=True, help='Include the text that text = "local" keeps out of Git.')
@first_parent_option
@drafts_option
@click.option("--production", metavar="FILE", help="Compare the newest version with these production samples.")
@variant_option
@reading_options
@json_option
def report(
    *,
    revisions: tuple[str, ...],
    output: str,
    suite: str | None,
    most: int,
    max_text: float,
    local_text: bool,
    first_parent: bool,
    drafts: bool,
    production: str | None,
    variant: str | None,
    source_format: str | None,
    mapping: dict[str, str],
    pass_at: float | None,
    format: str,
) -> None:
    """Write a page that charts the versions along history and compares any two. It loads nothing from outside.

    The page holds the inputs, outputs and conversations that the repository does: share it as you would that, or give
    --max-text 0. REVISIONS are as for `evalstore log`.
    """
    if isnan(max_text):
        raise click.UsageError("--max-text must be a number.")
    options = ReadOptions(source_format, mapping, pass_at)
    if not production and (variant or options != ReadOptions()):
        raise click.UsageError("--variant, --from, --map and --pass-at describe the file of --production.")
    project = Project()
    every_timeline = timelines(project, revisions, suite, first_parent=first_parent, drafts=drafts)
    found = [each for each in every_timeline if each.points]
    if not found:
        raise EvalstoreError("No version in this history has results.", "`evalstore status` says what to do next.")
    timeline = found.pop(one_suite([each.suite.name for each in found]))
    newest = timeline.points[-1].side(project)
    gaps = measure(production, options, newest, timeline.suite, variant) if production else None
    limits = Limits(versions=most, text=int(max_text * 1e6), local_text=local_text)
    data = content(project, timeline, limits, gaps)
    data["blocks"] = None if revisions else present_blocks(project, timeline.suite, quotes=bool(limits.text))
    data["notes"] += [f"The suite {each.suite.name} needs a page of its own: give --suite." for each in found]
    html = page(data).encode()
    if output == "-":
        click.echo(html, nl=False)
        return
    save(Path(output), [html])
    versions = len(data["versions"])
    if format == "json":
        facts = {"name": timeline.suite.name, "versions": versions, "notes": data["notes"]}
        say([json.dumps({"output": output, "bytes": len(html), "suites": [facts]})])
    else:
        say([f"Wrote {safe(output)}: {count(versions, 'version')}, {len(html) / 1000:,.0f} KB."])
        say(f"note: {safe(note)}" for note in data["notes"])
