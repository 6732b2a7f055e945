"""New failures that share an output or a reason which the suite has not given before, such as one traceback."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from evalstore.gate.compare import Comparison
from evalstore.gate.unusual.candidates import FEWEST_LOSSES, in_stretches
from evalstore.gate.unusual.rowsets import RowSet, from_rows, rows_in
from evalstore.model.recorded import Recorded
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL

_MOST_TEXTS = 3


class SharedText(NamedTuple):
    field: Literal["output", "reason"]
    text: str
    cases: RowSet


def _texts(comparison: Comparison, rows: Sequence[int], field: str) -> dict[int, set[bytes]]:
    """Return what these cases' trials gave at the candidate. An empty text counts if a case gave no other."""
    new = comparison.new
    assert isinstance(new, Recorded)
    found = new.committed_texts(comparison.memory.rows_in(new, rows), field)
    return {row: texts - {b""} or texts for row, texts in zip(rows, found, strict=True)}


def _earlier(comparison: Comparison) -> list[Snapshot]:
    """Return the baseline and, if nothing failed there, the last version that shows what a failure is like."""
    for version in comparison.past.landed.recent():
        if any(FAIL in history.verdicts for history in version.histories.distinct()):
            return [comparison.old] if version.version == comparison.old.version else [comparison.old, version]
    return [comparison.old]


def _is_new(text: bytes, field: str, comparison: Comparison) -> bool:
    """A text that a passing case has too, or that was given before, is how this suite usually speaks."""
    for version in _earlier(comparison):
        if any(text in run.committed_text(field) for run in version.runs):
            return False
    if not any(any(run.committed_text(name)) for run in comparison.old.runs for name in (field, "output")):
        return False  # The baseline kept no text, so nobody knows.
    passing = comparison.states.where(lambda state: state.after.only_passes)
    return not any(text in texts for texts in _texts(comparison, passing, field).values())


def shared_texts(comparison: Comparison, lost: RowSet) -> Iterator[SharedText]:
    """Only committed text is read, since every clone must reach the same verdict. No case is in two groups."""
    if comparison.suite.text != "all" or not isinstance(comparison.new, Recorded):
        return
    ids = comparison.table.ids
    for field in ("output", "reason"):
        if lost.bit_count() < FEWEST_LOSSES:
            return
        sample = _texts(comparison, in_stretches(rows_in(lost)), field)
        counts = Counter(text for texts in sample.values() for text in sorted(texts))
        for text, cases in counts.most_common(_MOST_TEXTS):
            if cases < FEWEST_LOSSES or not _is_new(text, field, comparison):
                continue
            rows = [row for row, texts in _texts(comparison, rows_in(lost), field).items() if text in texts]
            if len({ids[row] for row in rows}) >= FEWEST_LOSSES:  # One case in several variants is one case.
                group = from_rows(rows, len(ids))
                lost &= ~group
                yield SharedText(field, text.decode(errors="replace"), group)
