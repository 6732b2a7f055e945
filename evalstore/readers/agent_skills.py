"""Agent-skill evals, as skill-creator and agentskills.io lay them out.

A scenario is a task. It is run in arms, such as `with_skill` and `without_skill`, and each run's grading.json says
which of the scenario's assertions held. benchmark.json gathers the runs. Each assertion of a scenario is a case.

The scenario is the type, arms such as `with_skill` are variants, and runs are repeats. A file that disagrees with its
own totals is refused, and so is one with only averages.
"""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, Outcome
from evalstore.readers import harness, values
from evalstore.readers.folders import document_at
from evalstore.readers.harness_results import Result, record_at, records_in, repeat_number
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.values import finite, label, obj, text

_FORMAT = "agent-skill evals"
_RUN_FOLDER = re.compile(r"run[-_]?(\d{1,9})")
_ARM_FOLDER = re.compile(r"(with|without|no|old|new)[-_]skills?([-_].*)?|baseline")
_SCENARIO_FOLDER = re.compile(r"eval[-_](?!(results?|runs?|outputs?|workspace)$).+")
_OTHER_FOLDER = re.compile(r"outputs|iteration[-_]\w+")


class _Run(NamedTuple):
    scenario: str
    arm: str = ""
    number: int | None = None


def read_document(document: Any, name: str, options: ReadOptions) -> FileReading:
    document = record_at(document, name)
    if "runs" in document or "run_summary" in document:
        results = _from_benchmark(document, name)
    else:
        results = _from_grading(document, _run_of_grading(document, Path(name)), name)
    return harness.finish(FileReading(name, _FORMAT), results, options, "assertion")


def read_files(folder: str, paths: Sequence[Path], options: ReadOptions) -> FileReading:
    results = []
    seen: dict[_Run, Path] = {}
    for path in paths:
        grading = record_at(document_at(path), str(path))
        run = _run_of_grading(grading, path)
        if run in seen:
            raise EvalstoreError(
                f"The folder {folder} holds one run of {run.scenario!r} twice: {seen[run]} and {path}.",
                "Name the folder of one iteration. Repeats go in folders such as run-1 and run-2.",
            )
        seen[run] = path
        results += _from_grading(grading, run, str(path))
    return harness.finish(FileReading(folder, _FORMAT), results, options, "assertion")


def _run_of_grading(grading: dict[str, Any], path: Path) -> _Run:
    """Go up from a file such as iteration-2/eval-menu/with_skill/run-1/grading.json, as far as the scenario."""
    stated = _stated_run(grading)
    if path.suffix != ".json":
        return stated  # A pipe or a temporary file, whose folder says nothing.
    arm, number = "", stated.number
    for folder in Path(os.path.abspath(path)).parents:
        numbered = _RUN_FOLDER.fullmatch(folder.name)
        if numbered:
            number = int(numbered[1])
        elif _OTHER_FOLDER.fullmatch(folder.name):
            continue
        elif not arm and (folder.name == stated.arm or _is_arm(folder)):
            arm = folder.name
        else:
            break
    if not arm and _ARM_FOLDER.fullmatch(folder.parent.name):
        arm = folder.parent.name
    # Files with other names may be several scenarios in one folder.
    scenario = folder.name if path.name == "grading.json" else f"{folder.name}/{path.stem}"
    return _Run(scenario, arm or stated.arm, number)


def _is_arm(folder: Path) -> bool:
    """An arm may have any name, so long as it is inside a scenario's folder."""
    if _ARM_FOLDER.fullmatch(folder.name):
        return True
    return _is_scenario(folder.parent) and not _is_scenario(folder)


def _is_scenario(folder: Path) -> bool:
    return bool(_SCENARIO_FOLDER.fullmatch(folder.name)) or (folder / "eval_metadata.json").is_file()


def _stated_run(record: dict[str, Any]) -> _Run:
    scenario = label(record.get("eval_name"))
    eval_id = label(record.get("eval_id"))
    if not scenario:
        scenario = f"eval-{eval_id}" if eval_id.isdigit() else eval_id
    return _Run(scenario, label(record.get("configuration")), repeat_number(record.get("run_number")))


def _from_grading(grading: dict[str, Any], run: _Run, place: str) -> list[Result]:
    results = _assertions(grading, run, place)
    if not results:
        raise EvalstoreError(
            f"{place} ({_FORMAT}) has no graded assertions.",
            "List them under `expectations` or `assertion_results`, each with `text`, `passed` and `evidence`.",
        )
    _check_totals(results, obj(grading.get("summary")) or grading, place)
    return results


