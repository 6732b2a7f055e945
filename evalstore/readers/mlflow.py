"""The `result_df` of `mlflow.genai.evaluate`: a trace a row, with its feedback and expectations in `assessments`.

The `NAME/value` columns do not tell the two apart, and hold only the last feedback of each name.
"""

import shlex
from collections import defaultdict
from dataclasses import replace
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, FAIL, PASS, SKIP
from evalstore.readers import fields, scorers, values
from evalstore.readers.details import Details
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.scorers import GradedCase, ScorerGrade
from evalstore.readers.source import loads
from evalstore.readers.tables import Table
from evalstore.readers.values import obj, text

Assessment = dict[str, Any]


def read(table: Table, options: ReadOptions) -> FileReading:
    traces = list(scorers.records(table))
    assessments = [_assessments(trace, f"{table.name}, {table.unit} {number}") for number, trace in traces]
    run = _latest_run(assessments)
    has_assessments = any(assessments)
    mapping = options.map
    cases = []
    unclear: set[str] = set()
    for (number, trace), own in zip(traces, assessments, strict=True):
        feedback = _feedback_by_name(own, run) if has_assessments else _feedback_in_cells(trace)
        grades = {}
        cells = {}
        for name, entries in feedback.items():
            grades[name] = _grade(name, entries, run)
            cells[f"{name}/value"] = _cell(name, entries, grades[name], mapping.get("passed", ""))
            if any(_is_unclear(name, entry) and _run_of(entry) == run for entry in entries):
                unclear.add(name)
        cases.append(
            GradedCase(
                number=number, row=_plain_row(trace), grades=grades, mappable=trace | cells, details=_details(trace)
            )
        )
    notes = []
    if unclear and not mapping.keys() & {"passed", "metric", "score"}:
        notes = _note_or_refuse(table.name, sorted(unclear), cases)
    reading = scorers.read(table, cases, options, format="MLflow", preset={"input": "request"})
    reading.notes += notes
    return reading


def _assessments(trace: dict[str, Any], place: str) -> list[Assessment]:
    found = values.structure(trace.get("assessments"))
    if isinstance(found, list) and found == values.objects(found):
        return found
    if not values.word(found):
        return []
    raise EvalstoreError(
        f"{place}: MLflow's `assessments` is not a list of objects, so feedback cannot be told from expectations.",
        "Write the file with result.result_df.to_json(FILE, orient='records').",
    )


def _run_of(assessment: Assessment) -> str:
    return text(obj(assessment.get("metadata")).get("mlflow.assessment.sourceRunId"))


def _latest_run(assessments: list[list[Assessment]]) -> str:
    """The table does not name its run, and a trace that is evaluated again keeps its earlier feedback."""
    dated = []
    for own in assessments:
        for assessment in own:
            if "feedback" in assessment and _run_of(assessment):
                dated.append((values.moment(assessment.get("create_time")) or 0, _run_of(assessment)))
    return max(dated)[1] if dated else ""


def _feedback_by_name(assessments: list[Assessment], run: str) -> dict[str, list[Assessment]]:
    """Return the run's feedback, and under other names what was logged outside any run."""
    own = defaultdict(list)
    outside = defaultdict(list)
    for assessment in assessments:
        is_overridden = assessment.get("valid") is False
        if is_overridden or not isinstance(assessment.get("feedback"), dict):
            continue
        name = text(assessment.get("assessment_name"))
        if _run_of(assessment) == run:
            own[name].append(assessment)
        elif not _run_of(assessment):
            outside[name].append(assessment)
    return dict(outside | own)


def _feedback_in_cells(trace: dict[str, Any]) -> dict[str, list[Assessment]]:
    """MLflow itself falls back on the columns where it has no assessments."""
    found = {}
    for column, cell in trace.items():
        name = column.removesuffix("/value")
        if name == column or name.startswith("expect"):
            continue
        feedback = {"value": cell, "error": values.message(trace.get(f"{name}/error_message"))}
        if values.word(cell) or feedback["error"]:
            found[name] = [{"feedback": feedback, "rationale": trace.get(f"{name}/rationale")}]
    return found


def _grade(name: str, entries: list[Assessment], run: str) -> ScorerGrade:
    grade = scorers.combined([_single_grade(name, entry) for entry in entries])
    if _run_of(entries[0]) != run:
        return replace(grade, verdict=None)
    return grade


