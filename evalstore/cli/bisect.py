from collections.abc import Collection, Iterator, Sequence
from functools import partial
from shlex import quote

import click

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.project import Project
from evalstore.baseline.verdicts import strict_outlook
from evalstore.cli.common import baseline_options, json_option, paragraphs, say, screen, suite_option, type_option
from evalstore.cli.running import CONSOLE, suites_with_command, tell, until_stopped
from evalstore.errors import EvalstoreError
from evalstore.model.cases import CaseTable
from evalstore.model.text import listed, safe
from evalstore.report.builders.advice import approve_words, command, evaluate
from evalstore.report.builders.bisect import BisectReport, places
from evalstore.report.renderers import json
from evalstore.report.renderers.bisect import group_lines
from evalstore.report.view import View, check_filters
from evalstore.run.bisect.bisecting import Bisection
from evalstore.run.bisect.bisecting import bisect as bisect_suite
from evalstore.run.bisect.edits import Edit
from evalstore.run.bisect.search import default_cap
from evalstore.run.bisect.targets import MOST_TARGETS, BrokenCase, fails_only_by_a_grade, targets_of
from evalstore.run.bisect.undoing import undo as undo_edits
from evalstore.run.budget import Budget
from evalstore.run.runner import Runner
from evalstore.run.subsets import chosen_rows


def _note(what: str, ids: Collection[str]) -> None:
    if ids:
        tell(f"note: {what}: {listed(map(safe, sorted(ids)), len(ids), 5)}")


def _rows_meant(table: CaseTable, view: View) -> Sequence[int]:
    return chosen_rows(table, view.cases, view.types) if view.cases or view.types else range(len(table))


def _targets(assessment: Assessment, view: View) -> list[BrokenCase]:
    """With --type, the broken cases of those types. A case that is named need only have got worse."""
    comparison = assessment.comparison
    if comparison is None or not assessment.new.evaluated:
        return []
    table = comparison.table
    named = [row for row in table.rows_of(view.cases) if comparison.states[row].after.ran]
    targets = targets_of(assessment, _rows_meant(table, view), named)
    known = {table.ids[row] for row in named if not comparison.states[row].new}
    _note("These cases are no worse than at the baseline", known - {table.ids[each.row] for each in targets})
    graded = [each for each in targets if fails_only_by_a_grade(comparison, each)]
    why = "Only a person fails these cases, and nobody would grade a mixture's outputs, so they are left out"
    _note(why, {table.ids[each.row] for each in graded})
    return [each for each in targets if each not in graded]


def _lacks_results(assessment: Assessment, view: View) -> bool:
    """Whether some of the cases that are meant have not run on the working files."""
    comparison = assessment.comparison
    if comparison is None:
        return not assessment.new.evaluated
    rows = _rows_meant(comparison.table, view)
    if not assessment.new.evaluated:
        return bool(rows)
    return not comparison.new.whole and not all(comparison.states[row].after.ran for row in rows)


def _search(project: Project, assessments: Sequence[Assessment], view: View, max_calls: int | None) -> list[Bisection]:
    targets = [_targets(assessment, view) for assessment in assessments]
    for assessment in filter(partial(_lacks_results, view=view), assessments):
        cause, remedy = "Some of the cases have not run on these files.", f"First `{evaluate(assessment.suite)}`."
        if not any(targets):
            raise EvalstoreError(cause, remedy)
        tell(f"note: {cause} {remedy}")
    usual = sum(default_cap(min(len(each), MOST_TARGETS)) for each in targets if each)
    budget, found = Budget(usual if max_calls is None else max_calls), []
    for assessment, broken in zip(assessments, targets, strict=True):
        if not broken:
            found.append(Bisection(assessment))
            continue
        if len(assessments) > 1:
            tell(f"Suite {assessment.suite.name}")
        runner = Runner(project.git, project.as_in(project.work, assessment.suite), budget, CONSOLE)
        found.append(bisect_suite(runner, assessment, broken))
        tell("")
    return found


def _same_search(context: click.Context) -> str:
    """Return the command as it was typed, with --undo."""
    given = context.params
    options = [f"--{name} {quote(given[name])}" for name in ("suite", "base", "against") if given[name]]
    options += [f"--type={quote(name)}" for name in given["types"]]
    return safe(" ".join(["evalstore bisect", *approve_words(given["cases"], [*options, "--undo"])]))


def _what_next(found: Sequence[Bisection], undone: Sequence[Edit] | None) -> Iterator[str]:
    explained = [each.assessment for each in found if any(group.edits for group in each.groups)]
    if undone:
        suite, version = explained[0].suite, explained[0].new.version
        yield f"Undid {places(undone)}. To take that back: {command(suite, 'restore', version[:8])}"
        yield "Next: evalstore run"
    elif explained:
        yield f"To make just that edit: {_same_search(click.get_current_context())}"
    elif undone is not None:
        yield "Nothing was undone."


@click.command(short_help="Find the changed lines that broke some cases.")
@click.argument("cases", nargs=-1, metavar="[CASE]...")
@suite_option
@type_option
@baseline_options
@click.option("--max-calls", type=click.IntRange(0), metavar="N", help="Spend at most N calls. Default: about 200.")
@click.option("--undo", is_flag=True, help="Take back the lines that are found, and nothing else.")
@json_option
def bisect(
    *,
    cases: tuple[str, ...],
    suite: str | None,
    types: tuple[str, ...],
    base: str | None,
    against: str | None,
    max_calls: int | None,
    undo: bool,
    format: str,
) -> None:
    """Try the broken cases on mixtures of your changes, in a temporary worktree, until the cause is clear.

    It takes all broken cases unless you name some. It stores nothing, and writes to your files only with --undo.
    After Ctrl-C or --max-calls, the same command goes on. --undo repeats no call of a search that named a line.
    """
    project, view = Project(), screen(cases=cases, types=types)
    suites = suites_with_command(project, suite, "Without one, `evalstore blame CASE` shows the whole patch.")
    assessments = [strict_outlook(project, each, base, against) for each in suites]
    tables = [each.comparison.table for each in assessments if each.comparison]
    if tables:
        check_filters(tables, view)
    with until_stopped():
        found = _search(project, assessments, view, max_calls)
    undone = undo_edits(Project(git=project.git), found) if undo else None
    if format == "json":
        say([json.dumps({"suites": [BisectReport(each).data() for each in found], "undone": bool(undone)})])
        return
    blocks = []
    for each in [each for each in found if each.groups] or found[:1]:
        report = BisectReport(each)
        if len(found) > 1 and each.groups:
            blocks.append([f"Suite {each.assessment.suite.name}"])
        blocks += [list(group_lines(group, view)) for group in report.groups()]
        blocks.append(list(report.closing()))
    blocks[-1] += _what_next(found, undone)
    say([paragraphs(blocks)])
