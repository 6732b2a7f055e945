"""Which column of a home-made table holds which field. The verdict's own rules are in grading.py."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import ROW_NUMBER, Columns, key_of
from evalstore.readers.plain.survey import TableColumn, survey
from evalstore.readers.plain.verdict_columns import has_verdicts
from evalstore.readers.tables import EXPORT_MARKER, RECORDER_MARKER, Chunk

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
_NOT_RESULT_HOLDERS = frozenset(_CASE_HOLDERS).union(_TOOL_HOLDERS, *_TEXT_HOLDERS.values())
_TRIAL_NUMBERS = ("run", "run_index", "rep", "trial_number", "repeat_id")
_TOTALS = ("total", "total_checks", "total_tests", "total_assertions", "n_checks", "num_checks")
_FEW_CHECKS = 3
"""A total that is always larger, beside only 0 and 1, is more likely that of a bill."""
_FEWEST_CROSSED_CASES = 3
"""The repeats of fewer cases may well differ in the same way by chance."""
_CLOSED = ("input", "expected", "output", "tags", "error", "reason", "metadata")
"""What is nested in these fields belongs to the case or to the model, and so is no verdict or score."""


class Roles:
    """Settles each column's role when it first appears.

    The user's map comes first, then what the suite's last results settled, then usual names, then looser signs.
    """

    def __init__(self, columns: Columns, preset: Mapping[str, str], earlier: Mapping[str, str]) -> None:
        self.columns = columns
        self.preset = preset
        self.earlier = earlier
        self.mapped = set(columns.roles) | columns.absent
        for field, path in preset.items():
            self.give(field, path)
        self.found: dict[str, TableColumn] = {}
        """Every column so far, by its path."""
        self.exported = False
        self._named_as_before = False
        self.notes: list[str] = []

    def load(self, chunk: Chunk) -> list[TableColumn]:
        """Move on to a chunk, and return its new columns."""
        is_first = not self.columns.names
        new: list[TableColumn] = []
        for name in self.columns.load(chunk):
            if name == EXPORT_MARKER:
                self.exported = True
            if key_of(name) and name != RECORDER_MARKER:
                new += survey(self.columns, name)
        self.found |= {column.path: column for column in new}
        if is_first and not self.exported:
            self._name_as_before()
        if new:
            self._by_usual_names(new)
        if not self.exported and self.free(new):
            self._by_looser_names(new)
        if is_first and not self.exported and "id" not in self.mapped and not self._named_as_before:
            self._settle_id(new)
        self._find_agent_fields(new)
        if "status" not in self.columns.roles:
            self._watch_status()
        return new

    def give(self, field: str, path: str) -> None:
        """Give a field a column, unless it has one or the map says that it has none."""
        if field not in self.columns.absent:
            self.columns.roles.setdefault(field, path)

    def _name_as_before(self) -> None:
        """Whether a column tells the cases apart depends on its values, so the first answer stands."""
        naming = [] if self.mapped & {"id", "input"} else ["id", "input"]
        for field in (*naming, "variant"):
            if field in self.earlier and field not in self.mapped and self.columns.has(self.earlier[field]):
                self.columns.roles[field] = self.earlier[field]
                self._named_as_before |= field in naming

    def what_names(self) -> dict[str, str]:
        """Return the entries of a map that would name the cases as this did. A row's number names none for long."""
        roles = self.columns.roles
        named = {field: roles[field] for field in ("id", "variant") if roles.get(field, ROW_NUMBER) != ROW_NUMBER}
        if "id" not in roles and "input" in roles:
            named["input"] = roles["input"]
        return named

    def column(self, field: str) -> TableColumn | None:
        """Return the column that holds a field."""
        key = key_of(self.columns.roles.get(field, ""))
        if key:
            for column in self.found.values():
                if key_of(column.path) == key:
                    return column
        return None

    def free(self, among: Iterable[TableColumn] | None = None, *, with_measures: bool = False) -> list[TableColumn]:
        """Return the columns that have no role, from those given or else from all.

        `with_measures` counts as free the named scores that the map did not ask for.
        """
        if among is None:
            among = self.found.values()
        taken: set[str] = set()
        # An agent's fields are copies, whose columns may hold a verdict, scores or a variant too.
        for field in self.columns.roles.keys() - fields.AGENT_NAMES.keys():
            if not (with_measures and field.startswith(("scores.", "deciding")) and field not in self.mapped):
                taken.update(map(key_of, self._own_paths(field)))
        return [column for column in among if key_of(column.path) not in taken]

    def _own_paths(self, field: str) -> list[str]:
        """A column that is only compared with another, or searched for an error, may hold a field too."""
        paths = []
        for path, wanted in self.columns.conditions(field):
            if not wanted or (field == "passed" and not self.columns.has(wanted)):
                paths.append(path)
        return paths

    def results(self, among: Iterable[TableColumn] | None = None, *, with_measures: bool = False) -> list[TableColumn]:
        """Return the free columns that could be a verdict or a score."""
        free = self.free(among, with_measures=with_measures)
        return list(filter(_may_be_result, self._outside_closed(free)))

    def _outside_closed(self, among: list[TableColumn]) -> list[TableColumn]:
        """Leave out the columns that hold a field of `_CLOSED`, and those nested in them."""
        roles = self.columns.roles
        closed = {key_of(roles[field]) for field in _CLOSED if field in roles} - {"result"}
        return [column for column in among if key_of(column.source) not in closed]

    def _take(self, field: str, among: list[TableColumn], suits: Callable[[TableColumn], bool]) -> None:
        """Give a field that has no column yet the least nested of the free ones that suit it."""
        if among and field not in self.columns.roles:
            fitting = list(filter(suits, self.free(among)))
            if fitting:
                self.give(field, min(fitting, key=lambda column: len(column.steps)).path)

    def _by_usual_names(self, new: list[TableColumn]) -> None:
        roles = self.columns.roles
        free = {key_of(column.path): column for column in self.free(new) if column.is_top_level}
        answer = None
        if any(map(_is_models_answer, free.values())):
            # Beside the model's answer, a bare one is the right one.
            answer = free.pop("answer", None)
        for field, synonyms in fields.SYNONYMS.items():
            for key in synonyms:
                if key not in free or field in self.columns.absent or not self._suits(field, free[key]):
                    continue
                if field not in roles:
                    roles[field] = free.pop(key).path
                elif field == "error" and self._only_compares_for_errors(key):
                    roles[field] += fields.AND + free.pop(key).path
        if answer is None:
            if "result" in free:
                self.give("output", free["result"].path)
            answer = free.pop("answer", None)
        if answer:
            self.give("expected", answer.path)
        for key, column in free.items():
            if "." in key:  # tags.NAME or scores.NAME
                self.give(key, column.path)
            elif fields.is_slice(key):
                self.give(f"tags.{fields.snake(column.path)}", column.path)

    def _only_compares_for_errors(self, key: str) -> bool:
        """`error=kind==outage` adds to the file's own errors, unless it is about their very column."""
        return all(wanted and key_of(path) != key for path, wanted in self.columns.conditions("error"))

    def is_count(self, column: TableColumn) -> bool:
        """Whether `passed` counts checks. Beside their total it does so even where it is only 0 or 1."""
        if not _is_named(column, "passed"):
            return False
        if not values.all_binary(column.numbers):
            return True
        for other in self.found.values():
            if column.numbers and other.name in _TOTALS and other.parents == column.parents and other.numbers:
                return max(other.numbers) > 1 and min(other.numbers) <= _FEW_CHECKS
        return False

    def _suits(self, field: str, column: TableColumn) -> bool:
        """Whether a column holds what its name suggests."""
        if self.exported:
            return True
        if field == "status":
            return self._is_status(column)
        if field == "passed":
            return column.kind != "text" and not self.is_count(column)
        if field == "score":
            return column.kind not in ("outcome", "structure")
        if field in ("id", "type"):
            return not any(isinstance(cell, dict) for cell in column.cells)
        if field in words.COST_NAMES or field == "trial":
            is_exact = key_of(column.path) == field
            return column.kind in ("number", "blank") or (is_exact and column.kind != "structure")
        return True

    def _is_status(self, column: TableColumn) -> bool:
        texts = set(map(values.text, self.columns.at(column.path) or ()))
        spelled = {values.bare(values.word(text)) for text in texts} - {""}
        is_free_text = column.name == "result" and len(spelled) >= 10
        if spelled & values.OUTCOME_WORDS.keys() and not is_free_text:
            return True
        if column.name == "status":
            return False
        # Beside `expected`, a `result` of yes or 1 may well be the model's answer.
        if fields.key_of("expected", self.columns.names) and not fields.key_of("output", self.columns.names):
            return False
        return bool(spelled) and spelled <= values.BOOLEAN_WORDS.keys()

    def _watch_status(self) -> None:
        """A status of "ok" says nothing, and the first error may come any number of rows later."""
        self._take("status", list(filter(_may_be_status, self.found.values())), self._is_status)

    def _by_looser_names(self, new: list[TableColumn]) -> None:
        not_judges = [column for column in new if not _is_under_judge(column)]
        filled = [column for column in self._outside_closed(not_judges) if column.kind != "blank"]
        for field in ("expected", "input", "output"):
            self._take(field, filled, partial(_holds_text, field))
        for field, holders in _TEXT_HOLDERS.items():
            self._take(field, filled, partial(_is_flattened_text, holders))
        if any(column.name.startswith("pred") for column in new):
            self._take("expected", filled, lambda column: column.path == "label")
        self._take("metadata", filled, _is_cases_metadata)
        self._take("type", filled, _is_cases_type)
        amounts = list(filter(_may_be_amount, not_judges))
        amounts.sort(key=lambda column: not words.OVERALL.search(column.name))  # Totals come first.
        for field, pattern in words.COST_NAMES.items():
            self._take(field, amounts, partial(_is_amount, field, pattern))
        self._take("trial", amounts, lambda column: column.path in _TRIAL_NUMBERS)

    def _find_agent_fields(self, new: list[TableColumn]) -> None:
        of_the_run = [column for column in new if not _is_given(column) and not _is_under_judge(column)]
        of_the_run.sort(key=lambda column: len(column.steps))
        for field, names in fields.AGENT_NAMES.items():
            for name in names:
                for column in new if field == "checks" else of_the_run:
                    if fields.squash(column.name) == name and _holds_agent_field(field, column):
                        self.give(field, column.path)

    def _settle_id(self, new: list[TableColumn]) -> None:
        """Find what names the cases if no usual column does, or if `id` looks new for each run."""
        roles = self.columns.roles
        own = self.column("id")
        if own and key_of(own.path) == "id" and _holds_uuids(own):
            stable = self._stable_id(new)
            if stable:
                roles["id"] = stable.path
                self.notes.append(f"{stable.path!r} names the cases, since {own.path!r} looks new for each run.")
        if "id" in roles or "input" in self.mapped:
            return
        input = self.column("input")
        if input and key_of(input.path) in fields.KNOWN:
            return
        stable = self._stable_id(new)
        if stable:
            roles["id"] = stable.path
        elif input is None:
            self._name_by_unique_text()

    def _name_by_unique_text(self) -> None:
        unique = self.unique_texts()
        inputs = [column for column in unique if column.name in ("text", "message", "task")]
        candidates = inputs or unique
        if len(candidates) != 1:
            return
        [chosen] = candidates
        field = "input" if inputs or holds_prose(chosen) else "id"
        self.columns.roles[field] = chosen.path
        self.notes.append(f"{chosen.path!r} names the cases. Choose with --map id=COLUMN.")

    def _stable_id(self, new: list[TableColumn]) -> TableColumn | None:
        """Return a column that is named like an id, and under which no two different cases meet."""
        candidates = list(filter(self._may_be_id, self.free(new)))
        candidates.sort(key=lambda column: (not _is_named(column, "id"), len(column.steps)))
        inputs = self.columns.texts("input")
        for column in candidates:
            ids = list(map(values.label, column.cells))
            is_surely_id = _is_named(column, "id") and column.name.endswith("id")
            may_repeat = is_surely_id or any(inputs) or "trial" in self.columns.roles
            cases = len(set(zip(ids, inputs, strict=True))) if may_repeat else len(ids)
            if len(set(ids)) == cases:
                return column
        return None

    def _may_be_id(self, column: TableColumn) -> bool:
        is_named = _is_named(column, "id") or words.ID.search(column.name)
        if not is_named or words.NOT_AN_ID.search(column.name):
            return False
        if column.kind not in ("text", "number") or len(column.cells) != len(self.columns.rows):
            return False
        if column.parents:
            return set(column.parents) <= {*_CASE_HOLDERS, "metadata"} or self._is_id_of_part(column)
        # A UUID is more likely new for each run, unless it is a dataset's.
        return column.name in ("example_id", "item_id") or not _UUID.search(values.text(column.cells[0]))

    def _is_id_of_part(self, column: TableColumn) -> bool:
        """Whether it is such as `ticket.id`, and not `response.id`."""
        source_has_role = key_of(column.source) in map(key_of, self.columns.roles.values())
        return column.steps[1:] == ("id",) and not source_has_role and not words.NOT_AN_ID.search(column.steps[0])

    def systems(self) -> list[str]:
        """Return the columns that may say which of several systems gave each result."""
        if self.columns.get("variant"):
            return []
        flat = [column for column in self.free() if not column.parents]
        named = [column for column in flat if words.SYSTEM.search(column.name)]
        return [column.path for column in named or self._crossed_with_cases(flat)]

    def _crossed_with_cases(self, among: list[TableColumn]) -> list[TableColumn]:
        """Return the columns of text in which the cases go through the same few values, with one row for each."""
        if "trial" in self.columns.roles or self.exported or self.columns.has(RECORDER_MARKER):
            return []
        cases = self.columns.texts("id" if "id" in self.columns.roles else "input")
        repeats = [count for count in Counter(cases).values() if count > 1]
        if len(repeats) < _FEWEST_CROSSED_CASES:
            return []
        crossed = []
        for column in among:
            if column.kind != "text" or not fields.is_trait(column.name) or len(column.cells) != len(cases):
                continue
            labels = list(map(values.text, column.cells))
            differs_within_cases = len(set(zip(cases, labels, strict=True))) == len(cases)
            if differs_within_cases and len(set(labels)) == max(repeats) and all(map(_is_lasting_text, labels)):
                crossed.append(column)
        return crossed

    def unique_texts(self) -> list[TableColumn]:
        """Return the free columns of text that differ in every row, and that a run would not have written."""
        return list(filter(self._is_unique_text, self.free()))

    def _is_unique_text(self, column: TableColumn) -> bool:
        if column.kind != "text" or column.parents:
            return False
        if words.NOT_AN_ID.search(column.name) or words.REASON.search(column.name):
            return False
        return len(set(column.cells)) == len(self.columns.rows) and all(map(_is_lasting_text, column.cells))


