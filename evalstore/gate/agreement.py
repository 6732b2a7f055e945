"""How well a grader agrees with people's grades, and whether another grader agrees clearly less."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalstore.model.graded import ANSWER_FIELDS, answer_of
from evalstore.model.grades import NO_GRADES, Grade, Grades, Verdicts
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL, PASS
from evalstore.stats.estimates import Interval, wilson
from evalstore.stats.significance import mcnemar

_ALPHA = 0.05


class Agreement(NamedTuple):
    """One grader against people."""

    outputs: int = 0
    too_lenient: int = 0
    """The outputs that it passes and they fail."""
    too_strict: int = 0

    @property
    def agrees(self) -> int:
        return self.outputs - self.too_lenient - self.too_strict

    @property
    def interval(self) -> Interval:
        return wilson(self.agrees / self.outputs, self.outputs)


def grades_in_use(grades: Grades, results: Snapshot) -> list[Grade]:
    """Return the standing grades of the cases that some results still have, unedited."""
    # A case that was renamed may have a grade of the same output under each name.
    latest = ({grade.answer: grade for grade in found} for found in grades.by_row(results.table).values())
    return list(dict.fromkeys(grade for found in latest for grade in found.values()))


def verdicts_of(graders: Iterable[str], grades: Grades, results: Snapshot) -> dict[str, bool]:
    """Return what is known of a grader's verdicts on graded outputs: from the grades' files, and from its results.

    An output that it both passed and failed there counts by its first verdict.
    """
    known: dict[str, bool] = {}
    for grader in graders:
        known |= grades.by_grader.get(grader, {})
    if not all(run.has_committed_text for run in results.runs):
        return known
    own = results.corrected(NO_GRADES)
    for row, found in sorted(grades.by_row(results.table).items()):
        lacking = {grade.answer: grade.key for grade in found if grade.key not in known}
        for trial in own.trials(row, ANSWER_FIELDS, numbers=False) if lacking else ():
            key = lacking.get(answer_of(trial))
            if key and trial.outcome in (PASS, FAIL):
                known.setdefault(key, trial.outcome == PASS)
    return known


def agreement(grades: Sequence[Grade], verdicts: Verdicts) -> Agreement:
    pairs = [(verdicts[grade.key], grade.passed) for grade in grades if grade.key in verdicts]
    return Agreement(len(pairs), too_lenient=pairs.count((True, False)), too_strict=pairs.count((False, True)))


class AgreementChange(NamedTuple):
    """Two graders on the outputs that both have graded."""

    before: Agreement
    now: Agreement
    lost: Sequence[Grade]
    """Only the first grader agrees with these."""
    won: int

    @property
    def p(self) -> float:
        """The chance of losing so many more than were won, if both graders are as good."""
        return mcnemar(len(self.lost), self.won) / 2 if len(self.lost) > self.won else 1.0

    @property
    def is_clearly_lower(self) -> bool:
        return self.p <= _ALPHA


def agreement_change(grades: Sequence[Grade], before: Verdicts, now: Verdicts) -> AgreementChange:
    paired = [grade for grade in grades if grade.key in before and grade.key in now]
    differing = [grade for grade in paired if before[grade.key] != now[grade.key]]
    lost = [grade for grade in differing if before[grade.key] == grade.passed]
    return AgreementChange(agreement(paired, before), agreement(paired, now), lost, won=len(differing) - len(lost))
