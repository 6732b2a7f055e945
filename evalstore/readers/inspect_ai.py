"""Inspect AI logs, as .json or .eval."""

from collections.abc import Iterable, Iterator
from string import ascii_uppercase
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, Outcome
from evalstore.readers import chat, harness, values
from evalstore.readers.harness_results import Result, record_at, records_in, repeat_number, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.shards import Shard
from evalstore.readers.source import SourceFile
from evalstore.readers.values import finite, label, obj, objects, text

_LETTERS: dict[str, tuple[Outcome, float]] = {"C": (PASS, 1.0), "I": (FAIL, 0.0), "P": (FAIL, 0.5), "N": (FAIL, 0.0)}
_UNSCORED: dict[str, Outcome] = {
    "excluded": SKIP,
    "invalid_response_format": FAIL,
    "no_response": FAIL,
    "refusal": FAIL,
}
"""Inspect's reasons for giving no score that lie with the operator or the model. Any other is the scorer's failure."""
Samples = Iterable[tuple[int, dict[str, Any]]]


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    header = record_at(document, name, "eval")
    samples = records_in(header.get("samples"), f"{name}, sample", "id")
    return _read(Shard(name, "Inspect JSON log"), header, samples, options)


def read_archive(source: SourceFile, options: ReadOptions) -> FileReading:
    return _read(Shard(source.name, "Inspect log"), *unpack(source), options)


def unpack(source: SourceFile) -> tuple[dict[str, Any], Samples]:
    """Return an .eval log's header, and its samples one at a time."""
    from evalstore.readers.zip_archive import ZipArchive

    archive = ZipArchive(source)
    # A killed run never wrote its header.
    start = next((name for name in ("header.json", "_journal/start.json") if name in archive.names), None)
    if start is None:
        raise EvalstoreError(
            f"{source.name} is a zip file or a workbook, and not an Inspect log.",
            'Unpack it, or save the sheet as "CSV UTF-8".',
        )
    members = [name for name in archive.names if name.startswith("samples/") and name.endswith(".json")]
    samples = (
        (row, record_at(archive.json(name), f"{source.name}, {name!r}", "id")) for row, name in enumerate(members, 1)
    )
    return obj(archive.json(start)), samples


def _read(reading: Shard, header: dict[str, Any], samples: Samples, options: ReadOptions) -> FileReading:
    spec = obj(header.get("eval"))
    dataset = obj(spec.get("dataset"))
    size = int(finite(dataset.get("samples")) or 0)
    reading.began = values.earliest(obj(header.get("stats")).get("started_at"), spec.get("created"))
    if header.get("status") != "success":
        reading.cut_short(f"the log's status is {label(header.get('status')) or 'started'!r}")
    planned = dataset.get("sample_ids")
    planned = planned if isinstance(planned, list) else []
    # Inspect numbers unnamed samples from 1, and nothing tells those numbers from an author's own.
    numbers = [id for id in planned if isinstance(id, int)]
    # The margin keeps an author's 1..N on the same side of the line after some are deleted.
    own_numbers = bool(size and numbers) and min(numbers) > 2 * size
    headline: list[str] = []

    def results() -> Iterator[Result]:
        ids, positional = set(), False
        scored: dict[str, None] = {}
        for row, sample in samples:
            result = _result(row, sample, letters_by_threshold=options.pass_at is not None)
            ids.add(result.id)
            scored |= dict.fromkeys([*result.verdicts, *result.scores])
            # A score that is itself a verdict is 1 for a pass, whatever its scorer is called.
            for name in result.verdicts.keys() & result.scores.keys():
                reading.better[name] = "higher"
            if isinstance(sample["id"], int) and not own_numbers:
                result.id, positional = "", True
                result.detail = _choices(sample)
            yield result
        reading.holds(ids, of=size, suite=(text(spec.get("task")), text(spec.get("model"))))
        if positional and "id" not in options.map:
            reading.notes.append(
                "Sample ids are numbers that may be positions, so a hash of the input names each case. "
                "If they are your own, keep them with --map id=id."
            )
        headline.extend(_headline(header, list(scored)))

    return harness.finish(reading, results(), options, "sample", headline)


