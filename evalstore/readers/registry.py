"""The formats. To add one, write its module and give it a line in `READERS`.

A module has a function for each syntax that it takes: `read_document` for JSON, `read_lines` for JSON Lines,
`read_archive` for zip and `read` for XML. A reader of tables has only `read`, which gets rows in any syntax.
It may have `continues`, which recognises a total outage in a suite that it has read before.
One that has `places` also has `read_files`, for the files that were found in a folder.

What they were tested on:

- Real output: promptfoo, Inspect AI, DeepEval, pydantic-evals, lm-eval, DSPy 3.5, Azure AI Evaluation 1.18, ADK 2.17,
  Ragas `@experiment`, MLflow 3.19, LangSmith 0.18, Braintrust 0.58, Langfuse 5.4; JUnit from pytest, Node, Vitest,
  jest-junit, Playwright and Mocha.
- Harbor 0.26's own result classes, with no container run: Harbor.
- Public projects' files: terminal-bench, agent-skill evals, Ragas, home-made files.
- Made-up files, shaped like public ones: OpenAI Evals, SWE-bench, HELM.

Exports from the platforms' web pages were not tried.

Of 42 public projects' result files, with model-labelled true counts, 24 give those counts with no option, and 16 are
refused with a choice that gives them. In two, a column with a standard name (`exact_match`, `accuracy`) becomes the
verdict where the label has only scores; the other scores are still gated. Two rules were added for files among these,
so expect more misses on others, and check the counts of a first `record`.
"""

import re
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Final, NamedTuple

from evalstore.errors import EvalstoreError, suggestion
from evalstore.readers import fields, values, vocabulary
from evalstore.readers.tables import Chunk
lazy from evalstore.readers import dspy, ragas

TABLE: Final = ("CSV", "JSON", "JSON Lines", "Excel")
JSON: Final = ("JSON", "JSON Lines")


class FormatReader(NamedTuple):
    name: str
    module: str
    syntaxes: tuple[str, ...]
    signs: tuple[str, ...] = ()
    """Any one recognises a document or its first row. In "a b.c|d", `a` must be there, and `b.c` or `d`.

    A sign of one bare key is too weak by itself, so that key must be the only one.
    """
    claims: Callable[[Chunk], bool] | None = None
    """Recognises a table whose columns have no fixed names."""
    places: tuple[str, ...] = ()
    """Where a folder may have the format's files, the likeliest first. A place is globs with spaces between them."""

    @property
    def takes_tables(self) -> bool:
        return "CSV" in self.syntaxes

    def load(self) -> ModuleType:
        return import_module(f"evalstore.readers.{self.module}")

    def recognises(self, record: object) -> bool:
        return any(_shows(record, sign) for sign in self.signs)

    def recognises_table(self, first: Chunk) -> bool:
        _, record = next(first.records())
        if self.recognises(record):
            return True
        return self.claims is not None and self.claims(first)


def _shows(record: object, sign: str) -> bool:
    if sign.isidentifier():
        return list(values.obj(record)) == [sign]
    for part in sign.split():
        alternatives = part.split("|")
        if not any(_has(record, path) for path in alternatives):
            return False
    return True


def _has(record: object, path: str) -> bool:
    """A list stands for its first item."""
    for key in path.split("."):
        if isinstance(record, list) and record:
            record = record[0]
        if key not in values.obj(record):
            return False
        record = values.obj(record)[key]
    return True


def _is_promptfoo_table(chunk: Chunk) -> bool:
    """Look for a column such as "[provider] prompt" that has statuses in it or after it."""
    squashed = [fields.squash(name) for name in chunk.names]
    has_own_columns = "namedscores" in squashed or "graderreason" in squashed
    next_names = [*squashed[1:], ""]
    for name, next_name, column in zip(chunk.names, next_names, chunk.columns, strict=False):
        if re.match(r"\[[^\]]+\]", name) and set(map(type, column)) == {str}:
            holds_statuses = any(cell.startswith(("[PASS]", "[FAIL]", "[ERROR]")) for cell in column[:20])
            if holds_statuses or next_name == "status" or has_own_columns:
                return True
    return False


def _is_azure_table(chunk: Chunk) -> bool:
    if "example_id" in chunk.names:  # LangSmith's tables have such names too.
        return False
    has_inputs = any(name.startswith("inputs.") for name in chunk.names)
    return has_inputs and any(re.fullmatch(r"outputs\.[^.]+\..+", name) for name in chunk.names)


def _is_dspy_table(chunk: Chunk) -> bool:
    if not any(name.startswith("pred_") or name == "<lambda>" for name in chunk.names):
        return False  # This spares most tables the import.
    return dspy.recognises(chunk)


def _is_langsmith_table(chunk: Chunk) -> bool:
    has_feedback = any(name.startswith("feedback.") for name in chunk.names)
    return has_feedback and "example_id" in chunk.names and "execution_time" in chunk.names


def _is_ragas_table(chunk: Chunk) -> bool:
    if fields.keys_of(tuple(chunk.names)).keys() & {"status", "score"} or "passed" in chunk.names:
        return False  # This spares most tables the import.
    if not ragas.recognises(chunk.names):
        return False
    # A script that adds its own verdicts, timings or costs to Ragas's metrics has made a table of its own.
    for name, cells in zip(chunk.names, chunk.columns, strict=True):
        if _is_cost(name):
            return False
        may_hold_grades = fields.squash(name) not in fields.KNOWN - {"scores", "metrics"}
        if may_hold_grades and any(map(_is_verdict_or_object, cells[:20])):
            return False
    return True


