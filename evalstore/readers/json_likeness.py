"""How much a set of rows looks like cases, rather than like a summary, settings or groups of cases."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.json_shapes import RowSet, as_rows, identity

SAMPLE = 20
_GRADED = 6
"""The likeness of rows that have a name and a result, and no more."""


class CaseSigns(NamedTuple):
    """What the first few rows have of the things that cases have."""

    named: bool
    text: bool
    """An input or an output."""
    verdict: bool
    nested_verdict: bool
    score: bool


def case_signs(rows: Sequence[Any]) -> CaseSigns:
    sample = values.objects(list(rows[:SAMPLE]))
    known_fields: set[str] = set()
    names: set[str] = set()
    verdict_depths = set()
    has_score = False
    for row in sample:
        known_fields.update(fields.keys_of(tuple(row)))
        names.update(map(fields.snake, row))
        for path, value in fields.leaves(row, depth=3):
            if values.says_yes_or_no(value):
                verdict_depths.add(len(path))
            if not has_score and values.finite(value) is not None:
                has_score = words.is_score(fields.snake("_".join(path)))
    named = "id" in known_fields or any(map(words.ID.search, names))
    has_text = bool(known_fields & {"input", "output"}) or any(map(words.INPUT.search, names))
    has_verdict = 1 in verdict_depths or bool(known_fields & {"passed", "status"}) or any(map(_lists_verdicts, sample))
    return CaseSigns(named, has_text, has_verdict, nested_verdict=bool(verdict_depths - {1}), score=has_score)


def _lists_verdicts(row: dict[str, Any]) -> bool:
    runs = row.get("runs")
    return isinstance(runs, list) and any(map(values.says_yes_or_no, runs))


def likeness(shape: RowSet, name: str) -> int:
    """Return points for how much like cases the rows under this name are: 0 if they are not cases at all."""
    own = shape.own[:SAMPLE]
    if all(map(words.is_summary, values.objects(own))):
        return 0
    signs = case_signs(own)
    if shape.keyed and not signs.text and not _keys_name_cases(shape, name, signs):
        return 0
    points = 0
    if signs.named or shape.keyed:
        points += 2
    if signs.text:
        points += 3
    if signs.verdict:
        points += 5
    elif signs.nested_verdict or signs.score:
        points += 4
    if words.CASES.search(name):
        points += 3
    if points and words.EXCERPT.search(name):
        return max(points - 4, 1)
    return points


def _keys_name_cases(shape: RowSet, name: str, signs: CaseSigns) -> bool:
    """Whether keyed rows with no text are cases. Metrics, models and categories are keyed by name too."""
    keys = [values.text(row.get("id")) for row in shape.rows[:SAMPLE]]
    if all(words.is_score(fields.snake(key)) for key in keys):
        return False
    if signs.verdict or signs.nested_verdict:
        return True
    if not signs.score:
        return False
    are_numbered_or_questions = all(re.fullmatch(r"[A-Za-z_/ -]*\d+|.*\?", key) for key in keys)
    return are_numbered_or_questions or (name != "results" and bool(words.CASES.search(name)))


def holds_cases(row: dict[str, Any]) -> bool:
    """Whether a row is a suite or a run, with the cases inside it."""
    looks_like_case = fields.key_of("input", row) is not None or isinstance(fields.pick("passed", row), bool)
    for key, value in row.items():
        shape = as_rows(value) if _may_name_cases(fields.snake(key)) else None
        if shape is None or likeness(shape, "") < _GRADED:
            continue
        other_cases = shape.identities() - {"", identity(row)}
        if not other_cases:
            continue
        if not looks_like_case:
            return True
        # Inside what looks like a case itself, it takes a list of several with inputs of their own.
        first = values.objects(shape.rows)[0]
        if not shape.keyed and len(other_cases) > 1 and fields.key_of("input", first):
            return True
    return False


def _may_name_cases(name: str) -> bool:
    return bool(words.CASES.search(name)) and not words.REPEATS.search(name) and not words.CHECK_HOLDER.search(name)


def is_wrapper(shape: RowSet) -> bool:
    """Whether keyed rows are systems that each hold many cases, rather than cases that each hold many checks."""
    signs = case_signs(shape.own)
    if not shape.keyed or signs.text:
        return False
    inner = as_rows(shape.own[0])
    if inner is None or likeness(inner, "") <= _GRADED:
        return False
    if signs.verdict:  # Bare verdicts by id look like one case's checks.
        first_key = values.text(shape.rows[0].get("id"))
        return bool(words.CASES.search(fields.snake(first_key)))
    return len(inner.rows) >= len(shape.rows)
