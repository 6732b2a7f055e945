"""Rerun the suspects in rounds, until the verdict is settled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from evalstore.baseline.judgement import Judgement
from evalstore.gate.casestate import CaseState
from evalstore.gate.compare import Comparison
from evalstore.gate.reruns import next_round, still_open, until_settled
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


def _reasons(comparison: Comparison, rows: dict[int, int]) -> str:
    kinds = Counter(_reason(comparison.states[row]) for row in rows)
    return " and ".join(count(n, kind) for kind, n in sorted(kinds.items(), reverse=True))


def _round(runner: Runner, comparison: Comparison, wanted: dict[int, int], number: int) -> bool:
    """Return whether there was anything to ask for."""
    table = comparison.table
    order = runner.affordable(Order.of_rows(table, wanted, runner.results))
    if not (asked := order.asked):
        return False
    rows = {row: times for row, times in wanted.items() if table.ids[row] in asked}
    with runner.started(
        f"Rerun round {number}: {_reasons(comparison, rows)}, {count(order.calls, 'call')}", asked
    ) as output:
        if asked.keys().isdisjoint(output.ids) and not output.interrupted:
            raise no_results(output, asked)
        runner.record(output.only(set(comparison.new.table.ids)), Request(kind="rerun"))
    require_answers(output, asked)
    return True


def _wanted(judgement: Judgement, comparison: Comparison, *, insist: bool, thorough: bool) -> dict[int, int]:
    """If the budget runs out, it has gone to the first of these."""
    if not thorough:
        return until_settled(comparison, judgement.findings, insist=insist)
    wanted, states = next_round(comparison, insist=insist), comparison.states
    return dict(sorted(wanted.items(), key=lambda each: (states[each[0]].after.passes, not states[each[0]].critical)))


def _unconfirmed(judgement: Judgement, comparison: Comparison) -> str:
    pending = comparison.states.where(lambda state: state.status == "pending" and not state.approved)
    if not pending or still_open(comparison, judgement.findings):
        return ""
    why = "the verdict is a block either way" if judgement.verdict == "block" else "nothing would block either way"
    them = "it" if len(pending) == 1 else "them"
    return f"{count(len(pending), 'suspect')} left unconfirmed, since {why}. `evalstore run --rerun` confirms {them}."


def settle(runner: Runner, judged: Callable[[], Judgement], *, thorough: bool) -> None:
    """`thorough` goes on until every case is decided, whether or not it can change the verdict."""
    attempts, number = Attempts(), 1
    while runner.selects and runner.verdicts:
        judgement = judged()
        if (comparison := judgement.comparison) is None:
            return
        wanted = _wanted(judgement, comparison, insist=number == 1, thorough=thorough)
        reruns = comparison.states.map(lambda state: len(state.after.reruns))
        wanted = attempts.worth_asking(comparison.table, wanted, reruns.__getitem__)
        if not _round(runner, comparison, wanted, number):
            if unconfirmed := _unconfirmed(judgement, comparison):
                runner.note(unconfirmed)
            return
        number += 1
