"""The sets of cases over which a metric is tested."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import NamedTuple

from evalstore.gate.policy import matching, tag_pattern
from evalstore.model.cases import CaseTable
from evalstore.model.globs import name_matches

_KEPT = re.compile(b"\x01+")


class Scope(NamedTuple):
    name: str
    """A type or a tag, as it stands in a finding's key. The whole suite has none."""
    spans: tuple[range, ...]
    """Its rows. Most scopes are a few stretches, whose sums are worked out once and shared."""
    variant: str = ""
    """Set if it is one variant's part of a matrix."""
    words: str = ""
    """What a sentence calls it, if not by its name."""

    @property
    def title(self) -> str:
        """Such as "billing (gpt-4o)"."""
        words = self.words or self.name
        if words and self.variant:
            return f"{words} ({self.variant})"
        return words or self.variant

    @property
    def size(self) -> int:
        return sum(map(len, self.spans))

    def rows(self) -> Iterator[int]:
        return chain.from_iterable(self.spans)

    def pick(self, values: Sequence[float]) -> Sequence[float]:
        if len(self.spans) == 1:
            return values[self.spans[0].start : self.spans[0].stop]
        if self.size == len(values):
            return values
        return tuple(chain.from_iterable(values[span.start : span.stop] for span in self.spans))

    def where(self, keep: bytes) -> Scope:
        """Keep the rows that are 1 in a mask of the whole table."""
        spans = []
        for span in self.spans:
            spans += [range(*stretch.span()) for stretch in _KEPT.finditer(keep, span.start, span.stop)]
        return self._replace(spans=tuple(spans))

    def without(self, rows: Collection[int]) -> Scope:
        if not rows or not self.spans:
            return self
        keep = bytearray([1]) * max(max(rows) + 1, *(span.stop for span in self.spans))
        for row in rows:
            keep[row] = 0
        return self.where(bytes(keep))

    def touches(self, mask: bytes) -> bool:
        return any(mask.find(1, span.start, span.stop) >= 0 for span in self.spans)


def rows_beyond(scope: Scope, values: Sequence[float], edge: float, sign: int) -> list[int]:
    """Return the rows whose values are above (1) or below (-1) an edge."""
    is_beyond = float(edge).__lt__ if sign > 0 else float(edge).__gt__
    return list(compress(scope.rows(), map(is_beyond, scope.pick(values))))


def joined(name: str, scopes: Iterable[Scope]) -> Scope:
    spans = chain.from_iterable(scope.spans for scope in scopes)
    return Scope(name, tuple(sorted(spans, key=lambda span: span.start)))


def whole_suite(table: CaseTable) -> Scope:
    return Scope("", tuple(range(start, stop) for _, start, stop in table.spans()))


def scopes_by(table: CaseTable, by: str = "type") -> list[Scope]:
    """Split a table by "type", by "variant" or by the value of a tag."""
    if by not in ("type", "variant"):
        labels, everything = table.labels(by), whole_suite(table)
        return [everything.where(labels.mask(label.__eq__))._replace(name=label) for label in sorted(labels.distinct())]
    spans: dict[str, list[range]] = defaultdict(list)
    for group, start, stop in table.spans():
        spans[getattr(group, by)].append(range(start, stop))
    return [Scope(name, tuple(spans[name])) for name in sorted(spans)]


def tags_of(table: CaseTable) -> list[str]:
    return sorted({f"{key}={value}" for tags in table.tags.distinct() for key, value in tags})


def scopes_matching(table: CaseTable, pattern: str) -> list[Scope]:
    """Return each type, and each tag such as `risk=high`, that a pattern matches."""
    scopes = [scope for scope in scopes_by(table) if name_matches(scope.name, [pattern])]
    if "=" not in pattern:
        return scopes
    for tag in tags_of(table):
        if name_matches(tag, [tag_pattern(pattern)]):
            tagged = matching(table, [tag]).mask(bool)
            scopes.append(whole_suite(table).where(tagged)._replace(name=tag))
    return scopes
