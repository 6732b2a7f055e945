"""All that the gate finds in the metrics of one comparison. Findings and reports read it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isnan

from evalstore.gate.accepted import Accepted, case_reading, gap_reading
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.falls import Check, GroupTest, check, is_large_enough, is_past, margin_of, without_outliers
from evalstore.gate.finding import Finding
from evalstore.gate.gaps import MissingValues, missing_values
from evalstore.gate.landmarks import Landmarks
from evalstore.gate.paired import Metrics
from evalstore.gate.plan import BuiltIn, Plan
from evalstore.gate.references import References
from evalstore.gate.scopes import Scope
from evalstore.gate.slides import find_slide
from evalstore.model.approval import Reading
from evalstore.model.history import History
from evalstore.model.trial import ERROR, FAIL, PASS
lazy from evalstore.gate.breaks import BreakFinder, ScoreLoss
lazy from evalstore.gate.measures import HALF, PASSED, Metric


def _speaks_for_the_suite(found: Check) -> bool:
    """Whether a configured rule finds that this push made the suite as a whole too bad."""
    rule = found.rule
    if found.outcome != "worse" or rule.types or rule.stat == "each":
        return False
    if not rule.is_limit:
        return rule.level == "block" or rule.change != "added"
    was_met = found.old is not None and not is_past(rule.sign * found.old, rule.sign * rule.amount)
    return was_met and rule.level == "block" and rule.sign == found.series.metric.worse


def _is_as_bad_as_can_be(found: Check) -> bool:
    return found.outcome == "worse" and (found.is_large or not found.rule.built_in)


def _subject(found: Check) -> tuple[str, str, str]:
    return found.series.metric.name, found.rule.stat, found.scope.variant


class MetricReview:
    """A version that is compared with itself leaves only the limits to check, and what a parking has put off."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.metrics = Metrics(comparison)
        self.accepted = Accepted(self.metrics)
        self.plan = Plan(self.metrics, self.accepted)
        self.accepted.spend_on(self.plan.tests)
        self._unparked_rows = comparison.states.where(lambda state: state.unparked)

    @property
    def _looks_back(self) -> bool:
        return self.comparison.compares or bool(self.comparison.expired)

    def _without_lone_breaks(self, test: GroupTest) -> GroupTest:
        """Leave out of a critical group the cases that lost half the scale, unless the group's fall is clear.

        Each of them is a finding of its own, which names the case, and which reruns can clear.
        """
        if not test.critical or not test.rule.built_in:
            return test
        series, sign = test.series, test.rule.sign
        rows = [loss.row for loss in self.losses if (loss.metric, loss.sign) == (series.metric, sign)]
        if not rows or not is_large_enough(test) or series.is_clear(test.scope, sign, test.alpha):
            return test
        return test.without(rows)

    def _second_looks(self, test: GroupTest) -> Iterator[GroupTest]:
        """Yield the parts of a group whose fall the rest of it must not water down."""
        references = self.metrics.references.get(test.series.metric.name)
        if references and references.from_earlier:
            yield test.without(references.from_earlier)  # What the candidate itself measured.
        typical = without_outliers(test)
        if typical:
            yield typical

    def _fall_under_parking(self, test: GroupTest, landmarks: Landmarks) -> Check | None:
        """Return a fall that landed only because the finding, or the cases that make it one, were parked."""
        if any(str(test.key) in approval.findings for approval in self.comparison.expired):
            return find_slide(test, landmarks, was_parked=True)
        others = test.without(self._unparked_rows)
        if not test.critical or others.scope.size == test.scope.size:
            return None
        found = find_slide(test, landmarks, was_parked=True)
        return None if found and find_slide(others, landmarks, was_parked=True) else found

    def _slide(self, test: GroupTest) -> Check | None:
        rule, metric = test.rule, test.series.metric
        landmarks = self.metrics.landmarks.get(metric.name)
        if landmarks is None or rule.is_limit or rule.stat != "mean" or rule.sign not in metric.watched_signs:
            return None
        if not metric.worse and not test.critical:
            return None  # It could only warn.
        return find_slide(test, landmarks, was_parked=False) or self._fall_under_parking(test, landmarks)

    def _checked(self, test: GroupTest) -> Check:
        """Test a group against the baseline and, unless that blocks already, against its earlier levels."""
        test = self._without_lone_breaks(test)
        found = check(test)
        if _is_as_bad_as_can_be(found):
            return found
        for part in map(check, self._second_looks(test)):
            if _is_as_bad_as_can_be(part):
                return part
        return self._slide(test) or found

    @cached_property
    def checks(self) -> list[Check]:
        """What each configured rule finds, on each group that it matches."""
        tests = self.plan.configured
        if self.comparison.compares:
            return list(map(self._checked, tests))
        limits = [check(test) for test in tests if test.rule.is_limit]
        return [*limits, *filter(None, map(self._slide, tests))]

    def _falls(self, built_in: BuiltIn) -> list[Check]:
        """Name the types that fell. Where several did and all the cases together say as much, say it once."""
        parts = [found for found in map(self._checked, built_in.parts) if found.outcome == "worse"]
        together = built_in.together
        if together is None or len(parts) == 1:
            return parts
        if parts and together.critical:
            return parts
        whole = self._checked(together)
        if whole.outcome != "worse":
            return parts
        only_a_part_blocks = any(part.is_large for part in parts) and not whole.is_large
        return parts if only_a_part_blocks else [whole]

    @cached_property
    def moves(self) -> list[Check]:
        """The groups that a built-in rule finds worse."""
        if not self._looks_back:
            return []
        # Where a configured rule finds the whole suite worse, a finding about each type would only repeat it.
        told = {_subject(found) for found in self.checks if _speaks_for_the_suite(found)}
        moves = []
        for built_in in self.plan.built_in:
            for found in self._falls(built_in):
                if found.test.critical or found.rule.by_case or _subject(found) not in told:
                    moves.append(found)
        return moves

    def _can_break(self, references: References, sign: int) -> Scope:
        """Return the critical cases and, for a check, the others whose verdict does not fail throughout.

        A margin of the config takes over once it has landed: for a critical case, only one that allows such a loss.
        """
        series, states = references.gated, self.comparison.states
        cases = self.metrics.critical_cases
        is_check = self.metrics.is_check(series) or self.metrics.is_check_on_a_side(series)
        if is_check:
            cases = series.suite.where(states.mask(lambda state: state.critical or not state.after.only_fails))
        if is_check and not self.metrics.is_check(series):
            # One case's partial credit must not hide another's collapse, and half credit is none.
            partial = [row for row, value in enumerate(series.new) if value == 0.5]
            cases = cases.without([row for row in partial if not states[row].critical])
        if not self.comparison.compares:
            cases = cases.where(states.mask(lambda state: state.unparked))
        ruled: list[int] = []
        for test in self.plan.configured:
            rule = test.rule
            if test.series.metric != series.metric or rule.sign != sign or rule.is_limit or rule.change == "added":
                continue
            allows_a_break = margin_of(rule, series.metric.scale) > HALF * series.metric.scale
            if rule.stat == "each" and rule.types and allows_a_break:
                ruled += test.scope.rows()
            elif is_check:
                ruled += test.scope.where(states.mask(lambda state: not state.critical)).rows()
        return cases.without(ruled)

    @cached_property
    def losses(self) -> list[ScoreLoss]:
        """The cases that lost half a scale where that can break them, unless it was accepted."""
        found: list[ScoreLoss] = []
        if not self._looks_back:
            return found
        for references in self.metrics.measures:
            for sign in references.metric.watched_signs:
                cases = self._can_break(references, sign)
                if cases.spans:
                    finder = BreakFinder(self.metrics, references, sign, self.accepted)
                    found += finder.losses(cases)
        return found

    @cached_property
    def gaps(self) -> list[MissingValues]:
        return list(missing_values(self.metrics, self.plan, self.accepted)) if self._looks_back else []

    @property
    def undirected(self) -> list[Metric]:
        """The metrics that moved, and of which nobody has said which way is good."""
        moved = [found.series.metric for found in self.moves]
        moved += [loss.metric for loss in self.losses if loss.state.broke]
        return [metric for metric in dict.fromkeys(moved) if metric.better is None]

    def cases_in_doubt(self) -> dict[int, CaseState]:
        """Return the cases whose scores reruns bear on, as if those were verdicts. A lost one is an error."""
        states = {}
        for gap in self.gaps:
            # If no case has it, the harness has stopped giving it, and asking again would only waste calls.
            if gap.critical and gap.series.metric.column in self.comparison.new.extents:
                for row in gap.rows:
                    own = self.comparison.states[row]
                    if own.critical and own.after.ran:
                        tries = History(ERROR, ERROR * len(own.after.reruns))
                        states[row] = CaseState(was=History(PASS), before=History(PASS), after=tries, critical=True)
        for status in ("pending", "broken"):
            for loss in self.losses:
                if loss.state.status == status:
                    states[loss.row] = loss.state
        return states

    def _named_rows(self, metric: Metric, findings: Sequence[Finding]) -> set[int]:
        """Return the cases whose values of a score are held against the candidate."""
        rows = {loss.row for loss in self.losses if loss.metric == metric}
        for finding in findings:
            if finding.subject and finding.subject.metric == metric.name:
                rows.update(finding.rows)
        return rows

    def readings_of(self, rows: Sequence[int], findings: Sequence[Finding]) -> Iterator[Reading]:
        """Yield what a person sees of these cases' measures, so that approving the cases accepts that and no more."""
        comparison, metrics = self.comparison, self.metrics
        ids, states = comparison.table.ids, comparison.states
        # The scores of a failing case that is not critical only explain its failure.
        bounded = [row for row in rows if states[row].critical or FAIL not in states[row].latest.verdicts]
        with_readings: set[int] = set()
        for references in metrics.measures:
            metric, series = references.metric, references.gated
            for row in self._named_rows(metric, findings).intersection(bounded):
                if not isnan(series.new[row]):
                    with_readings.add(row)
                    key = metrics.case_key(metric, row)
                    for sign in metric.watched_signs:
                        yield case_reading(key, series, row, ids[row], sign)
        for gap in self.gaps:
            for row in set(bounded).intersection(gap.rows):
                with_readings.add(row)
                yield gap_reading(metrics.gap_key(gap.series.metric, row), ids[row])
        for row in bounded:
            # With no reading at all, the approval of a failure would cover the case's scores too.
            is_only_parked = row in with_readings and comparison.is_parked(row, "passed")
            if metrics.measures and FAIL in states[row].latest.verdicts and not is_only_parked:
                yield Reading(key=str(metrics.case_key(PASSED, row)), case=ids[row], value=0, limit=0)
