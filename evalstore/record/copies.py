"""Notice results that repeat an earlier version's: a stale file, a response cache, or a harness that appends."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import isnan
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.model.cases import link
from evalstore.model.column import Index
from evalstore.model.fresh import FreshRun
from evalstore.model.lineage import LOOKBACK
from evalstore.model.run import Header, Run
from evalstore.model.trial import FAIL, PASS
from evalstore.record.placement import Request
from evalstore.record.staleness import SAY_WHICH
from evalstore.store.kept import kept_versions
from evalstore.store.suite import SuiteStore

_ANSWERS = ("output", "tool_calls", "messages")
_PROBED_CASES = 20
_PROBED_OUTPUTS = 100
_LAST_ATTEMPTS = 2
_TELLING_TIMINGS = 10
"""This many different timings that all recur are no coincidence."""
_TELLING_WITH_OUTPUTS = 3
"""The same, if the outputs recur too."""

_Pairs = Sequence[tuple[int, int]]
"""Positions of cases or trials: each in the new run, and in the old."""


class _Overlap(NamedTuple):
    """The trials with which the cases of two runs begin, where they have the same outcomes and scores."""

    trials: _Pairs
    same_outputs: bool | None
    """None if there are none to compare."""
    timings: set[float] | None
    """Their distinct latencies. None if the runs differ in those, and empty if a side has none."""
    fails_later: bool
    """Whether a case's further trials fail where its first ones passed."""

    @property
    def identical(self) -> bool:
        return self.same_outputs is not False and self.timings is not None


def _same_numbers(new: Run, old: Run, name: str, trials: _Pairs) -> bool:
    if name not in old.extents:
        return False
    now, then = new.numbers(name), old.numbers(name)
    return all(now[own] == then[other] or isnan(now[own]) for own, other in trials)


def _same_outputs(new: FreshRun, old: Run, trials: _Pairs) -> bool | None:
    """An agent may end with the same words after other calls, so those count too."""
    probed = [other for _, other in trials[:_PROBED_OUTPUTS]]
    fields = [field for field in _ANSWERS if field in new.texts and any(old.text(field, other) for other in probed)]
    if not fields:
        return None
    return all(new.text(field, own) == old.text(field, other) for field in fields for own, other in trials)


def _shared_timings(new: Run, old: Run, trials: _Pairs) -> set[float] | None:
    if "latency" not in new.extents or "latency" not in old.extents:
        return set()
    if not _same_numbers(new, old, "latency", trials):
        return None
    latencies = new.numbers("latency")
    return {latencies[own] for own, _ in trials if latencies[own] > 0}


def _overlap_of(new: FreshRun, old: Run, rows: _Pairs) -> _Overlap | None:
    """Return None if these cases differ in an outcome or a score."""
    trials = []
    fails_later = False
    for own, other in rows:
        now, then = new.histories[own].marks, old.histories[other].marks
        shared = min(len(now), len(then))
        if now[:shared] != then[:shared]:
            return None
        if PASS in then and FAIL in now[shared:]:
            fails_later = True
        for offset in range(shared):
            trials.append((new.starts[own] + offset, old.starts[other] + offset))
    if not trials:
        return None
    for name in new.extents.keys() - {"latency"}:
        if not _same_numbers(new, old, name, trials):
            return None  # A new judge may score the very same answers.
    return _Overlap(
        trials=trials,
        same_outputs=_same_outputs(new, old, trials),
        timings=_shared_timings(new, old, trials),
        fails_later=fails_later,
    )


def _shared_rows(index: Index, size: int) -> Iterator[tuple[int, int]]:
    old_rows = range(size) if index is None else index
    for own, other in enumerate(old_rows):
        if other >= 0:
            yield own, other


def _overlap(new: FreshRun, old: Run) -> _Overlap | None:
    """Return None if the runs clearly differ, which a few cases mostly show."""
    size = len(new.table)
    index = link(old.table.named_like(new.table), new.table)
    probe = _overlap_of(new, old, list(islice(_shared_rows(index, size), _PROBED_CASES)))
    if probe is None or not (probe.identical or probe.same_outputs):
        return None
    has_repeats = len(new.source_order) > size
    if not (probe.same_outputs or probe.timings or has_repeats):
        return None  # The same outcomes alone show nothing.
    return _overlap_of(new, old, list(_shared_rows(index, size)))


