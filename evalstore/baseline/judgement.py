"""The pipeline behind every command: two sides are compared, and the rules are applied to the comparison."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from evalstore.baseline.project import Side
from evalstore.baseline.sides import Sides
from evalstore.config import CONFIG, Suite
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import Finding, Verdict, verdict_of
from evalstore.gate.policy import Mode, unmatched
from evalstore.gate.rules import apply_rules
from evalstore.gate.situation import Situation
from evalstore.git.watch import changed_files
from evalstore.model.approval import Approval
from evalstore.model.combine import completed
from evalstore.model.recorded import Recorded
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import listed


class Judgement(NamedTuple):
    """The outcome for one suite."""

    suite: Suite
    """The policy that applied: the stricter of both sides."""
    old: Side | None
    new: Side
    situation: Situation
    findings: Sequence[Finding]
    notes: Sequence[str]
    retired: bool
    """The candidate no longer has this suite in its config."""
    baseline_reason: str = ""

    @property
    def mode(self) -> Mode:
        return self.situation.mode

    @property
    def comparison(self) -> Comparison | None:
        return self.situation.comparison

    @property
    def approvals(self) -> Sequence[Approval]:
        """Those in force."""
        return self.situation.approvals

    @property
    def same_results(self) -> bool:
        return self.situation.same_results

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    @property
    def files(self) -> Mapping[str, str]:
        """The watched files that changed, where both sides' are known."""
        if self.old is None or self.old.files is None or self.new.files is None:
            return {}
        return changed_files(self.old.files, self.new.files)

    @property
    def open_rows(self) -> list[int]:
        """The cases that an approval could be for, worst first."""
        return list(dict.fromkeys(row for finding in self.findings for row in finding.approvable_rows))

    def rows_of(self, rule: str) -> list[int]:
        return [row for finding in self.findings if finding.rule == rule for row in finding.rows]

    @property
    def ordinary_rows(self) -> list[int]:
        """The non-critical new failures that are in no `unusual` finding."""
        unusual = set(self.rows_of("unusual"))
        return [row for row in self.rows_of("regression") if row not in unusual]

    @property
    def blocks_on_merge(self) -> list[Finding]:
        """For work in progress that may be pushed: what the strict gate would block."""
        if self.mode != "wip" or self.verdict != "warn":
            return []
        strict = copy(self.situation)
        strict.mode = "strict"
        return [finding for finding in apply_rules(strict) if finding.level == "block"]

    @property
    def unchanged(self) -> bool:
        """Whether nothing relevant changed, so that a hook has nothing to say."""
        return self.same_results and self.verdict == "pass" and not self.files


class Report(NamedTuple):
    suites: Sequence[Judgement]
    ref: str = ""
    """For a push, the remote ref."""

    @property
    def verdict(self) -> Verdict:
        return verdict_of(finding for suite in self.suites for finding in suite.findings)


def _same_results(old: Side | None, new: Side) -> bool:
    def contents(results: Snapshot | None) -> list[tuple[str, str]]:
        return sorted((run.header.version, run.content_id) for run in results.runs) if results else []

    if old is None or contents(old.results) != contents(new.results):
        return False
    # Two variants of one matrix have the same runs.
    return not (old.results and new.results) or old.results.table.variants == new.results.table.variants


def _replaced(old: Side | None, new: Side) -> list[Snapshot]:
    """Return the candidate's recordings that were recorded over, apart from those that the baseline has too."""
    if old is None or not isinstance(new.results, Recorded):
        return []
    runs = new.results.all_runs
    replaced = {name for run in runs for name in run.header.replaces}
    if old.store and old.store is not new.store:
        replaced.difference_update(old.store.run_ids(new.version))
    return [
        Recorded([run], thresholds=new.results.thresholds)
        for run in runs
        if run.id in replaced and run.header.kind == "scheduled"
    ]


def _unlanded(old: Side | None, new: Side) -> Iterator[Snapshot]:
    """Yield the versions that the candidate brings along, newest first."""
    if old and old.store and new.store:
        landed = set(old.store.versions) if old.store is not new.store else set()
        yield from takewhile(lambda each: each.version != old.version and each.version not in landed, new.lineage())


def _landed_unevaluated(new: Side) -> bool:
    # The newest approvals are the likeliest, and their names begin with the date.
    store = new.store
    paths = store.approval_paths()[::-1] if store else []
    return any(new.version.encode() in (store.tree.read(path) or b"") for path in paths if store)


def _notes(sides: Sides) -> Iterator[str]:
    yield from sides.notes
    for side in filter(None, (sides.old, None if sides.retired else sides.new)):
        if side.inherited_from:
            versions = " + ".join(version[:8] for version in side.inherited_from)
            how = ", merged case by case" if len(side.inherited_from) > 1 else ""
            yield f"{side.name} ({side.version[:8]}) was not evaluated, and stands on {versions}{how}."
    if fixed := sides.approvals.fixed:
        yield f"An earlier approval was for a break that has since been fixed: {listed(fixed, len(fixed), 5)}."
    critical = () if sides.retired else (sides.own or sides.suite).critical
    if (results := sides.new.results) and (patterns := unmatched(results.table, critical)):
        # A subset may lack the cases; the suite as a whole must not.
        for pattern in unmatched(completed(results, sides.new.lineage()).table, patterns):
            yield (
                f"The critical pattern {pattern!r} matches no case, so it protects nothing. "
                f"Correct it in {CONFIG}; after a change to [types] or [map], record again."
            )


def compare(sides: Sides) -> Comparison | None:
    """Observe what changed; None if a side has no results."""
    old, new = sides.old, sides.new
    if not (old and old.results and new.results):
        return None
    before = new.results if _same_results(old, new) else old.results
    return Comparison(before, new.results, sides.suite, old.lineage, sides.approvals.in_force)


def assess(sides: Sides, mode: Mode = "strict") -> Judgement:
    """Compare two sides, and apply the rules."""
    old, new = sides.old, sides.new
    situation = Situation(
        sides.suite,
        compare(sides),
        mode=mode,
        old=old,
        new=new,
        same_results=_same_results(old, new),
        needs_results=sides.needs_results,
        needs_baseline=sides.needs_baseline,
        approvals=sides.approvals.in_force,
        expired=sides.approvals.expired,
        weakenings=sides.weakenings,
        landed_unevaluated=partial(_landed_unevaluated, new),
        unlanded=partial(_unlanded, old, new),
        replaced=partial(_replaced, old, new),
    )
    return Judgement(
        suite=sides.suite,
        old=old,
        new=new,
        situation=situation,
        findings=apply_rules(situation),
        notes=list(_notes(sides)),
        retired=sides.retired,
    )
