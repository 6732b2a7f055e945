"""How often the gate's tests on metrics cry wolf, and how often they catch a real fall.

    python benchmarks/metrics.py FOLDER [--pushes N]

FOLDER holds suites that were run under several prompts. Either `edits/*.json`, each with `ids`, `types` (or null) and
`versions`, where a version has `passed` (a character a case) and `scores` (a list a name); or `azure-rag/*.jsonl`, a
plain result file a run. With no FOLDER, only the simulated part runs. Every push goes through the real rules.

For the reruns of a critical score, the data has no repeats, so each rerun is the case's value under a prompt that is a
harmless edit away. That flatters reruns. A case that the edit really broke stays broken, so expect a rate between the
two rows.

Of the critical cases, 0.3 to 2.2% lose half a scale in a harmless edit, which takes 1 to 10 reruns a push. In the
noisiest suite it is 12.6%, and 65 reruns. After 12 such versions, at most 0.9% of pushes are blocked for a slide.

Taking a quarter of the scale off half the critical cases was caught as a group's fall at least 99% of the time for 11
of 12 scores. For the noisiest it was 60%.

On unchanged simulated data, ten rules blocked at most 2.1% of pushes. Single critical cases blocked nearly all the
rest, since one score there is a coin toss between 0 and 1, and nothing is rerun.
"""

import argparse
import json
from array import array
from collections import Counter
from itertools import permutations
from math import nan
from pathlib import Path
from random import Random

from evalstore import config
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import decide
from evalstore.gate.finding import verdict_of
from evalstore.gate.reruns import Reruns
from evalstore.gate.situation import Situation
from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import Column
from evalstore.model.fresh import FreshRun
from evalstore.model.history import History
from evalstore.model.lineage import Lineage, Past
from evalstore.model.metrics import BUILT_IN
from evalstore.model.recorded import Recorded

NEUTRAL = 0.02
"""A neutral edit moves the pass rate by no more than this."""
SINGLE_CASES = {"case-score-drop", "score-missing"}


def results(sizes, scores, repeats=1, reruns=None):
    """Return results with no verdicts. `sizes` gives the cases of each type, and `scores` a value for each trial.

    `reruns` gives the further trials of each case, whose values follow its scheduled ones.
    """
    n = sum(sizes.values())
    groups = [Group("", name, size) for name, size in sizes.items()]
    table = CaseTable(groups, Column.full((), n), lambda: list(map(str, range(n))), lambda: array("Q", bytes(8 * n)))
    numbers = {name if name in BUILT_IN else f"scores.{name}": array("d", v) for name, v in scores.items()}
    histories = Column.of(History("n" * repeats, "n" * more) for more in reruns or [0] * n)
    return Recorded([FreshRun(table, histories, numbers, {})])


def suite_of(text):
    return config.parse(f'watch = ["p"]\ncritical = ["critical*"]\n{text}'.encode())["default"]


def decided(suite, lineage, new):
    return decide(Situation(suite, Comparison(lineage[0], new, suite, Past(Lineage(lineage)))))


def verdict(decision):
    """Return "group" or "case" for a block, by whether a group's test blocks or only single critical cases do."""
    blocks = {finding.rule for finding in decision.findings if finding.level == "block"}
    if blocks:
        return "case" if blocks <= SINGLE_CASES else "group"
    return verdict_of(decision.findings)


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


class RealSuite:
    """Draws up to 200 cases of a real suite, and pairs of its versions that differ by a neutral edit."""

    def __init__(self, versions, critical, random):
        self.random, self.for_reruns = random, Random(1)
        self.pairs = [(old, new) for old, new in permutations(versions, 2) if abs(old[0] - new[0]) <= NEUTRAL]
        self.ranges = {}
        for name in versions[0][1]:
            seen = [value for _, scores in versions for value in scores[name] if value is not None]
            self.ranges[name] = (int(min(seen)), max(1, round(max(seen))))
        tables = [f"[metrics.{name}]\nbetter = 'higher'\nrange = {list(ends)}\n" for name, ends in self.ranges.items()]
        self.suite = suite_of("".join(tables))
        self.cases = len(next(iter(versions[0][1].values())))
        self.sizes = {"critical": critical, "other": min(200, self.cases) - critical}

    def some_rows(self):
        return self.random.sample(range(self.cases), sum(self.sizes.values()))

    def values(self, version, rows):
        scores = version[1]
        return {name: [nan if scores[name][row] is None else scores[name][row] for row in rows] for name in scores}

    def like(self, version):
        """Return the versions that differ from this one by a neutral edit, and itself."""
        return [version, *(new for old, new in self.pairs if old is version)]

    def with_reruns(self, baseline, version, rows):
        """Follow `run`'s reruns to their end. Each is the case's value in a version like the candidate."""
        suite, alike = self.suite._replace(command="simulated"), self.like(version)
        trials = [[version] for _ in rows]
        while True:
            scores = {name: [] for name in self.ranges}
            for row, own in zip(rows, trials, strict=True):
                for source in own:
                    for name, (value,) in self.values(source, [row]).items():
                        scores[name].append(value)
            reruns = [len(own) - 1 for own in trials]
            decision = decided(suite, [baseline], results(self.sizes, scores, reruns=reruns))
            wanted = Reruns(decision).until_settled()
            if not wanted:
                return decision, sum(reruns)
            for row, times in wanted.items():
                trials[row] += self.for_reruns.choices(alike, k=times)


