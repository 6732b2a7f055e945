"""What the page needs to know about each case at each version, to look up its change between any two."""

from collections.abc import Iterator, Sequence
from itertools import product
from operator import ne
from typing import Any

from evalstore.config import Suite
from evalstore.gate import noise
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.policy import stricter_metrics
from evalstore.history.steps import past_at
from evalstore.history.timeline import Point
from evalstore.model.cases import CaseTable
from evalstore.model.column import Column
from evalstore.model.grading import Thresholds, thresholds_of
from evalstore.model.history import ABSENT, History
from evalstore.model.lineage import Lineage, Past
from evalstore.model.snapshot import Snapshot
from evalstore.model.summary import error_fraction
from evalstore.model.trial import FAIL, PASS
from evalstore.report.builders.page.grid import Grid
from evalstore.report.builders.page.pool import Pool
from evalstore.report.builders.page.rules import CaseFacts, PairFacts, rule_book
from evalstore.report.builders.page.shapes import Shapes
from evalstore.report.words import tally

_UNSETTLED = History(FAIL + PASS)
"""Against a candidate with this history, a comparison looks up the record of every case."""


def _history(history: History) -> dict[str, Any]:
    errors, attempts = error_fraction(history)
    return {
        "marks": history.marks,
        "verdicts": history.verdicts,
        "passes": history.passes,
        "disagrees": history.disagrees,
        "errors": errors / attempts if attempts else None,
        "tally": tally(history),
    }


def _without_origin(history: History) -> History:
    """Where trials were carried over from is listed apart, so that it does not multiply the combinations."""
    return history._replace(carried=ABSENT.carried)


def _bare(state: CaseState) -> CaseState:
    """Keep what the old side alone decides."""
    assert state.record is not None
    before = _without_origin(state.before)
    record = state.record._replace(last=before)
    return CaseState(was=_without_origin(state.was), before=before, after=ABSENT, new=state.new, record=record)


def _pair_facts(versions: Sequence[dict[str, Any]], sides: Sequence[dict[str, Any]]) -> list[PairFacts]:
    """Return every combination of facts that a pair of these versions could have."""
    whole = {version["whole"] for version in versions}
    command = {version["command"] for version in versions}
    quiet, many_flaky = set(), {False}
    for side in sides:
        quiet |= {side["quietPast"], side["quietNow"]}
        many_flaky.add(len(side["flaky"]) > noise.FEW_FLAKY)
    return [PairFacts(*facts) for facts in sorted(product(whole, command, quiet, many_flaky))]


