"""Turn what a person asks to approve into the cases and findings that an approval names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.baseline.judgement import Judgement
from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.errors import EvalstoreError, suggestion
from evalstore.gate.rules.versions import can_inherit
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


def _check_names(judgement: Judgement, cases: Sequence[str]) -> None:
    sides = filter(None, (judgement.new, judgement.old))
    tables = [judgement.comparison.table] if judgement.comparison else [s.results.table for s in sides if s.results]
    if cases and not judgement.new.results and not judgement.retired:
        raise EvalstoreError("There are no results to approve a case of.", "Record them first.")
    known = [case for table in tables for case in table.ids]
    for case in set(cases).difference(known):
        raise unknown_case(case, known)


def check_unevaluated(project: Project, judgement: Judgement) -> None:
    new = judgement.new
    if new.evaluated:
        raise EvalstoreError(f"Version {new.version[:8]} has results of its own.", "Leave out --unevaluated.")
    if judgement.retired:
        return
    if restore := Names(project).restoring(new.version, judgement.suite):
        raise EvalstoreError(f"History has results of version {new.version[:8]}.", f"Use them: {restore}")
    if not can_inherit(judgement.old, new):
        raise EvalstoreError("The working directory has no results to stand on.", "Evaluate this version.")


def chosen_cases(judgement: Judgement, choice: Choice) -> list[str]:
    _check_names(judgement, choice.cases)
    if (comparison := judgement.comparison) is None:
        return list(choice.cases)
    table, states = comparison.table, comparison.states
    picked = [
        table.ids[row]
        for row in judgement.open_rows
        if name_matches(table[row].type, choice.types) or (choice.others and not states[row].critical)
    ]
    if choice.ordinary:
        # An approval covers a case in every variant, so one that is more than ordinary in any of them stays out.
        ordinary = set(judgement.ordinary_rows)
        blocking = (each for each in judgement.findings if each.source.approvable and each.level == "block")
        rows = (row for finding in blocking if finding.rule != "max-drop" for row in finding.approvable_rows)
        more = {table.ids[row] for row in (*judgement.rows_of("unusual"), *rows) if row not in ordinary}
        picked += [table.ids[row] for row in ordinary if table.ids[row] not in more]
    return [*choice.cases, *picked]


def chosen_findings(judgement: Judgement, choice: Choice) -> list[str]:
    """A rule's id stands for all of its findings. `--type` takes those about that type's cases, `--all` the others'."""
    comparison, keyed = judgement.comparison, [finding for finding in judgement.findings if finding.key]
    keys = []
    for name in choice.findings:
        if not (named := [finding.key for finding in keyed if name in (finding.key, finding.rule)]):
            known = [finding.key for finding in keyed]
            remedy = f"They are: {', '.join(known)}." if known else "The findings that name cases are approved by case."
            raise EvalstoreError(f"There is no finding {name!r} to approve.", f"{suggestion(name, known)}{remedy}")
        keys += named
    for finding in keyed:
        if comparison and finding.rows:
            of_types = all(name_matches(comparison.table[row].type, choice.types) for row in finding.rows)
            if of_types or (choice.others and not any(comparison.states[row].critical for row in finding.rows)):
                keys.append(finding.key)
    return keys


def nothing_to_approve(judgement: Judgement, choice: Choice) -> EvalstoreError:
    new = judgement.new
    if not new.evaluated and not judgement.retired:
        return EvalstoreError(
            f"Version {new.version[:8]} has no results here, so it is not known what regressed.",
            "Evaluate it, or pull the results that CI committed. You can also name the cases, from CI's report.",
        )
    if choice.ordinary:
        cause = "No non-critical new failure looks ordinary, so there is nothing to approve."
        return EvalstoreError(cause, "Name the cases that stand out. `evalstore status` shows what blocks.")
    remedy = "--all leaves out critical cases: name those, or their --type. `evalstore status` shows what blocks."
    return EvalstoreError("No such case has regressed, so there is nothing to approve.", remedy)
