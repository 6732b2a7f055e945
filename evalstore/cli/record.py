from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from evalstore.baseline.baseline import last_commit
from evalstore.baseline.judgement import Judgement
from evalstore.baseline.project import Project, Side
from evalstore.baseline.verdicts import judge, retired_outlooks
from evalstore.cli.common import json_option, say, suite_option
from evalstore.cli.reading import reading_options
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import WORK
from evalstore.model.text import count, listed, safe
from evalstore.readers import read
from evalstore.record import attempts, recording
from evalstore.record.placement import Request
from evalstore.record.recording import Receipt
from evalstore.record.resultfiles import read_options
from evalstore.record.staleness import check_files, unseen_files
from evalstore.report import json
from evalstore.report import receipt as words
from evalstore.report.advice import evaluate

_LARGE = 20 << 20
"""Bytes of input from which reading takes long enough for a progress bar."""


def _require_all_carried(project: Project, suite: Suite, *, plain: bool) -> None:
    from evalstore.record.reuse.sources import find_reuse

    reasons: list[str] = []
    reuse = find_reuse(project, suite, reasons.append) if suite.cases and plain else None
    if reuse is None:
        raise click.UsageError(" ".join(["Missing argument 'FILES...'.", *map(safe, reasons)]))
    if reuse.to_run:
        raise EvalstoreError(
            f"These cases have to run: {listed(map(safe, reuse.to_run), len(reuse.to_run), 50)}",
            f"Run just those, then `{evaluate(suite._replace(command=''))}`. The others are carried.",
        )


def _carried(receipt: Receipt) -> Iterator[str]:
    origins = receipt.run.histories.map(lambda history: history.carried).counts()
    for version, cases in origins.items():
        if version:
            yield f"Carried {count(cases, 'unchanged case')} from version {version[:8]}."


def _put_aside(project: Project, suite: Suite) -> Iterator[str]:
    if names := attempts.put_aside(project, suite):
        yield attempts.put_aside_note(names)


def _judgements(project: Project, receipt: Receipt, request: Request) -> list[Judgement]:
    """Judge the new results against the last commit, as `diff` would. A dry run has them only in memory."""
    suite, at_work = receipt.suite, request.at in (None, WORK)
    if not request.dry_run:
        project = Project(git=project.git)
    baselines = [last_commit(project, "HEAD" if at_work else f"{request.at}^")]
    store, version = project.store(project.work, suite.name), receipt.run.header.version
    new = Side(name=WORK, version=version, results=receipt.results, store=store)
    retired = retired_outlooks(project, baselines) if at_work and not request.dry_run else []
    return [judge(project, suite.name, baselines, project.work, new), *retired]


@click.command(short_help="Store results under the working version, and stage them.")
@click.argument("files", nargs=-1, type=click.Path(allow_dash=True))
@suite_option
@click.option("--label", default="", metavar="NAME", help="A name for this version.")
@click.option("--at", metavar="REV", help="The revision whose files produced the results, or WORK.")
@click.option("--subset", default="", metavar="NAME", help="These are some of the cases, and replace only those.")
@click.option("--add", is_flag=True, help="Add to the version's results: repeats, or another shard.")
@click.option("--rerun", is_flag=True, help="These are reruns of cases that failed.")
@reading_options
@click.option("--dry-run", is_flag=True, help="Show what was understood, and store nothing.")
@json_option
def record(
    *,
    files: tuple[str, ...],
    suite: str | None,
    label: str,
    at: str | None,
    subset: str,
    add: bool,
    rerun: bool,
    source_format: str | None,
    mapping: dict[str, str],
    pass_at: float | None,
    dry_run: bool,
    format: str,
) -> None:
    """Store the results in FILES ("-" is standard input) under the version of the watched files.

    The format is recognised by content. Recording a version again replaces its results; the old ones stay in
    the store. If only rows of `cases` files changed, FILES need hold only the new and edited ones; after a removal,
    no file is needed.
    """
    if rerun and (add or subset):
        raise click.UsageError("--rerun goes without --add and --subset.")
    project = Project()
    chosen = project.suite(suite)
    if not files:
        _require_all_carried(project, chosen, plain=not (rerun or subset or add or at))
    files = tuple({Path(path).resolve(): path for path in files}.values())
    request = Request(
        at=at,
        kind="rerun" if rerun else "scheduled",
        add=add,
        subset=subset,
        label=label,
        source=check_files(project, chosen, files, at),
        dry_run=dry_run,
        refuse_stale=at is None,
    )
    size = sum(Path(path).stat().st_size for path in files if Path(path).is_file())
    with click.progressbar(
        length=size, label="Reading", file=sys.stderr, hidden=size < _LARGE or not sys.stderr.isatty()
    ) as bar:
        options = read_options(chosen, source_format, mapping, pass_at)._replace(progress=bar.update)
        readings = [read(path, options) for path in files]
        receipt = recording.record(project, chosen, readings, request)
    notes = list(dict.fromkeys(note for reading in readings for note in reading.notes))
    later = list(unseen_files(project, chosen)) if at in (None, WORK) else []
    if label and at in (None, WORK) and not dry_run:
        later += _put_aside(project, chosen)
    try:
        judgements = _judgements(project, receipt, request)
    except EvalstoreError as error:
        judgements, later = [], [f"They could not be compared with the last commit: {error.cause}", *later]
    formats = list(dict.fromkeys(reading.format for reading in readings))
    if format == "json":
        facts = {"formats": formats, "notes": notes + later}
        say([json.dumps(words.data(receipt, request, judgements) | facts)])
        return
    name = safe(readings[0].name) if len(files) == 1 else count(len(files), "file")
    if files:
        say([f"Read {name} as {' and '.join(formats)}.", *(f"note: {safe(note)}" for note in notes)])
    say(_carried(receipt))
    say([*words.understood(receipt), words.outcome(receipt, request)])
    say(line for judgement in judgements for line in words.change(judgement))
    say(f"note: {safe(note)}" for note in later)
