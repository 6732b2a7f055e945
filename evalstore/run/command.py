"""Start a suite's command once, and read what it wrote."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from itertools import compress
from pathlib import Path
from threading import Thread
from typing import IO, NamedTuple

from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.model.run import GRADES_MORE
from evalstore.model.spool import SpooledList, batches
from evalstore.model.text import count
from evalstore.model.trial import Trial, text_size
from evalstore.readers import FileReading, Settled, read
from evalstore.readers.choices import for_config, remedy_for_config
from evalstore.record.masking import harness_ids, stored_ids
from evalstore.record.options import read_options
from evalstore.run import signals
from evalstore.run.budget import Asked

_OUTPUT = "results.json"
"""Readers go by content. Harnesses go by the extension, and this one gets the most out of them."""
_STORED = "outputs.jsonl"
_LOOK_SECONDS = 0.02
_STANDARD_ERROR = 2
_TAIL_BYTES = 1 << 14
_OUR_VARIABLE = re.compile(r"\$\{?(EVALSTORE_(?:OUTPUTS?|CASES|SUITE))\b\}?")
_PYTEST = re.compile(r"(^|[\s/\\])pytest(\.exe)?(\s|$)")
_STACK_TRACE = re.compile(rb"Traceback \(most recent call last\)|\n +at .*:\d+:\d+")


def _spooled(trials: Iterable[Trial]) -> SpooledList[Trial]:
    """Return trials that can be gone through again, without all their text in memory."""
    if isinstance(trials, SpooledList):
        return trials
    return SpooledList(batches(trials, text_size))


class Output(NamedTuple):
    """What one start of the command gave."""

    reading: FileReading
    trials: SpooledList[Trial]
    ids: list[str]
    """Of each trial, as the store will have it."""
    status: int
    finished: bool
    """Whether the exit status is known to mean that the harness reached its end."""
    interrupted: bool
    seconds: float
    crashed: bool
    """Whether it was heard to end with a stack trace."""
    was_listed: bool
    left_outputs_unread: bool
    """Whether it is known never to have opened the stored outputs that it was given."""
    unread: Collection[str] = ()
    """Likewise, those of the command's `traced` files."""

    def only(self, ids: set[str]) -> FileReading:
        """Return the reading with just these cases. A list of cases is partial by design, so it is not marked."""
        reading = FileReading(self.reading.name, self.reading.format)
        reading.trials = _spooled(compress(self.trials, map(ids.__contains__, self.ids)))
        reading.pass_at = self.reading.pass_at
        reading.roles = self.reading.roles
        reading.better = self.reading.better
        return reading


def _has_content(path: Path) -> bool:
    if path.is_dir():
        return any(path.iterdir())
    return path.stat().st_size > 0


def written(folder: Path) -> list[Path]:
    """Return what the command wrote. It may have added an extension, or made a folder of the name."""
    return sorted(filter(_has_content, folder.glob("results*")))


def _drop_half_line(path: Path) -> None:
    """A command that is ended while it writes a line for each trial leaves half of one."""
    if not path.is_file():
        return
    with path.open("r+b") as file:
        *before, last = deque(file, maxlen=2)
        if before and before[0].endswith(b"}\n") and last.startswith(b"{") and not last.endswith((b"}", b"\n")):
            file.truncate(file.tell() - len(last))


def _mark_unread(path: Path) -> None:
    os.utime(path, (0, time.time()))


def _is_unread(path: Path) -> bool:
    """Whether a file still has the access time 0, on a file system where reading it changes that."""
    if not path.is_file() or path.stat().st_atime:
        return False
    with path.open("rb") as file:
        file.read(1)
    return bool(path.stat().st_atime)


def _relay(stream: IO[bytes] | None, tail: bytearray) -> None:
    """Copy a stream to our error output until it ends, and keep its last bytes in `tail`."""
    if stream is None:
        return
    with stream:
        while True:
            data = os.read(stream.fileno(), 1 << 16)
            if not data:
                return
            with suppress(OSError):  # The terminal may have hung up.
                os.write(_STANDARD_ERROR, data)
            tail.extend(data)
            del tail[:-_TAIL_BYTES]


