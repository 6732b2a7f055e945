"""promptfoo's CSV: the variables, then a group of columns for each prompt and provider."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from evalstore.errors import EvalstoreError
from evalstore.readers import fields, harness, promptfoo, values
from evalstore.readers.harness_results import Result
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table

_COLUMN = re.compile(r"\[([^\]\n]+)\] ?(.*)", re.DOTALL)
_PACKED = re.compile(r"\[(PASS|FAIL|ERROR)\] ?(?:\(([^\n]*)\)(?=\n|$))?(.*)", re.DOTALL)


def read(table: Table, options: ReadOptions) -> FileReading:
    return harness.finish(FileReading(table.name, "promptfoo CSV"), _results(table), options, table.unit)


def _results(table: Table) -> Iterator[Result]:
    for chunk in table.chunks:
        first, *others = chunk.names
        names = ["Description" if fields.squash(first) == "description" else first, *others]
        columns = {index: match for index, name in enumerate(names) if (match := _COLUMN.fullmatch(name))}
        if not columns or "Description" in names[min(columns) :]:
            raise EvalstoreError(
                f'{table.name} lacks the expected columns: variables, then "[provider] prompt".',
                "Record the file as promptfoo wrote it.",
            )
        starts = list(columns)
        variants = promptfoo.variants([(match[1], match[2]) for match in columns.values()])
        for row, *cells in zip(chunk.rows, *chunk.columns, strict=True):
            cells = [cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell for cell in cells]
            variables = dict(zip(names[: starts[0]], cells, strict=False))
            name = promptfoo.own_name(variables.pop("Description", ""))
            input, expected = promptfoo.case_text(variables)
            for start, end, variant in zip(starts, [*starts[1:], len(names)], variants, strict=True):
                if not any(cells[start:end]):  # This test does not run on this provider.
                    continue
                group = _group(names[start:end], cells[start:end])
                result = Result(
                    record={"vars": variables, "description": name} | variables | group,
                    row=row,
                    id=name,
                    identity=input or expected,
                    detail=promptfoo.file_references(variables),
                    metadata=promptfoo.type_variables(variables),
                    variant=variant,
                    input=input,
                    expected=expected,
                )
                yield _graded(result, group, table)


def _group(names: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    group = {fields.snake(name): cell for name, cell in zip(names[1:], cells[1:], strict=True)}
    if "status" in group or not (packed := _PACKED.fullmatch(cells[0])):
        return group | {"output": cells[0]}
    # Older releases write "[PASS] (0.93, metric: 1.00)", the output and the reason in one cell.
    score, *named = (packed[2] or "").split(", ")
    output, *reason = re.split(r"\n\n(?:Pass|Fail) Reason: ", packed[3], maxsplit=1)
    scores = {}
    for metric, _, value in (entry.rpartition(": ") for entry in named):
        with suppress(ValueError):
            scores[metric] = float(value)
    unpacked = {"status": packed[1], "score": score, "named_scores": values.text(scores)}
    return {"grader_reason": "".join(reason)} | group | unpacked | {"output": output.strip()}


def _graded(result: Result, group: dict[str, str], table: Table) -> Result:
    result.outcome = values.OUTCOME_WORDS.get(group.get("status", "").lower())
    try:
        result.score = values.number(group.get("score"), table.decimal_comma)
    except ValueError:
        result.outcome = None
    if result.outcome is None:
        raise EvalstoreError(
            f"{table.name}, row {result.row}: {group.get('status', '')[:30]!r} with the score "
            f"{group.get('score', '')[:30]!r} is not PASS, FAIL or ERROR with a number.",
            "Export the results again; `promptfoo eval -o results.json` keeps the most.",
        )
    result.output, result.reason = group["output"], group.get("grader_reason", "")
    result.scores = values.named_numbers(values.structure(group.get("named_scores")))
    return result
