"""Decide which cases can be carried and which must run. A row that changed in any way runs, and so does any doubt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evalstore.model.regraded import origin
from evalstore.model.snapshot import Snapshot
from evalstore.record.reuse.naming import Origins, Scheme, learn
from evalstore.record.reuse.rows import CaseFile, Row, content

CaseFiles = Mapping[str, CaseFile]
"""By path."""


class CarrySource(NamedTuple):
    """A version with whole results, which differs from the new one in nothing but its `cases` files."""

    results: Snapshot
    ids: Sequence[str]
    """Of each row of its table, as the harness spells them."""
    files: CaseFiles
    committed: bool = True
    """HEAD or an ancestor has these results. Any others may be of an attempt that was given up."""


class Carried(NamedTuple):
    """One case in one variant, whose trials are at `row` of `source`."""

    source: Snapshot
    row: int
    id: str

    @property
    def variant(self) -> str:
        return self.source.table[self.row].variant


class Reuse(NamedTuple):
    carried: Sequence[Carried]
    to_run: Sequence[str]
    """Ids as the harness spells them."""


def _rows_by_name(rows: Sequence[Row], scheme: Scheme) -> dict[str, list[Row]]:
    named = defaultdict(list)
    for row in rows:
        named[scheme.naming(row)].append(row)
    return dict(named)


class _IndexedSource:
    """A source, with its rows under the names that its cases have."""

    def __init__(self, source: CarrySource, origins: Origins) -> None:
        self.source = source
        self.origins = origins
        self.rows: dict[str, dict[str, list[Row]]] = {}
        """By path and name, for the files that gave any case."""
        for path, scheme in origins.schemes.items():
            self.rows[path] = _rows_by_name(source.files[path].rows, scheme)
        self._table_rows: dict[str, list[int]] = defaultdict(list)
        for row, case in enumerate(source.ids):
            self._table_rows[case].append(row)

    def reads_alike(self, path: str, scheme: Scheme) -> bool:
        """Whether it has this file, and made its ids from the rows' names in the same way."""
        return path in self.rows and self.origins.schemes[path].wrappings == scheme.wrappings

    def rows_without_cases(self, path: str) -> set[str]:
        """Return the content of a file's rows that gave no case."""
        found: set[str] = set()
        for name, rows in self.rows.get(path, {}).items():
            if name not in self.origins.cases:
                found.update(map(content, rows))
        return found

    def cases_of(self, name: str) -> list[Carried]:
        """Return the cases of a row; none if any of them has only errors, or recordings that may differ."""
        results = self.source.results
        cases = []
        for case in self.origins.cases.get(name, ()):
            for row in self._table_rows[case]:
                history = results.histories[row]
                if history.errored or history.others:
                    return []
                cases.append(Carried(source=results, row=row, id=case))
        return cases

    def version_that_ran(self, name: str) -> str:
        """Return the version in which a row's trials were made. It is an earlier one if this source carried them."""
        results = self.source.results
        cases = self.cases_of(name)
        if not cases:
            return results.version
        return origin(results, results.histories[cases[0].row])


def _only_known_rows_changed(earlier: _IndexedSource, files: CaseFiles) -> bool:
    """Whether all that is not understood of a source's files is still as it was."""
    rows_without_cases = 0
    for path, old in earlier.source.files.items():
        new = files.get(path, CaseFile([], old.rest))
        if path not in earlier.rows:
            if old.rows and content(old) != content(new):
                return False
            continue
        unexplained = earlier.rows_without_cases(path)
        if old.rest != new.rest or not unexplained.issubset(map(content, new.rows)):
            return False
        rows_without_cases += len(unexplained)
    # Rows that gave nothing at all mean that the harness chooses among them, and it may now choose otherwise.
    return rows_without_cases <= len(earlier.origins.others)


def _usable_sources(
    files: CaseFiles, sources: Sequence[CarrySource], mapping: Mapping[str, str]
) -> list[_IndexedSource]:
    usable = []
    for source in sources:
        rows = {path: file.rows for path, file in source.files.items()}
        origins = learn(rows, list(dict.fromkeys(source.ids)), mapping)
        if origins is None or not origins.schemes:
            continue
        earlier = _IndexedSource(source, origins)
        if _only_known_rows_changed(earlier, files):
            usable.append(earlier)
    return usable


