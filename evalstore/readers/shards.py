"""Files that each hold a part of one suite."""

from collections.abc import Collection, Hashable, Sequence

from evalstore.errors import EvalstoreError
from evalstore.readers.reading import FileReading


class Shard(FileReading):
    """The reading of a file that says how many cases its suite has, and may hold only some of them."""

    def __init__(self, name: str, format: str) -> None:
        super().__init__(name, format)
        self.suite: Hashable = None
        """Set, with `size` and `cases`, only if the run reached its end and is partial for lack of cases alone."""
        self.size = 0
        self.cases: set[str] = set()

    def holds(self, cases: set[str], *, of: int, suite: Hashable) -> None:
        """Mark the reading as partial if it has fewer cases than its suite."""
        if len(cases) >= of:
            return
        if not self.partial:
            self.suite = (self.format, suite)
            self.size = of
            self.cases = cases
        self.cut_short(f"{len(cases)} of the suite's {of} cases ran")


class JUnitReading(FileReading):
    """The reading of a test report, whose tests may have namesakes in other reports."""

    def __init__(self, name: str, format: str) -> None:
        super().__init__(name, format)
        self.places: dict[str, tuple[str, ...]] = {}
        """Each test's suite, file and project, where the runner is known to give them."""


class NamedTrials(FileReading):
    """The reading of a harness that names each trial, and writes it into more than one file."""

    def __init__(self, name: str, format: str) -> None:
        super().__init__(name, format)
        self.trial_names: set[str] = set()


def refuse_overlap(readings: Sequence[FileReading]) -> None:
    """A trial that counted twice would pass for a repeat that confirms it."""
    holders: dict[str, FileReading] = {}
    for reading in readings:
        if isinstance(reading, NamedTrials):
            for trial in sorted(reading.trial_names):
                holder = holders.setdefault(trial, reading)
                if holder is not reading:
                    raise EvalstoreError(
                        f"{holder.name} and {reading.name} both hold the trial {trial!r}.",
                        "Name only the job's folder, or only its trials.",
                    )


def tell_namesakes_apart(readings: Sequence[FileReading]) -> None:
    """Name tests as one merged report would. Taken for repeats, one's pass would excuse the other's failure."""
    reports = [reading for reading in readings if isinstance(reading, JUnitReading)]
    if len(reports) < 2:
        return
    places: dict[str, set[tuple[str, ...]]] = {}
    for report in reports:
        for name, place in report.places.items():
            places.setdefault(name, set()).add(place)
    for report in reports:
        names = {name: placed_name(name, place, places[name]) for name, place in report.places.items()}
        report.trials = [trial._replace(id=names.get(trial.id, trial.id)) for trial in report.trials]
        report.places = {}


def placed_name(name: str, place: tuple[str, ...], namesakes: Collection[tuple[str, ...]]) -> str:
    """Add as little of a test's place as tells it from its namesakes, so that its id outlasts other edits."""
    telling = []
    for depth, own in enumerate(place):
        alike = [other for other in namesakes if other[depth] == own]
        if own and len(alike) < len(namesakes):
            telling.append(own)
        namesakes = alike
    return f"{name} ({', '.join(telling)})" if telling else name


def join_shards(readings: Sequence[FileReading]) -> None:
    """Take the partial mark, and its note, off the shards that together hold every case of their suite."""
    suites: dict[tuple[Hashable, int], list[Shard]] = {}
    for reading in readings:
        if isinstance(reading, Shard) and reading.suite is not None:
            suites.setdefault((reading.suite, reading.size), []).append(reading)
    for (_, size), shards in suites.items():
        cases: set[str] = set()
        for shard in shards:
            cases |= shard.cases
        if len(cases) >= size:
            for shard in shards:
                shard.partial = False
                shard.notes[:] = [note for note in shard.notes if f"of the suite's {size} cases ran" not in note]
