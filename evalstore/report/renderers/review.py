"""One case on the screen of `approve`, with a word diff of its outputs."""

from evalstore.model.text import count, safe
from evalstore.report.document import DIFFERS, CaseReport
from evalstore.report.renderers import worddiff
from evalstore.report.renderers.excerpt import labelled
from evalstore.report.renderers.terminal import paint, wrap
from evalstore.report.view import View
from evalstore.report.words import CASE_TITLES, SAME_OUTPUT

_FEW_LINES = 3


def _field(label: str, pieces: list[worddiff.Piece], view: View, most: int | None) -> list[str]:
    if not any(text for _, text in pieces):
        return []
    lines = worddiff.lines(pieces, view.width - 12, colour=view.colour)
    if most and len(lines) > most + 1:
        lines[most:] = [f"... ({count(len(lines) - most, 'more line')})"]
    return labelled(label, lines)


def case_screen(case: CaseReport, view: View, height: int | None) -> list[str]:
    """With a height, the outputs get whatever room the other texts leave."""
    text = case.text
    most = _FEW_LINES if height else None
    asked = _field("input", [("", text.input)], view, most) + _field("expected", [("", text.expected)], view, most)
    reason = []
    for label in ("reason", "earlier", "now") if text.regraded else ("reason",):
        reason += _field(label, [("", text.by_label.get(label, ""))], view, most)
    reason += _field(DIFFERS, [("", text.by_label.get(DIFFERS, ""))], view, most and 2 * most)
    changes, room = worddiff.pieces(text.new if text.regraded else text.old, text.new), None
    if height:
        room = max(_FEW_LINES, height - len(asked) - len(reason))
        changes = worddiff.folded(changes, room * view.width)
    fields = asked + _field("output", changes, view, room) + reason

    title = f"{CASE_TITLES.get(case.change, 'Case')}: {safe(case.summary)}"
    lines = [paint(line, "bold", view.colour) for line in wrap(title, view.width)]
    lines += fields or ["No text is stored for this case."]
    if text.same_output:
        lines.append(SAME_OUTPUT)
    return lines
