"""What every harness's results go through: the map, the deciding metric, stable ids and tags."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched
from operator import attrgetter

from evalstore.errors import EvalstoreError
from evalstore.model.grades import Opinion
from evalstore.model.spool import Spool
from evalstore.model.trial import ERROR, FAIL, PASS, SCORED, SKIP, Outcome, Trial
from evalstore.readers import details, fields, values
from evalstore.readers.harness_results import Result, ResultMapper
from evalstore.readers.reading import FileReading, ReadOptions, case_id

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
    """Fill in the reading's trials.

    `unit` is what messages call a row. `headline` lists the metrics that the harness prefers, and need not be
    filled in until `found` is used up. `unscored` is the outcome of a result with neither verdict nor score.
    """
    mapping = dict(options.map)
    chosen = mapping.pop("metric", None)
    if "filter" in mapping:
        raise EvalstoreError(f"{reading.name} ({reading.format}) has no filters.", "Remove `filter` from the map.")
    mapper = ResultMapper(mapping, reading.name, unit)
    results = _mapped(found, mapper, drop_verdicts=bool(chosen) or _has_no_verdict(options))
    if not results:
        raise EvalstoreError(
            f"{reading.name} ({reading.format}) has no cases.",
            "Check that the eval ran, and that the harness logs each sample.",
        )
    mapper.check(options.may_lack(only_errors=all(result.outcome == ERROR for result in results)))
    metric, others = _deciding_metric(reading, results, chosen, headline, options.settled.roles.get("metric"))
    _decide(reading, results, metric, options, unscored)
    has_bare_scores = any(result.outcome == SCORED for result in results)
    if metric and others and not has_bare_scores:
        reading.notes.append(
            f"{metric!r} decides pass or fail, not {fields.listed(others)}. Choose with --map metric=NAME."
        )
    _name_unnamed(reading, results, unit)
    _suffix_namesakes(reading, results)
    reading.corrections += _corrections(reading, results, unit)
    mapped_tags = {name.removeprefix("tags.") for name in mapping if name.startswith("tags.")}
    _drop_loose_tags(results, keep=mapped_tags)
    has_tools = details.has_tools(results, options)
    trials = _trials(results, has_tools=has_tools, maps_checks="checks" in mapping)
    reading.trials = trials if any(map(attrgetter("parked"), results)) else list(trials)
    return reading


def _mapped(found: Iterable[Result], mapper: ResultMapper, *, drop_verdicts: bool) -> list[Result]:
    """Apply the metadata and the user's map. `drop_verdicts` makes way for a metric that the user chose."""
    results: list[Result] = []
    spool = Spool()
    for batch in batched(found, _BATCH, strict=False):
        for result in batch:
            if result.metadata:
                case_type, tags = fields.traits(result.metadata)
                result.type = case_type or result.type
                result.tags = tags | result.tags
            if drop_verdicts and result.outcome not in (ERROR, SKIP):
                result.outcome = result.score = None
        mapper.apply(batch)
        for result in batch:
            result.record = result.metadata = {}  # They can be a thousand times the size of the rest.
            result.park(spool)
        results += batch
    return results


def _has_no_verdict(options: ReadOptions) -> bool:
    return options.map.get("passed") == fields.NOTHING


def are_verdicts(scores: Iterable[float | None], options: ReadOptions) -> bool:
    """Whether scores pass and fail as they stand: they are all 0 or 1, in a suite that has had no others."""
    if options.settled.scores_only or _has_no_verdict(options):
        return False
    return values.all_binary(scores)


def may_rise(metric: str) -> bool:
    """False for the metrics that are known to be better when lower."""
    return not re.search(_LOWER_IS_BETTER, metric.lower())


