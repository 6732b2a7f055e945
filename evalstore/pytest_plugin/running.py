"""The part of the plugin that lives where the tests run: it selects, repeats and describes them."""

from collections.abc import Generator
from pathlib import Path
from typing import Any, TypedDict, cast

import pytest

from evalstore.api.outputs import StoredTrial, by_case, stored_trials, times_handed
from evalstore.api.rows import case_list
from evalstore.errors import EvalstoreError
from evalstore.pytest_plugin import naming
from evalstore.record.masking import Masking

_IDENTITY = pytest.StashKey[dict[str, Any]]()
_TIMES = pytest.StashKey[int]()
_TO_GRADE = pytest.StashKey[list[StoredTrial]]()
_PHASES = pytest.StashKey[list[tuple[pytest.TestReport, dict[str, Any]]]]()


class Collected(TypedDict):
    """What collection found. Plain data, because an xdist worker sends it home."""

    trials: int
    narrowed: bool
    files: list[str]
    unmarked: int
    problem: str


def _uses_fixture(item: pytest.Item) -> bool:
    return "eval_case" in getattr(item, "fixturenames", ())


def _is_marked(item: pytest.Item) -> bool:
    return bool(item.get_closest_marker("evalstore")) or _uses_fixture(item)


def _verdict(report: pytest.TestReport, call: pytest.CallInfo[None]) -> dict[str, Any]:
    """An assertion fails a case; any other exception, and anything outside the test itself, is an error."""
    in_test = report.when == "call"
    if call.excinfo is None:
        if not in_test:
            return {}
        failed = report.failed and not report.longreprtext.startswith("[XPASS")
        return {"passed": not failed, "latency": report.duration}
    raised = call.excinfo.value
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped or isinstance(raised, pytest.xfail.Exception):
        return {"skipped": True, "reason": str(raised)}
    if in_test and isinstance(raised, AssertionError | pytest.fail.Exception):
        return {"passed": False, "reason": str(raised), "latency": report.duration}
    return {"error": f"{type(raised).__name__}: {raised}"}


def _severity(verdict: dict[str, Any]) -> int:
    if verdict.get("passed") is False:
        return 2
    return 1 if "error" in verdict else 0


def _row(item: pytest.Item, logged: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of `Recorder.add` for a test's latest attempt; none if it came to no verdict."""
    verdicts = [verdict for _, verdict in item.stash[_PHASES] if verdict]
    if not verdicts:
        return {}
    # Of equals the last counts: subtests report before their test does, and a skipped one says nothing about the rest.
    verdict = max(reversed(verdicts), key=_severity)
    reason = "\n".join(filter(None, [logged.get("reason"), verdict.get("reason")]))
    row: dict[str, Any] = item.stash[_IDENTITY] | verdict | logged | {"reason": reason}
    # A test that stopped early may not have logged its real input yet, and two inputs for one id are a clash.
    may_have_other_input = _uses_fixture(item) and not verdict.get("passed")
    if "input" not in row and not may_have_other_input:
        row["input"] = naming.parameter_text(item)
    # pytest-rerunfailures tries again only after a failure, so its later attempts are not fair draws.
    row["rerun"] = getattr(item, "execution_count", 1) > 1
    return row


class CaseRunner:
    """Runs each test as often as EVALSTORE_CASES lists it, or once for each of its trials in EVALSTORE_OUTPUTS.

    A test's stash has what it gave to `eval_case.log` under `logged_key`, and `eval_case.stored` under `stored_key`.
    """

    def __init__(
        self,
        root: Path,
        masking: Masking,
        logged_key: pytest.StashKey[dict[str, Any]],
        stored_key: pytest.StashKey[StoredTrial],
    ) -> None:
        self._logged_key, self._stored_key = logged_key, stored_key
        self._root, self._masking = root, masking
        self._handed = stored_trials()
        self._wanted = case_list() if self._handed is None else times_handed(self._handed)
        self._repeating = False
        self.collected: Collected | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        made = yield
        if isinstance(made, list):
            naming.note_siblings([each for each in made if isinstance(each, pytest.Item)])
        return made

    def _name(self, cases: list[pytest.Item]) -> None:
        owners: dict[tuple[str, str], pytest.Item] = {}
        for item in cases:
            found = item.stash[_IDENTITY] = naming.identity(item, self._root)
            other = owners.setdefault((found["id"], found.get("variant", "")), item)
            if other.nodeid.partition("[")[0] != item.nodeid.partition("[")[0]:
                raise EvalstoreError(
                    f"The id {found['id']!r} names two tests: {other.nodeid} and {item.nodeid}.",
                    "Give each an id of its own.",
                )
        if self._wanted is None:
            for item in cases:
                item.stash[_TIMES] = 1
            return
        listed = self._masking.times_listed([item.stash[_IDENTITY]["id"] for item in cases], self._wanted)
        # A function's tests that share an id are repeats, and the case list says how many of those to make.
        first = set(owners.values())
        for item, times in zip(cases, listed, strict=True):
            item.stash[_TIMES] = times if item in first else 0
        if self._handed:
            self._hand_out([item for item in cases if item.stash[_TIMES]], self._handed)

    def _hand_out(self, cases: list[pytest.Item], handed: list[StoredTrial]) -> None:
        trials = by_case(handed, self._masking.names)
        ids = self._masking.names([item.stash[_IDENTITY]["id"] for item in cases])
        variants = self._masking.names([item.stash[_IDENTITY].get("variant", "") for item in cases])
        for item, case, variant in zip(cases, ids, variants, strict=True):
            item.stash[_TO_GRADE] = trials.get((case, variant), [])
            item.stash[_TIMES] = len(item.stash[_TO_GRADE])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
        cases = list(filter(_is_marked, items)) or list(items)
        files = sorted({naming.file_name(item.path, self._root) for item in items})
        collected = self.collected = Collected(trials=0, narrowed=False, files=files, unmarked=0, problem="")
        try:
            self._name(cases)
        except EvalstoreError as error:
            collected["problem"] = str(error)
            items.clear()
        if self._wanted is not None:
            config.hook.pytest_deselected(items=[item for item in items if not item.stash.get(_TIMES, 0)])
            items[:] = [item for item in items if item.stash.get(_TIMES, 0)]
        yield
        times = [item.stash[_TIMES] for item in items if _TIMES in item.stash]
        collected.update(
            {"trials": sum(times), "narrowed": len(times) < len(cases), "unmarked": len(items) - len(times)}
        )
        if hasattr(config, "workeroutput"):
            config.workeroutput["evalstore"] = collected

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        if not self._repeating:
            self._repeating = True
            for _ in range(item.stash.get(_TIMES, 1) - 1):
                # A module's fixture may hold the model's reply, so all but the session's are set up afresh.
                item.ihook.pytest_runtest_protocol(item=item, nextitem=cast(pytest.Item, item.session))
            self._repeating = False
        if item.stash.get(_TO_GRADE, None):
            item.stash[self._stored_key] = item.stash[_TO_GRADE].pop(0)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if _IDENTITY in item.stash:
            item.stash.setdefault(_PHASES, []).append((report, _verdict(report, call)))
            if report.when == "teardown":
                # On every report of the attempt, because pytest-rerunfailures logs only some of them.
                row = _row(item, item.stash.get(self._logged_key, {}))
                for each, _ in item.stash[_PHASES]:
                    vars(each)["evalstore"] = row
                del item.stash[_PHASES]
                item.stash[self._logged_key] = {}
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """The row is now recorded or sent home. pytest keeps its reports, and the attempt's others share this row."""
        getattr(report, "evalstore", {}).clear()
