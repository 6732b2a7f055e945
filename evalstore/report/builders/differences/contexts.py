"""How what was retrieved differs. A retrieval score or a rank is no part of it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from evalstore.model.transcript import RANKING, Context
from evalstore.report.builders.differences.values import contrasted, shown
from evalstore.report.document import Difference

_ID_KEYS = ("id", "doc_id", "chunk_id", "document_id", "source", "url", "title", "name")
_TEXT_KEYS = ("text", "content", "page_content", "chunk", "snippet", "passage")
_LONGEST_NAME = 30
_SAME_START = 50
"""Two texts that begin with this many equal characters are one document, edited."""


class Retrieved(NamedTuple):
    id: str
    text: str

    @property
    def name(self) -> str:
        """A long id, such as a UUID, says less than the text does."""
        return self.id if self.id and (len(self.id) <= _LONGEST_NAME or not self.text) else self.text


def _first_key(context: dict[str, object], keys: Sequence[str]) -> str:
    return next((key for key in keys if context.get(key) not in (None, "")), "")


def _retrieved(context: Context) -> Retrieved:
    if isinstance(context, str):
        return Retrieved("", context)
    id_key, text_key = _first_key(context, _ID_KEYS), _first_key(context, _TEXT_KEYS)
    rest = {key: value for key, value in context.items() if key not in (id_key, *RANKING)}
    text = context.get(text_key) or ", ".join(f"{key}={value}" for key, value in rest.items())
    return Retrieved(str(context.get(id_key, "")), str(text))


def _take_pairs(
    gone: list[Retrieved], added: list[Retrieved], key: Callable[[Retrieved], str]
) -> Iterator[tuple[Retrieved, Retrieved]]:
    """Take from both lists the documents that have one key, unless that is empty."""
    for old in list(gone):
        new = next((each for each in added if key(old) and key(each) == key(old)), None)
        if new:
            gone.remove(old)
            added.remove(new)
            yield old, new


def context_differences(old: Sequence[Context], new: Sequence[Context]) -> Iterator[Difference]:
    before, after = dict.fromkeys(map(_retrieved, old)), dict.fromkeys(map(_retrieved, new))
    gone = [each for each in before if each not in after]
    added = [each for each in after if each not in before]
    # A rebuilt index gives the same text another id, and an edited document keeps its id, or else its start.
    for key in (lambda each: each.text, lambda each: each.id, lambda each: each.name[:_SAME_START]):
        for one, other in _take_pairs(gone, added, key):
            if one.text and other.text and one.text != other.text:
                which = f" {shown(one.id)}" if one.name == one.id else ""
                yield Difference("context_changed", one.name, f"document{which}: {contrasted(one.text, other.text)}")
    for each in gone:
        yield Difference("context_gone", each.name, f"no longer retrieves {shown(each.name)}")
    for each in added:
        yield Difference("context_new", each.name, f"now retrieves {shown(each.name)}")