def _deciding_metric(
    reading: FileReading, results: list[Result], chosen: str | None, headline: Iterable[str], earlier: str | None
) -> tuple[str, list[str]]:
    """Return the metric that decides, and those that were passed over without the user's say.

    `earlier` decided the last time. It goes on deciding, wherever a new scorer is put.
    """
    counts: Counter[str] = Counter()
    for result in results:
        is_undecided = result.outcome is None and result.score is None
        if is_undecided or chosen is not None:
            for name in result.verdicts | result.scores:
                counts[name] += 1
    if chosen is not None:
        if chosen not in counts:
            raise fields.unmatched(reading.name, "metric", chosen, counts)
        reading.roles["metric"] = chosen
        return chosen, []
    rising = [name for name, _ in counts.most_common() if _is_rising(reading, name)]
    # A headline that nothing was scored by still decides: falling back would change the yardstick.
    preferred = [*headline, *rising]
    metric = preferred[0] if preferred else ""
    if earlier is not None and earlier in counts:
        metric = earlier
    if metric in counts:
        reading.roles["metric"] = metric
    return metric, [name for name in counts if name != metric]


def _is_rising(reading: FileReading, metric: str) -> bool:
    if metric in reading.better:
        return reading.better[metric] == "higher"
    return may_rise(metric)


def _decide(reading: FileReading, results: list[Result], metric: str, options: ReadOptions, unscored: Outcome) -> None:
    """Give an outcome to each result that has none: the metric's own verdict, or else one from its score."""
    waiting = _take_metric_verdicts(results, metric)
    scores = [result.scores.get(metric) if result.score is None else result.score for result in waiting]
    scores_are_verdicts = are_verdicts(scores, options) and any(score is not None for score in scores)
    has_threshold = options.pass_at is not None or scores_are_verdicts
    # Without verdicts, a metric is the headline score only if the user says so: its direction may be unknown.
    is_headline = has_threshold or options.settled.has_headline or "metric" in options.map
    has_verdicts = has_threshold or any(result.outcome in (PASS, FAIL) for result in results)
    if not has_verdicts and any(map(_has_any_score, results)):
        unscored = ERROR  # Where scores are all that there is, a result that has none was not graded.
    missing = 0
    for result, score in zip(waiting, scores, strict=True):
        lower = result.score is None and reading.better.get(metric) == "lower"
        if is_headline and not lower:
            result.score = score
        if has_threshold and score is not None:
            result.outcome = reading.verdict_by_score(score, options.pass_at, lower_is_better=lower)
        elif not has_threshold and _has_any_score(result):
            result.outcome = SCORED
        else:
            result.outcome = unscored
            result.lacks_score = True
            missing += 1
    # The rerun of one case may hold nothing but another failure of its judge.
    judge_may_have_failed = unscored == ERROR and metric
    if missing == len(results) and not judge_may_have_failed:
        raise _nothing_graded(reading, results)
    if missing:
        counted = "errors" if unscored == ERROR else "skipped"
        reading.notes.append(f"Results with no score count as {counted}: {missing}.")


def _take_metric_verdicts(results: list[Result], metric: str) -> list[Result]:
    """Fill in outcomes from the metric's own verdicts. Return the results that still have none."""
    waiting = []
    for result in results:
        if result.outcome is None:
            result.decided_by = metric
            result.outcome = result.verdicts.get(metric)
            if result.outcome is None:
                waiting.append(result)
    return waiting


def _corrections(reading: FileReading, results: list[Result], unit: str) -> Iterator[Opinion]:
    """Yield the corrections that decided a verdict."""
    for result in filter(attrgetter("corrections"), results):
        found = result.corrections and result.corrections.get(result.decided_by or "")
        if found and result.outcome == (PASS if found.passed else FAIL):
            place = f"{reading.name}, {unit} {result.row}"
            yield found._replace(case=result.id, output=result.unparked().output, place=place)


def _has_any_score(result: Result) -> bool:
    return result.score is not None or bool(result.scores)


def _nothing_graded(reading: FileReading, results: list[Result]) -> EvalstoreError:
    names: list[str] = []
    for result in results:
        names += result.scores
    remedy = "Score the run, or name the verdict with --map passed=PATH."
    if names:
        remedy += f" --map metric=NAME takes one of {fields.listed(names)}, if higher is better."
    return EvalstoreError(f"{reading.name} ({reading.format}) has no verdict or usable score for any case.", remedy)


