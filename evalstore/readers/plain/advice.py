"""Complete a refusal: every candidate for what is missing, and the line and the `[map]` of our best reading."""

import re

from evalstore.model.metrics import standard_direction
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import ROW_NUMBER
from evalstore.readers.plain.grading import Grading
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn, distinct
from evalstore.readers.plain.verdict_columns import as_check, checks_among, lists_faults
from evalstore.readers.reading import ReadOptions, UnclearError
from evalstore.readers.record_command import how_to_record

_LABEL_NAMES = "label|verdict|grade|status|result|outcome|judg"
_ID_NAMES = r"(^|_)(id|name|idx|index|no|num|number|i|n|unnamed)(_|$)"


def complete(error: UnclearError, roles: Roles, grading: Grading, options: ReadOptions) -> UnclearError:
    if error.proposal is None:
        return error
    mapping = fields.checked_map(options.map) | dict(error.proposal)
    lines = [error.remedy]
    proposes_grade = any(error.proposal.get(field) for field in ("passed", "score", "metric"))
    if "passed" in error.proposal or proposes_grade or grading.lacks_grade():
        verdicts = _verdicts(roles, grading)
        scores = _scores(roles, grading)
        lines += _offer("The verdict could be", verdicts)
        lines += _offer("A score could be", scores)
        if not proposes_grade:
            mapping |= _best_grade(roles, grading, verdicts, scores)
    if "id" in error.proposal or not roles.columns.roles.keys() & {"id", "input"}:
        ids = _ids(roles)
        lines += _offer("The id could be", ids)
        if not ids and len(roles.columns.rows) > 1:
            lines.append(f"Only their numbers, {ROW_NUMBER}, tell the rows apart. They shift when a case is added.")
        if not mapping.get("id"):
            mapping["id"] = ids[0].path if ids else ROW_NUMBER
    for path in roles.systems():
        if _splits_cases(roles, path, mapping.get("id")):
            mapping.setdefault("variant", path)
    is_hopeless = _is_hopeless(mapping, roles)
    mapping = {field: path for field, path in mapping.items() if path}
    changes_nothing = mapping == dict(options.map) and error.pass_at is None
    if is_hopeless or changes_nothing:
        lines.append(f"The columns are {fields.listed(roles.found, 30)}.")
    else:
        pass_at = options.pass_at if options.pass_at is not None else error.pass_at
        lines += how_to_record(roles.columns.table.name, options._replace(map=mapping, pass_at=pass_at))
    return UnclearError(error.cause, "\n".join(lines), proposal=mapping)


def _is_hopeless(mapping: dict[str, str], roles: Roles) -> bool:
    """Whether even the best map gives only one nameless row, or neither a verdict nor a score."""
    if mapping.get("id") == ROW_NUMBER and len(roles.columns.rows) == 1:
        return True
    has_score = any(path and field.startswith(("score", "metric")) for field, path in mapping.items())
    return mapping.get("passed") == "" and not has_score


def _offer(start: str, candidates: list[TableColumn]) -> list[str]:
    if not candidates:
        return []
    return [f"{start} {fields.listed(column.path for column in candidates)}."]


def _in_use(roles: Roles, *wanted_fields: str) -> list[TableColumn]:
    return list(filter(None, map(roles.column, wanted_fields)))


def _verdicts(roles: Roles, grading: Grading) -> list[TableColumn]:
    """The likeliest first: the column in use, checks, labels, lists of faults, and other yes-or-no columns."""
    free = roles.results()
    used = []
    for column in _in_use(roles, "passed", "status"):
        if column.is_yes_or_no or _is_label(column):
            used.append(column)
    checks = checks_among(free)
    ordered = used + checks if "passed" in roles.columns.roles else checks + used
    labels = list(filter(_is_label, free))
    ordered += [column for column in labels if re.search(_LABEL_NAMES, column.name)]
    ordered += [column for column in labels if words.QUALITY.search(column.name)]
    ordered += filter(lists_faults, free)
    ordered += [column for column in filter(_may_be_verdict, free) if column not in grading.scores]
    return distinct(ordered)


def _may_be_verdict(column: TableColumn) -> bool:
    return column.is_yes_or_no and not words.DESCRIPTIVE.search(column.name)


def _is_label(column: TableColumn) -> bool:
    return column.kind in ("text", "outcome") and _count_values(column) <= 6