def _is_cost(name: str) -> bool:
    if fields.key_of("tokens", [name]):
        return True
    return any(pattern.search(fields.snake(name)) for pattern in vocabulary.COST_NAMES.values())


def _is_verdict_or_object(cell: object) -> bool:
    return values.says_yes_or_no(cell) or cell in ("True", "False", "true", "false") or isinstance(cell, dict)


_PROMPTFOO = (
    "results version stats",
    "results evalId",
    "results.results results.version results.stats",
    "success testCase|gradingResult|namedScores vars|promptIdx",
    "success testCase gradingResult",
    "results.version results.results.success results.results.testCase|results.results.gradingResult",
    "results.success results.testCase|results.gradingResult|results.namedScores results.vars|results.promptIdx",
)
_DEEPEVAL = ("testRunData|conversationalTestCases|testCases.metricsData|testCases.metricsMetadata",)
_PYDANTIC_EVALS = ("cases.assertions cases.inputs cases.scores", "cases failures.error_stacktrace")
_LM_EVAL = ("doc_id doc resps|filtered_resps", "results versions configs|config")
_BRAINTRUST_EVAL = ("summary.project_name|summary.projectName results.input results.scores",)
_OPENAI_EVALS = ("spec", "final_report", "final_report run_id", "event_id sample_id data")
_HARBOR = ("n_total_trials stats.evals", "task_name trial_name agent_info verifier_result|exception_info")
_TERMINAL_BENCH = (
    "task_id trial_name failure_mode is_resolved|instruction",
    "results.task_id results.trial_name results.failure_mode results.is_resolved|results.instruction",
)
_AGENT_SKILLS = (
    "expectations.text expectations.passed expectations.evidence|summary.pass_rate",
    "assertion_results.text assertion_results.passed assertion_results.evidence|summary.pass_rate",
    "runs.configuration runs.eval_id|runs.eval_name run_summary|runs.expectations|runs.result.pass_rate",
    "run_summary.with_skill.pass_rate",
)
_GRADINGS = " ".join("*/" * depth + "grading.json" for depth in range(6))

READERS: Final = (
    FormatReader("inspect", "inspect_ai", ("JSON", "zip"), signs=("eval.task plan|status",)),
    FormatReader("promptfoo", "promptfoo", JSON, signs=_PROMPTFOO),
    FormatReader("deepeval", "deepeval", ("JSON",), signs=_DEEPEVAL),
    FormatReader("pydantic-evals", "pydantic_evals", ("JSON",), signs=_PYDANTIC_EVALS),
    FormatReader("lm-eval", "lm_eval", JSON, signs=_LM_EVAL),
    FormatReader("openai-evals", "openai_evals", JSON, signs=_OPENAI_EVALS),
    FormatReader("harbor", "harbor", JSON, signs=_HARBOR, places=("result.json", "*/result.json")),
    FormatReader(
        "terminal-bench", "terminal_bench", JSON, signs=_TERMINAL_BENCH, places=("results.json", "*/results.json")
    ),
    FormatReader("agent-skills", "agent_skills", ("JSON",), signs=_AGENT_SKILLS, places=(_GRADINGS,)),
    FormatReader("junit", "junit", ("XML",)),
    FormatReader("promptfoo", "junit", ("XML",)),
    FormatReader("promptfoo", "promptfoo_csv", ("CSV",), claims=_is_promptfoo_table),
    FormatReader("adk", "adk", TABLE, signs=("final_eval_status|finalEvalStatus",)),
    FormatReader("helm", "helm", TABLE, signs=("instance_id stats.name.name",)),
    FormatReader("braintrust", "braintrust", ("JSON",), signs=_BRAINTRUST_EVAL),
    FormatReader("braintrust", "braintrust", TABLE, signs=("span_id root_span_id", "input output scores exc_info")),
    FormatReader("langsmith", "langsmith", TABLE, claims=_is_langsmith_table),
    FormatReader("langfuse", "langfuse", TABLE, signs=("item evaluations trace_id|traceId",)),
    FormatReader("mlflow", "mlflow", TABLE, signs=("trace_id assessments request response",)),
    FormatReader("azure", "azure", TABLE, claims=_is_azure_table),
    FormatReader("dspy", "dspy", TABLE, claims=_is_dspy_table),
    FormatReader("ragas", "ragas", TABLE, claims=_is_ragas_table),
    FormatReader("plain", "plain", TABLE, claims=lambda chunk: True),
)
"""The first to recognise a file reads it."""
FORMATS: Final = tuple(dict.fromkeys(reader.name for reader in READERS))

_ALIASES = dict.fromkeys(["json", "jsonl", "ndjson", "csv", "tsv", "xlsx"], "plain") | {
    "pytest": "junit",
    "xml": "junit",
    "inspect-ai": "inspect",
    "lm-evaluation-harness": "lm-eval",
}


def named(given: str | None) -> list[FormatReader]:
    """Return the readers of the format that the user named, or all of them."""
    if given is None:
        return list(READERS)
    name = given.lower().replace("_", "-")
    name = _ALIASES.get(name, name)
    if name not in FORMATS:
        raise EvalstoreError(
            f"There is no format {given!r}.", f"{suggestion(name, FORMATS)}The formats are {', '.join(FORMATS)}."
        )
    return [reader for reader in READERS if reader.name == name]
