"""The cases of a comparison that a report shows: which changed, in what order, and which failed alike."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from evalstore.errors import DamageError
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import Decision
from evalstore.gate.finding import Finding
from evalstore.model.graded import GRADED_FIELDS
from evalstore.report import words
from evalstore.report.builders import cases
from evalstore.report.document import CaseList, CaseReport, CaseText
from evalstore.report.view import View
lazy from evalstore.report.builders.breaks import OtherBreaks
lazy from evalstore.report.builders.differences.shared import SharedDifference, shared_differences
lazy from evalstore.report.builders.grader import RegradedCases
lazy from evalstore.report.builders.metrics import MetricBuilder

_SEARCHED_CASES = 2000
"""The largest suite in which reading every flipped case's output is not felt."""
_RANKED_CASES = 200
"""The most new failures whose text is read to fold them. In a suite of over _SEARCHED_CASES, that takes --all."""
_LEADING_DIFFERENCES = 2

Fold = tuple[str, Sequence[int]]
"""What some cases share ("output", "reason", or "" for a case by itself), and their rows."""


def unfolded(rows: Sequence[int]) -> list[Fold]:
    return [("", [row]) for row in rows]


def _rank(state: CaseState) -> tuple[str, bool, bool]:
    return state.change, state.approved, not state.critical


def _unless_hidden(state: CaseState, is_shown: bool) -> CaseState:
    return state if is_shown else state._replace(change="")


def other_breaks(comparison: Comparison, decision: Decision) -> OtherBreaks | None:
    """Most reports have none, and need not import what finds them."""
    odd_one_broke = any(state.broke and not state.before.passes for state in comparison.counts)
    for finding in decision.findings:
        if finding.level != "note" and (finding.metric or odd_one_broke):
            return OtherBreaks(comparison, decision)
    return None


def regraded_cases(decision: Decision) -> RegradedCases | None:
    review = decision.grader
    if review is None or not (review.on_baseline or review.on_new_outputs):
        return None
    return RegradedCases(review)


