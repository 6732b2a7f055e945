"""Harbor's result.json files. A job runs some tasks, and each attempt at one is a trial with a folder of its own.

Attempts are repeats, and the agent with its model is the variant. A reward that Harbor disregards is an error; an agent
that timed out keeps its reward. A job's file shortens long task names, so prefer the folder.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, FAIL, PASS, SCORED
from evalstore.readers import fields, harness, values
from evalstore.readers.details import ScorerResult
from evalstore.readers.folders import document_at, optional_document
from evalstore.readers.harness_results import Result, record_at, records_in, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.shards import NamedTrials
from evalstore.readers.source import SourceFile
from evalstore.readers.values import earliest, label, named_numbers, number, obj, objects, or_none, text

_OUTAGE = re.compile(
    r"^(Unknown)?A(pi|PI)|^Timeout$|Connection|RateLimit|Server|Unavailable|Authentication|Permission|Budget"
    r"|^(Model)?NotFound|BadRequest|Unprocessable|Unsupported|Verifier|RewardFile|Cancelled"
)
"""The exceptions after which Harbor disregards a reward. Newer trials say so themselves, in `reward_valid`."""
_LONGEST_WHOLE_NAME = 29
"""A trial's name keeps 32 characters of its task's, less any dashes and underscores at their end."""
_NO_DATASET = "adhoc"
_PARTIAL_REWARD = "A reward below 1 fails, as in Harbor. Choose another threshold with --pass-at."


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    if _is_job(document):
        return _read_job(document, name, options)
    trials = document if isinstance(document, list) else [document]
    return _finish(NamedTrials(name, "Harbor trials"), records_in(trials, f"{name}, trial"), options)


def read_lines(source: SourceFile, options: ReadOptions) -> FileReading:
    reading = NamedTrials(source.name, "Harbor trials")
    return _finish(reading, list(source.rows(reading.cut_short)), options)


def read_files(folder: str, paths: Sequence[Path], options: ReadOptions) -> FileReading:
    documents = [document_at(path) for path in paths]
    if len(documents) == 1:
        return read_document(documents[0], str(paths[0]), options)
    if any(map(_is_job, documents)):
        names = [path.parent.name for path in reversed(paths)]
        raise EvalstoreError(
            f"The folder {folder} holds more than one Harbor job: {fields.listed(names, 4)}.",
            "Name the folder of the job that you mean.",
        )
    return read_document(documents, folder, options)


def _is_job(document: object) -> bool:
    return "n_total_trials" in obj(document)


def _read_job(job: dict[str, Any], name: str, options: ReadOptions) -> FileReading:
    """The trials' own results are preferred, since the job's file has neither whole task names nor messages."""
    reading = NamedTrials(name, "Harbor job")
    summarised = _summarised_trials(job)
    trials = objects(job.get("trial_results")) or _trials_beside(Path(name), summarised)
    if not trials:
        trials = summarised
        _refuse_cut_names(trials, name)
        reading.notes.append(
            "Not all of the trials' folders are beside the job's file, so tasks are named after their trials. "
            "Record the job's folder to get their own names, messages and costs."
        )
    planned = or_none(number, job.get("n_total_trials")) or 0
    if len(trials) < planned:
        reading.cut_short(f"{len(trials)} of the job's {planned:.0f} trials have a result")
    return _finish(reading, list(enumerate(trials, 1)), options)


def _summarised_trials(job: dict[str, Any]) -> list[dict[str, Any]]:
    """Rebuild what can be known of each trial from the job's lists of trial names, by reward and by exception."""
    trials = []
    for key, stats in obj(obj(job.get("stats")).get("evals")).items():
        rewards = _rewards_by_trial(obj(stats))
        exceptions = _exceptions_by_trial(obj(stats))
        system, _, dataset = key.rpartition("__")
        agent, _, model = system.partition("__")
        for trial_name in sorted(rewards.keys() | exceptions.keys()):
            trial = {
                "trial_name": trial_name,
                "task_name": trial_name.rpartition("__")[0] or trial_name,
                "source": None if dataset == _NO_DATASET else dataset,
                "agent_info": {"name": agent, "model_info": {"name": model}},
                "verifier_result": {"rewards": rewards.get(trial_name)},
                "exception_info": exceptions.get(trial_name),
            }
            trials.append(trial)
    return trials


