"""`approve` with no arguments, on a terminal: one group at a time."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress

import click

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.project import Project
from evalstore.cli.common import say, screen
from evalstore.errors import EvalstoreError
from evalstore.model.approval import Approval
from evalstore.model.text import count, listed, safe
from evalstore.record import approving
from evalstore.report import review
from evalstore.report.details import detail
from evalstore.report.document import SuiteReport
from evalstore.report.review import Group
from evalstore.report.terminal import paint, wrap
from evalstore.store import write

_KEYS = {"a": "[a]pprove", "s": "[s]kip", "m": "[m]ore text", "q": "[q]uit"}
_GROUP_KEYS = {"a": "[a]pprove all", "e": "[e]ach by itself"} | {key: _KEYS[key] for key in "smq"}


def _key(keys: dict[str, str]) -> str:
    click.echo("  ".join(keys.values()) + " ", nl=False)
    try:
        while (key := click.getchar().lower()) not in keys:
            pass
    except EOFError:
        key = "q"
    click.echo(key)
    return key


class _Session:
    def __init__(self, project: Project, assessment: Assessment, reason: str) -> None:
        self._project, self._assessment, self._reason = project, assessment, reason
        self._view = screen()
        self.written: dict[str, Approval] = {}

    def _approve(self, group: Group) -> bool:
        """Write at once, so that no way of leaving loses it. Approvals with one reason share one file."""
        hint = f"Enter for {safe(self._reason)!r}" if self._reason else "Enter to go back"
        reason = click.prompt(f"Reason ({hint})", "", show_default=False).strip() or self._reason
        try:
            approving.check_reason(reason)
        except EvalstoreError as error:
            say([error.cause])
            return False
        project, earlier = self._project, self.written.get(reason, Approval(reason))
        findings = [*earlier.findings, *filter(None, [group.key])]
        self._reason = reason
        self.written[reason] = approving.approve(
            project, self._assessment, reason, [*earlier.cases, *group.cases], findings=findings
        )
        if earlier.path:
            (project.git.root / earlier.path).unlink(missing_ok=True)
            write.stage(project.git, [earlier.path])
        return True

    def _screen(self, group: Group, counter: str, *, in_full: bool) -> Iterator[str]:
        """A group is shown by its first case."""
        view, comparison = self._view, self._assessment.comparison
        yield from ["", paint(f"--- {counter} ".ljust(view.width, "-"), "dim", view.colour)]
        top = wrap(safe(group.title), view.width)
        if len(group.cases) > 1:
            top += wrap(listed(map(safe, group.cases), len(group.cases), None if in_full else 12), view.width)
        yield from top
        rows = next(iter(group.cases.values()), [])
        for row in rows if comparison else ():
            assert comparison is not None
            height = max(1, (shutil.get_terminal_size().lines - 6 - len(top)) // len(rows))
            yield from review.case_screen(detail(comparison, row), view, None if in_full else height)

    def decide(self, groups: Sequence[Group], noun: str) -> bool:
        """Return whether to go on."""
        for number, group in enumerate(groups, 1):
            key = ""
            while key != "s" and not (key == "a" and self._approve(group)):
                say(self._screen(group, f"{noun} {number} of {len(groups)}", in_full=key == "m"))
                key = _key(_GROUP_KEYS if len(group.cases) > 1 else _KEYS)
                if key == "e":
                    singly = [Group("", {case: rows}) for case, rows in group.cases.items()]
                    key = "s" if self.decide(singly, "case") else "q"
                if key == "q":
                    return False
        return True


def step_through(project: Project, assessment: Assessment, reason: str) -> None:
    groups = review.groups(assessment)
    if not groups:
        say(review.commands(assessment, ""))
        return
    cases, between = count(sum(len(each.cases) for each in groups), "case"), SuiteReport(assessment, screen()).between
    say([f"{safe(between)}: {cases} in {count(len(groups), 'group')}. Outputs show [-before-]{{+now+}}."])
    session = _Session(project, assessment, reason.strip())
    try:
        session.decide(groups, "group")
    finally:
        approved = sum(len(approval.cases) for approval in session.written.values())
        with suppress(OSError):  # The terminal may be gone.
            say(["", f"Approved {approved:,} of {cases}."])
            say(f"Staged {approval.path}; commit it with the change." for approval in session.written.values())
    say(review.other_blocks(assessment.with_findings([each for each in assessment.findings if not each.key])))
