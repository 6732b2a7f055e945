"""OpenAI Evals logs: events for each sample, in any order."""

from collections import defaultdict
from typing import Any

from evalstore.model.trial import ERROR, FAIL, PASS
from evalstore.readers import chat, harness, values
from evalstore.readers.harness_results import Result, record_at, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.source import SourceFile
from evalstore.readers.values import finite, named_numbers, obj, text


def read_lines(source: SourceFile, options: ReadOptions) -> FileReading:
    reading = FileReading(source.name, "OpenAI Evals log")
    samples: defaultdict[tuple[str, str], list[tuple[int, dict[str, Any]]]] = defaultdict(list)
    finished = False
    for line, row in source.rows(reading.cut_short):
        event = record_at(row, f"{source.name}, line {line}")
        finished |= "final_report" in event
        if event.get("sample_id") is not None:
            samples[text(event.get("run_id")), text(event["sample_id"])].append((line, event))
    reading.began = values.earliest(*(events[0][1].get("created_at") for events in samples.values()))
    if not finished:
        reading.cut_short("the log has no final report")
    results = (_result(sample_id, events) for (_, sample_id), events in samples.items())
    return harness.finish(reading, results, options, "line")


def _result(sample_id: str, events: list[tuple[int, dict[str, Any]]]) -> Result:
    by_type: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for _, event in sorted(events, key=lambda pair: finite(pair[1].get("event_id")) or 0):
        by_type[text(event.get("type"))].append(obj(event.get("data")))
    first = {kind: data[0] for kind, data in by_type.items()}
    # The first sampling is the model's, and later ones are its judge's.
    sampling, match = first.get("sampling", {}), first.get("match", {})
    prompt = sampling.get("prompt") or match.get("prompt") or first.get("raw_sample", {}).get("input")
    metrics = {name: value for data in by_type["metrics"] for name, value in data.items()}
    verdicts = [data["correct"] for data in by_type["match"] if data.get("correct") in (True, False)]
    result = Result(
        # The sample id ends in a position, so it names a case only if the map says so.
        record={"sample_id": sample_id} | first,
        row=events[0][0],
        # Tells apart samples that differ only in their system text.
        detail=chat.conversation(prompt, without=()),
        input=chat.conversation(prompt),
        expected=chat.content(match.get("expected")),
        output=chat.content(sampling.get("sampled", match.get("sampled"))),
        reason=text(metrics.get("choice")),
        scores=named_numbers(metrics),
        tokens=total(obj(sampling.get("usage")).get("total_tokens")),
    )
    if "error" in first:
        result.outcome, result.reason = ERROR, text(first["error"].get("message") or first["error"])
    elif metrics.get("choice") == "__invalid__":
        result.outcome, result.reason = ERROR, "The judge's answer was none of its choices."
    elif verdicts:
        result.outcome = PASS if all(verdicts) else FAIL
    return result
