"""Find the rows of a JSON document, wherever and however it holds them.

Every part of the document that can be seen as rows is a candidate. The one most like cases is taken, together
with any others of the same shape, which are groups of cases, repeats, or variants.

A summary of the run is never read as cases. The layouts:

- A list of objects, or an object keyed by id: a case each.
- `runs`, `trials`, `repeats` or `seeds` inside each case, or a list of cases for each seed: repeats.
- Several lists of one shape: types if their cases differ; variants if they share them.
- Lists of ids under `passed` and `failed`, or `resolved_ids` and `unresolved_ids`: verdicts.
- pandas' `to_json`, in any orientation that keeps column names: a table.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.model.text import count
from evalstore.readers import fields, values
from evalstore.readers import vocabulary as words
from evalstore.readers.json_likeness import SAMPLE, case_signs, holds_cases, is_wrapper, likeness
from evalstore.readers.json_shapes import RowSet, as_rows
from evalstore.readers.reading import MapEntry, UnclearError

_DEPTH = 5
_GROUP_LABELS = ("name", "suite", "category", "model", "label", "id")
_RESULT_FIELDS = {"passed", "status", "score", "error"}


class FoundRows(NamedTuple):
    rows: list[Any]
    notes: tuple[str, ...] = ()
    unrun: int = 0
    """How many cases the document lists as not run."""
    path: str = ""
    """Where the rows are, if they are the document's only list of cases."""


class _RowsAtPath(NamedTuple):
    """A candidate: rows that may be the cases, and the keys that lead to them."""

    path: tuple[str, ...]
    shape: RowSet
    likeness: int

    @property
    def name(self) -> str:
        return _name_of(self.path)

    @property
    def dotted_path(self) -> str:
        return ".".join(self.path)

    @property
    def keys(self) -> set[str]:
        return set().union(*values.objects(self.shape.rows[:SAMPLE]))

    def as_choice(self) -> MapEntry:
        return MapEntry("rows", self.dotted_path, count(len(self.shape.rows), "row"))

    def rank(self) -> tuple[int, int, int]:
        """The best rows are most like cases, then nearest the top, then most in number."""
        return self.likeness, -len(self.path), len(self.shape.rows)

    def ids(self, spell: Callable[[object], str]) -> set[str]:
        return {spell(fields.pick("id", row)) for row in values.objects(self.shape.rows)}


def _name_of(path: tuple[str, ...]) -> str:
    return fields.snake(path[-1]) if path else ""


def find_rows(document: object, name: str, path: str | None) -> FoundRows:
    """`path` is the user's own choice. A document with no rows in it is taken for a single one."""
    candidates = list(_search(document, ()))
    if path is not None:
        return _at(document, name, path, candidates)
    best = max(candidates, key=_RowsAtPath.rank, default=None)
    if _is_one_case(values.obj(document), best):
        return FoundRows([document])
    if best is None:
        return FoundRows(_first_list(document))
    alike = [one for one in candidates if _alike(one, best)]
    if len(alike) > 1:
        return _joined(name, alike)
    _refuse_strays(name, best, candidates)
    rivals = [one for one in candidates if _has_other_cases(one, best)]
    if not rivals:
        return FoundRows(best.shape.rows, unrun=best.shape.unrun, path=best.dotted_path)
    chosen = best.dotted_path
    others = fields.listed([rival.dotted_path for rival in rivals], 4)
    if not words.CASES.search(best.name) or any(words.CASES.search(rival.name) for rival in rivals):
        raise UnclearError(
            f"{name} has cases of different kinds: under {chosen!r}, and under {others}.",
            "Name one kind. Each can be a suite of its own.",
            field="rows",
            choices=[one.as_choice() for one in (best, *rivals)],
        )
    note = f"Read the cases under {chosen!r}, not {others}. Choose with --map rows=PATH."
    return FoundRows(best.shape.rows, (note,), best.shape.unrun)


