"""Which stored outputs promptfoo's assertions can grade just as they would in a real run.

Each test gets a stand-in provider that answers with the stored output, latency and cost. The transforms of providers
and tests are skipped, since the stored output has been through them. These run again:

- Assertions that read more than the output: `finish-reason`, `is-refusal`, `guardrails`, `perplexity`, `trace-*`,
  `trajectory:*`, `skill-used`, `agent-rubric`, red-team graders, `select-best`, `max-score`, and any unknown type.
- Scripts that mention `metadata` (other than the test's), `providerResponse`, `logProbs` or `trace`, or come from a
  package. A `contextTransform` in a test that has a `transform`.
- Assertions that read the prompt or the variables, if `_conversation`, `storeOutputAs` or a script fills those in.
- JSON that may have been an object, if a script or a comparison of text grades it. An object is stored as text with
  sorted keys, such as `{"a": 1, "b": 2}`, so text that is spelled just so may have been either. `is-json`,
  `llm-rubric`, `g-eval`, searches for plain words and scripts that parse the output grade it anyway. A tool call is
  restored as an object.
- Scripts, judges and webhooks that may read what a provider left behind, unless that only asks a model. See
  `leftovers.py`.
- Images and sounds.
- The whole suite, if an extension has a `beforeEach` or `afterEach` hook.
"""

import json
import re
from collections.abc import Callable
from functools import lru_cache

import msgspec

from evalstore.api.outputs import StoredTrial
from evalstore.integrations.harnesses.opened_files import without_prose
from evalstore.readers import values

_SCRIPTS = frozenset(["javascript", "python", "ruby"])
_WORD_SEARCHES = re.compile(r"i?contains(-all|-any)?")
_TEXT_CHECKS = re.compile(
    r"equals|regex|starts-with|levenshtein|word-count|bleu|gleu|meteor|rouge-\w|similar(:\w+)?|classifier"
    r"|(is|contains)-(html|sql|xml)|search-rubric"
)
_JSON_CHECKS = re.compile(r"(is|contains)-json|is-valid-[\w-]+-call|tool-call-f1|llm-rubric|g-eval|latency|cost")
"""These take JSON for the same, whether it is an object or text, and in any order of its keys."""
_PROMPT_READERS = re.compile(
    r"(model-graded-)?factuality|model-graded-closedqa|(answer|conversation)-relevance|context-\w+|moderation|pi|webhook"
)
_KNOWN = (_WORD_SEARCHES, _TEXT_CHECKS, _JSON_CHECKS, _PROMPT_READERS)
"""Any other assertion, but for a script, reads more of the response than its output, or compares several."""
_READS_RESPONSE = re.compile(r"providerResponse|logProbs|(?<![a-z] )\btrace\b|\bmetadata\b")
_TESTS_METADATA = re.compile(r"""\btest["']?(\]|(, \{\})?\))?\??(\.get\(|\[|\.)["']?metadata""")
_READS_PROMPT = re.compile(r"\b(prompt|vars)\b")
_TEMPLATE = re.compile(r"\{[{%](?!\s*(output|rubric)\s*\}\})")
_SCRIPT_FILE = re.compile(r"file://.*\.(py|rb|[cm]?[jt]s)(:[\w.:]+)?")
_PARSES_OUTPUT = re.compile(r"(json\.loads|JSON\.parse|_validate_json)\(\s*output\b")
_JSON_PUNCTUATION = re.compile(r'[][{}:,"\\]')

Source = Callable[[str], str]
"""Returns a setting's text: for a `file://`, that of the file and of all that it leads to."""


class Assertion(msgspec.Struct):
    kind: str
    values: list[str]
    transform: str
    context_transform: str
    rubric_prompt: str

    @property
    def scripts(self) -> list[str]:
        """The user's code that gets the output."""
        own = [value for value in self.values if self.kind in _SCRIPTS or _SCRIPT_FILE.fullmatch(value)]
        return list(filter(None, [*own, self.transform, self.context_transform]))


class CaseGrading(msgspec.Struct):
    """How one test is graded, as the extension describes it."""

    assertions: list[Assertion]
    transformed: bool
    prompt_varies: bool
    """Other tests' outputs or a script fill in its prompt, which a replay cannot restore."""


class UnfaithfulError(Exception):
    """An assertion would see something other than it did in the real run."""


