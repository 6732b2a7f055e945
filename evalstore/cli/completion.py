"""Shell completion. What a parameter offers goes by its name, so a new command needs no code for it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import click
from click.shell_completion import BashComplete, CompletionItem, get_completion_class, split_arg_string

from evalstore.cli.common import json_option
from evalstore.errors import EvalstoreError
from evalstore.report.renderers import json
lazy from evalstore.baseline.names import Names
lazy from evalstore.baseline.project import Project
lazy from evalstore.config import Suite
lazy from evalstore.model.cases import CaseTable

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


class _Offers:
    """The names in the repository at hand, for the suite that the command line names."""

    def __init__(self, ctx: click.Context, typed: str) -> None:
        self._project: Project = Project()
        self._ctx, self._typed = ctx, typed

    def _suites(self) -> list[Suite]:
        return self._project.suites(self._ctx.params.get("suite"))

    def _named_versions(self) -> list[str]:
        """Return the versions on the command line, WORK, and HEAD for the cases that WORK has removed."""
        given = [self._ctx.params.get(name) for name in ("version", "old", "new", "head")]
        # While an option still lacks its value, click leaves the arguments unassigned.
        given += self._ctx.args[:2]
        versions = [version for version in given if isinstance(version, str)]
        return list(dict.fromkeys([*versions, "WORK", "HEAD"]))

    def _tables(self) -> Iterator[CaseTable]:
        names = Names(self._project)
        for version in self._named_versions():
            for suite in self._suites():
                with suppress(EvalstoreError):
                    results = names.side(version, suite).results
                    if results:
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
            for label, _ in store.labels:
                yield label
            # Hundreds of hashes would bury the names, so they wait for a first character.
            if self._typed:
                yield from store.versions

    def ranges(self) -> list[str]:
        start = "".join(self._typed.rpartition("..")[:2])
        return [start + name for name in self.versions() if name != "WORK"]

    def cases(self) -> Iterator[str]:
        for table in self._tables():
            yield from table.ids

    def types(self) -> Iterator[str]:
        for table in self._tables():
            for group in table.groups:
                yield group.type

    def slicings(self) -> list[str]:
        """Return what `--by` takes."""
        keys = ["type", "variant"]
        for table in self._tables():
            for tags in table.tags.values:
                keys += [key for key, _ in tags]
        return keys

    def suites(self) -> list[str]:
        return [suite.name for suite in self._project.suites()]

    def subsets(self) -> Iterator[str]:
        for suite in self._suites():
            yield from suite.subsets


_Source = Callable[[_Offers], Iterable[str]]
_SOURCES: dict[str, _Source] = {
    **dict.fromkeys(("version", "versions", "old", "new"), _Offers.versions),
    **dict.fromkeys(("base", "against"), _Offers.revisions),
    **dict.fromkeys(("head", "at", "revision"), _Offers.trees),
    "revisions": _Offers.ranges,
    **dict.fromkeys(("case", "cases"), _Offers.cases),
    "types": _Offers.types,
    "by": _Offers.slicings,
    "suite": _Offers.suites,
    "subset": _Offers.subsets,
}


def _offer(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    source = _SOURCES[str(param.name)]
    names = []
    # A message in the middle of a command line helps nobody; the command itself will explain.
    with suppress(EvalstoreError, OSError):
        for name in source(_Offers(ctx, typed)):
            if name.startswith(typed) and name.isprintable():
                names.append(name)
    if os.environ.get(_VARIABLE) == "bash_complete":  # click's own script, which quotes nothing.
        names = [name for name in names if not _SPECIAL.search(name)]
    if not names and param.name in ("old", "new"):
        return [CompletionItem(typed, type="file")]
    return [CompletionItem(name) for name in dict.fromkeys(names)]


def attach(command: click.Command) -> None:
    for param in command.params:
        if param.name in _SOURCES and not isinstance(param.type, click.Choice | click.Path):
            param._custom_shell_complete = _offer


def _split_unfinished(line: str) -> tuple[list[str], str]:
    """Return the finished words of a command line, and the word that is being typed, which may be empty."""
    # The extra character makes the last word exist even when nothing of it is typed.
    *finished, last = split_arg_string(line + "x")
    return finished, last[:-1]


def _quoted_for_bash(text: str, after: str) -> str | None:
    """Return text as it must be typed after that start of a line; None if the open quote cannot hold it."""
    if after.endswith("'"):
        forbidden = "'"
    elif after.endswith('"'):
        forbidden = r'["$`\\!]'
    else:
        return _SPECIAL.sub(r"\\\g<0>", text)
    return None if re.search(forbidden, text) else text


def _replies(root: click.Command, line: str, word: str) -> Iterator[str]:
    """`word` is the end of the line that Bash will replace: it begins after any ":", "=" or open quote."""
    finished, typed = _split_unfinished(line)
    kept_line = line[: len(line) - len(word)]
    _, kept_start = _split_unfinished(kept_line)
    option = ""
    if typed.startswith("-") and "=" in typed:
        option = typed.partition("=")[0] + "="
    for item in BashComplete(root, {}, "evalstore", _VARIABLE).get_completions(finished[1:], typed):
        if item.type == "plain":
            reply = _quoted_for_bash((option + item.value)[len(kept_start) :], after=kept_line)
            if reply is not None:
                yield reply


def _script(root: click.Command, shell: str) -> str:
    if shell == "bash":
        return _BASH
    completer = get_completion_class(shell)
    assert completer is not None
    return completer(root, {}, "evalstore", _VARIABLE).source()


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
        for reply in _replies(root, line, word):
            click.echo(reply)
    elif format == "json":
        click.echo(json.dumps({"script": _script(root, shell)}))
    else:
        click.echo(_script(root, shell))
