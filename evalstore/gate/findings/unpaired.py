"""A case that changes its id or variant, and cannot be found by its input, looks like one removed and one added.

So bad cases that come while good ones go are taken for the same. Approving the removal does not lift that.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from evalstore.gate.compare import Comparison
from evalstore.model.snapshot import Snapshot


def _types(results: Snapshot) -> set[str]:
    return {group.type for group in results.table.groups}


def _by_type(comparison: Comparison, rows: Sequence[int]) -> dict[str | None, list[int]]:
    """Types that only one side has may have been renamed too, and count as one."""
    lasting = _types(comparison.old) & _types(comparison.new)
    found: dict[str | None, list[int]] = defaultdict(list)
    for row in rows:
        name = comparison.table[row].type
        found[name if name in lasting else None].append(row)
    return found


def in_anothers_place(comparison: Comparison, added_failing: Sequence[int]) -> dict[int, bool]:
    """Return the added failing cases that replace passing ones, and for each whether those were critical."""
    if not added_failing:
        return {}
    ids, states = comparison.table.ids, comparison.states
    removed = states.where(lambda state: state.change == "removed")
    passed = {ids[row]: states[row].critical for row in removed if states[row].before.passes}
    # The same id under another variant is the same case.
    found = {row: passed[ids[row]] for row in added_failing if ids[row] in passed}
    went = _by_type(comparison, removed)
    others = [row for row in added_failing if row not in found]
    for name, came in _by_type(comparison, others).items():
        went_passing = [states[row] for row in went[name] if states[row].before.passes]
        went_failing = len(went[name]) - len(went_passing)
        if went_passing and len(came) > went_failing:
            found |= dict.fromkeys(came, any(state.critical for state in went_passing))
    return found


def replacing_critical_cases(comparison: Comparison) -> Iterator[tuple[list[int], list[int]]]:
    """Yield some added cases, and the removed critical ones in whose place they may stand."""
    ids, states = comparison.table.ids, comparison.states
    removed = states.where(lambda state: state.change == "removed" and state.critical)
    if not removed:
        return
    by_id: dict[str, list[int]] = defaultdict(list)
    for row in removed:
        by_id[ids[row]].append(row)
    with_new_ids = []
    for row in states.where(lambda state: state.change == "added"):
        if ids[row] in by_id:
            yield [row], by_id[ids[row]]
        else:
            with_new_ids.append(row)
    went = _by_type(comparison, removed)
    for name, came in _by_type(comparison, with_new_ids).items():
        yield came, went[name]
