"""What DSPy's `Evaluate` writes for `save_as_json` and `save_as_csv`.

A row has the example's fields, then the prediction's, and last the metric under its function's name. A field that
both have is written twice, as `example_NAME` and `pred_NAME`. If the program or the metric raised, the row has only
the example's fields, with no prefix, and a score of 0.

A row that crashed is an error. A file with no `example_NAME` and `pred_NAME` pair needs `--from dspy`, unless every row
crashed in a suite that DSPy has written before.
"""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, FAIL, PASS, Outcome
from evalstore.readers import fields, harness, values
from evalstore.readers.harness_results import Result
from evalstore.readers.reading import FileReading, ReadOptions, Settled
from evalstore.readers.tables import Chunk, Table

_Row = dict[str, Any]

_REASONING = ("reasoning", "rationale")
_OFTEN_PREDICTED = (*_REASONING, "query", "prompt")
_BOOLEANS: dict[str, Outcome] = {"True": PASS, "true": PASS, "False": FAIL, "false": FAIL}
_GRADE = re.compile(r"(^|_)(em|f1|match|correct|passed|accuracy|precision|recall|rouge\w*|bleu|similarity)$")
_USAGE = re.compile(r"(^|_)(time|seconds|ms|latency|tokens|cost|usd)$")
_SCORE_WITH_FEEDBACK = re.compile(r"Prediction\(.*?^\s*score=([^,\n]+)", re.DOTALL | re.MULTILINE)


class _FieldOrder(NamedTuple):
    """What the columns hold. A shared field goes by its name without a prefix."""

    metric: str
    shared: list[str]
    example: list[str]
    """The fields that are certainly the example's."""
    either: list[str]
    """Those that stand where the example's end and the prediction's begin."""
    prediction: list[str]


def recognises(first: Chunk) -> bool:
    """A script's own table may have such prefixes too, but then it has more than one result, or ends in a cost."""
    rows = [row for _, row in first.records()]
    layout = _layout(first.names, rows)
    if layout is None:
        return False
    if not layout.shared:
        return layout.metric == "<lambda>"
    if _USAGE.search(fields.snake(layout.metric)):
        return False
    if fields.keys_of((layout.metric,)).keys() - {"passed", "status", "score"}:
        return False
    return not any(_is_result(name) for name in layout.prediction if name not in layout.shared)


def continues(first: Chunk, settled: Settled) -> bool:
    """Whether a table is what DSPy writes when every row crashed: the examples, and a 0 for the suite's metric."""
    metric = settled.roles.get("metric")
    return first.names[-1] == metric and all(values.text(cell) == "0.0" for cell in first.columns[-1])


def _is_result(name: str) -> bool:
    if _GRADE.search(fields.snake(name)):
        return True
    return bool(fields.keys_of((name,)).keys() & {"passed", "status", "score", "error", "latency", "tokens", "cost"})


def read(table: Table, options: ReadOptions) -> FileReading:
    rows: dict[int, _Row] = {}
    names: dict[str, None] = {}
    with closing(table):
        for chunk in table.chunks:
            rows.update(chunk.records())
            names.update(dict.fromkeys(chunk.names))
    layout = _layout(list(names), list(rows.values()))
    if layout is None:
        raise EvalstoreError(
            f"{table.name} (DSPy) has no rows that end in a metric's score.",
            "Record the file as Evaluate(save_as_json=...) wrote it, or leave out --from.",
        )
    answered = [row for row in rows.values() if not _crashed(row, layout)]
    gives_verdicts = all(values.text(row[layout.metric]) in _BOOLEANS for row in answered)
    reading = FileReading(table.name, f"DSPy {table.format}")
    reading.roles = {"metric": layout.metric}
    if layout.metric != "score":
        reading.better[layout.metric] = "higher"  # DSPy's optimisers maximise it.
    results = [_result(number, row, layout, gives_verdicts=gives_verdicts) for number, row in rows.items()]
    return harness.finish(reading, results, options, table.unit, headline=[layout.metric], unscored=ERROR)


