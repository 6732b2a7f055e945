"""What the commands that start a suite's `command` share."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from evalstore.baseline.project import Project
from evalstore.cli.common import say
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.run import signals
from evalstore.run.runner import Console

_SIGNALLED = 128
"""Plus the signal's number, it is the exit code that a shell would give."""


def tell(line: str) -> None:
    with suppress(OSError):  # After a hang-up there is no terminal, and results still to record.
        say([line], err=True)


def _agree() -> bool:
    if sys.stdin.isatty() and sys.stderr.isatty():
        return click.confirm("Go on?", default=True, err=True)
    return True


CONSOLE = Console(tell=tell, agree=_agree)


def suites_with_command(project: Project, name: str | None, otherwise: str) -> list[Suite]:
    """`otherwise` says what can be done without one."""
    suites = project.suites(name)
    if not any(suite.command for suite in suites):
        raise EvalstoreError(
            f"{CONFIG} has no command" + (f" for the suite {name}." if name else "."),
            'Add one, such as command = "python evals/run.py", that writes results to the file named by '
            f"EVALSTORE_OUTPUT. {otherwise}",
        )
    for suite in suites:
        if not suite.command:
            tell(f"note: The suite {suite.name} has no command, and is left out.")
    return [suite for suite in suites if suite.command]


@contextmanager
def until_stopped() -> Iterator[None]:
    try:
        with signals.stoppable():
            yield
    except signals.Stopped as stop:
        if stop.number == signal.SIGINT:
            raise
        tell(f"evalstore: stopped by {signal.Signals(stop.number).name}.")
        raise click.exceptions.Exit(_SIGNALLED + stop.number) from None
