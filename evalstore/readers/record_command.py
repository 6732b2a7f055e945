"""The end of a refusal: the config and the command that read the file in a given way."""

import json
import shlex

from evalstore.config import CONFIG
from evalstore.readers import fields
from evalstore.readers.reading import ReadOptions


def how_to_record(name: str, options: ReadOptions) -> list[str]:
    """Return the lines of advice. The command comes last and whole, so that it can be copied."""
    lines = [f"To keep this reading, put it in {CONFIG}:"]
    lines += [f"  {line}" for line in _config_lines(options)]
    lines += ["Or record the file with:", _command(name, options)]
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


def _config_lines(options: ReadOptions) -> list[str]:
    lines = []
    if options.pass_at is not None:
        lines.append(f"pass_at = {options.pass_at:.15g}")
    lines.append(f"[suites.{options.suite}.map]" if options.suite else "[map]")
    for field, paths in options.map.items():
        key = field if field.isidentifier() else json.dumps(field, ensure_ascii=False)
        value = paths.split(fields.AND) if fields.AND in paths else paths
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    return lines
