"""Candidates that the suite's authors named: types, variants, tags and id prefixes."""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from math import log

from evalstore.gate.unusual.candidates import CandidateSet, SampledCases, count_traits
from evalstore.gate.unusual.rowsets import RowSet, from_flags, from_range, where
from evalstore.model.cases import CaseTable, Group
from evalstore.model.column import gather
from evalstore.model.text import safe

LEAST_SHARE = 0.08
"""The smallest net loss that counts as a break of a label's cases."""
_MOST_TYPES, _MOST_OTHERS = 60, 8
_ID_PART = re.compile(r"[^\W_]*[\W_]+|[^\W\d_]+(?=\d+$)")


def _promising[T, U](
    sample: SampledCases, items: Callable[[Sequence[int]], Iterable[T]], traits: Callable[[T], Iterable[U]]
) -> tuple[list[U], float]:
    """Return the traits that are worth weighing, and how many traits a case has."""
    lost = count_traits(items(sample.lost), traits)
    held = count_traits(items(sample.held), traits)
    per_case = max(1.0, (lost.total() + held.total()) / (len(sample.lost) + len(sample.held)))
    return sample.promising(lost, held, least=LEAST_SHARE, traits_per_case=per_case), per_case


def _choices(table: CaseTable, members: RowSet, per_case: float) -> float:
    return log(per_case * len(table) / members.bit_count())


def whole_types(table: CaseTable) -> Iterator[CandidateSet]:
    """Yield every type, however few losses it has."""
    found: dict[str, RowSet] = defaultdict(int)
    for group, start, stop in table.spans():
        found[group.type] |= from_range(start, stop)
    for name, members in found.items():
        yield CandidateSet(kind="type", value=name, phrase=f"of type {safe(name)}", members=members, choices=0.0)


def _types_and_variants(table: CaseTable, sample: SampledCases) -> Iterator[CandidateSet]:
    def names(group: Group) -> list[tuple[str, str]]:
        """A type, a variant or both; the other is empty."""
        if len(table.variants) == 1:
            return [(group.type, "")]
        return [(group.type, ""), ("", group.variant), (group.type, group.variant)]

    groups = table.column(lambda group: group)
    promising, per_case = _promising(sample, groups.pick, names)
    found: dict[tuple[str, str], RowSet] = defaultdict(int)
    wanted = set(promising[:_MOST_TYPES])
    for group, start, stop in table.spans():
        for name in wanted.intersection(names(group)):
            found[name] |= from_range(start, stop)
    for (type_, variant), members in sorted(found.items()):
        choices = _choices(table, members, per_case)
        if not variant:
            yield CandidateSet("type", type_, f"of type {safe(type_)}", members, choices)
        elif not type_:
            yield CandidateSet("variant", variant, f"of variant {safe(variant)}", members, choices)
        else:
            phrase = f"of type {safe(type_)} in variant {safe(variant)}"
            yield CandidateSet("variant", f"{variant}/{type_}", phrase, members, choices)


def _tagged(table: CaseTable, tag: tuple[str, str]) -> RowSet:
    return where(table.tags, lambda tags: tag in tags)


def _tags(table: CaseTable, sample: SampledCases) -> Iterator[CandidateSet]:
    promising, per_case = _promising(sample, table.tags.pick, lambda tags: set(tags))
    for tag in promising[:_MOST_OTHERS]:
        members = _tagged(table, tag)
        name = "=".join(filter(None, tag))
        yield CandidateSet("tag", name, f"tagged {safe(name)}", members, _choices(table, members, per_case))


def _prefixes(case: str) -> list[str]:
    """Cut an id after each separator, and between a word and its number. A hash has no such parts."""
    prefixes, end = [], 0
    while part := _ID_PART.match(case, end, 200):
        end = part.end()
        prefixes.append(case[:end])
    return prefixes


def _without_number(case: str) -> str:
    """Most ids differ only in a number at their end, which is in no prefix. With 0 in its place they count as one."""
    if case[-1:].isdigit():
        return case.rstrip(string.digits) + "0"
    return case


def _id_prefixes(table: CaseTable, sample: SampledCases) -> Iterator[CandidateSet]:
    def stems(rows: Sequence[int]) -> Iterable[str]:
        return map(_without_number, gather(table.ids, rows))

    promising, per_case = _promising(sample, stems, _prefixes)
    for prefix in promising[:_MOST_OTHERS]:
        members = from_flags(map(str.startswith, table.ids, repeat(prefix)))
        phrase = f"whose id starts with '{safe(prefix)}'"
        yield CandidateSet("id-prefix", prefix, phrase, members, _choices(table, members, per_case))


def labelled(table: CaseTable, sample: SampledCases) -> Iterator[CandidateSet]:
    yield from _types_and_variants(table, sample)
    yield from _tags(table, sample)
    yield from _id_prefixes(table, sample)
