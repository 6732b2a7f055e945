"""terminal-bench's results.json, of a run or of one trial. A task is a case, and its unit tests only explain it.

A trial is an error if it has no verdict, or its agent never started.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, FAIL, PASS, Outcome
from evalstore.readers import fields, harness
from evalstore.readers.details import ScorerResult
from evalstore.readers.folders import document_at
from evalstore.readers.harness_results import Result, record_at, records_in, total
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.source import SourceFile
from evalstore.readers.values import earliest, label, obj, text

_OUTAGES = ("agent_installation_failed", "unknown_agent_error")
"""The tests run even after these, and fail because the agent never got to work."""


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    trials = document if isinstance(document, list) else obj(document).get("results", [document])
    rows = records_in(trials, f"{name}, trial")
    resolved = sum(trial.get("is_resolved") is True for _, trial in rows)
    stated = obj(document).get("n_resolved", resolved)
    if stated != resolved:
        raise EvalstoreError(
            f"{name} (terminal-bench) says that {stated} trials were resolved, but lists {resolved}.",
            "Record the file as terminal-bench wrote it.",
        )
    return _finish(FileReading(name, "terminal-bench results"), rows, options)


def read_lines(source: SourceFile, options: ReadOptions) -> FileReading:
    reading = FileReading(source.name, "terminal-bench results")
    return _finish(reading, list(source.rows(reading.cut_short)), options)


def read_files(folder: str, paths: Sequence[Path], options: ReadOptions) -> FileReading:
    if len(paths) > 1:
        names = [path.parent.name for path in reversed(paths)]
        raise EvalstoreError(
            f"The folder {folder} holds more than one terminal-bench run: {fields.listed(names, 4)}.",
            "Name the results.json of each run that you mean.",
        )
    return read_document(document_at(paths[0]), str(paths[0]), options)


def _finish(reading: FileReading, rows: list[tuple[int, Any]], options: ReadOptions) -> FileReading:
    results = []
    for row, value in rows:
        results.append(_result(row, record_at(value, f"{reading.name}, trial {row}", "task_id")))
    reading.began = earliest(*(result.record.get("trial_started_at") for result in results))
    # A map may still say where the rows are, as it must for a file that is read as a plain one.
    mapping = {field: path for field, path in options.map.items() if field != "rows"}
    return harness.finish(reading, results, options._replace(map=mapping), "trial")


def _result(row: int, trial: dict[str, Any]) -> Result:
    return Result(
        record=trial,
        row=row,
        id=label(trial["task_id"]),
        outcome=_outcome(trial),
        input=text(trial.get("instruction")),
        reason=_reason(trial),
        tokens=total(trial.get("total_input_tokens"), trial.get("total_output_tokens")),
        check_results=[
            ScorerResult(test, status == "passed") for test, status in obj(trial.get("parser_results")).items()
        ],
    )


def _outcome(trial: dict[str, Any]) -> Outcome:
    resolved = trial.get("is_resolved")
    if resolved is True:
        return PASS
    if resolved is None or trial.get("failure_mode") in _OUTAGES:
        return ERROR
    return FAIL


def _reason(trial: dict[str, Any]) -> str:
    lines = []
    mode = text(trial.get("failure_mode"))
    if mode not in ("", "unset", "none"):
        lines.append(mode)
    for test, status in obj(trial.get("parser_results")).items():
        if status != "passed":
            lines.append(f"{test}: {text(status)}")
    return "\n".join(lines)
