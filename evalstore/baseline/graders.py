"""Which grader each side has, and which one a person last accepted. A grader is the files that `graders` names."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from evalstore.baseline.project import Project
from evalstore.baseline.side import Side
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.gate.situation import Graders, grader_key
from evalstore.git.trees import GitTree, Tree
from evalstore.git.watch import Files, version_of
from evalstore.model.globs import path_matcher
from evalstore.model.run import Run
from evalstore.store.suite import SuiteStore


def grader_files(files: Files, patterns: Sequence[str]) -> Files:
    is_grader = path_matcher(tuple(patterns))
    return {path: blob for path, blob in files.items() if path != CONFIG and is_grader(path)}


def grader_of(files: Files, suite: Suite) -> str:
    """Return the digest of a version's grader. Without `graders`, any of its files may be that."""
    return version_of(grader_files(files, suite.graders) if suite.graders else files)


def _declared_graders(side: Side) -> set[str]:
    """Return the graders that a side's runs name; none unless all of them do."""
    named = {run.header.grader for run in _runs(side) if run.header.kind == "scheduled"}
    return set() if "" in named else named


def _graded_by(side: Side, suite: Suite) -> set[str]:
    """Return the graders behind a side's results. Those that it inherits may be of other files than it has."""
    if side.files is not None and side.evaluated:
        return {grader_of(side.files, suite)}
    if side.files is None:
        return _declared_graders(side)
    return _declared_graders(side) or {grader_of(side.files, suite)}


def _renames(old: Files, new: Files) -> dict[str, str]:
    """Return the new path of each file that has moved unchanged."""
    added = {blob: path for path, blob in new.items() if path not in old}
    return {path: added[blob] for path, blob in old.items() if path not in new and blob in added}


def _differing(old: Side, files: Files, suites: Sequence[Suite]) -> dict[str, str]:
    """Return the grader files in which a side differs from some files, with its blob ids; empty where it lacks one."""
    assert old.files is not None
    paths = {path for suite in suites for path in grader_files({**old.files, **files}, suite.graders)}
    moved = {path for move in _renames(old.files, files).items() if paths.issuperset(move) for path in move}
    found = {}
    for path in paths - moved:
        # A file may have been there before it was watched.
        blob = old.files.get(path) or (isinstance(old.tree, GitTree) and old.tree.token(path)) or ""
        if blob != files.get(path, ""):
            found[path] = blob
    return found


def is_accepted(store: SuiteStore, grader: str) -> bool:
    """Whether any approval of a suite, landed or not, accepts a grader for good."""
    key = str(grader_key(grader))
    for each in (store, *store.former):
        for path in reversed(each.approval_paths()):
            # One that has landed cannot be mended.
            with suppress(EvalstoreError):
                approval = each.approval(path) if key.encode() in (each.tree.read(path) or b"") else None
                if approval and key in approval.findings and not approval.until:
                    return True
    return False


def _passed_on(runs: Iterable[Run], store: SuiteStore) -> dict[str, str]:
    """Return what some runs say of the last accepted grader, unless their own has been accepted since."""
    found: dict[str, str] = {}
    for header in {run.header.grader: run.header for run in runs if run.header.accepted_grader}.values():
        if not is_accepted(store, header.grader):
            found.update(header.accepted_grader)
    return found


def _runs(side: Side | None) -> Sequence[Run]:
    return side.results.runs if side and side.results else ()


def _accepted_files(old: Side, files: Files, suites: Sequence[Suite], store: SuiteStore) -> dict[str, str]:
    """Return where some files differ from the grader that had last been accepted at a side."""
    assert old.files is not None
    renames = _renames(old.files, files)
    earlier = {renames.get(path, path): blob for path, blob in _passed_on(_runs(old), store).items()}
    return {
        path: blob for path, blob in (_differing(old, files, suites) | earlier).items() if blob != files.get(path, "")
    }


def accepted_before(
    project: Project, suite: Suite, at: Tree, store: SuiteStore, names: Sequence[str]
) -> dict[str, str]:
    """Return what a new run's header says of the last accepted grader. It is passed on from version to version.

    `names` are the suite's own, and any that it had until now.
    """
    files = project.files(at, suite)
    found: dict[str, str] = {}
    for name in names:
        named = suite._replace(name=name)
        trees = [earlier.tree for earlier, _ in project.last_evaluated(at, named)]
        head = None if trees or at.commit else project.tree("HEAD")
        if head and project.side(head, named).inherited_from:  # A shallow clone may not reach the evaluated commit.
            trees = [head]
        for tree in trees:
            found |= _accepted_files(project.side(tree, named), files, (suite, project.as_in(tree, named)), store)
    return {} if found and is_accepted(store, grader_of(files, suite)) else found


def has_other_grader(old: Side, new: Side, old_suite: Suite, new_suite: Suite) -> bool:
    """Whether two sides' results are by different graders. A file counts if either side's `graders` names it."""
    if not ((old_suite.graders or new_suite.graders) and old.results and new.results):
        return False
    has_both_files = old.files is not None and new.files is not None
    if not (has_both_files and old.evaluated and new.evaluated):
        before, now = _declared_graders(old), _declared_graders(new)
        if new.evaluated and new.files is not None:
            now = {grader_of(new.files, new_suite)}
        if before and now:
            return before != now
    return new.files is not None and has_both_files and bool(_differing(old, new.files, (old_suite, new_suite)))


def graders_between(old: Side | None, new: Side, old_suite: Suite, new_suite: Suite) -> Graders:
    """Each suite is as its own side's config has it."""
    has_grades = any(side and side.results and side.results.grades for side in (old, new))
    is_on_trial = any(run.header.accepted_grader for run in (*_runs(old), *_runs(new)))
    if not (old_suite.graders or new_suite.graders or has_grades or is_on_trial):
        return Graders()
    graders = Graders(new=min(_graded_by(new, new_suite), default=""))
    if old is None or old.results is None:
        return graders
    changed = has_other_grader(old, new, old_suite, new_suite)
    graders = graders._replace(old=tuple(sorted(_graded_by(old, old_suite))), changed=changed)
    if new.store is None or new.files is None:
        return graders
    # The candidate's runs know of a grader that landed without an eval, and the baseline of one that they never met.
    accepted = remembered = _passed_on(_runs(new), new.store)
    if old.files is not None and (new.evaluated or (changed and not accepted)):
        accepted = remembered | _accepted_files(old, new.files, (old_suite, new_suite), new.store)
    if not accepted or (new.evaluated and not changed and is_accepted(new.store, graders.new)):
        return graders
    # Results from before the last acceptance know nothing of it, and later versions would go by them.
    is_older = not remembered or (accepted != remembered and old.store is not None and old.store.has_runs(new.version))
    graders = graders._replace(is_back=changed and new.evaluated and is_older)
    is_at_hand = all(new.store.tree.git.read(blob) for blob in accepted.values() if blob)
    its_files = {path: blob for path, blob in {**new.files, **accepted}.items() if blob}
    return graders._replace(accepted=grader_of(its_files, new_suite), accepted_files=accepted, is_at_hand=is_at_hand)
