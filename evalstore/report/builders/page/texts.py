"""Choose the inputs, outputs and patches that fit the page."""

from collections.abc import Iterator, Sequence
from functools import cache
from operator import add, ne

from evalstore.errors import DamageError
from evalstore.history.timeline import Point
from evalstore.model.column import Column
from evalstore.model.history import ABSENT
from evalstore.model.recorded import Recorded
from evalstore.model.run import Run
from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, SKIP
from evalstore.report.builders.page.grid import Grid
from evalstore.report.builders.page.pool import Pool

LONGEST = 20_000
"""Characters of one text."""
PER_CASE = 16
"""The bytes that a case counts for even if its texts are in the page already, so that the room also bounds the time."""
_BATCH = 200
"""The cases that are read between two looks at the room."""
_BEST_FIRST = PASS + SCORED + FAIL + ERROR + SKIP
_WORST_FIRST = FAIL + ERROR + PASS + SCORED + SKIP

Place = tuple[int, int]
"""One of a case's trials: the number of its layer, and its offset among the case's trials there."""


def _text_fields(run: Run) -> set[str]:
    return {field for field, _, _ in getattr(run, "content", {}).get("text", ())}


def _is_local(run: Run) -> bool:
    return bool(getattr(run, "content", {}).get("local"))


@cache
def _examples(marks: tuple[str, ...]) -> tuple[Place, ...]:
    """Given a case's outcomes in each layer, return its first trial, its best and its worst."""
    first_with: dict[str, Place] = {}
    for layer, own in enumerate(marks):
        for offset, mark in enumerate(own):
            first_with.setdefault(mark, (layer, offset))
    if not first_with:
        return ()
    best, worst = min(first_with, key=_BEST_FIRST.index), min(first_with, key=_WORST_FIRST.index)
    return min(first_with.values()), first_with[best], first_with[worst]


class Reader:
    """Reads one version's texts a field at a time, which is several times quicker than building its trials."""

    def __init__(self, results: Recorded, runs: Sequence[Run]) -> None:
        self._layers = [
            (layer, index) for layer, index in zip(results.layers, results.indexes, strict=True) if layer.run in runs
        ]
        marks: Column[tuple[str, ...]] = Column.full((), len(results.table))
        for layer, index in self._layers:
            marks = marks.zip(layer.histories.take(index, ABSENT).map(lambda history: (history.marks,)), add)
        self._fields: set[str] = set()
        for run in runs:
            self._fields |= _text_fields(run)
        self.examples = marks.map(_examples)

    def _positions(self, rows: Sequence[int], places: Sequence[Place]) -> list[tuple[Run, int]]:
        found = []
        for row, (number, offset) in zip(rows, places, strict=True):
            layer, index = self._layers[number]
            own = row if index is None else index[row]
            found.append((layer.run, layer.run.starts[own] + offset))
        return found

    def best_and_worst(self, row: int) -> list[tuple[Run, int]]:
        """Return where the two trials that stand for a case are; nothing if it has none."""
        places = self.examples[row][1:]
        return self._positions([row] * len(places), places)

    def read(self, rows: Sequence[int]) -> Iterator[tuple[str, ...]]:
        """Yield each row's input and expected answer, then the output and reason of its best and its worst trial."""
        examples = self.examples.pick(rows)
        positions = cache(lambda places: self._positions(rows, places))

        @cache
        def cells(field: str, places: tuple[Place, ...]) -> list[str]:
            if field not in self._fields:
                return [""] * len(rows)
            return [run.text(field, at) for run, at in positions(places)]

        first, best, worst = zip(*examples, strict=True)
        asked = cells("input", first), cells("expected", first)
        answered = cells("output", best), cells("reason", best), cells("output", worst), cells("reason", worst)
        return zip(*asked, *answered, strict=True)


