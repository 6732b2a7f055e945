"""The events of a Braintrust experiment: a tree of spans for each case, with the scores on its branches."""

from collections import defaultdict
from typing import Any

from evalstore.readers import plain, tables, values
from evalstore.readers.harness_results import total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.tables import Table


def read(table: Table, options: ReadOptions) -> FileReading:
    trees: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for chunk in table.chunks:
        for _, record in chunk.records():
            span = {key: values.structure(cell) for key, cell in record.items()}
            trees[values.text(record.get("root_span_id"))].append(span)
    rows = [_plain_row(root_id, spans) for root_id, spans in trees.items()]
    cases = tables.from_mappings(rows, table.name)._replace(format=table.format, unit="case")
    reading = plain.read(cases, options, format="Braintrust")
    starts = [values.moment(row["start_time"]) for row in rows]
    reading.began = min(filter(None, starts), default=None)
    return reading


def _plain_row(root_id: str, spans: list[dict[str, Any]]) -> dict[str, Any]:
    """A span's `id` is new in each run, so the input names the case."""
    scores: dict[str, Any] = {}
    tokens = []
    for span in spans:
        scores |= values.obj(span.get("scores"))
        if values.obj(span.get("span_attributes")).get("purpose") != "scorer":
            tokens.append(values.obj(span.get("metrics")).get("tokens"))
    root = _root(root_id, spans)
    metrics = values.obj(root.get("metrics"))
    start = values.finite(metrics.get("start"))
    end = values.finite(metrics.get("end"))
    latency = end - start if start and end else None
    row = {key: root.get(key) for key in ("input", "expected", "output", "error", "metadata", "tags")}
    return row | {"scores": scores, "latency": latency, "tokens": total(*tokens), "start_time": start}


def _root(root_id: str, spans: list[dict[str, Any]]) -> dict[str, Any]:
    for span in spans:
        if not span.get("span_parents") or span.get("span_id") == root_id:
            return span
    return spans[0]
