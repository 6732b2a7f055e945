"""Open a large promptfoo file, and leave each result unparsed until it is read.

Parsed at once, the results take five times the file's size, and getting that memory is a fifth of the time.
"""

from collections.abc import Iterator
from itertools import batched
from typing import Any

import msgspec

from evalstore.readers.source import loads

_AT_ONCE = 32


class _Summary(msgspec.Struct):
    results: list[msgspec.Raw]
    version: Any = None
    prompts: Any = None
    timestamp: Any = None


class _Outline(msgspec.Struct):
    results: _Summary
    config: Any = None
    metadata: Any = None


class _Results(list[Any]):
    """It holds each result's JSON, and gives the result."""

    def __iter__(self) -> Iterator[Any]:
        for some in batched(super().__iter__(), _AT_ONCE, strict=False):
            yield from loads(b"[%s]" % b",".join(some))

    def __getitem__(self, position: Any) -> Any:
        return loads(super().__getitem__(position))


def outline(data: bytes) -> dict[str, Any] | None:
    """Return the parts of the document that the reader uses, or None if it has another shape."""
    try:
        file = msgspec.json.decode(data, type=_Outline)
    except ValueError:
        return None
    summary = msgspec.structs.asdict(file.results) | {"results": _Results(file.results.results)}
    return msgspec.structs.asdict(file) | {"results": summary}
