"""promptfoo's JSON and JSON Lines, and the naming that its other outputs share.

JSON keeps the most. CSV has no metadata, and JUnit has no inputs either. A matrix gives variants; label your prompts if
you reorder them. A judge's outage is an error, unless the result would have failed even with full marks from that
judge. CSV shows only some outages, and JUnit none: there they are failures, and block as such.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any

from evalstore.model.trial import ERROR, FAIL, PASS, Outcome
from evalstore.readers import fields, harness, promptfoo_details, promptfoo_judges, values
from evalstore.readers.harness_results import Result, record_at, repeat_number, total
from evalstore.readers.promptfoo_details import RowParts, portable
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.shards import Shard
from evalstore.readers.source import SourceFile
from evalstore.readers.values import finite, label, named_numbers, obj, objects, or_none, text

MatrixColumn = tuple[str, str]
"""A provider and a prompt's label."""
_EARLIER_TURN = "_evalstoreEarlierTurn"
"""In the metadata of a test that `evalstore drive` ran only for what a later test needs from it."""
FAILED_BY_ERROR = 2
"""The `failureReason` of a result whose call failed, rather than an assertion."""
_NOT_THE_CASES_OWN = ("sessionid", "sessionids", "conversationid", "systemprompt")
_verdict_of = attrgetter("passed")
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    reading = Shard(name, "promptfoo JSON")
    summary = obj(obj(document).get("results")) or obj(document)
    rows = document if isinstance(document, list) else summary.get("results", [document])
    if not isinstance(rows, list):
        rows = [] if rows is None else [None]  # What is no list is refused as a stray item is.
    config = obj(obj(document).get("config"))
    configured = objects(config.get("tests"))
    indexes: set[str] = set()

    def found() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, row in enumerate(rows, 1):
            if not isinstance(row, dict) or "success" not in row:
                record_at(row, f"{name}, result {number}", "success")
            if configured:  # Each repeat of a test has an index of its own, and is no further test.
                indexes.add(str(row.get("repeatGroupId", row.get("testIdx", number - 1))))
            yield number, row

    columns = {}
    for index, prompt in enumerate(objects(summary.get("prompts"))):
        columns[index] = listed_column(prompt)
    reading.began = values.earliest(
        summary.get("timestamp"), obj(obj(document).get("metadata")).get("evaluationCreatedAt")
    )
    shared = obj(obj(config.get("defaultTest")).get("vars"))
    results = _results(found(), columns, shared, reading, _providers_with_tools(config))
    harness.finish(reading, results, options, "result")
    if len(indexes) < len(configured):  # The run was filtered.
        # Each shard numbers its tests from 0, so only their content tells those of two shards apart.
        ran = {text(row.get("testCase")) for row in rows}
        distinct = set(map(text, configured))
        reading.holds(ran, of=len(distinct), suite=frozenset(distinct))
    return reading


def _providers_with_tools(config: dict[str, Any]) -> set[str]:
    providers = [
        each for each in objects(config.get("providers")) if promptfoo_details.offers_tools(each.get("config"))
    ]
    return set(map(_provider_name, providers))


def read_lines(source: SourceFile, options: ReadOptions) -> FileReading:
    reading = FileReading(source.name, "promptfoo JSON Lines")

    def rows() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, row in source.rows(reading.cut_short):
            yield number, record_at(row, f"{source.name}, line {number}", "success")

    return harness.finish(reading, _results(rows(), columns={}, shared={}, reading=reading), options, "line")


