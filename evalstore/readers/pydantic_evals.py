"""pydantic-evals reports."""

import re
from typing import Any

from evalstore.model.trial import ERROR, FAIL, PASS, SCORED
from evalstore.readers import harness
from evalstore.readers.details import ScorerResult
from evalstore.readers.harness_results import Result, records_in, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.values import finite, label, number, obj, objects, or_none, text


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    reading = FileReading(name, "pydantic-evals report")
    # `failures` holds the cases whose task raised, never failed assertions.
    cases = records_in(obj(document).get("cases"), f"{name}, case")
    failures = records_in(obj(document).get("failures"), f"{name}, failure", "error_message")
    experiment = obj(obj(document).get("experiment_metadata"))
    results = [_result(row, case, experiment) for row, (_, case) in enumerate(cases + failures, 1)]
    if options.pass_at is None and "score" not in options.map:
        # Its scores have no range, so even a 1 is no verdict.
        for result in results:
            if result.outcome is None and result.scores:
                result.outcome = SCORED
    return harness.finish(reading, results, options, "case")


def _result(row: int, case: dict[str, Any], experiment: dict[str, Any]) -> Result:
    name, repeat = _name_and_repeat(case)
    metrics = obj(case.get("metrics"))
    result = Result(
        record=case,
        row=row,
        id="" if re.fullmatch(r"Case \d+", name) else name,
        metadata=obj(case.get("metadata")),
        input=text(case.get("inputs")),
        expected=text(case.get("expected_output")),
        output=text(case.get("output")),
        latency=finite(case.get("task_duration")),
        tokens=total(metrics.get("total_tokens")) or total(metrics.get("input_tokens"), metrics.get("output_tokens")),
        cost=finite(metrics.get("cost")),
        trial=repeat,
    )
    # A report has no spans, so only what the task returned or set as an attribute tells what it did.
    result.add_named({"model": experiment.get("model")} | obj(case.get("output")) | obj(case.get("attributes")))
    _add_assertions(result, obj(case.get("assertions")))
    _add_scores(result, obj(case.get("scores")))
    # An evaluator that raised leaves no assertion behind, so the others may all hold.
    failures = [case, *objects(case.get("evaluator_failures"))]
    errors = [text(failure["error_message"]) for failure in failures if "error_message" in failure]
    if errors:
        result.outcome = ERROR
        result.reason = "\n".join(errors)
    return result


def _name_and_repeat(case: dict[str, Any]) -> tuple[str, int | None]:
    """A repeat is called "NAME [2/3]", and has its case's own name beside that."""
    name = label(case.get("name"))
    if not case.get("source_case_name"):
        return name, None
    counter = re.search(r" \[(\d{1,9})/\d+\]$", name)
    return label(case["source_case_name"]), int(counter[1]) if counter else None


def _add_scores(result: Result, scores: dict[str, Any]) -> None:
    for key, score in scores.items():
        value = or_none(number, obj(score).get("value"))
        result.check_results.append(ScorerResult(key, None, text(obj(score).get("reason")), value))
        if value is not None:
            result.scores[key] = value


def _add_assertions(result: Result, assertions: dict[str, Any]) -> None:
    reasons = []
    for key, assertion in assertions.items():
        held = obj(assertion).get("value") is True
        reason = text(obj(assertion).get("reason"))
        result.verdicts[key] = PASS if held else FAIL
        result.check_results.append(ScorerResult(key, held, reason))
        if not held:
            reasons.append(f"{key}: {reason or 'failed'}")
    if assertions:
        result.outcome = FAIL if reasons else PASS
        result.reason = "\n".join(reasons)
