"""What is compared. Two result files need no more, so this imports neither Git nor the store."""

from __future__ import annotations  # Or the types of the fields would load the lazy imports.

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evalstore.config import Suite
from evalstore.gate.policy import unmatched
from evalstore.git import WORK
from evalstore.model.approval import Approval
from evalstore.model.combine import completed
from evalstore.model.lineage import Lineage
from evalstore.model.snapshot import Snapshot
lazy from evalstore.baseline import ancestry
lazy from evalstore.git.trees import Tree
lazy from evalstore.git.watch import Files
lazy from evalstore.store.suite import SuiteStore

REMOTE_TIP = "the remote's tip"
"""One reason for which a baseline was chosen."""


class Side(NamedTuple):
    """One side of a comparison, for one suite."""

    name: str
    version: str
    results: Snapshot | None
    store: SuiteStore | None = None
    """Where the results and their lineage are; None for a result file."""
    tree: Tree | None = None
    """The tree that has this version, if one is known."""
    files: Files | None = None
    inherited_from: tuple[str, ...] = ()
    """The versions whose results stand in, because nobody evaluated this one."""
    renamed_from: Suite | None = None
    """For a baseline: the suite under its old name, if this change renames it."""
    sources: tuple[Suite, ...] = ()
    """For a baseline: the other suites from which this change moves cases."""
    neighbours: Iterable[Side] = ()
    """The other suites in the tree's config, each read when it is first needed."""

    @property
    def evaluated(self) -> bool:
        return self.results is not None and not self.inherited_from

    @property
    def versions(self) -> tuple[str, ...]:
        """The versions whose results it has: its own, or those it stands on."""
        return self.inherited_from or (self.version,)

    def lineage(self) -> Lineage:
        """Return those versions' results, and then their ancestors'."""
        if self.store is None:
            return Lineage(filter(None, [self.results]))
        return Lineage(ancestry.snapshots(self.store, self.versions))

    def all_cases(self) -> Snapshot | None:
        """Return its results; for a subset, with the other cases from its ancestors."""
        return completed(self.results, self.lineage()) if self.results else None


class Approvals(NamedTuple):
    in_force: Sequence[Approval] = ()
    expired: Sequence[Approval] = ()
    """Those that parked something until a day that has passed."""
    fixed: Sequence[str] = ()
    """The cases whose approval no longer counts, because the break that it accepted has been fixed."""
    since: Mapping[str, Lineage] = {}
    """By an approval's path, the versions that were evaluated after it and before the candidate."""


class Sides(NamedTuple):
    """What the gate's `Situation` is made from. Two result files need only the first three."""

    suite: Suite
    """The policy that applies: the stricter of both sides'."""
    old: Side | None
    new: Side
    approvals: Approvals = Approvals()
    weakenings: Sequence[str] = ()
    retired: bool = False
    has_landed: bool = False
    needs_baseline: bool = False
    may_go_unevaluated: bool = False
    unmatched_critical: Sequence[str] = ()
    landed: Suite = Suite()
    """The suite's settings at the baseline."""
    own: Suite | None = None
    """Its settings at the candidate, if `suite` may differ from them."""


def patterns_without_cases(side: Side, patterns: Sequence[str]) -> list[str]:
    """Return the patterns that match none of a suite's cases; none at all if its cases are not known."""
    if side.results is None or not unmatched(side.results.table, patterns):
        return []
    every_case = side.all_cases()
    return unmatched(every_case.table, patterns) if every_case and every_case.whole else []


def is_file(name: str) -> bool:
    """Go by the disk, but in a repository take a folder only if it is written as a path: it may be a branch too."""
    if name == "-":
        return True
    path = Path(name)
    if name in ("HEAD", WORK) or not path.exists():
        return False
    if not path.is_dir() or name.endswith("/") or name.startswith((".", "/")):
        return True
    return not any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents))
