"""Mask JSON value by value, so that it stays JSON and one secret does not take its neighbours along."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from json.encoder import encode_basestring as _quoted
from typing import Any

import msgspec

from evalstore.masking import Cell, Masker
from evalstore.masking.scan import Found

_PROSE = frozenset(["content", "reasoning", "result", "reason", "text", "role"])
"""Keys that say nothing about their values, which may be long."""
_Value = tuple[str, str]
"""A text or a whole number, and before it the key that may give it away. A key is a value with no key of its own."""


def _label(key: str, holder: dict[str, Any], outer: str) -> str:
    """A `value` goes by the name beside it, as in {"name": "Authorization", "value": ...}, or by its holder's key."""
    if key in _PROSE:
        return ""
    if key.lower() == "value":
        names = (name for other, name in holder.items() if other.lower() in ("name", "key") and isinstance(name, str))
        return next(names, outer)
    return key


def _may_hide_something(text: str) -> bool:
    """Whether a search of JSON as text could miss what a search of its values finds."""
    return "\\" in text or '"value"' in text or '"Value"' in text


def _document_in(text: str) -> object:
    """Return the object or list that a value spells, as a tool's result often does. None if it is no JSON."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return msgspec.json.decode(text)
    return None


def _collect(node: object, label: str, found: set[_Value], has_patterns: bool) -> None:
    """A suite's own pattern may match only a whole value, so with patterns all JSON inside a value is opened."""
    if type(node) is str:
        found.add((label, node))
        if not node[:1].isalpha() and (has_patterns or _may_hide_something(node)):
            _collect(_document_in(node), "", found, has_patterns)
    elif type(node) is dict:
        for key, inner in node.items():
            found.add(("", key))
            if key in _PROSE and type(inner) is str and inner[:1].isalpha():  # Most are, and none is JSON.
                found.add(("", inner))
            else:
                _collect(inner, _label(key, node, label), found, has_patterns)
    elif type(node) is list:
        for inner in node:
            _collect(inner, label, found, has_patterns)
    elif type(node) is int:
        found.add((label, str(node)))


def values_in(documents: Iterable[str]) -> set[str]:
    """Return the keys and values of JSON texts, as a suite's patterns see them."""
    values: set[_Value] = set()
    for document in documents:
        _collect(_document_in(document), "", values, has_patterns=True)
    return {text for _, text in values}


def _holding(masker: Masker, values: set[_Value]) -> dict[_Value, Cell]:
    """Return the values in which something is found: by themselves, or only beside their key and then as a whole."""
    texts = list({text for _, text in values})
    _, cells = masker.search(texts)
    alone = {texts[row]: cell for row, cell in cells.items()}
    holding = {value: alone[value[1]] for value in values if value[1] in alone}

    labelled = [value for value in values if value[0]]
    _, cells = masker.search([f"{{{_quoted(label)}: {_quoted(text)}}}" for label, text in labelled])
    for row, cell in cells.items():
        label, text = labelled[row]
        known = {detail.kind for detail in alone[text].found} if text in alone else set()
        key_ends = len(_quoted(label).encode())
        for detail in cell.found:
            if detail.kind not in known and detail.stop > key_ends + len(':"{ '):
                whole = text.encode()
                holding[label, text] = Cell(whole, [Found(0, len(whole), detail.kind, detail.value)])
    return holding


class _Rewriter:
    """Masks one document in which something was found."""

    def __init__(self, masker: Masker, holding: dict[_Value, Cell], mask: Callable[[Cell], bytes]) -> None:
        self._masker, self._holding, self._mask = masker, holding, mask

    def rewritten(self, node: Any, label: str = "") -> Any:
        if type(node) is dict:
            return {self.rewritten(key): self.rewritten(node[key], _label(key, node, label)) for key in node}
        if type(node) is list:
            return [self.rewritten(inner, label) for inner in node]
        if type(node) not in (str, int):
            return node
        text = str(node)
        cell = self._holding.get((label, text))
        is_whole_secret = cell is not None and cell.found[0][:2] == (0, len(cell.original))
        if not is_whole_secret and self._holds_something(text, cell) and _document_in(text) is not None:
            return self._inner_document(text)
        masked = self._mask(cell).decode() if cell else text
        return node if masked == text else masked

    def _holds_something(self, text: str, cell: Cell | None) -> bool:
        """Whether anything was found in a value, or in the JSON that it spells."""
        inner: set[_Value] = set()
        _collect(text, "", inner, self._masker.has_patterns)
        return cell is not None or not self._holding.keys().isdisjoint(inner)

    def _inner_document(self, text: str) -> str:
        """Keep it JSON if that can be done. What only its whole text gives away is masked afterwards."""
        [inner] = masked_documents(self._masker, [text], lambda _, cell: self._mask(cell))
        if msgspec.json.decode(inner) != msgspec.json.decode(text):
            text = msgspec.json.format(inner.decode(), indent=0)
        _, cells = self._masker.search([text])
        return self._mask(cells[0]).decode() if cells else text


def masked_documents(masker: Masker, documents: Sequence[str], mask: Callable[[int, Cell], bytes]) -> list[bytes]:
    """Return JSON texts as UTF-8. `mask` is given a document's position and a value of it that holds something.

    A value that many documents have, such as a system prompt, is searched once.
    """
    values: dict[str, set[_Value]] = {document: set() for document in documents}
    for document, own in values.items():
        if document:
            _collect(msgspec.json.decode(document), "", own, masker.has_patterns)
    holding = _holding(masker, set().union(*values.values()))

    def masked(row: int, document: str) -> bytes:
        if not holding or holding.keys().isdisjoint(values[document]):
            return document.encode()
        rewriter = _Rewriter(masker, holding, lambda cell: mask(row, cell))
        return msgspec.json.encode(rewriter.rewritten(msgspec.json.decode(document)))

    return [masked(row, document) for row, document in enumerate(documents)]
