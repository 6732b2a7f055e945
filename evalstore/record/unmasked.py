"""Answers that are masked when they are read. A comparison of two files prints few of them, and stores none."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from evalstore.masking import Masker, Numbering
from evalstore.model.spool import Held
from evalstore.model.trial import JSON_FIELDS
from evalstore.record.text_columns import LATER_FIELDS, masked_cells


class Answers:
    """The text of `LATER_FIELDS`, by trial as it was read. It is handed out only masked."""

    def __init__(
        self, cells: Mapping[str, list[Held]], ids: Sequence[str], masker: Masker, numberings: dict[str, Numbering]
    ) -> None:
        self._cells, self._ids, self._masker, self._numberings = cells, ids, masker, numberings
        self._safe: dict[str, set[int]] = {field: set() for field in cells}
        self.fields = list(cells)

    @cached_property
    def _trials_by_id(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for trial, case in enumerate(self._ids):
            found[case].append(trial)
        return found

    def _texts(self, field: str, trials: Iterable[int]) -> list[str]:
        return [bytes(self._cells[field][trial]).decode() for trial in trials]

    def _mask_cases(self, cases: set[str]) -> None:
        """Personal details are numbered across a case's fields and trials, so those are masked together."""
        trials = sorted(trial for case in cases for trial in self._trials_by_id[case])
        numberings = [self._numberings[self._ids[trial]] for trial in trials]
        for field in filter(self._cells.__contains__, LATER_FIELDS):
            cells = masked_cells(self._masker, field, self._texts(field, trials), numberings.__getitem__)
            for trial, cell in zip(trials, cells, strict=True):
                self._cells[field][trial] = cell
            self._safe[field].update(trials)

    def masked(self, field: str, trials: Sequence[int]) -> list[bytes]:
        cells = self._cells[field]
        unseen = [trial for trial in trials if cells[trial] and trial not in self._safe[field]]
        suspects = unseen
        if unseen and field not in JSON_FIELDS:
            _, holding = self._masker.search(self._texts(field, unseen))
            suspects = [unseen[row] for row in holding]
        if suspects:
            self._mask_cases({self._ids[trial] for trial in suspects})
        self._safe[field].update(unseen)
        return [bytes(cells[trial]) for trial in trials]
