"""Whether a change has given the suite another source for its verdicts, by an option or in the config."""

from collections.abc import Iterable, Mapping

from evalstore.baseline.side import Side
from evalstore.model.run import MAPPED, Header, Run


def last_to_choose(runs: Iterable[Run]) -> Header | None:
    """Return the run that was read by the latest map for the verdict, on whichever branch."""
    own = (run for run in runs if run.header.is_own and not run.header.backfill)
    headers = [run.header for run in own if run.header.reading]
    return max(headers, key=lambda header: (header.verdict_turn, header.clock, header.reading), default=None)


def _drops_a_source(before: Header, now: Header) -> bool:
    return before.verdict_map != now.verdict_map and not before.deciders <= now.deciders


def _choice(run: Run) -> tuple[int, str]:
    return run.header.verdict_turn, run.header.verdict_map


def _as_configured(mapping: Mapping[str, str]) -> Header | None:
    """Stand in for results that do not say how they were read."""
    header = Header(reading=tuple((MAPPED + field, paths) for field, paths in mapping.items()))
    return header if header.verdict_map else None


def changed_map(old: Side | None, new: Side, landed_map: Mapping[str, str]) -> tuple[Header, Header] | None:
    """Return the baseline's reading and the candidate's, if what decided in the first need not hold in the second.

    Results that a rollback or an older branch brings were read by a map that has landed, and are no change.
    `landed_map` is the one in the baseline's config.
    """
    if not (old and old.results and old.store and old.results.has_verdicts and new.store):
        return None
    before, versions = last_to_choose(old.results.runs) or _as_configured(landed_map), set(new.versions)
    if before is None:
        return None
    has_own_store = old.store.folder == new.store.folder and old.store.tree is not new.store.tree
    if has_own_store:
        versions.update(set(new.store.versions).difference(old.store.versions))
    runs = [run for version in versions for run in new.store.runs(version)]
    if not any(_drops_a_source(before, run.header) for run in runs if run.header.reading):
        return None
    if has_own_store:
        landed = old.store.all_runs()
        known = {_choice(run) for run in landed if run.header.reading}
        before, runs = last_to_choose(landed) or before, [run for run in runs if _choice(run) not in known]
    now = last_to_choose(runs)
    return (before, now) if now and _drops_a_source(before, now) else None
