"""The end of a refusal: the config and the command that read the file in a given way."""

import json
import shlex
from collections.abc import Mapping

from evalstore.config import CONFIG
from evalstore.readers import fields
from evalstore.readers.reading import ReadOptions


def answer(name: str, options: ReadOptions) -> list[str]:
    """The line comes last and whole, so that it can be copied."""
    command = ["evalstore", "record", "-" if name == "standard input" else name]
    if options.suite:
        command += ["--suite", options.suite]
    if options.format:
        command += ["--from", options.format]
    for field, paths in options.map.items():
        for path in paths.split(fields.AND):
            command += ["--map", f"{field}={path}"]
    config = []
    if options.pass_at is not None:
        command += ["--pass-at", f"{options.pass_at:.15g}"]
        config.append(f"pass_at = {options.pass_at:.15g}")
    config += [f"[suites.{options.suite}.map]" if options.suite else "[map]", *_entries(options.map)]
    return [
        f"To keep this reading, put it in {CONFIG}:",
        *(f"  {line}" for line in config),
        "Or record the file with:",
        shlex.join(command),
    ]


def _entries(mapping: Mapping[str, str]) -> list[str]:
    lines = []
    for field, paths in mapping.items():
        checks = paths.split(fields.AND)
        key = field if field.isidentifier() else json.dumps(field, ensure_ascii=False)
        lines.append(f"{key} = {json.dumps(checks if len(checks) > 1 else paths, ensure_ascii=False)}")
    return lines
