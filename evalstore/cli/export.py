import sys
from pathlib import Path

import click

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.cli.common import say, suite_option
from evalstore.git import WORK
from evalstore.maintenance import exporting
from evalstore.model.history import trial_count
from evalstore.model.text import count, safe, safe_lines
from evalstore.report.renderers.json import SCHEMA
from evalstore.store.write import save

_FORMATS = ("jsonl", "csv", "json")


@click.command(short_help="Write one version's trials as JSON Lines, CSV or JSON.")
@click.argument("version", default=WORK)
@suite_option
@click.option("--format", type=click.Choice(_FORMATS), help="Default: by the name of --output, else jsonl.")
@click.option(
    "--output", "-o", default="-", type=click.Path(dir_okay=False, allow_dash=True), help="Default: standard output."
)
def export(version: str, suite: str | None, format: str | None, output: str) -> None:
    """Write every standing trial of VERSION (default WORK), one a row. `record` reads them back."""
    chosen, results = Names(Project()).own_results(version, suite)
    format = format or Path(output).suffix.lower()[1:]
    if format in ("tsv", "xlsx", "xls", "parquet", "xml"):
        raise click.UsageError(f"There is no {format} export. Name the file .jsonl, .csv or .json, or give --format.")
    if format == "json":
        pieces = exporting.as_json(results, {"schema": SCHEMA, "suite": chosen.name, "version": results.version})
    elif format == "csv":
        pieces = exporting.as_csv(results)
    else:
        pieces = exporting.as_jsonl(results)
    if output != "-":
        save(Path(output), pieces)
        total = results.summary
        trials = count(trial_count(results.histories), "trial")
        say([f"Wrote {trials} of {count(total.cases, 'case')} to {safe(output)}."], err=True)
    elif sys.stdout.isatty():
        for piece in pieces:
            click.echo("\n".join(safe_lines(piece.decode())), nl=False)
    else:
        for piece in pieces:
            click.echo(piece, nl=False)
    if not results.whole:
        say(["note: These are not the whole suite's results. To record them again, add --subset NAME."], err=True)
