"""Shell completion. What a parameter offers goes by its name, so a new command needs no code for it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import click
from click.shell_completion import BashComplete, CompletionItem, get_completion_class, split_arg_string

from evalstore.cli.common import json_option
from evalstore.errors import EvalstoreError
from evalstore.report import json

if TYPE_CHECKING:
    from evalstore.baseline.project import Project
    from evalstore.config import Suite
    from evalstore.model.cases import CaseTable

_VARIABLE = "_EVALSTORE_COMPLETE"
_SPECIAL = re.compile(r"[^\w@%+=:,./-]")
# click's own script for Bash inserts a value unquoted, and loses its way after the ":" of a pytest id.
_BASH = """\
_evalstore() {
    local line
    COMPREPLY=()
    while IFS= read -r line; do
        COMPREPLY+=("$line")
    done < <(evalstore completion bash --line="${COMP_LINE:0:COMP_POINT}" --word="$2" 2>/dev/null)
}
complete -o default -F _evalstore evalstore"""


class _Known:
    """The names in the repository at hand, for the suite that the command line names."""

    def __init__(self, ctx: click.Context, typed: str) -> None:
        from evalstore.baseline.project import Project

        self._project: Project = Project()
        self._ctx, self._typed = ctx, typed

    def _suites(self) -> list[Suite]:
        return self._project.suites(self._ctx.params.get("suite"))

    def _tables(self) -> Iterator[CaseTable]:
        """HEAD is among them for the cases that the working version has removed."""
        from evalstore.baseline.names import Names

        names = Names(self._project)
        given = [self._ctx.params.get(name) for name in ("version", "old", "new", "head")]
        # While an option still lacks its value, click leaves the arguments unassigned.
        for name in dict.fromkeys(
            each for each in [*given, *self._ctx.args[:2], "WORK", "HEAD"] if isinstance(each, str)
        ):
            for suite in self._suites():
                with suppress(EvalstoreError):
                    if results := names.side(name, suite).results:
                        yield results.table

    def revisions(self) -> list[str]:
        refs = ("refs/heads", "refs/tags", "refs/remotes")
        return ["HEAD", *self._project.git.text("for-each-ref", "--format=%(refname:lstrip=2)", *refs).split()]

    def trees(self) -> list[str]:
        return ["WORK", *self.revisions()]

    def versions(self) -> Iterator[str]:
        yield from self.trees()
        for suite in self._suites():
            store = self._project.store(self._project.work, suite.name)
            yield from (label for label, _ in store.labels)
            # Hundreds of hashes would bury the names, so they wait for a first character.
            yield from store.versions if self._typed else ()

    def ranges(self) -> list[str]:
        start = "".join(self._typed.rpartition("..")[:2])
        return [start + name for name in self.versions() if name != "WORK"]

    def cases(self) -> Iterator[str]:
        return (case for table in self._tables() for case in table.ids)

    def types(self) -> Iterator[str]:
        return (group.type for table in self._tables() for group in table.groups)

    def slicings(self) -> list[str]:
        keys = (key for table in self._tables() for tags in table.tags.values for key, _ in tags)
        return ["type", "variant", *keys]

    def suites(self) -> list[str]:
        return [suite.name for suite in self._project.suites()]

    def subsets(self) -> list[str]:
        return [name for suite in self._suites() for name in suite.subsets]


_Source = Callable[[_Known], Iterable[str]]
_SOURCES: dict[str, _Source] = {
    **dict.fromkeys(("version", "versions", "old", "new"), _Known.versions),
    **dict.fromkeys(("base", "against"), _Known.revisions),
    **dict.fromkeys(("head", "at", "revision"), _Known.trees),
    "revisions": _Known.ranges,
    **dict.fromkeys(("case", "cases"), _Known.cases),
    "types": _Known.types,
    "by": _Known.slicings,
    "suite": _Known.suites,
    "subset": _Known.subsets,
}


def _offer(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    names: dict[str, None] = {}
    # A message in the middle of a command line helps nobody; the command itself will explain.
    with suppress(EvalstoreError, OSError):
        for name in _SOURCES[str(param.name)](_Known(ctx, typed)):
            if name.startswith(typed) and name.isprintable():
                names[name] = None
    unquoted = os.environ.get(_VARIABLE) == "bash_complete"
    items = [CompletionItem(name) for name in names if not (unquoted and _SPECIAL.search(name))]
    if not items and param.name in ("old", "new"):
        return [CompletionItem(typed, type="file")]
    return items


def attach(command: click.Command) -> None:
    for param in command.params:
        if param.name in _SOURCES and not isinstance(param.type, click.Choice | click.Path):
            param._custom_shell_complete = _offer


def _replies(root: click.Command, line: str, word: str) -> Iterator[str]:
    """`word` is the end of the line that Bash will replace: it begins after any ":", "=" or open quote."""
    # The extra character makes the last word exist even when nothing of it is typed.
    *before, last = split_arg_string(line + "x")
    typed, head = last[:-1], line[: len(line) - len(word)]
    start = split_arg_string(head + "x")[-1][:-1]
    option = "".join(typed.partition("=")[:2]) if typed.startswith("-") and "=" in typed else ""
    for item in BashComplete(root, {}, "evalstore", _VARIABLE).get_completions(before[1:], typed):
        if item.type == "plain":
            rest = (option + item.value)[len(start) :]
            if not head.endswith(("'", '"')):
                yield _SPECIAL.sub(r"\\\g<0>", rest)
            elif not re.search("'" if head[-1] == "'" else r'["$`\\!]', rest):
                yield rest


@click.command(short_help="Print the script that sets up tab completion.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.option("--line", hidden=True)
@click.option("--word", hidden=True, default="")
@json_option
@click.pass_context
def completion(ctx: click.Context, shell: str, line: str | None, word: str, format: str) -> None:
    """Complete commands, options, versions, case ids and types in SHELL.

    \b
    ~/.bashrc:    eval "$(evalstore completion bash)"
    ~/.zshrc:     eval "$(evalstore completion zsh)"
    config.fish:  evalstore completion fish | source
    """
    root = ctx.find_root().command
    if line is not None:
        click.echo("".join(reply + "\n" for reply in _replies(root, line, word)), nl=False)
        return
    completer = get_completion_class(shell)
    assert completer is not None
    script = _BASH if shell == "bash" else completer(root, {}, "evalstore", _VARIABLE).source()
    click.echo(json.dumps({"script": script}) if format == "json" else script)
