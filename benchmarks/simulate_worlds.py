"""The suites that simulate.py pushes to: a pass chance for each case, and the ways in which an edit changes them."""

from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from evalstore.config import Suite
from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import Column
from evalstore.readers import ReadOptions
from evalstore.record.resultfiles import file_side

SMALL_TYPE, LARGE_SHARE = 7, 0.3
Chances = list[float]


class World(NamedTuple):
    name: str
    values: Chances
    weights: list[float]

    def draw(self, random: Random, cases: int) -> Chances:
        return random.choices(self.values, self.weights, k=cases)

    @property
    def disagreement(self) -> float:
        return sum(2 * p * (1 - p) * weight for p, weight in zip(self.values, self.weights, strict=True))


def made_up(name: str, flaky: float) -> World:
    """A flaky case's chance is uniform. Of the others, 86% always pass and the rest always fail."""
    uniform = [(step + 0.5) / 200 for step in range(200)]
    return World(name, [0.0, 1.0, *uniform], [0.14 * (1 - flaky), 0.86 * (1 - flaky), *[flaky / 200] * 200])


WORLDS = [made_up("deterministic", 0), made_up("mild", 0.05), made_up("heavy", 0.45)]


def fitted(path: Path) -> World:
    """Fit the distribution of pass chances to repeated trials, by maximum likelihood on a grid.

    Taking each case's own fraction instead would call every case that passed 10 of 10 perfectly stable.
    """
    results = file_side(str(path), Suite(), ReadOptions())[0].results
    assert results is not None
    seen = Counter(history.fraction for history in results.histories if history.batch)
    if all(trials == 1 for _, trials in seen):
        raise SystemExit(f"{path} has no repeated trials to fit.")
    grid = [step / 50 for step in range(51)]
    weights = [1 / len(grid)] * len(grid)
    for _ in range(1000):
        updated = [0.0] * len(grid)
        for (passes, trials), count in seen.items():
            joint = [w * p**passes * (1 - p) ** (trials - passes) for p, w in zip(grid, weights, strict=True)]
            scale = count / sum(joint) / seen.total()
            updated = [old + scale * each for old, each in zip(updated, joint, strict=True)]
        weights = updated
    return World(path.stem, grid, weights)


def rows(cases: int) -> tuple[range, range, range]:
    """Return the rows of the small critical type, the large critical type and the rest."""
    split = SMALL_TYPE + round(LARGE_SHARE * cases)
    return range(SMALL_TYPE), range(SMALL_TYPE, split), range(split, cases)


def table(cases: int) -> CaseTable:
    names = ("refund-es", "refund-en", "other")
    groups = [Group("", name, len(span)) for name, span in zip(names, rows(cases), strict=True)]
    ids = [f"case-{row}" for row in range(cases)]
    return CaseTable(groups, Column.full((), cases), lambda: ids, lambda: array("Q", bytes(8 * cases)))


def some(random: Random, chances: Chances, among: Sequence[int], count: int, low: float, high: float) -> list[int]:
    found = [row for row in among if low <= chances[row] <= high]
    return random.sample(found, count) if len(found) >= count else []


Edit = dict[int, float]
"""New chances by row. Empty if the suite has no case of the kind that it needs."""


def _small_type(random: Random, chances: Chances) -> Edit:
    small, _, other = rows(len(chances))
    return dict.fromkeys(small, 0.0) | dict.fromkeys(some(random, chances, other, 4, 0, 0), 1.0)


def _diffuse(random: Random, chances: Chances) -> Edit:
    large = rows(len(chances))[1]
    factor = 1 - 0.2 * len(large) / sum(chances[row] for row in large)
    return {row: chances[row] * factor for row in large}


def _falls(kind: int, count: int, low: float, high: float, to: float) -> Callable[[Random, Chances], Edit]:
    return lambda random, chances: dict.fromkeys(some(random, chances, rows(len(chances))[kind], count, low, high), to)


EDITS = {
    "7-case type": _small_type,
    "1 critical": _falls(1, 1, 1, 1, to=0),
    "3 other": _falls(2, 3, 1, 1, to=0),
    "shaky": _falls(1, 1, 0.85, 0.95, to=0),
    "partial": _falls(1, 1, 1, 1, to=0.2),
    "diffuse": _diffuse,
}


class Ending(NamedTuple):
    """How a critical case comes to never pass."""

    start: tuple[float, float]
    """The range of its pass chance until then."""
    chances: Sequence[float]
    """At each later push."""


ENDINGS = {
    "decay": Ending((1, 1), [0.8, 0.6, 0.4, 0.2, 0]),
    "slow decay": Ending((1, 1), [step / 14 for step in range(13, -1, -1)]),
    "was flaky": Ending((0.5, 0.8), [0]),
    "fixed once": Ending((0, 0.3), [1, 0]),
    "fixed for long": Ending((0, 0.3), [1, 1, 1, 1, 1, 0]),
}
