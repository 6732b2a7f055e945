"""Check stored files against their digests and the format."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from evalstore.baseline.project import Project
from evalstore.config import STORE
from evalstore.errors import DamageError, EvalstoreError
from evalstore.git.trees import Tree
from evalstore.store.stored import is_text
from evalstore.store.suite import SuiteStore, label_file


class Audit(NamedTuple):
    problems: list[EvalstoreError]
    runs: list[str]
    leftovers: list[str]
    """Files that belong to no run, as an interrupted recording leaves. They are never read."""
    textless: list[str]
    """Runs whose text is not in this tree, which is not damage."""


def _check_run(store: SuiteStore, version: str, name: str, audit: Audit, *, thorough: bool) -> None:
    run = store.run(version, name)
    audit.runs.append(run.path)
    run.check_digests()
    if thorough:
        run.check()
    if not all(store.tree.token(path) for part in filter(is_text, run.parts) for path in run.paths(part)):
        audit.textless.append(run.path)


def _check_label(store: SuiteStore, label: str, version: str) -> None:
    path, data = label_file(label, version)
    if store.tree.read(f"{store.folder}/{path}") != data:
        raise DamageError(f"{store.folder}/{path}", "its content does not match its name")


def _checks(
    store: SuiteStore, trusted: SuiteStore | None, audit: Audit, *, thorough: bool
) -> Iterator[Callable[[], object]]:
    def is_new(path: str) -> bool:
        return trusted is None or store.tree.token(path) != trusted.tree.token(path)

    if not is_new(store.folder):
        return
    for version in store.versions:
        folder = f"{store.folder}/{version}"
        if is_new(folder):
            runs = store.run_ids(version)
            audit.leftovers.extend(
                f"{folder}/{name}" for name in store.tree.names(folder) if name[:16] not in runs and name != ".DS_Store"
            )
            yield from (partial(_check_run, store, version, name, audit, thorough=thorough) for name in runs)
    if is_new(f"{store.folder}/labels"):
        yield from (partial(_check_label, store, label, version) for label, version in store.labels)
    yield from (partial(store.approval, path) for path in store.approval_paths() if is_new(path))


def verify_store(project: Project, tree: Tree, trusted: Tree | None = None, *, thorough: bool = True) -> Audit:
    """Check a tree's stored files, or only the folders in which they differ from `trusted`.

    Digests find any accident. `thorough` also decodes everything, which finds a file that was made wrongly.
    """
    audit = Audit(problems=[], runs=[], leftovers=[], textless=[])
    for name in tree.names(STORE):
        known = project.store(trusted, name) if trusted else None
        for check in _checks(project.store(tree, name), known, audit, thorough=thorough):
            try:
                check()
            except EvalstoreError as problem:
                audit.problems.append(problem)
    return audit
