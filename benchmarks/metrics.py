"""How often the gate's tests on metrics cry wolf, and how often they catch a real fall.

    python benchmarks/metrics.py FOLDER [--pushes N]

FOLDER holds suites that were run under several prompts. Either `edits/*.json`, each with `ids`, `types` (or null) and
`versions`, where a version has `passed` (a character a case) and `scores` (a list a name); or `azure-rag/*.jsonl`, a
plain result file a run. With no FOLDER, only the simulated part runs. Every push goes through the real rules.
"""

import argparse
import json
from array import array
from collections import Counter
from itertools import permutations
from pathlib import Path
from random import Random

from evalstore import config
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import decide
from evalstore.gate.situation import Situation
from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import Column
from evalstore.model.fresh import FreshRun
from evalstore.model.history import History
from evalstore.model.metrics import BUILT_IN
from evalstore.model.recorded import Recorded

NEUTRAL = 0.02
"""A neutral edit moves the pass rate by no more than this."""


def results(sizes, scores, repeats=1):
    """Return results with no verdicts. `sizes` gives the cases of each type, and `scores` a value for each trial."""
    n = sum(sizes.values())
    groups = [Group("", name, size) for name, size in sizes.items()]
    table = CaseTable(groups, Column.full((), n), lambda: list(map(str, range(n))), lambda: array("Q", bytes(8 * n)))
    numbers = {name if name in BUILT_IN else f"scores.{name}": array("d", v) for name, v in scores.items()}
    return Recorded([FreshRun(table, Column.full(History("n" * repeats), n), numbers, {})])


def suite_of(text):
    return config.parse(f'watch = ["p"]\ncritical = ["critical*"]\n{text}'.encode())["default"]


def verdict(suite, old, new):
    levels = {finding.level for finding in decide(Situation(suite, Comparison(old, new, suite))).findings}
    return "block" if "block" in levels else "warn" if "warn" in levels else "pass"


def real_suites(folder):
    """Yield each suite's name, and its versions as (pass rate, scores by name)."""
    for path in sorted(folder.glob("edits/*.json")):
        versions = [each for each in json.loads(path.read_text())["versions"] if each.get("scores")]
        if versions:
            yield path.stem, [(each["passed"].count("1") / len(each["passed"]), each["scores"]) for each in versions]
    runs = [list(map(json.loads, path.read_text().splitlines())) for path in sorted(folder.glob("azure-rag/*.jsonl"))]
    runs = [sorted(rows, key=lambda row: row["id"]) for rows in runs]
    if runs:
        scores = [{name: [row[name] for row in rows] for name in ("score", "relevance")} for rows in runs]
        rates = [sum(row["passed"] for row in rows) / len(rows) for rows in runs]
        yield "azure-rag", list(zip(rates, scores, strict=True))


def real_pushes(versions, size, pushes, random):
    """Count the verdicts on neutral edits, and on the same with a quarter of a scale off half of a critical type."""
    pairs = [(old, new) for (a, old), (b, new) in permutations(versions, 2) if abs(a - b) <= NEUTRAL]
    names = list(versions[0][1])
    seen = {name: [v for _, scores in versions for v in scores[name] if v is not None] for name in names}
    ranges = {name: (int(min(seen[name])), max(1, round(max(seen[name])))) for name in names}
    suite = suite_of("".join(f"[metrics.{n}]\nbetter = 'higher'\nrange = {list(ranges[n])}\n" for n in names))
    total = min(200, len(versions[0][1][names[0]]))
    sizes = {"critical": size, "other": total - size}
    neutral, caught = Counter(), Counter()
    for _ in range(pushes):
        rows = random.sample(range(len(versions[0][1][names[0]])), total)
        old, new = (
            {name: [float("nan") if side[name][row] is None else side[name][row] for row in rows] for name in names}
            for side in random.choice(pairs)
        )
        baseline = results(sizes, old)
        neutral[verdict(suite, baseline, results(sizes, new))] += 1
        for name, (low, high) in ranges.items():
            hurt = [max(value - (high - low) / 4, low) for value in new[name][: size // 2]] + new[name][size // 2 :]
            caught[name] += verdict(suite, baseline, results(sizes, new | {name: hurt})) == "block"
    return neutral, caught


def noisy_pushes(margin, repeats, pushes, random):
    """Count the verdicts on a suite that does not change, under ten rules. The baseline has `repeats` trials."""
    sizes = {"critical-large": 60, "critical-small": 7, "other": 133}
    draws = {
        "faithfulness": lambda level: min(1, max(0, level + random.gauss(0, 0.15))),
        "groundedness": lambda level: 5 if random.random() < 0.5 + level / 2 else random.randint(1, 4),
        "recall": lambda level: float(random.random() < level),
        "latency": lambda level: level * random.lognormvariate(0, 0.5),
        "cost": lambda level: level * random.lognormvariate(-6, 0.3),
    }
    rules = [f"metric = '{name}'\nmax_drop = {margin}" for name in list(draws)[:3]]
    rules += [f"{rule}\ntypes = ['critical*']" for rule in rules]
    rules += [f"metric = 'latency'\nstat = '{stat}'\nmax_rise = {margin}" for stat in ("mean", "p50", "p95")]
    rules.append(f"metric = 'cost'\nmax_rise = {margin}")
    suite, verdicts = suite_of("".join(f"[[rules]]\n{rule}\n" for rule in rules) if margin else ""), Counter()
    for _ in range(pushes):
        levels = [random.betavariate(6, 1.5) for _ in range(200)]
        old, new = (
            results(sizes, {name: [draw(x) for x in levels for _ in range(k)] for name, draw in draws.items()}, k)
            for k in (repeats, 1)
        )
        verdicts[verdict(suite, old, new)] += 1
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--pushes", type=int, default=1000)
    parser.add_argument("--cases", type=int, default=60, help="the size of the critical type")
    options = parser.parse_args()

    def share(n):
        return f"{100 * n / options.pushes:.1f}"

    if options.folder:
        print("| Suite | Neutral: blocked | Neutral: warned | Caught, by the score that fell |\n|---|--:|--:|---|")
    for name, versions in real_suites(options.folder) if options.folder else ():
        neutral, caught = real_pushes(versions, options.cases, options.pushes, Random(0))
        found = ", ".join(f"{score} {share(n)}" for score, n in caught.items())
        print(f"| {name} | {share(neutral['block'])} | {share(neutral['warn'])} | {found} |", flush=True)
    print("\n| Ten rules on unchanged data | Baseline trials | Blocked | Warned |\n|---|--:|--:|--:|")
    for margin in ("", "'0%'", "'5%'"):
        for repeats in (1, 5):
            verdicts = noisy_pushes(margin, repeats, options.pushes, Random(0))
            rules = f"margins of {margin[1:-1]}" if margin else "no rules"
            print(f"| {rules} | {repeats} | {share(verdicts['block'])} | {share(verdicts['warn'])} |", flush=True)


if __name__ == "__main__":
    main()
