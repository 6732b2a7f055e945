"""Check stored files against their digests and the format."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import STORE
from evalstore.errors import DamageError, EvalstoreError
from evalstore.git.trees import Tree
from evalstore.store.run_files import is_text
from evalstore.store.stored import StoredRun
from evalstore.store.suite import LABELS, SuiteStore, label_file


class Audit(NamedTuple):
    problems: list[EvalstoreError]
    runs: list[str]
    leftovers: list[str]
    """Files that belong to no run, as an interrupted recording leaves. They are never read."""
    textless: list[str]
    """Runs whose text is not in this tree, which is not damage."""


def verify_store(project: Project, tree: Tree, trusted: Tree | None = None, *, thorough: bool = True) -> Audit:
    """Check a tree's stored files, or only the folders in which they differ from `trusted`.

    Digests find any accident. `thorough` also decodes everything, which finds a file that was made wrongly.
    """
    audit = Audit(problems=[], runs=[], leftovers=[], textless=[])
    for suite in tree.names(STORE):
        _check_suite(project.store(tree, suite), trusted, audit, thorough=thorough)
    return audit


@contextmanager
def _noting_problem(audit: Audit) -> Iterator[None]:
    """Let the audit go on after a file that is damaged."""
    try:
        yield
    except EvalstoreError as problem:
        audit.problems.append(problem)


def _check_suite(store: SuiteStore, trusted: Tree | None, audit: Audit, *, thorough: bool) -> None:
    def is_new(path: str) -> bool:
        return trusted is None or store.tree.token(path) != trusted.token(path)

    if not is_new(store.folder):
        return
    for version in store.versions:
        if is_new(f"{store.folder}/{version}"):
            _check_version(store, version, audit, thorough=thorough)
    if is_new(f"{store.folder}/{LABELS}"):
        for label, version in store.labels:
            with _noting_problem(audit):
                _check_label(store, label, version)
    for path in store.approval_paths():
        if is_new(path):
            with _noting_problem(audit):
                store.approval(path)
    for path in filter(is_new, store.grade_paths()):
        with _noting_problem(audit):
            store.grades_in([path])


def _check_version(store: SuiteStore, version: str, audit: Audit, *, thorough: bool) -> None:
    folder = f"{store.folder}/{version}"
    run_files = store.run_files(version)
    for name in store.tree.names(folder):
        if not name.startswith(tuple(run_files)) and name != ".DS_Store":
            audit.leftovers.append(f"{folder}/{name}")
    for name in run_files:
        with _noting_problem(audit):
            for run in store.runs_in(version, name):
                _check_run(run, audit, thorough=thorough)


def _check_run(run: StoredRun, audit: Audit, *, thorough: bool) -> None:
    audit.runs.append(run.path)
    run.check_digests()
    if thorough:
        run.check()
    text_parts = filter(is_text, run.parts)
    if not all(run.is_in_tree(part) for part in text_parts):
        audit.textless.append(run.path)


def _check_label(store: SuiteStore, label: str, version: str) -> None:
    path, data = label_file(label, version)
    if store.tree.read(f"{store.folder}/{path}") != data:
        raise DamageError(f"{store.folder}/{path}", "its content does not match its name")
