"""Measure a real judge's agreement with people, and how often the gate blocks a worse judge and an equal one.

python benchmarks/judges.py FILE

FILE has `items`: answers with `input`, `output` and `expected`, people's verdict in `human`, and a judge's in `gpt-4`.
"""

import argparse
import contextlib
import json
import random
import subprocess
import tempfile
from collections.abc import Callable
from itertools import product
from math import comb, prod
from pathlib import Path
from typing import Any

from click.testing import CliRunner

from evalstore.cli import cli
from evalstore.gate.agreement import agreement_change
from evalstore.model.grades import Grade
from evalstore.model.trial import FAIL, PASS, Trial

Item = dict[str, Any]
Judge = Callable[[Item, random.Random], bool]
WORSE_BY = 0.10


def _recorded_agreement(items: list[Item]) -> str:
    """Record the judge's verdicts in a new repository, and give it people's as grades."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        subprocess.run(["git", "init", "--quiet"], check=True)
        Path("evalstore.toml").write_text('watch = ["rubric"]\nmask_personal = false\n')
        Path("rubric").write_text("gpt-4")
        for name, column in (("judge.jsonl", "gpt-4"), ("people.jsonl", "human")):
            rows = [{"id": at, "output": item["output"], "passed": item[column]} for at, item in enumerate(items)]
            Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        CliRunner().invoke(cli, ["record", "judge.jsonl"])
        return CliRunner().invoke(cli, ["grade", "--file", "people.jsonl"]).output.splitlines()[1]


def _real(item: Item, chance: random.Random) -> bool:
    return bool(item["gpt-4"])


def _by_words(item: Item, chance: random.Random) -> bool:
    return any(answer.casefold() in item["output"].casefold() for answer in item.get("expected", ()))


def _pairs(items: list[Item]) -> dict[str, tuple[Judge, Judge]]:
    """Return the old judge and the new one, for each way in which they may differ."""
    right = sum(item["gpt-4"] == item["human"] for item in items) / len(items)
    passing_rightly = sum(item["gpt-4"] and item["human"] for item in items) / len(items)
    passing_wrongly = sum(item["gpt-4"] and not item["human"] for item in items) / len(items)
    failing_rightly = right - passing_rightly
    failing_wrongly = 1 - right - passing_wrongly

    def flipping(of_passes: float, of_failures: float) -> Judge:
        return lambda item, chance: item["gpt-4"] != (chance.random() < (of_passes if item["gpt-4"] else of_failures))

    def unrelated(agreement: float) -> Judge:
        return lambda item, chance: item["human"] == (chance.random() < agreement)

    careless = WORSE_BY / (2 * right - 1)
    return {
        "worse: flips some verdicts": (_real, flipping(careless, careless)),
        "worse: passes more": (_real, flipping(0, WORSE_BY / (failing_rightly - failing_wrongly))),
        "worse: fails more": (_real, flipping(WORSE_BY / (passing_rightly - passing_wrongly), 0)),
        "worse: errs on unrelated answers": (_real, unrelated(right - WORSE_BY)),
        "worse: looks for the expected words": (_real, _by_words),
        "equal: each flips 5% of its verdicts": (flipping(0.05, 0.05), flipping(0.05, 0.05)),
        "equal: errs on unrelated answers": (_real, unrelated(right)),
    }


def _draw(graded: list[tuple[Item, Grade]], judges: tuple[Judge, Judge], chance: random.Random) -> tuple[bool, float]:
    """Return whether the gate blocks the new judge, and the change in agreement."""
    before, now = ({grade.key: judge(item, chance) for item, grade in graded} for judge in judges)
    change = agreement_change([grade for _, grade in graded], before, now)
    return change.is_clearly_lower, (change.now.agrees - change.before.agrees) / len(graded)


def _best_power(grades: int, old: float, new: float) -> float:
    """Return the most that any test could catch of two judges with unrelated errors, given their agreements.

    It may block 5% of the pairs in which both have the mean agreement. By Neyman and Pearson, the best one blocks the
    counts that the difference makes likeliest.
    """

    def chances(agreement: float) -> list[float]:
        return [comb(grades, n) * agreement**n * (1 - agreement) ** (grades - n) for n in range(grades + 1)]

    equal = chances((old + new) / 2)
    if_equal, if_worse = map(prod, product(equal, equal)), map(prod, product(chances(old), chances(new)))
    counts = [pair for pair in zip(if_equal, if_worse, strict=True) if pair[0]]
    blocked = caught = 0.0
    for wrongly, rightly in sorted(counts, key=lambda pair: pair[1] / pair[0], reverse=True):
        if blocked < 0.05:
            blocked, caught = blocked + wrongly, caught + rightly
    return caught


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--grades", type=int, default=200)
    parser.add_argument("--draws", type=int, default=5000)
    options = parser.parse_args()
    everything = json.loads(options.file.read_text("utf-8"))["items"]
    items = [item for item in everything if item["human"] is not None and item.get("gpt-4") is not None]
    print(f"{len(items):,} of {len(everything):,} answers have both verdicts. {_recorded_agreement(items)}")
    graded = []
    for at, item in enumerate(items):
        trial = Trial(str(at), PASS if item["human"] else FAIL, output=item["output"])
        graded.append((item, Grade.of(trial, 0, "", "")))
    for name, judges in _pairs(items).items():
        chance = random.Random(name)
        draws = [_draw(chance.sample(graded, options.grades), judges, chance) for _ in range(options.draws)]
        blocked, change = (sum(column) / len(draws) for column in zip(*draws, strict=True))
        print(f"{name:40} {100 * change:+5.1f} points, blocked in {blocked:.1%}")
    right = sum(item["gpt-4"] == item["human"] for item in items) / len(items)
    best = _best_power(options.grades, right, right - WORSE_BY)
    print(f"No 5% test can block the worse judge with unrelated errors in more than {best:.0%}")


if __name__ == "__main__":
    main()
