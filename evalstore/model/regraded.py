"""A version's outputs as another grader grades them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from evalstore.model.cases import is_input_edited, pair
from evalstore.model.column import Column
from evalstore.model.combine import Combined, side_by_side
from evalstore.model.graded import GRADED_FIELDS, what_was_graded
from evalstore.model.history import ABSENT, History
from evalstore.model.lineage import Lineage, Past
from evalstore.model.recorded import Recorded
from evalstore.model.run import Extent
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, USAGE
lazy from evalstore.model.selection import Selection


def recordings_of(results: Snapshot) -> tuple[str, ...]:
    """Return the names by which a regrade says whose outputs it graded."""
    return tuple(sorted({run.content_id for run in results.runs if run.header.kind == "scheduled"}))


def _answers(history: History) -> int:
    marks = history.marks + history.others
    return len(marks) - marks.count(ERROR) - marks.count(SKIP)


def same_cases(old: Snapshot, new: Snapshot, rows: Iterable[int] | None = None) -> Iterator[tuple[int, int]]:
    """Yield the old and the new row of each case with the same input that both answered. `rows` are new ones."""
    index = pair(old.table, new.table) or range(len(new.table))
    for row in range(len(new.table)) if rows is None else rows:
        own = index[row]
        if own < 0 or not (old.histories[own].answered and new.histories[row].answered):
            continue
        if not is_input_edited(old.table.fingerprints[own], new.table.fingerprints[row]):
            yield own, row


def _outputs(results: Snapshot, row: int) -> set[tuple[str, ...] | None]:
    trials = results.trials(row, GRADED_FIELDS, numbers=False)
    return {what_was_graded(trial) for trial in trials if trial.outcome not in (ERROR, SKIP)}


def origin(results: Snapshot, history: History) -> str:
    """Return the version in which the model gave a case's outputs."""
    return history.carried or results.version


def _is_regrade_of(old: Snapshot, before: History, after: History) -> bool:
    return after.carried == origin(old, before) and _answers(after) == _answers(before)


def with_same_outputs(old: Snapshot, new: Snapshot, rows: Iterable[int] | None = None) -> list[int]:
    """Return the rows of `new`, or those of `rows`, whose outputs are known in every clone to be those of `old`."""
    text_tells = all(run.has_committed_text for run in (*old.runs, *new.runs)) and not new.grades_more
    found = []
    for own, row in same_cases(old, new, rows):
        before, after = old.histories[own], new.histories[row]
        if after.carried and _is_regrade_of(old, before, after):
            found.append(row)
        elif text_tells:
            outputs = _outputs(new, row)
            if None not in outputs and outputs == _outputs(old, own):
                found.append(row)
    return found


def stored_regrades(results: Snapshot, holder: Snapshot, grader: str) -> list[Snapshot]:
    """Return what `holder` has stored of a grader's verdicts on all the outputs of some cases of `results`."""
    if not isinstance(holder, Recorded):
        return []
    found: list[Snapshot] = []
    for regrade in holder.regrades(grader, recordings_of(results)):
        needed = results.aligned(regrade.table).map(_answers)
        rows = regrade.histories.zip(needed, lambda history, answers: 0 < answers <= _answers(history)).where(bool)
        if rows:
            found.append(Selection(regrade, rows, whole=False))
    return found


def _takes_regrade(own: History, regraded: History, base: History) -> bool:
    return regraded.ran


class Regraded(Combined):
    """Results with another grader's verdicts and scores, in the cases that it has graded. Usage stays as it was."""

    def __init__(self, original: Snapshot, regrades: Snapshot, shared: Sequence[int] = ()) -> None:
        super().__init__(original, regrades, None, _takes_regrade, original.version)
        self.original, self.regrades = original, regrades
        # The outputs were made where they were, and are one piece of evidence whoever grades them.
        origins = original.aligned(self.table).map(lambda history: history.carried)
        self.histories = self.histories.zip(origins, lambda history, made_in: history._replace(carried=made_in))
        self.shared = shared
        """The rows of the compared version that have these very outputs."""

    def _each(self, change: Callable[[Snapshot], Snapshot]) -> Snapshot:
        original, regrades = change(self.original), change(self.regrades)
        if original is self.original and regrades is self.regrades:
            return self
        return Regraded(original, regrades, self.shared)

    @cached_property
    def left_rows(self) -> list[int]:
        """The cases that have only the first grader's results."""
        regraded = self.regrades.aligned(self.table)
        return self.histories.zip(regraded, lambda own, new: own.answered and not new.ran).where(bool)

    @cached_property
    def extents(self) -> dict[str, Extent]:
        """The first grader may have had other scores, or another scale."""
        kept = {name: extent for name, extent in self.original.extents.items() if name in USAGE or self.left_rows}
        return kept | {name: extent for name, extent in self.regrades.extents.items() if name not in USAGE}

    def means(self, name: str) -> Sequence[float]:
        return self.original.means(name) if name in USAGE else super().means(name)

    def repeats(self, name: str) -> list[Sequence[float]]:
        return self.original.repeats(name) if name in USAGE else super().repeats(name)


def regraded_by(old: Snapshot, new: Snapshot, grader: str, *, can_regrade: bool) -> Regraded:
    """Return `old` as the grader of `new` grades it, as far as `new` shows that.

    An agent can say the same words after doing something else. So where the old outputs can be regraded, equal text
    does not lay a new failure on the grader.
    """
    shared = with_same_outputs(old, new)
    if can_regrade:
        pairs = ((row, old.histories[own], new.histories[row]) for own, row in same_cases(old, new, shared))
        shared = [
            row
            for row, before, after in pairs
            if PASS not in before.marks or FAIL not in after.marks or _is_regrade_of(old, before, after)
        ]
    parts: list[Snapshot] = [Selection(new, shared, whole=False)] if shared else []
    parts += stored_regrades(old, new, grader)
    nothing = Snapshot(old.table, Column.full(ABSENT, len(old.table)), whole=False)
    return Regraded(old, side_by_side(parts) if parts else nothing, shared)


def like_for_like(old: Snapshot, new: Snapshot, grader: str, past: Past, *, can_regrade: bool) -> tuple[Regraded, Past]:
    """Return a baseline and its past for comparing with results by another grader."""
    regraded = regraded_by(old, new, grader, can_regrade=can_regrade)
    replaced = {run.header.version for run in old.runs}
    ancestors = (version for version in past.landed if version.version not in replaced)
    return regraded, past._replace(landed=Lineage(chain([regraded], ancestors)))
