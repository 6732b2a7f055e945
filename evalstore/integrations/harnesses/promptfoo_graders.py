"""Keep the text of `graders` files out of a promptfoo test's assertions, which are its case's expected answer.

promptfoo pastes in a `defaultTest` file, and any file that a file of tests refers to. An edit to such a grader would
count as an edit to each case, and would rename those that go by their assertions.

So `drive` puts the file's name back. Such cases count as edited once, in the first run after the file joins `graders`.
`evalstore record` of promptfoo's own file keeps the pasted text.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from evalstore.integrations.harnesses.casefiles import parsed
from evalstore.integrations.harnesses.driving import own_suite, working_files
from evalstore.model.globs import path_matcher
from evalstore.readers.promptfoo_details import portable
from evalstore.readers.values import objects, text


def _spelled(value: object) -> str:
    """Return text that is the same for a value from promptfoo and from `parsed`, which leaves numbers as text."""
    if isinstance(value, dict):
        return text({key: _spelled(item) for key, item in value.items()})
    if isinstance(value, list):
        return text(list(map(_spelled, value)))
    return portable(text(value).strip())


def _gist(assertion: Mapping[str, Any]) -> str:
    return _spelled([assertion.get("type"), assertion.get("value"), list(map(_gist, objects(assertion.get("assert"))))])


def _assertions_in(document: object) -> Iterator[dict[str, Any]]:
    if isinstance(document, list):
        for item in document:
            yield from _assertions_in(item)
    elif isinstance(document, dict) and "type" in document:
        yield document
    elif isinstance(document, dict):
        yield from _assertions_in(list(document.values()))


class GraderFiles:
    """`texts` has each file's by its path."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._by_value: dict[str, str] = {}
        self._assertions: list[tuple[str, str]] = []
        for path, content in texts.items():
            reference = portable(f"file://{path}")
            document = parsed(content) if path.endswith((".json", ".yaml", ".yml")) else content
            if document:
                self._by_value[_spelled(document)] = reference
            self._assertions += [(_gist(assertion), reference) for assertion in _assertions_in(document)]

    def _with_references(self, value: object) -> object:
        if _spelled(value) in self._by_value:
            return self._by_value[_spelled(value)]
        return list(map(self._with_references, value)) if isinstance(value, list) else value

    def unpasted(self, assertions: object) -> list[dict[str, Any]]:
        """Return a test's assertions with a file's name in the place of what came from that file."""
        unused = list(self._assertions)
        found: list[dict[str, Any]] = []
        for assertion in objects(assertions):
            gist = _gist(assertion)
            origin = next((each for each in unused if each[0] == gist), None)
            if origin is None:
                value = self._with_references(assertion.get("value"))
                found.append(assertion | {"value": value, "assert": self.unpasted(assertion.get("assert"))})
                continue
            # Each counts once, since a test may have the same assertion as the defaults.
            unused.remove(origin)
            if {"type": origin[1]} not in found:
                found.append({"type": origin[1]})
        return found


def suites_graders() -> GraderFiles | None:
    patterns = own_suite().graders
    if not patterns:
        return None
    files = working_files()
    return GraderFiles({path: files.text(path) for path in filter(path_matcher(tuple(patterns)), files.paths)})
