"""Check, by the times and places of files, that results were produced by the version that they are stored under.

A file is refused if it is over two seconds older than a watched file, or says that its run began before one was last
edited.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git import WORK
from evalstore.git.client import Git
from evalstore.git.watch import NEVER, prefixes_of, without_command
from evalstore.model.globs import path_matcher
from evalstore.model.text import listed
from evalstore.readers import FileReading

STALE_SECONDS = 2
"""How far two file systems' clocks may differ."""
SAY_WHICH = "Or name the version that they belong to: --at WORK, or --at REVISION."
_PATHS_A_CALL = 200


def _files_below(path: Path) -> list[Path]:
    if path.is_dir():
        return [each for each in path.rglob("*") if each.is_file()]
    return [path] if path.exists() else []


def _time_of_deletion(path: Path) -> float:
    """When a file was deleted shows only in its nearest remaining folder."""
    folder = path.parent
    while not folder.exists():
        folder = folder.parent
    return folder.stat().st_mtime


def _edit_times(project: Project, suite: Suite) -> dict[str, float]:
    """Return when each watched file was last written or deleted. The config counts if the command has changed."""
    root = project.git.root
    files = project.files(project.work, suite)
    names = set(project.watched(project.work, suite))
    times = {}
    head = project.tree("HEAD")
    if head:
        committed = project.files(head, project.as_in(head, suite))
        if committed.get(CONFIG) != files.get(CONFIG):
            names.add(CONFIG)
        for name in project.watched(head, suite).keys() - files.keys():
            times[name] = _time_of_deletion(root / name)
    for name in names:
        if (root / name).is_file():
            times[name] = (root / name).stat().st_mtime
    return times


def _refuse_watched_results(project: Project, suite: Suite, files: Iterable[Path]) -> None:
    root = project.git.root
    watched = without_command(project.require_files(project.work, suite))
    for file in map(Path.resolve, files):
        if not file.is_relative_to(root):
            continue
        inside = file.relative_to(root).as_posix()
        if inside in watched:
            raise EvalstoreError(
                f"{inside} is itself a watched file, so every run would change the version that it belongs to.",
                f'Write results elsewhere, add the file to .gitignore, or add "!{inside}" to watch in {CONFIG}.',
            )


def _refuse_old_results(project: Project, suite: Suite, written: dict[str, int]) -> None:
    """`written` has the time of each source of results, in nanoseconds."""
    edits = _edit_times(project, suite)
    if not edits:
        return
    last_edited = max(edits, key=edits.__getitem__)
    oldest = min(written, key=written.__getitem__)
    if edits[last_edited] - written[oldest] / 1e9 > STALE_SECONDS:
        raise EvalstoreError(
            f"{oldest} is older than the last change to the watched file {last_edited}, "
            "so it may be another version's results.",
            f"Run the eval again. {SAY_WHICH}",
        )


def check_files(project: Project, suite: Suite, paths: Sequence[str], at: str | None) -> int:
    """Refuse result files that cannot belong to the working version. Return when the newest was written."""
    sources = {path: _files_below(Path(path)) for path in paths if path != "-"}
    written = {}
    for path, files in sources.items():
        if files:
            written[path] = max(file.stat().st_mtime_ns for file in files)
    if at in (None, WORK):
        _refuse_watched_results(project, suite, chain.from_iterable(sources.values()))
    if at is None and written:
        _refuse_old_results(project, suite, written)
    if paths and len(written) == len(paths):
        return max(written.values())
    return time.time_ns()


def _time_of_last_commit(git: Git, head: str, paths: Sequence[str]) -> float:
    """Return when a commit last changed one of the paths; now, if Git does not know."""
    times = []
    for start in range(0, len(paths), _PATHS_A_CALL):
        commit = git.last_change(head, paths[start : start + _PATHS_A_CALL])
        times.append(git.commit_time(commit) if commit else time.time())
    return max(times)


def _files_changed_after(project: Project, suite: Suite, moment: float) -> list[str]:
    """Return the watched files that got their content after a moment, in the order of the changes."""
    times = _edit_times(project, suite)
    later = sorted((path for path in times if times[path] > moment), key=times.__getitem__)
    head = project.tree("HEAD")
    if head is None:
        return later
    # A checkout writes files without editing them, and what is committed is no newer than its commit.
    same = dict(project.files(head, suite).items() & project.files(project.work, suite).items())
    committed = [path for path in later if path in same]
    if committed and _time_of_last_commit(project.git, head.commit, committed) <= moment:
        return [path for path in later if path not in same]
    return later


def refuse_edits_since_start(project: Project, suite: Suite, readings: Sequence[FileReading]) -> None:
    """Refuse results whose file says that the run began before a watched file last changed, however long before."""
    starts = [(reading.began, reading.name) for reading in readings if reading.began is not None]
    if not starts:
        return
    began, name = min(starts)
    changed = _files_changed_after(project, suite, began + STALE_SECONDS)
    if changed:
        raise EvalstoreError(
            f"The run in {name} began before the last change to the watched file {changed[0]}, "
            "so it may be another version's results.",
            f"Run it again. {SAY_WHICH}",
        )


def _untracked_matches(git: Git, suite: Suite, *options: str) -> list[str]:
    is_watched = path_matcher(suite.watch + NEVER)
    prefixes = [prefix or "." for prefix in prefixes_of(suite.watch)]
    listing = git.text("ls-files", "-z", "--others", "--exclude-standard", *options, "--", *prefixes)
    paths = filter(None, listing.split("\0"))
    return [path for path in paths if is_watched(path.rstrip("/"))]


def unseen_files(project: Project, suite: Suite) -> Iterator[str]:
    """Yield notes on the files that `watch` covers but a commit would lack."""
    untracked = _untracked_matches(project.git, suite)
    if untracked:
        names = listed(untracked, len(untracked), 5)
        yield f"Commit these watched files with the results; Git does not track them yet: {names}"
    ignored = _untracked_matches(project.git, suite, "--ignored", "--directory")
    if ignored:
        yield f"Git ignores these, so a change to them is not seen: {listed(ignored, len(ignored), 5)}"
