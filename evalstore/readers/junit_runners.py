"""JUnit XML has no standard. How each test runner names its tests, and hides what did not run.

Namesakes get their suite, file or project in brackets. Across reports, that holds for JavaScript runners' files that
are recorded in one command. A test file that cannot load makes the run partial; jest-junit writes it only with
`JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true`. A runner that stops at a failure, as `pytest -x` does, leaves no mark of
that. So any test that such a report lacks needs review. Node's reporter omits the failure of a parent whose subtests
pass.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple
from xml.etree.ElementTree import Element

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, SKIP, Outcome
from evalstore.readers import fields
from evalstore.readers.reading import FileReading
from evalstore.readers.shards import placed_name

_SCRIPT = re.compile(r"\S.*\.[cm]?[jt]sx?")
_FAILED_SETUP = re.compile(
    r'"(before all|before each|after each)" hook'  # Mocha gives up the rest of the suite.
    r"|^\[(build|setup) failed\]$"  # Go
    r"|^initializationError$"  # Java
)
_PLAYWRIGHT = {"id", "name", "skipped"}
"""The attributes of its root."""
_JEST_FAILED_TEARDOWN = "Test execution failure: could be caused by test hooks"


class JUnitCase(NamedTuple):
    """A <testcase> element and its place."""

    row: int
    element: Element
    suite: Element
    path: str
    """The names of the suites round it."""
    group: str
    """Its class, or else its suites."""
    name: str

    @property
    def problem(self) -> Element | None:
        for child in self.element:
            if child.tag in ("failure", "error"):
                return child
        return None

    @property
    def is_skipped(self) -> bool:
        return self.element.find("skipped") is not None

    @property
    def plain_id(self) -> str:
        """Its id, unless it has namesakes."""
        if self.group in ("", self.name):
            return self.name
        return f"{self.group}::{self.name}"


def cases_in(suite: Element, path: str, rows: Iterator[int]) -> Iterator[JUnitCase]:
    for child in suite:
        name = child.get("name", "")
        if child.tag == "testcase":
            # Node 20 names a file that cannot load by its absolute path.
            name = _file_name(name) if _is_node_file(child) else name.strip()
            group = child.get("classname", path or suite.get("name", ""))
            yield JUnitCase(row=next(rows), element=child, suite=suite, path=path, group=group, name=name)
        elif child.tag in ("testsuite", "testsuites"):
            yield from cases_in(child, "/".join(filter(None, [path, name])), rows)


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def _is_node_file(element: Element) -> bool:
    return element.get("failure") == "test failed" and bool(_SCRIPT.fullmatch(element.get("name", "")))


def _grouped[Key](cases: Iterable[JUnitCase], key: Callable[[JUnitCase], Key]) -> dict[Key, list[JUnitCase]]:
    found: defaultdict[Key, list[JUnitCase]] = defaultdict(list)
    for case in cases:
        found[key(case)].append(case)
    return found


def _writes_each_test_once(root: Element) -> bool:
    """Jest, Vitest, Mocha, Playwright and Node do. Others, such as pytest and Gradle, write each attempt."""
    if root.get("name", "").lower() in ("jest tests", "vitest tests", "mocha tests"):
        return True
    if root.tag != "testsuites":
        return False
    if root.attrib:
        return root.attrib.keys() >= _PLAYWRIGHT
    # Node's root has no attributes.
    return any(child.tag == "testcase" or "disabled" in child.attrib for child in root)


def _place(case: JUnitCase) -> tuple[str, ...]:
    """Its suites, its file and Playwright's project. From pytest the last is the machine, which says nothing."""
    project = "" if case.suite.get("name") == "pytest" else case.suite.get("hostname", "")
    return case.path, _file_name(case.element.get("file") or case.suite.get("file", "")), project


def places_of(root: Element, tests: dict[str, list[JUnitCase]]) -> dict[str, tuple[str, ...]]:
    """Return the places that hold from one report to another. Only Playwright's `hostname` is no machine."""
    if not _writes_each_test_once(root):
        return {}
    is_playwright = root.attrib.keys() >= _PLAYWRIGHT
    places: dict[str, tuple[str, ...]] = {}
    for name, cases in tests.items():
        path, file, project = _place(cases[0])
        places[name] = (path, file, project if is_playwright else "")
    return places


