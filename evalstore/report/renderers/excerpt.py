"""Text cut to fit a screen, or a forge's limits."""

from __future__ import annotations

from collections.abc import Iterator

from evalstore.model.text import clip, count, safe, safe_lines
from evalstore.report.document import CaseText

_CHARACTERS_A_LINE = 40
"""A short line takes as much of an excerpt's room as one of this length."""
_OUTPUTS = ("before", "now")


def cut(text: str, width: int) -> str:
    """Return one safe line of at most `width` characters. Unlike `clip`, it keeps the spaces of a name."""
    line = safe(text[: width + 1])
    return line if len(line) <= width else line[: width - 3] + "..."


def _excerpt(text: str, size: int, start: int) -> list[str]:
    """Return about `size` characters from `start` as safe lines, and say how many more there are."""
    lines = text[start : start + size].split("\n")
    part = "\n".join(lines[: size // _CHARACTERS_A_LINE])
    rest = len(text) - start - len(part)
    if start:
        part = f"...{part}"
    if rest:
        part += f"... ({count(rest, 'more character')})"
    return safe_lines(part)


def labelled(label: str, lines: list[str]) -> list[str]:
    """Put text behind a bar, which keeps its lines from passing for ours."""
    barred = []
    for line in lines:
        barred.append(f"{label:<9}| {line}")
        label = ""
    return barred


def field_lines(label: str, text: str) -> list[str]:
    """Return the whole of a text, indented."""
    if not text:
        return []
    return [f"    {line}" for line in labelled(label, safe_lines(text))]


def fields(case: CaseText, size: int) -> dict[str, list[str]]:
    """Return the lines of each text that a case has. Long outputs that begin alike start near where they part."""
    common, output_start = case.common_start, 0
    if len(common) > size // 2 or common.count("\n") > size // _CHARACTERS_A_LINE // 2:
        output_start = max(len(common) - size // 4, common.rfind("\n") + 1)
    found = {}
    for label, text in case.by_label.items():
        if text:
            start = output_start if label in _OUTPUTS else 0
            found[label] = labelled(label, _excerpt(text, size, start))
    return found


def brief_lines(case: CaseText, width: int, *, everything: bool = False) -> Iterator[str]:
    """Yield one line for each text. Unless `everything` is asked for, a reason stands for the expected answer."""
    room, common, output_start = width - 14, len(case.common_start), 0
    if common > room // 2 and max(len(case.old), len(case.new)) > room:
        output_start = common - room // 4
    if case.reason and not everything:
        case = case._replace(expected="")
    for label, text in case.by_label.items():
        if text:
            start = output_start if label in _OUTPUTS else 0
            yield f"    {label:<9} {clip(text, room, start)}"
