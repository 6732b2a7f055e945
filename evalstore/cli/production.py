import click

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project, one_suite
from evalstore.baseline.side import Side
from evalstore.cli.common import json_option, say, screen, suite_option
from evalstore.cli.reading import reading_options
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git import WORK
from evalstore.history.production.gaps import Gaps, gaps
from evalstore.history.production.samples import read_samples
from evalstore.readers import ReadOptions
from evalstore.report.builders.production import production_data, production_report
from evalstore.report.renderers import json
from evalstore.report.renderers.production import production_lines

variant_option = click.option("--variant", metavar="NAME", help="The variant that is in production.")


def measure(file: str, options: ReadOptions, side: Side, suite: Suite, variant: str | None) -> Gaps:
    # The suite's `[map]` describes the harness's files, not this one; its threshold holds for both.
    if options.pass_at is None:
        options = options._replace(pass_at=suite.pass_at)
    return gaps(read_samples(file, options._replace(is_for_recording=False)), side, suite, variant)


@click.command(short_help="Compare pass rates in production with the offline ones.")
@click.argument("file", type=click.Path(allow_dash=True))
@click.argument("version", default=WORK)
@suite_option
@variant_option
@reading_options
@click.option("--all", is_flag=True, help="Every type, not just one screen.")
@json_option
def production(
    *,
    file: str,
    version: str,
    suite: str | None,
    variant: str | None,
    source_format: str | None,
    mapping: dict[str, str],
    pass_at: float | None,
    all: bool,
    format: str,
) -> None:
    """Compare the graded production samples in FILE with the results of VERSION (default WORK), type by type.

    FILE has a row for each sample (type, passed), or for each type (type, passed, total). Types are flagged when
    they differ beyond chance, or when the eval set does not cover them. Nothing is stored, and it exits 0.
    """
    sides = Names(Project()).sides(version, suite)
    chosen, side = sides[one_suite([each.name for each, _ in sides])]
    if side.results is None:
        raise EvalstoreError(
            f"{version} has no results to compare with.", "`evalstore log` lists the versions that do."
        )
    found = measure(file, ReadOptions(source_format, mapping, pass_at), side, chosen, variant)
    if format == "json":
        say([json.dumps({"suites": [{"name": chosen.name, **production_data(found)}]})])
    else:
        say(production_lines(production_report(found), screen(all=all)))
