"""What `bisect` found, for a terminal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalstore.model.text import clip, count, safe_lines
from evalstore.report.renderers import worddiff
from evalstore.report.renderers.terminal import paint, wrap
from evalstore.report.view import View

_MOST_LINES, _LONGEST_LINE = 8, 400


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


def _side(sign: str, lines: Sequence[str], style: str, view: View) -> Iterator[str]:
    for line in lines[:_MOST_LINES]:
        text = clip(line, _LONGEST_LINE) if len(line) > _LONGEST_LINE else safe_lines(line)[0]
        yield paint(f"    {sign} {text}".rstrip(), style, view.colour)
    if len(lines) > _MOST_LINES:
        yield paint(f"    {sign} ... and {count(len(lines) - _MOST_LINES, 'more line')}", style, view.colour)


def _edit_lines(edit: ShownEdit, view: View) -> Iterator[str]:
    old, new = "\n".join(edit.removed), "\n".join(edit.added)
    remark = " (only white space differs)" if old and new and old.split() == new.split() else ""
    yield paint(f"  {safe_lines(edit.file)[0]}:{edit.line}{remark}", "dim", view.colour)
    if old and new and max(map(len, (*edit.removed, *edit.added))) > _LONGEST_LINE:
        pieces = worddiff.folded(worddiff.pieces(old, new), _MOST_LINES * view.width)
        yield from (f"    | {line}" for line in worddiff.lines(pieces, view.width - 6, colour=view.colour))
    else:
        yield from _side("-", edit.removed, "red", view)
        yield from _side("+", edit.added, "green", view)


def group_lines(report: GroupReport, view: View) -> Iterator[str]:
    yield from (paint(line, "bold", view.colour) for line in wrap(report.headline, view.width))
    for edit in report.edits[:_MOST_LINES]:
        if edit.removed or edit.added:
            yield from _edit_lines(edit, view)
    for sentence in report.sentences:
        yield from wrap(sentence, view.width, "  ")
