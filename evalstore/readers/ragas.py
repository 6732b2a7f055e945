"""Ragas tables: a row for each sample and a column for each metric, with no id or verdict.

A lower-is-better metric decides only if there is no other. A multi-turn sample is named by the user's turns.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import filterfalse

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR
from evalstore.readers import chat, fields, harness, outages, values
from evalstore.readers import vocabulary as words
from evalstore.readers.harness_results import Result
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table

Records = list[tuple[int, dict[str, object]]]

_OWN_METRICS = re.compile(
    "faithful(ness|rate)|(answer|response|context|modal)(relevanc[ey]|correctness|similarity|accuracy|groundedness)"
    "|context(precision|recall|entityrecall|utilization)|factualcorrectness|semanticsimilarity|noisesensitivity"
    "|(bleu|rouge|summary|chrf|rubrics|datacompare)score|string(similarity|present)|toolcall(accuracy|f1)"
    "|goalaccuracy|topicadherence|nvaccuracy|relevancerate|quotedspans|sql(semantic)?equivalence"
    "|(specific|instance)rubrics"
)
_LOWER_IS_BETTER = re.compile("noise_sensitivity|^harmfulness$|^maliciousness$")
_SAMPLE_FIELDS = re.compile(
    "userinput|response|multiresponses|rubrics|personaname|query(style|length)|synthesizername"
    "|reference(toolcalls|topics)?|(retrieved|reference)?context(s|ids)"
)
_SETTINGS = ("k", "n", "p", "no", "number", "size", "overlap", "count", "length", "seconds", "version", "year")
"""Last words of numeric columns that people add, and that are no grade."""


def _is_own_metric(name: str) -> bool:
    squashed = fields.squash(name)
    return bool(_OWN_METRICS.search(squashed)) and not words.REASON.search(fields.snake(name))


def _is_index_or_sample_field(name: str) -> bool:
    """pandas writes its index with no name, and reads that back as "Unnamed: 0"."""
    squashed = fields.squash(name)
    return bool(re.fullmatch(r"(unnamed\d+)?", squashed) or _SAMPLE_FIELDS.fullmatch(squashed))


def _may_be_metric(name: str) -> bool:
    """A metric can have any name, so only columns that are known to be something else are ruled out."""
    squashed, last_word = fields.squash(name), fields.snake(name).rpartition("_")[2]
    if squashed in ("exactmatch", "score") or _is_own_metric(name):
        return True
    if squashed in fields.KNOWN or squashed.startswith("unnamed") or _SAMPLE_FIELDS.fullmatch(squashed):
        return False
    return fields.is_trait(last_word) and not fields.is_slice(name) and last_word not in _SETTINGS


def recognises(names: Sequence[str]) -> bool:
    """Whether columns are a Ragas result's: one of its metrics, or its own sample fields and then any metrics."""
    keys = fields.keys_of(tuple(name for name in names if fields.squash(name) != "exactmatch"))
    if any(name.endswith("/score") for name in names):  # MLflow has metrics of the same names.
        return False
    if "input" not in keys or keys.keys() & {"passed", "status", "score"}:
        return False
    if any(map(_is_own_metric, names)):
        return True
    others = list(filterfalse(_is_index_or_sample_field, names))
    if "user_input" not in names or not others:
        return False
    # A lone `exact_match` is a verdict to the plain reader too, which also takes it as true or false.
    if len(others) == 1 and fields.squash(others[0]) == "exactmatch":
        return False
    return all(map(_may_be_metric, others))


def read(table: Table, options: ReadOptions) -> FileReading:
    reading = FileReading(table.name, f"Ragas {table.format}")
    records: Records = []
    names: dict[str, None] = {}
    for chunk in table.chunks:
        for row, record in chunk.records():
            records.append((row, record))
            names |= dict.fromkeys(record)
    metrics = {}
    for name in filter(_may_be_metric, names):
        numbers = _numbers(name, records, table)
        if numbers:
            metrics[fields.snake(name)] = numbers
    for name in metrics:
        if _LOWER_IS_BETTER.search(name):
            reading.better[name] = "lower"
        elif _is_own_metric(name):
            reading.better[name] = "higher"
    headline = _headline(list(names), metrics, reading)
    mishaps = _outages(records, list(names)) if options.looks_for_outages else {}
    if mishaps:
        reading.notes.append(f"Results that tell of an outage count as errors: {len(mishaps)}.")
    results = list(_results(records, list(names), metrics, mishaps))
    return harness.finish(reading, results, options, table.unit, [headline] if headline else [], unscored=ERROR)


