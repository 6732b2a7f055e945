"""Find the points of a history: where a commit brings a version with results, and which points it follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.baseline.side import Side
from evalstore.config import Suite
from evalstore.errors import DamageError
from evalstore.git import WORK
from evalstore.git.edits import Parents
from evalstore.git.trees import GitTree
from evalstore.git.watch import Files, with_command
from evalstore.history.states import SuiteHistory, SuiteState
from evalstore.model.grading import thresholds_of
from evalstore.model.recorded import Recorded
from evalstore.store.past import store_with_results
from evalstore.store.suite import APPROVALS, SuiteStore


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
    """What a commit passes on to its children."""

    tips: Sequence[Point] = ()
    """The newest point on each line of history that leads to it."""
    unevaluated: Sequence[str] = ()
    """The commits since those points that changed watched files and have no results."""
    at_edge: bool = False
    """Whether more tips may lie before the stretch of history that was read."""


def joined(fronts: Sequence[Front]) -> Front:
    """Return what a commit inherits from parents with these fronts."""
    if len(fronts) == 1:
        return fronts[0]
    tips: list[Point] = []
    for front in fronts:
        tips += front.tips
    newest = [tip for tip in dict.fromkeys(tips) if not _has_descendant(tip, tips)]
    unevaluated: list[str] = []
    for front in fronts:
        if not tips or not set(front.tips).isdisjoint(newest):
            unevaluated += front.unevaluated
    at_edge = any(front.at_edge for front in fronts)
    return Front(tips=newest, unevaluated=list(dict.fromkeys(unevaluated)), at_edge=at_edge)


def _has_descendant(point: Point, others: Sequence[Point]) -> bool:
    return any(other is not point and other.descends_from(point) for other in others)


def _run_ids(results: Recorded) -> set[str]:
    return {run.id for run in results.runs}


def _completes(later: Recorded, earlier: Recorded) -> bool:
    """Whether results only add to the earlier ones, with no case recorded over."""
    before = _run_ids(earlier)
    if not before <= _run_ids(later):
        return False
    added = [run for run in later.runs if run.id not in before]
    return all(before.isdisjoint(run.header.replaces) for run in added)


def _newest_clock(point: Point) -> int:
    return point.results.runs[-1].header.clock


class _Found(NamedTuple):
    """A version's results, and the store that has them."""

    results: Recorded
    store: SuiteStore


class Walk:
    """Goes through the commits, oldest first, and collects the points."""

    def __init__(self, parents: Parents, history: SuiteHistory) -> None:
        self.points: list[Point] = []
        self.damage: dict[str, str] = {}
        """By version, why it could not be read at some commit."""
        self.fronts = {commit: Front(at_edge=True) for commit in history.states.keys() - parents.keys()}
        self._parents = parents
        self._history = history
        self._states = history.states
        self._by_version: dict[str, list[Point]] = {}
        self._borrowing: set[Point] = set()
        """The points whose version has not yet met its results in one commit."""
        self._first_stored: dict[str, str] = {}
        """By version, the commit that first added a run."""
        for commit, older in parents.items():
            self.fronts[commit] = self._visit(commit, older)

    def _past_stores(self, version: str) -> Iterator[SuiteStore]:
        for commit in self._history.log.commits_with(version):
            yield self._states[commit].store

    def _results(self, version: str, suite: Suite, own_store: SuiteStore | None) -> _Found | None:
        """Read a version's results from a commit's own store or, without one, from wherever `diff` would."""
        try:
            store = own_store or store_with_results(version, self._history.at_hand, self._past_stores(version))
            results = store.snapshot(version) if store else None
            if store is None or results is None:
                return None
            return _Found(results.graded(thresholds_of(suite.metrics)), store)
        except DamageError as error:
            # A commit cannot be mended, so its damage must not close the rest of history for good.
            self.damage[version] = error.cause
            return None

    def _visit(self, commit: str, parents: Sequence[str]) -> Front:
        """Add the point that a commit brings, if any, and return the commit's front."""
        state = self._states[commit]
        front = joined([self.fronts[parent] for parent in parents])
        if not parents or state is not self._states[parents[0]]:
            for folder in state.gained:
                self._first_stored.setdefault(folder, commit)
        elif len(parents) == 1:
            return front

        has_own_runs = state.store.has_runs(state.version)
        found = self._results(state.version, state.suite, state.store if has_own_runs else None)
        if found is None:
            parents_versions = [self._states[parent].version for parent in parents]
            if state.watched.files and state.version not in parents_versions:
                return front._replace(unevaluated=[*front.unevaluated, commit])
            return front

        same_version = {tip.version for tip in front.tips} == {state.version}
        if same_version and not (has_own_runs and self._records_over(found.results, front.tips)):
            # Reruns, repeats, approvals and grades complete a version's results; they are no step in its history.
            self._complete(front.tips[0], commit, state, found, has_own_runs=has_own_runs)
            return front._replace(unevaluated=())

        point = Point(
            commit=commit,
            version=state.version,
            results=found.results,
            store=found.store,
            holder=commit,
            suite=state.suite,
            files=with_command(state.watched.files, state.suite),
            parents=front.tips,
            unevaluated=front.unevaluated,
            at_edge=front.at_edge,
        )
        self._add(point)
        if not has_own_runs:
            self._borrowing.add(point)
        return Front(tips=[point])

    def _records_over(self, results: Recorded, tips: Sequence[Point]) -> bool:
        """Whether results replace some that an earlier commit had for the same version."""
        committed = [tip for tip in tips if tip not in self._borrowing]
        return not all(_completes(results, tip.results) for tip in committed)

    def _complete(self, point: Point, commit: str, state: SuiteState, found: _Found, *, has_own_runs: bool) -> None:
        """Give a point what a later commit of the same version has added: runs, approvals, grades or thresholds."""
        regraded = found.results.thresholds != point.results.thresholds
        if regraded:
            point.suite = point.suite._replace(metrics=state.suite.metrics)
        added = False
        if has_own_runs:
            other_runs = {run.id for run in found.results.all_runs} != {run.id for run in point.results.all_runs}
            other_grades = found.results.grades.all != point.results.grades.all
            added = other_runs or other_grades or APPROVALS in state.gained or point in self._borrowing
            self._borrowing.discard(point)
        if regraded or added:
            point.results = found.results
            point.store = found.store
            point.holder = commit

    def _add(self, point: Point) -> None:
        point.ancestry = 1 << len(self.points)
        for parent in point.parents:
            point.ancestry |= parent.ancestry
        alike = self._by_version.setdefault(point.version, [])
        point.recurs = any(point.descends_from(other) for other in alike)
        alike.append(point)
        self.points.append(point)

    def add_drafts(self) -> list[Point]:
        """Add and return the versions whose files no commit has, each at the commit that brought its results."""
        drafts = []
        for version, commit in self._first_stored.items():
            if version == APPROVALS or version in self._by_version:
                continue
            suite = self._states[commit].suite
            found = self._results(version, suite, own_store=None)
            if found:
                results, store = found
                drafts.append(
                    Point(
                        commit=commit, version=version, results=results, store=store, holder="", suite=suite, files=None
                    )
                )
        drafts.sort(key=_newest_clock)
        # The drafts of one commit follow each other, in the order in which they were recorded.
        previous: dict[str, Point] = {}
        for draft in drafts:
            if draft.commit in previous:
                draft.parents = [previous[draft.commit]]
            else:
                draft.parents = joined([self.fronts[parent] for parent in self._parents[draft.commit]]).tips
            self._add(draft)
            previous[draft.commit] = draft
        return drafts