def tests_by_id(root: Element, cases: list[JUnitCase]) -> dict[str, list[JUnitCase]]:
    """Return the elements of each test."""

    @cache
    def contents(suite: Element) -> list[tuple[str, bool]]:
        return sorted((test.get("name", ""), test.find("failure") is not None) for test in suite.findall("testcase"))

    def order(case: JUnitCase) -> tuple[object, ...]:
        # Jest writes its files as they finish, so what a suite holds gives the order, and not where it stands.
        return [name for name, _ in contents(case.suite)], contents(case.suite), case.row

    once = _writes_each_test_once(root)
    tests = {}
    for name, namesakes in _grouped(cases, attrgetter("plain_id")).items():
        if len(namesakes) == 1:
            tests[name] = namesakes
            continue
        by_place = _grouped(namesakes, _place)
        for place, part in by_place.items():
            own = placed_name(name, place, by_place)
            if once:
                for number, case in enumerate(sorted(part, key=order), 1):
                    numbered = own if number == 1 else f"{own} (namesake {number})"
                    tests.setdefault(numbered, []).append(case)
            else:
                tests.setdefault(own, []).extend(part)
    return tests


def _stands_for_unrun_tests(case: JUnitCase) -> bool:
    """Whether a runner made up this test to report a file that cannot load, or a set-up that failed."""
    if case.problem is None:
        return False
    if case.problem.get("message") == "collection failure":  # pytest
        return True
    if case.group == "Test suite failed to run":  # Jest
        return True
    if case.name == case.group == case.suite.get("name") and _SCRIPT.fullmatch(case.name):  # Vitest
        return True
    return _is_node_file(case.element) or bool(_FAILED_SETUP.search(case.name))


def _skipped_by_vitest_setup(cases: list[JUnitCase]) -> Iterator[JUnitCase]:
    """When `beforeAll` throws, Vitest adds a failed test named after the block, and skips the block's tests."""
    failed = {case.name for case in cases if case.problem is not None}
    for case in cases:
        blocks = {case.group}
        for separator in re.finditer(" > ", case.name):
            blocks.add(case.name[: separator.start()])
        if blocks & failed and case.is_skipped:
            yield case


def _is_instant_pass(case: JUnitCase) -> bool:
    return case.element.get("time") in ("0", "NaN") and case.problem is None and not case.is_skipped


def _jest_todos(suite: Element, cases: list[JUnitCase], reading: FileReading) -> list[JUnitCase]:
    """jest-junit writes `test.todo` as a pass that took no time, and leaves it out of the suite's count."""
    tests = [case for case in cases if not case.name.startswith(_JEST_FAILED_TEARDOWN)]
    stated = suite.get("tests", "")
    if not stated.isdecimal() or len(stated) >= 10:
        return []
    todos = len(tests) - int(stated)
    if todos <= 0:
        return []
    instant = list(filter(_is_instant_pass, tests))
    if todos < len(instant):
        raise EvalstoreError(
            f"{reading.name}, test case {instant[0].row}: jest-junit writes `test.todo` as a pass that took no time. "
            f"It did so for {todos} of {fields.listed((case.name for case in instant), 4)}, and does not say which.",
            "Use `test.skip` in place of `test.todo`. In this report, put <skipped/> in those tests and add them to "
            "their suite's `tests`.",
        )
    return instant


def true_outcomes(root: Element, cases: list[JUnitCase], reading: FileReading) -> dict[int, Outcome]:
    """Return, by row, the outcomes that differ from what the elements say. Mark a run that left tests out."""
    outcomes: dict[int, Outcome] = {}
    for case in cases:
        if len(case.element) == 0:  # A plain pass, as most are.
            continue
        if _stands_for_unrun_tests(case):
            outcomes[case.row] = ERROR
            reading.cut_short("a test file could not be loaded, or its set-up failed")
        elif any(child.tag == "skipped" and child.get("type") == "todo" for child in case.element):
            outcomes[case.row] = SKIP  # Node runs these, and expects them to fail.
    if root.get("name") == "vitest tests":
        for own in _grouped(cases, attrgetter("suite")).values():
            for case in _skipped_by_vitest_setup(own):
                outcomes[case.row] = ERROR
    if root.get("name") == "jest tests":
        for suite, own in _grouped(cases, attrgetter("suite")).items():
            for case in _jest_todos(suite, own, reading):
                outcomes[case.row] = SKIP
        if not reading.partial:
            reading.notes.append(
                "jest-junit leaves out a test file that cannot load, unless JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true."
            )
    if root.get("name") == "jest tests" or any(case.problem is not None for case in cases):
        reading.may_omit()
    return outcomes