def _name_unnamed(reading: FileReading, results: list[Result], unit: str) -> None:
    for result in results:
        if result.id:
            continue
        whole = result.unparked()
        identity = whole.identity or whole.input
        if not identity:
            raise EvalstoreError(
                f"{reading.name}, {unit} {result.row}: the case has no name, and no input to stand for one.",
                "Name the cases, or point to a stable id with --map id=PATH. A position would pair the wrong "
                "cases as soon as one is added.",
            )
        result.id = case_id(identity)


def _suffix_namesakes(reading: FileReading, results: list[Result]) -> None:
    """Add a hash to the ids that different cases share.

    Each suffix rests on as little as it can, so that it survives edits and other namesakes.
    """
    uses = Counter(map(attrgetter("id"), results))
    if len(uses) == len(results):
        return
    repeated = [result for result in results if uses[result.id] > 1]
    # Hashes stand for the texts, which may not all fit in memory.
    by_id: defaultdict[str, dict[int, set[int]]] = defaultdict(dict)
    for result in repeated:
        input, detail = _input_and_detail(result)
        by_id[result.id].setdefault(hash(input), set()).add(hash(detail))
    shared = []
    for result in repeated:
        input, detail = _input_and_detail(result)
        details_by_input = by_id[result.id]
        if len(details_by_input[hash(input)]) > 1:
            difference = input + detail
        elif len(details_by_input) > 1:
            difference = input
        else:
            continue
        shared.append(result.id)
        result.id += f" #{case_id(difference)[:8]}"
    if shared:
        reading.notes.append(
            f"Different cases share a name or an input, so each got a suffix: {fields.listed(shared, 3)}. "
            "Give them names of their own."
        )


def _input_and_detail(result: Result) -> tuple[str, str]:
    whole = result.unparked()
    return whole.input, f"{whole.expected}\0{whole.type}\0{whole.detail}"


def _drop_loose_tags(results: list[Result], keep: set[str]) -> None:
    """Drop tags that differ between repeats, or for nearly every case: they are no way to slice a report."""
    seen: defaultdict[str, dict[str, str]] = defaultdict(dict)
    loose = set()
    for result in filter(attrgetter("tags"), results):
        for key, value in result.tags.items():
            first_value = seen[key].setdefault(result.id, value)
            if value != first_value:
                loose.add(key)
    for key, by_case in seen.items():
        if fields.is_scattered(key, len(set(by_case.values())), len(by_case)):
            loose.add(key)
    loose -= keep
    if loose:
        for result in results:
            result.tags = {key: value for key, value in result.tags.items() if key not in loose}


def _reason(result: Result) -> str:
    """Return the deciding metric's reason, else those of the checks that made the result fail."""
    for check in result.check_results:
        if check.name == result.decided_by and check.reason:
            return check.reason
    if result.outcome == FAIL:
        failed = [check for check in result.check_results if check.passed is False and check.reason]
        return "\n".join(f"{check.name}: {check.reason}" for check in failed)
    return "Not scored." if result.lacks_score else ""


def _trials(results: list[Result], *, has_tools: bool, maps_checks: bool) -> Iterator[Trial]:
    for result in map(Result.unparked, results):
        assert result.outcome is not None
        reason = result.reason or _reason(result)
        # With so many keywords, the call alone would take a tenth of the time that reading a result does.
        yield Trial(
            result.id,
            result.outcome,
            result.type,
            result.variant,
            tuple(sorted(result.tags.items())) if result.tags else (),
            result.input,
            result.expected,
            result.output,
            reason,
            None if result.outcome in (ERROR, SKIP) else result.score,
            result.scores or None,
            result.latency,
            result.tokens,
            result.cost,
            result.trial,
            result.rerun,
            result.row,
            result.messages,
            result.calls_text(result.outcome, suite_has_tools=True) if has_tools else result.tool_calls,
            result.checks if maps_checks else details.checks_text(result.check_results, reason),
            result.contexts,
            result.model,
        )
