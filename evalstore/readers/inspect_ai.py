"""Inspect AI logs, as .json or .eval.

Epochs are repeats. Small integer ids may be positions, so a hash replaces them; `--map id=id` keeps them. A failed
judge is an error, a refusal fails, and an excluded sample is skipped.
"""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from string import ascii_uppercase
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.grades import Opinion
from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, Outcome
from evalstore.readers import chat, harness, values
from evalstore.readers.details import ScorerResult
from evalstore.readers.harness_results import Result, record_at, records_in, repeat_number, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.shards import Shard
from evalstore.readers.source import SourceFile
from evalstore.readers.values import finite, label, obj, objects, text
lazy from evalstore.readers.zip_archive import ZipArchive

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
    archive = ZipArchive(source)
    # A killed run never wrote its header.
    header = "header.json" if "header.json" in archive.names else "_journal/start.json"
    if header not in archive.names:
        raise EvalstoreError(
            f"{source.name} is a zip file or a workbook, and not an Inspect log.",
            'Unpack it, or save the sheet as "CSV UTF-8".',
        )

    def samples() -> Samples:
        for row, name in enumerate(filter(_is_sample, archive.names), 1):
            yield row, record_at(archive.json(name), f"{source.name}, {name!r}", "id")

    return obj(archive.json(header)), samples()


def _is_sample(member: str) -> bool:
    return member.startswith("samples/") and member.endswith(".json")


def _read(reading: Shard, header: dict[str, Any], samples: Samples, options: ReadOptions) -> FileReading:
    spec = obj(header.get("eval"))
    dataset = obj(spec.get("dataset"))
    size = int(finite(dataset.get("samples")) or 0)
    reading.began = values.earliest(obj(header.get("stats")).get("started_at"), spec.get("created"))
    if header.get("status") != "success":
        status = label(header.get("status")) or "started"
        reading.cut_short(f"the log's status is {status!r}")
    numbers_are_names = _has_own_numbers(dataset.get("sample_ids"), size)
    headline: list[str] = []

    def results() -> Iterator[Result]:
        ids = set()
        has_positions = False
        scored: dict[str, None] = {}
        for row, sample in samples:
            result = _result(row, sample, letters_by_threshold=options.pass_at is not None)
            result.corrections = dict(_corrections(sample, options.pass_at)) or None
            ids.add(result.id)
            scored |= dict.fromkeys([*result.verdicts, *result.scores])
            # A score that is itself a verdict is 1 for a pass, whatever its scorer is called.
            for name in result.verdicts.keys() & result.scores.keys():
                reading.better[name] = "higher"
            if isinstance(sample["id"], int) and not numbers_are_names:
                has_positions = True
                result.id = ""
                result.detail = _choices(sample)
            yield result
        reading.holds(ids, of=size, suite=(text(spec.get("task")), text(spec.get("model"))))
        if has_positions and "id" not in options.map:
            reading.notes.append(
                "Sample ids are numbers that may be positions, so a hash of the input names each case. "
                "If they are your own, keep them with --map id=id."
            )
        leading = _headline(header, list(scored))
        if leading:
            headline.append(leading)

    return harness.finish(reading, results(), options, "sample", headline)


def _has_own_numbers(sample_ids: object, size: int) -> bool:
    """Whether numeric ids are too large to be positions.

    Inspect numbers unnamed samples from 1, and nothing tells those numbers from an author's own. The margin keeps
    an author's 1..N on the same side of the line after some are deleted.
    """
    if not size or not isinstance(sample_ids, list):
        return False
    numbers = [id for id in sample_ids if isinstance(id, int)]
    return bool(numbers) and min(numbers) > 2 * size


def _headline(header: dict[str, Any], scored: list[str]) -> str | None:
    """Return the score that Inspect itself leads with. One whose value is a dict is named SCORER.KEY."""
    scorer, key = _leading_scorer(header)
    if not scorer:
        return None
    for name in (f"{scorer}.{key}", scorer, scorer.rpartition("/")[2]):
        if name in scored:
            return name
    for name in scored:
        if name.startswith(f"{scorer}."):
            return name
    return scorer


def _leading_scorer(header: dict[str, Any]) -> tuple[str, object]:
    """Return the first scorer that the log names, and the key of its value, if any."""
    results = obj(header.get("results"))
    headline = obj(results.get("headline"))
    if text(headline.get("scorer")):
        return text(headline["scorer"]), headline.get("score")
    for score in objects(results.get("scores")):
        if text(score.get("scorer")):
            return text(score["scorer"]), score.get("name")
    for scorer in objects(obj(header.get("eval")).get("scorers")):
        if text(scorer.get("name")):
            return text(scorer["name"]), ""
    return "", ""


def _result(row: int, sample: dict[str, Any], *, letters_by_threshold: bool) -> Result:
    output = obj(sample.get("output"))
    usage = [obj(model) for model in obj(sample.get("model_usage")).values()]
    result = Result(
        record=sample,
        row=row,
        id=label(sample["id"]),
        metadata=obj(sample.get("metadata")),
        input=chat.conversation(sample.get("input")),
        expected=_expected(sample),
        output=_reply(output),
        latency=finite(sample.get("total_time", output.get("time"))),
        tokens=total(*(model.get("total_tokens") for model in usage)),
        cost=total(*(model.get("total_cost") for model in usage)),
        trial=repeat_number(sample.get("epoch")),
    )
    error = sample.get("error")
    if error:
        result.outcome = ERROR
        result.reason = text(obj(error).get("message") or error)
    scores = obj(sample.get("scores"))
    if not scores and sample.get("score"):
        scores = {"score": sample["score"]}
    for scorer, score in scores.items():
        _add_score(result, scorer, obj(score), letters_by_threshold=letters_by_threshold)
    if output.get("choices"):
        result.model = values.name_if_any(output.get("model"))
    _add_conversation(result, sample)
    return result


