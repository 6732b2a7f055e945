"""Which versions a tree must keep, so that no verdict changes: its own, or that of a branch that merges later."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from heapq import heappop, heappush

from evalstore.baseline import lineage
from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.gate import window as reach
from evalstore.git.trees import Tree
from evalstore.git.watch import sketch_of
from evalstore.model.snapshot import Snapshot
from evalstore.store.stored import StoredRun
from evalstore.store.suite import SuiteStore


class Joined(SuiteStore):
    """The runs of several trees together, as a merge of them would hold."""

    def __init__(self, project: Project, suite: str, trees: Sequence[Tree]) -> None:
        super().__init__(trees[0], suite, project.cache)
        stores = [project.store(tree, suite) for tree in trees]
        self._runs: dict[str, dict[str, StoredRun]] = {}
        for run in (run for store in stores for run in store.all_runs()):
            self._runs.setdefault(run.header.version, {}).setdefault(run.id, run)
        self.versions = list(self._runs)

    def only(self, versions: Collection[str]) -> Joined:
        """Return the store as pruning would leave it."""
        left = copy(self)
        left._runs = {version: runs for version, runs in self._runs.items() if version in versions}
        left.versions = list(left._runs)
        return left

    def run_ids(self, version: str) -> list[str]:
        return list(self._runs.get(version, ()))

    def run(self, version: str, name: str) -> StoredRun:
        return self._runs[version][name]

    def all_runs(self) -> list[StoredRun]:
        return [run for runs in self._runs.values() for run in runs.values()]


class _Traced(lineage.Graph):
    """Notes what a three-way merge reads, by making it: the newest versions, and the bases that they share."""

    def __init__(self, store: SuiteStore) -> None:
        super().__init__(store)
        self.read: list[list[str]] = []

    def combined(self, names: set[str]) -> Snapshot | None:
        self.read.append(self.versions(names))
        return super().combined(names)


def window(store: SuiteStore, versions: Sequence[str]) -> Iterator[str]:
    """Yield the versions in which a comparison with these may look for a case's record or last verdict."""
    ancestors = lineage.ancestors(store, versions)
    return reach.window(ancestors, lambda version: any(run.header.whole for run in store.runs(version)))


def _inherited_from(store: SuiteStore, sketch: bytes | None) -> Iterator[str]:
    graph = _Traced(store)
    scheduled = {name for name, run in graph.runs.items() if run.header.kind == "scheduled"}
    current = scheduled if sketch is None else graph.current(sketch)
    graph.combined(current)
    for versions in graph.read:
        for start in {tuple(versions), *((version,) for version in versions)}:
            yield from window(store, start)
    # An undone version is recognised as such by comparison with those that it follows.
    for run in map(graph.runs.__getitem__, scheduled - current):
        yield run.header.version
        yield from (graph.runs[name].header.version for name in run.header.follows if name in graph.runs)


def needed_by(project: Project, suite: Suite, tree: Tree) -> set[str]:
    """Return the versions that a tree reads as a baseline."""
    side = project.side(tree, suite)
    assert side.store is not None and side.files is not None
    needed = set(window(side.store, side.inherited_from or [side.version]))
    return needed if side.evaluated else needed.union(_inherited_from(side.store, sketch_of(side.files)))


def needed_by_merge(store: SuiteStore) -> set[str]:
    """Return the versions that a tree with these runs reads if nobody has evaluated its own."""
    return set(_inherited_from(store, None))


def _evaluated_ancestors(store: SuiteStore, start: Sequence[str]) -> list[str]:
    ancestors = lineage.ancestors(store, start)
    return [each for each in ancestors if any(run.header.kind == "scheduled" for run in store.runs(each))]


def first_evaluated(store: SuiteStore, start: Sequence[str]) -> Iterator[str]:
    """Yield the version that a tree is compared with when it has no baseline, and what that one reads."""
    return window(store, _evaluated_ancestors(store, start)[-1:])


def shortcuts(store: Joined, start: Sequence[str], kept: Collection[str]) -> set[str]:
    """Return versions to keep as well, if without them another would pass for the first evaluated one.

    The first is the one that is most steps away, so a version that is now reached by a detour can overtake it.
    """
    order = _evaluated_ancestors(store, start)
    last = _evaluated_ancestors(store.only(kept), start)[-1:]
    if last == order[-1:]:
        return set()
    reached_from = {other: each for each in reversed(order) for other in lineage.named_by(store.runs(each))}
    path = set()
    for version in (*last, order[-1]):
        while version not in start and version not in path:
            path.add(version)
            version = reached_from.get(version, version)
    return path.difference(kept) or set(order).difference(kept)


def _bridge(start: str, edges: Mapping[str, Sequence[str]], kept: Callable[[str], bool]) -> list[str]:
    """Return the fewest nodes to keep for `start` to reach one more kept node; none if it reaches them all."""
    came_from = {start: start}
    # Among equals the later edge comes first: it leads furthest back, so the next bridge is shorter.
    queue, pushed = [(0, 0, start)], 0
    while queue:
        cost, _, node = heappop(queue)
        if cost and kept(node):
            path = []
            while not kept(node := came_from[node]):
                path.append(node)
            return path
        for other in edges[node]:
            if other in edges and other not in came_from:
                came_from[other], pushed = node, pushed + 1
                heappush(queue, (cost if kept(other) else cost + 1, -pushed, other))
    return []


def links(store: SuiteStore, kept: Iterable[str]) -> set[str]:
    """Return the versions to keep as well, so that whatever came before a kept one is still seen to.

    A run names only its nearest ancestors. Past a longer gap, an old run would look like the newest of a branch.
    """
    runs = sorted(store.all_runs(), key=lambda run: (run.header.clock, run.id))
    version_of = {run.id: run.header.version for run in runs}
    graphs: list[tuple[Mapping[str, Sequence[str]], Mapping[str, str]]] = [
        ({run.id: run.header.follows for run in runs}, version_of),
        ({each: lineage.named_by(store.runs(each)) for each in version_of.values()}, {v: v for v in store.versions}),
    ]
    given = set(kept)
    keep, size = set(given), -1

    def connect(edges: Mapping[str, Sequence[str]], owner: Mapping[str, str]) -> None:
        def is_kept(node: str) -> bool:
            return owner[node] in keep

        for node in filter(is_kept, edges):
            if not all(is_kept(other) for other in edges[node] if other in edges):
                while path := _bridge(node, edges, is_kept):
                    keep.update(owner[each] for each in path)

    while size != len(keep):
        size = len(keep)
        for graph in graphs:
            connect(*graph)
    return keep - given
