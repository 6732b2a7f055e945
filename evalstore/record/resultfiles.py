"""Compare result files directly, with no repository."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from evalstore import config
from evalstore.baseline.side import Side
from evalstore.config import CONFIG, DEFAULT, Suite, chosen
from evalstore.model.grading import thresholds_of
from evalstore.model.recorded import Recorded
from evalstore.readers import ReadOptions, read
from evalstore.record.build import Builder
from evalstore.record.readings import finish, settled_by, take_in
lazy from evalstore.record.forked import forked

_QUICKLY_READ = 2_000_000
"""In bytes."""


def nearby_suite(name: str | None) -> Suite:
    """Return the suite of the nearest config, so that its policy and `[map]` apply; else the defaults."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / CONFIG).is_file():
            suites = config.parse((folder / CONFIG).read_bytes())
            names = chosen(suites, name)
            if len(names) == 1:
                return suites[names[0]]
            return suites.get(DEFAULT, Suite())
        if (folder / ".git").exists():
            break
    return Suite()


class FileSide(NamedTuple):
    side: Side
    notes: list[str]
    """The reader's."""


def file_side(path: str, suite: Suite, options: ReadOptions, like: Side | None = None) -> FileSide:
    """Return a file's results. It is read as the results of `like` were."""
    if like:
        options = options._replace(settled=settled_by(like.lineage()))
    reading = read(path, options._replace(is_for_recording=False))
    builder = Builder(suite, masks_late=True)
    take_in(builder, [reading])
    run = finish(builder, [reading])
    return FileSide(Side(reading.name, "", Recorded([run], thresholds=thresholds_of(suite.metrics))), reading.notes)


def _is_worth_a_process(path: str) -> bool:
    return hasattr(os, "fork") and os.path.isfile(path) and os.path.getsize(path) > _QUICKLY_READ


def file_sides(
    old: str, new: str, suite: Suite, options: ReadOptions, *, while_waiting: Callable[[], None]
) -> tuple[FileSide, FileSide]:
    """Read two files alike. Large ones are read at the same time, and `new` once more if that read them differently."""
    if not _is_worth_a_process(new):
        first = file_side(old, suite, options)
        return first, file_side(new, suite, options, like=first.side)
    with forked(lambda: file_side(new, suite, options)) as read_new:
        first = file_side(old, suite, options)
        while_waiting()  # The other result has yet to be packed and sent.
        second = read_new()
    if second is None or settled_by(second.side.lineage()) != settled_by(first.side.lineage()):
        second = file_side(new, suite, options, like=first.side)
    return first, second
