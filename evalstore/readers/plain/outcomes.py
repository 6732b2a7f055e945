"""The outcome of each row of a home-made table."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from operator import not_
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
        return self._grading.pass_at is None and (self.graded or self._grading.deciding not in self._columns.roles)

    def decide(self, chunk: Chunk, scores: Sequence[float | None], named: Sequence[object]) -> ChunkOutcomes:
        stated = self._stated(scores)
        if self._grading.deciding in self._columns.roles and not self.graded:
            self.graded = not values.all_binary(scores)
        if all(stated):
            return ChunkOutcomes(stated)
        self._refuse_odd_status(stated)
        self._reading.by_score = True
        if self._is_scoring:
            return ChunkOutcomes(
                self._without_verdicts(stated, self._filled(chunk, self._as_scored(stated, scores, named)))
            )
        pass_at, has_stated = self._grading.pass_at, any(stated)
        used = set(compress(scores, map(not_, stated)) if has_stated else scores)
        verdicts = {score: None if score is None else self._reading.verdict_by_score(score, pass_at) for score in used}
        decided = list(map(verdicts.get, scores))
        if has_stated:
            decided = [old or new for old, new in zip(stated, decided, strict=True)]
        if None in used and pass_at is None and self._grading.deciding != "score":
            # The score was only our guess, and a case that has others did run.
            decided = self._as_scored(decided, scores, named)
        decided = self._filled(chunk, decided)
        return ChunkOutcomes(decided, partial(self._without_verdicts, stated, decided) if pass_at is None else None)

    def _without_verdicts(self, stated: list[Outcome | None], decided: list[Outcome | None]) -> list[Outcome | None]:
        """Take back the verdicts, and the skips, that rest on scores alone."""
        kept = (ERROR,) if self.has_only_scores else (ERROR, SKIP)
        return [old or (new if new in kept else SCORED) for old, new in zip(stated, decided, strict=True)]

    def _as_scored(
        self, stated: list[Outcome | None], scores: Sequence[float | None], named: Sequence[object]
    ) -> list[Outcome | None]:
        has_scores = self._grading.has_scores()
        # Other scores do not make up for a deciding one whose judge failed.
        reasons = self._columns.texts("reason") if self._grading.deciding in self._columns.roles else [""] * len(stated)
        return [
            old or (SCORED if score is not None or (has_scores and others and not _MISHAP.search(reason)) else None)
            for old, score, others, reason in zip(stated, scores, named, reasons, strict=True)
        ]

    def _stated(self, scores: Sequence[float | None]) -> list[Outcome | None]:
        """Return the outcomes that the rows state themselves."""
        outcomes = self._columns.verdicts()
        if self._grading.is_weak and not self._grading.score_wins and self._grading.deciding in self._columns.roles:
            self._refuse_hollow_success(outcomes, scores)
        if "status" in self._columns.roles:
            outcomes = self._with_status(outcomes)
        if self._grading.score_wins:
            is_named = "score" in self._roles.mapped
            outcomes = [
                None if old == PASS or (old == FAIL and is_named and score is not None) else old
                for old, score in zip(outcomes, scores, strict=True)
            ]
        overrides: dict[str, Outcome] = {"skipped": SKIP, "error": ERROR}
        for field, outcome in overrides.items():
            if field in self._columns.roles and any(flags := self._columns.converted(field)):
                outcomes = [outcome if flag else old for flag, old in zip(flags, outcomes, strict=True)]
        return outcomes

    def _refuse_hollow_success(self, verdicts: list[Outcome | None], scores: Sequence[float | None]) -> None:
        """`success` or `ok` may only say that the call worked.

        It does if it stands beside a score of 0, or if it fails nothing, not even a low score or a failed check.
        """
        known = [score for score in scores if score is not None]
        half = max([1.0, *known]) / 2
        self._has_failed = self._has_failed or any(
            verdict == FAIL and not error
            for verdict, error in zip(verdicts, self._columns.converted("error"), strict=True)
        )
        checked = () if self._has_failed else self._grading.held_checks()
        for index, (verdict, score) in enumerate(zip(verdicts, scores, strict=True)):
            if verdict != PASS or score is None:
                continue
            if score == 0 or (not self._has_failed and (score < half == 0.5 or checked[index] == FAIL)):
                name, column = self._columns.roles["passed"], self._columns.roles[self._grading.deciding]
                check = " and a check fails" if checked and checked[index] == FAIL else ""
                error = self._columns.problem(
                    index,
                    f"{name!r} is true although {column!r} is {score:g}{check}",
                    f"If {name!r} is the verdict all the same, give --map passed={name}. Otherwise choose a threshold.",
                    {"score": column},
                )
                error.pass_at = half
                raise error

    def _with_status(self, verdicts: list[Outcome | None]) -> list[Outcome | None]:
        merged = []
        statuses = self._columns.each("status", _status)
        for index, (verdict, status) in enumerate(zip(verdicts, statuses, strict=True)):
            if status not in (ERROR, SKIP) and verdict:
                if status not in (None, verdict) and "passed" not in self._roles.mapped and verdict in (PASS, FAIL):
                    passed, other = self._columns.roles["passed"], self._columns.roles["status"]
                    raise self._columns.problem(
                        index, f"{passed!r} and {other!r} disagree", "Name the verdict.", {"passed": other}
                    )
                status = verdict
            merged.append(status)
        return merged

    def _refuse_odd_status(self, outcomes: Sequence[Outcome | None]) -> None:
        """Among statuses that pass and fail, one that does neither must not turn into a mere score."""
        status = self._roles.column("status")
        if status is None or PASS not in outcomes or "passed" in self._columns.roles or self._grading.score_wins:
            return
        if self._grading.pass_at is not None and "score" in self._columns.roles:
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
        expects_score = self._grading.deciding in roles or (self._grading.has_scores() and "passed" not in roles)
        verdict_column = self._roles.column("passed")
        key = verdict_column.source if verdict_column else None
        reasons = self._columns.texts("reason")
        for index in [index for index, outcome in enumerate(outcomes) if outcome is None]:
            is_null = bool(chunk.objects) and key in chunk.objects[index]
            is_remark = "id" in roles and _is_remark(chunk, index)
            if is_remark or not (expects_score or is_null or "passed" in self._roles.mapped):
                raise self._no_verdict(index)
            outcome: Outcome = ERROR if _MISHAP.search(reasons[index]) else SKIP
            outcomes[index] = outcome
            self.missing[outcome] += 1
        return outcomes

    def _no_verdict(self, index: int) -> Exception:
        cause = "no verdict, score or error"
        name = fields.key_of("status", self._columns.names.values())
        if name and (cells := self._columns.at(name)) and (status := values.text(cells[index])[:60]):
            cause += f" ({status!r} under {name!r} is not taken for one)"
        remedy = "Fill in `passed`, `score`, `error` or `skipped`, or remove the row if it is not a case."
        if "passed" in self._columns.roles:
            remedy += " Under a verdict that the map names, a blank counts as skipped."
        return self._columns.problem(index, cause, remedy, {"passed": ""})


def _is_remark(chunk: Chunk, index: int) -> bool:
    """Whether a spreadsheet's row has nothing but a sentence, such as a note under the table."""
    cells = [column[index] for column in chunk.columns]
    return not chunk.objects and len(cells) > 2 and " " in cells[0] and not any(cells[1:])


def _status(cell: object) -> Outcome | None:
    """A status such as "ok" may only say that the call worked, so it never makes a pass."""
    return None if values.word(cell) in values.SUCCESS_WORDS else values.or_none(values.verdict, cell)
