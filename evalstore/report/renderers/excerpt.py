"""Text cut to fit a screen, or a forge's limits."""

from collections.abc import Iterator, Sequence

from evalstore.model.text import clip, count, safe, safe_lines
from evalstore.report.document import ARROW, DIFFERS, CaseText, Difference

_CHARACTERS_A_LINE = 40
"""A short line takes as much of an excerpt's room as one of this length."""
_OUTPUTS = ("before", "now")
_DIFFERENCES = 3
"""What a case has room for on one screen, besides one check."""


def cut(text: str, width: int) -> str:
    """Return one safe line of at most `width` characters. Unlike `clip`, it keeps the spaces of a name."""
    line = safe(text[: width + 1])
    return line if len(line) <= width else line[: width - 3] + "..."


def _excerpt(text: str, size: int, start: int) -> list[str]:
    """Return about `size` characters from `start` as safe lines, and say how many more there are."""
    lines = text[start : start + size].split("\n")
    part = "\n".join(lines[: size // _CHARACTERS_A_LINE])
    rest = len(text) - start - len(part)
    if start:
        part = f"...{part}"
    if rest:
        part += f"... ({count(rest, 'more character')})"
    return safe_lines(part)


def labelled(label: str, lines: list[str]) -> list[str]:
    """Put text behind a bar, which keeps its lines from passing for ours."""
    barred = []
    for line in lines:
        barred.append(f"{label:<9}| {line}")
        label = ""
    return barred


def field_lines(label: str, text: str) -> list[str]:
    """Return the whole of a text, indented."""
    if not text:
        return []
    return [f"    {line}" for line in labelled(label, safe_lines(text))]


def fields(case: CaseText, size: int) -> dict[str, list[str]]:
    """Return the lines of each text that a case has. Long outputs that begin alike start near where they part."""
    common, output_start = case.common_start, 0
    if len(common) > size // 2 or common.count("\n") > size // _CHARACTERS_A_LINE // 2:
        output_start = max(len(common) - size // 4, common.rfind("\n") + 1)
    found = {}
    for label, text in case.by_label.items():
        if text:
            start = output_start if label in _OUTPUTS else 0
            found[label] = labelled(label, _excerpt(text, size, start))
    return found


def _fitted(text: str, room: int) -> str:
    """Cut a line so that both the old and the new value show."""
    old, arrow, new = text.partition(f" {ARROW} ")
    if not arrow or len(text) <= room:
        return clip(text, room)
    new = clip(new, max(room // 3, room - len(old + arrow)))
    return f"{clip(old, room - len(arrow + new))}{arrow}{new}"


def _first_differences(case: CaseText) -> list[Difference]:
    """Failed checks say what is wrong, and must leave room for what led to it."""
    checks = [each for each in case.differences if each.kind == "check"]
    others = [each for each in case.differences if each.kind != "check"][:_DIFFERENCES]
    return checks[: _DIFFERENCES + 1 - len(others)] + others


def _difference_lines(told: Sequence[Difference], total: int, room: int) -> Iterator[str]:
    for number, each in enumerate(told, 1):
        more = f" (and {total - number:,} more)" if number == len(told) < total else ""
        yield f"    {DIFFERS if number == 1 else '':<9} {_fitted(each.text, room - len(more))}{more}"


def _without_repeats(case: CaseText, told: Sequence[Difference]) -> dict[str, str]:
    """Return the texts that these differences do not tell better."""
    texts = case.by_label
    if any(each.kind == "output" for each in told):
        del texts["before"], texts["now"]
    elif told and case.old == case.new:
        texts = {"output" if label == "now" else label: text for label, text in texts.items() if label != "before"}
    checks = "\n".join(each.text for each in case.differences if each.kind == "check")
    if checks and all(f": {line}" in checks for line in case.reason.splitlines()):
        del texts["reason"]
    return texts


def brief_lines(case: CaseText, width: int, *, everything: bool = False) -> Iterator[str]:
    """Yield one line for each text. Unless `everything` is asked for, a reason stands for the expected answer."""
    room, common, output_start = width - 14, len(case.common_start), 0
    if common > room // 2 and max(len(case.old), len(case.new)) > room:
        output_start = common - room // 4
    if case.reason and not everything:
        case = case._replace(expected="")
    told = case.differences if everything else _first_differences(case)
    for label, text in _without_repeats(case, told).items():
        if label == DIFFERS:
            yield from _difference_lines(told, len(case.differences), room)
        elif text:
            start = output_start if label in _OUTPUTS else 0
            yield f"    {label:<9} {clip(text, room, start)}"
