"""promptfoo's CSV: the variables, then a group of columns for each prompt and provider."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, FAIL
from evalstore.readers import fields, harness, promptfoo, promptfoo_judges, values
from evalstore.readers.harness_results import Result
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table

_COLUMN = re.compile(r"\[([^\]\n]+)\] ?(.*)", re.DOTALL)
_PACKED = re.compile(r"\[(PASS|FAIL|ERROR)\] ?(?:\(([^\n]*)\)(?=\n|$))?(.*)", re.DOTALL)


def read(table: Table, options: ReadOptions) -> FileReading:
    reading = harness.finish(FileReading(table.name, "promptfoo CSV"), _results(table), options, table.unit)
    reading.trials = list(reading.trials)
    outages = [trial for trial in reading.trials if promptfoo_judges.reports_outage(trial.reason)]
    if outages:
        reading.notes.append(
            f"Results whose reason reports an outage count as errors: {len(outages)}. The CSV has only the last "
            "reason, so another assertion may have failed. `promptfoo eval -o results.json` keeps them all."
        )
    return reading


class _ResultColumns(NamedTuple):
    """The columns of one prompt and provider."""

    variant: str
    columns: slice


def _results(table: Table) -> Iterator[Result]:
    for chunk in table.chunks:
        names = list(chunk.names)
        if fields.squash(names[0]) == "description":
            names[0] = "Description"
        groups = _groups(names, table)
        variable_names = names[: groups[0].columns.start]
        for row, *cells in zip(chunk.rows, *chunk.columns, strict=True):
            cells = list(map(_without_escape, cells))
            variables = dict(zip(variable_names, cells, strict=False))
            name = promptfoo.own_name(variables.pop("Description", ""))
            input, expected = promptfoo.case_text(variables)
            for variant, columns in groups:
                if not any(cells[columns]):  # This test does not run on this provider.
                    continue
                grading = _grading(names[columns], cells[columns])
                result = Result(
                    record={"vars": variables, "description": name} | variables | grading,
                    row=row,
                    id=name,
                    identity=input or expected,
                    detail=promptfoo.file_references(variables),
                    metadata=promptfoo.type_variables(variables),
                    variant=variant,
                    input=input,
                    expected=expected,
                )
                yield _graded(result, grading, table)


def _groups(names: list[str], table: Table) -> list[_ResultColumns]:
    """A group starts at each column that is called "[provider] prompt"."""
    starts, matrix = [], []
    for index, name in enumerate(names):
        match = _COLUMN.fullmatch(name)
        if match:
            starts.append(index)
            matrix.append((match[1], match[2]))
    if not starts or "Description" in names[starts[0] :]:
        raise EvalstoreError(
            f'{table.name} lacks the expected columns: variables, then "[provider] prompt".',
            "Record the file as promptfoo wrote it.",
        )
    ends = [*starts[1:], len(names)]
    variants = promptfoo.variants(matrix)
    return [
        _ResultColumns(variant, slice(start, end)) for variant, start, end in zip(variants, starts, ends, strict=True)
    ]


def _without_escape(cell: str) -> str:
    """promptfoo puts an apostrophe before a cell that a spreadsheet would take for a formula."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def _grading(names: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    """Return one group's output, status, score, named scores and reason."""
    group = {fields.snake(name): cell for name, cell in zip(names[1:], cells[1:], strict=True)}
    packed = None if "status" in group else _PACKED.fullmatch(cells[0])
    if not packed:
        return group | {"output": cells[0]}
    # Older releases write "[PASS] (0.93, metric: 1.00)", the output and the reason in one cell.
    status, numbers, rest = packed.groups(default="")
    score, *named = numbers.split(", ")
    output, *reason = re.split(r"\n\n(?:Pass|Fail) Reason: ", rest, maxsplit=1)
    scores = {}
    for entry in named:
        metric, _, value = entry.rpartition(": ")
        with suppress(ValueError):
            scores[metric] = float(value)
    unpacked = {"status": status, "score": score, "named_scores": values.text(scores), "output": output.strip()}
    return {"grader_reason": "".join(reason)} | group | unpacked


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
    result.output = group["output"]
    result.reason = group.get("grader_reason", "")
    result.scores = values.named_numbers(values.structure(group.get("named_scores")))
    if result.outcome == FAIL and promptfoo_judges.reports_outage(result.reason):
        result.outcome = ERROR
        result.scores = {}  # The file does not say which of them took the judge's 0.
    return result
