"""The difference between two unpaired pass rates, type by type.

The comparison is unpaired. It squares and adds each side's continuity-corrected likelihood-ratio bounds, at 5% shared
among the types.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from math import hypot, log
from statistics import NormalDist
from typing import Literal, NamedTuple

from evalstore.baseline.side import Side
from evalstore.config import Suite
from evalstore.errors import EvalstoreError, suggestion
from evalstore.gate.policy import matching
from evalstore.history.production.samples import Samples
from evalstore.model.history import History
from evalstore.model.summary import Summary, summarize
from evalstore.record.build import UNTYPED
from evalstore.stats.distributions import Z
from evalstore.stats.estimates import Interval

Flag = Literal["worse", "not_covered", "better", "", "not_sampled"]
_ORDER: tuple[Flag, ...] = ("worse", "not_covered", "better", "", "not_sampled")
_MOST_SUGGESTIONS = 200
"""The types for which a similar name is looked for. Each search goes through all of the eval set's."""


class TypeGap(NamedTuple):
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
    types: list[TypeGap]
    production: Summary
    uncovered: float
    """The share of samples whose type the eval set lacks."""
    predicted: float | None
    """The offline rates, weighted by production's mix of the types that both have."""
    observed: float | None
    """Production's rate over those types."""
    notes: list[str]


def _divergence(seen: float, true: float) -> float:
    """Return how much less likely a seen rate is under another true rate, in log-likelihood per case."""
    total = 0.0
    for seen_share, true_share in ((seen, true), (1 - seen, 1 - true)):
        if seen_share:
            total += seen_share * log(seen_share / max(true_share, 1e-300))
    return total


def _limit(rate: float, end: float, room: float) -> float:
    """Find by bisection the true rate, on the way to `end`, from which `rate` diverges by `room`."""
    if rate == end:
        return end
    near = rate
    far = end
    for _ in range(40):
        middle = (near + far) / 2
        if _divergence(rate, middle) < room:
            near = middle
        else:
            far = middle
    return far


def _bounds(rate: float, interval: Interval, z: float) -> Interval:
    """Return a rate's likelihood-ratio interval at any z, with a continuity correction.

    Wilson's would not do so far out in the tail: near 100%, it takes one failure among a few cases for proof.
    """
    # Solving Wilson's equation for n gives back the effective size, which allows for repeats.
    far = max(interval, key=lambda bound: abs(bound - rate))
    size = Z * Z * far * (1 - far) / (far - rate) ** 2
    room = z * z / (2 * size)
    half_a_case = 0.5 / size
    low = _limit(max(0.0, rate - half_a_case), 0, room)
    high = _limit(min(1.0, rate + half_a_case), 1, room)
    return low, high


def unpaired(old: Summary, new: Summary, types: int) -> tuple[float, Interval] | None:
    """Return new less old, with Newcombe's square-and-add interval and Bonferroni's allowance for the other types."""
    if old.rate is None or old.interval is None:
        return None
    if new.rate is None or new.interval is None:
        return None
    z = NormalDist().inv_cdf(1 - 0.025 / types)
    old_low, old_high = _bounds(old.rate, old.interval, z)
    new_low, new_high = _bounds(new.rate, new.interval, z)
    difference = new.rate - old.rate
    down = hypot(new.rate - new_low, old_high - old.rate)
    up = hypot(new_high - new.rate, old.rate - old_low)
    return difference, (difference - down, difference + up)


def _require_one_variant(side: Side, variants: Sequence[str], variant: str | None) -> None:
    if variant is None and len(variants) > 1:
        cause = f"{side.name} has several variants."
    elif variant is not None and variant not in variants:
        cause = f"{side.name} has no variant {variant!r}."
    else:
        return
    if not any(variants):
        raise EvalstoreError(cause, "Leave out --variant.")
    raise EvalstoreError(cause, f"Name the one in production with --variant: {', '.join(variants)}.")


def _offline(side: Side, suite: Suite, variant: str | None) -> tuple[dict[str, Counter[History]], set[str]]:
    """Return the version's histories by type, and the types that have a critical case."""
    results = side.all_cases()
    assert results is not None
    table = results.table
    _require_one_variant(side, table.variants, variant)
    by_type: dict[str, Counter[History]] = defaultdict(Counter)
    for group, start, stop in table.spans():
        if variant in (None, group.variant):
            by_type[group.type].update(results.histories.counts(start, stop))
    is_critical = table.tally(matching(table, suite.critical))
    return by_type, {name for name, marks in is_critical.items() if True in marks}