def _has_other_cases(one: _RowsAtPath, best: _RowsAtPath) -> bool:
    """Whether a candidate has graded cases that are no part, excerpt or copy of the best one's."""
    depth = min(len(one.path), len(best.path))
    if one.path[:depth] == best.path[:depth]:  # One of them is inside the other.
        return False
    if words.EXCERPT.search(one.name) or words.CHECK_HOLDER.search(one.name):
        return False
    if one.shape.keyed:
        cases = one.shape.identities()
        if "" not in cases and cases <= best.shape.identities():
            return False
    signs = case_signs(one.shape.own)
    if signs.verdict:
        return True
    return signs.text and (signs.score or signs.nested_verdict)


def _first_list(document: object) -> list[Any]:
    """Nothing looks like cases, so give the likeliest rows: the refusal then lists their columns."""
    for node in (document, *values.obj(document).values()):
        shape = as_rows(node)
        if shape and not shape.keyed:
            return shape.rows
    if isinstance(document, list):
        return document
    for key, value in values.obj(document).items():
        if value == [] and words.CASES.search(key):
            return []
    return [document]


def _at(document: object, name: str, path: str, candidates: list[_RowsAtPath]) -> FoundRows:
    """Return the rows at the user's path, or somewhere below it."""
    known = {one.dotted_path: one.shape for one in candidates}
    node = fields.dig(document, path)
    shape = known.get(path) or as_rows(node)
    if shape is not None:
        return FoundRows(shape.rows, unrun=shape.unrun)
    if node is None:
        raise fields.unmatched(name, "rows", path, known)
    return find_rows(node, name, None)


def _search(node: object, path: tuple[str, ...]) -> Iterator[_RowsAtPath]:
    """Yield the candidates at a node and below it."""
    name = _name_of(path)
    if not isinstance(node, dict | list) or len(path) > _DEPTH or words.SUMMARY.search(name):
        return
    shape = as_rows(node)
    if shape:
        points = likeness(shape, name)
        if points and not _are_groups(shape):
            yield _RowsAtPath(path, shape, points)
            if isinstance(node, list) or shape.keyed:
                return
    children = node.items() if isinstance(node, dict) else _labelled(values.objects(node))
    for key, child in children:
        yield from _search(child, (*path, key))


def _are_groups(shape: RowSet) -> bool:
    """Whether the rows are suites, runs or systems, each with cases inside it."""
    return any(map(holds_cases, values.objects(shape.own[:3]))) or is_wrapper(shape)


def _labelled(groups: list[dict[str, Any]]) -> list[tuple[str, dict[str, Any]]]:
    """Name each group in a list by the first text that tells it from the others, or else by its place."""
    if not groups:
        return []
    for key in (*_GROUP_LABELS, *filter(fields.is_trait, groups[0])):
        labels = [group.get(key) for group in groups]
        if all(map(_is_short_text, labels)) and len(set(labels)) == len(groups):
            return list(zip(map(str, labels), groups, strict=True))
    seeds = [values.label(group.get("seed")) for group in groups]
    if all(seeds) and len(set(seeds)) == len(groups):
        return [(f"seed-{seed}", group) for seed, group in zip(seeds, groups, strict=True)]
    return [(str(place), group) for place, group in enumerate(groups)]


def _is_short_text(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) < 80


def _is_one_case(top: dict[str, Any], best: _RowsAtPath | None) -> bool:
    """Whether a document is JSON Lines with a single line, so that the lists in it are that case's own."""
    own = {field for field, key in fields.keys_of(tuple(top)).items() if not isinstance(top[key], dict | list)}
    has_input = "input" in own
    if not has_input and "id" not in own:
        return False
    if best is None:
        return bool(own & _RESULT_FIELDS)
    is_named = has_input or fields.key_of("id", top) != "name"
    is_agents = any(fields.squash(best.name) in names for names in fields.AGENT_NAMES.values())
    if is_named and (is_agents or words.CHECK_HOLDER.search(best.name)):
        return True
    if has_input and words.REPEATS.search(best.name):
        return True
    if words.CASES.search(best.name):
        return False
    inner = case_signs(best.shape.own)
    if not best.path or best.shape.keyed:
        return not inner.text
    if inner.text and not has_input:
        return False
    is_graded = has_input and isinstance(fields.pick("passed", top), bool)
    has_graded_rows = inner.verdict and (inner.named or inner.text)
    return is_graded or not has_graded_rows


