"""The versions that came before a version."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from itertools import chain, tee
from typing import NamedTuple

from evalstore.model.snapshot import Snapshot

LOOKBACK = 12
"""How many whole versions count as recent. Any number of subsets may lie between them."""


def window[T](newest_first: Iterable[T], is_whole: Callable[[T], bool]) -> Iterator[T]:
    """Yield the recent versions."""
    whole = 0
    for version in newest_first:
        yield version
        if is_whole(version):
            whole += 1
        if whole == LOOKBACK:
            return


class Loaded[T]:
    """Items that are decoded when they are first reached, and then kept. History is long, and seldom needed whole."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        (self._start,) = tee(items, 1)

    def __iter__(self) -> Iterator[T]:
        return copy(self._start)

    def __bool__(self) -> bool:
        return next(iter(self), None) is not None


class Lineage(Loaded[Snapshot]):
    """Versions, newest first."""

    def recent(self) -> Iterator[Snapshot]:
        return window(self, lambda version: version.whole)

    def each(self, change: Callable[[Snapshot], Snapshot]) -> Lineage:
        return Lineage(map(change, self))


class Acceptance(NamedTuple):
    """A value that a person accepted, in an approval that has landed."""

    key: str
    """Empty for a case's failure, and "grader" for a new grader."""
    case: str
    value: float
    clock: int
    """That of the version in which they saw it."""


class Past(NamedTuple):
    """All that a comparison knows besides its two sides."""

    landed: Lineage
    """The baseline's own version or versions, then their ancestors."""
    unlanded: Lineage = Lineage()
    """The versions that the candidate brings along, which the baseline does not have."""
    milestones: Lineage = Lineage()
    """A few of the baseline's distant ancestors, against which a slow slide shows."""
    acceptances: Iterable[Acceptance] = ()
    former: Lineage = Lineage()
    """The versions of suites that have left the config. They give references, and say nothing about noise."""
    elsewhere: Lineage = Lineage()
    """The last results of the candidate's cases in the other suites that had them, or from before their removal."""
    since: Mapping[str, Lineage] = {}
    """By an approval's path, the versions that were evaluated after it and before the candidate."""

    @property
    def remembered(self) -> Lineage:
        """Where a case's reference is looked for."""
        return Lineage(chain(self.landed, self.former))

    def each(self, change: Callable[[Snapshot], Snapshot]) -> Past:
        """Return the same past with its verdicts read in another way."""
        return self._replace(
            landed=self.landed.each(change),
            unlanded=self.unlanded.each(change),
            former=self.former.each(change),
            elsewhere=self.elsewhere.each(change),
            since={path: versions.each(change) for path, versions in self.since.items()},
        )
