"""Keep text out of a commit if the suite's `mask` or `text` was tightened after it was recorded."""

from collections.abc import Iterator
lazy from shlex import join

from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.model.trial import JSON_FIELDS, TEXT_FIELDS
from evalstore.store.run_files import holds_text
from evalstore.store.stored import StoredRun
from evalstore.store.suite import SuiteStore
lazy from evalstore.masking import has_unmasked_match
lazy from evalstore.masking.documents import values_in

Texts = Iterator[tuple[str, set[str]]]
"""Each field with its texts."""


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


def _texts_of_run(run: StoredRun) -> Texts:
    for field in run.text_fields:
        yield field, {cell.decode(errors="replace") for cell in set(run.committed_text(field)) if cell}


def _new_grades(store: SuiteStore, committed: list[Tree]) -> Iterator[tuple[str, Texts]]:
    for path in store.grade_paths():
        if not any(tree.token(path) for tree in committed):
            trials = [grade.trial for grade in store.grades_in([path]).all]
            if trials:
                yield path, ((field, {getattr(trial, field) for trial in trials} - {""}) for field in TEXT_FIELDS)


def _is_private(texts_by_field: Texts, suite: Suite) -> bool:
    if suite.text != "all":
        return True
    for field, texts in texts_by_field:
        if has_unmasked_match(suite.mask, values_in(texts) if field in JSON_FIELDS else texts):
            return True
    return False


def refuse_private_text(project: Project, index: Tree, suite: Suite) -> None:
    """Stop a commit that would add text which the suite, as it is staged, says not to commit."""
    if suite.text == "all" and not suite.mask:
        return
    committed = committed_trees(project)
    refused: set[str] = set()
    store = project.store(index, suite.name)
    for run in _new_runs(store, committed):
        paths = uncommitted_text(run, committed)
        if paths and _is_private(_texts_of_run(run), suite):
            refused.update(paths)
    grades = [path for path, texts in _new_grades(store, committed) if _is_private(texts, suite)]
    refused.update(grades)
    if refused:
        setting = "a `mask` that matches it" if suite.text == "all" else f'text = "{suite.text}"'
        drop = "Drop that text and those grades" if grades else "Drop that text"
        raise EvalstoreError(
            f"Staged text was recorded before the suite had {setting}.",
            f"{drop}, and the verdicts and scores stay: git rm -f {join(sorted(refused))}",
        )
