"""What an agent did in a trial. A trial holds each of these lists as JSON text, which is what the store keeps."""

from itertools import islice
from typing import Any

import msgspec

from evalstore.model.trial import Trial


class Call(msgspec.Struct, omit_defaults=True):
    name: str
    arguments: Any = {}
    """An object, or the model's own text where that is not JSON."""
    id: str = ""
    result: str = ""
    error: bool = False
    """Whether the tool failed."""


class Message(msgspec.Struct, omit_defaults=True):
    """One turn. A tool's result is a turn of its own, with the role "tool"."""

    role: str
    content: str = ""
    tool_calls: list[Call] = []
    tool_call_id: str = ""
    name: str = ""
    reasoning: str = ""
    citations: list[Any] = []
    error: bool = False


class CheckResult(msgspec.Struct, omit_defaults=True):
    name: str
    passed: bool | None = None
    reason: str = ""
    score: float | None = None


Context = str | dict[str, Any]
"""A retrieved text or id, or an object that has them."""
RANKING = ("score", "rank", "distance", "similarity", "relevance_score")
"""The keys of a context that say how well it matched, and not which it is."""


def as_text(entries: list[Call] | list[Message] | list[CheckResult] | list[Context]) -> str:
    return msgspec.json.encode(entries).decode()


def _entries[T](text: str, shape: type[list[T]]) -> list[T]:
    """A fetched store is untrusted, so text of another shape counts as none."""
    if not text:
        return []
    try:
        return msgspec.json.decode(text, type=shape)
    except ValueError, RecursionError:
        return []


def messages_of(trial: Trial) -> list[Message]:
    return _entries(trial.messages, list[Message])


def checks_in(text: str) -> list[CheckResult]:
    return _entries(text, list[CheckResult])


def checks_of(trial: Trial) -> list[CheckResult]:
    return checks_in(trial.checks)


def contexts_of(trial: Trial) -> list[Context]:
    return _entries(trial.contexts, list[Context])


def calls_in(messages: list[Message]) -> list[Call]:
    """Return a conversation's calls with their results. A result with no known id answers the oldest open call."""
    calls: list[Call] = []
    unanswered: list[Call] = []
    for message in messages:
        if message.role == "tool" and unanswered:
            ids = [call.id for call in unanswered]
            call = unanswered.pop(ids.index(message.tool_call_id) if message.tool_call_id in ids else 0)
            call.result, call.error = message.content, message.error
        if message.tool_calls:
            unanswered = [msgspec.structs.replace(call) for call in message.tool_calls]
            calls += unanswered
    return calls


def tool_results(field: str, text: str) -> list[tuple[str, str]]:
    """Return what tools returned in a trial's "messages" or "tool_calls", each after its tool's name if it is known."""
    if field == "tool_calls":
        return [(call.name, call.result) for call in _entries(text, list[Call])]
    messages = _entries(text, list[Message])
    tools = {call.result: call.name for call in calls_in(messages)}
    return [(tools.get(each.content, each.name), each.content) for each in messages if each.role == "tool"]


def own_messages(trial: Trial) -> list[Message]:
    """Return the conversation from the case's input on. What comes before it, such as examples, is the prompt."""
    messages, asked = messages_of(trial), trial.input.strip()
    holding = [at for at, message in enumerate(messages) if message.role == "user" and asked in message.content]
    if not asked or not holding:
        return messages
    # An example may contain the input, as "Cancel order 12" does "Cancel order 1".
    start = min(holding, key=lambda at: len(messages[at].content))
    return messages[start:]


def calls_of(trial: Trial) -> list[Call] | None:
    """Return the trial's tool calls. None if it does not tell, which is not the same as making none."""
    if trial.tool_calls:
        return _entries(trial.tool_calls, list[Call])
    messages = own_messages(trial)
    if not any(message.role == "assistant" for message in messages):
        return None
    remaining = iter(calls_in(messages))
    calls: list[Call] = []
    for message in messages:
        # The calls of one turn are made at once, so their order means nothing.
        calls += sorted(islice(remaining, len(message.tool_calls)), key=lambda call: (call.name, str(call.arguments)))
    return calls


def calls_text(trial: Trial) -> str:
    """Return the names and arguments of a trial's calls, as text that is equal for equal calls. Empty for none."""
    calls = [(call.name, call.arguments) for call in calls_of(trial) or ()]
    return msgspec.json.encode(calls, order="sorted").decode() if calls else ""


def without_ids(trial: Trial) -> tuple[str, str]:
    """Return its messages and its tool calls without the ids of the calls, which are new in every run."""
    messages, calls = messages_of(trial), _entries(trial.tool_calls, list[Call])
    for message in messages:
        message.tool_call_id = ""
    for call in (*calls, *(call for message in messages for call in message.tool_calls)):
        call.id = ""
    return trial.messages and as_text(messages), trial.tool_calls and as_text(calls)


def counts_of(trial: Trial) -> dict[str, float]:
    """Return how many tool calls and turns of the model the trial took, as far as it tells."""
    counts: dict[str, float] = {}
    answers = [message for message in own_messages(trial) if message.role == "assistant"]
    if answers:
        counts["turns"] = len(answers)
        counts["tool_calls"] = sum(len(message.tool_calls) for message in answers)
    if trial.tool_calls:
        counts["tool_calls"] = len(_entries(trial.tool_calls, list[Call]))
    return counts


def _chat_call(call: Call) -> dict[str, Any]:
    arguments = call.arguments
    if not isinstance(arguments, str):
        arguments = msgspec.json.format(msgspec.json.encode(arguments).decode(), indent=0)
    chat = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
    outcome = {"result": call.result, "error": call.error}
    return chat | {key: value for key, value in outcome.items() if value}


def _chat_message(message: Message) -> dict[str, Any]:
    chat: dict[str, Any] = {"role": message.role, "content": message.content} | msgspec.to_builtins(message)
    if message.tool_calls:
        chat["content"] = message.content or None
        chat["tool_calls"] = [_chat_call(call) for call in message.tool_calls]
    return chat


def as_given(field: str, text: str) -> list[Any] | None:
    """Return a field as the plain format has it: messages in OpenAI's chat shape, and the others as they are kept."""
    if not text:
        return None
    if field == "messages":
        return [_chat_message(message) for message in _entries(text, list[Message])]
    if field == "tool_calls":
        calls = _entries(text, list[Call])
        return [{"name": call.name, "arguments": call.arguments} | msgspec.to_builtins(call) for call in calls]
    return _entries(text, list[Any])
