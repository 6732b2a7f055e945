"""E-mail addresses, international phone numbers, US social security numbers and IBANs."""

from collections.abc import Iterator

from evalstore.masking.scan import Found, Text, regex, starts_word

NUMBERS = (b"phone", b"ssn", b"iban")
_LETTER = r"[a-z0-9]|[\xc3-\xc5\xd0\xd1][\x80-\xbf]|\\u0(?:0[c-f]|1[0-7]|4[0-7])[0-9a-f]"
"""Latin and Cyrillic, also as JSON escapes them."""
_DOMAIN = rf"((?:(?:{_LETTER}|-){{1,63}}+\.){{1,8}}([a-z]{{2,24}}+))(?![0-9(])"
_ESCAPE_BACKWARDS = r"[0-9a-f](?:[c-f]0|[0-7]1|[0-7]4)0u\\"
_MAILBOX_BACKWARDS = (
    rf"(?:{_ESCAPE_BACKWARDS}|[a-z0-9_.+-]|[\x80-\xbf][\xc3-\xc5\xd0\xd1]|'(?<=[a-z]')(?=[od]\b)|b2%){{1,64}}"
)
_FILE_TYPES = frozenset(b"png jpg jpeg gif svg webp pdf js ts css json jsonl yaml yml txt csv html service".split())
_GAP = r"(?:[ .-]|\xc2\xa0|\xe2\x80[\x90-\x93\xaf])"
_PHONE = rf"(?= ?\(?[1-9])(?![0-9]{{4}}-[01][0-9]-[0-3][0-9]\b)((?:(?:\)|/)?{_GAP}?\(?[0-9]){{9,24}})"
_IBAN_COUNTRIES = {
    15: "no",
    16: "be",
    18: "dk fi fo gl nl sd",
    19: "mk si",
    20: "at ba ee kz lt lu mn xk",
    21: "ch hr li lv",
    22: "bg bh cr de gb ge ie me rs va",
    23: "ae gi il iq om tl",
    24: "ad cz es md pk ro sa se sk tn vg",
    25: "ly pt st",
    26: "is tr",
    27: "fr gr it mc mr sm",
    28: "al az by cy do gt hu lb ni pl sv",
    29: "br eg ps qa ua",
    30: "jo kw mu",
    31: "mt sc",
    32: "lc",
    33: "ru",
}


def _iban_lengths() -> dict[bytes, int]:
    lengths = {}
    for length, countries in _IBAN_COUNTRIES.items():
        for country in countries.encode().split():
            lengths[country] = length
    return lengths


_IBAN_LENGTHS = _iban_lengths()


def _only(kept: str, text: bytes) -> bytes:
    return regex(f"[^{kept}]").sub(b"", text)


def _emails(text: Text) -> Iterator[Found]:
    for sign in ("@", "%40"):
        for match in text.any_case(sign, _DOMAIN):
            at = match.start()
            backwards = regex(_MAILBOX_BACKWARDS).match(text.lower[max(at - 200, 0) : at][::-1])
            if not backwards or match[2] in _FILE_TYPES:
                continue
            start = at - len(backwards[0].rstrip(b".+-"))
            before = text.lower[max(start - 3, 0) : start]
            if before.endswith((b"\\", b"%")):
                escape = regex(r"[nrt]|u00[0-7][0-9a-f]|[0-7][0-9a-f]").match(text.lower, start, at)
                if escape:
                    start = escape.end()
            mailbox = text.lower[start:at]
            if mailbox and mailbox != b"git" and before != b"://":
                yield Found(start, match.end(), b"email", mailbox + b"@" + match[1])


def _has_eleven_digits(number: bytes) -> bool:
    """Whether a phone number begins with a country code, 1 or 7, whose numbers all have that length."""
    return number[:1] in (b"1", b"7")


def _phone_number(text: bytes, start: int, end: int) -> tuple[bytes, int]:
    """Return a number's digits and where it stops. Another may follow, so groups are taken only until it is whole."""
    number, stop = b"", 0
    for group in regex("[0-9]+").finditer(text, start, end):
        if text.startswith(b"0)", group.start()):  # As in +44 (0)20.
            continue
        enough = 11 if _has_eleven_digits(number) else 13
        if len(number) >= enough or len(number + group[0]) > 15:
            break
        number += group[0]
        stop = group.end()
    return number, stop


def _is_amount(written: bytes) -> bool:
    is_millions = regex(r"\+[0-9]{1,3}(?:[ .][0-9]{3})*[ .]?000[ .]?000\Z").match(written)
    return bool(is_millions) or written.count(b".") == 1


def _phones(text: Text) -> Iterator[Found]:
    for match in text.exactly("+", _PHONE):
        if not starts_word(text.exact, match.start()):
            continue
        number, stop = _phone_number(text.exact, *match.span(1))
        is_whole = len(number) == 11 if _has_eleven_digits(number) else len(number) >= 10
        goes_on = regex(r"[0-9]|[A-Za-z+/=]{2}").match(text.exact, stop)
        if is_whole and not goes_on and not _is_amount(text.exact[match.start() : stop]):
            yield Found(match.start(), stop, b"phone", number)


def _social_security_numbers(text: Text) -> Iterator[Found]:
    spans = set()
    for match in text.outlined("-00-0000", r"(?<=000-00-0000)(?![a0]|-0)"):
        start = match.start() - 3
        # As in a part number such as SKU-123-45-6789.
        ends_longer_number = regex(r"[0-9A-Z]-\Z").search(text.exact, max(start - 2, 0), start)
        if starts_word(text.exact, start) and not ends_longer_number:
            spans.add((start, match.end()))
    labelled = r"(?<![a-z]ssn)[^0-9\n\xff]{0,24}([0-9]{3}([ .-]?)[0-9]{2}\2[0-9]{4})(?![0-9])"
    for label in ("ssn", "social security", "social_security"):
        spans.update(match.span(1) for match in text.any_case(label, labelled))
    for start, stop in spans:
        yield Found(start, stop, b"ssn", _only("0-9", text.exact[start:stop]))


def _has_iban_checksum(number: bytes) -> bool:
    rotated = (number[4:] + number[:4]).decode()
    digits = "".join(str(int(character, 36)) for character in rotated)
    return int(digits) % 97 == 1


def _ibans(text: Text) -> Iterator[Found]:
    for match in text.outlined("00", r"(?<=aa00)(?=(?:(?:[ -]|\xc2\xa0)?[a0]){11})"):
        start = match.start() - 2
        length = _IBAN_LENGTHS.get(text.lower[start : start + 2])
        if not length or not starts_word(text.exact, start):
            continue
        whole = regex(rf"(?:(?:[ -]|\xc2\xa0)?[a-z0-9]){{{length}}}(?![a-z0-9])").match(text.lower, start)
        if whole:
            number = _only("a-z0-9", whole[0])
            just_before = text.lower[max(start - 12, 0) : start].rpartition(b"\xff")[2]
            if _has_iban_checksum(number) or b"iban" in just_before:
                yield Found(start, whole.end(), b"iban", number)


def numbers(text: Text) -> list[Found]:
    return [*_phones(text), *_social_security_numbers(text), *_ibans(text)]


def details(text: Text) -> list[Found]:
    return [*_emails(text), *numbers(text)]
