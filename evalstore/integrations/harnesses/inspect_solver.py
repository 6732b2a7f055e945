# mypy: disable-error-code="import-not-found, untyped-decorator, misc"
"""An Inspect solver that restores a stored answer. It runs in Inspect's environment, which may not have evalstore.

Whatever the real solver could have left and the store does not keep is guarded. A scorer that reads it is stopped,
and the reason is written to the file that EVALSTORE_DECLINED names.
"""

import functools
import inspect
import json
import os
import re
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from inspect_ai._util.registry import registry_find
from inspect_ai.log import transcript
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentReasoning,
    ContentText,
    ModelOutput,
)
from inspect_ai.solver import solver
from inspect_ai.tool import ToolCall, ToolCallError

_MEDIA = re.compile(r"\[\w+ [0-9a-f]{16}\]")
"""What the store has in the place of an image or a sound."""
_JUDGE = "inspect_ai.scorer._model"
"""The module of `model_graded_qa`, which looks at the reply only for images and sounds."""


def _reader() -> str:
    """Return the module that asked for the attribute which the caller is looking up."""
    return str(sys._getframe(2).f_globals.get("__name__", ""))


def _replace_members(target: Any, members: dict[str, Any]) -> None:
    base: Any = type(target)
    members = members | {"__slots__": (), "__module__": __name__}
    object.__setattr__(target, "__class__", type(base)(base.__name__, (base,), members))


class ScorerGuard:
    """Watches what the scorers of one sample read."""

    def __init__(self, state: Any) -> None:
        self._sample = [str(state.sample_id), state.epoch]
        self._transcript = transcript()

    def _is_scoring(self) -> bool:
        """Inspect itself reads everything, before and after the span of the scorers."""
        span = None
        for event in object.__getattribute__(self._transcript, "events"):
            if event.event == "span_begin" and event.name == "scorers":
                span = event.id
            elif event.event == "span_end" and event.id == span:
                span = None
        return span is not None

    def refuse(self, what: str) -> None:
        if self._is_scoring():
            reason = f"a scorer reads {what}, which is not stored"
            # The scorer may catch the exception.
            with open(os.environ["EVALSTORE_DECLINED"], "a", encoding="utf-8") as file:
                print(json.dumps([*self._sample, reason]), file=file)
            raise RuntimeError(reason)

    def hide(self, target: Any, names: Collection[str], what: str, *, allowed: str | None = None) -> None:
        """Guard some attributes or methods of an object, against all but the `allowed` module."""
        base: Any = type(target)

        def attribute(own: Any, name: str) -> Any:
            if name in names and _reader() != allowed:
                self.refuse(what)
            return base.__getattribute__(own, name)

        members: dict[str, Any] = {"__getattribute__": attribute}
        if "__contains__" in names:  # `in` does not look the method up on the object.
            members["__contains__"] = lambda own, key: attribute(own, "__contains__")(key)
        _replace_members(target, members)

    def hide_what_a_solver_may_change(self, state: Any, names: Collection[str]) -> None:
        """Guard some attributes of the state against all but the code of Inspect that runs the scorers."""
        base: Any = type(state)

        def attribute(own: Any, name: str) -> Any:
            if name in names:
                reader = _reader()
                if reader == _JUDGE and name == "metadata":
                    return {}  # The judge's template then fails if it names a key.
                if not reader.startswith("inspect_ai._eval."):
                    self.refuse(f"`state.{name}` as the task's own solver left it")
            return base.__getattribute__(own, name)

        _replace_members(state, {"__getattribute__": attribute})


def _call(stored: dict[str, Any]) -> Any:
    function = stored["function"]
    try:
        arguments = json.loads(function["arguments"])
    except ValueError:
        arguments = {}
    return ToolCall(id=stored["id"], function=function["name"], arguments=arguments)


def _message(stored: dict[str, Any], guard: ScorerGuard) -> Any:
    content = stored.get("content") or ""
    if stored["role"] == "assistant":
        parts = content
        if stored.get("reasoning"):
            parts = [ContentReasoning(reasoning=stored["reasoning"]), ContentText(text=content)]
        calls = list(map(_call, stored.get("tool_calls", [])))
        message = ChatMessageAssistant(content=parts, tool_calls=calls or None, source="generate")
    elif stored["role"] == "tool":
        message = ChatMessageTool(content=content, tool_call_id=stored.get("tool_call_id"), function=stored.get("name"))
        if stored.get("error"):
            message.content, message.error = "", ToolCallError("unknown", content)
            guard.hide(message.error, ["type"], "the type of a tool's error")
    elif stored["role"] == "system":
        message = ChatMessageSystem(content=content)
    else:
        message = ChatMessageUser(content=content)
    if _MEDIA.search(content):
        guard.hide(message, ["content"], "an image or a sound")
    return message