def _is_models_answer(column: TableColumn) -> bool:
    is_made = column.name.startswith(("generated_", "predicted_", "model_", "llm_", "agent_", "rag_"))
    return is_made and bool(words.OUTPUT.search(column.name)) and column.kind in ("text", "number")


def _is_named(column: TableColumn, field: str) -> bool:
    return fields.squash(column.name) in fields.SYNONYMS[field]


def holds_prose(column: TableColumn) -> bool:
    """Whether a column of text has a cell that is too long for a name."""
    return any(len(cell) > 80 for cell in column.cells)


def _holds_uuids(column: TableColumn) -> bool:
    return bool(column.cells) and all(_UUID.search(values.text(cell)) for cell in column.cells)


def _is_lasting_text(cell: object) -> bool:
    """Whether a cell is text that another run may have too, unlike a UUID or a time."""
    return isinstance(cell, str) and not _UUID.search(cell) and not _TIME.search(cell)


def _is_under_judge(column: TableColumn) -> bool:
    return any(re.search("judge|grad|eval|check|score|feedback", step) for step in column.parents)


def _is_given(column: TableColumn) -> bool:
    """Whether a column is inside what the case was asked, or what it expects."""
    return column.is_under(_TEXT_HOLDERS["input"]) or any(map(words.NOT_A_RESULT.search, column.parents))


