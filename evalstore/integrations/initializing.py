"""Write a repository's first `evalstore.toml`, and say what is in it."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence

from evalstore import config
from evalstore.baseline.project import Project
from evalstore.config import CONFIG, DEFAULT, STORE, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.watch import watched
from evalstore.integrations.harnesses.setups import Setup, WorkingFiles, detect
from evalstore.model.globs import path_matcher
from evalstore.model.text import count, listed, safe
from evalstore.store.write import stage, write_file

_COMMENTS = {
    "watch": "# Everything that decides the results: prompts, model choice, tools, retrieval, cases, graders.\n",
    "cases": "# Watched files that hold nothing but cases, a row each. "
    "After an edit to them, only the changed rows run.\n",
    "graders": "# Watched files that only grade. After an edit to them, the stored outputs are graded again.\n",
    "command": "# What `evalstore run` starts, from the repository's root.\n",
}
_OWN_KEYS = {
    "command": '""',
    "cases": "[]",
    "graders": "[]",
    "map": "{}",
    "types": "{}",
    "subsets": "{}",
    "rules": "[]",
}
"""The top-level keys that describe one suite's harness and cases, each with the value that undoes it."""
_LONGEST_LINE = 120


def _entry(key: str, values: Sequence[str]) -> str:
    """Return a key and its list as TOML. A long list gets a line for each item, unless it is the command."""
    items = [json.dumps(value, ensure_ascii=False) for value in values]
    line = f"{key} = [{', '.join(items)}]\n"
    if len(line) <= _LONGEST_LINE or key == "command":
        return line
    return f"{key} = [\n    " + ",\n    ".join(items) + ",\n]\n"


def _entries(setup: Setup) -> dict[str, str]:
    settings = {"watch": setup.watch, "cases": setup.cases, "graders": setup.graders, "command": setup.command}
    return {key: _entry(key, values) for key, values in settings.items() if values}


def _toml(setups: Sequence[Setup], critical: Sequence[str], *, named: bool) -> bytes:
    policy = f"""\
# Types ("refund-*") or tags ("risk=high") whose regressions block every push until fixed or approved.
{_entry("critical", critical)}
# Newly failing cases of other types, on their way to a protected branch: "block" or "warn" for each one.
# Most prompt edits flip a few cases; unreviewed = "unusual" lets those through, and blocks losses that stand out.
unreviewed = "block"

# "all" commits inputs, outputs and reasons; "local" keeps them out of Git; "none" drops them.
text = "all"
"""
    if not named:
        parts = [_COMMENTS[key] + entry for key, entry in _entries(setups[0]).items()]
        parts.append(policy)
    else:
        parts = [policy]
        for setup in setups:
            parts.append(f"[suites.{setup.name}]\n" + "".join(_entries(setup).values()))
    return "\n".join(parts).encode()


def _watching(setup: Setup, watch: Sequence[str]) -> Setup:
    """Put the user's own `watch` in the place of the guessed one. Cases and graders must be among the watched."""
    is_watched = path_matcher(tuple(watch))
    cases, graders = list(filter(is_watched, setup.cases)), list(filter(is_watched, setup.graders))
    return setup._replace(watch=list(watch), cases=cases, graders=graders)


def _without_doubtful_graders(setup: Setup) -> Setup:
    """Leave out files of cases, and names that would be read as a pattern for other files."""
    holds_cases = path_matcher(tuple(setup.cases))
    graders = [path for path in setup.graders if not holds_cases(path) and not re.search(r"^!|[*?[]", path)]
    return setup._replace(graders=graders)


def _find_setups(project: Project, watch: Sequence[str], harness: str | None, arguments: Sequence[str]) -> list[Setup]:
    files = WorkingFiles(project.git)
    setups = detect(files, harness, arguments)
    if not setups:
        watch = watch or files.guessed_watch()
        setups = [Setup(name=DEFAULT, command=[], watch=list(watch), graders=files.named_as_graders(watch))]
    elif watch:
        setups = [_watching(setup, watch) for setup in setups]
    if not all(setup.watch for setup in setups):
        raise EvalstoreError(
            "No file here looks like a prompt or an eval set.", "Name them: evalstore init --watch 'prompts/**'"
        )
    return list(map(_without_doubtful_graders, setups))


