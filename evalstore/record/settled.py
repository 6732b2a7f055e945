"""How a suite's results were read, as its stored runs remember it. The next file is read alike."""

from evalstore.baseline import ancestry
from evalstore.baseline.project import Project
from evalstore.baseline.verdict_map import last_to_choose
from evalstore.config import Suite
from evalstore.model.run import VERDICT_TURN, Header
from evalstore.readers import Settled
from evalstore.readers.remembered import given_in
from evalstore.record.options import Choices
from evalstore.record.predecessor import predecessor_of
from evalstore.record.readings import settled_by
from evalstore.store.suite import SuiteStore


def _newest_choices(store: SuiteStore) -> tuple[str, Choices]:
    """Return the version that knows of the most choices, and the last choice for each field on any branch."""
    runs = [run for run in store.all_runs() if run.header.kind == "scheduled" and not run.header.backfill]
    last_with = {run.header.reading: run for run in sorted(runs, key=lambda run: (run.header.clock, run.id))}
    version, most, newest = "", -1, Choices()
    for reading, run in last_with.items():
        choices = Choices.of(dict(reading))
        newest = newest.merged(choices)
        if choices.turns > most:
            version, most = run.header.version, choices.turns
    return version, newest


def settled_in(project: Project, suite: Suite, *, adds: bool = False, is_subset: bool = False) -> Settled:
    """Return what the working directory's version, or else the one before it, has settled.

    Options outlast a rollback, a merge and a rename of the suite. `adds` says that the file does not replace the
    version's results.
    """
    side = project.side(project.work, suite)
    store, settled = project.store(project.work, suite.name), settled_by(side.lineage())
    predecessor = predecessor_of(project, suite)
    if predecessor and ancestry.Graph(predecessor).next_clock >= ancestry.Graph(store).next_clock:
        store = predecessor
        settled = settled_by(ancestry.snapshots(store, ancestry.Graph(store).newest))
    version, newest = _newest_choices(store)
    own = Choices.of(settled.roles)
    if own.merged(newest) != own:
        settled = settled_by(ancestry.snapshots(store, [version]))
        settled = settled._replace(roles=own.merged(newest).put_in(settled.roles))
    return settled._replace(is_same_version=adds and side.evaluated, is_part=adds or is_subset)


def with_turns(header: Header, store: SuiteStore) -> Header:
    """Count the options of a new run that differ from the store's as later choices."""
    roles, last = dict(header.reading), last_to_choose(store.all_runs())
    roles.pop(VERDICT_TURN, None)
    turn = last.verdict_turn + (last.verdict_map != header.verdict_map) if last else 0
    if turn:
        roles[VERDICT_TURN] = str(turn)
    _, newest = _newest_choices(store)
    return header._replace(reading=tuple(sorted(newest.followed_by(given_in(roles)).put_in(roles).items())))
