"""What the hook scripts and the pre-commit framework call."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from shlex import quote

import click

from evalstore.baseline.assessment import Assessment, Report
from evalstore.baseline.choice import Baseline, for_merge
from evalstore.baseline.project import Project
from evalstore.baseline.remote import HEADS, Remote, short
from evalstore.baseline.verdicts import assess_push, assess_trees
from evalstore.cli import complain
from evalstore.cli.common import exit_with, say, screen
from evalstore.cli.shown import was_shown
from evalstore.errors import EvalstoreError
from evalstore.git.trees import GitTree
from evalstore.maintenance.verifying import verify_store
from evalstore.model.text import safe
from evalstore.record.staging import misplaced_results, refuse_unstaged
from evalstore.report import render
from evalstore.report.document import suite_reports
from evalstore.report.text import title_line

framework_option = click.option("--framework", is_flag=True, help="Called by pre-commit or prek.")


@click.group(hidden=True)
def hook() -> None:
    """Run a Git hook."""


def _show(report: Report, *, gate: bool) -> None:
    """With nothing relevant changed, a hook says nothing."""
    if changed := [assessment for assessment in report.suites if not assessment.unchanged]:
        say([render(report._replace(suites=changed), screen(gate=gate))])


def _script_ran(project: Project, name: str) -> bool:
    """Our own script runs before the framework's hooks and sees more, so the report is left to it."""
    from evalstore.integrations.installing import is_installed

    return is_installed(project.git, name)


@hook.command("pre-commit")
@framework_option
def pre_commit(*, framework: bool) -> None:
    """Report the staged changes. Only damaged or unstaged results stop a commit, which is still private."""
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
    if problems := verify_store(project, index, head, thorough=False).problems:
        raise problems[0]
    try:
        assessments = list(assess_trees(project, Baseline(head), index).suites) if suites else []
        seen = [each for each in assessments if not each.unchanged and was_shown(project.git, each)]
        for suite_report in suite_reports(Report(seen), screen(gate=False)):
            say([f"{title_line(suite_report)} (as `run` reported; `evalstore diff` shows it again)"])
        _show(Report([each for each in assessments if each not in seen]), gate=False)
        if framework and not all(each.unchanged for each in assessments) and not _script_ran(project, "pre-push"):
            say(["evalstore: pre-commit's own push hook misses some refs. Run `evalstore install` to cover them all."])
        say(
            f"evalstore: {safe(note)}"
            for note in (misplaced_results(project, each) for each in assessments if not each.retired)
            if note
        )
    except EvalstoreError as error:
        complain(error, "could not compare with HEAD")


def _where_to_fix(project: Project, report: Report, local: str, tip: str) -> Iterator[str]:
    ref = report.ref
    if ref.startswith("refs/tags/"):
        tag = safe(quote(short(ref)))
        yield f"Then move the tag to that commit: git tag --force {tag}"
        if any(finding.rule == "not-full" for suite in report.suites for finding in suite.findings):
            yield f"A published tag can stay where it is: evalstore record --at {tag} RESULTS_FILE"
            yield "Commit that on the default branch, and push the branch before the tag or with it."
    elif local.startswith(HEADS) and project.git.commit("HEAD") != project.git.commit(tip):
        yield f"Do that on the branch that was pushed: git switch {safe(quote(short(local)))}"


def _gate(project: Project, remote: Remote, pushes: list[tuple[str, str, str, str]]) -> None:
    assessments: list[Assessment] = []
    remote.incoming = {
        ref: commit for _, new, ref, _ in pushes if new.strip("0") and (commit := project.git.commit(new))
    }
    for local, new, ref, old in pushes:
        report = assess_push(project, remote, ref, new, old)
        _show(report, gate=True)
        if report.verdict == "block" and local:
            say(_where_to_fix(project, report, local, new))
            if old.strip("0") and ref.startswith(HEADS) and project.git.ask("merge-base", old, new) != old:
                say([f"note: {safe(remote.label(ref))} has commits that this push lacks; you may need to pull."])
        assessments += report.suites
    exit_with(Report(assessments))


def _framework_push(project: Project) -> None:
    """The framework names one ref, and its FROM_REF is not always the remote's tip, so the remote is asked."""
    environment = os.environ
    ref, local = environment.get("PRE_COMMIT_REMOTE_BRANCH"), environment.get("PRE_COMMIT_LOCAL_BRANCH", "")
    tip = environment.get("PRE_COMMIT_TO_REF") or local or "HEAD"
    if ref is None:
        head = project.require_tree(tip)
        report = assess_trees(project, for_merge(project, environment.get("PRE_COMMIT_FROM_REF"), head.commit), head)
        _show(report, gate=True)
        exit_with(report)
    elif not _script_ran(project, "pre-push"):
        remote = Remote(project.git, environment["PRE_COMMIT_REMOTE_NAME"], environment["PRE_COMMIT_REMOTE_URL"])
        _gate(project, remote, [(local, tip, ref, remote.tip(ref))])


@hook.command("pre-push")
@click.argument("remote", default="origin")
@click.argument("url", default="")
@framework_option
def pre_push(*, remote: str, url: str, framework: bool) -> None:
    """Judge every pushed tip."""
    if framework:
        return _framework_push(Project())
    # The local ref is whatever was typed, spaces and all.
    lines = [os.fsdecode(line).rsplit(" ", 3) for line in sys.stdin.buffer.read().splitlines() if line.strip()]
    if any(len(line) != 4 for line in lines):
        raise EvalstoreError(
            "Standard input is not the list of refs that Git gives a pre-push hook.", "Forward it unchanged."
        )
    if lines:
        project = Project()
        _gate(project, Remote(project.git, remote, url), [(local, new, ref, old) for local, new, ref, old in lines])
    return None


@hook.command("pre-receive")
def pre_receive() -> None:
    """Judge every pushed tip on the server."""
    lines = [os.fsdecode(line).split(" ", 2) for line in sys.stdin.buffer.read().splitlines()]
    project = Project()
    _gate(
        project, Remote(project.git, "", str(project.git.directory)), [("", new, ref, old) for old, new, ref in lines]
    )