def _headline(names: list[str], metrics: Collection[str], reading: FileReading) -> str:
    """The first metric decides. That goes by column order, not by coverage: blank cells differ from run to run."""
    # Ragas writes the metrics after the sample, so an unknown column before its end is more likely the user's own.
    end_of_sample = -1
    for index, name in enumerate(names):
        if _SAMPLE_FIELDS.fullmatch(fields.squash(name)):
            end_of_sample = index
    likely = []
    for index, name in enumerate(names):
        if index > end_of_sample or _is_own_metric(name):
            likely.append(fields.snake(name))
    for name in (*likely, *metrics):
        if name in metrics and harness.may_rise(name):
            return name
    return next(iter(reading.better), "")


def _results(
    records: Records, names: list[str], metrics: dict[str, list[float | None]], mishaps: dict[int, str]
) -> Iterator[Result]:
    keys = fields.keys_of(tuple(names))
    slices = list(filter(fields.is_slice, names))
    for index, (row, record) in enumerate(records):
        own = {field: record.get(key) for field, key in keys.items()}
        asked, answered = _conversation(own.get("input"))
        scores = {name: cells[index] for name, cells in metrics.items()}
        result = Result(
            outcome=ERROR if index in mishaps or values.flag(own.get("error")) else None,
            reason=values.message(own.get("error")) or mishaps.get(index) or values.text(own.get("reason")),
            record=record,
            row=row,
            id=values.label(own.get("id")),
            variant=values.label(own.get("variant")),
            metadata={name: record.get(name) for name in slices},
            input=asked,
            expected=values.text(own.get("expected")),
            output=values.text(own.get("output")) or answered,
            scores=values.named_numbers(scores),
        )
        result.add_named(record)
        if values.objects(values.structure(own.get("input"))):
            result.add_conversation(own.get("input"))
        if values.flag(record.get("reference_tool_calls")):
            result.had_tools()
        yield result


def _outages(records: Records, names: list[str]) -> dict[int, str]:
    """Return what tells of an outage, by index. Ragas scores the message that a script put in place of an answer."""
    found: dict[int, str] = {}
    output = fields.key_of("output", names)
    for name in names:
        cells = [record.get(name) for _, record in records]
        if outages.HOLDS_OUTAGE.search(fields.snake(name)):
            found |= {index: values.message(cell) or name for index, cell in enumerate(cells) if values.flag(cell)}
        elif name == output or outages.MAY_EXPLAIN.search(fields.snake(name)):
            found |= outages.told_in(cells, is_output=name == output)
    return found


def _conversation(cell: object) -> tuple[str, str]:
    """Return the input and the replies. A multi-turn sample has both in `user_input`, and replies differ by run."""
    asked, replies = [], []
    for turn in values.objects(values.structure(cell)):
        if "content" not in turn:
            continue
        message = {"role": turn.get("type") or turn.get("role"), "content": turn["content"]}
        if message["role"] in ("human", "user"):
            asked.append(message)
        else:
            replies.append(message)
    if not asked:
        return values.text(cell), ""
    return chat.conversation(asked), chat.conversation(replies) if replies else ""


def _numbers(name: str, records: Records, table: Table) -> list[float | None]:
    """A metric's column, or nothing if the column holds something else."""
    numbers = []
    for row, record in records:
        try:
            numbers.append(values.number(record.get(name), table.decimal_comma))
        except ValueError as error:
            if not _is_own_metric(name):
                return []
            raise EvalstoreError(
                f"{table.name}, {table.unit} {row}: {values.text(record[name])[:60]!r} under {name!r} {error}.",
                "Correct it, or leave the cell blank if the grading failed.",
            ) from None
    return numbers
