"""Remember which reports `run` has printed, so that the commit hook need not print them again."""

from __future__ import annotations

from contextlib import suppress

from evalstore.baseline.assessment import Assessment, Report
from evalstore.git.client import Git

_FILE = "evalstore/shown"
"""In Git's own folder."""


def _key(assessment: Assessment) -> str:
    """Return a line that is the same for two reports only if they have the same runs and findings."""
    words = [assessment.suite.name]
    for side in (assessment.old, assessment.new):
        if side and side.results:
            words += [run.id for run in side.results.runs]
    words += sorted(finding.rule for finding in assessment.findings)
    return " ".join(words)


def mark_shown(git: Git, report: Report) -> None:
    with suppress(OSError):
        (git.directory / _FILE).parent.mkdir(exist_ok=True)
        (git.directory / _FILE).write_text("\n".join(map(_key, report.suites)), "utf-8")


def was_shown(git: Git, assessment: Assessment) -> bool:
    path = git.directory / _FILE
    return path.exists() and _key(assessment) in path.read_text("utf-8").split("\n")
