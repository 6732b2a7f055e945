"""Which column of a home-made table holds which field. The verdict's own rules are in grading.py."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import Columns, key_of
from evalstore.readers.plain.survey import TableColumn, survey
from evalstore.readers.tables import EXPORT_MARKER, Chunk

_UUID = words.LazyPattern(r"(?i)^(\w+[-_])?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$")
_TIME = words.LazyPattern(r"\d{4}-?\d\d-?\d\d[T _-]\d\d[:-]?\d\d")
_TEXT_NAMES = {"input": words.INPUT, "expected": words.EXPECTED, "output": words.OUTPUT}
_TEXT_HOLDERS = {
    "input": ("input", "inputs"),
    "expected": ("reference", "references", "reference_outputs", "expected"),
    "output": ("output", "outputs"),
}
_CASE_HOLDERS = ("case", "test_case", "test", "item", "example", "sample", "task", "data", "row", "inputs", "input")
_TOOL_HOLDERS = ("tool_results", "tool_calls", "tool_outputs")
_CLOSED = ("input", "expected", "output", "tags", "error", "reason", "metadata")
"""What is nested in these fields belongs to the case or to the model, and so is no verdict or score."""


class Roles:
    """Settles each column's role when it first appears: the user's map, then usual names, then looser signs."""

    def __init__(self, columns: Columns, preset: Mapping[str, str]) -> None:
        self.columns = columns
        self.mapped = set(columns.roles)
        columns.roles = dict(preset) | columns.roles
        self.found: dict[str, TableColumn] = {}
        """Every column so far, by its path."""
        self.exported = False
        self.notes: list[str] = []

    def load(self, chunk: Chunk) -> list[TableColumn]:
        """Move on to a chunk, and return its new columns."""
        is_first = not self.columns.names
        names = [name for name in self.columns.load(chunk) if key_of(name)]
        self.exported = self.exported or EXPORT_MARKER in names
        new = [column for name in names for column in survey(self.columns, name)]
        self.found |= {column.path: column for column in new}
        if new:
            self._by_usual_names(new)
        if new and not self.exported and self.free(new):
            self._by_looser_names(new)
        if is_first and not self.exported and "id" not in self.mapped:
            self._settle_id(new)
        if "status" not in self.columns.roles:
            self._watch_status()
        return new

    def column(self, field: str) -> TableColumn | None:
        key = key_of(self.columns.roles.get(field, ""))
        return next((column for column in self.found.values() if key and key_of(column.path) == key), None)

    def free(self, among: list[TableColumn]) -> list[TableColumn]:
        taken = {key_of(path) for field in self.columns.roles for path in self.columns.paths_of(field)}
        return [column for column in among if key_of(column.path) not in taken]

    def results(self, among: list[TableColumn]) -> list[TableColumn]:
        """Return the free columns that could be a verdict or a score."""
        roles = self.columns.roles
        closed = {key_of(roles[field]) for field in _CLOSED if field in roles} - {"result"}
        flat = [name for names in _TEXT_HOLDERS.values() for name in names]
        return [
            column
            for column in self.free(among)
            if key_of(column.source) not in closed
            and not (column.parents and column.parents[0] in (*flat, *_CASE_HOLDERS, *_TOOL_HOLDERS))
            and not any(words.NOT_A_RESULT.search(step) and not words.CHECK.search(step) for step in column.parents)
            and not words.NOT_A_RESULT.match(column.name)
        ]

    def _take(self, field: str, among: list[TableColumn], suits: Callable[[TableColumn], object]) -> None:
        if among and field not in self.columns.roles:
            fitting = [column for column in self.free(among) if suits(column)]
            if fitting:
                self.columns.roles[field] = min(fitting, key=lambda column: len(column.steps)).path

    def _by_usual_names(self, new: list[TableColumn]) -> None:
        roles = self.columns.roles
        free = {key_of(column.path): column for column in self.free(new) if column.path == column.source}
        # Beside the model's answer, a bare one is the right one.
        answer = free.pop("answer", None) if any(map(_is_models_answer, free.values())) else None
        for field, synonyms in fields.SYNONYMS.items():
            for key in synonyms:
                if field not in roles and key in free and self._suits(field, free[key]):
                    roles[field] = free.pop(key).path
        if "result" in free and "output" not in roles and answer is None:
            roles["output"] = free.pop("result").path
        if (answer := answer or free.pop("answer", None)) and "expected" not in roles:
            roles["expected"] = answer.path
        for key, column in free.items():
            if "." in key:
                roles.setdefault(key, column.path)
            elif fields.is_slice(key):
                roles.setdefault(f"tags.{fields.snake(column.path)}", column.path)

    def _suits(self, field: str, column: TableColumn) -> bool:
        """Whether a column holds what its name suggests."""
        if self.exported:
            return True
        if field == "status":
            return self._is_status(column)
        if field == "passed":
            is_count = any(number not in (0, 1) for number in column.numbers)
            return not is_count and column.kind != "text"
        if field == "score":
            return column.kind not in ("outcome", "structure")
        if field in ("id", "type"):
            return not any(isinstance(cell, dict) for cell in column.cells)
        if field in words.COST_NAMES or field == "trial":
            is_exact = key_of(column.path) == field
            return column.kind in ("number", "blank") or (is_exact and column.kind != "structure")
        return True

    def _is_status(self, column: TableColumn) -> bool:
        spelled = {values.bare(values.word(cell)) for cell in set(map(values.text, self.columns.at(column.path) or ()))}
        spelled.discard("")
        if spelled & values.OUTCOME_WORDS.keys() and (column.name != "result" or len(spelled) < 10):
            return True
        # Beside `expected`, a `result` of yes or 1 may well be the model's answer.
        answers = fields.key_of("expected", self.columns.names) and not fields.key_of("output", self.columns.names)
        return bool(spelled) and spelled <= values.BOOLEAN_WORDS.keys() and not answers and column.name != "status"

    def _watch_status(self) -> None:
        """A status of "ok" says nothing, and the first error may come any number of rows later."""
        named = [one for one in self.found.values() if _is_named(one, "status") and not one.parents]
        self._take("status", named, lambda one: one.kind != "structure" and self._is_status(one))

    def _by_looser_names(self, new: list[TableColumn]) -> None:
        roles = self.columns.roles
        closed = {key_of(roles[field]) for field in _CLOSED if field in roles} - {"result"}
        reachable = [one for one in new if key_of(one.source) not in closed and one.kind != "blank"]
        texts = [one for one in reachable if not any(map(_is_judge, one.parents))]
        for field in ("expected", "input", "output"):
            self._take(field, texts, partial(_holds_text, field))
        for field, holders in _TEXT_HOLDERS.items():
            flat = [one for one in texts if one.parents and one.parents[0] in holders and one.path == one.source]
            self._take(field, flat, lambda one: one.kind in ("text", "structure"))
        if any(one.name.startswith("pred") for one in new):
            self._take("expected", texts, lambda one: one.path == "label")
        about_case = [one for one in texts if one.parents and one.parents[0] in _CASE_HOLDERS]
        self._take("metadata", about_case, lambda one: _is_named(one, "metadata") and one.kind == "structure")
        self._take("type", about_case, lambda one: one.name in ("type", "category") and one.kind == "text")
        amounts = [one for one in new if one.kind == "number" and not any(map(_is_judge, one.parents))]
        amounts = [one for one in amounts if one.steps[0] not in ("scores", "input", "inputs", "expected")]
        amounts.sort(key=lambda one: not words.OVERALL.search(one.name))
        for field, pattern in words.COST_NAMES.items():
            self._take(field, amounts, partial(_is_amount, field, pattern))
        self._take("trial", amounts, lambda one: one.path in ("run", "run_index", "rep", "trial_number", "repeat_id"))

    def _settle_id(self, new: list[TableColumn]) -> None:
        roles = self.columns.roles
        own = self.column("id")
        if own and own.cells and all(_UUID.search(values.text(cell)) for cell in own.cells):
            if key_of(own.path) == "id" and (stable := self._stable_id(new)):
                roles["id"] = stable.path
                self.notes.append(f"{stable.path!r} names the cases, since {own.path!r} looks new for each run.")
            return
        given = self.column("input")
        if own or "id" in roles or "input" in self.mapped or (given and key_of(given.path) in fields.KNOWN):
            return
        if stable := self._stable_id(new):
            roles["id"] = stable.path
        elif given is None:
            unique = self.unique_texts()
            inputs = [one for one in unique if one.name in ("text", "message", "task")]
            if len(inputs or unique) == 1:
                [chosen] = inputs or unique
                is_input = inputs or any(len(cell) > 80 for cell in chosen.cells)
                roles["input" if is_input else "id"] = chosen.path
                self.notes.append(f"{chosen.path!r} names the cases. Choose with --map id=COLUMN.")

    def _stable_id(self, new: list[TableColumn]) -> TableColumn | None:
        """Return a column that is named like an id, and under which no two different cases meet."""
        named = [
            one
            for one in self.free(new)
            if (_is_named(one, "id") or words.ID.search(one.name))
            and not words.NOT_AN_ID.search(one.name)
            and (all(step in (*_CASE_HOLDERS, "metadata") for step in one.parents) or self._is_id_of_part(one))
            and one.kind in ("text", "number")
            and len(one.cells) == len(self.columns.rows)
            and (one.name in ("example_id", "item_id") or one.parents or not _UUID.search(values.text(one.cells[0])))
        ]
        inputs = self.columns.texts("input")
        for one in sorted(named, key=lambda one: (not _is_named(one, "id"), len(one.steps))):
            ids = list(map(values.label, one.cells))
            is_surely_id = _is_named(one, "id") and one.name.endswith("id")
            may_repeat = is_surely_id or any(inputs) or "trial" in self.columns.roles
            if len(set(ids)) == (len(set(zip(ids, inputs, strict=True))) if may_repeat else len(ids)):
                return one
        return None

    def _is_id_of_part(self, column: TableColumn) -> bool:
        """Whether it is such as `ticket.id`, and not `response.id`."""
        is_own = any(key_of(path) == key_of(column.source) for path in self.columns.roles.values())
        return column.steps[1:] == ("id",) and not is_own and not words.NOT_AN_ID.search(column.steps[0])

    def systems(self) -> list[str]:
        """Return the columns that may say which of several systems gave each result."""
        if "variant" in self.columns.roles and self.columns.get("variant"):
            return []
        free = self.free(list(self.found.values()))
        return [one.path for one in free if not one.parents and words.SYSTEM.search(one.name)]

    def unique_texts(self) -> list[TableColumn]:
        """Return the free columns of text that differ in every row, and that a run would not have written."""
        return [
            one
            for one in self.free(list(self.found.values()))
            if one.kind == "text"
            and not one.parents
            and len(set(one.cells)) == len(self.columns.rows)
            and not (words.NOT_AN_ID.search(one.name) or words.REASON.search(one.name))
            and all(isinstance(cell, str) and not (_UUID.search(cell) or _TIME.search(cell)) for cell in one.cells)
        ]


def _is_models_answer(column: TableColumn) -> bool:
    is_made = column.name.startswith(("generated_", "predicted_", "model_", "llm_", "agent_", "rag_"))
    return is_made and bool(words.OUTPUT.search(column.name)) and column.kind in ("text", "number")


def _is_named(column: TableColumn, field: str) -> bool:
    return fields.squash(column.name) in fields.SYNONYMS[field]


def _is_judge(step: str) -> bool:
    return bool(re.search("judge|grad|eval|check|score|feedback", step))


def _is_amount(field: str, pattern: words.LazyPattern, column: TableColumn) -> bool:
    whole = "_".join(column.steps[-2:])
    is_named = _is_named(column, field) or pattern.search(column.name) or pattern.search(whole)
    return bool(is_named) and max(column.numbers, default=0) < 1e9  # A large number under `time` is a date.


def _holds_text(field: str, column: TableColumn) -> bool:
    if column.parents and column.parents[0] in _TEXT_HOLDERS["expected"] and field != "expected":
        return False
    if column.parents and _is_named(column, field):
        return column.kind != "flag"
    is_a_result = words.CHECK.match(column.name) and field != "expected"
    is_number = column.kind == "number" and not column.is_yes_or_no and not words.is_score(column.name)
    suits = column.kind == "text" or (is_number and field != "input" and not re.search("len|num|count", column.name))
    return bool(_TEXT_NAMES[field].search(column.name)) and suits and not is_a_result
