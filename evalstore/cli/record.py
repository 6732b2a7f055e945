import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from evalstore.baseline.assessment import Assessment, Report
from evalstore.baseline.choice import last_commit, upcoming
from evalstore.baseline.project import Project
from evalstore.baseline.side import Side
from evalstore.baseline.verdicts import assess_suite, outlook, retired_outlooks, strict_outlook
from evalstore.cli.common import json_option, may_ask_unprompted, say, screen, suite_option
from evalstore.cli.reading import asking, reading_options
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git import WORK
from evalstore.model.text import count, listed, safe
from evalstore.readers import FileReading, ReadOptions, read
from evalstore.record import attempts, recording
from evalstore.record.options import read_options
from evalstore.record.placement import Request
from evalstore.record.recording import Receipt
from evalstore.record.settled import settled_in
from evalstore.record.staleness import check_files, unseen_files
from evalstore.report import render_brief
from evalstore.report.builders import receipt as words
from evalstore.report.builders.advice import evaluate
from evalstore.report.renderers import json
lazy from evalstore.cli.offer import is_worth_offering, offer_review
lazy from evalstore.record.reuse.sources import find_reuse
lazy from evalstore.report.renderers.brief import Layout

_LARGE = 20 << 20
"""Bytes of input from which reading takes long enough for a progress bar."""


def _require_all_carried(project: Project, suite: Suite, *, may_carry: bool) -> None:
    """Refuse to record no file, unless every case can be carried."""
    reasons: list[str] = []
    reuse = None
    if suite.cases and may_carry:
        reuse = find_reuse(project, suite, reasons.append)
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


def _read_and_record(
    project: Project, suite: Suite, files: Sequence[str], options: ReadOptions, request: Request
) -> tuple[list[FileReading], Receipt]:
    """Readings are lazy, so the progress bar has to stay until they are recorded."""
    size = sum(Path(path).stat().st_size for path in files if Path(path).is_file())
    hidden = size < _LARGE or not sys.stderr.isatty()
    with click.progressbar(length=size, label="Reading", file=sys.stderr, hidden=hidden) as bar:
        readings = [read(path, options._replace(progress=bar.update)) for path in files]
        return readings, recording.record(project, suite, readings, request)


def _tidy_working_directory(project: Project, suite: Suite, request: Request) -> list[str]:
    """Put other attempts aside if this one has a label. Return notes on that, and on files that Git does not have."""
    notes = list(unseen_files(project, suite))
    if request.label and not request.dry_run:
        names = attempts.put_aside(project, suite)
        if names:
            notes.append(attempts.put_aside_note(names))
    return notes


def _assessments(project: Project, receipt: Receipt, request: Request) -> list[Assessment]:
    """Check the new results against the last commit, as `diff` would. A dry run has them only in memory."""
    suite, at_work = receipt.suite, request.at in (None, WORK)
    if not request.dry_run:
        project = Project(git=project.git)
    baselines = [last_commit(project, "HEAD" if at_work else f"{request.at}^")]
    store, version = project.store(project.work, suite.name), receipt.run.header.version
    new = Side(name=WORK, version=version, results=receipt.results, store=store)
    retired = retired_outlooks(project, baselines) if at_work and not request.dry_run else []
    return [assess_suite(project, suite.name, baselines, project.work, new), *retired]


def _to_review(project: Project, suite: Suite) -> Assessment | None:
    try:
        assessment = strict_outlook(Project(git=project.git), suite)
    except EvalstoreError:  # The results are recorded all the same, and `status` names the cause.
        return None
    return assessment if is_worth_offering(assessment) else None


def _review(project: Project, assessment: Assessment) -> None:
    click.echo()
    offer_review(Project(git=project.git), assessment)
    project = Project(git=project.git)
    report = Report([outlook(project, assessment.suite, upcoming(project, assessment.suite))])
    say([render_brief([report], screen(), Layout(cases=False, worst_case=False))])


def _formats(readings: Sequence[FileReading]) -> list[str]:
    return list(dict.fromkeys(reading.format for reading in readings))


def _reading_notes(readings: Sequence[FileReading]) -> list[str]:
    notes = []
    for reading in readings:
        notes += reading.notes
    return list(dict.fromkeys(notes))


def _what_was_read(readings: Sequence[FileReading]) -> Iterator[str]:
    if not readings:
        return
    name = safe(readings[0].name) if len(readings) == 1 else count(len(readings), "file")
    yield f"Read {name} as {' and '.join(_formats(readings))}."
    for note in _reading_notes(readings):
        yield f"note: {safe(note)}"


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
    no file is needed. At a terminal it offers the review of new failures.
    """
    if rerun and (add or subset):
        raise click.UsageError("--rerun goes without --add and --subset.")
    project = Project()
    chosen = project.suite(suite)
    if not files:
        _require_all_carried(project, chosen, may_carry=not any((rerun, subset, add, at)))
    by_place = {Path(path).resolve(): path for path in files}
    files = tuple(by_place.values())  # A file that is named twice is read once.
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
    settled = settled_in(project, chosen, adds=add or rerun, is_subset=bool(subset))

    def read_with(entries: dict[str, str]) -> tuple[list[FileReading], Receipt]:
        options = read_options(chosen, source_format, entries, pass_at)._replace(settled=settled)
        return _read_and_record(project, chosen, files, options, request)

    readings, receipt = asking(read_with, mapping, chosen)
    notes = _tidy_working_directory(project, chosen, request) if at in (None, WORK) else []
    try:
        assessments = _assessments(project, receipt, request)
    except EvalstoreError as error:
        assessments = []
        notes.insert(0, f"They could not be compared with the last commit: {error.cause}")

    if format == "json":
        facts = {"formats": _formats(readings), "notes": _reading_notes(readings) + notes}
        say([json.dumps(words.data(receipt, request, assessments) | facts)])
        return
    say(_what_was_read(readings))
    say(_carried(receipt))
    say([*words.understood(receipt), words.outcome(receipt, request)])
    is_final = at in (None, WORK) and not (dry_run or label)
    to_review = _to_review(project, chosen) if assessments and is_final and may_ask_unprompted() else None
    for assessment in assessments[1:] if to_review else assessments:
        say(words.change(assessment))
    say(f"note: {safe(note)}" for note in notes)
    if to_review:
        _review(project, to_review)
