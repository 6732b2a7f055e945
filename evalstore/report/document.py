"""The report: what there is to say about an assessment. Every format lays out this and nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from evalstore.baseline.assessment import Assessment, Report
from evalstore.config import DEFAULT
from evalstore.errors import DamageError
from evalstore.gate.compare import Comparison, differences
from evalstore.gate.finding import Finding
from evalstore.gate.slices import Slice, slices
from evalstore.model.summary import Summary
from evalstore.model.text import count
from evalstore.report import advice, words
from evalstore.report.details import Detail, Entry, bare_detail, detail, folded, grader_changed
from evalstore.report.view import View
from evalstore.report.words import CHANGE_TITLES, VERDICT_TITLES
from evalstore.stats.estimates import Interval

if TYPE_CHECKING:
    from evalstore.gate.unusual import EditReview
    from evalstore.report.metric_report import MetricReport

_SEARCHED_CASES = 2000
"""The largest suite in which reading every flipped case's output is not felt."""
_RANKED_CASES = 200
"""The most new failures whose text is read to fold them. In a suite of over _SEARCHED_CASES, that takes --all."""


class SuiteReport:
    """Each part is worked out when a format first asks for it. Text in it is the user's, and not yet safe to print."""

    def __init__(self, assessment: Assessment, view: View, *, among_others: bool = False) -> None:
        self.assessment, self.view = assessment, view
        self.name, self.verdict, self.findings = assessment.suite.name, assessment.verdict, assessment.findings
        self.approvals, self.files = assessment.approvals, assessment.files
        self.sides = [side for side in (assessment.old, assessment.new) if side]
        self.needs_name = among_others or self.name != DEFAULT
        # Results that a new version merely inherits would show as "no change", which nobody has measured.
        measured = assessment.new.evaluated or not assessment.same_results
        self.comparison: Comparison | None = assessment.comparison if measured else None
        self._details: dict[int, Detail] = {}

    @property
    def title(self) -> str:
        return "WOULD BLOCK" if self.verdict == "block" and not self.view.gate else VERDICT_TITLES[self.verdict]

    @property
    def _lead(self) -> Finding | None:
        """The finding that makes the headline. A note never does."""
        return self.findings[0] if self.verdict != "pass" else None

    @property
    def edit(self) -> EditReview | None:
        return self.assessment.decision.edit

    @cached_property
    def headline(self) -> str:
        """The one sentence that goes with the verdict."""
        assessment, comparison, version = self.assessment, self.assessment.comparison, self.assessment.new.version[:8]
        if lead := self._lead:
            if lead.rule == "regression" and not assessment.rows_of("unusual"):
                return f"{lead.message} (a routine review: nothing stands out)"
            return f"likely a break: {lead.message}" if lead.rule == "unusual" else lead.message
        if comparison is None and assessment.new.results:
            return f"version {version} is the first baseline; there is nothing to compare it with"
        if comparison is None:
            return f"version {version} has no results, so nothing was compared"
        if assessment.same_results and not assessment.new.evaluated:
            return f"version {version} is approved to stand on earlier results; nothing was compared"
        if assessment.same_results:
            return "both sides have the same version and the same results"
        both = sum(n for state, n in comparison.counts.items() if state.before.ran and state.after.ran)
        parts = [f"{count(comparison.delta.paired or both, 'case')} compared"]
        if ordinary := assessment.ordinary_rows:
            parts.append(f"{len(ordinary):,} newly failing, as after any ordinary edit")
        if approved := sum(n for state, n in comparison.counts.items() if state.approved and state.change):
            parts.append(f"{count(approved, 'change')} approved")
        if len(parts) == 1 and comparison.delta.paired:
            parts.append("none newly failing")
        return ", ".join(parts)

    @property
    def between(self) -> str:
        """Such as "origin/main (18f77fb8) -> HEAD (2c41e0aa)"."""
        return " -> ".join(f"{side.name} ({side.version[:8]})" if side.version else side.name for side in self.sides)

    @cached_property
    def explanation(self) -> list[str]:
        """Sentences on what the broken cases share, and on the new failures that look ordinary."""
        unusual = [each for each in self.findings if each.rule == "unusual" and each is not self._lead]
        sentences = [f"Likely a break: {finding.message}." for finding in unusual]
        if self.edit and self.edit.ordinary_sentence and self.assessment.ordinary_rows:
            sentences.append(self.edit.ordinary_sentence)
        return sentences

    @property
    def other_findings(self) -> list[Finding]:
        """Those that neither the headline nor the explanation gives."""
        # New failures need no line of their own where they go through, or where all of them stand out.
        ordinary_count = self.assessment.ordinary_rows and self.assessment.suite.unreviewed != "unusual"
        told = ("unusual",) if ordinary_count else ("unusual", "regression")
        return [each for each in self.findings if each is not self._lead and each.rule not in told]

    @cached_property
    def notes(self) -> list[str]:
        later = self.assessment.blocks_on_merge
        merge = (
            [f"This branch may be pushed, but the check of its pull request will block: {later[0].message}."]
            if later
            else []
        )
        return [*merge, *self.assessment.notes]

    @cached_property
    def steps(self) -> list[advice.Step]:
        """The ways to resolve a block. Result files have none."""
        return list(advice.steps(self.assessment)) if self.assessment.new.store else []

    @property
    def hint(self) -> str:
        return advice.hint(self.assessment)

    @property
    def own_summary(self) -> Summary | None:
        """The candidate's results, for when there is nothing to compare them with."""
        new = self.assessment.new
        return new.results.summary if self.comparison is None and new.results and new.evaluated else None

    @property
    def own_means(self) -> str:
        results = self.assessment.new.results
        return words.means(self.assessment.suite, results) if results and self.own_summary else ""

    def rows_by(self, by: str) -> list[Slice]:
        """Return the table by "type", "variant" or a tag, worst first."""
        rows = slices(self.comparison, by) if self.comparison else []
        return [row for row in rows if by != "type" or self.view.has_type(row.name)]

    @property
    def total(self) -> Slice:
        """The table's last row, which is always of the whole suite."""
        comparison = self.comparison
        assert comparison is not None
        return Slice(
            name="all",
            critical=False,
            old=comparison.old.summary,
            new=comparison.new.summary,
            delta=comparison.delta,
            adjusted_p=None,
            changes=comparison.changes,
        )

    @property
    def has_rates(self) -> bool:
        """Whether there is a table of pass rates to show."""
        has_verdicts = self.total.old.rate is not None or self.total.new.rate is not None
        return has_verdicts and not self.view.metric

    @cached_property
    def metrics(self) -> MetricReport | None:
        review = self.assessment.decision.metrics
        if self.comparison is None or not (review or self.view.metric or self.view.cases):
            return None
        from evalstore.gate.review import MetricReview
        from evalstore.report.metric_report import MetricReport

        return MetricReport(self, review or MetricReview(self.comparison))

    @property
    def table_remarks(self) -> list[str]:
        errors = self.total.new.errors
        errored = f"{count(errors, 'trial')} errored (neither pass nor fail)." if errors else ""
        return list(filter(None, [errored, words.conclusion(self.total.delta)]))

    @cached_property
    def bootstrap(self) -> Interval | None:
        if not (self.view.bootstrap and self.comparison and self.comparison.delta.paired):
            return None
        from evalstore.stats.bootstrap import bootstrap

        return bootstrap(differences(self.comparison.counts))

    @cached_property
    def changed(self) -> dict[str, list[int]]:
        """The rows of each kind of change, worst first: unapproved, then critical, then the most surprising."""
        comparison, view = self.comparison, self.view
        if comparison is None:
            return {}
        states = comparison.states
        if view.types:
            wanted = comparison.table.column(lambda group: view.has_type(group.type))
            states = states.zip(wanted, lambda state, keep: state if keep else state._replace(change=""))
        order = states.map(lambda state: (state.change, state.approved, not state.critical))
        named = set(comparison.table.rows_of(view.cases))
        rows: dict[str, list[int]] = {change: [] for change in CHANGE_TITLES}
        for key in sorted(key for key in order.values if key[0]):
            found = [row for row in order.where(key.__eq__) if not named or row in named]
            rows[key[0]] += self._by_surprise(found) if key[0] == "newly_failing" else found
        return {change: found for change, found in rows.items() if found}

    def _by_surprise(self, rows: list[int]) -> list[int]:
        if not (edit := self.edit):
            return rows
        groups = {row: number for number, group in reversed(list(enumerate(edit.groups))) for row in group.rows}
        return sorted(rows, key=lambda row: (groups.get(row, len(edit.groups)), edit.chance(row)))

    def detail(self, row: int) -> Detail:
        assert self.comparison is not None
        if row not in self._details:
            self._details[row] = detail(self.comparison, row)
        return self._details[row]

    def bare(self, row: int) -> Detail:
        """Return a case without reading its text."""
        assert self.comparison is not None
        return bare_detail(self.comparison, row)

    def story(self, row: int) -> str:
        """Such as "passed 1 of 1 before, 0 of 1 now; lately pass pass fail pass"."""
        case = self.bare(row)
        parts = [words.story(case.state)]
        if self.metrics and not (case.state.change or self.view.cases):
            parts.append(self.metrics.case_falls(row))
        if case.old_id:
            parts.append(f"was {case.old_id}")
        if recent := self.recent(row):
            parts.append(words.recent(recent))
        return "; ".join(filter(None, parts))

    def recent(self, row: int) -> str:
        """Return a newly failing case's outcome in each of the last versions, oldest first."""
        is_new_failure = self.bare(row).state.change == "newly_failing"
        return self.edit.recent(row) if is_new_failure and self.edit else ""

    @property
    def _reads_text(self) -> bool:
        return self.comparison is not None and (self.view.all or len(self.comparison.table) <= _SEARCHED_CASES)

    def entries(self, rows: Sequence[int]) -> list[Entry]:
        """Fold the cases with the same new output or the same reason."""
        read = rows[:_RANKED_CASES] if self._reads_text else ()
        for row in sorted(read):  # In stored order, so that each block of text is read once.
            self.detail(row)
        return [*folded({row: self.detail(row) for row in read}), *map(Entry, rows[len(read) :])]

    @cached_property
    def regraded(self) -> list[int]:
        """The flipped cases whose output is the same throughout. In a large suite that takes --all."""
        if not (self.comparison and self._reads_text):
            return []
        flipped = (
            row for change in ("newly_failing", "flaky", "newly_passing") for row in self.changed.get(change, ())
        )
        rows = sorted(row for row in flipped if not self.comparison.states[row].edited)
        try:
            return [row for row in rows if grader_changed(*self.comparison.trials(row, ["output"]))]
        except DamageError:
            return []

    @cached_property
    def held(self) -> dict[int, Finding]:
        """The rows that a block or a warning names and the view selects, worst first, each with its worst finding."""
        held: dict[int, Finding] = {}
        for finding in (each for each in self.findings if each.level != "note"):
            for row in finding.rows:
                held.setdefault(row, finding)
        if self.comparison and (self.view.cases or self.view.types):
            return {row: finding for row, finding in held.items() if self.view.selects(self.comparison.table[row])}
        return held


def suite_reports(report: Report, view: View) -> list[SuiteReport]:
    """Return a report for each suite, in the config's order."""
    return [SuiteReport(assessment, view, among_others=len(report.suites) > 1) for assessment in report.suites]


def worst_first(report: Report, view: View) -> list[SuiteReport]:
    return sorted(suite_reports(report, view), key=lambda suite: list(VERDICT_TITLES).index(suite.verdict))


def headline(assessment: Assessment) -> str:
    return SuiteReport(assessment, View()).headline
