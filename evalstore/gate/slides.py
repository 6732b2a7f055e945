"""A slide: falls that were each let through, and together take a group clearly below a level that it held."""

from __future__ import annotations

from collections.abc import Collection

from evalstore.gate.falls import DOUBT, Check, GroupTest, got_worse, is_large_enough
from evalstore.gate.measures import HALF
from evalstore.gate.references import Landmark, References
from evalstore.gate.scopes import Scope, mask_without
from evalstore.gate.series import STEEP


def _still_counted(at_baseline: GroupTest, references: References, landmark: Landmark) -> Scope:
    """A case whose fall has been accepted by itself, or a critical one that had broken, no longer counts in a slide."""
    series, scope = at_baseline.series, at_baseline.scope
    rows = references.accepted_since(landmark)
    if at_baseline.critical:
        rows += series.moved(scope, at_baseline.rule.sign, HALF * series.metric.scale)
    if not rows:
        return scope
    return scope.where(mask_without(rows, len(series.old)))


def _loss(test: GroupTest) -> float:
    pairs = test.series.pairs(test.scope)
    return test.rule.sign * (pairs.new - pairs.old)


def _has_slid(test: GroupTest) -> bool:
    """The best of many earlier versions was a lucky one, so short of a steep loss the evidence must be stronger."""
    values = test.series.values(test.scope)
    if values is None or test.rule.sign * values.change < STEEP * test.series.metric.scale:
        test = test._replace(alpha=test.alpha / DOUBT)
    return got_worse(test)


def find_slide(test: GroupTest, references: References, unaccepted: Collection[str]) -> Check | None:
    """Return the slide, if this push is the one that takes the group clearly below one of its earlier levels.

    A level that the baseline is clearly below already was given up, by approval or by force. `unaccepted` has the
    keys for which that does not hold, since their falls landed only while they were parked.
    """
    series, key = test.series, str(test.key)
    if _loss(test) <= 1e-9 * series.metric.scale and key not in unaccepted:
        return None
    strict = test.for_a_block()
    candidates: list[tuple[GroupTest, Landmark]] = []
    for landmark in references.landmarks:
        against = strict._replace(series=references.since(landmark, series))
        if is_large_enough(against):
            candidates.append((against, landmark))
    for against, landmark in sorted(candidates, key=lambda each: -_loss(each[0])):
        at_baseline = strict._replace(series=series.between(landmark.values, series.before))
        scope = _still_counted(at_baseline, references, landmark)
        against, at_baseline = against._replace(scope=scope), at_baseline._replace(scope=scope)
        if not _has_slid(against):
            continue
        if _has_slid(at_baseline) and key not in unaccepted:
            continue
        values = against.series.values(against.scope)
        assert values is not None
        if not references.is_superseded(landmark, values.old, key):
            since = landmark.version.version
            return Check(against, "worse", *values, is_large=True, since=since, was_parked=key in unaccepted)
    return None
