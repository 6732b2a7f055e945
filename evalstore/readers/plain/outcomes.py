"""The outcome of each row of a home-made table.

An outage is an error, and its scores do not count. These trials are errors:

- one whose `error` is set, or a field such as `judge_error`. A failure whose `error` is a failed assertion or bad SQL
  stays a failure;
- one whose reason starts with a sign of an outage, such as `provider_error`, `judge_error: 429` or `Error code: 529`;
- one that does not pass, and has such a sign as its status, failure type or output;
- one with no verdict and no score at all;
- one that lacks its verdict or deciding score, if the reason reports a mishap such as a timeout.
"""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from math import inf
from typing import NamedTuple

from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, SKIP, Outcome
from evalstore.readers import fields, values
from evalstore.readers.columns import verdict_of, verdict_of_checks
from evalstore.readers.outages import MISHAP, OWN_FAULT
from evalstore.readers.plain.grading import Grading
from evalstore.readers.plain.measures import Measures
from evalstore.readers.plain.outage_columns import OutageColumns
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn
from evalstore.readers.plain.verdict_columns import checks_among, holds_checks
from evalstore.readers.reading import FileReading, UnclearError
from evalstore.readers.tables import RECORDER_MARKER, Chunk

Scores = Sequence[float | None]


class ChunkOutcomes(NamedTuple):
    outcomes: list[Outcome | None]
    outages: dict[int, str]
    """What tells of each outage, by row."""
    bare: Sequence[int] = ()
    """The rows that pass or fail only because every score so far is 0 or 1."""


