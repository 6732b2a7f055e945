"""Findings about the verdicts of single cases."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from evalstore.gate import table
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison, differences
from evalstore.gate.finding import Finding, Rule
from evalstore.gate.findings.unpaired import in_anothers_place
from evalstore.gate.noise import TrackRecord
from evalstore.gate.situation import Situation
from evalstore.model.history import History
from evalstore.model.text import count, listed
from evalstore.model.trial import FAIL, PASS, SCORED, USAGE
from evalstore.stats.estimates import rate_delta
lazy from evalstore.gate.unusual import EditReview

MANY = 3
"""This many passing cases do not go missing one at a time: a shard was lost, or a file did not load."""

_EARLIER = "in an earlier version of this push, and"
_IN_PLACE = "taken the place of passing ones, under another id, variant or input"
_DRIFT = "on the baseline's files too: drift, so the cause is outside the watched files"
_ONLY_AGAIN = "failed, and passed only when run again in a subset; run the whole suite, or 3 trials"

# What follows the number of cases: for one, and for several.
_WORDS: dict[Rule, tuple[str, str]] = {
    table.BROKE.critical: ("critical case newly fails", "critical cases newly fail"),
    table.BROKE.other: ("non-critical case newly fails", "non-critical cases newly fail"),
    table.BROKE_UNEXPLAINED: ("non-critical case newly fails", "non-critical cases newly fail"),
    table.NEW_CASE_BROKE.critical: (
        f"new critical case passed {_EARLIER} now fails",
        f"new critical cases passed {_EARLIER} now fail",
    ),
    table.BROKE_EARLIER.critical: (
        f"critical case broke {_EARLIER} has had no verdict since",
        f"critical cases broke {_EARLIER} have had no verdict since",
    ),
    table.BROKE_EARLIER.other: (
        f"case broke {_EARLIER} has had no verdict since",
        f"cases broke {_EARLIER} have had no verdict since",
    ),
    table.FAILS_IN_ANOTHERS_PLACE.critical: (
        f"failing critical case has {_IN_PLACE}",
        f"failing critical cases have {_IN_PLACE}",
    ),
    table.FAILS_IN_ANOTHERS_PLACE.other: (f"failing case has {_IN_PLACE}", f"failing cases have {_IN_PLACE}"),
    table.ERRORS.critical: (
        "critical case worked before and now only errors",
        "critical cases worked before and now only error",
    ),
    table.ERRORS.other: (
        "non-critical case worked before and now only errors",
        "non-critical cases worked before and now only error",
    ),
    table.GONE.critical: (
        "critical case worked before and is now removed or not run",
        "critical cases worked before and are now removed or not run",
    ),
    table.GONE.other: ("passing case was removed or skipped", "passing cases were removed or skipped"),
    table.MANY_GONE: (
        "passing case is missing (was it removed, or did the harness crash on it or stop before it?)",
        "passing cases were removed or skipped (is a shard, a test file or the verdict missing, or did they crash?)",
    ),
    table.NOT_REACHED: (
        "passing case was not reached, because the harness stopped early",
        "passing cases were not reached, because the harness stopped early",
    ),
    table.LUCKY.critical: (f"critical case {_ONLY_AGAIN}", f"critical cases {_ONLY_AGAIN}"),
    table.LUCKY.other: (
        "case failed in an earlier recording of this same version",
        "cases failed in an earlier recording of this same version",
    ),
    table.LEFT_CRITICAL: (
        "passing case was moved out of the critical types",
        "passing cases were moved out of the critical types",
    ),
    table.DRIFT: (f"case fails {_DRIFT}", f"cases fail {_DRIFT}"),
    table.TURNED_FLAKY: ("steady critical case has turned flaky", "steady critical cases have turned flaky"),
    table.FLAKY: ("flaky case failed", "flaky cases failed"),
    table.EDITED: ("case has a new input or expected answer", "cases have a new input or expected answer"),
}
_PASSED_AT_TIMES = (
    "critical case that passed only some of its trials before is not shown to pass at all now",
    "critical cases that passed only some of their trials before are not shown to pass at all now",
)
_LEAVES_UNMENDED = (
    "is now renamed, gone or no longer critical, unmended",
    "are now renamed, gone or no longer critical, unmended",
)
_WORDS_IF_RETIRED = {table.MANY_GONE: ("", "passing cases are removed with their suite")}


def _rows_where(comparison: Comparison, test: Callable[[CaseState], object]) -> list[int]:
    """Return the cases that pass a test and that nobody has approved."""
    found = {state for state in comparison.counts if not state.approved and test(state)}
    return comparison.states.where(found.__contains__) if found else []


def _cell_of(state: CaseState, comparison: Comparison) -> Rule | None:
    row = table.row_of(state)
    is_left_out = not state.critical and not state.after.ran and not comparison.new.whole
    if is_left_out and row in (None, table.GONE):
        return table.NOT_REACHED if comparison.new.partial and state.was_sound else None
    if row is None:
        return None
    if row is table.NEW_CASE_BROKE and not comparison.known.whole:
        row = table.BROKE  # After only subsets, nobody knows whether a case is new.
    return row.cell(critical=state.critical)


def _remarks_on(state: CaseState) -> Iterator[Rule]:
    """Yield what there is to say about a case besides its row of the table."""
    if state.demoted and state.was_sound and state.after.ran:
        yield table.LEFT_CRITICAL
    if state.status == "drift":
        yield table.DRIFT
    if state.status in ("flaky", "unguarded"):
        # Flaky cases fail in nearly every run. It is news only when a steady critical one now mostly fails.
        was_steady = state.record is not None and state.record.guarded
        is_news = state.critical and was_steady and not state.after.passes
        yield table.TURNED_FLAKY if is_news else table.FLAKY
    if state.edited:
        yield table.EDITED


def _rows_by_cell(comparison: Comparison) -> dict[Rule, list[int]]:
    states: dict[Rule, set[CaseState]] = defaultdict(set)
    for state in comparison.counts:
        if not state.approved:
            for cell in filter(None, (_cell_of(state, comparison), *_remarks_on(state))):
                states[cell].add(state)
    rows = {cell: comparison.states.where(found.__contains__) for cell, found in states.items()}
    gone = rows.get(table.GONE.other, ())
    may_omit = any(run.header.may_omit for run in comparison.new.runs)
    if len(gone) >= MANY or (may_omit and any(comparison.states[row].change == "removed" for row in gone)):
        rows[table.MANY_GONE] = rows.pop(table.GONE.other)
    return rows


def _hides_a_failure(state: CaseState, replaced: History) -> bool:
    passes_cleanly = state.after.passes and FAIL not in state.after.batch
    return FAIL in replaced.batch and passes_cleanly and state.before.passes and not state.approved


def _recorded_over(situation: Situation, comparison: Comparison) -> set[int]:
    """Recording until it passes is a way round the gate, so a failure that was recorded over is named."""
    rows: set[int] = set()
    for recording in situation.replaced:
        rows.update(comparison.states.zip(comparison.memory.histories(recording), _hides_a_failure).where(bool))
    return rows


def _fails_from_the_start(state: CaseState) -> bool:
    return state.change == "added" and state.after.only_fails and not state.broke


def _by_cell(situation: Situation, comparison: Comparison, edit: EditReview | None) -> Iterator[Finding]:
    rows = _rows_by_cell(comparison)
    rows[table.LUCKY.other] = sorted(_recorded_over(situation, comparison) - set(rows.get(table.LUCKY.critical, ())))
    # A new case may fail, since tests come before fixes, unless it stands where a passing one stood.
    added = _rows_where(comparison, _fails_from_the_start)
    for row, critical in sorted(in_anothers_place(comparison, added).items()):
        rows.setdefault(table.FAILS_IN_ANOTHERS_PLACE.cell(critical=critical), []).append(row)
    if edit and edit.needs_a_look and edit.ordinary:
        rows[table.BROKE_UNEXPLAINED] = rows.pop(table.BROKE.other, [])
    broken = rows.get(table.BROKE.critical, [])
    unsteady = [row for row in broken if comparison.states[row].mostly_failed_before]
    rows[table.BROKE.critical] = [row for row in broken if not comparison.states[row].mostly_failed_before]
    for cell, words in (_WORDS | _WORDS_IF_RETIRED if situation.retired else _WORDS).items():
        if rows.get(cell):
            yield Finding(cell, count(len(rows[cell]), *words), rows[cell])
    if unsteady:
        yield Finding(table.BROKE.critical, count(len(unsteady), *_PASSED_AT_TIMES), unsteady)
    if added:
        names = listed((comparison.table.ids[row] for row in added), len(added), 5)
        yield Finding(table.ADDED_FAILING, f"{count(len(added), 'added case fails', 'added cases fail')}: {names}")


def _unusual(comparison: Comparison, edit: EditReview) -> Iterator[Finding]:
    for group in edit.groups:
        # One or two critical failures block as such, and have nothing in common that is worth a finding.
        if group.lost > 2 or not all(comparison.states[row].critical for row in group.rows):
            yield Finding(table.UNUSUAL, group.sentence, group.rows)


def _has_paired_scores(comparison: Comparison) -> bool:
    """Whether cases that had only scores are still scored, or have gained verdicts beside the same scores."""
    were_scored = [state for state in comparison.counts if SCORED in state.before.marks]
    if any(SCORED in state.after.marks for state in were_scored):
        return True
    shared = comparison.known.extents.keys() & comparison.new.extents.keys()
    return not shared.issubset(USAGE) and any(state.after.answered for state in were_scored)


def _nothing_paired(comparison: Comparison) -> Iterator[Finding]:
    if comparison.delta.paired or _has_paired_scores(comparison):
        return
    rows = _rows_where(comparison, lambda state: state.before.answered)
    if rows:
        message = "no case has a result on both sides, so nothing was compared"
        if comparison.new.has_verdicts and comparison.changes["added"] and comparison.changes["removed"]:
            message += " (did the ids change?)"
        yield Finding(table.NOTHING_PAIRED, message, rows)


def _mean_drop(comparison: Comparison) -> Iterator[Finding]:
    """The rate falls a little in every other run, so only a fall beyond chance is a warning."""
    counted = {state: cases for state, cases in comparison.counts.items() if not state.excused}
    delta = rate_delta(differences(counted))
    if delta.estimate is None or delta.p is None or delta.estimate >= 0:
        return
    size = f"{-100 * delta.estimate:.3g}"
    unit = "point" if size == "1" else "points"
    rule = table.MEAN_DROP._replace(severity="warn") if delta.p < 0.05 else table.MEAN_DROP
    yield Finding(rule, f"the pass rate of the paired cases fell by {size} {unit}")


def _is_unmended(state: CaseState, record: TrackRecord) -> bool:
    """Whether a case still fails or, being critical, goes where the end of its parking would not find it.

    One that passes at the baseline, or in most of its recent trials, is checked like any other.
    """
    if state.approved or state.after.passes or (state.before.passes and not state.was.errored):
        return False
    if state.critical and state.leaves:
        return not state.before.passes  # Else it has a finding of its own.
    if PASS in state.after.verdicts:
        return 2 * record.passes <= record.trials
    return bool(state.after.verdicts) or state.after.errored


def _parking_over(comparison: Comparison) -> Iterator[Finding]:
    parkings = [approval for approval in comparison.approvals if approval.until]
    for approval in (*comparison.expired, *parkings):
        rows_by_fate: dict[tuple[bool, bool], list[int]] = defaultdict(list)
        may_error = {case for case, _, fate in approval.only if fate == "erroring"}
        parked = approval.parked
        named = [row for row in comparison.rows_named(approval.cases) if comparison.is_parked(row, "passed", parked)]
        for row, record in zip(named, comparison.records(named), strict=True):
            state = comparison.states[row]
            if _is_unmended(state, record) and not (state.after.errored and comparison.table.ids[row] in may_error):
                rows_by_fate[state.critical, state.critical and state.leaves].append(row)
        for (critical, leaves), rows in rows_by_fate.items():
            noun, when = "critical case" if critical else "case", f"parked until {approval.until}, and"
            one, several = _LEAVES_UNMENDED if leaves else ("still fails", "still fail")
            message = count(len(rows), f"{noun} was {when} {one}", f"{noun}s were {when} {several}")
            yield Finding(table.PARKING_OVER.cell(critical=critical), message, rows)


def case_findings(situation: Situation, comparison: Comparison, edit: EditReview | None) -> Iterator[Finding]:
    yield from _parking_over(comparison)
    if not comparison.compares:
        return
    yield from _by_cell(situation, comparison, edit)
    if edit:
        yield from _unusual(comparison, edit)
    if not situation.retired:
        yield from _nothing_paired(comparison)
    yield from _mean_drop(comparison)
