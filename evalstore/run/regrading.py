"""Evaluate a version that differs from an evaluated one only in its grader, by grading that one's outputs.

The outputs are those of the nearest evaluated version that differs only in `graders` files. Every stored trial is
graded again, and keeps its cost and latency. No verdict is taken over from another grader.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, compress

from evalstore.baseline.graders import grader_files
from evalstore.baseline.project import Project
from evalstore.config import CONFIG, Suite
from evalstore.errors import EvalstoreError
from evalstore.git.trees import Tree
from evalstore.git.watch import Files
from evalstore.model.graded import can_be_regraded
from evalstore.model.recorded import Recorded
from evalstore.model.regraded import origin
from evalstore.model.snapshot import Snapshot
from evalstore.model.text import count
from evalstore.model.trial import ERROR, SKIP, Trial
from evalstore.record.placement import Request
from evalstore.record.reuse.evaluated import Evaluated, evaluated_versions
from evalstore.record.reuse.sources import case_paths
from evalstore.run.budget import Order
from evalstore.run.confirming import Confirmation
from evalstore.run.handing import Handover, StoredCase
from evalstore.run.passes import listed_pass, stopped_early
from evalstore.run.runner import Runner


def require_pure_graders(project: Project, suite: Suite) -> None:
    both = grader_files(dict.fromkeys(case_paths(project, suite, project.work), ""), suite.graders)
    if both:
        raise EvalstoreError(
            f"{min(both)} is in both `cases` and `graders`, so an edited case would keep its old output.",
            f'Leave it out of `graders` in {CONFIG}, with "!{min(both)}".',
        )


def _answers(results: Snapshot, row: int) -> list[Trial]:
    return [trial for trial in results.trials(row) if trial.outcome not in (ERROR, SKIP)]


def stored_cases(results: Snapshot, rows: Iterable[tuple[int, str, str]]) -> dict[int, StoredCase]:
    """Return, by row, the cases of which every output is kept whole. Each row comes with its id and variant today."""
    cases = {}
    for row, case, variant in rows:
        trials = _answers(results, row)
        if trials and all(map(can_be_regraded, trials)):
            cases[row] = StoredCase(case, variant, partial(_answers, results, row), len(trials))
    return cases


def named_rows(results: Snapshot, rows: Iterable[int]) -> Iterator[tuple[int, str, str]]:
    return ((row, results.table.ids[row], results.table[row].variant) for row in rows)


def _sources(runner: Runner) -> list[Evaluated]:
    """Return the versions that differ from the working one in nothing but `graders` files."""
    project, suite = runner.project, runner.suite

    def other_files(tree: Tree) -> Files:
        files = project.files(tree, project.as_in(tree, suite))
        graders = grader_files(files, suite.graders)
        return {path: blob for path, blob in files.items() if path not in graders}

    present = other_files(project.work)
    return evaluated_versions(project, suite, lambda tree: other_files(tree) == present)


def _lacking_rows(runner: Runner, source: Recorded) -> list[int]:
    """Return the source's cases that an interrupted `run` has not finished."""
    results = runner.verdicts
    if results is None:
        return list(range(len(source.table)))
    return results.aligned(source.table).where(lambda history: not history.ran)


def _store(runner: Runner, source: Recorded, rows: list[int], handover: Handover, finished: list[int]) -> None:
    """Store the regraded cases at those positions, and what the model answered of the others."""
    first = handover.first
    if first is None:
        return
    made_in = {}
    for at in finished:
        case = handover.cases[at]
        made_in[case.variant, case.id] = origin(source, source.histories[rows[at]])
    names = list(zip((trial.variant for trial in first.trials), first.ids, strict=True))
    is_kept = [fresh and name not in made_in for fresh, name in zip(handover.fresh, names, strict=True)]
    if not made_in and not any(is_kept):
        return
    regraded = chain.from_iterable(map(handover.trials, finished))
    reading = handover.reading(chain(regraded, compress(first.trials, is_kept)))
    expected = {source.table.ids[row] for row in _lacking_rows(runner, source)}
    if handover.ignored and not first.was_listed:
        reading.partial = stopped_early(first, expected)
    else:
        done = {*made_in, *compress(names, is_kept)}
        lacking = named_rows(source, _lacking_rows(runner, source))
        reading.partial = source.partial or not all((variant, case) in done for _, case, variant in lacking)
    subset = "" if source.whole else source.runs[0].header.subset
    runner.record(reading, Request(add=runner.verdicts is not None, subset=subset, made_in=made_in))


def run_stored_outputs(runner: Runner, baseline: Snapshot | None) -> None:
    """Give the working version what results it can have with no model call, and run the source's other cases."""
    for evaluated in _sources(runner):
        source = evaluated.results
        cases = stored_cases(source, named_rows(source, _lacking_rows(runner, source)))
        if cases:
            break
    else:
        return
    handover, rows = Handover(runner, list(cases.values())), list(cases)
    landed = {origin(baseline, history) for history in baseline.histories.distinct()} if baseline else set()
    unlanded = source.histories.where(lambda history: origin(source, history) not in landed)
    confirmation = Confirmation(runner, handover, source, rows, set(unlanded))
    try:
        whole = source.whole and len(cases) == len(source.table)
        handover.grade(f"Regrading version {source.version[:8]}", as_a_run=True, whole=whole)
        if confirmation.is_needed:
            confirmation.ask(evaluated.tree)
    finally:
        _store(runner, source, rows, handover, confirmation.trusted)
    if handover.met_an_outage:
        raise EvalstoreError(
            "The grader gave only errors for most outputs.", "Mend that; `evalstore run` goes on from here."
        )
    lacking = _lacking_rows(runner, source)
    if lacking and runner.verdicts and runner.selects:
        order = Order.of_rows(source.table, dict.fromkeys(lacking, 1), runner.results)
        runner.budget.require(order.calls)
        title = f"Running again, since {count(len(lacking), 'case has', 'cases have')} no output that can be regraded"
        listed_pass(runner, title, order, "", add=True)
