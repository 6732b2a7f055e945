"""Whether a commit holds the results together with the files that produced them."""

from evalstore.baseline.assessment import Assessment
from evalstore.baseline.project import Project
from evalstore.config import Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.git.watch import changed_files
from evalstore.model.text import listed
from evalstore.store.run_files import holds_text


def _commit_changes_nothing(project: Project, index: Tree, head: Tree, suite: Suite, folder: str) -> bool:
    """Whether HEAD has the staged version already, and the very same results of it in `folder`."""
    staged = index.token(folder)
    if not staged or staged != head.token(folder):
        return False
    return project.version(head, suite) == project.version(index, suite)


def unstaged_files(project: Project, index: Tree, head: Tree | None, suite: Suite, version: str) -> list[str]:
    """Return the paths of a version's results that are on the disk alone."""
    on_disk = project.store(project.work, suite.name)
    folder = f"{on_disk.folder}/{version}"
    runs_on_disk = on_disk.run_files(version)
    committed_runs = project.store(head, suite.name).run_files(version) if head else []
    paths = []
    for name in set(project.work.names(folder)).difference(index.names(folder)):
        run = name[:16]
        # Text that was once committed may be purged on purpose.
        is_purged_text = run in committed_runs and holds_text(name)
        if run in runs_on_disk and not is_purged_text:
            paths.append(f"{folder}/{name}")
    return paths


def refuse_unstaged(project: Project, index: Tree, head: Tree | None, suite: Suite) -> None:
    """Stop a commit that would leave some of its version's results behind on the disk."""
    version = project.version(index, suite)
    folder = f"{project.store(index, suite.name).folder}/{version}"
    if head and _commit_changes_nothing(project, index, head, suite, folder):
        return
    if unstaged_files(project, index, head, suite, version):
        raise EvalstoreError(
            f"Results of the version being committed ({version[:8]}) are not staged.",
            f"Run `git add --force {folder}`, and commit without naming paths.",
        )


def misplaced_results(project: Project, assessment: Assessment) -> str:
    """Explain results that are being committed for other files than the staged ones. Empty if there are none."""
    old, new = assessment.old, assessment.new
    assert new.store is not None and new.files is not None
    added_versions = set(new.store.versions)
    if old and old.store:
        added_versions.difference_update(old.store.versions)
    other_versions = added_versions - {new.version}
    if other_versions and project.version(project.work, assessment.suite) in other_versions:
        paths = changed_files(new.files, project.files(project.work, assessment.suite))
        return f"The new results are for the working directory. Stage these too: {listed(paths, len(paths), 5)}"
    if added_versions and not new.evaluated:
        return (
            "A watched file changed after the results were recorded. If a formatting hook did that, "
            "`exclude` the watched files from it, or format before you evaluate."
        )
    return ""
