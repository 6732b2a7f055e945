"""Results on their way into the store. Each is on disk as soon as it is known, so a kill loses none.

Under `run`, an empty `FILE.partial` beside the output marks an unfinished loop.

Inside `.git`, a saved trial has only the values of secret variables masked; the rest is masked when the run is stored.
An `EVALSTORE_OUTPUT` file elsewhere has every secret masked, which makes `add` slower.
"""

import json
import mmap
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import FileIO
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from evalstore.api.rows import LABELS, Row
from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git
from evalstore.masking import Masker
from evalstore.masking.documents import masked_documents
from evalstore.model.trial import JSON_FIELDS, PROSE_FIELDS
from evalstore.readers import read, transcripts, values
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


def _with_masked_names(row: Row, masker: Masker) -> Row:
    labels = [field for field in LABELS if field in row]
    tags = map("=".join, values.tag_pairs(row.get("tags")).items())
    names = masker.names([*(row[field] for field in labels), *tags])
    # Private values are left to the store, which knows how it spells them, unless only this process knows them.
    names = [masker.names([name], set())[0] if masker.has_variable_in(json.dumps(name)) else name for name in names]
    masked: Row = dict(zip(labels, names, strict=False))
    if "tags" in row:
        masked["tags"] = values.tag_pairs(names[len(labels) :])
    return row | masked


def _document(field: str, value: object) -> str:
    """Return a list as the store would mask it. Checks keep their shape, from which scores get their names."""
    return values.spelling(value) if field in ("checks", "scores") else transcripts.BY_FIELD[field](value)


def _with_masked_text(row: Row, masker: Masker) -> Row:
    texts = {field: row[field] for field in (*PROSE_FIELDS, "error", "model") if isinstance(row.get(field), str)}
    masked: Row = dict(zip(texts, masker.secrets(list(texts.values())), strict=True))
    documents = {field: _document(field, row[field]) for field in (*JSON_FIELDS, "scores") if row.get(field)}
    if documents:
        cells = masked_documents(masker, list(documents.values()), lambda _, cell: cell.without_secrets())
        masked |= {field: json.loads(cell or "null") for field, cell in zip(documents, cells, strict=True)}
    return row | masked


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


class _Named(msgspec.Struct):
    id: str


class Journal:
    """A plain JSON Lines file. Until its writer has seen every case, FILE.partial stands beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.marker = path.with_name(path.name + ".partial")
        self._may_be_shared = ".git" not in path.parts
        self._start = _size_of(path)
        self._file: FileIO | None = None

    def line(self, row: Row, masker: Masker) -> bytes:
        """Return a row as it may be written here.

        Nothing in a Git directory can be committed, so there masking waits until all rows are stored together.
        Only the values of secret variables cannot wait, since the process that stores them may not have those.
        """
        row = row | {RECORDER_MARKER: True}
        line = json.dumps(row)
        if self._may_be_shared or masker.has_variable_in(line):
            line = json.dumps(_with_masked_text(_with_masked_names(row, masker), masker))
        return f"{line}\n".encode()

    def append(self, line: bytes) -> None:
        """With no buffer and in append mode, forked processes can share the file."""
        self._file = self._file or self.path.open("ab", buffering=0)
        self._file.write(line)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def ids(self) -> list[str]:
        """Return the id of each trial that was added since this object was made, also by other processes."""
        ids = []
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self._start)
            for line in file:
                with suppress(ValueError):  # Another writer may be in the middle of it.
                    ids.append(msgspec.json.decode(line, type=_Named).id)
        return ids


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
        command = Request(kind=kind, subset=subset).as_command(self.path.parent.name, str(kept.path))
        remedy = f"{error.remedy}\nThe results are kept. Once that is done, this will store them: {command}"
        return EvalstoreError(error.cause, remedy.strip())


def _size_of_whole_lines(path: Path) -> int:
    """A writer may have died before its first line, or in the middle of one."""
    if not _size_of(path):
        return 0
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.rfind(b"\n") + 1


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
