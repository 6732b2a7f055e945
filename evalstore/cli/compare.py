from typing import Any

import click

from evalstore.cli.common import say, screen, suite_option
from evalstore.cli.reading import reading_options
from evalstore.record.candidates import assess_candidates
from evalstore.report.builders.compare import Ranking
from evalstore.report.renderers import json
from evalstore.report.renderers.compare import ranking_lines, ranking_markdown


@click.command(short_help="Rank several versions, files or variants against one baseline.")
@click.argument("base")
@click.argument("names", nargs=-1)
@suite_option
@click.option("--metric", metavar="NAME", help="What to rank by. Default: the pass rate, or else the first score.")
@click.option("--all", is_flag=True, help="Every metric, not just one screen.")
@click.option("--format", type=click.Choice(["text", "markdown", "json"]), default="text", help="The output format.")
@reading_options
def compare(
    *,
    base: str,
    names: tuple[str, ...],
    suite: str | None,
    metric: str | None,
    all: bool,
    format: str,
    source_format: str | None,
    mapping: dict[str, str],
    pass_at: float | None,
) -> None:
    """Rank NAMES against BASE, best first, and say which are too close to call.

    Each is a Git revision, a label, a prefix of a version's hash, WORK, a result file, or a variant of a matrix.
    A matrix stands for all its variants:

    \b
      evalstore compare main short-prompt few-shot
      evalstore compare base.jsonl a.jsonl b.jsonl --metric faithfulness
      evalstore compare gpt-4o matrix.json    # a file's variants against one of them
      evalstore compare gpt-4o                # the same for the working version
    """
    reading: dict[str, Any] = {"format": source_format, "map": mapping, "pass_at": pass_at}
    assessments, notes = assess_candidates(base, names, suite, reading)
    ranking, view = Ranking(assessments, metric, notes), screen(all=all)
    if format == "json":
        say([json.dumps(ranking.data())])
    elif format == "markdown":
        say([ranking_markdown(ranking.report(every_metric=True))])
    else:
        say(ranking_lines(ranking.report(every_metric=all), view))
