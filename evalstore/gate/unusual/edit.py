"""An edit and the versions before it, as the detector sees them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from evalstore.gate.unusual.rowsets import RowSet
from evalstore.model.trial import FAIL, PASS

NO_VERDICT = "-"


class VersionVerdicts(NamedTuple):
    """The cases that passed in one version, and those that failed. A case with no verdict is in neither set."""

    passed: RowSet
    failed: RowSet

    @property
    def with_verdict(self) -> RowSet:
        return self.passed | self.failed

    def without(self, cases: RowSet) -> VersionVerdicts:
        return VersionVerdicts(passed=self.passed & ~cases, failed=self.failed & ~cases)

    def with_passes(self, cases: RowSet) -> VersionVerdicts:
        return VersionVerdicts(passed=self.passed | cases, failed=self.failed & ~cases)

    def with_failures(self, cases: RowSet) -> VersionVerdicts:
        return VersionVerdicts(passed=self.passed & ~cases, failed=self.failed | cases)

    def mark(self, row: int) -> str:
        """Return `PASS`, `FAIL` or `NO_VERDICT`."""
        if self.passed >> row & 1:
            return PASS
        if self.failed >> row & 1:
            return FAIL
        return NO_VERDICT


class Flips(NamedTuple):
    """The cases that moved between two versions."""

    fell: RowSet
    rose: RowSet
    paired: RowSet
    """The cases that have a verdict in both versions."""

    @staticmethod
    def between(old: VersionVerdicts, new: VersionVerdicts) -> Flips:
        return Flips(
            fell=old.passed & new.failed, rose=old.failed & new.passed, paired=old.with_verdict & new.with_verdict
        )

    @property
    def net_loss(self) -> int:
        return self.fell.bit_count() - self.rose.bit_count()

    @property
    def drop(self) -> float:
        """The fall in the pass rate of the paired cases."""
        return self.net_loss / max(1, self.paired.bit_count())


class Swings(NamedTuple):
    """What happened between recordings of one version, in the versions that led to the baseline."""

    replaced: Sequence[VersionVerdicts] = ()
    """The recordings other than each version's last."""
    moved: RowSet = 0
    largest: int = 0
    """The most cases that moved one way between two recordings."""
    together: float = 1.0
    """About how many cases move as one."""


class EditWithHistory(NamedTuple):
    """The verdicts at the baseline, at the candidate, and in the versions that led to the baseline."""

    before: VersionVerdicts
    after: VersionVerdicts
    lost: RowSet
    """The new failures. Other cases that fell are known to be flaky, and only show how far the edit reaches."""
    older: Sequence[VersionVerdicts] = ()
    """The versions before the baseline, oldest first."""
    same_prompt: bool = False
    """Only cases were edited, so the others had no reason to move."""
    swings: Swings = Swings()

    @property
    def distinct_older(self) -> list[VersionVerdicts]:
        """The older versions, less those whose verdicts the next one repeats: they are not more evidence."""
        return [old for old, new in pairwise([*self.older, self.before]) if old != new]

    @property
    def flips(self) -> Flips:
        return Flips.between(self.before, self.after)

    @property
    def could_break(self) -> RowSet:
        """The cases that passed before, and have a verdict now."""
        return self.flips.paired & self.before.passed

    @property
    def flips_by_edit(self) -> list[Flips]:
        """Every edit in the window, ending with this one. A case moves from its last verdict, however old."""
        versions = [*self.older, self.before, self.after]
        last = versions[0]
        flips = []
        for version in versions[1:]:
            flips.append(Flips.between(last, version))
            gaps = last.without(version.with_verdict)
            last = VersionVerdicts(passed=version.passed | gaps.passed, failed=version.failed | gaps.failed)
        return flips
