"""The search on noisy cases. benchmarks/bisection.py measures it with more draws."""

import random
from statistics import median

import pytest

from evalstore.run.bisect.belief import StoredTrials, Tally
from evalstore.run.bisect.search import CauseSearch


def search(chance, rate_of, lines=16, cases=7):
    """`rate_of` gives a mixture's pass rate, or None if it cannot run. Return the explanations and the calls."""
    trials, spent = {}, []

    def make(step):
        spent.append(step.trials.total())
        made, rate = trials.setdefault(step.mixture, {}), rate_of(step.mixture)
        for case, times in step.trials.items() if rate is not None else ():
            passes = sum(chance.random() < rate for _ in range(times))
            made[case] = made.get(case, Tally()).plus(Tally(passes, times - passes))
        return sum(spent) < 300

    stored = [StoredTrials(Tally(5, 0), Tally())] * cases
    return CauseSearch(lines, 0, stored, trials, make).explanations(), sum(spent)


@pytest.mark.parametrize(("size", "most_calls"), [(1, 35), (2, 70)])
def test_noisy_cases_give_the_exact_lines_in_few_calls(size, most_calls):
    chance, right, calls = random.Random(size), 0, []
    for _ in range(20):
        cause = sum(1 << line for line in chance.sample(range(16), size))
        found, spent = search(chance, lambda mixture, cause=cause: 0.1 if mixture & cause == cause else 0.95)
        right += {each.edits for each in found} - {0} == {cause}
        calls.append(spent)
    assert right >= 19 and median(calls) <= most_calls


@pytest.mark.parametrize("rate", [0.95, 0.7, 0.1])
def test_noise_alone_names_no_line(rate):
    chance = random.Random(rate)
    assert sum(any(each.edits for each in search(chance, lambda mixture: rate)[0]) for _ in range(4)) == 0


def test_it_ends_if_only_the_two_ends_run():
    found, _ = search(random.Random(0), {0: 1, 0xFFFF: 0}.get)
    assert [(each.ending, each.edits) for each in found] == [("stuck", 0)]
