"""Ctrl-C, SIGTERM and SIGHUP: end the command and all that it started, and leave time to record what it finished."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from subprocess import Popen

lazy import psutil
lazy from psutil import Process

_ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_SAVING_SECONDS = 5
_ENDING_SECONDS = 2
"""Together less than the ten seconds after which Docker kills what it has asked to stop."""


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number


@contextmanager
def _handled(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Handle the signals while the block runs. One that is ignored, as SIGHUP is under `nohup`, stays so."""
    usual = {}
    if threading.current_thread() is threading.main_thread():
        for number in _ENDING:
            if signal.getsignal(number) != signal.SIG_IGN:
                usual[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, restored in usual.items():
            signal.signal(number, restored)


@contextmanager
def stoppable() -> Iterator[None]:
    """Make each of the signals raise `Stopped`, so that temporary checkouts and files are cleared away."""

    def stop(number: int, _: object) -> None:
        raise Stopped(number)

    with _handled(stop):
        yield


@contextmanager
def deferred() -> Iterator[list[int]]:
    """Collect the signals in a list while the block runs, and raise `Stopped` after it if there were any."""
    received: list[int] = []

    def collect(number: int, _: object) -> None:
        received.append(number)

    try:
        with _handled(collect):
            yield received
    finally:
        if received:
            raise Stopped(received[0])


def _running(processes: Iterable[Process]) -> set[Process]:
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.add(process)
    return found


def _family(known: set[Process], output: str) -> set[Process]:
    """Return what still runs of these processes and their descendants. An orphan is known by its environment."""
    family = set(known)
    for process in psutil.process_iter(["environ"]):
        environment = process.info["environ"] or {}
        if environment.get("EVALSTORE_OUTPUT") == output:
            family.add(process)
    for process in list(family):
        with suppress(psutil.Error):
            family.update(process.children(recursive=True))
    return _running(family)


def _wait(processes: set[Process], seconds: float, received: list[int]) -> None:
    """Wait until the processes have ended, the time is up, or a further Ctrl-C is received."""
    deadline = time.monotonic() + seconds
    while _running(processes) and time.monotonic() < deadline:
        if signal.SIGINT in received[1:]:
            return
        time.sleep(0.05)


def end(command: Popen[bytes], output: str, received: list[int]) -> None:
    """End a command whose EVALSTORE_OUTPUT is `output`, and all that it started. A second Ctrl-C cuts the waiting.

    It shares our process group, so that it keeps the terminal, and so its processes have to be found one by one.
    """

    def interrupt(process: Process) -> None:
        # Harnesses save what they have on SIGINT, and take a second one for "at once". A terminal has sent the first.
        if received[0] != signal.SIGINT:
            process.send_signal(signal.SIGINT)

    family = {psutil.Process(command.pid)} if command.poll() is None else set()
    steps = ((interrupt, _SAVING_SECONDS), (psutil.Process.terminate, _ENDING_SECONDS), (psutil.Process.kill, 0))
    for send, seconds in steps:
        family = _family(family, output)
        for process in family:
            with suppress(psutil.Error, ValueError):  # Windows cannot send SIGINT.
                send(process)
        _wait(family, seconds, received)
    command.wait()
