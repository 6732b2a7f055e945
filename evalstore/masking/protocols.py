"""Credentials that are known by their place in a header, a command line or a call."""

from collections.abc import Callable, Iterator

from evalstore.masking.labels import span_of, value_at
from evalstore.masking.scan import Span, Text, regex
from evalstore.masking.values import is_code, is_generated, is_placeholder, is_words

_QUOTE = r"""\\?["']"""
_TO_HEADER_VALUE = r"""(?:[\s"'\\:=,\]>]|(?<=\s)b(?=["'])){1,9}+"""
_SAME_LINE = r"(?:[^\n|;\xff]{0,200}? )?"
_USER_THEN_PASSWORD = rf"""(?:{_QUOTE}[^"'\xff]{{0,99}}{_QUOTE}|[\w.]{{1,40}}), ?(?={_QUOTE})"""
_SCHEMES = "basic|bearer|token|bot|apikey|api-key|key|negotiate|ntlm|ssws|splunk|oauth"

_ALWAYS = [
    ("auth", rf"""(?:entication|enticate)?["']? ?[=:]? ?[(\[]{_USER_THEN_PASSWORD}"""),
    ("login", rf"(?:\({_USER_THEN_PASSWORD}| {_SAME_LINE}-p )"),
    ("credential", rf"s?\({_USER_THEN_PASSWORD}"),
    ("curl ", rf"""{_SAME_LINE}(?:-u|--user|--proxy-user)[ =]?["']?[^\s:\xff]{{0,99}}:"""),
    ("--pass", r"(?:word|phrase)?[ =](?!-|(?:flag|option|argument)\b)"),
    ("mysql", rf"\w{{0,5}} {_SAME_LINE}-p(?=\S)"),
    ("sshpass ", "-p ?"),
    ("redis-cli ", rf"{_SAME_LINE}-a "),
    ("identified ", rf"(?:with \w{{1,40}} )?by (?={_QUOTE})"),
    ("machine ", r"\S{1,99}\s{1,9}login \S{1,99}\s{1,9}password "),
]
"""A literal and a pattern, after which comes a password."""
_UNLESS_WORDS = [
    ("authorization", rf"{_TO_HEADER_VALUE}(?:{_SCHEMES})(?: +|%20|\+)"),
    ("bearer", r"(?:[\s:=+]{1,9}|%20)(?=[^\s\xff]{12})"),
]
_IF_GENERATED = [
    ("authorization", rf"{_TO_HEADER_VALUE}[\w-]{{1,30}}+(?: +|%20)(?=[^\s\xff]{{16}})"),
    ("authorization", rf"{_TO_HEADER_VALUE}digest [^\n\xff]{{0,400}}?response="),
    ("bearer ", rf"{_QUOTE} ?\+ ?"),
    ("basic ", r"(?=[a-z0-9+/]{12})"),
    ("code=", r"(?<=[?&]code=)"),
    ("sid=", ""),
]
_COOKIES = r"""s?(?!,)(?:[\s"'\\:=,\]{(]|(?<=\s)b(?=["'])){1,9}+(?=[\w.-]{1,99}\\?["']? ?(?:=|: ?\\?["']))"""
_COOKIE = r"""([\w.-]{1,99})(?:=|\\?["']: ?)(?:\\?["'])?([^\s;,"'\\}\xff]*)(?:\\?["'])?(?:[;,] ?(?:\\?["'])?)?"""
_COOKIE_ATTRIBUTES = (b"domain", b"path", b"expires", b"max-age", b"samesite")


def _is_secret_cookie(name: bytes, value: bytes) -> bool:
    if name.lower() in _COOKIE_ATTRIBUTES or is_placeholder(value) or is_code(value):
        return False
    shortest = 16 if is_words(value) else 6
    return len(value) >= shortest


def _cookies(text: Text) -> Iterator[Span]:
    headers = [*text.any_case("cookie", _COOKIES), *text.any_case("curl ", f"{_SAME_LINE}-b [\"']?")]
    at = 0
    for start in sorted(header.end() for header in headers):
        at = max(at, start)
        while True:
            cookie = regex(_COOKIE).match(text.exact, at)
            if not cookie:
                break
            if _is_secret_cookie(name=cookie[1], value=cookie[2]):
                yield cookie.span(2)
            at = cookie.end()


def _labelled_afterwards(text: Text) -> Iterator[Span]:
    """As in "use V as your key" and "V is your token"."""
    for label in text.any_case("s your ", r"(?<= [ai]s your )(?:\w{1,20} ){0,2}(?:key|token|password|secret)"):
        end = label.start() - len(" a")
        word = regex(r"([^\s\"'`\xff]+)[\"'`]?\Z").search(text.exact, max(end - 200, 0), end)
        if word and is_generated(word[1]):
            yield word.span(1)


def _is_anything(value: bytes) -> bool:
    return True


def _is_more_than_words(value: bytes) -> bool:
    return not is_words(value) or is_generated(value)


def _values_after(text: Text, places: list[tuple[str, str]], is_secret: Callable[[bytes], bool]) -> Iterator[Span]:
    for literal, rest in places:
        done = 0
        for match in text.any_case(literal, rest):
            value = value_at(text.exact, match.end())
            if value.start < done or is_placeholder(value.text):
                continue
            if not value.quoted and is_code(value.text):
                continue
            if is_secret(value.text):
                start, done = span_of(text.exact, value)
                yield start, done


def spans(text: Text) -> Iterator[Span]:
    yield from _values_after(text, _ALWAYS, _is_anything)
    yield from _values_after(text, _UNLESS_WORDS, _is_more_than_words)
    yield from _values_after(text, _IF_GENERATED, is_generated)
    yield from _cookies(text)
    yield from _labelled_afterwards(text)
