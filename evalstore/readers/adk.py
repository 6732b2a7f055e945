"""Google ADK's eval set results, whose verdicts are status codes."""

import re
from collections import defaultdict
from typing import Any

from evalstore.model.trial import FAIL, PASS
from evalstore.readers import fields, scorers
from evalstore.readers.details import Details, ScorerResult
from evalstore.readers.reading import Direction, FileReading, ReadOptions
from evalstore.readers.scorers import GradedCase, ScorerGrade
from evalstore.readers.tables import Table
from evalstore.readers.values import finite, label, obj, objects, structure, text

Metric = dict[str, Any]
_STATUSES = {"1": "passed", "2": "failed", "3": "not_evaluated", "4": "informational"}
_BUILT_IN_RISING = re.compile(r"hallucinations_v\d+")
"""It is the share of sentences that are grounded."""


def read(table: Table, options: ReadOptions) -> FileReading:
    cases = []
    by_name: defaultdict[str, list[Metric]] = defaultdict(list)
    for number, record in scorers.records(table):
        case = _snake(record)
        metrics = _metrics(case)
        for metric in metrics:
            by_name[text(metric.get("metric_name"))].append(metric)
        cases.append(_graded_case(number, case, metrics))
    reading = scorers.read(table, cases, options, format="ADK", preset={"id": "eval_id"})
    for name, results in by_name.items():
        direction = _direction(name, results)
        if direction:
            reading.better[name] = direction
    return reading


def _metrics(case: dict[str, Any]) -> list[Metric]:
    metrics = list(map(_snake, objects(structure(case.get("overall_eval_metric_results")))))
    pairs = case.get("eval_metric_results")
    if not metrics and isinstance(pairs, list):
        # Early releases write each metric and its result as a pair.
        for pair in map(objects, pairs):
            if len(pair) == 2:
                metrics.append(_snake(pair[0] | pair[1]))
    for metric in metrics:
        metric["eval_status"] = _status(metric.get("eval_status"))
    return metrics


def _graded_case(number: int, case: dict[str, Any], metrics: list[Metric]) -> GradedCase:
    """Decide as ADK's `get_run_status` does.

    `final_eval_status` alone fails a case whose inference raised, and passes one whose judge did.
    """
    status = _status(case.get("final_eval_status"))
    turns = list(map(_snake, objects(structure(case.get("eval_metric_result_per_invocation")))))
    grades = {text(metric.get("metric_name")): _grade(metric) for metric in metrics}
    row = {
        "eval_id": case.get("eval_id"),
        # A simulated user words the later turns anew in each run.
        "input": _said(turns[:1], "expected_invocation", "user_content"),
        "expected": _said(turns, "expected_invocation", "final_response"),
        "output": _said(turns, "actual_invocation", "final_response"),
        "trial": case.get("repetition_index"),
    }
    has_results = bool(metrics) or any(turn.get("eval_metric_results") for turn in turns)
    if status == "failed" and not has_results:
        row["error"] = "The agent raised before any metric ran."
    elif status == "failed":
        grades["final_eval_status"] = ScorerGrade(verdict=FAIL)
    elif status == "passed":
        grades["final_eval_status"] = ScorerGrade(verdict=PASS)
    mappable = case | {"final_eval_status": status, "overall_eval_metric_results": metrics}
    return GradedCase(number=number, row=row, grades=grades, mappable=mappable, details=_details(turns, metrics))


def _details(turns: list[dict[str, Any]], metrics: list[Metric]) -> Details:
    details = Details(check_results=list(map(_check, metrics)))
    messages = []
    for turn in turns:
        invocation = _snake(turn.get("actual_invocation"))
        steps = _snake(invocation.get("intermediate_data"))
        events = list(map(_snake, objects(steps.get("invocation_events"))))
        for event in events:
            details.model = label(event.get("model_version")) or details.model
        contents = [event.get("content") for event in events]
        # Early releases list the calls and their results instead of the events.
        contents += [{"parts": [{"function_call": call} for call in objects(steps.get("tool_uses"))]}]
        contents += [{"parts": [{"function_response": each} for each in objects(steps.get("tool_responses"))]}]
        if invocation.get("final_response") not in contents:
            contents.append(invocation.get("final_response"))
        messages += _spoken_by("user", [invocation.get("user_content")]) + _spoken_by("model", contents)
    details.add_conversation(messages)
    details.had_tools()
    return details


def _spoken_by(role: str, contents: list[Any]) -> list[dict[str, Any]]:
    return [content | {"role": role} for content in objects(contents) if content.get("parts")]


def _check(metric: Metric) -> ScorerResult:
    """A metric that goes by rubrics gives its reasons for each of them."""
    rubrics = map(_snake, objects(_snake(metric.get("details")).get("rubric_scores")))
    reasons = [f"{text(each.get('rubric_id'))}: {text(each['rationale'])}" for each in rubrics if each.get("rationale")]
    passed = {"passed": True, "failed": False}.get(metric["eval_status"])
    return ScorerResult(text(metric.get("metric_name")), passed, "\n".join(reasons), finite(metric.get("score")))


def _grade(metric: Metric) -> ScorerGrade:
    name = text(metric.get("metric_name"))
    score = finite(metric.get("score"))
    if metric["eval_status"] == "not_evaluated":
        return scorers.raised(name, "the metric was not evaluated.")
    if metric["eval_status"] == "failed":
        return ScorerGrade(score=score, verdict=FAIL, reason=f"{name} missed its threshold.")
    return ScorerGrade(score=score)


def _direction(name: str, results: list[Metric]) -> Direction | None:
    """A custom metric sets its own status, so the side of the threshold on which it passes shows its direction."""
    if _BUILT_IN_RISING.fullmatch(name):
        return "higher"
    gated = False
    seen = set()
    for result in results:
        score = finite(result.get("score"))
        threshold = finite(result.get("threshold"))
        if score is None or threshold is None or result["eval_status"] not in ("passed", "failed"):
            continue
        gated = True
        if score != threshold:
            seen.add((result["eval_status"], "above" if score > threshold else "below"))
    rises = bool(seen & {("passed", "above"), ("failed", "below")})
    falls = bool(seen & {("passed", "below"), ("failed", "above")})
    if falls:
        return None if rises else "lower"
    # A threshold of 0 that everything passes is too little to overrule a name such as `toxicity`.
    if scorers.names_fault(name) and ("failed", "below") not in seen:
        return None
    return "higher" if gated else None


def _snake(record: object) -> dict[str, Any]:
    """The web interface writes the same records in camel case."""
    return {fields.snake(key): value for key, value in obj(record).items()}


def _status(code: object) -> str:
    """Return a status in lower case, from its number or from a name such as "EvalStatus.PASSED"."""
    spelled = label(code)
    return _STATUSES.get(spelled, spelled.rpartition(".")[2].lower())


def _said(turns: list[dict[str, Any]], side: str, key: str) -> str:
    lines = []
    for turn in turns:
        content = obj(_snake(turn.get(side)).get(key))
        for part in objects(content.get("parts")):
            if part.get("text"):
                lines.append(text(part["text"]))
    return "\n".join(lines)
