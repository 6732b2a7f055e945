"""The id, type and tags of a test, which must not depend on its position or on how pytest was started."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import pytest

from evalstore.api.rows import row_of
from evalstore.errors import EvalstoreError
from evalstore.readers import case_id, fields, values

FILE_TAG = "file"
_NUMBERED = re.compile(r"(?<![^-])([^-]*?[^\d-])(\d+)(?![^-])")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+| id='\d+'")
_STEMS_FROM_ZERO = pytest.StashKey[set[str]]()


def _params(item: pytest.Item) -> dict[str, Any]:
    return dict(item.callspec.params) if hasattr(item, "callspec") else {}


def _suffix(item: pytest.Item) -> str:
    """Return what pytest puts in brackets after a parametrized test's name."""
    return str(item.callspec.id) if hasattr(item, "callspec") else ""


def _content(value: object) -> str:
    """Return a value as text that is the same in every process; empty if it has none."""
    try:
        text: str = row_of({"input": value}, "A parameter").get("input", "")
    except EvalstoreError:
        return ""
    return "" if _ADDRESS.search(text) else text


def _id_template(item: pytest.Item) -> str:
    for mark in item.iter_markers("evalstore"):
        if "id" in mark.kwargs:
            return str(mark.kwargs["id"])
    return ""


def parameter_text(item: pytest.Item) -> str:
    """Return the parameters that make the case: those that the marker's id names, else all."""
    params = _params(item)
    named = [name for name in re.findall(r"\{(\w+)", _id_template(item)) if name in params]
    if named:
        params = {name: params[name] for name in named}
    if len(params) == 1:
        [only] = params.values()
        return _content(only)
    return _content(params or None)


def note_siblings(items: Sequence[pytest.Item]) -> None:
    """Look at all the tests of one function, before a selection hides the one that is numbered 0."""
    stems = set()
    for item in items:
        for stem, number in _NUMBERED.findall(_suffix(item)):
            if number == "0":
                stems.add(stem)
    for item in items:
        item.stash[_STEMS_FROM_ZERO] = stems


def _own_id(value: object) -> str:
    """Return the id or the name that a parameter has as a key or an attribute; empty if it has none."""
    if isinstance(value, Mapping):
        return values.label(fields.pick("id", {str(key): item for key, item in value.items()}))
    for attribute in ("id", "name", "__name__"):
        name = getattr(value, attribute, None)
        if isinstance(name, str | int):
            return values.label(name)
    return ""


def _steady_part(item: pytest.Item, numbered: re.Match[str]) -> str:
    """Return what stands in for a part of a test's suffix that ends in a number, such as `case3`."""
    part, stem = numbered[0], numbered[1]
    params = _params(item)
    if stem in params:
        own_id = _own_id(params[stem])
        if own_id:
            return own_id
    elif stem not in item.stash.get(_STEMS_FROM_ZERO, set()):
        return part
    text = _content(params.get(stem, params))
    # A name that the data itself holds is no position.
    names = [each if isinstance(each, str) else _own_id(each) for each in params.values()]
    if re.search(rf"(?<!\w){re.escape(part)}(?!\w)", " ".join([text, *names])):
        return part
    if not text:
        raise EvalstoreError(
            f"{item.nodeid} is named by its position, which pairs the wrong cases once one is added.",
            'Give parametrize its ids=, or the marker an id, such as id="{case.key}".',
        )
    return case_id(text)


def _steady_suffix(item: pytest.Item) -> str:
    """pytest numbers the parameters that it cannot print, and ids that occur twice. Their content stands in."""
    return _NUMBERED.sub(partial(_steady_part, item), _suffix(item))


def _filled(item: pytest.Item, value: object) -> object:
    """Put the test's parameters in the braces of a marker's value."""
    params = _params(item)
    if not isinstance(value, str) or not params:
        return value
    try:
        return value.format_map(params)
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        raise EvalstoreError(
            f"{item.nodeid}: the evalstore marker's {value!r} could not be filled in ({error!r}).",
            f"Braces name a parameter: {', '.join(params)}. Double them to keep them.",
        ) from None


@cache
def file_name(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path.resolve(), root)).as_posix()


def _full_id(item: pytest.Item, root: Path, given: str | None) -> str:
    """Return the marker's id, or else the test's file and name, followed by the test's parameters."""
    name = given
    if not name:
        function = item.nodeid.partition("::")[2].removesuffix(f"[{_suffix(item)}]")
        name = f"{file_name(item.path, root)}::{function}"
    if hasattr(item, "callspec"):
        name += f"[{_steady_suffix(item)}]"
    return name


def identity(item: pytest.Item, root: Path) -> dict[str, Any]:
    """Return a test's id, type, variant and tags. The closest marker wins."""
    settings: dict[str, Any] = {}
    tags = {FILE_TAG: file_name(item.path, root)}
    parameter_marks = item.callspec.marks if hasattr(item, "callspec") else []
    id_tells_parameters_apart = False
    closest_first = sorted(item.iter_markers("evalstore"), key=lambda mark: mark not in parameter_marks)
    for mark in reversed(closest_first):
        given = dict(mark.kwargs)
        if mark.args:
            given = {"type": mark.args[0]} | given
        if "id" in given:
            id_tells_parameters_apart = mark in parameter_marks or "{" in str(given["id"])
        listed = given.pop("tags", ())
        if not isinstance(listed, Mapping | str):
            listed = list(listed)
        tags |= values.tag_pairs(listed)
        for key, value in given.items():
            text = values.label(_filled(item, value))
            if key in ("id", "type", "variant"):
                settings[key] = text
            else:
                tags[key] = text
    if not id_tells_parameters_apart:
        settings["id"] = _full_id(item, root, settings.get("id"))
    return settings | {"tags": tags}
