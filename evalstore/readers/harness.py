"""What every harness's results go through: the map, the deciding metric, stable ids and tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, SKIP, Outcome, Trial
from evalstore.readers import fields
from evalstore.readers.harness_results import Result, ResultMapper
from evalstore.readers.reading import FileReading, ReadOptions, case_id
from evalstore.readers.verdicts import all_binary, by_score

_BATCH = 32
_LOWER_IS_BETTER = (
    r"perplexity|bits_per|brier|noise_sensitivity|harmful|malicious|toxic|hallucinat|(^|_)(ter|wer|cer|loss)$"
)


def finish(
    reading: FileReading,
    found: Iterable[Result],
    options: ReadOptions,
    unit: str,
    headline: Iterable[str] = (),
    unscored: Outcome = SKIP,
) -> FileReading:
    """Fill in the reading. `headline` lists the metrics that the harness prefers; `unit` is what rows are."""
    mapping = fields.checked_map(options.map)
    chosen = mapping.pop("metric", None)
    if "filter" in mapping:
        raise EvalstoreError(f"{reading.name} ({reading.format}) has no filters.", "Remove `filter` from the map.")
    mapper = ResultMapper(mapping, reading.name, unit)
    results: list[Result] = []
    remaining = iter(found)
    while batch := list(islice(remaining, _BATCH)):
        for result in batch:
            kind, tags = fields.traits(result.metadata)
            result.type, result.tags = kind or result.type, tags | result.tags
            if chosen and result.outcome not in (ERROR, SKIP):
                result.outcome = result.score = None
        mapper.apply(batch)
        for result in batch:
            result.record = result.metadata = {}  # They can be a thousand times the size of the rest.
        results += batch
    if not results:
        raise EvalstoreError(
            f"{reading.name} ({reading.format}) has no cases.",
            "Check that the eval ran, and that the harness logs each sample.",
        )
    mapper.check()
    metric, others = _metric(reading, results, chosen, headline)
    _decide(reading, results, metric, options, unscored)
    if metric and others and not any(result.outcome == SCORED for result in results):
        reading.notes.append(
            f"{metric!r} decides pass or fail, not {fields.listed(others)}. Choose with --map metric=NAME."
        )
    _identify(reading, results, unit)
    _drop_loose_tags(results, keep={name.partition(".")[2] for name in mapping if name.startswith("tags.")})
    reading.trials = [_trial(result) for result in results]
    return reading


def may_rise(metric: str) -> bool:
    """False for the metrics that are known to be better when lower."""
    return not re.search(_LOWER_IS_BETTER, metric.lower())


def _metric(
    reading: FileReading, results: list[Result], chosen: str | None, headline: Iterable[str]
) -> tuple[str, list[str]]:
    """Return the metric that decides, and those that were passed over without the user's say."""
    if chosen is None:
        results = [result for result in results if result.outcome is None and result.score is None]
    counts = Counter(name for result in results for name in result.verdicts | result.scores)
    if chosen is not None:
        if chosen not in counts:
            raise fields.unmatched(reading.name, "metric", chosen, counts)
        return chosen, []
    rising = [name for name, _ in counts.most_common() if _may_rise(reading, name)]
    # A headline that nothing was scored by still decides: falling back would change the yardstick.
    metric = next(iter([*headline, *rising]), "")
    return metric, [name for name in counts if name != metric]


def _may_rise(reading: FileReading, metric: str) -> bool:
    return reading.better[metric] == "higher" if metric in reading.better else may_rise(metric)


