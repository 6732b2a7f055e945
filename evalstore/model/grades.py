"""People's verdicts on single outputs. They take the place of the grader's when results are read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple
lazy from hashlib import sha256

from evalstore.model.cases import CaseTable, is_edited, tells_input
from evalstore.model.column import Column
from evalstore.model.graded import ANSWER_FIELDS, answer_of
from evalstore.model.history import History
from evalstore.model.run import Run
from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, Outcome, Trial


class Opinion(NamedTuple):
    """What a person says of a case's present output."""

    case: str
    passed: bool
    reason: str
    variant: str | None = None
    output: str | None = None
    """Either tells which output is meant, where a case has several."""
    who: str = ""
    """If it is not Git's author."""
    place: str = ""
    """Its file and row, for messages."""


class Grade(NamedTuple):
    """One person's verdict on one output of one case."""

    trial: Trial
    """The case and its output, with the person's verdict and reason."""
    fingerprint: int
    """Of the case's input and expected answer. The grade lapses if either is edited."""
    who: str
    when: str
    answer: str
    """What a trial must have said and done for the grade to be about it."""
    key: str
    """The same for all grades of one output of one case."""

    @staticmethod
    def of(trial: Trial, fingerprint: int, who: str, when: str) -> Grade:
        answer = answer_of(trial)
        key = sha256(f"{trial.id}\0{fingerprint}\0{answer}".encode(errors="replace")).hexdigest()[:16]
        return Grade(trial, fingerprint, who, when, answer, key)

    @property
    def passed(self) -> bool:
        return self.trial.outcome == PASS

    @property
    def name(self) -> str:
        """Who gave it, without the address."""
        return self.who.partition(" <")[0]


Verdicts = Mapping[str, bool]
"""Whether a grader passes outputs that people have graded, by `Grade.key`."""


class Grades:
    """The grades of a suite, and what each grader is known to say of the same outputs."""

    def __init__(self, grades: Iterable[Grade] = (), by_grader: Mapping[str, Verdicts] | None = None) -> None:
        self.all = sorted(grades, key=lambda grade: grade.when)
        self.by_grader = by_grader or {}
        self._rows: dict[CaseTable, dict[int, list[Grade]]] = {}

    def __bool__(self) -> bool:
        return bool(self.all)

    @cached_property
    def standing(self) -> dict[str, Grade]:
        """By key. Of several grades of one output, the last given stands."""
        return {grade.key: grade for grade in self.all}

    def not_in(self, other: Grades) -> list[Grade]:
        if other is self:
            return []
        theirs = set(other.all)
        return [grade for grade in self.all if grade not in theirs]

    def with_earlier(self, earlier: Grades, *, only_failing: bool = False) -> Grades:
        """Return these, with the grades of an earlier commit that have been deleted since."""
        deleted = [grade for grade in earlier.not_in(self) if not (only_failing and grade.passed)]
        if not deleted:
            return self
        graders = {*earlier.by_grader, *self.by_grader}
        verdicts = {each: {**earlier.by_grader.get(each, {}), **self.by_grader.get(each, {})} for each in graders}
        return Grades([*deleted, *self.all], verdicts)

    def by_row(self, table: CaseTable) -> dict[int, list[Grade]]:
        """Return the standing grades of a table's cases, oldest first. A renamed case is found by its input."""
        if table not in self._rows:
            found: dict[int, list[Grade]] = defaultdict(list)
            grades = sorted(self.standing.values(), key=lambda grade: grade.when)
            rows_by_id: dict[str, list[int]] = defaultdict(list)
            for row in table.rows_of({grade.trial.id for grade in grades}):
                rows_by_id[table.ids[row]].append(row)
            renamed = _rows_by_fingerprint(
                table, {each.fingerprint for each in grades if each.trial.id not in rows_by_id}
            )
            for grade in grades:
                for row in rows_by_id.get(grade.trial.id) or renamed.get(grade.fingerprint, []):
                    if not is_edited(grade.fingerprint, table.fingerprints[row]):
                        found[row].append(grade)
            self._rows[table] = dict(found)
        return self._rows[table]

    def matches(self, run: Run) -> Iterator[tuple[int, int, Grade]]:
        """Yield the row, the position and the grade of each of a run's trials whose verdict a person has given."""
        if not self.all:
            return
        by_row, rows = self.by_row(run.table), {}
        for row in sorted(by_row):
            for at, mark in enumerate(run.histories[row].marks, run.starts[row]):
                if mark not in (ERROR, SKIP):
                    rows[at] = row
        if not rows:
            return
        # Only text that every clone has may decide a verdict. Most outputs differ, so no more is read of those.
        outputs = run.committed_text("output", list(rows))
        alike = [at for at in rows if any(outputs[at] == each.trial.output.encode() for each in by_row[rows[at]])]
        cells = {field: run.committed_text(field, alike) for field in ANSWER_FIELDS} if alike else {}
        for at in alike:
            texts: dict[str, Any] = {field: cells[field][at].decode(errors="replace") for field in ANSWER_FIELDS}
            answer = answer_of(Trial("", PASS, **texts))
            for grade in by_row[rows[at]]:
                if answer == grade.answer and not (run.header.grades_more and self._only_agreed(grade)):
                    yield rows[at], at, grade

    def _only_agreed(self, grade: Grade) -> bool:
        """Whether a grade never overruled a grader. It then says nothing of the same words after other deeds."""
        return all(verdicts.get(grade.key, grade.passed) == grade.passed for verdicts in self.by_grader.values())


NO_GRADES = Grades()


def _rows_by_fingerprint(table: CaseTable, wanted: set[int]) -> dict[int, list[int]]:
    """Return the rows of the cases that have one of these fingerprints to themselves."""
    wanted = set(filter(tells_input, wanted))
    rows: dict[int, list[int]] = defaultdict(list)
    for row, fingerprint in enumerate(table.fingerprints if wanted else ()):
        if fingerprint in wanted:
            rows[fingerprint].append(row)
    return {each: found for each, found in rows.items() if len({table.ids[row] for row in found}) == 1}


def corrected_histories(
    run: Run, histories: Column[History], grades: Mapping[int, Grade], rows: Sequence[int]
) -> Column[History]:
    """Put people's verdicts, by the position of their trials, into some rows of a run's histories."""
    corrected = []
    for row in rows:
        history = histories[row]
        marks = "".join(_corrected(mark, grades.get(at)) for at, mark in enumerate(history.marks, run.starts[row]))
        scheduled = len(history.scheduled)
        corrected.append(history._replace(scheduled=marks[:scheduled], reruns=marks[scheduled:]))
    return histories.put(rows, Column.of(corrected))


def _corrected(mark: str, grade: Grade | None) -> str:
    return grade.trial.outcome if grade and mark in (PASS, FAIL) else mark


def corrected_trial(trial: Trial, grade: Grade | None) -> Trial:
    """Return a trial with a person's verdict and reason, if that differs from the grader's."""
    if grade is None or _corrected(trial.outcome, grade) == trial.outcome:
        return trial
    outcome: Outcome = grade.trial.outcome
    reason = f"{'Passed' if grade.passed else 'Failed'} by {grade.name or 'a person'}: {grade.trial.reason}"
    if trial.reason:
        reason += f"\nThe grader said: {trial.reason}"
    return trial._replace(outcome=outcome, reason=reason)
