"""The columns of a home-made table that are kept as named scores: every number and yes-or-no that may be a result."""

import re
from collections.abc import Collection, Sequence

from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn
from evalstore.readers.reading import FileReading

_LONG_NUMBER = 1e6
"""Deep in a row, a number of this size is more likely an account, a telephone or a date than a result."""


class Measures:
    def __init__(self, roles: Roles, reading: FileReading, earlier: Collection[str]) -> None:
        """`earlier` has the number columns of the suite's last results."""
        self._roles = roles
        self._columns = roles.columns
        self._reading = reading
        self._earlier = earlier
        self.scores: list[TableColumn] = []
        """The columns that plainly measure quality."""
        self._others: set[str] = set()
        """The names of the rest, which do not show that a row was graded."""
        self._spent: set[str] = set()
        """The keys under `metrics` that turned out to be latency, tokens or cost."""

    def add(self, new: list[TableColumn]) -> None:
        """Take the new columns that are measures. Those inside the column of scores are read with it."""
        holder = self._columns.roles.get("scores")
        for field in words.COST_NAMES:
            cost = self._roles.column(field)
            if cost and cost.source == holder and field not in self._roles.mapped:
                self._spent.add(cost.path.split(".")[1])
        if self._roles.exported:
            return
        parts_of_verdict = tuple(f"{path}." for path in self._columns.paths_of("passed"))  # They only explain it.
        for column in self._candidates(new):
            is_held = column.source == holder and len(column.steps) == 2
            if _is_plain_score(column, is_held=is_held):
                self.scores.append(column)
                if not is_held:
                    self._keep(column)
            elif not column.path.startswith(parts_of_verdict) and self._is_other_measure(column):
                self._others.add(self._keep(column))
        for column in filter(self._is_kept_apart, new):
            self._others.add(self._keep(column))

    def _is_kept_apart(self, column: TableColumn) -> bool:
        """Whether a column is kept as a score although it has another role, or is named like what a case expects."""
        field = f"scores.{column.score_name}"
        if field in self._columns.roles or column.kind not in ("flag", "outcome", "number"):
            return False
        # A score that joins the verdict, or becomes the headline, must not look as if it were no longer measured.
        deciding = [*self._columns.paths_of("passed"), *self._columns.paths_of("score")]
        if column.path in deciding:
            return field in self._earlier
        return column.is_top_level and bool(words.MET_EXPECTATION.search(column.name) and self._roles.free([column]))

    def _candidates(self, new: list[TableColumn]) -> list[TableColumn]:
        """A status is a result too, where the map overrules it."""
        candidates = self._roles.results(new)
        status = self._roles.column("status")
        if status and status in new and "passed" in self._roles.mapped:
            candidates.append(status)
        return candidates

    def _is_other_measure(self, column: TableColumn) -> bool:
        if column.parents and 2 * len(column.cells) < len(self._columns.rows) and _is_among_checks(column):
            return False  # Each case has checks of its own.
        if not column.is_top_level and not _has_plain_keys(column):
            return False
        if column.kind in ("flag", "outcome"):
            return not words.REMARK.search(column.name) and not words.HOW_CALLED.search("_".join(column.steps))
        if column.kind != "number" or column.name == "version" or words.NOT_A_SCORE.search(column.name):
            return False
        if not column.parents:
            return fields.is_trait(column.name) or _is_about_the_result(column)
        return _is_about_the_result(column) and max(map(abs, column.numbers), default=0) < _LONG_NUMBER

    def _keep(self, column: TableColumn) -> str:
        """Give a column its field, and return its name as a score."""
        name = column.score_name
        if self._columns.roles.get(f"scores.{name}", column.path) != column.path:
            name = fields.snake(column.path)
        self._columns.roles[f"scores.{name}"] = column.path
        self._columns.lenient.add(f"scores.{name}")
        is_check = column.is_yes_or_no and _is_among_checks(column) and not words.FAULT.search(column.name)
        if is_check or column.kind == "outcome":
            self._reading.better.setdefault(name, "higher")
        return name

    @property
    def exist(self) -> bool:
        """Whether the table has scores that can stand without a verdict."""
        named = {field.removeprefix("scores.") for field in self._columns.roles if field.startswith("scores.")}
        if "passed" not in self._columns.absent:
            named -= self._others
        return bool(self.scores or named or "scores" in self._roles.mapped)

    def show_grading(self, named: dict[str, float] | None) -> bool:
        """Whether a row's named scores show that it was graded."""
        if not named:
            return False
        return "passed" in self._columns.absent or not self._others.issuperset(named)

    def by_row(self) -> Sequence[dict[str, float] | None]:
        """Return this chunk's named scores."""
        columns = self._columns
        named = [field for field in columns.roles if field.startswith("scores.")]
        if not named and "scores" not in columns.roles:
            return [None] * len(columns.rows)
        cells = columns.get("scores")
        found = list(map(values.named_scores, cells)) if cells else [{} for _ in columns.rows]
        for name in self._spent:
            for scores in found:
                scores.pop(name, None)
        for field in named:
            name = field.partition(".")[2]
            for scores, score in zip(found, columns.numbers(field), strict=True):
                if score is not None:
                    scores[name] = score
        return [scores or None for scores in found]


def _is_plain_score(column: TableColumn, *, is_held: bool) -> bool:
    if column.kind not in ("number", "blank") and not (is_held and column.kind == "flag"):
        return False
    if words.NOT_A_SCORE.search(column.name) or words.COUNT.search(column.name):
        return False
    if words.is_score(column.name):
        return True
    return bool(column.parents and words.RESULT_HOLDER.search(column.parents[-1]))


def _has_plain_keys(column: TableColumn) -> bool:
    """A key may be data, such as an address that the answer must have. As a score's name it would not be masked."""
    keys = column.path.removeprefix(column.source).split(".")
    return all(re.fullmatch(r"[\w' -]{0,40}", key) and sum(map(str.isdigit, key)) <= 3 for key in keys)


def _is_among_checks(column: TableColumn) -> bool:
    return any(map(words.CHECK_HOLDER.search, column.parents))


def _is_about_the_result(column: TableColumn) -> bool:
    """Whether a number is neither a name, a time or a setting, nor inside a record of those or of usage."""
    last_word = column.name.rpartition("_")[2]
    if not fields.is_trait(last_word) or last_word.isdigit():
        return False
    return not any(map(words.BOOKKEEPING.search, column.steps))
