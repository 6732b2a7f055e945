"""The conversation, tool calls, assertions, contexts and model of a promptfoo result."""

import re
from functools import lru_cache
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


class RowParts:
    """A result, and the objects in it. One that it lacks is empty."""

    __slots__ = ("components", "grading", "metadata", "prompt", "provider", "record", "response", "test")

    def __init__(self, record: dict[str, Any]) -> None:
        self.record = record
        self.test = obj(record["testCase"]) if "testCase" in record else {}
        self.metadata = obj(self.test["metadata"]) if "metadata" in self.test else {}
        self.provider = obj(record["provider"]) if "provider" in record else {}
        self.prompt = obj(record["prompt"]) if "prompt" in record else {}
        self.response = obj(record["response"]) if "response" in record else {}
        self.grading: Component = obj(record.get("gradingResult"))
        self.components: list[Component] = objects(self.grading.get("componentResults"))


def offers_tools(config: object) -> bool:
    """Whether the settings of a provider, a prompt or a test give the model tools."""
    return isinstance(config, dict) and bool(config.get("tools") or config.get("functions") or config.get("mcp"))


def add(details: Details, row: RowParts, output: str, *, provider_has_tools: bool) -> None:
    details.model = model_of(text(row.provider.get("id")))
    details.check_results = _checks(row.components)
    details.add_contexts(_context(row))
    if row.response.get("output") is None:
        return
    details.made_calls = False
    prompt = text(row.prompt.get("raw"))
    if '"' in output or prompt.startswith("["):  # Otherwise it is one exchange of plain text.
        _add_conversation(details, prompt, row.response["output"], output)
    if "metadata" in row.response:
        details.add_named(obj(row.response["metadata"]))
    settings = row.prompt.get("config"), row.test.get("options")
    if provider_has_tools or (any(settings) and any(map(offers_tools, settings))):
        details.had_tools()


@lru_cache(maxsize=64)
def model_of(provider: str) -> str:
    return provider if _MODEL_PROVIDER.match(provider) else ""


def _add_conversation(details: Details, prompt: str, output: object, spelled: str) -> None:
    is_chat = prompt.startswith("[") and '"role"' in prompt
    is_bare_call = isinstance(output, dict) and output.keys() == {"name", "arguments"}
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


def _checks(listed: list[Component], prefix: str = "") -> list[ScorerResult]:
    """Return a check for each assertion. A set is followed by its members."""
    checks = []
    for component in promptfoo_judges.outermost(listed):
        settings = promptfoo_judges.settings(component)
        metric = text(settings["metric"]) if "metric" in settings else ""
        name = prefix + (metric or _name(text(settings.get("type")), text(settings.get("value"))))
        reason = text(component.get("reason"))
        passed = None if promptfoo_judges.is_outage(component) else component.get("pass") is True
        score = finite(component["score"]) if "score" in component else None
        checks.append(ScorerResult(name, passed, "" if reason in _STOCK_REASONS else reason, score))
        if "componentResults" in component:
            checks += _checks(objects(component["componentResults"]), f"{name} / ")
    return checks


@lru_cache(maxsize=256)
def _name(kind: str, value: str) -> str:
    kind = kind or "assertion"
    value = " ".join(portable(value).split())
    if len(value) > _LONGEST_VALUE:
        value = value[:_LONGEST_VALUE] + "…"
    return f"{kind}: {value}" if value else kind


def portable(value: str) -> str:
    """promptfoo makes file references absolute, and the folder differs from one checkout to the next."""
    return "file://" + re.split(r"[/\\]", value)[-1] if value.startswith("file://") else value


def _context(row: RowParts) -> object:
    """An assertion keeps the context that it judged, which may come from `contextTransform` or from a file."""
    for component in row.components:
        judged = "metadata" in component and obj(component["metadata"]).get("context")
        if judged:
            return judged
    context = obj(row.test["vars"]).get("context") if "vars" in row.test else None
    return None if isinstance(context, str) and context.startswith("file://") else context
