"""How two JSON values differ, key by key."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from evalstore.model.text import common_start
from evalstore.report.document import ARROW

_WIDTH, _LEAD = 60, 8
_DEEPEST = 12
_FIGURE = re.compile(r"(?i)(?<![a-z0-9])(?:[a-z]*+[0-9][a-z0-9]*+|[a-f]{4,}+(?![a-z])|[a-z]{16,}+)")
"""A word with a digit, or one that may be a random id with none."""
_LONG_FIGURE = re.compile(r"(?<![\w:.+-])(?=[\w:.+-]*\d)[\w:.+-]{8,}")
_FENCED = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL)


class _Absent:
    """Stands for a key that one side lacks, which is not the same as null."""


class Leaf(NamedTuple):
    """One place in two values."""

    path: str
    """Such as `items[2].price`."""
    old: Any
    new: Any

    @property
    def place(self) -> str:
        """The path without its positions, which is the same for every item of a list."""
        return re.sub(r"\[\d+\]", "[]", self.path)

    @property
    def differs(self) -> bool:
        return bool(self.old != self.new) or isinstance(self.old, bool) != isinstance(self.new, bool)

    @property
    def differs_only_in_figures(self) -> bool:
        """Whether the two values are the same but for their numbers, ids and times."""
        if isinstance(self.old, str) and isinstance(self.new, str):
            # In a sentence, one request id must not take the amounts beside it along.
            figure = _LONG_FIGURE if " " in self.old else _FIGURE
            return figure.sub("0", self.old) == figure.sub("0", self.new)
        return {type(self.old), type(self.new)} <= {int, float}

    def described(self, subject: str) -> str:
        """Such as "issue_refund amount: 19651 → 196"."""
        name = f"{subject} {self.path}".strip()
        return f"{name}: {contrasted(self.old, self.new)}"


def leaves(old: Any, new: Any, path: str = "", depth: int = 0) -> Iterator[Leaf]:
    """Go into two values for as long as they have the same shape."""
    if isinstance(old, dict) and isinstance(new, dict) and depth < _DEEPEST:
        for key in old | new:
            inner = f"{path}.{key}" if path else key
            yield from leaves(old.get(key, _Absent), new.get(key, _Absent), inner, depth + 1)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and depth < _DEEPEST:
        for position, (one, other) in enumerate(zip(old, new, strict=True)):
            yield from leaves(one, other, f"{path}[{position}]", depth + 1)
    else:
        yield Leaf(path, old, new)


def structure_in(text: str) -> Any:
    """Return the object or list that a text is, also inside a code fence. Any other text stands for itself."""
    fenced = _FENCED.fullmatch(text.strip()) if "```" in text else None
    bare = fenced[1] if fenced else text.lstrip()
    if not bare.startswith(("{", "[")):
        return text
    try:
        return json.loads(bare, parse_constant=str)
    except ValueError, RecursionError:
        return text


def _spelled(value: Any) -> str:
    return "(absent)" if value is _Absent else json.dumps(value, ensure_ascii=False)


def shortened(text: str, start: int = 0) -> str:
    part = text[start : start + _WIDTH]
    before = "..." if start else ""
    after = "..." if start + _WIDTH < len(text) else ""
    return f"{before}{part}{after}"


def shown(value: Any) -> str:
    return shortened(_spelled(value))


def contrasted(old: Any, new: Any) -> str:
    """Show two values. Long ones that begin alike start near where they part."""
    before, after = _spelled(old), _spelled(new)
    common = len(common_start(before, after))
    is_long = max(len(before), len(after)) > _WIDTH // 2
    start = common - _LEAD if is_long and common > 2 * _LEAD else 0
    return f"{shortened(before, start)} {ARROW} {shortened(after, start)}"
