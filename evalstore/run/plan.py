"""The scheduled trials that a version still needs. Pure: stored results go in, and the next pass comes out."""

from collections.abc import Callable, Mapping
from functools import partial
from math import ceil
from typing import NamedTuple

from evalstore.config import Suite
from evalstore.gate.policy import matching
from evalstore.model.cases import CaseTable, link, union
from evalstore.model.history import ABSENT, History
from evalstore.model.metrics import MetricRule
from evalstore.model.snapshot import Snapshot
from evalstore.model.trial import FAIL
from evalstore.run.budget import Order
from evalstore.run.subsets import members

FIRST_REPEAT = 5
"""A first version has no ancestors to show how much its cases vary, so it must show that itself."""
_MOST_FAILURES = 2
_MOST_TRIALS = 20
"""Beyond these, no more calls are spent on a case in the hope that it meets a limit."""


class Goal(NamedTuple):
    """The scheduled trials that a version should end up with."""

    policy: Suite
    known: Snapshot | None
    """The cases that the suite had when it was last run. Only running it shows which it has now."""
    repeat: int
    subset: str = ""


class WholePass(NamedTuple):
    """One start without a list."""

    calls: int
    trial: int
    """The lowest trial that it gives any case, from 1."""


class Attempts:
    """Ends a loop that asks for trials: a case that was asked for and got none is not asked for again."""

    def __init__(self) -> None:
        self._had: dict[tuple[str, str], int] = {}

    def worth_asking(self, table: CaseTable, wanted: Mapping[int, int], has: Callable[[int], int]) -> dict[int, int]:
        """Return those of the wanted rows that are new or have gained a trial, and remember them."""
        rows = {}
        for row, times in wanted.items():
            case = (table[row].variant, table.ids[row])
            trials = has(row)
            if self._had.get(case) != trials:
                rows[row] = times
                self._had[case] = trials
        return rows


def _scheduled_trials(history: History) -> int:
    return len(history.scheduled)


def pass_size(known: Snapshot) -> int:
    """Return the calls of one start without a list, which may repeat cases of its own accord."""
    for run in known.runs:
        if not run.header.whole or len(run.table) < len(known.table):
            continue
        histories = run.histories.distinct()
        if not any(history.carried for history in histories):
            trials_a_case = max(1, min(map(_scheduled_trials, histories)))
            return len(known.table) * trials_a_case
    return len(known.table)


def _cases(goal: Goal, results: Snapshot | None) -> CaseTable:
    if results and results.whole:
        return results.table
    assert goal.known is not None
    if results:
        return union(results.table, goal.known.table.named_like(results.table))[0]
    return goal.known.table


def _second_chance(rule: MetricRule, history: History, applies: bool) -> int:
    """Return the trials that a case needs before "passes 8 of 10" can be held against it, or 0 if that is settled."""
    failures = history.scheduled.count(FAIL)
    if not applies or failures > _MOST_FAILURES:
        return 0
    needed = rule.trials_to_forgive(failures) or 0
    return needed if needed <= _MOST_TRIALS else 0


def _trials_for(goal: Goal, is_critical: bool) -> int:
    if is_critical:
        return max(goal.repeat, goal.policy.critical_repeat)
    return goal.repeat


def _still_lacking(wanted: int, history: History) -> int:
    return max(0, wanted - _scheduled_trials(history))


def lacking(goal: Goal, results: Snapshot | None) -> tuple[CaseTable, dict[int, int]]:
    """Return a table of cases, and the trials that its rows still lack, critical cases first."""
    table = _cases(goal, results)
    critical = matching(table, goal.policy.critical)
    wanted = critical.map(partial(_trials_for, goal))
    if results:
        histories = results.histories.take(link(results.table, table), ABSENT)
        for rule in goal.policy.rules:
            if rule.trials_to_forgive(1):
                applies = matching(table, rule.types or ["*"])
                needed = histories.zip(applies, partial(_second_chance, rule))
                wanted = wanted.zip(needed, lambda times, more: max(times, more))
        wanted = wanted.zip(histories, _still_lacking)
    rows = members(table, goal.policy, goal.subset) if goal.subset else wanted.where(bool)
    critical_first = sorted(rows, key=critical.__getitem__, reverse=True)
    return table, {row: wanted[row] for row in critical_first if wanted[row]}


def first_subset(goal: Goal, attempts: Attempts) -> Order:
    """Return the trials of a subset, for a version that has no results or is to lose them."""
    table, wanted = lacking(goal, None)
    return Order.of_rows(table, attempts.worth_asking(table, wanted, lambda _: 0), None)


def rest_of(known: Snapshot, part: Snapshot) -> Order:
    """Return what one start without a list would give the cases that a subset or a partial run lacks."""
    rows, times = part.aligned(known.table).where(lambda history: not history.ran), pass_size(known) // len(known.table)
    return Order.of_rows(known.table, dict.fromkeys(rows, times), None)


def next_pass(goal: Goal, results: Snapshot, attempts: Attempts, *, selects: bool) -> WholePass | Order | None:
    """Return what adds to a version's results, or None if nothing more can be had.

    `selects` says that the command runs just the cases that it is given.
    """
    table, wanted = lacking(goal, results)
    sizes = results.histories.map(_scheduled_trials).take(link(results.table, table), 0)
    wanted = attempts.worth_asking(table, wanted, sizes.__getitem__)
    if not wanted:
        return None
    calls = pass_size(results)
    every_case = results.whole and len(wanted) == len(table)
    wastes_nothing = min(wanted.values()) >= ceil(calls / len(table))
    if every_case and (wastes_nothing or not selects):
        return WholePass(calls=calls, trial=min(sizes.distinct()) + 1)
    if not selects:
        return None
    return Order.of_rows(table, wanted, results)
