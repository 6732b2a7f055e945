"""Outcomes for results that have only a score."""

from collections.abc import Iterable

from evalstore.model.trial import FAIL, PASS, Outcome
from evalstore.readers.reading import FileReading


def all_binary(scores: Iterable[float | None]) -> bool:
    """Scores that are all 0 or 1 are verdicts as they stand. For any others, no threshold is invented."""
    return set(scores) <= {None, 0, 1}


def by_score(reading: FileReading, score: float, pass_at: float | None, *, lower_is_better: bool = False) -> Outcome:
    """Compare a score with `pass_at`, or without one, take a 0 or a 1 for a verdict."""
    reading.pass_at, reading.by_score = pass_at, True
    if lower_is_better:
        return PASS if score <= (pass_at or 0) else FAIL
    return PASS if score >= (1 if pass_at is None else pass_at) else FAIL
