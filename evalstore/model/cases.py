"""The table of cases that a column's rows stand for, and how two tables line up."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, compress, repeat
from operator import ne
from typing import NamedTuple

from evalstore.errors import EvalstoreError, suggestion
from evalstore.model.column import Column, Index, U, gather, marked
from evalstore.model.trial import Tags

UNTAGGED = "(none)"
_NAMESAKE = re.compile(r" #[0-9a-f]{8}$")


class Group(NamedTuple):
    """Consecutive rows of one variant and type."""

    variant: str
    type: str
    size: int


class Case(NamedTuple):
    id: str
    type: str
    variant: str
    tags: Tags


class CaseTable:
    """One row per variant and id. Ids and fingerprints load on first use: many comparisons need neither."""

    def __init__(
        self,
        groups: Sequence[Group],
        tags: Column[Tags],
        ids: Callable[[], list[str]],
        fingerprints: Callable[[], array[int]],
    ) -> None:
        self.groups = groups
        self.tags = tags
        self._ids = ids
        self._fingerprints = fingerprints
        self._starts = [0, *accumulate(group.size for group in groups)]

    @cached_property
    def ids(self) -> list[str]:
        return self._ids()

    @cached_property
    def fingerprints(self) -> array[int]:
        """The CRC-32 of each case's input, times 2**32, plus that of its expected answer; 0 if unknown."""
        return self._fingerprints()

    @cached_property
    def variants(self) -> list[str]:
        return sorted({group.variant for group in self.groups})

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, row: int) -> Case:
        group = self.groups[bisect_right(self._starts, row) - 1]
        return Case(self.ids[row], group.type, group.variant, self.tags[row])

    def spans(self) -> Iterator[tuple[Group, int, int]]:
        return zip(self.groups, self._starts, self._starts[1:], strict=False)

    def column(self, value: Callable[[Group], U]) -> Column[U]:
        return Column.join([Column.full(value(group), group.size) for group in self.groups])

    def rows_of(self, ids: Collection[str]) -> list[int]:
        """Return the rows with one of these ids, in every variant."""
        return list(compress(range(len(self)), map(set(ids).__contains__, self.ids))) if ids else []

    def labels(self, tag: str) -> Column[str]:
        """Return each case's value of a tag. A bare tag stands for itself."""

        def label(tags: Tags) -> str:
            values = [value or key for key, value in tags if key == tag]
            return ", ".join(values) or UNTAGGED

        return self.tags.map(label)

    def tally(self, column: Column[U], by: str = "type") -> dict[str, Counter[U]]:
        """Count a column's values by "type", by "variant" or by the value of a tag."""
        tallies: dict[str, Counter[U]] = defaultdict(Counter)
        if by in ("type", "variant"):
            for group, start, stop in self.spans():
                tallies[getattr(group, by)].update(column.counts(start, stop))
        else:
            for (label, value), count in self.labels(by).beside(column).counts().items():
                tallies[label][value] = count
        return dict(tallies)

    def select(self, rows: Sequence[int]) -> CaseTable:
        """Return the table of these rows, which must ascend."""
        groups = [
            group._replace(size=bisect_left(rows, stop) - bisect_left(rows, start))
            for group, start, stop in self.spans()
        ]
        return CaseTable(
            [group for group in groups if group.size],
            self.tags.pick(rows),
            lambda: list(gather(self.ids, rows)),
            lambda: array("Q", gather(self.fingerprints, rows)),
        )

    def named_like(self, other: CaseTable) -> CaseTable:
        """Take the other's variant name if each side has just one, so that a change of model still pairs."""
        if len(self.variants) != 1 or len(other.variants) != 1 or self.variants == other.variants:
            return self
        groups = [group._replace(variant=other.variants[0]) for group in self.groups]
        return CaseTable(groups, self.tags, lambda: self.ids, lambda: self.fingerprints)


def shared_name(case: str) -> str:
    """Return an id without the suffix that tells it from its namesakes."""
    return _NAMESAKE.sub("", case)


def link(source: CaseTable, target: CaseTable) -> Index:
    """Within one version: for each row of `target`, find the row of `source` with the same variant and id."""
    if source is target or (source.groups == target.groups and source.ids == target.ids):
        return None
    # Most edits leave most types alone, and those need no look-up by id.
    starts = {group: start for group, start, _ in source.spans()}
    same = {
        start: starts[group]
        for group, start, stop in target.spans()
        if group in starts and source.ids[starts[group] : starts[group] + group.size] == target.ids[start:stop]
    }
    taken = set(same.values())
    rest: dict[str, dict[str, int]] = defaultdict(dict)
    for group, start, stop in source.spans():
        if start not in taken:
            rest[group.variant].update(zip(source.ids[start:stop], range(start, stop), strict=True))
    index: list[int] = []
    for group, start, stop in target.spans():
        if start in same:
            index += range(same[start], same[start] + group.size)
        else:
            index += map(rest[group.variant].get, target.ids[start:stop], repeat(-1))
    if -1 in index and any(rest.values()):
        _link_namesakes(source, rest, target, index)
    return index


