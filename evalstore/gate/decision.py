"""Take the gate's steps in turn: from a situation to its findings."""

from __future__ import annotations  # Or the types of the fields would load the lazy imports.

from collections.abc import Iterable
from typing import NamedTuple, get_args

from evalstore.config import Suite
from evalstore.gate import table
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding, Level
from evalstore.gate.findings.cases import case_findings
from evalstore.gate.findings.versions import version_findings
from evalstore.gate.policy import Mode
from evalstore.gate.situation import Situation
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import ERROR
lazy from evalstore.gate.findings.graders import grader_findings
lazy from evalstore.gate.findings.metrics import metric_findings
lazy from evalstore.gate.graders import GraderReview
lazy from evalstore.gate.review import MetricReview
lazy from evalstore.gate.unusual import EditReview, review_edit


class Decision(NamedTuple):
    comparison: Comparison | None
    findings: list[Finding]
    """Worst first."""
    edit: EditReview | None = None
    """Which of the new failures stand out from the effect of an ordinary edit; None if there are none."""
    metrics: MetricReview | None = None
    """What the scores, usage and rates show; None if there is nothing of the kind to look at."""
    grader: GraderReview | None = None
    """None if the grader is an accepted one that the baseline has too, and nobody has graded an output."""


def at_levels(findings: Iterable[Finding], mode: Mode, suite: Suite) -> list[Finding]:
    """Give findings their levels, and put the worst first."""

    def place(finding: Finding) -> tuple[int, int]:
        return get_args(Level).index(finding.level), table.ORDER.index(finding.rule)

    found = (finding._replace(level=table.level_of(finding.source.severity, mode, suite)) for finding in findings)
    return sorted(found, key=place)


def _has_metrics(results: Snapshot) -> bool:
    if results.has_own_score or results.extents.keys() - {"score"}:
        return True
    return any(ERROR in history.scheduled for history in results.histories.distinct())


def _has_groups_to_test(comparison: Comparison) -> bool:
    """Whether there are metrics, or a pass rate fell by failures that are no findings of their own."""
    if _has_metrics(comparison.new) or _has_metrics(comparison.known):
        return True
    return any(state.is_explained_loss for state in comparison.counts)


def _for_metrics(situation: Situation) -> Comparison | None:
    """Return the comparison whose metrics need a look. With no baseline, a version stands beside itself."""
    suite, comparison, new = situation.suite, situation.comparison, situation.new
    has_news = not situation.same_results or (comparison is not None and bool(comparison.expired))
    if new and not new.evaluated and not has_news:
        return None
    if suite.rules or suite.metrics or suite.max_drop is not None:
        if comparison is None and new and new.results:
            return Comparison(new.results, new.results, suite, approvals=situation.approvals)
        return comparison
    if comparison is None or not has_news or not _has_groups_to_test(comparison):
        return None
    return comparison


def _grader_review(situation: Situation) -> GraderReview | None:
    results, graders = situation.new and situation.new.results, situation.graders
    if not results or situation.retired or not (graders.changed or graders.accepted or results.grades):
        return None
    return GraderReview(situation, results)


def decide(situation: Situation) -> Decision:
    """Apply the gate. Start-up is most of a hook's time, so a step is imported only if it has something to do."""
    comparison, edit, metrics = situation.comparison, None, None
    findings = list(version_findings(situation))
    if comparison is not None:
        if comparison.changes["newly_failing"]:
            edit = review_edit(comparison)
        findings += case_findings(situation, comparison, edit)
    measured = _for_metrics(situation)
    if measured is not None:
        metrics = MetricReview(measured)
        findings += metric_findings(situation, metrics)
    grader = _grader_review(situation)
    if grader is not None:
        findings += grader_findings(grader)
    return Decision(comparison, at_levels(findings, situation.mode, situation.suite), edit, metrics, grader)
