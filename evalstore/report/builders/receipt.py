"""What `record` understood."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalstore.baseline.assessment import Assessment, Report
from evalstore.config import CONFIG
from evalstore.gate.compare import Comparison
from evalstore.model.column import Column
from evalstore.model.grading import graded_histories, thresholds_of
from evalstore.model.history import History
from evalstore.model.recorded import Recorded
from evalstore.model.summary import Summary, summarize
from evalstore.model.text import count, listed, safe
from evalstore.record.build import UNTYPED
from evalstore.record.placement import Request
from evalstore.record.recording import Receipt
from evalstore.report import words
from evalstore.report.builders.data import report_data
from evalstore.report.builders.headline import headline
from evalstore.report.builders.suite import means
from evalstore.report.view import View
from evalstore.report.words import CHANGE_TITLES


def _what_was_recorded(request: Request) -> str:
    what = "results"
    if request.kind == "rerun":
        what = "reruns"
    elif request.add:
        what = "more trials"
    if request.subset:
        what += f" of the subset {safe(request.subset)}"
    return what


def outcome(receipt: Receipt, request: Request) -> str:
    header, version = receipt.run.header, receipt.run.header.version[:8]
    label = f", labelled {safe(request.label)}" if request.label else ""
    if not receipt.new:
        return f"Version {version} already has exactly these results; nothing changed{label}."
    what, over = _what_was_recorded(request), ""
    if header.replaces:
        over = ", replacing its earlier results" if header.whole else ", replacing those cases in its earlier results"
    if request.dry_run:
        return f"Dry run: nothing was stored. These would be {what} of version {version}{over}."
    return f"Recorded and staged {what} of version {version}{label}{over}."


def _graded(receipt: Receipt) -> Column[History]:
    return graded_histories(receipt.run, receipt.run.histories, thresholds_of(receipt.suite.metrics))


def _counts(summary: Summary) -> str:
    size = count(summary.cases, "case")
    if summary.trials != summary.cases:
        size += f", {count(summary.trials, 'trial')}"
    scored = summary.trials - summary.passed - summary.failed - summary.errors - summary.skipped
    parts = []
    if scored:
        parts.append(f"{scored:,} scored with no verdict")
    if summary.rate is not None or not scored:
        parts += [f"{summary.passed:,} passed", f"{summary.failed:,} failed"]
    parts.append(count(summary.errors, "error"))
    if summary.skipped:
        parts.append(f"{summary.skipped:,} skipped")
    return f"{size}: {', '.join(parts)}"


def _with_reruns_counted(history: History) -> History:
    return history._replace(scheduled=history.marks, reruns="")


def understood(receipt: Receipt) -> Iterator[str]:
    run = receipt.run
    yield _counts(summarize(_graded(receipt).map(_with_reruns_counted).counts()))
    types = run.table.column(lambda group: group.type).counts()
    yield "Types: " + listed((f"{safe(name)} {n:,}" for name, n in types.most_common()), len(types), 10)
    if set(types) == {UNTYPED}:
        yield f"note: Name the field that has the type with --map type=FIELD, or add [types] to {CONFIG}."
    if run.extents and run.header.kind == "scheduled":
        levels = means(receipt.suite, Recorded([run]))
        if levels:
            yield f"Metrics: {safe(levels)}"
    variants = run.table.variants
    if len(variants) > 1:
        yield "Variants: " + listed(map(safe, variants), len(variants), 6)
    for warning in receipt.warnings:
        yield f"warning: {safe(warning)}"
    yield from map(safe, receipt.notes)
    if receipt.masked:
        yield f"Masked {count(receipt.masked, 'secret')}."


def _changes(comparison: Comparison, verdict: str) -> str:
    counts, old, new = comparison.changes, comparison.old, comparison.new
    changes = [f"{counts[kind]:,} {title.lower()}" for kind, title in CHANGE_TITLES.items() if counts[kind]]
    if old.has_verdicts or new.has_verdicts:
        rates = f"{words.percent(old.summary.rate)} -> {words.percent(new.summary.rate)}"
        nothing = "no case changed" if verdict == "pass" else "no verdict changed"
        return f"{rates}; {', '.join(changes) or nothing}"
    if verdict == "pass":
        changes.append("no clear change for the worse")
    return ", ".join(changes) or "the metrics have moved"


def change(assessment: Assessment) -> Iterator[str]:
    """Sum up the comparison with the last committed version."""
    comparison = assessment.comparison
    if comparison is None and not assessment.retired:
        yield "No earlier version has committed results, so this one is the baseline."
    elif comparison and assessment.old and not assessment.same_results:
        yield f"Against {safe(assessment.old.name)}: {_changes(comparison, assessment.verdict)}."
    if assessment.verdict == "block":
        base = safe(assessment.old.name) if assessment.old else "no baseline"
        yield f"Against {base}, the gate would block this: {safe(headline(assessment))}. See `evalstore diff`."
    elif assessment.verdict == "warn" and assessment.findings[0].key:
        yield f"The gate would warn: {safe(headline(assessment))}. See `evalstore diff`."
    for note in assessment.notes:
        yield f"note: {safe(note)}"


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
