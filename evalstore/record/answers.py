"""Mask what the model and its tools gave."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from evalstore.masking import Cell, Masker, Numbering
from evalstore.model.trial import AGENT_FIELDS, JSON_FIELDS
lazy from evalstore.masking.documents import masked_documents
lazy from evalstore.masking.mentions import Mentions
lazy from evalstore.masking.records import Detail, details_in
lazy from evalstore.model.transcript import tool_results

LATER_FIELDS = (*AGENT_FIELDS, "output", "reason")
"""Personal details are numbered as they come, from the input on. In this order, an address keeps its number if only
the output changes."""
RETURNED_FIELDS = ("messages", "tool_calls", "contexts")
"""These have what came from the user's systems, which may be a real person's record."""


def _masked_field(
    masker: Masker, field: str, texts: Sequence[str], numbering_of: Callable[[int], Numbering]
) -> list[bytes]:
    def masked(row: int, cell: Cell) -> bytes:
        return masker.masked(cell, numbering_of(row))

    if field in JSON_FIELDS:
        return masked_documents(masker, texts, masked)
    cells, holding = masker.search(texts)
    for row, cell in holding.items():
        cells[row] = masked(row, cell)
    return cells


def _details_returned(messages: str, tool_calls: str, contexts: str) -> Iterator[Detail]:
    for tool, result in tool_results(messages, tool_calls):
        yield from details_in(result, tool)
    yield from details_in(contexts)


def masked_answers(
    masker: Masker, texts: Mapping[str, Sequence[str]], numbering_of: Callable[[int], Numbering]
) -> dict[str, list[bytes]]:
    """Return those of `LATER_FIELDS` that `texts` has. `numbering_of` is given a trial's position.

    If `texts` has inputs and expected answers, those are masked already.
    """
    masked = {
        field: _masked_field(masker, field, texts[field], numbering_of) for field in LATER_FIELDS if field in texts
    }
    if not masker.personal or texts.keys().isdisjoint(RETURNED_FIELDS):
        return masked
    # This comes second, since a name that is masked inside a password would hide the rest of it from the search.
    empty = [""] * max(map(len, texts.values()))
    columns = [texts.get(field, empty) for field in ("input", "expected", *RETURNED_FIELDS)]
    for row, (asked, expected, *returned) in enumerate(zip(*columns, strict=True)):
        details = list(_details_returned(*returned))
        mentions = details and Mentions(details, f"{asked}\n{expected}", masker, numbering_of(row))
        if mentions:
            for field, cells in masked.items():
                mask = mentions.masked_document if field in JSON_FIELDS else mentions.masked
                cells[row] = cells[row] and mask(cells[row])
    return masked
