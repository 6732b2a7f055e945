"""What `bisect` found, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from evalstore.model.text import clip, count, safe_lines
from evalstore.report.renderers.terminal import paint, wrap
from evalstore.report.view import View

_MOST_LINES, _LONGEST_LINE, _CONTEXT = 8, 400, 60


class ShownEdit(NamedTuple):
    """Its text is masked, but not yet safe to print."""

    file: str
    line: int
    kind: str
    removed: Sequence[str]
    added: Sequence[str]


class GroupReport(NamedTuple):
    headline: str
    edits: Sequence[ShownEdit]
    sentences: Sequence[str]


def _side(sign: str, lines: Sequence[str], start: int, style: str, view: View) -> Iterator[str]:
    for line in lines[:_MOST_LINES]:
        text = clip(line, _LONGEST_LINE, start) if len(line) > _LONGEST_LINE else safe_lines(line)[0]
        yield paint(f"    {sign} {text}".rstrip(), style, view.colour)
    if len(lines) > _MOST_LINES:
        yield paint(f"    {sign} ... and {count(len(lines) - _MOST_LINES, 'more line')}", style, view.colour)


def _edit_lines(edit: ShownEdit, view: View) -> Iterator[str]:
    """Of a very long line, show the part where the two differ."""
    start = 0
    if len(edit.removed) == len(edit.added) == 1:
        alike = takewhile(bool, map(eq, edit.removed[0], edit.added[0]))
        start = max(0, sum(alike) - _CONTEXT)
    yield paint(f"  {safe_lines(edit.file)[0]}:{edit.line}", "dim", view.colour)
    yield from _side("-", edit.removed, start, "red", view)
    yield from _side("+", edit.added, start, "green", view)


def group_lines(report: GroupReport, view: View) -> Iterator[str]:
    yield from (paint(line, "bold", view.colour) for line in wrap(report.headline, view.width))
    for edit in report.edits[:_MOST_LINES]:
        if edit.removed or edit.added:
            yield from _edit_lines(edit, view)
    for sentence in report.sentences:
        yield from wrap(sentence, view.width, "  ")
