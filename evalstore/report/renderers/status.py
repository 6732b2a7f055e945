"""Where the working version stands, and what to type next."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalstore.model.text import safe


class StatusReport(NamedTuple):
    title: str
    facts: Sequence[tuple[str, str]]
    """A label, such as "push", and what there is to say under it."""


def status_lines(report: StatusReport) -> Iterator[str]:
    yield report.title
    for label, fact in report.facts:
        yield f"  {label:<8} {safe(fact)}"
