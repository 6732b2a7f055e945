"""Results on their way into the store. Each is on disk as soon as it is known, so a kill loses none."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from shlex import quote

from filelock import BaseFileLock, FileLock, Timeout

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git
from evalstore.readers import read
from evalstore.readers.tables import RECORDER_MARKER
from evalstore.record import recording
from evalstore.record.options import read_options
from evalstore.record.placement import Request
from evalstore.record.recording import Receipt
from evalstore.record.settled import settled_in
from evalstore.store.stored import RUNNING

_REFUSED = "evalstore/refused"
"""Below the Git directory, from where nothing can be committed."""


@contextmanager
def opened(root: str | os.PathLike[str] | None) -> Iterator[Project]:
    with closing(Git(None if root is None else Path(root))) as git:
        yield Project(git=git)


def working_version(project: Project, suite: Suite) -> str:
    project.require_files(project.work, suite)
    return project.version(project.work, suite)


class Journal:
    """A plain JSON Lines file. Until its writer has seen every case, FILE.partial stands beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.marker = path.with_name(path.name + ".partial")

    def append(self, row: Mapping[str, object]) -> None:
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps({**row, RECORDER_MARKER: True}).encode() + b"\n")


class VersionJournal(Journal):
    """A journal that belongs to one version. Its lock tells a running writer from a dead one."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.version = path.name.partition("-")[0]
        self.lock: BaseFileLock = FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)

    @staticmethod
    def begin(project: Project, suite: Suite, request: Request) -> VersionJournal:
        folder = project.git.directory / RUNNING / suite.name
        folder.mkdir(parents=True, exist_ok=True)
        journal = VersionJournal(folder / f"{working_version(project, suite)}-{os.urandom(4).hex()}.jsonl")
        journal.lock.acquire()
        journal.marker.write_text(json.dumps([request.kind, request.subset, time.time_ns()]))
        return journal

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.marker.unlink(missing_ok=True)
        self.lock.release()
        with suppress(OSError):
            Path(self.lock.lock_file).unlink()

    def store(self, project: Project, suite: Suite, request: Request, *, partial: bool) -> Receipt:
        reading = read(str(self.path), read_options(suite, "plain")._replace(settled=settled_in(project, suite)))
        reading.partial = partial
        # What is cut short joins the version's results: replacing them could only lose trials.
        _, _, started = json.loads(self.marker.read_text())
        request = request._replace(add=request.add or partial, source=started)
        receipt = recording.record(project, suite, [reading], request)
        self.discard()
        return receipt

    def set_aside(self, git_directory: Path, error: EvalstoreError, *, partial: bool) -> EvalstoreError:
        """Keep results that could not be stored, and return the error that says where they are."""
        kept = Journal(git_directory / _REFUSED / self.path.name)
        kept.path.parent.mkdir(exist_ok=True)
        kind, subset, _ = json.loads(self.marker.read_text())
        self.path.replace(kept.path)
        if partial:
            kept.marker.touch()
        self.discard()
        flags = ""
        if kind == "rerun":
            flags = " --rerun"
        elif subset:
            flags = f" --subset {quote(subset)}"
        command = f"evalstore record --suite {self.path.parent.name}{flags} --at WORK {quote(str(kept.path))}"
        remedy = f"{error.remedy}\nThe results are kept. Once that is done, this will store them: {command}"
        return EvalstoreError(error.cause, remedy.strip())


def _size_of_whole_lines(path: Path) -> int:
    """A writer may have died before its first line, or in the middle of one."""
    if not path.exists():
        return 0
    return path.read_bytes().rfind(b"\n") + 1


def recover(project: Project, suite: Suite) -> Iterator[tuple[Path, Receipt | None]]:
    """Store what killed writers left for the working version. Another version's journal waits, with no receipt."""
    for marker in sorted((project.git.directory / RUNNING / suite.name).glob("*.partial")):
        path = marker.with_suffix("")
        journal = VersionJournal(path)
        with suppress(Timeout), journal.lock:
            size = _size_of_whole_lines(path)
            if not size:
                journal.discard()
                continue
            fresh = Project(git=project.git)
            if journal.version != working_version(fresh, suite):
                yield path, None
                continue
            os.truncate(path, size)
            kind, subset, _ = json.loads(journal.marker.read_text())
            try:
                receipt = journal.store(fresh, suite, Request(kind=kind, subset=subset), partial=True)
            except EvalstoreError as error:
                raise journal.set_aside(project.git.directory, error, partial=True) from None
            yield path, receipt