def _from_benchmark(benchmark: dict[str, Any], name: str) -> list[Result]:
    records = records_in(benchmark.get("runs"), f"{name}, run", "configuration")
    if not records:
        raise EvalstoreError(
            f"{name} ({_FORMAT}) has only each arm's averages, and no `runs`.",
            "Record the iteration's folder, which has a grading.json for each run.",
        )
    results = []
    for number, record in records:
        place = f"{name}, run {number}"
        run = _stated_run(record)
        if not run.scenario:
            raise EvalstoreError(f"{place}: no `eval_name` or `eval_id`.", "Name the scenario of each run.")
        totals = obj(record.get("result")) or obj(record.get("summary")) or record
        cases = _assertions(record, run, place)
        if not cases:
            cases = [_whole_scenario(record, totals, run, number)]
        elif totals.get("total") != 0:  # skill-creator writes zeros where a grading.json had no summary.
            _check_totals(cases, totals, place)
        # Usage is the whole run's, so only one of its cases may count it. A zero means that it was not measured.
        cases[0].latency = finite(totals.get("time_seconds")) or None
        cases[0].tokens = finite(totals.get("tokens")) or None
        results += cases
    model = values.name_if_any(obj(benchmark.get("metadata")).get("executor_model"))
    if model != "<model-name>":  # skill-creator leaves this to be filled in.
        for result in results:
            result.model = model
    return results


def _assertions(record: dict[str, Any], run: _Run, place: str) -> list[Result]:
    listed = record.get("expectations") or record.get("assertion_results")
    results = []
    seen: Counter[str] = Counter()
    for row, assertion in records_in(listed, f"{place}, assertion", "text", "passed"):
        wording = label(assertion["text"])
        seen[wording] += 1
        if seen[wording] > 1:
            wording += f" ({seen[wording]})"
        result = Result(
            record=assertion,
            row=row,
            id=f"{run.scenario}: {wording}" if run.scenario else wording,
            outcome=_outcome(assertion, f"{place}, assertion {row}"),
            type=run.scenario,
            variant=run.arm,
            trial=run.number,
            # By its input, an assertion still finds its earlier self when the scenario's folder has another name.
            input=wording,
            reason=text(assertion.get("evidence")),
        )
        results.append(result)
    return results


def _outcome(assertion: dict[str, Any], place: str) -> Outcome:
    if assertion.get("skipped") is True:
        return SKIP
    try:
        return values.verdict(assertion["passed"]) or ERROR
    except ValueError as error:
        raise EvalstoreError(f"{place}: `passed` {error}.", "Write true or false.") from None


def _whole_scenario(record: dict[str, Any], totals: dict[str, Any], run: _Run, row: int) -> Result:
    """A run that only counts its assertions is one case, which passes if they all held."""
    result = Result(record=record, row=row, id=run.scenario, type=run.scenario, variant=run.arm, trial=run.number)
    passed, total = finite(totals.get("passed")), finite(totals.get("total"))
    rate = finite(totals.get("pass_rate"))
    if total and passed is not None:
        rate = passed / total
        result.reason = f"{passed:.0f} of {total:.0f} assertions held."
    if rate is None or total == 0:
        result.outcome = ERROR
        result.reason = "No assertion was graded."
    else:
        result.outcome = PASS if rate == 1 else FAIL
        result.score = rate
    return result


def _check_totals(results: list[Result], totals: dict[str, Any], place: str) -> None:
    """A model usually writes both the verdicts and their totals, and nothing shows which of the two it got wrong."""
    outcomes = Counter(result.outcome for result in results)
    passed, failed = outcomes[PASS], outcomes[FAIL]
    # An assertion with no verdict may be left out of the totals, or counted as failed.
    allowed = {"passed": [passed], "failed": [failed, len(results) - passed], "total": [passed + failed, len(results)]}
    for key, counts in allowed.items():
        stated = totals.get(key)
        if type(stated) in (int, float) and stated not in counts:
            raise EvalstoreError(
                f"{place} ({_FORMAT}) gives `{key}` as {stated}, but of its {len(results)} assertions "
                f"{passed} passed and {failed} failed.",
                "Correct the assertions or their totals, or grade the run again.",
            )
