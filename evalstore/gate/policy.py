"""What a suite's policy means for cases and refs, and which of two policies is the stricter.

The stricter side's policy applies until a change has landed. That covers fewer `critical`, `graders`, `protected` or
`release` patterns, a looser `unreviewed`, a looser `pass_at`, a lost direction, a rule that is loosened or removed, and
a new margin. It also covers a `range` that is wider than the old one, or than the values show. Taking the verdict from
another column needs an approval. So may another grader.

A renamed suite is held to its old policy too, and one that takes cases from another to that one's `unreviewed` and
`[metrics]`. When a suite leaves the config, the cases that no other suite took are removed, and need the same approval
as any. So do all cases when the config itself is removed.
"""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from operator import or_
from typing import Literal

from evalstore.config import Suite
from evalstore.model.cases import CaseTable
from evalstore.model.column import Column
from evalstore.model.globs import name_matches
from evalstore.model.metrics import ANY_VALUE, MetricRule, MetricSettings, plain_name, standard_direction
from evalstore.model.trial import Tags

Mode = Literal["wip", "strict", "release"]
"""For a push to a branch of one's own, to a protected branch, and of a release."""

_STRICTNESS = ("warn", "unusual", "block")


def tag_pattern(pattern: str) -> str:
    """Return a pattern such as `risk = high` without the spaces."""
    key, _, value = pattern.partition("=")
    return f"{key.strip()}={value.strip()}"


def _tagged(tags: Tags, patterns: Sequence[str]) -> bool:
    return any(name_matches(f"{key}={value}", patterns) for key, value in tags)


def matching(table: CaseTable, patterns: Sequence[str]) -> Column[bool]:
    """Mark the cases whose type, or one of whose tags (`risk=high`), matches a pattern."""
    by_type = table.column(lambda group: name_matches(group.type, patterns))
    tag_patterns = [tag_pattern(pattern) for pattern in patterns if "=" in pattern]
    if not tag_patterns:
        return by_type
    return by_type.zip(table.tags.map(lambda tags: _tagged(tags, tag_patterns)), or_)


def unmatched(table: CaseTable, patterns: Sequence[str]) -> list[str]:
    return [pattern for pattern in patterns if True not in matching(table, [pattern]).distinct()]


def ref_matches(ref: str, patterns: Sequence[str], *, tags: bool) -> bool:
    """Match a full ref name. A short pattern names branches, or with `tags`, tags.

    That keeps `v*` from making a release of the branch `visa-fix`; `release/*` can name either.
    """
    for pattern in patterns:
        prefixes = ["", "refs/", "refs/tags/" if tags else "refs/heads/"]
        if "/" in pattern or "*" not in pattern:
            prefixes.append("refs/heads/")
        if any(fnmatchcase(ref, prefix + pattern) for prefix in prefixes):
            return True
    return False


def _same_subject(first: MetricRule, second: MetricRule) -> bool:
    same_metric = plain_name(first.metric) == plain_name(second.metric)
    return same_metric and (first.stat, first.bound) == (second.stat, second.bound)


def _as_firm(new: MetricRule, old: MetricRule) -> bool:
    """Whether `new` blocks wherever `old` does, given the same outcome."""
    if old.level == "warn":
        return True
    return new.level == "block" and (old.unsure == "warn" or new.unsure == "block")


def _implies(new: MetricRule, old: MetricRule) -> bool:
    """Whether whatever `old` would stop, `new` stops too."""
    if not _same_subject(new, old) or new.relative != old.relative or bool(new.types) != bool(old.types):
        return False
    as_tight = new.amount >= old.amount if old.bound == "min" else new.amount <= old.amount
    as_wide = all(name_matches(pattern, new.types) for pattern in old.types)
    return as_tight and as_wide and _as_firm(new, old)


def _loosened(old: Sequence[MetricRule], new: Sequence[MetricRule]) -> Iterator[MetricRule]:
    for rule in old:
        if not any(_implies(other, rule) for other in new):
            yield rule


def _stricter_rules(old: Sequence[MetricRule], new: Sequence[MetricRule]) -> tuple[MetricRule, ...]:
    """Return the new rules, and the old ones that they loosen or drop, each marked with what happened to it."""
    rules = []
    for rule in new:
        if rule in old:
            rules.append(rule)
        elif any(_implies(rule, other) for other in old):
            rules.append(rule._replace(change="tightened"))
        else:
            rules.append(rule._replace(change="added"))
    rules += (rule._replace(change="removed") for rule in _loosened(old, new))
    return tuple(rules)