def _rewards_by_trial(stats: dict[str, Any]) -> dict[str, dict[str, float | None]]:
    rewards: defaultdict[str, dict[str, float | None]] = defaultdict(dict)
    for reward, names_by_value in obj(stats.get("reward_stats")).items():
        for value, names in obj(names_by_value).items():
            for trial_name in _names(names):
                rewards[trial_name][reward] = or_none(number, value)
    return rewards


def _exceptions_by_trial(stats: dict[str, Any]) -> dict[str, dict[str, str]]:
    exceptions = {}
    for kind, names in obj(stats.get("exception_stats")).items():
        for trial_name in _names(names):
            exceptions[trial_name] = {"exception_type": kind}
    return exceptions


def _names(value: object) -> list[str]:
    return list(map(label, value)) if isinstance(value, list) else []


def _trials_beside(job_file: Path, summarised: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the results in the job's folders, or none unless each trial that the job lists has one."""
    paths = {path.parent.name: path for path in job_file.parent.glob("*/result.json")}
    trials = []
    for trial in summarised:
        path = paths.get(trial["trial_name"])
        if path is None:
            return []
        trials.append(record_at(document_at(path), str(path)))
    return trials


def _refuse_cut_names(trials: list[dict[str, Any]], name: str) -> None:
    """Tasks whose names were cut to the same start would pass for attempts at one, and excuse each other's failures."""
    attempts = Counter((trial["task_name"], _variant(trial)) for trial in trials)
    of_whole_names = [count for (task, _), count in attempts.items() if len(task) <= _LONGEST_WHOLE_NAME]
    usual = max(of_whole_names, default=1)
    for (task, _), count in attempts.items():
        if count > usual:
            raise EvalstoreError(
                f"{name} (Harbor job) shortens long task names, so the {count} trials of {task!r} may be of "
                "different tasks.",
                "Record the job's folder, with each trial's result.json in it.",
            )


def _finish(reading: NamedTrials, rows: list[tuple[int, Any]], options: ReadOptions) -> FileReading:
    results = []
    for row, value in rows:
        trial = record_at(value, f"{reading.name}, trial {row}", "task_name")
        results.append(_result(row, trial))
        if trial.get("trial_name"):
            reading.trial_names.add(label(trial["trial_name"]))
    main = _main_reward(results, options)
    for result in results:
        if result.outcome is None:
            _grade(result, main, reading, options)
    reading.began = earliest(*(result.record.get("started_at") for result in results))
    explained = (_with_logs(result, Path(reading.name)) for result in results)
    return harness.finish(reading, explained, options, "trial", headline=["reward"], unscored=ERROR)


def _with_logs(result: Result, source: Path) -> Result:
    """Add the agent's trajectory and the verifier's tests from the trial's folder, if that is at hand."""
    name = Path(label(result.record.get("trial_name"))).name
    # What was named is the job's folder, the job's file, or the trial's own file.
    folders = [job / name for job in (source, source.parent, source.absolute().parent.parent)]
    folder = next(filter(os.path.isdir, folders), None)
    if not name or folder is None:
        return result
    steps = objects(obj(optional_document(folder / "agent" / "trajectory.json")).get("steps"))
    if steps:
        result.add_conversation(list(_messages(steps)))
        result.had_tools()
    for test in objects(obj(obj(optional_document(folder / "verifier" / "ctrf.json")).get("results")).get("tests")):
        held = values.has_passed(values.or_none(values.verdict, test.get("status")))
        result.check_results.append(ScorerResult(text(test.get("name")), held, text(test.get("message"))))
    return result


def _messages(steps: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A step of a trajectory holds the results of its own calls."""
    for step in steps:
        yield step | {"role": step.get("source")}
        for observed in objects(obj(step.get("observation")).get("results")):
            yield {"role": "tool", "content": observed.get("content"), "tool_call_id": observed.get("source_call_id")}


def _result(row: int, trial: dict[str, Any]) -> Result:
    # A task with several steps keeps its exceptions and its usage in them.
    parts = [trial, *objects(trial.get("step_results"))]
    exceptions = objects([part.get("exception_info") for part in parts])
    usage = objects([trial.get("agent_result")]) or objects([part.get("agent_result") for part in parts])
    dataset = label(trial.get("source"))
    result = Result(
        record=trial,
        row=row,
        id=label(trial["task_name"]),
        detail=dataset,
        variant=_variant(trial),
        model=_model(trial),
        tags={"dataset": dataset} if dataset else {},
        reason="\n".join(map(_message, exceptions)),
        latency=total(*(_seconds(obj(part.get("agent_execution"))) for part in parts)),
        tokens=total(*(total(each.get("n_input_tokens"), each.get("n_output_tokens")) for each in usage)),
        cost=total(*(each.get("cost_usd") for each in usage)),
    )
    rewards = named_numbers(obj(trial.get("verifier_result")).get("rewards"))
    if rewards and _reward_counts(trial, exceptions):
        result.scores = rewards
    else:
        result.outcome = ERROR
        result.reason = result.reason or "The verifier gave no reward."
    return result


def _reward_counts(trial: dict[str, Any], exceptions: list[dict[str, Any]]) -> bool:
    """An agent that timed out or crashed is still verified, and its reward stands."""
    if "reward_valid" in trial:
        return trial["reward_valid"] is True
    return not any(_OUTAGE.search(text(exception.get("exception_type"))) for exception in exceptions)


def _main_reward(results: list[Result], options: ReadOptions) -> str | None:
    """Harbor goes by the reward called `reward`, or else the only one. The one that decided before goes on."""
    names: set[str] = set()
    for result in results:
        names.update(result.scores)
    earlier = options.settled.roles.get("metric")
    if earlier and (earlier in names or options.settled.is_same_version):
        return earlier
    if "reward" in names:
        return "reward"
    return names.pop() if len(names) == 1 else None


def _grade(result: Result, main: str | None, reading: FileReading, options: ReadOptions) -> None:
    """Harbor calls a trial passing if its main reward is 1."""
    score_decides = options.pass_at is not None
    if main is None:
        if not (score_decides and "score" in options.map):
            result.outcome = SCORED
        return
    if main not in result.scores:
        result.outcome = ERROR
        result.reason = result.reason or f"The verifier gave no {main!r}."
        return
    reading.roles["metric"] = main
    reading.better[main] = "higher"
    if score_decides:
        result.score = result.scores[main]
        return
    result.outcome = PASS if result.scores[main] >= 1 else FAIL
    if 0 < result.scores[main] < 1 and _PARTIAL_REWARD not in reading.notes:
        reading.notes.append(_PARTIAL_REWARD)


def _variant(trial: dict[str, Any]) -> str:
    """Even a lone agent is named: the trials of another may be in the next file."""
    model = _model(trial)
    name = label(obj(trial.get("agent_info")).get("name"))
    return f"{name}/{model}" if model else name


def _model(trial: dict[str, Any]) -> str:
    return label(obj(obj(trial.get("agent_info")).get("model_info")).get("name"))


def _message(exception: dict[str, Any]) -> str:
    kind = text(exception.get("exception_type"))
    message = text(exception.get("exception_message"))
    return f"{kind}: {message}" if message else kind


def _seconds(timing: dict[str, Any]) -> float | None:
    try:
        elapsed = datetime.fromisoformat(timing["finished_at"]) - datetime.fromisoformat(timing["started_at"])
    except KeyError, TypeError, ValueError:
        return None
    return elapsed.total_seconds()
