"""What a grader had before it, by which a changed verdict can be laid at its door."""

import re

from evalstore.model.trial import Trial
lazy from evalstore.model.transcript import calls_text, own_messages, without_ids

GRADED_FIELDS = ("output", "messages", "tool_calls", "contexts", "model")
ANSWER_FIELDS = ("input", "output", "messages", "tool_calls")
"""What `answer_of` reads."""
_MASKED = re.compile(r"\[(masked|(email|phone|ssn|iban)-\d+)\]")


def is_masked(text: str) -> bool:
    return bool(_MASKED.search(text))


def _has_answer(trial: Trial) -> bool:
    return bool(trial.output or trial.messages or trial.tool_calls not in ("", "[]"))


def can_be_regraded(trial: Trial) -> bool:
    """Whether a grader that is given the stored text sees what it saw when the trial was made."""
    texts = (getattr(trial, field) for field in ("input", "expected", *GRADED_FIELDS))
    return _has_answer(trial) and not any(map(is_masked, texts))


def answer_of(trial: Trial) -> str:
    """Return what the model said and did, without the prompt that made it and what its tools returned.

    It is empty if that is not stored, or if a mask may hide a difference.
    """
    parts = [trial.output]
    if trial.messages or trial.tool_calls:
        said = [each.content for each in own_messages(trial) if each.role == "assistant" and each.content]
        parts += said[:-1] if said[-1:] == [trial.output] else said
        parts.append(calls_text(trial))
    answer = "\0".join(parts).rstrip("\0")
    return "" if is_masked(answer) else answer


def what_was_graded(trial: Trial) -> tuple[str, ...] | None:
    """Return what is equal for two trials that a grader could not tell apart, but by the ids of their calls.

    The model counts too, since another one may have differed in what is not stored.

    None if that cannot be known: nothing is stored, or a mask may hide a difference.
    """
    texts = tuple(getattr(trial, field) for field in GRADED_FIELDS)
    if not _has_answer(trial) or any(map(is_masked, texts)):
        return None
    if not (trial.messages or trial.tool_calls):
        return texts
    return trial.output, *without_ids(trial), trial.contexts, trial.model
