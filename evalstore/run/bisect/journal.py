"""The tries of a search, kept in Git's own folder. The search is repeatable, so going through them again resumes it."""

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
    read: tuple[str, ...] = ()
    """The changed files that the command opened, or may have."""


class TryJournal:
    def __init__(self, folder: Path, version: str, search: str) -> None:
        """`folder` is the suite's. It keeps the searches of one version only."""
        self._path = folder / f"{version}-{search}.json"
        for other in folder.glob("*.json"):
            if not other.name.startswith(version):
                other.unlink(missing_ok=True)
        self.tries: list[Tried] = []
        self._earlier: list[Tried] = []
        with suppress(OSError, ValueError):
            for mixture, trials, calls, read in json.loads(self._path.read_bytes()):
                tallies = {int(case): Tally(*tally) for case, tally in trials.items()}
                self._earlier.append(Tried(int(mixture, 16), tallies, calls, tuple(read)))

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
        write_file(self._path, json.dumps(tries).encode())

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
