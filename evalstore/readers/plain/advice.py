"""Complete a refusal: every candidate for what is missing, and the line and the `[map]` of our best reading."""

import re

from evalstore.model.metrics import standard_direction
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.columns import ROW_NUMBER
from evalstore.readers.plain.grading import Grading
from evalstore.readers.plain.roles import Roles
from evalstore.readers.plain.survey import TableColumn
from evalstore.readers.plain.verdict_columns import as_check, checks_among, lists_faults
from evalstore.readers.reading import ReadOptions, UnclearError
from evalstore.readers.record_command import how_to_record

_LABEL_NAMES = "label|verdict|grade|status|result|outcome|judg"


def complete(error: UnclearError, roles: Roles, grading: Grading, options: ReadOptions) -> UnclearError:
    if error.proposal is None:
        return error
    mapping = fields.checked_map(options.map) | dict(error.proposal)
    found = list(roles.found.values())
    lines = [error.remedy]
    proposes_grade = any(error.proposal.get(field) for field in ("passed", "score", "metric"))
    if "passed" in error.proposal or proposes_grade or grading.lacks_grade():
        verdicts, scores = _verdicts(roles, grading), _scores(roles, grading)
        lines += _offer("The verdict could be", verdicts) + _offer("A score could be", scores)
        if not proposes_grade:
            mapping |= _best_grade(roles, grading, verdicts, scores)
    if "id" in error.proposal or not roles.columns.roles.keys() & {"id", "input"}:
        ids = _ids(roles)
        lines += _offer("The id could be", ids)
        if not ids and len(roles.columns.rows) > 1:
            lines.append(f"Only their numbers, {ROW_NUMBER}, tell the rows apart. They shift when a case is added.")
        mapping["id"] = mapping.get("id") or (ids[0].path if ids else ROW_NUMBER)
    if splitting := [path for path in roles.systems() if _splits_cases(roles, path, mapping.get("id"))]:
        mapping.setdefault("variant", splitting[0])
    has_score = any(path and re.match("score|metric", field) for field, path in mapping.items())
    is_nameless = mapping.get("id") == ROW_NUMBER and len(roles.columns.rows) == 1
    is_hopeless = is_nameless or (mapping.get("passed") == "" and not has_score)
    mapping = {field: path for field, path in mapping.items() if path}
    if is_hopeless or (mapping == dict(options.map) and error.pass_at is None):
        lines.append(f"The columns are {fields.listed((one.path for one in found), 30)}.")
    else:
        pass_at = options.pass_at if options.pass_at is not None else error.pass_at
        lines += how_to_record(roles.columns.table.name, options._replace(map=mapping, pass_at=pass_at))
    return UnclearError(error.cause, "\n".join(lines), proposal=mapping)


def _offer(start: str, candidates: list[TableColumn]) -> list[str]:
    return [f"{start} {fields.listed(one.path for one in candidates)}."] if candidates else []


def _verdicts(roles: Roles, grading: Grading) -> list[TableColumn]:
    """The likeliest first: the column in use, checks, other yes-or-no columns, and labels."""
    free = roles.results(list(roles.found.values()))
    used = [one for field in ("passed", "status") if (one := roles.column(field)) and one.kind != "blank"]
    used = [one for one in used if one.is_yes_or_no or _is_label(one)]
    labels = [one for one in free if _is_label(one) and re.search(_LABEL_NAMES, one.name)]
    labels += [one for one in free if _is_label(one) and words.QUALITY.search(one.name)]
    checks = checks_among(free)
    ordered = [*used, *checks] if not checks or "passed" in roles.columns.roles else [*checks, *used]
    ordered += [*labels, *filter(lists_faults, free)]
    ordered += [one for one in free if _may_be_verdict(one) and one not in grading.scores]
    return list({one.path: one for one in ordered}.values())


def _may_be_verdict(column: TableColumn) -> bool:
    return column.is_yes_or_no and not words.DESCRIPTIVE.search(column.name)


def _is_label(column: TableColumn) -> bool:
    return column.kind in ("text", "outcome") and len(set(map(values.text, column.cells))) <= 6