class Cases:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._shapes = Shapes(grid)
        self._histories: Pool[History] = Pool(ABSENT)
        self._baselines: Pool[CaseState] = Pool()
        self._origins: Pool[str] = Pool("")
        self._settings = Pool(*dict.fromkeys(point.suite.metrics for point in grid.points))
        self._gradings: Pool[Thresholds] = Pool()
        self._grades = Pool(*dict.fromkeys(point.results.grades for point in grid.points))

    def _as_named_at(self, point: Point) -> CaseTable:
        """Return the grid's table with the ids that a version knows."""
        table = self._grid.table
        other_ids = self._shapes.described[self._shapes.number(point)]["ids"]
        if not other_ids:
            return table
        ids = [other_ids.get(row, case) for row, case in enumerate(table.ids)]
        return CaseTable(table.groups, table.tags, lambda: ids, lambda: table.fingerprints)

    def _as_baseline(self, point: Point, suite: Suite) -> dict[str, Any]:
        """Ask a real comparison for what a version brings to any pair in which it is the old side."""
        table, critical = self._as_named_at(point), sorted(self._shapes.critical)
        past = past_at(point)
        comparison = Comparison(point.results, Snapshot(table, Column.full(_UNSETTLED, len(table))), suite, past)
        flaky: set[int] = set()
        if len(critical) > noise.FEW_FLAKY:
            flaky = comparison.lately_flaky(critical)
        return {
            "baselines": list(comparison.states.map(_bare).map(self._baselines))[: len(table)],
            "flaky": sorted(flaky),
            "quietPast": Comparison(point.results, point.results, suite, past).quiet,
        }

    def _as_candidate(self, point: Point, suite: Suite) -> dict[str, Any]:
        """Return a version's trials as they stand, and as each higher `pass_at` of another version would grade them."""
        results, own = point.results.graded(thresholds_of(suite.metrics)), point.results.pass_at
        higher = []
        if own is not None:
            bars = {other.results.pass_at for other in self._grid.points}
            higher = sorted(bar for bar in bars if bar is not None and bar > own)

        def numbered(graded: Snapshot) -> list[int]:
            return list(self._grid.histories(graded, point).map(_without_origin).map(self._histories))

        return {
            "histories": numbered(results),
            "heldTo": [(bar, numbered(results.held_to(bar))) for bar in higher],
            "quietNow": Comparison(results, results, suite, Past(Lineage())).quiet,
        }

    def _overruled(self, point: Point) -> list[list[int]]:
        """Return, for each version's set of people's grades, the rows where it gives this one other verdicts."""
        known = self._grid.known[point]
        index = self._grid.index(known.table)
        found = []
        for grades in self._grades.values:
            rows: Sequence[int] = ()
            if grades.not_in(known.grades):
                corrected = known.corrected(grades.with_earlier(known.grades))
                rows = known.histories.zip(corrected.histories, ne).take(index, False).where(bool)
            found.append(list(rows))
        return found

    def _version(self, point: Point) -> dict[str, Any]:
        """Both sides of a pair get their verdicts from the stricter `[metrics]`, so a version has a side for each."""
        own = point.suite.metrics
        possible = {}
        for other in self._settings.values:
            for metrics in (stricter_metrics(own, other), stricter_metrics(other, own)):
                possible[thresholds_of(metrics)] = metrics
        sides = {}
        for thresholds, metrics in possible.items():
            suite = point.suite._replace(critical=(), command="", metrics=metrics)
            sides[self._gradings(thresholds)] = self._as_baseline(point, suite) | self._as_candidate(point, suite)
        known = self._grid.known[point]
        origins = known.histories.take(self._grid.index(known.table), ABSENT).map(lambda history: history.carried)
        return {
            "sides": sides,
            "settings": self._settings(own),
            "shape": self._shapes.number(point),
            "grades": self._grades(point.results.grades),
            "overruled": self._overruled(point),
            "whole": point.results.whole,
            "command": bool(point.suite.command),
            "origin": self._origins(point.version),
            "carriedFrom": list(origins.map(self._origins)) if any(origins.distinct()) else None,
        }

    def _combinations(self, sides: Sequence[dict[str, Any]], *, carried: bool) -> Iterator[tuple[CaseFacts, int, int]]:
        """Yield what can come together in one row."""
        candidates = []
        for side in sides:
            candidates.append(side["histories"])
            candidates += [held for _, held in side["heldTo"]]
        olds = map(frozenset, zip(*(each["baselines"] for each in sides), strict=True))
        news = map(frozenset, zip(*candidates, strict=True))
        shapes, rows = self._shapes, range(len(self._grid.table))
        possible = ((row in shapes.critical, row in shapes.edited, row in shapes.renamed, carried) for row in rows)
        for facts, baselines, histories in set(zip(possible, olds, news, strict=True)):
            # What holds of a case in some version need not hold in a given pair.
            choices = [{False, fact} for fact in facts]
            options = [CaseFacts(*choice) for choice in product(*choices)]
            yield from product(options, baselines, histories)

    def data(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """Return what the versions share, and what each has of its own."""
        table, settings = self._grid.table, self._settings.values
        versions = list(map(self._version, self._grid.points))
        sides = []
        for version in versions:
            sides += version["sides"].values()
        pairs = _pair_facts(versions, sides)
        combinations = set(self._combinations(sides, carried=any(each["carriedFrom"] for each in versions)))
        states = self._baselines.values
        book = rule_book(combinations, states, self._histories.values, pairs, len(table))
        gradings = []
        for old in settings:
            gradings.append([self._gradings(thresholds_of(stricter_metrics(old, new))) for new in settings])
        variants = None
        if self._grid.has_variants:
            variants = list(table.column(lambda group: group.variant))
        shared = {
            "ids": table.ids,
            "variants": variants,
            "shapes": self._shapes.described,
            "kinds": self._shapes.kinds.values,
            "gradings": gradings,
            "befores": [self._histories(state.before) for state in states],
            "histories": list(map(_history, self._histories.values)),
        }
        return book | shared, versions
