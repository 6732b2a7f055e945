"""Read an edit from a comparison."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.unusual.edit import Edit, Verdicts
from evalstore.gate.unusual.review import EditReview
from evalstore.gate.unusual.rowsets import RowSet, where
from evalstore.model.cases import link
from evalstore.model.column import Column, gather
from evalstore.model.history import ABSENT, History

_MOST_VERSIONS = 24
"""Any number of subsets may lie between the window's whole versions."""


def _verdicts(histories: Column[History]) -> Verdicts:
    passed = where(histories, lambda history: history.passes)
    return Verdicts(passed=passed, failed=where(histories, lambda history: history.verdicts) & ~passed)


def _first_seen(comparison: Comparison) -> Iterator[Verdicts]:
    """Yield the ancestors, oldest first. Carried trials count in the first version that has them."""
    seen: set[str] = set()
    for ancestor in reversed(list(islice(comparison.past.landed.recent(), _MOST_VERSIONS))):
        histories = comparison.memory.histories(ancestor)
        yield _verdicts(histories.map(lambda history: ABSENT if history.carried in seen else history))
        seen.update(filter(None, (ancestor.version, *(history.carried for history in histories.values))))


def _older(comparison: Comparison, before: Verdicts) -> list[Verdicts]:
    """Return the versions before the baseline, oldest first, less the verdicts that the baseline took from them."""
    versions = []
    borrowed: RowSet = before.judged
    for version in reversed(list(_first_seen(comparison))):
        versions.append(Verdicts(passed=version.passed & ~borrowed, failed=version.failed & ~borrowed))
        borrowed &= ~version.judged
    return [version for version in reversed(versions) if version.judged]


def _is_loss(state: CaseState) -> bool:
    return state.change == "newly_failing" and state.status != "drift"


def _inputs(comparison: Comparison) -> Sequence[bytes]:
    """Return each row's input at the candidate. Text that stays out of Git is left out: it must decide nothing."""
    cells: Sequence[bytes] = ()
    for run in comparison.new.runs:
        if comparison.suite.text == "all" and run.header.kind == "scheduled":
            own, size = run.committed_text("input"), len(run.table)
            if len(own) > size:
                own = gather(own, run.starts[:size])
            index = link(run.table, comparison.table)
            if index is not None:
                own = gather([*own, b""], index)
            cells = [new or old for new, old in zip(own, cells, strict=True)] if cells else own
    return cells


def review_edit(comparison: Comparison) -> EditReview:
    """Cases that drifted, or whose trials are the baseline's own, say nothing about the edit and are left out."""
    states = comparison.states
    lost = where(states, _is_loss)
    silent = where(states, lambda state: state.status == "drift" or state.copied) & ~lost
    before, after = _verdicts(states.map(lambda state: state.before)), _verdicts(states.map(lambda state: state.after))
    edit = Edit(
        before=Verdicts(passed=before.passed | lost, failed=before.failed & ~lost),
        after=Verdicts(passed=after.passed & ~lost & ~silent, failed=(after.failed | lost) & ~silent),
        lost=lost,
        older=_older(comparison, before),
        same_prompt=any(state.copied for state in comparison.counts),
    )
    return EditReview(
        edit,
        comparison.table,
        lambda: _inputs(comparison),
        approved=where(states, lambda state: state.approved),
        critical=where(states, lambda state: state.critical),
    )