def _link_namesakes(source: CaseTable, rest: dict[str, dict[str, int]], target: CaseTable, index: list[int]) -> None:
    """Readers tell cases of one name apart as `name #digest`, so an id depends on which others ran. Inputs do not."""
    if " #" not in "".join(source.ids) and " #" not in "".join(target.ids):
        return

    def key(table: CaseTable, row: int) -> tuple[str, str, int]:
        case = table[row]
        return case.variant, shared_name(case.id), table.fingerprints[row] >> 32

    free = {row for ids in rest.values() for row in ids.values()}.difference(index)
    by_input = {key(source, row): row for row in sorted(free) if source.fingerprints[row] >> 32}
    for row in [row for row, found in enumerate(index) if found < 0]:
        index[row] = by_input.pop(key(target, row), -1)


def _only_holders(table: CaseTable, rows: Sequence[int], key: Callable[[int], int]) -> dict[tuple[str, int], int]:
    """Return the rows by variant and key, leaving out keys that several rows share and inputs that are unknown."""
    prints, variants = table.fingerprints, table.column(lambda group: group.variant)
    found: dict[tuple[str, int], int] = {}
    for row in rows:
        if prints[row] >> 32:
            own = (variants[row], key(prints[row]))
            found[own] = -1 if own in found else row
    return {own: row for own, row in found.items() if row >= 0}


def _unused(index: Sequence[int], size: int) -> list[int]:
    """Return the rows of a table of that size to which the index does not point."""
    unused = bytearray([1]) * (size + 1)
    for row in index:
        unused[row] = 0
    return marked(bytes(unused[:-1]))


def pair(source: CaseTable, target: CaseTable) -> Index:
    """Between versions: for each row of `target`, find the same case in `source`.

    Beyond `link`, a lone variant pairs with a lone variant, and a case that has a new id is found by its input.
    """
    source = source.named_like(target)
    linked = link(source, target)
    if linked is None or -1 not in linked or len(linked) - linked.count(-1) == len(source):
        return linked
    index = list(linked)
    for key in (lambda both: both, lambda both: both >> 32):  # The input with the expected answer, then by itself.
        new = _only_holders(target, [row for row, found in enumerate(index) if found < 0], key)
        if new:
            for own, row in _only_holders(source, _unused(index, len(source)), key).items():
                if own in new:
                    index[new[own]] = row
    return index


def union(first: CaseTable, second: CaseTable) -> tuple[CaseTable, Index, Index]:
    """Within one version: return `first`, then the rows that only `second` has, and the index of each into that."""
    return _joined(first, second, link(second, first))


def paired_union(first: CaseTable, second: CaseTable) -> tuple[CaseTable, Index, Index]:
    """The same between versions."""
    return _joined(first, second.named_like(first), pair(second, first))


def _joined(first: CaseTable, second: CaseTable, index: Index) -> tuple[CaseTable, Index, Index]:
    if index is None or len(index) - index.count(-1) == len(second):
        return first, None, index
    extra = _unused(index, len(second))
    tail = second.select(extra)
    table = CaseTable(
        [*first.groups, *tail.groups],
        Column.join([first.tags, tail.tags]),
        lambda: first.ids + tail.ids,
        lambda: first.fingerprints + tail.fingerprints,
    )
    return table, [*range(len(first)), *repeat(-1, len(extra))], [*index, *extra]


def edited_rows(old: CaseTable, index: Index, new: CaseTable) -> list[int]:
    """Return the rows of `new` whose input or expected answer is known on both sides, and differs."""
    if old is new:
        return []
    before = old.fingerprints if index is None else gather(old.fingerprints + array("Q", [0]), index)
    after = new.fingerprints
    halves = (0xFFFFFFFF, 0xFFFFFFFF << 32)
    return [
        row
        for row in compress(range(len(new)), map(ne, before, after))
        if any(0 != before[row] & half != after[row] & half != 0 for half in halves)
    ]


def renamed_rows(old: CaseTable, index: Index, new: CaseTable) -> list[int]:
    """Return the rows of `new` that `pair` found under another id."""
    if index is None:
        return []
    before = gather([*old.ids, ""], index)
    differing = compress(range(len(new)), map(ne, before, new.ids))
    return [row for row in differing if before[row] and shared_name(before[row]) != shared_name(new.ids[row])]


def unknown_case(case: str, ids: Sequence[str]) -> EvalstoreError:
    return EvalstoreError(
        f"There is no case {case!r}.", f"{suggestion(case, ids[:5000])}`evalstore show --all` lists the ids."
    )
