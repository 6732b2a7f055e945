"""Lose nothing of the versions that are tried, and keep the results of those that are left out of the next commit.

An attempt is a version that no commit has. The clone keeps its files and results, as store/kept.py describes. Once the
working directory moves on, its results are put aside: they leave the store, and come back when its files do.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from evalstore.baseline.names import Names
from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.git.client import Git
from evalstore.git.trees import GitTree, WorkTree
from evalstore.git.watch import changed_files
from evalstore.model.text import listed
from evalstore.store import write
from evalstore.store.kept import NOT_KEPT, KeptVersion, drop, hide_from_pushes, keep, kept_versions
from evalstore.store.run_files import holds_text
from evalstore.store.stored import Cache
from evalstore.store.suite import SuiteStore, label_file

_RECENT_COMMITS = 50


def store_on_disk(git: Git, suite: Suite) -> SuiteStore:
    """Return the working directory's store as it is now. A `Project` would give it as it was when first read."""
    return SuiteStore(WorkTree(git), suite.name, Cache())


def recent_trees(project: Project, suite: Suite, *revisions: str) -> list[GitTree]:
    """Return the last commits of these revisions that changed the suite's files or results, newest first."""
    options = (f"--max-count={_RECENT_COMMITS}", "--ignore-missing", *NOT_KEPT)
    commits = project.git.ask("rev-list", *options, *revisions, "--", *project.paths(suite)).split()
    return [GitTree.of_commit(project.git, commit) for commit in commits]


def labels_of(store: SuiteStore, version: str) -> list[str]:
    return [label for label, labelled in store.labels if labelled == version]


def _label_paths(store: SuiteStore, version: str) -> list[str]:
    paths = []
    for label in labels_of(store, version):
        path, _ = label_file(label, version)
        paths.append(f"{store.folder}/{path}")
    return paths


def _result_paths(store: SuiteStore, version: str) -> list[str]:
    """Return a version's files in the order of writing: each run file after its others, whose names are longer."""
    folder = f"{store.folder}/{version}"
    names = sorted(store.tree.names(folder), key=len, reverse=True)
    return _label_paths(store, version) + [f"{folder}/{name}" for name in names]


def _kept_store(project: Project, suite: Suite, version: str) -> SuiteStore | None:
    kept = kept_versions(project.git, suite.name).get(version)
    return project.store(kept.tree, suite.name) if kept else None


def _stage_from(kept: SuiteStore, paths: Iterable[str]) -> None:
    files = {path: kept.tree.read(path) or b"" for path in paths}
    if files:
        write.add(kept.tree.git, files)


def _text_may_be_committed(suite: Suite, *, recorded_under: Suite) -> bool:
    """Whether an attempt's text was masked as it would be today, and today's setting commits text at all."""
    if suite.text != "all":
        return False
    if suite.mask_personal and not recorded_under.mask_personal:
        return False
    if recorded_under.commit_records and not suite.commit_records:
        return False
    return set(suite.mask) <= set(recorded_under.mask)


def bring_back(project: Project, suite: Suite, *, from_history: bool = False) -> bool:
    """Stage the working version's kept results, if the store has none. Return whether there were any.

    `from_history` looks in every commit too, for results that were pruned or are on another branch.
    """
    version = project.version(project.work, suite)
    if store_on_disk(project.git, suite).has_runs(version):
        return False
    kept = _kept_store(project, suite, version)
    if kept is None or not kept.has_runs(version):
        kept = Names(project).in_history(version, suite) if from_history else None
    if kept is None:
        return False
    paths = _result_paths(kept, version)
    if not _text_may_be_committed(suite, recorded_under=project.as_in(kept.tree, suite)):
        paths = [path for path in paths if not holds_text(path)]
    _stage_from(kept, paths)
    return True


def bring_back_labels(project: Project, suite: Suite, version: str) -> None:
    """Stage the labels of a version that was put aside, and is now evaluated afresh."""
    kept = _kept_store(project, suite, version)
    if kept:
        _stage_from(kept, _label_paths(kept, version))


def _gone_or_ignored(project: Project, paths: Sequence[str]) -> list[str]:
    """Return those of the paths that `git add --all` would leave out of a commit."""
    if not paths:
        return []
    top_folders = sorted({path.partition("/")[0] for path in paths})
    present = project.work.files(top_folders)
    return [path for path in paths if path not in present]


def keep_working_version(project: Project, suite: Suite, *, even_if_committed: bool = False) -> bool:
    """Keep the watched files, the config and the results, unless HEAD has that version. Return whether it was kept."""
    head = project.tree("HEAD")
    version = project.version(project.work, suite)
    if head and project.version(head, suite) == version and not even_if_committed:
        return False
    bring_back(project, suite)  # Or keeping the version again would drop its results.

    watched = project.watched(project.work, suite)
    changed = changed_files(project.watched(head, suite) if head else {}, watched)
    # Only what is watched is read from the disk. A file that HEAD has may be ignored by now, and hold a secret.
    written = [path for path in changed if path in watched]
    removed = _gone_or_ignored(project, [path for path in changed if path not in watched])
    results = _result_paths(store_on_disk(project.git, suite), version)
    start = head.commit if head else None
    keep(project.git, suite.name, version, start=start, paths={CONFIG, *written, *results}, without=removed)
    return True


def _move_out(git: Git, store: SuiteStore, kept: KeptVersion) -> None:
    """Add a version's results to what is kept of it, and then take them out of the store."""
    paths = _result_paths(store, kept.version)
    keep(git, store.suite, kept.version, start=kept.id, paths=paths)
    for path in reversed(paths):
        (git.root / path).unlink()
    for folder in (kept.version, "labels"):
        with suppress(OSError):
            (git.root / store.folder / folder).rmdir()
    write.stage(git, paths)


def _versions_with_committed_results(project: Project, suite: Suite) -> set[str]:
    versions: set[str] = set()
    for revision in ("HEAD", "MERGE_HEAD"):
        tip = project.tree(revision)
        if tip:
            versions.update(project.store(tip, suite.name).versions)
    return versions


def put_aside(project: Project, suite: Suite) -> list[str]:
    """Move the results of kept versions that no commit will have out of the store. Return those versions' names.

    A version that has been committed meanwhile is no longer kept.
    """
    git = project.git
    hide_from_pushes(git)
    kept = kept_versions(git, suite.name)
    store = store_on_disk(git, suite)
    present = sorted(kept.keys() & store.versions)
    if not present or git.ask("ls-files", "--unmerged"):
        return []

    committed = _versions_with_committed_results(project, suite)
    recent = recent_trees(project, suite, "HEAD", "MERGE_HEAD")
    committed_configs = {(project.version(tree, suite), tree.token(CONFIG)) for tree in recent}
    files_at_hand = {project.version(tree, suite) for tree in (*recent, project.work, GitTree.of_index(git))}

    names = []
    for version in present:
        if version in committed:
            if (version, kept[version].tree.token(CONFIG)) in committed_configs:
                drop(git, kept[version])
        elif version not in files_at_hand:
            labels = labels_of(store, version)
            names.append(labels[0] if labels else version[:8])
            _move_out(git, store, kept[version])
    return names


def put_aside_note(names: Sequence[str]) -> str:
    return (
        f"The results of {listed(names, len(names), 5)} are put aside, since no commit has those files. "
        "This clone keeps both: see `evalstore restore`."
    )
