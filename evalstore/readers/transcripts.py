"""Conversations, tool calls, checks and retrieved texts, from the shapes that SDKs and harnesses give them.

Each function returns the text that a trial holds, which is empty if the value says nothing. None of them refuses a
value: what has no known shape is kept as text.

A hash stands for an image or a sound. In a file with a `tool_calls` column, a blank cell means that no tool was called.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Final, Literal

import msgspec

from evalstore.model.transcript import Call, CheckResult, Context, Message, as_text
from evalstore.readers import chat, fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.source import loads

_ROLES: Final = {
    **dict.fromkeys(
        ("ai", "aimessagechunk", "model", "gpt", "bot", "agent", "response", "reasoning", "function_call"), "assistant"
    ),
    **dict.fromkeys(("human", "request"), "user"),
    **dict.fromkeys(("function", "observation", "function_call_output"), "tool"),
}
_CALL_ENDINGS: Final = ("tool_use", "_call")
_RESULT_ENDINGS: Final = ("tool_result", "tool_return", "_call_output")
_THOUGHT_KINDS: Final = frozenset(["thinking", "reasoning", "redacted_thinking"])
_PROMPT_ROLES: Final = {
    "system_prompt": "system",
    **dict.fromkeys(("user_prompt", "retry_prompt", "retry_feedback"), "user"),
}
_CALL_WRAPPERS: Final = ("function", "function_call", "functionCall", "toolUse", "custom")
_RESULT_WRAPPERS: Final = ("function_response", "functionResponse", "toolResult")
_NAME_KEYS: Final = ("name", "tool_name", "toolName", "function_name", "tool", "function")
_ARGUMENT_KEYS: Final = (
    *("arguments", "args", "input", "parameters", "params"),
    *("input_parameters", "inputParameters", "tool_input", "tool_args"),
)
_ID_KEYS: Final = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_RESULT_KEYS: Final = ("result", "output", "response", "observation", "tool_result", "content")
_ERROR_KEYS: Final = ("error", "is_error", "isError", "tool_error")
_FAILURE_KEYS: Final = frozenset(["status", "outcome", "part_kind", *_ERROR_KEYS])
_NOT_ARGUMENTS: Final = frozenset(["type", "status", "error", *_NAME_KEYS, *_ID_KEYS, *_RESULT_KEYS, *_CALL_WRAPPERS])
_CITATION_KEYS: Final = ("citations", "annotations")
_CHECK_NAME_KEYS: Final = ("name", "check", "criterion", "key", "metric", "type", "text", "description")
_CHECK_REASON_KEYS: Final = ("reason", "explanation", "message", "detail", "details", "comment", "evidence", "error")


def _first(record: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in record and record[key] is not None:
            return record[key]
    return None


def _listed(value: object) -> list[Any] | None:
    """Return a cell's entries. An object or a text is a single entry, and a blank or a number has no list at all."""
    value = values.structure(value)
    if isinstance(value, list):
        return value
    is_entry = isinstance(value, dict) or (isinstance(value, str) and values.word(value))
    return [value] if is_entry else None


