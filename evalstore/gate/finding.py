"""What a rule is, what it finds, and the verdict that follows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from evalstore.model.approval import Reading

if TYPE_CHECKING:
    from evalstore.gate.situation import Situation

Level = Literal["block", "warn", "note"]
"""Worst first. A note is for information, and leaves the verdict as it is."""
Verdict = Literal["pass", "warn", "block"]
Remedy = Literal["evaluate", "evaluate-again", "evaluate-fully", "approve-unevaluated", "fix"]
"""What advice to give, beside an approval. report/advice.py has the words and the commands."""


class Hit(NamedTuple):
    """What a rule's check reports."""

    message: str
    rows: Sequence[int] = ()
    """The cases that it is about, as rows of the comparison's table."""
    key: str = ""
    """If set, `approve --finding KEY` lifts it, rather than an approval of its cases."""
    level: Level | None = None
    """For a rule whose level depends on what it found."""
    readings: Callable[[], Iterable[Reading]] = tuple
    """Gives the values that an approval of its key records, and is then held to."""


class Rule(NamedTuple):
    """One reason to block or warn. docs/rules.md lists them all."""

    id: str
    level: Callable[[Situation], Level]
    check: Callable[[Situation], Iterable[Hit]]
    approvable: bool = False
    """Whether approving the cases that it names lifts it."""
    remedies: tuple[Remedy, ...] = ()


class Finding(NamedTuple):
    source: Rule
    level: Level
    message: str
    rows: Sequence[int] = ()
    key: str = ""
    readings: Callable[[], Iterable[Reading]] = tuple

    @property
    def rule(self) -> str:
        return self.source.id

    @property
    def approvable_rows(self) -> Sequence[int]:
        """The cases whose approval lifts it."""
        return self.rows if self.source.approvable and not self.key else ()


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    levels = {finding.level for finding in findings}
    return "block" if "block" in levels else "warn" if "warn" in levels else "pass"
