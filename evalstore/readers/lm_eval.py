"""lm-evaluation-harness samples (--log_samples).

Keep the summary file beside the samples: it says which way each metric is better. Without it, the name decides. Tasks
with only corpus metrics are skipped. Log-likelihoods are stored as perplexities or bits per byte.
"""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.spool import Spool
from evalstore.readers import fields, harness, lm_eval_metrics, values
from evalstore.readers.harness_results import Result, record_at, records_in
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.source import SourceFile
from evalstore.readers.values import finite, named_numbers, obj, text

SAMPLES_FILE = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_Sample = tuple[str, int, dict[str, Any]]
"""The task, the line and its content."""


def read_lines(source: SourceFile, options: ReadOptions) -> FileReading:
    return read_tasks(source.name, [source], options)


def read_tasks(name: str, sources: Iterable[SourceFile], options: ReadOptions) -> FileReading:
    reading = FileReading(name, "lm-eval samples")
    summary: dict[str, Any] = {}

    def samples() -> Iterator[_Sample]:
        for source in sources:
            # The rows do not name their task.
            named = SAMPLES_FILE.fullmatch(os.path.basename(source.name))
            task = named["task"] if named else ""
            with source.file:
                if named and not summary:
                    summary.update(_summary_beside(Path(source.name), named["time"]))
                for line, row in source.rows(reading.cut_short):
                    yield task, line, record_at(row, f"{source.name}, line {line}", "doc")

    return _read(reading, samples(), summary, options)


def _summary_beside(samples: Path, time: str) -> dict[str, Any]:
    """It is results_TIME.json, or NAME_TIME.json if --output_path named a file."""
    for path in sorted(samples.parent.glob(f"*_{time}.json")):
        source = SourceFile(str(path))
        with source.file:
            return obj(source.document())
    return {}


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    """Early releases wrote one array, and `simple_evaluate` returns the summary with the samples in it."""
    summary = {}
    if isinstance(document, list):
        tasks = {"": document}
    elif "results" in obj(document) and "doc" not in document:
        summary = document
        tasks = obj(summary.get("samples"))
    else:
        tasks = {"": [document]}
    if not tasks:
        raise EvalstoreError(
            f"{name} is lm-eval's summary, which has no cases.",
            "Run lm-eval with --log_samples, and record the samples_*.jsonl file or its folder.",
        )

    def samples() -> Iterator[_Sample]:
        for task, rows in tasks.items():
            for number, row in records_in(rows, f"{name}, sample", "doc"):
                yield task, number, row

    return _read(FileReading(name, "lm-eval samples"), samples(), summary, options)


def _read(
    reading: FileReading, samples: Iterable[_Sample], summary: dict[str, Any], options: ReadOptions
) -> FileReading:
    """`summary` need not be filled in until the samples have been read."""
    mapping = dict(options.map)
    wanted_filter = mapping.pop("filter", None)
    chosen_metric = mapping.pop("metric", None)
    tasks = _by_task(reading, samples, wanted_filter, keep_rows=bool(mapping))
    reading.began = finite(summary.get("date"))
    if not mapping.keys() & {"passed", "score"}:
        lm_eval_metrics.decide_tasks(reading, tasks, summary, chosen_metric, options)
    lm_eval_metrics.state_directions(reading, tasks, summary)
    results = list(chain.from_iterable(tasks.values()))
    model = values.name_if_any(summary.get("model_name"))
    for result in results:
        result.model = model
    return harness.finish(reading, results, options._replace(map=mapping), "line")


def _by_task(
    reading: FileReading, samples: Iterable[_Sample], wanted: str | None, *, keep_rows: bool
) -> dict[str, list[Result]]:
    """Each doc has a row for each filter, and their verdicts differ. Take the wanted filter, else a task's first."""
    tasks: dict[str, dict[str, list[Result]]] = {}
    spool = Spool()
    for task, line, row in samples:
        by_filter = tasks.setdefault(task, {})
        name = text(row.get("filter"))
        results = by_filter.setdefault(name, [])
        first_filter = next(iter(by_filter))
        if name in (wanted, first_filter):
            result = _result(task, line, row)
            if not keep_rows:  # Only the map reads them, and each holds its whole prompt.
                result.record = {}
                result.park(spool)
            results.append(result)
    known = list(chain.from_iterable(tasks.values()))
    if wanted is not None and wanted not in known:
        raise fields.unmatched(reading.name, "filter", wanted, known)
    first, *others = max(tasks.values(), key=len, default=[""])
    if wanted is None and others:
        reading.notes.append(f"Read the filter {first!r}, not {fields.listed(others)}. Choose with --map filter=NAME.")
    chosen = {}
    for task, by_filter in tasks.items():
        name = wanted if wanted in by_filter else next(iter(by_filter))
        chosen[task] = by_filter[name]
    return chosen


def _result(task: str, line: int, row: dict[str, Any]) -> Result:
    doc = obj(row["doc"])
    doc_text = text(row["doc"])
    replies = row.get("filtered_resps")
    if not isinstance(replies, list):
        replies = [replies]
    slices = {key: value for key, value in doc.items() if fields.is_slice(key)}
    return Result(
        record=row,
        row=line,
        id=_own_id(doc),
        identity=doc_text,
        detail=doc_text,
        metadata=slices,
        type=task,
        input=text(fields.pick("input", doc) or doc_text),
        expected=text(row.get("target")),
        output=_reply(replies),
        scores=_scores(row),
    )


def _own_id(doc: dict[str, Any]) -> str:
    """A number in a dataset is usually its row, and a `name` is seldom the case's."""
    ids = {}
    for key, value in doc.items():
        if isinstance(value, str) and fields.squash(key).endswith("id"):
            ids[key] = value
    return text(fields.pick("id", ids)).strip()


def _scores(row: dict[str, Any]) -> dict[str, float]:
    names = row.get("metrics")
    if not isinstance(names, list):  # Early releases do not list them.
        names = []
        for key, value in row.items():
            if key != "doc_id" and not isinstance(value, str):
                names.append(key)
    scores = {name: lm_eval_metrics.sample_value(name, row.get(name)) for name in map(text, names) if name != "target"}
    return named_numbers(scores)


def _reply(replies: list[Any]) -> str:
    """For multiple choice, the index of the likeliest choice, to set beside the target."""
    if len(replies) == 1:
        return text(replies[0])
    try:
        likelihoods = [float(reply[0]) for reply in replies if isinstance(reply, list)]
        return str(likelihoods.index(max(likelihoods)))
    except ValueError, TypeError, IndexError, OverflowError:
        return text(replies)
