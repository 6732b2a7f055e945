"""How an agent's runs differ where nothing broke. Against that, a broken case's differences are weighed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.unusual.candidates import in_stretches, spread
from evalstore.model.trial import FAIL, PASS, SCORED, Trial, text_size
from evalstore.report.builders.differences.trials import compared_values, differences
from evalstore.report.builders.differences.values import Leaf
from evalstore.report.document import Difference, DifferenceKey
lazy from evalstore.report.builders.differences.calls import IsNoise

_FIELDS = ("input", "output", "messages", "tool_calls", "contexts", "model")
_MOST_TEXT, _FEWEST_CASES = 16 << 20, 20
"""Of a group of cases, no more text is read once there are that many."""
_ALWAYS, _ENOUGH_TO_TELL = 0.9, 50
"""A value differs in every run if it does so in this share of that many cases."""
_MOST_REPEATS = 4
_NEW_EACH_TIME = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d\d:\d\d:\d\d\.\d|^1\d{9}(\d{3}|\.\d+)$")
"""A UUID, or a time with parts of a second."""
_LONG_VALUE = 8
_TIMING = re.compile(r"(?i)(^|[._])(ms|took|time|elapsed|duration|latency)($|_)")


class CaseRuns(NamedTuple):
    """A case's trials that gave an answer, on both sides."""

    row: int
    before: list[Trial]
    after: list[Trial]

    @property
    def pair(self) -> tuple[Trial, Trial]:
        """One trial a side, however many there are, so that a case that was rerun does not show more differences."""
        passed = (trial for trial in self.before if trial.outcome == PASS)
        failed = (trial for trial in self.after if trial.outcome == FAIL)
        return next(passed, self.before[0]), next(failed, self.after[0])


def is_comparable(state: CaseState) -> bool:
    """Whether both sides answered the same question, each in a run of its own."""
    return state.before.answered and state.after.answered and not (state.edited or state.copied)


def _answers(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.outcome in (PASS, FAIL, SCORED)]


def read_runs(comparison: Comparison, rows: Sequence[int], most: int) -> list[CaseRuns]:
    """Read these cases, or some of them if they are many or long."""
    found: list[CaseRuns] = []
    size = 0
    for row in in_stretches(rows, size=most // 4):
        before, after = map(_answers, comparison.trials(row, _FIELDS))
        if before and after:
            found.append(CaseRuns(row, before, after))
            size += sum(map(text_size, before + after))
        if size > _MOST_TEXT and len(found) >= _FEWEST_CASES:
            break
    return found


class _ValueTally:
    """How often each place in the values was compared, and how often it differed."""

    def __init__(self, pairs: Iterable[tuple[Trial, Trial]]) -> None:
        self._seen: Counter[tuple[str, str]] = Counter()
        self._differed: Counter[tuple[str, str]] = Counter()
        for old, new in pairs:
            for subject, leaf in compared_values(old, new):
                key = (subject, leaf.place)
                self._seen[key] += 1
                self._differed[key] += leaf.differs

    def always_differs(self, subject: str, leaf: Leaf, *, fewest: int) -> bool | None:
        """None if that is not known."""
        key = (subject, leaf.place)
        if self._seen[key] < fewest:
            return None
        return self._differed[key] >= _ALWAYS * self._seen[key]


class Variation:
    """Nothing is read until it is needed."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self.unbroken_rows = comparison.states.where(
            lambda state: is_comparable(state) and state.change != "newly_failing"
        )

    @cached_property
    def unbroken(self) -> list[CaseRuns]:
        return read_runs(self._comparison, self.unbroken_rows, most=200)

    @cached_property
    def _among_repeats(self) -> _ValueTally:
        sides = (side for case in spread(self.unbroken, _ENOUGH_TO_TELL) for side in (case.before, case.after))
        return _ValueTally((side[0], side[1]) for side in sides if len(side) > 1)

    @cached_property
    def _between_versions(self) -> _ValueTally:
        return _ValueTally(case.pair for case in spread(self.unbroken, _ENOUGH_TO_TELL))

    def is_noise(self, subject: str, leaf: Leaf) -> bool:
        """Whether a value is new in every run, as a request's id is. One whose words differ is never left out.

        Repeats show that. So do the unbroken cases, but the edit may have changed an amount in all of them.
        """
        if not leaf.differs_only_in_figures:
            return False
        repeats_differ = self._among_repeats.always_differs(subject, leaf, fewest=2)
        if repeats_differ is not None:
            return repeats_differ
        old, new = str(leaf.old), str(leaf.new)
        others_differ = self._between_versions.always_differs(subject, leaf, fewest=3)
        if others_differ is not None:
            return others_differ and (min(len(old), len(new)) >= _LONG_VALUE or bool(_TIMING.search(leaf.path)))
        return bool(_NEW_EACH_TIME.search(old) and _NEW_EACH_TIME.search(new))

    def _noise_in(self, trials: Sequence[Trial]) -> IsNoise:
        """Return `is_noise` for a case with these trials. What its own repeats agree on is no noise."""

        @cache
        def own_repeats() -> _ValueTally:
            by_outcome = ([trial for trial in trials if trial.outcome == outcome] for outcome in (PASS, FAIL))
            return _ValueTally((alike[0], alike[1]) for alike in by_outcome if len(alike) > 1)

        def is_noise(subject: str, leaf: Leaf) -> bool:
            return self.is_noise(subject, leaf) and own_repeats().always_differs(subject, leaf, fewest=1) is not False

        return is_noise

    def kinds_in(self, old: Trial, new: Trial, repeats: Sequence[Trial] = ()) -> set[DifferenceKey]:
        return {difference.key for difference in differences(old, new, self._noise_in(repeats))}

    @cached_property
    def kinds_by_row(self) -> dict[int, set[DifferenceKey]]:
        """The differences of each unbroken case that was read."""
        return {case.row: self.kinds_in(*case.pair) for case in self.unbroken}

    @cached_property
    def _frequency(self) -> Counter[DifferenceKey]:
        return Counter(key for keys in self.kinds_by_row.values() for key in keys)

    def most_telling_first(self, old: Trial, new: Trial, others: Sequence[Trial]) -> list[Difference]:
        """Checks lead. What the unbroken cases often show comes late, and what the case's `others` show later still."""
        found = list(dict.fromkeys(differences(old, new, self._noise_in(others))))
        if len(found) < 2:
            return found
        alike = [trial for trial in others if trial.outcome == old.outcome != new.outcome and trial is not old]
        harmless = set().union(*(self.kinds_in(old, trial) for trial in alike[:_MOST_REPEATS]))

        def rank(difference: Difference) -> tuple[bool, bool, bool, int]:
            kind, key = difference.kind, difference.key
            return kind != "check", kind == "turn", key in harmless, self._frequency[key]

        return sorted(found, key=rank)


@lru_cache(maxsize=4)
def variation_in(comparison: Comparison) -> Variation:
    return Variation(comparison)