def _paired_settings(
    old: Sequence[MetricSettings], new: Sequence[MetricSettings]
) -> Iterator[tuple[MetricSettings, MetricSettings]]:
    before = {plain_name(metric.name): metric for metric in old}
    after = {plain_name(metric.name): metric for metric in new}
    for key, metric in (before | after).items():
        undeclared = MetricSettings(metric.name, removed=True)
        yield before.get(key, undeclared), after.get(key, undeclared)


def _direction(settings: MetricSettings) -> str | None:
    return settings.better or standard_direction(settings.name)


def _loses_direction(old: MetricSettings, new: MetricSettings) -> bool:
    return _direction(old) in ("higher", "lower") and _direction(new) != _direction(old)


def _passes_more(old: MetricSettings, new: MetricSettings) -> bool:
    return new.passing[0] < old.passing[0] or new.passing[1] > old.passing[1]


def _wider(old: MetricSettings, new: MetricSettings) -> bool:
    """The falls that count are shares of the range, so a wider one lets more through."""
    if old.range is None or new.range is None:
        return False
    return new.range[1] - new.range[0] > old.range[1] - old.range[0]


def stricter_metrics(old: Sequence[MetricSettings], new: Sequence[MetricSettings]) -> tuple[MetricSettings, ...]:
    metrics = []
    for before, settings in _paired_settings(old, new):
        first_set = (key for key in ("better", "range") if getattr(settings, key) and not getattr(before, key))
        settings = settings._replace(unlanded=tuple(first_set))
        if _loses_direction(before, settings):
            settings = settings._replace(better=before.better)
        if _wider(before, settings):
            settings = settings._replace(range=before.range)
        if _passes_more(before, settings):
            settings = settings._replace(passing=before.passing)
        metrics.append(settings)
    return tuple(metrics)


def stricter(old: Suite, new: Suite) -> Suite:
    """Return `new`, holding on to whatever `old` demanded until the change has landed."""
    drops = [drop for drop in (old.max_drop, new.max_drop) if drop is not None]
    return new._replace(
        critical=tuple(dict.fromkeys(new.critical + old.critical)),
        graders=tuple(dict.fromkeys(new.graders + old.graders)),
        unreviewed=max(old.unreviewed, new.unreviewed, key=_STRICTNESS.index),
        max_drop=min(drops, default=None),
        score_range=old.score_range,
        protected=tuple(dict.fromkeys(new.protected + old.protected)),
        release=tuple(dict.fromkeys(new.release + old.release)),
        metrics=stricter_metrics(old.metrics, new.metrics),
        rules=_stricter_rules(old.rules, new.rules),
    )


def _weaker_settings(old: Suite, new: Suite) -> Iterator[str]:
    for key in ("critical", "graders", "protected", "release"):
        for pattern in getattr(old, key):
            if not name_matches(pattern, getattr(new, key)):
                yield f"{key} loses {pattern!r}"
    if _STRICTNESS.index(new.unreviewed) < _STRICTNESS.index(old.unreviewed):
        yield f"unreviewed goes from {old.unreviewed} to {new.unreviewed}"
    if old.max_drop is not None:
        if new.max_drop is None:
            yield f"max_drop {old.max_drop} is removed"
        elif new.max_drop > old.max_drop:
            yield f"max_drop {old.max_drop} is raised"
    if old.pass_at is not None and new.pass_at is not None and new.pass_at < old.pass_at:
        yield f"pass_at falls from {old.pass_at} to {new.pass_at}"


def _weaker_rules(old: Suite, new: Suite) -> Iterator[str]:
    changed = [rule for rule in new.rules if rule not in old.rules]
    for rule in _loosened(old.rules, new.rules):
        has_successor = any(_same_subject(rule, other) for other in changed)
        yield f"the rule {rule} is {'loosened' if has_successor else 'removed'}"


def _weaker_metrics(old: Suite, new: Suite) -> Iterator[str]:
    for before, after in _paired_settings(old.metrics, new.metrics):
        if _loses_direction(before, after):
            yield f"{before.name} is no longer better when {_direction(before)}"
        if _passes_more(before, after):
            yield f"pass_at of {before.name} is {'removed' if after.passing == ANY_VALUE else 'loosened'}"
        if _wider(before, after):
            yield f"the range of {before.name} is widened"


def weakenings(old: Suite, new: Suite) -> list[str]:
    """Say how the new policy is weaker than the old."""
    return [*_weaker_settings(old, new), *_weaker_rules(old, new), *_weaker_metrics(old, new)]
