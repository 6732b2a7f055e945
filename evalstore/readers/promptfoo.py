"""promptfoo's JSON and JSON Lines, and the naming that its other outputs share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from evalstore.model.trial import ERROR, FAIL, PASS, Outcome
from evalstore.readers import fields, harness, values
from evalstore.readers.harness_results import Result, record_at, records_in, repeat_number, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.shards import Shard
from evalstore.readers.source import SourceFile
from evalstore.readers.values import finite, label, named_numbers, obj, objects, or_none, text

MatrixColumn = tuple[str, str]
"""A provider and a prompt's label."""
_EARLIER_TURN = "_evalstoreEarlierTurn"
"""In the metadata of a test that `evalstore drive` ran only for what a later test needs from it."""


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    reading = Shard(name, "promptfoo JSON")
    summary = obj(obj(document).get("results")) or obj(document)
    rows = document if isinstance(document, list) else summary.get("results", [document])
    found = records_in(rows, f"{name}, result", "success")
    config = obj(obj(document).get("config"))
    columns = {
        index: (label(prompt.get("provider")), _prompt_label(prompt))
        for index, prompt in enumerate(objects(summary.get("prompts")))
    }
    reading.began = values.earliest(
        summary.get("timestamp"), obj(obj(document).get("metadata")).get("evaluationCreatedAt")
    )
    _count_tests(reading, [row for _, row in found], objects(config.get("tests")))
    shared = obj(obj(config.get("defaultTest")).get("vars"))
    return harness.finish(reading, _results(found, columns, shared, reading), options, "result")


def _count_tests(reading: Shard, rows: list[dict[str, Any]], configured: list[dict[str, Any]]) -> None:
    """Notice a run that was filtered. Each repeat of a test has an index of its own, and is no further test."""
    indexes = {text(row.get("repeatGroupId", row.get("testIdx", number))) for number, row in enumerate(rows)}
    if len(indexes) < len(configured):
        # Each shard numbers its tests from 0, so only their content tells those of two shards apart.
        ran = {text(row.get("testCase")) for row in rows}
        distinct = set(map(text, configured))
        reading.holds(ran, of=len(distinct), suite=frozenset(distinct))


def read_lines(source: SourceFile, options: ReadOptions) -> FileReading:
    reading = FileReading(source.name, "promptfoo JSON Lines")
    rows = (
        (number, record_at(row, f"{source.name}, line {number}", "success"))
        for number, row in source.rows(reading.cut_short)
    )
    return harness.finish(reading, _results(rows, {}, {}, reading), options, "line")


def _results(
    rows: Iterable[tuple[int, dict[str, Any]]],
    columns: dict[int, MatrixColumn],
    shared: Mapping[str, object],
    reading: FileReading,
) -> Iterator[Result]:
    placed = []
    unnumbered: dict[MatrixColumn, int] = {}
    grader_errors = 0
    for number, row in rows:
        if _EARLIER_TURN in obj(obj(row.get("testCase")).get("metadata")):
            continue
        provider = obj(row.get("provider"))
        column = label(provider.get("label") or provider.get("id")), _prompt_label(obj(row.get("prompt")))
        index = repeat_number(row.get("promptIdx"))
        if index is None:
            index = unnumbered.setdefault(column, len(unnumbered))
        columns.setdefault(index, column)
        parts = objects(obj(row.get("gradingResult")).get("componentResults"))
        grader_errors += any(obj(part.get("metadata")).get("graderError") for part in parts)
        # An assertion scores 1 when it holds, even one whose metric is called toxicity.
        for part in parts:
            if metric := text(obj(part.get("assertion")).get("metric")):
                reading.better[metric] = "higher"
        result = _result(number, row, shared)
        placed.append((index, result))
        yield result
    # Whether this is a matrix is known only now.
    names = dict(zip(sorted(columns), variants([columns[index] for index in sorted(columns)]), strict=True))
    for index, result in placed:
        result.variant = result.variant or names[index]
    if grader_errors:
        reading.notes.append(f"promptfoo counts a result whose judge errored as failed: {grader_errors} here.")


def own_name(description: str) -> str:
    """promptfoo describes the tests of a CSV file as "Row #N", which is a position and no name."""
    return "" if re.fullmatch(r"Row #\d+", description) else description


