"""Plan which stored outputs promptfoo grades in which test and column, and keep only those in its results."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec

from evalstore.api.outputs import StoredTrial
from evalstore.integrations.harnesses.driving import decline, own_suite, working_files
from evalstore.integrations.harnesses.leftovers import MAY_GRADE_LEFTOVERS, Leftovers
from evalstore.integrations.harnesses.promptfoo_limits import (
    CaseGrading,
    Source,
    UnfaithfulError,
    check_assertions,
    response_for,
)
from evalstore.integrations.harnesses.setups import WorkingFiles
from evalstore.readers import promptfoo
from evalstore.readers.promptfoo_details import model_of
from evalstore.readers.values import obj, text

_STORED = "_evalstoreStored"
"""In the metadata of a replayed response. It holds the transcript, out of the assertions' sight."""
_NO_OUTPUT = "evalstore has no stored output"
_AGENT = re.compile(r"agent|codex|code:|assistant|mcp|browser")
"""In the id of a built-in provider that does more than ask a model."""
_JUDGED = re.compile(r"rubric|g-eval|factuality|model-graded|relevance|context-")
_HOOK_FOR_EACH = re.compile(r"(before|after)_?each", re.IGNORECASE)

PlannedTest = tuple[int, str, dict[int, object]]
"""A test's position, its id, and a response for some of the columns."""


def _path(folder: Path, setting: str) -> Path:
    return folder / re.sub(r"(?<=\w\w):[\w.:]+$", "", setting.removeprefix("file://"))


def _inside(files: WorkingFiles, path: Path) -> str:
    return Path(os.path.relpath(path.resolve(), files.root.resolve())).as_posix()


def _source(files: WorkingFiles, folder: Path, setting: str) -> str:
    if not setting.startswith("file://"):
        return setting
    path = _path(folder, setting)
    texts = list(map(files.text, files.references.sources([_inside(files, path)])))
    if not texts and path.is_file():  # Git ignores it, or it is outside the repository.
        return path.read_text("utf-8", errors="replace")
    return "\n".join(texts)


def _can_act(column: Mapping[str, Any]) -> bool:
    """Whether a provider may do more than to ask a model."""
    return column["runsTools"] or not model_of(column["id"]) or bool(_AGENT.search(column["id"]))


class _SuiteCode:
    """The user's code in a suite that the extension has described."""

    def __init__(self, suite: dict[str, Any]) -> None:
        self._files, self._folder = working_files(), Path(suite["folder"])
        self._leftovers = Leftovers(self._files, own_suite())
        self.source = cache(partial(_source, self._files, self._folder))
        self._in_script, self._in_judges = cache(self._leftovers_in), cache(self._leftovers.in_judges)

    def _leftovers_in(self, script: str) -> str:
        path = _inside(self._files, _path(self._folder, script)) if script.startswith("file://") else ""
        return self._leftovers.in_script(path, self.source(script))

    def refuse_leftovers(self, grading: CaseGrading) -> None:
        for assertion in grading.assertions:
            ways = list(map(self._in_script, assertion.scripts))
            if assertion.kind == "webhook":
                ways.append("asks a server")
            elif _JUDGED.search(assertion.kind) and self._in_judges():
                ways.append(f"has a judge that {self._in_judges()}")
            for way in filter(None, ways):
                raise UnfaithfulError(f"its {assertion.kind} assertion {way}, {MAY_GRADE_LEFTOVERS}")


def grades_more(suite: dict[str, Any]) -> bool:
    """Whether any assertion may read more than is stored: of the response, or what a provider left behind."""
    code, can_act = _SuiteCode(suite), any(map(_can_act, suite["columns"]))
    try:
        for grading in msgspec.convert(suite["gradings"], list[CaseGrading]):
            check_assertions(grading, code.source)
            if can_act:
                code.refuse_leftovers(grading)
    except UnfaithfulError:
        return True
    return False


def _has_hook_for_each_test(extensions: Sequence[str], source: Source) -> bool:
    others = [each for each in extensions if not each.endswith((":beforeAll", ":afterAll"))]
    return any(_HOOK_FOR_EACH.search(each + source(each)) for each in others)


def plan(trials: Sequence[StoredTrial], positions: Mapping[str, int], suite: dict[str, Any]) -> list[PlannedTest]:
    """`positions` has each test's by its id, and `suite` is what the extension tells of them."""
    code = _SuiteCode(suite)
    if _has_hook_for_each_test(suite["extensions"], code.source):
        decline("The suite", "an extension has a hook for each test, which may need the model's whole response")
        return []
    gradings = msgspec.convert(suite["gradings"], list[CaseGrading])
    names = promptfoo.variants(list(map(promptfoo.listed_column, suite["columns"])))
    responses: defaultdict[str, defaultdict[int, list[object]]] = defaultdict(lambda: defaultdict(list))
    declined: defaultdict[str, dict[tuple[str, str], None]] = defaultdict(dict)
    for trial in trials:
        if trial.id not in positions:
            continue
        if trial.variant not in names:
            decline(trial.id, "no provider and prompt have this variant's name", trial.variant)
            continue
        column = names.index(trial.variant)
        transformed = suite["columns"][column]["transformed"]
        grading = gradings[positions[trial.id]]
        try:
            response = response_for(trial, grading, code.source, transformed=transformed)
            if _can_act(suite["columns"][column]):
                code.refuse_leftovers(grading)
        except UnfaithfulError as error:
            declined[str(error)][trial.id, trial.variant] = None
            continue
        response["metadata"] = {_STORED: {"messages": trial.messages, "toolCalls": trial.tool_calls}}
        responses[trial.id][column].append(response)
    for reason, ((case, variant), *others) in declined.items():
        decline(f"{case} and {len(others):,} more" if others else case, reason, "" if others else variant)
    planned = []
    for case, by_column in responses.items():
        for turn in range(max(map(len, by_column.values()))):
            answers = {column: own[turn] for column, own in by_column.items() if turn < len(own)}
            planned.append((positions[case], case, answers))
    return planned


def replayed(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the results that grade a stored output, each with the transcript that it had."""
    kept = []
    for row in rows:
        transcript = obj(obj(row.get("response")).get("metadata")).get(_STORED)
        error = text(row.get("error"))
        if transcript is not None:
            row["response"]["metadata"] = transcript
            kept.append(row)
        elif not error.startswith(_NO_OUTPUT):
            decline(text(obj(row.get("testCase")).get("description")), error.partition("\n")[0].rstrip("."))
    return kept
