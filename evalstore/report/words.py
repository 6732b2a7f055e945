"""Rates, changes and cases, as reports word them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from evalstore.config import Suite
from evalstore.gate.casestate import CaseState
from evalstore.model.cases import Case
from evalstore.model.history import History
from evalstore.model.snapshot import Snapshot
from evalstore.model.summary import Summary
from evalstore.model.text import clip, count, listed
from evalstore.model.trial import FAIL, PASS, SCORED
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
VERDICT_TITLES = {"block": "BLOCKED", "warn": "WARNING", "pass": "PASS"}


def case_name(case: Case, variants: Sequence[str]) -> str:
    """Name the variant only where there are several."""
    return f"{case.id} [{case.variant}]" if len(variants) > 1 else case.id


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}%"


def span(interval: Interval | None, *, signed: bool = False) -> str:
    spec = "+.1f" if signed else ".1f"
    return f"({100 * interval[0]:{spec}} to {100 * interval[1]:{spec}})" if interval else ""


def rate(summary: Summary) -> str:
    return f"{percent(summary.rate)} {span(summary.interval)}".strip()


def overview(summary: Summary) -> str:
    parts = [count(summary.cases, "case")]
    if summary.rate is not None:
        parts.append(f"pass rate {rate(summary)}")
    if summary.errors:
        parts.append(count(summary.errors, "error"))
    return ", ".join(parts)


def means(suite: Suite, results: Snapshot) -> str:
    """Such as "faithfulness 0.91, latency p95 1.2 s"."""
    if not results.extents:
        return ""
    from evalstore.gate.levels import whole_levels

    found = whole_levels(suite, results)
    return listed((f"{clip(metric.label, 40)} {metric.show(level)}" for metric, level in found.items()), len(found), 8)


def points(delta: Delta) -> str:
    if delta.estimate is None:
        return "-"
    return f"{100 * delta.estimate:+.1f} {span(delta.interval, signed=True)}".replace("+0.0 (", "0.0 (", 1)


def p_value(p: float | None) -> str:
    return "" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def conclusion(delta: Delta) -> str:
    """Say what the overall change amounts to. The test decides, since it and the interval can disagree."""
    if not delta.estimate or delta.p is None:
        return ""
    if delta.p >= 0.05:
        return f"The overall change is too small to call ({p_value(delta.p)})."
    return f"Overall it is {'better' if delta.estimate > 0 else 'worse'}, beyond chance ({p_value(delta.p)})."


def flips(changes: Mapping[str, int]) -> str:
    marks = (("newly_failing", "broke"), ("newly_erroring", "error"), ("newly_passing", "fixed"))
    return ", ".join(f"{changes[change]:,} {word}" for change, word in marks if changes.get(change))


def recent(marks: str) -> str:
    """Word a case's outcomes in the versions before, if there are several."""
    passes, versions = marks.count(PASS), marks.count(PASS) + marks.count(FAIL)
    return f"passed in {passes} of the last {versions} versions" if versions > 1 else ""


def tally(history: History) -> str:
    """Such as "3 of 5", counting reruns too."""
    if history.verdicts:
        return f"{history.verdicts.count(PASS)} of {len(history.verdicts)}"
    if SCORED in history.marks:
        return "scored"
    return "only errors" if history.errored else "skipped" if history.ran else "not run"


def story(state: CaseState) -> str:
    """Such as "passed 10 of 10 before, 0 of 7 now"."""
    record = state.record
    # The longer record is the evidence against a suspect; elsewhere the baseline alone is what changed.
    before = f"{record.passes} of {record.trials}" if record and state.status else tally(state.before)
    if state.before.verdicts:
        before = f"passed {before}"
    now = tally(state.after)
    if state.after.verdicts and not state.before.verdicts:
        now = f"passed {now}"
    remarks = {
        "not confirmed by reruns": state.status == "pending",
        "fails on the baseline's files too (drift)": state.status == "drift",
        "cleared as noise": state.status == "cleared",
        "another recording of this version differs": bool(state.after.others) and state.change == "newly_failing",
        "edited": state.edited,
        "approved": state.approved,
    }
    parts = ["scored, with no verdict" if before == now == "scored" else f"{before} before, {now} now"]
    return "; ".join(parts + [remark for remark, applies in remarks.items() if applies])
