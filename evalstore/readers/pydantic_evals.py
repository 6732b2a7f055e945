"""pydantic-evals reports."""

import re
from typing import Any

from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, Outcome
from evalstore.readers import fields, harness
from evalstore.readers.harness_results import Result, records_in, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.values import finite, label, named_numbers, number, obj, objects, or_none, text


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    reading = FileReading(name, "pydantic-evals report")
    # `failures` holds the cases whose task raised, never failed assertions.
    cases = records_in(obj(document).get("cases"), f"{name}, case")
    failures = records_in(obj(document).get("failures"), f"{name}, failure", "error_message")
    results = [_result(row, case) for row, (_, case) in enumerate(cases + failures, 1)]
    if options.pass_at is None and "score" not in fields.checked_map(options.map):
        # Its scores have no range, so even a 1 is no verdict.
        for result in results:
            if result.outcome is None and result.scores:
                result.outcome, reading.by_score = SCORED, True
    return harness.finish(reading, results, options, "case")


def _result(row: int, case: dict[str, Any]) -> Result:
    name, repeat = label(case.get("name")), None
    if case.get("source_case_name"):
        counter = re.search(r" \[(\d{1,9})/\d+\]$", name)
        name, repeat = label(case["source_case_name"]), int(counter[1]) if counter else None
    assertions = {key: obj(assertion) for key, assertion in obj(case.get("assertions")).items()}
    failed = [key for key, assertion in assertions.items() if assertion.get("value") is not True]
    # An evaluator that raised leaves no assertion behind, so the others may all hold.
    errors = [
        text(one.get("error_message"))
        for one in [case, *objects(case.get("evaluator_failures"))]
        if "error_message" in one
    ]
    reasons = [f"{key}: {text(assertions[key].get('reason')) or 'failed'}" for key in failed]
    metrics = obj(case.get("metrics"))
    scores = {key: obj(score) for key, score in obj(case.get("scores")).items()}
    outcome: Outcome | None = None
    if errors:
        outcome = ERROR
    elif assertions:
        outcome = FAIL if failed else PASS
    return Result(
        record=case,
        row=row,
        id="" if re.fullmatch(r"Case \d+", name) else name,
        outcome=outcome,
        verdicts={key: FAIL if key in failed else PASS for key in assertions},
        metadata=obj(case.get("metadata")),
        input=text(case.get("inputs")),
        expected=text(case.get("expected_output")),
        output=text(case.get("output")),
        reason="\n".join(errors or reasons),
        reasons={key: text(score.get("reason")) for key, score in scores.items()},
        scores=named_numbers({key: or_none(number, score.get("value")) for key, score in scores.items()}),
        latency=finite(case.get("task_duration")),
        tokens=total(metrics.get("total_tokens")) or total(metrics.get("input_tokens"), metrics.get("output_tokens")),
        cost=finite(metrics.get("cost")),
        trial=repeat,
    )
