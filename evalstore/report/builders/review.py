"""What there is to approve, group by group, and the commands that approve it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from evalstore.baseline.assessment import Assessment
from evalstore.gate.finding import Finding
from evalstore.model.graded import answer_of
from evalstore.model.grades import NO_GRADES
from evalstore.model.text import count, safe, typeable
from evalstore.model.trial import FAIL, PASS
from evalstore.report import words
from evalstore.report.builders import cases
from evalstore.report.builders.advice import REASON, approve_command, approve_words, command, steps
from evalstore.report.builders.changes import other_breaks, regraded_cases
from evalstore.report.builders.grader import ShownOutput
from evalstore.report.builders.headline import headline
from evalstore.report.builders.suite import sides
from evalstore.report.document import CaseReport

_MOST_COMMANDS = 50


class ReviewGroup(NamedTuple):
    """What one key press can approve."""

    title: str
    cases: dict[str, list[int]]
    """Rows by id. An approval names an id, so the variants of a case are decided together."""
    finding: Finding | None = None
    is_routine: bool = False
    only_to_see: bool = False
    """Its cases cannot be approved by themselves."""

    @property
    def key(self) -> str:
        """For a finding that is approved as a whole."""
        return self.finding.key if self.finding else ""

    @property
    def rows(self) -> Sequence[int]:
        """All the cases that the finding is about."""
        return self.finding.rows if self.finding else ()

    @property
    def is_about_grader(self) -> bool:
        return self.finding is not None and self.finding.is_about_grader


def _title(finding: Finding, left: int) -> str:
    """`left` counts the finding's cases that no earlier group has."""
    if left < len(finding.approvable_rows) and finding.rule != "unusual":
        return f"{finding.message} ({left:,} to review here)"
    return finding.message


def groups(assessment: Assessment) -> list[ReviewGroup]:
    """Return the critical cases first, then what else stands out, and the routine failures last."""
    ids = assessment.comparison.table.ids if assessment.comparison else ()
    findings = [finding for finding in assessment.findings if finding.level != "note"]
    findings.sort(key=lambda finding: finding.rule == "regression")
    is_open = {row for finding in findings for row in finding.approvable_rows}
    routine: dict[str, list[int]] = {}
    for row in filter(is_open.__contains__, assessment.ordinary_rows):
        routine.setdefault(ids[row], []).append(row)
    found = []
    seen = set(routine)
    for finding in findings:
        rows_by_id: dict[str, list[int]] = {}
        for row in finding.approvable_rows:
            if ids[row] not in seen:
                rows_by_id.setdefault(ids[row], []).append(row)
        seen.update(rows_by_id)
        if rows_by_id or (finding.key and not finding.approvable_rows):
            found.append(ReviewGroup(_title(finding, len(rows_by_id)), rows_by_id, finding))
    if routine:
        found.append(ReviewGroup(count(len(routine), "routine new failure"), routine, is_routine=True))
    return found


def each_by_itself(group: ReviewGroup, assessment: Assessment) -> list[ReviewGroup]:
    """Return a group for each of a group's cases. Those of a new grader are there to be seen, or graded."""
    if group.is_about_grader and assessment.comparison:
        ids = assessment.comparison.table.ids
        return [ReviewGroup("", {ids[row]: [row]}, group.finding, only_to_see=True) for row in group.rows]
    return [ReviewGroup("", {case: rows}, is_routine=group.is_routine) for case, rows in group.cases.items()]


def without_first_case(group: ReviewGroup) -> ReviewGroup:
    if group.finding and not group.cases:
        return group._replace(finding=group.finding._replace(rows=group.rows[1:]))
    return group._replace(cases=dict(list(group.cases.items())[1:]))


