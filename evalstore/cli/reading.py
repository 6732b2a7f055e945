"""The options that say how to read a result file, and the question that is asked where they do not."""

import sys
from collections.abc import Callable, Iterable
from math import isfinite

import click

from evalstore.cli.common import options, say
from evalstore.config import CONFIG, DEFAULT, Suite
from evalstore.errors import masked
from evalstore.model.text import safe
lazy from evalstore.readers.choices import config_lines, described
lazy from evalstore.readers.reading import UnclearError


def _mapping(ctx: click.Context, param: click.Parameter, entries: tuple[str, ...]) -> dict[str, str]:
    return _joined(entries)


def _joined(entries: Iterable[str]) -> dict[str, str]:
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


def asking[T](read: Callable[[dict[str, str]], T], mapping: dict[str, str], suite: Suite) -> T:
    """Call `read` with the map. At a terminal, ask about whatever is unclear, and call it again with the answer."""
    answers: dict[str, str] = {}
    while True:
        try:
            result = read(mapping | answers)
            break
        except UnclearError as error:
            if not error.choices or not (sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            answer = _ask(error)
            if answer.items() <= answers.items():  # There is none, or it has been tried.
                raise
            answers |= answer
    if answers:
        lines = config_lines(answers, None if suite.name == DEFAULT else suite.name)
        say([f"To read every file so, put this in {CONFIG}:", *(f"  {safe(line)}" for line in lines)], err=True)
    return result


def _ask(error: UnclearError) -> dict[str, str]:
    """Return the entries that the user picks by number; none if they give up."""
    numbered = {str(number): choice for number, choice in enumerate(error.choices, 1)}
    lines = [f"{number:>3}  {line}" for number, line in zip(numbered, described(error.choices), strict=True)]
    say([safe(masked(line)) for line in (error.cause, *lines)], err=True)
    question = "Which one? Enter alone gives up"
    if error.field == "passed":
        question = "Which one, or which several must all hold? Enter alone gives up"
    while True:
        picked = click.prompt(question, "", show_default=False, err=True).replace(",", " ").split()
        choices = [numbered[number] for number in picked if number in numbered]
        are_checks = all(choice.field == "passed" and not choice.path.startswith("@") for choice in choices)
        if len(choices) == len(picked) and (len(choices) < 2 or are_checks):
            return _joined(f"{choice.field}={choice.path}" for choice in choices)
