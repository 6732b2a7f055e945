"""Evaluate the working version of one suite: its scheduled trials, then the reruns, then drift.

`run` records each start of the command, so it resumes after Ctrl-C. A whole run that was cut short starts over only
if its cases may have changed, and its trials then count as repeats. After `kill -9`, the start that was under way is
made again, and what it wrote stays in `.git/evalstore/run/`. Results that any commit has for the version are taken from
there.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from evalstore.baseline.approvals import was_approved_unevaluated
from evalstore.baseline.assessment import Assessment
from evalstore.baseline.choice import Baseline, upcoming
from evalstore.baseline.project import Project
from evalstore.baseline.verdicts import outlook
from evalstore.config import Suite
from evalstore.git.trees import GitTree
from evalstore.model.text import safe
from evalstore.record import attempts, recording
from evalstore.record.staging import unstaged_files
from evalstore.run.graders import check_with_accepted_grader, regrade_baseline, regrade_graded_outputs
from evalstore.run.rounds import settle
from evalstore.run.runner import Runner
from evalstore.run.scheduled import Options, run_scheduled
from evalstore.store import write
lazy from evalstore.run.drift import look_for_drift


class Gates(NamedTuple):
    """What the working version will be compared with."""

    push: list[Baseline]
    merge: list[Baseline]
    """On a topic branch, the baseline of its pull request's check."""

    @staticmethod
    def ahead(project: Project, suite: Suite, base: str | None, against: str | None) -> Gates:
        push = upcoming(project, suite, base, against)
        # Such a push meets the fork point already, only more leniently.
        return Gates(push, [each._replace(mode="strict") for each in push if each.mode == "wip"])


class SuiteVerdicts(NamedTuple):
    """How a push of the working version would fare, and its pull request if there will be one."""

    push: Assessment
    merge: Assessment | None
    kept: bool
    """Whether the version is one that no commit has, so that the clone now keeps it."""


def _stands_unevaluated(runner: Runner, assessment: Assessment, options: Options) -> bool:
    """Whether a person has said that this version needs no eval, and nothing asks for one all the same."""
    asked_to_run = any((options.again, options.repeat, options.subset, options.label, options.chosen))
    if runner.results or asked_to_run:
        return False
    approved = was_approved_unevaluated(runner.project, runner.project.work, runner.suite)
    return approved and assessment.verdict != "block"


def _tidy_attempts(runner: Runner, options: Options) -> None:
    """Leave the store with the results of the working version, and of no other attempt."""
    names = attempts.put_aside(runner.project, runner.suite)
    if names:
        runner.note(safe(attempts.put_aside_note(names)))
        runner.refresh()
    if not options.again and attempts.bring_back(runner.project, runner.suite, from_history=True):
        runner.note("This version was tried before, and has its results back.")
        runner.refresh()
    elif runner.results and not runner.git.ask("ls-files", "--unmerged"):
        # An earlier `run` may have stopped because Git's index was locked.
        index, head = GitTree.of_index(runner.git), runner.project.tree("HEAD")
        unstaged = unstaged_files(runner.project, index, head, runner.suite, runner.version)
        if unstaged:
            write.add(runner.git, {}, present=unstaged)


def _settle_against(runner: Runner, assess: Callable[[], Assessment], options: Options) -> None:
    """Give the gate what it needs to compare the working version with one baseline."""
    results = runner.verdicts
    has_graders = results is not None and bool(runner.suite.graders or results.grader)
    tried: set[int] = set()
    if has_graders:
        regrade_baseline(runner, assess, tried)
    if options.rerun is not False:
        settle(runner, assess, thorough=options.rerun is True)
        # A case that had the baseline's outputs needed no regrade, until reruns gave it others.
        if has_graders and regrade_baseline(runner, assess, tried):
            settle(runner, assess, thorough=options.rerun is True)
    if has_graders:
        regrade_graded_outputs(runner, assess)
        check_with_accepted_grader(runner, assess)


def evaluate(runner: Runner, gates: Gates, options: Options) -> SuiteVerdicts:
    def assessed(baselines: list[Baseline]) -> Assessment:
        return outlook(runner.project, runner.suite, baselines)

    _tidy_attempts(runner, options)
    strictest = gates.merge or gates.push
    assessment = assessed(strictest[-1:])
    with runner.in_one_file():
        if _stands_unevaluated(runner, assessment, options):
            runner.note("This version was approved as needing no eval.")
        else:
            run_scheduled(runner, assessment, options)
        runner.reaffirm()
        if options.label:
            recording.add_label(runner.project, runner.suite, runner.version, options.label)
        runner.refresh()
        for baseline in strictest:
            _settle_against(runner, partial(assessed, [baseline]), options)
        if options.drift:
            look_for_drift(runner, assessed(strictest))
    kept = attempts.keep_working_version(runner.project, runner.suite)
    return SuiteVerdicts(push=assessed(gates.push), merge=assessed(gates.merge) if gates.merge else None, kept=kept)
