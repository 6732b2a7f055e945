"""Ask before committing a person's record that a tool or a search returned. Only the user knows if it is test data.

Masking cannot serve: a reply repeats a record in its own words, and a name can be any word. Nor can one run keep its
text local by itself, since grades need committed text, and later runs copy it. So the suite's config must answer.

One sign in a whole run is enough, in JSON, XML, a `repr`, a table or lines of `key: value`:

- A field that only a person has, such as `first_name` or "Date of birth:".
- A field `name`, beside a way to reach someone, under a word for a person, or from a tool that is named after one.
- An e-mail address from a tool, unless a watched file holds it.
"""

import re
from collections.abc import Iterator

from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.model.fresh import FreshRun
lazy from evalstore.model.transcript import tool_results

_PERSON = "(?:customer|client|patient|passenger|guest|employee|member|contact|recipient|student|requester|holder)"
_ONLY_A_PERSON_HAS = (
    rf"(?:first|last|given|family|maiden|{_PERSON})[ _]?name|surname|date[ _]?of[ _]?birth|birth[ _]?date|dob"
    r"|passport[ _]?(?:number|no|id)|(?:shipping|billing|delivery|mailing|home)[ _]?address"
)
_LONGEST_KEY = 24
_AT_KEY = r"(?<![a-z_])(?:(?<![a-z] )|(?=\w+=))|(?<=\\n)"
"""No word comes just before, unless an `=` follows. JSON spells a line break with a letter."""
_AFTER_KEY = r"""[\\"'*]*+(?: *[:=|>]|[,;\t]"?\w)"""


def _has_key(text: str, key: str) -> bool:
    """Whether a text has these words as a key, and not in a sentence."""
    starts_key = re.compile(_AT_KEY).match
    return any(starts_key(text, found.start()) for found in re.finditer(f"(?:{key}){_AFTER_KEY}", text))


def _persons_field(text: str) -> str:
    """A key that is spelled as in code counts wherever it stands, as in a table's heading."""
    for end in re.finditer(r"(?:name|birth(?: ?_?date)?|dob|passport\W?\w*|address)(?![a-z])", text):
        before = text[max(end.start() - _LONGEST_KEY, 0) : end.end()]
        key = re.search(rf"(?:(?<![a-z])|(?<=\\n))(?:{_ONLY_A_PERSON_HAS})$", before)
        if key and (" " not in key[0] or _has_key(before + text[end.end() : end.end() + 9], key[0])):
            return key[0]
    return ""


def sign_of_a_person(returned: str, tool: str | None) -> str:
    """Return what in a masked text may belong to a person, or nothing. `tool` is None for a retrieved text."""
    text = returned.lower()
    field = _persons_field(text)
    if field:
        return f"the field `{field}`"
    if "name" in text and _has_key(text, "name|full[ _]?name"):
        is_about_a_person = re.search(f"{_PERSON}|user", (tool or "").lower()) or _has_key(text, f"{_PERSON}s?")
        if is_about_a_person or _has_key(text, "(?:phone|mobile|e-?mail)(?:[ _]?(?:number|address))?"):
            return "a `name`"
    return "an e-mail address" if tool is not None and "[email-" in text else ""


def _returned(run: FreshRun) -> Iterator[tuple[str | None, str]]:
    """Yield each text that came from the user's systems, after its tool."""
    for field in ("messages", "tool_calls", "contexts"):
        for cell in filter(None, run.texts.get(field, ())):
            text = bytes(cell).decode()
            yield from [(None, text)] if field == "contexts" else tool_results(field, text)


def refuse_peoples_records(run: FreshRun, suite: Suite) -> None:
    if suite.text != "all" or suite.commit_records or not suite.mask_personal:
        return
    for tool, returned in _returned(run):
        sign = sign_of_a_person(returned, tool)
        if sign:
            source = "A search" if tool is None else f"The tool {tool or 'that was called'}"
            raise EvalstoreError(
                f"{source} returned {sign}, which may be a real person's. Names and addresses cannot be masked.",
                f'If the people are real, set text = "local" in {CONFIG}. If not, set commit_records = true.',
            )