class ReviewedCases:
    """Describes the cases that there are to approve."""

    def __init__(self, assessment: Assessment) -> None:
        self._comparison = assessment.comparison
        self._breaks = other_breaks(self._comparison, assessment.decision) if self._comparison else None
        self._regraded = regraded_cases(assessment.decision)
        self._keeps_text = assessment.suite.text == "all"

    def example(self, group: ReviewGroup) -> list[int]:
        """Return the rows of a group's first case or, if it is approved as a whole, of its first that broke."""
        if group.cases:
            return next(iter(group.cases.values()))
        if group.is_about_grader:
            return list(group.rows[:1])
        if self._breaks is None:
            return []
        return [row for row in group.rows if row in self._breaks.kinds][:1]

    def gradable(self, group: ReviewGroup) -> ShownOutput | None:
        """Return the output that a group's screen shows first, if a person can give their own verdict on it."""
        rows, comparison = self.example(group), self._comparison
        if not rows or comparison is None or not self._keeps_text:
            return None
        if self._regraded and group.is_about_grader:
            shown = self._regraded.shown_output(rows[0])
        else:
            results = comparison.new.corrected(NO_GRADES)
            failing = cases.example(comparison.trials_in(results, rows[0]), [FAIL])
            shown = failing and ShownOutput(results, rows[0], failing)
        if shown and shown.trial.outcome in (PASS, FAIL) and answer_of(shown.trial):
            return shown if all(run.has_committed_text for run in shown.results.runs) else None
        return None

    def case(self, row: int, *, with_text: bool, of_grader: bool = False) -> CaseReport:
        comparison, breaks = self._comparison, self._breaks
        assert comparison is not None
        if of_grader and self._regraded:
            return self._regraded.case(row, with_text=with_text)
        case = cases.describe(comparison, row)
        if breaks and row in breaks.kinds:
            case = case._replace(change=breaks.kinds[row], story=breaks.story(row))
            return case.with_text(breaks.text(row)) if with_text else case
        case = case._replace(story=cases.story(comparison.states[row]))
        return case._replace(text=cases.read_text(comparison, row)) if with_text else case


def other_blocks(assessment: Assessment) -> Iterator[str]:
    """Name the blocks that no case's approval lifts."""
    findings = [finding for finding in assessment.findings if finding.level == "block" and not finding.approvable_rows]
    for finding in findings:
        yield f"# Blocked: {safe(finding.message)}."
    for step in steps(assessment.with_findings(findings)):
        if not step.needs_edit:
            yield f"# {step.purpose}:"
            yield step.command


def _approving(assessment: Assessment, case_id: str, baseline: str) -> str:
    if not typeable(case_id):
        return "# Its id cannot be typed."
    return command(assessment.suite, "approve", *approve_words([case_id], [baseline, REASON]))


def commands(assessment: Assessment, baseline: str) -> list[str]:
    """Return a script that approves each case. `baseline` is the option, if any, that chose the baseline."""
    rows_by_id: dict[str, list[int]] = {}
    for group in groups(assessment):
        rows_by_id |= group.cases
    blocks = list(other_blocks(assessment))
    if not rows_by_id:
        if blocks:
            return blocks
        return [f"# No case needs approval ({safe(words.between(sides(assessment)))}): {safe(headline(assessment))}."]
    lines = [f"# {count(len(rows_by_id), 'case')} to review. On a terminal, `evalstore approve` steps through them."]
    reviewed = ReviewedCases(assessment)
    for case_id, rows in list(rows_by_id.items())[:_MOST_COMMANDS]:
        lines += [f"# {safe(reviewed.case(row, with_text=False).summary)}" for row in rows]
        lines.append(_approving(assessment, case_id, baseline))
    if len(rows_by_id) > _MOST_COMMANDS:
        lines.append(f"# Not shown: {count(len(rows_by_id) - _MOST_COMMANDS, 'case')}.")
    if len(rows_by_id) > 1 or not all(map(typeable, rows_by_id)):
        every_row = []
        for rows in rows_by_id.values():
            every_row += rows
        lines += ["# Or all of them at once:", approve_command(assessment, every_row)]
    return lines + blocks


def review_data(assessment: Assessment) -> dict[str, Any]:
    found = [{"title": each.title, "cases": list(each.cases), "key": each.key or None} for each in groups(assessment)]
    return {"groups": found, "commands": [step.command for step in steps(assessment)]}