def real_pushes(real, pushes):
    """Count the verdicts on neutral edits, and on the same with a quarter of a scale off half of a critical type."""
    neutral, caught, half = Counter(), Counter(), real.sizes["critical"] // 2
    for _ in range(pushes):
        rows = real.some_rows()
        before, after = real.random.choice(real.pairs)
        baseline, new = results(real.sizes, real.values(before, rows)), real.values(after, rows)
        decision = decided(real.suite, [baseline], results(real.sizes, new))
        neutral[verdict(decision)] += 1
        neutral["broken cases"] += len({loss.row for loss in decision.metrics.losses})
        if verdict(decision) == "case":
            decision, calls = real.with_reruns(baseline, after, rows)
            neutral["case, with reruns"] += verdict(decision) in ("case", "group")
            neutral["reruns"] += calls
        for name, (low, high) in real.ranges.items():
            hurt = [max(value - (high - low) / 4, low) for value in new[name][:half]] + new[name][half:]
            caught[name] += verdict(decided(real.suite, [baseline], results(real.sizes, new | {name: hurt}))) == "group"
    return neutral, caught


def pushes_with_history(real, pushes):
    """Count the slides and the broken cases of neutral edits, after 12 versions that differ by neutral edits too."""
    slides = broken = 0
    for _ in range(pushes):
        rows, alike = real.some_rows(), real.like(real.random.choice(real.pairs)[0])
        after = real.random.choice(alike)
        earlier = real.random.choices([each for each in real.like(after) if each in alike], k=12)
        lineage = [results(real.sizes, real.values(version, rows)) for version in earlier]
        decision = decided(real.suite, lineage, results(real.sizes, real.values(after, rows)))
        slides += any(found.since is not None for found in decision.metrics.moves)
        broken += len({loss.row for loss in decision.metrics.losses if loss.state.broke})
    return slides, broken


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
        verdicts[verdict(decided(suite, [old], new))] += 1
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
        print("Neutral edits, in percent of pushes; cases that break, in percent of the critical ones.\n")
        one_edit = "Group blocks | Warns | Cases that break | Case blocks | With reruns | Reruns"
        print(f"| Suite | {one_edit} | After 12 versions: slides | Cases that break | Caught |")
        print("|---" + "|--:" * 8 + "|---|")
    for name, versions in real_suites(options.folder) if options.folder else ():
        real = RealSuite(versions, options.cases, Random(0))
        neutral, caught = real_pushes(real, options.pushes)
        counts = [neutral["group"], neutral["warn"], neutral["broken cases"] / options.cases, neutral["case"]]
        cells = [*map(share, counts), share(neutral["case, with reruns"]), f"{neutral['reruns'] / options.pushes:.1f}"]
        slides, broken = pushes_with_history(real, options.pushes)
        cells += [share(slides), share(broken / options.cases)]
        cells.append(", ".join(f"{score} {share(n)}" for score, n in caught.items()))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("\n| Ten rules on unchanged data | Baseline trials | Group blocks | Case blocks | Warns |")
    print("|---" + "|--:" * 4 + "|")
    for margin in ("", "'0%'", "'5%'"):
        for repeats in (1, 5):
            verdicts = noisy_pushes(margin, repeats, options.pushes, Random(0))
            rules = f"margins of {margin[1:-1]}" if margin else "no rules"
            cells = [share(verdicts[kind]) for kind in ("group", "case", "warn")]
            print(f"| {rules} | {repeats} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
