"""Notice that a tool or a search returned a person's record, so that the run's text stays out of Git.

Such text is not masked instead: a reply repeats a record in its own words, and a name can be any word. One field in a
whole run is enough, in JSON, a `repr`, a table or lines of `key: value`. It is a field that only a person has, or a
name beside a way to reach someone or a word for a person. A value that a watched file holds is test data.
"""

import re
from collections.abc import Iterator

from evalstore.masking import Masker
from evalstore.model.fresh import FreshRun
lazy from evalstore.model.transcript import tool_results

_PERSON = "customer|client|user|patient|passenger|guest|employee|member|contact|applicant|student|requester|holder"
_FIELD = re.compile(
    r"(?:name|birth|dob|passport|phone|mobile|mail|address|street)[\w ]{0,9}+"
    r"""(?=[\\"'*]*+(?:\s*[:=][\s\\"'*{\[]*+(?P<value>[^\\"',;|}\n]{0,60})| *\||[,\t]"?\w))"""
)
"""The end of a key, in lower case. The heading of a table has no value after it."""
_ONLY_A_PERSON_HAS = (
    rf"(?:first|last|given|family|maiden|sur|{_PERSON})[ _-]?name|birth(?:[ _]?da(?:te|y))?|\bdob|_dob"
    r"|passport(?:[ _]?(?:number|no|id))?|(?:shipping|billing|delivery|mailing|home)[ _-]?address"
)
_NO_VALUES = ("null", "none", "true", "false", "")


def _unwatched_keys(text: str, masker: Masker) -> Iterator[str]:
    """Yield the keys that may be about a person, and whose values no watched file holds."""
    lower = text.lower()
    for field in _FIELD.finditer(lower):
        value = field["value"]
        if value is None or not (value.strip() in _NO_VALUES or masker.is_watched(value.strip(" .)"))):
            before = lower[max(field.start() - 20, 0) : field.start()]
            yield re.split(r"\\[nt]|[^\w -]", before)[-1].lstrip(" -") + field[0].rstrip()


def _telling_key(tool: str, returned: str, masker: Masker) -> str:
    """Return the key that shows a text to have a person's record. It is empty if none does."""
    keys = list(_unwatched_keys(returned, masker))
    for key in keys:
        found = re.search(f"(?:{_ONLY_A_PERSON_HAS})$", key)
        if found:
            return found[0].lstrip("_")
    if not any(re.search("(?:^|full|display|legal| )_?name$", key) for key in keys):
        return ""
    can_be_reached = any("name" not in key and "birth" not in key for key in keys)
    return "name" if can_be_reached or re.search(_PERSON, f"{tool} {returned}".lower()) else ""


def _returned(run: FreshRun) -> Iterator[tuple[str, str]]:
    """Yield each text that came from the user's systems, after the name of its tool if it has one."""
    for field in ("messages", "tool_calls", "contexts"):
        for cell in filter(None, run.texts.get(field, ())):
            text = bytes(cell).decode()
            yield from [("", text)] if field == "contexts" else tool_results(field, text)


def sign_of_a_person(run: FreshRun, masker: Masker) -> str:
    """Return what says that the run has a person's record, as the start of a sentence. It is empty if nothing does."""
    seen = set()
    for tool, returned in _returned(run):
        if hash((tool, returned)) not in seen:
            seen.add(hash((tool, returned)))
            key = _telling_key(tool, returned, masker)
            if key:
                return f"{f'The tool {tool}' if tool else 'A tool or a search'} returned the field `{key}`"
    return ""
