from collections.abc import Iterator
from shlex import quote
from typing import NoReturn

import click

from evalstore.baseline.assessment import Assessment, Report
from evalstore.baseline.project import Project
from evalstore.baseline.verdicts import outlook, retired_outlooks
from evalstore.cli.common import (
    baseline_options,
    exit_with,
    may_ask_unprompted,
    paragraphs,
    say,
    screen,
    show_report,
    suite_option,
)
from evalstore.cli.running import CONSOLE, suites_with_command, tell, until_stopped
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.model.text import count
from evalstore.record import recording
from evalstore.record.reuse.sources import require_case_files
from evalstore.report import FORMATS, render_brief
from evalstore.report.builders.advice import command
from evalstore.report.builders.data import report_data
from evalstore.report.renderers import json
from evalstore.report.renderers.brief import Layout
from evalstore.report.view import View, check_filters
from evalstore.run.budget import Budget
from evalstore.run.chosen import ChosenCases, last_known_cases
from evalstore.run.evaluating import Gates, SuiteVerdicts, evaluate
from evalstore.run.regrading import require_pure_graders
from evalstore.run.runner import Runner
from evalstore.run.scheduled import Options
from evalstore.run.subsets import require_subset
lazy from evalstore.cli.offer import is_worth_offering, offer_review
lazy from evalstore.report.builders.tried import TriedCases


def _runnable(project: Project, name: str | None, subset: str) -> list[Suite]:
    runnable = suites_with_command(project, name, "Or run the eval yourself, then `evalstore record FILE`.")
    if subset and not any(subset in suite.subsets for suite in runnable):
        require_subset(runnable[0], subset)
    for suite in runnable:
        require_case_files(project, suite)
        require_pure_graders(project, suite)
    return runnable


def _chosen_cases(project: Project, suites: list[Suite], view: View, subset: str) -> dict[str, ChosenCases]:
    """Return the cases by suite. A suite that has none of them is left out."""
    known = {suite.name: table for suite in suites if (table := last_known_cases(project, suite))}
    if subset or not known:
        cause = "--subset chooses cases already." if subset else "No case is known until the whole suite has run."
        raise EvalstoreError(cause, "Leave out --case and --type.")
    # With one suite, an id that is not known may be of a new case.
    check_filters(list(known.values()), view if len(known) > 1 else view._replace(cases=()))
    chosen = {name: ChosenCases.among(table, view.cases, view.types) for name, table in known.items()}
    if len(known) == 1:
        chosen = {
            name: each._replace(ids=list(dict.fromkeys([*each.ids, *view.cases]))) for name, each in chosen.items()
        }
    return {name: each for name, each in chosen.items() if each.ids}


def _evaluate_all(
    project: Project, gates: list[tuple[Suite, Gates]], budget: Budget, options: Options, chosen: dict[str, ChosenCases]
) -> list[SuiteVerdicts]:
    verdicts = []
    for suite, ahead in gates:
        if len(gates) > 1:
            tell(f"Suite {suite.name}")
        runner = Runner(project.git, suite, budget, CONSOLE)
        subset = options.subset
        if subset and subset not in suite.subsets:
            runner.note(f"The suite {suite.name} has no such subset, so all of it runs.")
            subset = ""
        verdicts.append(evaluate(runner, ahead, options._replace(subset=subset, chosen=chosen.get(suite.name))))
    return verdicts


def _summary(budget: Budget, verdicts: list[SuiteVerdicts], label: str) -> Iterator[str]:
    if budget.starts or budget.carried:
        regraded = f", and regraded {count(budget.regraded, 'stored output')}" if budget.regraded else ""
        yield f"Spent {count(budget.spent, 'call')}{regraded}. The results are recorded and staged."
    elif not budget.reached:
        yield "Nothing to run: this version has what was asked for. --again runs it afresh."
    for each in verdicts:
        if label and each.kept:
            name = f"-- {quote(label)}" if label.startswith("-") else quote(label)
            yield f"To come back to this version's files and results: {command(each.push.suite, 'restore', name)}"
    yield ""


def _show(push: Report, merge: Report, budget: Budget, format: str, **more: object) -> None:
    view = screen()
    if format == "json":
        pull_request = report_data(merge, view) if merge.suites else None
        facts = {
            "calls": budget.spent,
            "carried": budget.carried,
            "regraded": budget.regraded,
            "pull_request": pull_request,
        }
        say([json.dumps(report_data(push, view) | facts | more)])
    elif format == "text":
        say([render_brief([push], view, Layout())])
    else:
        show_report(push, view, format)


