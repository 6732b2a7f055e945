"""One suite's runs, labels, approvals and grades in one tree."""

import re
from collections.abc import Collection
from functools import cached_property
lazy from urllib.parse import quote, unquote

from evalstore.config import STORE
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.model.approval import Approval
from evalstore.model.grades import NO_GRADES, Grades
from evalstore.model.grading import Thresholds
from evalstore.model.recorded import Recorded
from evalstore.store.run_files import RUN_FILE, RunFile
from evalstore.store.stored import DIGEST, Cache, StoredRun
lazy from evalstore.store import approvals, frames
lazy from evalstore.store.grades import parse

LABELS = "labels"
APPROVALS = "approvals"
GRADES = "grades"
"""Folders of a suite, beside those of its versions."""
_LABEL_FILE = re.compile(r"(.+)\.([0-9a-f]{16})\.msgpack")


def label_file(label: str, version: str) -> tuple[str, bytes]:
    """A label is in its file's name, so that finding one among a thousand versions reads no run."""
    path = f"{LABELS}/{quote(label, safe='+@=,')}.{version}.msgpack"
    return path, frames.wrap({"label": label, "version": version})


def parse_label(file_name: str) -> tuple[str, str] | None:
    """Return the label and the version that a file's name gives; None if it is no label's."""
    match = _LABEL_FILE.fullmatch(file_name)
    if match is None:
        return None
    return unquote(match[1]), match[2]


class SuiteStore:
    """`spare` is another tree that may have a sound copy of a damaged file. `thresholds` grade the snapshots.

    `configured` has the names of the suites in the tree's config.
    """

    def __init__(
        self,
        tree: Tree,
        suite: str,
        cache: Cache,
        spare: Tree | None = None,
        thresholds: Thresholds = (),
        configured: Collection[str] = (),
    ) -> None:
        self.tree = tree
        self.suite = suite
        self.folder = f"{STORE}/{suite}"
        self.thresholds = thresholds
        self._cache = cache
        self._spare = spare
        self._configured = configured

    @cached_property
    def former(self) -> list[SuiteStore]:
        """The folders of suites that have left the config. Any of them may be this suite under an earlier name."""
        if self.suite not in self._configured:
            return []
        names = [name for name in self.tree.names(STORE) if name not in self._configured]
        return [SuiteStore(self.tree, name, self._cache, self._spare, self.thresholds) for name in names]

    @cached_property
    def versions(self) -> list[str]:
        """The versions that have a folder, in no useful order."""
        return list(filter(DIGEST.fullmatch, self.tree.names(self.folder)))

    def _key(self, version: str) -> tuple[str, str | None]:
        """The folder's token covers all of its files, so what was read from one tree holds for another."""
        folder = f"{self.folder}/{version}"
        return folder, self.tree.token(folder)

    def run_files(self, version: str) -> list[str]:
        """Return the names of a version's run files, without reading any."""
        names = self.tree.names(f"{self.folder}/{version}")
        return [name.removesuffix(".msgpack") for name in names if RUN_FILE.fullmatch(name)]

    def has_runs(self, version: str) -> bool:
        return bool(self.run_files(version))

    def runs_in(self, version: str, name: str) -> list[StoredRun]:
        file = RunFile(self.tree, f"{self.folder}/{version}", name, self._cache.files, self._spare)
        return [StoredRun(file, run, self._cache) for run in file.runs]

    def runs(self, version: str) -> list[StoredRun]:
        """Return a version's runs, replaced ones too. One that is in two files counts once."""
        key = self._key(version)
        _, token = key
        if not token or key not in self._cache.runs:
            by_id = {run.id: run for name in self.run_files(version) for run in self.runs_in(version, name)}
            self._cache.runs[key] = [by_id[name] for name in sorted(by_id)]
        return list(self._cache.runs[key])

    def run_ids(self, version: str) -> list[str]:
        return [run.id for run in self.runs(version)]

    def all_runs(self) -> list[StoredRun]:
        self._read_ahead([version for version in self.versions if self._key(version) not in self._cache.runs])
        runs = []
        for version in self.versions:
            runs += self.runs(version)
        return runs

    def _read_ahead(self, versions: list[str]) -> None:
        """Fetch the folders of some versions in bulk, and then their runs."""
        self.tree.read_ahead(f"{self.folder}/{version}" for version in versions)
        paths = []
        for version in versions:
            paths += [f"{self.folder}/{version}/{name}.msgpack" for name in self.run_files(version)]
        self.tree.read_ahead(paths)

    def snapshot(self, version: str) -> Recorded | None:
        """Return a version's results; None if it has none."""
        runs = self.runs(version)
        key = (tuple(runs), self.thresholds, self.grades)
        if key not in self._cache.snapshots:
            self._cache.snapshots[key] = Recorded.of(runs, self.thresholds, self.grades)
        return self._cache.snapshots[key]

    @cached_property
    def labels(self) -> list[tuple[str, str]]:
        """(label, version) pairs."""
        labels = [parse_label(name) for name in self.tree.names(f"{self.folder}/{LABELS}")]
        return list(filter(None, labels))

    def _toml_paths(self, name: str) -> list[str]:
        folder = f"{self.folder}/{name}"
        return [f"{folder}/{name}" for name in self.tree.names(folder) if name.endswith(".toml")]

    def grade_paths(self) -> list[str]:
        return sorted(self._toml_paths(GRADES))

    @cached_property
    def grades(self) -> Grades:
        """People's grades, also those from when the suite may have had another name.

        A file that cannot be read is passed over, since a commit cannot be mended. The gate refuses it in a candidate.
        """
        paths = [path for store in (*self.former, self) for path in store.grade_paths()]
        try:
            return self.grades_in(paths)
        except EvalstoreError:
            return self.grades_in(list(filter(self._has_readable_grades, paths)))

    def _has_readable_grades(self, path: str) -> bool:
        try:
            self.grades_in([path])
        except EvalstoreError:
            return False
        return True

    def grades_in(self, paths: list[str]) -> Grades:
        if not paths:
            return NO_GRADES
        key = tuple((path, self.tree.token(path)) for path in paths)
        if key not in self._cache.grades:
            self.tree.read_ahead(paths)
            self._cache.grades[key] = parse((path, self.tree.read(path) or b"") for path in paths)
        return self._cache.grades[key]

    def approval_paths(self) -> list[str]:
        return self._toml_paths(APPROVALS)

    def approval(self, path: str) -> Approval:
        return approvals.parse(path, self.tree.read(path) or b"")

    def parked(self) -> list[Approval]:
        """Return the approvals that have a date, whether or not it has passed."""
        found = (self.approval(path) for path in self.approval_paths() if path.endswith(approvals.PARKED))
        return [approval for approval in found if approval.until]

    def approvals(self, baseline: SuiteStore | None = None) -> list[Approval]:
        """Return the approvals that the baseline does not have: one that has landed is spent, even if renamed."""
        landed = set(baseline.approval_paths()) if baseline else set()
        own = self.approval_paths()
        fresh = [self.approval(path) for path in own if path not in landed]
        if not fresh or not baseline:
            return fresh
        renamed = {baseline.tree.read(path) for path in landed.difference(own)}
        return [approval for approval in fresh if self.tree.read(approval.path) not in renamed]