def _respelled(samples: Mapping[str, Counter[History]], known: Mapping[str, object]) -> dict[str, Counter[History]]:
    """Match types ignoring case, as `critical` does."""
    spellings = {name.casefold(): name for name in known}
    merged: dict[str, Counter[History]] = defaultdict(Counter)
    for name, counts in samples.items():
        spelling = name if name in known else spellings.setdefault(name.casefold(), name)
        merged[spelling].update(counts)
    return merged


def _with_verdict(counts: Mapping[History, int]) -> int:
    return sum(count for history, count in counts.items() if history.batch)


def _flag(interval: Interval | None, samples: int) -> Flag:
    if interval is None:
        return "not_covered" if samples else "not_sampled"
    low, high = interval
    if high < 0:
        return "worse"
    if low > 0:
        return "better"
    return ""


def _type_gaps(
    offline: Mapping[str, Counter[History]], live: Mapping[str, Counter[History]], critical: set[str]
) -> list[TypeGap]:
    """Return a row for each type of either side, the most pressing first."""
    sizes = {name: _with_verdict(counts) for name, counts in live.items()}
    total = sum(sizes.values())
    sampled = [name for name in live if sizes[name]]
    in_both = [name for name in sampled if _with_verdict(offline.get(name, {}))]
    rows = []
    for name in offline.keys() | live.keys():
        old = summarize(offline.get(name, {}))
        new = summarize(live.get(name, {}))
        size = sizes.get(name, 0)
        difference, interval = unpaired(old, new, len(in_both)) or (None, None)
        row = TypeGap(
            type=name,
            critical=name in critical,
            offline=old,
            production=new,
            share=size / total,
            difference=difference,
            interval=interval,
            flag=_flag(interval, size),
        )
        rows.append(row)
    rows.sort(key=lambda row: (_ORDER.index(row.flag), not row.critical, -row.share, row.type))
    return rows


def _weighted_rates(rows: Sequence[TypeGap]) -> tuple[float | None, float | None]:
    """Return the offline rate and production's over the types that both have, weighted by production's mix."""
    weight = offline = production = 0.0
    for row in rows:
        if row.offline.rate is not None and row.production.rate is not None:
            weight += row.share
            offline += row.share * row.offline.rate
            production += row.share * row.production.rate
    if not weight:
        return None, None
    return offline / weight, production / weight


def _spelling_notes(rows: Sequence[TypeGap], offline_types: Collection[str]) -> list[str]:
    """Point out the types in production that look like a misspelling of one that was not sampled."""
    unsampled = []
    for row in rows:
        if row.flag == "not_sampled" and row.offline.cases:
            unsampled.append(row.type)
    notes = []
    for row in rows[:_MOST_SUGGESTIONS]:
        if row.flag == "not_covered" and row.type not in offline_types:
            hint = suggestion(row.type, unsampled)
            if hint:
                notes.append(f"The eval set has no type {row.type!r}. {hint}".strip())
    return notes


def _version_notes(side: Side) -> list[str]:
    if side.inherited_from:
        versions = " + ".join(version[:8] for version in side.inherited_from)
        return [f"{side.name} was not evaluated; the results of {versions} are used."]
    if side.results and not side.results.whole:
        return [f"{side.name} ran only some cases; the others count as they last ran."]
    return []


def gaps(samples: Samples, side: Side, suite: Suite, variant: str | None) -> Gaps:
    offline, critical = _offline(side, suite, variant)
    live = _respelled(samples.by_type, offline)
    all_samples = sum(live.values(), Counter[History]())
    if not _with_verdict(all_samples):
        raise EvalstoreError(f"No sample in {samples.name} has a verdict.", "Grade the samples, or give --pass-at.")
    if live.keys() == {UNTYPED} and UNTYPED not in offline:
        raise EvalstoreError(f"The samples in {samples.name} have no type.", "Name its column with --map type=COLUMN.")
    rows = _type_gaps(offline, live, critical)
    predicted, observed = _weighted_rates(rows)
    return Gaps(
        source=samples.name,
        version=side.version,
        types=rows,
        production=summarize(all_samples),
        uncovered=sum(row.share for row in rows if row.flag == "not_covered"),
        predicted=predicted,
        observed=observed,
        notes=[*samples.notes, *_spelling_notes(rows, offline), *_version_notes(side)],
    )
