"""Find the rows of a JSON document, wherever and however it holds them.

Every part of the document that can be seen as rows is a candidate. The one most like cases is taken, together
with any others of the same shape, which are groups of cases, repeats, or variants.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.json_likeness import SAMPLE, evidence, holds_cases, is_wrapper, likeness
from evalstore.readers.json_shapes import RowSet, as_rows, identity
from evalstore.readers.reading import UnclearError

_DEPTH = 5
_RESULT_FIELDS = {"passed", "status", "score", "error"}


class FoundRows(NamedTuple):
    rows: list[Any]
    notes: tuple[str, ...] = ()
    unrun: int = 0
    """How many cases the document lists as not run."""


class _RowsAtPath(NamedTuple):
    path: tuple[str, ...]
    shape: RowSet
    weight: int

    @property
    def name(self) -> str:
        return fields.snake(self.path[-1]) if self.path else ""

    @property
    def keys(self) -> set[str]:
        return {key for row in values.objects(self.shape.rows[:SAMPLE]) for key in row}


def find_rows(document: object, name: str, path: str | None) -> FoundRows:
    """`path` is the user's own choice. A document with no rows in it is taken for a single one."""
    candidates = list(_search(document, ()))
    if path is not None:
        return _at(document, name, path, candidates)
    best = max(candidates, key=lambda one: (one.weight, -len(one.path), len(one.shape.rows)), default=None)
    if _is_one_case(document, best):
        return FoundRows([document])
    if best is None:
        return FoundRows(_first_list(document))
    alike = [one for one in candidates if _alike(one, best)]
    if len(alike) > 1:
        return _joined(name, alike)
    _refuse_strays(name, best, candidates)
    rivals = [one for one in candidates if one is not best and _has_other_cases(one, best)]
    chosen, others = ".".join(best.path), fields.listed((".".join(one.path) for one in rivals), 4)
    if rivals and (not words.CASES.search(best.name) or any(words.CASES.search(one.name) for one in rivals)):
        raise UnclearError(
            f"{name} has cases of different kinds: under {chosen!r}, and under {others}.",
            "Name one kind with --map rows=PATH. Each can be a suite of its own.",
            proposal={"rows": chosen},
        )
    notes = [f"Read the cases under {chosen!r}, not {others}. Choose with --map rows=PATH."] if rivals else []
    return FoundRows(best.shape.rows, tuple(notes), best.shape.unrun)


def _has_other_cases(one: _RowsAtPath, best: _RowsAtPath) -> bool:
    seen = evidence(one.shape.own)
    is_within = one.path[: len(best.path)] == best.path or best.path[: len(one.path)] == one.path
    if is_within or words.EXCERPT.search(one.name) or words.CHECK_HOLDER.search(one.name):
        return False
    cases = set(map(identity, values.objects(one.shape.rows)))
    is_copy = "" not in cases and one.shape.keyed and cases <= set(map(identity, values.objects(best.shape.rows)))
    return not is_copy and (seen.verdict or (seen.text and (seen.score or seen.nested_verdict)))


def _first_list(document: object) -> list[Any]:
    """Nothing looks like cases, so give the likeliest rows: the refusal then lists their columns."""
    for node in (document, *values.obj(document).values()):
        shape = as_rows(node)
        if shape and not shape.keyed:
            return shape.rows
    if isinstance(document, list):
        return document
    is_empty = any(value == [] and words.CASES.search(key) for key, value in values.obj(document).items())
    return [] if is_empty else [document]


def _at(document: object, name: str, path: str, candidates: list[_RowsAtPath]) -> FoundRows:
    known = {".".join(one.path): one.shape for one in candidates}
    node = fields.dig(document, path)
    shape = known.get(path) or as_rows(node)
    if shape is None and node is None:
        raise fields.unmatched(name, "rows", path, known)
    return find_rows(node, name, None) if shape is None else FoundRows(shape.rows, unrun=shape.unrun)


def _search(node: object, path: tuple[str, ...]) -> Iterator[_RowsAtPath]:
    name = fields.snake(path[-1]) if path else ""
    if not isinstance(node, dict | list) or len(path) > _DEPTH or words.SUMMARY.search(name):
        return
    shape = as_rows(node)
    weight = likeness(shape, name) if shape else 0
    if shape and weight and not any(map(holds_cases, values.objects(shape.own[:3]))) and not is_wrapper(shape):
        yield _RowsAtPath(path, shape, weight)
        if isinstance(node, list) or shape.keyed:
            return
    children = node.items() if isinstance(node, dict) else _labelled(values.objects(node))
    for key, child in children:
        yield from _search(child, (*path, key))


