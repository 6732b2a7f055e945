"""Weigh the losses in a set of cases against what the same edit did everywhere else."""

from math import sqrt
from typing import NamedTuple

from evalstore.gate.unusual.chances import Stratum, covered, expected
from evalstore.gate.unusual.edit import EditWithHistory
from evalstore.gate.unusual.rowsets import RowSet
from evalstore.stats.excess import Failures, log_likelihood_ratio

_HISTORY_WEIGHTS = (1.5, 10.0)
"""The flips that history counts as, beside this edit's own: for steady cases, whose reach varies most, and others."""
_MOST_FLIPS = 40
"""Ordinary edits favour some large sets of cases a little, so counts beyond this make nothing more certain."""
_TRUSTED_FAILURES = 2
_HIGHEST_CHANCE = 0.6
_LARGEST_BREAK = 0.95
_LEAST_RATIO = 4
"""Where ordinary edits break very few cases, a break need only be this many times as large."""


class Weight(NamedTuple):
    evidence: float
    """The log of the likelihood ratio of a break to an ordinary edit."""
    lost: int
    size: int
    """The cases that passed before."""
    expected: float

    @property
    def excess(self) -> float:
        return self.lost - self.expected

    @property
    def share(self) -> float:
        return self.lost / max(1, self.size)


class _Totals(NamedTuple):
    stratum: Stratum
    passing: RowSet
    flips: float
    forecast: float


def _usual_failures(counts: list[Failures]) -> float:
    return sum(each.rate * each.cases for each in counts)


class Weigher:
    """Weighs sets of cases within `pool`: the paired cases that no break has explained so far."""

    def __init__(self, edit: EditWithHistory, strata: tuple[Stratum, Stratum], pool: RowSet) -> None:
        moved = edit.flips
        self.pool = pool
        self.lost = edit.lost & pool
        self.fell = moved.fell & pool
        self.rose = moved.rose & pool
        flaky_falls = moved.fell & ~edit.lost
        self.at_risk = pool & edit.before.passed & ~flaky_falls
        self._failing = pool & edit.before.failed
        self._totals = []
        for stratum, weight in zip(strata, _HISTORY_WEIGHTS, strict=True):
            chances = stratum.passing + stratum.failing
            flips = weight + (covered(chances) & (self.fell | self.rose)).bit_count()
            self._totals.append(_Totals(stratum, covered(stratum.passing), flips, weight + expected(chances, pool)))

    def _failures(self, members: RowSet) -> list[Failures]:
        """Count the losses of each stratum, and scale its chances by how far the edit reached among the others."""
        counts = []
        for stratum, passing, flips, forecast in self._totals:
            inside = members & passing
            if inside:
                cases, failed = inside.bit_count(), (inside & self.lost).bit_count()
                own = expected(stratum.passing, inside)
                rate = own / cases * (flips - failed) / (forecast - own)
                counts.append(Failures(failed=failed, cases=cases, rate=rate, shape=min(flips - failed, _MOST_FLIPS)))
        return counts

    def _restlessness(self, members: RowSet, usual: float) -> float:
        """Some sets of cases flip more than others: those where many newly pass, and those where many already fail."""
        if members == self.pool:
            return 1.0
        failing = self._failing.bit_count() / self.pool.bit_count() * members.bit_count()
        hardness = ((members & self._failing).bit_count() + _TRUSTED_FAILURES) / (failing + _TRUSTED_FAILURES)
        return max(1.0, hardness, (members & self.rose).bit_count() / usual)

    def weigh(self, members: RowSet, *, least: float) -> Weight:
        """`least` is the smallest share of the members whose loss would be a break."""
        counts = self._failures(members & self.at_risk)
        lost = sum(each.failed for each in counts)
        size = (members & self.at_risk).bit_count()
        if not size:
            return Weight(evidence=0.0, lost=0, size=0, expected=0.0)
        restless = self._restlessness(members & self.pool, _usual_failures(counts))
        counts = [each._replace(rate=min(_HIGHEST_CHANCE, each.rate * restless)) for each in counts]
        usual = _usual_failures(counts)
        if lost <= usual:
            return Weight(evidence=0.0, lost=lost, size=size, expected=usual)
        share = max((lost - usual) / (size - usual), min(least, _LEAST_RATIO * usual / size))
        shrink = min(1.0, _MOST_FLIPS / lost)
        evidence = sum(log_likelihood_ratio(each.scaled(shrink), min(share, _LARGEST_BREAK)) for each in counts)
        return Weight(evidence=evidence, lost=lost, size=size, expected=usual)

    def imbalance(self) -> float:
        """Return the sign test's z for losses against gains, on no more than `_MOST_FLIPS` of each."""
        fell, rose = self.fell.bit_count(), self.rose.bit_count()
        flips = fell + rose + 1
        return (fell - rose) / flips * sqrt(min(flips, 2 * _MOST_FLIPS))
