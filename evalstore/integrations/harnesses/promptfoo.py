"""Run promptfoo on a list of cases, or on stored outputs. Its own filters cannot name a test with no description.

`--filter-range` is dropped for a list of cases. A rerun first replays the tests that it depends on: earlier turns of a
conversation, and `storeOutputAs` tests. Those calls are printed, but not recorded or counted. On Ctrl-C promptfoo
writes no file, so its trials are taken from its own history.
"""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalstore.api.outputs import stored_trials
from evalstore.api.rows import case_list
from evalstore.integrations.harnesses import promptfoo_replay
from evalstore.integrations.harnesses.driving import (
    call,
    mark_grading_of_more,
    naming_options,
    trials_to_replay,
    without,
)
from evalstore.integrations.harnesses.promptfoo_graders import GraderFiles, suites_graders
from evalstore.readers import promptfoo

_TESTS_FAILED, _INTERRUPTED = 100, 130


def _unpaste(rows: Sequence[dict[str, Any]], graders: GraderFiles | None) -> None:
    if graders:
        for row in rows:
            row["testCase"]["assert"] = graders.unpasted(row["testCase"].get("assert"))


def _revise(output: Path, graders: GraderFiles | None, *, replaying: bool) -> None:
    try:
        document = json.loads(output.read_bytes())
        rows = document["results"]["results"]
    except OSError, ValueError, KeyError:
        return  # `run` says what is wrong with it.
    if replaying:
        rows[:] = promptfoo_replay.replayed(rows)
    _unpaste(rows, graders)
    if replaying and not rows:
        output.unlink()
    else:
        output.write_text(json.dumps(document), "utf-8")


def _export_paused(words: Sequence[str], output: str) -> bool:
    """Write what promptfoo saved of an evaluation that was interrupted. Return whether there was one."""
    if "eval" not in words:
        return False
    with tempfile.TemporaryDirectory(prefix="evalstore-") as scratch, suppress(OSError, ValueError, KeyError):
        exported = Path(scratch, "latest.json")
        call([*words[: words.index("eval")], "export", "eval", "latest", "--output", str(exported)], {}, quiet=True)
        document = json.loads(exported.read_bytes())
        rows = document["results"]["results"]
        rows[:] = [row for row in rows if row.get("failureReason") != promptfoo.FAILED_BY_ERROR]  # Ctrl-C cut them off.
        if rows and output in document["config"]["outputPath"]:  # The latest may be another program's.
            Path(output).write_text(json.dumps(document), "utf-8")
    return os.path.exists(output)


def drive(words: Sequence[str], output: str) -> int:
    trials = trials_to_replay()
    if trials == []:
        return 0
    if trials or case_list() is not None:
        # A range would be taken of the tests that the extension has already narrowed.
        words = [*without(words, "--filter-range"), "--repeat", "1"]
    extension = f"file://{Path(__file__).with_suffix('.cjs')}:beforeAll"
    words = [*words, "--no-cache", "--no-table", "--output", output, "--extension", extension]
    graders = suites_graders()
    status = call(words, {"EVALSTORE_PYTHON": sys.executable})
    if status == 0 and not os.path.exists(output) and _export_paused(words, output):
        status = _INTERRUPTED
    if trials or graders:
        _revise(Path(output), graders, replaying=bool(trials))
    return 0 if status == _TESTS_FAILED else status


def _positions(suite: dict[str, Any]) -> dict[str, int]:
    """Return the position of each test by its id."""
    rows = [{"success": True, "testCase": test, "vars": test["vars"]} for test in suite["testCases"]]
    _unpaste(rows, suites_graders())
    document = {"results": {"results": rows}, "config": {"defaultTest": {"vars": suite.get("vars")}}}
    trials = promptfoo.read_document(document, "promptfoo's tests", naming_options()).trials
    return {trial.id: position for position, trial in enumerate(trials)}


def _choose(suite: dict[str, Any]) -> Sequence[object]:
    """Answer the extension: return the position and id of each test to run, with its responses or number of trials."""
    trials, listed = stored_trials(), case_list()
    if trials is not None:
        return promptfoo_replay.plan(trials, _positions(suite), suite)
    if promptfoo_replay.grades_more(suite):
        mark_grading_of_more()
    positions = _positions(suite) if listed else {}
    return [(positions[case], case, times) for case, times in (listed or {}).items() if case in positions]


if __name__ == "__main__":
    json.dump(_choose(json.load(sys.stdin.buffer)), sys.stdout)
