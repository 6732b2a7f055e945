"""The `evalstore` command. Each subcommand is a module here, imported only when it runs."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import chain, pairwise
from typing import Any
lazy import tempfile
lazy import traceback

lazy import click

lazy from evalstore.cli.completion import attach
lazy from evalstore.errors import EvalstoreError, masked, suggestion
lazy from evalstore.git.startup import skip_object_layer
lazy from evalstore.model.text import safe_lines
lazy from evalstore.report.renderers import json

# Start-up is most of what a hook costs, and collecting garbage among the imports is a tenth of that.
gc.set_threshold(100_000, 50, 100)

SECTIONS = {
    "Start here": ("init", "run", "record", "status", "diff"),
    "Guard a branch": ("bisect", "approve", "grade", "check", "install", "uninstall"),
    "Look at results": ("show", "compare", "log", "blame", "report", "production"),
    "Measure noise": ("flaky", "power"),
    "Look after the store": ("restore", "export", "verify", "prune"),
    "Other": ("demo", "drive", "completion"),
}
"""The commands as --help lists them."""
COMMANDS = (*chain.from_iterable(SECTIONS.values()), "hook", "textconv")
COULD_NOT_RUN, INTERRUPTED = 2, 130


def complain(error: EvalstoreError, label: str = "error") -> None:
    click.echo(f"evalstore: {label}: " + "\n".join(safe_lines(str(error))), err=True)


def _bug_report() -> EvalstoreError:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="evalstore-", suffix=".log", delete=False) as log:
        log.write(masked(traceback.format_exc()))
    return EvalstoreError(f"This is a bug: {sys.exception()!r}", f"Please report it, with the traceback in {log.name}.")


def _wants_json(arguments: Sequence[str]) -> bool:
    """Read the words themselves, since the error may be that they could not be parsed."""
    if "--" in arguments:
        arguments = arguments[: arguments.index("--")]
    return "--format=json" in arguments or ("--format", "json") in pairwise(arguments)


def _load_command(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"{__name__}.{name}"), name)
    return command


def _print_json(error: EvalstoreError) -> None:
    click.echo(json.dumps({"error": error.as_data()}))


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {cmd_name!r}. {suggestion(cmd_name, COMMANDS)}".strip())
        command = _load_command(cmd_name)
        if ctx.resilient_parsing:
            attach(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS.items():
            rows = [(name.ljust(width), _load_command(name).get_short_help_str(80)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where failures become messages and exit codes. A bug must never read as a verdict."""
        as_json = _wants_json(ctx.args)
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            vars(error)["message"] = masked(error.message)
            if as_json:
                _print_json(EvalstoreError(error.format_message(), "Add --help to see the command's options."))
            raise
        except click.exceptions.Exit:
            raise
        except KeyboardInterrupt, click.Abort:
            click.echo("evalstore: interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            ctx.exit(COULD_NOT_RUN)
        except EvalstoreError as error:
            failure = error
        except OSError as error:
            failure = EvalstoreError(str(error), "Check the path, its permissions and the free space.")
        except Exception:
            failure = _bug_report()
        complain(failure)
        if as_json:
            _print_json(failure)
        raise click.exceptions.Exit(COULD_NOT_RUN)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="evalstore")
def cli() -> None:
    """Keep per-case LLM eval results in Git, diff any two versions, and block the push that breaks a case.

    Exit codes: 0 fine or warned, 1 blocked, 2 could not run, 130 interrupted.
    """


def main() -> None:
    skip_object_layer()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected output is the same on every system; Windows would give it a code page and CRLF.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace", newline="\n")
    try:
        cli(prog_name="evalstore")
    except SystemExit as done:
        # Every file is closed and every line flushed by now; taking the interpreter apart would only add time.
        os._exit(int(done.code or 0))
