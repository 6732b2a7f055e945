"""The part of the plugin that records. Under xdist it lives in the controller alone."""

import math
import os
from pathlib import Path
from typing import Any

import pytest

from evalstore.api.journal import opened
from evalstore.api.outputs import StoredTrial
from evalstore.api.recorder import SELECTION, Recorder
from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError
from evalstore.model.text import count, safe_lines
from evalstore.pytest_plugin.naming import FILE_TAG
from evalstore.pytest_plugin.running import CaseRunner, Collected
from evalstore.record.masking import Masking
from evalstore.record.recording import Receipt
from evalstore.record.resultfiles import nearby_suite
from evalstore.report.builders.receipt import understood

_IDLE_OPTIONS = ("help", "collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "markers")
"""With any of these, pytest runs no test."""


def _project_root(start: Path) -> Path:
    for folder in (start, *start.parents):
        if (folder / CONFIG).is_file():
            return folder
    return start


def _records(config: pytest.Config) -> bool:
    is_worker = hasattr(config, "workerinput")
    is_idle = any(getattr(config.option, name, False) for name in _IDLE_OPTIONS)
    return not is_worker and not is_idle


def activate(
    config: pytest.Config, logged_key: pytest.StashKey[dict[str, Any]], stored_key: pytest.StashKey[StoredTrial]
) -> None:
    option = config.option
    root = _project_root(config.invocation_params.dir.resolve())
    try:
        suite = nearby_suite(option.evalstore_suite or os.environ.get("EVALSTORE_SUITE") or None)
        runner = CaseRunner(root, Masking(suite, root), logged_key, stored_key)
        config.pluginmanager.register(runner)
        if _records(config):
            recorder = Recorder(
                suite=option.evalstore_suite,
                label=option.evalstore_label,
                add=option.evalstore_add,
                rerun=option.evalstore_rerun,
                root=root,
            )
            config.pluginmanager.register(SessionRecorder(recorder, runner, root))
    except EvalstoreError as error:
        raise pytest.UsageError(f"evalstore: {error}") from None


def _receipt_lines(receipt: Receipt, *, partial: bool) -> list[str]:
    header = receipt.run.header
    if partial:
        what = "a partial run"
    elif header.subset:
        what = "a subset"
    else:
        what = "the results"
    stored = "Recorded and staged" if receipt.new else "Nothing changed: there already stood"
    return [
        *understood(receipt),
        f"{stored} {what} of version {header.version[:8]}.",
        "Next: `evalstore diff`, or `evalstore status`.",
    ]


class SessionRecorder:
    def __init__(self, recorder: Recorder, runner: CaseRunner, root: Path) -> None:
        self._recorder, self._runner, self._root = recorder, runner, root
        recorder.most_repeats = math.inf  # That is what tests with one id are.
        self._from_worker: Collected | None = None
        self._trials = 0
        self._uncollected = self._skipped_file = False
        self._lines: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._uncollected |= report.failed
        self._skipped_file |= report.skipped

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._from_worker = getattr(node, "workeroutput", {}).get("evalstore", self._from_worker)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        row = getattr(report, "evalstore", None)
        if row:
            self._recorder.add(**row)
            if not row["rerun"]:
                self._trials += 1

    def _files_left_out(self, collected: Collected) -> bool:
        """Whether a file that has had cases is still there and was not collected."""
        with opened(self._root) as project:
            cases = project.side(project.work, self._recorder.suite).all_cases()
            if not cases:
                return False
            known = cases.table.tags.distinct()
        files = {dict(tags).get(FILE_TAG, "") for tags in known}.difference(collected["files"])
        return any((self._root / file).is_file() for file in files)

    def _narrowed(self, config: pytest.Config, collected: Collected) -> bool:
        """Whether this session was started on only some of the suite's cases."""
        option = config.option
        names_a_test = any("::" in argument for argument in config.args)
        only_last_failed = getattr(option, "lf", False)
        if collected["narrowed"] or only_last_failed or names_a_test:
            return True
        below_root = config.invocation_params.dir.resolve() != self._root
        if not any([option.file_or_dir, option.ignore, option.ignore_glob, self._skipped_file, below_root]):
            return False
        return bool(self._recorder.version) and self._files_left_out(collected)

    def _finish(self, config: pytest.Config) -> None:
        collected = self._runner.collected or self._from_worker
        if collected and collected["problem"]:
            self._recorder.finish(partial=True)
            raise EvalstoreError(collected["problem"])
        # pytest's own exit code already says so when no test was selected.
        fewest = 0 if self._recorder.regrading else 1
        partial = collected is None or self._uncollected or self._trials < max(fewest, collected["trials"])
        narrowed = collected is not None and not config.option.evalstore_rerun and self._narrowed(config, collected)
        self._recorder.finish(partial=partial, subset=SELECTION if narrowed else "")
        if self._recorder.receipt:
            self._lines += _receipt_lines(self._recorder.receipt, partial=partial)
        elif self._recorder.version:
            self._lines.append("No case ran, so nothing was recorded.")
        if collected and collected["unmarked"]:
            self._lines.append(f"Not recorded: {count(collected['unmarked'], 'test')} without the evalstore marker.")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        try:
            self._finish(session.config)
            # The suite may no longer have any of the cases whose outputs it was handed.
            if self._recorder.regrading and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
                session.exitstatus = pytest.ExitCode.OK
        except EvalstoreError as error:
            self._lines += safe_lines(f"error: {error}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("evalstore")
            terminalreporter.line("\n".join(self._lines))