def _holds_agent_field(field: str, column: TableColumn) -> bool:
    """Under `tool_calls` may be a count or scores, and under `assertions` what was to be checked."""
    if column.kind == "blank":
        return fields.squash(column.name) == fields.squash(field)
    if field == "checks":
        return column.kind == "structure" and (column.path == field or has_verdicts(column))
    if column.kind == "structure" and field != "model":
        return not all(map(_holds_only_numbers, column.cells))
    return column.kind == "text"


def _holds_only_numbers(cell: object) -> bool:
    entries = values.obj(values.structure(cell))
    return bool(entries) and len(values.named_numbers(entries)) == len(entries)


def _may_be_result(column: TableColumn) -> bool:
    if column.is_under(_NOT_RESULT_HOLDERS):
        return False
    for step in column.parents:
        if words.NOT_A_RESULT.search(step) and not words.CHECK.search(step):
            return False
    return not words.NOT_A_RESULT.match(column.name)


def _may_be_status(column: TableColumn) -> bool:
    return _is_named(column, "status") and not column.parents and column.kind != "structure"


def _is_cases_metadata(column: TableColumn) -> bool:
    return column.is_under(_CASE_HOLDERS) and _is_named(column, "metadata") and column.kind == "structure"


def _is_cases_type(column: TableColumn) -> bool:
    return column.is_under(_CASE_HOLDERS) and column.name in ("type", "category") and column.kind == "text"


