"""A word diff of two outputs, for a terminal."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from evalstore.model.text import count, safe
from evalstore.report.renderers.terminal import paint

# A word takes the spaces after it, which would otherwise match anywhere. In Chinese and Japanese, a character is one.
_TOKEN = re.compile(r"(?:[^\W\u3040-\u9fff]+|.) *", re.DOTALL)
_SENTENCE = re.compile(r"[^.\n。]*[.\n。] *|[^.\n。]+")
_MOST_TOKENS = 3_000
"""Matching takes quadratic time, so a longer stretch of differences goes by sentences, or else is one replacement."""
_LEAST_ALIKE = 0.3
"""Below this share of common text, the few shared words only chop two answers into confetti."""
_CONTEXT = 100
_MARKS = {"-": ("[-", "-]", "red"), "+": ("{+", "+}", "green"), "": ("", "", "")}

Piece = tuple[str, str]
"""A sign ("-", "+", or "" for text that both have) and its text."""


def _common_blocks(old: list[str], new: list[str]) -> list[tuple[int, int, int]]:
    """Return each stretch that both have: its start in the old tokens, its start in the new, and its length."""
    if len(old) + len(new) > 2 * _MOST_TOKENS:
        return []
    blocks = []
    for old_start, new_start, size in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
        # A lone "the" or comma between two changes belongs to them.
        if len("".join(old[old_start : old_start + size]).strip()) > 3:
            blocks.append((old_start, new_start, size))
    if sum(size for _, _, size in blocks) < _LEAST_ALIKE * min(len(old), len(new)):
        return []
    return blocks


def _middle(old: list[str], new: list[str]) -> Iterator[Piece]:
    if len(old) + len(new) > 2 * _MOST_TOKENS:
        old, new = _SENTENCE.findall("".join(old)), _SENTENCE.findall("".join(new))
    at_old = at_new = 0
    end = (len(old), len(new), 0)
    for old_start, new_start, size in [*_common_blocks(old, new), end]:
        yield "-", "".join(old[at_old:old_start])
        yield "+", "".join(new[at_new:new_start])
        yield "", "".join(old[old_start : old_start + size])
        at_old, at_new = old_start + size, new_start + size


def _alike_at_start(first: list[str], second: list[str]) -> int:
    alike = 0
    for mine, theirs in zip(first, second, strict=False):
        if mine != theirs:
            break
        alike += 1
    return alike


def pieces(old: str, new: str) -> list[Piece]:
    first, second = _TOKEN.findall(old), _TOKEN.findall(new)
    head = _alike_at_start(first, second)
    tail = _alike_at_start(first[head:][::-1], second[head:][::-1])
    found = [("", "".join(first[:head]))]
    found += _middle(first[head : len(first) - tail], second[head : len(second) - tail])
    found.append(("", "".join(first[len(first) - tail :])))
    return [(sign, text) for sign, text in found if text]


def _shortened(text: str, size: int) -> str:
    if len(text) <= size + _CONTEXT:
        return text
    half = size // 2
    return f"{text[:half]} ...({count(len(text) - 2 * half, 'more character')})... {text[-half:]}"


def folded(found: list[Piece], room: int) -> list[Piece]:
    """Shorten long stretches, so that in `room` characters a long removal cannot hide what took its place."""
    shorter = []
    for sign, text in found:
        size = max(room // 4, _CONTEXT) if sign else 2 * _CONTEXT
        shorter.append((sign, _shortened(text, size)))
    return shorter


def lines(found: list[Piece], width: int, *, colour: bool) -> list[str]:
    """Wrap the pieces into safe lines. Changes are marked as by `git diff --word-diff`, never by colour alone."""
    done, used = [""], 0
    for sign, text in found:
        opening, closing, style = _MARKS[sign]
        marked = opening + text.replace("\r\n", "\n").expandtabs(4) + closing
        for word in re.findall(rf"\n| |[^ \n]{{1,{width}}}", marked):
            shown = safe(word)
            if word == "\n" or used + len(shown) > width:
                done.append("")
                used = 0
                if word in ("\n", " "):
                    continue
            done[-1] += paint(shown, style, colour)
            used += len(shown)
    return done
