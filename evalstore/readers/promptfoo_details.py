"""The conversation, tool calls, assertions, contexts and model of a promptfoo result."""

import re
from collections.abc import Iterator
from typing import Any

from evalstore.readers import promptfoo_judges, values
from evalstore.readers.details import Details, ScorerResult
from evalstore.readers.promptfoo_judges import Component
from evalstore.readers.values import finite, obj, objects, text

_MAY_HOLD_CALL = re.compile(r'"(tool_use|tool_calls|function_call|functionCall|function|toolUse)"')
_MODEL_PROVIDER = re.compile(r"(?!(file|exec|python|golang|ruby|package|webhook|promptfoo|https?|wss?):)[\w-]+:")
"""Other providers are the user's own script or server."""
_STOCK_REASONS = ("Assertion passed", "All assertions passed")
_LONGEST_VALUE = 40


def offers_tools(config: object) -> bool:
    """Whether the settings of a provider, a prompt or a test give the model tools."""
    settings = obj(config)
    return bool(settings.get("tools") or settings.get("functions") or settings.get("mcp"))


def add(details: Details, row: dict[str, Any], output: str, *, provider_has_tools: bool) -> None:
    response, prompt, test = obj(row.get("response")), obj(row.get("prompt")), obj(row.get("testCase"))
    provider = text(obj(row.get("provider")).get("id"))
    if _MODEL_PROVIDER.match(provider):
        details.model = provider
    grading = obj(row.get("gradingResult"))
    details.check_results = list(_checks(grading))
    details.add_contexts(_context(grading, obj(test.get("vars"))))
    if response.get("output") is None:
        return
    details.made_calls = False
    _add_conversation(details, text(prompt.get("raw")), response["output"], output)
    details.add_named(obj(response.get("metadata")))
    if provider_has_tools or offers_tools(prompt.get("config")) or offers_tools(test.get("options")):
        details.had_tools()


def _add_conversation(details: Details, prompt: str, output: object, spelled: str) -> None:
    """Most results are one exchange of plain text, which shows without parsing either side."""
    is_chat = prompt.startswith("[") and '"role"' in prompt
    is_bare_call = obj(output).keys() == {"name", "arguments"}
    if is_bare_call:
        answer: object = {"role": "assistant", "function_call": output}
    elif _MAY_HOLD_CALL.search(spelled):
        answer = _answer(output)
    elif is_chat and '"assistant"' in prompt:
        answer = {"role": "assistant", "content": spelled}
    else:
        return
    details.add_conversation([answer], given=prompt if is_chat else [{"role": "user", "content": prompt}])


def _answer(output: object) -> dict[str, Any]:
    """A provider gives its calls as a whole message, as a list, or as lines of JSON amid the text."""
    output = values.structure(output)
    if isinstance(output, str):
        output = [values.structure(line) for line in output.splitlines() if line]
    if "tool_calls" in obj(output):
        return obj(output) | {"role": "assistant"}
    return {"role": "assistant", "content": output if isinstance(output, list) else [output]}


def _checks(grading: Component, prefix: str = "") -> Iterator[ScorerResult]:
    """Yield a check for each assertion. A set is followed by its members."""
    for component in promptfoo_judges.children(grading):
        name = prefix + _name(promptfoo_judges.settings(component))
        reason = text(component.get("reason"))
        passed = None if promptfoo_judges.is_outage(component) else component.get("pass") is True
        yield ScorerResult(name, passed, "" if reason in _STOCK_REASONS else reason, finite(component.get("score")))
        if "componentResults" in component:
            yield from _checks(component, f"{name} / ")


def _name(assertion: dict[str, Any]) -> str:
    if assertion.get("metric"):
        return text(assertion["metric"])
    kind = text(assertion.get("type")) or "assertion"
    value = " ".join(portable(text(assertion.get("value"))).split())
    if len(value) > _LONGEST_VALUE:
        value = value[:_LONGEST_VALUE] + "…"
    return f"{kind}: {value}" if value else kind


def portable(value: str) -> str:
    """promptfoo makes file references absolute, and the folder differs from one checkout to the next."""
    return "file://" + re.split(r"[/\\]", value)[-1] if value.startswith("file://") else value


def _context(grading: Component, variables: dict[str, Any]) -> object:
    """An assertion keeps the context that it judged, which may come from `contextTransform` or from a file."""
    for component in objects(grading.get("componentResults")):
        judged = obj(component.get("metadata")).get("context")
        if judged:
            return judged
    context = variables.get("context")
    return None if text(context).startswith("file://") else context
