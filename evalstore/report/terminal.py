"""Colour, tables and wrapping for terminal output. Callers pass text that is already safe."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from unicodedata import combining, east_asian_width

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}
VERDICT_STYLES = {"block": "bold red", "warn": "bold yellow", "pass": "bold green"}


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{';'.join(_CODES[word] for word in style.split())}m{text}\x1b[0m" if colour and style else text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(each) else 2 if east_asian_width(each) in "WF" else 1 for each in text)


def table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Align rows of cells; the columns numbered in `right` go to the right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(number: int, cell: str) -> str:
        gap = " " * (widths[number] - _width(cell))
        return gap + cell if number in right else cell + gap

    return ["  ".join(padded(*each) for each in enumerate(row)).rstrip() for row in rows]


def wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Wrap between words only, so that ids can be copied."""
    lines = textwrap.wrap(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    # A break must not leave "::" at the start of a line, where a CI runner would take it for a command.
    return [line.replace("::", "\\x3a:", 1) if line.lstrip().startswith("::") else line for line in lines]
