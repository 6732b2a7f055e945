"""Measure how often `bisect` names the exact lines, and what it spends, beside undoing each line in turn.

python benchmarks/bisection.py

The search is the real one, and the model is simulated. Each broken case has 5 stored trials at the baseline, of which
most passed, and one failure now. `run` would often have more, from its reruns.
"""

import argparse
import random
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from evalstore.run.bisect.belief import StoredTrials, Tally
from evalstore.run.bisect.next_try import Try
from evalstore.run.bisect.search import CauseSearch, default_cap

CASES, STORED = 7, 5
Causes = dict[int, set[int]]
"""The cases that each cause breaks, by the bits of its lines."""


class World(NamedTuple):
    causes: Causes
    breaks: Callable[[int, int], bool]
    """Whether a mixture breaks a case."""


def _world(kind: str, lines: int, chance: random.Random) -> World:
    first, second, third = (1 << line for line in chance.sample(range(lines), 3))
    every, some = set(range(CASES)), set(chance.sample(range(CASES), CASES // 2))
    both, three = first | second, first | second | third
    return {
        "one line": World({first: every}, lambda mixture, case: bool(mixture & first)),
        "two together": World({both: every}, lambda mixture, case: mixture & both == both),
        "two that each suffice": World({both: every}, lambda mixture, case: bool(mixture & both)),
        "two causes": World(
            {first: some, second: every - some},
            lambda mixture, case: bool(mixture & (first if case in some else second)),
        ),
        "three together": World({}, lambda mixture, case: mixture & three == three),
        "the baseline fails too": World({}, lambda mixture, case: True),
        "only noise": World({}, lambda mixture, case: False),
    }[kind]


def _trials(rate: float, trials: int, chance: random.Random) -> Tally:
    passes = sum(chance.random() < rate for _ in range(trials))
    return Tally(passes, trials - passes)


def _passed_before(rate: float, chance: random.Random) -> Tally:
    while True:
        tally = _trials(rate, STORED, chance)
        if tally.passes > tally.failures:
            return tally


class Draw(NamedTuple):
    lines: set[int]
    """The bits of each cause that was named."""
    calls: int
    starts: int


def _bisect(world: World, lines: int, rates: tuple[float, float], chance: random.Random) -> Draw:
    stored = [StoredTrials(_passed_before(rates[0], chance), Tally()) for _ in range(CASES)]
    trials: dict[int, dict[int, Tally]] = {}
    spent: list[int] = []

    def make(step: Try) -> bool:
        if sum(spent) + step.trials.total() > default_cap(CASES):
            return False
        spent.append(step.trials.total())
        made = trials.setdefault(step.mixture, {})
        for case, times in step.trials.items():
            made[case] = made.get(case, Tally()).plus(_trials(rates[world.breaks(step.mixture, case)], times, chance))
        return True

    found = CauseSearch(lines, 0, stored, trials, make).explanations()
    return Draw({each.edits for each in found if each.edits}, sum(spent), len(spent))


def _each_in_turn(world: World, lines: int, rates: tuple[float, float], chance: random.Random) -> Draw:
    """Undo one line at a time, try every broken case once, and name the lines with which most pass."""
    named = 0
    for line in range(lines):
        mixture = ((1 << lines) - 1) & ~(1 << line)
        if 2 * sum(chance.random() < rates[world.breaks(mixture, case)] for case in range(CASES)) > CASES:
            named |= 1 << line
    return Draw({named} - {0}, lines * CASES, lines)


def _row(kind: str, lines: int, rates: tuple[float, float], draws: int, seed: int) -> str:
    chance, cells = random.Random(f"{seed} {kind} {lines} {rates}"), [kind, str(lines)]
    cells.append(f"{rates[0]:.0%}" if kind == "only noise" else f"{rates[0]:.0%} to {rates[1]:.0%}")
    worlds = [_world(kind, lines, chance) for _ in range(draws)]
    for method in (_bisect, _each_in_turn):
        results = [(method(world, lines, rates, chance), world) for world in worlds]
        exact = sum(draw.lines == set(world.causes) for draw, world in results) / draws
        cells.append(f"{exact:.1%}")
        if method is _bisect:
            cells.append(f"{sum(bool(draw.lines - set(world.causes)) for draw, world in results) / draws:.1%}")
        cells.append(f"{median(draw.calls for draw, _ in results):.0f}")
        if method is _bisect:
            cells.append(f"{median(draw.starts for draw, _ in results):.0f}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    usual, noisy = (0.95, 0.1), (0.8, 0.3)
    kinds = (
        "one line",
        "two together",
        "two that each suffice",
        "two causes",
        "three together",
        "the baseline fails too",
    )
    rows = [(kind, 16, usual) for kind in (*kinds, "only noise")]
    rows += [("only noise", 16, (rate, rate)) for rate in (0.8, 0.6)]
    rows += [(kind, lines, rates) for lines, rates in ((64, usual), (16, noisy)) for kind in kinds[:2]]
    print("| Cause | Lines | Passing | Right | A wrong line | Calls | Starts | In turn: right | Calls |")
    for kind, lines, rates in rows:
        print(_row(kind, lines, rates, options.draws, options.seed), flush=True)


if __name__ == "__main__":
    main()
