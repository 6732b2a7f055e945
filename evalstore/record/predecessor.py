"""A suite that has just been renamed goes on from the results under its last name."""

from __future__ import annotations

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.store.suite import SuiteStore


def predecessor_of(project: Project, suite: Suite) -> SuiteStore | None:
    """Return the store of the one suite with some of the same `watch` that left the config when this one came.

    That is over once the new name has committed results.
    """
    store = project.store(project.work, suite.name)
    if not store.former:
        return None
    before = project.past_config(project.tree("HEAD"))
    if suite.name in before and not store.versions:
        before = project.past_config(project.tree(f"{project.work.last_change(CONFIG)}^"))
    if suite.name in before:
        return None
    gone = [each.name for each in before.values() if set(each.watch) & set(suite.watch)]
    found = [former for former in store.former if former.suite in gone]
    return found[0] if len(found) == 1 else None
