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
    named: bool
    text: bool
    verdict: bool
    nested_verdict: bool
    score: bool


def evidence(rows: Sequence[Any]) -> CaseSigns:
    sample = values.objects(list(rows[:SAMPLE]))
    found = {field for row in sample for field in fields.keys_of(tuple(row))}
    names = {fields.snake(key) for row in sample for key in row}
    leaves = [leaf for row in sample for leaf in fields.leaves(row, depth=3)]
    depths = {len(path) for path, value in leaves if values.says_yes_or_no(value)}
    return CaseSigns(
        named="id" in found or any(map(words.ID.search, names)),
        text=bool(found & {"input", "output"}) or any(map(words.INPUT.search, names)),
        verdict=1 in depths or bool(found & {"passed", "status"}) or any(map(_lists_verdicts, sample)),
        nested_verdict=bool(depths - {1}),
        score=any(
            values.finite(value) is not None and words.is_score(fields.snake("_".join(path))) for path, value in leaves
        ),
    )


def _lists_verdicts(row: dict[str, Any]) -> bool:
    return isinstance(runs := row.get("runs"), list) and any(map(values.says_yes_or_no, runs))


def likeness(shape: RowSet, name: str) -> int:
    """How much like cases these rows are. Nothing, if they are not cases at all."""
    sample = values.objects(shape.rows[:SAMPLE])
    own = shape.own[:SAMPLE]
    if not sample or all(map(words.is_summary, values.objects(own))):
        return 0
    seen = evidence(own)
    has_result = seen.verdict or seen.nested_verdict or seen.score
    if shape.keyed and not seen.text:
        # Metrics, models and categories are keyed by name too.
        if not has_result or all(words.is_score(fields.snake(values.text(row.get("id")))) for row in sample):
            return 0
        numbered = all(re.fullmatch(r"[A-Za-z_/ -]*\d+|.*\?", values.text(row.get("id"))) for row in sample)
        if not (seen.verdict or seen.nested_verdict or numbered or (name != "results" and words.CASES.search(name))):
            return 0
    signs = [
        (seen.named or shape.keyed, 2),
        (seen.text, 3),
        (has_result, 4),
        (seen.verdict, 1),
        (bool(words.CASES.search(name)), 3),
    ]
    weight = sum(points for shown, points in signs if shown)
    return max(weight - 4, 1) if weight and words.EXCERPT.search(name) else weight


def holds_cases(row: dict[str, Any]) -> bool:
    """Whether a row is a suite or a run, with the cases inside it."""
    is_case = fields.key_of("input", row) is not None or isinstance(fields.pick("passed", row), bool)
    for key, value in row.items():
        name = fields.snake(key)
        if not words.CASES.search(name) or words.REPEATS.search(name) or words.CHECK_HOLDER.search(name):
            continue
        shape = as_rows(value)
        if shape is None or likeness(shape, "") < _GRADED or (shape.keyed and is_case):
            continue
        inner = values.objects(shape.rows)
        others = set(map(identity, inner)) - {"", identity(row)}
        if others and (not is_case or (len(others) > 1 and fields.key_of("input", inner[0]))):
            return True
    return False


def is_wrapper(shape: RowSet) -> bool:
    """Two systems that each hold many cases look like two cases that each hold many checks."""
    seen = evidence(shape.own)
    inner = as_rows(shape.own[0])
    if not shape.keyed or seen.text or inner is None or likeness(inner, "") <= _GRADED:
        return False
    if seen.verdict:  # Bare verdicts by id look like one case's checks.
        return bool(words.CASES.search(fields.snake(values.text(shape.rows[0].get("id")))))
    return len(inner.rows) >= len(shape.rows)
