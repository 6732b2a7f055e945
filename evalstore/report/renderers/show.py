"""One version's results."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evalstore.model.cases import Case
from evalstore.model.summary import Summary
from evalstore.model.text import count, listed, safe
from evalstore.model.transcript import Call, calls_of, checks_of, contexts_of, messages_of
from evalstore.model.trial import COST_FIELDS, OUTCOME_NAMES, Trial
from evalstore.report import words
from evalstore.report.renderers.excerpt import field_lines
from evalstore.report.renderers.terminal import table
from evalstore.report.view import View

_CHECK_RESULTS = {True: "passed", False: "failed", None: "gave no verdict"}


class VersionHeading(NamedTuple):
    name: str
    version: str
    suite: str
    labels: Sequence[str]
    inherited_from: Sequence[str]


class CaseTrials(NamedTuple):
    name: str
    case: Case
    carried_from: str
    trials: Sequence[Trial]


class ResultRow(NamedTuple):
    name: str
    critical: bool
    summary: Summary


class VersionResults(NamedTuple):
    runs: int
    whole: bool
    carried: Mapping[str, int]
    """The cases that are carried from each other version."""
    rows: Sequence[ResultRow]
    """By type, or by what --by names; the last is the whole suite."""
    has_rates: bool
    metrics: Sequence[tuple[str, Sequence[str]]]
    """Each one's label, and its level in each row."""
    cases: Sequence[tuple[str, str]]
    """Names and results: of every case with --all, else of the first few that fail or error."""
    total_cases: int


def heading_lines(heading: VersionHeading) -> Iterator[str]:
    labels = "".join(f", labelled {safe(label)}" for label in heading.labels)
    yield f"{safe(heading.name)}: version {heading.version} of suite {heading.suite}{labels}"
    if heading.inherited_from:
        versions = ", ".join(version[:8] for version in heading.inherited_from)
        yield f"It was not evaluated. The results of these versions are used: {versions}"


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _call_lines(call: Call) -> Iterator[str]:
    yield from field_lines("call", f"{call.name} {_as_text(call.arguments)}")
    if call.result or call.error:
        yield from field_lines("failed" if call.error else "result", call.result or call.name)


def _conversation_lines(trial: Trial, first: Trial) -> Iterator[str]:
    """A role is the user's own text, so only the usual ones are labels. `first` is the case's first trial."""
    shown_before = [] if trial is first else messages_of(first)[:1]
    messages = messages_of(trial)
    for message in messages:
        yield from field_lines("thinking", message.reasoning)
        if message.role == "tool":
            yield from field_lines("failed" if message.error else "result", message.content)
        elif message.role == "system" and message in shown_before:
            continue
        elif message.role in ("system", "developer", "user", "assistant"):
            yield from field_lines(message.role, message.content)
        else:
            yield from field_lines("turn", ": ".join(filter(None, [message.role, message.content])))
        for call in message.tool_calls:
            yield from _call_lines(call)
    if trial.tool_calls and not any(message.tool_calls for message in messages):
        for call in calls_of(trial) or ():
            yield from _call_lines(call)


def _trial_lines(trial: Trial, number: int, first: Trial) -> Iterator[str]:
    facts = [OUTCOME_NAMES[trial.outcome]]
    numbers = {name: getattr(trial, name) for name in ("score", *COST_FIELDS)}
    numbers.update(trial.scores or {})
    for name, value in numbers.items():
        if value is not None:
            facts.append(f"{safe(name)} {value:g}")
    kind = "rerun" if trial.rerun else "trial"
    yield f"  {kind} {number}: {', '.join(facts)}"
    if number == 1:
        yield from field_lines("input", trial.input)
        yield from field_lines("expected", trial.expected)
    yield from field_lines("model", trial.model)
    for context in contexts_of(trial):
        yield from field_lines("context", _as_text(context))
    yield from _conversation_lines(trial, first)
    yield from field_lines("output", trial.output)
    yield from field_lines("reason", trial.reason)
    for check in checks_of(trial):
        why = f": {check.reason}" if check.reason else ""
        yield from field_lines("check", f"{check.name} {_CHECK_RESULTS[check.passed]}{why}")


def case_lines(found: CaseTrials) -> Iterator[str]:
    about = [found.case.type]
    for key, value in found.case.tags:
        about.append(f"{key}={value}" if value else key)
    carried = f", carried from {found.carried_from[:8]}" if found.carried_from else ""
    yield safe(f"Case {found.name} ({', '.join(about)}){carried}")
    for number, trial in enumerate(found.trials, 1):
        yield from _trial_lines(trial, number, found.trials[0])


def _name(row: ResultRow) -> str:
    return f"{safe(row.name)} *" if row.critical else safe(row.name)


def _rate_table(rows: Sequence[ResultRow], view: View) -> list[str]:
    grid = [[safe(view.by), "cases", "passed", "failed", "errors", "pass rate (95%)"]]
    for row in rows:
        each = row.summary
        counts = [f"{number:,}" for number in (each.cases, each.passed, each.failed, each.errors)]
        grid.append([_name(row), *counts, words.rate(each)])
    return table(grid, right=[1, 2, 3, 4])


def _width(columns: Sequence[Sequence[str]]) -> int:
    return sum(max(map(len, column)) + 2 for column in columns)


def _metric_tables(results: VersionResults, view: View) -> list[list[str]]:
    """Start another table where one would grow too wide."""
    names = [safe(view.by), *map(_name, results.rows)]
    cases = ["cases", *(f"{row.summary.cases:,}" for row in results.rows)]
    tables: list[list[list[str]]] = []
    for label, levels in results.metrics:
        column = [safe(label), *levels]
        if not tables or _width([*tables[-1], column]) > view.width:
            tables.append([names, cases])
        tables[-1].append(column)
    return [table(list(zip(*columns, strict=True)), right=range(1, len(columns))) for columns in tables]


def _size_lines(results: VersionResults) -> Iterator[str]:
    total = results.rows[-1].summary
    size = count(total.trials, "trial")
    if total.reruns:
        size += f" and {count(total.reruns, 'rerun')}"
    size += f" in {count(results.runs, 'run')}"
    yield size if results.whole else f"{size}, not the whole suite"
    for version, cases in results.carried.items():
        yield f"{count(cases, 'case is', 'cases are')} carried from version {version[:8]}"


def result_lines(results: VersionResults, view: View) -> Iterator[str]:
    yield from _size_lines(results)
    tables = _metric_tables(results, view)
    if results.has_rates:
        tables.insert(0, _rate_table(results.rows, view))
    for lines in tables:
        yield ""
        yield from lines
    if any(row.critical for row in results.rows):
        yield "* critical"
    if view.all:
        yield ""
        for name, result in results.cases:
            yield f"- {safe(name)}: {result}"
    elif results.cases:
        names = listed((safe(name) for name, _ in results.cases), results.total_cases, None)
        yield ""
        yield f"Failing or erroring ({results.total_cases:,}): {names}"
