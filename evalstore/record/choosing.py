"""Turn what a person asks to approve into the cases and findings that an approval names."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.choice import Baseline
from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.baseline.verdicts import assess_suite
from evalstore.config import STORE
from evalstore.errors import EvalstoreError, suggestion
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding, Key
from evalstore.gate.table import PARKING_OVER
from evalstore.model.cases import unknown_case
from evalstore.model.globs import name_matches


class Choice(NamedTuple):
    """The options of `approve`."""

    cases: Sequence[str] = ()
    types: Sequence[str] = ()
    others: bool = False
    """Every non-critical case that regressed."""
    ordinary: bool = False
    findings: Sequence[str] = ()
    unevaluated: bool = False


def _check_names(assessment: Assessment, cases: Sequence[str]) -> None:
    if not cases:
        return
    results = assessment.new.results
    if results is None:
        raise EvalstoreError("There are no results to approve a case of.", "Record them first.")
    known = assessment.comparison.table.ids if assessment.comparison else results.table.ids
    for case in set(cases).difference(known):
        raise unknown_case(case, known)


def uncommitted_tries(project: Project, assessment: Assessment) -> list[str]:
    """Return those of the versions that the working one stands on whose results no commit has."""
    head = project.tree("HEAD")
    committed = project.store(head, assessment.suite.name).versions if head else []
    return [version for version in assessment.new.inherited_from if version not in committed]


def _is_blocked(assessment: Assessment) -> bool:
    return any(finding.level == "block" and finding.rule != "unevaluated" for finding in assessment.findings)


def _refuse_to_guess(project: Project, assessment: Assessment) -> None:
    """The files do not show whether an edit builds on a try, or replaces it. That matters if either is blocked."""
    tries, head = uncommitted_tries(project, assessment), project.tree("HEAD")
    if not tries or head is None or assessment.suite.name not in project.past_config(head):
        return
    baseline = Baseline(assessment.old.tree if assessment.old else None)
    if _is_blocked(assessment) or _is_blocked(assess_suite(project, assessment.suite.name, [baseline], head)):
        raise EvalstoreError(
            f"Version {tries[0][:8]} was tried since the last commit, and the gate blocks one of the two. "
            "It is not known which of them this edit builds on.",
            "Evaluate this version. Or, if you gave that try up, drop its results first: "
            f"git rm -r --force {STORE}/{assessment.suite.name}/{tries[0]}",
        )


def check_unevaluated(project: Project, assessment: Assessment) -> None:
    new = assessment.new
    if new.evaluated:
        raise EvalstoreError(f"Version {new.version[:8]} has results of its own.", "Leave out --unevaluated.")
    if assessment.retired:
        raise EvalstoreError("A suite that is removed needs no results.", "Approve the removal of its cases instead.")
    restore = Names(project).restoring(new.version, assessment.suite)
    if restore:
        raise EvalstoreError(f"History has results of version {new.version[:8]}.", f"Use them: {restore}")
    if not assessment.can_inherit:
        raise EvalstoreError(
            "The working directory has no earlier results that could count for it.", "Evaluate this version."
        )
    _refuse_to_guess(project, assessment)


def chosen_cases(assessment: Assessment, choice: Choice) -> list[str]:
    _check_names(assessment, choice.cases)
    cases, comparison = list(choice.cases), assessment.comparison
    if comparison is None:
        return cases
    table = comparison.table
    for row in assessment.open_rows:
        if _is_chosen(row, comparison, choice):
            cases.append(table.ids[row])
    if choice.ordinary:
        cases += [table.ids[row] for row in assessment.ordinary_rows]
    return cases


def _findings_named(name: str, keyed: Sequence[Finding]) -> list[Finding]:
    """A rule's id stands for all of its findings."""
    named = [finding for finding in keyed if name in (finding.key, finding.rule)]
    if named:
        # A grader is accepted with all that is found of it.
        return [each for each in keyed if each in named or (each.is_about_grader and named[0].is_about_grader)]
    known = [finding.key for finding in keyed]
    remedy = f"They are: {', '.join(known)}." if known else "The findings that name cases are approved by case."
    raise EvalstoreError(f"There is no finding {name!r} to approve.", f"{suggestion(name, known)}{remedy}")


def _is_chosen(row: int, comparison: Comparison, choice: Choice) -> bool:
    case, is_other = comparison.table[row], not comparison.states[row].critical
    return case.id in choice.cases or name_matches(case.type, choice.types) or (choice.others and is_other)


def _is_chosen_by_its_cases(finding: Finding, comparison: Comparison, choice: Choice) -> bool:
    if finding.is_about_grader:
        # Accepting a grader bears on every critical case, and naming a few of them does not say that.
        rows = {*finding.rows, *comparison.states.where(lambda state: state.critical)}
        by_group = choice._replace(cases=())
        return bool(rows) and finding.level != "note" and all(_is_chosen(row, comparison, by_group) for row in rows)
    if not finding.rows:
        return False
    if all(name_matches(comparison.table[row].type, choice.types) for row in finding.rows):
        return True
    return choice.others and not any(comparison.states[row].critical for row in finding.rows)


def _parked_findings(assessment: Assessment) -> Iterator[Finding]:
    """Yield what a parking holds back, with the values that it has, so that it can be parked again or accepted."""
    for approval in assessment.approvals:
        for key in approval.findings if approval.until else ():
            of_cases = str(Key(re.split("[:@]", key)[0], "cases"))
            readings = [reading for reading in approval.seen if reading.key == key or reading.key.startswith(of_cases)]
            yield Finding(PARKING_OVER.other, "", subject=Key(key), readings=readings)


def chosen_findings(assessment: Assessment, choice: Choice) -> list[Finding]:
    """`--type` takes the findings about that type's cases, and `--all` those about cases that are not critical."""
    keyed = [finding for finding in assessment.findings if finding.key]
    parked = {finding.key: finding for finding in _parked_findings(assessment)}
    for finding in keyed:
        parked.pop(finding.key, None)
    chosen = []
    for name in choice.findings:
        chosen += [parked[name]] if name in parked else _findings_named(name, keyed)
    for finding in keyed:
        if assessment.comparison and _is_chosen_by_its_cases(finding, assessment.comparison, choice):
            chosen.append(finding)
    return chosen


def nothing_to_approve(assessment: Assessment, choice: Choice) -> EvalstoreError:
    new = assessment.new
    if not new.evaluated and not assessment.retired:
        return EvalstoreError(
            f"Version {new.version[:8]} has no results here, so it is not known what regressed.",
            "Evaluate it, or pull the results that CI committed. You can also name the cases, from CI's report.",
        )
    if choice.ordinary:
        cause = "No new failure is a routine one, so there is nothing to approve."
        return EvalstoreError(cause, "Name the cases that stand out. `evalstore status` shows what blocks.")
    remedy = "--all leaves out critical cases: name those, or their --type. `evalstore status` shows what blocks."
    return EvalstoreError("No such case has regressed, so there is nothing to approve.", remedy)
