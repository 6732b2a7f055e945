"""What approvals let through that nothing else could have: breaks of critical cases."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.gate.compare import Comparison
from evalstore.gate.decision import Decision


class Overrides(NamedTuple):
    """The critical cases are rows of the comparison's table."""

    broken: Sequence[int] = ()
    dropped: Sequence[int] = ()
    """Removed, not run, or no longer critical."""
    findings: Sequence[str] = ()
    """The keys of the findings that are about the critical cases together."""
    moved: Sequence[int] = ()
    """The critical cases that those findings name."""


def may_have_overrides(comparison: Comparison) -> bool:
    if any(approval.findings for approval in comparison.approvals):
        return True
    named = {case for approval in comparison.approvals for case in approval.cases}
    return bool(named) and any(comparison.states[row].critical for row in comparison.rows_named(named))


def overrides(decision: Decision, unapproved: Decision) -> Overrides:
    """Return what would block in `unapproved`, the same decision without approvals, and no longer does."""
    assert unapproved.comparison is not None
    states = unapproved.comparison.states
    blocks = [finding for finding in decision.findings if finding.level == "block"]
    rows: set[int] = set()
    keys: dict[str, Sequence[int]] = {}
    for finding in unapproved.findings:
        if finding.source.severity != "block":
            continue
        if finding.source.by_case:
            rows.update(row for row in finding.rows if states[row].critical)
        elif finding.key:
            keys[finding.key] = finding.rows
    for finding in blocks:
        rows.difference_update(finding.approvable_rows)
        keys.pop(finding.key, None)
    dropped = {row for row in rows if states[row].leaves and not (states[row].broke or states[row].renamed)}
    moved = {row for named in keys.values() for row in named if states[row].critical} - rows
    return Overrides(sorted(rows - dropped), sorted(dropped), sorted(keys), sorted(moved))
