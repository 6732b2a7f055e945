"""The values of environment variables whose names say that they are secret."""

import json
import os
from collections.abc import Iterator, Mapping
lazy from urllib.parse import quote, quote_plus, unquote

from evalstore.masking.scan import MASK, Span, regex, starts_word
from evalstore.masking.values import is_generated, is_path, is_placeholder, is_words

_SECRET_NAME = (
    r"PASS(?:WORD|WD|PHRASE|CODE)|SECRET|CREDENTIAL|(?:TOKEN|KEY|PASS)(?![A-Z])"
    r"|(?<![A-Z])(?:PW|PAT|AUTH|AUTHORIZATION|COOKIE|CREDS|DSN|WEBHOOK|BEARER|JWT|SALT|KEYS|PIN)(?![A-Z])|_PWD"
)
_SETTING_NAME = (
    r"_(?:FILE|PATH|DIR|NAME|ID|TYPE|MODE|METHOD|PROVIDER|BACKEND|HEADER|PREFIX|LIMIT|LENGTH|COUNT|BUDGET|TTL|EXPIRY"
    r"|TIMEOUT|ENABLED|REGION|HOST|DOMAIN|ENDPOINT|URL|URI|USER|USERNAME|SOCK|VERSION|MODEL|RATE|AT)\Z"
)
"""Such a variable says how a secret is used. Its value is one only if it is a webhook's address."""
_DOUBTFUL_NAME = (
    r"(?<![A-Z])(?:PUBLIC|PUBLISHABLE|SORT|PARTITION|PRIMARY|CACHE|CONFIG|EOS|BOS|PAD|STOP|MAX)_(?:KEY|TOKEN)"
    r"|ASKPASS|BYPASS"
)
"""Such a variable mostly holds a setting, so its value must itself look like a key."""
_DEFAULTS = {"postgres", "changeme", "default", "testing", "localhost", "development", "production", "placeholder"}
_SHORTEST = 6
_FOUND_ANYWHERE = 12
"""A shorter value counts only as a whole word."""


def _is_secret(name: bytes, value: str) -> bool:
    if not regex(_SECRET_NAME).search(name):
        return False
    is_webhook = b"WEBHOOK" in name and "://" in value
    if regex(_SETTING_NAME).search(name) and not is_webhook:
        return False
    data = os.fsencode(value)
    if regex(_DOUBTFUL_NAME).search(name) and not is_generated(data):
        return False
    if len(value) < _SHORTEST or value.lower() in _DEFAULTS or is_placeholder(data):
        return False
    if is_path(data) or (os.sep in value and os.path.exists(value)):
        return False
    chosen_by_a_person = regex("PASS|PW|SECRET|PIN").search(name)
    one_short_word = len(value) < 8 and is_words(data) and not is_generated(data)
    return bool(chosen_by_a_person) or not one_short_word


def _spellings(value: str) -> set[bytes]:
    """Return a value as it is, and as JSON, Python and a URL would escape it."""
    data = os.fsencode(value)
    escaped = [json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value)]
    spellings = [value, quote(data), quote(data, safe=""), quote_plus(data)]
    spellings += [each[1:-1] for each in escaped]
    return {each.encode(errors="backslashreplace") for each in spellings}


def _keys_in_list(value: str) -> Iterator[bytes]:
    """One variable may hold several keys to take turns with. Only those that no one would write as words count."""
    for item in regex(r"[\s,;|\[\]\"']+").split(os.fsencode(value)):
        if len(item) >= _FOUND_ANYWHERE and is_generated(item):
            yield from _spellings(os.fsdecode(item))


def secrets(environment: Mapping[str, str]) -> set[bytes]:
    found: set[bytes] = set()
    for name, value in environment.items():
        value = value.strip()
        if _is_secret(os.fsencode(name.upper()), value):
            found |= _spellings(value)
            found.update(_keys_in_list(value))
        in_url = regex(r"[\w+]+://[^:/@]*:([^@]+)@").match(os.fsencode(value))
        if in_url:
            password = unquote(in_url[1])
            if _is_secret(b"PASSWORD", password):
                found |= _spellings(password)
    return {value for value in found if value not in MASK}


def _is_whole_word(text: bytes, start: int, stop: int) -> bool:
    return starts_word(text, start) and not text[stop : stop + 1].isalnum()


def spans(text: bytes, values: set[bytes]) -> Iterator[Span]:
    for value in values:
        start = text.find(value)
        while start >= 0:
            stop = start + len(value)
            if len(value) >= _FOUND_ANYWHERE or _is_whole_word(text, start, stop):
                yield start, stop
            start = text.find(value, stop)
