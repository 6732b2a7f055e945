"""Read an edit from a comparison."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.unusual.edit import EditWithHistory, VersionVerdicts
from evalstore.gate.unusual.review import EditReview
from evalstore.gate.unusual.rowsets import RowSet, where
from evalstore.model.cases import CaseTable, link
from evalstore.model.column import Column, gather
from evalstore.model.history import ABSENT, History
from evalstore.model.run import Run

_MOST_VERSIONS = 24
"""Any number of subsets may lie between the window's whole versions."""


def _verdicts(histories: Column[History]) -> VersionVerdicts:
    passed = where(histories, lambda history: history.passes)
    with_verdict = where(histories, lambda history: history.verdicts)
    return VersionVerdicts(passed=passed, failed=with_verdict & ~passed)


def _first_seen(comparison: Comparison) -> Iterator[VersionVerdicts]:
    """Yield the ancestors, oldest first. Carried trials count in the first version that has them."""
    seen: set[str] = set()

    def unless_seen(history: History) -> History:
        return ABSENT if history.carried in seen else history

    newest_first = list(islice(comparison.past.landed.recent(), _MOST_VERSIONS))
    for ancestor in reversed(newest_first):
        histories = comparison.memory.histories(ancestor)
        yield _verdicts(histories.map(unless_seen))
        if ancestor.version:
            seen.add(ancestor.version)
        seen.update(history.carried for history in histories.values if history.carried)


def _older(comparison: Comparison, before: VersionVerdicts) -> list[VersionVerdicts]:
    """Return the versions before the baseline, oldest first, less the verdicts that the baseline took from them."""
    versions = []
    borrowed: RowSet = before.with_verdict
    for version in reversed(list(_first_seen(comparison))):
        versions.append(version.without(borrowed))
        borrowed &= ~version.with_verdict
    return [version for version in reversed(versions) if version.with_verdict]


def _is_loss(state: CaseState) -> bool:
    return state.change == "newly_failing" and state.status != "drift"


def _is_uninformative(state: CaseState) -> bool:
    """A case that drifted, or whose trials are the baseline's own, says nothing about the edit."""
    return state.status == "drift" or state.copied


def _inputs_in(run: Run, table: CaseTable) -> Sequence[bytes]:
    """Return a run's input for each row of a table; empty for a case that the run lacks."""
    inputs = run.committed_text("input")
    cases = len(run.table)
    if len(inputs) > cases:
        inputs = gather(inputs, run.starts[:cases])  # Of each case's first trial.
    index = link(run.table, table)
    if index is None:
        return inputs
    return gather([*inputs, b""], index)


def _inputs(comparison: Comparison) -> Sequence[bytes]:
    """Return each row's input at the candidate. Text that stays out of Git is left out: it must decide nothing."""
    inputs: Sequence[bytes] = ()
    if comparison.suite.text != "all":
        return inputs
    for run in comparison.new.runs:
        if run.header.kind != "scheduled":
            continue
        newer = _inputs_in(run, comparison.table)
        if inputs:
            newer = [new or old for new, old in zip(newer, inputs, strict=True)]
        inputs = newer
    return inputs


def review_edit(comparison: Comparison) -> EditReview:
    """Sort a comparison's new failures into unusual groups and ordinary ones."""
    states = comparison.states
    lost = where(states, _is_loss)
    uninformative = where(states, _is_uninformative) & ~lost
    before = _verdicts(states.map(lambda state: state.before))
    after = _verdicts(states.map(lambda state: state.after)).without(uninformative)
    # A new failure counts as a pass and then a failure, whatever most of its trials say.
    edit = EditWithHistory(
        before=VersionVerdicts(passed=before.passed | lost, failed=before.failed & ~lost),
        after=VersionVerdicts(passed=after.passed & ~lost, failed=after.failed | lost),
        lost=lost,
        older=_older(comparison, before),
        same_prompt=any(state.copied for state in comparison.counts),
    )
    approved = where(states, lambda state: state.approved)
    critical = where(states, lambda state: state.critical)
    return EditReview(edit, comparison.table, lambda: _inputs(comparison), approved=approved, critical=critical)
