"""The one module that talks to Git.

It uses GitPython's command layer only: the object layer fails on SHA-256, on reftable and during `commit -a`.
Finding the repository and reading its objects is all that most comparisons do. Those two start Git directly, since
importing GitPython would be a tenth of their time.
"""

import os
import time
import weakref
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
lazy import shutil
lazy from subprocess import PIPE, Popen

lazy from git.cmd import Git as Commands

from evalstore.errors import EvalstoreError

LARGEST_OBJECT = 64 << 20
_PIPELINE = 50
"""Requests written before their answers are read: few enough to fit the smallest pipe."""


class GitError(EvalstoreError):
    """Git itself refused."""


class GitObject(NamedTuple):
    id: str
    data: bytes


def as_lines(words: Iterable[str]) -> bytes:
    """Return input for a Git command that reads a word a line."""
    return os.fsencode("".join(word + "\n" for word in words))


def as_records(words: Iterable[str]) -> bytes:
    """Return input for a Git command that was given -z."""
    return os.fsencode("".join(word + "\0" for word in words))


def split_records(output: bytes) -> list[str]:
    """Split the output of a Git command that was given -z."""
    return os.fsdecode(output).split("\0")[:-1]


def _subcommand(arguments: Sequence[str]) -> str:
    """Return the first argument that is neither an option nor a setting."""
    for word in arguments:
        if not word.startswith("-") and "=" not in word:
            return word
    return ""


def _output(process: Any, arguments: Sequence[str], stdin: bytes = b"") -> bytes:
    output, errors = process.communicate(stdin)
    if process.returncode:
        raise GitError(f"git {_subcommand(arguments)} failed: {errors.decode(errors='replace').strip()}")
    return bytes(output)


def _as_text(output: bytes) -> str:
    return os.fsdecode(output).rstrip("\r\n")


def _end(process: Any) -> None:
    with suppress(OSError), process:
        process.kill()


