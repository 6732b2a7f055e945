"""Push to simulated suites through evalstore's own gate, beside three simpler rules. See docs/accuracy.md.

python benchmarks/simulate.py                  the made-up worlds
python benchmarks/simulate.py PATH...          worlds fitted to result files, or folders of them, that have repeats

Rows have 200 suites of 200 cases, or 80 of 2,000. Standard errors are up to 0.5 for *harmless*, and 5 elsewhere. Given
result files with repeats, the script fits the pass chances to them.

The worst stretch of four pushes blocked 2.8% at 200 cases, and 4.4% (±1.3) at 2,000. In every suite, a critical case
that ended up never passing was blocked at some push, whether it decayed, had been flaky, or had been fixed.

- A broken critical type of 7 cases, and three broken cases that are not critical, were always caught.
- At 15%, blocking any new failure stops every harmless push.
- A third of the cases are critical, and flaky critical cases take many reruns.
- After a first version with one trial, the next harmless push blocks 8% (200 cases) or 40% (2,000) at 15%.
- With one trial a case and no reruns, any new failure blocks. Set `command`.
- For partial and diffuse breaks, raise `critical_repeat`.
- Reruns cannot excuse an edit that really moves borderline cases. With 5% of cases drawn afresh, the default policy
  blocks 74 to 100% of pushes.
- Simulated trials are independent and never error, so they say nothing about outages.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt
from pathlib import Path
from random import Random
from statistics import fmean, stdev
from typing import NamedTuple

from simulate_worlds import EDITS, ENDINGS, WORLDS, Chances, Edit, World, fitted, rows, some, table

from evalstore.config import Suite
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import decide
from evalstore.gate.reruns import Reruns
from evalstore.gate.situation import Situation
from evalstore.model.column import Column
from evalstore.model.history import History
from evalstore.model.lineage import Lineage, Past
from evalstore.model.snapshot import Snapshot
from evalstore.stats.bootstrap import bootstrap

SUITE = Suite(critical=("refund-*",), command="simulated")
PUSHES, FIRST_TRIALS = 20, 5
ONE_TRIAL = (History("0"), History("1"))
STRETCHES = {f"gate, pushes {start + 1}-{start + 4}": start for start in range(0, PUSHES, 4)}
RIVALS = ("average", "any flip", "bootstrap")
COLUMNS = ("false block", *EDITS, *ENDINGS, "redrawn", "calls", "rounds")


class Push(NamedTuple):
    results: Snapshot
    blocked: set[int]
    """The rows that blocking findings name."""
    calls: float
    """Per case."""
    rounds: int


class Chain:
    """One suite and the versions that have landed, newest first."""

    def __init__(self, random: Random, chances: Chances, first_trials: int) -> None:
        self.random, self.chances, self.table = random, chances, table(len(chances))
        first = Column.of(History(self._trials(chance, first_trials)) for chance in chances)
        self.landed = [Snapshot(self.table, first)]

    def _trials(self, chance: float, count: int) -> str:
        return "".join(["01"[self.random.random() < chance] for _ in range(count)])

    def push(self, edit: Edit, after: Sequence[Snapshot] = (), *, follow_all: bool = False) -> Push:
        """Do what `evalstore run` does: one trial a case, then rounds of reruns until none is asked for.

        `follow_all` is `run --rerun`, which goes on although the push is certainly blocked.
        """
        chances = [edit.get(row, chance) for row, chance in enumerate(self.chances)]
        draw, lineage = self.random.random, [*after, *self.landed]
        histories = Column(ONE_TRIAL, bytes([draw() < chance for chance in chances]))
        calls, rounds = len(chances), 0
        while True:
            results = Snapshot(self.table, histories)
            comparison = Comparison(lineage[0], results, SUITE, Past(Lineage(lineage)))
            decision = decide(Situation(SUITE, comparison))
            wanted = Reruns(decision).next_round() if follow_all else Reruns(decision).until_settled()
            if not wanted:
                break
            longer = [
                History(histories[row].scheduled, histories[row].reruns + self._trials(chances[row], count))
                for row, count in wanted.items()
            ]
            histories = histories.put(list(wanted), Column.of(longer))
            calls, rounds = calls + sum(wanted.values()), rounds + 1
        blocked = {row for finding in decision.findings if finding.level == "block" for row in finding.rows}
        return Push(results, blocked, calls / len(chances), rounds)

    def rivals(self, push: Push) -> Iterator[tuple[str, bool]]:
        """They see one trial a case on each side."""
        old, new = (side.histories.map(lambda each: int(each.scheduled[0])) for side in (self.landed[0], push.results))
        changes: Counter[float] = old.zip(new, lambda before, now: float(now - before)).counts()
        net = changes[1] - changes[-1]
        yield "average", net < -0.05 * len(old)
        yield "any flip", changes[-1] > 0
        yield "bootstrap", net < 0 and bootstrap(changes, self.random.getrandbits(32), resamples=400)[1] < 0


Scores = dict[tuple[str, str], float]
"""What one chain measured, by rule and column."""


def _damage(chain: Chain, rule: str, names: Sequence[str], with_rivals: bool = False) -> Scores:
    """The gate scores only by naming a damaged case. A rival scores by any block."""
    scores: Scores = {}
    for name in names:
        if edit := EDITS[name](chain.random, chain.chances):
            push = chain.push(edit)
            scores[rule, name] = any(edit[row] < chain.chances[row] for row in push.blocked & edit.keys())
            scores |= {(rival, name): blocks for rival, blocks in chain.rivals(push)} if with_rivals else {}
    return scores


def _endings(chain: Chain) -> Scores:
    """Let one critical case of each kind end up never passing. Every push lands, and any of them may name it."""
    large, stories = rows(len(chain.chances))[1], {}
    for name, ending in ENDINGS.items():
        for row in some(chain.random, chain.chances, [row for row in large if row not in stories], 1, *ending.start):
            stories[row] = name
    caught: set[int] = set()
    later: list[Snapshot] = []
    for number in range(max(len(ending.chances) for ending in ENDINGS.values())):
        steps = {row: ENDINGS[name].chances[: number + 1] for row, name in stories.items()}
        push = chain.push({row: chances[-1] for row, chances in steps.items()}, after=later, follow_all=True)
        # Only a block after the case has begun to get worse counts.
        caught.update(
            row for row in push.blocked & steps.keys() if steps[row][-1] < max(chain.chances[row], *steps[row])
        )
        later.insert(0, push.results)
    return {("gate", name): row in caught for row, name in stories.items()}


def _harmless(rule: str, pushes: Sequence[Push]) -> Scores:
    return {
        (rule, "false block"): fmean(bool(push.blocked) for push in pushes),
        (rule, "calls"): fmean(push.calls for push in pushes),
        (rule, "rounds"): fmean(push.rounds for push in pushes),
    }


def simulate(world: World, cases: int, seed: str) -> Scores:
    random = Random(seed)
    chances = world.draw(random, cases)
    scores = _harmless("gate, cold", [Chain(random, chances, 1).push({})])
    chain = Chain(random, chances, FIRST_TRIALS)
    scores |= _damage(chain, "gate, first push", ["1 critical"])
    pushes: list[Push] = []
    rivals: dict[str, list[bool]] = defaultdict(list)
    for _ in range(PUSHES):
        pushes.append(chain.push({}))
        for rival, blocks in chain.rivals(pushes[-1]):
            rivals[rival].append(blocks)
        chain.landed.insert(0, pushes[-1].results)  # A false block is approved, and lands too.
    scores |= _harmless("gate, first push", pushes[:1]) | _harmless("gate", pushes)
    # The first version's five trials leave the records at push 11, so no stretch can stand for another.
    for name, start in STRETCHES.items():
        scores |= _harmless(name, pushes[start : start + 4])
    scores |= {(rival, "false block"): fmean(blocks) for rival, blocks in rivals.items()}
    scores |= _damage(chain, "gate", list(EDITS), with_rivals=True)
    scores |= _endings(chain)
    redrawn = dict(zip(random.sample(range(cases), cases // 20), world.draw(random, cases // 20), strict=True))
    scores["gate", "redrawn"] = bool(chain.push(redrawn).blocked)
    return scores


def _cell(column: str, values: Sequence[float]) -> str:
    """A mean and its standard error. Chains are independent; the pushes of one chain are not."""
    if len(values) < 2:
        return ""
    scale, digits = (1, 3) if column == "calls" else (1, 1) if column == "rounds" else (100, 1)
    mean, error = scale * fmean(values), scale * stdev(values) / sqrt(len(values))
    return f"{mean:.{digits}f} ±{error:.{digits}f}" if error and column != "rounds" else f"{mean:.{digits}f}"


def report(world: World, cases: int, chains: int, seed: int) -> Iterator[str]:
    started = time.process_time()
    measured: dict[tuple[str, str], list[float]] = defaultdict(list)
    for number in range(chains):
        for key, value in simulate(world, cases, f"{seed} {world.name} {cases} {number}").items():
            measured[key].append(float(value))
    seconds = time.process_time() - started
    yield f"\n{world.name}: {cases:,} cases, {world.disagreement:.1%} disagreement, {chains} chains, {seconds:.0f} s\n"
    yield "| " + " | ".join(["rule", *COLUMNS]) + " |"
    yield "|---" + "|--:" * len(COLUMNS) + "|"
    for rule in (*RIVALS, "gate", *STRETCHES, "gate, first push", "gate, cold"):
        yield "| " + " | ".join([rule, *(_cell(column, measured[rule, column]) for column in COLUMNS)]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--world", action="append", choices=[world.name for world in WORLDS])
    parser.add_argument("--cases", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--chains", type=int, nargs="+", default=[200, 80], help="one number for each of --cases")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if len(given.cases) != len(given.chains) or min(given.cases) < 50:
        parser.error("--cases takes sizes from 50 up, and --chains one number for each")
    files = [file for path in given.paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    for world in map(fitted, files) if files else [w for w in WORLDS if not given.world or w.name in given.world]:
        for cases, chains in zip(given.cases, given.chains, strict=True):
            print("\n".join(report(world, cases, chains, given.seed)), flush=True)


if __name__ == "__main__":
    main()
