"""LangSmith's `to_pandas()`: a run a row, with each evaluator's result in `feedback.KEY`."""

from typing import Any

from evalstore.readers import fields, scorers, values
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.scorers import GradedCase
from evalstore.readers.tables import Table


def read(table: Table, options: ReadOptions) -> FileReading:
    runs = list(scorers.records(table))
    columns = _feedback_columns([run for _, run in runs])
    cases = []
    for number, run in runs:
        grades = {}
        for column in columns:
            name = _score_name(column)
            if values.text(run.get(column)):
                grades[name] = scorers.grade_of(name, run[column], decimal_comma=table.decimal_comma)
            else:
                grades[name] = scorers.raised(name)
        row = {column: cell for column, cell in run.items() if _is_field(column)}
        cases.append(GradedCase(number=number, row=row, grades=grades, mappable=run))
    # Repetitions share the example's id.
    preset = {"id": "example_id", "latency": "execution_time"}
    return scorers.read(table, cases, options, format="LangSmith", preset=preset)


def _is_field(column: str) -> bool:
    """`id` is new in each run, and pandas writes its index under no name."""
    return not column.startswith(("feedback.", "Unnamed: ")) and column not in ("id", "")


def _feedback_columns(runs: list[dict[str, Any]]) -> list[str]:
    """Return the columns that every run should have filled.

    For an evaluator that raises, the SDK guesses the key, and a wrong guess makes a column that is always blank.
    So does an evaluator that raised every time. Only then is the column the first run's, and its only gap.
    """
    names: dict[str, None] = {}
    for run in runs:
        names |= dict.fromkeys(run)
    order = list(names)
    columns = [name for name in order if name.startswith("feedback.")]
    filled = [column for column in columns if any(values.text(run.get(column)) for run in runs)]
    if not all(values.text(runs[0].get(column)) for column in filled):
        return filled
    # pandas puts the columns that the first run lacks at the end.
    late = order[order.index("id") :] if "id" in order else []
    return [column for column in columns if column in filled or column not in late]


def _score_name(column: str) -> str:
    """Stored histories have these names, which the plain reader gave such columns."""
    name = fields.snake(column.removeprefix("feedback.").removesuffix(".score"))
    if " " in column or name == "score":
        return fields.snake(column)
    return name