def _show_chosen(
    verdicts: list[SuiteVerdicts], budget: Budget, chosen: dict[str, ChosenCases], format: str
) -> NoReturn:
    tried = [TriedCases.of(each.merge or each.push, chosen[each.push.suite.name].ids) for each in verdicts]
    wrong = list(dict.fromkeys(case.id for each in tried for case, _ in each.wrong))
    if format == "text":
        say([paragraphs(each.lines(screen()) for each in tried)])
    else:
        _show(Report([each.push for each in verdicts]), Report([]), budget, format, still_failing=wrong)
    raise click.exceptions.Exit(int(bool(wrong)))


def _reviewed(project: Project, gates: list[tuple[Suite, Gates]], verdicts: list[SuiteVerdicts]) -> list[Assessment]:
    """Offer the review of each suite that needs one. Return how a push would then fare, or nothing if none does."""
    to_review = [each.merge or each.push for each in verdicts if is_worth_offering(each.merge or each.push)]
    if not to_review:
        return []
    for assessment in to_review:
        offer_review(project, assessment)
    project = Project(git=project.git)
    return [outlook(project, suite, ahead.push) for suite, ahead in gates]


@click.command(short_help="Run the eval for whatever this version lacks, and give the verdict.")
@suite_option
@click.option("--repeat", type=click.IntRange(1, 1000), metavar="K", help="Trials per case. Default: 1; at first 5.")
@click.option("--subset", default="", metavar="NAME", help="Only this one of [subsets], and every critical case.")
@click.option("--case", "cases", multiple=True, metavar="ID", help="Try only this case, while mending.")
@click.option("--type", "types", multiple=True, metavar="GLOB", help="Try only the cases of these types.")
@baseline_options
@click.option("--again", is_flag=True, help="Run even if there are results, and replace them.")
@click.option(
    "--rerun/--no-rerun",
    default=None,
    help="Rerun every suspect; or none, for exploring. Default: until the verdict is settled.",
)
@click.option("--max-calls", type=click.IntRange(0), metavar="N", help="Stop before spending more than N calls.")
@click.option("--drift", is_flag=True, help="Try the broken cases on the baseline's files: did the model change?")
@click.option("--label", default="", metavar="NAME", help="A name for this version.")
@click.option("--format", type=click.Choice(FORMATS), default="text", help="The output format.")
def run(
    *,
    suite: str | None,
    repeat: int | None,
    subset: str,
    cases: tuple[str, ...],
    types: tuple[str, ...],
    base: str | None,
    against: str | None,
    again: bool,
    rerun: bool | None,
    max_calls: int | None,
    drift: bool,
    label: str,
    format: str,
) -> None:
    """Start each suite's `command`, record and stage its results, and rerun the cases that newly fail.

    The command writes to the file that EVALSTORE_OUTPUT names. If EVALSTORE_CASES is set, it names a JSON list
    of the ids to run, each as often as it is listed. If EVALSTORE_OUTPUTS is set, it names a JSON Lines file of
    stored outputs, to grade instead of calling the model. At a terminal it offers the review of new failures.
    Exits 1 if a push would be blocked; with --case or --type, if one of those cases fails.
    """
    project = Project()
    budget = Budget(max_calls)
    gates = [(each, Gates.ahead(project, each, base, against)) for each in _runnable(project, suite, subset)]
    for each, _ in gates:
        recording.check_label(label, each)
    options = Options(repeat=repeat, subset=subset, again=again, rerun=rerun, drift=drift, label=label)
    chosen = {}
    if cases or types:
        chosen = _chosen_cases(project, [each for each, _ in gates], View(cases=cases, types=types), subset)
        gates = [(each, ahead) for each, ahead in gates if each.name in chosen]
        options = options._replace(rerun=bool(rerun))
    with until_stopped():
        verdicts = _evaluate_all(project, gates, budget, options, chosen)
    for line in _summary(budget, verdicts, label):
        tell(line)
    if chosen:
        _show_chosen(verdicts, budget, chosen, format)
    project = Project(git=project.git)
    retired = [] if suite else retired_outlooks(project, gates[0][1].push)
    # A labelled or unconfirmed attempt is only being explored.
    if format == "text" and not label and rerun is not False and may_ask_unprompted():
        reviewed = _reviewed(project, gates, verdicts)
        if reviewed:
            push = Report([*reviewed, *retired])
            say([render_brief([push], screen(), Layout(cases=False, worst_case=False))])
            exit_with(push)
    push = Report([*(each.push for each in verdicts), *retired])
    merge = Report([each.merge for each in verdicts if each.merge])
    _show(push, merge, budget, format)
    exit_with(push)
