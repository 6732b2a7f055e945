"""What the gate finds, and the verdict that follows."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from evalstore.model.approval import Reading

Level = Literal["block", "warn", "note"]
"""Worst first. A note is for information, and leaves the verdict as it is."""
Verdict = Literal["pass", "warn", "block"]

Severity = Literal["block", "block-if-strict", "review", "by-unreviewed", "warn", "note"]
"""How a finding gets its level. `table.level_of` says what each means."""

Remedy = Literal["evaluate", "evaluate-again", "evaluate-fully", "approve-unevaluated", "fix", "regrade", "fix-grader"]
"""What advice to give, beside an approval. The report has the words and the commands."""
GRADER = "grader"
"""In a key, it stands where a metric would."""


class Key(NamedTuple):
    """What a finding about a metric is about. `approve --finding` takes it as text."""

    metric: str
    stat: str = "mean"
    """Or "cases" for single cases, or "missing" for cases that lost the metric."""
    limit: str = ""
    """Empty for a change from the baseline; else "min" or "max"."""
    group: str = ""
    variant: str = ""

    def __str__(self) -> str:
        """Such as `latency:p95@billing`, or in a matrix `latency:p95@billing/gpt-4o`."""
        text = self.metric
        if self.stat != "mean":
            text += f":{self.stat}"
        if self.limit:
            text += f":{self.limit}"
        if self.group:
            text += f"@{self.group}"
        if self.variant:
            text += f"/{self.variant}"
        return text


class Rule(NamedTuple):
    """One cell of the gate's table, under its public id. docs/rules.md lists them all."""

    id: str
    severity: Severity
    by_case: bool = False
    """Whether approving the cases that it names lifts it."""
    remedies: tuple[Remedy, ...] = ()


class Finding(NamedTuple):
    source: Rule
    message: str
    rows: Sequence[int] = ()
    """The cases that it is about, as rows of the comparison's table."""
    subject: Key | None = None
    readings: Sequence[Reading] = ()
    """The values that an approval of it records, and is then held to."""
    level: Level = "block"
    """What the rule's severity comes to for this push."""

    @property
    def rule(self) -> str:
        return self.source.id

    @property
    def key(self) -> str:
        return str(self.subject) if self.subject else ""

    @property
    def is_about_grader(self) -> bool:
        return self.rule.startswith(f"{GRADER}-")

    @property
    def metric(self) -> str:
        """The metric that it is about, if any."""
        return self.subject.metric if self.subject and not self.is_about_grader else ""

    @property
    def approvable_rows(self) -> Sequence[int]:
        """The cases whose approval lifts it."""
        return self.rows if self.source.by_case else ()


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    levels = {finding.level for finding in findings}
    if "block" in levels:
        return "block"
    return "warn" if "warn" in levels else "pass"
