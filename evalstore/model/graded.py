"""What a grader had before it, by which a changed verdict can be laid at its door."""

import re

from evalstore.model.trial import Trial

GRADED_FIELDS = ("output", "messages", "tool_calls", "contexts", "model")
_MASKED = re.compile(r"\[(masked|(email|phone|ssn|iban)-\d+)\]")


def is_masked(text: str) -> bool:
    return bool(_MASKED.search(text))


def what_was_graded(trial: Trial) -> tuple[str, ...] | None:
    """Return what is equal for two trials that a grader could not tell apart, but by the ids of their calls.

    The model counts too, since another one may have differed in what is not stored.

    None if that cannot be known: nothing is stored, or a mask may hide a difference.
    """
    texts = tuple(getattr(trial, field) for field in GRADED_FIELDS)
    has_answer = trial.output or trial.messages or trial.tool_calls not in ("", "[]")
    if not has_answer or any(map(is_masked, texts)):
        return None
    if not (trial.messages or trial.tool_calls):
        return texts
    from evalstore.model.transcript import without_ids

    return trial.output, *without_ids(trial), trial.contexts, trial.model