def _headline(header: dict[str, Any], scored: list[str]) -> list[str]:
    """The score that Inspect itself leads with. One whose value is a dict is named SCORER.KEY."""
    results = obj(header.get("results"))
    named = [(obj(results.get("headline")).get("scorer"), obj(results.get("headline")).get("score"))]
    named += [(score.get("scorer"), score.get("name")) for score in objects(results.get("scores"))]
    named += [(scorer.get("name"), "") for scorer in objects(obj(header.get("eval")).get("scorers"))]
    for scorer, key in named:
        if scorer := text(scorer):
            within = [name for name in scored if name.startswith(f"{scorer}.")]
            exact = [name for name in (f"{scorer}.{key}", scorer, scorer.rpartition("/")[2]) if name in scored]
            return (exact or within or [scorer])[:1]
    return []


def _result(row: int, sample: dict[str, Any], *, letters_by_threshold: bool) -> Result:
    output = obj(sample.get("output"))
    reply = next((obj(choice.get("message")) for choice in objects(output.get("choices"))), {})
    usage = [obj(model) for model in obj(sample.get("model_usage")).values()]
    result = Result(
        record=sample,
        row=row,
        id=label(sample["id"]),
        metadata=obj(sample.get("metadata")),
        input=chat.conversation(sample.get("input")),
        expected=_expected(sample),
        output=text(output.get("completion")) or chat.content(reply.get("content")),
        latency=finite(sample.get("total_time", output.get("time"))),
        tokens=total(*(model.get("total_tokens") for model in usage)),
        cost=total(*(model.get("total_cost") for model in usage)),
        trial=repeat_number(sample.get("epoch")),
    )
    if error := sample.get("error"):
        result.outcome, result.reason = ERROR, text(obj(error).get("message") or error)
    scores = obj(sample.get("scores")) or ({"score": sample["score"]} if sample.get("score") else {})
    for scorer, score in scores.items():
        value = obj(score).get("value")
        parts = {f"{scorer}.{key}": part for key, part in obj(value).items()} or {scorer: value}
        for name, part in parts.items():
            verdict, number = _grade(part)
            if verdict is None and number is None:
                verdict = _unscored(scorer, obj(score))
            if verdict and not (letters_by_threshold and part == "P"):
                result.verdicts[name] = verdict
            if number is not None:
                result.scores[name] = number
            result.reasons[name] = text(obj(score).get("explanation") or obj(score).get("reason"))
    return result


def _unscored(scorer: str, score: dict[str, Any]) -> Outcome | None:
    """Inspect leaves such a sample out of its metrics, where a broken judge would pass for a skipped case."""
    if reason := text(score.get("reason") or obj(score.get("metadata")).get("unscored_reason")):
        return _UNSCORED.get(reason, ERROR)
    # A panel of judges keeps no reason unless all of them gave the same one.
    return ERROR if "model_graded" in scorer or "panel" in obj(score.get("metadata")) else None


def _choices(sample: dict[str, Any]) -> str:
    choices = sample.get("choices")
    return "\n".join(sorted(map(text, choices))) if isinstance(choices, list) else ""


def _expected(sample: dict[str, Any]) -> str:
    """Choices may be shuffled for each run, so the target's letter is replaced by its text."""
    target, choices = chat.content(sample.get("target")), sample.get("choices")
    by_letter = dict(zip(ascii_uppercase, choices, strict=False)) if isinstance(choices, list) else {}
    return text(by_letter.get(target, target))


def _grade(value: object) -> tuple[Outcome | None, float | None]:
    if isinstance(value, str) and value in _LETTERS:
        return _LETTERS[value]
    spelled = values.word(value)
    if spelled in ("true", "yes", "false", "no"):
        return _LETTERS["C" if values.BOOLEAN_WORDS[spelled] else "I"]
    if values.OUTCOME_WORDS.get(spelled) in (PASS, FAIL):
        return _LETTERS["C" if values.OUTCOME_WORDS[spelled] == PASS else "I"]
    return None, values.or_none(values.number, value)
