"""Tell a value that may be a secret from a word, a piece of code or a placeholder."""

from evalstore.masking.scan import MASK, regex

_PIECES = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
"""The words and numbers in a name such as `parseHTML5Page`."""
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PLACEHOLDER = (
    r"(?i)[\W_]*|(?:\w{1,8}[-_]){0,2}(?:x{3,}|\*{3,}|\.{3})|\$\{.*|\$\(.*|\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_]+)|%\w+%"
    r"|(?:basic |bearer |token )?(?:(?:%\(\w+\)s|%s|\{[a-z_.]*[0-9]?\})[:@/ ]?)+|\{\{.*"
    r"|<[a-z _-]*>?|\[[a-z _-]*[0-9]{0,3}\]?"
    r"|(?:your|insert|enter|replace)[ _-][a-z _-]*"
)
_CODE = (
    r"(?:[a-z_]{2,}|[A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]\w*)+|[A-Za-z_]{3,}(?!.[0-9]))[(\[].*"
    r"|(?:self|this|os|process|config|settings|args|req|request|user|form|data|env|secrets|var)\.[A-Za-z_.]+"
    r"|(?i:[a-z_.]*(?:password|passwd|pwd|secret|token|key)[a-z_.]*)"
)
_PATH = r"(?:~|\.{1,2}|[A-Za-z]:)?(?:[/\\]+[\w.@ -]+)+[/\\]?"
_COMMON_WORDS = """
    a an the and or but not no yes none null nil true false undefined empty blank unknown n/a na tbd todo ok
    is are was were be been must should can cannot will may has have do does if when that this it its to of in on
    for with at by from as you your my our we i me please click here there see use enter type choose select
    required optional missing invalid incorrect wrong correct valid expired weak strong hidden redacted masked
    removed changed updated reset forgot forgotten unchanged set unset enabled disabled accepted rejected denied
    pass passed fail failed error minimum maximum min max characters str string text int bool boolean bytes any
    secure strong simple unique random hashed longer shorter broken stolen unsafe unclear unchanged
    varchar secretstr password passphrase secret token key example await new lambda function include omit
"""
COMMON = frozenset(_COMMON_WORDS.encode().split())
"""What follows a label in prose, in a form's messages and in a type annotation."""


def is_generated(value: bytes) -> bool:
    """Whether some part of it came from a random generator, rather than from words and numbers."""
    for run in regex("[A-Za-z0-9]{8,}").findall(value):
        pieces = regex(_PIECES).findall(run)
        piece_length = len(run) / len(pieces)
        if len(run) >= 16 and (piece_length < 3.3 or max(map(len, pieces)) >= 16):
            return True
        has_one_case = run in (run.lower(), run.upper())
        too_long_for_a_name = 16 if has_one_case else 30
        if len(run) >= too_long_for_a_name and not run.isalpha():
            return True
        # Short hashes in ordinary names have one case.
        if len(value) >= 12 and piece_length <= 2.2 and not has_one_case:
            return True
    return has_uuid(value)


def has_uuid(value: bytes) -> bool:
    return bool(regex(_UUID).search(value))


def is_placeholder(value: bytes) -> bool:
    """Whether it stands for a secret. A mask does, so masking twice changes nothing."""
    return MASK in value or value.lower() in COMMON or bool(regex(_PLACEHOLDER).fullmatch(value))


def is_code(value: bytes) -> bool:
    """Whether a value without quotes is a call, or the name of a variable that holds the secret."""
    return bool(regex(_CODE).fullmatch(value)) and not is_generated(value.partition(b"(")[0])


def is_path(value: bytes) -> bool:
    return bool(regex(_PATH).fullmatch(value)) and not is_generated(value)


def is_words(value: bytes) -> bool:
    """Whether it is plain language, a small number, a date, or those joined as in "8-character" and "24h"."""
    word = r"(?:[A-Z]?[a-z\x80-\xf4]++|[A-Z]++|[0-9]{1,4}+(?:[a-z]{1,2}|%|\+)?)"
    return bool(regex(rf"{word}(?:(?:[ _/'.,:-]|, ){word})*+[.!?]?").fullmatch(value))
