"""Learn from a version's results which cases each row of its `cases` files gave.

A harness makes an id from a row in its own way: it takes a column or a hash of one, and may wrap that, as pytest does
in `test_answer[refund-1]`. The way is inferred from the recorded ids, and trusted only if it holds for every row.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, combinations
from typing import NamedTuple

from evalstore.model.cases import shared_name
from evalstore.readers import case_id, chat, fields, promptfoo, values
from evalstore.record.reuse.rows import Row

Naming = Callable[[Row], str]
"""One way to give a row its name."""

_SAMPLED_IDS = 2000
_MOST_COLUMNS = 30
_MOST_EDGES = 40
"""How many of a long id's word edges are looked at, from each end."""
_WORD_EDGE = re.compile(r"(?<![^\W_])|(?![^\W_])")


class Wrapping(NamedTuple):
    """The text that an id has before and after a row's name."""

    before: str
    after: str

    def around(self, name: str) -> str:
        return self.before + name + self.after


class Scheme(NamedTuple):
    """How one file's rows become cases."""

    naming: Naming
    wrappings: tuple[Wrapping, ...]
    """Each row gives one case for each."""


class Origins(NamedTuple):
    """Which row gave which of a version's cases."""

    schemes: Mapping[str, Scheme]
    """By path, for the files that gave any case."""
    cases: Mapping[str, Collection[str]]
    """By a row's name, the ids that it gave."""
    others: Sequence[str]
    """The ids that no row gave, such as those of tests in the harness's own config."""


def _column(column: str, row: Row) -> str:
    return values.label(fields.dig(row, column))


def _hash_of_column(column: str, row: Row) -> str:
    value = row.get(column)
    text = chat.conversation(value) if isinstance(value, list) else values.text(value)
    if not text:
        return ""
    return case_id(text)


def _column_or_hash_of_input(column: str, row: Row) -> str:
    name = _column(column, row)
    if name:
        return name
    return _hash_of_column(fields.key_of("input", row) or "", row)


def _hash_of_row(row: Row) -> str:
    return case_id(values.text(row))


def _promptfoo_name(row: Row) -> str:
    """promptfoo's reader names a test by its description, or else by a hash of its variables."""
    description = row.get("description" if "vars" in row else "__description")
    name = promptfoo.own_name(values.label(description))
    if name:
        return name
    variables = values.obj(row.get("vars"))
    if not variables:
        variables = {key: cell for key, cell in row.items() if not key.startswith("__")}
    texts = filter(None, promptfoo.case_text(variables))
    return case_id(next(texts, ""))


def _namings(rows: Sequence[Row], mapping: Mapping[str, str]) -> Iterator[Naming]:
    """Yield the likeliest first."""
    columns = list(dict.fromkeys(chain.from_iterable(rows)))[:_MOST_COLUMNS]
    for id_column in (mapping.get("id"), fields.key_of("id", columns)):
        if id_column:
            yield partial(_column_or_hash_of_input, id_column)
    yield _promptfoo_name
    for column in columns:
        yield partial(_hash_of_column, column)
        yield partial(_column, column)
    yield _hash_of_row


def _length(span: tuple[int, int]) -> int:
    start, end = span
    return end - start


def _word_spans(case: str) -> list[tuple[int, int]]:
    """Return where a name could start and end in an id, the longest first."""
    edges = [match.start() for match in _WORD_EDGE.finditer(case)]
    if len(edges) > 2 * _MOST_EDGES:
        edges = edges[:_MOST_EDGES] + edges[-_MOST_EDGES:]
    return sorted(combinations(edges, 2), key=_length, reverse=True)


def _find_name(case: str, names: Collection[str]) -> tuple[str, Wrapping] | None:
    """Return the longest name that an id holds as whole words."""
    case = shared_name(case)
    if case in names:
        return case, Wrapping("", "")
    for start, end in _word_spans(case):
        if case[start:end] in names:
            return case[start:end], Wrapping(case[:start], case[end:])
    return None


def _best_naming(rows: Sequence[Row], id_parts: set[str], cases: int, mapping: Mapping[str, str]) -> Naming:
    """Return the first of the namings whose names occur most among the parts of that many cases' ids."""
    best: Naming = _hash_of_row
    most_hits = -1
    for naming in _namings(rows, mapping):
        hits = len(id_parts.intersection(map(naming, rows)))
        if hits >= min(len(rows), cases):
            return naming
        if hits > most_hits:
            best, most_hits = naming, hits
    return best


def _choose_namings(
    files: Mapping[str, Sequence[Row]], ids: Sequence[str], mapping: Mapping[str, str]
) -> dict[str, Naming]:
    step = 1 + len(ids) // _SAMPLED_IDS
    sample = set(map(shared_name, ids[::step]))
    id_parts = set()
    for case in sample:
        for start, end in _word_spans(case):
            id_parts.add(case[start:end])
    return {path: _best_naming(rows, id_parts, len(sample), mapping) for path, rows in files.items()}


def learn(files: Mapping[str, Sequence[Row]], ids: Sequence[str], mapping: Mapping[str, str]) -> Origins | None:
    """Return None if the ids leave any doubt about the cases that a row gives."""
    namings = _choose_namings(files, ids, mapping)
    names_by_path = {path: set(map(namings[path], rows)) for path, rows in files.items()}
    every_name = set().union(*names_by_path.values())

    cases: dict[str, dict[str, Wrapping]] = defaultdict(dict)
    others = []
    for case in ids:
        found = _find_name(case, every_name)
        if found is None:
            others.append(case)
        else:
            name, wrapping = found
            cases[name][case] = wrapping

    schemes = {}
    taken: set[str] = set()
    for path, names in names_by_path.items():
        matched = names & cases.keys()
        if not matched:
            continue
        if matched & taken:
            return None  # Rows of two files have one name.
        taken |= matched
        if matched != names and all(map(str.isdigit, names)):
            return None  # Numbers that do not all match may be positions, counted from elsewhere.
        wrappings = {frozenset(cases[name].values()) for name in matched}
        if len(wrappings) > 1:
            return None  # Some rows give other cases than the rest do.
        schemes[path] = Scheme(namings[path], tuple(sorted(wrappings.pop())))
    return Origins(schemes, dict(cases), others)