def _arguments(value: object) -> object:
    """OpenAI sends them as JSON text, which a model may have got wrong."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return loads(value)
    return {} if value is None or value == "" else value


def _has_failed(record: Mapping[str, Any]) -> bool:
    if _FAILURE_KEYS.isdisjoint(record):
        return False
    ending = _first(record, ("status", "outcome"))
    if ending in ("error", "failed", "retried", "denied") or record.get("part_kind") == "retry-prompt":
        return True
    return values.flag(_first(record, _ERROR_KEYS))


def _result_text(record: Mapping[str, Any]) -> str:
    result = _first(record, _RESULT_KEYS)
    if result is None and "error" not in record:
        return ""
    is_parts = isinstance(result, list) and all(chat.is_part(part) for part in result)
    return (chat.without_media(result) if is_parts else values.text(result)) or values.message(record.get("error"))


def call(entry: object) -> Call:
    """Read one tool call. A bare name is a call with no known arguments."""
    if not isinstance(entry, dict):
        return Call(name=values.text(entry))
    record = entry | values.obj(_first(entry, _CALL_WRAPPERS))
    name = _first(record, _NAME_KEYS)
    arguments = _first(record, _ARGUMENT_KEYS)
    if record.keys().isdisjoint(_ARGUMENT_KEYS):
        # Such as {"tool": "search", "query": "refunds"}.
        arguments = {key: value for key, value in record.items() if key not in _NOT_ARGUMENTS}
    if not isinstance(name, str):
        # A provider's own tool has only a type, such as "web_search_call".
        name = values.text(record.get("type")).removesuffix("_call")
    if not name:
        return Call(name="unnamed", arguments=entry)
    return Call(
        name=name,
        arguments=_arguments(arguments),
        id=values.text(_first(record, _ID_KEYS)),
        result=_result_text(record),
        error=_has_failed(record),
    )


def _tool_result(record: dict[str, Any]) -> Message:
    record = record | values.obj(_first(record, _RESULT_WRAPPERS))
    return Message(
        role="tool",
        content=_result_text(record),
        tool_call_id=values.text(_first(record, _ID_KEYS)),
        name=values.text(_first(record, _NAME_KEYS)),
        error=_has_failed(record),
    )


def _kind_of(part: dict[str, Any]) -> str:
    """Return "call", "result", "thought", a role, or nothing for text and the like."""
    kind = values.text(part.get("type") or part.get("part_kind")).replace("-", "_")
    if kind.endswith(_CALL_ENDINGS) or "name" in values.obj(_first(part, _CALL_WRAPPERS)):
        return "call"
    is_retried_call = kind == "retry_prompt" and part.get("tool_name")
    if kind.endswith(_RESULT_ENDINGS) or is_retried_call or _first(part, _RESULT_WRAPPERS):
        return "result"
    if kind in _THOUGHT_KINDS or part.get("thought") is True:
        return "thought"
    return _PROMPT_ROLES.get(kind, "")


def _joined(first: str, second: str) -> str:
    return f"{first}\n{second}" if first and second else first or second


def _add_parts(message: Message, parts: list[Any]) -> Iterator[Message]:
    """Fill a message with its parts, and yield those that are turns of their own."""
    has_own_calls = bool(message.tool_calls)  # LangChain gives them twice.
    for part in parts:
        kind = _kind_of(part) if isinstance(part, dict) else ""
        if kind == "call":
            if not has_own_calls:
                message.tool_calls.append(call(part))
        elif kind == "result":
            yield _tool_result(part)
        elif kind == "thought":
            keys = ("summary",) if part.get("redacted") else ("thinking", "reasoning", "text", "content", "summary")
            thought = next(filter(None, map(part.get, keys)), "")
            message.reasoning = _joined(message.reasoning, chat.content(thought))
        elif kind:
            yield Message(role=kind, content=chat.without_media(part.get("content")))
        else:
            text = part.get("content") if values.obj(part).get("part_kind") == "text" else [part]
            message.content = _joined(message.content, chat.without_media(text))
            message.citations += values.objects(_first(values.obj(part), _CITATION_KEYS))


def _unwrapped(entry: dict[str, Any]) -> dict[str, Any]:
    """Take a message out of a whole completion, or out of LangChain's envelopes."""
    if "role" in entry:
        return entry
    choices = values.objects(_first(entry, ("choices", "candidates")))
    if choices:
        return values.obj(_first(choices[0], ("message", "content")))
    return entry | values.obj(_first(entry, ("data", "kwargs", "message")))


def _turns(entry: object) -> list[Message]:
    """Return the turns of one entry. Anthropic puts the results of several tools in a single one."""
    if isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], str):
        entry = {"role": entry[0], "content": entry[1]}
    if not isinstance(entry, dict):
        return [Message(role="", content=values.text(entry))]
    record = _unwrapped(entry)
    said_by = values.text(_first(record, ("role", "from", "speaker", "type", "kind"))).lower()
    role = _ROLES.get(said_by, said_by)
    content = _first(record, ("content", "parts", "text", "value", "message"))
    if "role" not in record and _kind_of(record):
        # An item of OpenAI's Responses API is what other APIs have as a part of a message.
        role, content = "assistant", [record]
    elif role == "tool" and not any(_kind_of(part) == "result" for part in values.objects(content)):
        return [_tool_result(record | {"content": content})]

    message = Message(role=role, name=values.text(record.get("name")) if "role" in record else "")
    message.tool_calls = [call(each) for each in _listed(_first(record, ("tool_calls", "function_call"))) or ()]
    message.tool_calls += map(call, values.objects(record.get("invalid_tool_calls")))
    message.reasoning = values.text(_first(record, ("reasoning_content", "reasoning")))
    message.citations = values.objects(_first(record, _CITATION_KEYS))
    turns: list[Message] = []
    if isinstance(content, list):
        turns += _add_parts(message, content)
    elif content is None and not role:
        message.content = values.text(entry)
    else:
        message.content = values.text(content) or values.text(record.get("refusal"))
    if not (message.content or message.tool_calls or message.reasoning) and turns:
        return turns
    # A model reads a tool's result after it has called it, and a user speaks after the results.
    return [message, *turns] if role == "assistant" else [*turns, message]


