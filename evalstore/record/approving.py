"""Write approvals."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime

from evalstore.baseline import ancestry
from evalstore.baseline.assessment import Assessment
from evalstore.baseline.project import Project
from evalstore.config import STORE
from evalstore.errors import EvalstoreError
from evalstore.gate.finding import Finding
from evalstore.git.client import Git
from evalstore.model.approval import PLACEHOLDERS, Approval, Parked, Reading, fate
from evalstore.model.text import listed, safe
from evalstore.record.masking import masker_for
from evalstore.store import approvals, write


def check_reason(reason: str) -> None:
    if reason.strip().rstrip(".").casefold() in PLACEHOLDERS:
        raise EvalstoreError(
            f"{reason!r} is only a placeholder.", "Put your own reason in its place: reports quote it."
        )
    if not reason.strip():
        raise EvalstoreError("An approval needs a reason.", "Add --reason, and say why this is acceptable.")


def author(git: Git) -> str:
    """Return the name and address that a commit would have."""
    who = git.ask("var", "GIT_AUTHOR_IDENT").rpartition(">")[0]
    return who and who + ">"


def file_stem(reason: str, otherwise: str) -> str:
    """Return today's date and the first words of a reason, for a file's name."""
    words = "-".join(re.findall(r"[a-z0-9]+", reason.lower()))[:32].strip("-")
    return f"{datetime.now(UTC):%Y-%m-%d}-{words or otherwise}"


def _rows_in_findings(assessment: Assessment, cases: Sequence[str]) -> list[int]:
    """Return the rows of these cases that some finding holds against the candidate."""
    if assessment.comparison is None:
        return []
    held = set(assessment.open_rows)
    for finding in assessment.findings:
        if finding.key:
            held.update(finding.rows)
    return [row for row in assessment.comparison.table.rows_of(cases) if row in held]


def _fates(assessment: Assessment, rows: Sequence[int]) -> dict[str, list[tuple[str, str]]]:
    """Return, by case, the variants that the person saw and what had become of the case in each."""
    fates: dict[str, list[tuple[str, str]]] = {}
    comparison = assessment.comparison
    for row in rows:
        assert comparison is not None
        case = comparison.table[row]
        variant = case.variant if len(comparison.table.variants) > 1 else ""
        fates.setdefault(case.id, []).append((variant, fate(comparison.states[row].to_approve)))
    return fates


def _only(fates: dict[str, list[tuple[str, str]]]) -> tuple[tuple[str, str, str], ...]:
    """A failure in a suite with one variant, which is the usual approval, needs no entry."""
    entries = []
    for case, seen in fates.items():
        if seen != [("", "failing")]:
            entries += [(case, variant, what) for variant, what in seen]
    return tuple(sorted(entries))


def _readings(assessment: Assessment, rows: Sequence[int], findings: Sequence[Finding]) -> tuple[Reading, ...]:
    readings = {reading for finding in findings for reading in finding.readings}
    if assessment.decision.metrics and rows:
        readings.update(assessment.decision.metrics.readings_of(rows, assessment.findings))
    return tuple(sorted(readings))


def _held_against(assessment: Assessment) -> Iterator[tuple[int, str]]:
    """Yield the rows and the measures that the gate holds against the candidate."""
    for finding in assessment.findings:
        if finding.metric:
            yield from ((row, finding.metric) for row in finding.rows)
        else:
            yield from ((row, "passed") for row in finding.approvable_rows)
    if assessment.decision.metrics:
        yield from ((loss.row, loss.metric.name) for loss in assessment.decision.metrics.losses)


def _measures_to_park(assessment: Assessment, cases: Sequence[str]) -> tuple[Parked, ...]:
    """Return what is wrong with these cases, and what is parked of them already. One with neither has no entry."""
    comparison = assessment.comparison
    if comparison is None:
        return ()
    rows, table = set(comparison.table.rows_of(cases)), comparison.table
    wrong = {(row, measure) for row, measure in _held_against(assessment) if row in rows}
    wrong.update((row, "passed") for row in rows if fate(comparison.states[row].to_approve) != "passing")
    found = set()
    for row, measure in wrong:
        found.add(Parked(table.ids[row], table[row].variant if len(table.variants) > 1 else "", measure))
    new_name = {name: table.ids[row] for row in rows for name in comparison.names_of(row)}
    for approval in assessment.approvals:
        found.update(each._replace(case=new_name[each.case]) for each in approval.parked if each.case in new_name)
    whole = {each.case for each in found if not each.measure}
    return tuple(sorted(each for each in found if each.case not in whole))


def _refuse_to_park_a_flip(assessment: Assessment, cases: Collection[str]) -> None:
    """A case that the grader passes would not block again when its day is over."""
    comparison = assessment.comparison
    for finding in assessment.findings:
        for row in finding.rows if comparison and finding.is_about_grader and finding.level == "block" else ():
            if comparison and comparison.table.ids[row] in cases and not comparison.states[row].broke:
                raise EvalstoreError(
                    f"Two graders disagree on {safe(comparison.table.ids[row])}, which cannot be parked.",
                    "Correct the grader first, or approve the case without --until.",
                )


def _refuse_to_park_what_leaves(assessment: Assessment, cases: Sequence[str]) -> None:
    """The end of a parking could not find such a case, so it would be accepted for good."""
    comparison = assessment.comparison
    if comparison is None:
        return
    leaving = []
    for row in sorted(set(assessment.open_rows).intersection(comparison.table.rows_of(cases))):
        state = comparison.states[row]
        if state.critical and state.leaves and not state.renamed:
            leaving.append(comparison.table.ids[row])
    if leaving:
        raise EvalstoreError(
            "A critical case cannot be parked once it is removed, not run or no longer critical: "
            f"{listed(leaving, len(leaving), 5)}.",
            "Bring it back and park it then, or approve it without --until.",
        )


def approve(
    project: Project,
    assessment: Assessment,
    reason: str,
    cases: Sequence[str] = (),
    *,
    findings: Sequence[Finding] = (),
    unevaluated: str = "",
    until: str = "",
) -> Approval:
    """Write and stage one approval."""
    check_reason(reason)
    suite = assessment.suite
    if until and any(finding.is_about_grader for finding in findings):
        raise EvalstoreError("A grader cannot be parked.", "Accept it without --until, or park only cases.")
    if until:
        _refuse_to_park_what_leaves(assessment, cases)
        _refuse_to_park_a_flip(assessment, cases)
    # A parked measure may do anything until its day.
    rows = [] if until else _rows_in_findings(assessment, cases)
    fates = _fates(assessment, rows)
    saw_it_all = not until and not unevaluated and fates.keys() == set(cases)
    reason = masker_for(suite, project).text(reason.strip())
    # A name is never reused: a second approval of the same cases must not look like the first, spent one.
    stamp, ending = os.urandom(3).hex(), approvals.PARKED if until else ".toml"
    approval = Approval(
        reason=reason,
        cases=tuple(sorted(set(cases))),
        findings=tuple(sorted({finding.key for finding in findings})),
        unevaluated=unevaluated,
        until=until,
        version=assessment.new.version if saw_it_all else "",
        only=_only(fates),
        seen=_readings(assessment, rows, findings),
        measures=_measures_to_park(assessment, cases) if until else (),
        clock=ancestry.Graph(project.store(project.work, suite.name)).next_clock if saw_it_all else 0,
        who=author(project.git),
        when=datetime.now(UTC).isoformat(timespec="milliseconds"),
        path=f"{STORE}/{suite.name}/approvals/{file_stem(reason, 'approval')}-{stamp}{ending}",
    )
    write.add(project.git, {approval.path: approvals.dumps(approval, stamp)})
    return approval
