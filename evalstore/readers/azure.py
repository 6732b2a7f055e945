"""Azure AI Evaluation: `inputs.COLUMN` for the data, and `outputs.EVALUATOR.KEY` for each evaluator's results."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from evalstore.readers import fields, plain, values
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table

_EVALUATED = re.compile(r"outputs\.([^.]+)\.(.+)")
_NOT_A_SCORE = re.compile(r"_(threshold|tokens|passed)$")
_HARMS = ("violence", "sexual", "self_harm", "hate_unfairness")


def read(table: Table, options: ReadOptions) -> FileReading:
    table, first = table.peeked()
    verdicts, score_names = _evaluator_columns(first.names if first else ())
    if "metric" in options.map and options.pass_at is None:
        # An evaluator that has a verdict of its own decides by that, and not by its score.
        mapping = dict(options.map)
        ending = f".{mapping.pop('metric')}_result"
        chosen = [column for column in verdicts if column.endswith(ending)]
        if chosen:
            verdicts = chosen
            options = options._replace(map=mapping)
    preset = {"passed": fields.AND.join(verdicts)} if verdicts else {}
    table = table.rewritten(partial(_plain_rows, verdicts, score_names))
    reading = plain.read(table, options, format="Azure AI Evaluation", preset=preset)
    for name in score_names.values():
        if name in _HARMS:
            reading.better[name] = "lower"
    return reading


def _evaluator_columns(columns: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Return the columns of verdicts, and the score's name for each column that may hold one."""
    verdicts = []
    score_names = {}
    owners: dict[str, str] = {}
    for column in columns:
        match = _EVALUATED.fullmatch(column)
        if not match:
            continue
        evaluator, key = match.groups()
        if key.endswith("_result"):
            verdicts.append(column)
        if _NOT_A_SCORE.search(key):
            continue
        # One score goes by up to three keys: `relevance`, `relevance_score` and `gpt_relevance`.
        name = re.sub("^gpt_|(_score)+$", "", key)
        if name in values.ENTRY_SCORES:
            name = evaluator
        owner = owners.setdefault(name, evaluator)
        score_names[column] = name if owner == evaluator else f"{evaluator}_{name}"
    return verdicts, score_names


def _plain_rows(verdicts: list[str], score_names: dict[str, str], row: dict[str, Any]) -> list[dict[str, Any]]:
    scores = {}
    for column, name in score_names.items():
        score = values.or_none(values.number, row.get(column))
        if score is not None:
            scores[name] = score
    results = {}
    reasons = []
    for column in dict.fromkeys(verdicts):
        # An evaluator that raised leaves its columns empty.
        has_raised = values.text(row.get(column)) in ("", "unknown")
        results[column] = "error" if has_raised else row[column]
        if results[column] not in ("pass", "not_applicable"):
            reasons.append(values.text(row.get(column.removesuffix("_result") + "_reason")))
    return [row | results | {"scores": scores, "reason": "\n".join(filter(None, reasons))}]
