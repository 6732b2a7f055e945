"""Describe the columns of a home-made table, nested ones too, by their names and by what they hold."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse, islice
from math import isfinite
from typing import Any, Final, Literal, NamedTuple

from evalstore.model.trial import FAIL, PASS
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import Columns

Kind = Literal["blank", "flag", "outcome", "number", "text", "structure"]

_SAMPLE = 200
_MOST_CELLS = 2000
_MOST_WORDS = 12
_DEPTH = 3
_MOST_NESTED = 300
_YES_OR_NO: Final = {word for word in values.BOOLEAN_WORDS if not word[0].isdigit() and word not in "tf"}


class TableColumn(NamedTuple):
    path: str
    steps: tuple[str, ...]
    """The path in snake case, less a last step such as `value` that adds nothing to the one before."""
    kind: Kind
    cells: Sequence[Any]
    """Those that are not blank."""
    source: str
    """The column of the table that holds it."""

    @property
    def name(self) -> str:
        return self.steps[-1]

    @property
    def parents(self) -> tuple[str, ...]:
        return self.steps[:-1]

    @property
    def numbers(self) -> list[float]:
        found = (_number(cell) for cell in self.cells) if self.kind == "number" else ()
        return [number for number in found if number is not None]

    @property
    def is_yes_or_no(self) -> bool:
        """Whole numbers only: a 1.0 is more likely a score that happens to be full."""
        if self.kind == "number":
            return set(map(str, self.cells)) <= {"0", "1"}
        return self.kind in ("flag", "outcome")

    @property
    def score_name(self) -> str:
        own = [step for step in self.parents if not words.RESULT_HOLDER.search(step) and step not in self.name]
        return "_".join([*own, self.name]) if own or self.name != "score" else "_".join(self.steps)


def survey(columns: Columns, name: str) -> Iterator[TableColumn]:
    """Yield a column, and then whatever is nested in it."""
    whole = describe(columns, name, name.split(".") if " " not in name else [name], name)
    yield whole
    if whole.kind != "structure":
        return
    seen: dict[tuple[str, ...], int] = {}
    sample = whole.cells[:: len(whole.cells) // _SAMPLE + 1]
    for cell in sample:
        for keys in _paths(values.structure(cell), (name,)):
            seen[keys] = seen.get(keys, 0) + 1
    for keys, count in list(seen.items())[:_MOST_NESTED]:
        # Keys that few rows share are data, such as the names of the tools that were called.
        if 2 * count >= len(sample) or _is_holder(keys[-2]) or keys[-1] == "error":
            yield describe(columns, ".".join(keys), keys, name)


def _is_holder(key: str) -> bool:
    return bool(words.RESULT_HOLDER.search(fields.snake(key)) or words.CHECK_HOLDER.search(fields.snake(key)))


def _paths(value: object, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if len(above) <= _DEPTH and (isinstance(value, dict) or (isinstance(value, list) and _is_holder(above[-1]))):
        for key, inner in values.entries(value).items():
            yield (*above, key)
            yield from _paths(inner, (*above, key))


def describe(columns: Columns, path: str, keys: Sequence[str], source: str) -> TableColumn:
    steps = [step for step in map(fields.snake, keys) if step] or [""]
    if len(steps) > 1 and steps[-1] in values.ENTRY_SCORES and not _is_generic(steps[-2]):
        steps.pop()
    cells = [cell for cell in columns.at(path) or () if not _is_blank(cell)]
    return TableColumn(path=path, steps=tuple(steps), kind=_kind(cells, steps[-1]), cells=cells, source=source)


def _is_generic(step: str) -> bool:
    return bool(words.RESULT_HOLDER.search(step)) and "_" not in step


def _is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return len(cell) < 9 and cell.strip().lower() in values.BLANKS
    return cell is None or cell != cell


def _number(cell: Any) -> float | None:
    if isinstance(cell, str) and len(cell) > 40:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        return values.finite(float(cell))
    return values.or_none(lambda one: values.number(one, decimal_comma=True), cell)


def _is_number(cell: object) -> bool:
    return _number(cell) is not None or values.word(cell).lstrip("+-") == "inf"


def _are_floats(cells: Sequence[Any]) -> bool:
    with suppress(TypeError, ValueError, OverflowError):
        return isfinite(sum(map(float, cells)))
    return False


def _kind(cells: Sequence[Any], name: str) -> Kind:
    if not cells:
        return "blank"
    if set(map(type, cells)) & {dict, list} or isinstance(values.structure(cells[0]), dict | list):
        return "structure"
    if all(isinstance(cell, str) and len(cell) > 40 for cell in cells[:5]):
        return "text"
    distinct = list({(type(cell), cell): cell for cell in cells[:_MOST_CELLS]}.values())
    if all(values.word(cell) in _YES_OR_NO for cell in distinct):
        return "flag"
    if _are_floats(distinct):
        return "number"
    odd = list(islice(filterfalse(_is_number, distinct), _MOST_WORDS + 1))
    if len(odd) > _MOST_WORDS:
        return "text"
    # A grader that fails leaves a message in its column of scores.
    if not odd or (words.is_score(name) and 2 * sum(map(cells.count, odd)) < len(cells)):
        return "number"
    if len(distinct) > _MOST_WORDS:
        return "text"
    outcomes = [cell for cell in distinct if values.or_none(values.verdict, cell)]
    decisive = any(map(values.says_yes_or_no, distinct)) or (
        {PASS, FAIL} <= {values.verdict(cell) for cell in outcomes}
    )
    return "outcome" if decisive and 2 * sum(map(cells.count, outcomes)) >= len(cells) else "text"
