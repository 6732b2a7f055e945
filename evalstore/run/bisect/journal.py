"""The tries of a search, kept in Git's own folder. The search is repeatable, so going through them again resumes it."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evalstore.run.bisect.belief import Tally
from evalstore.store.write import write_file


class Tried(NamedTuple):
    mixture: int
    trials: dict[int, Tally]
    """By case. A mixture that could not run has none."""
    calls: int = 0
    read: tuple[str, ...] | None = None
    """The changed files that the command opened, where the file system tells."""


class TryJournal:
    def __init__(self, path: Path, key: str) -> None:
        """What was written under another `key` was of another search."""
        self._path, self._key = path, key
        self.tries: list[Tried] = []
        self._earlier: list[Tried] = []
        with suppress(OSError, ValueError):
            written, tries = json.loads(path.read_bytes())
            for mixture, trials, calls, read in tries if written == key else ():
                tallies = {int(case): Tally(*tally) for case, tally in trials.items()}
                self._earlier.append(Tried(int(mixture, 16), tallies, calls, None if read is None else tuple(read)))

    def replay(self, mixture: int) -> Tried | None:
        """Return the next try, if an earlier search made it."""
        if not self._earlier or self._earlier[0].mixture != mixture:
            self._earlier = []
            return None
        self.tries.append(self._earlier.pop(0))
        return self.tries[-1]

    def add(self, tried: Tried) -> None:
        self.tries.append(tried)
        tries = [(f"{each.mixture:x}", *each[1:]) for each in self.tries]
        write_file(self._path, json.dumps([self._key, tries]).encode())

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
