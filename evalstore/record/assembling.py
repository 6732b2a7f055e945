"""Make one run of the files that are being recorded, and of the cases that can be carried."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.git.trees import WORK, Tree
from evalstore.model.fresh import FreshRun
from evalstore.model.history import History
from evalstore.model.recorded import Recorded
from evalstore.model.run import Header
from evalstore.model.text import listed
from evalstore.model.trial import FAIL, PASS, SCORED
from evalstore.readers import FileReading
from evalstore.readers.shards import Shard, join_shards, tell_namesakes_apart
from evalstore.record.build import Builder
from evalstore.record.masking import harness_ids, stored_ids
from evalstore.record.placement import Request


class Assembled(NamedTuple):
    run: FreshRun
    masked: int
    carries: bool = False
    warnings: Sequence[str] = ()


def take_in(builder: Builder, readings: Sequence[FileReading]) -> None:
    tell_namesakes_apart(readings)
    for reading in readings:
        builder.add(reading.trials, reading.name)
    join_shards(readings)


def finish(builder: Builder, readings: Sequence[FileReading]) -> FreshRun:
    """Return the run, with what its readings say of it."""
    run = builder.finish()
    readings[0].notes += builder.notes
    thresholds = [reading.pass_at for reading in readings if reading.pass_at is not None]
    directions = {name: way for reading in readings for name, way in reading.better.items()}
    run.header = Header(
        partial=any(reading.partial for reading in readings),
        pass_at=float(thresholds[0]) if len(thresholds) == len(readings) else None,
        better=tuple(sorted(directions.items())),
    )
    return run


def _with_carried(
    project: Project, suite: Suite, builder: Builder, readings: Sequence[FileReading], kept: Recorded | None
) -> Assembled | None:
    """Add the carried cases that the readings lack, and that the `kept` results lack too. None if there are none."""
    from evalstore.record.reuse import carrying, sources

    root = project.git.root
    recorded = {*builder.ids, *(harness_ids(root, kept.table.ids) if kept else ())}
    reuse = sources.find_reuse(project, suite, note=lambda reason: None)
    if reuse is None or not (carried := carrying.to_carry(reuse, recorded)):
        return None
    copies = list(carrying.readings_of(carried))
    take_in(builder, copies)
    run = finish(builder, [*readings, *copies])
    carrying.mark(run, carried, stored_ids(suite, root, (case.id for case in carried)))
    missing = [case for case in reuse.to_run if case not in recorded]
    run.header = run.header._replace(partial=bool(missing))
    warning = f"These cases could not be carried, and count as not run: {listed(missing, len(missing), 5)}"
    return Assembled(run=run, masked=builder.masker.count, carries=True, warnings=[warning] if missing else [])


def _is_last_shard(run: FreshRun, readings: Sequence[FileReading], kept: Recorded) -> bool:
    """Whether a file that says how large its suite is has, with the version's results so far, that many cases."""
    if len(readings) != 1 or not isinstance(shard := readings[0], Shard) or shard.suite is None:
        return False
    ids = set(run.table.ids)
    return len(ids) == len(shard.cases) and len(ids.union(kept.table.ids)) == shard.size


def _has_only_scores(project: Project, suite: Suite, at: Tree) -> bool:
    """Whether the last whole run had no verdicts, so that a few scores of 0 or 1 are none either."""
    runs = (run for results in project.side(at, suite).lineage() for run in results.runs if run.header.whole)
    last = next(runs, None)
    marks = "".join(history.marks for history in last.histories.distinct()) if last else ""
    return SCORED in marks and PASS not in marks and FAIL not in marks


def _without_verdicts(history: History) -> History:
    scored = str.maketrans(PASS + FAIL, SCORED * 2)
    return history._replace(scheduled=history.scheduled.translate(scored), reruns=history.reruns.translate(scored))


def assemble(
    project: Project, suite: Suite, at: Tree, readings: Sequence[FileReading], request: Request, kept: Recorded | None
) -> Assembled:
    """`kept` is the version's results so far, if the run adds to them."""
    builder = Builder(suite, rerun=request.kind == "rerun", project=project, tree=at)
    take_in(builder, readings)
    aims_at_whole = request.kind == "scheduled" and not request.subset and not (kept and kept.whole)
    may_carry = suite.cases and request.carry and aims_at_whole and request.at in (None, WORK)
    assembled = _with_carried(project, suite, builder, readings, kept) if may_carry else None
    if assembled is None:
        assembled = Assembled(run=finish(builder, readings), masked=builder.masker.count)
        if kept and aims_at_whole and _is_last_shard(assembled.run, readings, kept):
            assembled.run.header = assembled.run.header._replace(partial=False)
    run = assembled.run
    is_part = assembled.carries or kept or run.header.partial or request.kind != "scheduled" or request.subset
    by_chance = readings and all(reading.by_score and reading.pass_at is None for reading in readings)
    if is_part and by_chance and _has_only_scores(project, suite, at):
        run.histories = run.histories.map(_without_verdicts)
    return assembled
