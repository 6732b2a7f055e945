"""The part of the plugin that records. Under xdist it lives in the controller alone."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import pytest

from evalstore.api.journal import opened
from evalstore.api.recorder import SELECTION, Recorder
from evalstore.api.rows import case_list
from evalstore.config import CONFIG
from evalstore.errors import EvalstoreError
from evalstore.model.combine import completed
from evalstore.model.text import count, safe_lines
from evalstore.pytest_plugin.naming import FILE_TAG
from evalstore.pytest_plugin.running import Plan, Runner
from evalstore.record.masking import Masking
from evalstore.record.resultfiles import nearby_suite
from evalstore.report.receipt import understood


def activate(config: pytest.Config) -> None:
    option, start = config.option, config.invocation_params.dir.resolve()
    root = next((folder for folder in (start, *start.parents) if (folder / CONFIG).is_file()), start)
    try:
        suite = nearby_suite(option.evalstore_suite or os.environ.get("EVALSTORE_SUITE") or None)
        runner = Runner(root, case_list(), Masking(suite, root))
        config.pluginmanager.register(runner)
        idle = ("help", "collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "markers")
        if not hasattr(config, "workerinput") and not any(getattr(option, name, False) for name in idle):
            recorder = Recorder(
                suite=option.evalstore_suite,
                label=option.evalstore_label,
                add=option.evalstore_add,
                rerun=option.evalstore_rerun,
                root=root,
            )
            config.pluginmanager.register(Recording(recorder, runner, root))
    except EvalstoreError as error:
        raise pytest.UsageError(f"evalstore: {error}") from None


class Recording:
    def __init__(self, recorder: Recorder, runner: Runner, root: Path) -> None:
        self._recorder, self._runner, self._root = recorder, runner, root
        self._from_worker: Plan | None = None
        self._seen: set[str] = set()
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
        token, row = getattr(report, "evalstore", ("", None))
        if row and token not in self._seen:
            self._seen.add(token)
            self._recorder.add(**row)
            if not row["rerun"]:
                self._trials += 1

    def _files_left_out(self, plan: Plan) -> bool:
        """Whether a file that has had cases is still there and was not collected."""
        with opened(self._root) as project:
            side = project.side(project.work, self._recorder.suite)
            known = completed(side.results, side.lineage()).table.tags.distinct() if side.results else []
        files = {dict(tags).get(FILE_TAG, "") for tags in known}.difference(plan["files"])
        return any((self._root / file).is_file() for file in files)

    def _narrowed(self, config: pytest.Config, plan: Plan) -> bool:
        option = config.option
        if plan["narrowed"] or getattr(option, "lf", False) or any("::" in each for each in config.args):
            return True
        everything = not (option.file_or_dir or option.ignore or option.ignore_glob or self._skipped_file)
        if everything and config.invocation_params.dir.resolve() == self._root:
            return False
        return bool(self._recorder.version) and self._files_left_out(plan)

    def _finish(self, config: pytest.Config) -> None:
        plan = self._runner.plan or self._from_worker
        if plan and plan["problem"]:
            self._recorder.finish(partial=True)
            raise EvalstoreError(plan["problem"])
        # pytest's own exit code already says so when no test was selected.
        partial = plan is None or self._uncollected or self._trials < max(1, plan["trials"])
        narrowed = plan is not None and not config.option.evalstore_rerun and self._narrowed(config, plan)
        self._recorder.finish(partial=partial, subset=SELECTION if narrowed else "")
        if receipt := self._recorder.receipt:
            header = receipt.run.header
            what = "a subset" if header.subset else "the results"
            if partial:
                what = "a partial run"
            stored = "Recorded and staged" if receipt.new else "Nothing changed: there already stood"
            self._lines += [*understood(receipt), f"{stored} {what} of version {header.version[:8]}."]
            self._lines.append("Next: `evalstore diff`, or `evalstore status`.")
        elif self._recorder.version:
            self._lines.append("No case ran, so nothing was recorded.")
        if plan and plan["unmarked"]:
            self._lines.append(f"Not recorded: {count(plan['unmarked'], 'test')} without the evalstore marker.")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        try:
            self._finish(session.config)
        except EvalstoreError as error:
            self._lines += safe_lines(f"error: {error}")
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines:
            terminalreporter.section("evalstore")
            terminalreporter.line("\n".join(self._lines))
