"""Pushes made from real prompt edits: harmless ones, and the same ones with a break planted on top."""

import json
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import permutations
from pathlib import Path
from random import Random
from typing import NamedTuple

from edits_sentences import SLICES, UNRELATED

from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import Column
from evalstore.model.fresh import FreshRun
from evalstore.model.history import History
from evalstore.model.recorded import Recorded
from evalstore.model.snapshot import Snapshot

NEUTRAL, SMALL, LARGE_SHARE = 0.02, 7, 0.3
_HISTORIES = (History("0"), History("1"), History("e"))
_CODES = bytes.maketrans(b"01-", b"\0\1\2")


class RealSuite(NamedTuple):
    name: str
    types: list[str] | None
    versions: list[str]
    """A character a case: 1, 0, or - for missing."""
    neutral: list[tuple[int, int]]
    """Pairs of different prompts whose pass rates are within `NEUTRAL`."""

    @staticmethod
    def read(path: Path) -> RealSuite:
        data = json.loads(path.read_text(encoding="utf-8"))
        versions = [version["passed"] for version in data["versions"]]
        prompts = [version.get("prompt", at) for at, version in enumerate(data["versions"])]
        rates = [marks.count("1") / (len(marks) - marks.count("-")) for marks in versions]
        neutral = [
            (old, new)
            for old, new in permutations(range(len(versions)), 2)
            if prompts[old] != prompts[new] and abs(rates[old] - rates[new]) <= NEUTRAL + 1e-9
        ]
        return RealSuite(name=path.stem, types=data["types"], versions=versions, neutral=neutral)

    @property
    def size(self) -> int:
        return len(self.versions[0])


class Push(NamedTuple):
    versions: list[str]
    """Oldest first; the last two are the baseline and the candidate."""
    types: list[str]
    inputs: list[str]
    planted: Sequence[int] = ()

    def passing(self) -> list[int]:
        """Return the cases that pass on both sides."""
        return [case for case, pair in enumerate(zip(*self.versions[-2:], strict=True)) if pair == ("1", "1")]

    def breaking(self, cases: Sequence[int]) -> Push:
        return self._replace(versions=[*self.versions[:-1], failing(self.versions[-1], cases)], planted=cases)

    def snapshots(self) -> tuple[list[int], list[Snapshot]]:
        """Return the case of each row, and the versions, newest first."""
        order = sorted(range(len(self.types)), key=self.types.__getitem__)
        groups = [Group("", str(name), size) for name, size in sorted(Counter(self.types).items())]
        ids = [f"case-{case}" for case in order]
        table = CaseTable(groups, Column.full((), len(ids)), lambda: ids, lambda: array("Q", bytes(8 * len(ids))))
        texts = {"input": [self.inputs[case].encode() for case in order]}
        columns = [
            Column(_HISTORIES, bytes(map(marks.encode().translate(_CODES).__getitem__, order)))
            for marks in reversed(self.versions)
        ]
        candidate = Recorded([FreshRun(table, columns[0], {}, texts)])
        return order, [candidate, *(Snapshot(table, histories) for histories in columns[1:])]


def failing(marks: str, cases: Sequence[int]) -> str:
    changed = list(marks)
    for case in cases:
        changed[case] = "0"
    return "".join(changed)


def unrelated_inputs(random: Random, cases: int) -> list[str]:
    """A suite with more cases than there are sentences gives each case two."""
    if cases <= len(UNRELATED):
        return random.sample(UNRELATED, cases)
    return [" ".join(random.sample(UNRELATED, 2)) for _ in range(cases)]


def harmless(random: Random, suite: RealSuite, cases: int, older: int, *, own_types: bool = False) -> Push:
    """Draw cases and a neutral edit. The small type is dealt among cases that pass, so that all of it can break."""
    pair = random.choice(suite.neutral)
    others = [at for at in range(len(suite.versions)) if at not in pair]
    chosen = [*random.sample(others, older), *pair]
    drawn = random.sample(range(suite.size), cases)
    versions = ["".join(map(suite.versions[at].__getitem__, drawn)) for at in chosen]
    push = Push(versions=versions, types=[], inputs=unrelated_inputs(random, cases))
    if own_types and suite.types:
        return push._replace(types=[suite.types[case] for case in drawn])
    small = set(random.sample([case for case in range(cases) if versions[-2][case] == "1"], SMALL))
    large = ["large"] * round(LARGE_SHARE * cases)
    dealt = large + [("second", "third")[at % 2] for at in range(cases - SMALL - len(large))]
    random.shuffle(dealt)
    return push._replace(types=["small" if case in small else dealt.pop() for case in range(cases)])


def _small_type(_: Random, push: Push) -> Push:
    return push.breaking([case for case, name in enumerate(push.types) if name == "small"])


def unlabelled_slice(random: Random, push: Push, name: str = "") -> Push:
    cases, inputs = random.sample(push.passing(), SMALL), list(push.inputs)
    for case, sentence in zip(cases, random.sample(SLICES[name or random.choice(list(SLICES))], SMALL), strict=True):
        inputs[case] = sentence
    return push.breaking(cases)._replace(inputs=inputs)


def _large_type(random: Random, push: Push) -> Push:
    passing = [case for case in push.passing() if push.types[case] == "large"]
    return push.breaking(random.sample(passing, min(len(passing), round(0.2 * push.types.count("large")))))


BREAKS: dict[str, Callable[[Random, Push], Push]] = {
    "Small type": _small_type,
    "Unlabelled slice": unlabelled_slice,
    "Type -20": _large_type,
    "7 unrelated": lambda random, push: push.breaking(random.sample(push.passing(), SMALL)),
    "Suite -5": lambda random, push: push.breaking(random.sample(push.passing(), round(0.05 * len(push.types)))),
}


def walk(random: Random, suite: RealSuite, cases: int, pushes: int, *, loss: float) -> list[Push]:
    """Push neutral edits one after another, after eight of them. Each also breaks a share of the cases for good."""
    centre = random.choice(suite.neutral)[0]
    alike = [centre, *(new for old, new in suite.neutral if old == centre)]
    order = [centre]
    while len(order) < 8 + pushes:
        order.append(random.choice([at for at in alike if at != order[-1]]))
    drawn = random.sample(range(suite.size), cases)
    versions = ["".join(map(suite.versions[at].__getitem__, drawn)) for at in order]
    types, inputs = [f"type-{case % 3}" for case in range(cases)], unrelated_inputs(random, cases)
    landed, broken, result = versions[:8], [], []
    for version in versions[8:]:
        push = Push(versions=[*landed, failing(version, broken)], types=types, inputs=inputs)
        push = push.breaking(random.sample(push.passing(), round(loss * cases)))
        broken += push.planted
        landed = push.versions
        result.append(push)
    return result