def _alike(one: _RowsAtPath, best: _RowsAtPath) -> bool:
    """Whether a candidate belongs with the best one: it lies as deep, and has mostly the same keys."""
    if one is best:
        return True
    if len(one.path) != len(best.path) or len(one.keys & best.keys) < 0.6 * len(one.keys | best.keys):
        return False
    if one.path[-1] == best.path[-1] or not words.EXCERPT.search(one.name):
        return True
    # Beside the main list, one of failures repeats some of its cases.
    is_excerpt = words.CASES.search(best.name) or one.shape.identities() <= best.shape.identities()
    return not is_excerpt


def _joined(name: str, groups: list[_RowsAtPath]) -> FoundRows:
    """Make one table of several lists of one shape, and keep each list's label in a field of its rows."""
    labels = _labels(groups)
    field, note = _meaning_of_labels(name, groups, labels)
    ids_restart = field == "type" and _share_ids(groups)
    rows = []
    for label, group in zip(labels, groups, strict=True):
        for row in group.shape.rows:
            if isinstance(row, dict):
                id_key = fields.key_of("id", row)
                if ids_restart and id_key:
                    row = row | {id_key: f"{label}/{values.label(row[id_key])}"}
                if field and not fields.key_of(field, row):
                    row = row | {field: label}
            rows.append(row)
    if not note:
        return FoundRows(rows)
    entry = shlex.quote(f"rows={groups[0].dotted_path}")
    return FoundRows(rows, (f"{note} To read one, give --map {entry}.",))


def _labels(groups: list[_RowsAtPath]) -> list[str]:
    """Name each group by the steps of its path that are not the same for all."""
    steps_by_depth = zip(*(group.path for group in groups), strict=True)
    differing = [depth for depth, steps in enumerate(steps_by_depth) if len(set(steps)) > 1]
    labels = []
    for group in groups:
        labels.append("/".join(group.path[depth] for depth in differing))
    return labels


def _meaning_of_labels(name: str, groups: list[_RowsAtPath], labels: list[str]) -> tuple[str, str]:
    """Return the field that the labels fill, and a note. Each group is one case, a type, a repeat or a variant."""
    if all(map(_is_repeats_of, groups, labels, strict=True)):
        return "id", ""
    shown = fields.listed(labels, 4)
    cases = [group.shape.identities() for group in groups]
    share_few_cases = sum(map(len, cases)) < 1.3 * len(set().union(*cases))
    if share_few_cases:
        return "type", f"Read the cases under {shown} together."
    if all(re.fullmatch(r"(run|trial|repeat|rep|attempt|seed)[ _-]?\d+", label.lower()) for label in labels):
        return "", f"Read {shown} as repeats."
    if all(label.isdigit() for label in labels):
        if any("seed" in fields.snake(step) for step in groups[0].path):
            return "", f"Read the seeds {shown} as repeats."
        raise UnclearError(
            f"{name} holds {len(groups)} runs of the same cases.",
            "Name the run that you mean.",
            field="rows",
            choices=[group.as_choice() for group in groups],
        )
    return "variant", f"Read {shown} as variants."


def _is_repeats_of(group: _RowsAtPath, case: str) -> bool:
    """Whether the group's rows name no case, or only this one."""
    return group.shape.identities() == {""} or group.ids(values.label) == {case}


def _share_ids(groups: list[_RowsAtPath]) -> bool:
    ids = [group.ids(values.label) - {""} for group in groups]
    return sum(map(len, ids)) > len(set().union(*ids))


def _refuse_strays(name: str, best: _RowsAtPath, candidates: list[_RowsAtPath]) -> None:
    """Refuse a list of failures beside the main list that has cases of its own. They would read as removed."""
    if not best.path:
        return
    for other in candidates:
        is_beside = other.path[:-1] == best.path[:-1]
        if not is_beside or not re.search("fail|err|skip", other.name):
            continue
        strays = other.ids(values.text) - best.ids(values.text) - {""}
        if strays:
            raise EvalstoreError(
                f"{name} has cases under {other.path[-1]!r} as well as in its main list.",
                "Put them all in one list, each with `passed` or `error`.",
            )
