"""Mask JSON value by value, so that it stays JSON and one secret does not take its neighbours along."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from evalstore.masking import Cell, Masker
from evalstore.masking.scan import Found

_PROSE = frozenset(["content", "reasoning", "result", "reason", "text", "role"])
"""Keys that say nothing about their values, which may be long."""
_Value = tuple[str, str]
"""A text or a whole number, and before it the key that may give it away. A key is a value with no key of its own."""


def _label(key: str, holder: dict[str, Any]) -> str:
    """In {"name": "Authorization", "value": ...}, the name is the label."""
    if key == "value":
        name = holder.get("name") or holder.get("key")
        if isinstance(name, str):
            return name
    return "" if key in _PROSE else key


def _collect(node: object, label: str, found: set[_Value]) -> None:
    if type(node) is dict:
        for key, inner in node.items():
            found.add(("", key))
            _collect(inner, _label(key, node), found)
    elif type(node) is list:
        for inner in node:
            _collect(inner, label, found)
    elif type(node) is str:
        found.add((label, node))
    elif type(node) is int:
        found.add((label, str(node)))


def _holding(masker: Masker, values: set[_Value]) -> dict[_Value, Cell]:
    """Return the values in which something is found: by themselves, or only beside their key and then as a whole."""
    texts = list({text for _, text in values})
    _, cells = masker.search(texts)
    alone = {texts[row]: cell for row, cell in cells.items()}
    holding = {value: alone[value[1]] for value in values if value[1] in alone}

    labelled = [value for value in values if value[0]]
    _, cells = masker.search([json.dumps({label: text}, ensure_ascii=False) for label, text in labelled])
    for row, cell in cells.items():
        label, text = labelled[row]
        known = {detail.kind for detail in alone[text].found} if text in alone else set()
        key_ends = len(json.dumps(label, ensure_ascii=False).encode())
        for detail in cell.found:
            if detail.kind not in known and detail.stop > key_ends + len(':"{ '):
                whole = text.encode()
                holding[label, text] = Cell(whole, [Found(0, len(whole), detail.kind, detail.value)])
    return holding


def _rewritten(node: Any, label: str, holding: dict[_Value, Cell], mask: Callable[[Cell], bytes]) -> Any:
    if type(node) is dict:
        return {
            _rewritten(key, "", holding, mask): _rewritten(inner, _label(key, node), holding, mask)
            for key, inner in node.items()
        }
    if type(node) is list:
        return [_rewritten(inner, label, holding, mask) for inner in node]
    if type(node) in (str, int) and (label, str(node)) in holding:
        masked = mask(holding[label, str(node)]).decode()
        return node if masked == str(node) else masked
    return node


def masked_documents(masker: Masker, documents: Sequence[str], mask: Callable[[int, Cell], bytes]) -> list[bytes]:
    """Return JSON texts as UTF-8. `mask` is given a document's position and a value of it that holds something.

    A value that many documents have, such as a system prompt, is searched once.
    """
    values: list[set[_Value]] = []
    for document in documents:
        values.append(set())
        if document:
            _collect(msgspec.json.decode(document), "", values[-1])
    holding = _holding(masker, set().union(*values))

    def masked(row: int) -> bytes:
        if holding.keys().isdisjoint(values[row]):
            return documents[row].encode()
        tree = msgspec.json.decode(documents[row])
        return msgspec.json.encode(_rewritten(tree, "", holding, lambda cell: mask(row, cell)))

    return [masked(row) for row in range(len(documents))]
