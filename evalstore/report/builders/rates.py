"""A comparison's pass rates by type, variant or tag."""

from collections import Counter

from evalstore.gate.compare import Comparison, changes_among, differences
from evalstore.model.summary import summarize
from evalstore.report.document import RateRow
from evalstore.stats.estimates import Delta, rate_delta
from evalstore.stats.significance import holm


def _worst_first(row: RateRow) -> tuple[object, ...]:
    broke = bool(row.changes["newly_failing"] or row.changes["newly_erroring"])
    return not (broke and row.critical), not broke, row.delta.estimate or 0, row.name


def rate_rows(comparison: Comparison, by: str = "type") -> list[RateRow]:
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
        row = RateRow(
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
