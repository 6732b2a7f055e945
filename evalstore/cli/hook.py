"""What the hook scripts and the pre-commit framework call."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from shlex import quote
from typing import NamedTuple

import click

from evalstore.baseline.assessment import Report
from evalstore.baseline.choice import Baseline, for_merge
from evalstore.baseline.project import Project
from evalstore.baseline.remote import HEADS, Remote
from evalstore.baseline.verdicts import assess_push, assess_trees
from evalstore.cli import complain
from evalstore.cli.common import exit_with, say, screen
from evalstore.errors import EvalstoreError
from evalstore.git import short
from evalstore.git.trees import GitTree
from evalstore.maintenance.verifying import verify_store
from evalstore.model.text import safe
from evalstore.record.private_text import refuse_private_text
from evalstore.record.staging import misplaced_results, refuse_unstaged
from evalstore.report import render_brief
from evalstore.report.renderers.brief import COMMIT_ROWS, Layout
from evalstore.report.renderers.terminal import rows_taken
lazy from evalstore.integrations.installing import is_installed
lazy from evalstore.store.kept import hide_from_pushes

framework_option = click.option("--framework", is_flag=True, help="Called by pre-commit or prek.")


class PushedRef(NamedTuple):
    """One line of what Git gives a hook. A commit is all zeros where the ref does not exist."""

    local_ref: str
    """Empty on the server."""
    new_commit: str
    remote_ref: str
    old_commit: str


@click.group(hidden=True)
def hook() -> None:
    """Run a Git hook."""


def _changed(report: Report) -> Report:
    """With nothing relevant changed, a hook says nothing."""
    return report._replace(suites=[assessment for assessment in report.suites if not assessment.unchanged])


def _script_ran(project: Project, name: str) -> bool:
    """Our own script runs before the framework's hooks and sees more, so the report is left to it."""
    return is_installed(project.git, name)


def _report_staged(project: Project, report: Report, *, framework: bool) -> None:
    changed, notes = _changed(report), []
    if framework and changed.suites and not _script_ran(project, "pre-push"):
        notes.append("pre-commit's own push hook misses some refs. Run `evalstore install` to cover them all.")
    for assessment in report.suites:
        if not assessment.retired:
            notes.append(misplaced_results(project, assessment))
    lines, view = [f"evalstore: {safe(note)}" for note in notes if note], screen(gate=False)
    if changed.suites:
        rows = COMMIT_ROWS - rows_taken(lines, view.width)
        say([render_brief([changed], view, Layout(rows, worst_case=False, commands=False))])
    say(lines)


@hook.command("pre-commit")
@framework_option
def pre_commit(*, framework: bool) -> None:
    """Report the staged changes. Only damaged or unstaged results, or text that is to stay private, stop a commit."""
    project = Project()
    if framework and "GIT_INDEX_FILE" in os.environ and _script_ran(project, "pre-commit"):
        return
    index, head = GitTree.of_index(project.git), project.tree("HEAD")
    try:
        suites = [suite for suite in project.config(index).values() if project.require_files(index, suite)]
    except EvalstoreError as error:
        complain(error, "a push will fail")
        suites = []
    for suite in suites:
        refuse_unstaged(project, index, head, suite)
    problems = verify_store(project, index, head, thorough=False).problems
    if problems:
        raise problems[0]
    for suite in suites:
        refuse_private_text(project, index, suite)
    if not suites:
        return
    try:
        _report_staged(project, assess_trees(project, Baseline(head), index), framework=framework)
    except EvalstoreError as error:
        complain(error, "could not compare with HEAD")


def _exists(commit: str) -> bool:
    return bool(commit.strip("0"))


def _where_to_fix(project: Project, report: Report, push: PushedRef) -> Iterator[str]:
    if push.remote_ref.startswith("refs/tags/"):
        tag = safe(quote(short(push.remote_ref)))
        yield f"Then move the tag to that commit: git tag --force {tag}"
        rules: set[str] = set()
        for suite in report.suites:
            rules.update(finding.rule for finding in suite.findings)
        if "not-full" in rules:
            yield f"A published tag can stay where it is: evalstore record --at {tag} RESULTS_FILE"
            yield "Commit that on the default branch, and push the branch before the tag or with it."
    elif push.local_ref.startswith(HEADS) and project.git.commit("HEAD") != project.git.commit(push.new_commit):
        yield f"Do that on the branch that was pushed: git switch {safe(quote(short(push.local_ref)))}"


