"""Describe the columns of a home-made table, nested ones too, by their names and by what they hold."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse, islice
from typing import Any, Final, Literal, NamedTuple

from evalstore.model.trial import FAIL, PASS
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import Columns, as_floats

Kind = Literal["blank", "flag", "outcome", "number", "text", "structure"]

_SAMPLE = 200
_MOST_CELLS = 2000
_MOST_WORDS = 12
_DEPTH = 3
_MOST_NESTED = 300
_YES_OR_NO: Final = {word for word in values.BOOLEAN_WORDS if not word[0].isdigit()} - {"t", "f"}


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
        if self.kind != "number":
            return []
        return [number for number in map(_number, self.cells) if number is not None]

    @property
    def is_top_level(self) -> bool:
        """Whether it is a column of the table itself, rather than something inside one's cells."""
        return self.path == self.source

    def is_under(self, holders: Collection[str]) -> bool:
        """Whether it is nested, and its path starts with one of these names."""
        return bool(self.parents) and self.parents[0] in holders

    @property
    def is_yes_or_no(self) -> bool:
        """Whole numbers only: a 1.0 is more likely a score that happens to be full."""
        if self.kind == "number":
            return set(map(str, self.cells)) <= {"0", "1"}
        return self.kind in ("flag", "outcome")

    @property
    def score_name(self) -> str:
        """Its name as a score, with those of its parents that add something, or with all if it is just `score`."""
        telling = []
        for step in self.parents:
            if not words.RESULT_HOLDER.search(step) and step not in self.name:
                telling.append(step)
        if not telling and self.name == "score":
            return "_".join(self.steps)
        return "_".join([*telling, self.name])


def survey(columns: Columns, name: str) -> Iterator[TableColumn]:
    """Yield a column, and then whatever is nested in it."""
    own_keys = [name] if " " in name else name.split(".")
    whole = _describe(columns, name, own_keys, source=name)
    yield whole
    if whole.kind != "structure":
        return
    stride = len(whole.cells) // _SAMPLE + 1
    sample = whole.cells[::stride]
    seen: Counter[tuple[str, ...]] = Counter()
    for cell in sample:
        seen.update(_paths(values.structure(cell), (name,)))
    for keys, count in islice(seen.items(), _MOST_NESTED):
        # Keys that few rows share are data, such as the names of the tools that were called.
        if 2 * count >= len(sample) or holds_grades(fields.snake(keys[-2])) or keys[-1] == "error":
            yield _describe(columns, ".".join(keys), keys, source=name)


def holds_grades(name: str) -> bool:
    """Whether a name in snake case is that of something with results or checks inside, such as `judge`."""
    return bool(words.RESULT_HOLDER.search(name) or words.CHECK_HOLDER.search(name))


def _paths(value: object, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if len(above) > _DEPTH:
        return
    if isinstance(value, list) and not holds_grades(fields.snake(above[-1])):
        return
    for key, inner in values.entries(value).items():
        yield (*above, key)
        yield from _paths(inner, (*above, key))


def _describe(columns: Columns, path: str, keys: Sequence[str], source: str) -> TableColumn:
    steps = list(filter(None, map(fields.snake, keys))) or [""]
    if len(steps) > 1 and steps[-1] in values.ENTRY_SCORES and not _is_generic(steps[-2]):
        steps.pop()
    cells = list(filterfalse(_is_blank, columns.at(path) or ()))
    return TableColumn(path=path, steps=tuple(steps), kind=_kind(cells, steps[-1]), cells=cells, source=source)


def _is_generic(step: str) -> bool:
    return bool(words.RESULT_HOLDER.search(step)) and "_" not in step


def _is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return len(cell) < 9 and cell.strip().lower() in values.BLANKS
    return cell is None or cell != cell  # Only NaN differs from itself.


def _number(cell: Any) -> float | None:
    if isinstance(cell, str) and len(cell) > 40:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        return values.finite(float(cell))
    with suppress(ValueError):
        return values.number(cell, decimal_comma=True)
    return None


def _is_number(cell: object) -> bool:
    return _number(cell) is not None or values.word(cell).lstrip("+-") == "inf"


def _kind(cells: Sequence[Any], name: str) -> Kind:
    if not cells:
        return "blank"
    if set(map(type, cells)) & {dict, list} or isinstance(values.structure(cells[0]), dict | list):
        return "structure"
    if all(isinstance(cell, str) and len(cell) > 40 for cell in cells[:5]):
        return "text"
    # The type is in the key because True == 1.
    different = list({(type(cell), cell): cell for cell in cells[:_MOST_CELLS]}.values())
    if all(values.word(cell) in _YES_OR_NO for cell in different):
        return "flag"
    if as_floats(different) is not None:
        return "number"
    not_numbers = list(islice(filterfalse(_is_number, different), _MOST_WORDS + 1))
    if not not_numbers:
        return "number"
    if len(not_numbers) > _MOST_WORDS:
        return "text"
    # A grader that fails leaves a message in its column of scores.
    if words.is_score(name) and not _fill_half(not_numbers, cells):
        return "number"
    if len(different) > _MOST_WORDS:
        return "text"
    verdict_cells = [cell for cell in different if values.or_none(values.verdict, cell)]
    has_both_verdicts = {PASS, FAIL} <= set(map(values.verdict, verdict_cells))
    is_decisive = has_both_verdicts or any(map(values.says_yes_or_no, different))
    return "outcome" if is_decisive and _fill_half(verdict_cells, cells) else "text"


def _fill_half(some: list[Any], cells: Sequence[Any]) -> bool:
    """Whether these values are in at least half of the cells."""
    return 2 * sum(map(cells.count, some)) >= len(cells)
