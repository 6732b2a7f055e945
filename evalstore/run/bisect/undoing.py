"""Take back the edits that a search has named. Nothing else of `bisect` writes to the working files."""

from collections.abc import Sequence

from evalstore.baseline.project import Project
from evalstore.errors import EvalstoreError
from evalstore.model.text import safe
from evalstore.record.attempts import keep_working_version
from evalstore.run.bisect.bisecting import Bisection
from evalstore.run.bisect.edits import Edit, undone


def _overlap(first: Edit, second: Edit) -> bool:
    """Suites with different baselines may each want another line in the same place."""
    if first == second or first.file != second.file or "renamed" in (first.kind, second.kind):
        return False
    return max(first.line, second.line) < min(first.line + len(first.added), second.line + len(second.added))


def undo(project: Project, bisections: Sequence[Bisection]) -> list[Edit]:
    """Return the edits that were undone. The clone keeps the version as it was, for `restore`."""
    edits = list(dict.fromkeys(edit for each in bisections for group in each.groups for edit in group.edits))
    searched = {
        path: content for each in bisections if each.mixtures for path, content in each.mixtures.working.items()
    }
    for edit in edits:
        if project.work.read(edit.file) != searched[edit.file] or any(_overlap(edit, other) for other in edits):
            raise EvalstoreError(
                f"{safe(edit.file)} has changed since, or two suites want different lines in it. Nothing was undone.",
                "Run `evalstore bisect --undo` again, with --suite if there are several.",
            )
    for each in bisections:
        if any(group.edits for group in each.groups):
            keep_working_version(project, project.as_in(project.work, each.assessment.suite))
    changed = {path: content for path, content in undone(searched, edits).items() if content != searched[path]}
    for path, content in changed.items():
        place = project.git.root / path
        if content is None:
            place.unlink()
        else:
            place.parent.mkdir(parents=True, exist_ok=True)
            place.write_bytes(content)
    return edits
