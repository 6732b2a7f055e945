"""The pipeline behind every command: two sides are compared, and the gate decides on the comparison."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evalstore.baseline.overrides import Overrides, may_have_overrides, overrides
from evalstore.baseline.side import Side, Sides, patterns_without_cases
from evalstore.baseline.verdict_map import changed_map
from evalstore.config import Suite
from evalstore.gate import table
from evalstore.gate.compare import Comparison
from evalstore.gate.decision import Decision, at_levels, decide
from evalstore.gate.finding import Finding, Verdict, verdict_of
from evalstore.gate.findings.versions import can_inherit
from evalstore.gate.policy import Mode
from evalstore.gate.situation import Graders, Situation, Version
from evalstore.model.approval import Approval
from evalstore.model.lineage import Lineage, Past
from evalstore.model.recorded import Recorded
from evalstore.model.regraded import like_for_like
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import listed
lazy from evalstore.baseline.graders import graders_between
lazy from evalstore.baseline.references import past_of
lazy from evalstore.git.watch import changed_files

_MAY_BE_ROUTINE = (table.BROKE.other, table.BROKE_UNEXPLAINED, table.SCORE_BROKE.other)


def _is_margin_on_verdicts(finding: Finding) -> bool:
    """Routine failures add up to such a finding, and say nothing worse for it."""
    return finding.rule == "max-drop" and finding.source.by_case


class Assessment(NamedTuple):
    """The outcome for one suite."""

    suite: Suite
    """The policy that applied: the stricter of both sides."""
    old: Side | None
    new: Side
    situation: Situation
    decision: Decision
    approvals: Sequence[Approval]
    """Those in force."""
    notes: Sequence[str]
    baseline_reason: str = ""
    overrides: Overrides = Overrides()

    @property
    def mode(self) -> Mode:
        return self.situation.mode

    @property
    def comparison(self) -> Comparison | None:
        return self.decision.comparison

    @property
    def findings(self) -> Sequence[Finding]:
        return self.decision.findings

    def with_findings(self, findings: Sequence[Finding]) -> Assessment:
        return self._replace(decision=self.decision._replace(findings=list(findings)))

    @property
    def same_results(self) -> bool:
        return self.situation.same_results

    @property
    def same_files(self) -> bool:
        """Whether the two sides are different recordings of one version."""
        old, new = self.old, self.new
        if old is None or not (old.evaluated and old.results and old.results.whole):
            return False  # Some of its results are then of other files.
        return bool(new.version) and old.version == new.version and new.evaluated and not self.same_results

    @property
    def retired(self) -> bool:
        """Whether the candidate no longer has this suite in its config."""
        return self.situation.retired

    @property
    def can_inherit(self) -> bool:
        """Whether the candidate has earlier results that can count for it, if it needs any."""
        assert self.situation.new is not None
        return can_inherit(self.situation.old, self.situation.new)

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
        """The routine new failures: of cases that are not critical, and that nothing graver is held against.

        An approval covers a case in every variant, so one that is more than routine in any of them stays out.
        """
        routine: list[int] = []
        graver: list[int] = []
        for finding in self.findings:
            if finding.source in _MAY_BE_ROUTINE:
                routine += finding.rows
            elif finding.source.severity not in ("warn", "note") and not _is_margin_on_verdicts(finding):
                graver += finding.rows  # Approving the cases behind a group's fall would accept that fall too.
        if not routine or self.comparison is None:
            return []
        ids = self.comparison.table.ids
        left_out = {ids[row] for row in graver}
        return [row for row in dict.fromkeys(routine) if ids[row] not in left_out]

    @property
    def blocks_more_than_routine(self) -> bool:
        routine = set(self.ordinary_rows)
        blocks = (finding for finding in self.findings if finding.level == "block")
        return not all(finding.approvable_rows and routine.issuperset(finding.rows) for finding in blocks)

    @property
    def blocks_on_merge(self) -> list[Finding]:
        """For work in progress that may be pushed: what the strict gate would block."""
        if self.mode != "wip" or self.verdict != "warn":
            return []
        return [finding for finding in at_levels(self.findings, "strict", self.suite) if finding.level == "block"]

    @property
    def unchanged(self) -> bool:
        """Whether nothing relevant changed, so that a hook has nothing to say."""
        has_new_grades = self.decision.grader is not None and bool(self.decision.grader.new_grades)
        return self.same_results and self.verdict == "pass" and not self.files and not has_new_grades


class Report(NamedTuple):
    suites: Sequence[Assessment]
    ref: str = ""
    """For a push, the remote ref."""

    @property
    def verdict(self) -> Verdict:
        return verdict_of(finding for suite in self.suites for finding in suite.findings)


def _contents(results: Snapshot) -> tuple[list[tuple[str, str]], list[str]]:
    """Two variants of one matrix have the same runs, so the variants count too."""
    return sorted((run.header.version, run.content_id) for run in results.runs), results.table.variants


def _same_results(old: Side | None, new: Side) -> bool:
    if old is None:
        return False
    if old.results is None or new.results is None:
        return old.results is new.results
    # Without a grade that the baseline has, the same trials may have other verdicts.
    return _contents(old.results) == _contents(new.results) and not old.results.grades.not_in(new.results.grades)


def _replaced(old: Side | None, new: Side) -> list[Snapshot]:
    """Return the candidate's runs that were recorded over, apart from those that the baseline has too."""
    if old is None or not isinstance(new.results, Recorded):
        return []
    landed = old.store.run_ids(new.version) if old.store and old.store is not new.store else []
    return [earlier for earlier in new.results.replaced if earlier.runs[0].id not in landed]


