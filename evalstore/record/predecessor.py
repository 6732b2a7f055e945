"""A suite that has just been renamed goes on from the results under its last name."""

from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.store.suite import SuiteStore


def predecessor_of(project: Project, suite: Suite) -> SuiteStore | None:
    """Return the store of the one suite with some of the same `watch` that left the config when this one came.

    That is over once the new name has committed results. Those from an earlier use of the name do not count.
    """
    store = project.store(project.work, suite.name)
    if not store.former:
        return None
    head = project.tree("HEAD")
    before = project.past_config(head)
    if head and suite.name in before:
        earlier = project.tree(f"{head.last_change(CONFIG)}^")
        if earlier is None or earlier.token(store.folder) != head.token(store.folder):
            return None
        before = project.past_config(earlier)
    if suite.name in before:
        return None
    gone = [each.name for each in before.values() if set(each.watch) & set(suite.watch)]
    found = [former for former in store.former if former.suite in gone]
    return found[0] if len(found) == 1 else None
