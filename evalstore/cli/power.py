import click

from evalstore.cli.common import json_option, paragraphs, say, suite_option
from evalstore.cli.flaky import measured
from evalstore.git import WORK
from evalstore.report.builders.power import USUAL_EFFECT, SuitePower, rate_data, score_data
from evalstore.report.renderers import json
from evalstore.report.renderers.power import TERMS, power_lines, rate_lines, score_lines


def _share(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 1e-9 <= value <= 1:
        raise click.BadParameter("write a share above 0, such as 0.15 for 15%.")
    return value


def _positive(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 1e-9 <= value <= 1e12:
        raise click.BadParameter("it must be above 0.")
    return value


@click.command(short_help="Say how small a change the suite can detect.")
@click.argument("version", required=False)
@suite_option
@click.option(
    "--disagreement", "share", type=float, callback=_share, help="The share of cases on which two runs differ."
)
@click.option("--variance", type=float, callback=_positive, help="For scores: the variance of per-case differences.")
@click.option(
    "--effect", type=float, callback=_positive, help="The change to detect. Default: 5 points, or 10% of a scale."
)
@click.option("--cases", type=click.IntRange(1, 10**12), metavar="N", help="The size of the suite.")
@json_option
def power(
    version: str | None,
    suite: str | None,
    share: float | None,
    variance: float | None,
    effect: float | None,
    cases: int | None,
    format: str,
) -> None:
    """Give the smallest change that VERSION (default WORK) can detect, and the cases needed for --effect.

    The noise is measured from stored results. With --disagreement or --variance, and no VERSION or --suite, it
    needs no repository.
    """
    names_results = bool(version or suite)
    if variance and (share or names_results):
        raise click.UsageError("--variance goes without --disagreement, --suite and VERSION.")
    wanted = effect or USUAL_EFFECT
    if variance:
        data = score_data(variance, cases, wanted)
        lines = list(score_lines(data))
    elif share and not names_results:
        if effect and effect > share:
            raise click.UsageError(
                f"--effect {effect:g} exceeds --disagreement {share:g}, but only cases that differ can move the "
                "rate. Both are shares: 0.05 is five points."
            )
        data = rate_data(share, cases, wanted)
        lines = [*rate_lines(data), TERMS]
    else:
        measurements = measured(version or WORK, suite)
        found = [SuitePower(*each, share=share, cases=cases, effect=effect) for each in measurements]
        data = {"suites": [each.data for each in found]}
        lines = [paragraphs(power_lines(each.report()) for each in found)]
    if format == "json":
        say([json.dumps(data)])
    else:
        say(lines)
