"""What changed from the baseline's files to the working ones, as edits that can be mixed.

- Each added, removed, moved or reworded line of a watched file is a change, and so is a new `command`.
- A new, removed or binary file is one change. So is a new YAML node, and so are lines of Python, JSON, TOML or YAML
  that only parse together.
- Case files, symbolic links and submodules stay as they are now. So does a grader that has graded both versions.

Each try runs in a new temporary worktree, with copies of your files and links to your virtual environments,
`node_modules` and `.env` files. Files that Git ignores are copied too, unless they exceed 5,000 or 500 MB. A mixture
that crashes, or only errors, is skipped and is no evidence. Only then do you see the end of what it printed.
"""

from evalstore import config
from evalstore.baseline.assessment import Assessment
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.git.watch import changed_files
from evalstore.model.globs import is_prose, path_matcher
from evalstore.run.bisect.edits import Contents, Edit, is_well_formed, split, undone
from evalstore.run.runner import Runner
from evalstore.run.subsets import lists_most_cases
from evalstore.run.worktree import checked_out_content

_TABLES = (".jsonl", ".csv", ".tsv")


def _stays(path: str, content: bytes | None, assessment: Assessment) -> bool:
    """Whether every mixture has a file as it is now: it holds the cases, or the grader that has graded both sides."""
    suite, grader, comparison = assessment.suite, assessment.decision.grader, assessment.comparison
    assert comparison is not None
    if path_matcher(suite.cases)(path) or (grader and not grader.not_regraded and path_matcher(suite.graders)(path)):
        return True
    return path.endswith(_TABLES) and lists_most_cases((content or b"").lower(), comparison.new.table)


class Mixtures:
    """A mixture is held as a bit for each of the `edits` that it keeps."""

    def __init__(self, runner: Runner, assessment: Assessment, baseline: Tree, old_suite: Suite) -> None:
        project, git = runner.project, runner.git
        self._suite, self._old_name = runner.suite, old_suite.name
        self.working: dict[str, bytes | None] = {}
        self.held: list[str] = []
        """The changed files that are not split, and not undone."""
        old = {}
        for path in changed_files(project.files(baseline, old_suite), project.files(project.work, runner.suite)):
            content = project.work.read(path)
            if baseline.is_link(path) or project.work.is_link(path) or _stays(path, content, assessment):
                self.held.append(path)
                continue
            blob = baseline.token(path)
            old[path], self.working[path] = checked_out_content(git, path, blob) if blob else None, content
        self._parsed = [path for path in old if all(is_well_formed(path, side[path]) for side in (old, self.working))]
        self.edits = [edit for edit in split(old, self.working) if edit.file != CONFIG or self._is_to_command(edit)]
        self.everything = (1 << len(self.edits)) - 1
        self.code = sum(
            1 << at for at, edit in enumerate(self.edits) if not edit.is_of_lines or not is_prose(edit.file)
        )

    def _command_in(self, contents: Contents) -> str | tuple[str, ...]:
        if CONFIG not in contents:
            return self._suite.command
        try:
            suites = config.parse(contents[CONFIG] or b"")
        except EvalstoreError:
            return ""
        suite = suites.get(self._suite.name) or suites.get(self._old_name)
        return suite.command if suite else ""

    def _is_to_command(self, edit: Edit) -> bool:
        """Of the config, only another command can give other results."""
        return self._command_in(undone({CONFIG: self.working[CONFIG]}, [edit])) not in ("", self._suite.command)

    def named(self, bits: int) -> list[Edit]:
        return [edit for at, edit in enumerate(self.edits) if bits >> at & 1]

    def contents(self, mixture: int) -> dict[str, bytes | None]:
        return undone(self.working, self.named(~mixture))

    def suite_for(self, contents: Contents) -> Suite | None:
        """Return the suite with a mixture's command; None if it is plain that the mixture cannot run."""
        command = self._command_in(contents)
        can_run = command and all(is_well_formed(path, contents[path]) for path in self._parsed)
        return self._suite._replace(command=command) if can_run else None
