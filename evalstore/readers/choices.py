"""The end of a refusal: what the map could be given, and where to put it. The choice is left to the user."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence

from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError
from evalstore.model.text import clip
from evalstore.readers import fields
from evalstore.readers.reading import MapEntry, ReadOptions, UnclearError

PLACEHOLDER = "CHOICE"
_MOST_CHOICES = 16
_MAP_OPTION = re.compile(r"--map ([\w.]+)=((?:[^\s,.]|\.(?=\S))+)")


def with_choices(error: UnclearError, choices: Sequence[MapEntry], name: str, options: ReadOptions) -> UnclearError:
    """Add the choices to a remedy. Its command has a placeholder, since a wrong line would be run all the same."""
    if not choices:
        return error
    lines = [error.remedy, "These are the choices for --map:"]
    shown = list(choices[:_MOST_CHOICES])
    shown += [choice for choice in choices[_MOST_CHOICES:] if choice.path.startswith("@")]  # No column suggests these.
    lines += [f"  {line}" for line in described(shown)]
    if len(choices) > len(shown):
        lines.append(f"  and {len(choices) - len(shown)} more")
    if error.field == "passed":
        lines.append("If none is what your eval means by a pass, have it write `passed`.")
    lines += [f"Put yours in place of {PLACEHOLDER}, or keep it under [map] in {CONFIG}:"]
    command = _command(name, options) if options.is_for_recording else "Run the same command with"
    lines += [f"{command} --map {PLACEHOLDER}"]
    return UnclearError(error.cause, "\n".join(lines), field=error.field, choices=choices)


def described(choices: Sequence[MapEntry]) -> list[str]:
    """Return a line for each choice: as a shell takes it, and what it would give."""
    entries = [shlex.quote(f"{choice.field}={choice.path}") for choice in choices]
    width = min(max(map(len, entries)), 48)
    lines = []
    for entry, choice in zip(entries, choices, strict=True):
        lines.append(f"{entry:{width}}  {clip(choice.effect, 100)}".rstrip())
    return lines


def _command(name: str, options: ReadOptions) -> str:
    command = ["evalstore", "record", "-" if name == "standard input" else name]
    if options.suite:
        command += ["--suite", options.suite]
    if options.format:
        command += ["--from", options.format]
    for field, paths in options.map.items():
        for path in paths.split(fields.AND):
            command += ["--map", f"{field}={path}"]
    if options.pass_at is not None:
        command += ["--pass-at", f"{options.pass_at:.15g}"]
    return shlex.join(command)


def for_config(advice: str, suite: str | None) -> str:
    """Reword advice for `run`, which has no options for reading and takes them from the config."""
    (table,) = config_lines({}, suite)
    advice = _MAP_OPTION.sub(rf'\1 = "\2" under {table} in {CONFIG}', advice)
    return advice.replace("--pass-at N", "pass_at").replace("--pass-at", "pass_at")


def remedy_for_config(error: EvalstoreError, suite: str | None) -> str:
    """Return a refusal's remedy for `run`, with any choices as lines of the config."""
    if not (isinstance(error, UnclearError) and error.choices):
        return for_config(error.remedy, suite)
    (table,) = config_lines({}, suite)
    lines = [f"Put one of these lines under {table} in {CONFIG}:"]
    for choice in error.choices[:_MOST_CHOICES]:
        _, line = config_lines({choice.field: choice.path}, suite)
        lines.append(f"  {line}  # {clip(for_config(choice.effect, suite), 100)}".removesuffix("  # "))
    if error.field == "passed":
        lines.append(
            'For several checks that must all hold, write passed = ["A", "B"]. Or have your eval write `passed`.'
        )
    return "\n".join(lines)


def config_lines(mapping: Mapping[str, str], suite: str | None) -> list[str]:
    """Return the `[map]` that has these entries."""
    lines = [f"[suites.{suite}.map]" if suite else "[map]"]
    for field, paths in mapping.items():
        key = field if field.isidentifier() else json.dumps(field, ensure_ascii=False)
        value = paths.split(fields.AND) if fields.AND in paths else paths
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    return lines
