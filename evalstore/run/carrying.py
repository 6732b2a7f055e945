"""Evaluate a version by running only its new and edited rows, and carrying the others."""

from evalstore.model.text import count, listed, safe
from evalstore.record.masking import stored_ids
from evalstore.record.placement import Request
from evalstore.record.reuse.matching import Reuse
from evalstore.record.reuse.sources import find_reuse
from evalstore.run.budget import Order
from evalstore.run.command import require_answers
from evalstore.run.runner import Runner


def _order(runner: Runner, reuse: Reuse) -> Order:
    """Return one trial of each case that has to run, apart from those that an interrupted `run` has finished."""
    results = runner.verdicts
    done = set(results.table.ids) if results else set()
    ids = [case for case in stored_ids(runner.suite, runner.git.root, reuse.to_run) if case not in done]
    variants = len(reuse.carried[0].source.table.variants)
    return Order(asked=dict.fromkeys(ids, 1), variants=dict.fromkeys(ids, variants))


def _run_listed(runner: Runner, order: Order, *, add: bool) -> bool:
    """Return whether the command gave the cases that were foreseen."""
    runner.budget.require(order.calls)
    with runner.started(f"Running the new and edited rows: {order}", order.asked) as output:
        if not runner.selects:
            # It has run the whole suite, so nothing needs carrying unless it stopped early.
            if not output.finished:
                output.reading.partial = True
            runner.record(output.reading, Request())
            return not output.reading.partial
        missing = sorted(order.asked.keys() - set(output.ids))
        if output.trials:
            reading = output.only(set(order.asked))
            reading.partial = bool(missing)
            runner.store([reading], Request(add=add))
    # A harness that is asked only for ids that it does not know may well exit with an error.
    if output.trials:
        require_answers(output, order.asked)
    if missing:
        runner.note(f"The command did not run {listed(map(safe, missing), len(missing), 5)}, so nothing is carried.")
    return not missing


def run_changed_rows(runner: Runner) -> bool:
    """Return whether the version now has whole results. If not, the whole suite has to run."""
    reuse = find_reuse(runner.project, runner.suite, lambda reason: runner.note(safe(reason)))
    if reuse is None:
        return False
    order = _order(runner, reuse)
    add = runner.verdicts is not None
    if order.asked and not runner.selects:
        return False
    sources = list(dict.fromkeys(case.source.version[:8] for case in reuse.carried))
    runner.console.tell(f"Carrying {count(len(reuse.carried), 'unchanged case')} from version {' and '.join(sources)}")
    if order.asked:
        if not _run_listed(runner, order, add=add):
            return False
    elif not (runner.results and runner.results.carried):
        runner.store([], Request(add=add))
    results = runner.verdicts
    if results is None or not results.whole:
        return False
    runner.budget.carried += sum(results.carried.values())
    return True