class _ChatFunction(msgspec.Struct, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    arguments: Any


class _ChatCall(msgspec.Struct, forbid_unknown_fields=True):
    function: _ChatFunction
    id: str = ""
    type: str = ""


class _ChatMessage(msgspec.Struct, forbid_unknown_fields=True):
    """OpenAI's chat shape, with nothing else but Inspect's notes of where a message came from."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str | None = None
    tool_calls: list[_ChatCall] | None = None
    tool_call_id: str = ""
    name: str = ""
    id: str = ""
    source: str = ""
    model: str = ""


def _in_chat_shape(entry: object) -> Message | None:
    """Read the usual kind of message as `_turns` would, but several times sooner."""
    try:
        said = msgspec.convert(entry, _ChatMessage)
    except msgspec.ValidationError:
        return None
    if said.role == "tool":
        is_only_a_result = not (said.id or said.tool_calls)
        return Message("tool", said.content or "", [], said.tool_call_id, said.name) if is_only_a_result else None
    message = Message(said.role, said.content or "", name=said.name)
    for each in said.tool_calls or ():
        message.tool_calls.append(Call(each.function.name, _arguments(each.function.arguments), each.id))
    return message


def _is_item(entry: object) -> bool:
    """Whether an entry is a call or a thought of the Responses API, which gives one answer as several items."""
    return isinstance(entry, dict) and "role" not in entry and _kind_of(entry) in ("call", "thought")


def _entries(value: object) -> Iterator[Any]:
    """Yield the entries of a list, with those of any request or response that holds a list of its own."""
    for entry in _listed(value) or ():
        record = values.obj(entry)
        inner = None if "role" in record else _first(record, ("messages", "contents", "output"))
        if not isinstance(inner, list) or _kind_of(record) or record.get("type") == "tool":
            yield entry
            continue
        if record.get("system"):
            yield {"role": "system", "content": record["system"]}
        yield from inner


def conversation(value: object) -> list[Message]:
    """Return the turns of a list of messages, or of a request or a response that holds one."""
    found: list[Message] = []
    follows_item = False
    for entry in _entries(value):
        usual = None if follows_item else _in_chat_shape(entry)
        if usual is not None:
            found.append(usual)
            continue
        for turn in _turns(entry):
            is_same_answer = found and found[-1].role == turn.role == "assistant" and (follows_item or _is_item(entry))
            if is_same_answer:
                found[-1].content = _joined(found[-1].content, turn.content)
                found[-1].reasoning = _joined(found[-1].reasoning, turn.reasoning)
                found[-1].tool_calls += turn.tool_calls
                found[-1].citations += turn.citations
            else:
                found.append(turn)
        follows_item = _is_item(entry)
    return found


def messages(value: object) -> str:
    turns = conversation(value)
    return as_text(turns) if turns else ""


def tool_calls(value: object) -> str:
    """An empty list is kept: it says that no tool was called. A spreadsheet may have just their names."""
    if isinstance(value, str) and re.fullmatch(r"[\w.-]+(\s*[,;|]\s*[\w.-]+)+", value):
        value = re.split(r"\s*[,;|]\s*", value)
    entries = _listed(value)
    return "" if entries is None else as_text([call(entry) for entry in entries])


def _passed(value: object) -> bool | None:
    return values.has_passed(values.or_none(values.verdict, value))


def _check(name: str, entry: object) -> CheckResult:
    if not isinstance(entry, dict):
        if isinstance(entry, bool) and words.FAULT.search(fields.snake(name)):
            return CheckResult(name=name, reason=str(entry).lower())  # Under `hallucinated`, true is no pass.
        passed = _passed(entry)
        if passed is None and isinstance(entry, str):
            return CheckResult(name=name, reason=entry)
        return CheckResult(name=name, passed=passed, score=None if passed is not None else values.finite(entry))
    score = values.entry_score(entry)
    verdicts = (fields.pick("passed", entry), fields.pick("status", entry), score)
    return CheckResult(
        name=name,
        passed=_passed(next((verdict for verdict in verdicts if verdict is not None), None)),
        reason=values.text(_first(entry, _CHECK_REASON_KEYS) or fields.pick("reason", entry)),
        score=None if isinstance(score, bool) else values.finite(score),
    )


def checks(value: object) -> str:
    """Take a list of named entries, or an object by name."""
    value = values.structure(value)
    if isinstance(value, dict):
        remarks = {name for name in _CHECK_REASON_KEYS if isinstance(value.get(name), str)}
        found = [_check(name, entry) for name, entry in value.items() if name not in remarks]
    else:
        found = []
        for number, entry in enumerate(_listed(value) or (), 1):
            name = values.text(_first(values.obj(entry), _CHECK_NAME_KEYS))
            found.append(_check(name or f"check {number}", entry))
    return as_text(found) if found else ""


def contexts(value: object) -> str:
    """An empty list is kept: it says that nothing was retrieved."""
    entries = _listed(value)
    if entries is None:
        return ""
    found: list[Context] = [entry if isinstance(entry, dict) else values.text(entry) for entry in entries]
    return as_text(found)


BY_FIELD: Final[Mapping[str, Callable[[object], str]]] = {
    "messages": messages,
    "tool_calls": tool_calls,
    "checks": checks,
    "contexts": contexts,
    "model": values.name_if_any,
}