class Command(NamedTuple):
    suite: Suite
    root: Path
    environment: Mapping[str, str]
    settled: Settled = Settled()
    listening: bool = False
    """Pass its error output through us, to notice a stack trace. That costs it the terminal, so it is not usual."""
    outputs: Iterable[Mapping[str, object]] | None = None
    """Rows of the plain format for it to grade, instead of calling the model."""
    log: IO[bytes] | None = None
    """Where all that it prints goes, instead of the terminal."""
    traced: Collection[str] = ()
    """Files of a temporary worktree, of which it matters whether the command opens them."""

    def _environment(self, folder: Path, asked: Asked | None) -> dict[str, str]:
        environment = dict(self.environment)
        environment.pop("EVALSTORE_CASES", None)
        environment.pop("EVALSTORE_OUTPUTS", None)
        environment["EVALSTORE_OUTPUT"] = str(folder / _OUTPUT)
        environment["EVALSTORE_SUITE"] = self.suite.name
        # Otherwise jest-junit silently leaves out a test file that cannot load.
        environment.setdefault("JEST_JUNIT_REPORT_TEST_SUITE_ERRORS", "true")
        # So that `evalstore drive` is found although our virtual environment is not active.
        environment["PATH"] = os.pathsep.join([environment.get("PATH", os.defpath), sysconfig.get_path("scripts")])
        if asked is not None:
            listing = folder / "cases.json"
            cases = harness_ids(self.root, Counter(asked).elements())
            listing.write_text(json.dumps(cases), "utf-8")
            environment["EVALSTORE_CASES"] = str(listing)
        if self.outputs is not None:
            with (folder / _STORED).open("w", encoding="ascii") as file:
                file.writelines(json.dumps(row) + "\n" for row in self.outputs)
            # A model that always answers alike gives the same outputs again, so they do not show who made them.
            _mark_unread(folder / _STORED)
            environment["EVALSTORE_OUTPUTS"] = str(folder / _STORED)
        return environment

    def _arguments(self, words: tuple[str, ...], environment: dict[str, str]) -> tuple[str, ...]:
        """Do for a command that is a list what a shell would: fill in our variables, and find the program."""

        def value_of(variable: re.Match[str]) -> str:
            return environment.get(variable[1], "")

        program, *arguments = [_OUR_VARIABLE.sub(value_of, word) for word in words]
        has_folder = os.path.dirname(program)
        found = shutil.which(self.root / program if has_folder else program, path=environment["PATH"])
        if not found:
            raise EvalstoreError(f"The command's program {program!r} was not found.", f"Correct it in {CONFIG}.")
        return str(found), *arguments

    def _launch(self, environment: dict[str, str]) -> subprocess.Popen[bytes]:
        command = self.suite.command
        if not isinstance(command, str):
            command = self._arguments(command, environment)
        # Standard output is the report's alone.
        return subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=self.root,
            env=environment,
            stdout=self.log or _STANDARD_ERROR,
            stderr=subprocess.PIPE if self.listening else self.log,
        )

    def _finished(self, status: int, format: str) -> bool:
        """pytest exits 1 and promptfoo 100 when a test failed. From any other program, that may be a crash."""
        if status == 1:
            command = self.suite.command
            text = command if isinstance(command, str) else " ".join(command)
            return "junit" in format.lower() or bool(_PYTEST.search(text))
        if status == 100:
            return "promptfoo" in format
        return status == 0

    def _read(self, folder: Path, status: int, *, interrupted: bool) -> FileReading:
        found = written(folder)
        if not found:
            return FileReading("", "")
        path = folder / _OUTPUT if folder / _OUTPUT in found else found[0]
        if interrupted:
            _drop_half_line(path)
        options = read_options(self.suite)._replace(settled=self.settled)
        try:
            reading = read(str(path), options)
            reading.trials = _spooled(reading.trials)
        except EvalstoreError as error:
            exited = f" The command exited with status {status}." if status else ""
            raise EvalstoreError(error.cause + exited, remedy_for_config(error, options.suite)) from None
        if (folder / GRADES_MORE).exists():  # `evalstore drive` leaves it.
            reading.roles[GRADES_MORE] = "true"
        reading.notes[:] = [for_config(note, options.suite) for note in reading.notes]
        return reading

    def start(self, folder: Path, asked: Asked | None, meanwhile: Callable[[], None], received: list[int]) -> Output:
        """Run the listed cases, or the whole suite, with the output in `folder`. End it once a signal is `received`."""
        began = time.monotonic()
        heard = bytearray()
        for path in self.traced:
            _mark_unread(self.root / path)
        process = self._launch(self._environment(folder, asked))
        listener = Thread(target=_relay, args=(process.stderr, heard), daemon=True)
        listener.start()
        while process.returncode is None and not received:
            meanwhile()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LOOK_SECONDS)
        interrupted = bool(received)
        if interrupted:
            signals.end(process, str(folder / _OUTPUT), received)
        seconds = time.monotonic() - began
        listener.join(1)  # A server that it left running may hold the pipe open.
        unread = [path for path in self.traced if _is_unread(self.root / path)]  # Before we read any ourselves.
        reading = self._read(folder, process.returncode, interrupted=interrupted)
        trials = _spooled(reading.trials)
        return Output(
            reading=reading,
            trials=trials,
            ids=stored_ids(self.suite, self.root, (trial.id for trial in trials)),
            status=process.returncode,
            finished=not interrupted and self._finished(process.returncode, reading.format),
            interrupted=interrupted,
            seconds=seconds,
            crashed=bool(_STACK_TRACE.search(heard)),
            was_listed=asked is not None,
            left_outputs_unread=self.outputs is not None and _is_unread(folder / _STORED),
            unread=unread,
        )


def no_results(output: Output, asked: Asked | None) -> EvalstoreError:
    if output.status:
        return EvalstoreError(
            f"The command exited with status {output.status} and wrote no results.",
            f"See its messages above, or correct `command` in {CONFIG}. Finished rounds are kept.",
        )
    remedy = "It must write them to the file that the environment variable EVALSTORE_OUTPUT names"
    if asked is None:
        return EvalstoreError("The command wrote no results.", f"{remedy}.")
    return EvalstoreError(
        "The command wrote no results for the cases that it was asked for.",
        f"{remedy}, for each id in the JSON file that EVALSTORE_CASES names.",
    )


def require_answers(output: Output, asked: Asked) -> None:
    """Stop if the command crashed before it had run all the listed cases."""
    missing = asked.keys() - set(output.ids)
    if output.finished or not missing:
        return
    if not output.trials:
        raise no_results(output, asked)
    raise EvalstoreError(
        f"The command exited with status {output.status}, with {count(len(missing), 'listed case')} not run.",
        "What it finished is recorded. See its messages above; `evalstore run` goes on from here.",
    )
