"""Find the evaluated versions that differ from a tree only in its `cases` files, and what they can give it.

Committed results are carried first. If an attempt that you never committed gave a case another verdict, that case runs
again.

Everything runs again if:

- another watched file or the command changes;
- `map`, `pass_at`, `types`, `mask` or `mask_personal` changes, in the config or by an option;
- promptfoo tests form a conversation, or share outputs;
- the rows cannot be matched to the recorded ids, or are in Git LFS;
- the last 50 commits that touch the suite have no whole results to carry;
- you give `--again`.
"""

import re
from collections.abc import Callable, Iterator, Mapping

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.model.globs import path_matcher
from evalstore.model.run import AND, MAPPED
from evalstore.readers.remembered import standing
from evalstore.record.masking import harness_ids
from evalstore.record.options import read_options
from evalstore.record.readings import settled_by
from evalstore.record.reuse.evaluated import Evaluated, evaluated_versions
from evalstore.record.reuse.matching import CarrySource, Reuse, match
from evalstore.record.reuse.rows import CaseFile, parse
from evalstore.record.settled import settled_in

ROWS_INTERACT = re.compile(r"\b_conversation\b|storeOutputAs|conversationId")
"""With these, promptfoo gives a test the answers to earlier ones."""
_MOST_SOURCES = 8
_LARGEST_SEARCHED = 1 << 20


def case_paths(project: Project, suite: Suite, tree: Tree) -> list[str]:
    """Return the watched files of a tree that `cases` names."""
    is_cases = path_matcher(suite.cases)
    paths = filter(is_cases, project.watched(tree, suite))
    return [path for path in paths if path != CONFIG]


def require_case_files(project: Project, suite: Suite) -> None:
    paths = case_paths(project, suite, project.work)
    for pattern in suite.cases:
        if not pattern.startswith("!") and not any(map(path_matcher((pattern,)), paths)):
            raise EvalstoreError(
                f"{pattern!r} in `cases` matches no watched file, so a change to those cases would go unseen.",
                f"Correct it in {CONFIG}, or add it to `watch`.",
            )


def _reading_settings(suite: Suite) -> tuple[object, ...]:
    """Return what turns a harness's output into stored trials, and is no part of a version or of its map."""
    return suite.types, suite.mask, suite.mask_personal


def _map_in(roles: Mapping[str, str]) -> dict[str, set[str]]:
    return {key: set(paths.split(AND)) for key, paths in roles.items() if key.startswith(MAPPED)}


class _Search:
    def __init__(self, project: Project, suite: Suite, entries: Mapping[str, set[str]]) -> None:
        self._entries = entries
        self._project = project
        self._suite = suite
        self._present_other_files = self._other_files(project.work)
        self._parsed: dict[tuple[str, str], CaseFile] = {}

    def _suite_in(self, tree: Tree) -> Suite:
        """Return a tree's own settings, with today's `cases`."""
        return self._project.as_in(tree, self._suite)._replace(cases=self._suite.cases)

    def _other_files(self, tree: Tree) -> Mapping[str, str]:
        """Return all that makes a tree's version, apart from its `cases` files."""
        suite = self._suite_in(tree)
        cases = set(case_paths(self._project, suite, tree))
        return {path: blob for path, blob in self._project.files(tree, suite).items() if path not in cases}

    def _read(self, tree: Tree, path: str) -> bytes:
        on_disk = tree.git.root / path
        if tree is self._project.work and on_disk.is_file():
            return on_disk.read_bytes()
        return tree.read(path) or b""

    def case_files(self, tree: Tree) -> dict[str, CaseFile]:
        suite = self._suite_in(tree)
        blobs = self._project.watched(tree, suite)
        files = {}
        for path in case_paths(self._project, suite, tree):
            key = (path, blobs[path])
            if key not in self._parsed:
                self._parsed[key] = parse(path, self._read(tree, path))
            files[path] = self._parsed[key]
        return files

    def rows_interact(self) -> bool:
        """Whether a watched file uses a feature of promptfoo that makes one test depend on another."""
        if ROWS_INTERACT.search(repr(self.case_files(self._project.work))):
            return True
        for path in self._present_other_files.keys() - {CONFIG}:
            place = self._project.git.root / path
            is_small_file = place.is_file() and place.stat().st_size < _LARGEST_SEARCHED
            if is_small_file and ROWS_INTERACT.search(place.read_text("utf-8", "replace")):
                return True
        return False

    def _differs_only_in_cases(self, tree: Tree) -> bool:
        settings = _reading_settings(self._project.as_in(tree, self._suite))
        return settings == _reading_settings(self._suite) and self._other_files(tree) == self._present_other_files

    def _can_give_cases(self, source: Evaluated) -> bool:
        """Whether its results are whole, and were read by today's map. An earlier release did not store the map."""
        suite = self._project.as_in(source.tree, self._suite)
        roles = settled_by([source.results]).roles or standing(read_options(suite))
        return source.results.whole and _map_in(roles) == self._entries

    def sources(self) -> Iterator[CarrySource]:
        """Yield the nearest few, with a committed one among them if there is any."""
        alike = evaluated_versions(self._project, self._suite, self._differs_only_in_cases)
        evaluated = list(filter(self._can_give_cases, alike))
        nearest = evaluated[:_MOST_SOURCES]
        committed = [each for each in evaluated if each.committed]
        if committed and committed[0] not in nearest:
            nearest.append(committed[0])
        for each in nearest:
            try:
                files = self.case_files(each.tree)
            except EvalstoreError:
                continue
            ids = harness_ids(self._project.git.root, each.results.table.ids)
            yield CarrySource(results=each.results, ids=ids, files=files, committed=each.committed)


def _tell_nobody(reason: str) -> None:
    pass


def find_reuse(
    project: Project, suite: Suite, note: Callable[[str], None] = _tell_nobody, roles: Mapping[str, str] | None = None
) -> Reuse | None:
    """Return what the working version can carry; None if all of it has to run. `note` hears why, where that is news.

    `roles` say how its other cases were read, if they have been.
    """
    if roles is None:
        roles = standing(read_options(suite)._replace(settled=settled_in(project, suite)))
    search = _Search(project, suite, _map_in(roles))
    sources = list(search.sources())
    if not sources:
        return None
    try:
        files = search.case_files(project.work)
    except EvalstoreError as error:
        note(f"No case is carried: {error.cause} {error.remedy}")
        return None
    if search.rows_interact():
        note("No case is carried, because promptfoo gives some tests the answers to earlier ones.")
        return None
    reuse = match(files, sources, suite.map)
    if reuse is None:
        note("Only `cases` files changed, but no case is carried: no row is known to give an unchanged case.")
    return reuse
