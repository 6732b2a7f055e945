"""Findings about a version as a whole: that it has results, and that its policy protects something."""

from collections.abc import Iterator

from evalstore.config import CONFIG
from evalstore.gate import table
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding, Key
from evalstore.gate.situation import Situation, Version
from evalstore.model.run import Header


def can_inherit(old: Version | None, new: Version) -> bool:
    """Whether a version may go without results: not if that would leave a gated branch with no baseline at all."""
    return new.results is not None or old is None or old.results is None


def _unevaluated(situation: Situation, new: Version) -> Iterator[Finding]:
    old, version = situation.old, new.hash[:8]
    if situation.may_go_unevaluated and can_inherit(old, new):
        return
    if old is None or old.hash != new.hash:
        yield Finding(table.UNEVALUATED, f"version {version} has no results")
    elif old.evaluated or not can_inherit(old, new):
        yield Finding(table.UNEVALUATED, f"the results of version {version} are gone")
    else:
        # This push did not cause it, and so is not stopped.
        message = f"version {version} still has no results: nobody has evaluated {old.name}"
        yield Finding(table.STILL_UNEVALUATED, message)


def _lacking_results(situation: Situation, new: Version) -> Iterator[Finding]:
    is_release = situation.mode == "release"
    needed = f"full results are needed, and version {new.hash[:8]}"
    if new.results and new.results.is_only_chosen and not situation.same_results:
        yield Finding(table.ONLY_CHOSEN, f"version {new.hash[:8]} has results only for the cases that were chosen")
    if not new.evaluated or new.results is None:
        if is_release:
            yield Finding(table.NOT_FULL, f"{needed} has none")
        else:
            yield from _unevaluated(situation, new)
        return
    if not new.results.has_answers and (is_release or not situation.same_results):
        yield Finding(table.NO_VERDICTS, "no case has a verdict: all are errors or skips")
    if is_release and not new.results.whole:
        yield Finding(table.NOT_FULL, f"{needed} has only a subset's")


def _weaker_policy(situation: Situation) -> Iterator[Finding]:
    if situation.weakenings:
        how = "; ".join(situation.weakenings)
        message = f"the policy is weakened ({how}); the stricter one applies until this has landed"
        yield Finding(table.POLICY_WEAKENED, message)
    if situation.comparison is None:
        return
    was, now = situation.comparison.old.pass_at, situation.comparison.new.pass_at
    if was is not None and now is not None and now < was:
        message = f"pass_at fell from {was:g} to {now:g}; the higher one applies until this has landed"
        yield Finding(table.POLICY_WEAKENED, message)


def _other_verdict(comparison: Comparison, before: Header, now: Header) -> Iterator[Finding]:
    """A pass by another check does not show that a case held. An approval accepts that the old one is given up."""
    key = Key("passed", "was", group=",".join(sorted(before.deciders)))
    if not any(str(key) in approval.findings for approval in comparison.approvals):
        rule = table.VERDICT_CHANGED.cell(critical=any(state.critical for state in comparison.counts))
        change = f"from {before.verdict_map or 'none'} to {now.verdict_map or 'none'}"
        yield Finding(rule, f"the map for the verdict has changed {change}", subject=key)


def version_findings(situation: Situation) -> Iterator[Finding]:
    old, new = situation.old, situation.new
    if new is not None and not situation.retired:
        yield from _lacking_results(situation, new)
    yield from _weaker_policy(situation)
    if situation.comparison and situation.changed_map:
        yield from _other_verdict(situation.comparison, *situation.changed_map)
    if situation.needs_baseline and (old is None or old.results is None):
        name = old.name if old else "HEAD"
        yield Finding(table.NO_BASELINE, f"{name} has no results, so nothing was compared")
    for pattern in situation.unmatched_critical:
        message = (
            f"the critical pattern {pattern!r} matches no case, so it protects nothing. "
            f"Correct or remove it in {CONFIG}; after a change to [types] or [map], record again"
        )
        yield Finding(table.RULE_UNMATCHED, message)
