"""Plan which stored outputs promptfoo grades in which test and column, and keep only those in its results."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec

from evalstore.api.outputs import StoredTrial
from evalstore.git.client import Git
from evalstore.integrations.harnesses.driving import decline, made_calls, own_suite
from evalstore.integrations.harnesses.leftovers import Leftovers
from evalstore.integrations.harnesses.promptfoo_limits import (
    CaseGrading,
    Source,
    UnfaithfulError,
    refuse_leftovers,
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


def _can_act(column: Mapping[str, Any], trial: StoredTrial) -> bool:
    """Whether answering may have done more than to ask a model."""
    is_model = model_of(column["id"]) and not _AGENT.search(column["id"])
    return not is_model or column["runsTools"] or made_calls(trial)


def _reads_leftovers(files: WorkingFiles, leftovers: Leftovers, folder: Path, script: str) -> str:
    path = _inside(files, _path(folder, script)) if script.startswith("file://") else ""
    return leftovers.in_script(path) if path in files.paths else leftovers.in_code(_source(files, folder, script))


def _has_hook_for_each_test(extensions: Sequence[str], source: Source) -> bool:
    others = [each for each in extensions if not each.endswith((":beforeAll", ":afterAll"))]
    return any(_HOOK_FOR_EACH.search(each + source(each)) for each in others)


def plan(trials: Sequence[StoredTrial], positions: Mapping[str, int], suite: dict[str, Any]) -> list[PlannedTest]:
    """`positions` has each test's by its id, and `suite` is what the extension tells of them."""
    with closing(Git()) as git:
        files, folder = WorkingFiles(git), Path(suite["folder"])
    source = cache(partial(_source, files, folder))
    reads_leftovers = cache(partial(_reads_leftovers, files, Leftovers(files, own_suite().watch), folder))
    if _has_hook_for_each_test(suite["extensions"], source):
        decline("The suite", "an extension has a hook for each test, which may need the model's whole response")
        return []
    gradings = msgspec.convert(suite["gradings"], list[CaseGrading])
    names = promptfoo.variants(list(map(promptfoo.listed_column, suite["columns"])))
    responses: defaultdict[str, defaultdict[int, list[object]]] = defaultdict(lambda: defaultdict(list))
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
            response = response_for(trial, grading, source, transformed=transformed)
            if _can_act(suite["columns"][column], trial):
                refuse_leftovers(grading, reads_leftovers)
        except UnfaithfulError as error:
            decline(trial.id, str(error), trial.variant)
            continue
        response["metadata"] = {_STORED: {"messages": trial.messages, "toolCalls": trial.tool_calls}}
        responses[trial.id][column].append(response)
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
