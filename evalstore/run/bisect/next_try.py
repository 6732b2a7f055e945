"""Choose the mixture, and the trials on it, that are expected to tell the most. Pure."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import comb, log2
from typing import NamedTuple

from evalstore.run.bisect.belief import Belief, Hypothesis, StoredTrials

_SPLIT_AT_ONCE = 4
"""Only so many of the most suspected bundles are cut by one mixture."""
_START_IN_CALLS = 15
"""What a start of the command is taken to be worth. It decides how many trials each start gets."""
_MOST_TRIALS = 12
_RARELY = 0.05
"""How often an edit to a text needs another edit in order to run, beside one to code."""


class Try(NamedTuple):
    mixture: int
    trials: Counter[int]
    """By case."""


class _Need(NamedTuple):
    """An edit of one bundle may not run without an edit of another."""

    needing: int
    needed: int
    chance: float
    mutual: float
    """The chance that the other then does not run without it either."""

    def unmet(self, shares: Sequence[float]) -> float:
        """Return the chance that it stops a mixture which has these shares of the bundles."""
        needing, needed = shares[self.needing], shares[self.needed]
        return self.chance * (needing * (1 - needed) + self.mutual * needed * (1 - needing))


def _needs_behind(belief: Belief, crash: int) -> list[_Need]:
    """Return what may have stopped the tried mixture with this bit, and is not ruled out by one that ran."""
    found = []
    for first, has in enumerate(belief.bundles):
        for second, lacks in enumerate(belief.bundles):
            apart = has.tried_in & ~lacks.tried_in
            if apart & crash and not apart & belief.ran:
                ways = len(has.suspects) * len(lacks.suspects)
                mutual = 0 if lacks.tried_in & ~has.tried_in & belief.ran else 0.7
                found.append(_Need(first, second, ways * (1 if has.is_code and lacks.is_code else _RARELY), mutual))
    total = sum(need.chance for need in found)
    return [need._replace(chance=need.chance / total) for need in found]


class _Chooser:
    """A candidate says how many suspects it takes from each bundle. They are the first ones, which are neighbours."""

    def __init__(self, belief: Belief) -> None:
        self._belief = belief
        self._sizes = [len(bundle.suspects) for bundle in belief.bundles]
        crashes = [1 << at for at in range(len(belief.mixtures)) if not belief.ran >> at & 1]
        self._needs = [_needs_behind(belief, crash) for crash in crashes]
        self._crashed = {mixture for at, mixture in enumerate(belief.mixtures) if not belief.ran >> at & 1}
        others = 1 - belief.chances[belief.likeliest]
        self._open = [(each, chance) for each, chance in belief.chances.items() if chance > 1e-4 * others]
        suspicion: Counter[int] = Counter()
        for hypothesis, chance in self._open:
            for at in hypothesis.bundles:
                suspicion[at] += chance  # type: ignore[assignment]
        cut = [at for at, _ in suspicion.most_common() if self._sizes[at] > 1][:_SPLIT_AT_ONCE]
        self._options = [
            sorted({round(size * quarters / 4) for quarters in range(5)}) if at in cut else [0, size]
            for at, size in enumerate(self._sizes)
        ]

    def mixture(self, taken: Sequence[int]) -> int:
        return sum(sum(bundle.suspects[:count]) for bundle, count in zip(self._belief.bundles, taken, strict=True))

    def _chance_to_fail(self, hypothesis: Hypothesis, taken: Sequence[int], shares: Sequence[float]) -> float:
        if not hypothesis.bundles:
            return hypothesis.kind == "always"
        first, second = hypothesis.bundles[0], hypothesis.bundles[-1]
        if hypothesis.kind == "one":
            return shares[first]
        both = comb(taken[first], 2) / hypothesis.ways if first == second else shares[first] * shares[second]
        return both if hypothesis.kind == "together" else shares[first] + shares[second] - both

    def worth(self, taken: Sequence[int]) -> float:
        """Return how much of the belief the result will rule out at least, times the chance that it runs."""
        if self._crashed and self.mixture(taken) in self._crashed:
            return 0.0
        shares = [count / size for count, size in zip(taken, self._sizes, strict=True)]
        failing = passing = 0.0
        for hypothesis, chance in self._open:
            if hypothesis.kind not in ("chance", "tangled"):
                fails = self._chance_to_fail(hypothesis, taken, shares)
                failing, passing = failing + chance * fails, passing + chance * (1 - fails)
        runs = 1.0
        for needs in self._needs:
            runs *= max(0, 1 - sum(need.unmet(shares) for need in needs))
        return min(failing, passing) * runs

    def _improved(self, taken: list[int]) -> tuple[float, list[int]]:
        """Change one bundle at a time, for as long as that helps."""
        best, helped = self.worth(taken), True
        while helped:
            helped = False
            for at, options in enumerate(self._options):
                for count in options:
                    changed = [*taken[:at], count, *taken[at + 1 :]]
                    worth = self.worth(changed) if count != taken[at] else best
                    if worth > best * 1.01:
                        best, taken, helped = worth, changed, True
        return best, taken

    def best(self) -> tuple[float, int]:
        named = self._belief.likeliest.bundles
        only_those = [size if at in named else 0 for at, size in enumerate(self._sizes)]
        all_but_those = [size - count for size, count in zip(self._sizes, only_those, strict=True)]
        halves = [options[len(options) // 2] for options in self._options]
        worth, taken = max(map(self._improved, (halves, only_those, all_but_those)), key=lambda found: found[0])
        return worth, self.mixture(taken)


def _information(trials: int, sound: float, broken: float) -> float:
    """Return the bits that so many trials tell of a mixture that is as likely to be sound as broken."""
    bits = 0.0
    for passes in range(trials + 1):
        either = [comb(trials, passes) * rate**passes * (1 - rate) ** (trials - passes) for rate in (sound, broken)]
        bits += sum(chance / 2 * log2(2 * chance / sum(either)) for chance in either if chance)
    return bits


def trials_for(belief: Belief, stored: StoredTrials, made: Mapping[int, float]) -> Counter[int]:
    """Return a few trials, more of noisy cases. `stored` are the first case's, and `made` counts all so far."""
    sharing = belief.sharing(belief.likeliest)
    first, *others = belief.cases
    alike = sorted((case for case in others if sharing[case] > 0.85), key=made.__getitem__)
    rates = stored.sound.rate, stored.broken.rate
    size = max(range(1, _MOST_TRIALS + 1), key=lambda size: _information(size, *rates) / (size + _START_IN_CALLS))
    cases = [first, *alike]
    return Counter(cases[at % len(cases)] for at in range(size))


def most_telling(belief: Belief) -> tuple[float, int]:
    """Return the best mixture to try, after how much of the belief it should rule out."""
    return _Chooser(belief).best()
