"""Whether a change has given the suite another source for its verdicts, by an option or in the config."""

from __future__ import annotations

from collections.abc import Iterable

from evalstore.baseline.project import Side
from evalstore.model.run import Header, Run


def last_to_choose(runs: Iterable[Run]) -> Header | None:
    """Return the run that was read by the latest map for the verdict, on whichever branch."""
    own = (run for run in runs if run.header.kind != "drift" and not run.header.backfill)
    headers = [run.header for run in own if run.header.reading]
    return max(headers, key=lambda header: (header.verdict_turn, header.clock, header.reading), default=None)


def _drops_a_source(before: Header, now: Header) -> bool:
    return before.verdict_map != now.verdict_map and not before.deciders <= now.deciders


def changed_map(old: Side | None, new: Side) -> tuple[Header, Header] | None:
    """Return the baseline's reading and the candidate's, if what decided in the first need not hold in the second.

    Results that a rollback or an older branch brings were read by an earlier map, and are no change.
    """
    if not (old and old.results and old.store and old.results.has_verdicts and new.store):
        return None
    before, versions = last_to_choose(old.results.runs), set(new.versions)
    if before is None:
        return None
    has_own_store = old.store.folder == new.store.folder and old.store.tree is not new.store.tree
    if has_own_store:
        versions.update(set(new.store.versions).difference(old.store.versions))
    now = last_to_choose(run for version in versions for run in new.store.runs(version))
    if now is None or not _drops_a_source(before, now):
        return None
    if has_own_store:
        before = last_to_choose(old.store.all_runs()) or before
        if now.verdict_turn < before.verdict_turn or not _drops_a_source(before, now):
            return None
    return before, now