def _notes(setups: Sequence[Setup], watch: Sequence[str], critical: Sequence[str]) -> list[str]:
    notes: list[str] = []
    for setup in setups:
        notes += setup.notes
    if not watch:
        notes.append("The watch list is a guess. Check that it covers all that can change a result, the model too.")
    if any(setup.graders for setup in setups):
        notes.append(
            "The graders are a guess. Take out any file that can change an output: an edit to one is tried only on the "
            "stored outputs."
        )
    if not all(setup.command for setup in setups):
        notes.append(f'To let `evalstore run` start your eval, add it to {CONFIG}: command = "python YOUR_EVAL.py"')
    if not critical:
        notes.append("No type is critical yet. List in `critical` those that must never break.")
    notes.append("Inputs, outputs and reasons will be committed to Git, with credentials and e-mail addresses masked.")
    notes.append('Names in prose cannot be masked. To keep all text out of Git, set text = "local".')
    owned = f"/{STORE}/*/approvals/, /{STORE}/*/grades/ and /{CONFIG}"
    notes.append(f"To have approvals, grades and policy reviewed, add to CODEOWNERS: {owned}")
    return list(dict.fromkeys(notes))


def _with_suite(project: Project, setup: Setup, critical: Sequence[str]) -> bytes:
    """Return the config with one more suite, which takes the shared policy but nothing of another's harness."""
    suites, before = project.config(project.work), (project.git.root / CONFIG).read_bytes()
    if setup.name in suites:
        raise EvalstoreError(f"{CONFIG} already has the suite {setup.name}.", "Edit it there, or choose another name.")
    entries = _entries(setup)
    if critical:
        entries["critical"] = _entry("critical", critical)
    shared = tomllib.loads(before.decode("utf-8-sig"))
    entries |= {key: f"{key} = {nothing}\n" for key, nothing in _OWN_KEYS.items() if key in shared.keys() - entries}
    table = f"\n[suites.{setup.name}]\n" + "".join(entries.values())
    if b"\r\n" in before:
        table = table.replace("\n", "\r\n")
    return before + table.encode()


def create_config(
    project: Project,
    *,
    name: str | None,
    watch: Sequence[str],
    critical: Sequence[str],
    harness: str | None,
    arguments: Sequence[str],
) -> list[str]:
    """Write and stage the config, or add the suite `name` to it. Guess what the options leave open, and note that."""
    if name is not None:
        config.check_suite_name(name, "--suite")
    exists = bool(project.work.token(CONFIG))
    # What can be detected is the first suite's already.
    setups = _find_setups(project, watch, (harness or "none") if exists else harness, arguments)
    if name is not None:
        if len(setups) > 1:
            raise EvalstoreError(f"{len(setups)} suites were found, and --suite names one.", "Say which, after `--`.")
        setups = [setups[0]._replace(name=name)]
    if exists:
        data = _with_suite(project, setups[0], critical)
    else:
        data = _toml(setups, critical, named=len(setups) > 1 or name is not None)
    for suite in config.parse(data).values():
        if name in (None, suite.name):
            project.require_files(project.work, suite)
    write_file(project.git.root / CONFIG, data)
    stage(project.git, [CONFIG])
    if exists:
        return [
            f"The suite {name} takes its other settings, such as `critical`, from the top of {CONFIG}. Check them.",
            *setups[0].notes,
        ]
    return _notes(setups, watch, critical)


def _watched_count(project: Project, suite: Suite) -> int:
    return len(watched(project.work, suite.watch))


def config_lines(project: Project) -> Iterator[str]:
    """Describe the config that was just written."""
    suites = project.suites()
    if len(suites) > 1:
        yield f"Wrote and staged {CONFIG}, with {len(suites)} suites."
    for suite in suites:
        what = f"The suite {suite.name} is" if len(suites) > 1 else f"Wrote and staged {CONFIG},"
        shown = listed(map(safe, suite.watch), len(suite.watch), 8)
        yield f"{what} watching {count(_watched_count(project, suite), 'file')}: {shown}"
        if suite.cases:
            yield f"Its cases, of which only the changed ones run again: {', '.join(map(safe, suite.cases))}"
        if suite.graders:
            shown = listed(map(safe, suite.graders), len(suite.graders), 8)
            yield f"Its graders, an edit to which costs no call of the model: {shown}"
        if suite.command:
            yield f"Its command: {safe(shlex.join(suite.command))}"


def suite_data(project: Project, suite: Suite) -> dict[str, object]:
    return {
        "name": suite.name,
        "watch": suite.watch,
        "cases": suite.cases,
        "graders": suite.graders,
        "critical": suite.critical,
        "command": suite.command or None,
        "files": _watched_count(project, suite),
    }
