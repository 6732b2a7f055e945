import click

from evalstore.baseline.project import Project
from evalstore.cli.common import json_option, say
from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError
from evalstore.integrations import installing
from evalstore.integrations.harnesses.setups import HARNESSES
from evalstore.integrations.initializing import config_lines, create_config, suite_data
from evalstore.model.text import safe
from evalstore.report.builders.advice import evaluate
from evalstore.report.renderers.json import dumps


@click.command(short_help="Write evalstore.toml and install the hooks.")
@click.option("--suite", "name", metavar="NAME", help="Name the suite; or, if there is a config, add this one to it.")
@click.option("--watch", multiple=True, metavar="GLOB", help="Files that decide the results. Default: guessed.")
@click.option("--critical", multiple=True, metavar="GLOB", help="Types whose regressions always block.")
@click.option("--harness", type=click.Choice([*HARNESSES, "none"]), help="Whose command to write. Default: detected.")
@click.argument("arguments", nargs=-1, metavar="[-- HARNESS_ARGUMENTS]")
@json_option
def init(
    *,
    name: str | None,
    watch: tuple[str, ...],
    critical: tuple[str, ...],
    harness: str | None,
    arguments: tuple[str, ...],
    format: str,
) -> None:
    """Set up this repository. Globs and paths start at its root.

    With promptfoo, Inspect AI or pytest, it also writes the `command` for `evalstore run`. What follows `--` is
    passed to that harness: evalstore init --harness inspect -- task.py --model openai/gpt-4o
    """
    project = Project()
    has_config = bool(project.work.token(CONFIG))
    existed = has_config and name is None
    if existed and any([watch, critical, harness, arguments]):
        raise EvalstoreError(
            f"{CONFIG} already exists.",
            "Edit it instead, or add a suite to it with --suite NAME. `evalstore install` sets up the hooks alone.",
        )
    if has_config and name is not None and not (watch or harness in HARNESSES):
        raise click.UsageError("Say what decides the new suite's results, with --watch or --harness.")
    if arguments and harness not in HARNESSES:
        raise click.UsageError(
            f"Got {safe(arguments[0])} without a --harness to pass it to. Put the globs of --watch in quotes."
        )
    notes = []
    if not existed:
        notes = create_config(project, name=name, watch=watch, critical=critical, harness=harness, arguments=arguments)
        project = Project(git=project.git)
    suites = project.suites()
    next_step = "evalstore run" if all(suite.command for suite in suites) else evaluate(suites[0])
    if has_config and name is not None:
        next_step = evaluate(project.suite(name))
    lines = [f"{CONFIG} already exists, and was left as it is."] if existed else list(config_lines(project))
    lines += notes
    try:
        installed = list(installing.install(project.git, installing.LOCAL_HOOKS))
        lines += [*installed, f"Next: {next_step}"]
    finally:
        # The config is written by now, and that must be said even if the hooks cannot be installed.
        if format == "text":
            say(lines)
    if format == "json":
        described = [suite_data(project, suite) for suite in suites]
        data = {"created": not has_config, "suites": described, "notes": notes, "hooks": installed, "next": next_step}
        say([dumps(data)])
