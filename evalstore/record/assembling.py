"""Make one run of the files that are being recorded, and of the cases that can be carried."""

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.git import WORK
from evalstore.git.trees import Tree
from evalstore.model.column import Column
from evalstore.model.fresh import FreshRun
from evalstore.model.recorded import Recorded
from evalstore.model.text import listed
from evalstore.readers import FileReading
from evalstore.readers.shards import Shard
from evalstore.record.build import Builder
from evalstore.record.masking import harness_ids, stored_ids
from evalstore.record.placement import Request
from evalstore.record.readings import finish, take_in, to_remember
lazy from evalstore.record.reuse import carrying, sources


class Assembled(NamedTuple):
    run: FreshRun
    masked: int
    carries: bool = False
    warnings: Sequence[str] = ()


def _with_carried(
    project: Project, suite: Suite, builder: Builder, readings: Sequence[FileReading], earlier: Recorded | None
) -> Assembled | None:
    """Add the carried cases that the readings lack, and that the `earlier` results lack too. None if there are none."""
    roles = dict(to_remember(readings, suite, builder.masker)) if readings else None
    reuse = sources.find_reuse(project, suite, roles=roles)
    if reuse is None:
        return None
    root = project.git.root
    recorded = set(builder.ids)
    if earlier:
        recorded.update(harness_ids(root, earlier.table.ids))
    carried = carrying.to_carry(reuse, recorded)
    if not carried:
        return None

    copies = carrying.readings_of(carried)
    take_in(builder, copies)
    run = finish(builder, [*readings, *copies])
    carrying.mark(run, carried, stored_ids(suite, root, [case.id for case in carried]))
    missing = [case for case in reuse.to_run if case not in recorded]
    run.header = run.header._replace(partial=bool(missing))
    warnings = []
    if missing:
        warnings.append(f"These cases could not be carried, and count as not run: {listed(missing, len(missing), 5)}")
    return Assembled(run=run, masked=builder.masker.count, carries=True, warnings=warnings)


def _is_last_shard(run: FreshRun, readings: Sequence[FileReading], earlier: Recorded) -> bool:
    """Whether a file that says how large its suite is has, with the version's results so far, that many cases."""
    if len(readings) != 1:
        return False
    shard = readings[0]
    if not isinstance(shard, Shard) or shard.suite is None:
        return False
    ids = set(run.table.ids)
    return len(ids) == len(shard.cases) and len(ids.union(earlier.table.ids)) == shard.size


def assemble(
    project: Project,
    suite: Suite,
    at: Tree,
    readings: Sequence[FileReading],
    request: Request,
    earlier: Recorded | None,
) -> Assembled:
    """Return the run to store. `earlier` is the version's results so far, if the run adds to them."""
    builder = Builder(suite, rerun=request.kind == "rerun", project=project, tree=at)
    take_in(builder, readings)
    of_whole_suite = request.kind == "scheduled" and not request.subset
    already_whole = earlier is not None and earlier.whole
    may_complete_version = of_whole_suite and not already_whole
    may_carry = suite.cases and request.carry and request.at in (None, WORK)

    assembled = None
    if may_complete_version and may_carry:
        assembled = _with_carried(project, suite, builder, readings, earlier)
    if assembled is None:
        run = finish(builder, readings)
        if may_complete_version and earlier and _is_last_shard(run, readings, earlier):
            run.header = run.header._replace(partial=False)
        if request.made_in:
            variants = run.table.column(lambda group: group.variant)
            origins = Column.of(request.made_in.get(case, "") for case in zip(variants, run.table.ids, strict=True))
            run.histories = run.histories.zip(origins, lambda history, version: history._replace(carried=version))
        assembled = Assembled(run=run, masked=builder.masker.count, carries=bool(request.made_in))
    return assembled