def _result(number: int, row: dict[str, Any], shared: Mapping[str, object]) -> Result:
    test, response, grading = (obj(row.get(key)) for key in ("testCase", "response", "gradingResult"))
    variables = obj(test.get("vars")) or obj(row.get("vars"))
    # A default that every test shares, such as a system prompt, is not part of any one case.
    own = {key: value for key, value in variables.items() if key not in shared or shared[key] != value}
    input, expected = case_text(own or variables)
    checks = objects(test.get("assert")) or [
        obj(part.get("assertion")) for part in objects(grading.get("componentResults"))
    ]
    assertions = "\n".join(_assertions(checks, own))
    usage = obj(row.get("tokenUsage")) or obj(response.get("tokenUsage"))
    milliseconds = finite(row.get("latencyMs"))
    return Result(
        record=row,
        row=number,
        id=own_name(label(test.get("description") or row.get("description"))),
        identity=input or expected or assertions,
        detail=(assertions if test else "") + file_references(own),
        outcome=_outcome(row),
        metadata=type_variables(variables) | obj(test.get("metadata")),
        input=input,
        # An errored row has no grading, so assertions taken from there would come and go.
        expected=expected or (assertions if test else ""),
        output=text(response.get("output")),
        reason=text(row.get("error") or grading.get("reason")),
        score=or_none(values.number, row.get("score")),
        scores=named_numbers(row.get("namedScores")),
        latency=None if milliseconds is None else milliseconds / 1000,
        tokens=total(usage.get("total")) or total(usage.get("prompt"), usage.get("completion")),
        cost=finite(row.get("cost")),
        trial=repeat_number(row.get("repeatIndex")),
    )


def _outcome(row: dict[str, Any]) -> Outcome:
    if row["success"] is True:
        return PASS
    # Ordinary failed assertions fill `error` too. Early releases have no failureReason to tell them by.
    if row.get("failureReason"):
        errored = row["failureReason"] == 2
    else:
        errored = bool(row.get("error")) and not obj(row.get("gradingResult"))
    return ERROR if errored or row["success"] is not False else FAIL


def _assertions(checks: list[dict[str, Any]], variables: Mapping[str, object]) -> Iterator[str]:
    for check in checks:
        value = re.sub(
            r"\{\{\s*(\w+)\s*\}\}", lambda m: text(variables.get(m[1], m[0])), _portable(text(check.get("value")))
        )
        yield text(check.get("type")) + (f": {value}" if value else "")
        yield from _assertions(objects(check.get("assert")), variables)


def case_text(variables: Mapping[str, object]) -> tuple[str, str]:
    """Return the input and the expected answer. Values become text, as they do in promptfoo's CSV."""
    kept = {
        key: spelled
        for key, value in variables.items()
        if (spelled := _portable(text(value).strip()))
        and not key.startswith("_")
        and fields.squash(key) not in ("sessionid", "sessionids", "conversationid", "systemprompt")
    }
    answer = fields.key_of("expected", (key for key in kept if key not in ("target", "reference")))
    expected = kept.pop(answer) if answer else ""
    return text(kept if len(kept) > 1 else next(iter(kept.values()), "")), expected


def _portable(value: str) -> str:
    """promptfoo makes file references absolute, and the folder differs from one checkout to the next."""
    return "file://" + re.split(r"[/\\]", value)[-1] if value.startswith("file://") else value


def file_references(variables: Mapping[str, object]) -> str:
    """Tells apart cases whose files have one name in different folders."""
    return "".join(sorted(value for value in map(text, variables.values()) if value.startswith("file://")))


def type_variables(variables: Mapping[str, object]) -> dict[str, object]:
    """Tests kept in a spreadsheet have their type among the variables."""
    return {key: value for key, value in variables.items() if fields.squash(key) in ("type", "category")}


def _prompt_label(prompt: dict[str, Any]) -> str:
    name = text(prompt.get("label") or prompt.get("display"))
    # The line break marks a label that is only the prompt's text over again.
    return f"{name}\n" if name == prompt.get("raw") else name


def variants(columns: list[MatrixColumn]) -> list[str]:
    """Name a matrix's columns by what differs among them, and never by a prompt's text."""
    if len(columns) < 2:
        return [""] * len(columns)
    prompts = {prompt: _prompt_name(prompt) for _, prompt in columns}
    uses = Counter(prompts.values())
    places: Counter[str] = Counter()
    for prompt, name in prompts.items():
        places[name] += 1
        if not name or uses[name] > 1:
            prompts[prompt] = f"{name or 'prompt'} {places[name]}"
    several_providers = len({provider for provider, _ in columns}) > 1
    names = []
    seen: Counter[str] = Counter()
    for provider, prompt in columns:
        if len(prompts) == 1:
            name = provider
        elif several_providers:
            name = f"{provider} / {prompts[prompt]}"
        else:
            name = prompts[prompt]
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _prompt_name(prompt: str) -> str:
    """The author's label or the prompt's file; an unlabelled prompt's label is, or ends in, its text."""
    if file := re.match(r"(?:file://)?([^\s:]{1,200}\.\w{1,6}(?::\w+)?)(?:: |$)", prompt):
        return file[1].replace("\\", "/").rpartition("/")[2]
    name = prompt.partition(": ")[0] if re.match(r"[^:\n{]{1,60}: [^\s:]+\.\w{1,6}: ", prompt) else prompt
    return "" if len(name) > 60 or re.search(r"\{[{%]|\n", name) else name
