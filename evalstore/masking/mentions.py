"""Mask the details of a person's record wherever a trial repeats them, as a reply does with a customer's name.

A detail is found in any letter case, and a phone number however it is spaced. A date that is written another way is
not.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from evalstore.masking import Cell, Masker, Numbering
from evalstore.masking.documents import document_in
from evalstore.masking.records import Detail, parts_of
from evalstore.masking.scan import Found, regex, starts_word

_PHONE = r"[+(]*[0-9][0-9 ()./-]{5,24}[0-9]"
_LOCAL_DIGITS = 7
"""The end of a phone number, which is the same with a country code and without."""


def _digits(text: bytes) -> bytes:
    return regex("[^0-9]").sub(b"", text)


def _is_mention(text: bytes, start: int, stop: int, value: bytes) -> bool:
    """Whether a place that has the letters of a value has the value, and not a longer word or an everyday one."""
    written, after = text[start:stop], text[stop : stop + 1]
    if written[:1].isalnum() and not starts_word(text, start):
        return False
    if written[-1:].isalpha() and (after.isalpha() or regex(r"-[0-9]+\]").match(text, stop)):
        return False
    if written[-1:].isdigit() and after.isdigit():
        return False
    is_everyday_word = written.isalpha() and written.islower() and not value.islower()  # As "will" is to Will.
    is_in_an_id = regex("[a-z_]*[0-9]").match(text, stop)
    return bool(is_in_an_id) or not is_everyday_word


class _Sought(NamedTuple):
    kind: bytes
    value: bytes


def _spellings(detail: Detail) -> set[bytes]:
    """Return what a text has, in lower case, where it mentions a detail. Bytes know the case of ASCII letters only."""
    if detail.kind == "phone":
        return {_digits(detail.value.encode())[-1:]}  # Any two digits may have a gap between them.
    return {each.encode().lower() for each in (detail.value, detail.value.upper(), detail.value.title())}


def _mentions(text: bytes, spelling: bytes, sought: _Sought) -> Iterator[Found]:
    if sought.kind == b"phone":
        end = _digits(sought.value)[-_LOCAL_DIGITS:]
        for number in regex(_PHONE).finditer(text):
            if end in _digits(number[0]):
                yield Found(*number.span(), sought.kind, end)
        return
    lower = text.lower()
    start = lower.find(spelling)
    while start >= 0:
        stop = start + len(spelling)
        if _is_mention(text, start, stop, sought.value):
            yield Found(start, stop, sought.kind, sought.value.lower())
        start = lower.find(spelling, stop)


class Mentions:
    """The private details of one trial. `case` is its input and expected answer, which are committed as they are."""

    def __init__(self, details: Iterable[Detail], case: str, masker: Masker, numbering: Numbering) -> None:
        self._masker, self._numbering = masker, numbering
        self._by_spelling: dict[bytes, list[_Sought]] = {}
        private = [detail for detail in dict.fromkeys(details) if not masker.is_watched(detail.value)]
        given = case.encode(errors="replace")
        for part in dict.fromkeys(part for detail in private for part in parts_of(detail)):
            sought, spellings = _Sought(part.kind.encode(), part.value.encode()), _spellings(part)
            if not any(any(_mentions(given, spelling, sought)) for spelling in spellings):
                for spelling in spellings:
                    self._by_spelling.setdefault(spelling, []).append(sought)

    def __bool__(self) -> bool:
        return bool(self._by_spelling)

    def _spellings_in(self, text: bytes) -> list[bytes]:
        return list(filter(text.lower().__contains__, self._by_spelling))

    def masked(self, text: bytes) -> bytes:
        found: list[Found] = []
        for spelling in self._spellings_in(text):
            for sought in self._by_spelling[spelling]:
                found += _mentions(text, spelling, sought)
        found.sort(key=lambda mention: (mention.start, -mention.stop))
        return self._masker.masked(Cell(text, found), self._numbering) if found else text

    def masked_document(self, document: bytes) -> bytes:
        """Mask JSON value by value, so that it stays JSON."""
        node = msgspec.json.decode(document)
        masked = self._rewritten(node)
        return document if masked == node else msgspec.json.encode(masked)

    def _rewritten(self, node: Any) -> Any:
        if type(node) is dict:
            return {key: inner if key == "role" else self._rewritten(inner) for key, inner in node.items()}
        if type(node) is list:
            return list(map(self._rewritten, node))
        if type(node) not in (str, int):
            return node
        text = str(node)
        if "\\" not in text and not self._spellings_in(text.encode()):
            return node
        document = document_in(text)
        if document is not None:
            inner = self._rewritten(document)
            if inner != document:
                text = msgspec.json.format(msgspec.json.encode(inner), indent=0).decode()
        text = self.masked(text.encode()).decode()  # A key can hold a name too.
        return node if text == str(node) else text
