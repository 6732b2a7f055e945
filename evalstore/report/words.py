"""Rates, changes and cases, as reports word them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from evalstore.config import CONFIG
from evalstore.model.approval import Approval
from evalstore.model.cases import Case
from evalstore.model.history import History
from evalstore.model.summary import Summary
from evalstore.model.text import count, listed
from evalstore.model.trial import FAIL, PASS, SCORED
from evalstore.report.document import MetricRow
from evalstore.stats.estimates import Delta, Interval

CHANGE_TITLES = {
    "newly_failing": "Newly failing",
    "newly_erroring": "Newly erroring",
    "removed": "Removed",
    "not_run": "Not run",
    "flaky": "Flaky",
    "edited": "Edited",
    "newly_passing": "Newly passing",
    "recovered": "Recovered from errors",
    "renamed": "Renamed",
    "added": "Added",
}
"""Worst first."""
SCORE_BROKE, ADDED_BROKE, UNSTEADY_BROKE = "score_broke", "added_broke", "unsteady_broke"
ONLY_NEW_GRADER, NOW_PASS, NOW_FAIL, RESCORED = REGRADED = ("only_new_grader", "now_pass", "now_fail", "rescored")
CASE_TITLES = CHANGE_TITLES | {
    SCORE_BROKE: "Broken by a score",
    ADDED_BROKE: "Added, then broken",
    UNSTEADY_BROKE: "Passed at times, now failing",
    ONLY_NEW_GRADER: "New outputs that the last accepted grader rates worse",
    NOW_PASS: "Same outputs, now passed by the grader",
    NOW_FAIL: "Same outputs, now failed by the grader",
    RESCORED: "Same outputs, scored very differently",
}
"""With the ways in which a case breaks without having passed at the baseline, and those of a new grader."""
WORSE = ("newly_failing", UNSTEADY_BROKE, SCORE_BROKE, ADDED_BROKE, "newly_erroring", *REGRADED)
"""The changes whose cases are first to be shown with their text."""
VERDICT_TITLES = {"block": "BLOCKED", "warn": "WARNING", "pass": "PASS"}
SAME_OUTPUT = "The same output got another verdict: look at the grader, and at anything else that it sees."
DECLARE = f"To say which way is good, add to {CONFIG}:"
_FLIPS = {"newly_failing": "broke", "newly_erroring": "error", "newly_passing": "fixed"}


def case_name(case: Case, variants: Sequence[str]) -> str:
    """Name the variant only where there are several."""
    return f"{case.id} [{case.variant}]" if len(variants) > 1 else case.id


def between(sides: Iterable[tuple[str, str]]) -> str:
    """Such as "origin/main (18f77fb8) -> HEAD (2c41e0aa)"."""
    ends = []
    for name, version in sides:
        ends.append(f"{name} ({version})" if version else name)
    return " -> ".join(ends)


def changed_file(path: str, how: str) -> str:
    return path if how == "edited" else f"{path} ({how})"


def approved(approval: Approval, escape: Callable[[str], str], room: int) -> str:
    """Say what an approval is for, naming at most `room` cases and findings."""
    names = [*approval.cases, *approval.findings]
    if names:
        return listed(map(escape, names), len(names), room)
    return f"version {escape(approval.unevaluated[:8])} without results"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}%"


def span(interval: Interval | None, *, signed: bool = False) -> str:
    if not interval:
        return ""
    spec = "+.1f" if signed else ".1f"
    low, high = interval
    return f"({100 * low:{spec}} to {100 * high:{spec}})"


def rate(summary: Summary) -> str:
    return f"{percent(summary.rate)} {span(summary.interval)}".strip()


def errors(summary: Summary) -> str:
    return f"{summary.errors:,} of {count(summary.trials, 'trial')} errored"


def overview(summary: Summary) -> str:
    parts = [count(summary.cases, "case")]
    if summary.rate is not None:
        parts.append(f"pass rate {rate(summary)}")
    if summary.errors:
        parts.append(errors(summary))
    return ", ".join(parts)


def points(delta: Delta) -> str:
    if delta.estimate is None:
        return "-"
    return f"{100 * delta.estimate:+.1f} {span(delta.interval, signed=True)}".replace("+0.0 (", "0.0 (", 1)


def p_value(p: float | None) -> str:
    if p is None:
        return ""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _conclusion(delta: Delta) -> str:
    """Say what the overall change amounts to. The test decides, since it and the interval can disagree."""
    if not delta.estimate or delta.p is None:
        return ""
    if delta.p >= 0.05:
        return f"The overall change is too small to call ({p_value(delta.p)})."
    way = "better" if delta.estimate > 0 else "worse"
    return f"Overall it is {way}, beyond chance ({p_value(delta.p)})."


def table_remarks(new: Summary, delta: Delta) -> list[str]:
    """Return the sentences under a table of pass rates, given the whole suite's row."""
    remarks = []
    if new.errors:
        remarks.append(f"{errors(new)} (neither pass nor fail).")
    conclusion = _conclusion(delta)
    if conclusion:
        remarks.append(conclusion)
    return remarks


def metric_cells(row: MetricRow, *, with_p: bool) -> list[str]:
    """Return the cells that follow a metric's name."""
    cells = [f"{row.cases:,}", row.old, row.new, row.change, row.outcome]
    if with_p:
        cells.append(p_value(row.p))
    return cells


def flips(changes: Mapping[str, int]) -> str:
    return ", ".join(f"{changes[change]:,} {word}" for change, word in _FLIPS.items() if changes.get(change))


def recent(marks: str) -> str:
    """Word a case's outcomes in the versions before, if there are several."""
    passes = marks.count(PASS)
    versions = passes + marks.count(FAIL)
    return f"passed in {passes} of the last {versions} versions" if versions > 1 else ""


def tally(history: History) -> str:
    """Such as "3 of 5", counting reruns too."""
    if history.verdicts:
        return f"{history.verdicts.count(PASS)} of {len(history.verdicts)}"
    if SCORED in history.marks:
        return "scored"
    if history.errored:
        return "only errors"
    return "skipped" if history.ran else "not run"
