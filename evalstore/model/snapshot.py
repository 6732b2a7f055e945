"""The results of one version, case by case."""

from array import array
from collections.abc import Callable, Sequence
from functools import cached_property
from math import nan

from evalstore.model.cases import CaseTable, pair
from evalstore.model.column import Column, Index, gather
from evalstore.model.grades import NO_GRADES, Grades
from evalstore.model.grading import Thresholds
from evalstore.model.history import ABSENT, History
from evalstore.model.run import CHOSEN, Extent, Run
from evalstore.model.summary import Summary, summarize
from evalstore.model.trial import TEXT_FIELDS, Trial

Grader = Callable[[float], str]
"""Turns the score of one trial, which may be NaN, into an outcome."""


def take_numbers(values: Sequence[float], index: Index) -> Sequence[float]:
    return values if index is None else gather([*values, nan], index)


class Snapshot:
    """A history for each case. A row may be `ABSENT`. Subclasses know where the trials themselves are."""

    grades = NO_GRADES
    """The grades by which people have corrected its verdicts."""

    def __init__(
        self,
        table: CaseTable,
        histories: Column[History],
        version: str = "",
        *,
        whole: bool = True,
        runs: Sequence[Run] = (),
    ) -> None:
        self.table = table
        self.histories = histories
        self.version = version
        self.whole = whole
        self.runs = runs

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.histories.counts())

    @property
    def carried(self) -> dict[str, int]:
        """Count the cases whose trials were copied, by the version that they come from."""
        sources = self.histories.map(lambda history: history.carried).counts()
        return {version: cases for version, cases in sources.most_common() if version}

    def aligned(self, table: CaseTable) -> Column[History]:
        """Return the histories in the rows of another version's table."""
        return self.histories.take(pair(self.table, table), ABSENT)

    @property
    def has_verdicts(self) -> bool:
        return any(history.verdicts for history in self.histories.distinct())

    @property
    def has_answers(self) -> bool:
        """Whether any case has a verdict or scores, rather than only errors and skips."""
        return any(history.answered for history in self.histories.distinct())

    @cached_property
    def has_own_score(self) -> bool:
        """Whether it has a `score` other than a 0 or 1 beside a verdict, which only repeats that."""
        if "score" not in self.extents:
            return False
        if self.extents["score"].graded or not self.has_verdicts:
            return True
        with_verdicts = [run for run in self.runs if run.has_verdicts]
        return not all(run.repeats_verdicts("score") for run in with_verdicts if "score" in run.extents)

    @property
    def clock(self) -> int:
        """When it was last recorded, by the runs' logical clock."""
        return max((run.header.clock for run in self.runs), default=0)

    @property
    def grader(self) -> str:
        """The digest of the files that graded its newest run, if the suite named any as `graders` then."""
        return self.runs[-1].header.grader if self.runs else ""

    @property
    def grades_more(self) -> bool:
        """Whether its grader may have read more than is stored, such as what an agent did to a database."""
        return any(run.header.grades_more for run in self.runs)

    @property
    def partial(self) -> bool:
        """Whether cases are missing because a harness stopped early, rather than by choice."""
        return not self.whole and any(run.header.partial for run in self.runs)

    @property
    def is_only_chosen(self) -> bool:
        """Whether it has only cases that somebody tried while mending. Unlike a subset, they do not stand for all."""
        return {run.header.subset for run in self.runs if run.header.kind == "scheduled"} == {CHOSEN}

    @property
    def pass_at(self) -> float | None:
        """The lowest score threshold that gave any of its verdicts."""
        used = [run.header.pass_at for run in self.runs if run.header.pass_at is not None]
        return min(used, default=None)

    @cached_property
    def extents(self) -> dict[str, Extent]:
        extents: dict[str, Extent] = {}
        for run in self.runs:
            for name, new in run.extents.items():
                old = extents.get(name, new)
                extents[name] = Extent(min(old.low, new.low), max(old.high, new.high), old.graded or new.graded)
        return extents

    def means(self, name: str) -> Sequence[float]:
        """Return each case's mean of a number column over its scheduled trials, NaN where it has none."""
        return array("d", [nan]) * len(self.table)

    def repeats(self, name: str) -> list[Sequence[float]]:
        """Return a number column as each case's first scheduled trial, then each case's second, and so on."""
        return [self.means(name)]

    def _each(self, change: Callable[[Snapshot], Snapshot]) -> Snapshot:
        """For results that are made of others: return the same, made of those others changed."""
        return self

    def graded(self, thresholds: Thresholds) -> Snapshot:
        """Return the same trials with the verdicts that these thresholds give."""
        return self._each(lambda part: part.graded(thresholds))

    def corrected(self, grades: Grades) -> Snapshot:
        """Return the same trials with these grades, and no others, in the place of the grader's verdicts."""
        return self._each(lambda part: part.corrected(grades))

    def held_to(self, pass_at: float) -> Snapshot:
        """Return the same trials, with a higher bar for the verdicts that came from a score."""
        return self._each(lambda part: part.held_to(pass_at))

    def graded_case(self, row: int, name: str, grade: Grader) -> History:
        """Return one case's trials with the outcomes that a score alone gives them."""
        return ABSENT

    def trials(self, row: int, fields: Sequence[str] = TEXT_FIELDS, *, numbers: bool = True) -> list[Trial]:
        """Return one case's trials, oldest run first."""
        return []
