"""Each case's chance of flipping under an ordinary edit, learnt from the versions before it.

A case fails under a share of all prompts, and the shares of a suite's cases follow a beta distribution.
A case that has kept one verdict is *steady*. Steady cases and the others are kept apart, because edits
differ most in how many steady cases they reach.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evalstore.gate.unusual.edit import EditWithHistory, Flips, VersionVerdicts
from evalstore.gate.unusual.rowsets import RowSet

TYPICAL_FLIPS = 0.08
"""The share of cases that an edit flips, both ways together, until a suite's own history says otherwise."""
_LARGE_DROP = 0.1

Records = dict[tuple[int, int], RowSet]
"""Cases by the number of versions that they passed and failed."""


class Stratum(NamedTuple):
    """Sets of cases, each with the chance that one of them flips."""

    passing: list[tuple[RowSet, float]]
    failing: list[tuple[RowSet, float]]


def covered(chances: Sequence[tuple[RowSet, float]]) -> RowSet:
    return sum(cases for cases, _ in chances)


def expected(chances: Sequence[tuple[RowSet, float]], among: RowSet) -> float:
    return sum((cases & among).bit_count() * chance for cases, chance in chances)


def _one_sided(flips: Flips) -> bool:
    """Whether these flips are a break or a fix, rather than the churn of an ordinary edit."""
    fewer, more = sorted((flips.fell.bit_count(), flips.rose.bit_count()))
    return abs(flips.drop) >= _LARGE_DROP and more > 3 * fewer + 3


def _without_breaks(version: VersionVerdicts, baseline: VersionVerdicts) -> VersionVerdicts:
    """Forget the verdicts that a break or a fix has changed since, so that they excuse nothing."""
    flips = Flips.between(version, baseline)
    if not _one_sided(flips):
        return version
    if flips.net_loss > 0:
        return version._replace(passed=version.passed & ~flips.fell)
    return version._replace(failed=version.failed & ~flips.rose)


def _extended(records: Records, version: VersionVerdicts) -> Records:
    longer: Records = defaultdict(int)
    with_verdict = version.with_verdict
    for (passes, failures), cases in records.items():
        longer[passes + 1, failures] |= cases & version.passed
        longer[passes, failures + 1] |= cases & version.failed
        longer[passes, failures] |= cases ^ (cases & with_verdict)
    return {record: cases for record, cases in longer.items() if cases}


class _Prior(NamedTuple):
    """The beta distribution, as verdicts that every case is given in advance."""

    passes: float
    failures: float

    @staticmethod
    def fitted(records: Records) -> _Prior:
        """Match the failure rate, and how often two versions disagree about a case."""
        # The counts start from one imagined verdict and ten typical pairs of verdicts.
        verdicts, failed = 1.0, 0.5
        pairs, unlike = 10.0, 10 * TYPICAL_FLIPS
        for (passes, failures), cases in records.items():
            size, seen = cases.bit_count(), passes + failures
            verdicts += size * seen
            failed += size * failures
            pairs += size * seen * (seen - 1) / 2
            unlike += size * passes * failures
        rate = failed / verdicts
        mixed = min(0.9, unlike / pairs / (2 * rate * (1 - rate)))
        weight = mixed / (1 - mixed)
        return _Prior(passes=weight * (1 - rate), failures=weight * rate)

    def strata(self, records: Records, last: VersionVerdicts) -> tuple[Stratum, Stratum]:
        steady, unsteady = Stratum([], []), Stratum([], [])
        for (passes, failures), cases in records.items():
            fails = (self.failures + failures) / (self.passes + self.failures + passes + failures)
            stratum = unsteady if passes and failures else steady
            passing, failing = cases & last.passed, cases & last.failed
            if passing:
                stratum.passing.append((passing, fails))
            if failing:
                stratum.failing.append((failing, 1 - fails))
        return steady, unsteady


def flip_chances(
    older: Sequence[VersionVerdicts], baseline: VersionVerdicts, reruns: Sequence[VersionVerdicts] = ()
) -> tuple[Stratum, Stratum]:
    """Return the steady cases and the others. `reruns` are other recordings of these versions."""
    records: Records = {(0, 0): baseline.with_verdict}
    for recording in reruns:
        records = _extended(records, recording)
    for version in older:
        records = _extended(records, _without_breaks(version, baseline))
    records = _extended(records, baseline)
    return _Prior.fitted(records).strata(records, baseline)


def is_still(edit: EditWithHistory) -> bool:
    """Whether nothing shows that edits, this one included, move cases at random.

    Such edits move cases both ways. One that only loses or only gains may be a break or a fix, and is weaker evidence.
    """
    if edit.swings.moved:
        return False
    if edit.same_prompt:
        return True
    flips_by_edit = edit.flips_by_edit
    # A version that ran only some of the cases had only that much chance to show a flip.
    sizes = [flips.paired.bit_count() for flips in flips_by_edit]
    edits = sum(sizes) / max(1, *sizes)
    both = down = up = 0
    for flips in flips_by_edit:
        if flips.fell and flips.rose:
            both += 1
        elif flips.fell:
            down += 1
        elif flips.rose:
            up += 1
    if both > 1 and edit.flips.rose:
        # The edits between them may have changed nothing that the model sees.
        return False
    return both + min(down, up) / 2 <= edits / 4
