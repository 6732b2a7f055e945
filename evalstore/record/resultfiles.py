"""Compare result files directly, with no repository."""

from __future__ import annotations

from pathlib import Path

from evalstore import config
from evalstore.baseline.project import Side, chosen
from evalstore.config import CONFIG, DEFAULT, Suite
from evalstore.model.grading import thresholds_of
from evalstore.model.recorded import Recorded
from evalstore.readers import ReadOptions, read
from evalstore.record.assembling import finish, take_in
from evalstore.record.build import Builder
from evalstore.record.settled import settled_by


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


def file_side(path: str, suite: Suite, options: ReadOptions, like: Side | None = None) -> tuple[Side, list[str]]:
    """Return a file's results, and the reader's notes on them. It is read as the results of `like` were."""
    if like:
        options = options._replace(settled=settled_by(like.lineage()))
    reading = read(path, options._replace(is_for_recording=False))
    builder = Builder(suite)
    take_in(builder, [reading])
    run = finish(builder, [reading])
    return Side(reading.name, "", Recorded([run], thresholds=thresholds_of(suite.metrics))), reading.notes
