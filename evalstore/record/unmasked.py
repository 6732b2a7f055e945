"""Answers that are masked when they are read. A comparison of two files prints few of them, and stores none."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from evalstore.masking import Masker, Numbering
from evalstore.model.spool import Held
from evalstore.model.trial import JSON_FIELDS
from evalstore.record.answers import LATER_FIELDS, RETURNED_FIELDS, masked_answers


class Answers:
    """Each field's text, by trial as it was read. That of `LATER_FIELDS` is unmasked, and is handed out only masked."""

    def __init__(
        self, cells: Mapping[str, list[Held]], ids: Sequence[str], masker: Masker, numberings: dict[str, Numbering]
    ) -> None:
        self._cells, self._ids, self._masker, self._numberings = cells, ids, masker, numberings
        self.fields = [field for field in LATER_FIELDS if field in cells]
        self._safe: dict[str, set[int]] = {field: set() for field in self.fields}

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
        texts = {field: self._texts(field, trials) for field in self._cells}
        for field, cells in masked_answers(self._masker, texts, numberings.__getitem__).items():
            for trial, cell in zip(trials, cells, strict=True):
                self._cells[field][trial] = cell
            self._safe[field].update(trials)

    def masked(self, field: str, trials: Sequence[int]) -> list[bytes]:
        cells = self._cells[field]
        unseen = [trial for trial in trials if cells[trial] and trial not in self._safe[field]]
        suspects = unseen
        if unseen and field not in JSON_FIELDS and self._cells.keys().isdisjoint(RETURNED_FIELDS):
            _, holding = self._masker.search(self._texts(field, unseen))
            suspects = [unseen[row] for row in holding]
        if suspects:
            self._mask_cases({self._ids[trial] for trial in suspects})
        self._safe[field].update(unseen)
        return [bytes(cells[trial]) for trial in trials]