def _layout(names: Sequence[str], rows: list[_Row]) -> _FieldOrder | None:
    """Return None if the columns are not in an order that DSPy could have written."""
    metric = _metric(names, rows)
    if metric is None:
        return None
    # Columns come in the order in which rows first had them, so those after the metric are not in the first row.
    position = names.index(metric)
    before, after = list(names[:position]), names[position + 1 :]
    if any(values.text(rows[0].get(name)) or fields.key_of("error", [name]) for name in after):
        return None
    shared = _shared_fields(names)
    if not shared:
        return _layout_without_prefixes(metric, [*before, *after], rows)
    first_row_crashed = all(f"pred_{field}" in after for field in shared)
    if first_row_crashed:
        before = [f"example_{name}" if name in shared else name for name in before]
        before += [name for name in after if name not in before]
    golds = [before.index(f"example_{field}") for field in shared if f"example_{field}" in before]
    answers = [before.index(f"pred_{field}") for field in shared if f"pred_{field}" in before]
    if not golds or not answers or min(answers) < max(golds):
        return None
    bare = [_without_prefix(name, shared) for name in before]
    end, start = max(golds) + 1, min(answers)
    return _FieldOrder(metric, shared, example=bare[:end], either=bare[end:start], prediction=bare[start:])


def _shared_fields(names: Sequence[str]) -> list[str]:
    golds = [name.removeprefix("example_") for name in names if name.startswith("example_")]
    return [field for field in golds if f"pred_{field}" in names]


def _without_prefix(name: str, shared: list[str]) -> str:
    prefix, _, field = name.partition("_")
    return field if prefix in ("example", "pred") and field in shared else name


def _layout_without_prefixes(metric: str, names: list[str], rows: list[_Row]) -> _FieldOrder | None:
    """With no shared field, only the first field is surely the example's, and only the last the prediction's."""
    if len(names) < 2:
        return None
    ends_in_gold = names[-1] in ("answer", "label") or fields.key_of("expected", names[-1:])
    all_crashed = all(values.text(row[metric]) == "0.0" for row in rows) and not set(names) & set(_REASONING)
    if ends_in_gold and all_crashed:
        return _FieldOrder(metric, [], example=names[:1], either=names[1:], prediction=[])
    return _FieldOrder(metric, [], example=names[:1], either=names[1:-1], prediction=names[-1:])


def _metric(names: Sequence[str], rows: list[_Row]) -> str | None:
    for name in reversed(names):
        if rows and all(_is_score(row.get(name)) for row in rows):
            return name
    return None


def _is_score(cell: object) -> bool:
    try:
        return _score(cell) is not None or str(cell) == "nan"
    except ValueError:
        return False


def _score(cell: object) -> float | None:
    """A metric may return a `Prediction` with a score and feedback, which a CSV file holds as Python prints it."""
    printed = _SCORE_WITH_FEEDBACK.match(values.text(cell))
    return values.number(printed[1] if printed else cell)


def _crashed(row: _Row, layout: _FieldOrder) -> bool:
    columns = [name for name in _REASONING if name in layout.either]
    for field in layout.prediction:
        columns += [f"example_{field}", f"pred_{field}"] if field in layout.shared else [field]
    is_blank = not any(values.text(row.get(name)) for name in columns)
    return is_blank and values.text(row[layout.metric]) not in _BOOLEANS


def _example(row: _Row, layout: _FieldOrder) -> _Row:
    """Return the fields that are, or may be, the example's."""
    example = {}
    for field in [*layout.example, *layout.either]:
        example[field] = row.get(field)
        if field in layout.shared and not values.text(example[field]):
            example[field] = row.get(f"example_{field}")
    return example