def _decide(reading: FileReading, results: list[Result], metric: str, options: ReadOptions, unscored: Outcome) -> None:
    waiting = []
    for result in results:
        if result.outcome is None:
            result.reason = result.reason or result.reasons.get(metric, "")
            result.outcome = result.verdicts.get(metric)
            if result.outcome is None:
                waiting.append(result)
    scores = [result.scores.get(metric) if result.score is None else result.score for result in waiting]
    has_threshold = options.pass_at is not None or (all_binary(scores) and any(s is not None for s in scores))
    # Without verdicts, a metric is the headline score only if the user says so: its direction may be unknown.
    is_headline = has_threshold or "metric" in fields.checked_map(options.map)
    # Where scores give no verdicts, a blank is a missing score, and the case did run.
    has_verdicts = has_threshold or any(result.outcome in (PASS, FAIL) for result in results)
    has_only_scores = not has_verdicts and any(result.scores or result.score is not None for result in results)
    missing = 0
    for result, score in zip(waiting, scores, strict=True):
        lower = result.score is None and reading.better.get(metric) == "lower"
        if is_headline and not lower:
            result.score = score
        if score is not None and has_threshold:
            result.outcome = by_score(reading, score, options.pass_at, lower_is_better=lower)
        elif has_only_scores or (not has_threshold and (score is not None or result.scores)):
            result.outcome, reading.by_score = SCORED, True
        else:
            result.outcome, result.reason = unscored, result.reason or "Not scored."
            missing += 1
    # The rerun of one case may hold nothing but another failure of its judge.
    if missing == len(results) and not (unscored == ERROR and metric):
        remedy = "Score the run, or name the verdict with --map passed=PATH."
        if names := [name for result in results for name in result.scores]:
            remedy += f" --map metric=NAME takes one of {fields.listed(names)}, if higher is better."
        raise EvalstoreError(f"{reading.name} ({reading.format}) has no verdict or usable score for any case.", remedy)
    if missing:
        counted = "errors" if unscored == ERROR else "skipped"
        reading.notes.append(f"Results with no score count as {counted}: {missing}.")


def _identify(reading: FileReading, results: list[Result], unit: str) -> None:
    for result in results:
        if not (result.id or result.identity or result.input):
            raise EvalstoreError(
                f"{reading.name}, {unit} {result.row}: the case has no name, and no input to stand for one.",
                "Name the cases, or point to a stable id with --map id=PATH. A position would pair the wrong "
                "cases as soon as one is added.",
            )
        result.id = result.id or case_id(result.identity or result.input)
    inputs: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    rests = [f"{result.expected}\0{result.type}\0{result.detail}" for result in results]
    for result, rest in zip(results, rests, strict=True):
        inputs[result.id][result.input].add(rest)
    shared = []
    # Each suffix rests on as little as it can, so that it survives edits and other namesakes.
    for result, rest in zip(results, rests, strict=True):
        namesakes = inputs[result.id]
        if len(namesakes[result.input]) > 1 or len(namesakes) > 1:
            shared.append(result.id)
            own = result.input + rest if len(namesakes[result.input]) > 1 else result.input
            result.id += f" #{case_id(own)[:8]}"
    if shared:
        reading.notes.append(
            f"Different cases share a name or an input, so each got a suffix: {fields.listed(shared, 3)}. "
            "Give them names of their own."
        )


def _drop_loose_tags(results: list[Result], keep: set[str]) -> None:
    """Metadata that differs between repeats, or for nearly every case, is no way to slice a report."""
    seen: defaultdict[str, dict[str, str]] = defaultdict(dict)
    loose = set()
    for result in results:
        for key, value in result.tags.items():
            if seen[key].setdefault(result.id, value) != value:
                loose.add(key)
    for key, by_case in seen.items():
        if fields.is_scattered(key, len(set(by_case.values())), len(by_case)):
            loose.add(key)
    if loose := loose - keep:
        for result in results:
            result.tags = {key: value for key, value in result.tags.items() if key not in loose}


def _trial(result: Result) -> Trial:
    assert result.outcome is not None
    return Trial(
        id=result.id,
        outcome=result.outcome,
        type=result.type,
        variant=result.variant,
        tags=tuple(sorted(result.tags.items())),
        input=result.input,
        expected=result.expected,
        output=result.output,
        reason=result.reason,
        score=None if result.outcome in (ERROR, SKIP) else result.score,
        scores=result.scores or None,
        latency=result.latency,
        tokens=result.tokens,
        cost=result.cost,
        trial=result.trial,
        rerun=result.rerun,
        row=result.row,
    )