def _add_conversation(result: Result, sample: dict[str, Any]) -> None:
    attachments = obj(sample.get("attachments"))
    messages = objects(sample.get("messages"))
    if attachments and "attachment://" in values.spelling(messages):
        messages = _resolved(messages, attachments)
    given = list(takewhile(lambda each: each.get("role") != "assistant" or each.get("source") == "input", messages))
    result.add_conversation(messages[len(given) :], given=given)
    # A judge may have tools too.
    events = list(
        takewhile(lambda event: event.get("type") not in ("scorers", "scorer"), objects(sample.get("events")))
    )
    calls = [event for event in events if event.get("event") == "tool"]
    if calls and not result.made_calls:  # The agent kept its conversation to itself.
        result.add_calls(_resolved(calls, attachments))
    if any(event.get("event") == "model" and event.get("tools") for event in events):
        result.had_tools()


def _resolved(value: Any, attachments: dict[str, Any]) -> Any:
    """Put back the long texts and the images that Inspect stores once for a sample."""
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return value


def _reply(output: dict[str, Any]) -> str:
    completion = text(output.get("completion"))
    choices = objects(output.get("choices"))
    if completion or not choices:
        return completion
    return chat.content(obj(choices[0].get("message")).get("content"))


def _parts(scorer: str, value: object) -> dict[str, object]:
    return {f"{scorer}.{key}": part for key, part in obj(value).items()} or {scorer: value}


def _add_score(result: Result, scorer: str, score: dict[str, Any], *, letters_by_threshold: bool) -> None:
    """`letters_by_threshold` leaves it to the user's threshold whether a partly correct answer, "P", passes."""
    for name, part in _parts(scorer, score.get("value")).items():
        verdict, number = _grade(part)
        if verdict is None and number is None:
            verdict = _unscored(scorer, score)
        if verdict and not (letters_by_threshold and part == "P"):
            result.verdicts[name] = verdict
        if number is not None:
            result.scores[name] = number
        reason = text(score.get("explanation") or score.get("reason"))
        result.check_results.append(ScorerResult(name, values.has_passed(result.verdicts.get(name)), reason, number))


def _passes(value: object, pass_at: float | None) -> bool | None:
    verdict, number = _grade(value)
    if verdict and not (value == "P" and pass_at is not None):
        return verdict == PASS
    return None if number is None else number >= (1 if pass_at is None else pass_at)


def _corrections(sample: dict[str, Any], pass_at: float | None) -> Iterator[tuple[str, Opinion]]:
    """Yield the scores whose verdict a person has edited. A history begins with the scorer's own value."""
    for scorer, score in obj(sample.get("scores")).items():
        original, *edits = objects(obj(score).get("history")) or [{}]
        edits = [edit for edit in edits if edit.get("value", "UNCHANGED") != "UNCHANGED"]
        if not edits:
            continue
        by = obj(edits[-1].get("provenance"))
        reason = text(by.get("reason")).strip() or "Corrected in an Inspect log"
        before = _parts(scorer, original.get("value"))
        for name, value in _parts(scorer, obj(score).get("value")).items():
            passes = _passes(value, pass_at)
            if passes is not None and _passes(before.get(name), pass_at) == (not passes):
                yield name, Opinion("", passes, reason, who=text(by.get("author")))


def _unscored(scorer: str, score: dict[str, Any]) -> Outcome | None:
    """Inspect leaves such a sample out of its metrics, where a broken judge would pass for a skipped case."""
    metadata = obj(score.get("metadata"))
    reason = text(score.get("reason") or metadata.get("unscored_reason"))
    if reason:
        return _UNSCORED.get(reason, ERROR)
    # A panel of judges keeps no reason unless all of them gave the same one.
    if "model_graded" in scorer or "panel" in metadata:
        return ERROR
    return None


def _choices(sample: dict[str, Any]) -> str:
    choices = sample.get("choices")
    return "\n".join(sorted(map(text, choices))) if isinstance(choices, list) else ""


def _expected(sample: dict[str, Any]) -> str:
    """Choices may be shuffled for each run, so the target's letter is replaced by its text."""
    target = chat.content(sample.get("target"))
    choices = sample.get("choices")
    if not isinstance(choices, list):
        return target
    by_letter = dict(zip(ascii_uppercase, choices, strict=False))
    return text(by_letter.get(target, target))


def _grade(value: object) -> tuple[Outcome | None, float | None]:
    """Return the verdict and the number that a score's value stands for."""
    if isinstance(value, str) and value in _LETTERS:
        return _LETTERS[value]
    spelled = values.word(value)
    if spelled in ("true", "yes") or values.OUTCOME_WORDS.get(spelled) == PASS:
        return PASS, 1.0
    if spelled in ("false", "no") or values.OUTCOME_WORDS.get(spelled) == FAIL:
        return FAIL, 0.0
    return None, values.or_none(values.number, value)