def _scheme_of(path: str, newest: _IndexedSource) -> Scheme | None:
    """A new file is taken to be read as the others are, if they all are read alike."""
    schemes = newest.origins.schemes
    if path in schemes:
        return schemes[path]
    if len({scheme.wrappings for scheme in schemes.values()}) > 1:
        return None
    return next(iter(schemes.values()))


def _newest_trials_first(name: str, holders: list[_IndexedSource], ranks: Mapping[str, int]) -> list[_IndexedSource]:
    """Order the sources by how new their trials of a row are. `ranks` numbers the versions, from the newest."""

    def rank(holder: _IndexedSource) -> int:
        own_rank = ranks[holder.source.results.version]
        return ranks.get(holder.version_that_ran(name), own_rank)

    if len(holders) < 2:
        return holders
    return sorted(holders, key=rank)


def _verdicts(cases: Sequence[Carried]) -> set[tuple[str, str, bool]]:
    return {(case.variant, case.id, case.source.histories[case.row].passes) for case in cases}


def _undisputed_cases(name: str, holders: Sequence[_IndexedSource]) -> list[Carried]:
    """Choose among what the sources have of a row, which come newest first.

    The newest committed trials are preferred to later ones that no commit has. If those disagree, none are taken.
    """
    newest: list[Carried] = []
    for holder in holders:
        cases = holder.cases_of(name)
        if holder is holders[0]:
            newest = cases
        elif _verdicts(cases) != _verdicts(newest):
            return []
        if holder.source.committed:
            return cases
    return newest


def _match_file(path: str, file: CaseFile, sources: Sequence[_IndexedSource]) -> Reuse | None:
    """Return what becomes of one file's rows, or None if the cases of some row cannot be foreseen."""
    scheme = _scheme_of(path, sources[0])
    if scheme is None:
        return None
    with_file = [each for each in sources if each.reads_alike(path, scheme)]
    ranks = {each.source.results.version: rank for rank, each in enumerate(sources)}
    rows_without_cases = sources[0].rows_without_cases(path)

    carried: list[Carried] = []
    to_run: list[str] = []
    for name, rows in _rows_by_name(file.rows, scheme).items():
        if rows_without_cases.issuperset(map(content, rows)):
            continue
        present = content(rows)
        holders = [each for each in with_file if content(each.rows[path].get(name)) == present]
        holders = _newest_trials_first(name, holders, ranks)
        if holders and name in holders[0].origins.cases:
            cases = _undisputed_cases(name, holders)
            carried += cases
            if not cases:
                to_run += holders[0].origins.cases[name]
        elif name and len(rows) == 1:
            to_run += [wrapping.around(name) for wrapping in scheme.wrappings]
        else:
            return None
    return Reuse(carried, to_run)


def _has_a_case_twice(carried: Sequence[Carried], to_run: Sequence[str]) -> bool:
    if len({(case.variant, case.id) for case in carried}) < len(carried):
        return True
    if len(set(to_run)) < len(to_run):
        return True
    return not {case.id for case in carried}.isdisjoint(to_run)


def match(files: CaseFiles, sources: Sequence[CarrySource], mapping: Mapping[str, str]) -> Reuse | None:
    """Return None if the whole suite has to run. The sources come newest first, and `mapping` is the suite's [map]."""
    usable = _usable_sources(files, sources, mapping)
    if not usable:
        return None
    newest = usable[0]
    carried: list[Carried] = []
    # A case that no row gave may rest on all of them.
    to_run = list(newest.origins.others)
    for path, file in files.items():
        gave_no_case = path not in newest.rows
        if gave_no_case and content(file) == content(newest.source.files.get(path)):
            continue
        found = _match_file(path, file, usable)
        if found is None:
            return None
        carried += found.carried
        to_run += found.to_run
    if not carried or _has_a_case_twice(carried, to_run):
        return None
    return Reuse(carried, to_run)
