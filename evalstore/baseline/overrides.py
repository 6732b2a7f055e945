"""What approvals let through that nothing else could have: breaks of critical cases."""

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


def _named_critical_rows(comparison: Comparison) -> set[int]:
    named = {case for approval in comparison.approvals for case in approval.cases}
    return {row for row in comparison.rows_named(named) if comparison.states[row].critical} if named else set()


def may_have_overrides(comparison: Comparison) -> bool:
    return any(approval.findings for approval in comparison.approvals) or bool(_named_critical_rows(comparison))


def overrides(decision: Decision, unapproved: Decision) -> Overrides:
    """Return what would block in `unapproved`, the same decision without approvals, and no longer does."""
    assert decision.comparison is not None and unapproved.comparison is not None
    states, approvals = unapproved.comparison.states, decision.comparison.approvals
    named_rows = _named_critical_rows(decision.comparison)
    named_keys = {key for approval in approvals for key in approval.findings}
    rows: set[int] = set()
    keys: dict[str, Sequence[int]] = {}
    for finding in unapproved.findings:
        if finding.source.severity != "block":
            continue
        critical = [row for row in finding.rows if states[row].critical]
        if finding.key not in named_keys:
            rows.update(named_rows.intersection(critical))
        elif finding.source.by_case:
            rows.update(critical)
        else:
            keys[finding.key] = critical
    for finding in decision.findings:
        if finding.level == "block":
            rows.difference_update(finding.approvable_rows)
            keys.pop(finding.key, None)
    dropped = {row for row in rows if states[row].leaves and not (states[row].broke or states[row].renamed)}
    moved = {row for critical in keys.values() for row in critical} - rows
    return Overrides(sorted(rows - dropped), sorted(dropped), sorted(keys), sorted(moved))
