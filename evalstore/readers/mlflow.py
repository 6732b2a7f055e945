"""The `result_df` of `mlflow.genai.evaluate`: a trace a row, with each scorer's value in `NAME/value`."""

from collections.abc import Sequence
from typing import Any

from evalstore.readers import fields, plain, values
from evalstore.readers import vocabulary as words
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table


def read(table: Table, options: ReadOptions) -> FileReading:
    table, first = table.peeked()
    columns = dict(zip(first.names, first.columns, strict=True)) if first else {}
    graded = list(filter(_is_scorers_value, columns))
    verdicts = [name for name in graded if _are_yes_or_no(columns[name])]
    kept = set(verdicts)
    for path in options.map.values():
        kept.update(name for name in columns if name in path)

    def rewrite(trace: dict[str, Any]) -> list[dict[str, Any]]:
        own = {name: cell for name, cell in trace.items() if name in kept}
        return [own | _plain_row(trace, graded, verdicts)]

    preset = {"input": "request"}
    if verdicts:
        preset["passed"] = fields.AND.join(verdicts)
    return plain.read(table.rewritten(rewrite), options, format="MLflow", preset=preset)


def _is_scorers_value(name: str) -> bool:
    """What a case expects is in NAME/value columns too."""
    return name.endswith("/value") and not words.NOT_A_RESULT.match(fields.snake(name))


def _are_yes_or_no(cells: Sequence[object]) -> bool:
    spelled = set(map(values.word, cells)) - {""}
    return bool(spelled) and spelled <= {"yes", "no", "true", "false", "pass", "fail"}


def _plain_row(trace: dict[str, Any], graded: list[str], verdicts: list[str]) -> dict[str, Any]:
    failed = [name for name in verdicts if values.word(trace.get(name)) in ("no", "false", "fail")]
    reasons = [values.text(trace.get(name.removesuffix("value") + "rationale")) for name in failed]
    scores = {name.removesuffix("/value"): _number(trace.get(name)) for name in graded}
    tags = values.tag_pairs(trace.get("tags"))
    own_tags = {key: value for key, value in tags.items() if not key.startswith("mlflow.")}
    return {
        "request": values.structure(trace.get("request")),
        "response": trace.get("response"),
        "expected": trace.get("expected_response/value") or trace.get("expected_facts/value"),
        "error": _error(trace, has_failed=bool(failed)),
        "reason": "\n".join(filter(None, reasons)),
        "scores": values.named_numbers(scores),
        "latency_ms": trace.get("execution_duration"),
        "tags": own_tags,
    }


def _error(trace: dict[str, Any], *, has_failed: bool) -> bool | str:
    if trace.get("state") == "ERROR":
        return True
    if has_failed:  # A check that failed settles the case, whatever became of the other scorers.
        return ""
    messages = [values.message(cell) for name, cell in trace.items() if name.endswith("/error_message")]
    return "\n".join(filter(None, messages))


def _number(cell: object) -> float | None:
    said = {"yes": 1.0, "pass": 1.0, "no": 0.0, "fail": 0.0}
    return said.get(values.word(cell), values.or_none(values.number, cell))
