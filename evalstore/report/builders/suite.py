"""The parts of one suite's report that several formats share."""

from functools import cached_property

from evalstore.baseline.assessment import Assessment, Report
from evalstore.config import DEFAULT, Suite
from evalstore.gate.compare import differences
from evalstore.gate.finding import Finding
from evalstore.gate.table import GRADER_HELD
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import clip, listed
from evalstore.report.builders import advice
from evalstore.report.builders.changes import ChangedCases
from evalstore.report.builders.headline import (
    explanation,
    headline,
    is_loud,
    lead,
    overridden_elsewhere,
    told_of_grader,
)
from evalstore.report.document import Heading, RateRow, Remark, SuiteReport
from evalstore.report.view import View
from evalstore.report.words import VERDICT_TITLES
from evalstore.stats.estimates import Interval
lazy from evalstore.gate.levels import whole_levels
lazy from evalstore.gate.review import MetricReview
lazy from evalstore.report.builders.metrics import MetricBuilder
lazy from evalstore.report.builders.rates import rate_rows
lazy from evalstore.stats.bootstrap import bootstrap


def sides(assessment: Assessment) -> list[tuple[str, str]]:
    return [(side.name, side.version[:8]) for side in (assessment.old, assessment.new) if side]


def notes(assessment: Assessment) -> list[str]:
    found = list(assessment.notes)
    review = assessment.decision.grader
    if review and review.graders.changed and review.is_unaccepted and assessment.verdict != "block":
        accept = advice.command(assessment.suite, "approve", "--finding", GRADER_HELD.id, advice.REASON)
        found.append(f"Critical cases must pass the last accepted grader too, until you accept this one: {accept}")
    later = assessment.blocks_on_merge
    if later:
        found.insert(0, f"This branch may be pushed, but the check of its pull request will block: {later[0].message}.")
    return found


def means(suite: Suite, results: Snapshot) -> str:
    """Such as "faithfulness 0.91, latency p95 1.2 s"."""
    if not results.extents:
        return ""
    shown = [f"{clip(metric.label, 40)} {metric.show(level)}" for metric, level in whole_levels(suite, results).items()]
    return listed(shown, len(shown), 8)


def remark(finding: Finding) -> Remark:
    return Remark(finding.level, finding.rule, finding.message)


def _other_findings(assessment: Assessment) -> list[Remark]:
    first, unusual = lead(assessment), set(assessment.rows_of("unusual"))
    others, explained = [], told_of_grader(assessment)
    for finding in assessment.findings:
        # New failures need no line of their own where they go through, or where all of them stand out.
        is_told = finding.rule == "regression" and (finding.level == "note" or unusual.issuperset(finding.rows))
        if not (is_told or finding is first or finding.rule == "unusual" or finding in explained):
            others.append(remark(finding))
    return others


class SuiteBuilder:
    """Each part is worked out when a format first asks for it."""

    def __init__(self, assessment: Assessment, view: View, *, among_others: bool = False) -> None:
        self.assessment, self.view = assessment, view
        self.among_others = among_others
        self.elsewhere = ""
        """For the suite that is told first, what approvals let through in the others."""
        self._needs_name = among_others or assessment.suite.name != DEFAULT
        self.comparison = assessment.comparison
        # Results that a new version merely inherits would show as "no change", which nobody has measured.
        if assessment.same_results and not assessment.new.evaluated:
            self.comparison = None

    def heading(self) -> Heading:
        verdict = self.assessment.verdict
        title = VERDICT_TITLES[verdict]
        if verdict == "block" and not self.view.gate:
            title = "WOULD BLOCK"
        sentence = "; ".join(filter(None, [headline(self.assessment), self.elsewhere]))
        name, loud = self.assessment.suite.name, is_loud(self.assessment)
        return Heading(name, self._needs_name, verdict, title, sentence, loud)

    @cached_property
    def outline(self) -> SuiteReport:
        """The report without its tables and cases."""
        assessment = self.assessment
        shared = self.cases.shared if self.cases else ()
        return SuiteReport(
            heading=self.heading(),
            sides=sides(assessment),
            files=assessment.files,
            explanation=list(explanation(assessment, [each.sentence for each in shared])),
            findings=[remark(finding) for finding in assessment.findings],
            other_findings=_other_findings(assessment),
            approvals=assessment.approvals,
            notes=notes(assessment),
            # Nothing can be approved or run again for a result file.
            steps=list(advice.steps(assessment)) if assessment.new.store else [],
            hint=advice.hint(assessment),
        )

    def rates(self, by: str) -> list[RateRow]:
        """Return the table by "type", "variant" or a tag, worst first."""
        if self.comparison is None:
            return []
        view = self.view._replace(by=by)
        return [row for row in rate_rows(self.comparison, by) if view.has_row(row.name)]

    @cached_property
    def bootstrap(self) -> Interval | None:
        if not (self.view.bootstrap and self.comparison and self.comparison.delta.paired):
            return None
        return bootstrap(differences(self.comparison.counts))

    @cached_property
    def metrics(self) -> MetricBuilder | None:
        review = self.assessment.decision.metrics
        if self.comparison is None or not (review or self.view.metric or self.view.cases):
            return None
        old = self.assessment.old
        baseline_commit = old.tree.commit if old and old.tree else None
        return MetricBuilder(review or MetricReview(self.comparison), self.view, baseline_commit)

    @cached_property
    def cases(self) -> ChangedCases | None:
        if self.comparison is None:
            return None
        return ChangedCases(self.comparison, self.assessment.decision, self.view, self.metrics)


def suite_builders(report: Report, view: View) -> list[SuiteBuilder]:
    """Return a builder for each suite, in the config's order."""
    suites = [SuiteBuilder(assessment, view, among_others=len(report.suites) > 1) for assessment in report.suites]
    if len(suites) > 1:
        first = min(suites, key=gravity)
        first.elsewhere = overridden_elsewhere([suite.assessment for suite in suites if suite is not first])
    return suites


def gravity(suite: SuiteBuilder) -> tuple[bool, ...]:
    """Sorts critical blocks first, then those that are more than routine, other blocks, overrides and warnings."""
    assessment = suite.assessment
    blocks = [finding for finding in assessment.findings if finding.level == "block"]
    is_critical = any(finding.source.severity == "block" for finding in blocks)
    signs = (
        is_critical,
        assessment.blocks_more_than_routine,
        blocks,
        is_loud(assessment),
        assessment.verdict == "warn",
    )
    return tuple(not sign for sign in signs)


def worst_first(report: Report, view: View) -> list[SuiteBuilder]:
    return sorted(suite_builders(report, view), key=gravity)
