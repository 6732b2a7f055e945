"""Change one suite's `command` in the text of a config, and nothing else.

Python cannot write TOML. So the likely edits are tried in turn, and one is taken only if the config then parses to the
same suites, with just that command changed.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import NamedTuple

from evalstore import config
from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError

_BYTE_ORDER_MARK = "\ufeff"
_COMMAND_KEY = re.compile(r"""^[ \t]*["']?command["']?[ \t]*=""", re.MULTILINE)
_LINE_END = re.compile(r"\r?\n|\Z")
_SUITE_HEADING = re.compile(r"^[ \t]*\[[ \t]*suites\b.*\n", re.MULTILINE)
_WATCH_KEY = re.compile(r"^[ \t]*watch[ \t]*=", re.MULTILINE)

CommandValue = str | tuple[str, ...]


class _Assignment(NamedTuple):
    """Where a text says `command = ...`, on one line or several."""

    start: int
    end: int
    """Before the last line's ending."""
    next_line: int
    value: CommandValue


def _assignments(text: str) -> Iterator[_Assignment]:
    for key in _COMMAND_KEY.finditer(text):
        for line_end in _LINE_END.finditer(text, key.end()):
            try:
                value = tomllib.loads(text[key.start() : line_end.start()])["command"]
            except ValueError:
                continue  # The value goes on in the next line.
            if isinstance(value, list):
                value = tuple(value)
            yield _Assignment(start=key.start(), end=line_end.start(), next_line=line_end.end(), value=value)
            break


def _spelling(command: CommandValue, model: str) -> str:
    """Return the assignment of a command, as the config `model` writes it if possible."""
    for assignment in _assignments(model):
        if assignment.value == command:
            return model[assignment.start : assignment.end]
    return f"command = {json.dumps(command, ensure_ascii=False)}"


def _edits(text: str, spelling: str) -> Iterator[str]:
    """Yield the text with an assignment removed, replaced or added, in each likely place."""
    for old in _assignments(text):
        yield text[: old.start] + text[old.next_line :]
        yield text[: old.start] + spelling + text[old.end :]
    newline = "\r\n" if "\r\n" in text else "\n"
    places = [heading.end() for heading in _SUITE_HEADING.finditer(text)]
    places += [key.start() for key in _WATCH_KEY.finditer(text)]
    for place in places:
        yield text[:place] + spelling + newline + text[place:]


def with_command(data: bytes, suite: str, command: CommandValue, model: bytes) -> bytes:
    """Return the config `data` with that command for one suite. `model` is a config that has the command."""
    wanted = config.parse(data)
    wanted[suite] = wanted[suite]._replace(command=command)
    spelling = _spelling(command, model.decode("utf-8-sig"))
    mark = _BYTE_ORDER_MARK if data.startswith(_BYTE_ORDER_MARK.encode()) else ""
    for text in _edits(data.decode("utf-8-sig"), spelling):
        edited = (mark + text).encode()
        try:
            if config.parse(edited) == wanted:
                return edited
        except EvalstoreError:
            continue
    raise EvalstoreError(
        f"That version has another command, and {CONFIG} has no place for it that concerns only the suite {suite}.",
        f"Nothing was changed. Give the suite this setting yourself, then try again: {spelling.strip()}",
    )
