"""Searching much text for many things, quickly.

Text comes as many cells joined by 0xFF, which UTF-8 never uses and no pattern crosses. Each pattern starts
with a literal, because the regex engine looks for one many times faster than for a set of alternatives.
What may fail after a long search is bounded, so that repetitive text cannot take quadratic time.
"""

import re
from collections.abc import Iterable
from functools import cache
from string import ascii_letters, digits
from typing import NamedTuple

SEPARATOR = b"\xff"
MASK = b"[masked]"

Span = tuple[int, int]

_OUTLINE = bytes.maketrans((digits + ascii_letters).encode(), b"0" * len(digits) + b"a" * len(ascii_letters))
_WORD_BREAKS = bytes.maketrans(digits.encode() + SEPARATOR, b" " * (len(digits) + 1))


class Found(NamedTuple):
    """A secret or a personal detail, and where it is in a text's bytes."""

    start: int
    stop: int
    kind: bytes
    value: bytes
    """A personal detail, the same however it was spaced or capitalised. A secret has none."""


@cache
def regex(pattern: str) -> re.Pattern[bytes]:
    """Compile on first use: most texts need few of the patterns."""
    return re.compile(pattern.encode())


@cache
def _after_literal(literal: str, rest: str) -> re.Pattern[bytes]:
    return regex(re.escape(literal) + rest)


def _words_of(text: bytes) -> list[bytes]:
    """Split at digits too, so that numbered names have few different words."""
    return text.translate(_WORD_BREAKS).split()


@cache
def _longest_word(literal: str) -> bytes:
    return max(_words_of(literal.encode().lower()), key=len, default=b"")


class Text:
    """Three views of the same bytes, in which positions agree."""

    def __init__(self, exact: bytes) -> None:
        self.exact = exact
        self.lower = exact.lower()
        self.outline = exact.translate(_OUTLINE)
        """Each digit is 0 and each letter is a."""
        self._words = b" ".join(set(_words_of(self.lower)))
        """Far shorter than the text, and enough to tell that most literals are not in it."""

    def _search(self, view: bytes, literal: str, rest: str) -> Iterable[re.Match[bytes]]:
        if _longest_word(literal) in self._words:
            return _after_literal(literal, rest).finditer(view)
        return ()

    def exactly(self, literal: str, rest: str) -> Iterable[re.Match[bytes]]:
        """Find a literal that is followed by a pattern."""
        return self._search(self.exact, literal, rest)

    def any_case(self, literal: str, rest: str) -> Iterable[re.Match[bytes]]:
        return self._search(self.lower, literal, rest)

    def outlined(self, literal: str, rest: str) -> Iterable[re.Match[bytes]]:
        return _after_literal(literal, rest).finditer(self.outline)


def starts_word(text: bytes, at: int) -> bool:
    """Whether no letter or digit comes just before, apart from that of an escape such as \\n or %20."""
    if not text[max(at - 1, 0) : at].isalnum():
        return True
    return bool(regex(r"(?:\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2})\Z").search(text, max(at - 6, 0), at))
