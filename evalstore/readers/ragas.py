"""Ragas tables: a row for each sample and a column for each metric, with no id or verdict."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR
from evalstore.readers import chat, fields, harness, values
from evalstore.readers import vocabulary as words
from evalstore.readers.harness_results import Result
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.source import loads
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
    others = [
        name for name in names if not re.fullmatch(rf"(unnamed\d+)?|{_SAMPLE_FIELDS.pattern}", fields.squash(name))
    ]
    # A lone `exact_match` is a verdict to the plain reader too, which also takes it as true or false.
    lone_verdict = [fields.squash(name) for name in others] == ["exactmatch"]
    return "user_input" in names and bool(others) and all(map(_may_be_metric, others)) and not lone_verdict


def read(table: Table, options: ReadOptions) -> FileReading:
    reading = FileReading(table.name, f"Ragas {table.format}")
    records = [record for chunk in table.chunks for record in chunk.records()]
    names = list(dict.fromkeys(name for _, record in records for name in record))
    metrics = {
        fields.snake(name): numbers
        for name in filter(_may_be_metric, names)
        if (numbers := _numbers(name, records, table))
    }
    for name in metrics:
        if _LOWER_IS_BETTER.search(name):
            reading.better[name] = "lower"
        elif _is_own_metric(name):
            reading.better[name] = "higher"
    headline = _headline(names, metrics, reading)
    results = list(_results(records, metrics))
    return harness.finish(reading, results, options, table.unit, [headline] if headline else [], unscored=ERROR)


def _headline(names: list[str], metrics: Collection[str], reading: FileReading) -> str:
    """The first metric decides. That goes by column order, not by coverage: blank cells differ from run to run."""
    # Ragas writes the metrics after the sample, so an unknown column before its end is more likely the user's own.
    end = max((at for at, name in enumerate(names) if _SAMPLE_FIELDS.fullmatch(fields.squash(name))), default=-1)
    likely = [fields.snake(name) for at, name in enumerate(names) if at > end or _is_own_metric(name)]
    ordered = [name for name in (*likely, *metrics) if name in metrics]
    return next(iter([*filter(harness.may_rise, ordered), *reading.better]), "")


def _results(records: Records, metrics: dict[str, list[float | None]]) -> Iterator[Result]:
    for index, (row, record) in enumerate(records):
        error = fields.pick("error", record)
        asked, answered = _conversation(fields.pick("input", record))
        yield Result(
            outcome=ERROR if values.flag(error) else None,
            reason=values.message(error),
            record=record,
            row=row,
            id=values.label(fields.pick("id", record)),
            metadata={name: cell for name, cell in record.items() if fields.is_slice(name)},
            input=asked,
            expected=values.text(fields.pick("expected", record)),
            output=values.text(fields.pick("output", record)) or answered,
            scores=values.named_numbers({name: cells[index] for name, cells in metrics.items()}),
        )


def _parsed(cell: object) -> object:
    """A list in a CSV cell is spelled as JSON, as Python prints it, or as NumPy does: with line breaks for commas."""
    if isinstance(cell, str) and cell.lstrip().startswith("[{"):
        for parse in (loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError):
                return parse(re.sub(r"\}\r?\n \{", "}, {", cell.strip()))
    return cell


def _conversation(cell: object) -> tuple[str, str]:
    """Return the input and the replies. A multi-turn sample has both in `user_input`, and replies differ by run."""
    messages = [
        {"role": message.get("type") or message.get("role"), "content": message["content"]}
        for message in values.objects(_parsed(cell))
        if "content" in message
    ]
    asked = [message for message in messages if message["role"] in ("human", "user")]
    if not asked:
        return values.text(cell), ""
    return chat.conversation(asked), chat.conversation([each for each in messages if each not in asked] or None)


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
