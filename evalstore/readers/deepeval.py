"""DeepEval test runs."""

import re
from collections import defaultdict
from itertools import chain
from typing import Any

from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, Outcome
from evalstore.readers import chat, harness, pytest_ids, values
from evalstore.readers.details import ScorerResult
from evalstore.readers.harness_results import Result, records_in, total
from evalstore.readers.reading import Direction, FileReading, ReadOptions
from evalstore.readers.values import finite, label, named_numbers, number, obj, objects, or_none, tag_pairs, text


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    run = obj(obj(document).get("testRunData")) or obj(document)
    cases = []
    for key in ("testCases", "conversationalTestCases"):
        for _, case in records_in(run.get(key), f"{name}, {key} item"):
            cases.append(case)
    model = values.name_if_any(obj(run.get("hyperparameters")).get("model"))
    results = [_result(row, case, model) for row, case in enumerate(cases, 1)]
    # Under `deepeval test run`, an unnamed case takes the name of its pytest test.
    pytest_ids.replace_positions(results)
    reading = FileReading(name, "DeepEval test run")
    reading.may_omit()  # It leaves out skipped cases, and those whose test raised before it was measured.
    _infer_directions(reading, cases)
    return harness.finish(reading, results, options, "case")


def _metrics(case: dict[str, Any]) -> dict[str, dict[str, Any]]:
    found = objects(case.get("metricsData") or case.get("metricsMetadata"))
    return {text(metric.get("name") or metric.get("metric")): metric for metric in found}


def _infer_directions(reading: FileReading, cases: list[dict[str, Any]]) -> None:
    """Toxicity and others changed direction between releases. The side of the threshold that succeeds shows it."""
    seen: defaultdict[str, set[Direction]] = defaultdict(set)
    for case in cases:
        for name, metric in _metrics(case).items():
            direction = _direction(metric)
            if direction:
                seen[name].add(direction)
    for name, directions in seen.items():
        if len(directions) == 1:
            reading.better[name] = directions.pop()


def _direction(metric: dict[str, Any]) -> Direction | None:
    success = metric.get("success")
    if metric.get("error") or not isinstance(success, bool):
        return None
    score = finite(metric.get("score"))
    threshold = finite(metric.get("threshold"))
    if score is None or threshold is None or score == threshold:
        return None
    is_above = score > threshold
    return "higher" if success == is_above else "lower"


def _outcome(success: object, errors: list[str]) -> Outcome:
    if success is True:
        return PASS
    if errors:
        return ERROR
    return FAIL if success is False else SKIP


def _result(row: int, case: dict[str, Any], model: str) -> Result:
    metrics = _metrics(case)
    errors = _errors(case, metrics)
    input, output = _input_and_output(case)
    scores = {name: or_none(number, metric.get("score")) for name, metric in metrics.items()}
    reason = "\n".join(errors) if errors else _reason(metrics)
    result = Result(
        record=case,
        row=row,
        id=_own_name(label(case.get("name"))),
        detail="\n".join(sorted(metrics)),
        outcome=_outcome(case.get("success"), errors),
        verdicts=_verdicts(metrics),
        metadata=obj(case.get("metadata") or case.get("additionalMetadata")),
        tags=tag_pairs(case.get("tags")),
        input=input,
        expected=text(case.get("expectedOutput") or case.get("expectedOutcome")),
        output=output,
        reason=reason,
        scores=named_numbers(scores),
        latency=finite(case.get("completionTime")),
        tokens=total(case.get("inputTokenCount"), case.get("outputTokenCount")),
        cost=finite(case.get("tokenCost")),
        model=model,
        check_results=[_check(name, metric, scores[name]) for name, metric in metrics.items()],
        made_calls=False,
    )
    _add_conversation(result, case)
    return result


def _check(name: str, metric: dict[str, Any], score: float | None) -> ScorerResult:
    if metric.get("error"):
        return ScorerResult(name, None, text(metric["error"]))
    success = metric.get("success")
    return ScorerResult(name, success if isinstance(success, bool) else None, text(metric.get("reason")), score)


def _add_conversation(result: Result, case: dict[str, Any]) -> None:
    """`context` is what should have been retrieved, and `retrievalContext` what was."""
    turns = objects(case.get("turns"))
    if turns:
        result.add_conversation([turn | {"tool_calls": _calls(turn)} for turn in turns])
    result.add_calls(_calls(case))
    retrieved = [part["retrievalContext"] for part in (case, *turns) if isinstance(part.get("retrievalContext"), list)]
    if retrieved:
        result.add_contexts(list(chain.from_iterable(retrieved)))
    if case.get("expectedTools"):
        result.had_tools()


def _calls(record: dict[str, Any]) -> list[dict[str, Any]] | None:
    """A call with no parameters leaves them out, and its description must not be taken for them."""
    if record.get("toolsCalled") is None:
        return None
    return [{"inputParameters": None} | call for call in objects(record["toolsCalled"])]


def _own_name(name: str) -> str:
    """DeepEval names an unnamed case after its position."""
    return "" if re.fullmatch(r"(conversational_)?test_case_\d+", name) else name


def _errors(case: dict[str, Any], metrics: dict[str, dict[str, Any]]) -> list[str]:
    graders = dict(metrics)
    for classification in objects(case.get("classifications")):
        graders[text(classification.get("name"))] = classification
    return [f"{name}: {text(grader['error'])}" for name, grader in graders.items() if grader.get("error")]


def _verdicts(metrics: dict[str, dict[str, Any]]) -> dict[str, Outcome]:
    """Metrics differ in direction, so a verdict is never worked out from the threshold."""
    verdicts: dict[str, Outcome] = {}
    for name, metric in metrics.items():
        if metric.get("success") in (True, False):
            verdicts[name] = PASS if metric["success"] else FAIL
    return verdicts


def _reason(metrics: dict[str, dict[str, Any]]) -> str:
    """Return the reasons of the metrics that failed, or of all if none did."""
    failed = [name for name, metric in metrics.items() if metric.get("success") is False]
    lines = []
    for name in failed or metrics:
        reason = text(metrics[name].get("reason"))
        if reason:
            lines.append(f"{name}: {reason}")
    return "\n".join(lines)


def _input_and_output(case: dict[str, Any]) -> tuple[str, str]:
    asked, replies = [], []
    for turn in objects(case.get("turns") or case.get("messages")):
        if turn.get("role") == "assistant":
            replies.append(turn)
        else:
            asked.append({"role": "user", "content": turn.get("content", turn.get("input"))})
    # A simulated user says something new in each run; the scenario stays.
    input = text(case.get("input") or case.get("scenario"))
    if asked and not input:
        input = chat.conversation(asked)
    output = text(case.get("actualOutput"))
    if replies and not output:
        output = chat.conversation(replies)
    return input, output
