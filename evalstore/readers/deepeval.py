"""DeepEval test runs."""

import re
from typing import Any

from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, Outcome
from evalstore.readers import chat, harness, pytest_ids
from evalstore.readers.harness_results import Result, records_in, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.values import finite, label, named_numbers, number, obj, objects, or_none, tag_pairs, text


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    run = obj(obj(document).get("testRunData")) or obj(document)
    cases = [
        case
        for key in ("testCases", "conversationalTestCases")
        for _, case in records_in(run.get(key), f"{name}, {key} item")
    ]
    results = [_result(row, case) for row, case in enumerate(cases, 1)]
    # Under `deepeval test run`, an unnamed case takes the name of its pytest test.
    pytest_ids.replace_positions(results)
    reading = FileReading(name, "DeepEval test run")
    _infer_directions(reading, cases)
    return harness.finish(reading, results, options, "case")


def _metrics(case: dict[str, Any]) -> dict[str, dict[str, Any]]:
    found = objects(case.get("metricsData") or case.get("metricsMetadata"))
    return {text(metric.get("name") or metric.get("metric")): metric for metric in found}


def _infer_directions(reading: FileReading, cases: list[dict[str, Any]]) -> None:
    """Toxicity and others changed direction between releases. The side of the threshold that succeeds shows it."""
    rises: dict[str, set[bool]] = {}
    for case in cases:
        for name, metric in _metrics(case).items():
            score, threshold = finite(metric.get("score")), finite(metric.get("threshold"))
            if score is None or threshold is None or score == threshold or metric.get("error"):
                continue
            if isinstance(metric.get("success"), bool):
                rises.setdefault(name, set()).add(metric["success"] == (score > threshold))
    for name, seen in rises.items():
        if len(seen) == 1:
            reading.better[name] = "higher" if True in seen else "lower"


def _outcome(success: object, errors: list[str]) -> Outcome:
    if success is True:
        return PASS
    if errors:
        return ERROR
    return FAIL if success is False else SKIP


def _result(row: int, case: dict[str, Any]) -> Result:
    metrics = _metrics(case)
    graders = metrics | {text(each.get("name")): each for each in objects(case.get("classifications"))}
    errors = [f"{name}: {text(grader['error'])}" for name, grader in graders.items() if grader.get("error")]
    # Metrics differ in direction, so a verdict is never worked out from the threshold.
    verdicts = {name: metric["success"] for name, metric in metrics.items() if metric.get("success") in (True, False)}
    reasons = {name: text(metric.get("reason")) for name, metric in metrics.items()}
    shown = [name for name in metrics if verdicts.get(name) is False] or metrics
    name, success = label(case.get("name")), case.get("success")
    turns = objects(case.get("turns") or case.get("messages"))
    replies = [turn for turn in turns if turn.get("role") == "assistant"]
    # A simulated user says something new in each run; the scenario stays.
    asked = [
        {"role": "user", "content": turn.get("content", turn.get("input"))}
        for turn in turns
        if turn.get("role") != "assistant"
    ]
    input = text(case.get("input") or case.get("scenario")) or chat.conversation(asked or None)
    return Result(
        record=case,
        row=row,
        id="" if re.fullmatch(r"(conversational_)?test_case_\d+", name) else name,
        detail="\n".join(sorted(metrics)),
        outcome=_outcome(success, errors),
        verdicts={name: PASS if passed else FAIL for name, passed in verdicts.items()},
        metadata=obj(case.get("metadata") or case.get("additionalMetadata")),
        tags=tag_pairs(case.get("tags")),
        input=input,
        expected=text(case.get("expectedOutput") or case.get("expectedOutcome")),
        output=text(case.get("actualOutput")) or chat.conversation(replies or None),
        reason="\n".join(errors or (f"{name}: {reasons[name]}" for name in shown if reasons[name])),
        scores=named_numbers({name: or_none(number, metric.get("score")) for name, metric in metrics.items()}),
        latency=finite(case.get("completionTime")),
        tokens=total(case.get("inputTokenCount"), case.get("outputTokenCount")),
        cost=finite(case.get("tokenCost")),
    )
