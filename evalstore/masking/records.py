"""Find the personal details that only their field gives away, in what a tool returned or a search retrieved.

A record is a JSON object, or the `key: value` pairs of any other text. It is a person's if it has a field that only a
person has, such as `last_name` or `email`, or if its key or its tool names one, as `get_customer` does. Only there is a
plain `name` a detail. Phones and addresses also count in what refers to a person, as an order with a `user_id` does.
So a product's name and a hotel's address are none.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from evalstore.masking.documents import document_in

_PERSON = (
    "(?:customer|client|user|patient|passenger|guest|employee|member|recipient|contact|applicant|candidate|student"
    "|travell?er|person|people|(?:card|account|policy)?_?holder|buyer|tenant|caller|driver)"
)
_OF_A_PERSON = f"(?:{_PERSON}|shipping|billing|delivery|mailing|home)"
_KINDS = {
    "name": f"(?:{_PERSON}_?(?:full_)?|(?:\\w+_)?(?:first|last|given|family|middle|maiden|sur|fore)_?)names?",
    "birth": r"(?:\w+_)?(?:dob|date_?of_?birth|birth_?(?:date|day))",
    "identity": r"(?:\w+_)?(?:passport|national_id|tax_id|drivers?_licen[sc]e|mrn)(?:_(?:number|no))?",
    "phone": r"(?:\w+_)?(?:(?:tele|cell)?phone|tel|mobile|cell)(?:_?(?:number|no))?s?",
    "address": (
        f"(?:(?:{_OF_A_PERSON}|postal|street|work|new|old)_?)?"
        r"(?:address(?:es)?(?:_?line)?|street|line(?=_?\d)|zip(?:_?code)?|post(?:al)?_?code)_?\d?"
    ),
}
"""What the key of each kind of detail looks like."""
_PLAIN_NAME = "(?:(?:full|display|legal)_?)?name"
_NAMES_A_PERSON = rf"(?:\w+_)?{_PERSON}s?(?:_(?:details?|info|information|profile|record|data|by_\w+))?"
_ONLY_A_PERSON_HAS = "|".join(
    [r"(?:\w+_)?(?:(?:first|last|given|family|sur)_?name|e_?mail(?:_address)?)", _KINDS["birth"]]
)
_PAIR = (
    r"""(?m)(?:^|[{(,;|])[ \t'"*-]*+([A-Za-z][\w -]{0,30}+)['"*]*+ ?[:=][ *]*+"""
    r"""(?=(?:"([^"\n]*)"|'([^'\n]*)'|([^{\[\n][^\n]{0,200}?)(?=[,;|] ?['"]?[\w ]{1,30}['"]?[:=]|[})\r]|$)))"""
)
_FULL_NAME = r"[^\s\d:]+(?: [^\s\d:]+){1,3}"
_NO_NAMES = frozenset(["mr", "mrs", "ms", "miss", "dr", "jr", "unknown", "none", "null", "n/a", "redacted"])


class Detail(NamedTuple):
    kind: str
    value: str


class _Key(NamedTuple):
    """What a field's key says."""

    kind: str
    is_plain_name: bool
    names_a_person: bool
    only_a_person_has: bool
    refers_to_a_person: bool


@lru_cache(maxsize=4096)
def _meaning(key: str) -> _Key:
    words = "_".join(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+", key[:80])).lower()
    return _Key(
        kind=next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, words)), ""),
        is_plain_name=bool(re.fullmatch(_PLAIN_NAME, words)),
        names_a_person=bool(re.fullmatch(_NAMES_A_PERSON, words)),
        only_a_person_has=bool(re.fullmatch(_ONLY_A_PERSON_HAS, words)),
        refers_to_a_person=bool(re.match(f"{_OF_A_PERSON}(?:_|$)", words)),
    )


def _fits(kind: str, value: str) -> bool:
    """Whether a value can be a detail of that kind. A mask cannot, so masking twice changes nothing."""
    digits = sum(map(str.isdigit, value))
    if value.startswith("[") or value.lower() in _NO_NAMES or len(value) > 200:
        return False
    if kind == "name":
        return True
    if kind == "address":
        return len(value) >= 4 and (digits > 0 or " " in value)
    return digits >= (7 if kind == "phone" else 4)


def _in_record(fields: Collection[tuple[str, object]], key: str, is_personal: bool) -> Iterator[Detail]:
    holder = _meaning(key)
    meanings = [_meaning(own) for own, _ in fields]
    is_person = holder.names_a_person or any(each.only_a_person_has for each in meanings)
    is_personal = is_personal or is_person or any(each.refers_to_a_person for each in meanings)
    for (own, value), meaning in zip(fields, meanings, strict=True):
        if meaning.is_plain_name and is_person:
            own = "person_name"
        elif not meaning.kind and (holder.kind or holder.is_plain_name):
            own = f"{own}_{holder.kind or 'name'}"  # As in {"name": {"first": ...}}.
        yield from _in_value(value, own, is_personal)


def _in_value(value: object, key: str, is_personal: bool) -> Iterator[Detail]:
    """`is_personal` says that the value is inside a person's record, or one that refers to a person."""
    if type(value) is dict:
        yield from _in_record(value.items(), key, is_personal)
    elif type(value) is list:
        for inner in value:
            yield from _in_value(inner, key, is_personal)
    elif type(value) is str or type(value) is int:
        yield from _in_text(str(value).strip(), key, is_personal)


def _in_text(text: str, key: str, is_personal: bool) -> Iterator[Detail]:
    document, meaning = document_in(text), _meaning(key)
    kind = "name" if meaning.names_a_person and re.fullmatch(_FULL_NAME, text) and text.istitle() else meaning.kind
    if document is not None:
        yield from _in_value(document, key, is_personal)
    elif kind:
        if (is_personal or kind not in ("phone", "address")) and _fits(kind, text):
            yield Detail(kind, text)
    elif ":" in text or "=" in text:
        pairs = [(own, "".join(value)) for own, *value in re.findall(_PAIR, text)]
        # The pairs inside a value are among these already.
        flat = [(own, value if _meaning(own).kind else re.split("[:=]", value)[0]) for own, value in pairs]
        yield from _in_record(flat, key, is_personal)


@lru_cache(maxsize=256)
def details_in(returned: str, tool: str = "") -> tuple[Detail, ...]:
    """Return the details in a tool's result, in their order."""
    # A tool's name can say whose record this is, but "Not Found" from `get_customer` is nobody's name.
    holder = "person" if _meaning(tool).names_a_person and (":" in returned or "=" in returned) else ""
    return tuple(_in_text(returned, holder, is_personal=False))


def parts_of(detail: Detail) -> list[Detail]:
    """Return what a reply may repeat of a detail: each word of a name, or the street of a whole address."""
    if detail.kind == "name":
        words = [word for word in re.split(r"[\s,.]+", detail.value) if len(word) > 1 and word.lower() not in _NO_NAMES]
        # The "van" and "de" of a name are everyday words.
        return [Detail("name", word) for word in words if detail.value.islower() or not word.islower()]
    street = re.split("[,\n]", detail.value)[0]
    if detail.kind == "address" and street != detail.value and _fits("address", street):
        return [detail, Detail("address", street)]
    return [detail]