class Texts:
    """Distinct texts, up to a number of bytes. `local` lets in the text that `text = "local"` keeps out of Git."""

    def __init__(self, room: int, *, local: bool) -> None:
        self.room = room
        self.pool: Pool[str] = Pool("")
        self.records: list[list[int] | None] = [None]
        """The texts of a case at a version, as numbers in the pool. The first stands for text that is left out."""
        self.wanted = self.kept = 0
        self.damaged: list[Point] = []
        self._local = local
        self._record_numbers: dict[tuple[str, ...], int] = {}

    def runs(self, point: Point) -> list[Run]:
        """Return those of a version's runs whose text may go in the page."""
        with_text = [run for run in point.results.runs if _text_fields(run)]
        if self._local:
            return with_text
        return [run for run in with_text if not _is_local(run)]

    def status(self, point: Point) -> str:
        """Say whether a version's text is "stored", is "local" and so kept from the page, or is "none"."""
        if self.runs(point):
            return "stored"
        return "local" if any(map(_text_fields, point.results.runs)) else "none"

    def add(self, text: str) -> int:
        if len(text) > LONGEST:
            text = f"{text[:LONGEST]}\n[{len(text) - LONGEST:,} more characters are left out]"
        if text not in self.pool.codes:
            self.room -= len(text.encode(errors="replace"))
        return self.pool(text)

    def _record(self, texts: tuple[str, ...]) -> int:
        self._record_numbers[texts] = len(self.records)
        self.records.append([self.add(text) if text else 0 for text in texts])
        return len(self.records) - 1

    def _read(self, reader: Reader, rows: dict[int, int], found: dict[int, int]) -> None:
        """Add records to `found` while there is room. `rows` gives the version's own row for each of the grid's."""
        waiting = sorted(rows, key=rows.__getitem__)
        for start in range(0, len(waiting), _BATCH):
            batch = waiting[start : start + _BATCH]
            for row, texts in zip(batch, reader.read([rows[row] for row in batch]), strict=True):
                if self.room <= 0:
                    return
                found[row] = self._record_numbers.get(texts) or self._record(texts)
                self.room -= PER_CASE

    def _fill(self, grid: Grid, readers: dict[Point, Reader], found: dict[Point, dict[int, int]]) -> None:
        """Read the most wanted texts until the room is used up."""
        for point, rows in _by_interest(grid):
            if self.room <= 0:
                break
            if point not in readers or point in self.damaged:
                continue
            index = grid.index(point.results.table)
            has_text = readers[point].examples.take(index, ()).where(bool)
            fresh = set(has_text).intersection(rows).difference(found[point])
            own_rows = range(len(grid.table)) if index is None else index
            try:
                self._read(readers[point], {row: own_rows[row] for row in fresh}, found[point])
            except DamageError:
                self.damaged.append(point)

    def of_grid(self, grid: Grid) -> list[list[list[int]]]:
        """Return, for each point, the rows whose record differs from the point before's, and their records."""
        readers = {}
        for point in grid.points:
            runs = self.runs(point)
            if runs:
                readers[point] = Reader(point.results, runs)
        found: dict[Point, dict[int, int]] = {point: {} for point in grid.points}
        if readers:
            self._fill(grid, readers, found)
        self.wanted += sum(len(reader.examples.where(bool)) for reader in readers.values())
        self.kept += sum(map(len, found.values()))
        return list(differences(list(found.values())))


def differences(versions: Sequence[dict[int, int]]) -> Iterator[list[list[int]]]:
    """Most answers outlive a version, so each lists only what differs from the one before it."""
    earlier: dict[int, int] = {}
    for records in versions:
        changed = {row: record for row, record in records.items() if earlier.get(row) != record}
        changed |= dict.fromkeys(earlier.keys() - records.keys(), 0)
        yield [list(changed), list(changed.values())]
        earlier = records


def changes(grid: Grid) -> Iterator[tuple[Point, Point, Sequence[int]]]:
    """Yield each version, newest first, with its parent and the rows whose outcomes differ between the two."""
    histories = {point: grid.histories(point.results, point) for point in grid.points}
    for point in reversed(grid.points):
        if point.parents and point.parents[0] in histories:
            parent = point.parents[0]
            yield point, parent, histories[parent].zip(histories[point], ne).where(bool)


def failing(grid: Grid, point: Point) -> Sequence[int]:
    return grid.histories(point.results, point).where(lambda history: FAIL in history.verdicts or history.errored)


def _by_interest(grid: Grid) -> Iterator[tuple[Point, Sequence[int]]]:
    """Yield (point, rows), most wanted first: what each version changed, what fails now, then whole versions."""
    for point, parent, rows in changes(grid):
        yield point, rows
        yield parent, rows
    newest = grid.points[-1]
    yield newest, failing(grid, newest)
    for point in reversed(grid.points):
        yield point, range(len(grid.table))
