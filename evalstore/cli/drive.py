import os
import re
from importlib import import_module

import click

from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError

_MODULES = {"promptfoo": "promptfoo", "inspect": "inspect_ai"}


def _harness_in(command: tuple[str, ...]) -> str:
    """Return the first harness that a command names, perhaps with a folder, a version or an extension."""
    for word in command:
        program = re.split(r"[@.]", os.path.basename(word))[0]
        if program in _MODULES:
            return program
    raise EvalstoreError(
        f"`evalstore drive` knows promptfoo and inspect, and {' '.join(command)!r} starts neither.",
        f"Make it the `command` in {CONFIG} by itself, and have it write to EVALSTORE_OUTPUT.",
    )


@click.command(
    short_help="Wrap promptfoo or Inspect AI, as the `command` that `run` starts.",
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def drive(command: tuple[str, ...]) -> None:
    """Start COMMAND, which is `promptfoo eval ...` or `inspect eval ...`, perhaps after `npx` or `uv run`.

    It adds the options that turn the response cache off, run only the cases in EVALSTORE_CASES, and write the
    results to EVALSTORE_OUTPUT. Given EVALSTORE_OUTPUTS, the harness grades those instead of calling the model.
    """
    harness = _harness_in(command)
    output = os.environ.get("EVALSTORE_OUTPUT")
    if not output:
        raise EvalstoreError(
            "EVALSTORE_OUTPUT is not set.", f"Make this the `command` in {CONFIG}, and use `evalstore run`."
        )
    status = import_module(f"evalstore.integrations.harnesses.{_MODULES[harness]}").drive(command, output)
    click.get_current_context().exit(status)