def _lacks_remote_commits(project: Project, push: PushedRef) -> bool:
    if not (_exists(push.old_commit) and push.remote_ref.startswith(HEADS)):
        return False
    return project.git.ask("merge-base", push.old_commit, push.new_commit) != push.old_commit


def _incoming(project: Project, pushes: Sequence[PushedRef]) -> dict[str, str]:
    """Return the commit that each remote ref will have."""
    commits = {}
    for push in pushes:
        if _exists(push.new_commit):
            commit = project.git.commit(push.new_commit)
            if commit:
                commits[push.remote_ref] = commit
    return commits


def _conclude(reports: Sequence[Report], after: Mapping[str, Sequence[str]] | None = None) -> None:
    changed = [report for report in map(_changed, reports) if report.suites]
    if changed:
        say([render_brief(changed, screen(), Layout(), after)])
    exit_with(Report([assessment for report in reports for assessment in report.suites]))


def _gate(project: Project, remote: Remote, pushes: Sequence[PushedRef]) -> None:
    reports, after = [], {}
    remote.incoming = _incoming(project, pushes)
    for push in pushes:
        report = assess_push(project, remote, push.remote_ref, push.new_commit, push.old_commit)
        reports.append(report)
        if report.verdict == "block" and push.local_ref:
            after[report.ref] = list(_where_to_fix(project, report, push))
            if _lacks_remote_commits(project, push):
                label = safe(remote.label(push.remote_ref))
                after[report.ref].append(f"note: {label} has commits that this push lacks; you may need to pull.")
    _conclude(reports, after)


def _framework_push(project: Project) -> None:
    """The framework names one ref, and its FROM_REF is not always the remote's tip, so the remote is asked."""
    environment = os.environ
    ref, local = environment.get("PRE_COMMIT_REMOTE_BRANCH"), environment.get("PRE_COMMIT_LOCAL_BRANCH", "")
    tip = environment.get("PRE_COMMIT_TO_REF") or local or "HEAD"
    if ref is None:
        head = project.require_tree(tip)
        report = assess_trees(project, for_merge(project, environment.get("PRE_COMMIT_FROM_REF"), head.commit), head)
        _conclude([report])
    elif not _script_ran(project, "pre-push"):
        remote = Remote(project.git, environment["PRE_COMMIT_REMOTE_NAME"], environment["PRE_COMMIT_REMOTE_URL"])
        _gate(project, remote, [PushedRef(local, tip, ref, remote.tip(ref))])


def _input_lines() -> list[str]:
    return [os.fsdecode(line) for line in sys.stdin.buffer.read().splitlines() if line.strip()]


def _refuse_kept_commits(project: Project, pushes: Sequence[PushedRef]) -> None:
    """A ref that an earlier release kept leads to unmasked files, and `git push --mirror` would send them."""
    if not any(push.local_ref.startswith("refs/evalstore/") for push in pushes):
        return
    if hide_from_pushes(project.git):
        raise EvalstoreError(
            "This push would send the files of versions that were only tried, which may hold secrets.",
            "They are now out of its reach. Push again.",
        )


@hook.command("pre-push")
@click.argument("remote", default="origin")
@click.argument("url", default="")
@framework_option
def pre_push(*, remote: str, url: str, framework: bool) -> None:
    """Apply the gate to every pushed tip."""
    if framework:
        _framework_push(Project())
        return
    pushes = []
    for line in _input_lines():
        # The local ref is whatever was typed, spaces and all.
        words = line.rsplit(" ", 3)
        if len(words) != 4:
            raise EvalstoreError(
                "Standard input is not the list of refs that Git gives a pre-push hook.", "Forward it unchanged."
            )
        pushes.append(PushedRef(*words))
    if pushes:
        project = Project()
        _refuse_kept_commits(project, pushes)
        _gate(project, Remote(project.git, remote, url), pushes)


@hook.command("pre-receive")
def pre_receive() -> None:
    """Apply the gate to every pushed tip, on the server."""
    pushes = []
    for line in _input_lines():
        old, new, ref = line.split(" ", 2)
        pushes.append(PushedRef(local_ref="", new_commit=new, remote_ref=ref, old_commit=old))
    project = Project()
    _gate(project, Remote(project.git, "", str(project.git.directory)), pushes)
