from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.choice import Baseline
from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.baseline.verdicts import outlook
from evalstore.cli.common import is_at_terminal, json_option, say, suite_option
from evalstore.gate.findings.graders import agreement_sentence
from evalstore.model.approval import PLACEHOLDERS
from evalstore.model.grades import Opinion
from evalstore.model.text import clip, count, listed, safe
from evalstore.record import grading
from evalstore.record.grading import GradedOutput
from evalstore.report.builders.grader import agreement_data, grade_data
from evalstore.report.renderers import json
lazy from evalstore.readers.opinions import read_opinions


def _from_file(path: str, reason: str | None) -> tuple[list[Opinion], int]:
    opinions, blank = read_opinions(path)
    usual = f"Graded in {Path(path).name}"
    return [each._replace(reason=reason or each.reason.strip() or usual) for each in opinions], blank


def _reason(given: str | None) -> str:
    if given in (None, *PLACEHOLDERS) and is_at_terminal():
        return str(click.prompt("Reason", "", show_default=False))
    return given or ""


def _lines(graded: Sequence[GradedOutput], blank: int, assessment: Assessment, path: str) -> Iterator[str]:
    against = [each.grade.trial.id for each in graded if each.grade.passed != each.by_grader]
    if len(graded) == 1:
        grade = graded[0].grade
        does = "overrides" if against else "agrees with"
        did = "Passed" if grade.passed else "Failed"
        yield f"{did} this output of {safe(grade.trial.id)}, which {does} the grader:"
        yield f"    {clip(grade.trial.output or grade.answer.lstrip(chr(0)), 200)}"
    else:
        names = f": {listed(map(safe, against), len(against), 8)}" if against else "."
        yield f"Graded {count(len(graded), 'output')}, {len(against):,} of them against the grader{names}"
    if blank:
        yield f"Left out {count(blank, 'row')} with no verdict."
    review = assessment.decision.grader
    if review and review.agreement.outputs:
        yield f"Now {agreement_sentence(review.agreement)}."
    yield f"Staged {path}; commit it."


@click.command(short_help="Give your own verdict on a case's output, in place of the grader's.")
@click.argument("case", required=False)
@click.option("--pass", "passes", is_flag=True, help="The output is right.")
@click.option("--fail", "fails", is_flag=True, help="The output is wrong.")
@click.option("--reason", metavar="TEXT", help="Why. Reports quote it.")
@click.option("--output", metavar="TEXT", help="If the case has several outputs, a part of the one that you mean.")
@click.option("--variant", metavar="NAME", help="In a matrix, the variant whose output you mean.")
@click.option("--file", "path", type=click.Path(allow_dash=True), help="A table of many verdicts, as id and passed.")
@suite_option
@json_option
def grade(
    *,
    case: str | None,
    passes: bool,
    fails: bool,
    reason: str | None,
    output: str | None,
    variant: str | None,
    path: str | None,
    suite: str | None,
    format: str,
) -> None:
    """Write and stage a verdict on the output that CASE has in the working version.

    It overrides the grader for exactly that output, in every later version. Graded outputs also measure the
    grader: an edit to it that clearly lowers its agreement with people blocks.
    """
    if path is not None and any((case, passes, fails, output, variant)):
        raise click.UsageError("--file goes without a case, --pass, --fail, --output and --variant.")
    if path is None and (case is None or passes == fails):
        raise click.UsageError("Name a case and give either --pass or --fail, or give --file.")
    project = Project()
    chosen = project.suite(suite)
    _, results = Names(project).own_results("WORK", chosen.name)
    if path is None:
        opinions, blank = [Opinion(str(case), passes, _reason(reason), variant, output)], 0
    else:
        opinions, blank = _from_file(path, reason)
    graded = grading.graded_outputs(project, chosen, results, opinions)
    written = grading.store_grades(project, chosen, graded)
    project = Project(git=project.git)
    assessment = outlook(project, chosen, [Baseline(project.work)])
    if format == "json":
        grades = [grade_data(each.grade) | {"grader_passed": each.by_grader} for each in graded]
        say([json.dumps({"grades": grades, "path": written, "agreement": agreement_data(assessment.decision.grader)})])
    else:
        say(_lines(graded, blank, assessment, written))
