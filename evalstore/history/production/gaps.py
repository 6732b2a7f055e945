"""The difference between two unpaired pass rates, type by type."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from math import hypot, log
from statistics import NormalDist
from typing import Literal, NamedTuple

from evalstore.baseline.project import Side
from evalstore.config import Suite
from evalstore.errors import EvalstoreError, suggestion
from evalstore.gate.policy import matching
from evalstore.history.production.samples import Samples
from evalstore.model.combine import completed
from evalstore.model.history import History
from evalstore.model.summary import Summary, summarize
from evalstore.record.build import UNTYPED
from evalstore.stats.distributions import Z
from evalstore.stats.estimates import Interval

Flag = Literal["worse", "not_covered", "better", "", "not_sampled"]
_ORDER: tuple[Flag, ...] = ("worse", "not_covered", "better", "", "not_sampled")


class Gap(NamedTuple):
    type: str
    critical: bool
    offline: Summary
    production: Summary
    share: float
    """Of production's samples."""
    difference: float | None
    """Production less offline."""
    interval: Interval | None
    """The intervals of all the types hold together, at 95%."""
    flag: Flag


class Gaps(NamedTuple):
    source: str
    version: str
    types: list[Gap]
    production: Summary
    uncovered: float
    """The share of samples whose type the eval set lacks."""
    predicted: float | None
    """The offline rates, weighted by production's mix of the types that both have."""
    observed: float | None
    """Production's rate over those types."""
    notes: list[str]


def _limit(rate: float, end: float, room: float) -> float:
    """Return the rate, on the way to `end`, from which `rate` is `room` away in log-likelihood per case."""
    near, far = rate, end
    for _ in range(40 if rate != end else 0):
        middle = (near + far) / 2
        shares = ((rate, middle), (1 - rate, 1 - middle))
        distance = sum(seen * log(seen / max(true, 1e-300)) for seen, true in shares if seen)
        near, far = (middle, far) if distance < room else (near, middle)
    return far


def _bounds(rate: float, interval: Interval, z: float) -> Interval:
    """Return a rate's likelihood-ratio interval at any z, with a continuity correction.

    Wilson's would not do so far out in the tail: near 100%, it takes one failure among a few cases for proof.
    """
    # Solving Wilson's equation for n gives back the effective size, which allows for repeats.
    far = max(interval, key=lambda bound: abs(bound - rate))
    size = Z * Z * far * (1 - far) / (far - rate) ** 2
    room, half = z * z / (2 * size), 0.5 / size
    return _limit(max(0.0, rate - half), 0, room), _limit(min(1.0, rate + half), 1, room)


def unpaired(old: Summary, new: Summary, types: int) -> tuple[float, Interval] | None:
    """Return new less old, with Newcombe's square-and-add interval and Bonferroni's allowance for the other types."""
    if old.rate is None or old.interval is None or new.rate is None or new.interval is None:
        return None
    z = NormalDist().inv_cdf(1 - 0.025 / types)
    (old_low, old_high), (new_low, new_high) = _bounds(old.rate, old.interval, z), _bounds(new.rate, new.interval, z)
    difference = new.rate - old.rate
    down, up = hypot(new.rate - new_low, old_high - old.rate), hypot(new_high - new.rate, old.rate - old_low)
    return difference, (difference - down, difference + up)


def _offline(side: Side, suite: Suite, variant: str | None) -> tuple[dict[str, Counter[History]], dict[str, bool]]:
    assert side.results is not None
    results = completed(side.results, side.lineage())
    table, names = results.table, results.table.variants
    if (variant is None and len(names) > 1) or (variant is not None and variant not in names):
        raise EvalstoreError(
            f"{side.name} has {'several variants' if variant is None else f'no variant {variant!r}'}.",
            f"Name the one in production with --variant: {', '.join(names)}." if any(names) else "Leave out --variant.",
        )
    by_type: dict[str, Counter[History]] = defaultdict(Counter)
    for group, start, stop in table.spans():
        if variant in (None, group.variant):
            by_type[group.type].update(results.histories.counts(start, stop))
    return by_type, {name: True in marks for name, marks in table.tally(matching(table, suite.critical)).items()}


def _respelled(samples: Mapping[str, Counter[History]], known: Mapping[str, object]) -> dict[str, Counter[History]]:
    """Match types ignoring case, as `critical` does."""
    spellings = {name.casefold(): name for name in known}
    merged: dict[str, Counter[History]] = defaultdict(Counter)
    for name, counts in samples.items():
        merged[name if name in known else spellings.setdefault(name.casefold(), name)].update(counts)
    return merged


def _judged(counts: Mapping[History, int]) -> int:
    return sum(count for history, count in counts.items() if history.batch)


def _flag(found: tuple[float, Interval] | None, sampled: bool) -> Flag:
    if found is None:
        return "not_covered" if sampled else "not_sampled"
    low, high = found[1]
    return "worse" if high < 0 else "better" if low > 0 else ""


def gaps(samples: Samples, side: Side, suite: Suite, variant: str | None) -> Gaps:
    offline, critical = _offline(side, suite, variant)
    live = _respelled(samples.by_type, offline)
    sizes = {name: _judged(counts) for name, counts in live.items()}
    total = sum(sizes.values())
    if not total:
        raise EvalstoreError(f"No sample in {samples.name} has a verdict.", "Grade the samples, or give --pass-at.")
    if live.keys() == {UNTYPED} and UNTYPED not in offline:
        raise EvalstoreError(f"The samples in {samples.name} have no type.", "Name its column with --map type=COLUMN.")
    shared = [name for name in live if sizes[name] and _judged(offline.get(name, {}))]
    rows = []
    for name in offline.keys() | live.keys():
        old, new, size = summarize(offline.get(name, {})), summarize(live.get(name, {})), sizes.get(name, 0)
        found = unpaired(old, new, len(shared))
        difference, interval = found or (None, None)
        flag = _flag(found, bool(size))
        rows.append(Gap(name, critical.get(name, False), old, new, size / total, difference, interval, flag))
    rows.sort(key=lambda row: (_ORDER.index(row.flag), not row.critical, -row.share, row.type))
    both = [row for row in rows if row.interval]
    weight = sum(row.share for row in both)
    predicted = sum(row.share * (row.offline.rate or 0) for row in both) / weight if both else None
    observed = sum(row.share * (row.production.rate or 0) for row in both) / weight if both else None
    unsampled = [row.type for row in rows if row.flag == "not_sampled" and row.offline.cases]
    notes = [*samples.notes]
    for row in rows[:200]:
        if row.flag == "not_covered" and row.type not in offline and (hint := suggestion(row.type, unsampled)):
            notes.append(f"The eval set has no type {row.type!r}. {hint}".strip())
    if side.inherited_from:
        notes.append(f"{side.name} was not evaluated, and stands on {' + '.join(v[:8] for v in side.inherited_from)}.")
    elif side.results and not side.results.whole:
        notes.append(f"{side.name} ran only some cases; the others count as they last ran.")
    overall = summarize(sum(live.values(), Counter()))
    uncovered = sum(row.share for row in rows if row.flag == "not_covered")
    return Gaps(samples.name, side.version, rows, overall, uncovered, predicted, observed, notes)