def _restore_messages(state: Any, trial: dict[str, Any], guard: ScorerGuard) -> None:
    if not trial["messages"]:
        # Of a single exchange only the sample's input is stored, and not what the solver made of it.
        prompt = ChatMessageUser(content=state.input_text)
        guard.hide(prompt, ["content"], "the prompt of a single exchange")
        state.messages = [prompt, state.output.message]
        return
    messages = [_message(stored, guard) for stored in trial["messages"]]
    answers = [message for message in messages if message.role == "assistant"]
    examples = sum(message.role == "assistant" for message in state.messages)
    for message in answers[:examples]:
        message.source = "input"
    names = {call.id: call.function for answer in answers for call in answer.tool_calls or ()}
    for message in messages:
        if message.role == "tool":
            message.function = message.function or names.get(message.tool_call_id)
    if answers and answers[-1].text == trial["output"]:
        state.output.choices[0].message = answers[-1]
    state.messages = messages


def _restore_choices(state: Any, guard: ScorerGuard) -> None:
    """Mark the chosen answers as `multiple_choice` does. Its settings are not known here."""
    from inspect_ai.solver._multiple_choice import parse_answers, set_choices_based_on_generated_response

    answers = parse_answers(state, multiple_correct=True)
    has_several_targets = len(state.target) > 1
    if not has_several_targets and answers != parse_answers(state, multiple_correct=False):
        guard.hide(state, ["choices"], "whether several choices were allowed")
    elif answers:
        set_choices_based_on_generated_response(state, answers)


def _guard_the_rest(state: Any, guard: ScorerGuard) -> None:
    guard.hide(state.store, ["get", "keys", "values", "items", "__contains__"], "Inspect's store")
    guard.hide(state.output, ["usage", "time", "metadata", "error"], "the usage or metadata of the output")
    guard.hide(state.output.choices[0], ["stop_reason", "logprobs"], "the stop reason or the logprobs")
    guard.hide(state, ["tools", "token_usage", "cost_usage"], "the solver's tools or usage")
    guard.hide(transcript(), ["events"], "the transcript's events")


def _own_solvers_code() -> list[str]:
    """Return the source of each file with a solver that is not Inspect's. It is empty where the file is not known."""
    found = registry_find(
        lambda info: info.type == "solver" and not info.name.startswith(("inspect_ai/", "evalstore_"))
    )
    files = [inspect.getfile(inspect.unwrap(each)) for each in found]
    files += json.loads(os.environ["EVALSTORE_SOLVER_FILES"])
    return [Path(file).read_text("utf-8") if os.path.isfile(file) else "" for file in set(files)]


@solver
def evalstore_replay(**_arguments_of_the_real_solver: Any) -> Callable[..., Any]:
    """EVALSTORE_REPLAY names a JSON file that has each sample's trials, one for each epoch."""
    trials = json.loads(Path(os.environ["EVALSTORE_REPLAY"]).read_bytes())
    own_solvers = functools.cache(_own_solvers_code)  # The task's file is loaded after this one.

    async def solve(state: Any, generate: Any) -> Any:
        if any(".scores" in code for code in own_solvers()):
            raise RuntimeError("the task's own solver may give scores, which are not handed back")
        trial = trials[str(state.sample_id)][state.epoch - 1]
        guard = ScorerGuard(state)
        state.output = ModelOutput.from_content(trial["model"] or state.model.name, trial["output"])
        _restore_messages(state, trial, guard)
        if state.choices:
            _restore_choices(state, guard)
        _guard_the_rest(state, guard)
        if own_solvers():
            guard.hide(state.output, ["message"], "the model's own reply", allowed=_JUDGE)
            if not trial["messages"]:
                guard.hide(state, ["messages"], "the messages of a single exchange")
            # `drive` has looked at the watched modules that the solvers use.
            uses_metadata = bool(os.environ["EVALSTORE_USES_METADATA"])
            uses_metadata |= any(".metadata" in code or not code for code in own_solvers())
            guard.hide_what_a_solver_may_change(state, ["choices", "scores", *["metadata"] * uses_metadata])
        return state

    return solve
