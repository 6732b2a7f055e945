"""A comparison's pass rates by type, variant or tag."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from evalstore.gate.compare import Comparison, changes_among, differences
from evalstore.model.summary import Summary, summarize
from evalstore.stats.estimates import Delta, rate_delta
from evalstore.stats.significance import holm


class Slice(NamedTuple):
    """A row of the table."""

    name: str
    critical: bool
    old: Summary
    new: Summary
    delta: Delta
    adjusted_p: float | None
    """Holm-adjusted over the table's rows."""
    changes: Counter[str]


def _worst_first(row: Slice) -> tuple[object, ...]:
    broke = bool(row.changes["newly_failing"] or row.changes["newly_erroring"])
    return not (broke and row.critical), not broke, row.delta.estimate or 0, row.name


def slices(comparison: Comparison, by: str = "type") -> list[Slice]:
    """Return the table by "type", "variant" or a tag, worst first."""
    old, new = comparison.old, comparison.new
    paired = comparison.by_type if by == "type" else comparison.table.tally(comparison.states, by)
    before = old.table.named_like(new.table).tally(old.histories, by)
    after = new.table.tally(new.histories, by)
    deltas = {name: rate_delta(differences(states)) for name, states in paired.items()}
    tested = {name: delta.p for name, delta in deltas.items() if delta.p is not None}
    adjusted = dict(zip(tested, holm(list(tested.values())), strict=True))
    rows = []
    for name in before.keys() | after.keys():
        states = paired.get(name, Counter())
        row = Slice(
            name=name,
            critical=any(state.critical for state in states),
            old=summarize(before.get(name, {})),
            new=summarize(after.get(name, {})),
            delta=deltas.get(name, Delta()),
            adjusted_p=adjusted.get(name),
            changes=changes_among(states),
        )
        rows.append(row)
    return sorted(rows, key=_worst_first)
