"""Find the files that Python or JavaScript code reads, as far as its text spells out their paths."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"""
_DOCSTRING = r'''(?s:""".*?"""|\'\'\'.*?\'\'\'|/\*\*.*?\*/)'''
_COMMENT = r"(?<!\S)#.*|(?:^|(?<=[;{,]))\s*//.*"
_PROSE = re.compile(f"{_DOCSTRING}|({_STRING})|{_COMMENT}", re.MULTILINE)
_READ = re.compile(
    r"\b(open|read_(text|bytes)|(readFile|readdir|exists|l?stat|access)(Sync)?|createReadStream|is_?(file|dir)"
    r"|listdir|scandir|iterdir|[ri]?glob|os\.walk|getsize|getmtime)\("
)
_WRITE_MODE = re.compile(r"""["'][awx]b?["']""")
_NO_PLACE = re.compile(r"r[bt]?|utf-?8(-sig)?|\.*|\.\w+", re.IGNORECASE)
"""A mode, an encoding, the folder above or an extension."""
_KEY = re.compile(r"""(\[|\.get\(|require\()["'][\w:/]+["']""")
"""A text that names a key or a library, and so is no part of a path."""
_FROM_OUTSIDE = re.compile(r"environ|getenv|process\.env|tempfile|mkdtemp|gettempdir|tmpdir|\bhome(dir)?\(")


class OpenedFile(NamedTuple):
    call: str
    names: set[str]
    """Of the folders and files in its path. None are known if the path comes from the environment."""


def without_prose(code: str) -> str:
    """Leave out comments and docstrings."""
    return _PROSE.sub(lambda found: found[1] or "", code)


def _until_closed(code: str, start: int) -> str:
    """Return the code from `start` to the end of the brackets that it is in, or else of its statement."""
    depth = 0
    for found in re.compile(rf"{_STRING}|[][(){{}}\n]").finditer(code, start):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if depth < 0 or (depth == 0 and found[0] == "\n" and code[start - 1] != "("):
            return code[start : found.start()]
    return code[start:]


def _object_before(code: str, stop: int) -> str:
    """Return the expression whose method begins at `stop`."""
    start, depth = stop, 0
    while start and (depth or code[start - 1].isalnum() or code[start - 1] in "_.)]"):
        start -= 1
        depth += (code[start] in ")]") - (code[start] in "([")
    return code[start:stop]


def _variables(expression: str) -> set[str]:
    bare = re.sub(_STRING, lambda text: " ".join(re.findall(r"\{(.*?)\}", text[0])), expression)
    return set(re.findall(r"(?<![\w.])[A-Za-z_]\w*\b(?!=)", bare))


def _sources_of(name: str, code: str) -> Iterator[str]:
    """Yield what is assigned to a variable, or given to a function of which it is a parameter."""
    setting = rf"^\s*(const |let |var )?{name}\b[^=\n(]*=(?!=)|\bfor \(?(const )?{name} (in|of) "
    for found in re.finditer(setting, code, re.MULTILINE):
        value = _until_closed(code, found.end())
        if "require(" not in value:
            yield value
    functions = rf"(?:def|function) (\w+)\([^)]*\b{name}\b|(\w+) = (?:async )?\([^)]*\b{name}\b[^)]*\) =>"
    for names in re.findall(functions, code):
        for call in re.finditer(rf"\b{''.join(names)}\(", code):
            yield _until_closed(code, call.end())


def _names_in(path: str, code: str) -> set[str]:
    parts = [path]
    seen: set[str] = set()
    for part in parts:
        for name in _variables(part) - seen:
            seen.add(name)
            parts += _sources_of(name, code)
    whole = "\n".join(parts)
    if _FROM_OUTSIDE.search(whole):
        return set()
    texts = (re.sub(r"\$?\{.*?\}|\*|\\.", "", text[1:-1]) for text in re.findall(_STRING, _KEY.sub("", whole)))
    return {name for text in texts for name in text.split("/") if not _NO_PLACE.fullmatch(name)}


def opened_files(code: str) -> Iterator[OpenedFile]:
    for found in _READ.finditer(code):
        arguments = _until_closed(code, found.end())
        if found[1] != "open" or not _WRITE_MODE.search(arguments):
            call = f"{_object_before(code, found.start())}{found[0]}{arguments})"
            yield OpenedFile(" ".join(call.split()), _names_in(call, code))
