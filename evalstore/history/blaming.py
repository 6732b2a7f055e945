"""One case along a history, and the point at which it broke."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from evalstore.gate.casestate import CaseState, Change
from evalstore.history.steps import Steps
from evalstore.history.timeline import Point, Timeline
from evalstore.model.cases import CaseTable, pair
from evalstore.model.history import ABSENT, History
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL

Standing = Literal["passing", "broken", "erroring", "flaky", "never_passed", "no_verdict"]


class Sighting(NamedTuple):
    history: History
    change: Change


class Blame(NamedTuple):
    case: str
    variant: str | None
    """None where no version has several, so that a change of model is one history."""
    sightings: Mapping[Point, Sighting]
    standing: Standing
    removed: bool
    """The newest version no longer has the case; `standing` is then how it was last seen."""
    broke: Point | None
    """Where it broke; for a case that passes again, where it last did."""
    fixed: Point | None
    between: Sequence[Point]
    """From the last point with a verdict before the break, to the break."""


class TrackedCase:
    """Finds one case in the table of any version, under whichever id it had there."""

    def __init__(self, name: str, variant: str | None, timeline: Timeline) -> None:
        self.name, self.variant = name, variant
        self._rows: dict[CaseTable, int | None] = {}
        self._ids = [name]
        tables = list(dict.fromkeys(point.results.table for point in timeline.everything))
        having = [place for place, table in enumerate(tables) if self._find(table, name) is not None]
        if having:
            self._follow(tables[having[-1] :: -1])
            self._follow(tables[having[-1] :])

    def _find(self, table: CaseTable, case: str) -> int | None:
        return next((row for row in _rows(table, case) if self.variant in (None, table[row].variant)), None)

    def _follow(self, tables: Sequence[CaseTable]) -> None:
        """Pair each table, as `diff` would, with the last one that had the case. The first has it by its name."""
        known, known_row = tables[0], self._find(tables[0], self.name)
        assert known_row is not None
        for table in tables:
            row = self._find(table, known.ids[known_row])
            if row is None and (index := pair(table, known)) and index[known_row] >= 0:
                # Beside a matrix, a lone variant may be another one than was asked for.
                row = self._find(table, table.ids[index[known_row]])
                self._ids.append(table.ids[index[known_row]])
            if row is None:
                row = self._find(table, self.name)
            self._rows[table] = row
            if row is not None:
                known, known_row = table, row

    def row(self, table: CaseTable) -> int | None:
        if table not in self._rows:
            rows = (self._find(table, case) for case in dict.fromkeys(self._ids))
            self._rows[table] = next((row for row in rows if row is not None), None)
        return self._rows[table]

    def history(self, results: Snapshot) -> History:
        row = self.row(results.table)
        return ABSENT if row is None else results.histories[row]


def _rows(table: CaseTable, case: str) -> list[int]:
    if len(table.variants) > 1:
        return table.rows_of([case])
    return [table.ids.index(case)] if case in table.ids else []


def variants_of(timeline: Timeline, case: str) -> Sequence[str | None]:
    """Return the variants that have a case; nothing if no version has it."""
    tables = dict.fromkeys(point.results.table for point in timeline.points)
    if any(len(table.variants) > 1 for table in tables):
        return sorted({table[row].variant for table in tables for row in _rows(table, case)})
    return [None] if any(case in table.ids for table in tables) else []


def _sighting(steps: Steps, case: TrackedCase, point: Point) -> Sighting:
    after = case.history(point.results)
    befores = [case.history(parent.results) for parent in point.parents]
    quiet = (
        CaseState(was=each, before=each, after=after).settled and bool(after.verdicts) == bool(each.verdicts)
        for each in befores
    )
    # Under a lower pass_at than its parent's, a pass may be a new failure.
    same_bar = len({(each.results.pass_at, each.results.thresholds) for each in (point, *point.parents)}) == 1
    step = None if same_bar and all(quiet) else steps.step(point)
    row = case.row(step.table) if step else None
    return Sighting(after, step.changes[row] if step and row is not None else "")


def _trail(steps: Steps, case: TrackedCase, tips: Sequence[Point]) -> list[Point]:
    """Go back through history; at a merge, by the side that the case's verdict came from."""
    trail = []
    while tips:
        if len(tips) > 1:
            outcome = case.history(steps.combined(tips))
            ranks = {tip: (case.history(tip.results).ran, case.history(tip.results).passes) for tip in tips}
            tips = [tip for tip in tips if ranks[tip] == (outcome.ran, outcome.passes)] or tips
        trail.append(tips[0])
        tips = tips[0].parents
    return trail


def _diagnosis(trail: Sequence[Point], seen: Mapping[Point, Sighting]) -> tuple[Standing, Point | None]:
    """Read back from the newest version until one broke the case, or shows it sound."""
    erred = failed = None
    flaky = False
    for point in trail:
        history, change = seen[point]
        if change == "newly_failing":
            return "broken", point
        if change == "newly_erroring" and not failed:
            erred = point
        flaky = flaky or history.disagrees or bool(change == "flaky" and (failed or not history.passes))
        if FAIL in history.verdicts:
            failed = point
        elif history.verdicts and not (failed and change == "flaky"):
            if failed and not flaky:
                # It went without a verdict for longer than a comparison looks back.
                return "broken", failed
            return ("erroring", erred) if erred else ("flaky" if flaky else "passing", None)
    return "flaky" if flaky else "never_passed" if failed else "no_verdict", None


def blame(timeline: Timeline, steps: Steps, case: TrackedCase) -> Blame:
    trail = _trail(steps, case, timeline.tips)
    seen = {point: _sighting(steps, case, point) for point in dict.fromkeys([*timeline.points, *trail])}
    standing, broke = _diagnosis(trail, seen)
    fixed = None
    if standing == "passing":
        breaks = (point for point in timeline.points[::-1] if seen[point].change == "newly_failing")
        if broke := next(breaks, None):
            later = (point for point in timeline.points if point is not broke and point.descends_from(broke))
            fixed = next((point for point in later if seen[point].history.passes), None)
    between = []
    for point in [broke, *_trail(steps, case, broke.parents)] if broke else ():
        between.append(point)
        if point is not broke and case.history(point.results).verdicts:
            break
    last = next((point for point in trail if point.results.whole or seen[point].history.ran), None)
    removed = last is not None and not seen[last].history.ran
    shown = {point: seen[point] for point in timeline.points}
    return Blame(
        case=case.name,
        variant=case.variant,
        sightings=shown,
        standing=standing,
        removed=removed,
        broke=broke,
        fixed=fixed,
        between=between[::-1],
    )
