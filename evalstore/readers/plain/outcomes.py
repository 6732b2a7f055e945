"""The outcome of each row of a home-made table."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from math import inf
from typing import NamedTuple

from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, SKIP, Outcome
from evalstore.readers import fields, values
from evalstore.readers.plain.grading import Grading
from evalstore.readers.plain.roles import Roles
from evalstore.readers.reading import FileReading
from evalstore.readers.tables import Chunk
from evalstore.readers.vocabulary import LazyPattern

_MISHAP = LazyPattern(r"(?i)error|exception|time[ d_]*out|rate.?limit|failed to|_failed|exceeded|pars")


class ChunkOutcomes(NamedTuple):
    outcomes: Sequence[Outcome | None]
    if_graded: Callable[[], Sequence[Outcome | None]] | None = None
    """The outcomes instead, should a later score be neither 0 nor 1."""


class Outcomes:
    """Decides a chunk at a time. A row's outcome is "stated" if it comes from a verdict, status, error or skip."""

    def __init__(self, roles: Roles, grading: Grading, reading: FileReading) -> None:
        self._roles = roles
        self._columns = roles.columns
        self._grading = grading
        self._reading = reading
        self.graded = False
        """Whether a score other than 0 or 1 has been seen."""
        self._has_failed = False
        self.missing: dict[Outcome, int] = {SKIP: 0, ERROR: 0}
        """The rows with neither a verdict nor a score, by how they count."""

    @property
    def has_only_scores(self) -> bool:
        """Whether nothing so far passes or fails, so that a blank is a missing score rather than a skip."""
        return self._is_scoring and not self._grading.has_verdict()

    @property
    def _is_scoring(self) -> bool:
        """Whether scores stay scores, and give no verdicts."""
        if self._grading.pass_at is not None:
            return False
        return self.graded or not self._grading.has_deciding_score

    def decide(self, chunk: Chunk, scores: Sequence[float | None], named: Sequence[object]) -> ChunkOutcomes:
        """`scores` has each row's deciding score, and `named` its named scores."""
        stated = self._stated(scores)
        if self._grading.has_deciding_score and not self.graded:
            self.graded = not values.all_binary(scores)
        if all(stated):
            return ChunkOutcomes(stated)
        self._refuse_odd_status(stated)
        self._reading.by_score = True
        if self._is_scoring:
            decided = self._filled(chunk, self._as_scored(stated, scores, named))
            return ChunkOutcomes(self._without_verdicts(stated, decided))
        decided = self._by_score(stated, scores)
        if self._grading.pass_at is not None:
            return ChunkOutcomes(self._filled(chunk, decided))
        if self._grading.deciding != "score" and not all(decided):
            # The score was only our guess, and a case that has others did run.
            decided = self._as_scored(decided, scores, named)
        decided = self._filled(chunk, decided)
        return ChunkOutcomes(decided, if_graded=partial(self._without_verdicts, stated, decided))

    def _by_score(self, stated: list[Outcome | None], scores: Sequence[float | None]) -> list[Outcome | None]:
        """Give each row with no stated outcome the verdict of its score. Each distinct score is compared once."""
        has_stated = any(stated)
        needed = scores
        if has_stated:
            needed = [score for score, outcome in zip(scores, stated, strict=True) if outcome is None]
        verdicts: dict[float | None, Outcome] = {}
        for score in set(needed):
            if score is not None:
                verdicts[score] = self._reading.verdict_by_score(score, self._grading.pass_at)
        decided = list(map(verdicts.get, scores))
        if not has_stated:
            return decided
        return [own or by_score for own, by_score in zip(stated, decided, strict=True)]

    def _without_verdicts(self, stated: list[Outcome | None], decided: list[Outcome | None]) -> list[Outcome | None]:
        """Take back the verdicts, and the skips, that rest on scores alone."""
        kept = (ERROR,) if self.has_only_scores else (ERROR, SKIP)
        outcomes: list[Outcome | None] = []
        for own, outcome in zip(stated, decided, strict=True):
            if own:
                outcomes.append(own)
            else:
                outcomes.append(outcome if outcome in kept else SCORED)
        return outcomes

    def _as_scored(
        self, known: list[Outcome | None], scores: Sequence[float | None], named: Sequence[object]
    ) -> list[Outcome | None]:
        """Mark as scored the rows that have a score, and no outcome yet."""
        has_scores = self._grading.has_scores()
        reasons = self._columns.texts("reason") if self._grading.has_deciding_score else [""] * len(known)
        outcomes: list[Outcome | None] = []
        for outcome, score, other_scores, reason in zip(known, scores, named, reasons, strict=True):
            if outcome:
                outcomes.append(outcome)
            elif score is not None:
                outcomes.append(SCORED)
            elif has_scores and other_scores:
                # Other scores do not make up for a deciding one whose judge failed.
                outcomes.append(None if _MISHAP.search(reason) else SCORED)
            else:
                outcomes.append(None)
        return outcomes

    def _stated(self, scores: Sequence[float | None]) -> list[Outcome | None]:
        """Return the outcomes that the rows state themselves."""
        outcomes = self._columns.verdicts()
        if self._grading.is_weak and not self._grading.score_wins and self._grading.has_deciding_score:
            self._refuse_hollow_success(outcomes, scores)
        if "status" in self._columns.roles:
            outcomes = self._with_status(outcomes)
        if self._grading.score_wins:
            self._leave_to_score(outcomes, scores)
        self._override(outcomes, "skipped", SKIP)
        self._override(outcomes, "error", ERROR)
        return outcomes

    def _leave_to_score(self, outcomes: list[Outcome | None], scores: Sequence[float | None]) -> None:
        """Clear the passes, and the failures too if they have a score that the user named."""
        is_named = "score" in self._roles.mapped
        for index, outcome in enumerate(outcomes):
            has_named_score = is_named and scores[index] is not None
            if outcome == PASS or (outcome == FAIL and has_named_score):
                outcomes[index] = None

    def _override(self, outcomes: list[Outcome | None], field: str, outcome: Outcome) -> None:
        """Give the outcome to each row in which the field is set."""
        if field in self._columns.roles:
            for index in compress(range(len(outcomes)), self._columns.converted(field)):
                outcomes[index] = outcome

    def _refuse_hollow_success(self, verdicts: list[Outcome | None], scores: Sequence[float | None]) -> None:
        """`success` or `ok` may only say that the call worked.

        It does if it stands beside a score of 0, or if it fails nothing, not even a low score or a failed check.
        """
        known = [score for score in scores if score is not None]
        top = max([1.0, *known])
        self._has_failed = self._has_failed or self._grading.fails_a_case(verdicts)
        checks = [None] * len(verdicts) if self._has_failed else self._grading.held_checks()
        # Only on a scale of 0 to 1 is it known what is low.
        lowest_believable = 0.5 if top == 1 and not self._has_failed else -inf
        for index, (verdict, score) in enumerate(zip(verdicts, scores, strict=True)):
            if verdict != PASS or score is None:
                continue
            if score == 0 or score < lowest_believable or checks[index] == FAIL:
                name = self._columns.roles["passed"]
                column = self._columns.roles[self._grading.deciding]
                check = " and a check fails" if checks[index] == FAIL else ""
                error = self._columns.problem(
                    index,
                    f"{name!r} is true although {column!r} is {score:g}{check}",
                    f"If {name!r} is the verdict all the same, give --map passed={name}. Otherwise choose a threshold.",
                    {"score": column},
                )
                error.pass_at = top / 2
                raise error

    def _with_status(self, verdicts: list[Outcome | None]) -> list[Outcome | None]:
        """A status of error or skip overrides the verdict. Any other must agree with one that was only guessed at."""
        merged = []
        must_agree = "passed" not in self._roles.mapped
        statuses = self._columns.each("status", _status)
        for index, (verdict, status) in enumerate(zip(verdicts, statuses, strict=True)):
            if verdict is None or status in (ERROR, SKIP):
                merged.append(status)
                continue
            if must_agree and verdict in (PASS, FAIL) and status not in (None, verdict):
                passed, other = self._columns.roles["passed"], self._columns.roles["status"]
                raise self._columns.problem(
                    index, f"{passed!r} and {other!r} disagree", "Name the verdict.", {"passed": other}
                )
            merged.append(verdict)
        return merged

    def _refuse_odd_status(self, outcomes: Sequence[Outcome | None]) -> None:
        """Among statuses that pass and fail, one that does neither must not turn into a mere score."""
        status = self._roles.column("status")
        if status is None or PASS not in outcomes:
            return
        has_threshold = self._grading.pass_at is not None and "score" in self._columns.roles
        if "passed" in self._columns.roles or self._grading.score_wins or has_threshold:
            return
        for index, (outcome, cell) in enumerate(zip(outcomes, self._columns.texts("status"), strict=True)):
            if outcome is None and values.word(cell):
                cause = f"{cell[:60]!r} under {status.path!r} is not a verdict"
                raise self._columns.problem(index, cause, "Correct it, or name the words that pass.", {"passed": ""})

    def _filled(self, chunk: Chunk, outcomes: list[Outcome | None]) -> list[Outcome | None]:
        """A row without its score, or with a null verdict, was not graded: an error if its reason says so."""
        if all(outcomes):
            return outcomes
        roles = self._columns.roles
        expects_score = self._grading.has_deciding_score or (self._grading.has_scores() and "passed" not in roles)
        may_be_blank = expects_score or "passed" in self._roles.mapped
        verdict_column = self._roles.column("passed")
        verdict_key = verdict_column.source if verdict_column else None
        reasons = self._columns.texts("reason")
        for index, known in enumerate(outcomes):
            if known:
                continue
            is_null = bool(chunk.objects) and verdict_key in chunk.objects[index]
            is_remark = "id" in roles and _is_remark(chunk, index)
            if is_remark or not (may_be_blank or is_null):
                raise self._no_verdict(index)
            outcome: Outcome = ERROR if _MISHAP.search(reasons[index]) else SKIP
            outcomes[index] = outcome
            self.missing[outcome] += 1
        return outcomes

    def _no_verdict(self, index: int) -> Exception:
        cause = "no verdict, score or error"
        name = fields.key_of("status", self._columns.names.values())
        cells = self._columns.at(name) if name else None
        status = values.text(cells[index]) if cells else ""
        if status:
            cause += f" ({status[:60]!r} under {name!r} is not taken for one)"
        remedy = "Fill in `passed`, `score`, `error` or `skipped`, or remove the row if it is not a case."
        if "passed" in self._columns.roles:
            remedy += " Under a verdict that the map names, a blank counts as skipped."
        return self._columns.problem(index, cause, remedy, {"passed": ""})


def _is_remark(chunk: Chunk, index: int) -> bool:
    """Whether a spreadsheet's row has nothing but a sentence, such as a note under the table."""
    if chunk.objects or len(chunk.columns) <= 2:
        return False
    first, *others = [column[index] for column in chunk.columns]
    return " " in first and not any(others)


def _status(cell: object) -> Outcome | None:
    """A status such as "ok" may only say that the call worked, so it never makes a pass."""
    return None if values.word(cell) in values.SUCCESS_WORDS else values.or_none(values.verdict, cell)
