"""Choose the conversations that fit the page. Here that word takes in a trial's checks, contexts and model.

An open case lines up an agent's two conversations, folds the equal turns, and marks the words, arguments and turns that
differ; call ids and reasoning never count as a difference. It also shows each side's checks, the contexts that are gone
or new, a change of model, and JSON outputs by key. Conversations share `--max-text`, changed and critical cases first,
and each is cut after 1,000 turns or 400,000 characters: the page says where, and `evalstore show --case ID` has it all.
"""

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from evalstore.errors import DamageError
from evalstore.gate.policy import matching
from evalstore.history.timeline import Point
from evalstore.model.run import Run
from evalstore.model.trial import AGENT_FIELDS, SCORED, Trial, text_size
from evalstore.report.builders.page import entries
from evalstore.report.builders.page.grid import Grid
from evalstore.report.builders.page.pool import Pool
from evalstore.report.builders.page.texts import LONGEST, PER_CASE, Reader, Texts, changes, differences, failing

MOST_ENTRIES = 1000
"""Of one trial's turns, checks or contexts. worddiff.js lines up no longer lists than this."""
MOST_CHARACTERS = 400_000
"""Of each of those lists, so that one runaway trial does not take the room of all."""
_PER_ENTRY = 24
"""The bytes of an entry's own numbers."""
_PER_USE = 4
"""The bytes of an entry's number in a list."""
_READ_PER_BYTE = 50
"""So many characters that are read count for a byte, even if the page has them already. That bounds the time."""


class Conversation(NamedTuple):
    """The lists have numbers in the pool of entries. None is for a trial that does not tell, unlike an empty list."""

    turns: tuple[int, ...] | None
    checks: tuple[int, ...]
    contexts: tuple[int, ...] | None
    model: int
    cuts: tuple[str, ...]
    """What of it the page leaves out, in words."""


def _digest(texts: Sequence[str]) -> bytes:
    return blake2b(msgspec.msgpack.encode(texts), digest_size=16).digest()


def _fitting(listed: list[entries.TrialEntry]) -> list[entries.TrialEntry]:
    size = 0
    for place, entry in enumerate(listed):
        if place == MOST_ENTRIES or size >= MOST_CHARACTERS:
            return listed[:place]
        size += sum(min(len(text), LONGEST) for text in entry)
    return listed


def _by_interest(grid: Grid) -> Iterator[tuple[Point, Sequence[int]]]:
    """Yield (point, rows), most wanted first: the latest change, critical cases, older changes, failures, the rest."""
    newest = grid.points[-1]
    critical = set(matching(grid.table, newest.suite.critical).where(bool))

    def ordered(point: Point, rows: Sequence[int]) -> list[int]:
        failed = set(failing(grid, point))
        return sorted(rows, key=lambda row: (row not in critical, row not in failed))

    changed = ((point, ordered(point, rows)) for point, _, rows in changes(grid))
    yield from islice(changed, 1)
    yield newest, ordered(newest, sorted(critical))
    yield from changed
    yield newest, failing(grid, newest)
    for point in reversed(grid.points):
        yield point, range(len(grid.table))


class Conversations:
    """Each distinct turn once, and each distinct conversation once. They take their room from `texts`."""

    def __init__(self, texts: Texts, grids: Sequence[Grid]) -> None:
        self._texts = texts
        self._likenesses: Pool[bytes] = Pool()
        self._entries: Pool[tuple[int, ...]] = Pool()
        self._conversations: Pool[Conversation] = Pool()
        self._records: Pool[tuple[int, ...]] = Pool(())
        """The conversations of a case's best and worst trial. The first stands for those that are left out."""
        self._numbers: dict[bytes, int] = {}
        """The conversations that have been read, by the digest of their text."""
        self._readers = {
            point: Reader(point.results, texts.runs(point)) for point in grids[0].points if self.fields(point)
        }
        self._found: dict[Grid, dict[Point, dict[int, int]]] = {
            grid: {point: {} for point in grid.points} for grid in grids
        }

    def fields(self, point: Point) -> list[str]:
        runs = self._texts.runs(point)
        return [field for field in AGENT_FIELDS if any(field in run.text_fields for run in runs)]

    def _entry(self, entry: entries.TrialEntry) -> int:
        """An entry is its likeness, then its texts. The likeness also tells apart texts that differ past their cut."""
        likeness = self._likenesses(_digest(entry._replace(aside="")))
        numbers = (likeness, *map(self._texts.add, entry))
        self._texts.room -= _PER_USE if numbers in self._entries.codes else _PER_USE + _PER_ENTRY
        return self._entries(numbers)

    def _conversation(self, trial: Trial) -> Conversation:
        whole = {"turns": entries.turns(trial), "checks": entries.checks(trial), "contexts": entries.contexts(trial)}
        kept = {name: _fitting(listed) for name, listed in whole.items()}
        cuts = [
            f"the last {len(listed) - len(kept[name]):,} of {len(listed):,} {name}"
            for name, listed in whole.items()
            if len(kept[name]) < len(listed)
        ]
        if any(len(text) > LONGEST for listed in kept.values() for entry in listed for text in entry):
            cuts.append(f"what a text has beyond {LONGEST:,} characters")
        turns, checks, contexts = (tuple(map(self._entry, listed)) for listed in kept.values())
        return Conversation(
            turns=turns if trial.messages or trial.tool_calls else None,
            checks=checks,
            contexts=contexts if trial.contexts else None,
            model=self._texts.add(trial.model),
            cuts=tuple(cuts),
        )

    def _read(self, run: Run, at: int) -> int:
        fields: dict[str, Any] = {field: run.text(field, at) for field in AGENT_FIELDS}
        trial, digest = Trial("", SCORED, **fields), _digest(list(fields.values()))
        self._texts.room -= PER_CASE + text_size(trial) // _READ_PER_BYTE
        if digest not in self._numbers:
            self._numbers[digest] = self._conversations(self._conversation(trial))
        return self._numbers[digest]

    def _add(self, grid: Grid, point: Point, row: int) -> None:
        found = self._found[grid].get(point)
        if found is None or row in found or point not in self._readers or point in self._texts.damaged:
            return
        index = grid.index(point.results.table)
        own = row if index is None else index[row]
        trials = self._readers[point].best_and_worst(own) if own >= 0 else []
        try:
            numbers = {trial: self._read(*trial) for trial in dict.fromkeys(trials)}
        except DamageError:
            self._texts.damaged.append(point)
            return
        if trials:
            found[row] = self._records(tuple(numbers[trial] for trial in trials))

    def fill(self, *, leave: int) -> None:
        """Read the most wanted conversations, until only so many bytes of room are left."""
        if not self._readers:
            return
        for grid in self._found:
            for point, rows in _by_interest(grid):
                for row in rows:
                    if self._texts.room <= leave:
                        return
                    # One side of a comparison is of little use alone.
                    for side in (point, *point.parents[:1]):
                        self._add(grid, side, row)

    def of_grid(self, grid: Grid) -> list[list[list[int]]]:
        """Return, for each point, the rows whose record differs from the point before's, and their records."""
        return list(differences(list(self._found[grid].values())))

    def counts(self) -> tuple[int, int]:
        """Return how many results have their conversations left out, and how many there are."""
        found = next(iter(self._found.values()))
        wanted = sum(len(reader.examples.where(bool)) for reader in self._readers.values())
        return wanted - sum(map(len, found.values())), wanted

    def data(self) -> dict[str, Any]:
        return {"entries": self._entries.values, "trials": self._conversations.values, "records": self._records.values}
