"""Guess `cases`: the files in which a harness's suite has its rows, each of which stands by itself."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

lazy import yaml

from evalstore.integrations.harnesses.references import FileReferences
from evalstore.model.globs import path_matcher
from evalstore.record.reuse.rows import EXTENSIONS
from evalstore.record.reuse.sources import ROWS_INTERACT

_DATASET = re.compile(r"\b(?:json|csv)_dataset\(\s*(?:\w+\s*=\s*)?[\"']([^\"'\n]+)[\"']")
_NOT_EACH_ROW = re.compile(r"\$ref\b|few_?shot|\bauto_id\b|[(,]\s*limit\s*=|:limit\]")
"""Signs that rows refer to each other, serve as examples, are numbered by position, or do not all run."""


def parsed(text: str) -> object:
    """Return the content of a YAML or JSON file, or None if it is neither."""
    try:
        # This loader leaves every value as text. The others raise on test data such as the date 2025-02-30.
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError, RecursionError:
        return None


def named_by_promptfoo(config: str) -> Iterator[str]:
    """Yield the files that a YAML or JSON config lists under `tests`."""
    document = parsed(config)
    if not isinstance(document, dict):
        return
    tests = document.get("tests")
    if not isinstance(tests, list):
        tests = [tests]
    for entry in tests:
        if entry and isinstance(entry, str):
            yield entry.removeprefix("file://")


def named_by_inspect(task: str) -> list[str]:
    return _DATASET.findall(task)


def _mentions(paths: Iterable[str], texts: Collection[str]) -> int:
    """Count how often the texts have the name of one of these files."""
    total = 0
    for name in set(map(posixpath.basename, paths)):
        total += sum(text.count(name) for text in texts)
    return total


def case_files(references: FileReferences, config: str, named: Iterable[str]) -> list[str]:
    """Return patterns for those of the files that nothing else uses, as a prompt with examples from them would."""
    texts = {path: references.text(path) for path in references.sources([config])}
    if any(ROWS_INTERACT.search(text) or _NOT_EACH_ROW.search(text) for text in texts.values()):
        return []
    found = []
    for name in named:
        pattern = posixpath.normpath(posixpath.join(posixpath.dirname(config), name))
        files = list(filter(path_matcher((pattern,)), texts))
        if files and pattern.endswith(EXTENSIONS) and _mentions([pattern, *files], texts.values()) == 1:
            found.append(pattern)
    return sorted(found)
