"""A word diff of two outputs, for a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from evalstore.model.text import count, safe
from evalstore.report.terminal import paint

# A word takes the spaces after it, which would otherwise match anywhere. In Chinese and Japanese, a character is one.
_TOKEN = re.compile(r"(?:[^\W\u3040-\u9fff]+|.) *", re.DOTALL)
_MOST_TOKENS = 3_000
"""Matching takes quadratic time, so a longer stretch of differences is shown as one replacement."""
_LEAST_ALIKE = 0.3
"""Below this share of common text, the few shared words only chop two answers into confetti."""
_CONTEXT = 100
_MARKS = {"-": ("[-", "-]", "red"), "+": ("{+", "+}", "green"), "": ("", "", "")}

Piece = tuple[str, str]
"""A sign ("-", "+", or "" for text that both have) and its text."""


def _middle(old: list[str], new: list[str]) -> Iterator[Piece]:
    common = []
    if len(old) + len(new) <= 2 * _MOST_TOKENS:
        common = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()[:-1]
    # A lone "the" or comma between two changes belongs to them.
    common = [block for block in common if len("".join(old[block.a : block.a + block.size]).strip()) > 3]
    if sum(size for _, _, size in common) < _LEAST_ALIKE * min(len(old), len(new)):
        common = []
    at_old = at_new = 0
    for a, b, size in [*common, (len(old), len(new), 0)]:
        yield from (("-", "".join(old[at_old:a])), ("+", "".join(new[at_new:b])), ("", "".join(old[a : a + size])))
        at_old, at_new = a + size, b + size


def pieces(old: str, new: str) -> list[Piece]:
    first, second = _TOKEN.findall(old), _TOKEN.findall(new)
    head = sum(takewhile(bool, map(eq, first, second)))
    tail = sum(takewhile(bool, map(eq, first[head:][::-1], second[head:][::-1])))
    middle = _middle(first[head : len(first) - tail], second[head : len(second) - tail])
    found = [("", "".join(first[:head])), *middle, ("", "".join(first[len(first) - tail :]))]
    return [piece for piece in found if piece[1]]


def _shortened(text: str, size: int) -> str:
    if len(text) <= size + _CONTEXT:
        return text
    return f"{text[: size // 2]} ...({count(len(text) - size // 2 * 2, 'more character')})... {text[-(size // 2) :]}"


def folded(found: list[Piece], room: int) -> list[Piece]:
    """Shorten long stretches, so that in `room` characters a long removal cannot hide what took its place."""
    return [(sign, _shortened(text, max(room // 4, _CONTEXT) if sign else 2 * _CONTEXT)) for sign, text in found]


def lines(found: list[Piece], width: int, colour: bool) -> list[str]:
    """Wrap the pieces into safe lines. Changes are marked as by `git diff --word-diff`, never by colour alone."""
    done, used = [""], 0
    for sign, text in found:
        opening, closing, style = _MARKS[sign]
        marked = opening + text.replace("\r\n", "\n").expandtabs(4) + closing
        for word in re.findall(rf"\n| |[^ \n]{{1,{width}}}", marked):
            shown = "" if word == "\n" else safe(word)
            if word == "\n" or used + len(shown) > width:
                done.append("")
                used, shown = 0, shown.strip(" ")
            done[-1] += paint(shown, style * bool(shown), colour)
            used += len(shown)
    return done