def _refuse_appended(new: FreshRun, old: Run, overlap: _Overlap) -> None:
    if not (overlap.identical and overlap.fails_later):
        return
    # The earlier trials must be the file's first rows, or they are just repeats that happen to agree.
    size = len(overlap.trials)
    if all(new.source_order[own] < size for own, _ in overlap.trials):
        raise EvalstoreError(
            f"The first {size:,} results are identical to those of version {old.header.version[:8]}, and more follow. "
            "It seems that the harness appends to its file, so old results would count as repeats.",
            "Delete the file before each run, and run again. If they are all this version's: "
            "evalstore record FILE --at WORK",
        )


def _refuse_copy(old: Run, overlap: _Overlap, *, likely: bool) -> None:
    """`likely` says that a stale file would be just this run's, so that less is needed to tell."""
    if not overlap.identical or not overlap.timings:
        return
    if not overlap.same_outputs:
        needed = _TELLING_TIMINGS
    elif likely:
        needed = 1
    else:
        needed = _TELLING_WITH_OUTPUTS
    if len(overlap.timings) >= needed:
        raise EvalstoreError(
            f"These results are identical to those of version {old.header.version[:8]}, timings included, so they "
            "are a copy of them.",
            f"Run the eval again, with its cache off. {SAY_WHICH}",
        )


def _same_outputs_warning(old: Run, overlap: _Overlap, request: Request) -> str:
    cause = "is there a cache"
    if overlap.identical and not request.from_command:
        cause = "is this its old file"
    return (
        f"Every output is identical to that of version {old.header.version[:8]}. "
        f"Did the edit reach the model, or {cause}?"
    )


def _scheduled_runs(store: SuiteStore, version: str) -> list[Run]:
    results = store.snapshot(version)
    if results is None:
        return []
    return [run for run in results.runs if run.header.kind == "scheduled"]


def _other_versions(store: SuiteStore, version: str) -> list[str]:
    """Return the store's other versions, the last recorded first."""
    by_clock = sorted(store.all_runs(), key=lambda run: run.header.clock, reverse=True)
    versions = dict.fromkeys(run.header.version for run in by_clock)
    versions.pop(version, None)
    return list(versions)


def _earlier_runs(project: Project, suite: Suite, header: Header, request: Request) -> Iterator[tuple[Run, bool]]:
    """Yield the runs of recent versions, and whether each is of the last one committed or the last one recorded."""
    store = project.store(project.work, suite.name)
    others = _other_versions(store, header.version)
    last = [*header.lineage[:1], *others[:1]]
    for version in dict.fromkeys([*last, *others[:LOOKBACK]]):
        for run in _scheduled_runs(store, version):
            yield run, version in last
    if not request.from_command:
        return
    # `run` has just put the last attempt aside.
    for kept in islice(kept_versions(project.git, suite.name).values(), _LAST_ATTEMPTS):
        if kept.version != header.version and kept.version not in others:
            for run in _scheduled_runs(project.store(kept.tree, suite.name), kept.version):
                yield run, False


def _version_has_them(store: SuiteStore, version: str, run: FreshRun) -> bool:
    for own in store.runs(version):
        overlap = _overlap(run, own)
        if overlap and overlap.identical and len(overlap.trials) == len(run.source_order):
            return True
    return False


def repeated_results(project: Project, suite: Suite, run: FreshRun, header: Header, request: Request) -> list[str]:
    """Return warnings. What is all but certain to be another version's is an error, unless --at vouches for it."""
    scheduled = header.kind == "scheduled"
    if header.backfill or not (scheduled or request.refuse_stale):
        return []
    if _version_has_them(project.store(project.work, suite.name), header.version, run):
        return []  # There is nothing new to doubt.
    warnings = []
    for old, is_last in _earlier_runs(project, suite, header, request):
        overlap = _overlap(run, old)
        if overlap is None:
            continue
        if len(overlap.trials) < len(run.source_order):
            if request.refuse_stale or request.from_command:
                _refuse_appended(run, old, overlap)
            continue
        likely = is_last and scheduled and len(run.table) == len(old.table)
        if request.refuse_stale:
            _refuse_copy(old, overlap, likely=likely)
        if likely and overlap.same_outputs and header.grader == old.header.grader:
            warnings.append(_same_outputs_warning(old, overlap, request))
    return warnings[:1]
