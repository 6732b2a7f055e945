"""Trials as rows of the plain format, and the ids under which they are stored."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError
from evalstore.masking import Masker
from evalstore.model.trial import COST_FIELDS, ERROR, FAIL, PASS, PROSE_FIELDS, SCORED, SKIP, Trial
from evalstore.readers import ReadOptions, read_rows
from evalstore.readers.reading import UnclearError

_VERDICTS: dict[str, dict[str, bool]] = {
    PASS: {"passed": True},
    FAIL: {"passed": False},
    ERROR: {"error": True},
    SKIP: {"skipped": True},
    SCORED: {},
}


def trial_of(fields: Mapping[str, object], name: str, options: ReadOptions | None = None) -> Trial:
    """Read Python values as a result file's would be."""
    row = {field: value for field, value in fields.items() if value is not None}
    reading = read_rows([row], name, options or ReadOptions())
    try:
        [trial] = reading.trials
    except UnclearError as error:
        raise EvalstoreError(error.cause, f"Correct the call. To grade by score, set pass_at in {CONFIG}.") from None
    return trial


def details(trial: Trial) -> dict[str, Any]:
    """Return the text and the numbers that a trial has."""
    found = {}
    for field in (*PROSE_FIELDS, "score", "scores", *COST_FIELDS):
        value = getattr(trial, field)
        if value not in (None, ""):
            found[field] = value
    return found


def masked_row(trial: Trial, masker: Masker, *, by_score: bool) -> dict[str, Any]:
    """Return a trial as a row of the plain format, without its secrets."""
    case, kind, variant, *tags = masker.names([trial.id, trial.type, trial.variant, *map("=".join, trial.tags)])
    labels = {"id": case, "type": kind, "variant": variant, "tags": tags, "rerun": trial.rerun}
    row: dict[str, Any] = {field: value for field, value in labels.items() if value}
    # A verdict from a score is left to the reader, which sees every score and remembers the threshold.
    if not by_score:
        row |= _VERDICTS[trial.outcome]
    row |= details(trial)
    texts = masker.secrets([getattr(trial, field) for field in PROSE_FIELDS])
    for field, text in zip(PROSE_FIELDS, texts, strict=True):
        if text:
            row[field] = text
    return row


def case_list() -> Counter[str] | None:
    """Return how often EVALSTORE_CASES asks for each id, or None if it is not set."""
    path = os.environ.get("EVALSTORE_CASES")
    if not path:
        return None
    remedy = 'It must name a file that holds a JSON list of ids, such as ["refund-1", "refund-2"].'
    try:
        ids = msgspec.convert(json.loads(Path(path).read_bytes()), list[str | int])
    except msgspec.ValidationError:
        raise EvalstoreError(f"EVALSTORE_CASES names {path}, which is not a list of ids.", remedy) from None
    except (OSError, ValueError) as error:
        raise EvalstoreError(f"EVALSTORE_CASES names {path}, which could not be read: {error}.", remedy) from None
    return Counter(map(str, ids))