def _scores(roles: Roles, grading: Grading) -> list[TableColumn]:
    used = [one for field in ("score", "passed") if (one := roles.column(field))]
    others = [one for one in roles.found.values() if f"scores.{one.score_name}" in roles.columns.roles]
    main = [one for one in grading.scores if words.MAIN_SCORE.search(one.name)]
    ordered = [
        one
        for one in (*used, *main, *grading.scores, *others)
        if len(one.numbers) == len(one.cells) > 0
        and standard_direction(one.name) != "lower"
        and not words.DESCRIPTIVE.search(one.name)
    ]
    return list({one.path: one for one in ordered}.values())


def _best_grade(
    roles: Roles, grading: Grading, verdicts: list[TableColumn], scores: list[TableColumn]
) -> dict[str, str]:
    checks = [one for one in checks_among(roles.results(list(roles.found.values()))) if one not in grading.scores]
    if verdicts and verdicts[0] in checks:
        return _last_system(roles, checks) or {"passed": fields.AND.join(map(as_check, checks))}
    is_used = bool(verdicts) and verdicts[0] in (roles.column("passed"), roles.column("status"))
    if verdicts and (is_used or not grading.scores):
        return {"passed": as_check(verdicts[0])}
    if not scores:
        return {"passed": ""}
    # `score` says that higher is better, which nothing says of a number such as `absolute_error`.
    may_fall = words.FAULT.search(scores[0].name) or "error" in scores[0].name
    return {"passed": "", f"scores.{scores[0].score_name}" if may_fall else "score": scores[0].path}


def _last_system(roles: Roles, checks: list[TableColumn]) -> dict[str, str]:
    """`old.correct` and `new_ok` are two systems' verdicts, rather than two checks, if each has its own output."""
    outputs = {_owner(one): one for one in roles.found.values() if _is_output(one)}
    systems = list(map(_owner, checks))
    if len(set(systems)) < 2 or not all(systems):
        return {}
    if all(system in outputs for system in systems):
        return {"passed": as_check(checks[-1]), "output": outputs[systems[-1]].path}
    is_pair = len(checks) == 2 and checks[0].name == checks[1].name and "" not in outputs
    return {"passed": as_check(checks[-1])} if is_pair else {}


def _owner(column: TableColumn) -> str:
    return ".".join(column.parents) or column.name.rpartition("_")[0]


def _is_output(column: TableColumn) -> bool:
    return fields.key_of("output", [column.name]) is not None or bool(words.OUTPUT.search(column.name))


def _ids(roles: Roles) -> list[TableColumn]:
    """Unique columns come first. A row's number is the last resort, since it shifts when a case is added."""
    used = ("output", "reason", "passed", "status", "score", "error")
    taken = {path for field in used for path in roles.columns.paths_of(field)}
    full = [
        one
        for one in roles.found.values()
        if len(one.cells) == len(roles.columns.rows) and one.path not in taken and one.kind in ("text", "number")
    ]
    full = [one for one in full if len(set(one.cells)) > 1 or len(one.cells) == 1]
    named = [one for one in full if re.search(r"(^|_)(id|name|idx|index|no|num|number|i|n|unnamed)(_|$)", one.name)]
    named += [one for one in full if words.ID.search(one.name)]
    texts = [one for one in full if one.kind == "text" and not words.NOT_AN_ID.search(one.name)]
    unique = roles.unique_texts()
    ordered = [*(one for one in unique if one in named), *unique]
    ordered += sorted([*texts, *named], key=lambda one: -len(set(map(values.text, one.cells))))
    return list({one.path: one for one in ordered}.values())


def _splits_cases(roles: Roles, path: str, id_path: str | None) -> bool:
    ids = roles.columns.at(id_path or roles.columns.roles.get("id") or roles.columns.roles.get("input") or "")
    systems = roles.columns.at(path)
    if not ids or not systems:
        return False
    cases = list(map(values.text, ids))
    return len(set(zip(cases, map(values.text, systems), strict=True))) > len(set(cases))
