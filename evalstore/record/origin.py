"""Check that results were produced by the version that they are about to be stored under."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import WORK
from evalstore.git.watch import NEVER, prefixes_of, without_command
from evalstore.model.globs import path_matcher
from evalstore.model.run import Header
from evalstore.model.text import listed
from evalstore.readers import FileReading

STALE_SECONDS = 2
LONGEST_RUN = 3 * 3600
"""An edit within this many seconds of a run's start is taken to have been made during it."""
SAY_WHICH = "Or name the version that they belong to: --at WORK, or --at REVISION."


def _files_below(path: Path) -> Iterator[Path]:
    return (each for each in path.rglob("*") if each.is_file()) if path.is_dir() else iter([path])


def _edit_times(project: Project, suite: Suite) -> dict[str, float]:
    """Return when each watched file was last written."""
    root, head, now = project.git.root, project.tree("HEAD"), project.files(project.work, suite)
    committed = project.files(head, project.as_in(head, suite)) if head else now
    names = set(project.watched(project.work, suite))
    if committed.get(CONFIG) != now.get(CONFIG):
        names.add(CONFIG)
    edits = {name: (root / name).stat().st_mtime for name in names if (root / name).is_file()}
    # When a file was deleted shows only in its folder.
    for name in (project.watched(head, suite) if head else {}).keys() - now.keys():
        edits[name] = next(folder for folder in (root / name).parents if folder.exists()).stat().st_mtime
    return edits


def check_files(project: Project, suite: Suite, paths: Sequence[str], at: str | None) -> int:
    """Refuse result files that cannot belong to the working version. Return when the newest was written."""
    root = project.git.root
    sources = {path: list(_files_below(Path(path))) for path in paths if path != "-" and Path(path).exists()}
    written = {path: max(f.stat().st_mtime_ns for f in files) for path, files in sources.items() if files}
    if at in (None, WORK):
        watched = without_command(project.require_files(project.work, suite))
        for source in (file.resolve() for files in sources.values() for file in files):
            if source.is_relative_to(root) and (inside := source.relative_to(root).as_posix()) in watched:
                raise EvalstoreError(
                    f"{inside} is itself a watched file, so every run would change the version that it belongs to.",
                    f'Write results elsewhere, add the file to .gitignore, or add "!{inside}" to watch in {CONFIG}.',
                )
    if at is None and written and (edits := _edit_times(project, suite)):
        edited, oldest = max(edits, key=edits.__getitem__), min(written, key=written.__getitem__)
        if edits[edited] - written[oldest] / 1e9 > STALE_SECONDS:
            raise EvalstoreError(
                f"{oldest} is older than the last change to the watched file {edited}, "
                "so it may be another version's results.",
                f"Run the eval again. {SAY_WHICH}",
            )
    return max(written.values()) if paths and len(written) == len(paths) else time.time_ns()


def edited_since_start(
    project: Project, suite: Suite, header: Header, readings: Sequence[FileReading]
) -> Iterator[str]:
    """Refuse results whose run saw a watched file change. Those of a much earlier run get a warning."""
    starts = [(reading.began, reading.name) for reading in readings if reading.began is not None]
    if not starts or header.kind != "scheduled":
        return
    (began, name), edits = min(starts), _edit_times(project, suite)
    if head := project.tree("HEAD"):
        # A checkout writes files without editing them, and what is committed is no newer than the commit.
        same = project.files(head, suite).items() & project.files(project.work, suite).items()
        commit = project.git.last_change(head.commit, [path for path, _ in same][:500]) if same else ""
        for path in (path for path, _ in same if path in edits and commit):
            edits[path] = min(edits[path], project.git.commit_time(commit))
    later = {path: when - began for path, when in edits.items() if when - began > STALE_SECONDS}
    if later:
        path = min(later, key=later.__getitem__)
        cause = f"The run in {name} began before the last change to the watched file {path}"
        if later[path] < LONGEST_RUN:
            raise EvalstoreError(f"{cause}, so it may be another version's results.", f"Run it again. {SAY_WHICH}")
        yield f"{cause}. If it is an old file, run the eval again."


def unseen_files(project: Project, suite: Suite) -> Iterator[str]:
    """Name the files that `watch` covers but a commit would lack."""
    matches = path_matcher(suite.watch + NEVER)
    prefixes = [prefix or "." for prefix in prefixes_of(suite.watch)]
    for options, what in (
        ((), "Commit these watched files with the results; Git does not track them yet"),
        (("--ignored", "--directory"), "Git ignores these, so a change to them is not seen"),
    ):
        listing = project.git.text("ls-files", "-z", "--others", "--exclude-standard", *options, "--", *prefixes)
        if paths := [path for path in listing.split("\0") if path and matches(path.rstrip("/"))]:
            yield f"{what}: {listed(paths, len(paths), 5)}"