def _notes(sides: Sides) -> Iterator[str]:
    if sides.old and sides.old.renamed_from:
        yield f"The suite {sides.suite.name} is compared with {sides.old.renamed_from.name}, whose cases it took."
    for side in (sides.old, None if sides.retired else sides.new):
        if side and side.inherited_from:
            versions = " + ".join(version[:8] for version in side.inherited_from)
            how = ", merged case by case" if len(side.inherited_from) > 1 else ""
            name = f"{side.name} (version {side.version[:8]})"
            yield f"{name} was not evaluated. The last results before it are of version {versions}{how}."
    fixed = sides.approvals.fixed
    if fixed:
        yield f"An earlier approval was for a break that has since been fixed: {listed(fixed, len(fixed), 5)}."
    if sides.new.store is None:
        # A result file need not hold the whole suite, so this is no finding.
        for pattern in patterns_without_cases(sides.new, sides.suite.critical):
            yield f"The critical pattern {pattern!r} matches no case in {sides.new.name}."


def _version(side: Side) -> Version:
    return Version(name=side.name, hash=side.version, results=side.results, evaluated=side.evaluated)


def _overrides(situation: Situation, decision: Decision) -> Overrides:
    """The gate itself says what was overridden, when it is asked again without the approvals."""
    approved = situation.comparison
    if approved is None or situation.same_results or not may_have_overrides(approved):
        return Overrides()
    return overrides(decision, decide(situation._replace(comparison=approved.without_approvals())))


def _graders_and_past(sides: Sides, new: Side) -> tuple[Graders, Past]:
    """Two result files have no history, and are compared sooner without the modules that would read one."""
    old = sides.old
    if old and old.store is None and new.store is None:
        return Graders(), Past(landed=old.lineage())
    graders = graders_between(old, new, sides.landed, sides.own or sides.suite)
    return graders, past_of(old, new) if old else Past(landed=Lineage())


def assess(sides: Sides, mode: Mode = "strict") -> Assessment:
    """Compare two sides, and apply the gate."""
    old, new = sides.old, sides.new
    if old and old.results and new.results and new.store is None:
        new = new._replace(results=new.results.corrected(old.results.grades))  # A result file has no grades.
    same_results = _same_results(old, new)
    graders, past = _graders_and_past(sides, new)
    comparison = None
    if same_results or sides.retired:
        graders = graders._replace(changed=False)
    if old and old.results and new.results:
        before = new.results if same_results else old.results
        approvals = sides.approvals
        past = past._replace(since=approvals.since)
        if graders.changed:
            before, past = like_for_like(before, new.results, graders.new, past, can_regrade=bool(sides.suite.command))
        comparison = Comparison(before, new.results, sides.suite, past, approvals.in_force, approvals.expired)
    situation = Situation(
        suite=sides.suite,
        comparison=comparison,
        mode=mode,
        old=_version(old) if old else None,
        new=_version(new),
        same_results=same_results,
        retired=sides.retired,
        has_landed=sides.has_landed,
        needs_baseline=sides.needs_baseline,
        may_go_unevaluated=sides.may_go_unevaluated,
        weakenings=sides.weakenings,
        changed_map=changed_map(old, new, sides.landed.map),
        unmatched_critical=sides.unmatched_critical,
        approvals=sides.approvals.in_force,
        replaced=[] if same_results else _replaced(old, new),
        graders=graders,
    )
    decision = decide(situation)
    return Assessment(
        suite=sides.suite,
        old=old,
        new=new,
        situation=situation,
        decision=decision,
        approvals=sides.approvals.in_force,
        notes=list(_notes(sides)),
        overrides=_overrides(situation, decision),
    )
