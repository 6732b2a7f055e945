"""One case along a history, and the point at which it broke.

If several edits lie between the last pass and the failure, all are listed. If no watched file changed, the cause is
outside them.
"""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Literal, NamedTuple

from evalstore.gate.casestate import CaseState, Change, shows_drift
from evalstore.gate.grader_effect import GraderEffect
from evalstore.history.graders import graders_differ
from evalstore.history.steps import Steps
from evalstore.history.timeline import Point, Timeline
from evalstore.model.cases import CaseTable, pair
from evalstore.model.history import ABSENT, History
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL, USAGE

Standing = Literal["passing", "broken", "regraded", "erroring", "flaky", "never_passed", "no_verdict"]


class Regrade(NamedTuple):
    """At one point, the case's earlier output got another verdict or other scores."""

    by: Literal["grader", "person"]
    passes: bool | None
    """None if the verdict is as it was."""
    effect: GraderEffect


class Sighting(NamedTuple):
    history: History
    change: Change = ""
    regrade: Regrade | None = None

    @property
    def regraded_to(self) -> bool | None:
        """Whether the case passes, if it owes that verdict to a new grader or grade and not to a new output."""
        if self.regrade is None or self.change in ("newly_failing", "newly_passing") or not self.history.verdicts:
            return None
        return self.regrade.passes if self.regrade.passes == self.history.passes else None


class Blame(NamedTuple):
    case: str
    variant: str | None
    """None where no version has several, so that a change of model is one history."""
    sightings: Mapping[Point, Sighting]
    """For the points in the range, and those before it that lead to its end."""
    standing: Standing
    removed: bool
    """The newest version no longer has the case; `standing` is then how it was last seen."""
    broke: Point | None
    """Where it broke; for a case that passes again, where it last did."""
    fixed: Point | None
    between: Sequence[Point]
    """From the last point with a verdict before the break, to the break."""
    drifted: bool = False
    """Whether it was seen to fail on the files from before the break too."""
    regraded: Point | None = None
    """Where a new grader or grade last changed its result, unless an edit has since."""


class TrackedCase:
    """Finds one case in the table of any version, under whichever id it had there."""

    def __init__(self, name: str, variant: str | None, timeline: Timeline) -> None:
        self.name, self.variant = name, variant
        self._rows: dict[CaseTable, int | None] = {}
        self._ids = [name]
        tables = list(dict.fromkeys(point.results.table for point in timeline.everything))
        having = [place for place, table in enumerate(tables) if self._find(table, name) is not None]
        if having:
            last = having[-1]
            self._follow(tables[last::-1])  # Back to the first table.
            self._follow(tables[last:])

    def _find(self, table: CaseTable, case: str) -> int | None:
        for row in _rows(table, case):
            if self.variant in (None, table[row].variant):
                return row
        return None

    def _find_by_any_id(self, table: CaseTable) -> int | None:
        for case in dict.fromkeys(self._ids):
            row = self._find(table, case)
            if row is not None:
                return row
        return None

    def _follow(self, tables: Sequence[CaseTable]) -> None:
        """Pair each table, as `diff` would, with the last one that had the case. The first has it by its name."""
        known, known_row = tables[0], self._find(tables[0], self.name)
        assert known_row is not None
        for table in tables:
            row = self._find(table, known.ids[known_row])
            if row is None:
                index = pair(table, known)
                if index and index[known_row] >= 0:
                    other_id = table.ids[index[known_row]]
                    self._ids.append(other_id)
                    # Beside a matrix, a lone variant may be another one than was asked for.
                    row = self._find(table, other_id)
            if row is None:
                row = self._find(table, self.name)
            self._rows[table] = row
            if row is not None:
                known, known_row = table, row

    def row(self, table: CaseTable) -> int | None:
        if table not in self._rows:
            self._rows[table] = self._find_by_any_id(table)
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
        variants: set[str] = set()
        for table in tables:
            variants.update(table[row].variant for row in _rows(table, case))
        return sorted(variants)
    if any(case in table.ids for table in tables):
        return [None]
    return []


def _may_have_changed(case: TrackedCase, point: Point) -> bool:
    """Whether it takes a full comparison with a point's parents to tell what became of the case there."""
    results = point.results
    after = case.history(results)
    for parent in point.parents:
        # Under a lower pass_at than its parent's, a pass may be a new failure.
        if (parent.results.pass_at, parent.results.thresholds) != (results.pass_at, results.thresholds):
            return True
        if graders_differ(parent, point) or results.grades.not_in(parent.results.grades):
            return True
        before = case.history(parent.results)
        if not CaseState(was=before, before=before, after=after).settled:
            return True
        if bool(after.verdicts) != bool(before.verdicts):
            return True
    return False


def _scores(case: TrackedCase, results: Snapshot) -> dict[str, float]:
    row = case.row(results.table)
    if row is None:
        return {}
    means = {name: results.means(name)[row] for name in results.extents if name not in USAGE}
    return {name: mean for name, mean in means.items() if not isnan(mean)}


def _regrade(case: TrackedCase, by: Literal["grader", "person"], effect: GraderEffect | None) -> Regrade | None:
    if effect is None:
        return None
    before, after = case.history(effect.earlier), case.history(effect.later)
    if before.verdicts and after.verdicts and before.passes != after.passes:
        return Regrade(by, after.passes, effect)
    old, new = _scores(case, effect.earlier), _scores(case, effect.later)
    if any(old[name] != new[name] for name in old.keys() & new.keys()):
        return Regrade(by, None, effect)
    return None


