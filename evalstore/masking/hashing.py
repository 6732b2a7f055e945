"""Keep a masked number from being found again through the digest of a name that held it."""

lazy from hashlib import sha256

from evalstore.masking import personal
from evalstore.masking.scan import SEPARATOR, Text, regex

_DIGITS = b"0123456789"
_FEWEST_DIGITS = 9
_HINT_DIGITS = 5


def digest(data: bytes, length: int) -> str:
    return sha256(data).hexdigest()[:length]


def for_hashing(text: bytes) -> bytes:
    """Return the text to hash, in which each personal number is only 20 bits of its own hash.

    With all of it, one could try every number until the digest comes out. This way about 1,000 social security numbers
    fit, and more of the other kinds. Two texts that differ in nothing else get the same hash once in a million.
    """
    if len(text) - len(text.translate(None, _DIGITS)) < _FEWEST_DIGITS:
        return text
    blanked, hints = bytearray(text), b""
    for start, stop, _, value in sorted(personal.numbers(Text(text))):
        blanked[start:stop] = regex("[0-9]").sub(b"0", text[start:stop])
        hints += SEPARATOR + digest(value, _HINT_DIGITS).encode()
    return bytes(blanked) + hints