def _input_fields(layout: _FieldOrder) -> list[str]:
    """The file does not say which fields are inputs. A case is named by them, so no prediction may be among them."""
    likely = [field for field in layout.either if field not in _OFTEN_PREDICTED]
    usual = fields.key_of("input", layout.example) or fields.key_of("input", likely)
    if usual:
        return [usual]
    own = [field for field in layout.example if field not in layout.shared and not _describes_case(field)]
    if own:
        return own
    # Every example has an input. With one shared field, that is the answer, and the input must follow it.
    following = [field for field in layout.either if field not in _REASONING and not _describes_case(field)]
    if following and len(layout.shared) == 1:
        return following[:1]
    return layout.example


def _describes_case(field: str) -> bool:
    return fields.is_slice(field) or bool(fields.keys_of((field,)).keys() & {"id", "tags", "metadata"})


def _result(number: int, row: _Row, layout: _FieldOrder, *, gives_verdicts: bool) -> Result:
    example = _example(row, layout)
    inputs = _input_fields(layout)
    answers = [field for field in layout.shared if field not in inputs]
    traits = {field: value for field, value in example.items() if _describes_case(field)}
    result = Result(
        record=row,
        row=number,
        id=values.label(fields.pick("id", example)),
        detail=values.text([values.text(example[field]) for field in layout.example]),
        metadata=values.obj(values.structure(fields.pick("metadata", example))) | traits,
        input=_joined({field: example[field] for field in inputs}),
    )
    if answers:
        result.expected = _joined({field: example.get(field) for field in answers})
        result.output = _joined({field: row.get(f"pred_{field}") for field in answers})
    else:
        result.expected = values.text(fields.pick("expected", example) or example.get("answer"))
        result.output = _joined({field: row.get(field) for field in layout.prediction})
    if _crashed(row, layout):
        result.outcome = ERROR
        result.output = ""
        result.reason = "The program or the metric raised an exception."
        return result
    result.reason = values.text(fields.pick("reason", row))
    _add_details(
        result, {field: row.get(field) for field in [*layout.either, *layout.prediction] if field not in inputs}
    )
    _add_metric(result, row, layout.metric, gives_verdicts=gives_verdicts)
    for field in [*layout.example, *layout.either, *layout.prediction]:
        is_spoken_for = field in layout.shared or field in inputs or _describes_case(field)
        if not is_spoken_for and _is_number(row.get(field)):
            result.scores[field] = float(row[field])
    return result


def _add_details(result: Result, prediction: _Row) -> None:
    """`ReAct` numbers the steps of its trajectory, and ends with a call of `finish`, which is no tool."""
    result.add_named({"contexts": prediction.get("context") or prediction.get("passages")} | prediction)
    steps = values.obj(values.structure(prediction.get("trajectory")))
    numbers = [key.removeprefix("tool_name_") for key in steps if key.startswith("tool_name_")]
    calls = [{key: steps.get(f"{key}_{n}") for key in ("tool_name", "tool_args", "observation")} for n in numbers]
    if calls:
        result.add_calls([call for call in calls if call["tool_name"] != "finish"])


def _add_metric(result: Result, row: _Row, metric: str, *, gives_verdicts: bool) -> None:
    cell = values.text(row[metric])
    score = _score(row[metric])
    if _SCORE_WITH_FEEDBACK.match(cell):
        result.reason = cell
    if gives_verdicts:
        result.verdicts[metric] = _BOOLEANS[cell]
    if score is None:
        result.outcome = ERROR
        result.reason = "The metric gave no score."
    elif metric == "score":
        result.score = score
    else:
        result.scores[metric] = score


def _is_number(cell: object) -> bool:
    return bool(re.fullmatch(r"-?\d{1,20}(\.\d+)?(e-\d+)?", values.text(cell)))


def _joined(parts: _Row) -> str:
    """One field stands for itself, and several become an object."""
    if len(parts) == 1:
        return values.text(next(iter(parts.values())))
    return values.text({field: values.text(value) for field, value in parts.items()})
