"""Find the points of a history: where a commit brings a version with results, and which points it follows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalstore.baseline.project import Project, Side
from evalstore.config import Suite
from evalstore.errors import DamageError
from evalstore.git.edits import Parents
from evalstore.git.trees import WORK, GitTree
from evalstore.git.watch import Files, with_command
from evalstore.history.archive import APPROVALS
from evalstore.history.states import State
from evalstore.model.grading import thresholds_of
from evalstore.model.recorded import Recorded
from evalstore.store.suite import SuiteStore


@dataclass(eq=False, kw_only=True)
class Point:
    """A version with one set of results, at the commit that brought it. A version that recurs has several."""

    commit: str
    """Or WORK."""
    version: str
    results: Recorded
    store: SuiteStore
    holder: str
    """The commit by which `diff` finds these results: a later one, if they or their reruns were committed later."""
    suite: Suite
    files: Files | None
    """None for a draft: a version whose results were committed, while its files are in no commit here."""
    parents: Sequence[Point] = ()
    unevaluated: Sequence[str] = ()
    """The commits since the parents that changed watched files and have no results."""
    ancestry: int = 0
    """A bit for this point, and one for each that it descends from."""
    recurs: bool = False
    """Whether an ancestor has the same version."""
    labels: Sequence[str] = field(default_factory=list)
    at_edge: bool = False
    """Whether some of its parents may lie before the stretch of history that was read."""

    @property
    def again(self) -> bool:
        """Whether only the results are new: the watched files are those of the point before."""
        return len(self.parents) == 1 and self.parents[0].version == self.version

    @property
    def name(self) -> str:
        """What to call it on the command line."""
        return self.version[:8] if self.files is None else self.holder[:10]

    def descends_from(self, other: Point) -> bool:
        return self.ancestry & other.ancestry == other.ancestry

    def side(self, project: Project) -> Side:
        tree = project.work if self.commit == WORK else GitTree.of_commit(project.git, self.commit)
        return Side(
            name=self.name, version=self.version, results=self.results, store=self.store, tree=tree, files=self.files
        )


class Front(NamedTuple):
    """What a commit inherits."""

    tips: Sequence[Point] = ()
    unevaluated: Sequence[str] = ()
    at_edge: bool = False


def joined(fronts: Sequence[Front]) -> Front:
    if len(fronts) == 1:
        return fronts[0]
    tips = dict.fromkeys(tip for front in fronts for tip in front.tips)
    newest = [tip for tip in tips if not any(other is not tip and other.descends_from(tip) for other in tips)]
    live = (front for front in fronts if not tips or any(tip in newest for tip in front.tips))
    unevaluated = list(dict.fromkeys(commit for front in live for commit in front.unevaluated))
    return Front(tips=newest, unevaluated=unevaluated, at_edge=any(front.at_edge for front in fronts))


def _run_ids(results: Recorded) -> set[str]:
    return {run.id for run in results.runs}


def _completes(later: Recorded, earlier: Recorded) -> bool:
    """Whether results only add to the earlier ones, with no case recorded over."""
    before = _run_ids(earlier)
    added = (run for run in later.runs if run.id not in before)
    return before <= _run_ids(later) and all(before.isdisjoint(run.header.replaces) for run in added)


class Walk:
    def __init__(self, parents: Parents, states: Mapping[str, State], home: SuiteStore | None) -> None:
        self.points: list[Point] = []
        self.damage: dict[str, str] = {}
        self._states, self._home = states, home
        self._by_version: dict[str, list[Point]] = {}
        self._first_holder: dict[str, str] = {}
        self._added: dict[str, list[str]] = {}
        for commit, older in parents.items():
            if not older or states[commit] is not states[older[0]]:
                state = states[commit]
                if state.store.run_ids(state.version):
                    self._first_holder.setdefault(state.version, commit)
                for folder in state.gained:
                    self._added.setdefault(folder, []).append(commit)
        self._added.pop(APPROVALS, None)
        self.fronts = {commit: Front(at_edge=True) for commit in states.keys() - parents.keys()}
        for commit, older in parents.items():
            if len(older) == 1 and states[commit] is states[older[0]]:
                self.fronts[commit] = self.fronts[older[0]]
            else:
                self.fronts[commit] = self._visit(commit, older)

    def _snapshot(self, store: SuiteStore, version: str, suite: Suite) -> Recorded | None:
        try:
            results = store.snapshot(version)
            return results and results.graded(thresholds_of(suite.metrics))
        except DamageError as error:
            # A commit cannot be mended, so its damage must not close the rest of history for good.
            self.damage[version] = error.cause
            return None

    def _later(self, version: str) -> tuple[str, SuiteStore | None]:
        """Find results that were committed after their version: with it, else in the tree at hand, else pruned."""
        if holder := self._first_holder.get(version):
            return holder, self._states[holder].store
        if self._home and self._home.run_ids(version):
            return "", self._home
        return "", self._states[self._added[version][-1]].store if version in self._added else None

    def _visit(self, commit: str, older: Sequence[str]) -> Front:
        state, front = self._states[commit], joined([self.fronts[each] for each in older])
        version, tips = state.version, front.tips
        own = bool(state.store.run_ids(version))
        holder, store = (commit, state.store) if own else self._later(version)
        results = self._snapshot(store, version, state.suite) if store else None
        if store is None or results is None:
            moved = state.files and all(self._states[each].version != version for each in older)
            return front._replace(unevaluated=[*front.unevaluated, commit]) if moved else front
        if tips and all(tip.version == version for tip in tips):
            tip, runs = tips[0], _run_ids(results)
            # Reruns, repeats and approvals complete a version's results; they are no step in its history.
            if not own or all(_completes(results, each.results) for each in tips):
                regraded = results.thresholds != tip.results.thresholds
                if regraded:
                    tip.suite = tip.suite._replace(metrics=state.suite.metrics)
                if regraded or (own and (runs != _run_ids(tip.results) or APPROVALS in state.gained)):
                    tip.results, tip.store, tip.holder = results, store, commit
                return front._replace(unevaluated=())
        point = Point(
            commit=commit,
            version=version,
            results=results,
            store=store,
            holder=holder or commit,
            suite=state.suite,
            files=with_command(state.files, state.suite),
            parents=tips,
            unevaluated=front.unevaluated,
            at_edge=front.at_edge,
        )
        return Front(tips=[self._place(point)])

    def _place(self, point: Point) -> Point:
        point.ancestry = 1 << len(self.points)
        for parent in point.parents:
            point.ancestry |= parent.ancestry
        alike = self._by_version.setdefault(point.version, [])
        point.recurs = any(map(point.descends_from, alike))
        alike.append(point)
        self.points.append(point)
        return point

    def drafts(self, parents: Parents) -> list[Point]:
        """Return the versions that no commit has, each at the commit that brought its results."""
        found = []
        for version, (commit, *_) in self._added.items():
            store = None if version in self._by_version else self._later(version)[1]
            suite = self._states[commit].suite
            if store and (results := self._snapshot(store, version, suite)):
                found.append(
                    Point(
                        commit=commit, version=version, results=results, store=store, holder="", suite=suite, files=None
                    )
                )
        found.sort(key=lambda point: point.results.runs[-1].header.clock)
        last: dict[str, Point] = {}
        for point in found:
            inherited = joined([self.fronts[each] for each in parents[point.commit]]).tips
            point.parents = [last[point.commit]] if point.commit in last else inherited
            last[point.commit] = self._place(point)
        return found
