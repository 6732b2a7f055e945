"""The files of a repository that a config or a script refers to, and those that they refer to in turn."""

import copy
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from evalstore.model.globs import path_matcher

CODE = (".py", ".js", ".cjs", ".mjs", ".ts")
_FOLLOWED = (*CODE, ".yaml", ".yml", ".json", ".jsonl", ".csv", ".sh", ".j2", ".jinja")
_NAMES = tuple(map(re.compile, (r"[\w@./*-]{3,200}", r"""(?<=["'])[^"'\n]{1,200}(?=["'])""", r"(?<=file://)[^:\n]+")))
_IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+)?import\s+(\([^)]*\)|.+)", re.MULTILINE)
_NOT_AN_INPUT = re.compile(r"^\s*(#|//|[\"']?outputPath\b).*", re.MULTILINE)
_SCRIPT_ENDINGS = ("", ".js", ".ts", ".cjs", ".mjs", "/index.js", "/index.ts")
_READ_BYTES = 1 << 20


def _import_roots(folder: str, package: str) -> list[str]:
    """Return the folders in which a script in `folder` may find a package, which has dots first if it is relative."""
    dots = len(package) - len(package.lstrip("."))
    if dots:
        return [posixpath.join(folder, "../" * (dots - 1))]
    parent = posixpath.dirname(folder)  # Where a script's `sys.path.insert` usually points.
    return [folder, parent, "", "src"]


def _module_files(root: str, dotted_name: str) -> Iterator[str]:
    """Yield the files that a module and the packages above it may be."""
    stem = root
    for part in filter(None, dotted_name.split(".")):
        stem = posixpath.join(stem, part)
        yield posixpath.normpath(f"{stem}.py")
        yield posixpath.normpath(f"{stem}/__init__.py")


def _imported_files(path: str, text: str) -> Iterator[str]:
    """Yield every file that a Python script's imports could mean."""
    for package, names in _IMPORT.findall(text):
        for root in _import_roots(posixpath.dirname(path), package):
            for name in re.findall(r"[\w.]+", names):
                yield from _module_files(root, f"{package}.{name}")


def _possible_paths(text: str) -> set[str]:
    """Return the words and quoted strings of a text that look like a path or a glob."""
    paths = set()
    for pattern in _NAMES:
        for name in pattern.findall(text):
            name = name.strip().removeprefix("//")
            if ("." in name or "/" in name) and "[" not in name:
                paths.add(name)
    return paths


class FileReferences:
    """Errs towards too many: a needless file costs a run, and a missing one lets a change ride on old results."""

    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self._root, self._files = root, set(files)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._folders = set()
        self._texts: Mapping[str, str] = {}
        for path in self._files:
            folder, _, name = path.rpartition("/")
            self._by_name[name].append(path)
            self._folders.add(folder)

    def with_texts(self, texts: Mapping[str, str]) -> FileReferences:
        """Return the references that there would be if some files had these texts."""
        changed = copy.copy(self)
        changed._texts = texts
        return changed

    def code_files(self) -> list[str]:
        return [path for path in self._files if path.endswith(CODE)]

    def text(self, path: str) -> str:
        if path in self._texts:
            return self._texts[path]
        with open(self._root / path, encoding="utf-8", errors="replace") as file:
            return file.read(_READ_BYTES)

    def _patterns_at(self, place: str, name: str) -> set[str]:
        """Return patterns for the glob, files or folder at `place`, which is what `name` may mean."""
        if "*" in name:
            has_files = re.search(r"\w", name) and any(map(path_matcher((place,)), self._files))
            return {place} if has_files else set()
        files = self._files.intersection(place + ending for ending in _SCRIPT_ENDINGS)
        if not files and place in self._folders and re.search(r"\w/|/\w", name):
            return {f"{place}/**"}
        return files

    def _resolved(self, name: str, *, used_in: str) -> set[str]:
        """Look for a name beside the file that uses it, and then at the root."""
        for start in (posixpath.dirname(used_in), ""):
            patterns = self._patterns_at(posixpath.normpath(posixpath.join(start, name)), name)
            if patterns:
                return patterns
        # Code builds paths from pieces, of which the file's name is often the last.
        namesakes = self._by_name.get(name, [])
        if used_in.endswith(CODE) and "." in name and len(namesakes) == 1:
            return set(namesakes)
        return set()

    def _direct(self, path: str) -> set[str]:
        """Return patterns for what one file refers to."""
        text = _NOT_AN_INPUT.sub("", self.text(path))
        patterns = set()
        for name in _possible_paths(text):
            patterns |= self._resolved(name, used_in=path)
        if path.endswith(".py"):
            patterns |= self._files.intersection(_imported_files(path, text))
        return patterns

    def sources(self, starts: Iterable[str]) -> list[str]:
        """Return the files themselves, and every file that they lead to."""
        return sorted(filter(path_matcher(tuple(self.closure(starts))), self._files))

    def closure(self, starts: Iterable[str]) -> set[str]:
        """Return patterns for `watch`: the files themselves, and all that they lead to."""
        found: set[str] = set()
        seen: set[str] = set()
        waiting = set(starts)
        while waiting:
            found |= waiting
            files = set(filter(path_matcher(tuple(waiting)), self._files)) - seen
            seen |= files
            waiting = set()
            for path in files:
                if path.endswith(_FOLLOWED):
                    waiting |= self._direct(path) - found
        return found
