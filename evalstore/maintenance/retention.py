"""Which versions a tree must keep, so that no verdict changes: its own, or that of a branch that merges later.

`prune` keeps what verdicts need:

- the last 12 whole versions, and about one in 16 across any gap;
- older versions that hold a case's reference, also a removed case's;
- one version for each doubling of age, and the peak of each steady slide;
- what has not reached the remote's default branch;
- what unmerged branches, stashes and worktrees need, so delete squash-merged branches;
- the first version, until a release has results or `release = []`;
- labels, approvals and grades.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from heapq import heappop, heappush
from itertools import islice
from typing import NamedTuple

from evalstore.baseline import ancestry
from evalstore.baseline.project import Project
from evalstore.baseline.references import removals
from evalstore.config import Suite
from evalstore.git.trees import Tree
from evalstore.git.watch import sketch_of
from evalstore.maintenance.peaks import peaks_behind
from evalstore.model import lineage
from evalstore.model.combine import completed
from evalstore.model.memory import versions_with_references
from evalstore.model.selection import Selection
from evalstore.model.snapshot import Snapshot
from evalstore.store.stored import StoredRun
from evalstore.store.suite import SuiteStore


class Joined(SuiteStore):
    """The runs of several trees together, as a merge of them would hold."""

    def __init__(self, project: Project, suite: str, trees: Sequence[Tree]) -> None:
        super().__init__(trees[0], suite, project.cache)
        self._runs: dict[str, dict[str, StoredRun]] = {}
        for tree in trees:
            for run in project.store(tree, suite).all_runs():
                self._runs.setdefault(run.header.version, {}).setdefault(run.id, run)
        self.versions = list(self._runs)

    def only(self, versions: Collection[str]) -> Joined:
        """Return the store as pruning would leave it."""
        left = copy(self)
        left._runs = {version: runs for version, runs in self._runs.items() if version in versions}
        left.versions = list(left._runs)
        return left

    def has_runs(self, version: str) -> bool:
        return version in self._runs

    def runs(self, version: str) -> list[StoredRun]:
        return list(self._runs.get(version, {}).values())

    def all_runs(self) -> list[StoredRun]:
        runs: list[StoredRun] = []
        for by_id in self._runs.values():
            runs += by_id.values()
        return runs


class _Traced(ancestry.Graph):
    """Notes what a three-way merge reads, by making it: the newest versions, and the bases that they share."""

    def __init__(self, store: SuiteStore) -> None:
        super().__init__(store)
        self.read: list[list[str]] = []

    def combined(self, names: set[str]) -> Snapshot | None:
        self.read.append(self.versions(names))
        return super().combined(names)


def window(store: SuiteStore, versions: Sequence[str]) -> Iterator[str]:
    """Yield the versions in which a comparison with these may look for a case's record or its references."""

    def is_whole(version: str) -> bool:
        return any(run.header.whole for run in store.runs(version))

    yield from lineage.window(ancestry.ancestors(store, versions), is_whole)
    past = lineage.Lineage(ancestry.snapshots(store, versions))
    for results in filter(None, map(store.snapshot, versions)):
        yield from (milestone.version for milestone in ancestry.milestones(store, results))
        yield from versions_with_references(completed(results, past), past)


def _inherited_from(store: SuiteStore, sketch: bytes | None) -> Iterator[str]:
    """Yield the versions that are read to find an unevaluated tree's results. `sketch` is that tree's, if known."""
    graph = _Traced(store)
    scheduled = {name for name, run in graph.runs.items() if run.header.kind == "scheduled"}
    current = scheduled if sketch is None else graph.current(sketch)
    graph.combined(current)
    for versions in graph.read:
        yield from window(store, versions)
        if len(versions) > 1:
            for version in versions:
                yield from window(store, [version])
    # An undone version is recognised as such by comparison with those that it follows.
    for name in scheduled - current:
        header = graph.runs[name].header
        yield header.version
        for earlier in header.follows:
            if earlier in graph.runs:
                yield graph.runs[earlier].header.version


def _of_removed_cases(store: SuiteStore) -> Iterator[str]:
    """Yield the versions that hold the references of removed cases, which may come back."""
    for cases, past in removals(store):
        yield from (results.version for results in islice(past, 1))
        for results in past.recent():
            rows = results.table.rows_of(cases)
            if rows:
                yield from versions_with_references(Selection(results, rows), past)
                break


def needed_by(project: Project, suite: Suite, tree: Tree) -> set[str]:
    """Return the versions that a tree reads as a baseline."""
    side = project.side(tree, suite)
    assert side.store is not None and side.files is not None
    needed = set(window(side.store, side.inherited_from or [side.version]))
    needed.update(_of_removed_cases(side.store), peaks_behind(side, suite))
    if not side.evaluated:
        needed.update(_inherited_from(side.store, sketch_of(side.files)))
    return needed


