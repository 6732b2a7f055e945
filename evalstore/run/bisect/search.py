"""Explain the broken cases one group after another. Pure, but for the function that makes a try.

Each try is the mixture that splits the remaining probability most evenly, weighted by its chance to run. Its number of
trials gives the most information for the price, with a start counted as 15 calls. An edit is named at 98.5%, and only
for the cases that passed with it undone. Two that break together must also have been seen to do so alone.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from evalstore.run.bisect.belief import Belief, Hypothesis, StoredTrials, Tally, Trials
from evalstore.run.bisect.next_try import Try, most_telling, trials_for

_WORTH_CONFIRMING, _SURE = 0.8, 0.985
_SURE_OF_NO_CAUSE = 0.9
"""Naming no line needs less certainty than naming one."""
_IN_DOUBT = (0.1, 0.95)
"""A case whose chance to share a cause lies between these gets more trials, up to the next number."""
_MOST_CONFIRMING = 5
_FEWEST_SHOWN = 3
"""Fewer trials convince nobody, however sure the stored ones make the search."""
_TRIES_ALONE = 2
_MOST_CRASHES = 10
_MOST_JOINED = 3
"""More suspects than this, which cannot be tried apart, are no answer."""
_TOO_LITTLE = 0.02
"""A try must be able to rule out this share of the doubt."""

Ending = Literal["one", "together", "each", "always", "unsteady", "tangled", "stuck", "cap"]


def default_cap(cases: int) -> int:
    """Return the most calls that a search makes unless it is told otherwise."""
    return 200 + 2 * cases


class Explanation(NamedTuple):
    """What was found for some cases. Only the first three endings have edits."""

    ending: Ending
    cases: Sequence[int]
    edits: int = 0
    """A bit for each."""


class CauseSearch:
    """Among so many `edits`, of which `code` has a bit for each that is not to prose.

    `make` adds a try's results to `trials`, and returns False instead if no calls are left for it.
    """

    def __init__(
        self, edits: int, code: int, stored: Sequence[StoredTrials], trials: Trials, make: Callable[[Try], bool]
    ) -> None:
        self._code, self._stored, self._trials, self._make = code, stored, trials, make
        self._suspects = [1 << edit for edit in range(edits)]
        self._everything = sum(self._suspects)
        self._crashes = 0
        """In a row."""
        self._asked: Counter[tuple[int, int]] = Counter()
        """How often each case was asked for on each mixture. One that only errors must not be asked for ever."""

    def _made(self, mixture: int, case: int) -> Tally:
        return self._trials.get(mixture, {}).get(case, Tally())

    def _cannot_run(self, mixture: int) -> bool:
        return mixture in self._trials and not self._trials[mixture]

    def _join(self, edits: int) -> bool:
        """Make one suspect of all that have one of these edits. Return whether there were several."""
        joined = [bits for bits in self._suspects if bits & edits]
        others = [bits for bits in self._suspects if not bits & edits]
        self._suspects = sorted([*others, sum(joined)], key=lambda bits: bits & -bits) if joined else others
        self._crashes = 0
        return len(joined) > 1

    def _join_with_dependents(self, belief: Belief, edits: int) -> Try | Explanation | None:
        """Find what must go with some edits that cannot be undone alone: it has never run without them."""
        lacking = [mixture for mixture, trials in self._trials.items() if trials and not mixture & edits]
        others = [bits for bits in self._suspects if not bits & edits and not any(bits & each for each in lacking)]
        nearest = sorted(others, key=lambda bits: abs(bits.bit_length() - edits.bit_length()))
        for more in (*nearest[:_MOST_CRASHES], sum(nearest[:_MOST_JOINED])):
            mixture = self._everything & ~(edits | more)
            if mixture and mixture not in self._trials:
                return Try(mixture, self._usual_trials(belief))
            if mixture and self._trials[mixture] and self._join(edits | more):
                return None
        return Explanation("stuck", belief.cases)

    def _join_the_suspected(self, belief: Belief) -> bool:
        suspected = [each for each, chance in belief.chances.items() if each.kind == "one" and chance > 0.05]
        suspects = {bits for each in suspected for bits in belief.suspects_of(each)}
        return len(suspects) <= _MOST_JOINED and self._join(sum(suspects))

    def _to_confirm(self, belief: Belief, mixture: int, sharing: dict[int, float], *, sure: bool) -> Counter[int]:
        """Every case gets a trial on the mixture that shows the explanation, and one in doubt gets more."""
        wanted: Counter[int] = Counter()
        for case in belief.cases:
            made = self._made(mixture, case)
            if self._asked[mixture, case] >= _MOST_CONFIRMING or made.trials >= _MOST_CONFIRMING:
                continue
            if not made.trials:
                wanted[case] = 1 if sharing[case] > _IN_DOUBT[0] else 0
            elif sure and sharing[case] > _IN_DOUBT[0]:
                is_unseen = bool(belief.likeliest.bundles) and made.passes <= made.failures
                wanted[case] = 2 if sharing[case] < _IN_DOUBT[1] or is_unseen else 0
        made_in_all = sum(self._made(mixture, case).trials for case in belief.cases)
        if (
            sure
            and not +wanted
            and made_in_all < _FEWEST_SHOWN
            and self._asked[mixture, belief.cases[0]] < _MOST_CONFIRMING
        ):
            wanted[belief.cases[0]] = int(_FEWEST_SHOWN - made_in_all)
        return +wanted

    def _may_break(self, mixture: int, sharing: dict[int, float]) -> bool:
        """Whether the cases of one cause were seen to fail on a mixture, or it cannot be tried."""
        made = [self._made(mixture, case) for case, chance in sharing.items() if chance > 0.5]
        return self._cannot_run(mixture) or sum(each.failures - each.passes for each in made) > 0

    def _tangled(self, sharing: dict[int, float]) -> Explanation:
        return Explanation("tangled", [case for case, chance in sharing.items() if chance > 0.5])

    def _explanation(self, belief: Belief, mixture: int, sharing: dict[int, float]) -> Explanation:
        cause: Hypothesis = belief.likeliest
        cases = [case for case in belief.cases if sharing[case] > 0.5]
        if not cause.bundles:
            return Explanation("always" if cause.kind == "always" else "unsteady", cases)
        fixed = [case for case in cases if self._made(mixture, case).passes]
        if not fixed:
            return Explanation("tangled", belief.cases[:1])
        suspects = belief.suspects_of(cause)
        ending: Ending = "one" if len(suspects) == 1 else "each" if cause.kind == "each" else "together"
        return Explanation(ending, fixed, sum(suspects))

    def _usual_trials(self, belief: Belief) -> Counter[int]:
        made = {case: sum(self._made(each, case).trials for each in self._trials) for case in belief.cases}
        return trials_for(belief, self._stored[belief.cases[0]], made)

    def _step(self, cases: Sequence[int]) -> Try | Explanation | None:
        """Return the next try or the result; None if suspects were joined, so that the belief has changed."""
        belief = Belief(self._suspects, self._code, self._stored, self._trials, cases)
        cause, everything = belief.likeliest, self._everything
        chance = belief.chances[cause] / cause.ways
        if cause.kind in ("never", "chance"):
            chance = belief.chances[Hypothesis("never")] + belief.chances[Hypothesis("chance")]
        elif cause.bundles:
            # Only ever new mixtures would rule that out, and what undoing the edits does is seen either way.
            chance /= 1 - belief.chances[Hypothesis("tangled")]
        sure = chance >= (_SURE if cause.bundles else _SURE_OF_NO_CAUSE)
        if cause.kind == "tangled" and chance >= _SURE:
            return Explanation("tangled", cases)
        if cause.kind != "tangled" and chance >= _WORTH_CONFIRMING:
            edits = sum(belief.suspects_of(cause))
            mixture, sharing = 0 if cause.kind == "always" else everything & ~edits, belief.sharing(cause)
            if self._cannot_run(mixture):
                return self._join_with_dependents(belief, edits)
            wanted = self._to_confirm(belief, mixture, sharing, sure=sure)
            if wanted:
                return Try(mixture, wanted)
            # A third edit may be needed too, which no explanation allows for.
            if sure and cause.kind == "together" and not self._may_break(edits, sharing):
                is_first = self._asked[edits, cases[0]] < _TRIES_ALONE
                return Try(edits, self._usual_trials(belief)) if is_first else self._tangled(sharing)
            if sure:
                return self._explanation(belief, mixture, sharing)
        worth, mixture = most_telling(belief)
        if cause.kind in ("chance", "tangled") and not worth:
            mixture = everything
        elif self._crashes >= _MOST_CRASHES or (
            any(map(self._cannot_run, self._trials)) and worth < _TOO_LITTLE * (1 - chance)
        ):
            return None if self._join_the_suspected(belief) else Explanation("stuck", cases)
        if self._asked[mixture, cases[0]] >= _MOST_CONFIRMING:
            return Explanation("tangled" if self._made(mixture, cases[0]).trials else "stuck", cases[:1])
        return Try(mixture, self._usual_trials(belief))

    def explanations(self) -> list[Explanation]:
        found, cases = [], list(range(len(self._stored)))
        while cases:
            step = self._step(cases)
            if isinstance(step, Try):
                self._asked.update((step.mixture, case) for case in step.trials)
                if self._make(step):
                    self._crashes = self._crashes + 1 if self._cannot_run(step.mixture) else 0
                    continue
                step = Explanation("cap", cases)
            if step:
                found.append(step)
                cases = [case for case in cases if case not in step.cases]
        return _merged(found)


def _merged(found: Sequence[Explanation]) -> list[Explanation]:
    """Put together the groups that came to the same."""
    cases: dict[Explanation, list[int]] = {}
    for each in found:
        cases.setdefault(each._replace(cases=()), []).extend(each.cases)
    return [each._replace(cases=sorted(own)) for each, own in cases.items()]
