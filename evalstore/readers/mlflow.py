"""The `result_df` of `mlflow.genai.evaluate`: a trace a row, with each scorer's value in `NAME/value`."""

from typing import Any

from evalstore.readers import fields, plain, values
from evalstore.readers import vocabulary as words
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table


def read(table: Table, options: ReadOptions) -> FileReading:
    table, first = table.peeked()
    columns = dict(zip(first.names, first.columns, strict=True)) if first else {}
    # What a case expects is in such columns too.
    graded = [name for name in columns if name.endswith("/value") and not words.NOT_A_RESULT.match(fields.snake(name))]
    verdicts = [name for name in graded if _is_yes_or_no(set(map(values.word, columns[name])) - {""})]
    mapped = {name for name in columns if any(name in path for path in options.map.values())}

    def standard(row: dict[str, Any]) -> list[dict[str, Any]]:
        errors = [values.message(cell) for name, cell in row.items() if name.endswith("/error_message")]
        failed = [name for name in verdicts if values.word(row.get(name)) in ("no", "false", "fail")]
        reasons = [values.text(row.get(name.removesuffix("value") + "rationale")) for name in failed]
        scores = {name.removesuffix("/value"): _number(row.get(name)) for name in graded}
        tags = values.tag_pairs(row.get("tags"))
        own = {name: cell for name, cell in row.items() if name in verdicts or name in mapped}
        return [
            own
            | {
                "request": values.structure(row.get("request")),
                "response": row.get("response"),
                "expected": row.get("expected_response/value") or row.get("expected_facts/value"),
                # A check that failed settles the case, whatever became of the other scorers.
                "error": row.get("state") == "ERROR" or ("" if failed else "\n".join(filter(None, errors))),
                "reason": "\n".join(filter(None, reasons)),
                "scores": {name: score for name, score in scores.items() if score is not None},
                "latency_ms": row.get("execution_duration"),
                "tags": {key: value for key, value in tags.items() if not key.startswith("mlflow.")},
            }
        ]

    preset = {"input": "request"}
    if verdicts:
        preset["passed"] = fields.AND.join(verdicts)
    return plain.read(table.rewritten(standard), options, format="MLflow", preset=preset)


def _is_yes_or_no(spelled: set[str]) -> bool:
    return bool(spelled) and spelled <= {"yes", "no", "true", "false", "pass", "fail"}


def _number(cell: object) -> float | None:
    said = {"yes": 1.0, "pass": 1.0, "no": 0.0, "fail": 0.0}
    return said.get(values.word(cell), values.or_none(values.number, cell))
