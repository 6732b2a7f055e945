"""A trial's turns, checks and contexts, in the one shape that the page lines up and draws."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from evalstore.model.transcript import (
    RANKING,
    Call,
    Context,
    Message,
    calls_in,
    calls_of,
    checks_of,
    contexts_of,
    messages_of,
)
from evalstore.model.trial import Trial

_CHECK_STATES = {True: "passed", False: "failed", None: ""}


class TrialEntry(NamedTuple):
    kind: str
    """A message's role, or "call", "check" or "context"."""
    name: str = ""
    text: str = ""
    """What a message or a context says, a call's arguments, or a check's reason."""
    result: str = ""
    state: str = ""
    aside: str = ""
    """What never makes two entries differ: a model's reasoning, or a score."""


def _as_text(value: Any) -> str:
    """The order of an object's keys means nothing, so they are sorted."""
    return value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()


def _call(call: Call) -> TrialEntry:
    return TrialEntry("call", call.name, _as_text(call.arguments), call.result, "failed" if call.error else "")


def _turns_in(messages: list[Message]) -> Iterator[TrialEntry]:
    """Each call is a turn, and has its result with it. Reasoning goes with what the model said or did next."""
    calls = iter(calls_in(messages))
    unanswered, reasoning = 0, ""
    for message in messages:
        if message.role == "tool" and unanswered:
            unanswered -= 1
            continue
        unanswered = len(message.tool_calls) or unanswered
        turns = [_call(next(calls)) for _ in message.tool_calls]
        if message.content or not (turns or message.reasoning):
            turns.insert(
                0, TrialEntry(message.role, message.name, message.content, state="failed" if message.error else "")
            )
        reasoning = f"{reasoning}\n{message.reasoning}".strip()
        for turn in turns:
            yield turn._replace(aside=reasoning)
            reasoning = ""
    if reasoning:
        yield TrialEntry("assistant", aside=reasoning)


def turns(trial: Trial) -> list[TrialEntry]:
    """Calls that are listed apart from the messages go before the last reply."""
    found = list(_turns_in(messages_of(trial)))
    if trial.tool_calls and not any(turn.kind == "call" for turn in found):
        place = len(found) - 1 if found and found[-1].kind == "assistant" else len(found)
        found[place:place] = map(_call, calls_of(trial) or ())
    return found


def checks(trial: Trial) -> list[TrialEntry]:
    """Failed ones come first."""
    found = []
    for check in sorted(checks_of(trial), key=lambda check: check.passed is not False):
        score = "" if check.score is None else f"{check.score:g}"
        found.append(TrialEntry("check", check.name, check.reason, state=_CHECK_STATES[check.passed], aside=score))
    return found


def _context(context: Context) -> TrialEntry:
    if isinstance(context, str):
        return TrialEntry("context", text=context)
    ranking = ", ".join(f"{key} {_as_text(context[key])}" for key in RANKING if key in context)
    rest = {key: value for key, value in context.items() if key not in RANKING}
    return TrialEntry("context", text=_as_text(rest), aside=ranking)


def contexts(trial: Trial) -> list[TrialEntry]:
    return [_context(context) for context in contexts_of(trial)]
