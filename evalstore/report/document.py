"""The report of a comparison, as plain data. Text in it is the user's, and not yet safe to print."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evalstore.model.approval import Approval
from evalstore.model.summary import Summary
from evalstore.model.text import common_start
from evalstore.stats.estimates import Delta, Interval

DIFFERS = "differs"
ARROW = "\N{RIGHTWARDS ARROW}"


class Heading(NamedTuple):
    suite: str
    needs_name: bool
    """False for a project's only suite, if that has the default name."""
    verdict: str
    title: str
    """The verdict as it is shown, such as "BLOCKED"."""
    headline: str
    loud: bool = False
    """Whether approvals let a critical break or an unevaluated version through."""


class Remark(NamedTuple):
    """A finding of the gate."""

    level: str
    rule: str
    message: str


class Advice(NamedTuple):
    """One way to resolve a block: what it does, and what to type. Both are safe to print."""

    purpose: str
    command: str
    needs_edit: bool = False
    """Typed now, the command would not lift the block."""
    accepts: bool = False
    """It lifts the block by an approval."""


class DifferenceKey(NamedTuple):
    """The same for the cases that differ in the same way."""

    kind: str
    name: str
    detail: str


class Difference(NamedTuple):
    """One way in which two trials of a case differ. docs/json.md lists the kinds."""

    kind: str
    name: str
    """Of the tool, check, document, model or key."""
    text: str
    """Such as "issue_refund amount: 19651 → 196"."""
    detail: str = ""
    """Which of a tool's values it is about."""

    @property
    def key(self) -> DifferenceKey:
        return DifferenceKey(self.kind, self.name, self.detail)


class CaseText(NamedTuple):
    """What a case was asked. `old` and `new` are the outputs that best show its change."""

    input: str = ""
    expected: str = ""
    old: str = ""
    new: str = ""
    reason: str = ""
    same_output: bool = False
    """The very same output and calls got a pass and a failure, so the grader changed its mind and not the model."""
    among: str = ""
    """For a score with several trials, which of them the outputs are from."""
    differences: Sequence[Difference] = ()
    """What else differs between the trials that the outputs are from, the most telling first."""
    regraded: bool = False
    old_reason: str = ""
    """For one output that two graders graded, what the earlier said."""
    present: str = ""
    """If that output is the baseline's, the one that the case gives now, where that is another."""

    @property
    def by_label(self) -> dict[str, str]:
        if self.regraded:
            texts = {"input": self.input, "expected": self.expected, "output": self.new, "reason": self.reason}
            return texts | {"earlier": self.old_reason if self.old_reason != self.reason else "", "now": self.present}
        return {
            "input": self.input,
            "expected": self.expected,
            "before": self.old,
            "now": self.new,
            "reason": self.reason,
            DIFFERS: "\n".join(" ".join(each.text.split()) for each in self.differences),
        }

    @property
    def common_start(self) -> str:
        """The text with which two different outputs both begin."""
        if self.old == self.new:
            return ""
        return common_start(self.old, self.new)


class CaseReport(NamedTuple):
    """One case. The fields from `story` on are filled only where the format shows them."""

    name: str
    type: str
    critical: bool
    change: str
    old_id: str
    """If the case was renamed."""
    passes: bool
    """Whether it passes now, or has scores and no verdict."""
    story: str = ""
    """Such as "passed 1 of 1 before, 0 of 1 now"."""
    numbers: str = ""
    """Its metrics on both sides."""
    text: CaseText = CaseText()
    finding: Remark | None = None
    """The worst block or warning that names it."""

    @property
    def kind(self) -> str:
        return f"{self.type}, critical" if self.critical else self.type

    def with_text(self, text: CaseText) -> CaseReport:
        return self._replace(text=text, story="; ".join(filter(None, [self.story, text.among])))

    @property
    def summary(self) -> str:
        return f"{self.name} ({self.kind}): {self.story}"


class CaseList(NamedTuple):
    """The first few of some cases, and how many there are."""

    first: Sequence[CaseReport] = ()
    total: int = 0


class Entry(NamedTuple):
    """A case to show in full, and the others that need only be named beside it."""

    case: CaseReport
    alike: CaseList = CaseList()
    shared: str = ""
    """What they have in common: "output" or "reason"."""


class Section(NamedTuple):
    """The cases with one kind of change."""

    change: str
    title: str
    total: int
    entries: Sequence[Entry]
    rest: CaseList = CaseList()


class RateRow(NamedTuple):
    """The pass rates of a type, a variant or a tag's value; or of the whole suite."""

    name: str
    critical: bool
    old: Summary
    new: Summary
    delta: Delta
    adjusted_p: float | None
    """Holm-adjusted over the table's rows."""
    changes: Mapping[str, int]


class MetricRow(NamedTuple):
    name: str
    cases: int
    old: str
    new: str
    change: str
    outcome: str
    """Such as "worse" or "higher"; empty unless the change is clear."""
    p: float | None
    flagged: bool
    """The gate has a finding about it."""
    is_part: bool
    """It is about some of the cases of the row above it."""
    critical: bool


class MetricReport(NamedTuple):
    scope: str
    """The types that the rows are about; empty for the whole suite."""
    rows: Sequence[MetricRow]
    steady: Sequence[MetricRow]
    """The metrics with no clear change, which can go without a row."""
    new_sentence: str
    """Names the metrics that the baseline lacks."""
    declaration: Sequence[str]
    """The lines of a config that would give the metrics that moved a direction."""
    pointer: str
    """How to see the cases behind a finding."""
    moved_title: str = ""
    moved: CaseList | None = None
    """If one metric was asked for, the cases in which it changed."""

    def head(self, *, with_p: bool) -> list[str]:
        """Return the headings of the table's columns."""
        name = f"metric of {self.scope}" if self.scope else "metric"
        head = [name, "cases", "before", "after", "change (95%)", ""]
        if with_p:
            head.append("")
        return head


class SuiteReport(NamedTuple):
    """Reading cases and making tables is slow in a large suite, so the fields with defaults are filled by format."""

    heading: Heading
    sides: Sequence[tuple[str, str]]
    """The name and short version of the baseline, if there is one, and of the candidate."""
    files: Mapping[str, str]
    """How each watched file changed."""
    explanation: Sequence[str]
    """Sentences on what the broken cases share, and on the new failures that are routine."""
    findings: Sequence[Remark]
    other_findings: Sequence[Remark]
    """Those that neither the headline nor the explanation gives."""
    approvals: Sequence[Approval]
    notes: Sequence[str]
    steps: Sequence[Advice]
    hint: str
    """A setting that would have spared this block."""

    own_summary: Summary | None = None
    """The candidate's results, for when there is nothing to compare them with."""
    own_means: str = ""
    rates: Sequence[RateRow] = ()
    """Worst first."""
    total: RateRow | None = None
    """The whole suite's pass rates; None if there is no table of them."""
    delta: Delta = Delta()
    quiet: bool | None = None
    """Whether no case has disagreed with itself lately; None unless statistics were asked for."""
    bootstrap: Interval | None = None
    metrics: MetricReport | None = None
    sections: Sequence[Section] = ()
    regraded: CaseList = CaseList()
    """The flipped cases whose output is the same throughout."""
    flagged: Mapping[str, CaseList] = {}
    """By level, the cases that a block or a warning names."""
    every_case: CaseList = CaseList()
    """Worst first."""
    worst: CaseReport | None = None
    """The case that best shows the worst finding."""
    full_report: str = ""
    """The command that prints everything."""
