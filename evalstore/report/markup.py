"""Pieces of Markdown.

Users' text appears only as code, since that is the one place where a forge acts on neither markup nor
@mentions and #references. Backslashes and entities do not stop those.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from evalstore.model.text import count
from evalstore.report.excerpt import cut

_PLAIN_WORD = re.compile(r"\(?(?:[A-Za-z]+(?:['-][A-Za-z]+)*|=|[-+]?\d{1,3}(?:,\d{3})*(?:\.\d+)?%?)\)?[.,:;]?")


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str, width: int = 200) -> str:
    text = cut(text, width)
    ticks = _ticks(text, 1)
    pad = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{ticks}{pad}{text or ' '}{pad}{ticks}"


def prose(text: str) -> str:
    """Our sentences quote names of types and files, so whatever is not a plain word becomes code."""

    def shown(word: str) -> str:
        name = word.rstrip(".,:;") or word
        return word if _PLAIN_WORD.fullmatch(word) else code(name, 600) + word[len(name) :]

    return " ".join(map(shown, cut(text, 600).split()))


def fenced(language: str, lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def grid(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, [":--", *["--:"] * (len(head) - 1)], *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def more(total: int, shown: int, what: str) -> list[str]:
    return [f"Not shown: {count(total - shown, what)}."] if total > shown else []
