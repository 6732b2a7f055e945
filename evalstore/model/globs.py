"""Glob matching for paths, case types and refs."""

import re
from collections.abc import Callable, Sequence
from functools import cache
lazy from fnmatch import fnmatchcase

_PATH_TOKEN = re.compile(r"(?:^|(?<=/))\*\*/|\*\*|\*|\?|\[!?\]?[^\]]*\]|.", re.DOTALL)
_PATH_MEANING = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_PROSE = ("txt", "md", "prompt", "j2", "jinja", "jinja2", "njk", "hbs", "mustache", "tmpl")
_MATCHES_NOTHING = "(?!)"


def _token_regex(token: str) -> str:
    if token in _PATH_MEANING:
        return _PATH_MEANING[token]
    if not token.startswith("[") or len(token) <= 2:
        return re.escape(token)
    if token.startswith("[!"):
        negation, members = "^/", token[2:-1]
    else:
        negation, members = "", token[1:-1]
    members = re.escape(members).replace(r"\-", "-")
    # Brackets also name themselves, so that a folder such as `app/[lang]` needs no escaping.
    return f"(?:[{negation}{members}]|{re.escape(token)})"


def _exact_regex(pattern: str) -> str:
    return "".join(map(_token_regex, _PATH_TOKEN.findall(pattern)))


def _path_regex(pattern: str) -> str:
    """Return a regex for what a pattern names, and for everything below that."""
    return _exact_regex(pattern) + "(?:/.*)?"


def _any_of(regexes: Sequence[str]) -> str:
    return "|".join(regexes) or _MATCHES_NOTHING


@cache
def path_matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """Match paths from the root. `*` stays within a folder, a folder takes all below it, `!` excludes."""
    wanted, unwanted = [], []
    for pattern in patterns:
        if pattern.startswith("!"):
            unwanted.append(_path_regex(pattern[1:]))
        else:
            wanted.append(_path_regex(pattern))
    return re.compile(f"(?!(?:{_any_of(unwanted)})\\Z)(?:{_any_of(wanted)})\\Z", re.DOTALL).match


def _fixed_depth_parts(pattern: str) -> list[str]:
    """Return the parts of a pattern that come before any `**`."""
    parts = []
    for part in pattern.split("/"):
        if "**" in part:
            break
        parts.append(part)
    return parts


@cache
def folder_matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """Match the folders in which one of the patterns could match something."""
    within: list[str] = []
    on_the_way: list[str] = []
    for pattern in patterns:
        if pattern.startswith("!"):
            continue
        parts = _fixed_depth_parts(pattern)
        within.append(_path_regex("/".join(parts) or "**"))
        for depth in range(1, len(parts)):
            on_the_way.append(_exact_regex("/".join(parts[:depth])))
    folders = "|".join(within + on_the_way)
    return re.compile(f"(?:{folders})\\Z", re.DOTALL).match


def literal_prefix(pattern: str) -> str:
    """Return the leading folders of a pattern that hold no wildcard, or all of it if it has none."""
    wild = re.search(r"[*?\[]", pattern)
    return pattern[: wild.start()].rpartition("/")[0] if wild else pattern


def is_prose(path: str) -> bool:
    """Whether a file's name is that of a text or a template, rather than of code or data."""
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return not dot or suffix.lower() in _PROSE


def name_matches(name: str, patterns: Sequence[str]) -> bool:
    """Match a type, id or tag, ignoring case. A name always matches itself, brackets and all."""
    folded = name.casefold()
    folded_patterns = map(str.casefold, patterns)
    return any(folded == pattern or fnmatchcase(folded, pattern) for pattern in folded_patterns)
