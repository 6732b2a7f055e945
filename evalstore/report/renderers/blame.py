"""One case's history, and the edit that broke it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from evalstore.model.text import clip, count, safe
from evalstore.report.document import CaseText
from evalstore.report.renderers.excerpt import field_lines
from evalstore.report.renderers.log import VersionLine, title
from evalstore.report.renderers.patch import patch_lines
from evalstore.report.renderers.terminal import paint, table, wrap
from evalstore.report.view import View
from evalstore.report.words import SAME_OUTPUT

_FEWEST_TO_FOLD = 4


class BlameRow(NamedTuple):
    version: VersionLine
    results: Sequence[str]
    """The verdict, then the scores."""
    change: str
    is_culprit: bool


class Culprit(NamedTuple):
    """The step from the last good version to the break."""

    heading: str
    suspects: int
    """The commits that changed watched files in between."""
    commits: Sequence[tuple[str, str, str, str]]
    """Each one's short id, day, author and subject."""
    text: CaseText
    same_version: bool
    drifted: bool
    patch: str | None


class RegradeReport(NamedTuple):
    """The step at which a new grader or a person graded the same output otherwise."""

    heading: str
    text: CaseText
    patch: str | None
    """Of the grader's files."""


class BlameReport(NamedTuple):
    headline: str
    remark: str
    scores: Sequence[str]
    rows: Sequence[BlameRow]
    """Oldest first."""
    culprit: Culprit | None
    regrade: RegradeReport | None


def _folded(rows: Sequence[BlameRow], view: View) -> list[BlameRow | int]:
    """Replace the middle of a long stretch with the same results by its length."""
    folded: list[BlameRow | int] = []
    for (_, change), stretch in groupby(rows, lambda row: (row.results, row.change)):
        alike = list(stretch)
        if len(alike) >= _FEWEST_TO_FOLD and not (view.all or change):
            folded += [alike[0], len(alike) - 2, alike[-1]]
        else:
            folded += alike
    return folded


def _history(report: BlameReport, view: View) -> Iterator[str]:
    rows = _folded(report.rows, view)[::-1]
    grid = [["commit", "date", "version", "result", *(clip(name, 18) for name in report.scores), "change"]]
    for row in rows:
        if isinstance(row, int):
            grid.append([""] * len(grid[0]))
        else:
            grid.append([row.version.commit, row.version.day, row.version.version, *row.results, row.change])
    head, *lines = table(grid)
    width = max(map(len, [head, *lines]))
    yield paint(head, "dim", view.colour)
    for line, row in zip(lines, rows, strict=True):
        if isinstance(row, int):
            yield paint(f"...      the same in {count(row, 'more version')} (--all)", "dim", view.colour)
        else:
            style = "red" if row.is_culprit else ""
            yield f"{paint(line.ljust(width), style, view.colour)}  {title(row.version, view.width - width - 2)}"


def _culprit(culprit: Culprit, view: View) -> Iterator[str]:
    yield paint(culprit.heading, "bold", view.colour)
    if culprit.suspects > 1:
        yield f"{culprit.suspects:,} commits changed watched files in between, and only the last ran this case:"
    for commit, day, author, subject in culprit.commits:
        yield f"  {commit} {day} {clip(author, 30)}: {clip(subject, 72)}"
    for label, text in culprit.text.by_label.items():
        yield from field_lines("after" if label == "now" else label, text)
    if culprit.text.same_output:
        yield f"    {SAME_OUTPUT}"
    yield ""
    if culprit.same_version:
        cause = "The version was recorded again with no watched file changed: the model, or something unwatched, did."
        yield from wrap(cause, view.width)
    elif culprit.drifted:
        yield from wrap("The cause is outside the watched files, such as the provider's model.", view.width)
    else:
        yield from patch_lines(culprit.patch, colour=view.colour)


def _regrade(regrade: RegradeReport, view: View) -> Iterator[str]:
    yield paint(regrade.heading, "bold", view.colour)
    for label, text in regrade.text.by_label.items():
        yield from field_lines(label, text)
    if regrade.patch:
        yield ""
        yield from patch_lines(regrade.patch, colour=view.colour)


def blame_lines(report: BlameReport, view: View) -> Iterator[str]:
    yield paint(safe(report.headline), "bold", view.colour)
    if report.remark:
        yield report.remark
    yield ""
    yield from _history(report, view)
    if report.culprit:
        yield ""
        yield from _culprit(report.culprit, view)
    if report.regrade:
        yield ""
        yield from _regrade(report.regrade, view)
