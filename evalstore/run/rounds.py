"""Rerun the suspects in rounds until the verdict is settled, and try errors again."""

from collections import Counter
from collections.abc import Callable

from evalstore.baseline.assessment import Assessment
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.reruns import Reruns, Wanted, errors_to_retry
from evalstore.model.column import Column
from evalstore.model.text import count
from evalstore.record.placement import Request
from evalstore.run.budget import Order
from evalstore.run.command import no_results, require_answers
from evalstore.run.plan import Attempts
from evalstore.run.runner import Runner


def _reason(state: CaseState) -> str:
    if state.after.errored:
        return "erroring case"
    if state.status == "pending":
        return "suspect"
    return "new case" if state.new else "newly passing case"


def _round(
    runner: Runner, comparison: Comparison, states: Column[CaseState], wanted: Wanted, number: int, *, needed: bool
) -> bool:
    """Return whether there was anything to ask for. `needed` says that the verdict depends on the answers."""
    table = comparison.table
    order = runner.affordable(Order.of_rows(table, wanted, runner.results))
    asked = order.asked
    if not asked:
        return False
    kinds = Counter(_reason(states[row]) for row in wanted if table.ids[row] in asked)
    reasons = " and ".join(count(cases, kind) for kind, cases in sorted(kinds.items(), reverse=True))
    with runner.started(f"Rerun round {number}: {reasons}, {count(order.calls, 'call')}", asked) as output:
        if needed and asked.keys().isdisjoint(output.ids) and not output.interrupted:
            raise no_results(output, asked)
        runner.record(output.only(set(comparison.new.table.ids)), Request(kind="rerun"))
    require_answers(output, asked)
    return True


def _wanted(reruns: Reruns, *, thorough: bool) -> Wanted:
    """If the budget runs out, it has gone to the first of these."""
    if not thorough:
        return reruns.until_settled()
    wanted, states = reruns.next_round(), reruns.states
    rows = sorted(wanted, key=lambda row: (states[row].after.passes, not states[row].critical))
    return {row: wanted[row] for row in rows}


def _unconfirmed(assessment: Assessment) -> str:
    if assessment.comparison is None:
        return ""
    reruns = Reruns(assessment.decision)
    pending = reruns.states.where(lambda state: state.status == "pending" and not state.approved)
    if not pending or reruns.still_open():
        return ""
    why = "the verdict is a block either way" if assessment.verdict == "block" else "nothing would block either way"
    them = "it" if len(pending) == 1 else "them"
    return f"{count(len(pending), 'suspect')} left unconfirmed, since {why}. `evalstore run --rerun` confirms {them}."


def _worth_asking(attempts: Attempts, comparison: Comparison, wanted: Wanted) -> Wanted:
    made = comparison.states.map(lambda state: len(state.after.reruns))
    return attempts.worth_asking(comparison.table, wanted, made.__getitem__)


def _gate_round(runner: Runner, assessment: Assessment, attempts: Attempts, number: int, *, thorough: bool) -> bool:
    """Rerun the cases that the gate is in doubt about. Return whether there were any."""
    comparison = assessment.comparison
    if comparison is None:
        return False
    reruns = Reruns(assessment.decision, insist=number == 1)
    wanted = _worth_asking(attempts, comparison, _wanted(reruns, thorough=thorough))
    return _round(runner, comparison, reruns.states, wanted, number, needed=True)


def _error_round(runner: Runner, assessment: Assessment, attempts: Attempts, number: int, *, thorough: bool) -> bool:
    """Rerun the other cases that have only errors. Return whether there were any."""
    comparison = assessment.comparison
    if comparison is None:
        results = runner.results
        assert results is not None
        comparison = Comparison(results, results, assessment.suite)
    elif assessment.verdict == "block" and not thorough:
        return False
    wanted = _worth_asking(attempts, comparison, errors_to_retry(comparison, insist=number == 1))
    return _round(runner, comparison, comparison.states, wanted, number, needed=False)


def settle(runner: Runner, assess: Callable[[], Assessment], *, thorough: bool) -> None:
    """`thorough` goes on until every case is decided, whether or not it can change the verdict."""
    attempts, number = Attempts(), 1
    while runner.selects and runner.verdicts:
        assessment = assess()
        asked = _gate_round(runner, assessment, attempts, number, thorough=thorough)
        if not asked:
            asked = _error_round(runner, assessment, attempts, number, thorough=thorough)
        if not asked:
            unconfirmed = _unconfirmed(assessment)
            if unconfirmed:
                runner.note(unconfirmed)
            return
        number += 1
