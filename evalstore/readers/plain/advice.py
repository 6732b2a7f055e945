"""The choices that end a refusal: each column that could be what is missing, and what it would give."""

import re
from collections import Counter
from collections.abc import Iterator

from evalstore.model.metrics import standard_direction
from evalstore.model.trial import PASS
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.choices import with_choices
from evalstore.readers.columns import ROW_NUMBER, Columns
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn, holds_grades
from evalstore.readers.plain.verdict_columns import has_verdicts
from evalstore.readers.reading import MapEntry, ReadOptions, UnclearError

_LABEL_NAMES = "label|verdict|grade|status|result|outcome|judg|pass|correct"
_ID_NAMES = r"(^|_)(u?u?id|name|idx|index|no|num|number|i|n|unnamed)(_|$)"
_MOST_LABELS = 6


def complete(error: UnclearError, roles: Roles, options: ReadOptions) -> UnclearError:
    choices = list(error.choices)
    if error.field == "passed":
        choices = _grades(roles)
    elif error.field == "id":
        choices = list(_ids(roles))
    if error.field and not choices:
        return UnclearError(error.cause, f"{error.remedy}\nThe columns are {fields.listed(roles.found, 30)}.")
    # What was said of the field in question has not worked, and the new entry would be added to it.
    others = {field: path for field, path in options.map.items() if field != error.field}
    return with_choices(error, choices, roles.columns.table.name, options._replace(map=others))


def _grades(roles: Roles) -> list[MapEntry]:
    in_use = filter(None, map(roles.column, ("passed", "status", "score")))
    candidates = list({column.path: column for column in (*in_use, *roles.results(with_measures=True))}.values())
    entries = list(_comparisons(roles))
    for column in sorted(candidates, key=lambda column: not words.CHECK.search(column.name)):
        entries += _verdicts(column)
    choices = [MapEntry("passed", entry, _passes(roles.columns, entry)) for entry in entries]
    scores = [column for column in candidates if _may_be_score(column)]
    for column in sorted(scores, key=lambda column: not words.is_score(column.name)):
        low, high = min(column.numbers), max(column.numbers)
        choices.append(MapEntry("score", column.path, f"from {low:g} to {high:g}; add --pass-at N for verdicts"))
    if any(column.is_yes_or_no or column.kind == "number" for column in candidates):
        choices.append(MapEntry("passed", fields.NOTHING, "no verdict: each result is watched by itself"))
    return choices


def _passes(columns: Columns, entry: str) -> str:
    path, _, wanted = entry.partition(fields.EQUALS)
    outcomes = columns.check(path, wanted)
    among = f"{len(outcomes):,}" if columns.has_every_row else f"rows {columns.rows[0]:,} to {columns.rows[-1]:,}"
    return f"true in {outcomes.count(PASS):,} of {among}"


def _comparisons(roles: Roles) -> Iterator[str]:
    """Yield the pairs of columns that could be compared, and that are the same in some row."""
    for other in roles.found.values():
        for column in roles.found.values():
            if column is other or column.parents != other.parents or not _may_compare(column, other):
                continue
            if PASS in roles.columns.check(column.path, other.path):
                yield column.path + fields.EQUALS + other.path


def _may_compare(column: TableColumn, other: TableColumn) -> bool:
    """Whether they are a count and its total, or an answer and the right one."""
    if words.OUT_OF.search(other.name) and other.kind == "number":
        return column.kind == "number" and bool(words.PASSED_COUNT.search(column.name))
    if not words.TRUTH.search(other.name) or words.TRUTH.search(column.name):
        return False
    if other.kind == "flag":
        return (column.kind == "flag" and not words.CHECK.search(column.name)) or _lists_faults(column)
    return column.kind == other.kind != "structure" and bool(words.PREDICTED.search(column.name))


def _verdicts(column: TableColumn) -> list[str]:
    """Return the entries of the map under which a column would be a verdict."""
    if column.kind == "structure":
        if _lists_faults(column):
            return [f"{column.path}{fields.EQUALS}[]"]
        is_named = holds_grades(column.name) or column.name.endswith("details")
        return [column.path] if is_named and has_verdicts(column) else []
    if column.kind == "number" and column.parents and not any(map(holds_grades, column.parents)):
        return []
    if words.DESCRIPTIVE.search(column.name) and not re.search("status", column.name):
        return []
    if column.is_yes_or_no and has_verdicts(column):
        is_fault = column.kind != "outcome" and words.FAULT.search(column.name)
        return [f"{column.path}{fields.EQUALS}false" if is_fault else column.path]
    labels = Counter(map(values.label, column.cells))
    is_verdict_like = column.kind == "outcome" or re.search(_LABEL_NAMES, column.name)
    is_label = is_verdict_like or (words.QUALITY.search(column.name) and len(labels) < len(column.cells))
    if column.kind == "number" or not is_label or len(labels) > _MOST_LABELS or any(len(one) > 30 for one in labels):
        return []
    return [f"{column.path}{fields.EQUALS}{label}" for label, _ in labels.most_common()]


def _lists_faults(column: TableColumn) -> bool:
    if column.kind != "structure" or not words.FAULT_LIST.search(column.name):
        return False
    return all(isinstance(values.structure(cell), list) for cell in column.cells)


def _may_be_score(column: TableColumn) -> bool:
    """`score` says that higher is better."""
    if not column.numbers or column.is_yes_or_no or standard_direction(column.name) == "lower":
        return False
    return words.is_score(column.name) or bool(words.CHECK.search(column.name))


def _ids(roles: Roles) -> Iterator[MapEntry]:
    """Those that differ most come first. A row's number is the last resort."""
    rows = len(roles.columns.rows)
    taken = {roles.columns.roles.get(field) for field in ("output", "reason", "passed", "status", "score", "error")}
    counts = {}
    for column in roles.found.values():
        if column.path not in taken and len(column.cells) == rows and _may_name_cases(column):
            counts[column.path] = len(set(map(values.text, column.cells)))
    for path, count in Counter(counts).most_common():
        if count > 1 or rows == 1:
            yield MapEntry("id", path, f"{count:,} different in {rows:,}")
    if rows > 1:
        yield MapEntry("id", ROW_NUMBER, "pairs the wrong cases once one is added")


def _may_name_cases(column: TableColumn) -> bool:
    if column.kind in ("text", "number") and (re.search(_ID_NAMES, column.name) or words.ID.search(column.name)):
        return True
    return column.kind == "text" and not words.NOT_AN_ID.search(column.name) and not words.REASON.search(column.name)
