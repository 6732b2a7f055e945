"""Push real prompt edits through evalstore's own gate, with and without a planted break.

python benchmarks/edits.py FOLDER

FOLDER has a JSON file for each suite, with its `types` (or null) and its `versions`. A version has `passed`, a
character for each case (1, 0, or - for missing), and may have `prompt`, which is equal for reruns of one prompt.
Every suite that is large enough weighs the same. All figures are percentages of pushes.

- With the suites' own types, more harmless edits are flagged: 11% at 200 cases and 19% at 1,000. With history, it is
  3.5% and 7.4%.
- At 50 cases (`--only 50 --pushes 200`), 3.5% are flagged, or 2.8% with history. A suite's fall of 5 points is caught
  only 17% or 45% of the time there.
- A subject needs a shared word in about 4 of 7 inputs. With 3, 31% are caught, or 84% with history.
- Large suites are sampled. Among 100,000 cases a 7-case slice was missed, and a 30-case one found.

Sampling error is about 0.5 for *harmless*. History moves the two rivals by less than 3 points.

At 1,000 cases, with 100 pushes on each of 5 or 6 suites:

| Cases, history | Rule | Harmless | Small type | Slice | Type | Unrelated | Suite |
| 1,000, none | evalstore | 0.8 | 100 | 99.5 | 100 | 4.3 | 89.0 |
| 1,000, 8 versions | evalstore | 1.6 | 100 | 99.6 | 100 | 7.4 | 99.0 |
| 1,000, 8 versions | Average | 0 | 0 | 0 | 81.2 | 0 | 54.0 |
| 1,000, 8 versions | McNemar | 8.2 | 20.2 | 20.6 | 99.8 | 20.6 | 98.0 |
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from edits_pushes import BREAKS, Push, RealSuite, harmless, unlabelled_slice, walk
from edits_sentences import SLICES

from evalstore.config import Suite
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import decide
from evalstore.gate.situation import Situation
from evalstore.model.lineage import Lineage, Past
from evalstore.stats.significance import mcnemar

SUITE = Suite(unreviewed="unusual")
HISTORIES = {"baseline only": 0, "8 versions": 7}
HARMLESS = "Harmless"
SLIDE_PUSHES = (5, 6, 8, 10, 12)
KNOWN_BREAKS = {"azure-rag_2023-12": 2, "llmdrift_prime-gpt-4": 1}
"""Suites whose last versions are known to be broken, and how many."""


def flagged(push: Push) -> bool:
    """The gate scores only if one `unusual` finding blocks and names at least half of the planted cases."""
    cases, (new, *lineage) = push.snapshots()
    findings = decide(Situation(SUITE, Comparison(lineage[0], new, SUITE, Past(Lineage(lineage))))).findings
    named = [{cases[row] for row in each.rows} for each in findings if (each.rule, each.level) == ("unusual", "block")]
    return any(2 * len(each.intersection(push.planted)) >= len(push.planted) for each in named)


def _flips(push: Push) -> tuple[int, int]:
    pairs = list(zip(*push.versions[-2:], strict=True))
    return pairs.count(("1", "0")), pairs.count(("0", "1"))


def _average(push: Push) -> bool:
    lost, won = _flips(push)
    return lost - won >= 0.05 * len(push.types)


def _mcnemar(push: Push) -> bool:
    lost, won = _flips(push)
    return lost > won and mcnemar(lost, won) <= 0.05


RULES: dict[str, Callable[[Push], bool]] = {
    "evalstore": flagged,
    "Average falls 5 points": _average,
    "McNemar, p <= 0.05": _mcnemar,
    "Any new failure": lambda push: _flips(push)[0] > 0,
}
"""A rival scores by any alarm, whichever cases it is about."""


def _table(title: str, columns: Sequence[str], rows: Iterable[tuple[str, Iterable[Sequence[bool]]]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, cells in rows:
        print(f"| {name} | {' | '.join(f'{100 * fmean(cell):.1f}' for cell in cells)} |", flush=True)


def _usable(suites: Sequence[RealSuite], cases: int, older: int) -> list[RealSuite]:
    return [each for each in suites if each.neutral and each.size >= cases and len(each.versions) >= older + 2]


def breaks(suites: Sequence[RealSuite], random: Random, cases: int, pushes: int, *, by_suite: bool) -> None:
    columns = [HARMLESS, *BREAKS]
    for history, older in HISTORIES.items():
        rows: dict[str, dict[str, list[bool]]] = {name: defaultdict(list) for name in RULES}
        usable = _usable(suites, cases, older)
        for suite in usable:
            for _ in range(pushes):
                push = harmless(random, suite, cases, older)
                planted = {name: plant(random, push) for name, plant in BREAKS.items()}
                for column, each in ({HARMLESS: push} | planted).items():
                    for name, rule in RULES.items():
                        rows[name][column].append(rule(each))
                    if by_suite:
                        rows.setdefault(suite.name, defaultdict(list))[column].append(rows["evalstore"][column][-1])
        title = f"{cases:,} cases, {history}; {len(usable)} suites, {pushes} pushes each"
        _table(title, columns, ((name, row.values()) for name, row in rows.items()))


def slices(suites: Sequence[RealSuite], random: Random, pushes: int) -> None:
    def caught(name: str, older: int) -> list[bool]:
        drawn = (harmless(random, suite, 200, older) for suite in _usable(suites, 200, older) for _ in range(pushes))
        return [flagged(unlabelled_slice(random, push, name)) for push in drawn]

    rows = ((name, [caught(name, older) for older in HISTORIES.values()]) for name in SLICES)
    _table("Unlabelled slices, 200 cases", list(HISTORIES), rows)


def own_types(suites: Sequence[RealSuite], random: Random, pushes: int) -> None:
    """Some of these alarms are real trades between types."""

    def alarms(cases: int, older: int) -> list[bool]:
        typed = [suite for suite in _usable(suites, cases, older) if suite.types]
        return [flagged(harmless(random, each, cases, older, own_types=True)) for each in typed for _ in range(pushes)]

    rows = ((f"{cases:,} cases", [alarms(cases, older) for older in HISTORIES.values()]) for cases in (200, 1000))
    _table("Harmless, with the suites' own types", list(HISTORIES), rows)


def slide(suites: Sequence[RealSuite], random: Random, walks: int) -> None:
    def walked(cases: int, loss: float) -> list[list[bool]]:
        drawn = (
            walk(random, suite, cases, max(SLIDE_PUSHES), loss=loss)
            for suite in _usable(suites, cases, 7)
            for _ in range(walks)
        )
        return [list(map(flagged, pushes)) for pushes in drawn]

    def row(cases: int) -> list[list[bool]]:
        level, sliding = walked(cases, 0), walked(cases, 0.01)
        alarms = [alarm for each in level for alarm in each]
        return [alarms, *([any(each[:pushes]) for each in sliding] for pushes in SLIDE_PUSHES)]

    columns = ["Each push, no slide", *(f"By push {pushes}" for pushes in SLIDE_PUSHES)]
    _table("A slide of a point a push", columns, ((f"{cases:,} cases", row(cases)) for cases in (200, 1000)))


def known_breaks(suites: Sequence[RealSuite]) -> None:
    """Each broken version follows each sound one, with no history and with the other sound ones as its history."""
    rows = []
    for suite in suites:
        sound = suite.versions[: len(suite.versions) - KNOWN_BREAKS.get(suite.name, 0)]
        types, inputs = suite.types or [""] * suite.size, [""] * suite.size
        for number, broken in enumerate(suite.versions[len(sound) :], len(sound) + 1):
            alone = [[baseline] for baseline in sound]
            together = [[*sound[at + 1 :], *sound[: at + 1]] for at in range(len(sound))]
            cells = [
                [flagged(Push(versions=[*landed, broken], types=types, inputs=inputs)) for landed in histories]
                for histories in (alone, together)
            ]
            rows.append((f"{suite.name}, version {number}", cells))
    _table("Real breaks", ["baseline only", "all sound versions"], rows)


def main() -> None:
    parts = ("50", "200", "1000", "slices", "own-types", "slide", "real")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pushes", type=int, default=100, help="for each suite and row of the main table")
    parser.add_argument("--only", choices=parts, action="append", help="run only this part")
    parser.add_argument("--by-suite", action="store_true", help="add a row for each suite")
    parser.add_argument("--seed", default="1")
    arguments = parser.parse_args()
    suites = [RealSuite.read(path) for path in sorted(arguments.folder.glob("*.json"))]
    if not _usable(suites, 1000, 7):
        parser.error(f"{arguments.folder} has no suite with 1,000 cases, 9 versions and a neutral edit")
    few = max(1, arguments.pushes // 10)
    for part in arguments.only or parts:
        random = Random(f"{arguments.seed} {part}")
        match part:
            case "50" | "200" | "1000":
                breaks(suites, random, int(part), arguments.pushes, by_suite=arguments.by_suite)
            case "slices":
                slices(suites, random, few)
            case "own-types":
                own_types(suites, random, arguments.pushes)
            case "slide":
                slide(suites, random, few)
            case "real":
                known_breaks(suites)


if __name__ == "__main__":
    main()
