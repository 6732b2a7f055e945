"""Read an edit from a comparison."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.unusual.edit import EditWithHistory, Swings, VersionVerdicts
from evalstore.gate.unusual.review import EditReview
from evalstore.gate.unusual.rowsets import RowSet, from_flags, from_rows, where
from evalstore.gate.unusual.shared_text import shared_texts
from evalstore.gate.unusual.swings import measure
from evalstore.model.cases import CaseTable, link
from evalstore.model.column import Column, gather
from evalstore.model.history import ABSENT, History
from evalstore.model.recorded import Recorded
from evalstore.model.regraded import Regraded
from evalstore.model.run import Run
from evalstore.model.snapshot import Snapshot, take_numbers
lazy from evalstore.gate.measures import Metric

_MOST_VERSIONS = 24
"""Any number of subsets may lie between the window's whole versions."""
_MOST_RECORDINGS = 40
_HALF = 0.5


def _verdicts(histories: Column[History]) -> VersionVerdicts:
    passed = where(histories, lambda history: history.passes)
    with_verdict = where(histories, lambda history: history.verdicts)
    return VersionVerdicts(passed=passed, failed=with_verdict & ~passed)


def _recent(comparison: Comparison) -> list[Snapshot]:
    """Return the versions that led to the baseline, newest first."""
    return list(islice(comparison.past.landed.recent(), _MOST_VERSIONS))


def _swings(comparison: Comparison, read: Callable[[Snapshot], VersionVerdicts], lost: RowSet) -> Swings:
    """Only recordings that have landed count, so a push cannot bring its own excuse."""
    versions, recordings = [], 0
    for version in _recent(comparison):
        if isinstance(version, Recorded) and recordings < _MOST_RECORDINGS:
            versions.append([read(draw) for draw in version.draws])
            recordings += len(version.draws)
    return measure(versions, lost, edited=comparison.new.version != comparison.old.version)


def _first_seen(comparison: Comparison) -> Iterator[VersionVerdicts]:
    """Yield the ancestors, oldest first. Carried trials count in the first version that has them."""
    seen: set[str] = set()

    def unless_seen(history: History) -> History:
        return ABSENT if history.carried in seen else history

    for ancestor in reversed(_recent(comparison)):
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
        before=before.with_passes(lost),
        after=after.with_failures(lost),
        lost=lost,
        older=_older(comparison, before),
        same_prompt=not isinstance(comparison.old, Regraded) and any(state.copied for state in comparison.counts),
        swings=_swings(comparison, lambda version: _verdicts(comparison.memory.histories(version)), lost),
    )
    return _review(comparison, edit, approved=where(states, lambda state: state.approved))


def _review(comparison: Comparison, edit: EditWithHistory, *, approved: RowSet) -> EditReview:
    return EditReview(
        edit,
        comparison.table,
        partial(_inputs, comparison),
        partial(shared_texts, comparison),
        approved=approved,
        critical=where(comparison.states, lambda state: state.critical),
    )


def _check_verdicts(comparison: Comparison, check: Metric, version: Snapshot) -> VersionVerdicts:
    """Read a check as a verdict. Half credit is neither a pass nor a failure."""
    if check.column not in version.extents:
        return VersionVerdicts(passed=0, failed=0)
    values = take_numbers(version.means(check.column), comparison.memory.index_of(version.table))
    high, low = from_flags(map(_HALF.__lt__, values)), from_flags(map(_HALF.__gt__, values))
    return VersionVerdicts(passed=high, failed=low) if check.worse < 0 else VersionVerdicts(passed=low, failed=high)


def review_check(comparison: Comparison, check: Metric, rows: Sequence[int]) -> EditReview:
    """Do for the cases in which a check newly fails what `review_edit` does for those whose verdict does."""
    read = partial(_check_verdicts, comparison, check)
    before, after = read(comparison.known), read(comparison.new)
    failing = from_rows(rows, len(comparison.table))
    approved = before.passed & after.failed & ~failing & where(comparison.states, lambda state: state.approved)
    lost = failing | approved
    earlier = [version for version in _recent(comparison) if version.version != comparison.old.version]
    edit = EditWithHistory(
        before=before.with_passes(lost),
        after=after.with_failures(lost),
        lost=lost,
        older=[verdicts for verdicts in map(read, reversed(earlier)) if verdicts.with_verdict],
        swings=_swings(comparison, read, lost),
    )
    return _review(comparison, edit, approved=approved)