@lru_cache(maxsize=64)
def _read_of_response(code: str) -> str:
    """Return a word by which code reads more of the response than its output. Most tests have the same code."""
    found = _READS_RESPONSE.search(_TESTS_METADATA.sub("", without_prose(code)))
    return found[0] if found else ""


def _check_assertion(assertion: Assertion, grading: CaseGrading, source: Source) -> None:
    kind = assertion.kind
    if kind not in _SCRIPTS and not any(known.fullmatch(kind) for known in _KNOWN):
        raise UnfaithfulError(f"its {kind} assertion needs more than the output")
    if any(setting.startswith("package:") for setting in (*assertion.values, *assertion.scripts)):
        raise UnfaithfulError(f"its {kind} assertion is in a package, and may need more than the output")
    code = "\n".join(map(source, assertion.scripts))
    found = _read_of_response(code)
    if found:
        raise UnfaithfulError(f"its {kind} assertion mentions `{found}`, which a regrade lacks")
    if assertion.context_transform and grading.transformed:
        raise UnfaithfulError("its contextTransform needs the output from before the test's transform")
    if grading.prompt_varies:
        templates = "\n".join(map(source, [*assertion.values, assertion.rubric_prompt]))
        if _PROMPT_READERS.fullmatch(kind) or _READS_PROMPT.search(code) or _TEMPLATE.search(templates):
            raise UnfaithfulError(f"its {kind} assertion reads a prompt or variables that differ from run to run")


def check_assertions(grading: CaseGrading, source: Source) -> None:
    """Raise if an assertion reads more of the response or the prompt than a regrade has."""
    for assertion in grading.assertions:
        _check_assertion(assertion, grading, source)


def _as_object(output: str) -> object:
    """Return the object that would be stored as this text, or None if it can only have been text."""
    try:
        parsed = json.loads(output)
    except ValueError, RecursionError:
        return None
    return parsed if values.text(parsed) == output else None


def _ignores_spelling(assertion: Assertion) -> bool:
    """Whether the spaces in JSON and the order of its keys are nothing to this assertion. Neither is stored."""
    if _WORD_SEARCHES.fullmatch(assertion.kind):
        return not any(map(_JSON_PUNCTUATION.search, assertion.values))
    return bool(_JSON_CHECKS.fullmatch(assertion.kind))


def _is_tool_call(trial: StoredTrial) -> bool:
    """Whether the output is itself a call, which providers give as an object."""
    if not trial.messages:
        return False
    calls = values.objects(values.obj(trial.messages[-1]).get("tool_calls"))
    names = [values.text(values.obj(call.get("function")).get("name")) for call in calls]
    return bool(names) and all(f'"name": "{name}"' in trial.output for name in names)


def _original_output(trial: StoredTrial, grading: CaseGrading, source: Source, *, transformed: bool) -> object:
    """The store has an object as JSON text, so some JSON may have been either."""
    parsed = _as_object(trial.output)
    is_structure = isinstance(parsed, dict | list)
    is_models_own_text = trial.model and not transformed and not is_structure
    if parsed is None or is_models_own_text:
        return trial.output
    is_call = _is_tool_call(trial) and not transformed
    for assertion in grading.assertions:
        needs_type = not is_call and not all(_PARSES_OUTPUT.search(source(script)) for script in assertion.scripts)
        needs_spelling = is_structure and not assertion.scripts and not _ignores_spelling(assertion)
        if needs_type or needs_spelling:
            raise UnfaithfulError(f"its {assertion.kind} assertion needs to know if the JSON was text or an object")
    return parsed if is_call else trial.output


def response_for(trial: StoredTrial, grading: CaseGrading, source: Source, *, transformed: bool) -> dict[str, object]:
    """Return what the provider answered, as far as the assertions can tell. `transformed` is about the provider."""
    if trial.output.startswith(("data:", "promptfoo://blob")):
        raise UnfaithfulError("its output is an image or a sound")
    usage = {"latency": trial.latency, "cost": trial.cost}
    check_assertions(grading, source)
    for assertion in grading.assertions:
        if assertion.kind in usage and usage[assertion.kind] is None:
            raise UnfaithfulError(f"its {assertion.kind} is not stored")
    response = {"output": _original_output(trial, grading, source, transformed=transformed or grading.transformed)}
    if trial.latency is not None:
        response["latencyMs"] = round(trial.latency * 1000)
    if trial.cost is not None:
        response["cost"] = trial.cost
    return response