def _results(
    rows: Iterable[tuple[int, dict[str, Any]]],
    columns: dict[int, MatrixColumn],
    shared: Mapping[str, object],
    reading: FileReading,
    with_tools: Collection[str] = (),
) -> Iterator[Result]:
    """`columns` has those that the file lists, by their index. `shared` has the default variables of all tests."""
    placed = []
    unnumbered: dict[MatrixColumn, int] = {}
    for number, record in rows:
        row = RowParts(record)
        if _EARLIER_TURN in row.metadata:
            continue
        index = record.get("promptIdx")
        if type(index) is not int or index not in columns:
            index = repeat_number(index)
            column = _provider_name(row.provider), _prompt_label(row.prompt)
            if index is None:
                index = unnumbered.setdefault(column, len(unnumbered))
            columns.setdefault(index, column)
        result = _result(number, row, shared)
        has_tools = bool(with_tools) and _provider_name(row.provider) in with_tools
        promptfoo_details.add(result, row, result.output, provider_has_tools=has_tools)
        if result.scores:
            # An assertion scores 1 when it holds, even one whose metric is called toxicity.
            for component in row.components:
                metric = text(promptfoo_judges.settings(component).get("metric"))
                if metric:
                    reading.better[metric] = "higher"
        if None in map(_verdict_of, result.check_results) or promptfoo_judges.is_outage(row.grading):
            _allow_for_outage(result, row)
        placed.append((index, result))
        yield result
    # Whether this is a matrix is known only now.
    indexes = sorted(columns)
    names = variants([columns[index] for index in indexes])
    name_by_index = dict(zip(indexes, names, strict=True))
    for index, result in placed:
        result.variant = result.variant or name_by_index[index]


def _allow_for_outage(result: Result, row: RowParts) -> None:
    """A judge that gave no verdict makes the result an error, unless it fails whatever that judge would have said."""
    could_pass, _ = promptfoo_judges.best_case(row.grading, row.test.get("threshold"))
    if could_pass or result.outcome == PASS:
        result.outcome = ERROR
    result.score = None
    for name in promptfoo_judges.spoiled_metrics(row.grading):
        result.scores.pop(name, None)


def listed_column(prompt: dict[str, Any]) -> MatrixColumn:
    """Return the column that an entry in the summary's `prompts` stands for."""
    return label(prompt.get("provider")), _prompt_label(prompt)


def _provider_name(provider: dict[str, Any]) -> str:
    return label(provider.get("label") or provider.get("id"))


def own_name(description: str) -> str:
    """promptfoo describes the tests of a CSV file as "Row #N", which is a position and no name."""
    return "" if description.startswith("Row #") and description[5:].isdecimal() else description


def _result(number: int, row: RowParts, shared: Mapping[str, object]) -> Result:
    record, test = row.record, row.test
    variables = obj(test.get("vars") or record.get("vars"))
    own = _without_defaults(variables, shared) if shared else variables
    input, expected = case_text(own or variables)
    name = own_name(label(test.get("description") or record.get("description")))
    result = Result(record=record, row=number, id=name, outcome=_outcome(record), input=input)
    checks = objects(test["assert"]) if "assert" in test else None
    assertions = "\n".join(_assertions(checks or [obj(each.get("assertion")) for each in row.components], own))
    # An errored row has no grading, so assertions taken from there would come and go.
    result.detail = assertions if test else ""
    result.expected = expected or result.detail
    result.identity = input or expected or assertions
    result.detail += file_references(own)
    type_keys = _type_keys(tuple(variables))
    result.metadata = type_variables(variables) | row.metadata if type_keys else row.metadata
    result.output = text(row.response.get("output"))
    result.reason = text(record.get("error") or row.grading.get("reason"))
    score = record.get("score")
    result.score = or_none(values.number, score) if isinstance(score, str) else finite(score)
    _add_numbers(result, record, row.response)
    return result


def _add_numbers(result: Result, record: dict[str, Any], response: dict[str, Any]) -> None:
    if record.get("namedScores"):
        result.scores = named_numbers(record["namedScores"])
    if "latencyMs" in record:
        result.latency = _seconds(record["latencyMs"])
    usage = record.get("tokenUsage") or response.get("tokenUsage")
    if isinstance(usage, dict):
        result.tokens = finite(usage.get("total")) or total(usage.get("prompt"), usage.get("completion"))
    if "cost" in record:
        result.cost = finite(record["cost"])
    if "repeatIndex" in record:
        result.trial = repeat_number(record["repeatIndex"])


def _without_defaults(variables: Mapping[str, object], shared: Mapping[str, object]) -> dict[str, object]:
    """A default that every test shares, such as a system prompt, is not part of any one case."""
    own = {}
    for key, value in variables.items():
        if key not in shared or shared[key] != value:
            own[key] = value
    return own


def _seconds(milliseconds: object) -> float | None:
    found = finite(milliseconds)
    return None if found is None else found / 1000


