"""The history that a tree holds in its runs: which versions are newest, and what came before them.

It is read from the runs' own headers, and not from commits, so it survives a squash, a rebase and a shallow clone.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest

from evalstore.git.watch import undoes
from evalstore.model.combine import completed, merged
from evalstore.model.lineage import LOOKBACK
from evalstore.model.recorded import Recorded
from evalstore.model.run import Run
from evalstore.model.snapshot import Snapshot
from evalstore.store.suite import SuiteStore

REACH = 16
"""The ancestors that a run names. More than its parents, because a revert or a cherry-pick leaves gaps."""


def _interleaved(lists: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yield the first of each list, then the second of each, and so on, each name once."""
    in_turn = chain.from_iterable(zip_longest(*lists))
    return iter(dict.fromkeys(filter(None, in_turn)))


def nearest(parents: Sequence[str], theirs: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """Return what a new run names: all its parents, then the nearest of what they named."""
    others = (name for name in _interleaved(theirs) if name not in parents)
    return (*parents, *islice(others, max(0, REACH - len(parents))))


def named_by(runs: Iterable[Run]) -> list[str]:
    """Return the earlier versions that the runs of one version name, nearest first."""
    scheduled = [run for run in runs if run.header.kind == "scheduled"]
    replaced = {name for run in scheduled for name in run.header.replaces}
    return list(_interleaved(run.header.lineage for run in scheduled[::-1] if run.id not in replaced))


def ancestors(store: SuiteStore, versions: Sequence[str], unless: Callable[[str], bool] | None = None) -> Iterator[str]:
    """Yield these versions and then their ancestors, nearest first, leaving out those without runs.

    A version for which `unless` holds is left out too, and not followed further.
    """
    seen, generation = set(versions), list(versions)
    while generation:
        named = []
        for version in generation:
            runs = [] if unless and unless(version) else store.runs(version)
            if runs:
                yield version
                named.append(named_by(runs))
        generation = [version for version in _interleaved(named) if version not in seen]
        seen.update(generation)


def snapshots(store: SuiteStore, versions: Sequence[str]) -> Iterator[Recorded]:
    return filter(None, map(store.snapshot, ancestors(store, versions)))


def built_on(store: SuiteStore, version: str, among: Iterable[str]) -> Iterator[Run]:
    """Yield the scheduled runs of some versions that follow a version's own, directly or not, oldest first."""
    reached = set(store.run_ids(version))
    runs = [run for each in among for run in store.runs(each) if run.header.kind == "scheduled"]
    for run in sorted(runs, key=lambda run: (run.header.clock, run.id)):
        if not reached.isdisjoint(run.header.follows):
            reached.add(run.id)
            yield run


def first_clock(store: SuiteStore, version: str) -> int:
    """Return when a version was first recorded, by the runs' logical clock; 0 if it has no runs here."""
    return min((run.header.clock for run in store.runs(version)), default=0)


def choose_milestones(store: SuiteStore, parents: Sequence[str], clock: int) -> tuple[str, ...]:
    """Return the distant ancestors that a new run names: about one for each doubling of age, and the oldest.

    Each is the first version after a round value of the clock, so later runs go on naming the same ones.
    """
    distant = islice(ancestors(store, parents), LOOKBACK, None)
    oldest_first = sorted((first_clock(store, version), version) for version in distant)
    chosen: list[str] = []
    for size in (1 << power for power in range(clock.bit_length())):
        start = (clock // size - 1) * size
        chosen += islice((version for recorded, version in oldest_first if recorded >= start), 1)
    return tuple(dict.fromkeys(chosen))


def milestones(store: SuiteStore, results: Snapshot) -> Iterator[Recorded]:
    """Yield the distant ancestors that a version's runs name."""
    named = _interleaved(run.header.milestones for run in results.runs)
    return filter(None, map(store.snapshot, named))


class Graph:
    """Runs, ordered by what each one follows. Versions can recur, so only runs give an order without cycles."""

    def __init__(self, store: SuiteStore) -> None:
        self._store = store
        self.runs: Mapping[str, Run] = {run.id: run for run in store.all_runs()}
        self._scheduled = {name for name, run in self.runs.items() if run.header.kind == "scheduled"}

    @property
    def next_clock(self) -> int:
        return 1 + max((run.header.clock for run in self.runs.values()), default=0)

    @property
    def next_follows(self) -> tuple[str, ...]:
        tips = self.tips(self._scheduled)
        return nearest([tip.id for tip in tips], (tip.header.follows for tip in tips))

    @property
    def newest(self) -> list[str]:
        """The versions that were recorded last, whatever the watched files are now."""
        return self.versions(self._scheduled)

    def _before(self, names: Iterable[str]) -> set[str]:
        """Return every run that one of these follows, directly or not."""
        found: set[str] = set()
        front = set(names)
        while front:
            front = {earlier for name in front for earlier in self.runs[name].header.follows} - found
            front &= self.runs.keys()
            found |= front
        return found

    def tips(self, names: set[str]) -> list[Run]:
        """Return those of the runs that none of the others follows, newest first."""
        runs = [self.runs[name] for name in names - self._before(names)]
        runs.sort(key=lambda run: (run.header.clock, run.id), reverse=True)
        # Results recorded later for an old commit are not news.
        return [run for run in runs if not run.header.backfill] or runs[:1]

    def current(self, sketch: bytes, evaluated: Sequence[tuple[SuiteStore, str]] = ()) -> set[str]:
        """Return the scheduled runs, less the newest versions that were given up.

        That shows in two ways. The watched files no longer have the version's edits. Or an earlier commit already held
        it, yet was at an older version: `evaluated` has the store and the version of such commits.
        """
        names = set(self._scheduled)
        reached = {run.id: store for store, version in evaluated for run in self._store.runs(version)}
        kept = reached.keys() | self._before(reached)

        def is_given_up(run: Run) -> bool:
            was_held = any(run.id in store.run_ids(run.header.version) for store in reached.values())
            if was_held and run.id not in kept:
                return True
            earlier = (self.runs[name] for name in run.header.follows if name in names)
            return any(undoes(sketch, run.header.sketch, other.header.sketch) for other in earlier)

        while True:
            dropped = {run.id for run in self.tips(names) if is_given_up(run)}
            if not dropped:
                return names
            names -= dropped

    def versions(self, names: set[str]) -> list[str]:
        return list(dict.fromkeys(run.header.version for run in self.tips(names)))

    def _snapshot(self, version: str, names: set[str]) -> Recorded:
        """Return a version as it was before any later recording of it."""
        runs = [run for run in self._store.runs(version) if run.id in names or run.header.kind != "scheduled"]
        return Recorded(runs, thresholds=self._store.thresholds, grades=self._store.grades)

    def _past(self, version: str, names: set[str]) -> set[str]:
        """Return a version's runs and their ancestors, without attempts that were never committed."""
        own = {name for name in names if self.runs[name].header.version == version}
        committed = set(ancestors(self._store, [version]))
        return own | {name for name in self._before(own) & names if self.runs[name].header.version in committed}

    def combined(self, names: set[str]) -> Snapshot | None:
        """Merge the newest versions among these runs, each pair against what both came from."""
        versions = self.versions(names)
        if not versions:
            return None
        first, *others = versions
        result: Snapshot = self._snapshot(first, names)
        past = self._past(first, names) if others else set()
        for version in others:
            theirs = self._past(version, names)
            common = past & theirs
            base = self.combined(common)
            if base is not None:
                base = completed(base, snapshots(self._store, self.versions(common)))
            result = merged(result, self._snapshot(version, names), base)
            past |= theirs
        return result
