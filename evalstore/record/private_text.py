"""Keep text out of a commit if the suite's `mask` or `text` was tightened after it was recorded."""

from __future__ import annotations

from collections.abc import Iterator
from shlex import join

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.model.trial import JSON_FIELDS
from evalstore.store.run_files import holds_text
from evalstore.store.stored import StoredRun
from evalstore.store.suite import SuiteStore


def committed_trees(project: Project) -> list[Tree]:
    """Return the parents of the next commit."""
    return list(filter(None, map(project.tree, ("HEAD", "MERGE_HEAD"))))


def uncommitted_text(run: StoredRun, committed: list[Tree]) -> list[str]:
    """Return the files of a run's text that none of those trees has."""
    return [path for path in run.file.paths if holds_text(path) and not any(tree.token(path) for tree in committed)]


def _new_runs(store: SuiteStore, committed: list[Tree]) -> Iterator[StoredRun]:
    for version in store.versions:
        folder = f"{store.folder}/{version}"
        if all(tree.token(folder) != store.tree.token(folder) for tree in committed):
            yield from store.runs(version)


def _escapes_mask(run: StoredRun, suite: Suite) -> bool:
    from evalstore.masking import has_unmasked_match
    from evalstore.masking.documents import values_in

    for field in run.text_fields:
        texts = {cell.decode(errors="replace") for cell in set(run.committed_text(field)) if cell}
        if has_unmasked_match(suite.mask, values_in(texts) if field in JSON_FIELDS else texts):
            return True
    return False


def refuse_private_text(project: Project, index: Tree, suite: Suite) -> None:
    """Stop a commit that would add text which the suite, as it is staged, says not to commit."""
    if suite.text == "all" and not suite.mask:
        return
    committed = committed_trees(project)
    refused: set[str] = set()
    for run in _new_runs(project.store(index, suite.name), committed):
        paths = uncommitted_text(run, committed)
        if paths and (suite.text != "all" or _escapes_mask(run, suite)):
            refused.update(paths)
    if refused:
        setting = "a `mask` that matches it" if suite.text == "all" else f'text = "{suite.text}"'
        raise EvalstoreError(
            f"Staged text was recorded before the suite had {setting}.",
            f"Drop that text, and the verdicts and scores stay: git rm -f {join(sorted(refused))}",
        )
