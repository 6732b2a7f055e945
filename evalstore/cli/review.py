"""The review on a terminal: one group at a time."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress

import click

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.project import Project
from evalstore.cli.common import say, screen
from evalstore.errors import EvalstoreError
from evalstore.gate.finding import Finding
from evalstore.model.approval import ROUTINE_REASON, Approval
from evalstore.model.grades import Opinion
from evalstore.model.text import count, listed, safe
from evalstore.model.trial import PASS
from evalstore.record import approving, grading
from evalstore.record.masking import masker_for
from evalstore.report import words
from evalstore.report.builders import review
from evalstore.report.builders.grader import ShownOutput
from evalstore.report.builders.review import ReviewGroup
from evalstore.report.builders.suite import sides
from evalstore.report.renderers.review import case_screen
from evalstore.report.renderers.terminal import paint, wrap
from evalstore.store import write

_NAMES = 12
_OWN_LINES = 6
"""The lines of a screen that its rule, its keys and a case's title take."""


def read_key(keys: dict[str, str], default: str = "") -> str:
    """Wait for one of the keys. Enter gives the default, if there is one, and so does the end of input."""
    click.echo("  ".join(keys.values()) + " ", nl=False)
    key = ""
    while key not in keys:
        try:
            key = click.getchar().lower().strip("\r\n") or default
        except EOFError:
            key = default or "q"
    click.echo(key)
    return key


class Session:
    def __init__(self, project: Project, assessment: Assessment, reason: str) -> None:
        self._project, self._assessment, self._reason = project, assessment, reason
        self._view = screen()
        self._cases = review.ReviewedCases(assessment)
        self._findings: dict[str, list[Finding]] = {}
        self.written: dict[str, Approval] = {}
        """Both by reason."""
        self._grade_paths: list[str] = []

    def approve(self, group: ReviewGroup) -> bool:
        """Write at once, so that no way of leaving loses it. Approvals with one reason share one file."""
        usual = self._reason or (ROUTINE_REASON if group.is_routine else "")
        hint = f"Enter for {safe(usual)!r}" if usual else "Enter to go back"
        typed = click.prompt(f"Reason ({hint})", "", show_default=False).strip()
        reason = typed or usual
        try:
            approving.check_reason(reason)
        except EvalstoreError as error:
            say([error.cause])
            return False
        project, earlier = self._project, self.written.get(reason, Approval(reason))
        findings = self._findings.setdefault(reason, [])
        if group.finding and group.key:
            findings.append(group.finding)
        self._reason = typed or self._reason
        self.written[reason] = approving.approve(
            project, self._assessment, reason, [*earlier.cases, *group.cases], findings=findings
        )
        if earlier.path:
            (project.git.root / earlier.path).unlink(missing_ok=True)
            write.stage(project.git, [earlier.path])
        return True

    def _overrule(self, shown: ShownOutput) -> bool:
        """Write a grade that is the opposite of the grader's verdict. Return whether the person gave one."""
        passed, project, suite = shown.trial.outcome != PASS, self._project, self._assessment.suite
        question = f"Why is this output {'right' if passed else 'wrong'}? (Enter to go back)"
        reason = click.prompt(question, "", show_default=False)
        if not reason.strip():
            return False
        opinion = Opinion(shown.trial.id, passed, reason, who=approving.author(project.git))
        fingerprint = shown.results.table.fingerprints[shown.row]
        graded = grading.grade_of(shown.trial, fingerprint, opinion, masker_for(suite, project))
        self._grade_paths.append(grading.store_grades(project, project.suite(suite.name), [graded]))
        return True

    def _keys(self, group: ReviewGroup, *, can_grade: bool) -> dict[str, str]:
        several = len(review.each_by_itself(group, self._assessment)) > 1 and not group.only_to_see
        keys = {}
        if not group.only_to_see:
            keys["a"] = "[a]pprove the grader" if group.is_about_grader else "[a]pprove" + " all" * several
        if several:
            keys["e"] = "[e]ach by itself"
        if can_grade:
            keys["g"] = "the [g]rader is wrong"
        return keys | {"s": "[s]ee the next" if group.only_to_see else "[s]kip", "m": "[m]ore text", "q": "[q]uit"}

    def _screen(self, group: ReviewGroup, counter: str, *, in_full: bool) -> Iterator[str]:
        """A group is shown by its first case."""
        view = self._view
        yield ""
        yield paint(f"--- {counter} ".ljust(view.width, "-"), "dim", view.colour)
        top = wrap(safe(group.title), view.width)
        if len(group.cases) > 1:
            most = None if in_full else _NAMES
            top += wrap(listed(map(safe, group.cases), len(group.cases), most), view.width)
        yield from top
        rows = self._cases.example(group)
        room = shutil.get_terminal_size().lines - _OWN_LINES - len(top)
        for row in rows:
            height = None if in_full else max(1, room // len(rows))
            yield from case_screen(self._cases.case(row, with_text=True, of_grader=group.is_about_grader), view, height)

    def _decide_on(self, group: ReviewGroup, counter: str) -> bool:
        """Ask until the group is approved or skipped. Return whether to go on."""
        key = ""
        while True:
            say(self._screen(group, counter, in_full=key == "m"))
            shown = self._cases.gradable(group)
            key = read_key(self._keys(group, can_grade=shown is not None))
            if key == "q":
                return False
            if key == "g" and shown and self._overrule(shown):
                group = review.without_first_case(group)
                if not group.cases and (group.only_to_see or not group.key):
                    return True
            if key == "e":
                go_on = self.decide(review.each_by_itself(group, self._assessment), "case")
                if not go_on or not group.is_about_grader:
                    return go_on
            if key == "s" or (key == "a" and self.approve(group)):
                return True

    def say_what_was_done(self, groups: Sequence[ReviewGroup]) -> None:
        total = sum(len(group.cases) for group in groups)
        approved = sum(len(approval.cases) for approval in self.written.values())
        with suppress(OSError):  # The terminal may be gone.
            say(["", f"Approved {approved:,} of {count(total, 'case')}."] if total else [""])
            if self._grade_paths:
                say([f"Graded {count(len(self._grade_paths), 'output')}."])
            paths = [*(approval.path for approval in self.written.values()), *self._grade_paths]
            say(f"Staged {path}; commit it with the change." for path in paths)

    def decide(self, groups: Sequence[ReviewGroup], noun: str) -> bool:
        """Return whether to go on."""
        for number, group in enumerate(groups, 1):
            go_on = self._decide_on(group, f"{noun} {number} of {len(groups)}")
            if not go_on:
                return False
        return True


def step_through(project: Project, assessment: Assessment, reason: str) -> None:
    groups = review.groups(assessment)
    if not groups:
        say(review.commands(assessment, ""))
        return
    total = sum(len(group.cases) for group in groups)
    cases = count(total, "case")
    between = safe(words.between(sides(assessment)))
    what = f"{cases} in {count(len(groups), 'group')}" if total else count(len(groups), "finding")
    say([f"{between}: {what}. Outputs show [-before-]{{+now+}}."])
    session = Session(project, assessment, reason.strip())
    try:
        session.decide(groups, "group")
    finally:
        session.say_what_was_done(groups)
    not_offered = [finding for finding in assessment.findings if not finding.key]
    say(review.other_blocks(assessment.with_findings(not_offered)))
