"""Whether a commit holds the results together with the files that produced them."""

from __future__ import annotations

from evalstore.baseline.judgement import Judgement
from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.git.watch import changed_files
from evalstore.model.text import listed


def refuse_unstaged(project: Project, index: Tree, head: Tree | None, suite: Suite) -> None:
    version = project.version(index, suite)
    staged = project.store(index, suite.name)
    folder = f"{staged.folder}/{version}"
    if (
        head
        and index.token(folder)
        and head.token(folder) == index.token(folder)
        and project.version(head, suite) == version
    ):
        return
    runs = set(project.store(project.work, suite.name).run_ids(version))
    # Text that was once committed may be purged on purpose.
    landed = set(project.store(head, suite.name).run_ids(version)) if head else set()
    left = set(project.work.names(folder)).difference(index.names(folder))
    if any(name[:16] in runs and not (name[:16] in landed and ".text-" in name) for name in left):
        raise EvalstoreError(
            f"Results of the version being committed ({version[:8]}) are not staged.",
            f"Run `git add --force {folder}`, and commit without naming paths.",
        )


def misplaced_results(project: Project, judgement: Judgement) -> str:
    """Explain results that are being committed for other files than the staged ones."""
    old, new = judgement.old, judgement.new
    assert new.store is not None and new.files is not None
    brought = set(new.store.versions).difference(old.store.versions if old and old.store else ())
    if new.evaluated and brought <= {new.version} and (brought or (old and old.version == new.version)):
        return ""
    files = project.files(project.work, judgement.suite)
    if project.version(project.work, judgement.suite) in brought - {new.version}:
        paths = changed_files(new.files, files)
        return f"The new results are for the working directory. Stage these too: {listed(paths, len(paths), 5)}"
    if brought and not new.evaluated:
        return (
            "A watched file changed after the results were recorded. If a formatting hook did that, "
            "`exclude` the watched files from it, or format before you evaluate."
        )
    return ""