def _scores(roles: Roles, grading: Grading) -> list[TableColumn]:
    """The likeliest first: the column in use, main scores, other plain scores, and any other named ones."""
    ordered = _in_use(roles, "score", "passed")
    ordered += [column for column in grading.scores if words.MAIN_SCORE.search(column.name)]
    ordered += grading.scores
    ordered += [column for column in roles.found.values() if f"scores.{column.score_name}" in roles.columns.roles]
    return distinct(filter(_may_be_score, ordered))


def _may_be_score(column: TableColumn) -> bool:
    if not column.cells or len(column.numbers) != len(column.cells):
        return False
    return standard_direction(column.name) != "lower" and not words.DESCRIPTIVE.search(column.name)


def _best_grade(
    roles: Roles, grading: Grading, verdicts: list[TableColumn], scores: list[TableColumn]
) -> dict[str, str]:
    """Return the entries of the map for the likeliest verdict, or else for the likeliest score."""
    if verdicts:
        verdict = verdicts[0]
        checks = [column for column in checks_among(roles.results()) if column not in grading.scores]
        if verdict in checks:
            return _last_system(roles, checks) or {"passed": fields.AND.join(map(as_check, checks))}
        if verdict in _in_use(roles, "passed", "status") or not grading.scores:
            return {"passed": as_check(verdict)}
    if not scores:
        return {"passed": ""}
    score = scores[0]
    # `score` says that higher is better, which nothing says of a number such as `absolute_error`.
    may_fall = words.FAULT.search(score.name) or "error" in score.name
    field = f"scores.{score.score_name}" if may_fall else "score"
    return {"passed": "", field: score.path}


def _last_system(roles: Roles, checks: list[TableColumn]) -> dict[str, str]:
    """`old.correct` and `new_ok` are two systems' verdicts, rather than two checks, if each has its own output."""
    outputs = {_system_of(column): column for column in roles.found.values() if _is_output(column)}
    systems = list(map(_system_of, checks))
    if len(set(systems)) < 2 or not all(systems):
        return {}
    if all(system in outputs for system in systems):
        return {"passed": as_check(checks[-1]), "output": outputs[systems[-1]].path}
    is_pair = len(checks) == 2 and checks[0].name == checks[1].name
    has_shared_output = "" in outputs
    if is_pair and not has_shared_output:
        return {"passed": as_check(checks[-1])}
    return {}


def _system_of(column: TableColumn) -> str:
    """Return "old" for `old.correct` or `old_ok`, and "" for a name of one word."""
    return ".".join(column.parents) or column.name.rpartition("_")[0]


def _is_output(column: TableColumn) -> bool:
    return fields.key_of("output", [column.name]) is not None or bool(words.OUTPUT.search(column.name))


def _ids(roles: Roles) -> list[TableColumn]:
    """Unique columns come first. A row's number is the last resort, since it shifts when a case is added."""
    taken = set()
    for field in ("output", "reason", "passed", "status", "score", "error"):
        taken.update(roles.columns.paths_of(field))
    usable = []
    for column in roles.found.values():
        if column.path not in taken and _tells_rows_apart(column, len(roles.columns.rows)):
            usable.append(column)
    named = [column for column in usable if re.search(_ID_NAMES, column.name)]
    named += [column for column in usable if words.ID.search(column.name)]
    texts = [column for column in usable if column.kind == "text"]
    texts = [column for column in texts if not words.NOT_AN_ID.search(column.name)]
    unique = roles.unique_texts()
    ordered = [column for column in unique if column in named]
    ordered += unique
    ordered += sorted([*texts, *named], key=_count_values, reverse=True)
    return distinct(ordered)


def _tells_rows_apart(column: TableColumn, rows: int) -> bool:
    """Whether every row has a text or a number here, and not all the same one."""
    if len(column.cells) != rows or column.kind not in ("text", "number"):
        return False
    return rows == 1 or len(set(column.cells)) > 1


def _count_values(column: TableColumn) -> int:
    return len(set(map(values.text, column.cells)))


def _splits_cases(roles: Roles, path: str, id_path: str | None) -> bool:
    """Whether some case has rows with different values at `path`."""
    own_path = roles.columns.roles.get("id") or roles.columns.roles.get("input")
    ids = roles.columns.at(id_path or own_path or "")
    systems = roles.columns.at(path)
    if not ids or not systems:
        return False
    cases = list(map(values.text, ids))
    pairs = set(zip(cases, map(values.text, systems), strict=True))
    return len(pairs) > len(set(cases))
