"""Azure AI Evaluation: `inputs.COLUMN` for the data, and `outputs.EVALUATOR.KEY` for each evaluator's results."""

import re
from typing import Any

from evalstore.readers import fields, plain, values
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table

_EVALUATED = re.compile(r"outputs\.([^.]+)\.(.+)")
_NOT_A_SCORE = re.compile(r"_(threshold|tokens|passed)$")
_HARMS = ("violence", "sexual", "self_harm", "hate_unfairness")


def read(table: Table, options: ReadOptions) -> FileReading:
    table, first = table.peeked()
    matches = [match for name in (first.names if first else ()) if (match := _EVALUATED.fullmatch(name))]
    verdicts = [match[0] for match in matches if match[2].endswith("_result")]
    names = _score_names([match for match in matches if not _NOT_A_SCORE.search(match[2])])
    if "metric" in options.map and options.pass_at is None:
        own = [name for name in verdicts if name.endswith(f".{options.map['metric']}_result")]
        if own:
            verdicts = own
            options = options._replace(map={field: path for field, path in options.map.items() if field != "metric"})

    def standard(row: dict[str, Any]) -> list[dict[str, Any]]:
        numbers = {name: values.or_none(values.number, row.get(name)) for name in names}
        scores = {names[name]: number for name, number in numbers.items() if number is not None}
        # An evaluator that raised leaves its columns empty.
        results = {name: "error" if values.text(row.get(name)) in ("", "unknown") else row[name] for name in verdicts}
        failed = [name for name, result in results.items() if result not in ("pass", "not_applicable")]
        reasons = [values.text(row.get(f"{name.removesuffix('_result')}_reason")) for name in failed]
        return [row | results | {"scores": scores, "reason": "\n".join(filter(None, reasons))}]

    preset = {"passed": fields.AND.join(verdicts)} if verdicts else {}
    reading = plain.read(table.rewritten(standard), options, format="Azure AI Evaluation", preset=preset)
    reading.better |= {name: "lower" for name in names.values() if name in _HARMS}
    return reading


def _score_names(matches: list[re.Match[str]]) -> dict[str, str]:
    """One score goes by up to three keys: `relevance`, `relevance_score` and `gpt_relevance`."""
    names = {}
    owners: dict[str, str] = {}
    for column, evaluator, key in (match.group(0, 1, 2) for match in matches):
        name = re.sub("^gpt_|(_score)+$", "", key)
        if name in values.ENTRY_SCORES:
            name = evaluator
        names[column] = name if owners.setdefault(name, evaluator) == evaluator else f"{evaluator}_{name}"
    return names
