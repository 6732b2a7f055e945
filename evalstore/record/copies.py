"""Notice results that repeat an earlier version's: a stale file, a response cache, or a harness that appends."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from math import isnan
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.window import LOOKBACK
from evalstore.model.cases import link
from evalstore.model.fresh import FreshRun
from evalstore.model.run import Header, Run
from evalstore.model.trial import FAIL, PASS
from evalstore.record.kept import kept_versions
from evalstore.record.origin import SAY_WHICH
from evalstore.record.placement import Request
from evalstore.store.suite import SuiteStore

_PROBED_CASES = 20
_TELLING_TIMINGS, _TELLING_WITH_OUTPUTS = 10, 3
"""This many different timings that all recur are no coincidence."""


class _Overlap(NamedTuple):
    """The trials with which the cases of two runs begin, where they have the same outcomes and scores."""

    trials: Sequence[tuple[int, int]]
    """Positions in the new run and in the old."""
    outputs: bool | None
    """Whether they are the same; None if there are none to compare."""
    timings: set[float] | None
    """None if they differ, and empty if a side has none."""
    turns: bool
    """Whether a case's further trials fail where its first ones passed."""

    @property
    def identical(self) -> bool:
        return self.outputs is not False and self.timings is not None


def _same_numbers(new: Run, old: Run, name: str, trials: Sequence[tuple[int, int]]) -> bool:
    now, then = new.numbers(name), old.numbers(name)
    return all(now[own] == then[other] or isnan(now[own]) for own, other in trials)


def _overlap_of(new: FreshRun, old: Run, rows: Sequence[tuple[int, int]]) -> _Overlap | None:
    trials: list[tuple[int, int]] = []
    turns = False
    for own, other in rows:
        now, then = new.histories[own].marks, old.histories[other].marks
        shared = min(len(now), len(then))
        if now[:shared] != then[:shared]:
            return None
        turns = turns or (PASS in then and FAIL in now[shared:])
        trials += ((new.starts[own] + at, old.starts[other] + at) for at in range(shared))
    # A new judge may score the very same answers.
    scores = new.extents.keys() - {"latency"}
    if not trials or not all(name in old.extents and _same_numbers(new, old, name, trials) for name in scores):
        return None
    outputs = None
    if "output" in new.texts and any(old.text("output", other) for _, other in trials[:100]):
        outputs = all(new.text("output", own) == old.text("output", other) for own, other in trials)
    timings: set[float] | None = set()
    if "latency" in new.extents and "latency" in old.extents:
        own_times = {time for own, _ in trials if (time := new.numbers("latency")[own]) > 0}
        timings = own_times if _same_numbers(new, old, "latency", trials) else None
    return _Overlap(trials=trials, outputs=outputs, timings=timings, turns=turns)


def _overlap(new: FreshRun, old: Run) -> _Overlap | None:
    """Return None if the runs clearly differ, which a few cases mostly show."""
    index = link(old.table.named_like(new.table), new.table)

    def shared_rows() -> Iterator[tuple[int, int]]:
        rows = enumerate(range(len(new.table)) if index is None else index)
        return ((own, other) for own, other in rows if other >= 0)

    probe = _overlap_of(new, old, list(islice(shared_rows(), _PROBED_CASES)))
    if probe is None or not (probe.identical or probe.outputs):
        return None
    has_repeats = len(new.source_order) > len(new.table)
    if not (probe.outputs or probe.timings or has_repeats):
        return None  # The same outcomes alone show nothing.
    return _overlap_of(new, old, list(shared_rows()))


def _refuse_appended(new: FreshRun, old: Run, overlap: _Overlap) -> None:
    # The earlier trials must be the file's first rows, or they are just repeats that happen to agree.
    size = len(overlap.trials)
    if overlap.identical and overlap.turns and all(new.source_order[own] < size for own, _ in overlap.trials):
        raise EvalstoreError(
            f"The first {size:,} results are identical to those of version {old.header.version[:8]}, and more follow. "
            "It seems that the harness appends to its file, so old results would count as repeats.",
            "Delete the file before each run, and run again. If they are all this version's: "
            "evalstore record FILE --at WORK",
        )


def _refuse_copy(old: Run, overlap: _Overlap, *, likely: bool) -> None:
    """`likely` says that a stale file would be just this run's, so that less is needed to tell."""
    with_outputs = 1 if likely else _TELLING_WITH_OUTPUTS
    if overlap.identical and len(overlap.timings or ()) >= (with_outputs if overlap.outputs else _TELLING_TIMINGS):
        raise EvalstoreError(
            f"These results are identical to those of version {old.header.version[:8]}, timings included, so they "
            "are a copy of them.",
            f"Run the eval again, with its cache off. {SAY_WHICH}",
        )


def _scheduled(store: SuiteStore, version: str) -> list[Run]:
    results = store.snapshot(version)
    return [run for run in results.runs if run.header.kind == "scheduled"] if results else []


def _earlier_runs(project: Project, suite: Suite, header: Header, request: Request) -> Iterator[tuple[Run, bool]]:
    """Yield the runs of recent versions, and whether each is of the last one committed or the last one recorded."""
    store = project.store(project.work, suite.name)
    by_clock = sorted(store.all_runs(), key=lambda run: run.header.clock, reverse=True)
    recent = list(dict.fromkeys(run.header.version for run in by_clock if run.header.version != header.version))
    last = [*header.lineage[:1], *recent[:1]]
    for version in dict.fromkeys(chain(last, recent[:LOOKBACK])):
        yield from ((run, version in last) for run in _scheduled(store, version))
    if request.from_command:  # `run` has just put the last attempt aside.
        for kept in islice(kept_versions(project.git, suite).values(), 2):
            if kept.version != header.version and kept.version not in recent:
                yield from ((run, False) for run in _scheduled(project.store(kept.tree, suite.name), kept.version))


def repeated_results(project: Project, suite: Suite, run: FreshRun, header: Header, request: Request) -> list[str]:
    """Return warnings. What is all but certain to be another version's is an error, unless --at vouches for it."""
    scheduled, size = header.kind == "scheduled", len(run.source_order)
    if header.backfill or not (scheduled or request.refuse_stale):
        return []
    for own in project.store(project.work, suite.name).runs(header.version):
        if (overlap := _overlap(run, own)) and overlap.identical and len(overlap.trials) == size:
            return []  # The version has these very results, so there is nothing new to doubt.
    warnings = []
    for old, is_last in _earlier_runs(project, suite, header, request):
        if (overlap := _overlap(run, old)) is None:
            continue
        if len(overlap.trials) < size:
            if request.refuse_stale or request.from_command:
                _refuse_appended(run, old, overlap)
            continue
        likely = is_last and scheduled and len(run.table) == len(old.table)
        if request.refuse_stale:
            _refuse_copy(old, overlap, likely=likely)
        if likely and overlap.outputs:
            cause = "is this its old file" if overlap.identical and not request.from_command else "is there a cache"
            same = f"Every output is identical to that of version {old.header.version[:8]}."
            warnings.append(f"{same} Did the edit reach the model, or {cause}?")
    return warnings[:1]
