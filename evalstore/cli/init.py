from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Sequence

import click

from evalstore import config
from evalstore.baseline.project import Project
from evalstore.cli.common import json_option, say
from evalstore.config import CONFIG, DEFAULT, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.watch import watched
from evalstore.integrations import installing
from evalstore.integrations.harnesses.setups import HARNESSES, Setup, Survey, detect
from evalstore.model.globs import path_matcher
from evalstore.model.text import count, listed, safe
from evalstore.report.advice import evaluate
from evalstore.report.json import dumps
from evalstore.store.write import stage, write_file

_WATCH = "# Everything that decides the results: prompts, model choice, tools, retrieval, cases, graders.\n"
_CASES = "# Watched files that hold nothing but cases, a row each. After an edit to them, only the changed rows run.\n"
_COMMAND = "# What `evalstore run` starts, from the repository's root.\n"


def _entry(key: str, values: Sequence[str]) -> str:
    items = [json.dumps(value, ensure_ascii=False) for value in values]
    line = f"{key} = [{', '.join(items)}]\n"
    return line if len(line) <= 120 or key == "command" else f"{key} = [\n    " + ",\n    ".join(items) + ",\n]\n"


def _entries(setup: Setup) -> dict[str, str]:
    settings = {"watch": setup.watch, "cases": setup.cases, "command": setup.command}
    return {key: _entry(key, values) for key, values in settings.items() if values}


def _toml(setups: list[Setup], critical: list[str]) -> bytes:
    policy = f"""\
# Types ("refund-*") or tags ("risk=high") whose regressions block every push until fixed or approved.
{_entry("critical", critical)}
# Newly failing cases of other types, on their way to a protected branch: "block" or "warn" for each one.
# Most prompt edits flip a few cases; unreviewed = "unusual" lets those through, and blocks losses that stand out.
unreviewed = "block"

# "all" commits inputs, outputs and reasons; "local" keeps them out of Git; "none" drops them.
text = "all"
"""
    if len(setups) == 1:
        comments = {"watch": _WATCH, "cases": _CASES, "command": _COMMAND}
        parts = [*(comments[key] + entry for key, entry in _entries(setups[0]).items()), policy]
    else:
        parts = [policy, *(f"[suites.{setup.name}]\n" + "".join(_entries(setup).values()) for setup in setups)]
    return "\n".join(parts).encode()


def _setups(project: Project, watch: list[str], harness: str | None, arguments: tuple[str, ...]) -> list[Setup]:
    survey = Survey(project.git)
    setups = detect(survey, harness, arguments) or [
        Setup(name=DEFAULT, command=[], watch=watch or survey.guessed_watch())
    ]
    if watch:
        is_watched = path_matcher(tuple(watch))
        setups = [setup._replace(watch=watch, cases=list(filter(is_watched, setup.cases))) for setup in setups]
    if not all(setup.watch for setup in setups):
        raise EvalstoreError(
            "No file here looks like a prompt or an eval set.", "Name them: evalstore init --watch 'prompts/**'"
        )
    return setups


def _create(project: Project, setups: list[Setup], critical: list[str]) -> None:
    data = _toml(setups, critical)
    for suite in config.parse(data).values():
        project.require_files(project.work, suite)
    write_file(project.git.root / CONFIG, data)
    stage(project.git, [CONFIG])


def _watched_count(project: Project, suite: Suite) -> int:
    return len(watched(project.work, suite.watch))


def _described(project: Project) -> Iterator[str]:
    suites = project.suites()
    if len(suites) > 1:
        yield f"Wrote and staged {CONFIG}, with {len(suites)} suites."
    for suite in suites:
        what = f"The suite {suite.name} is" if len(suites) > 1 else f"Wrote and staged {CONFIG},"
        shown = listed(map(safe, suite.watch), len(suite.watch), 8)
        yield f"{what} watching {count(_watched_count(project, suite), 'file')}: {shown}"
        if suite.cases:
            yield f"Its cases, of which only the changed ones run again: {', '.join(map(safe, suite.cases))}"
        if suite.command:
            yield f"Its command: {safe(shlex.join(suite.command))}"


def _notes(setups: list[Setup], watch: Sequence[str], critical: Sequence[str]) -> Iterator[str]:
    yield from dict.fromkeys(note for setup in setups for note in setup.notes)
    if not watch:
        yield "The watch list is a guess. Check that it covers all that can change a result, the model too."
    if not all(setup.command for setup in setups):
        yield f'To let `evalstore run` start your eval, add it to {CONFIG}: command = "python YOUR_EVAL.py"'
    if not critical:
        yield "No type is critical yet. List in `critical` those that must never break."
    yield "Inputs, outputs and reasons will be committed to Git, with credentials and personal data masked."
    yield 'To keep them out of Git, set text = "local" or "none".'


def _as_data(project: Project, suite: Suite) -> dict[str, object]:
    settings = {key: getattr(suite, key) for key in ("name", "watch", "cases", "critical")}
    return settings | {"command": suite.command or None, "files": _watched_count(project, suite)}


@click.command(short_help="Write evalstore.toml and install the hooks.")
@click.option("--watch", multiple=True, metavar="GLOB", help="Files that decide the results. Default: guessed.")
@click.option("--critical", multiple=True, metavar="GLOB", help="Types whose regressions always block.")
@click.option("--harness", type=click.Choice([*HARNESSES, "none"]), help="Whose command to write. Default: detected.")
@click.argument("arguments", nargs=-1, metavar="[-- HARNESS_ARGUMENTS]")
@json_option
def init(
    watch: tuple[str, ...], critical: tuple[str, ...], harness: str | None, arguments: tuple[str, ...], format: str
) -> None:
    """Set up this repository. Globs and paths start at its root.

    With promptfoo, Inspect AI or pytest, it also writes the `command` for `evalstore run`. What follows `--` is
    passed to that harness: evalstore init --harness inspect -- task.py --model openai/gpt-4o
    """
    project = Project()
    existed, notes = bool(project.work.token(CONFIG)), []
    if existed and (watch or critical or harness or arguments):
        raise EvalstoreError(
            f"{CONFIG} already exists.", "Edit it instead; `evalstore install` sets up the hooks alone."
        )
    if arguments and harness not in HARNESSES:
        raise click.UsageError(
            f"Got {safe(arguments[0])} without a --harness to pass it to. Put the globs of --watch in quotes."
        )
    if not existed:
        setups = _setups(project, list(watch), harness, arguments)
        _create(project, setups, list(critical))
        project, notes = Project(git=project.git), list(_notes(setups, watch, critical))
    suites = project.suites()
    if format == "text":
        say([f"{CONFIG} already exists, and was left as it is."] if existed else [*_described(project), *notes])
    installed = list(installing.install(project.git, installing.LOCAL_HOOKS))
    next_step = "evalstore run" if all(suite.command for suite in suites) else evaluate(suites[0])
    if format == "text":
        say([*installed, f"Next: {next_step}"])
    else:
        described = [_as_data(project, suite) for suite in suites]
        say(
            [
                dumps(
                    {"created": not existed, "suites": described, "notes": notes, "hooks": installed, "next": next_step}
                )
            ]
        )
