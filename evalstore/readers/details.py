"""What a harness tells of a result besides its answer: the conversation, tool calls, checks, contexts and model.

Most files have little of this, so the modules that convert it are imported only once there is some.

Where each format has them:

- promptfoo JSON and JSON Lines. Conversation and calls: the prompt and the output, or the response's `metadata`.
  Checks: assertions. Contexts: what an assertion judged, or the `context` variable. Model: the provider, unless it is a
  script or a URL.
- Inspect AI. Conversation and calls: `messages`, else tool events. Checks: scorers. Model: the output's.
- DeepEval. Conversation and calls: `turns`, `tools_called`. Checks: metrics. Contexts: `retrieval_context`. Model: the
  hyperparameter `model`.
- pydantic-evals. Conversation and calls: by name, in the output or the attributes. Checks: evaluators. Contexts: by
  name. Model: by name, or in the experiment's metadata.
- Ragas. Conversation and calls: a multi-turn `user_input`. Contexts: `retrieved_contexts`. Model: by name.
- DSPy. Conversation and calls: `ReAct`'s `trajectory`. Contexts: a list in `context` or `passages`. Model: by name.
- OpenAI Evals. Conversation and calls: the first sampling; `function_call` events. Model: the first sampling's.
- Harbor. Conversation and calls: a trial's `agent/trajectory.json`. Checks: `verifier/ctrf.json`. Model: the agent's.
- terminal-bench. Checks: tests.
- Google ADK. Conversation and calls: invocations. Checks: metrics. Model: `model_version`.
- Azure AI Evaluation. Conversation and calls: `query`, `response`, `conversation`, `tool_calls`. Checks: evaluators.
  Contexts: `context`.
- MLflow, Braintrust. Conversation and calls: tool spans, and the model's last span. Checks: scorers. Contexts: MLflow's
  retriever spans. Model: that span's.
- LangSmith, Langfuse. Conversation and calls: by name, in the output. Checks: evaluators. Contexts: by name. Model: by
  name.
- lm-eval, agent-skill evals. Model: the summary's or the benchmark's.

"By name" means under the field's own name, or another usual one. The other formats give none of these fields.

- A harness's checks explain its verdict, and never change it. A lone check that only repeats `reason` is left out.
- A promptfoo check is named by its `metric`, else by its type and the start of its value.
- A single exchange with no tool call is only `input` and `output`. It counts as making no calls if tools were on offer,
  or if other results in the file or the suite's last results tell of calls.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Final, NamedTuple

from evalstore.model.trial import ERROR, SKIP, Outcome
from evalstore.readers import fields, values
from evalstore.readers.reading import ReadOptions
lazy from evalstore.model.transcript import CheckResult, as_text, calls_in
lazy from evalstore.readers import transcripts
lazy from evalstore.readers.transcripts import conversation

NO_CALLS: Final = "[]"


class ScorerResult(NamedTuple):
    """What one scorer or assertion said. It explains a verdict, and never decides one."""

    name: str
    passed: bool | None = None
    reason: str = ""
    score: float | None = None


@dataclass(slots=True, kw_only=True, repr=False, eq=False)
class Details:
    """The part of a result that agents have."""

    messages: str = ""
    """This and the next three are what readers/transcripts.py returns."""
    tool_calls: str = ""
    contexts: str = ""
    model: str = ""
    check_results: list[ScorerResult] = field(default_factory=list)
    made_calls: bool | None = None
    """None if the file would not show them."""

    def add_conversation(self, messages: object, *, given: object = None) -> None:
        """`given` has the messages of the prompt, whose calls the model did not make."""
        prompt, own = conversation(given), conversation(messages)
        calls = calls_in(own)
        if any(turn.role == "assistant" for turn in own):
            self.made_calls = bool(self.made_calls or calls)
        if any(turn.tool_calls for turn in prompt) and not self.tool_calls:
            self.tool_calls = as_text(calls)
        turns = prompt + own
        roles = Counter(turn.role for turn in turns)
        # A single exchange is the trial's input and output over again.
        if calls or roles["tool"] or roles["assistant"] > 1 or (roles["assistant"] and roles["user"] > 1):
            self.messages = as_text(turns)

    def add_calls(self, calls: object) -> None:
        if calls is not None:
            self.tool_calls = transcripts.tool_calls(calls)
            self.made_calls = self.tool_calls not in ("", NO_CALLS)

    def add_contexts(self, contexts: object) -> None:
        if contexts is not None:
            self.contexts = transcripts.contexts(contexts)

    def add_named(self, record: Mapping[str, Any]) -> None:
        """Take what a user's own object holds under the usual names. Under `tool_calls` may be a mere count."""
        for name, key in _usual_keys(tuple(record)):
            value = values.structure(record[key])
            if name == "model" and isinstance(value, str):
                self.model = values.name_if_any(value)
            elif name == "messages" and values.objects(value):
                self.add_conversation(value)
            elif name == "tool_calls" and isinstance(value, list):
                self.add_calls(value)
            elif name == "contexts" and isinstance(value, list):
                self.add_contexts(value)

    def had_tools(self) -> None:
        """Note that tools were on offer, so that calling none of them is worth saying."""
        self.tool_calls = self.calls_text(outcome=None, suite_has_tools=True)

    def calls_text(self, outcome: Outcome | None, *, suite_has_tools: bool) -> str:
        is_silent = self.made_calls is False and not (self.tool_calls or self.messages)
        return NO_CALLS if suite_has_tools and is_silent and outcome not in (ERROR, SKIP) else self.tool_calls


@lru_cache(maxsize=256)
def _usual_keys(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return each field for which there is a key, with the likeliest one."""
    by_squashed = {fields.squash(key): key for key in keys}
    found = []
    for name, spellings in fields.AGENT_NAMES.items():
        present = [by_squashed[spelling] for spelling in spellings if spelling in by_squashed]
        if present:
            found.append((name, present[0]))
    return found


def has_tools(results: Iterable[Details], options: ReadOptions) -> bool:
    """Whether a suite calls tools. Its last results count too: a rerun may hold only the case that has stopped."""
    if options.map.get("tool_calls") == fields.NOTHING:
        return False
    return "tool_calls" in options.settled.columns or any(result.made_calls for result in results)


def checks_text(checks: list[ScorerResult], trial_reason: str) -> str:
    """Return nothing if the checks say no more than the trial's reason and scores do."""
    if len(checks) == 1 and checks[0].reason in trial_reason:
        return ""
    if all(check.passed is None and not check.reason for check in checks):
        return ""
    seen: dict[str, int] = {}
    found = []
    for name, held, reason, score in checks:
        seen[name] = seen.get(name, 0) + 1
        distinct = name if seen[name] == 1 else f"{name} ({seen[name]})"
        # A score of 1 for a pass or 0 for a failure only repeats the verdict.
        found.append(CheckResult(distinct, held, reason, None if score == held else score))
    return as_text(found)
