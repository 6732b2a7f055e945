"""A patch of watched files, for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from evalstore.model.text import safe, safe_lines
from evalstore.report.terminal import paint

_STYLES = {"+": "green", "-": "red", "@": "dim"}
UNKNOWN = "No commit is known to have one side's watched files, so there is no patch."


def patch_lines(patch: str | None, colour: bool) -> Iterator[str]:
    if not patch:
        yield UNKNOWN if patch is None else "No watched file was edited."
        return
    in_hunk = False
    for line in patch.removesuffix("\n").split("\n"):
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        if in_hunk:
            # The first column is Git's, and must not be escaped along with a "::" that follows it.
            yield paint(line[:1] + safe_lines(line[1:].removesuffix("\r"))[0], _STYLES.get(line[:1], ""), colour)
        else:
            yield paint(safe(line.removesuffix("\t")), "bold", colour)
