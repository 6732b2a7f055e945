"""Which points of a history have different graders, by the rule that `diff` applies to two commits.

A version whose `graders` files changed is marked `(new grader)`. Its fixed and broken cases are counted as in `diff`,
against the earlier outputs as the new grader grades them. A line below it says how many of those now pass and now fail.
In a trend, `│` marks the change, and the four figures cover only the versions after the last mark.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import takewhile

from evalstore.baseline.graders import grader_files, has_other_grader
from evalstore.baseline.side import Side
from evalstore.git import WORK
from evalstore.git.trees import GitTree
from evalstore.history.walk import Point
from evalstore.model.snapshot import Snapshot


def _side(point: Point) -> Side:
    tree = None if point.commit == WORK else GitTree.of_commit(point.store.tree.git, point.commit)
    return Side(name=point.name, version=point.version, results=point.results, tree=tree, files=point.files)


def graders_differ(old: Point, new: Point) -> bool:
    if not (old.suite.graders or new.suite.graders):
        return False
    return has_other_grader(_side(old), _side(new), old.suite, new.suite)


def by_grader(points: Sequence[Point]) -> list[list[Point]]:
    """Group points so that any one of a group stands for the others in `graders_differ`."""
    patterns = sorted({pattern for point in points for pattern in point.suite.graders})
    if not patterns:
        return [list(points)]
    groups: dict[Hashable, list[Point]] = {}
    for point in points:
        files = frozenset(grader_files(point.files or {}, patterns).items())
        groups.setdefault((point.suite.graders, point.results.grader, files), []).append(point)
    return list(groups.values())


def graded_alike(side: Side) -> Iterator[Snapshot]:
    """Yield a side's lineage as far back as it has the side's grader, with the grades that the side has.

    What differs among these versions is the doing of the model or of an edit, and so can measure noise.
    """
    results = side.results
    if results is None:
        return
    for version in takewhile(lambda version: version.grader == results.grader, side.lineage()):
        yield version.corrected(results.grades)
