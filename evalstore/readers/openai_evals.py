"""OpenAI Evals logs: events for each sample, in any order."""

from collections import defaultdict
from typing import Any, NamedTuple

from evalstore.model.trial import ERROR, FAIL, PASS
from evalstore.readers import chat, harness, values
from evalstore.readers.harness_results import Result, record_at, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.source import SourceFile
from evalstore.readers.values import finite, named_numbers, obj, objects, text


class _LoggedEvent(NamedTuple):
    line: int
    record: dict[str, Any]

    def number(self) -> float:
        return finite(self.record.get("event_id")) or 0


def read_lines(source: SourceFile, options: ReadOptions) -> FileReading:
    reading = FileReading(source.name, "OpenAI Evals log")
    samples: defaultdict[tuple[str, str], list[_LoggedEvent]] = defaultdict(list)
    finished = False
    for line, row in source.rows(reading.cut_short):
        record = record_at(row, f"{source.name}, line {line}")
        if "final_report" in record:
            finished = True
        if record.get("sample_id") is not None:
            samples[text(record.get("run_id")), text(record["sample_id"])].append(_LoggedEvent(line, record))
    starts = [events[0].record.get("created_at") for events in samples.values()]
    reading.began = values.earliest(*starts)
    if not finished:
        reading.cut_short("the log has no final report")
    results = (_result(sample_id, events) for (_, sample_id), events in samples.items())
    return harness.finish(reading, results, options, "line")


def _result(sample_id: str, events: list[_LoggedEvent]) -> Result:
    first: dict[str, dict[str, Any]] = {}
    metrics: dict[str, Any] = {}
    verdicts = []
    calls = []
    for event in sorted(events, key=_LoggedEvent.number):
        kind = text(event.record.get("type"))
        data = obj(event.record.get("data"))
        first.setdefault(kind, data)
        if kind == "metrics":
            metrics |= data
        elif kind == "function_call":
            calls.append(data | {"result": data.get("return_value")})
        elif kind == "match" and data.get("correct") in (True, False):
            verdicts.append(data["correct"])
    # The first sampling is the model's, and later ones are its judge's.
    sampling = first.get("sampling", {})
    match = first.get("match", {})
    prompt = sampling.get("prompt") or match.get("prompt") or first.get("raw_sample", {}).get("input")
    result = Result(
        # The sample id ends in a position, so it names a case only if the map says so.
        record={"sample_id": sample_id} | first,
        row=events[0].line,
        # Tells apart samples that differ only in their system text.
        detail=chat.conversation(prompt, without=()),
        input=chat.conversation(prompt),
        expected=chat.content(match.get("expected")),
        output=chat.content(sampling.get("sampled", match.get("sampled"))),
        reason=text(metrics.get("choice")),
        scores=named_numbers(metrics),
        tokens=total(obj(sampling.get("usage")).get("total_tokens")),
        model=values.name_if_any(sampling.get("model")),
    )
    if objects(prompt):
        result.add_conversation([{"role": "assistant", "content": result.output}], given=prompt)
    result.add_calls(calls or None)
    if "error" in first:
        result.outcome = ERROR
        result.reason = text(first["error"].get("message") or first["error"])
    elif metrics.get("choice") == "__invalid__":
        result.outcome = ERROR
        result.reason = "The judge's answer was none of its choices."
    elif verdicts:
        result.outcome = PASS if all(verdicts) else FAIL
    return result
