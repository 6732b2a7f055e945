"""Google ADK's eval set results, whose verdicts are status codes."""

from typing import Any

from evalstore.readers import fields, plain
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table
from evalstore.readers.values import label, obj, objects, text

_STATUSES = {"1": "passed", "2": "failed", "3": "not_evaluated", "4": "not_evaluated"}


def read(table: Table, options: ReadOptions) -> FileReading:
    def rewrite(record: dict[str, Any]) -> list[dict[str, Any]]:
        case = _snake(record)
        metrics = _metrics(case)
        for metric in metrics:
            # A metric passes at its threshold or above. Those without one only count calls, tokens or seconds.
            if metric.get("threshold") is not None:
                reading.better[text(metric.get("metric_name"))] = "higher"
        return [_plain_row(case, metrics)]

    preset = {"passed": "final_eval_status", "scores": "overall_eval_metric_results"}
    # Rows are rewritten only as the trials are consumed, and by then `reading` is set.
    reading = plain.read(table.rewritten(rewrite), options, format="ADK", preset=preset)
    return reading


def _metrics(case: dict[str, Any]) -> list[dict[str, Any]]:
    metrics = list(map(_snake, objects(case.get("overall_eval_metric_results"))))
    for metric in metrics:
        metric["eval_status"] = _status(metric.get("eval_status"))
    return metrics


def _plain_row(case: dict[str, Any], metrics: list[dict[str, Any]]) -> dict[str, Any]:
    turns = list(map(_snake, objects(case.get("eval_metric_result_per_invocation"))))
    failed = [text(metric.get("metric_name")) for metric in metrics if metric["eval_status"] == "failed"]
    return {
        "eval_id": case.get("eval_id"),
        "eval_set_id": case.get("eval_set_id"),
        "final_eval_status": _status(case.get("final_eval_status")),
        "overall_eval_metric_results": metrics,
        # A simulated user words the later turns anew in each run.
        "input": _said(turns[:1], "expected_invocation", "user_content"),
        "expected": _said(turns, "expected_invocation", "final_response"),
        "output": _said(turns, "actual_invocation", "final_response"),
        "reason": f"Below the threshold: {', '.join(failed)}." if failed else "",
        "trial": case.get("repetition_index"),
    }


def _snake(record: object) -> dict[str, Any]:
    """The web interface writes the same records in camel case."""
    return {fields.snake(key): value for key, value in obj(record).items()}


def _status(code: object) -> object:
    return _STATUSES.get(label(code), code)


def _said(turns: list[dict[str, Any]], side: str, key: str) -> str:
    lines = []
    for turn in turns:
        content = obj(_snake(turn.get(side)).get(key))
        for part in objects(content.get("parts")):
            if part.get("text"):
                lines.append(text(part["text"]))
    return "\n".join(lines)
