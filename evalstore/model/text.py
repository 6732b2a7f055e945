"""Counts, lists and users' text, as every message prints them."""

import re
from collections.abc import Iterable
from itertools import islice

# Control codes, the marks that reorder text, and what a CI runner would read as a command in its log.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]|^\\s*:(?=:)|#(?=#\\w*\\[)")

_SHORT_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def safe(text: str) -> str:
    """Return users' text as one line that a terminal or a CI log only displays."""
    return _UNSAFE.sub(lambda match: "".join(map(_escaped, match[0])), text)


def _escaped(character: str) -> str:
    if character in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[character]
    code = ord(character)
    return f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}"


def safe_lines(text: str) -> list[str]:
    return [safe(line.expandtabs(4)) for line in text.replace("\r\n", "\n").split("\n")]


def clip(text: str, width: int, start: int = 0) -> str:
    """Return one safe line of about `width` characters, from near `start`."""
    stop = start + 4 * width  # More than fits, since runs of white space shrink.
    part = " ".join(text[start:stop].split())
    if start:
        part = "..." + part
    part = safe(part)
    if len(part) <= width and stop >= len(text):
        return part
    return part[: width - 3] + "..."


def typeable(text: str) -> bool:
    return safe(text) == text


def count(n: int, noun: str, plural: str = "") -> str:
    if n != 1:
        noun = plural or noun + "s"
    return f"{n:,} {noun}"


def listed(names: Iterable[str], total: int, most: int | None) -> str:
    """Join safe names, saying how many were left out."""
    shown = list(islice(names, most))
    text = ", ".join(shown)
    if total > len(shown):
        text += f" and {total - len(shown):,} more"
    return text


def common_start(first: str, second: str) -> str:
    """Return the text with which both begin."""
    for position, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return first[:position]
    return min(first, second, key=len)
