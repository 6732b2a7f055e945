"""The outcomes of one case in one version."""

from functools import lru_cache
from typing import NamedTuple

from evalstore.model.column import Column
from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, SKIP

_NO_VERDICT = str.maketrans("", "", ERROR + SKIP + SCORED)

ENOUGH_PASSES = 3
"""Fewer passes than this may be luck, or a slip such as a result file that was added twice."""

remembered = lru_cache(maxsize=4096)
"""The same few histories come up in every version, so a walk along history need work each out only once."""


class History(NamedTuple):
    """One character per trial, as in `trial.Outcome`."""

    scheduled: str
    reruns: str = ""
    others: str = ""
    """The scheduled trials of other recordings of this version. They count in rates, and never excuse a failure."""
    carried: str = ""
    """The version in which these trials were made, if they are copies. The two are one piece of evidence."""
    lucky: bool = False
    """The case failed, and then passed fewer than ENOUGH_PASSES times in a subset that was recorded over that."""

    @property
    def marks(self) -> str:
        """Every trial of its own recording, in stored order."""
        return self.scheduled + self.reruns

    @property
    @remembered
    def verdicts(self) -> str:
        """The passes and failures, of either kind of trial."""
        return self.marks.translate(_NO_VERDICT)

    @property
    @remembered
    def batch(self) -> str:
        """The scheduled verdicts.

        Where there are none, the first rerun's stands in: an error asked for it, not a pass or a failure,
        so it is as unbiased as a scheduled trial.
        """
        return self.scheduled.translate(_NO_VERDICT) or self.verdicts[:1]

    @property
    def later(self) -> str:
        """The verdicts after the batch, in stored order."""
        return self.verdicts[len(self.batch) :]

    @property
    @remembered
    def fraction(self) -> tuple[int, int]:
        """The passes and the trials that count in a rate."""
        batch = self.batch + self.others.translate(_NO_VERDICT)
        return batch.count(PASS), len(batch)

    @property
    @remembered
    def passes(self) -> bool:
        """Whether at least half of its verdicts are passes."""
        verdicts = self.verdicts
        return 2 * verdicts.count(PASS) >= len(verdicts) > 0

    @property
    @remembered
    def disagrees(self) -> bool:
        return PASS in self.verdicts and FAIL in self.verdicts

    @property
    def only_fails(self) -> bool:
        return FAIL in self.verdicts and PASS not in self.verdicts

    @property
    def only_passes(self) -> bool:
        return PASS in self.verdicts and FAIL not in self.verdicts

    @property
    def is_measured(self) -> bool:
        """Whether it has a verdict that a later version can be held to."""
        return bool(self.verdicts) and not self.lucky

    @property
    def answered(self) -> bool:
        """Whether it has a verdict or scores, rather than only errors and skips."""
        return bool(self.verdicts) or SCORED in self.marks

    @property
    def errored(self) -> bool:
        return ERROR in self.marks and not self.answered

    @property
    def ran(self) -> bool:
        return bool(self.scheduled or self.reruns)

    def after_a_failure(self) -> History:
        """Return these trials as they count when a subset recorded them over a failure."""
        passes_cleanly = self.passes and FAIL not in self.batch
        return self._replace(lucky=passes_cleanly and len(self.verdicts) < ENOUGH_PASSES)


ABSENT = History("")


def trial_count(histories: Column[History]) -> int:
    """Count the trials of both kinds."""
    return sum(len(history.marks + history.others) * cases for history, cases in histories.counts().items())
