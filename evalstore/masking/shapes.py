"""Credentials that their own shape gives away, and card numbers."""

from collections.abc import Iterator

from evalstore.masking.scan import Span, Text, regex, starts_word
from evalstore.masking.values import is_generated, is_placeholder

_PREFIXES = {
    "_": "gh[pousr] github_pat hf gsk npm r8 [sr]k_live [sr]k_test whsec lsv2 csk do[opr]_v1 shp(?:at|ss|ca) "
    "pcsk lin_api ntn sbp sntry[su] dckr_pat",
    "-": "sk xox[abeoprs] xapp gl(?:pat|ptt) xai pplx nvapi pypi tvly GOCSPX AGE-SECRET-KEY",
}
"""What issuers put before a key, by the character that ends it. The prefix is kept."""
_ALSO_IN_NAMES = (b"hf_", b"npm_", b"r8_", b"pypi-", b"xai-")
"""Data sets, packages and models begin like this too, and may end in a hash."""
_SHAPES = [
    ("AKIA", r"(?<=A(KIA))[0-9A-Z]{16}"),
    ("ASIA", r"(?<=A(SIA))(?=[A-Z]{0,15}[0-9])[0-9A-Z]{16}"),
    ("AIza", r"(?<=A(Iza))[\w-]{30,}"),
    ("ya29.", r"([\w.-]{20,})"),
    ("SG.", r"([\w-]{16,200}+\.[\w-]{16,})"),
    ("hvs.", r"([\w-]{24,})"),
    ("eyJ", r"([\w-]{8,4000}+\.[\w-]{2,}+\.[\w.-]*)"),  # A JSON web token.
    ("-----BEGIN ", r"[A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,9}-----([^\xff]*?)(?=-----END|\xff|\Z)"),
    ("Private-Lines:", r" [0-9]+\s+([\w+/=\s]{20,})"),
]
"""A literal and a pattern. The secret runs from the pattern's group to its end."""
_IN_URL = (
    r"(?:[^\s:/?\"\xff]{0,200}:(?![0-9]+[/?#\"])([^\s@\"\xff]{1,300}(?:@[^\s@/\"\xff]{1,99}){0,3})@|([\w-]{20,200})@"
    r"|hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]+)|discord(?:app)?\.com/api/webhooks/([\w/-]+)"
    r"|api\.telegram\.org/bot([0-9]+:[\w-]+)|[\w-]{1,99}\.webhook\.office\.com/([\w@/-]+))"
)
_CARD = (
    r"[2-6](?<![0-9].)(?<![0-9]\..)"
    r"(?=([0-9]{12,18}|[0-9]{3}([ -]|\xc2\xa0)(?:[0-9]{4}\2[0-9]{4}\2[0-9]{4}|[0-9]{6}\2[0-9]{4,5}))(?![0-9]))"
)
_ISSUED = r"4\d{12}|[2-6]\d{15}|3[47]\d{13}|3[0689]\d{12}|[46]\d{18}"
GAPS = " -\N{NO-BREAK SPACE}".encode()


def _prefixed_keys(text: Text) -> Iterator[Span]:
    for last, prefixes in _PREFIXES.items():
        prefix = regex(rf"(?:{'|'.join(prefixes.split())}){last}\Z")
        # Two letters rule out nearly every other place, without leaving the regex engine.
        ends = r"(?<=(?:h[pousrf]|at|sk|pm|r8|ve|st|ec|v[12]|ss|ca|pi|tn|bp|y[su]|x[abeoprs]|pp|tt|ai|lx|ly|PX|EY).)"
        done = 0
        for match in text.exactly(last, rf"{ends}(?=([\w-]{{16,200}}))"):
            found = prefix.search(text.exact, max(match.start() - 16, 0), match.end())
            if found and match.end() >= done and _is_key(text.exact, found[0], match.end(), match[1]):
                after = regex(r"[^\w-]").search(text.exact, match.end())
                done = after.start() if after else len(text.exact)
                yield match.end(), done


def _is_key(text: bytes, prefix: bytes, at: int, body: bytes) -> bool:
    first_part = regex("[_-]").split(body, 1)[0]
    if body == body.lower():
        if prefix in _ALSO_IN_NAMES and not is_generated(first_part):
            return False
        if not starts_word(text, at - len(prefix)):
            return False  # As in "task-" before a hash.
    if is_generated(body):
        return True
    return prefix not in _ALSO_IN_NAMES and bool(regex("[A-Za-z0-9]{18}").search(body))


def _passes_luhn(number: bytes) -> bool:
    total = 0
    for place, character in enumerate(reversed(number)):
        digit = character - ord("0")
        if place % 2:
            digit *= 2
        total += digit // 10 + digit % 10
    return total % 10 == 0


def _looks_like_hex(pair: bytes) -> bool:
    return pair != b"cc" and bool(regex("[0-9a-f]{2}").fullmatch(pair))


def _is_inside_hash(text: Text, start: int, stop: int) -> bool:
    before, after = text.lower[max(start - 2, 0) : start], text.lower[stop : stop + 2]
    if starts_word(text.exact, start) and not after.isalnum():
        return False
    return _looks_like_hex(before) or _looks_like_hex(after)


def _cards(text: Text) -> Iterator[Span]:
    if b"0" * 13 not in text.outline.translate(None, GAPS):
        return
    for long_number in text.outlined("0000", r"(?:(?:[ -]|\xc2\xa0)?0){9,}+"):
        for match in regex(_CARD).finditer(text.exact, *long_number.span()):
            start, stop = match.start(), match.end(1)
            number = text.exact[start:stop].translate(None, GAPS)
            if regex(_ISSUED).fullmatch(number) and _passes_luhn(number) and not _is_inside_hash(text, start, stop):
                yield start, stop


def spans(text: Text) -> Iterator[Span]:
    yield from _prefixed_keys(text)
    for literal, rest in _SHAPES:
        for match in text.exactly(literal, rest):
            if not is_placeholder(text.exact[match.start(1) : match.end()]):
                yield match.start(1), match.end()
    for literal in ("://", ":\\/\\/"):
        for match in text.exactly(literal, _IN_URL):
            group = match.lastindex or 0
            secret = match[group]
            if secret.isalpha() or not is_placeholder(secret):
                yield match.span(group)
    yield from _cards(text)
