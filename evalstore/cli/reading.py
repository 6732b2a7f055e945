"""The options that say how to read a result file."""

from __future__ import annotations

from math import isfinite

import click

from evalstore.cli.common import options


def _mapping(ctx: click.Context, param: click.Parameter, entries: tuple[str, ...]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for entry in entries:
        field, _, column = entry.partition("=")
        if not field or not column:
            raise click.BadParameter("write it as FIELD=COLUMN, such as id=question_id.")
        # The reader knows which fields may have several columns, and refuses the others.
        if field in mapping:
            mapping[field] += f" && {column}"
        else:
            mapping[field] = column
    return mapping


def _finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not isfinite(value):
        raise click.BadParameter("it must be a number.")
    return value


reading_options = options(
    click.option("--from", "source_format", metavar="FORMAT", help="The harness or format, instead of recognising it."),
    click.option(
        "--map",
        "mapping",
        multiple=True,
        metavar="FIELD=COLUMN",
        callback=_mapping,
        help="Where a field is. Repeat `passed` for checks that must all hold.",
    ),
    click.option(
        "--pass-at",
        type=float,
        callback=_finite,
        metavar="SCORE",
        help="The lowest score that passes, where there is no verdict.",
    ),
)