class Git:
    """A repository. Git's own variables are left alone: in a hook they name the index and the pushed objects."""

    def __init__(self, start: Path | None = None) -> None:
        program = shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE", "git"))
        if program is None:
            raise EvalstoreError("Git was not found.", "Install Git 2.31 or later and put it on PATH.")
        self._program = [program, "--no-replace-objects", "--literal-pathspecs"]
        self.root = (start or Path.cwd()).resolve()
        self._batch: Any = None
        self._ahead: dict[str, GitObject | None] = {}
        self.walked: dict[Hashable, Any] = {}
        """What walks have found below each folder. The trees of a repository have most folders in common."""
        asked = "rev-parse --path-format=absolute --git-dir --git-common-dir --is-inside-work-tree --show-cdup".split()  # noqa: SIM905
        if not self.root.is_dir():
            raise EvalstoreError(f"{self.root} is not a folder.", "Name your project's folder.")
        try:
            own, common, inside, *up = _as_text(_output(self._start(asked), asked)).split("\n")
        except GitError as error:
            if "not a git repository" not in error.cause:
                raise
            raise EvalstoreError(
                f"{self.root} is not in a Git repository.", "Change to your project's folder, or run `git init`."
            ) from None
        self.directory = Path(own)
        self.common_directory = Path(common)
        self.has_worktree = inside == "true"
        if self.has_worktree and up:
            self.root = (self.root / up[0]).resolve()

    def _start(self, arguments: Sequence[str]) -> Any:
        in_english = os.environ | {"LANGUAGE": "C", "LC_ALL": "C"}
        return Popen([*self._program, *arguments], cwd=self.root, env=in_english, stdin=PIPE, stdout=PIPE, stderr=PIPE)

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        execute: Any = Commands(self.root).execute
        # GitPython refuses options that name a file, such as `--pathspec-from-file=-`, unless the caller chose them.
        process = execute(
            [*self._program, *arguments], istream=PIPE, as_process=True, env=env, allow_unsafe_options=True
        )
        return _output(process, arguments, stdin)

    def text(self, *arguments: str) -> str:
        return _as_text(self.run(*arguments))

    def ask(self, *arguments: str) -> str:
        """Like `text`, for questions that Git answers with "no" by failing."""
        try:
            return self.text(*arguments)
        except GitError:
            return ""

    def _objects(self, names: Sequence[str]) -> list[GitObject | None]:
        if self._batch is None:
            self._batch = self._start(["cat-file", "--batch"])
            self._end_batch = weakref.finalize(self, _end, self._batch)
        self._batch.stdin.write(as_lines(names))
        self._batch.stdin.flush()
        return [self._next_answer(name) for name in names]

    def _next_answer(self, name: str) -> GitObject | None:
        """Read "ID TYPE SIZE" and that many bytes, or else a line such as "NAME missing"."""
        header = self._batch.stdout.readline().split()
        if not header:
            problem = self._batch.stderr.read().decode(errors="replace").strip()
            self.close()
            raise GitError(f"Git could not read {name}: {problem}", "Check the name, or run `git fetch`.")
        if not header[-1].isdigit():
            return None
        size = int(header[-1])
        if size > LARGEST_OBJECT:
            self.close()
            raise GitError(f"The Git object {name} is over {LARGEST_OBJECT >> 20} MB.", "Remove that file.")
        data = self._batch.stdout.read(size)
        self._batch.stdout.read(1)  # The newline after the content.
        return GitObject(header[0].decode(), data)

    def read(self, name: str) -> GitObject | None:
        """Return an object by id or revision, or None if there is none."""
        if name in self._ahead:
            return self._ahead.pop(name)
        if "\n" in name:
            return None
        return self._objects([name])[0]

    def read_ahead(self, ids: Iterable[str]) -> None:
        """Fetch objects that are about to be read, without a round trip for each."""
        wanted = list(dict.fromkeys(ids))
        for start in range(0, len(wanted), _PIPELINE):
            some = wanted[start : start + _PIPELINE]
            self._ahead.update(zip(some, self._objects(some), strict=True))

    def close(self) -> None:
        """End the process that reads objects. A program that goes on running should; reading starts another."""
        if self._batch:
            self._end_batch()
            self._batch = None

    def commit(self, revision: str) -> str | None:
        """Return the id of the commit that a revision names, through any tags."""
        named = self.read(revision)
        if named is None:
            return None
        commit = self.read(named.id + "^{commit}")
        return commit.id if commit else None

    def _commit_fields(self, commit: str, key: bytes) -> list[list[bytes]]:
        """Return the words of each line that starts with `key`, in a commit's header."""
        found = self.read(commit)
        if found is None:
            return []
        header, _, _ = found.data.partition(b"\n\n")
        return [line.split() for line in header.split(b"\n") if line.startswith(key + b" ")]

    def parents(self, commit: str) -> list[str]:
        """Return a commit's true parents, which a shallow clone may lack."""
        return [words[1].decode() for words in self._commit_fields(commit, b"parent")]

    def commit_time(self, commit: str) -> int:
        """Return when a commit was made, in seconds since the epoch."""
        return int(self._commit_fields(commit, b"committer")[0][-2])

    def last_change(self, commit: str, paths: Iterable[str]) -> str:
        """Return the newest commit, from this one back, that changed any of the paths; empty if none did."""
        return self.ask("rev-list", "-1", commit, "--", *paths)

    def branch(self) -> str:
        """Return the full name of the current branch; empty if HEAD is detached."""
        return self.ask("symbolic-ref", "-q", "HEAD")

    def path(self, name: str) -> Path:
        """Return where Git keeps `name`, such as "hooks"."""
        return Path(self.text("rev-parse", "--path-format=absolute", "--git-path", name))

    def stage(self, paths: Iterable[str]) -> None:
        """Add or remove files in the index, even ignored ones or those outside a sparse checkout."""
        listing = as_records(paths)
        # The files are compressed already. Another recorder, or an editor, may hold the index for a moment.
        command = ("-c", "core.looseCompression=0", "update-index", "--add", "--remove", "-z", "--stdin")
        deadline = time.monotonic() + 5
        while True:
            try:
                self.run(*command, stdin=listing)
            except GitError as error:
                if "File exists" not in error.cause or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
            else:
                return

    def clean_environment(self) -> dict[str, str]:
        """Return the environment for a user's command: without the variables that tie Git to this repository."""
        local = set(self.text("rev-parse", "--local-env-vars").split())
        return {name: value for name, value in os.environ.items() if name not in local}
