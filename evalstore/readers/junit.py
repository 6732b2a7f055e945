"""JUnit XML from pytest, promptfoo, the JavaScript runners and others."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from evalstore.errors import EvalstoreError
from evalstore.model.trial import ERROR, FAIL, PASS, SKIP, TEXT_FIELDS, Outcome
from evalstore.readers import fields, harness, junit_runners, promptfoo, pytest_ids, values
from evalstore.readers.harness_results import Result
from evalstore.readers.junit_runners import JUnitCase
from evalstore.readers.reading import FileReading, ReadOptions
from evalstore.readers.shards import JUnitReading
from evalstore.readers.source import SourceFile

_WORST_FIRST: dict[str, Outcome] = {"failure": FAIL, "error": ERROR, "skipped": SKIP}


def read(source: SourceFile, options: ReadOptions) -> FileReading:
    root = _parse(source)
    if root.tag not in ("testsuites", "testsuite"):
        raise EvalstoreError(
            f"{source.name} is XML, but its root is {root.tag[:60]!r} and not JUnit's 'testsuites'.",
            "Have the harness write JUnit XML or JSON.",
        )
    cases = list(junit_runners.cases_in(root, "", count(1)))
    is_promptfoo = root.get("name") == "promptfoo"
    reading = JUnitReading(source.name, "promptfoo JUnit XML" if is_promptfoo else "JUnit XML")
    suites = [root, *root.iter("testsuite")]
    reading.began = values.earliest(*(suite.get("timestamp") for suite in suites))
    if any(suite.find("error") is not None for suite in suites):
        reading.cut_short("a test suite failed outside its tests")
    if is_promptfoo:
        return harness.finish(reading, _promptfoo(cases, reading), options, "test case")
    results = list(_tests(root, cases, reading))
    if "input" in options.map:
        for result in results:
            result.input = values.text(fields.dig(result.record, options.map["input"]))
    stuck = pytest_ids.replace_positions(results)
    if stuck and "id" not in options.map:
        reading.notes.append(
            f"Names such as {stuck[0]!r} look like positions, which pair the wrong cases once one is added. "
            "Give parametrize its ids=, or record an `input` property."
        )
    return harness.finish(reading, results, options, "test case")


def _parse(source: SourceFile) -> Element:
    def refuse(*_: object) -> None:
        raise EvalstoreError(
            f"{source.name} has a DOCTYPE, whose entities could expand without bound or read other files.",
            "JUnit XML needs none: remove it.",
        )

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    source.file.seek(0)
    try:
        parser.Parse(source.file.read().lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise EvalstoreError(
            f"{source.name} is not valid XML ({error}).", "Write the report again; it may have been cut short."
        ) from None
    source.advance()
    return builder.close()


def _properties(element: Element) -> dict[str, str]:
    properties = {}
    for group in element.findall("properties"):
        for child in group:
            properties[child.get("name", "")] = child.get("value", child.text or "")
    return properties


def _tests(root: Element, cases: list[JUnitCase], reading: JUnitReading) -> Iterator[Result]:
    """Elements that stand for one test are its reruns, which look like passes, or its teardown."""
    if not all(case.name for case in cases):
        reading.cut_short("the run was interrupted")
    cases = [case for case in cases if case.name]
    outcomes = junit_runners.true_outcomes(root, cases, reading)
    tests = junit_runners.tests_by_id(root, cases)
    reading.places = junit_runners.places_of(root, tests)
    for name, attempts in tests.items():
        for part in _by_input(attempts):
            result = _result(name, part[-1].row, [case.element for case in part])
            result.outcome = outcomes.get(part[-1].row, result.outcome)
            yield result


def _by_input(attempts: list[JUnitCase]) -> list[list[JUnitCase]]:
    """Tests of one name that recorded different inputs are different tests."""
    if len(attempts) == 1:
        return [attempts]
    found: defaultdict[object, list[JUnitCase]] = defaultdict(list)
    for case in attempts:
        found[fields.pick("input", _properties(case.element))].append(case)
    return list(found.values()) if len(found.keys() - {None}) > 1 else [attempts]


def _result(name: str, row: int, elements: list[Element]) -> Result:
    """Make one result of all the elements that stand for a test."""
    properties: dict[str, str] = {}
    for element in elements:
        properties |= _properties(element)
    last = elements[-1].attrib
    result = Result(record=last | properties | {"properties": properties}, row=row, id=name)
    result.outcome = SKIP if last.get("status") in ("notrun", "skipped", "disabled") else PASS
    with suppress(ValueError):
        result.latency = values.finite(float(last.get("time", "")))
    _add_properties(result, properties)
    _add_worst_problem(result, elements)
    return result


def _add_properties(result: Result, properties: dict[str, str]) -> None:
    """Properties with usual names fill their fields, other numbers are scores, and the rest is metadata."""
    keys = fields.keys_of(tuple(properties))
    for field, key in keys.items():
        if field in TEXT_FIELDS:
            setattr(result, field, properties[key])
        elif field in ("score", "latency", "tokens", "cost"):
            with suppress(ValueError):
                number = values.number(properties[key], whole=field == "tokens", per=fields.per_second(key))
                setattr(result, field, number)
    result.variant = properties.get("variant", "")
    for key in properties.keys() - keys.values():
        if fields.is_trait(key) and not fields.is_slice(key):
            with suppress(ValueError):
                result.scores |= values.named_numbers({key: float(properties[key])})
    result.metadata = {key: value for key, value in properties.items() if key not in result.scores}


def _add_worst_problem(result: Result, elements: list[Element]) -> None:
    for tag, outcome in _WORST_FIRST.items():
        messages = []
        for element in elements:
            for child in element.findall(tag):
                # The message is enough, and the traceback holds this machine's paths.
                messages.append(child.get("message") or (child.text or "").strip())
        if messages:
            result.outcome = outcome
            result.reason = "\n".join(filter(None, [result.reason, *messages]))
            return


def _promptfoo(cases: list[JUnitCase], reading: FileReading) -> Iterator[Result]:
    """promptfoo writes a class called "[provider] prompt" for each column of its matrix."""
    columns = {}
    for case in cases:
        provider, _, prompt = case.group.removeprefix("[").rpartition("] ")
        columns[case.group] = (provider, prompt)
    variants = dict(zip(columns, promptfoo.variants(list(columns.values())), strict=True))
    results = []
    for case in cases:
        # "test 3: " is the position.
        description = re.sub(r"^test \d+(: |$)", "", case.name)
        result = _result(promptfoo.own_name(description), case.row, [case.element])
        result.variant = variants[case.group]
        failed = re.findall(r"^- (.+)", case.element.findtext("failure", ""), re.MULTILINE)
        if failed:
            result.reason = f"Failed, or gave no verdict: {', '.join(failed)}"
        results.append(result)
    counts = Counter((result.variant, result.id) for result in results)
    repeats = math.gcd(*counts.values())
    for (_, name), times in counts.items():
        if not name or times > repeats:
            what = f"several tests called {name!r}" if name else "tests with no description"
            raise EvalstoreError(
                f"{reading.name} has {what}, and promptfoo's JUnit has no inputs to tell them apart.",
                "Record JSON instead (promptfoo eval -o results.json), or describe each test differently.",
            )
    if repeats > 1:
        reading.notes.append(f"Each description occurs {repeats} times; they were read as repeats.")
    yield from results
