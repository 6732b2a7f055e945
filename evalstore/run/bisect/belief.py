"""How likely each explanation of a broken case is, given the trials so far. Pure.

A *mixture* is the baseline's files with some of the edits, and is held as a bit for each edit that it has. A *suspect*
is one edit, or several that cannot be tried apart. Suspects that all tries so far have treated alike form a *bundle*,
so the work grows with the tries and not with the edits.

It keeps a probability for each explanation of a case: one edit, two together, either of two, failing on every mixture,
on none, by chance, or by no such pattern. A case has one pass rate where it is sound and one where it is broken. Both
are unknown, with beta priors that take in its stored trials, less the failure for which it was chosen. Cases count for
each other as far as they have behaved alike.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import combinations_with_replacement
from math import comb, exp, lgamma, prod
from typing import Literal, NamedTuple

CauseKind = Literal["one", "together", "each", "always", "never", "chance", "tangled"]
"""One suspect; two that break only together; two that each suffice. Or none: the case fails on all mixtures, on none,
by chance on any, or by no such pattern."""

_PRIORS: dict[CauseKind, float] = {
    "one": 0.56,
    "together": 0.12,
    "each": 0.1,
    "always": 0.06,
    "never": 0.05,
    "chance": 0.09,
    "tangled": 0.02,
}
_ALL_ALIKE, _MOSTLY_ALIKE = 0.7, 0.6
"""The chance that all the cases have one cause; and if not, that a case has the commonest."""


class Tally(NamedTuple):
    passes: float = 0
    failures: float = 0

    def plus(self, other: Tally) -> Tally:
        return Tally(self.passes + other.passes, self.failures + other.failures)

    @property
    def trials(self) -> float:
        return self.passes + self.failures

    @property
    def rate(self) -> float:
        return self.passes / self.trials


_SOUND, _BROKEN, _BORDERLINE = Tally(4, 0.5), Tally(0.6, 2.4), Tally(2, 1)
"""What is assumed of a case before its trials are seen, as so many passes and failures."""


class StoredTrials(NamedTuple):
    """What the store knows of a broken case."""

    before: Tally
    after: Tally
    """Without the failure for which the case was chosen, which says nothing more."""

    @property
    def sound(self) -> Tally:
        return _SOUND.plus(self.before)

    @property
    def broken(self) -> Tally:
        return _BROKEN.plus(self.after)


Trials = Mapping[int, Mapping[int, Tally]]
"""By mixture, and then by case. A mixture that could not run has no case."""


class Bundle(NamedTuple):
    suspects: Sequence[int]
    """Each as the bits of its edits."""
    tried_in: int
    """A bit for each tried mixture that has them."""
    is_code: bool


class Hypothesis(NamedTuple):
    """All the explanations of one kind whose suspects come from these bundles."""

    kind: CauseKind
    bundles: tuple[int, ...] = ()
    ways: int = 1


@cache
def _log_beta(tally: Tally) -> float:
    return lgamma(tally.passes) + lgamma(tally.failures) - lgamma(tally.trials)


def _chance_of(trials: Tally, known: Tally) -> float:
    """Return the chance of some trials, for a pass rate of which so much is known."""
    return exp(_log_beta(known.plus(trials)) - _log_beta(known))


class Belief:
    """About the cause of the first of `cases`. The others tell of it as far as they behave alike."""

    def __init__(
        self, suspects: Sequence[int], code: int, stored: Sequence[StoredTrials], trials: Trials, cases: Sequence[int]
    ) -> None:
        """`code` has the bits of the edits that are to code or to structured files."""
        self.cases, self._stored, self._size = cases, stored, len(suspects)
        self.mixtures = [each for each in trials if all(each & bits in (0, bits) for bits in suspects)]
        self.ran = sum(1 << at for at, mixture in enumerate(self.mixtures) if trials[mixture])
        self._everything = sum(suspects)
        self._trials = [trials[mixture] for mixture in self.mixtures]
        alike: dict[tuple[int, bool], list[int]] = defaultdict(list)
        for bits in suspects:
            tried_in = sum(1 << at for at, mixture in enumerate(self.mixtures) if mixture & bits)
            alike[tried_in, bool(bits & code)].append(bits)
        self.bundles = [Bundle(found, tried_in, is_code) for (tried_in, is_code), found in alike.items()]
        self._if_failing_on = cache(self._likelihoods_if_failing_on)

    def _hypotheses(self) -> Iterator[tuple[Hypothesis, float]]:
        """Yield each with its prior."""
        for kind in ("always", "never", "chance"):
            yield Hypothesis(kind), _PRIORS[kind]
        sizes = [len(bundle.suspects) for bundle in self.bundles]
        for at, size in enumerate(sizes):
            yield Hypothesis("one", (at,), size), _PRIORS["one"] * size / self._size
        for first, second in combinations_with_replacement(range(len(sizes)), 2):
            ways = comb(sizes[first], 2) if first == second else sizes[first] * sizes[second]
            for pair in ("together", "each") if ways else ():
                yield Hypothesis(pair, (first, second), ways), _PRIORS[pair] * ways / comb(self._size, 2)

    def _total(self, case: int, mixtures: int) -> Tally:
        passes = failures = 0.0
        for at, trials in enumerate(self._trials):
            if mixtures >> at & 1 and case in trials:
                passes, failures = passes + trials[case].passes, failures + trials[case].failures
        return Tally(passes, failures)

    def _likelihoods_if_failing_on(self, mixtures: int) -> list[float]:
        return [
            _chance_of(self._total(case, mixtures), self._stored[case].broken)
            * _chance_of(self._total(case, ~mixtures), self._stored[case].sound)
            for case in self.cases
        ]

    def _likelihood_if_borderline(self, case: int) -> float:
        """Its stored trials are then of one rate too, where the other explanations give each side its own."""
        before, after = self._stored[case]
        together = _chance_of(before.plus(after).plus(self._total(case, self.ran)), _BORDERLINE)
        return together / (_chance_of(before, _SOUND) * _chance_of(after, _BROKEN))

    def _likelihoods(self, hypothesis: Hypothesis) -> list[float]:
        """Return the chance of each case's trials, if it has that cause."""
        if hypothesis.kind == "chance":
            return list(map(self._likelihood_if_borderline, self.cases))
        if not hypothesis.bundles:
            return self._if_failing_on(self.ran if hypothesis.kind == "always" else 0)
        first, second = (self.bundles[at].tried_in for at in (hypothesis.bundles[0], hypothesis.bundles[-1]))
        return self._if_failing_on(self.ran & (first | second if hypothesis.kind == "each" else first & second))

    def _likelihood_if_tangled(self) -> float:
        """Each mixture then fails or passes as a coin falls, apart from the two ends."""
        total = 1.0
        for mixture, trials in zip(self.mixtures, self._trials, strict=True):
            own = [(trials[case], self._stored[case]) for case in self.cases if case in trials]
            passing = prod(_chance_of(tally, stored.sound) for tally, stored in own)
            failing = prod(_chance_of(tally, stored.broken) for tally, stored in own)
            total *= {0: passing, self._everything: failing}.get(mixture, (passing + failing) / 2)
        return total

    @cached_property
    def _priors(self) -> dict[Hypothesis, float]:
        return dict(self._hypotheses())

    @cached_property
    def _by_itself(self) -> list[float]:
        """The chance of each case's trials, whatever its cause."""
        weighed = ([prior * each for each in self._likelihoods(cause)] for cause, prior in self._priors.items())
        return list(map(sum, zip(*weighed, strict=True)))

    def _support(self, hypothesis: Hypothesis) -> tuple[float, float, list[float]]:
        """Return the weights of all cases having a cause and of most having it; and then each one's chance to."""
        ratios = [
            own / any_cause for own, any_cause in zip(self._likelihoods(hypothesis), self._by_itself, strict=True)
        ]
        either = [_MOSTLY_ALIKE * ratio + 1 - _MOSTLY_ALIKE for ratio in ratios]
        shares = [_MOSTLY_ALIKE * ratio / total for ratio, total in zip(ratios, either, strict=True)]
        return _ALL_ALIKE * prod(ratios), (1 - _ALL_ALIKE) * prod(either), shares

    @cached_property
    def chances(self) -> dict[Hypothesis, float]:
        weights, has_its_own = {}, 0.0
        for hypothesis, prior in self._priors.items():
            of_all, of_most, shares = self._support(hypothesis)
            weights[hypothesis] = prior * (of_all + of_most * shares[0])
            has_its_own += prior * of_most * (1 - shares[0])
        for hypothesis, prior in self._priors.items():
            weights[hypothesis] += has_its_own * prior * self._likelihoods(hypothesis)[0] / self._by_itself[0]
        weights[Hypothesis("tangled")] = _PRIORS["tangled"] * self._likelihood_if_tangled() / prod(self._by_itself)
        total = sum(weights.values())
        return {hypothesis: weight / total for hypothesis, weight in weights.items()}

    @cached_property
    def likeliest(self) -> Hypothesis:
        return max(self.chances, key=lambda hypothesis: self.chances[hypothesis] / hypothesis.ways)

    def suspects_of(self, hypothesis: Hypothesis) -> list[int]:
        return list(dict.fromkeys(bits for at in hypothesis.bundles for bits in self.bundles[at].suspects))

    def sharing(self, hypothesis: Hypothesis) -> dict[int, float]:
        """Return each case's chance to have a cause, if the first has it."""
        if hypothesis.kind == "tangled":
            return dict.fromkeys(self.cases, 1.0)
        of_all, of_most, shares = self._support(hypothesis)
        of_most *= shares[0]
        chances = [(of_all + of_most * share) / (of_all + of_most) if of_most else 1.0 for share in shares[1:]]
        return dict(zip(self.cases, [1.0, *chances], strict=True))