def _may_be_amount(column: TableColumn) -> bool:
    return column.kind == "number" and column.steps[0] not in ("scores", "input", "inputs", "expected")


def _is_amount(field: str, pattern: words.LazyPattern, column: TableColumn) -> bool:
    """Whether a column of numbers holds a field such as latency or tokens."""
    with_parent = "_".join(column.steps[-2:])
    is_named = _is_named(column, field) or pattern.search(column.name) or pattern.search(with_parent)
    return bool(is_named) and max(column.numbers, default=0) < 1e9  # A large number under `time` is a date.


def _is_flattened_text(holders: tuple[str, ...], column: TableColumn) -> bool:
    """Whether it is a column of the table with a name such as `inputs.question`."""
    return column.is_top_level and column.is_under(holders) and column.kind in ("text", "structure")


def _holds_text(field: str, column: TableColumn) -> bool:
    """Whether a column holds the input, the expected answer or the output, as `field` asks."""
    if field != "expected" and column.is_under(_TEXT_HOLDERS["expected"]):
        return False
    if column.parents and _is_named(column, field):
        return column.kind != "flag"
    if not _TEXT_NAMES[field].search(column.name):
        return False
    if field != "expected" and words.CHECK.match(column.name):
        return False
    return column.kind == "text" or (field != "input" and _may_be_numeric_answer(column))


def _may_be_numeric_answer(column: TableColumn) -> bool:
    if column.kind != "number" or column.is_yes_or_no:
        return False
    return not words.is_score(column.name) and not re.search("len|num|count", column.name)