def _sighting(steps: Steps, case: TrackedCase, point: Point) -> Sighting:
    history = case.history(point.results)
    step = steps.step(point) if _may_have_changed(case, point) else None
    row = case.row(step.table) if step else None
    if step is None or row is None:
        return Sighting(history)
    regrade = _regrade(case, "person", step.regrading.by_people) or _regrade(case, "grader", step.regrading.by_grader)
    return Sighting(history, step.changes[row], regrade)


def _sides_with_outcome(steps: Steps, case: TrackedCase, tips: Sequence[Point]) -> Sequence[Point]:
    """Return the sides of a merge in which the case fared as it does in all of them combined; if none, all."""
    combined = case.history(steps.combined(tips))
    alike = []
    for tip in tips:
        own = case.history(tip.results)
        if own.ran == combined.ran and own.passes == combined.passes:
            alike.append(tip)
    return alike or tips


def _trail(steps: Steps, case: TrackedCase, tips: Sequence[Point]) -> list[Point]:
    """Go back through history; at a merge, by the side that the case's verdict came from."""
    trail = []
    while tips:
        if len(tips) > 1:
            tips = _sides_with_outcome(steps, case, tips)
        trail.append(tips[0])
        tips = tips[0].parents
    return trail


def _diagnosis(trail: Sequence[Point], seen: Mapping[Point, Sighting]) -> tuple[Standing, Point | None]:
    """Read back from the newest version until one broke the case, or shows it sound."""
    erred = failed = None
    flaky = False
    for point in trail:
        history, change, _ = seen[point]
        if change == "newly_failing":
            return "broken", point
        if seen[point].regraded_to is False:
            return "regraded", None
        if change == "newly_erroring" and not failed:
            erred = point
        if history.disagrees:
            flaky = True
        if change == "flaky" and (failed or not history.passes):
            flaky = True
        if FAIL in history.verdicts:
            failed = point
            continue
        if not history.verdicts or (failed and change == "flaky"):
            continue
        # The case was sound here.
        if failed and not flaky:
            # It went without a verdict for longer than a comparison looks back.
            return "broken", failed
        if erred:
            return "erroring", erred
        if flaky:
            return "flaky", None
        return "passing", None
    if flaky:
        return "flaky", None
    if failed:
        return "never_passed", None
    return "no_verdict", None


def _last_break(points: Sequence[Point], seen: Mapping[Point, Sighting]) -> Point | None:
    for point in reversed(points):
        if seen[point].change == "newly_failing":
            return point
    return None


def _last_regrade(trail: Sequence[Point], seen: Mapping[Point, Sighting], *, with_scores: bool) -> Point | None:
    """Look back as far as the last fix or break. Another verdict counts before other scores."""
    rescored = None
    for point in trail:
        sighting = seen[point]
        if sighting.change in ("newly_failing", "newly_passing"):
            break
        if sighting.regraded_to is not None:
            return point
        if with_scores and sighting.regrade and sighting.regrade.passes is None:
            rescored = rescored or point
    return rescored


def _fix_of(broke: Point, points: Sequence[Point], seen: Mapping[Point, Sighting]) -> Point | None:
    """Return the first pass after a break, unless a new grader or grade gave it."""
    for point in points:
        if point is not broke and point.descends_from(broke) and seen[point].history.passes:
            return None if seen[point].regraded_to else point
    return None


def _leading_to(broke: Point, steps: Steps, case: TrackedCase) -> list[Point]:
    """Return the points from the last one with a verdict before a break, to the break."""
    points = [broke]
    for point in _trail(steps, case, broke.parents):
        points.append(point)
        if case.history(point.results).verdicts:
            break
    return points[::-1]


def _drifted(broke: Point, points: Sequence[Point], case: TrackedCase) -> bool:
    """Whether, while the break lasted, `run --drift` saw the case fail on files with which it had passed before."""
    earlier = (point for point in points if point is not broke and broke.descends_from(point))
    passed_with = {point.version for point in earlier if case.history(point.results).passes}
    for point in points:
        if point is not broke and not point.descends_from(broke):
            continue
        results = point.results
        if case.history(results).passes:
            break
        tries = (results.drift(version) for version in results.tried_against & passed_with)
        if any(shows_drift(case.history(each)) for each in tries):
            return True
    return False


def _is_removed(trail: Sequence[Point], seen: Mapping[Point, Sighting]) -> bool:
    """Whether a whole run has lacked the case since it last ran."""
    for point in trail:
        if seen[point].history.ran:
            return False
        if point.results.whole:
            return True
    return False


def blame(timeline: Timeline, steps: Steps, case: TrackedCase) -> Blame:
    trail = _trail(steps, case, timeline.tips)
    seen = {}
    for point in dict.fromkeys([*timeline.points, *trail]):
        seen[point] = _sighting(steps, case, point)
    standing, broke = _diagnosis(trail, seen)
    fixed = None
    if standing == "passing":
        broke = _last_break(timeline.points, seen)
        if broke:
            fixed = _fix_of(broke, timeline.points, seen)
    return Blame(
        case=case.name,
        variant=case.variant,
        sightings=seen,
        standing=standing,
        removed=_is_removed(trail, seen),
        broke=broke,
        fixed=fixed,
        between=_leading_to(broke, steps, case) if broke else [],
        drifted=broke is not None and _drifted(broke, timeline.everything, case),
        regraded=_last_regrade(trail, seen, with_scores=broke is None),
    )