def _outcome(row: dict[str, Any]) -> Outcome:
    if row["success"] is True:
        return PASS
    if row["success"] is not False:
        return ERROR
    # Ordinary failed assertions fill `error` too. Early releases have no failureReason to tell them by.
    if row.get("failureReason"):
        errored = row["failureReason"] == FAILED_BY_ERROR
    else:
        errored = bool(row.get("error")) and not obj(row.get("gradingResult"))
    return ERROR if errored else FAIL


def _assertions(checks: list[dict[str, Any]], variables: Mapping[str, object]) -> list[str]:
    """Return a line for each assertion, nested ones too, with its {{variables}} filled in."""
    lines = []
    for check in checks:
        kind, value = text(check.get("type")), portable(text(check["value"])) if "value" in check else ""
        if "{{" in value:
            value = _PLACEHOLDER.sub(lambda found: text(variables.get(found[1], found[0])), value)
        lines.append(f"{kind}: {value}" if value else kind)
        if "assert" in check:
            lines += _assertions(objects(check["assert"]), variables)
    return lines


@lru_cache(maxsize=64)
def _answer_key(keys: tuple[str, ...]) -> str | None:
    return fields.key_of("expected", set(keys) - {"target", "reference"})


@lru_cache(maxsize=64)
def _own_keys(keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if not key.startswith("_") and fields.squash(key) not in _NOT_THE_CASES_OWN]


@lru_cache(maxsize=64)
def _type_keys(keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if fields.squash(key) in ("type", "category")]


def case_text(variables: Mapping[str, object]) -> tuple[str, str]:
    """Return the input and the expected answer. Values become text, as they do in promptfoo's CSV."""
    kept = {}
    for key in _own_keys(tuple(variables)):
        spelled = portable(text(variables[key]).strip())
        if spelled:
            kept[key] = spelled
    answer_key = _answer_key(tuple(kept))
    expected = kept.pop(answer_key) if answer_key else ""
    if len(kept) > 1:
        return text(kept), expected
    return "".join(kept.values()), expected


def file_references(variables: Mapping[str, object]) -> str:
    """Tells apart cases whose files have one name in different folders."""
    files = []
    for value in variables.values():
        if isinstance(value, str) and value.startswith("file://"):
            files.append(value)
    return "".join(sorted(files)) if files else ""


def type_variables(variables: Mapping[str, object]) -> dict[str, object]:
    """Tests kept in a spreadsheet have their type among the variables."""
    keys = _type_keys(tuple(variables))
    return {key: variables[key] for key in keys} if keys else {}


def _prompt_label(prompt: dict[str, Any]) -> str:
    name = text(prompt.get("label") or prompt.get("display"))
    # The line break marks a label that is only the prompt's text over again.
    return f"{name}\n" if name == prompt.get("raw") else name


def variants(columns: list[MatrixColumn]) -> list[str]:
    """Name a matrix's columns by what differs among them, and never by a prompt's text."""
    if len(columns) < 2:
        return [""] * len(columns)
    prompt_names = _distinct_prompt_names([prompt for _, prompt in columns])
    providers = {provider for provider, _ in columns}
    names = []
    seen: Counter[str] = Counter()
    for provider, prompt in columns:
        if len(prompt_names) == 1:
            name = provider
        elif len(providers) > 1:
            name = f"{provider} / {prompt_names[prompt]}"
        else:
            name = prompt_names[prompt]
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _distinct_prompt_names(prompts: list[str]) -> dict[str, str]:
    """Name each prompt, and number those that have no name or share one."""
    names = {prompt: _prompt_name(prompt) for prompt in prompts}
    uses = Counter(names.values())
    seen: Counter[str] = Counter()
    for prompt, name in names.items():
        seen[name] += 1
        if not name or uses[name] > 1:
            names[prompt] = f"{name or 'prompt'} {seen[name]}"
    return names


def _prompt_name(prompt: str) -> str:
    """The author's label or the prompt's file; an unlabelled prompt's label is, or ends in, its text."""
    file = re.match(r"(?:file://)?([^\s:]{1,200}\.\w{1,6}(?::\w+)?)(?:: |$)", prompt)
    if file:
        return file[1].replace("\\", "/").rpartition("/")[2]
    name = prompt
    if re.match(r"[^:\n{]{1,60}: [^\s:]+\.\w{1,6}: ", prompt):  # "LABEL: FILE: TEXT"
        name = prompt.partition(": ")[0]
    is_text = len(name) > 60 or re.search(r"\{[{%]|\n", name)
    return "" if is_text else name
