"""Make one pass over the whole suite or a list of cases, and record it."""

from evalstore.errors import EvalstoreError
from evalstore.model.run import GRADES_MORE
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import count, listed, safe
from evalstore.model.trial import ERROR, FAIL
from evalstore.record.placement import Request
from evalstore.run.budget import Order
from evalstore.run.command import Output, no_results, require_answers
from evalstore.run.runner import Runner


def stopped_early(output: Output, expected: set[str] | None) -> bool:
    if output.reading.partial or output.interrupted:
        return True
    if output.finished:
        return False
    if expected is not None:
        return not expected <= set(output.ids)
    # With no cases to expect, a crash shows only in a stack trace, an odd status, or one that no failure explains.
    if output.crashed or output.status != 1:
        return True
    return not any(trial.outcome in (FAIL, ERROR) for trial in output.trials)


def _completes(part: Snapshot, output: Output) -> bool:
    """Whether a whole pass may be added to the results of a subset, or of a run that was cut short."""
    had, has = set(part.table.ids), set(output.ids)
    if had == has:
        # Added to a subset with the very same cases, it would count as more trials of that subset.
        return part.partial or part.is_only_chosen
    return had.issubset(has)


def _cut_short(output: Output, *, had_results: bool, add: bool) -> EvalstoreError:
    status = f", with status {output.status}" if output.status else ""
    others = "keep their earlier results" if had_results else "count as not run"
    again = "evalstore run --again" if had_results and not add else "evalstore run"
    return EvalstoreError(
        f"The command stopped after {count(len(set(output.ids)), 'case')}{status}. They are recorded as a partial "
        f"run, and the other cases {others}.",
        f"See its messages above, then `{again}`. If it did finish, make it exit 0, whatever fails.",
    )


def whole_pass(runner: Runner, title: str, known: Snapshot | None, *, add: bool) -> Output:
    """Start the command without a list. `known` has the cases to expect, and `add` keeps the earlier results."""
    results = runner.results
    expected = set(known.table.ids) if known and known.whole else None
    with runner.started(title, None, runner.command._replace(listening=expected is None)) as output:
        if not output.trials and not output.interrupted:
            raise no_results(output, None)
        output.reading.partial = stopped_early(output, expected)
        if results and results.whole and output.reading.partial:
            # A run that is cut short can misname a case whose namesake it never reached. No such id may stay.
            output.reading.trials = output.only(set(results.table.ids)).trials
        elif results and not results.whole and not output.reading.partial:
            add = add and _completes(results, output)
        request = Request(add=add)
        try:
            runner.record(output.reading, request)
        except EvalstoreError as error:
            if output.reading.partial or GRADES_MORE in output.reading.roles:  # The file alone shows neither.
                raise
            command = request.as_command(runner.suite.name, output.reading.name)
            remedy = f"{error.remedy}\nOnce that is done, this stores the results with no new calls: {command}"
            raise EvalstoreError(error.cause, remedy.strip()) from None
    if output.reading.partial:
        raise _cut_short(output, had_results=bool(results and results.whole), add=add)
    if not output.finished:
        runner.note(f"The command exited with status {output.status}, which was taken to mean that cases failed.")
    return output


def listed_pass(runner: Runner, title: str, order: Order, subset: str, *, add: bool) -> None:
    """Start the command with a list of cases. `add` keeps the earlier results."""
    results = runner.results if add else None
    if results:
        order = runner.affordable(order)
    else:
        runner.budget.require(order.calls)
    if not order.asked:
        return
    with runner.started(f"{title}: {order}", order.asked) as output:
        if not output.trials and not output.interrupted and not results:
            raise no_results(output, order.asked)
        # A command that ignores the list has run the whole suite, which is worth more than the subset.
        ran_all = not runner.selects and output.finished and not output.reading.partial
        if ran_all or (results and results.whole):
            subset = ""
        reading = output.only(set(output.ids))
        # Added to a partial run, any further cases would otherwise pass for the rest of the suite.
        reading.partial = bool(
            results and results.partial and not output.finished and order.asked.keys() - set(output.ids)
        )
        runner.record(reading, Request(add=add, subset=subset))
    require_answers(output, order.asked)
    missing = sorted(order.asked.keys() - set(output.ids))
    if missing:
        runner.note(f"The command did not run {listed(map(safe, missing), len(missing), 5)}.")
