"""A patch of watched files, for a terminal."""

from collections.abc import Iterator

from evalstore.model.text import safe, safe_lines
from evalstore.report.renderers.terminal import paint

_STYLES = {"+": "green", "-": "red", "@": "dim"}
UNKNOWN = "No commit is known to have one side's watched files, so there is no patch."


def patch_lines(patch: str | None, *, colour: bool) -> Iterator[str]:
    if not patch:
        yield UNKNOWN if patch is None else "No watched file was edited."
        return
    in_hunk = False
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith("@@"):
            in_hunk = True
        elif line.startswith("diff "):
            in_hunk = False
        if in_hunk:
            # The first column is Git's, and must not be escaped along with a "::" that follows it.
            sign, text = line[:1], line[1:].removesuffix("\r")
            yield paint(sign + safe_lines(text)[0], _STYLES.get(sign, ""), colour)
        else:
            yield paint(safe(line.removesuffix("\t")), "bold", colour)