def _single_grade(name: str, entry: Assessment) -> ScorerGrade:
    error = entry["feedback"].get("error")
    if error:
        return scorers.raised(name, text(obj(error).get("error_message") or error))
    value = entry["feedback"].get("value")
    if value is None:
        return ScorerGrade(verdict=SKIP)
    reason = text(entry.get("rationale"))
    flag = scorers.yes_or_no(value)
    if flag is None:
        # To MLflow a number is never a verdict, even if it is 0 or 1 throughout.
        return replace(scorers.grade_of(name, value, reason), may_be_check=False)
    if _is_unclear(name, entry):
        return ScorerGrade(score=flag, reason=reason)
    return scorers.check(passed=flag == 1, reason=reason)


def _is_unclear(name: str, entry: Assessment) -> bool:
    """Whether the feedback is a yes or a no that `pass_if`, which is not saved, may have turned round."""
    spelled = values.word(entry["feedback"].get("value"))
    if spelled in ("true", "false"):
        return not scorers.names_merit(name)
    # The scorers that come with MLflow say yes for a pass, whatever they are called.
    is_built_in = name == "pii_detection" or "mlflow.scorer.framework" in obj(entry.get("metadata"))
    return spelled in ("yes", "no") and scorers.names_fault(name) and not is_built_in


def _cell(name: str, entries: list[Assessment], grade: ScorerGrade, mapped_verdict: str) -> object:
    """Return what `NAME/value` holds for the user's map: the worst feedback of that name rather than the last."""
    if grade.verdict == ERROR:
        return None
    said = [entry["feedback"].get("value") for entry in entries]
    if len(said) == 1:
        return said[0]
    is_inverted = any(f"{name.lower()}/value=={word}" in mapped_verdict.lower() for word in ("false", "no"))
    failing = 1 if is_inverted else 0
    for value in said:
        if scorers.yes_or_no(value) == failing or values.word(value) == "fail":
            return value
    if values.finite(said[-1]) is not None and scorers.yes_or_no(said[-1]) is None:
        return grade.score
    return said[-1]


def _note_or_refuse(file: str, unclear: list[str], cases: list[GradedCase]) -> list[str]:
    """Scorers that may pass either way stay scores. With no check beside them, nothing could ever fail."""
    checks = scorers.names_with(cases, PASS, FAIL)
    entries = [f"passed={name}/value" for name in sorted(checks)]
    entries += [f"passed={name}/value==WORD" for name in unclear]
    flags = " ".join(f"--map {shlex.quote(entry)}" for entry in entries)
    cause = f"MLflow does not save `pass_if`, so nothing says whether true passes for {fields.listed(unclear)}."
    remedy = f"Give {flags}, where WORD is the value that passes: true or false."
    # A scorer that raised may be a check.
    if not checks and scorers.names_with(cases, ERROR) <= set(unclear):
        raise EvalstoreError(f"{file}: {cause}", remedy)
    return [f"{cause} That is kept as a score, and is no part of the verdict. {remedy}"]


def _details(trace: dict[str, Any]) -> Details:
    """Scorers have traces of their own, so every span here is the application's."""
    spans = values.objects(values.structure(trace.get("spans")))
    details = Details(made_calls=False if spans else None)
    calls = []
    retrieved = []
    for span in spans:
        kind = _attribute(span, "spanType")
        inputs, outputs = _attribute(span, "spanInputs"), _attribute(span, "spanOutputs")
        if kind == "TOOL":
            status = obj(span.get("status"))
            error = text(status.get("code")).endswith("ERROR") and (status.get("message") or True)
            calls.append({"name": span.get("name"), "arguments": inputs, "result": outputs, "error": error})
        elif kind == "RETRIEVER" and isinstance(outputs, list):
            retrieved += outputs
        elif kind in ("CHAT_MODEL", "LLM"):
            details.model = values.name_if_any(_attribute(span, "llm.model") or obj(inputs).get("model"))
            if values.objects(obj(inputs).get("messages")):
                details.add_conversation([*obj(inputs)["messages"], outputs])
    details.add_calls(calls or None)
    details.add_contexts(retrieved or None)
    return details


def _attribute(span: dict[str, Any], name: str) -> object:
    """Each is JSON text."""
    value = obj(span.get("attributes")).get(f"mlflow.{name}")
    return values.or_none(loads, value) if isinstance(value, str) else value


def _plain_row(trace: dict[str, Any]) -> dict[str, Any]:
    tags = values.tag_pairs(trace.get("tags"))
    own_tags = {key: value for key, value in tags.items() if not key.startswith("mlflow.")}
    return {
        "request": values.structure(trace.get("request")),
        "response": trace.get("response"),
        "expected": trace.get("expected_response/value") or trace.get("expected_facts/value"),
        "error": trace.get("state") == "ERROR",
        "latency_ms": trace.get("execution_duration"),
        "tags": own_tags,
    }
