"""The table of cases that a column's rows stand for, and how two tables line up."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, compress, repeat
from typing import NamedTuple

from evalstore.errors import EvalstoreError, suggestion
from evalstore.model.column import Column, Index, differing, gather, marked
from evalstore.model.trial import Tags

UNTAGGED = "(none)"
_NAMESAKE = re.compile(r" #[0-9a-f]{8}$")
_INPUT, _EXPECTED = 0xFFFFFFFF << 32, 0xFFFFFFFF
"""The two halves of a fingerprint, as masks."""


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

    def column[U: Hashable](self, value: Callable[[Group], U]) -> Column[U]:
        return Column.join([Column.full(value(group), group.size) for group in self.groups])

    def rows_of(self, ids: Collection[str]) -> list[int]:
        """Return the rows with one of these ids, in every variant."""
        if not ids:
            return []
        is_wanted = map(set(ids).__contains__, self.ids)
        return list(compress(range(len(self)), is_wanted))

    def labels(self, tag: str) -> Column[str]:
        """Return each case's value of a tag. A bare tag stands for itself."""

        def label(tags: Tags) -> str:
            values = []
            for key, value in tags:
                if key == tag:
                    values.append(value or key)
            return ", ".join(values) or UNTAGGED

        return self.tags.map(label)

    def tally[U: Hashable](self, column: Column[U], by: str = "type") -> dict[str, Counter[U]]:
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
        groups = []
        for group, start, stop in self.spans():
            size = bisect_left(rows, stop) - bisect_left(rows, start)
            if size:
                groups.append(group._replace(size=size))
        return CaseTable(
            groups,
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


def _unchanged_groups(source: CaseTable, target: CaseTable) -> dict[int, int]:
    """For each group with the same ids in both tables, map its first row in `target` to that in `source`."""
    source_starts = {group: start for group, start, _ in source.spans()}
    unchanged = {}
    for group, start, stop in target.spans():
        source_start = source_starts.get(group)
        if source_start is None:
            continue
        if source.ids[source_start : source_start + group.size] == target.ids[start:stop]:
            unchanged[start] = source_start
    return unchanged


def link(source: CaseTable, target: CaseTable) -> Index:
    """Within one version: for each row of `target`, find the row of `source` with the same variant and id."""
    if source is target or (source.groups == target.groups and source.ids == target.ids):
        return None
    # Most edits leave most types alone, and those need no look-up by id.
    same = _unchanged_groups(source, target)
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
        return case.variant, shared_name(case.id), table.fingerprints[row] & _INPUT

    free: set[int] = set()
    for rows_by_id in rest.values():
        free.update(rows_by_id.values())
    free.difference_update(index)
    by_input = {key(source, row): row for row in sorted(free) if source.fingerprints[row] & _INPUT}
    for row in unmatched(index):
        index[row] = by_input.pop(key(target, row), -1)


def _by_fingerprint(table: CaseTable, rows: Sequence[int], mask: int) -> dict[tuple[str, int], int]:
    """Return the rows by variant and masked fingerprint, less those that share one and those with no known input."""
    fingerprints = table.fingerprints
    variants = table.column(lambda group: group.variant)
    found: dict[tuple[str, int], int] = {}
    for row in rows:
        if fingerprints[row] & _INPUT:
            key = (variants[row], fingerprints[row] & mask)
            found[key] = -1 if key in found else row
    return {key: row for key, row in found.items() if row >= 0}


def unmatched(index: Index) -> list[int]:
    """Return the rows for which an index found nothing."""
    if index is None:
        return []
    return [row for row, found in enumerate(index) if found < 0]


def _count_matched(index: Sequence[int]) -> int:
    return len(index) - index.count(-1)


def _unused(index: Sequence[int], size: int) -> list[int]:
    """Return the rows of a table of that size to which the index does not point."""
    unused = bytearray([1]) * (size + 1)  # The extra byte takes the -1s.
    for row in index:
        unused[row] = 0
    return marked(bytes(unused[:-1]))


def pair(source: CaseTable, target: CaseTable) -> Index:
    """Between versions: for each row of `target`, find the same case in `source`.

    Beyond `link`, a lone variant pairs with a lone variant, and a case that has a new id is found by its input.
    """
    source = source.named_like(target)
    linked = link(source, target)
    if linked is None or -1 not in linked or _count_matched(linked) == len(source):
        return linked
    index = list(linked)
    for mask in (_INPUT | _EXPECTED, _INPUT):
        new_rows = _by_fingerprint(target, unmatched(index), mask)
        if not new_rows:
            continue
        old_rows = _by_fingerprint(source, _unused(index, len(source)), mask)
        for key, old_row in old_rows.items():
            if key in new_rows:
                index[new_rows[key]] = old_row
    return index


def union(first: CaseTable, second: CaseTable) -> tuple[CaseTable, Index, Index]:
    """Within one version: return `first`, then the rows that only `second` has, and the index of each into that."""
    return _joined(first, second, link(second, first))


def paired_union(first: CaseTable, second: CaseTable) -> tuple[CaseTable, Index, Index]:
    """The same between versions."""
    return _joined(first, second.named_like(first), pair(second, first))


def _joined(first: CaseTable, second: CaseTable, index: Index) -> tuple[CaseTable, Index, Index]:
    if index is None or _count_matched(index) == len(second):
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


def is_edited(old_fingerprint: int, new_fingerprint: int) -> bool:
    for half in (_EXPECTED, _INPUT):
        old, new = old_fingerprint & half, new_fingerprint & half
        if old and new and old != new:
            return True
    return False


def is_input_edited(old_fingerprint: int, new_fingerprint: int) -> bool:
    return is_edited(old_fingerprint & _INPUT, new_fingerprint & _INPUT)


def tells_input(fingerprint: int) -> bool:
    return bool(fingerprint & _INPUT)


def edited_rows(old: CaseTable, index: Index, new: CaseTable) -> list[int]:
    """Return the rows of `new` whose input or expected answer is known on both sides, and differs."""
    if old is new:
        return []
    before: Sequence[int] = old.fingerprints
    if index is not None:
        before = gather(old.fingerprints + array("Q", [0]), index)
    after = new.fingerprints
    return [row for row in differing(before, after) if is_edited(before[row], after[row])]


def pair_unedited(old: CaseTable, new: CaseTable) -> Index:
    """Like `pair`, but take a case with another input or expected answer for another case."""
    index = pair(old, new)
    edited = edited_rows(old, index, new)
    if not edited:
        return index
    unedited = list(index or range(len(new)))
    for row in edited:
        unedited[row] = -1
    return unedited


def renamed_rows(old: CaseTable, index: Index, new: CaseTable) -> list[int]:
    """Return the rows of `new` that `pair` found under another id."""
    if index is None:
        return []
    before = gather([*old.ids, ""], index)
    renamed = []
    for row in differing(before, new.ids):
        if before[row] and shared_name(before[row]) != shared_name(new.ids[row]):
            renamed.append(row)
    return renamed


def unknown_case(case: str, ids: Sequence[str]) -> EvalstoreError:
    return EvalstoreError(
        f"There is no case {case!r}.", f"{suggestion(case, ids[:5000])}`evalstore show --all` lists the ids."
    )
