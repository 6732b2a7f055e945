"""lm-eval's metrics: their values for one sample, which way they point, and which one decides each task."""

import math
import re
from collections.abc import Mapping
from typing import Any, Literal

from evalstore.model.trial import ERROR, SCORED, SKIP
from evalstore.readers import fields, harness, values
from evalstore.readers.harness_results import Result
from evalstore.readers.reading import FileReading
from evalstore.readers.values import finite, number, obj, or_none

Direction = Literal["higher", "lower"]
_LOWER_IN_OWN_TASKS = re.compile(r"_bias$|bias_score|^pct_|^likelihood_diff$|^difference_male_female$")


def sample_value(metric: str, value: Any) -> float | None:
    """A sample holds a log-likelihood where the summary has a perplexity, and that points the other way."""
    if metric == "perplexity":
        value = [value, 1]
    elif metric not in ("word_perplexity", "byte_perplexity", "bits_per_byte"):
        # lm-eval writes as text a number that JSON cannot take, such as a float32.
        return or_none(number, value) if isinstance(value, str) else finite(value)
    likelihood, units = map(finite, value) if isinstance(value, list) and len(value) == 2 else (None, None)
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
    found = {}
    for task, results in tasks.items():
        names = dict.fromkeys(name for result in results for name in result.scores)
        found[task] = {name: _stated(summary, task, name) or _guessed(task, name) for name in names}
    return found


def _deciding(directions: Mapping[str, Direction], chosen: str | None) -> str:
    if chosen in directions:
        return str(chosen)
    rising = [name for name, direction in directions.items() if direction == "higher"]
    return next(iter([*rising, *directions]), "")


def _decide(
    reading: FileReading, results: list[Result], metric: str, pass_at: float | None, *, lower: bool, named: bool
) -> None:
    scores = [result.scores.get(metric) for result in results]
    binary = values.all_binary(scores)
    # `pass_at` is one number for all tasks, and is a ceiling only for a metric that the user has named.
    threshold = None if lower and (binary or not named) else pass_at
    for result, score in zip(results, scores, strict=True):
        if score is None:
            # A task can have no metric for single samples. One sample without its task's metric is a failed grading.
            result.outcome, result.reason = ERROR if metric else SKIP, "Not scored."
        elif threshold is None and not binary:
            result.outcome, reading.by_score = SCORED, True
        else:
            result.outcome = reading.verdict_by_score(score, threshold, lower_is_better=lower)
        if not lower and (named or result.outcome != SCORED):
            result.score = score


def decide_tasks(
    reading: FileReading,
    tasks: Mapping[str, list[Result]],
    summary: Mapping[str, Any],
    chosen: str | None,
    pass_at: float | None,
) -> None:
    """Give each task its verdicts by a metric of its own: the chosen one if it has that, else its first."""
    directions = _directions(tasks, summary)
    known = [name for names in directions.values() for name in names]
    if chosen is not None and chosen not in known:
        raise fields.unmatched(reading.name, "metric", chosen, known)
    if not known:
        return
    metrics = {task: _deciding(names, chosen) for task, names in directions.items()}
    for task, metric in metrics.items():
        lower = directions[task].get(metric) == "lower"
        _decide(reading, tasks[task], metric, pass_at, lower=lower, named=metric == chosen)
    reading.pass_at = pass_at
    deciding = dict.fromkeys(filter(None, metrics.values()))
    if chosen is None and (others := [name for name in known if name not in deciding]):
        reading.notes.append(
            f"Pass or fail goes by {fields.listed(deciding)}, not {fields.listed(others)}. "
            "Choose with --map metric=NAME."
        )
    if unscored := [task for task, metric in metrics.items() if not metric]:
        reading.notes.append(f"Tasks with no score for single samples count as skipped: {fields.listed(unscored)}.")
    if guessed := [metric for task, metric in metrics.items() if metric and not _stated(summary, task, metric)]:
        reading.notes.append(
            f"Which way is better for {fields.listed(guessed)} was guessed from the name. lm-eval's results_*.json "
            "says it: keep that file beside the samples, and both under their own names."
        )


def state_directions(reading: FileReading, tasks: Mapping[str, list[Result]], summary: Mapping[str, Any]) -> None:
    """Fill in `reading.better`. A name that points both ways in one run becomes TASK.NAME in each task."""
    directions = _directions(tasks, summary)
    ways = {(name, direction) for names in directions.values() for name, direction in names.items()}
    for task, names in directions.items():
        for name, direction in names.items():
            own = f"{task}.{name}" if {(name, "higher"), (name, "lower")} <= ways else name
            if direction == "lower" or _stated(summary, task, name):
                reading.better[own] = direction
            for result in tasks[task] if own != name else ():
                if name in result.scores:
                    result.scores[own] = result.scores.pop(name)