def _labelled(groups: list[dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """Name each group in a list by the first text that tells it from the others, or else by its place."""
    usual = ("name", "suite", "category", "model", "label", "id")
    for key in (*usual, *next(iter(groups), ())):
        labels = [group.get(key) for group in groups]
        is_text = all(isinstance(label, str) and 0 < len(label) < 80 for label in labels)
        if is_text and len(set(labels)) == len(groups) and (key in usual or fields.is_trait(key)):
            return list(zip(map(str, labels), groups, strict=True))
    return [(str(place), group) for place, group in enumerate(groups)]


def _is_one_case(document: object, best: _RowsAtPath | None) -> bool:
    """JSON Lines with a single line is a document, and the lists in it are that case's own."""
    top = values.obj(document)
    keys = {field for field, key in fields.keys_of(tuple(top)).items() if not isinstance(top[key], dict | list)}
    if best is None:
        return bool(keys & {"id", "input"} and keys & _RESULT_FIELDS)
    is_named = "input" in keys or ("id" in keys and fields.key_of("id", top) != "name")
    if is_named and (words.CHECK_HOLDER.search(best.name) or ("input" in keys and words.REPEATS.search(best.name))):
        return True
    if not keys & {"id", "input"}:
        return False
    seen = evidence(best.shape.own)
    if not best.path or (best.shape.keyed and not words.CASES.search(best.name)):
        return not seen.text
    is_graded = "input" in keys and isinstance(fields.pick("passed", top), bool)
    has_cases = (seen.verdict and (seen.named or seen.text) and not is_graded) or words.CASES.search(best.name)
    return not has_cases and not (seen.text and "input" not in keys)


def _alike(one: _RowsAtPath, best: _RowsAtPath) -> bool:
    if one is best:
        return True
    if len(one.path) != len(best.path) or len(one.keys & best.keys) < 0.6 * len(one.keys | best.keys):
        return False
    if one.path[-1] == best.path[-1]:
        return True
    # Beside the main list, one of failures repeats some of its cases.
    cases = [set(map(identity, values.objects(each.shape.rows))) for each in (one, best)]
    return not (words.EXCERPT.search(one.name) and (words.CASES.search(best.name) or cases[0] <= cases[1]))


def _joined(name: str, groups: list[_RowsAtPath]) -> FoundRows:
    """Lists of one shape are the repeats of one case each, variants that share their cases, or types."""
    differing = [place for place in range(len(groups[0].path)) if len({one.path[place] for one in groups}) > 1]
    labels = ["/".join(one.path[place] for place in differing) for one in groups]
    identities = [set(map(identity, values.objects(one.shape.rows))) for one in groups]
    shown = fields.listed(labels, 4)
    cases = [{values.label(fields.pick("id", row)) for row in values.objects(one.shape.rows)} for one in groups]
    if all(found == {""} or ids == {label} for found, ids, label in zip(identities, cases, labels, strict=True)):
        field, note = "id", ""
    elif sum(map(len, identities)) < 1.3 * len(set().union(*identities)):
        field, note = "type", f"Read the cases under {shown} together."
    elif all(re.fullmatch(r"(run|trial|repeat|rep|attempt|seed)[ _-]?\d+", label.lower()) for label in labels):
        field, note = "", f"Read {shown} as repeats."
    elif all(label.isdigit() for label in labels):
        raise UnclearError(
            f"{name} holds {len(groups)} runs of the same cases.",
            "Name the run that you mean with --map rows=PATH.",
            proposal={"rows": ".".join(groups[-1].path)},
        )
    else:
        field, note = "variant", f"Read {shown} as variants."
    ids = [each - {""} for each in cases]
    ids_restart = field == "type" and sum(map(len, ids)) > len(set().union(*ids))
    rows = []
    for label, group in zip(labels, groups, strict=True):
        for row in group.shape.rows:
            if isinstance(row, dict) and ids_restart and (key := fields.key_of("id", row)):
                row = row | {key: f"{label}/{values.label(row[key])}"}
            if isinstance(row, dict) and field and not fields.key_of(field, row):
                row = row | {field: label}
            rows.append(row)
    return FoundRows(rows, (f"{note} To read one, give --map rows={'.'.join(groups[0].path)}.",) if note else ())


def _refuse_strays(name: str, best: _RowsAtPath, candidates: list[_RowsAtPath]) -> None:
    """Left out, a list of failures would read as cases that were removed."""
    for other in candidates:
        if other.path and best.path and other.path[:-1] == best.path[:-1] and re.search("fail|err|skip", other.name):
            ids = {values.text(fields.pick("id", row)) for row in values.objects(best.shape.rows)}
            named = (values.text(fields.pick("id", row)) for row in values.objects(other.shape.rows))
            if any(case and case not in ids for case in named):
                raise EvalstoreError(
                    f"{name} has cases under {other.path[-1]!r} as well as in its main list.",
                    "Put them all in one list, each with `passed` or `error`.",
                )
