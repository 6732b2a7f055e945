from importlib import import_module
from pathlib import Path
from typing import Any

import click

from evalstore.baseline.side import Side, Sides, is_file
from evalstore.cli.common import check_report, exit_with, say, screen, show_report, view_options
from evalstore.cli.reading import asking, reading_options
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git import WORK
from evalstore.report.view import View
lazy from evalstore.baseline.assessment import Report, assess
lazy from evalstore.baseline.names import Names
lazy from evalstore.baseline.project import Project
lazy from evalstore.history.patch import masker_of_patches, patch
lazy from evalstore.record.options import read_options
lazy from evalstore.record.resultfiles import FileSide, file_side, file_sides, nearby_suite
lazy from evalstore.report.builders.data import report_data
lazy from evalstore.report.renderers import json
lazy from evalstore.report.renderers.patch import patch_lines


def _version_side(name: str, suite: Suite) -> Side:
    """Return the stored version that a result file is compared with."""
    try:
        side = Names(Project()).side(name, suite)
    except EvalstoreError as error:
        raise EvalstoreError(f"{name} is not a file, and as a version: {error.cause}", error.remedy) from None
    if side.results is None:
        raise EvalstoreError(f"{name} has no results to compare with.", "Record some, or name two files.")
    return side


def _load_what_comes_next() -> None:
    for module in ("gate.unusual", "report.builders.screen", "report.renderers.text"):
        import_module(f"evalstore.{module}")


def _compare_files(old: str, new: str, suite_name: str | None, reading: dict[str, Any]) -> Report:
    suite = nearby_suite(suite_name)
    # A name that looks like the other's kind of file is a mistyped file, and the reader will say so.
    same_suffix = Path(old).suffix and Path(old).suffix == Path(new).suffix
    versions = {name: _version_side(name, suite) for name in (old, new) if not same_suffix and not is_file(name)}

    def read_files(mapping: dict[str, str]) -> dict[str, FileSide]:
        options = read_options(suite, reading["format"], mapping, reading["pass_at"])
        files = [name for name in dict.fromkeys([old, new]) if name not in versions]
        if len(files) == 2:
            sides = file_sides(old, new, suite, options, while_waiting=_load_what_comes_next)
            return dict(zip(files, sides, strict=True))
        return {files[0]: file_side(files[0], suite, options, like=next(iter(versions.values()), None))}

    files = asking(read_files, reading["map"], suite)
    sides = versions | {name: file.side for name, file in files.items()}
    notes = [note for file in files.values() for note in file.notes]
    # Nothing can rerun a file's cases, so the trials at hand decide on its suspects.
    assessment = assess(Sides(suite=suite._replace(command=""), old=sides[old], new=sides[new]))
    return Report([assessment._replace(notes=[*dict.fromkeys(notes), *assessment.notes])])


def _show_with_patch(report: Report, view: View, format: str) -> None:
    patches = [patch(each.old, each.new, masker_of_patches(each.suite)) for each in report.suites]
    if format == "text":
        show_report(report, view)
        # Suites often watch the same files.
        distinct = list(dict.fromkeys(text for text in patches if text))
        for text in distinct or patches[:1]:
            say(["", *patch_lines(text, colour=view.colour)])
        return
    check_report(report, view)
    data = report_data(report, view)
    for suite, text in zip(data["suites"], patches, strict=True):
        suite["patch"] = text
    say([json.dumps(data)])


@click.command(short_help="Compare two versions, or two result files, case by case.")
@click.argument("old", default="HEAD")
@click.argument("new", default=WORK)
@view_options
@click.option("--metric", default="", metavar="NAME", help="Show this metric by type, and the cases that moved most.")
@click.option("--patch", "-p", is_flag=True, help="Add the patch of the watched files.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if the gate would block.")
@reading_options
def diff(
    *,
    old: str,
    new: str,
    suite: str | None,
    format: str,
    patch: bool,
    exit_code: bool,
    source_format: str | None,
    mapping: dict[str, str],
    pass_at: float | None,
    **view: Any,
) -> None:
    """Compare OLD (default HEAD) with NEW (default WORK, the working directory).

    Each is a Git revision, a label, a prefix of a version's hash, WORK, or a result file. Two files need no
    repository. Like `git diff`, it exits 0 whatever it finds, unless --exit-code is given.
    """
    if patch and format not in ("text", "json"):
        raise click.UsageError(f"--patch goes with text or json, not {format}: a forge shows the patch itself.")
    is_range = ".." in old and "..." not in old and not is_file(old)
    if is_range and new == WORK:
        start, _, end = old.partition("..")
        old, new = start or "HEAD", end or "HEAD"
    if is_file(old) or is_file(new):
        report = _compare_files(old, new, suite, {"format": source_format, "map": mapping, "pass_at": pass_at})
    else:
        report = Names(Project()).compare(old, new, suite)
    if patch:
        _show_with_patch(report, screen(gate=False, **view), format)
    else:
        show_report(report, screen(gate=False, **view), format)
    if exit_code:
        exit_with(report)
