"""The plans for reruns alone, on seeded noisy suites."""

import random

import pytest

from evalstore.config import Suite
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import decide
from evalstore.gate.reruns import Reruns
from evalstore.gate.situation import Situation
from evalstore.model.recorded import Recorded
from evalstore.model.trial import Trial
from evalstore.record.build import Builder

SUITE = Suite(command="eval", critical=("refund",))


def recorded(trials):
    builder = Builder(SUITE)
    builder.add(trials, "test")
    return Recorded([builder.finish()])


@pytest.mark.parametrize("seed", range(30))
def test_rounds_end_and_leave_pending_only_what_mostly_errors(seed):
    draw = random.Random(seed)
    kinds = {f"case-{n}": draw.choice(["refund", "visa"]) for n in range(12)}
    chances = {case: draw.choice(["1", "0", "10", "1110", "e", "0e", "0ee"]) for case in kinds}
    old = recorded([Trial(case, draw.choice("11110"), kinds[case]) for case in kinds for _ in range(seed % 5 + 1)])
    trials = [Trial(case, draw.choice(chances[case]), kinds[case]) for case in kinds]
    for _ in range(40):
        comparison = Comparison(old, recorded(trials), SUITE)
        if not (wanted := Reruns(decide(Situation(SUITE, comparison))).next_round()):
            break
        assert all(1 <= times <= 32 for times in wanted.values())
        cases = [comparison.table.ids[row] for row, times in wanted.items() for _ in range(times)]
        trials += [Trial(case, draw.choice(chances[case]), kinds[case], rerun=True) for case in cases]
    assert not wanted
    for state in comparison.counts:
        assert len(state.after.later) <= 62
        if state.status == "pending" or (state.after.errored and state.before.passes):
            assert state.after.reruns.count("e") >= 3


def settled(plan, suite, old, outcomes):
    """Follow a plan to its end, with each case's outcomes in a fixed order. Return what blocks, and the reruns."""
    done = dict.fromkeys(outcomes, 1)
    while True:
        trials = [
            Trial(case, outcomes[case][n], case.partition("-")[0], rerun=n > 0)
            for case in outcomes
            for n in range(done[case])
        ]
        comparison = Comparison(old, recorded(trials), suite)
        decision = decide(Situation(suite, comparison))
        if not (wanted := plan(Reruns(decision))):
            return {each.rule for each in decision.findings if each.level == "block"}, sum(done.values()) - len(done)
        for row, times in wanted.items():
            done[comparison.table.ids[row]] += times


@pytest.mark.parametrize("seed", range(45))
def test_stopping_early_gives_the_verdict_of_following_every_suspect(seed):
    draw = random.Random(seed)
    suite = SUITE._replace(unreviewed=("block", "unusual", "warn")[seed % 3])
    chances = {f"{draw.choice(['refund', 'visa', 'visa'])}-{n}": draw.choice([1, 1, 1, 0.85, 0]) for n in range(40)}

    def marks(chance, times):
        return "".join("01"[draw.random() < chance] for _ in range(times))

    old = recorded([Trial(case, mark, case.partition("-")[0]) for case in chances for mark in marks(chances[case], 8)])
    chances |= dict.fromkeys(draw.sample(sorted(chances), draw.choice([0, 0, 1, 2, 5, 30])), 0)
    outcomes = {case: marks(chance, 64) for case, chance in chances.items()}
    early, _ = settled(Reruns.until_settled, suite, old, outcomes)
    late, _ = settled(Reruns.next_round, suite, old, outcomes)
    assert bool(early) == bool(late)
    assert ("critical-regression" in early) == ("critical-regression" in late)


@pytest.mark.parametrize("unreviewed", ["block", "unusual"])
@pytest.mark.parametrize("kind", ["refund", "visa"])
@pytest.mark.parametrize("record", [1, 5, 10])
def test_a_prompt_that_ruins_everything_takes_at_most_a_hundred_reruns(unreviewed, kind, record):
    cases = [f"{kind}-{n}" for n in range(200)]
    flaky = [Trial("flaky-1", mark, "flaky") for mark in "01"]
    old = recorded([*flaky, *(Trial(case, "1", kind) for case in cases for _ in range(record))])
    outcomes = dict.fromkeys([*cases, "flaky-1"], "0" * 64)
    blocks, reruns = settled(Reruns.until_settled, SUITE._replace(unreviewed=unreviewed), old, outcomes)
    assert blocks and reruns <= 100
