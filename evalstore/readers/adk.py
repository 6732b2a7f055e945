"""Google ADK's eval set results, whose verdicts are status codes."""

from typing import Any

from evalstore.readers import fields, plain
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table
from evalstore.readers.values import label, obj, objects, text

_STATUSES = {"1": "passed", "2": "failed", "3": "not_evaluated", "4": "not_evaluated"}


def read(table: Table, options: ReadOptions) -> FileReading:
    def standard(case: dict[str, Any]) -> list[dict[str, Any]]:
        own = _snake(case)
        metrics = list(map(_snake, objects(own.get("overall_eval_metric_results"))))
        for metric in metrics:
            metric["eval_status"] = _status(metric.get("eval_status"))
            # A metric passes at its threshold or above. Those without one only count calls, tokens or seconds.
            if metric.get("threshold") is not None:
                reading.better[text(metric.get("metric_name"))] = "higher"
        turns = list(map(_snake, objects(own.get("eval_metric_result_per_invocation"))))
        failed = [text(metric.get("metric_name")) for metric in metrics if metric["eval_status"] == "failed"]
        return [
            {
                "eval_id": own.get("eval_id"),
                "eval_set_id": own.get("eval_set_id"),
                "final_eval_status": _status(own.get("final_eval_status")),
                "overall_eval_metric_results": metrics,
                # A simulated user words the later turns anew in each run.
                "input": _said(turns[:1], "expected_invocation", "user_content"),
                "expected": _said(turns, "expected_invocation", "final_response"),
                "output": _said(turns, "actual_invocation", "final_response"),
                "reason": f"Below the threshold: {', '.join(failed)}." if failed else "",
                "trial": own.get("repetition_index"),
            }
        ]

    preset = {"passed": "final_eval_status", "scores": "overall_eval_metric_results"}
    reading = plain.read(table.rewritten(standard), options, format="ADK", preset=preset)
    return reading


def _snake(record: object) -> dict[str, Any]:
    """The web interface writes the same records in camel case."""
    return {fields.snake(key): value for key, value in obj(record).items()}


def _status(code: object) -> object:
    return _STATUSES.get(label(code), code)


def _said(turns: list[dict[str, Any]], side: str, key: str) -> str:
    parts = [part for turn in turns for part in objects(obj(_snake(turn.get(side)).get(key)).get("parts"))]
    return "\n".join(text(part["text"]) for part in parts if part.get("text"))
