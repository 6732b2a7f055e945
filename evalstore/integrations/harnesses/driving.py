"""What the wrappers of promptfoo and Inspect AI share."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from evalstore.api.outputs import StoredTrial, mark_as_used, stored_trials
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git
from evalstore.integrations.harnesses.setups import WorkingFiles
from evalstore.model.run import GRADES_MORE
from evalstore.model.text import safe
from evalstore.readers import ReadOptions
from evalstore.record.resultfiles import nearby_suite


def own_suite() -> Suite:
    return nearby_suite(os.environ.get("EVALSTORE_SUITE"))


def working_files() -> WorkingFiles:
    with closing(Git()) as git:
        return WorkingFiles(git)


def decline(case: str, reason: str, variant: str = "") -> None:
    """Say why a stored output is left out of the results, after which `run` asks the model again."""
    name = f"{case} [{variant}]" if variant else case
    print(safe(f"evalstore: {name} cannot be regraded: {reason}."), file=sys.stderr)


def mark_grading_of_more() -> None:
    """Tell `run` that the grader may read more than is stored, so that equal text proves nothing."""
    Path(os.environ["EVALSTORE_OUTPUT"]).with_name(GRADES_MORE).touch()


def trials_to_replay() -> list[StoredTrial] | None:
    """Return the trials in EVALSTORE_OUTPUTS, if it is set. A mapped output is not what the harness graded."""
    trials = stored_trials()
    mark_as_used()
    if trials and "output" in own_suite().map:
        decline("The suite", "its map takes the output from another place than the model's answer")
        return []
    return trials


def naming_options() -> ReadOptions:
    """Return the part of the suite's settings that bears on ids, for reading cases that have no results yet."""
    mapping = own_suite().map
    return ReadOptions(map={field: path for field, path in mapping.items() if field in ("id", "input", "type")})


def without(words: Sequence[str], *options: str) -> list[str]:
    """Leave out options that choose cases by number, each with its value if it has one."""
    kept = []
    for before, word in zip(["", *words], words, strict=False):
        is_value = before in options and re.fullmatch(r"[\d:][\d:-]*", word)
        if not is_value and word.partition("=")[0] not in options:
            kept.append(word)
    return kept


def call(words: Sequence[str], environment: Mapping[str, str], *, quiet: bool = False) -> int:
    """Run a harness to its end, and return its exit status."""
    program = shutil.which(words[0])
    if program is None:
        raise EvalstoreError(f"{words[0]} was not found.", "Install it, or activate the environment that has it.")
    output = subprocess.DEVNULL if quiet else None
    # The harness answers Ctrl-C itself, and is given the time to save what it has.
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call([program, *words[1:]], env={**os.environ, **environment}, stdout=output)
    finally:
        signal.signal(signal.SIGINT, usual)
