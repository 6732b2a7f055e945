"""Mask the details of a person's record wherever a trial repeats them, as a reply does with a customer's name.

A detail is found in any letter case, and a phone number however it is spaced. A date that is written another way is
not.
"""

from collections.abc import Iterable, Iterator
from typing import Any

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


class _Sought:
    """One detail, and how it may be written."""

    def __init__(self, detail: Detail) -> None:
        self._kind, self._value = detail.kind.encode(), detail.value.encode()
        # Bytes know the case of ASCII letters only.
        self._spellings = {each.encode().lower() for each in (detail.value, detail.value.upper(), detail.value.title())}
        self._end_of_phone = _digits(self._value)[-_LOCAL_DIGITS:] if detail.kind == "phone" else b""

    def mentions(self, text: bytes, lower: bytes) -> Iterator[Found]:
        if self._end_of_phone:
            for number in regex(_PHONE).finditer(text):
                if self._end_of_phone in _digits(number[0]):
                    yield Found(*number.span(), self._kind, self._end_of_phone)
            return
        for spelling in filter(lower.__contains__, self._spellings):
            start = lower.find(spelling)
            while start >= 0:
                stop = start + len(spelling)
                if _is_mention(text, start, stop, self._value):
                    yield Found(start, stop, self._kind, self._value.lower())
                start = lower.find(spelling, stop)


class Mentions:
    """The private details of one trial. `case` is its input and expected answer, which are committed as they are."""

    def __init__(self, details: Iterable[Detail], case: str, masker: Masker, numbering: Numbering) -> None:
        self._masker, self._numbering = masker, numbering
        private = [detail for detail in dict.fromkeys(details) if not masker.is_watched(detail.value)]
        parts = dict.fromkeys(part for detail in private for part in parts_of(detail))
        given = case.encode(errors="replace")
        self._sought = [each for each in map(_Sought, parts) if not any(each.mentions(given, given.lower()))]

    def __bool__(self) -> bool:
        return bool(self._sought)

    def masked(self, text: bytes) -> bytes:
        lower = text.lower()
        found = [mention for each in self._sought for mention in each.mentions(text, lower)]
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
        document = document_in(text)
        if document is not None:
            inner = self._rewritten(document)
            if inner != document:
                text = msgspec.json.format(msgspec.json.encode(inner), indent=0).decode()
        text = self.masked(text.encode()).decode()  # A key can hold a name too.
        return node if text == str(node) else text