class Outcomes:
    """Decides a chunk at a time. A row's outcome is "stated" if it comes from a verdict, status, error or skip."""

    def __init__(
        self, roles: Roles, measures: Measures, grading: Grading, reading: FileReading, *, looks_for_outages: bool
    ) -> None:
        self._roles = roles
        self._columns = roles.columns
        self._measures = measures
        self._grading = grading
        self._reading = reading
        self._looks_for_outages = looks_for_outages
        self.outages = OutageColumns(roles)
        self._has_fraction = False
        self._has_failed = False
        self.states_only_errors = True
        self.outage_count = 0
        self.ungraded = 0
        """How many rows have no verdict or score, and no reason for that."""
        self.undecided = 0
        """How many rows have scores, but not the one that the threshold is for."""

    @property
    def scores_are_graded(self) -> bool:
        """Whether the deciding score has values besides 0 and 1, in this file so far or in the suite."""
        return self._has_fraction or self._grading.scores_stay_scores

    def decide(self, chunk: Chunk, scores: Scores, named: Sequence[dict[str, float] | None]) -> ChunkOutcomes:
        """`scores` has each row's deciding score, and `named` its named scores."""
        outcomes = self._stated(scores)
        outages = self._mark_outages(outcomes)
        self.states_only_errors = self.states_only_errors and outcomes.count(ERROR) == len(outcomes)
        answered = scores
        if ERROR in outcomes:  # The score beside an error is often a stand-in, such as -1.
            answered = [score for score, outcome in zip(scores, outcomes, strict=True) if outcome != ERROR]
        self._has_fraction = self._has_fraction or not values.all_binary(answered)
        if all(outcomes):
            return ChunkOutcomes(outcomes, outages)
        self._refuse_lost_verdict()
        self._refuse_odd_status(outcomes)
        by_score = self._fill_from_scores(outcomes, scores)
        if not all(outcomes):
            self._fill_the_rest(chunk, outcomes, named)
        is_bare = self._grading.pass_at is None and not self.scores_are_graded
        return ChunkOutcomes(outcomes, outages, bare=by_score if is_bare else ())

    def _mark_outages(self, outcomes: list[Outcome | None]) -> dict[int, str]:
        outages = self.outages.among(outcomes) if self._looks_for_outages and not self._roles.exported else {}
        for index in outages:
            self.outage_count += outcomes[index] != ERROR
            outcomes[index] = ERROR
        return outages

    def _fill_from_scores(self, outcomes: list[Outcome | None], scores: Scores) -> list[int]:
        """Give an outcome to the rows that have none and have the deciding score. Return which they are."""
        rows = [index for index, score in enumerate(scores) if score is not None and outcomes[index] is None]
        pass_at = self._grading.pass_at
        by_score: dict[float | None, Outcome] = {}
        if pass_at is not None or not self.scores_are_graded:
            for score in set(map(scores.__getitem__, rows)):
                assert score is not None
                by_score[score] = self._reading.verdict_by_score(score, pass_at)
        for index in rows:
            outcomes[index] = by_score.get(scores[index], SCORED)
        return rows

    def _fill_the_rest(
        self, chunk: Chunk, outcomes: list[Outcome | None], named: Sequence[dict[str, float] | None]
    ) -> None:
        """A row that lacks what decides is an error, unless it has other scores and its judge did not fail."""
        grading = self._grading
        lacks_decision = grading.has_deciding_score or grading.has_verdict()
        reasons = self._columns.texts("reason")
        statuses = self._columns.texts("status")
        for index, known in enumerate(outcomes):
            if known:
                continue
            has_scores = self._measures.show_grading(named[index])
            if not has_scores and (not grading.has_grades() or self._is_remark(chunk, index)):
                raise self._no_verdict(index)
            # Another score's reason may speak of an error in the answer.
            reason = reasons[index] if lacks_decision or not has_scores else ""
            if MISHAP.search(statuses[index]) or MISHAP.search(reason):
                outcomes[index] = ERROR
                self.outage_count += 1
            elif not has_scores:
                outcomes[index] = ERROR
                self.ungraded += 1
            elif grading.pass_at is not None and grading.has_deciding_score:
                outcomes[index] = SKIP
                self.undecided += 1
            else:
                outcomes[index] = SCORED

    def _stated(self, scores: Scores) -> list[Outcome | None]:
        """Return the outcomes that the rows state themselves."""
        outcomes = self._verdicts()
        if self._grading.is_weak and not self._grading.score_wins:
            self._refuse_hollow_success(outcomes, scores)
        if "status" in self._columns.roles:
            outcomes = self._with_status(outcomes)
        if self._grading.score_wins:
            self._leave_to_score(outcomes, scores)
        for index in self._flagged("skipped"):
            outcomes[index] = SKIP
        for index in self._flagged("error"):
            if outcomes[index] != FAIL or not self._is_own_fault(index):
                outcomes[index] = ERROR
        return outcomes

    def _verdicts(self) -> list[Outcome | None]:
        """A row's own `passed` comes before its `checks`.

        Where other rows have `passed`, one without it may have lost its judge. Only `Recorder` is known to mean more.
        """
        columns = self._columns
        deciding = "" if "passed" in self._roles.mapped else columns.roles.get("passed")
        is_by_row = deciding == "checks" or (deciding == "passed" and columns.has(RECORDER_MARKER))
        if not (is_by_row and columns.has("passed") and columns.has("checks")):
            return columns.verdicts()
        own = columns.check("passed", "")
        if all(own):
            return own
        by_checks = columns.each("passed", partial(values.or_none, verdict_of_checks), "checks")
        return [verdict or other for verdict, other in zip(own, by_checks, strict=True)]

    def _is_own_fault(self, index: int) -> bool:
        """Whether a failed row's `error` only says why it failed."""
        cells = self._columns.get("error")
        if not cells or self._roles.exported or "error" in self._roles.mapped:
            return False
        return bool(OWN_FAULT.search(values.message(cells[index])))

    def _leave_to_score(self, outcomes: list[Outcome | None], scores: Scores) -> None:
        """Clear the passes, and the failures too if they have a score that the user named."""
        is_named = "score" in self._roles.mapped
        for index, outcome in enumerate(outcomes):
            has_named_score = is_named and scores[index] is not None
            if outcome == PASS or (outcome == FAIL and has_named_score):
                outcomes[index] = None

    def _flagged(self, field: str) -> list[int]:
        """Return the rows in which a field is set."""
        if field not in self._columns.roles:
            return []
        return list(compress(range(len(self._columns.rows)), self._columns.flags(field)))

    def _refuse_hollow_success(self, verdicts: list[Outcome | None], scores: Scores) -> None:
        """`success` or `ok` may only say that the call worked.

        It does if it stands beside a score of 0, or if it fails nothing, not even a low score or a failed check.
        """
        errors = self._columns.flags("error")
        self._has_failed = self._has_failed or (FAIL, False) in zip(verdicts, errors, strict=True)
        top = max([1.0, *filter(None, scores)])
        # Only on a scale of 0 to 1 is it known what is low.
        lowest_believable = 0.5 if top == 1 and not self._has_failed else -inf
        for index, (verdict, score) in enumerate(zip(verdicts, scores, strict=True)):
            if verdict == PASS and score is not None and (score == 0 or score < lowest_believable):
                raise self._hollow(index, f"{self._columns.roles[self._grading.deciding]!r} is {score:g}")
        if self._has_failed:
            return
        for rival in self._rivals():
            checks = self._columns.each("passed", _verdict_if_any, rival.path)
            pairs = list(zip(verdicts, checks, strict=True))
            if (PASS, FAIL) in pairs:
                raise self._hollow(pairs.index((PASS, FAIL)), f"{rival.path!r} fails")

    def _rivals(self) -> list[TableColumn]:
        """Return the columns that say more plainly than `success` whether a case passed."""
        results = self._roles.results(with_measures=True)
        plain = [check for check in checks_among(results) if "correct" in check.name or "solved" in check.name]
        return plain + list(filter(holds_checks, results))

    def _hollow(self, index: int, doubt: str) -> UnclearError:
        name = self._columns.roles["passed"]
        remedy = f"{name!r} may only mean that the call worked. Say what decides."
        return self._columns.problem(index, f"{name!r} is true although {doubt}", remedy, "passed")

    def _with_status(self, verdicts: list[Outcome | None]) -> list[Outcome | None]:
        """A status of error or skip overrides the verdict. Any other must agree with one that the map did not name."""
        merged = []
        is_named = "passed" in self._roles.mapped
        statuses = self._columns.each("status", _status)
        for index, (verdict, status) in enumerate(zip(verdicts, statuses, strict=True)):
            if status in (ERROR, SKIP) or (verdict is None and "passed" not in self._columns.absent):
                merged.append(status)
                continue
            if not is_named and verdict in (PASS, FAIL) and status not in (None, verdict):
                passed, other = self._columns.roles["passed"], self._columns.roles["status"]
                raise self._columns.problem(index, f"{passed!r} and {other!r} disagree", "Name the verdict.", "passed")
            merged.append(verdict)
        return merged

    def _refuse_lost_verdict(self) -> None:
        lost = self._grading.lost
        if lost and not all(map(self._columns.has, self._columns.paths_of("passed"))):
            raise UnclearError(
                f"{self._columns.table.name} has no {lost!r}, which so far was this suite's verdict.",
                "Write that column again, or say what decides from now on.",
                field="passed",
            )

    def _refuse_odd_status(self, outcomes: Sequence[Outcome | None]) -> None:
        """Among statuses that pass and fail, one that does neither must not turn into a mere score."""
        status = self._roles.column("status")
        if status is None or (PASS not in outcomes and FAIL not in outcomes):
            return
        has_threshold = self._grading.pass_at is not None and "score" in self._columns.roles
        if "passed" in self._columns.roles or self._grading.score_wins or has_threshold:
            return
        has_scores = self._grading.has_deciding_score or self._measures.exist
        if has_scores and PASS not in outcomes:
            return  # "failed" beside "done" tells of the call.
        for index, (outcome, cell) in enumerate(zip(outcomes, self._columns.texts("status"), strict=True)):
            if outcome is None and values.word(cell):
                cause = f"{cell[:60]!r} under {status.path!r} is not a verdict"
                raise self._columns.problem(index, cause, "Correct it, or name the words that pass.", "passed")

    def _is_remark(self, chunk: Chunk, index: int) -> bool:
        """Whether a spreadsheet's row has nothing but a sentence, such as a note under the table."""
        if chunk.objects or len(chunk.columns) <= 2 or "id" not in self._columns.roles:
            return False
        first, *others = [column[index] for column in chunk.columns]
        return " " in first and not any(others)

    def _no_verdict(self, index: int) -> UnclearError:
        cause = "no verdict, score or error"
        name = fields.key_of("status", self._columns.names.values())
        cells = self._columns.at(name) if name else None
        status = values.text(cells[index]) if cells else ""
        if status:
            cause += f" ({status[:60]!r} under {name!r} is not taken for one)"
        if self._grading.has_grades():
            return self._columns.problem(index, cause, "Fill in its result, or remove the row if it is not a case.")
        return self._columns.problem(index, cause, "Say what decides, or add `passed` or `score`.", "passed")


def _verdict_if_any(cell: object) -> Outcome | None:
    return values.or_none(verdict_of, cell)


def _status(cell: object) -> Outcome | None:
    """A status such as "ok" may only say that the call worked, so it never makes a pass."""
    return None if values.word(cell) in values.SUCCESS_WORDS else values.or_none(values.verdict, cell)
