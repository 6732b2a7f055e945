"""Pieces of Markdown.

Users' text appears only as code, since that is the one place where a forge acts on neither markup nor
@mentions and #references. Backslashes and entities do not stop those.
"""

import re
from collections.abc import Iterable, Sequence

from evalstore.model.text import count
from evalstore.report.renderers.excerpt import cut

_PLAIN_WORD = re.compile(r"\(?(?:[A-Za-z]+(?:['-][A-Za-z]+)*|=|[-+]?\d{1,3}(?:,\d{3})*(?:\.\d+)?%?)\)?[.,:;]?")


def _ticks(text: str, least: int) -> str:
    """Return more backticks than the text has in a row."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(least, longest + 1)


def code(text: str, width: int = 200) -> str:
    text = cut(text, width) or " "
    ticks = _ticks(text, 1)
    # Markdown takes one space off each end, and a backtick at an end would join the delimiter.
    if text.strip(" ") and (text[0] in "` " or text[-1] in "` "):
        text = f" {text} "
    return f"{ticks}{text}{ticks}"


def _word(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    name = word.rstrip(".,:;" if "(" in word else ".,:;)") or word
    punctuation = word[len(name) :]
    return code(name, 600) + punctuation


def prose(text: str) -> str:
    """Our sentences quote names of types and files, so whatever is not a plain word becomes code."""
    return " ".join(map(_word, cut(text, 600).split()))


def fenced(language: str, lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def grid(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    alignments = [":--"] + ["--:"] * (len(head) - 1)
    lines = []
    for row in (head, alignments, *rows):
        cells = [cell.replace("|", "\\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def more(total: int, shown: int, what: str) -> list[str]:
    return [f"Not shown: {count(total - shown, what)}."] if total > shown else []
