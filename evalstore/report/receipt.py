"""What `record` understood."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from evalstore.baseline.assessment import Assessment, Report
from evalstore.config import CONFIG
from evalstore.model.column import Column
from evalstore.model.grading import graded_histories, thresholds_of
from evalstore.model.history import History
from evalstore.model.recorded import Recorded
from evalstore.model.summary import summarize
from evalstore.model.text import count, listed, safe
from evalstore.record.build import UNTYPED
from evalstore.record.placement import Request
from evalstore.record.recording import Receipt
from evalstore.report import words
from evalstore.report.builders.data import report_data
from evalstore.report.builders.suite import headline, means
from evalstore.report.view import View
from evalstore.report.words import CHANGE_TITLES


def outcome(receipt: Receipt, request: Request) -> str:
    header, version = receipt.run.header, receipt.run.header.version[:8]
    label = f", labelled {safe(request.label)}" if request.label else ""
    if not receipt.new:
        return f"Version {version} already has exactly these results; nothing changed{label}."
    what = "reruns" if request.kind == "rerun" else "more trials" if request.add else "results"
    if request.subset:
        what += f" of the subset {safe(request.subset)}"
    over = ""
    if header.replaces:
        over = ", replacing its earlier results" if header.whole else ", replacing those cases in its earlier results"
    if request.dry_run:
        return f"Dry run: nothing was stored. These would be {what} of version {version}{over}."
    return f"Recorded and staged {what} of version {version}{label}{over}."


def _graded(receipt: Receipt) -> Column[History]:
    return graded_histories(receipt.run, receipt.run.histories, thresholds_of(receipt.suite.metrics))


def understood(receipt: Receipt) -> Iterator[str]:
    run = receipt.run
    histories = _graded(receipt).map(lambda history: history._replace(scheduled=history.marks, reruns=""))
    summary = summarize(histories.counts())
    size = count(summary.cases, "case") + (
        f", {count(summary.trials, 'trial')}" if summary.trials != summary.cases else ""
    )
    outcomes = f"{summary.passed:,} passed, {summary.failed:,} failed, {count(summary.errors, 'error')}"
    if scored := summary.trials - summary.passed - summary.failed - summary.errors - summary.skipped:
        others = outcomes if summary.rate is not None else count(summary.errors, "error")
        outcomes = f"{scored:,} scored with no verdict, {others}"
    yield f"{size}: {outcomes}" + (f", {summary.skipped:,} skipped" if summary.skipped else "")
    types = run.table.column(lambda group: group.type).counts()
    yield "Types: " + listed((f"{safe(name)} {n:,}" for name, n in types.most_common()), len(types), 10)
    if set(types) == {UNTYPED}:
        yield f"note: Name the field that has the type with --map type=FIELD, or add [types] to {CONFIG}."
    if run.extents and run.header.kind == "scheduled" and (found := means(receipt.suite, Recorded([run]))):
        yield f"Metrics: {safe(found)}"
    if len(variants := run.table.variants) > 1:
        yield "Variants: " + listed(map(safe, variants), len(variants), 6)
    yield from (f"warning: {safe(warning)}" for warning in receipt.warnings)
    if receipt.masked:
        yield f"Masked {count(receipt.masked, 'secret')}."


def change(assessment: Assessment) -> Iterator[str]:
    """Sum up the comparison with the last committed version."""
    comparison = assessment.comparison
    if comparison is None and not assessment.retired:
        yield "No earlier version has committed results, so this one is the baseline."
    elif comparison and assessment.old and not assessment.same_results:
        old, new = (words.percent(side.summary.rate) for side in (comparison.old, comparison.new))
        changes = [f"{n:,} {title.lower()}" for kind, title in CHANGE_TITLES.items() if (n := comparison.changes[kind])]
        if comparison.new.has_verdicts or comparison.old.has_verdicts:
            yield f"Against {safe(assessment.old.name)}: {old} -> {new}; {', '.join(changes) or 'no case changed'}."
        else:
            found = changes if assessment.verdict != "pass" else [*changes, "no clear change for the worse"]
            yield f"Against {safe(assessment.old.name)}: {', '.join(found) or 'the metrics have moved'}."
    if assessment.verdict == "block":
        base = safe(assessment.old.name) if assessment.old else "no baseline"
        yield f"Against {base}, the gate would block this: {safe(headline(assessment))}. See `evalstore diff`."
    elif assessment.verdict == "warn" and assessment.findings[0].key:
        yield f"The gate would warn: {safe(headline(assessment))}. See `evalstore diff`."
    yield from (f"note: {safe(note)}" for note in assessment.notes)


def data(receipt: Receipt, request: Request, assessments: Sequence[Assessment]) -> dict[str, Any]:
    """Return what was recorded, with the comparison that `diff` would give."""
    recorded = {
        "suite": receipt.suite.name,
        "version": receipt.run.header.version,
        **summarize(_graded(receipt).counts())._asdict(),
        "stored": receipt.new and not request.dry_run,
        "masked": receipt.masked,
        "warnings": list(receipt.warnings),
    }
    compared = report_data(Report(assessments), View(gate=False)) if assessments else {"verdict": None, "suites": []}
    return {"recorded": recorded, **compared}
