"""Text cut to fit a screen, or a forge's limits."""

from __future__ import annotations

from evalstore.model.text import count, safe, safe_lines
from evalstore.report.details import Detail

_CHARACTERS_A_LINE = 40
"""A short line takes as much of an excerpt's room as one of this length."""


def cut(text: str, width: int) -> str:
    """Return one safe line of at most `width` characters. Unlike `clip`, it keeps the spaces of a name."""
    line = safe(text[: width + 1])
    return line if len(line) <= width else line[: width - 3] + "..."


def excerpt(text: str, size: int, start: int = 0) -> list[str]:
    """Return about `size` characters from `start` as safe lines, and say how many more there are."""
    part = "\n".join(text[start : start + size].split("\n")[: size // _CHARACTERS_A_LINE])
    rest = len(text) - start - len(part)
    before, after = "..." if start else "", f"... ({count(rest, 'more character')})" if rest else ""
    return safe_lines(before + part + after)


def labelled(label: str, lines: list[str]) -> list[str]:
    """Put text behind a bar, which keeps its lines from passing for ours."""
    return [f"{'' if number else label:<9}| {line}" for number, line in enumerate(lines)]


def fields(case: Detail, size: int) -> dict[str, list[str]]:
    """Return the lines of each text that a case has. Long outputs that begin alike start near where they part."""
    shared = case.old[: case.shared]
    hidden = len(shared) > size // 2 or shared.count("\n") > size // _CHARACTERS_A_LINE // 2
    start = max(len(shared) - size // 4, shared.rfind("\n") + 1) if hidden else 0
    return {
        label: labelled(label, excerpt(text, size, start if label in ("before", "now") else 0))
        for label, text in case.texts.items()
        if text
    }
