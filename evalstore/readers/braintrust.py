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
        for _, span in chunk.records():
            trees[values.text(span.get("root_span_id"))].append({key: values.structure(span[key]) for key in span})
    rows = [_case(root, spans) for root, spans in trees.items()]
    cases = tables.from_mappings(rows, table.name)._replace(format=table.format, unit="case")
    reading = plain.read(cases, options, format="Braintrust")
    reading.began = min(filter(None, (values.moment(row["start_time"]) for row in rows)), default=None)
    return reading


def _case(root_id: str, spans: list[dict[str, Any]]) -> dict[str, Any]:
    """A span's `id` is new in each run, so the input names the case."""
    root = next((span for span in spans if not span.get("span_parents") or span.get("span_id") == root_id), spans[0])
    metrics = values.obj(root.get("metrics"))
    start, end = values.finite(metrics.get("start")), values.finite(metrics.get("end"))
    calls = [span for span in spans if values.obj(span.get("span_attributes")).get("purpose") != "scorer"]
    return {
        **{key: root.get(key) for key in ("input", "expected", "output", "error", "metadata", "tags")},
        "scores": {name: score for span in spans for name, score in values.obj(span.get("scores")).items()},
        "latency": end - start if start and end else None,
        "tokens": total(*(values.obj(span.get("metrics")).get("tokens") for span in calls)),
        "start_time": start,
    }