class ChangedCases:
    """Cases go by their rows in the comparison's table. Text is read only when it is asked for."""

    def __init__(self, comparison: Comparison, decision: Decision, view: View, metrics: MetricBuilder | None) -> None:
        self.comparison = comparison
        self._findings, self._edit = decision.findings, decision.edit
        self._view, self._metrics = view, metrics
        self._reads_text = view.all or len(comparison.table) <= _SEARCHED_CASES
        self._texts: dict[int, CaseText] = {}
        self._breaks = other_breaks(comparison, decision)
        self._regraded = regraded_cases(decision)

    @cached_property
    def by_change(self) -> dict[str, list[int]]:
        """The rows of each kind of change, worst first: unapproved, then critical, then the most surprising."""
        table, states, view = self.comparison.table, self.comparison.states, self._view
        if view.types:
            states = states.zip(table.column(lambda group: view.has_type(group.type)), _unless_hidden)
        ranks = states.map(_rank)
        named = set(table.rows_of(view.cases))
        by_change: dict[str, list[int]] = {change: [] for change in words.CHANGE_TITLES}
        for rank in sorted(ranks.values):
            change, _, _ = rank
            if not change:
                continue
            rows = ranks.where(rank.__eq__)
            if named:
                rows = [row for row in rows if row in named]
            if change == "newly_failing":
                rows = self._by_surprise(rows)
            by_change[change] += rows
        return {change: rows for change, rows in by_change.items() if rows}

    @cached_property
    def by_section(self) -> dict[str, list[int]]:
        """The same, with what a new grader changed. That comes first, unless a critical case broke."""
        sections = self._edits_sections()
        if self._regraded is None:
            return sections
        regraded = {name: list(self.selected(rows)) for name, rows in self._regraded.by_section.items()}
        states = self.comparison.states
        first = {name: rows for name, rows in sections.items() if name in words.WORSE and states[rows[0]].critical}
        return first | {name: rows for name, rows in regraded.items() if rows} | sections

    def _edits_sections(self) -> dict[str, list[int]]:
        """Put the other breaks in sections of their own. Only critical new failures come before those."""
        if not (self._breaks and self._breaks.kinds):
            return self.by_change
        kinds = self._breaks.kinds
        sections: dict[str, list[int]] = {}
        failing = self.by_change.get("newly_failing")
        if failing and self.comparison.states[failing[0]].critical:
            sections["newly_failing"] = failing
        for row in self.selected(sorted(kinds)):
            sections.setdefault(kinds[row], []).append(row)
        for change, rows in self.by_change.items():
            sections[change] = [row for row in rows if row not in kinds]
        return {change: rows for change, rows in sections.items() if rows}

    def _by_surprise(self, rows: list[int]) -> list[int]:
        """Put the unusual groups first, and within each the failures that were least likely."""
        edit = self._edit
        if edit is None:
            return rows
        group_of: dict[int, int] = {}
        for number, group in enumerate(edit.groups):
            for row in group.rows:
                group_of.setdefault(row, number)
        no_group = len(edit.groups)
        return sorted(rows, key=lambda row: (group_of.get(row, no_group), edit.chance(row)))

    def selected(self, rows: Sequence[int]) -> Sequence[int]:
        """Keep the rows that --case and --type leave."""
        if not (self._view.cases or self._view.types):
            return rows
        return [row for row in rows if self._view.selects(self.comparison.table[row])]

    @cached_property
    def flagged(self) -> dict[int, Finding]:
        """The selected rows that a block or a warning names, worst first, each with its worst finding."""
        flagged: dict[int, Finding] = {}
        for finding in self._findings:
            if finding.level != "note":
                for row in self.selected(finding.rows):
                    flagged.setdefault(row, finding)
        return flagged

    def text(self, row: int) -> CaseText:
        if self._breaks and row in self._breaks.kinds:
            return self._breaks.text(row)
        return self.text_of_change(row)

    def text_of_change(self, row: int) -> CaseText:
        """Return the outputs at the baseline and the candidate that best show a change of verdict."""
        if row not in self._texts:
            self._texts[row] = cases.read_text(self.comparison, row)
        return self._texts[row]

    def _story(self, row: int) -> str:
        state = self.comparison.states[row]
        parts = [cases.story(state)]
        if self._breaks and row in self._breaks.kinds:
            parts = [self._breaks.story(row)]
        elif self._metrics and not (state.change or self._view.cases):
            parts.append(self._metrics.case_falls(row))
        if state.renamed:
            parts.append(f"was {self.comparison.old_id(row)}")
        if self._edit and state.change == "newly_failing":
            parts.append(words.recent(self._edit.recent(row)))
        return "; ".join(filter(None, parts))

    def case(self, row: int, *, with_text: bool, section: str = "") -> CaseReport:
        """Return a case with its story. One that both an edit and a new grader changed has a story in each section."""
        if self._regraded and row in self._regraded.flips:
            has_broken = self._breaks is not None and row in self._breaks.kinds
            has_changed = has_broken or self.comparison.states[row].change in words.WORSE
            if section in words.REGRADED or not (section or has_changed):
                return self._regraded.case(row, with_text=with_text)
        case = cases.describe(self.comparison, row)
        if self._breaks and row in self._breaks.kinds:
            case = case._replace(change=self._breaks.kinds[row])
        if with_text:
            return case._replace(story=self._story(row)).with_text(self.text(row))
        return case._replace(story=self._story(row))

    def worst(self) -> CaseReport | None:
        """Return the case that best shows the worst finding that has one."""
        in_order = [row for change, rows in self.by_section.items() if change in words.WORSE for row in rows]
        for finding in self._findings:
            if finding.level == "note":
                break
            named = set(finding.rows)
            if finding.metric and self._metrics and not finding.source.by_case:
                moved = self._metrics.worst_case(finding.metric, named)
                if moved:
                    return moved
            row = next((row for row in in_order if row in named), None)
            if row is not None:
                return self.case(row, with_text=True)
        return None

    def names(self, rows: Sequence[int], most: int | None) -> CaseList:
        return CaseList([cases.describe(self.comparison, row) for row in rows[:most]], len(rows))

    def folded(self, rows: Sequence[int], section: str = "") -> list[Fold]:
        """Put together the cases with the same new output, or else the same reason. The order is kept."""
        read = rows[:_RANKED_CASES] if self._reads_text and section not in words.REGRADED else ()
        # In stored order, so that each block of text is read once.
        texts = {row: self.text(row) for row in sorted(read)}
        outputs = Counter(text.new for text in texts.values())
        alike: dict[tuple[str, object, bool], list[int]] = {}
        for row in read:
            text, approved = texts[row], self.comparison.states[row].approved
            # An agent's cases may end with the same words, and have gone wrong in different ways.
            how = frozenset(each.key for each in text.differences[:_LEADING_DIFFERENCES])
            if text.new and outputs[text.new] > 1:
                alike.setdefault(("output", (text.new, how), approved), []).append(row)
            elif text.reason:
                alike.setdefault(("reason", (text.reason, how), approved), []).append(row)
            else:
                alike["", row, approved] = [row]
        folds: list[Fold] = [(shared, found) for (shared, _, _), found in alike.items()]
        return folds + unfolded(rows[len(read) :])

    @cached_property
    def shared(self) -> list[SharedDifference]:
        """What the broken cases of an agent do differently."""
        kept = {field for run in self.comparison.new.runs for field in run.text_fields}
        if kept.isdisjoint(("messages", "tool_calls", "contexts", "model")):
            return []
        broken = set(self.comparison.states.where(lambda state: state.change == "newly_failing"))
        broken.update(self._breaks.kinds if self._breaks else ())
        if not broken:
            return []
        try:
            return shared_differences(self.comparison, sorted(broken))
        except DamageError:
            return []

    def regraded(self) -> list[int]:
        """Return the flipped cases whose output is the same throughout. In a large suite that takes --all."""
        if not self._reads_text:
            return []
        flipped: list[int] = []
        for change in ("newly_failing", "flaky", "newly_passing"):
            flipped += self.by_change.get(change, ())
        unedited = sorted(row for row in flipped if not self.comparison.states[row].edited)
        try:
            return [row for row in unedited if cases.grader_changed(*self.comparison.trials(row, GRADED_FIELDS))]
        except DamageError:
            return []