def needed_by_merge(store: SuiteStore) -> set[str]:
    """Return the versions that a tree with these runs reads if nobody has evaluated its own."""
    return set(_inherited_from(store, None))


def _evaluated_ancestors(store: SuiteStore, start: Sequence[str]) -> list[str]:
    evaluated = []
    for version in ancestry.ancestors(store, start):
        if any(run.header.kind == "scheduled" for run in store.runs(version)):
            evaluated.append(version)
    return evaluated


def first_evaluated(store: SuiteStore, start: Sequence[str]) -> Iterator[str]:
    """Yield the version that a tree is compared with when it has no baseline, and what that one reads."""
    return window(store, _evaluated_ancestors(store, start)[-1:])


def keeping_order(store: Joined, start: Sequence[str], kept: Collection[str]) -> set[str]:
    """Return the versions to keep as well, so that the kept ones stay in the order that they have now."""
    staying = set(kept)
    while True:
        more = _links(store, staying) or _shortcuts(store, start, staying)
        if not more:
            return staying.difference(kept)
        staying |= more


def _shortcuts(store: Joined, start: Sequence[str], kept: Collection[str]) -> set[str]:
    """Return versions to keep as well, if without them another would pass for the first evaluated one.

    The first is the one that is most steps away, so a version that is now reached by a detour can overtake it.
    """
    order = _evaluated_ancestors(store, start)
    last = _evaluated_ancestors(store.only(kept), start)[-1:]
    if last == order[-1:]:
        return set()
    reached_from: dict[str, str] = {}
    for version in order:
        for earlier in ancestry.named_by(store.runs(version)):
            reached_from.setdefault(earlier, version)
    path = set()
    for version in (*last, order[-1]):
        while version not in start and version not in path:
            path.add(version)
            version = reached_from.get(version, version)
    return path.difference(kept) or set(order).difference(kept)


class _Ancestry(NamedTuple):
    """A graph whose nodes are runs, or versions."""

    earlier: Mapping[str, Sequence[str]]
    """The nodes that each one names, nearest first. Some of them may be gone."""
    version: Mapping[str, str]
    """The version of each node."""


def _bridge(start: str, graph: _Ancestry, kept: Collection[str]) -> list[str]:
    """Return the fewest nodes to keep for `start` to reach one more kept node; none if it reaches them all."""

    def is_kept(node: str) -> bool:
        return graph.version[node] in kept

    came_from = {start: start}
    # The queue holds (nodes to keep on the way, tie-break, node). Among equals the later edge comes first: it leads
    # furthest back, so the next bridge is shorter.
    queue = [(0, 0, start)]
    while queue:
        cost, _, node = heappop(queue)
        if cost and is_kept(node):
            path = []
            node = came_from[node]
            while not is_kept(node):
                path.append(node)
                node = came_from[node]
            return path
        for other in graph.earlier[node]:
            if other in graph.earlier and other not in came_from:
                came_from[other] = node
                other_cost = cost if is_kept(other) else cost + 1
                heappush(queue, (other_cost, -len(came_from), other))
    return []


def _connect(graph: _Ancestry, kept: set[str]) -> None:
    """Add versions to `kept` until each kept node reaches every kept ancestor through kept nodes."""
    for node, named in graph.earlier.items():
        if graph.version[node] not in kept:
            continue
        if all(graph.version[other] in kept for other in named if other in graph.earlier):
            continue
        path = _bridge(node, graph, kept)
        while path:
            kept.update(graph.version[each] for each in path)
            path = _bridge(node, graph, kept)


def _links(store: SuiteStore, kept: Collection[str]) -> set[str]:
    """Return the versions to keep as well, so that whatever came before a kept one is still seen to.

    A run names only its nearest ancestors. Past a longer gap, an old run would look like the newest of a branch.
    """
    runs = sorted(store.all_runs(), key=lambda run: (run.header.clock, run.id))
    of_runs = _Ancestry(
        earlier={run.id: run.header.follows for run in runs},
        version={run.id: run.header.version for run in runs},
    )
    versions = list(dict.fromkeys(of_runs.version.values()))
    of_versions = _Ancestry(
        earlier={version: ancestry.named_by(store.runs(version)) for version in versions},
        version={version: version for version in versions},
    )
    staying = set(kept)
    while True:
        size = len(staying)
        _connect(of_runs, staying)
        _connect(of_versions, staying)
        if len(staying) == size:
            return staying.difference(kept)
