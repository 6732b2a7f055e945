"""Colour, tables and wrapping for terminal output. Callers pass text that is already safe, except to `note_lines`."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from unicodedata import combining, east_asian_width

from evalstore.model.text import safe
from evalstore.report.view import View

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}
_PAINT = re.compile(r"\x1b\[[0-9;]*m")
VERDICT_STYLES = {"block": "bold red", "warn": "bold yellow", "pass": "bold green"}


def paint(text: str, style: str, colour: bool) -> str:
    if not (colour and style):
        return text
    codes = ";".join(_CODES[word] for word in style.split())
    return f"\x1b[{codes}m{text}\x1b[0m"


def _character_width(character: str) -> int:
    if combining(character):
        return 0
    return 2 if east_asian_width(character) in "WF" else 1


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(map(_character_width, text))


def rows_taken(lines: Sequence[str], width: int) -> int:
    """Count the rows of a terminal that lines fill, since it breaks those that are too long."""
    return sum(max(1, -(-_width(_PAINT.sub("", line)) // width)) for line in lines)


def table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Align rows of cells; the columns numbered in `right` go to the right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for number, cell in enumerate(row):
            gap = " " * (widths[number] - _width(cell))
            cells.append(gap + cell if number in right else cell + gap)
        lines.append("  ".join(cells).rstrip())
    return lines


def painted(lines: Sequence[str], styles: Sequence[str], view: View) -> list[str]:
    """Give each line its style."""
    return [paint(line, style, view.colour) for line, style in zip(lines, styles, strict=True)]


def legend(*, has_critical: bool, hidden: int) -> list[str]:
    """Return the sentences under a table that marks critical rows, and may leave some rows out."""
    sentences = []
    if has_critical:
        sentences.append("* critical.")
    if hidden:
        sentences.append(f"{hidden:,} more rows with --all.")
    return sentences


def _not_a_command(line: str) -> str:
    """A break must not leave "::" at the start of a line, where a CI runner would take it for a command."""
    if line.lstrip().startswith("::"):
        return line.replace("::", "\\x3a:", 1)
    return line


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
    return [_not_a_command(line) for line in lines]


def note_lines(notes: Sequence[str], view: View) -> Iterator[str]:
    """Yield a paragraph of notes, if there are any."""
    if notes:
        yield ""
    for note in notes:
        yield from wrap(f"note: {safe(note)}", view.width)
