"""Run promptfoo on a list of cases. Its own filters cannot name a test that has no description of its own."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from evalstore.api.rows import case_list
from evalstore.integrations.harnesses.driving import call, naming_options, without
from evalstore.readers import promptfoo

_TESTS_FAILED = 100


def drive(words: Sequence[str], output: str) -> int:
    words = [*words, "--no-cache", "--no-table", "--output", output]
    if case_list() is not None:
        extension = f"file://{Path(__file__).with_suffix('.cjs')}:beforeAll"
        # A range would be taken of the tests that the extension has already narrowed.
        words = [*without(words, "--filter-range"), "--repeat", "1", "--extension", extension]
    status = call(words, {"EVALSTORE_PYTHON": sys.executable})
    return 0 if status == _TESTS_FAILED else status


def _choose() -> None:
    """Answer the extension: given every test, print the position, id and number of trials of each to run."""
    suite = json.load(sys.stdin.buffer)
    rows = [{"success": True, "testCase": test, "vars": test["vars"]} for test in suite["testCases"]]
    document = {"results": {"results": rows}, "config": {"defaultTest": {"vars": suite.get("vars")}}}
    trials = promptfoo.read_document(document, "promptfoo's tests", naming_options()).trials
    positions = {trial.id: position for position, trial in enumerate(trials)}
    chosen = []
    for case, times in (case_list() or {}).items():
        if case in positions:
            chosen.append([positions[case], case, times])
    json.dump(chosen, sys.stdout)


if __name__ == "__main__":
    _choose()
