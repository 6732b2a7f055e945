"""Values that only a label gives away, as in `password: ...`. The surer the label, the less the value must show."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from evalstore.masking.scan import Span, Text, regex
from evalstore.masking.values import COMMON, has_uuid, is_code, is_generated, is_path, is_placeholder, is_words


class Label(Enum):
    PASSWORD = "A person chose it, so it may look like anything."
    PIN = "Some digits."
    SECRET = "Surely a credential, as `api_key` is."
    VAGUE = "Also an everyday word, as `key` is, so the value must look generated."
    SESSION = "Like VAGUE, but a UUID is the id of a conversation."


_STEMS = {
    "pass": r"(?:w(?:or)?ds?|wort|[ _-]?phrase|code|e|key)?",
    "pw": "d?",
    "key": "s?",
    "token": "s?",
    "secret": "(?:s|_id)?",
    "auth": "(?:ori[sz]ation|entication)?",
    "cred": "(?:ential)?s?",
    "sig": "(?:nature)?",
    "sess": "(?:ion)?(?:[_-]?id)?",
    "pin": "(?:[ _-]?code)?",
    "jwt": "",
    "hmac": "",
    "salt": "",
    "otp": "",
    "_pat": "",
    "_assertion": "",
    "cookie": "",
    "licen": "[sc]e",
    "code": "s?",
    "mnemonic": "",
    "seed phrase": "",
    "senha": "",
    "contraseña": "",
    "пароль": "",
    "密码": "",
}
"""The literal that a label has, and how its word may go on."""
_SUFFIX = r"(?:[_-]?(?:[0-9]{1,3}|v[0-9]|base|b64|value|string|hash|data|prod|dev|test|live|confirm(?:ation)?))?"
_LABELS = [
    (
        None,
        r"(?:public|primary|foreign|sort|partition|cache|idempotency|object|s3|row) keys?|(?:page|next|eos) token",
    ),
    (None, r"(?:mon|don|tur|hoc|joc|whis|hot)keys?"),
    (Label.PASSWORD, r"\w*pass ?(?:w(?:or)?ds?|wort|phrase|code)|pwd|pw|mot de passe|mnemonic|seed phrase|senha"),
    (Label.PASSWORD, r"(?:db|user|admin|root|smtp|mail|ftp|ssh|redis|mysql|pg|proxy|key|store|auth|login) ?pass"),
    (Label.PIN, r"pin(?: ?code)?"),
    (Label.SECRET, r"\w*secret(?:s| id)?|\w*authori[sz]ation|cred(?:ential)?s?|passkey|jwt"),
    (Label.SECRET, r"\w*(?:api|access|secret|private|auth|app|account|master|license|signing|encryption) ?keys?"),
    (Label.SECRET, r"(?:subscription|client|consumer|service|admin|shared|session|functions) ?keys?"),
    (Label.SECRET, r"\w*(?:api|access|refresh|auth|bearer|session|security|private|bot|csrf|xsrf|id) ?token"),
    (Label.SESSION, r"sess|\w*session|\w*sess(?:ion)? ?id"),
    (Label.VAGUE, r"\w*(?:key|token)s?|o?auth|authentication|sig|\w*signature|pass"),
    (Label.VAGUE, r"hmac|salt|[th]?otp|pat|client assertion|cookie|licen[sc]e"),
    (Label.VAGUE, r"(?:access|recovery|backup|auth|authorization|activation) ?codes?"),
]
"""The last words of a name. The first that fits counts."""

_QUOTE = r"""(?:\\{0,3}["'`]|&quot;|%22|\xe2\x80[\x98\x99\x9c\x9d])"""
_BLANK = r"(?:[ \t]|\xc2\xa0){0,40}+"
_NEW_LINE = r"(?:\r?\n|\\n)"
_SIGN = r"(?:: ?(?:str|string|secretstr) ?=|===?|:=|=>|->|\?=|=|:(?!:)|%3[ad]|\xef\xbc\x9a)"
_ASSIGNED = "|".join(
    [
        # Name and value as two fields, in JSON, YAML or XML.
        rf"{_QUOTE}?(?:[\s,]|\\n){{1,40}}+{_QUOTE}?value{_QUOTE}? ?[:=] ?",
        rf"(?:{_QUOTE}|[*\]]){{0,3}}+{_BLANK}{_SIGN}(?:\*\*(?= ))?{_BLANK}(?:[|>]-?{_NEW_LINE}{_BLANK})?",
        rf"{_QUOTE}?>(?:<!\[cdata\[)?(?=[^<\xff]{{1,300}}</)",
    ]
)
_ARGUMENT = rf"(?:{_QUOTE}, ?|\()(?=b?{_QUOTE})"
_GAP = r"""(?:[\s:=,|*>()-]|\\n|\xe2\x80[\x93\x94]|\xe2\x86\x92|["'`](?=[\s:,]))"""
_UNLIKE_A_WORD = rf"(?={_QUOTE}|[^\s\xff]{{0,60}}?(?:[0-9]|[!@#$%^&][a-z])|[a-z]{{16}})"
_NEARBY = rf"{_GAP}{{1,9}}+(?:[a-z'@./]{{1,30}}+{_GAP}{{1,9}}+){{0,5}}?{_UNLIKE_A_WORD}"
_QUALIFIER = r"_(?!id|name|arn|ur[li]|file|path|prefix|fingerprint|sha)[a-z0-9]{1,12}+"
_NO_ADJECTIVE = r"[a-z]{6,30}+(?<!ed|ly|al)(?<!ing|ble|ive|ary|ous|ure|ful|ent|ant|lex|que|ple|ate)"
_FORMS = {
    "bracketed": rf"(?:{_ASSIGNED})(?=[(\[{{]|\\\r?\n)",
    "assigned": rf"(?:{_ASSIGNED})(?![ \t\r\n]|\\n)",
    "argument": _ARGUMENT,
    "qualified": rf"(?:{_QUALIFIER}){{1,3}}(?:{_ASSIGNED})",
    "nearby": _NEARBY,
    "said": rf" is (?={_NO_ADJECTIVE}(?:[.!\n\xff]|\Z))",
}
"""How a value can follow its label: `key=V`, `("key", "V")`, `KEY_STAGING=V`, "key for you is V", "is a word"."""
_BEFORE_VALUE = "(?=" + "|".join(f"(?P<{name}>{pattern})" for name, pattern in _FORMS.items()) + ")"
_LINK = r"(?:.*\W)?(?:is|was|to|be|now|provided|value|ist|est|es)\W+|.*[:=]\W*|[^\w,)\n]+"
"""What, between a label and a later word, says that the word is its value."""

_OPENING = rf"(?:(?:[A-Za-z]{{0,9}}[(\[]|[brfu])(?={_QUOTE}))?(\"\"\"|'''|{_QUOTE})"
_CLOSING = {"“".encode(): "”".encode(), "\N{LEFT SINGLE QUOTATION MARK}".encode(): b"\xe2\x80\x99"}
_BARE = r"(?:(?!\\+[nr\"']|</|\]\]>|[&;,][\w.-]{1,40}=|%26|[\"'`](?!\w)|\xe3\x80|\xef\xbc)[^\s\xff])"
_EXAMINED = 200
"""How much of a value is looked at."""


class Value(NamedTuple):
    start: int
    text: bytes
    quoted: bool


@lru_cache(maxsize=4096)
def label_of(name: bytes) -> Label | None:
    """Return what the end of a name, in any style of spelling, says about its value."""
    if not name[-1:].isascii() or name.endswith("ña".encode()):
        return Label.PASSWORD
    words = b" ".join(regex("[A-Z]?[a-z]+[0-9]?|[A-Z]+[0-9]?(?![a-z])").findall(name)).lower()
    for label, pattern in _LABELS:
        if regex(rf"(?:\A| )(?:{pattern})\Z").search(words):
            return label
    return None


def value_at(text: bytes, at: int) -> Value:
    """Read what is in quotes, or else the start of one word."""
    opening = regex(_OPENING).match(text, at)
    if opening:
        start = opening.end()
        closing = re.escape(_CLOSING.get(opening[1], opening[1]))
        ending = re.compile(rb"(?<!\\)" + closing + rb"|\xff").search(text, start, start + 10_000)
        if ending and ending[0] != b"\xff":
            content = text[start : ending.start()]
            if b"\n" not in content or len(opening[1]) == 3:
                return Value(start, content, quoted=True)
        at = start
    return _word_at(text, at, repeat=f"{{0,{_EXAMINED}}}")


def _word_at(text: bytes, at: int, *, repeat: str) -> Value:
    """`repeat` is the quantifier that says how many characters to read."""
    match = regex(f"{_BARE}{repeat}+").match(text, at)
    word = match[0] if match else b""
    return Value(at, word.rstrip(b".,;:)]}*|>"), quoted=False)


def span_of(text: bytes, value: Value) -> Span:
    if not value.quoted:
        value = _word_at(text, value.start, repeat="*")
    return value.start, value.start + len(value.text)


def _phrase(text: bytes, name: bytes, value: Value) -> bytes:
    """Return the rest of the line if it can only be a password of one or more plain words."""
    line = regex(r"[^\n\r\xff\"\\#,;]{0,200}").match(text, value.start)
    phrase = line[0].rstrip() if line else b""
    words = phrase.lower().rstrip(b".!?").split()
    if len(phrase) < max(3, len(value.text)) or is_placeholder(phrase):
        return b""
    if not regex(r"[\w\x80-\xf4 .!-]+").fullmatch(phrase):
        return b""
    if len(words) == 1:
        return b"" if words[0] in COMMON else phrase
    in_a_sentence = b" " in name.strip() and b"phrase" not in name.lower()
    if in_a_sentence or not COMMON.difference([b"correct"]).isdisjoint(words):
        return b""
    return phrase


def _is_pin(text: bytes) -> bool:
    return text.isdigit() and 4 <= len(text) <= 8


def _assigned_password(sign: bytes, text: bytes, *, quoted: bool) -> bool:
    if len(text) < 3:
        return False
    is_tight = sign.endswith((b"=", b">", b"%3d"))
    if quoted or is_tight:
        return True
    return text.isdigit() or not _is_prose(text)


def _assigned_key(label: Label, name: bytes, sign: bytes, text: bytes, *, quoted: bool) -> bool:
    """Whether the value of a SECRET or VAGUE label is a secret."""
    if is_generated(text):
        return label is Label.SECRET or not regex(r".*(?: |\.[a-z]{2,4}\Z)").match(text)
    if label is Label.SECRET:
        is_language, shortest = _is_prose(text), 6
    elif regex(r"(?:[_-](?:KEY|TOKEN|PASS|token)|\btoken)\Z").search(name):
        # A variable such as MISTRAL_KEY is as sure as `api_key`.
        is_language, shortest = is_words(text), 10
    else:
        return False
    if not is_language and b" " not in text:
        return len(text) >= shortest
    if len(text) < 8:
        return False
    if sign == b"=":
        return True
    in_prose = regex(r"(?i)(?:\A|[^\w-])(?:secrets?|authori[sz]ation|credentials?|token)\Z").search(name)
    return quoted and not in_prose


def _assigned_secret(label: Label, name: bytes, sign: bytes, value: Value) -> bool:
    """Whether a value that is given to a name, as in `name = value`, is a secret."""
    text = value.text[:_EXAMINED]
    if label is Label.PIN:
        return _is_pin(text)
    if label is Label.PASSWORD:
        return _assigned_password(sign, text, quoted=value.quoted)
    if label is Label.SESSION:
        return is_generated(text) and not has_uuid(text)
    return _assigned_key(label, name, sign, text, quoted=value.quoted)


def _is_link(gap: bytes) -> bool:
    return bool(regex(f"(?s){_LINK}").fullmatch(gap.replace(b"\\n", b" ")))


def _nearby_quoted_password(gap: bytes, text: bytes) -> bool:
    if len(text) < 4:
        return False
    if regex(r"\b(?:is|was|to)\W+\Z|\A \Z").search(gap):
        return True
    return _is_link(gap) and not _is_prose(text) and len(text.split()) == 1


def _nearby_bare_password(gap: bytes, text: bytes) -> bool:
    if text.isdigit():
        if gap.strip(b" :") == b"is":
            return len(text) >= 4
        return len(text) >= 6 and _is_link(gap)
    if is_generated(text):
        return True
    in_an_id = not regex(r"\s|:(?!:)(?<!::)|=").search(gap)
    if in_an_id or not _is_link(gap):
        return False
    return len(text) >= 6 and not _is_prose(text) and not _is_address(text)


def _nearby_secret(label: Label, name: bytes, gap: bytes, value: Value) -> bool:
    """Whether a value that comes a few words after a name is a secret. `gap` is the text between them."""
    text = value.text[:_EXAMINED]
    if label is Label.PIN:
        return name.endswith(b"PIN") and _is_pin(text) and _is_link(gap)
    if label is Label.PASSWORD:
        if value.quoted:
            return _nearby_quoted_password(gap, text)
        return _nearby_bare_password(gap, text)
    if label is Label.SESSION:
        return False
    if label is Label.VAGUE:
        adjacent = regex(r"\W+(?:(?:is|was|provided|value)\W+)?").fullmatch(gap.replace(b"\\n", b" "))
        if not adjacent or name.lower().endswith((b"pass", b"signature")):
            return False
    return is_generated(text) and b" " not in text


def _is_prose(text: bytes) -> bool:
    """Like `is_words`, except for a capital and then a number, as in "Winter-2027"."""
    return is_words(text) and not regex(r"[A-Z][a-z]\S*[0-9]").match(text)


def _is_address(text: bytes) -> bool:
    return bool(regex(r"[\w.+-]+@[\w.-]+\.[a-z]{2,}").fullmatch(text))


def _is_secret(form: str, label: Label, name: bytes, between: bytes, value: Value) -> bool:
    """Whether a value is a secret, given how it follows its name: `form` is a key of `_FORMS`."""
    text = value.text[:_EXAMINED]
    if is_placeholder(text) or is_path(text) or text.lower().startswith((b"http://", b"https://")):
        return False
    if not value.quoted and (is_code(text) or text.startswith((b"{", b"[", b"("))):
        return False
    if form == "assigned":
        return _assigned_secret(label, name, between, value)
    if form == "argument":
        # It may be the next name in a list.
        return b" " not in text and not _is_prose(text) and _assigned_secret(label, name, between, value)
    if form == "qualified":
        is_sure = label in (Label.PASSWORD, Label.SECRET) or name.isupper()
        return is_sure and is_generated(text)
    if form == "said":
        return label is Label.PASSWORD and text.rstrip(b"!").lower() not in COMMON
    return _nearby_secret(label, name, between, value)


def _secret_after(text: Text, match: re.Match[bytes], name: bytes, label: Label) -> Span | None:
    form = match.lastgroup or ""
    value = value_at(text.exact, match.end(form))
    if not value.quoted:
        if b"self." in name and value.text.replace(b"_", b"").isalpha():
            return None
        if label is Label.PASSWORD and form == "assigned" and not is_code(value.text):
            phrase = _phrase(text.exact, name, value)
            if phrase:
                return value.start, value.start + len(phrase)
    if _is_secret(form, label, name, match[form], value):
        return span_of(text.exact, value)
    return None


def _in_brackets(text: bytes, at: int, label: Label) -> Iterator[Span]:
    """Find the secrets in a list, in brackets, or on a continued line. A mapping's values have labels of their own."""
    inside = regex(r"\\\s+[^\s\xff]+|.[^)\]}:\xff]{0,1000}+(?!:)").match(text, at)
    if not inside or label is Label.SESSION:
        return
    for match in regex(r"""[^\s"'\\,\[({]+""").finditer(text, *inside.span()):
        word = match[0]
        is_password = label is Label.PASSWORD and len(word) >= 6 and not _is_prose(word)
        looks_secret = is_password or is_generated(word)
        if looks_secret and not is_placeholder(word) and not is_code(word):
            yield match.span()


def _follows_user(text: Text, at: int) -> bool:
    user = regex(r"(?:user(?:name)?|login)\W{1,5}[^\s\xff]+[\s/\"']{1,9}\Z")
    return bool(user.search(text.lower, max(at - 80, 0), at))


def _name_around(text: Text, stem: re.Match[bytes]) -> bytes:
    """Return the name that ends in a stem, with the words just before it, back to any escape or punctuation."""
    before = text.exact[max(stem.start() - 24, 0) : stem.start()]
    unrelated = regex(r"(?s).*(?:\\[nrt]|%[0-9A-F]{2}|[^\w .-])").match(before)
    if unrelated:
        before = before[unrelated.end() :]
    return before + text.exact[stem.start() : stem.end("end")]


def _labels_before_values(text: Text, stem: str, ending: str) -> Iterable[re.Match[bytes]]:
    """The whole pattern takes 2 ms to compile, which is saved where the stem is only part of other words."""
    rest = f"{ending}(?P<end>){_SUFFIX}(?=[^a-z\\xff])"
    if not any(text.any_case(stem, rest)):
        return ()
    return text.any_case(stem, rest + _BEFORE_VALUE)


def spans(text: Text) -> Iterator[Span]:
    for stem, ending in _STEMS.items():
        done = 0
        for match in _labels_before_values(text, stem, ending):
            if match.start() < done:
                continue
            name = _name_around(text, match)
            label = label_of(name)
            if label is None:
                continue
            # After a user's name, "pass" is no verdict.
            if stem == "pass" and label is Label.VAGUE and _follows_user(text, match.start()):
                label = Label.PASSWORD
            if match.lastgroup == "bracketed":
                yield from _in_brackets(text.exact, match.end("bracketed"), label)
                continue
            span = _secret_after(text, match, name, label)
            if span:
                done = span[1]
                yield span
