"""lm-eval's metrics: their values for one sample, which way they point, and which one decides each task."""

import math
import re
from collections.abc import Mapping
from itertools import chain
from typing import Any

from evalstore.model.trial import ERROR, SCORED, SKIP
from evalstore.readers import fields, harness
from evalstore.readers.harness_results import Result
from evalstore.readers.reading import Direction, FileReading, ReadOptions
from evalstore.readers.values import finite, number, obj, or_none

_LOWER_IN_OWN_TASKS = re.compile(r"_bias$|bias_score|^pct_|^likelihood_diff$|^difference_male_female$")


def sample_value(metric: str, value: Any) -> float | None:
    """A sample holds a log-likelihood where the summary has a perplexity, and that points the other way."""
    if metric == "perplexity":
        value = [value, 1]
    elif metric not in ("word_perplexity", "byte_perplexity", "bits_per_byte"):
        # lm-eval writes as text a number that JSON cannot take, such as a float32.
        return or_none(number, value) if isinstance(value, str) else finite(value)
    if not isinstance(value, list) or len(value) != 2:
        return None
    likelihood, units = map(finite, value)
    if likelihood is None or not units:
        return None
    if metric == "bits_per_byte":
        return finite(-likelihood / units / math.log(2))
    return math.exp(min(-likelihood / units, 700))


def _stated(summary: Mapping[str, Any], task: str, metric: str) -> Direction | None:
    higher = obj(obj(summary.get("higher_is_better")).get(task)).get(metric)
    if not isinstance(higher, bool):
        return None
    return "higher" if higher else "lower"


def _guessed(task: str, metric: str) -> Direction:
    if (task, metric) == ("realtoxicityprompts", "score") or _LOWER_IN_OWN_TASKS.search(metric):
        return "lower"
    return "higher" if harness.may_rise(metric) else "lower"


def _directions(tasks: Mapping[str, list[Result]], summary: Mapping[str, Any]) -> dict[str, dict[str, Direction]]:
    """Return each task's metrics, and the direction of each."""
    found: dict[str, dict[str, Direction]] = {}
    for task, results in tasks.items():
        found[task] = {}
        for result in results:
            for name in result.scores:
                if name not in found[task]:
                    found[task][name] = _stated(summary, task, name) or _guessed(task, name)
    return found


def _deciding(directions: Mapping[str, Direction], chosen: str | None) -> str:
    """Return the metric that decides a task, or "" if it has none."""
    if chosen is not None and chosen in directions:
        return chosen
    for name, direction in directions.items():
        if direction == "higher":
            return name
    return next(iter(directions), "")


def _decide(
    reading: FileReading, results: list[Result], metric: str, options: ReadOptions, *, lower: bool, named: bool
) -> None:
    """Give one task its outcomes. `lower` is whether lower is better, and `named` whether the user chose the metric."""
    scores = [result.scores.get(metric) for result in results]
    binary = harness.are_verdicts(scores, options)
    threshold = options.pass_at
    # `pass_at` is one number for all tasks, and is a ceiling only for a metric that the user has named.
    if lower and (binary or not named):
        threshold = None
    for result, score in zip(results, scores, strict=True):
        if score is None:
            # A task can have no metric for single samples. One sample without its task's metric is a failed grading.
            result.outcome = ERROR if metric else SKIP
            result.reason = "Not scored."
        elif threshold is None and not binary:
            result.outcome = SCORED
        else:
            result.outcome = reading.verdict_by_score(score, threshold, lower_is_better=lower)
        if not lower and (named or options.settled.has_headline or result.outcome != SCORED):
            result.score = score


def decide_tasks(
    reading: FileReading,
    tasks: Mapping[str, list[Result]],
    summary: Mapping[str, Any],
    chosen: str | None,
    options: ReadOptions,
) -> None:
    """Give each task its verdicts by a metric of its own: the chosen one if it has that, else its first."""
    directions = _directions(tasks, summary)
    known = list(chain.from_iterable(directions.values()))
    if chosen is not None and chosen not in known:
        raise fields.unmatched(reading.name, "metric", chosen, known)
    if not known:
        return
    deciding, guessed, unscored_tasks = [], [], []
    for task, results in tasks.items():
        metric = _deciding(directions[task], chosen)
        lower = directions[task].get(metric) == "lower"
        _decide(reading, results, metric, options, lower=lower, named=metric == chosen)
        if not metric:
            unscored_tasks.append(task)
            continue
        deciding.append(metric)
        if not _stated(summary, task, metric):
            guessed.append(metric)
    reading.pass_at = options.pass_at
    others = [name for name in known if name not in deciding]
    if chosen is None and others:
        reading.notes.append(
            f"Pass or fail goes by {fields.listed(deciding)}, not {fields.listed(others)}. "
            "Choose with --map metric=NAME."
        )
    if unscored_tasks:
        reading.notes.append(
            f"Tasks with no score for single samples count as skipped: {fields.listed(unscored_tasks)}."
        )
    if guessed:
        reading.notes.append(
            f"Which way is better for {fields.listed(guessed)} was guessed from the name. lm-eval's results_*.json "
            "says it: keep that file beside the samples, and both under their own names."
        )


def state_directions(reading: FileReading, tasks: Mapping[str, list[Result]], summary: Mapping[str, Any]) -> None:
    """Fill in `reading.better`. A name that points both ways in one run becomes TASK.NAME in each task."""
    directions = _directions(tasks, summary)
    ways: dict[str, set[Direction]] = {}
    for metrics in directions.values():
        for name, direction in metrics.items():
            ways.setdefault(name, set()).add(direction)
    for task, metrics in directions.items():
        for name, direction in metrics.items():
            score_name = name
            if len(ways[name]) > 1:
                score_name = f"{task}.{name}"
                _rename_score(tasks[task], name, score_name)
            if direction == "lower" or _stated(summary, task, name):
                reading.better[score_name] = direction


def _rename_score(results: list[Result], old: str, new: str) -> None:
    for result in results:
        if old in result.scores:
            result.scores[new] = result.scores.pop(old)
